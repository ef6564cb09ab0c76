//! Nested beliefs. Chains are never enumerated: a query walks back through the updates until one reaches its chain.
//!
//! A belief's relation has a row `(event, keys…, value, role, a, b)` for each part of each update's audience.

use super::history::{Change, Moment};
use super::{Contradiction, Facts, Relation, Row};
use crate::engine::limits::{Fault, Fuel};
use crate::engine::tables::{Clock, RelationId};
use crate::engine::value::{Lists, Span, Value};
use smallvec::SmallVec;

/// The columns that follow a belief's keys.
pub const UPDATE_COLUMNS: usize = 4;

/// The part that a row plays in its update's audience.
pub mod role {
    use super::Value;

    /// The update is true, whoever sees it.
    pub const REAL: Value = 0;
    /// `a` is one of the witnesses.
    pub const WITNESS: Value = 1;
    /// `a` sees the witnesses see it, and nobody credits `a` with that.
    pub const SECRET: Value = 2;
    /// No chain that starts with `a` is reached.
    pub const MISSED: Value = 3;
    /// The list `a`, followed by any chain over the list `b`.
    pub const EXACT: Value = 4;
}

fn audience(updates: &Relation, change: &Change) -> (Value, Value, Value) {
    let &[.., role, a, b] = updates.row(change.row) else {
        unreachable!("an update has an audience")
    };
    (role, a, b)
}

/// The row that shows that an update reaches a chain, if it does. The chain has no adjacent repeats.
fn reach(updates: &Relation, update: &[Change], chain: &[Value], lists: &Lists) -> Option<Row> {
    let having = |role, agent: Value| {
        update.iter().find(
            |change| matches!(audience(updates, change), (r, a, _) if r == role && a == agent),
        )
    };
    let witnesses = |agents: &[Value]| {
        agents
            .iter()
            .all(|&agent| having(role::WITNESS, agent).is_some())
    };
    let exactly = |change: &&Change| {
        let (role::EXACT, prefix, among) = audience(updates, change) else {
            return false;
        };
        let mut rest = chain.iter();
        lists
            .get(prefix)
            .chunk_by(|a, b| a == b)
            .all(|agent| rest.next() == Some(&agent[0]))
            && rest.all(|agent| lists.get(among).contains(agent))
    };
    let shown_by = match chain {
        [] => having(role::REAL, 0),
        [first, ..] if having(role::MISSED, *first).is_some() => return None,
        [first, rest @ ..] => having(role::WITNESS, *first)
            .or_else(|| having(role::SECRET, *first))
            .filter(|_| witnesses(rest)),
    };
    shown_by
        .or_else(|| update.iter().find(exactly))
        .map(|change| change.row)
}

impl Facts<'_> {
    /// Files the rows of a belief by key and time, with the rows of one update next to each other.
    pub fn file_updates(&mut self, relation: RelationId) {
        let key_width = self.relations[relation].width() - 1 - UPDATE_COLUMNS;
        self.open_history(relation, key_width, Clock::Event);
        let (updates, history) = (
            &self.relations[relation],
            self.histories[relation].as_mut().expect("it is open"),
        );
        for row in 0..updates.len() {
            let values = updates.row(row);
            let time = self.times.of(updates.span(row).start, Clock::Event);
            history.changes_mut(&values[1..=key_width]).push(Change {
                time,
                row,
                value: Some(values[1 + key_width]),
            });
        }
        for changes in history.all_changes_mut() {
            changes.sort_unstable_by_key(|change| {
                (
                    change.time,
                    updates.span(change.row),
                    change.value,
                    change.row,
                )
            });
        }
    }

    /// The value of the latest update that reaches the chain (the earliest, for [`Moment::Initially`]), with its row.
    pub fn believes(
        &mut self,
        relation: RelationId,
        chain: Value,
        key: Row,
        moment: Moment<Span>,
        (lists, fuel): (&Lists, &mut Fuel),
    ) -> Result<Option<(Value, Row)>, Fault> {
        let updates = &self.relations[relation];
        let chain: SmallVec<[_; 8]> = lists
            .get(chain)
            .chunk_by(|a, b| a == b)
            .map(|agent| agent[0])
            .collect();
        let mut steps = self
            .changes(relation, key, moment)
            .chunk_by(|a, b| a.time == b.time);
        while let Some(step) = if moment == Moment::Initially {
            steps.next()
        } else {
            steps.next_back()
        } {
            fuel.spend(step.len() * (chain.len() + 1))?;
            let mut reached = step
                .chunk_by(|a, b| a.value == b.value && updates.span(a.row) == updates.span(b.row))
                .filter_map(|update| {
                    Some((update[0].value?, reach(updates, update, &chain, lists)?))
                });
            let Some((value, row)) = reached.next() else {
                continue;
            };
            if reached.all(|(other, _)| other == value) {
                return Ok(Some((value, row)));
            }
            let at = updates.span(step[0].row);
            self.contradiction.get_or_insert(Contradiction::Belief(at));
            break;
        }
        Ok(None)
    }
}
