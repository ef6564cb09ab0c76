//! Nested beliefs. Chains are never enumerated: a query walks back through the updates until one reaches its chain.
//!
//! A belief's relation has a row `(event, keys…, value, cause, role, a, b)` for each part of each update's audience.
//! A row that may not apply has the uncertain event as its cause.

use super::doubt::{ANYTHING, Causes, MOST_CAUSES, NO_DOUBT, SURE};
use super::history::{Change, Moment};
use super::{Contradiction, Facts, Relation, Row};
use crate::engine::limits::{Fault, Fuel};
use crate::engine::tables::{Clock, RelationId};
use crate::engine::value::{Lists, Span, Value};
use smallvec::SmallVec;

/// The columns that follow a belief's keys.
pub const UPDATE_COLUMNS: usize = 5;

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

/// What a chain believes.
pub enum Believed {
    Nothing,
    /// With the row that reaches the chain.
    Value(Value, Row),
    /// With a row that may reach it.
    InDoubt(Causes, Row),
}

/// How the uncertain rows are taken to fall.
#[derive(Clone, Copy, PartialEq)]
enum Luck {
    Worst,
    Best,
}

/// Asks of updates whether they reach a chain.
struct Query<'a> {
    updates: &'a Relation,
    lists: &'a Lists,
    /// It has no adjacent repeats.
    chain: &'a [Value],
}

impl Query<'_> {
    /// `[cause, role, a, b]`
    fn audience(&self, change: &Change) -> [Value; 4] {
        *self
            .updates
            .row(change.row)
            .last_chunk()
            .expect("an update has an audience")
    }

    fn is_exactly(&self, prefix: Value, among: Value) -> bool {
        let mut rest = self.chain.iter();
        self.lists
            .get(prefix)
            .chunk_by(|a, b| a == b)
            .all(|agent| rest.next() == Some(&agent[0]))
            && rest.all(|agent| self.lists.get(among).contains(agent))
    }

    /// The row that shows that an update reaches the chain, if it does.
    fn reach(&self, update: &[Change], luck: Luck) -> Option<Row> {
        let find = |wanted: Value, fits: &dyn Fn(Value, Value) -> bool| {
            update.iter().find(|change| {
                let [cause, role, a, b] = self.audience(change);
                role == wanted
                    && (cause == SURE || (role == role::MISSED) == (luck == Luck::Worst))
                    && fits(a, b)
            })
        };
        let having = |role, agent: Value| find(role, &|a, _| a == agent);
        let witnesses = |agents: &[Value]| {
            agents
                .iter()
                .all(|&agent| having(role::WITNESS, agent).is_some())
        };
        let shown_by = match *self.chain {
            [] => having(role::REAL, 0),
            [first, ..] if having(role::MISSED, first).is_some() => return None,
            [first, ref rest @ ..] => having(role::WITNESS, first)
                .or_else(|| having(role::SECRET, first))
                .filter(|_| witnesses(rest)),
        };
        shown_by
            .or_else(|| find(role::EXACT, &|a, b| self.is_exactly(a, b)))
            .map(|change| change.row)
    }

    /// The causes of those uncertain rows of an update that bear on the chain.
    fn causes(&self, update: &[Change]) -> impl Iterator<Item = Span> {
        let is_witness = |agent| {
            update
                .iter()
                .any(|row| self.audience(row)[..3] == [SURE, role::WITNESS, agent])
        };
        update.iter().filter_map(move |change| {
            let [cause, role, a, b] = self.audience(change);
            let bears = match role {
                _ if cause == SURE => false,
                role::REAL => self.chain.is_empty(),
                role::WITNESS => self.chain.contains(&a) && !is_witness(a),
                role::SECRET => self.chain.first() == Some(&a) && !is_witness(a),
                role::MISSED => self.chain.first() == Some(&a),
                _ => self.is_exactly(a, b),
            };
            bears.then(|| Span::unpack(cause))
        })
    }

    /// `uncertain` has the updates that may have come after the sure one, nearest first.
    #[cold]
    fn settle(&self, mut uncertain: Vec<&[Change]>, sure: Option<(Value, Row)>) -> Believed {
        // Those that only repeat the sure value, with nothing else before them, change nothing.
        while uncertain
            .pop_if(|update| update[0].value == sure.map(|sure| sure.0))
            .is_some()
        {}
        let Some(nearest) = uncertain.first() else {
            return sure.map_or(Believed::Nothing, |(value, row)| {
                Believed::Value(value, row)
            });
        };
        let mut causes = Causes::new();
        for cause in uncertain.iter().flat_map(|update| self.causes(update)) {
            causes
                .extend((causes.len() < MOST_CAUSES && !causes.contains(&cause)).then_some(cause));
        }
        Believed::InDoubt(
            causes,
            self.reach(nearest, Luck::Best)
                .expect("it may reach the chain"),
        )
    }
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
            let change = Change {
                time,
                row,
                value: Some(values[1 + key_width]),
                doubt: NO_DOUBT,
            };
            history.changes_mut(&values[1..=key_width]).push(change);
            history.has_doubts |= values[2 + key_width] != SURE;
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

    /// Walks back to the latest update that surely reaches the chain, or for [`Moment::Initially`], on to the earliest.
    /// Its value counts if all updates on the way that may reach the chain have the same.
    pub fn believes(
        &mut self,
        relation: RelationId,
        chain: Value,
        key: Row,
        moment: Moment<Span>,
        (lists, fuel): (&Lists, &mut Fuel),
    ) -> Result<Believed, Fault> {
        let (updates, has_doubts) = (&self.relations[relation], self.history(relation).has_doubts);
        let chain: SmallVec<[_; 8]> = lists
            .get(chain)
            .chunk_by(|a, b| a == b)
            .map(|agent| agent[0])
            .collect();
        let query = Query {
            updates,
            lists,
            chain: &chain,
        };
        let mut steps = self
            .changes(relation, key, moment)
            .chunk_by(|a, b| a.time == b.time);
        let (mut sure, mut uncertain, mut is_undecided) = (None, Vec::<&[Change]>::new(), false);
        while sure.is_none()
            && !(is_undecided && uncertain.len() >= MOST_CAUSES)
            && let Some(step) = if moment == Moment::Initially {
                steps.next()
            } else {
                steps.next_back()
            }
        {
            fuel.spend(step.len() * (chain.len() + 1))?;
            for update in step
                .chunk_by(|a, b| a.value == b.value && updates.span(a.row) == updates.span(b.row))
            {
                let value = update[0].value.expect("an update of a belief has a value");
                if let Some(row) = query.reach(update, Luck::Worst) {
                    if sure.get_or_insert((value, row)).0 != value {
                        let at = updates.span(step[0].row);
                        self.contradiction.get_or_insert(Contradiction::Belief(at));
                        return Ok(Believed::Nothing);
                    }
                } else if has_doubts && query.reach(update, Luck::Best).is_some() {
                    uncertain.push(update);
                    is_undecided |= value == ANYTHING || update[0].value != uncertain[0][0].value;
                }
            }
        }
        Ok(match sure {
            Some((value, row)) if uncertain.is_empty() => Believed::Value(value, row),
            _ => query.settle(uncertain, sure),
        })
    }
}
