//! Scores a program against the labels of corpora.

use super::grading::Grader;
use super::report::{counted, ratio, share, table};
use crate::ir::Program;
use crate::runtime::corpus::{BadRecord, Id, Item, Place, warn};
use crate::runtime::stream::{CorpusArguments, ResultLine, Status, StreamError, map_in_order};
use crate::runtime::verdict::Verdict;
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

/// A tag with more values than these is an id of some kind, and slices nothing.
const MOST_TAG_VALUES: usize = 40;
const MOST_ERRORS_NAMED: usize = 20;

/// What became of one item.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub id: Id,
    pub corpus: String,
    pub tags: Vec<(String, String)>,
    pub status: Status,
    pub route: Option<String>,
    pub reason: Option<String>,
    /// Whether the answer, or else the guess, is the label. `None` without a label.
    pub right: Option<bool>,
}

impl Outcome {
    pub fn new(
        solved: &Result<(Item, Verdict), BadRecord>,
        corpus: String,
        program: &Program,
        grader: &Grader,
    ) -> Self {
        let (line, item) = (ResultLine::new(solved, &program.tables), solved.as_ref().ok().map(|(item, _)| item));
        Self {
            id: line.id.clone(),
            corpus,
            tags: item.map(|item| item.tags.clone()).unwrap_or_default(),
            status: line.status,
            route: line.route.map(str::to_owned),
            reason: line.reason,
            right: item.and_then(|item| grader.is_right(item, line.answer.or(line.guess))),
        }
    }
}

/// The path that the user named for a file, or the folder right inside that which holds it.
pub fn corpus_of(place: &Place, named: &[PathBuf]) -> String {
    let file = Path::new(&*place.file);
    let corpus = named
        .iter()
        .find(|path| file.starts_with(path))
        .map_or(file, |path| file.ancestors().skip(1).find(|folder| folder.parent() == Some(path)).unwrap_or(path));
    let shares_name = |other: &PathBuf| other != corpus && other.file_name() == corpus.file_name();
    let name = corpus.file_name().filter(|_| !named.iter().any(shares_name));
    name.map_or(corpus, Path::new).display().to_string()
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub items: usize,
    pub labelled: usize,
    pub rules: usize,
    pub rules_right: usize,
    pub rules_wrong: usize,
    pub unresolved: usize,
    pub guesses_right: usize,
    pub errors: usize,
}

impl Tally {
    fn add(&mut self, outcome: &Outcome) {
        let (right, wrong) = (usize::from(outcome.right == Some(true)), usize::from(outcome.right == Some(false)));
        self.items += 1;
        self.labelled += right + wrong;
        match outcome.status {
            Status::Rules => {
                self.rules += 1;
                self.rules_right += right;
                self.rules_wrong += wrong;
            }
            Status::Unresolved => {
                self.unresolved += 1;
                self.guesses_right += right;
            }
            Status::Error => self.errors += 1,
        }
    }

