//! Orders the goals of a rule, and picks the index for each.
//!
//! Goals run in the order in which they are written, so authors can predict the cost and read an explanation from top
//! to bottom. A goal waits while it lacks a value, or while it would pair all rows with all rows.

use super::indexes::Indexes;
use crate::check::program::{self, Goal, Inner};
use crate::engine::Function;
use crate::engine::tables::{Index, IndexKind, RelationId};
use crate::ir::{Access, Comparison, Relation, Rule, Slot, Step, Steps, Term};
use crate::syntax::{Code, Diagnostic, Located};

struct Planner<'a> {
    rule: &'a program::Rule,
    relations: &'a [Relation],
    indexes: &'a mut Indexes,
    bound: Vec<bool>,
    uses: Vec<usize>,
    faults: &'a mut Vec<Diagnostic>,
    failed: bool,
}

type Pending<'g> = Vec<&'g Located<Goal>>;

/// `first` is the goal that reads only fresh rows.
pub fn plan(
    rule: &program::Rule,
    first: Option<usize>,
    relations: &[Relation],
    indexes: &mut Indexes,
    faults: &mut Vec<Diagnostic>,
) -> Rule {
    let (bound, uses) = (
        vec![false; rule.variables.len()],
        vec![0; rule.variables.len()],
    );
    let mut planner = Planner {
        rule,
        relations,
        indexes,
        bound,
        uses,
        faults,
        failed: false,
    };
    let mut values: Vec<_> = rule.values.iter().map(|value| value.node).collect();
    planner.count_uses(&rule.goals, &values);
    let mut pending: Pending = rule.goals.iter().collect();
    let mut steps = Steps::new();
    if let Some(Located {
        node: Goal::Scan(relation, terms),
        at,
    }) = first.map(|first| pending.remove(first))
    {
        let scan = Step::Scan {
            relation: *relation,
            access: Access::Fresh,
            columns: planner.slots(terms),
        };
        steps.push(Located {
            node: scan,
            at: *at,
        });
    }
    steps.extend(planner.order(pending, &values));
    let variables = rule
        .variables
        .iter()
        .map(|variable| variable.node.clone())
        .collect();
    let confirms = values.pop_if(|_| rule.confirms);
    Rule {
        head: rule.head,
        values,
        confirms,
        steps,
        as_written: None,
        variables,
        at: rule.at,
    }
}

