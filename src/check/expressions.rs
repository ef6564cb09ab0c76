//! Turns expressions into terms, and the goals that give those their values.

use super::Checker;
use super::builtins::{FORMS, FUNCTIONS};
use super::conditions::Body;
use super::names::Definition;
use super::program::Goal;
use super::types::{NUMBER, SPAN, TEXT, TypeId};
use crate::engine::Moment;
use crate::engine::STATE_COLUMNS;
use crate::engine::UPDATE_COLUMNS;
use crate::engine::tables::RelationId;
use crate::engine::{Aggregate, Function};
use crate::ir::{RelationKind, Term};
use crate::syntax::ast::{self, Call, Expression, ExpressionKind, Name, Path};
use crate::syntax::{Code, Diagnostic, Located, Location};

pub type Typed = (Term, TypeId);

impl<'a> Checker<'a> {
    /// `origin` is the definition that asks for the type.
    pub(super) fn typed(
        &mut self,
        body: &mut Body,
        value: &'a Expression,
        wanted: TypeId,
        origin: Option<Location>,
    ) -> Term {
        let (term, found) = self.value(body, value);
        match body.captured_twice.iter().find(|capture| capture.0 == term) {
            Some(&(_, at)) if !self.types.unify(found, wanted) => {
                let message = format!(
                    "`{}` is captured twice, which makes it a list",
                    self.modules.sources.text(at)
                );
                let help =
                    "give this capture another name, or take the items of the list with `each`";
                let fault = Diagnostic::new(Code::Type, at, message, help);
                self.out
                    .diagnostics
                    .push(fault.related(value.at, "used as one value here"));
            }
            _ => self.expect(found, wanted, value.at, origin),
        }
        term
    }

    /// The value for a column of the rule's head.
    pub(super) fn column(
        &mut self,
        body: &mut Body,
        value: &'a Expression,
        head: RelationId,
        column: usize,
    ) -> Located<Term> {
        let (wanted, origin) = (self.columns[head][column], self.out.relations[head].at);
        Located {
            node: self.typed(body, value, wanted, Some(origin)),
            at: value.at,
        }
    }

    pub(super) fn value(&mut self, body: &mut Body, value: &'a Expression) -> Typed {
        let at = value.at;
        match &value.node {
            ExpressionKind::Number(number) => (Term::Constant(self.number(number, at)), NUMBER),
            ExpressionKind::Text(text) => (Term::Constant(self.text_constant(text)), TEXT),
            ExpressionKind::List(items) => {
                let kind = self.types.unknown();
                let items = items
                    .iter()
                    .map(|item| self.typed(body, item, kind, None))
                    .collect();
                apply(body, Function::List, items, self.types.list(kind), at)
            }
            ExpressionKind::Arithmetic(first, rest) => {
                let mut result = self.typed(body, first, NUMBER, None);
                for (operator, operand) in rest {
                    let function = match operator {
                        '+' => Function::Add,
                        '-' => Function::Subtract,
                        '*' => Function::Multiply,
                        _ => Function::Divide,
                    };
                    let operands = vec![result, self.typed(body, operand, NUMBER, None)];
                    result = apply(body, function, operands, NUMBER, at.until(operand.at)).0;
                }
                (result, NUMBER)
            }
            ExpressionKind::Aggregate {
                name,
                values,
                conditions,
            } => {
                let (inner, first) = self.inner(body, values, conditions);
                let first = first.expect("an aggregate has a value");
                let (aggregate, kind) = match name.as_str() {
                    "count" => (Aggregate::Count, NUMBER),
                    "list" => (Aggregate::List, self.types.list(first)),
                    "sum" => {
                        self.expect(first, NUMBER, values[0].at, None);
                        (Aggregate::Sum, NUMBER)
                    }
                    extreme => {
                        self.ordered.push((first, values[0].at));
                        (
                            if extreme == "min" {
                                Aggregate::Min
                            } else {
                                Aggregate::Max
                            },
                            first,
                        )
                    }
                };
                let result = body.add_variable("", kind, at);
                body.push(
                    Goal::Aggregate {
                        aggregate,
                        inner,
                        result,
                    },
                    at,
                );
                (result, kind)
            }
            ExpressionKind::Call(call) if call.variable().is_some() => {
                self.variable(body, &call.path.name)
            }
            ExpressionKind::Call(call) => self.call(body, call).unwrap_or_else(|| {
                body.damaged = true;
                self.anonymous(body, at)
            }),
        }
    }

