//! Comparisons in the order of events, and the latest or earliest fact in it.

use super::Checker;
use super::conditions::Body;
use super::expressions::{Typed, apply};
use super::program::{Goal, Inner};
use super::types::{NUMBER, SPAN};
use crate::engine::{Aggregate, Function};
use crate::ir::{Comparison, Term};
use crate::syntax::ast::{Call, Expression, ExpressionKind, Moment};
use crate::syntax::{Code, Location};

fn time(body: &mut Body, span: Term, at: Location) -> Term {
    apply(body, Function::Time, vec![span], NUMBER, at).0
}

impl<'a> Checker<'a> {
    /// Whether a condition is `a before b` or `a after b`, for a variable `a`.
    pub(super) fn is_comparison_in_time(&self, body: &Body, call: &Call) -> bool {
        let is_relative = matches!(call.moment, Some(Moment::Before(_) | Moment::After(_)));
        let is_bare = call.arguments.is_none() && call.span.is_none();
        is_relative && is_bare && call.path.bare().and_then(|name| body.named(name)).is_some()
    }

    pub(super) fn compare_in_time(&mut self, body: &mut Body, call: &'a Call) {
        let (span, kind) = self.variable(body, &call.path.name);
        self.expect(kind, SPAN, call.path.at(), None);
        self.place_in_time(body, span, call);
    }

    /// Makes a span come before or after the event that a call names.
    pub(super) fn place_in_time(&mut self, body: &mut Body, span: Term, call: &'a Call) {
        let (comparison, event) = match &call.moment {
            Some(Moment::Before(event)) => (Comparison::Less, event),
            Some(Moment::After(event)) => (Comparison::Greater, event),
            _ => return,
        };
        let event = self.typed(body, event, SPAN, None);
        let [event, span] = [event, span].map(|span| time(body, span, call.at));
        body.push(Goal::Compare(span, comparison, event), call.at);
    }

    /// The span of the latest or the earliest fact that fits: first its time, and then the facts at that time.
    pub(super) fn outermost_in_time(
        &mut self,
        body: &mut Body,
        call: &'a Call,
        aggregate: Aggregate,
    ) -> Option<Typed> {
        let [
            Expression {
                node: ExpressionKind::Call(fact),
                ..
            },
        ] = call.arguments()
        else {
            let (name, at) = (call.path.name.as_str(), call.at);
            let help = format!("write `{name}(went(pet, _) before e)`");
            self.report(Code::Arity, at, format!("`{name}` takes one fact"), help);
            return None;
        };
        self.expect_plain(call, false, false).then_some(())?;
        let trigger = body.trigger;
        let mut scan = |body: &mut Body| {
            let span = body.add_variable("", SPAN, call.at);
            self.atom(body, fact, Some(span));
            span
        };
        let (outer_goals, first_variable) = (std::mem::take(&mut body.goals), body.variables.len());
        let any = scan(body);
        let values = vec![time(body, any, call.at)];
        let inner = Inner {
            goals: std::mem::replace(&mut body.goals, outer_goals),
            values,
            first_variable,
        };
        let result = body.add_variable("", NUMBER, call.at);
        body.push(
            Goal::Aggregate {
                aggregate,
                inner,
                result,
            },
            call.at,
        );
        let span = scan(body);
        body.push(Goal::Call(Function::Time, vec![span], result), call.at);
        body.trigger = trigger;
        Some((span, SPAN))
    }
}
