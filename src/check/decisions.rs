//! The statements that decide an item's fate, `route` and `decide`, and the tests that check it.

use super::Checker;
use super::program::Route;
use super::reasoning::constant;
use crate::engine::tables::{DecisionKind, RelationId};
use crate::ir::{Expectation, RelationKind, Test};
use crate::syntax::ast::{
    Condition, Decision, Expression, Name, Number, Statement, TestStep, Text,
};
use crate::syntax::{Code, Diagnostic, Located, Location};

impl<'a> Checker<'a> {
    /// A relation that holds a statement's value, or a zero, whenever its conditions do.
    fn statement(
        &mut self,
        name: &str,
        value: Option<&'a Expression>,
        conditions: &'a [Condition],
        at: Location,
    ) -> RelationId {
        let columns = vec![self.types.unknown()];
        let relation = self.add_relation(name, RelationKind::Statement, columns, at);
        let mut body = self.body(at, value.as_slice(), conditions);
        self.decided.extend(value.map(|value| (relation, value.at)));
        let value = value.map_or(constant(0, at), |value| {
            self.column(&mut body, value, relation, 0)
        });
        self.add_rule(body, relation, vec![value]);
        relation
    }

    pub(super) fn route(
        &mut self,
        name: &Name,
        priority: Option<&Number>,
        conditions: &'a [Condition],
        at: Location,
    ) {
        let (priority, gate) = (
            self.priority(priority),
            self.statement("route", None, conditions, at),
        );
        if let Some(first) = self.out.modules[self.module].route.replace(Route {
            name: name.clone(),
            priority,
            gate,
        }) {
            let help = "move each route, with the blocks that only it needs, to a file of its own";
            let fault = Diagnostic::new(
                Code::DefinedTwice,
                name.at,
                "a file can have only one route",
                help,
            );
            self.out
                .diagnostics
                .push(fault.related(first.name.at, "the first route"));
        }
    }

    pub(super) fn decision(
        &mut self,
        Statement {
            what,
            conditions,
            at,
        }: &'a Statement<Decision>,
    ) {
        let (name, kind, value) = match what {
            Decision::Margin(margin) => {
                let margin = self.number(margin, margin.at);
                if self.out.modules[self.module]
                    .threshold
                    .replace(margin)
                    .is_some()
                {
                    self.report(
                        Code::DefinedTwice,
                        *at,
                        "the margin is set twice",
                        "remove one",
                    );
                }
                return;
            }
            Decision::Decline => {
                let relation = self.statement("decline", None, conditions, *at);
                return self.out.modules[self.module].declines.push(relation);
            }
            Decision::Abstain(reason, about) => (
                "abstain at",
                DecisionKind::Abstain(reason.node.clone()),
                about.as_ref(),
            ),
            Decision::Answer(value) => ("answer", DecisionKind::Answer, Some(value)),
            Decision::Guess(value) => ("guess", DecisionKind::Guess, Some(value)),
            Decision::Eliminate(value) => ("eliminate", DecisionKind::Eliminate, Some(value)),
        };
        let relation = self.statement(name, value, conditions, *at);
        self.out.modules[self.module]
            .decisions
            .push((kind, relation, value.is_some()));
    }

    pub(super) fn test(&mut self, name: &Text, steps: &'a [Located<TestStep>]) {
        let (mut story, mut question, mut options, mut expectations) =
            (None, None, None, Vec::new());
        for Located { node: step, at } in steps {
            let mut expect = |expectation| {
                expectations.push(Located {
                    node: expectation,
                    at: *at,
                });
                false
            };
            let repeated = match step {
                TestStep::Story(text) => story.replace(text.node.clone()).is_some(),
                TestStep::Question(text) => question.replace(text.node.clone()).is_some(),
                TestStep::Options(texts) => options
                    .replace(texts.iter().map(|text| text.node.clone()).collect())
                    .is_some(),
                TestStep::ExpectAnswer(text) => expect(Expectation::Answer(text.node.clone())),
                TestStep::ExpectAbstention(reason) => expect(Expectation::Abstention(
                    reason
                        .as_ref()
                        .map(|text| text.node.clone())
                        .unwrap_or_default(),
                )),
                TestStep::ExpectFact(conditions) => expect(Expectation::Fact(
                    self.statement("expect", None, conditions, *at),
                )),
            };
            if repeated {
                self.report(
                    Code::DefinedTwice,
                    *at,
                    "the test has this part already",
                    "write a second test",
                );
            }
        }
        if expectations.is_empty() && self.modules.diagnostics.is_empty() {
            let help = "add `expect \"answer\";`, `expect abstain;` or `expect fact …;`";
            self.report(Code::BadSetting, name.at, "the test expects nothing", help);
        }
        let (story, question, options) = (
            story.unwrap_or_default(),
            question.unwrap_or_default(),
            options.unwrap_or_default(),
        );
        self.out.modules[self.module].tests.push(Test {
            name: name.clone(),
            story,
            question,
            options,
            expectations,
            probe: 0,
        });
    }
}
