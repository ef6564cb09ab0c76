//! Scores a pack, and judges whether it may take the place of another.

use crate::corpus::{Item, Place};
use crate::engine::text::split_words;
use crate::interpreter::Executable;
use crate::model::budget;
use crate::model::consult::Model;
use crate::stream::Status;
use crate::tools::fuzz::{self, Finding, Version};
use crate::tools::measure::eval::Plan;
use crate::tools::measure::outcome::Outcome;
use crate::tools::measure::statistics::{Difference, Pairs};
use crate::tools::report::{ratio, share};
use crate::tools::share_out;
use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const FUZZ_CASES: usize = 1000;
pub const IMPRECISE: &str = "the rules' precision is too low";

/// Some of the corpus's stories.
pub struct Part {
    pub items: Vec<Item>,
    /// For each item, whether another asks the same and has another label.
    is_contradicted: Vec<bool>,
}

impl Part {
    /// Items ask the same if they differ at most in punctuation and in a heading. No pack has a say in that, or it
    /// could excuse its own faults.
    pub fn new(items: Vec<Item>) -> Self {
        let identity = |item: &Item, story: &str| {
            let mut words = split_words(story);
            words.retain(|word| word.starts_with(char::is_alphanumeric));
            let options: BTreeSet<_> = item.options.iter().cloned().collect();
            (words, item.question.clone(), options)
        };
        let mut whole: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (number, item) in items.iter().enumerate() {
            whole
                .entry(identity(item, &item.story))
                .or_default()
                .push(number);
        }
        let mut is_contradicted = vec![false; items.len()];
        for (number, item) in items.iter().enumerate() {
            let body = item.story.trim().split_once('\n').map(|(_, body)| body);
            let stories = [item.story.as_str()].into_iter().chain(body);
            for &other in stories
                .filter_map(|it| whole.get(&identity(item, it)))
                .flatten()
            {
                if items[other].answer != item.answer {
                    (is_contradicted[number], is_contradicted[other]) = (true, true);
                }
            }
        }
        Self {
            items,
            is_contradicted,
        }
    }

    /// The outcomes of the items that count toward precision.
    pub fn sound<'a>(
        &'a self,
        outcomes: &'a [Outcome],
    ) -> impl Iterator<Item = &'a Outcome> + Clone {
        let marked = outcomes.iter().zip(&self.is_contradicted);
        marked
            .filter(|(_, contradicted)| !**contradicted)
            .map(|(outcome, _)| outcome)
    }

    /// What the rules answer and how precisely, by route. These totals tell nothing about any item.
    pub fn figures(&self, outcomes: &[Outcome]) -> String {
        let mut routes: BTreeMap<_, [usize; 3]> = BTreeMap::new();
        for outcome in self.sound(outcomes) {
            let [taken, answered, right] = routes.entry(outcome.route.as_deref()).or_default();
            let is_answered = outcome.trial.status == Status::Rules;
            *taken += 1;
            *answered += usize::from(is_answered);
            *right += usize::from(is_answered && is_right(outcome));
        }
        let figures = routes
            .into_iter()
            .map(|(route, [taken, answered, right])| match route {
                Some(route) => {
                    let precision = share(ratio(right, answered));
                    format!("{route} answers {answered} of {taken} with a precision of {precision}")
                }
                None => format!("no route takes {taken}"),
            });
        figures.collect::<Vec<_>>().join("; ")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    /// An unresolved item counts as wrong.
    pub accuracy: Option<f64>,
    pub determinism: Option<f64>,
    pub precision: Option<f64>,
    pub errors: usize,
}

impl Score {
    pub fn of(part: &Part, outcomes: &[Outcome]) -> Self {
        let having = |status| {
            outcomes
                .iter()
                .filter(|it| it.trial.status == status)
                .count()
        };
        let answers = part
            .sound(outcomes)
            .filter(|it| it.trial.status == Status::Rules);
        Self {
            accuracy: ratio(
                outcomes.iter().filter(|it| is_right(it)).count(),
                outcomes.len(),
            ),
            determinism: ratio(having(Status::Rules), outcomes.len()),
            precision: ratio(
                answers.clone().filter(|it| is_right(it)).count(),
                answers.count(),
            ),
            errors: having(Status::Error),
        }
    }
}

/// Failing on an item is no way out of being scored on it.
fn is_right(outcome: &Outcome) -> bool {
    outcome.trial.strictly_right() == Some(true)
}

/// Two packs on the same items.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub before: Score,
    pub after: Score,
    pub gain: Difference,
}

impl Comparison {
    pub fn new(part: &Part, before: &[Outcome], after: &[Outcome]) -> Self {
        let mut pairs = Pairs::default();
        before
            .iter()
            .zip(after)
            .for_each(|(old, new)| pairs.add(old.group, Some(is_right(old)), Some(is_right(new))));
        Self {
            before: Score::of(part, before),
            after: Score::of(part, after),
            gain: pairs.difference().expect("no part is empty"),
        }
    }

    /// Precision may fall, but not below `wanted`.
    pub fn floor(&self, wanted: f64) -> f64 {
        self.before
            .precision
            .map_or(wanted, |before| before.min(wanted))
    }

    pub fn objection(&self, wanted: f64) -> Option<&'static str> {
        if self.after.errors > self.before.errors {
            Some("more items end in an error")
        } else if self.gain.interval[0] <= 0.0 {
            Some("it shows no gain beyond chance on unseen items")
        } else {
            let is_low = |after| after < self.floor(wanted);
            self.after
                .precision
                .is_some_and(is_low)
                .then_some(IMPRECISE)
        }
    }
}

pub fn outcomes(
    program: &Executable,
    model: Option<&Model>,
    items: &[Item],
    threads: usize,
) -> Result<Vec<Outcome>> {
    let plan = &Plan::new(program, model);
    let place = &Place {
        part: 0,
        file: "item".into(),
        line: 1,
    };
    let outcomes = share_out(items, threads, || {
        let mut worker = plan.worker();
        move |item: &Item| worker.outcome(Ok(item.clone()), place, String::new())
    });
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut reasons = outcomes
        .iter()
        .filter_map(|outcome| outcome.reason.as_deref());
    if let Some(limit) = reasons.find_map(|reason| {
        budget::LIMITS
            .into_iter()
            .find(|limit| reason.ends_with(limit))
    }) {
        bail!("for the target, {limit}, so the packs cannot be compared; run this again to go on");
    }
    Ok(outcomes)
}

pub fn fuzz_findings(program: &Executable, items: &[Item], seed: u64) -> Vec<Finding> {
    fuzz::fuzz(
        program,
        items,
        &fuzz::Settings {
            seed,
            cases: FUZZ_CASES,
            time: None,
            threads: 1,
        },
    )
    .findings
}

/// Whether the candidate has a fault that the pack before it does not show on the same pair of stories.
pub fn adds_fuzz_finding(
    before: &Executable,
    candidate: &Executable,
    items: &[Item],
    seed: u64,
) -> bool {
    let answer = |program: &Executable,
                  Version {
                      story,
                      question,
                      options,
                  }: &Version| {
        program
            .solver()
            .solve((story, question, options))
            .ok()
            .and_then(|verdict| verdict.answer().cloned())
    };
    let findings = fuzz_findings(candidate, items, seed);
    let mut versions = findings
        .iter()
        .flat_map(|finding| [&finding.before, &finding.after]);
    versions.any(|version| answer(before, version) != answer(candidate, version))
}
