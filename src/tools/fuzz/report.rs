//! What a run of the fuzzer found.

use super::case::{Mutation, Version};
use crate::corpus::Id;
use crate::tools::report::{counted, excerpt, one_line, table};
use indexmap::IndexSet;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

/// How many examples of one kind are shown.
pub const MOST_NAMED: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub cases: usize,
    pub broken: usize,
    pub lost: usize,
    /// The first few changes that lost an answer.
    pub lost_by: IndexSet<String>,
}

/// The cases that fail for one cause, and the smallest form of the first.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub mutation: Mutation,
    pub route: String,
    /// The file and line that are most likely at fault.
    pub rule: Option<String>,
    pub cases: usize,
    pub items: Vec<Id>,
    pub change: String,
    pub before: Version,
    pub after: Version,
    pub answer_before: String,
    pub answer_after: String,
    pub test: String,
}

#[derive(Debug, Default, Serialize)]
pub struct FuzzReport {
    pub seed: u64,
    pub cases: usize,
    /// How many kinds were applied.
    pub mutations: usize,
    /// Answers that should have stayed, and went.
    pub lost: usize,
    pub by_mutation: BTreeMap<Mutation, Tally>,
    pub rules: usize,
    pub rules_fired: usize,
    pub never_fired: Vec<String>,
    pub findings: Vec<Finding>,
}

impl fmt::Display for Finding {
    /// As comments and a test, so that all of it can be pasted.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let rule = self
            .rule
            .as_ref()
            .map(|rule| format!(", at {rule}"))
            .unwrap_or_default();
        writeln!(
            out,
            "// {} on route {}{rule}: {}",
            self.mutation.name(),
            self.route,
            counted(self.cases, "case")
        )?;
        let ids: Vec<_> = self
            .items
            .iter()
            .take(MOST_NAMED)
            .map(|id| one_line(&id.to_string()))
            .collect();
        writeln!(
            out,
            "// items: {}{}",
            ids.join(", "),
            if self.items.len() > MOST_NAMED {
                ", …"
            } else {
                ""
            }
        )?;
        writeln!(
            out,
            "// answer before: {}\n// answer after: {}",
            excerpt(&self.answer_before),
            excerpt(&self.answer_after)
        )?;
        out.write_str(
            &self
                .test
                .replace(|c: char| c.is_control() && c != '\n', " "),
        )
    }
}

impl fmt::Display for FuzzReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.findings
            .iter()
            .try_for_each(|finding| writeln!(out, "{finding}"))?;
        let rows = self.by_mutation.iter().map(
            |(
                mutation,
                Tally {
                    cases,
                    broken,
                    lost,
                    ..
                },
            )| {
                vec![
                    mutation.name(),
                    cases.to_string(),
                    broken.to_string(),
                    lost.to_string(),
                ]
            },
        );
        writeln!(
            out,
            "{}",
            table(&["mutation", "cases", "broken", "answer lost"], 1, rows)
        )?;
        for (mutation, tally) in self.by_mutation.iter().filter(|(_, tally)| tally.lost > 0) {
            let changes: Vec<_> = tally
                .lost_by
                .iter()
                .map(|change| one_line(change))
                .collect();
            let extent = if tally.lost == tally.cases {
                "every answer, and so tested nothing"
            } else {
                "answers"
            };
            writeln!(
                out,
                "{} lost {extent}, as when {}\n",
                mutation.name(),
                changes.join("; ")
            )?;
        }
        if (1..=MOST_NAMED).contains(&self.never_fired.len()) {
            writeln!(out, "never fired: {}\n", self.never_fired.join(", "))?;
        }
        let (findings, cases) = (
            counted(self.findings.len(), "finding"),
            counted(self.cases, "case"),
        );
        writeln!(
            out,
            "{findings} in {cases} with seed {}; {} of {} rules fired",
            self.seed, self.rules_fired, self.rules
        )
    }
}
