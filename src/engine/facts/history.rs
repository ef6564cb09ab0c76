//! The changes of a state or a belief, by key and in order of time. Only changes are stored.

use super::{Facts, Relation, Row};
use crate::engine::tables::{Clock, RelationId};
use crate::engine::value::{Span, Value};
use serde::{Deserialize, Serialize};

/// The columns of a state's updates beside its keys: event, value, and whether it sets.
pub const STATE_COLUMNS: usize = 3;

/// The moment at which a state or a belief is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment<T> {
    Before(T),
    After(T),
    Initially,
    Finally,
}

impl<T> Moment<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Moment<U> {
        match self {
            Self::Before(event) => Moment::Before(convert(event)),
            Self::After(event) => Moment::After(convert(event)),
            Self::Initially => Moment::Initially,
            Self::Finally => Moment::Finally,
        }
    }

    pub fn event(self) -> Option<T> {
        match self {
            Self::Before(event) | Self::After(event) => Some(event),
            Self::Initially | Self::Finally => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub time: u32,
    /// The update that made it.
    pub row: Row,
    pub value: Option<Value>,
}

#[derive(Default)]
pub struct History {
    pub clock: Clock,
    pub keys: Relation,
    /// For each row of `keys`. There may be spare ones, kept for their memory.
    changes: Vec<Vec<Change>>,
}

impl History {
    #[inline]
    pub fn changes_mut(&mut self, key: &[Value]) -> &mut Vec<Change> {
        let (row, new) = self.keys.insert(key);
        if row as usize == self.changes.len() {
            self.changes.push(Vec::new());
        }
        if new {
            self.changes[row as usize].clear();
        }
        &mut self.changes[row as usize]
    }

    pub fn all_changes_mut(&mut self) -> &mut [Vec<Change>] {
        &mut self.changes[..self.keys.len() as usize]
    }

    /// Applies a state's update: `(event, keys…, value, whether it sets)`. Within one step, setting wins over
    /// clearing, and two different values leave the state unset.
    #[inline]
    fn apply(&mut self, updates: &Relation, row: Row, time: u32) {
        let [_, key @ .., value, sets] = updates.row(row) else {
            unreachable!("an update has an event and a value")
        };
        let value = (*sets != 0).then_some(*value);
        let changes = self.changes_mut(key);
        match changes.last_mut() {
            Some(last) if last.time == time => {
                let last_sets = updates.row(last.row).last() != Some(&0);
                if value.is_some() && !last_sets {
                    *last = Change { time, row, value };
                } else if value.is_some() && value != last.value {
                    last.value = None;
                }
            }
            _ => changes.push(Change { time, row, value }),
        }
    }
}

impl Facts<'_> {
    pub fn open_history(&mut self, relation: RelationId, key_width: usize, clock: Clock) {
        let history = self.histories[relation].get_or_insert_default();
        history.keys.reset(key_width);
        history.clock = clock;
    }

    #[inline]
    pub fn history(&self, relation: RelationId) -> &History {
        self.histories[relation]
            .as_ref()
            .expect("the history is open")
    }

    /// The number of a key that has changes.
    #[inline(always)]
    pub fn find_key(&mut self, relation: RelationId, key: &[Value]) -> Option<Row> {
        self.histories[relation].as_mut()?.keys.find(key)
    }

    /// Applies the updates that a state has got at one time, and publishes them.
    #[inline]
    pub fn step_state(&mut self, state: RelationId, time: u32) {
        let (updates, history) = (
            &self.relations[state],
            self.histories[state].as_mut().expect("the history is open"),
        );
        let first = std::mem::replace(&mut self.sizes[state], updates.len());
        (first..updates.len()).for_each(|update| history.apply(updates, update, time));
    }

    /// The changes of a key that a reading at `moment` can see, oldest first.
    #[inline]
    pub fn changes(&self, relation: RelationId, key: Row, moment: Moment<Span>) -> &[Change] {
        let history = self.history(relation);
        let changes = &history.changes[key as usize];
        let time = |position| self.times.of(position, history.clock);
        let until = match moment {
            Moment::Before(event) => time(event.start),
            Moment::After(event) => {
                time(event.start).max(time(event.end.max(event.start + 1) - 1)) + 1
            }
            Moment::Initially | Moment::Finally => return changes,
        };
        // While states step, they are read at their latest change.
        if changes.last().is_some_and(|change| change.time < until) {
            return changes;
        }
        &changes[..changes.partition_point(|change| change.time < until)]
    }

    /// The value of a state, with the update that set it.
    #[inline]
    pub fn state(
        &self,
        relation: RelationId,
        key: Row,
        moment: Moment<Span>,
    ) -> Option<(Value, Row)> {
        let changes = self.changes(relation, key, moment);
        let change = match moment {
            Moment::Initially => changes.iter().find(|change| change.value.is_some()),
            _ => changes.last(),
        }?;
        Some((change.value?, change.row))
    }
}
