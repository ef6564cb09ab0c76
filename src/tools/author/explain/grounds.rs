//! What an answer rests on, in a form that programs can compare.

use super::Explainer;
use super::render::View;
use crate::engine::Texts;
use crate::engine::tables::{DecisionKind, RelationId};
use crate::engine::value::{Polarity, Span};
use crate::ir::RelationKind;
use crate::syntax::Location;
use indexmap::IndexSet;
use std::ops::Range;

/// A fact of the proof that a pattern found in the story.
pub struct Ground {
    /// With its values.
    pub fact: String,
    pub relation: RelationId,
    pub rule: Location,
    /// The bytes of the story whose polarity counts for it.
    pub head: Range<usize>,
    /// Whether an `extract` rule found it, and not a `mark` rule.
    pub extracted: bool,
}

#[derive(Default)]
pub struct Grounds {
    pub found: Vec<Ground>,
    /// The rules of the proof, from the answer down.
    pub rules: IndexSet<Location>,
    /// The bytes of the story's tokens that are denied or suspended.
    pub cancelled: Vec<Range<usize>>,
}

impl Explainer<'_> {
    /// Empty for an item that the rules do not answer.
    pub fn grounds(&mut self, (story, question, options): Texts) -> Grounds {
        let verdict = self.solver.solve((story, question, options)).ok();
        let route = verdict
            .filter(|verdict| verdict.reason.is_none())
            .and_then(|verdict| verdict.route);
        let view = route.and_then(|route| self.replay(&self.program.tables.routes[route]).ok());
        view.map(|mut view| view.grounds()).unwrap_or_default()
    }
}

impl View<'_, '_> {
    fn grounds(&mut self) -> Grounds {
        let (program, route) = (self.program, self.solver.route());
        let rows_of = |kind| {
            let decisions = route
                .decisions
                .iter()
                .filter(move |decision| decision.kind == kind);
            let rows = |id: RelationId| (0..self.solver.facts(id).len()).map(move |row| (id, row));
            decisions
                .flat_map(|decision| rows(decision.relation))
                .collect::<IndexSet<_>>()
        };
        let answers = Some(rows_of(DecisionKind::Answer)).filter(|answers| !answers.is_empty());
        let mut reached = answers.unwrap_or_else(|| rows_of(DecisionKind::Eliminate));
        // An event also counts by changing a state that the proof finds unset.
        let states = route
            .relations()
            .filter(|&id| program.relations[id].kind == RelationKind::State);
        reached.extend(
            states.flat_map(|id| (0..self.solver.facts(id).len()).map(move |row| (id, row))),
        );
        let (mut grounds, mut next) = (Grounds::default(), 0);
        while let Some(&fact) = reached.get_index(next) {
            next += 1;
            let premises = self.premises(fact);
            reached.extend(&premises);
            let Some(rule) = self
                .record
                .derivations
                .get(&fact)
                .map(|&(rule, _)| program.rules[rule].at)
            else {
                continue;
            };
            grounds.rules.insert(rule);
            for (id, row) in premises
                .into_iter()
                .filter(|&(id, _)| program.relations[id].kind == RelationKind::Matches)
            {
                let extracted = route.extractions().any(|output| output == id);
                let head = match extracted {
                    true => self.solver.match_of(id, row).head,
                    false => self.solver.facts(id).span(row),
                };
                if self.solver.document().story.contains(head) {
                    let head = self.solver.document().bytes(head);
                    grounds.found.push(Ground {
                        fact: self.fact(fact.0, fact.1),
                        relation: fact.0,
                        rule,
                        head,
                        extracted,
                    });
                }
            }
        }
        let document = self.solver.document();
        let tokens = (0..document.story.end).map(|at| Span::new(at, at + 1));
        let cancelled = tokens.filter(|&token| self.solver.polarity(token) != Polarity::Positive);
        Grounds {
            cancelled: cancelled.map(|token| document.bytes(token)).collect(),
            ..grounds
        }
    }
}
