//! Who believes what after each update of a belief.

use super::render::{MOST_SHOWN, View};
use crate::engine::Row;
use crate::engine::tables::RelationId;
use crate::engine::value::{Span, Value};
use crate::engine::{UPDATE_COLUMNS, role};
use crate::ir::RelationKind;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::fmt;

pub const IN_DOUBT: &str = "in doubt";

#[derive(Debug, Serialize)]
pub struct Event {
    pub text: String,
    /// The belief with its keys.
    pub about: String,
    pub value: String,
    pub audience: Vec<String>,
    /// What is true afterwards, if that is known.
    pub reality: Option<String>,
    /// What each agent believes afterwards, for those who believe anything.
    pub beliefs: IndexMap<String, String>,
}

impl View<'_, '_> {
    pub fn timeline(&mut self) -> Vec<Event> {
        let mut updates: IndexMap<(u32, RelationId, Vec<Value>), Vec<Row>> = IndexMap::new();
        let mut agents: IndexMap<RelationId, IndexSet<Value>> = IndexMap::new();
        for id in self
            .solver
            .route()
            .relations()
            .filter(|&id| self.program.relations[id].kind == RelationKind::Belief)
        {
            for (row, values) in (0..).zip(self.solver.facts(id).rows()) {
                let [update @ .., _, role, agent, _] = values else {
                    continue;
                };
                updates
                    .entry((
                        self.solver.time(Span::unpack(update[0]).start),
                        id,
                        update.to_vec(),
                    ))
                    .or_default()
                    .push(row);
                agents.entry(id).or_default().extend(match *role {
                    role::REAL => &[],
                    role::EXACT => self.solver.list(*agent),
                    _ => std::slice::from_ref(agent),
                });
            }
        }
        updates.sort_by(|(a, ..), _, (b, ..), _| a.cmp(b));
        updates
            .iter()
            .take(MOST_SHOWN)
            .map(|((_, id, _), rows)| self.event(*id, rows, &agents[id]))
            .collect()
    }

    fn event(&mut self, id: RelationId, rows: &[Row], agents: &IndexSet<Value>) -> Event {
        let (columns, row) = (&self.program.relations[id].columns, rows[0]);
        let value = columns.len() - UPDATE_COLUMNS;
        let mut beliefs = IndexMap::new();
        for &agent in agents.iter().take(MOST_SHOWN) {
            if let Some(believed) = self.believed_after(id, row, &[agent]) {
                beliefs.insert(self.value(agent, &columns[columns.len() - 2]), believed);
            }
        }
        Event {
            text: self.text(self.solver.facts(id).span(row)),
            about: self.applied(id, row, 1..value),
            value: self.cell(id, row, value),
            audience: rows
                .iter()
                .take(MOST_SHOWN)
                .map(|&row| self.audience(id, row))
                .collect(),
            reality: self.believed_after(id, row, &[]),
            beliefs,
        }
    }

    fn believed_after(&mut self, id: RelationId, update: Row, chain: &[Value]) -> Option<String> {
        let update = self.solver.facts(id).row(update).to_vec();
        let column = update.len() - UPDATE_COLUMNS;
        let (key, event) = (&update[1..column], Span::unpack(update[0]));
        if self.solver.is_in_doubt_after(id, key, chain, event) {
            return Some(IN_DOUBT.to_owned());
        }
        let value = self.solver.believed_after(id, key, chain, event)?;
        Some(self.value(value, &self.program.relations[id].columns[column]))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let reality = self.reality.iter().map(|value| format!("reality: {value}"));
        let beliefs: Vec<_> = reality
            .chain(
                self.beliefs
                    .iter()
                    .map(|(agent, value)| format!("{agent}: {value}")),
            )
            .collect();
        writeln!(
            out,
            "  \"{}\"\n    {} = {}, {}",
            self.text,
            self.about,
            self.value,
            self.audience.join(", ")
        )?;
        writeln!(out, "    {}", beliefs.join(" | "))
    }
}
