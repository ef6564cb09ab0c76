//! Asks once whether any row of a scan can do, where an outer loop over the text would have it searched in vain
//! again and again.

use super::{Optimiser, Scope, Variables, Wanted};
use crate::engine::{Aggregate, Function};
use crate::ir::{Access, Comparison, Slot, Step, Steps, Term, Type, Variable};
use crate::syntax::Located;

/// A step that holds whenever this one does, and mentions nothing that is `moving`.
fn weakened(step: &Located<Step>, moving: &Variables) -> Option<Located<Step>> {
    let Step::Any(branches) = &step.node else {
        return step.variables().is_disjoint(moving).then(|| step.clone());
    };
    let weaken = |branch: &Steps| {
        let (mut moving, mut kept) = (moving.clone(), Steps::new());
        for step in branch {
            match weakened(step, &moving) {
                Some(step) => kept.push(step),
                None => moving.extend(step.binds()),
            }
        }
        Some(kept).filter(|kept| !kept.is_empty())
    };
    Some(Located {
        node: Step::Any(branches.iter().map(weaken).collect::<Option<_>>()?),
        at: step.at,
    })
}

impl Optimiser<'_> {
    /// A condition that holds whenever there is a way through the steps, of which the first is a scan. It reads no
    /// span or number of the outer loops, save in one comparison, so it is mostly remembered.
    pub(super) fn feasibility(
        &mut self,
        steps: &[Located<Step>],
        scope: &Scope,
    ) -> Option<Located<Step>> {
        let (scan, at) = (&steps[0], steps[0].at);
        let Step::Scan {
            relation,
            access: Access::All | Access::Keyed { .. },
            ..
        } = scan.node
        else {
            return None;
        };
        let is_moving =
            |variable: &usize| matches!(self.variables[*variable].kind, Type::Span | Type::Number);
        let mut moving: Variables = scope.bound.iter().copied().filter(is_moving).collect();
        if !scope.in_loop
            || moving.is_empty()
            || !self.relations[relation].located
            || (self.is_growing)(relation)
            || !scan.variables().is_disjoint(&moving)
        {
            return None;
        }
        let (mut own, mut kept, mut comparison) =
            (Variables::from_iter(scan.binds()), vec![scan.clone()], None);
        for step in &steps[1..] {
            let is_filter = !step.is_loop() && step.binds().is_empty();
            let matters = is_filter || !step.variables().is_disjoint(&own);
            if let Some(step) =
                weakened(step, &moving).filter(|step| matters && self.is_repeatable(step))
            {
                own.extend(step.binds());
                kept.push(step);
                continue;
            }
            moving.extend(step.binds());
            if let Step::Compare(Term::Variable(left), order, Term::Variable(right)) = step.node {
                let sides = [(left, order, right), (right, order.mirrored(), left)].into_iter();
                let mut usable = sides
                    .filter(|(inner, _, outer)| own.contains(inner) && scope.bound.contains(outer));
                comparison = comparison
                    .or(usable
                        .find(|side| !matches!(side.1, Comparison::Equal | Comparison::Unequal)));
            }
        }
        let always_holds = |step: &Step| {
            use Function::*;
            matches!(
                step,
                Step::Call {
                    function: Start | End | Time | Length | SentenceOf | FirstToken | LastToken,
                    result: Slot::Bind(_),
                    ..
                }
            )
        };
        if kept[1..].iter().all(|step| always_holds(step)) {
            return None;
        }
        let once = Scope {
            in_loop: false,
            ..scope.clone()
        };
        let mut check = Steps::new();
        let search = match comparison {
            None => Step::Once {
                steps: self.body(kept, once, &[], Wanted::Any).0,
                memo: None,
            },
            Some((inner, order, outer)) => {
                let aggregate = if matches!(order, Comparison::Less | Comparison::AtMost) {
                    Aggregate::Min
                } else {
                    Aggregate::Max
                };
                self.variables.push(Variable {
                    name: String::new(),
                    ..self.variables[inner].clone()
                });
                let (extreme, values) = (self.variables.len() - 1, vec![Term::Variable(inner)]);
                check.push(Located {
                    node: Step::Compare(Term::Variable(extreme), order, Term::Variable(outer)),
                    at,
                });
                let steps = self.body(kept, once, &values, Wanted::All).0;
                Step::Aggregate {
                    aggregate,
                    values,
                    steps,
                    result: Slot::Bind(extreme),
                    enough: None,
                }
            }
        };
        check.insert(0, self.remembered(Located { node: search, at }, scope));
        Some(Located {
            node: Step::Any(vec![
                vec![Located {
                    node: Step::IsSmall(relation),
                    at,
                }],
                check,
            ]),
            at,
        })
    }

    /// Whether running it earlier, and on more rows, can do no harm.
    fn is_repeatable(&self, step: &Step) -> bool {
        !step.may_overflow()
            && !matches!(*step, Step::Scan { relation, .. } if (self.is_growing)(relation))
    }
}
