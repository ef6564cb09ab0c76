//! Records the first derivation of each fact.

use crate::engine::Row;
use crate::engine::tables::{RelationId, RuleId};
use crate::interpreter::Observer;
use rustc_hash::FxHashMap;

pub type Fact = (RelationId, Row);

#[derive(Default)]
pub struct Recorder {
    pub derivations: FxHashMap<Fact, (RuleId, Vec<Fact>)>,
}

impl Observer for Recorder {
    fn derived(&mut self, rule: RuleId, fact: Fact, premises: &[Fact]) {
        self.derivations.insert(fact, (rule, premises.to_vec()));
    }
}
