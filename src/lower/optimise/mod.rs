//! Rewrites a planned rule so that long texts cost linear time. It derives the same rows in the same order.
//!
//! - Conditions whose values nothing else uses are tried only until they hold once.
//! - Where their order cannot show, the cheapest step goes first: see [`reorder`].
//! - A scan visits only the rows that its [`bounds`] allow and that add something, and none without [`feasibility`].
//! - A test of [`membership`] in a written list builds no list.
//! - An aggregate stops once its result is settled.
//! - A rule that needs a doubt does not start while there is none.
//! - A costly condition inside a loop is remembered by its inputs.

mod bounds;
mod feasibility;
mod membership;
mod reorder;

use super::indexes::Indexes;
use crate::engine::tables::{Index, IndexKind, Place, RelationId};
use crate::engine::value::{ONE, Value};
use crate::engine::{Aggregate, Collector, Function, Order};
use crate::ir::{
    self, Access, Memo, Relation, Rule, Slot, Step, Steps, Term, Variable, VariableId,
};
use crate::syntax::Located;
use bounds::{Bounds, is_only_bounded_above};
use std::collections::BTreeSet;

type Variables = BTreeSet<VariableId>;

/// What becomes of the ways through some steps.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    AllInOrder,
    All,
    Any,
    /// The least or the greatest value of a variable.
    Extreme(Term, Order),
}

/// Where some steps stand in their rule.
#[derive(Clone)]
struct Scope {
    bound: Variables,
    in_loop: bool,
}

struct Optimiser<'a> {
    relations: &'a [Relation],
    indexes: &'a mut Indexes,
    /// How many conditions of the program are remembered.
    memos: &'a mut Value,
    /// Whether a relation still grows while the rule runs.
    is_growing: &'a dyn Fn(RelationId) -> bool,
    variables: Vec<Variable>,
    /// Those that hold the span of the story, which is too wide to find facts by.
    stories: Vec<Term>,
}

/// `memos` counts the conditions of the program that are remembered.
pub fn optimise(
    rule: &mut Rule,
    relations: &[Relation],
    indexes: &mut Indexes,
    memos: &mut Value,
    is_growing: &dyn Fn(RelationId) -> bool,
) {
    // Skipping a read of a belief could hide a contradiction.
    if rule.reads_belief() {
        return;
    }
    let results: Vec<_> = rule.values.iter().copied().chain(rule.confirms).collect();
    let (mut steps, mut stories) = (rule.steps.clone(), Vec::new());
    inline_assignments(&mut steps, &results);
    membership::spell_out(&mut steps, &results);
    ir::walk(&steps, &mut |step| {
        if let Step::Call {
            function: Function::Story,
            result,
            ..
        } = step.node
        {
            stories.extend(result.term());
        }
    });
    let mut optimiser = Optimiser {
        relations,
        indexes,
        memos,
        is_growing,
        variables: std::mem::take(&mut rule.variables),
        stories,
    };
    let (steps, _) = optimiser.body(
        steps,
        Scope {
            bound: Variables::new(),
            in_loop: false,
        },
        &results,
        Wanted::AllInOrder,
    );
    let guards = rule.steps.iter().filter_map(|step| match step.node {
        Step::Read {
            relation,
            doubts: true,
            ..
        } => Some(Located {
            node: Step::HasDoubts(relation),
            at: step.at,
        }),
        _ => None,
    });
    let steps = guards.chain(steps).collect();
    rule.as_written =
        Some(std::mem::replace(&mut rule.steps, steps)).filter(|written| *written != rule.steps);
    rule.variables = optimiser.variables;
}

/// Puts the value of an assignment in the place of its variable, unless that is a result.
fn inline_assignments(steps: &mut Steps, results: &[Term]) {
    let mut nth = 0;
    while let Some(step) = steps.get_mut(nth) {
        match step.node {
            Step::Assign(variable, term) if !results.contains(&Term::Variable(variable)) => {
                steps.remove(nth);
                steps
                    .iter_mut()
                    .for_each(|step| step.node.replace(Term::Variable(variable), term));
                continue;
            }
            Step::Aggregate {
                ref mut steps,
                ref values,
                ..
            } => inline_assignments(steps, values),
            _ => step
                .node
                .inner_mut()
                .iter_mut()
                .for_each(|steps| inline_assignments(steps, &[])),
        }
        nth += 1;
    }
}

