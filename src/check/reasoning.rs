//! The constructs that reason about facts. Each becomes rules for a relation whose rows the runtime knows how to read.

use super::Checker;
use super::conditions::{Body, HERE, operands};
use super::expressions::apply;
use super::names::Definition;
use super::types::SPAN;
use crate::engine::Function;
use crate::engine::tables::RelationId;
use crate::engine::tables::builtin;
use crate::engine::value::Value;
use crate::engine::{ANYTHING, SURE, role};
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::*;
use crate::syntax::{Code, Located, Location};

type Values = Vec<Located<Term>>;
/// Of an update's audience.
type Part = Statement<(Option<Maybe>, Audience)>;

fn cause(maybe: Option<&Maybe>) -> Option<&Expression> {
    maybe?.cause.as_ref()
}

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
        let own = head
            .path
            .bare()
            .and_then(|name| self.names[self.module].get(name))
            .map(|entry| entry.definition);
        let relation = match own.or_else(|| self.find(self.module, &head.path)) {
            Some(Definition::Relation(relation))
                if own.is_some() || self.out.relations[relation].open =>
            {
                relation
            }
            _ if own.is_some() => return None,
            _ => {
                let message =
                    "a rule can only add to a relation of its own module, or to an open one";
                self.report(
                    Code::WrongKind,
                    head.path.at(),
                    message,
                    "remove the module",
                );
                return None;
            }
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
        // A pattern can fill an open relation that has no spans.
        let here = here.filter(|_| located || !self.out.relations[relation].open);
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
        values: [Option<&Expression>; 2],
    ) -> (Body, Values) {
        let mut body = Body::new(at);
        let here = body.add_variable(HERE, SPAN, at);
        body.event = Some(here);
        let keys = self.keys(&mut body, signature, relation, 1);
        self.declare_variables(
            &mut body,
            &values.into_iter().flatten().collect::<Vec<_>>(),
            conditions,
        );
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

    /// The value that an update gives. That of an uncertain one can be `_`.
    fn new_value(
        &mut self,
        body: &mut Body,
        value: &'a Expression,
        column: (RelationId, usize),
        is_uncertain: bool,
    ) -> Located<Term> {
        match &value.node {
            ExpressionKind::Call(call) if is_uncertain && call.variable() == Some("_") => {
                constant(ANYTHING, value.at)
            }
            _ => self.column(body, value, column.0, column.1),
        }
    }

    /// The uncertain event on which an update turns.
    fn cause_of_doubt(&mut self, body: &mut Body, maybe: Option<&'a Maybe>) -> Located<Term> {
        let node = match maybe {
            None => Term::Constant(SURE),
            Some(Maybe { cause: None }) => body.event.expect("an update has an event"),
            Some(Maybe { cause: Some(cause) }) => self.typed(body, cause, SPAN, None),
        };
        Located { node, at: body.at }
    }

    pub(super) fn state(&mut self, signature: &Signature, handlers: &'a [Located<Handler>]) {
        let Some(state) = self.relation_of(signature) else {
            return;
        };
        for &Located {
            node:
                Handler {
                    ref maybe,
                    ref conditions,
                    ref value,
                },
            at,
        } in handlers
        {
            let (maybe, value) = (maybe.as_ref(), value.as_ref());
            let (mut body, mut values) =
                self.on_event((signature, state), at, conditions, [value, cause(maybe)]);
            let column = (state, values.len());
            values.push(value.map_or(constant(0, at), |value| {
                self.new_value(&mut body, value, column, maybe.is_some())
            }));
            values.extend([
                self.cause_of_doubt(&mut body, maybe),
                constant(value.is_some().into(), at),
            ]);
            self.add_rule(body, state, values);
        }
    }

    pub(super) fn belief(&mut self, signature: &Signature, updates: &'a [Located<Update>]) {
        let Some(belief) = self.relation_of(signature) else {
            return;
        };
        for Located { node: update, at } in updates {
            let maybe = update.maybe.as_ref();
            let (mut body, mut values) = self.on_event(
                (signature, belief),
                *at,
                &update.conditions,
                [Some(&update.value), cause(maybe)],
            );
            values.push(self.new_value(
                &mut body,
                &update.value,
                (belief, values.len()),
                maybe.is_some(),
            ));
            body.trigger = None;
            let shared_cause = self.cause_of_doubt(&mut body, maybe);
            let only_told = |part: &Part| matches!(part.what.1, Audience::Reaches(..));
            if update.audience.is_empty() || !update.audience.iter().all(only_told) {
                let real = [role::REAL, 0, 0].map(|value| constant(value, *at));
                self.add_rule(
                    body.clone(),
                    belief,
                    [&values[..], std::slice::from_ref(&shared_cause), &real].concat(),
                );
            }
            for part in &update.audience {
                let mut body = body.clone();
                let audience = self.audience(&mut body, part, belief);
                // Whoever misses an update does so whether or not it applies.
                let cause = match &part.what {
                    (None, Audience::Missed(_)) | (Some(_), _) => {
                        self.cause_of_doubt(&mut body, part.what.0.as_ref())
                    }
                    (None, _) => shared_cause.clone(),
                };
                body.at = part.at;
                self.add_rule(body, belief, [&values[..], &[cause], &audience].concat());
            }
        }
    }

    /// The last three columns of a belief's row.
    fn audience(
        &mut self,
        body: &mut Body,
        part: &'a Part,
        belief: RelationId,
    ) -> [Located<Term>; 3] {
        let (role, first, second) = match &part.what.1 {
            Audience::Seen(agent) => (role::WITNESS, agent, None),
            Audience::SecretlySeen(agent) => (role::SECRET, agent, None),
            Audience::Missed(agent) => (role::MISSED, agent, None),
            Audience::Reaches(prefix, among) => (role::EXACT, prefix, among.as_ref()),
        };
        let values: Vec<_> = [Some(first), second, cause(part.what.0.as_ref())]
            .into_iter()
            .flatten()
            .collect();
        self.declare_variables(body, &values, &part.conditions);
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
}
