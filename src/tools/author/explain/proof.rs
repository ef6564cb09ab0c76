//! Records the first derivation of each fact, and unfolds those into a tree.

use super::render::{MOST_SHOWN, View};
use crate::engine::facts::Row;
use crate::engine::facts::belief::UPDATE_COLUMNS;
use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::Value;
use crate::interpreter::Observer;
use crate::ir::RelationKind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::fmt;

const DEEPEST: usize = 24;
const MOST_NODES: usize = 2000;

pub type Fact = (RelationId, Row);

/// A fact with what it rests on, or a failed condition with its causes.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub fact: String,
    /// The words of the item that it was found in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The file and line of its rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Node>,
}

impl Node {
    pub fn new(fact: String) -> Self {
        Self { fact, text: None, rule: None, from: Vec::new() }
    }

    fn write(&self, depth: usize, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:indent$}{}", "", self.fact, indent = 2 * depth)?;
        self.text.iter().try_for_each(|text| write!(out, "  ← \"{text}\""))?;
        self.rule.iter().try_for_each(|rule| write!(out, "  [{rule}]"))?;
        writeln!(out)?;
        self.from.iter().try_for_each(|node| node.write(depth + 1, out))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(1, out)
    }
}

#[derive(Default)]
pub struct Recorder {
    rule: RuleId,
    /// The rows under the steps so far, each with how many steps were left.
    trail: Vec<(usize, Fact)>,
    /// The premises of the running rule's rows, one after the other, and where those of each row end.
    premises: Vec<Fact>,
    ends: Vec<usize>,
    pub derivations: FxHashMap<Fact, (RuleId, Vec<Fact>)>,
}

impl Observer for Recorder {
    fn start(&mut self, rule: RuleId) {
        self.rule = rule;
        self.trail.clear();
        self.premises.clear();
        self.ends.clear();
    }

    fn reach(&mut self, steps_left: usize, _: &[Value]) -> bool {
        if steps_left == 0 {
            self.premises.extend(self.trail.iter().map(|&(_, fact)| fact));
            self.ends.push(self.premises.len());
        }
        true
    }

    fn rest_on(&mut self, steps_left: usize, relation: RelationId, row: Row) {
        self.trail.retain(|&(earlier, _)| earlier > steps_left);
        self.trail.push((steps_left, (relation, row)));
    }

    fn kept(&mut self, nth: usize, relation: RelationId, row: Row) {
        let start = nth.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.derivations.insert((relation, row), (self.rule, self.premises[start..self.ends[nth]].to_vec()));
    }
}

impl View<'_, '_> {
    pub fn prove_all(&mut self, relation: RelationId) -> Vec<Node> {
        let rows = self.derivation.facts.relations[relation].len();
        (0..rows).take(MOST_SHOWN / 10).map(|row| self.prove((relation, row), 0)).collect()
    }

    /// The facts that a fact rests on directly.
    pub fn premises(&self, (id, row): Fact) -> Vec<Fact> {
        let relations = &self.derivation.facts.relations;
        let sharing = |other: RelationId, columns: usize| {
            let shares =
                move |&other_row: &Row| relations[other].row(other_row)[..columns] == relations[id].row(row)[..columns];
            (0..relations[other].len()).filter(shares).map(move |row| (other, row))
        };
        let of = |fact| self.record.derivations.get(&fact).map(|(_, premises)| premises.clone()).unwrap_or_default();
        match self.program.relations[id].kind {
            RelationKind::Weigh { evidence } => sharing(evidence, relations[id].width() - 2).collect(),
            // A chain may pass through any of an update's witnesses.
            RelationKind::Belief => {
                let update = sharing(id, relations[id].width() - UPDATE_COLUMNS + 1);
                update.flat_map(of).collect::<indexmap::IndexSet<_>>().into_iter().collect()
            }
            _ => of((id, row)),
        }
    }

    fn prove(&mut self, fact @ (id, row): Fact, depth: usize) -> Node {
        let program = self.program;
        let mut node = Node::new(self.fact(id, row));
        let at = self.record.derivations.get(&fact).map(|&(rule, _)| program.rules[rule].at);
        node.rule = at.map(|at| program.sources.place(at));
        if program.relations[id].located && program.relations[id].kind != RelationKind::State {
            node.text = Some(self.text(self.derivation.facts.relations[id].span(row)));
        }
        // A match says no more than the text and the line of the fact that comes from it.
        let mut premises = self.premises(fact);
        premises.retain(|&(premise, _)| program.relations[premise].kind != RelationKind::Matches);
        if premises.is_empty() {
            return node;
        }
        if depth == DEEPEST || self.proven.len() > MOST_NODES {
            node.fact.push_str(" (cut short)");
        } else if self.proven.insert(fact) {
            node.from = premises.into_iter().take(MOST_SHOWN).map(|premise| self.prove(premise, depth + 1)).collect();
        } else {
            node.fact.push_str(" (as above)");
        }
        node
    }
}
