//! Records the first derivation of each fact.

use crate::engine::Row;
use crate::engine::tables::{RelationId, RuleId};
use crate::interpreter::Observer;
use rustc_hash::FxHashMap;

pub type Fact = (RelationId, Row);

#[derive(Default)]
pub struct Recorder {
    /// The rows under the steps so far.
    premises: Vec<Fact>,
    pub derivations: FxHashMap<Fact, (RuleId, Vec<Fact>)>,
}

impl Observer for Recorder {
    const PREMISES: bool = true;

    fn rest_on(&mut self, relation: RelationId, row: Row) {
        self.premises.push((relation, row));
    }

    fn premises(&self) -> usize {
        self.premises.len()
    }

    fn retract(&mut self, premises: usize) {
        self.premises.truncate(premises);
    }

    fn derived(&mut self, rule: RuleId, relation: RelationId, row: Row) {
        self.derivations.insert((relation, row), (rule, self.premises.clone()));
    }
}