impl Optimiser<'_> {
    /// Also returns whether the first way through the steps has the extreme value.
    fn body(
        &mut self,
        mut pending: Steps,
        mut scope: Scope,
        results: &[Term],
        mut wanted: Wanted,
    ) -> (Steps, bool) {
        if wanted != Wanted::AllInOrder {
            pending = self.reorder(pending, &scope.bound);
        }
        let (mut steps, mut is_sorted) = (Steps::new(), false);
        while !pending.is_empty() {
            if pending[0].is_loop() {
                hoist_invariants(&mut pending, &mut scope.bound, &mut steps);
                if let Some(group) = take_existential(&mut pending, &scope.bound, results, wanted) {
                    let at = group[0].at;
                    let (inner, _) = self.body(group, scope.clone(), &[], Wanted::Any);
                    steps.push(self.remembered(
                        Located {
                            node: Step::Once {
                                steps: inner,
                                memo: None,
                            },
                            at,
                        },
                        &scope,
                    ));
                    continue;
                }
            }
            let span = pending[0].binds().first().copied();
            let is_near = |span| {
                Bounds::of(span, &pending[1..], &scope.bound, &self.stories)
                    .is_some_and(|bounds| bounds.has_both_sides())
            };
            if !span.is_some_and(is_near) {
                steps.extend(self.feasibility(&pending, &scope));
            }
            let mut step = pending.remove(0);
            let inner = |own: &mut Self, steps: &mut Steps, results: &[Term], wanted| {
                let is_sorted;
                (*steps, is_sorted) =
                    own.body(std::mem::take(steps), scope.clone(), results, wanted);
                is_sorted
            };
            match &mut step.node {
                Step::Scan { .. } => {
                    is_sorted |=
                        self.narrow(&mut step, (&pending, results), &scope, wanted, &mut steps)
                }
                Step::Not(steps) => _ = inner(self, steps, &[], Wanted::Any),
                Step::Any(branches) => branches
                    .iter_mut()
                    .for_each(|steps| _ = inner(self, steps, &[], Wanted::Any)),
                Step::Aggregate {
                    aggregate,
                    values,
                    steps,
                    result,
                    enough,
                } => {
                    let wanted = match aggregate {
                        Aggregate::Min => Wanted::Extreme(values[0], Order::Ascending),
                        Aggregate::Max => Wanted::Extreme(values[0], Order::Descending),
                        Aggregate::Count => Wanted::All,
                        // A sum may overflow on the way.
                        Aggregate::Sum | Aggregate::List => Wanted::AllInOrder,
                    };
                    *enough = match inner(self, steps, values, wanted) {
                        true => Some(1),
                        false => count_that_settles(*result, &pending, results)
                            .filter(|_| *aggregate == Aggregate::Count),
                    };
                }
                _ => {}
            }
            let (is_loop, binds) = (step.is_loop(), step.binds());
            steps.push(self.remembered(step, &scope));
            scope.bound.extend(binds);
            scope.in_loop |= is_loop;
            if is_loop && matches!(wanted, Wanted::Extreme(..)) {
                wanted = Wanted::All;
            }
        }
        (steps, is_sorted)
    }

    /// Gives a scan a better index, after steps that work out its bounds. Returns whether its rows then come in the
    /// order that an extreme wants.
    fn narrow(
        &mut self,
        step: &mut Located<Step>,
        (rest, results): (&[Located<Step>], &[Term]),
        scope: &Scope,
        wanted: Wanted,
        before: &mut Steps,
    ) -> bool {
        let Step::Scan {
            relation,
            ref mut access,
            ref columns,
        } = step.node
        else {
            return false;
        };
        let (key_columns, key) = match access {
            _ if (self.is_growing)(relation) => return false,
            Access::All => (0, Vec::new()),
            Access::Keyed { index, key } => (self.indexes[*index].key, key.clone()),
            _ => return false,
        };
        let mut index = |kind| {
            self.indexes.add(Index {
                relation,
                key: key_columns,
                kind,
            })
        };
        let is_located = self.relations[relation].located;
        let span = if let (true, Some(&Slot::Bind(span))) = (is_located, columns.first()) {
            Some(span)
        } else {
            None
        };
        let used = (0..)
            .zip(columns)
            .filter(|(_, slot)| **slot != Slot::Skip)
            .fold(0, |all, (nth, _)| all | 1 << nth);
        let is_repeated = scope.in_loop || rest.iter().any(|step| step.is_loop());
        let Some(span) = span else {
            if is_located
                && columns[0] == Slot::Skip
                && is_repeated
                && !rest.is_empty() | !results.is_empty()
            {
                *access = Access::Keyed {
                    index: index(IndexKind::Distinct {
                        columns: used,
                        earliest: false,
                    }),
                    key,
                };
            }
            return false;
        };
        let is_result = results.contains(&Term::Variable(span));
        if wanted != Wanted::Any && is_repeated && !is_result && is_only_bounded_above(span, rest) {
            *access = Access::Keyed {
                index: index(IndexKind::Distinct {
                    columns: used & !1,
                    earliest: true,
                }),
                key,
            };
            return false;
        }
        let Some(bounds) = Bounds::of(span, rest, &scope.bound, &self.stories) else {
            return false;
        };
        let order = match wanted {
            Wanted::AllInOrder if !bounds.has_both_sides() => return false,
            Wanted::AllInOrder => Order::Arrival,
            Wanted::Extreme(value, order)
                if value == Term::Variable(span) && bounds.place == Place::Start =>
            {
                order
            }
            Wanted::Extreme(value, order)
                if bounds.place == Place::Time && is_time_of(span, value, rest) =>
            {
                order
            }
            _ => Order::Any,
        };
        let index = Index {
            relation,
            key: key_columns,
            kind: IndexKind::Sorted(bounds.place),
        };
        // Rows by arrival are sorted in the index's own memory, which no other scan may then use.
        let index = if order == Order::Arrival {
            self.indexes.add_unshared(index)
        } else {
            self.indexes.add(index)
        };
        let between = bounds.work_out(&mut self.variables, |node| {
            before.push(Located { node, at: step.at })
        });
        *access = Access::Placed {
            index,
            key,
            between,
            order,
        };
        matches!(order, Order::Ascending | Order::Descending)
    }

    /// Lets a condition in a loop be remembered, if it may visit many rows.
    fn remembered(&mut self, step: Located<Step>, scope: &Scope) -> Located<Step> {
        let (mut is_costly, mut is_stable) = (false, true);
        for steps in step.inner() {
            // A lone scan that must only find a row finds it at once.
            let goes_on = steps.len() > 1 || matches!(step.node, Step::Aggregate { .. });
            ir::walk(steps, &mut |inner| {
                let Step::Scan {
                    relation,
                    ref access,
                    ref columns,
                } = inner.node
                else {
                    return;
                };
                let is_by_span = self.relations[relation].located && columns[0].checked().is_some();
                is_costly |= goes_on
                    && !is_by_span
                    && !matches!(access, Access::Inside { .. } | Access::Around { .. });
                is_stable &= !(self.is_growing)(relation);
            });
        }
        if !(scope.in_loop && is_costly && is_stable) {
            return step;
        }
        *self.memos += 1;
        let inputs = step
            .variables()
            .into_iter()
            .filter(|variable| scope.bound.contains(variable))
            .map(Term::Variable);
        let memo = Some(Memo {
            inputs: [Term::Constant(*self.memos)]
                .into_iter()
                .chain(inputs)
                .collect(),
            output: step.binds().pop(),
        });
        let at = step.at;
        let steps = if let Step::Once { steps, .. } = step.node {
            steps
        } else {
            vec![step]
        };
        Located {
            node: Step::Once { steps, memo },
            at,
        }
    }
}

