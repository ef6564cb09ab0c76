//! The grammar of conditions and the expressions in them.

use super::primitives::*;
use crate::syntax::ast::*;
use chumsky::prelude::*;

/// The parsers of this file, which refer to each other.
#[derive(Clone)]
pub struct Logic<'s> {
    pub conditions: Rule<'s, Vec<Condition>>,
    pub expression: Rule<'s, Expression>,
    pub call: Rule<'s, Call>,
}

impl<'s> Logic<'s> {
    /// `if` and conditions, or nothing.
    pub fn guard(&self) -> Rule<'s, Vec<Condition>> {
        word("if")
            .ignore_then(self.conditions.clone())
            .or_not()
            .map(Option::unwrap_or_default)
            .boxed()
    }

    fn over(conditions: Rule<'s, Vec<Condition>>) -> Self {
        let guard = word("if").ignore_then(conditions.clone());
        let expression = recursive(|expression| {
            let expression = expression.boxed();
            let aggregate =
                lexeme(|lexeme| matches!(lexeme.text, "count" | "sum" | "min" | "max" | "list"))
                    .map(|name| Name {
                        node: name.text.to_owned(),
                        at: name.at,
                    })
                    .then(
                        several(expression.clone(), ",")
                            .then(guard)
                            .delimited_by(word("{"), word("}")),
                    )
                    .map(|(name, (values, conditions))| ExpressionKind::Aggregate {
                        name,
                        values,
                        conditions,
                    });
            let simple = choice((
                aggregate,
                call(expression.clone()).map(|call| ExpressionKind::Call(Box::new(call))),
                string().map(|text| ExpressionKind::Text(text.node)),
                number().map(|number| ExpressionKind::Number(number.node)),
                word("[")
                    .ignore_then(up_to(expression.clone(), "]"))
                    .map(ExpressionKind::List),
            ));
            let operand = located(simple)
                .or(expression.delimited_by(word("("), word(")")))
                .labelled("a value")
                .boxed();
            arithmetic(arithmetic(operand, ["*", "/"]), ["+", "-"])
        });
        let expression = expression.boxed();
        Self {
            conditions,
            call: call(expression.clone()),
            expression,
        }
    }
}

pub fn logic<'s>(pattern: Rule<'s, Pattern>) -> Logic<'s> {
    let conditions = recursive(|conditions| {
        let Logic {
            conditions,
            expression,
            ..
        } = Logic::over(conditions.boxed());
        let group = conditions
            .delimited_by(word("{"), word("}"))
            .map(ConditionKind::All);
        let plain = located(group.or(relation_of(expression, pattern)))
            .labelled("a condition")
            .boxed();
        let negated = located(
            word("not")
                .ignore_then(plain.clone())
                .map(|inner| ConditionKind::Not(Box::new(inner))),
        );
        let alternatives = located(several(
            negated.or(plain).labelled("a condition").boxed(),
            "or",
        ));
        let condition = alternatives.map(|mut any| match any.len() {
            1 => any.node.remove(0),
            _ => Condition {
                node: ConditionKind::Any(any.node),
                at: any.at,
            },
        });
        several(condition.boxed(), ",")
    });
    Logic::over(conditions.boxed())
}

fn call<'s>(expression: Rule<'s, Expression>) -> Rule<'s, Call> {
    let is = |text: &'static str| lexeme(move |lexeme| lexeme.text == text);
    let arguments = is("(").ignore_then(up_to(expression, ")"));
    let applied = path_except(&["not", "if"]).then(arguments.or_not()).boxed();
    let event = located(applied.clone()).map(|applied| {
        let ((path, arguments), at) = (applied.node, applied.at);
        Expression {
            node: ExpressionKind::Call(Box::new(Call {
                path,
                arguments,
                span: None,
                moment: None,
                at,
            })),
            at,
        }
    });
    let moment = choice((
        is("before").ignore_then(event.clone()).map(Moment::Before),
        is("after").ignore_then(event.clone()).map(Moment::After),
        is("initially").map(|_| Moment::Initially),
        is("finally").map(|_| Moment::Finally),
    ));
    (located(
        applied
            .then(is("@").ignore_then(event).or_not())
            .then(moment.or_not()),
    ))
    .map(|call| {
        let (((path, arguments), span), moment) = call.node;
        Call {
            path,
            arguments,
            span,
            moment,
            at: call.at,
        }
    })
    .boxed()
}

fn arithmetic<'s>(
    operand: Rule<'s, Expression>,
    operators: [&'static str; 2],
) -> Rule<'s, Expression> {
    let operator = lexeme(move |lexeme| operators.contains(&lexeme.text))
        .map(|mark| char::from(mark.text.as_bytes()[0]));
    (operand
        .clone()
        .then(operator.then(operand).repeated().collect::<Vec<_>>()))
    .map(|(first, rest)| match rest.last() {
        None => first,
        Some((_, last)) => Expression {
            at: first.at.until(last.at),
            node: ExpressionKind::Arithmetic(Box::new(first), rest),
        },
    })
    .boxed()
}

/// What follows the first expression of a condition.
enum Rest {
    Compare(Comparison, Expression),
    In(Expression),
    Within(Expression),
    Matches(bool, Pattern),
}

fn relation_of<'s>(
    expression: Rule<'s, Expression>,
    pattern: Rule<'s, Pattern>,
) -> Rule<'s, ConditionKind> {
    use Comparison::*;
    let comparisons = [
        ("==", Equal),
        ("!=", Unequal),
        ("<", Less),
        ("<=", AtMost),
        (">", Greater),
        (">=", AtLeast),
    ];
    let comparison = choice(comparisons.map(|(text, comparison)| word(text).to(comparison)));
    let rest = choice((
        comparison
            .then(expression.clone())
            .map(|(comparison, right)| Rest::Compare(comparison, right)),
        word("in").ignore_then(expression.clone()).map(Rest::In),
        word("within")
            .ignore_then(expression.clone())
            .map(Rest::Within),
        either("matches", "~")
            .then(pattern)
            .map(|(whole, pattern)| Rest::Matches(whole, pattern)),
    ));
    (expression.then(rest.labelled("a comparison").or_not()))
        .map(|(left, rest)| match rest {
            None => ConditionKind::Holds(left),
            Some(Rest::Compare(comparison, right)) => {
                ConditionKind::Compare(left, comparison, right)
            }
            Some(Rest::In(list)) => ConditionKind::In(left, list),
            Some(Rest::Within(outer)) => ConditionKind::Within(left, outer),
            Some(Rest::Matches(whole, pattern)) => ConditionKind::Matches {
                span: left,
                pattern,
                whole,
            },
        })
        .boxed()
}
