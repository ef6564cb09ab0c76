//! Picks the cheapest way through steps whose order cannot show, because only one way or a count is wanted.

use super::{Optimiser, Variables};
use crate::engine::tables::{Index, IndexKind};
use crate::ir::{Access, Comparison, Slot, Step, Steps, Term};
use crate::syntax::Located;

/// How the ways through a step grow with the text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fanout {
    AtMostOne,
    /// The facts on one span or near it, or the items of a list.
    Few,
    OfOneKey,
    /// A relation without spans grows only with what the story is about.
    AllKeys,
    AllFacts,
}

fn has_value(term: Term, bound: &Variables) -> bool {
    term.variable()
        .is_none_or(|variable| bound.contains(&variable))
}

impl Optimiser<'_> {
    pub(super) fn reorder(&mut self, mut pending: Steps, bound: &Variables) -> Steps {
        if pending.iter().any(|step| step.may_overflow()) {
            return pending;
        }
        let own: Variables = pending.iter().flat_map(|step| step.binds()).collect();
        let (mut steps, mut bound) = (Steps::new(), bound.clone());
        while !pending.is_empty() {
            let is_ready = |step: &Step| {
                step.inputs()
                    .iter()
                    .all(|input| bound.contains(input) || !own.contains(input))
            };
            let ready = pending
                .iter()
                .enumerate()
                .filter(|(_, step)| is_ready(step));
            let cheapest = ready.min_by_key(|(_, step)| self.fanout(step, &pending, &bound));
            let mut step = pending.remove(cheapest.expect("the written order is one way").0);
            self.rebind(&mut step.node, &pending, &mut bound);
            steps.push(step);
        }
        steps
    }

    /// The span by which a `within` condition lets a fact be found, and whether it lies around the fact.
    fn nearby(
        &self,
        slot: Slot,
        pending: &[Located<Step>],
        bound: &Variables,
    ) -> Option<(Term, bool)> {
        let span = slot.term().filter(|&span| !has_value(span, bound))?;
        pending.iter().find_map(|step| match step.node {
            Step::Within(inner, outer)
                if inner == span && has_value(outer, bound) && !self.stories.contains(&outer) =>
            {
                Some((outer, true))
            }
            Step::Within(inner, outer) if outer == span && has_value(inner, bound) => {
                Some((inner, false))
            }
            _ => None,
        })
    }

    fn fanout(&self, step: &Step, pending: &[Located<Step>], bound: &Variables) -> Fanout {
        let is_given = |slot: &Slot| slot.term().is_some_and(|term| has_value(term, bound));
        match *step {
            Step::Scan { ref columns, .. }
                if columns
                    .iter()
                    .all(|slot| is_given(slot) || *slot == Slot::Skip) =>
            {
                Fanout::AtMostOne
            }
            Step::Scan {
                relation,
                ref columns,
                ..
            } => match self.relations[relation].located {
                true if is_given(&columns[0])
                    || self.nearby(columns[0], pending, bound).is_some() =>
                {
                    Fanout::Few
                }
                false if columns.iter().any(is_given) => Fanout::Few,
                true if columns.iter().any(is_given) => Fanout::OfOneKey,
                false => Fanout::AllKeys,
                true => Fanout::AllFacts,
            },
            Step::Read { ref keys, .. } if !keys.iter().all(is_given) => Fanout::AllKeys,
            Step::Each { .. } => Fanout::Few,
            _ => Fanout::AtMostOne,
        }
    }

    /// Makes a step give the values that are still lacking and check the others.
    fn rebind(&mut self, step: &mut Step, pending: &[Located<Step>], bound: &mut Variables) {
        if let Step::Scan {
            relation,
            ref mut access,
            ref columns,
        } = *step
        {
            let given = (0..).zip(columns).filter_map(|(nth, slot)| {
                Some((
                    1u32 << nth,
                    slot.term().filter(|&term| has_value(term, bound))?,
                ))
            });
            let (bits, key): (Vec<_>, Vec<_>) = given.unzip();
            let nearby = columns
                .first()
                .filter(|_| self.relations[relation].located)
                .and_then(|&span| self.nearby(span, pending, bound));
            *access = match nearby {
                Some((span, true)) => Access::Inside {
                    index: self.indexes.by_start(relation),
                    span,
                },
                Some((span, false)) => Access::Around {
                    index: self.indexes.by_start(relation),
                    span,
                },
                None if key.is_empty() => Access::All,
                None => Access::Keyed {
                    index: self.indexes.add(Index {
                        relation,
                        key: bits.iter().sum(),
                        kind: IndexKind::Hashed,
                    }),
                    key,
                },
            };
        }
        if let Step::Assign(variable, term) = *step
            && !bound.insert(variable)
        {
            *step = Step::Compare(Term::Variable(variable), Comparison::Equal, term);
        }
        for slot in step.slots_mut() {
            if let Some(term @ Term::Variable(variable)) = slot.term() {
                *slot = if bound.insert(variable) {
                    Slot::Bind(variable)
                } else {
                    Slot::Check(term)
                };
            }
        }
    }
}
