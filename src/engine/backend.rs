//! What the engine leaves to a back end: the bodies of the rules, and if it likes, the groups of the patterns.

use super::evaluation::Evaluation;
use super::facts::Row;
use super::limits::Fault;
use super::matcher::CompiledPatterns;
use super::tables::{RelationId, RuleId};
use std::ops::Range;

/// It walks the IR, or it is generated code. Both must spend the same steps, so that they stop at the same limits.
pub trait Backend {
    /// Inserts the rows that a rule derives, which are none while one of its needs is empty. A rule of a fixpoint or a state reads only the rows `fresh` of its first
    /// relation.
    fn derive(
        &self,
        rule: RuleId,
        fresh: Range<Row>,
        evaluation: &mut Evaluation,
    ) -> Result<(), Fault>;

    /// The engine walks the groups that have no code.
    fn patterns(&self) -> CompiledPatterns {
        CompiledPatterns::default()
    }

    /// A pattern that fills this relation has matched.
    fn note_match(&self, _output: RelationId) {}
}