    pub(super) fn anonymous(&mut self, body: &mut Body, at: Location) -> Typed {
        let kind = self.types.unknown();
        (body.add_variable("", kind, at), kind)
    }

    pub(super) fn variable(&mut self, body: &mut Body, name: &Name) -> Typed {
        match (body.named(name), name.as_str()) {
            (Some(variable), _) => {
                self.mentions
                    .entry((body.at, name.node.clone()))
                    .or_default()
                    .insert(name.at);
                (Term::Variable(variable), body.variables[variable].1)
            }
            (None, "story") => apply(body, Function::Story, Vec::new(), SPAN, name.at),
            (None, "question") => apply(body, Function::Question, Vec::new(), SPAN, name.at),
            (None, _) => self.anonymous(body, name.at),
        }
    }

    pub(super) fn expect_arity(&mut self, path: &Path, given: usize, wanted: usize) -> bool {
        if given != wanted {
            let message = format!(
                "`{}` takes {wanted} argument{}, not {given}",
                path.name.node,
                if wanted == 1 { "" } else { "s" }
            );
            let help = "write `_` for a column that does not matter; as a value, a relation leaves out its last column";
            self.report(Code::Arity, path.at(), message, help);
        }
        given == wanted
    }

    /// A relation as a function gives its last column.
    fn call(&mut self, body: &mut Body, call: &'a Call) -> Option<Typed> {
        let (path, arguments) = (&call.path, call.arguments());
        let found = self.find(self.module, path);
        if let Some(Definition::Relation(relation)) = found {
            if self.out.relations[relation].kind == RelationKind::State {
                return self.read(body, relation, None, call, call);
            }
            let result = self.anonymous(body, call.at);
            self.scan(body, relation, call, None, Some(result))?;
            return Some(result);
        }
        match path.bare() {
            Some("believes") => return self.believes(body, call),
            Some("latest") => return self.outermost_in_time(body, call, Aggregate::Max),
            Some("earliest") => return self.outermost_in_time(body, call, Aggregate::Min),
            Some("doubt") => return self.doubt(body, call),
            Some("lemma") => self.out.uses_lemmas = true,
            _ => {}
        }
        let function = FUNCTIONS
            .iter()
            .find(|function| Some(function.0) == path.bare());
        let Some(signature) = function
            .map(|function| function.2)
            .or((path.bare() == Some("each")).then_some("Aa"))
        else {
            self.report_misuse(self.module, path, found, "a function or a relation");
            return None;
        };
        let kinds = self.signature(signature);
        (self.expect_arity(path, arguments.len(), kinds.len() - 1)
            && self.expect_plain(call, false, false))
        .then_some(())?;
        let terms: Vec<_> = arguments
            .iter()
            .zip(&kinds)
            .map(|(argument, &kind)| self.typed(body, argument, kind, None))
            .collect();
        let kind = kinds[kinds.len() - 1];
        Some(match function {
            Some(function) => apply(body, function.1, terms, kind, call.at),
            None => {
                let item = body.add_variable("", kind, call.at);
                body.push(
                    Goal::Each {
                        list: terms[0],
                        item,
                    },
                    call.at,
                );
                (item, kind)
            }
        })
    }

    /// Reports a span or a moment that the call cannot have.
    pub(super) fn expect_plain(&mut self, call: &Call, has_span: bool, has_moment: bool) -> bool {
        let name = call.path.name.as_str();
        if call.span.is_some() && !has_span {
            let help = "facts have a span if a pattern found them, or if the head of their first rule has `@`";
            self.report(
                Code::WrongKind,
                call.at,
                format!("`{name}` has no span"),
                help,
            );
        } else if call.moment.is_some() && !has_moment {
            self.report(
                Code::WrongKind,
                call.at,
                format!("`{name}` does not change over time"),
                "only states and beliefs do",
            );
        } else {
            return true;
        }
        false
    }

