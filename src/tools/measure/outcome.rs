//! What became of one item in an evaluation. Saved runs store it.

use crate::corpus::{Id, Item, Place};
use crate::model::client::digest;
use crate::model::consult::{Conclusion, Consulted, Exchange};
use crate::stream::grading::Grader;
use crate::stream::{ResultLine, Status, Usage};
use crate::tools::corpora::split::group_of;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// One way of answering an item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub status: Status,
    /// The answer, or else the guess.
    pub choice: Option<String>,
    /// Whether that is the label. `None` without a label, and after an error.
    pub right: Option<bool>,
    pub usage: Usage,
    /// Whether it needed a request that was not sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unsent: bool,
}

impl Trial {
    pub fn new(line: &ResultLine, item: Option<&Item>, grader: &Grader) -> Self {
        let choice = line.answer.or(line.guess);
        let right = item
            .filter(|_| line.status != Status::Error)
            .and_then(|item| grader.is_right(item, choice));
        Self {
            status: line.status,
            choice: choice.map(str::to_owned),
            right,
            usage: line.usage.unwrap_or_default(),
            unsent: false,
        }
    }

    pub fn after(self, consulted: Option<&Consulted>) -> Self {
        let unsent = consulted.is_some_and(|it| matches!(it.conclusion, Conclusion::Unsent(_)));
        Self { unsent, ..self }
    }

    /// For a comparison, in which only an item that has run to its end counts.
    pub fn comparable(&self) -> Option<bool> {
        self.strictly_right().filter(|_| !self.unsent)
    }

    /// An unresolved item is wrong, whatever its guess.
    pub fn strictly_right(&self) -> Option<bool> {
        self.right
            .map(|right| right && self.status != Status::Unresolved)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub id: Id,
    pub corpus: String,
    /// Digests, by which runs are paired and resampled without holding the stories.
    pub item: String,
    pub group: u64,
    pub tags: Vec<(String, String)>,
    pub route: Option<String>,
    pub reason: Option<String>,
    pub margin: Option<f64>,
    #[serde(flatten)]
    pub trial: Trial,
    /// How many first replies were no answer, and how many of those a retry repaired.
    pub invalid: usize,
    pub repaired: usize,
    pub baseline: Option<Trial>,
    #[serde(skip)]
    pub baseline_error: Option<String>,
    /// One for each ablation.
    #[serde(skip)]
    pub variants: Vec<Trial>,
    /// These two are there if the plan asks for them.
    #[serde(skip)]
    pub result: serde_json::Value,
    #[serde(skip)]
    pub detail: Option<Detail>,
}

/// What the HTML page shows of an item, beyond its outcome.
#[derive(Clone, Debug, Serialize)]
pub struct Detail {
    #[serde(skip)]
    pub item: Item,
    /// What the rules make of it without a model, and their margin.
    #[serde(skip)]
    pub unaided: (Trial, Option<f64>),
    /// In HTML.
    pub explanation: String,
    pub exchanges: Vec<Exchange>,
    pub bare_exchanges: Vec<Exchange>,
}

fn item_digest(item: &Item) -> String {
    let mut options: Vec<_> = item.options.iter().collect();
    options.sort();
    digest(serde_json::json!([item.story, item.question, options, item.answer]).to_string())[..32]
        .to_owned()
}

pub fn group_digest(corpus: &str, item: &Item) -> u64 {
    // Short enough for the numbers of any JSON reader.
    u64::from_str_radix(&digest([corpus, group_of(item)].join("\n"))[..13], 16)
        .expect("a digest is hexadecimal")
}

impl Outcome {
    pub fn new(line: &ResultLine, item: Option<&Item>, corpus: String, grader: &Grader) -> Self {
        Self {
            id: line.id.clone(),
            item: item.map(item_digest).unwrap_or_default(),
            group: item.map_or(0, |item| group_digest(&corpus, item)),
            corpus,
            tags: item.map(|item| item.tags.clone()).unwrap_or_default(),
            route: line.route.map(str::to_owned),
            reason: line.reason.clone(),
            margin: line.margin,
            trial: Trial::new(line, item, grader),
            invalid: 0,
            repaired: 0,
            baseline: None,
            baseline_error: None,
            variants: Vec::new(),
            result: Default::default(),
            detail: None,
        }
    }
}

/// The path that the user named for a file, or the folder right inside that which holds it.
pub fn corpus_of(place: &Place, named: &[PathBuf]) -> String {
    let file = Path::new(&*place.file);
    let corpus = named
        .iter()
        .find(|path| file.starts_with(path))
        .map_or(file, |path| {
            file.ancestors()
                .skip(1)
                .find(|folder| folder.parent() == Some(path))
                .unwrap_or(path)
        });
    let shares_name = |other: &PathBuf| other != corpus && other.file_name() == corpus.file_name();
    let name = corpus
        .file_name()
        .filter(|_| !named.iter().any(shares_name));
    name.map_or(corpus, Path::new).display().to_string()
}
