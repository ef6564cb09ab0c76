//! Turns conditions into the goals of a rule, and keeps track of its variables.

use super::Checker;
use super::program::{Goal, Goals, Inner, Rule};
use super::types::{SPAN, TypeId};
use crate::engine::tables::RelationId;
use crate::ir::{Comparison, Term, Type, Variable, VariableId};
use crate::syntax::ast::{Call, Condition, ConditionKind, Expression, ExpressionKind, Moment};
use crate::syntax::{Code, Located, Location, limits};

/// The variable that stands for the text of a match, or the event of a handler.
pub const HERE: &str = "here";

/// A rule that is being built.
#[derive(Clone, Default)]
pub struct Body {
    /// The statement that it comes from.
    pub at: Location,
    pub variables: Vec<(Located<String>, TypeId)>,
    /// The variables that can be named here.
    pub scope: Vec<(String, VariableId)>,
    /// The captures that are lists because they are written twice, each with its second place.
    pub captured_twice: Vec<(Term, Location)>,
    pub goals: Goals,
    /// The event before which states are read, unless a condition says otherwise.
    pub event: Option<Term>,
    pub trigger: Option<usize>,
    pub confirms: bool,
    size: usize,
    /// Whether a fault has left goals out.
    pub damaged: bool,
}

impl Body {
    pub fn new(at: Location) -> Self {
        Self {
            at,
            ..Self::default()
        }
    }

    pub fn push(&mut self, goal: Goal, at: Location) {
        self.size += 1;
        self.goals.push(Located { node: goal, at });
    }

    pub fn named(&self, name: &str) -> Option<VariableId> {
        self.scope
            .iter()
            .rfind(|(known, _)| known == name)
            .map(|&(_, variable)| variable)
    }

    /// Without a name, it holds the value of an expression.
    pub fn add_variable(&mut self, name: &str, kind: TypeId, at: Location) -> Term {
        if !name.is_empty() {
            self.scope.push((name.to_owned(), self.variables.len()));
        }
        self.variables.push((
            Located {
                node: name.to_owned(),
                at,
            },
            kind,
        ));
        Term::Variable(self.variables.len() - 1)
    }

    pub fn is_too_long(&self) -> bool {
        self.size > limits::RULE_STEPS || self.scope.len() > limits::RULE_STEPS
    }
}

impl<'a> Checker<'a> {
    /// A variable belongs to the outermost braces in which it stands, so those of one level are declared together.
    pub(super) fn declare_variables(
        &mut self,
        body: &mut Body,
        values: &[&Expression],
        conditions: &[Condition],
    ) {
        let mut pending = values.to_vec();
        let mut conditions: Vec<_> = conditions.iter().collect();
        while let Some(condition) = conditions.pop() {
            match &condition.node {
                ConditionKind::Holds(Expression {
                    node: ExpressionKind::Call(call),
                    ..
                }) => pending.extend(operands(call)),
                ConditionKind::Compare(a, _, b)
                | ConditionKind::In(a, b)
                | ConditionKind::Within(a, b) => pending.extend([a, b]),
                ConditionKind::Matches { span, .. } => pending.push(span),
                ConditionKind::All(all) => conditions.extend(all),
                ConditionKind::Holds(_) | ConditionKind::Not(_) | ConditionKind::Any(_) => {}
            }
        }
        let mut names = Vec::new();
        while let Some(expression) = pending.pop() {
            match &expression.node {
                ExpressionKind::Call(call) if call.variable().is_some() => {
                    names.push(&call.path.name)
                }
                ExpressionKind::Call(call) => pending.extend(operands(call)),
                ExpressionKind::List(items) => pending.extend(items),
                ExpressionKind::Arithmetic(first, rest) => {
                    pending.extend(rest.iter().map(|(_, operand)| operand).chain([&**first]))
                }
                _ => {}
            }
        }
        names.sort_by_key(|name| name.at);
        for name in names {
            if !matches!(name.as_str(), "_" | "story" | "question")
                && !body.is_too_long()
                && body.named(name).is_none()
            {
                body.add_variable(name, self.types.unknown(), name.at);
            }
        }
    }

    pub(super) fn conditions(&mut self, body: &mut Body, conditions: &'a [Condition]) {
        conditions
            .iter()
            .for_each(|condition| self.condition(body, condition));
    }