    /// A relation as a condition. The span of its fact is `event`, if that is given.
    pub(super) fn atom(&mut self, body: &mut Body, call: &'a Call, event: Option<Term>) {
        let found = self.find(self.module, &call.path);
        let name = call.path.name.as_str();
        let is_function =
            FUNCTIONS.iter().any(|function| function.0 == name) || FORMS.contains(&name);
        let scanned = match found {
            Some(Definition::Condition(id)) if event.is_none() => self.write_out(body, id, call),
            None if event.is_none() && call.path.bare() == Some("doubt") => {
                self.doubt(body, call).map(drop)
            }
            Some(Definition::Relation(relation))
                if event.is_none() || self.is_element(relation) =>
            {
                self.scan(body, relation, call, event, None)
            }
            None if is_function => {
                let help = "compare it, as in `f(x) == y`; `f(x) == _` holds if there is any value";
                self.report(Code::WrongKind, call.at, "a value is no condition", help);
                None
            }
            _ => {
                self.report_misuse(
                    self.module,
                    &call.path,
                    found,
                    if event.is_some() {
                        "an event"
                    } else {
                        "a relation"
                    },
                );
                None
            }
        };
        body.damaged |= scanned.is_none();
    }

    fn scan(
        &mut self,
        body: &mut Body,
        relation: RelationId,
        call: &'a Call,
        event: Option<Term>,
        result: Option<Typed>,
    ) -> Option<()> {
        let (kind, located, origin) = {
            let relation = &self.out.relations[relation];
            (relation.kind, relation.located, Some(relation.at))
        };
        if matches!(kind, RelationKind::State | RelationKind::Belief) {
            let form = if kind == RelationKind::State {
                "name(…) == value"
            } else {
                "believes(chain, name(…)) == value"
            };
            let message = format!(
                "`{}` is {}, not a relation",
                call.path.name.node,
                self.kind_of(Definition::Relation(relation))
            );
            self.report(
                Code::WrongKind,
                call.at,
                message,
                format!("read it as `{}`", form.replace("name", &call.path.name)),
            );
            return None;
        }
        let kinds = self.columns[relation][usize::from(located)..].to_vec();
        if kinds.is_empty() && result.is_some() {
            self.report(
                Code::Arity,
                call.at,
                format!("`{}` has no column to give", call.path.name.node),
                "use it as a condition",
            );
            return None;
        }
        let wanted = kinds.len() - usize::from(result.is_some());
        let is_relative = located
            && matches!(
                call.moment,
                Some(ast::Moment::Before(_) | ast::Moment::After(_))
            );
        (self.expect_arity(&call.path, call.arguments().len(), wanted)
            && self.expect_plain(call, located, is_relative))
        .then_some(())?;
        let span = call
            .span
            .as_ref()
            .map(|span| self.typed(body, span, SPAN, None));
        let mut terms: Vec<_> = located
            .then(|| {
                event
                    .or(span)
                    .unwrap_or_else(|| body.add_variable("", SPAN, call.at))
            })
            .into_iter()
            .collect();
        for (argument, &kind) in call.arguments().iter().zip(&kinds) {
            terms.push(self.typed(body, argument, kind, origin));
        }
        if let Some((term, kind)) = result {
            self.expect(kind, kinds[wanted], call.at, None);
            terms.push(term);
        }
        if event.is_some() {
            body.trigger = Some(body.goals.len());
        }
        let own_span = terms.first().copied().filter(|_| is_relative);
        body.push(Goal::Scan(relation, terms), call.at);
        own_span
            .into_iter()
            .for_each(|span| self.place_in_time(body, span, call));
        if let (Some(event), Some(span)) = (event, span) {
            body.push(Goal::Compare(event, ast::Comparison::Equal, span), call.at);
        }
        Some(())
    }

