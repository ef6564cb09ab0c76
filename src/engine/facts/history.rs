//! The changes of a state or a belief, by key and in order of time. Only changes are stored.

use super::doubt::{Doubts, NO_DOUBT, SURE};
use super::{Facts, Relation, Row};
use crate::engine::tables::{Clock, RelationId};
use crate::engine::value::{Span, Value};
use serde::{Deserialize, Serialize};

/// The columns of a state's updates beside its keys: event, value, cause of doubt, and whether it sets.
pub const STATE_COLUMNS: usize = 4;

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
    /// For a state in doubt, the value that it has if no uncertain update applies.
    pub value: Option<Value>,
    /// For a state, the latest of its [`Doubts`].
    pub doubt: u32,
}

#[derive(Default)]
pub struct History {
    pub clock: Clock,
    pub keys: Relation,
    /// For each row of `keys`. There may be spare ones, kept for their memory.
    changes: Vec<Vec<Change>>,
    /// Whether any value may be in doubt.
    pub has_doubts: bool,
    pub doubts: Doubts,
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

    /// Applies a state's update. Within one step, setting wins over clearing, two different values leave the state
    /// unset, and the uncertain updates come last.
    #[inline]
    fn apply(&mut self, updates: &Relation, row: Row, time: u32) {
        let [_, key @ .., value, cause, sets] = updates.row(row) else {
            unreachable!("an update has these columns")
        };
        let change = Change {
            time,
            row,
            value: (*sets != 0).then_some(*value),
            doubt: NO_DOUBT,
        };
        if *cause != SURE {
            return self.apply_uncertain(updates, key, change, Span::unpack(*cause));
        }
        let changes = self.changes_mut(key);
        match changes.last_mut() {
            Some(last) if last.time == time => {
                let last_sets = updates.row(last.row).last() != Some(&0);
                if change.value.is_some() && !last_sets {
                    *last = change;
                } else if change.value.is_some() && change.value != last.value {
                    last.value = None;
                }
            }
            _ => changes.push(change),
        }
    }

    #[cold]
    fn apply_uncertain(&mut self, updates: &Relation, key: &[Value], update: Change, cause: Span) {
        let last = self.changes_mut(key).last().copied();
        let (value, doubt) = last.map_or((None, NO_DOUBT), |last| (last.value, last.doubt));
        let this_step = last.filter(|last| last.time == update.time);
        let is_overruled = this_step
            .is_some_and(|last| updates.row(last.row).ends_with(&[SURE, 1]))
            && (update.value.is_none() || value.is_none());
        if is_overruled || (update.value == value && doubt == NO_DOUBT) {
            return;
        }
        self.has_doubts = true;
        let doubt = self.doubts.add(cause, doubt);
        let changes = self.changes_mut(key);
        changes.pop_if(|_| this_step.is_some());
        changes.push(Change {
            value,
            doubt,
            ..this_step.unwrap_or(update)
        });
    }
}

impl Facts<'_> {
    pub fn open_history(&mut self, relation: RelationId, key_width: usize, clock: Clock) {
        let history = self.histories[relation].get_or_insert_default();
        history.keys.reset(key_width);
        (history.clock, history.has_doubts) = (clock, false);
        history.doubts.clear();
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

    /// The change of a state that holds at a moment.
    #[inline]
    pub fn change_at(
        &self,
        relation: RelationId,
        key: Row,
        moment: Moment<Span>,
    ) -> Option<&Change> {
        let changes = self.changes(relation, key, moment);
        match moment {
            Moment::Initially => changes
                .iter()
                .find(|change| change.value.is_some() || change.doubt != NO_DOUBT),
            _ => changes.last(),
        }
    }

    /// The value of a state that is not in doubt, with the update that set it.
    #[inline]
    pub fn state(
        &self,
        relation: RelationId,
        key: Row,
        moment: Moment<Span>,
    ) -> Option<(Value, Row)> {
        let change = self
            .change_at(relation, key, moment)
            .filter(|change| change.doubt == NO_DOUBT)?;
        Some((change.value?, change.row))
    }
}
