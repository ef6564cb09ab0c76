//! What the builder is told. Only the items that it may see get here.

use super::gate::{Part, Score, fuzz_findings};
use crate::corpus::Item;
use crate::interpreter::Executable;
use crate::stream::Status;
use crate::tools::author::explain::Explainer;
use crate::tools::measure::outcome::Outcome;
use crate::tools::pack::Pack;
use crate::tools::report::{counted, share};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

const TEMPLATE: &str = include_str!("../../../data/builder-task.md");
pub const REFERENCE: &str = concat!(
    include_str!("../../../docs/language.md"),
    "\n",
    include_str!("../../../docs/mind.md")
);
/// How many gaps, wrong answers and fuzz findings are shown, and how many characters of each text.
const MOST_SHOWN: usize = 6;
const LONGEST_TEXT: usize = 2500;

#[derive(Serialize)]
pub struct Task<'a> {
    pub in_folder: bool,
    pub reference: &'a str,
    pub files: &'a Pack,
    pub digest: &'a str,
    /// The verdicts of earlier rounds, which say nothing about any item.
    pub history: &'a [String],
    /// The floor at the gate.
    pub precision: f64,
    /// Whether the files are the builder's own last revision.
    pub was_refused: bool,
    pub problem: Option<String>,
}

impl Task<'_> {
    pub fn text(&self) -> String {
        let context = minijinja::value::Serde(self);
        minijinja::Environment::new()
            .render_str(TEMPLATE, context)
            .expect("the bundled template is sound")
    }
}

pub fn shorten(text: &str) -> String {
    text.char_indices()
        .nth(LONGEST_TEXT)
        .map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn digest(program: &Executable, part: &Part, outcomes: &[Outcome], seed: u64) -> String {
    let (score, mut explainer) = (Score::of(part, outcomes), Explainer::new(program));
    let seen = &part.items;
    let mut digest = format!(
        "Of {}, {} are answered rightly. The rules answer {}, with a precision of {}.\n",
        counted(seen.len(), "item"),
        share(score.accuracy),
        share(score.determinism),
        share(score.precision)
    );
    // One example of each cause comes before a second of any.
    let mut causes: IndexMap<_, Vec<&Item>> = IndexMap::new();
    for (item, outcome) in seen.iter().zip(outcomes) {
        let is_gap = outcome.trial.status != Status::Rules;
        if is_gap || outcome.trial.right == Some(false) {
            let cause = outcome
                .reason
                .as_deref()
                .and_then(|reason| reason.split([':', ';']).next());
            causes
                .entry((is_gap, outcome.route.as_deref(), cause))
                .or_default()
                .push(item);
        }
    }
    causes.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    for (title, gaps) in [("A wrong answer", false), ("A gap", true)] {
        let causes = causes
            .iter()
            .filter(|((is_gap, ..), _)| *is_gap == gaps)
            .map(|(_, items)| items);
        let examples = (0..MOST_SHOWN).flat_map(|rank| {
            // The items of one story tend to stand together, so the examples are spread out.
            let example = move |items: &Vec<_>| rank * items.len() / items.len().min(MOST_SHOWN);
            causes
                .clone()
                .filter_map(move |items| Some((*items.get(example(items))?, items.len())))
        });
        for (item, alike) in examples.take(MOST_SHOWN) {
            let Item {
                story,
                question,
                options,
                answer,
                ..
            } = item;
            let quoted = json!({"story": shorten(story), "question": question, "options": options, "answer": answer});
            let explanation = explainer.explain((story, question, options));
            let explanation =
                explanation.map_or_else(|fault| fault.to_string(), |why| shorten(&why.to_string()));
            digest += &format!("\n## {title}, one of {alike} alike\n\n{quoted}\n\n{explanation}\n");
        }
    }
    for finding in fuzz_findings(program, seen, seed).iter().take(MOST_SHOWN) {
        digest += &format!(
            "\n## A fuzz finding\n\n{}\n",
            shorten(&json!(finding).to_string())
        );
    }
    digest
}
