//! Lists the facts that hold.

use super::proof::Node;
use super::render::{MOST_SHOWN, View};
use crate::engine::tables::RelationId;
use crate::engine::value::Value;
use crate::ir::RelationKind;

const MOST_NEAR: usize = 3;

impl View<'_, '_> {
    /// Those of the relations with a name. An empty name stands for all that a rule file defines and no proof folds.
    pub fn facts(&mut self, name: &str) -> Vec<Node> {
        use RelationKind::*;
        let mut facts = Vec::new();
        for id in self.solver.route().relations() {
            let (relation, rows) = (
                &self.program.relations[id],
                self.solver.facts(id).len() as usize,
            );
            let is_wanted = match name {
                _ if matches!(relation.kind, Matches | Evidence | Statement) => false,
                "" => relation.kind != Builtin && !self.is_folded(id),
                _ => relation.name == name,
            };
            if is_wanted {
                facts.extend(
                    (0..)
                        .take(rows.min(MOST_SHOWN))
                        .map(|row| self.leaf((id, row))),
                );
                facts.extend(
                    (rows > MOST_SHOWN)
                        .then(|| Node::new(format!("and {} more", rows - MOST_SHOWN))),
                );
                facts.extend(
                    (rows == 0 && !name.is_empty())
                        .then(|| Node::new(format!("no fact of {name} holds"))),
                );
            }
        }
        facts
    }

    /// The facts of a relation that have the most of some wanted values.
    pub fn nearest_facts(&mut self, relation: RelationId, wanted: &[Option<Value>]) -> Vec<Node> {
        let misses = |row: &[Value]| {
            row.iter()
                .zip(wanted)
                .filter(|&(&value, &wanted)| wanted != Some(value))
                .count()
        };
        let mut ranked: Vec<_> = self
            .solver
            .facts(relation)
            .rows()
            .map(misses)
            .zip(0..)
            .collect();
        ranked.sort_unstable();
        let nearest = ranked
            .into_iter()
            .take(MOST_NEAR)
            .map(|(_, row)| self.leaf((relation, row)));
        nearest
            .map(|node| Node {
                fact: format!("nearest: {}", node.fact),
                ..node
            })
            .collect()
    }
}