    fn condition(&mut self, body: &mut Body, condition: &'a Condition) {
        let goal = match &condition.node {
            ConditionKind::Holds(Expression {
                node: ExpressionKind::Call(call),
                ..
            }) => {
                return if self.is_comparison_in_time(body, call) {
                    self.compare_in_time(body, call)
                } else {
                    self.atom(body, call, None)
                };
            }
            ConditionKind::Holds(value) => {
                body.damaged = true;
                return self.report(
                    Code::Syntax,
                    value.at,
                    "a value is no condition",
                    "compare it, as in `x == 1`",
                );
            }
            ConditionKind::Compare(left, comparison, right) => {
                let (left, kind) = self.value(body, left);
                if !matches!(comparison, Comparison::Equal | Comparison::Unequal) {
                    self.ordered.push((kind, condition.at));
                }
                Goal::Compare(left, *comparison, self.typed(body, right, kind, None))
            }
            ConditionKind::In(item, list) => {
                let (item, kind) = self.value(body, item);
                let kind = self.types.list(kind);
                Goal::Each {
                    list: self.typed(body, list, kind, None),
                    item,
                }
            }
            ConditionKind::Within(inner, outer) => Goal::Within(
                self.typed(body, inner, SPAN, None),
                self.typed(body, outer, SPAN, None),
            ),
            ConditionKind::Matches {
                span,
                pattern,
                whole,
            } => {
                let pattern = Located {
                    node: self.plain_pattern(pattern),
                    at: pattern.at,
                };
                let test = self.out.pattern_tests.len();
                self.out.pattern_tests.push(pattern);
                Goal::Matches {
                    span: self.typed(body, span, SPAN, None),
                    test,
                    whole: *whole,
                }
            }
            ConditionKind::Not(negated) => {
                Goal::Not(self.inner(body, &[], std::slice::from_ref(negated)).0)
            }
            ConditionKind::All(all) => return self.conditions(body, all),
            ConditionKind::Any(any) => Goal::Any(
                any.iter()
                    .map(|branch| self.inner(body, &[], std::slice::from_ref(branch)).0)
                    .collect(),
            ),
        };
        body.push(goal, condition.at);
    }

    /// Conditions in braces, with the type of the first of the values.
    pub(super) fn inner(
        &mut self,
        body: &mut Body,
        values: &'a [Expression],
        conditions: &'a [Condition],
    ) -> (Inner, Option<TypeId>) {
        let (outer_goals, outer_scope, first_variable) = (
            std::mem::take(&mut body.goals),
            body.scope.len(),
            body.variables.len(),
        );
        self.declare_variables(body, &values.iter().collect::<Vec<_>>(), conditions);
        self.conditions(body, conditions);
        let (values, kinds): (Vec<_>, Vec<_>) =
            values.iter().map(|value| self.value(body, value)).unzip();
        body.scope.truncate(outer_scope);
        (
            Inner {
                goals: std::mem::replace(&mut body.goals, outer_goals),
                values,
                first_variable,
            },
            kinds.first().copied(),
        )
    }

    pub(super) fn add_rule(&mut self, body: Body, head: RelationId, values: Vec<Located<Term>>) {
        if body.is_too_long() {
            let message = format!(
                "the rule has more than the limit of {} conditions or variables",
                limits::RULE_STEPS
            );
            return self.report(
                Code::Limit,
                body.at,
                message,
                "derive a part of it in a relation of its own",
            );
        }
        if body.damaged {
            return;
        }
        let Body {
            variables,
            goals,
            trigger,
            confirms,
            at,
            ..
        } = body;
        self.types
            .of_variables
            .extend(variables.iter().map(|&(_, kind)| kind));
        let untyped = |(name, _): (Located<String>, _)| Located {
            node: Variable {
                name: name.node,
                kind: Type::Number,
            },
            at: name.at,
        };
        let variables = variables.into_iter().map(untyped).collect();
        self.out.rules.push(Rule {
            module: self.module,
            head,
            values,
            goals,
            variables,
            trigger,
            confirms,
            at,
        });
    }
}

pub fn operands(call: &Call) -> impl Iterator<Item = &Expression> {
    let event = match &call.moment {
        Some(Moment::Before(event) | Moment::After(event)) => Some(event),
        _ => None,
    };
    call.arguments().iter().chain(&call.span).chain(event)
}
