//! What the rules made of each byte of an item.

use super::Explainer;
use crate::engine::tables::{DecisionKind, ValueKind, builtin};
use crate::engine::value::Span;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reading {
    Plain,
    /// A rule has found a fact in it.
    Matched,
    /// No rule reads it, or the rules abstain at it.
    Unread,
}

impl Explainer<'_> {
    /// For the item that was explained last, and the route that took it.
    pub(super) fn readings(&self, route: Option<&str>) -> Vec<Reading> {
        let (document, last) = (self.solver.document(), self.solver.route());
        let mut readings = vec![Reading::Plain; document.source.len()];
        if Some(last.name.as_str()) != route {
            return readings;
        }
        let mut paint = |span: Span, reading| readings[document.bytes(span)].fill(reading);
        for output in last
            .extractions()
            .filter(|output| !self.ignoring.contains(output))
        {
            self.solver
                .facts(output)
                .spans()
                .for_each(|span| paint(span, Reading::Matched));
        }
        let abstention = last.decisions.iter().find(|decision| {
            matches!(decision.kind, DecisionKind::Abstain(_))
                && !self.solver.facts(decision.relation).is_empty()
        });
        let blamed = abstention
            .filter(|decision| decision.value == ValueKind::Span)
            .map(|decision| decision.relation);
        for relation in blamed.into_iter().chain([builtin::UNREAD]) {
            self.solver
                .facts(relation)
                .spans()
                .for_each(|span| paint(span, Reading::Unread));
        }
        readings
    }
}
