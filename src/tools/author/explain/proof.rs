//! Unfolds the derivations of facts into a tree.

use super::recorder::Fact;
use super::render::{MOST_SHOWN, View};
use crate::engine::Row;
use crate::engine::UPDATE_COLUMNS;
use crate::engine::tables::RelationId;
use crate::ir::RelationKind;
use serde::Serialize;
use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::path::Path;

/// The module, and the folder of modules, that reads the language.
const LIBRARIES: [&str; 2] = ["english", "unread"];
const DEEPEST: usize = 24;
const MOST_NODES: usize = 2000;

/// A fact with what it rests on, or a failed condition with its causes.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub fact: String,
    /// The words of the item that it was found in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Where they lie in the story, the question and the options, one after the other.
    #[serde(skip)]
    pub bytes: Range<usize>,
    /// The file and line of its rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Node>,
}

impl Node {
    pub fn new(fact: String) -> Self {
        Self {
            fact,
            text: None,
            bytes: 0..0,
            rule: None,
            from: Vec::new(),
        }
    }

    fn write(&self, depth: usize, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:indent$}{}", "", self.fact, indent = 2 * depth)?;
        self.text
            .iter()
            .try_for_each(|text| write!(out, "  ← \"{text}\""))?;
        self.rule
            .iter()
            .try_for_each(|rule| write!(out, "  [{rule}]"))?;
        writeln!(out)?;
        self.from
            .iter()
            .try_for_each(|node| node.write(depth + 1, out))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(1, out)
    }
}

impl View<'_, '_> {
    pub fn prove_all(&mut self, relation: RelationId) -> Vec<Node> {
        let rows = self.solver.facts(relation).len();
        (0..rows)
            .take(MOST_SHOWN / 10)
            .map(|row| self.prove((relation, row), 0))
            .collect()
    }

    /// The facts that a fact rests on directly.
    pub fn premises(&self, (id, row): Fact) -> Vec<Fact> {
        let sharing = |other: RelationId, columns: usize| {
            let shares = move |&other_row: &Row| {
                self.solver.facts(other).row(other_row)[..columns]
                    == self.solver.facts(id).row(row)[..columns]
            };
            (0..self.solver.facts(other).len())
                .filter(shares)
                .map(move |row| (other, row))
        };
        let of = |fact| {
            self.record
                .derivations
                .get(&fact)
                .map(|(_, premises)| premises.clone())
                .unwrap_or_default()
        };
        match self.program.relations[id].kind {
            RelationKind::Weigh { evidence } => {
                let strength = |&(_, row): &Fact| {
                    let evidence = self.solver.evidence(evidence, row);
                    let weight = evidence.weight(self.solver.tables()).unwrap_or_default();
                    (evidence.fitted.is_none() || weight != 0).then_some(Reverse(weight.abs()))
                };
                let rows = sharing(evidence, self.solver.facts(id).width() - 2);
                let mut rows: Vec<_> = rows.filter(|fact| strength(fact).is_some()).collect();
                rows.sort_by_key(strength);
                rows
            }
            // A chain may pass through any of an update's witnesses.
            RelationKind::Belief => {
                let update = sharing(id, self.solver.facts(id).width() - UPDATE_COLUMNS + 1);
                update
                    .flat_map(of)
                    .collect::<indexmap::IndexSet<_>>()
                    .into_iter()
                    .collect()
            }
            _ => of((id, row)),
        }
    }

    /// A fact with its text and its rule, and without what it rests on.
    pub fn leaf(&mut self, fact @ (id, row): Fact) -> Node {
        let program = self.program;
        let mut node = Node::new(self.fact(id, row));
        let at = self
            .record
            .derivations
            .get(&fact)
            .map(|&(rule, _)| program.rules[rule].at);
        node.rule = at.map(|at| program.sources.place(at));
        if program.relations[id].located && program.relations[id].kind != RelationKind::State {
            let span = self.solver.facts(id).span(row);
            (node.text, node.bytes) = (Some(self.text(span)), self.solver.document().bytes(span));
        }
        node
    }

    /// Whether a relation is the library's reading of the words, which mostly only hides the reasoning.
    pub fn is_folded(&self, relation: RelationId) -> bool {
        let file =
            Path::new(&self.program.sources.0[self.program.relations[relation].at.file].name);
        let reads_words = |part| {
            LIBRARIES
                .iter()
                .any(|name| Path::new(part).file_stem() == Some(name.as_ref()))
        };
        let is_library = file.iter().rev().take(2).any(reads_words);
        is_library && !self.unfolded
    }

    fn prove(&mut self, fact: Fact, depth: usize) -> Node {
        let (program, mut node) = (self.program, self.leaf(fact));
        // A match says no more than the text and the line of the fact that comes from it.
        let mut premises = self.premises(fact);
        premises.retain(|&(premise, _)| program.relations[premise].kind != RelationKind::Matches);
        if premises.is_empty() {
            return node;
        }
        if self.is_folded(fact.0) {
            node.fact.push_str(" (folded)");
        } else if depth == DEEPEST || self.proven.len() > MOST_NODES {
            node.fact.push_str(" (cut short)");
        } else if self.proven.insert(fact) {
            node.from = premises
                .into_iter()
                .take(MOST_SHOWN)
                .map(|premise| self.prove(premise, depth + 1))
                .collect();
        } else {
            node.fact.push_str(" (as above)");
        }
        node
    }
}
