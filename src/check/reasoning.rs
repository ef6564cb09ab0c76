//! The constructs that reason about facts. Each becomes rules for a relation whose rows the runtime knows how to read.

use super::Checker;
use super::conditions::{Body, HERE, operands};
use super::expressions::apply;
use super::names::Definition;
use super::types::SPAN;
use crate::engine::Function;
use crate::engine::role;
use crate::engine::tables::RelationId;
use crate::engine::tables::builtin;
use crate::engine::value::Value;
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::*;
use crate::syntax::{Code, Located, Location};

type Values = Vec<Located<Term>>;

pub fn constant(value: Value, at: Location) -> Located<Term> {
    Located {
        node: Term::Constant(value),
        at,
    }
}

impl<'a> Checker<'a> {
    /// A body that has the conditions, and knows the variables of the values.
    pub(super) fn body(
        &mut self,
        at: Location,
        values: &[&Expression],
        conditions: &'a [Condition],
    ) -> Body {
        let mut body = Body::new(at);
        self.declare_variables(&mut body, values, conditions);
        self.conditions(&mut body, conditions);
        body
    }

    pub(super) fn rule(&mut self, head: &'a Call, conditions: &'a [Condition], at: Location) {
        let mut body = self.body(at, &operands(head).collect::<Vec<_>>(), conditions);
        if let Some((relation, values)) = self.head(&mut body, head, None) {
            self.add_rule(body, relation, values);
        }
    }

    /// `here` is the span of a fact whose head gives none.
    pub(super) fn head(
        &mut self,
        body: &mut Body,
        head: &'a Call,
        here: Option<Term>,
    ) -> Option<(RelationId, Values)> {
        if let Some(module) = &head.path.module {
            self.report(
                Code::WrongKind,
                module.at,
                "a rule can only add to a relation of its own module",
                "remove the module",
            );
            return None;
        }
        let entry = self.names[self.module][head.path.name.as_str()];
        let Definition::Relation(relation) = entry.definition else {
            return None;
        };
        let (kind, located) = (
            self.out.relations[relation].kind,
            self.out.relations[relation].located,
        );
        let first = usize::from(located);
        let fits = kind == RelationKind::Derived
            && self.expect_arity(
                &head.path,
                head.arguments().len(),
                self.columns[relation].len() - first,
            )
            && self.expect_plain(head, located, false);
        fits.then_some(())?;
        let span = head
            .span
            .as_ref()
            .map(|span| self.column(body, span, relation, 0));
        let span = span.or(here.map(|here| Located {
            node: here,
            at: head.at,
        }));
        if span.is_some() != located {
            let message = format!(
                "some facts of `{}` have a span, and some have none",
                head.path.name.node
            );
            self.report(
                Code::Arity,
                head.at,
                message,
                "give each rule's head a span, as in `name(x) @ span`",
            );
            return None;
        }
        let columns = (first..)
            .zip(head.arguments())
            .map(|(column, value)| self.column(body, value, relation, column));
        Some((relation, span.into_iter().chain(columns).collect()))
    }

    pub(super) fn relation_of(&self, signature: &Signature) -> Option<RelationId> {
        if let Some(Definition::Relation(relation)) = self.declared(&signature.name) {
            Some(relation)
        } else {
            None
        }
    }

    /// Declares the keys, which are the columns of `relation` from `first` on.
    pub(super) fn keys(
        &mut self,
        body: &mut Body,
        signature: &Signature,
        relation: RelationId,
        first: usize,
    ) -> Values {
        let keys = (first..).zip(&signature.keys).map(|(column, key)| {
            body.add_variable(key, self.columns[relation][column], body.at);
            Located {
                node: self.variable(body, key).0,
                at: body.at,
            }
        });
        keys.collect()
    }

    /// The body of `on event, conditions`, and the first columns of what it derives: the event and the keys.
    fn on_event(
        &mut self,
        (signature, relation): (&Signature, RelationId),
        at: Location,
        conditions: &'a [Condition],
        value: Option<&Expression>,
    ) -> (Body, Values) {
        let mut body = Body::new(at);
        let here = body.add_variable(HERE, SPAN, at);
        body.event = Some(here);
        let keys = self.keys(&mut body, signature, relation, 1);
        self.declare_variables(&mut body, value.as_slice(), conditions);
        if let ConditionKind::Holds(Expression {
            node: ExpressionKind::Call(event),
            ..
        }) = &conditions[0].node
        {
            self.atom(&mut body, event, Some(here));
        } else {
            self.report(
                Code::WrongKind,
                conditions[0].at,
                "expected an event after `on`",
                "name a relation with spans first",
            );
            body.damaged = true;
        }
        self.conditions(&mut body, &conditions[1..]);
        (
            body,
            [Located { node: here, at }]
                .into_iter()
                .chain(keys)
                .collect(),
        )
    }