    fn believes(&mut self, body: &mut Body, call: &'a Call) -> Option<Typed> {
        let [
            chain,
            Expression {
                node: ExpressionKind::Call(about),
                ..
            },
        ] = call.arguments()
        else {
            self.report(
                Code::Arity,
                call.at,
                "`believes` takes a chain and a belief",
                "write `believes([a, b], place(thing))`",
            );
            return None;
        };
        self.expect_plain(about, false, false).then_some(())?;
        match self.find(self.module, &about.path) {
            Some(Definition::Relation(belief))
                if self.out.relations[belief].kind == RelationKind::Belief =>
            {
                let agent = self.columns[belief][self.columns[belief].len() - 2];
                let agents = self.types.list(agent);
                let chain = self.typed(body, chain, agents, None);
                self.read(body, belief, Some(chain), about, call)
            }
            found => {
                self.report_misuse(self.module, &about.path, found, "a belief");
                None
            }
        }
    }

    /// The uncertain events on which the value of a state or a belief turns.
    fn doubt(&mut self, body: &mut Body, call: &'a Call) -> Option<Typed> {
        (self.expect_arity(&call.path, call.arguments().len(), 1)
            && self.expect_plain(call, true, false))
        .then_some(())?;
        let (doubted, _) = self.value(body, &call.arguments()[0]);
        let events = body.add_variable("", self.types.list(SPAN), call.at);
        match body.goals.last_mut().map(|goal| &mut goal.node) {
            Some(Goal::Read { value, doubts, .. }) if *value == doubted => {
                (*value, *doubts) = (events, true)
            }
            _ if body.damaged => return None,
            _ => {
                let help = "write `doubt(state(key))` or `doubt(believes(chain, belief(key)))`";
                self.report(
                    Code::WrongKind,
                    call.arguments()[0].at,
                    "only states and beliefs can be in doubt",
                    help,
                );
                return None;
            }
        }
        let item = match &call.span {
            Some(span) => self.typed(body, span, SPAN, None),
            None => body.add_variable("", SPAN, call.at),
        };
        body.push(Goal::Each { list: events, item }, call.at);
        Some((item, SPAN))
    }

    /// Reads the keys of `about` at the moment of `whole`.
    fn read(
        &mut self,
        body: &mut Body,
        relation: RelationId,
        chain: Option<Term>,
        about: &'a Call,
        whole: &'a Call,
    ) -> Option<Typed> {
        let (kinds, origin) = (
            self.columns[relation].clone(),
            Some(self.out.relations[relation].at),
        );
        let width = kinds.len()
            - if chain.is_some() {
                1 + UPDATE_COLUMNS
            } else {
                STATE_COLUMNS
            };
        (self.expect_arity(&about.path, about.arguments().len(), width)
            && self.expect_plain(whole, false, true))
        .then_some(())?;
        let keys = about
            .arguments()
            .iter()
            .zip(&kinds[1..])
            .map(|(key, &kind)| self.typed(body, key, kind, origin))
            .collect();
        let moment = match &whole.moment {
            None => body.event.map_or(Moment::Finally, Moment::Before),
            Some(ast::Moment::Before(event)) => Moment::Before(self.typed(body, event, SPAN, None)),
            Some(ast::Moment::After(event)) => Moment::After(self.typed(body, event, SPAN, None)),
            Some(ast::Moment::Initially) => Moment::Initially,
            Some(ast::Moment::Finally) => Moment::Finally,
        };
        let value = body.add_variable("", kinds[1 + width], whole.at);
        body.push(
            Goal::Read {
                relation,
                chain,
                keys,
                moment,
                value,
                doubts: false,
            },
            whole.at,
        );
        Some((value, kinds[1 + width]))
    }
}

pub fn apply(
    body: &mut Body,
    function: Function,
    arguments: Vec<Term>,
    kind: TypeId,
    at: Location,
) -> Typed {
    let result = body.add_variable("", kind, at);
    body.push(Goal::Call(function, arguments, result), at);
    (result, kind)
}
