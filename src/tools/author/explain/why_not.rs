//! Finds the condition that kept a fact from being derived: the furthest that any way through each rule got.

use super::proof::Node;
use super::render::View;
use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::Value;
use crate::interpreter::{Observer, Watcher};
use crate::ir::{Access, RelationKind, Rule, Slot, Step, Term, VariableId};

const DEEPEST: usize = 4;
/// Of a relation's rules, only those that got furthest are shown.
const MOST_RULES: usize = 3;

struct Prober {
    /// The values that variables must have, each from when at most so many steps are left.
    wanted: Vec<(usize, VariableId, Value)>,
    /// The fewest steps that were left, and the variables then.
    furthest: (usize, Vec<Value>),
}

impl Observer for Prober {
    fn reach(&mut self, _: RuleId, steps_left: usize, variables: &[Value]) -> bool {
        let fits = self
            .wanted
            .iter()
            .all(|&(from, variable, value)| steps_left > from || variables[variable] == value);
        if fits && steps_left < self.furthest.0 {
            self.furthest = (steps_left, variables.to_vec());
        }
        // It only looks, and derives nothing.
        fits && steps_left > 0
    }
}

/// The step that gives a variable its value.
fn binder(rule: &Rule, variable: VariableId) -> Option<usize> {
    rule.written_steps()
        .iter()
        .position(|step| step.slots().contains(&Slot::Bind(variable)))
}

struct Attempt {
    rule: RuleId,
    failed_step: usize,
    variables: Vec<Value>,
    wanted: Vec<(VariableId, Value)>,
}

impl View<'_, '_> {
    pub fn why_not(&mut self, relation: RelationId) -> Vec<Node> {
        self.why_not_row(relation, &[], &mut vec![relation])
    }

    /// `row` has the values that some columns would need. `path` holds the relations that are being explained.
    fn why_not_row(
        &mut self,
        relation: RelationId,
        row: &[Option<Value>],
        path: &mut Vec<RelationId>,
    ) -> Vec<Node> {
        let rules = self
            .solver
            .route()
            .rules()
            .filter(|&rule| self.program.rules[rule].head == relation);
        let mut attempts: Vec<_> = rules.filter_map(|rule| self.attempt(rule, row)).collect();
        attempts.dedup_by_key(|attempt| self.program.rules[attempt.rule].at);
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.failed_step));
        attempts
            .iter()
            .take(MOST_RULES)
            .map(|attempt| self.describe(attempt, path))
            .collect()
    }

    fn attempt(&mut self, id: RuleId, row: &[Option<Value>]) -> Option<Attempt> {
        let rule = &self.program.rules[id];
        let mut wanted = Vec::new();
        for (&term, value) in rule
            .values
            .iter()
            .zip(row)
            .filter_map(|(term, value)| Some((term, (*value)?)))
        {
            match term {
                Term::Constant(constant) if constant != value => return None,
                Term::Constant(_) => {}
                Term::Variable(variable) => wanted.push((
                    rule.written_steps().len() - 1 - binder(rule, variable)?,
                    variable,
                    value,
                )),
            }
        }
        let fresh = match rule.written_steps().first()?.node {
            Step::Scan {
                relation,
                access: Access::Fresh,
                ..
            } => 0..self.solver.facts(relation).len(),
            _ => 0..0,
        };
        let watcher = Watcher::as_written(
            self.program,
            Prober {
                wanted,
                furthest: (usize::MAX, Vec::new()),
            },
        );
        self.solver.rerun(id, fresh, &watcher).ok()?;
        let Prober {
            wanted,
            furthest: (steps_left, variables),
        } = watcher.into_observer();
        let wanted = wanted
            .into_iter()
            .map(|(_, variable, value)| (variable, value))
            .collect();
        (steps_left > 0).then(|| Attempt {
            rule: id,
            failed_step: rule.written_steps().len() - steps_left,
            variables,
            wanted,
        })
    }

    fn describe(&mut self, attempt: &Attempt, path: &mut Vec<RelationId>) -> Node {
        let program = self.program;
        let rule = &program.rules[attempt.rule];
        let step = &rule.written_steps()[attempt.failed_step];
        let value_of = |variable: VariableId| {
            let is_bound =
                binder(rule, variable).is_some_and(|binder| binder < attempt.failed_step);
            let wanted = || {
                attempt
                    .wanted
                    .iter()
                    .find(|(wanted, _)| *wanted == variable)
                    .map(|&(_, value)| value)
            };
            is_bound
                .then(|| attempt.variables[variable])
                .or_else(wanted)
        };
        let source = crate::tools::report::excerpt(program.sources.text(step.at));
        let is_mentioned = |name: &str| {
            source
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| word == name)
        };
        let named = rule
            .variables
            .iter()
            .enumerate()
            .filter(|(_, variable)| !variable.name.is_empty() && is_mentioned(&variable.name));
        let values = named.filter_map(|(id, variable)| {
            Some(format!(
                "{} = {}",
                variable.name,
                self.value(value_of(id)?, &variable.kind)
            ))
        });
        let values =
            Some(values.collect::<Vec<_>>().join(", ")).filter(|values| !values.is_empty());
        let problem = match step.node {
            Step::Scan { relation, .. }
                if program.relations[relation].kind == RelationKind::Matches =>
            {
                "no text matches"
            }
            Step::Scan { .. } => "no fact fits",
            Step::Read {
                value: Slot::Bind(_) | Slot::Skip,
                ..
            }
            | Step::Call {
                result: Slot::Bind(_),
                ..
            } => "there is no value for",
            _ => "it is not true that",
        };
        let mut node = Node::new(format!(
            "{problem} `{source}`{}",
            values
                .map(|values| format!(" with {values}"))
                .unwrap_or_default()
        ));
        node.rule = Some(program.sources.place(step.at));
        if let Step::Scan {
            relation,
            ref columns,
            ..
        } = step.node
            && path.len() < DEEPEST
            && !path.contains(&relation)
        {
            let needed = |slot: &Slot| match *slot {
                Slot::Check(Term::Constant(value)) => Some(value),
                Slot::Check(Term::Variable(variable)) | Slot::Bind(variable) => value_of(variable),
                Slot::Skip => None,
            };
            let needed: Vec<_> = columns.iter().map(needed).collect();
            if path.len() == 1 && program.relations[relation].kind != RelationKind::Matches {
                node.from = self.nearest_facts(relation, &needed);
            }
            if !self.is_folded(relation) || path.len() == 1 {
                path.push(relation);
                node.from.extend(self.why_not_row(relation, &needed, path));
                path.pop();
            }
        } else if let Step::Compare(left, _, right) = step.node {
            // The value of a state or a function has no name to be shown under.
            for variable in [left, right].into_iter().filter_map(Term::variable) {
                let value = value_of(variable).filter(|_| rule.variables[variable].name.is_empty());
                let found = value.map(|value| self.value(value, &rule.variables[variable].kind));
                node.from
                    .extend(found.map(|found| Node::new(format!("the value is {found}"))));
            }
        }
        node
    }
}