impl Planner<'_> {
    fn count_uses(&mut self, goals: &[Located<Goal>], values: &[Term]) {
        let terms = goals
            .iter()
            .flat_map(|goal| <[_; 2]>::from(goal.terms()))
            .flatten()
            .chain(values.iter().copied());
        terms
            .filter_map(Term::variable)
            .for_each(|variable| self.uses[variable] += 1);
        goals
            .iter()
            .flat_map(|goal| goal.inner())
            .for_each(|inner| self.count_uses(&inner.goals, &inner.values));
    }

    fn has_value(&self, term: Term) -> bool {
        term.variable().is_none_or(|variable| self.bound[variable])
    }

    fn order(&mut self, mut pending: Pending, values: &[Term]) -> Steps {
        let mut steps = Steps::new();
        while let Some((_, next)) = (0..pending.len())
            .filter_map(|n| Some((self.urgency(pending[n], &pending)?, n)))
            .min()
        {
            let goal = pending.remove(next);
            steps.push(Located {
                node: self.step(goal, &pending),
                at: goal.at,
            });
        }
        let lacking = pending
            .iter()
            .flat_map(|goal| goal.terms().0)
            .chain(values.iter().copied());
        let mut lacking: Vec<_> = lacking
            .filter(|&term| !self.has_value(term))
            .filter_map(Term::variable)
            .collect();
        lacking.sort_by_key(|&variable| self.rule.variables[variable].name.is_empty());
        // The others may lack a value only because this one does.
        if let Some(&variable) = lacking
            .first()
            .filter(|_| !std::mem::replace(&mut self.failed, true))
        {
            let Located { node: variable, at } = &self.rule.variables[variable];
            let message = format!(
                "nothing gives `{}` a value",
                if variable.name.is_empty() {
                    "_"
                } else {
                    &variable.name
                }
            );
            let help = "use it in a relation, or set it with `==`, outside any `not` or `or`";
            self.faults
                .push(Diagnostic::new(Code::Unbound, *at, message, help));
        }
        steps
    }

    /// Lower goes first. `None` is for a goal that cannot run yet.
    fn urgency(&self, goal: &Goal, pending: &Pending) -> Option<u8> {
        use Function::*;
        let (inputs, outputs) = goal.terms();
        let is_bound_variable = |term: &Term| term.variable().is_some() && self.has_value(*term);
        match goal {
            Goal::Compare(left, Comparison::Equal, right)
                if self.has_value(*left) || self.has_value(*right) =>
            {
                Some(0)
            }
            _ if !inputs.iter().all(|&term| self.has_value(term)) => None,
            Goal::Compare(..) | Goal::Within(..) => Some(0),
            Goal::Call(
                Story | Question | FirstToken | LastToken | Next | Previous | SentenceOf | Cover
                | Between,
                ..,
            ) => Some(0),
            Goal::Scan(_, terms)
                if outputs.is_empty() || terms.iter().all(|&term| self.has_value(term)) =>
            {
                Some(1)
            }
            Goal::Scan(relation, terms) => {
                let nearby = self.relations[*relation].located
                    && self.by_position(terms[0], pending).is_some();
                Some(if nearby || terms.iter().any(is_bound_variable) {
                    1
                } else {
                    2
                })
            }
            Goal::Read { keys, .. }
                if !keys.iter().all(|&key| self.has_value(key))
                    && !outputs.iter().any(is_bound_variable) =>
            {
                Some(2)
            }
            _ => Some(1),
        }
    }

    /// The span by which a `within` condition lets a fact be found, and whether it lies around the fact. All of the
    /// story is too wide to be worth it.
    fn by_position(&self, span: Term, pending: &Pending) -> Option<(Term, bool)> {
        let is_story = |term| {
            self.rule.goals.iter().any(
                |goal| matches!(goal.node, Goal::Call(Function::Story, _, story) if story == term),
            )
        };
        pending.iter().find_map(|goal| match goal.node {
            Goal::Within(inner, outer)
                if inner == span && self.has_value(outer) && !is_story(outer) =>
            {
                Some((outer, true))
            }
            Goal::Within(inner, outer) if outer == span && self.has_value(inner) => {
                Some((inner, false))
            }
            _ => None,
        })
    }

    fn slot(&mut self, term: Term) -> Slot {
        match term {
            Term::Variable(variable) if !std::mem::replace(&mut self.bound[variable], true) => {
                if self.uses[variable] > 1 {
                    Slot::Bind(variable)
                } else {
                    Slot::Skip
                }
            }
            _ => Slot::Check(term),
        }
    }

    fn slots(&mut self, terms: &[Term]) -> Vec<Slot> {
        terms.iter().map(|&term| self.slot(term)).collect()
    }

    fn inner(&mut self, inner: &Inner) -> Steps {
        self.order(inner.goals.iter().collect(), &inner.values)
    }

    fn access(&mut self, relation: RelationId, terms: &[Term], pending: &Pending) -> Access {
        let is_unplaced = self.relations[relation].located && !self.has_value(terms[0]);
        if let Some((span, is_outer)) = is_unplaced
            .then(|| self.by_position(terms[0], pending))
            .flatten()
        {
            let index = self.indexes.by_start(relation);
            return if is_outer {
                Access::Inside { index, span }
            } else {
                Access::Around { index, span }
            };
        }
        let (columns, key): (Vec<u32>, _) = (0..)
            .zip(terms.iter().copied())
            .filter(|&(_, term)| self.has_value(term))
            .unzip();
        match columns
            .into_iter()
            .fold(0, |all, column| all | 1u32.wrapping_shl(column))
        {
            0 => Access::All,
            columns => Access::Keyed {
                index: self.indexes.add(Index {
                    relation,
                    key: columns,
                    kind: IndexKind::Hashed,
                }),
                key,
            },
        }
    }

    fn step(&mut self, goal: &Goal, pending: &Pending) -> Step {
        match *goal {
            Goal::Scan(relation, ref terms) => {
                let access = self.access(relation, terms, pending);
                Step::Scan {
                    relation,
                    access,
                    columns: self.slots(terms),
                }
            }
            Goal::Call(function, ref arguments, result) => Step::Call {
                function,
                arguments: arguments.clone(),
                result: self.slot(result),
            },
            Goal::Compare(Term::Variable(open), _, known)
            | Goal::Compare(known, _, Term::Variable(open))
                if !self.bound[open] =>
            {
                self.bound[open] = true;
                Step::Assign(open, known)
            }
            Goal::Compare(left, comparison, right) => Step::Compare(left, comparison, right),
            Goal::Within(inner, outer) => Step::Within(inner, outer),
            Goal::Each { list, item } => Step::Each {
                list,
                item: self.slot(item),
            },
            Goal::Matches { span, test, whole } => Step::Matches { span, test, whole },
            Goal::Read {
                relation,
                chain,
                ref keys,
                moment,
                value,
                doubts,
            } => Step::Read {
                relation,
                chain,
                keys: self.slots(keys),
                moment,
                value: self.slot(value),
                doubts,
            },
            Goal::Not(ref inner) => Step::Not(self.inner(inner)),
            Goal::Any(ref branches) => {
                Step::Any(branches.iter().map(|branch| self.inner(branch)).collect())
            }
            Goal::Aggregate {
                aggregate,
                ref inner,
                result,
            } => Step::Aggregate {
                aggregate,
                values: inner.values.clone(),
                steps: self.inner(inner),
                result: self.slot(result),
                enough: None,
            },
        }
    }
}
