//! Scores a pack, and judges whether it may take the place of another.

use crate::corpus::{Item, Place};
use crate::interpreter::Executable;
use crate::model::budget;
use crate::model::consult::Model;
use crate::stream::Status;
use crate::tools::fuzz::{self, Finding, Version};
use crate::tools::measure::eval::Plan;
use crate::tools::measure::outcome::Outcome;
use crate::tools::measure::statistics::{Difference, Pairs};
use crate::tools::report::ratio;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

const FUZZ_CASES: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    /// An unresolved item counts as wrong.
    pub accuracy: Option<f64>,
    pub determinism: Option<f64>,
    pub precision: Option<f64>,
    pub errors: usize,
}

impl Score {
    pub fn of(outcomes: &[Outcome]) -> Self {
        let having = |status| {
            outcomes
                .iter()
                .filter(move |outcome| outcome.trial.status == status)
        };
        let by_rules = having(Status::Rules).count();
        Self {
            accuracy: ratio(
                outcomes.iter().filter(|outcome| is_right(outcome)).count(),
                outcomes.len(),
            ),
            determinism: ratio(by_rules, outcomes.len()),
            precision: ratio(
                having(Status::Rules)
                    .filter(|outcome| is_right(outcome))
                    .count(),
                by_rules,
            ),
            errors: having(Status::Error).count(),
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
    pub fn new(before: &[Outcome], after: &[Outcome]) -> Self {
        let mut pairs = Pairs::default();
        before
            .iter()
            .zip(after)
            .for_each(|(old, new)| pairs.add(old.group, Some(is_right(old)), Some(is_right(new))));
        Self {
            before: Score::of(before),
            after: Score::of(after),
            gain: pairs.difference().expect("no part is empty"),
        }
    }

    /// Precision may fall, but not below `floor`.
    pub fn objection(&self, floor: f64) -> Option<&'static str> {
        let floor = self
            .before
            .precision
            .map_or(floor, |before| before.min(floor));
        if self.after.errors > self.before.errors {
            Some("more items end in an error")
        } else if self.gain.interval[0] <= 0.0 {
            Some("it shows no gain beyond chance on unseen items")
        } else {
            self.after
                .precision
                .is_some_and(|after| after < floor)
                .then_some("the rules' precision is too low")
        }
    }
}

pub fn outcomes(
    program: &Executable,
    model: Option<&Model>,
    items: &[Item],
    threads: usize,
) -> Result<Vec<Outcome>> {
    let plan = &Plan {
        program,
        model,
        baseline: false,
        variants: &[],
        keep_outcomes: true,
        keep_details: false,
    };
    let score = |items: &[Item]| {
        let (mut worker, place) = (
            plan.worker(),
            Place {
                file: "item".into(),
                line: 1,
            },
        );
        items
            .iter()
            .map(|item| worker.outcome(Ok(item.clone()), &place, String::new()))
            .collect::<Vec<_>>()
    };
    let outcomes: Result<Vec<_>, _> = std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| score(share))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("no worker panics"))
            .collect()
    });
    let outcomes = outcomes?;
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