fn is_time_of(span: VariableId, value: Term, steps: &[Located<Step>]) -> bool {
    steps.iter().any(|step| match &step.node {
        Step::Call {
            function: Function::Time,
            arguments,
            result,
        } => arguments[0] == Term::Variable(span) && result.term() == Some(value),
        _ => false,
    })
}

/// Moves the cheap calls that need nothing from the first pending step ahead of it.
fn hoist_invariants(pending: &mut Steps, bound: &mut Variables, before: &mut Steps) {
    use Function::*;
    before.extend(pending.extract_if(1.., |step| {
        match &step.node {
            Step::Call {
                function: Start | End | Time | Length,
                arguments,
                result: Slot::Bind(result),
            } => {
                arguments
                    .iter()
                    .filter_map(|term| term.variable())
                    .all(|variable| bound.contains(&variable))
                    && bound.insert(*result)
            }
            _ => false,
        }
    }));
}

/// Takes out the first step and all that its values lead to, if none of those values is a result.
fn take_existential(
    pending: &mut Steps,
    bound: &Variables,
    results: &[Term],
    wanted: Wanted,
) -> Option<Steps> {
    if matches!(
        pending[0].node,
        Step::Scan {
            access: Access::Fresh,
            ..
        }
    ) {
        return None;
    }
    let open: Vec<_> = pending
        .iter()
        .map(|step| &step.variables() - bound)
        .collect();
    let (mut members, mut linked) = (BTreeSet::from([0]), open[0].clone());
    while let Some(next) =
        (0..open.len()).find(|nth| !members.contains(nth) && !open[*nth].is_disjoint(&linked))
    {
        members.insert(next);
        linked.extend(&open[next]);
    }
    let gives_result = results.iter().any(|term| {
        term.variable()
            .is_some_and(|variable| linked.contains(&variable))
    });
    let stops_anyway = wanted == Wanted::Any && members.len() == pending.len();
    // The steps that it would overtake may be what keeps a division from being by zero.
    let overtakes = members.last() != Some(&(members.len() - 1));
    if gives_result
        || stops_anyway
        || (overtakes && members.iter().any(|&nth| pending[nth].may_overflow()))
    {
        return None;
    }
    let mut places = 0..;
    Some(
        pending
            .extract_if(.., |_| {
                places.next().is_some_and(|nth| members.contains(&nth))
            })
            .collect(),
    )
}

/// The count from which on a count's only use, a comparison with a small number, has the same outcome.
fn count_that_settles(result: Slot, rest: &[Located<Step>], results: &[Term]) -> Option<usize> {
    let compared = match result {
        Slot::Check(Term::Constant(number)) => number,
        Slot::Bind(count) if !results.contains(&Term::Variable(count)) => {
            let mut uses = rest.iter().filter(|step| step.variables().contains(&count));
            match (&uses.next()?.node, uses.next()) {
                (
                    Step::Compare(Term::Constant(number), ..)
                    | Step::Compare(.., Term::Constant(number)),
                    None,
                ) => *number,
                _ => return None,
            }
        }
        _ => return None,
    };
    usize::try_from(compared / ONE + 1)
        .ok()
        .filter(|enough| (1..=Collector::MOST_COUNTED).contains(enough))
}