    pub(super) fn state(&mut self, signature: &Signature, handlers: &'a [Located<Handler>]) {
        let Some(state) = self.relation_of(signature) else {
            return;
        };
        for handler in handlers {
            let (at, value) = (handler.at, handler.node.value.as_ref());
            let (mut body, mut values) =
                self.on_event((signature, state), at, &handler.node.conditions, value);
            values.push(value.map_or(constant(0, at), |value| {
                self.column(&mut body, value, state, values.len())
            }));
            values.push(constant(value.is_some().into(), at));
            self.add_rule(body, state, values);
        }
    }

    pub(super) fn belief(&mut self, signature: &Signature, updates: &'a [Located<Update>]) {
        let Some(belief) = self.relation_of(signature) else {
            return;
        };
        for Located { node: update, at } in updates {
            let (mut body, mut values) = self.on_event(
                (signature, belief),
                *at,
                &update.conditions,
                Some(&update.value),
            );
            values.push(self.column(&mut body, &update.value, belief, values.len()));
            body.trigger = None;
            let only_told = |part: &Statement<Audience>| matches!(part.what, Audience::Reaches(..));
            if update.audience.is_empty() || !update.audience.iter().all(only_told) {
                let real = [role::REAL, 0, 0].map(|value| constant(value, *at));
                self.add_rule(body.clone(), belief, [values.as_slice(), &real].concat());
            }
            for part in &update.audience {
                let mut body = body.clone();
                let audience = self.audience(&mut body, part, belief);
                body.at = part.at;
                self.add_rule(body, belief, [values.as_slice(), &audience].concat());
            }
        }
    }

    /// The last three columns of a belief's row.
    fn audience(
        &mut self,
        body: &mut Body,
        part: &'a Statement<Audience>,
        belief: RelationId,
    ) -> [Located<Term>; 3] {
        let (role, first, second) = match &part.what {
            Audience::Seen(agent) => (role::WITNESS, agent, None),
            Audience::SecretlySeen(agent) => (role::SECRET, agent, None),
            Audience::Missed(agent) => (role::MISSED, agent, None),
            Audience::Reaches(prefix, among) => (role::EXACT, prefix, among.as_ref()),
        };
        self.declare_variables(
            body,
            &[first].into_iter().chain(second).collect::<Vec<_>>(),
            &part.conditions,
        );
        self.conditions(body, &part.conditions);
        let agent = self.columns[belief][self.columns[belief].len() - 2];
        let kind = if role == role::EXACT {
            self.types.list(agent)
        } else {
            agent
        };
        let first = Located {
            node: self.typed(body, first, kind, None),
            at: first.at,
        };
        let second = match second {
            Some(among) => self.typed(body, among, kind, None),
            None if role == role::EXACT => apply(body, Function::List, Vec::new(), kind, part.at).0,
            None => Term::Constant(0),
        };
        [
            constant(role, part.at),
            first,
            Located {
                node: second,
                at: part.at,
            },
        ]
    }

    pub(super) fn order(&mut self, statements: &'a [Statement<(Expression, Expression)>]) {
        for Statement {
            what: (earlier, later),
            conditions,
            at,
        } in statements
        {
            let mut body = self.body(*at, &[earlier, later], conditions);
            let values =
                [earlier, later].map(|span| self.column(&mut body, span, builtin::PRECEDES, 0));
            self.add_rule(body, builtin::PRECEDES, values.into());
        }
    }

    pub(super) fn weigh(
        &mut self,
        signature: &Signature,
        statements: &'a [Statement<(Expression, Expression)>],
    ) {
        let kind = self
            .relation_of(signature)
            .map(|result| self.out.relations[result].kind);
        let Some(RelationKind::Weigh { evidence }) = kind else {
            return;
        };
        for (
            number,
            Statement {
                what: (weight, candidate),
                conditions,
                at,
            },
        ) in (0..).zip(statements)
        {
            let mut body = Body::new(*at);
            let mut values = self.keys(&mut body, signature, evidence, 0);
            self.declare_variables(&mut body, &[weight, candidate], conditions);
            self.conditions(&mut body, conditions);
            for value in [candidate, weight] {
                values.push(self.column(&mut body, value, evidence, values.len()));
            }
            values.push(constant(number, *at));
            self.add_rule(body, evidence, values);
        }
    }
}