    fn rates(&self) -> Rates {
        Rates {
            accuracy: ratio(self.rules_right, self.labelled),
            accuracy_with_guesses: ratio(self.rules_right + self.guesses_right, self.labelled),
            determinism: ratio(self.rules, self.items),
            precision: ratio(self.rules_right, self.rules_right + self.rules_wrong),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rates {
    /// An unresolved item counts as wrong.
    pub accuracy: Option<f64>,
    pub accuracy_with_guesses: Option<f64>,
    pub determinism: Option<f64>,
    pub precision: Option<f64>,
}

impl Rates {
    fn mean(scores: &[Rates]) -> Self {
        let mean = |rate: fn(&Rates) -> Option<f64>| {
            let known: Vec<_> = scores.iter().filter_map(rate).collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        Self {
            accuracy: mean(|rates| rates.accuracy),
            accuracy_with_guesses: mean(|rates| rates.accuracy_with_guesses),
            determinism: mean(|rates| rates.determinism),
            precision: mean(|rates| rates.precision),
        }
    }

    fn cells(&self) -> Vec<String> {
        [self.accuracy, self.accuracy_with_guesses, self.determinism, self.precision].map(share).into()
    }
}

#[derive(Debug, Serialize)]
pub struct Score {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub total: Score,
    /// The mean over the corpora.
    #[serde(rename = "macro")]
    pub mean: Rates,
    pub corpora: IndexMap<String, Score>,
    pub routes: BTreeMap<String, Score>,
    pub tags: BTreeMap<String, BTreeMap<String, Score>>,
}

#[derive(Default)]
pub struct Scorer {
    total: Tally,
    corpora: IndexMap<String, Tally>,
    routes: BTreeMap<String, Tally>,
    tags: BTreeMap<String, BTreeMap<String, Tally>>,
}

impl Scorer {
    pub fn add(&mut self, outcome: &Outcome) {
        self.total.add(outcome);
        self.corpora.entry(outcome.corpus.clone()).or_default().add(outcome);
        self.routes.entry(outcome.route.clone().unwrap_or_else(|| "(none)".to_owned())).or_default().add(outcome);
        for (tag, value) in &outcome.tags {
            let values = self.tags.entry(tag.clone()).or_default();
            if values.len() <= MOST_TAG_VALUES {
                values.entry(value.clone()).or_default().add(outcome);
            }
        }
    }

    pub fn finish(self) -> Evaluation {
        let score = |(name, tally): (String, Tally)| (name, Score { rates: tally.rates(), tally });
        let tags = self.tags.into_iter().filter(|(_, values)| values.len() <= MOST_TAG_VALUES);
        Evaluation {
            total: Score { rates: self.total.rates(), tally: self.total },
            mean: Rates::mean(&self.corpora.values().map(Tally::rates).collect::<Vec<_>>()),
            corpora: self.corpora.into_iter().map(score).collect(),
            routes: self.routes.into_iter().map(score).collect(),
            tags: tags.map(|(tag, values)| (tag, values.into_iter().map(score).collect())).collect(),
        }
    }
}

pub fn evaluate(program: &Program, corpus: &CorpusArguments) -> Result<Evaluation, StreamError> {
    let grader = &Grader::new(&program.tables.lexicon);
    let new_worker = || {
        let mut solver = program.solver();
        move |loaded, place: &Place| {
            Outcome::new(&solver.solve_record(loaded, place), corpus_of(place, &corpus.paths), program, grader)
        }
    };
    let mut scorer = Scorer::default();
    map_in_order(corpus, new_worker, |outcomes| {
        for outcome in outcomes {
            if outcome.status == Status::Error && scorer.total.errors < MOST_ERRORS_NAMED {
                warn(format_args!("{}", outcome.reason.as_deref().unwrap_or_default()));
            }
            scorer.add(&outcome);
        }
        Ok(())
    })?;
    Ok(scorer.finish())
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let row = |name: &str, score: &Score| {
            [
                vec![name.to_owned(), score.tally.items.to_string()],
                score.rates.cells(),
                vec![score.tally.rules_wrong.to_string()],
            ]
            .concat()
        };
        let section = |title, rows: Vec<_>| {
            table(&[title, "items", "accuracy", "with guesses", "determinism", "precision", "wrong"], 1, rows)
        };
        let mut corpora: Vec<_> = self.corpora.iter().map(|(name, score)| row(name, score)).collect();
        if corpora.len() > 1 {
            corpora.push([vec!["macro average".to_owned(), String::new()], self.mean.cells()].concat());
        }
        write!(out, "{}", section("corpus", corpora))?;
        write!(out, "\n{}", section("route", self.routes.iter().map(|(name, score)| row(name, score)).collect()))?;
        if !self.tags.is_empty() {
            let tags = self.tags.iter().flat_map(|(tag, values)| {
                values.iter().map(move |(value, score)| row(&format!("{tag}={value}"), score))
            });
            write!(out, "\n{}", section("tag", tags.collect()))?;
        }
        let Tally { items, labelled, errors, .. } = self.total.tally;
        if labelled < items {
            let unlabelled = counted(items - labelled - errors, "item");
            writeln!(out, "\nNot in the accuracies: {} and {unlabelled} without a label.", counted(errors, "error"))?;
        }
        Ok(())
    }
}
