//! Conditions with a name and parameters. Each use is written out in its place, so they need not list their values as
//! a relation does.

use super::Checker;
use super::conditions::Body;
use super::names::Definition;
use super::program::Goal;
use crate::ir::{Comparison, Term};
use crate::syntax::ast::{Call, Signature};
use crate::syntax::{Code, Location, limits};

impl<'a> Checker<'a> {
    /// Finds its faults even if nothing uses it.
    pub(super) fn check_named_condition(&mut self, signature: &Signature, at: Location) {
        let Some(Definition::Condition(id)) = self.declared(&signature.name) else {
            return;
        };
        let mut body = Body::new(at);
        for parameter in &signature.keys {
            body.add_variable(parameter, self.types.unknown(), parameter.at);
            self.variable(&mut body, parameter);
        }
        self.expand(&mut body, id);
    }

    pub(super) fn write_out(&mut self, body: &mut Body, id: usize, call: &'a Call) -> Option<()> {
        let (parameters, arguments) = (&self.named_conditions[id].1.keys, call.arguments());
        (self.expect_arity(&call.path, arguments.len(), parameters.len())
            && self.expect_plain(call, false, false))
        .then_some(())?;
        if self.expanding.contains(&id) {
            let help = "a relation can be recursive, and a condition cannot";
            self.report(
                Code::Cycle,
                call.at,
                "the condition is defined through itself",
                help,
            );
            return None;
        } else if self.expanding.len() == limits::NESTING {
            let message = format!(
                "conditions use each other past the limit of {} deep",
                limits::NESTING
            );
            self.report(Code::Limit, call.at, message, "make one of them a relation");
            return None;
        }
        let mut scope = Vec::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let (mut value, kind) = self.value(body, argument);
            if let Term::Constant(_) = value {
                let constant =
                    std::mem::replace(&mut value, body.add_variable("", kind, argument.at));
                body.push(
                    Goal::Compare(value, Comparison::Equal, constant),
                    argument.at,
                );
            }
            scope.extend(
                value
                    .variable()
                    .map(|variable| (parameter.node.clone(), variable)),
            );
        }
        let outer_scope = std::mem::replace(&mut body.scope, scope);
        self.expand(body, id);
        body.scope = outer_scope;
        Some(())
    }

    /// Only the parameters are in scope.
    fn expand(&mut self, body: &mut Body, id: usize) {
        let (module, signature, conditions) = self.named_conditions[id];
        if body.is_too_long() || !self.charge(conditions.len(), signature.name.at) {
            return;
        }
        let caller = std::mem::replace(&mut self.module, module);
        self.expanding.push(id);
        self.declare_variables(body, &[], conditions);
        self.conditions(body, conditions);
        self.expanding.pop();
        self.module = caller;
    }
}
