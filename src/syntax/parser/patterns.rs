//! The grammar of token patterns.

use super::primitives::*;
use crate::syntax::ast::{Pattern, PatternKind};
use chumsky::prelude::*;

/// The words that may follow a pattern, and so cannot be part of one.
const ENDINGS: &[&str] = &[
    "if",
    "or",
    "polarity",
    "priority",
    "within",
    "throughout",
    "set",
    "clear",
    "is",
];

/// A single part stands for itself.
fn group<'s>(
    parts: Rule<'s, Vec<Pattern>>,
    kind: fn(Vec<Pattern>) -> PatternKind,
) -> Rule<'s, Pattern> {
    (located(parts).map(move |mut parts| match parts.len() {
        1 => parts.node.remove(0),
        _ => Pattern {
            node: kind(parts.node),
            at: parts.at,
        },
    }))
    .boxed()
}

pub fn pattern<'s>() -> Rule<'s, Pattern> {
    let unlabelled = |text: &'static str| lexeme(move |lexeme| lexeme.text == text);
    recursive(|pattern| {
        let pattern = pattern.boxed();
        let arguments = lexeme(|lexeme| lexeme.text == "(" && lexeme.glued)
            .ignore_then(up_to(pattern.clone(), ")"));
        let simple = choice((
            string().map(|text| PatternKind::Literal(text.node)),
            path_except(ENDINGS)
                .then(arguments.or_not())
                .map(|(path, arguments)| PatternKind::Named(path, arguments)),
            regex().map(|text| PatternKind::Regex(text.node)),
            word("...").map(|()| PatternKind::Gap),
        ));
        let atom = located(simple)
            .or(pattern.delimited_by(word("("), word(")")))
            .labelled("a pattern");
        let repetition = lexeme(|lexeme| matches!(lexeme.text, "?" | "*" | "+"));
        let repeated = atom
            .then(repetition.or_not())
            .map(|(body, mark)| match mark {
                None => body,
                Some(mark) => Pattern {
                    at: body.at.until(mark.at),
                    node: PatternKind::Repeat {
                        body: Box::new(body),
                        optional: mark.text != "+",
                        many: mark.text != "?",
                    },
                },
            });
        let capture = name().then_ignore(unlabelled(":"));
        let captured = capture
            .or_not()
            .then(repeated)
            .map(|(name, body)| match name {
                None => body,
                Some(name) => Pattern {
                    at: name.at.until(body.at),
                    node: PatternKind::Capture(name, Box::new(body)),
                },
            });
        let prefix = unlabelled("!").or(unlabelled("^"));
        let element = prefix
            .or_not()
            .then(captured)
            .map(|(prefix, body)| match prefix {
                None => body,
                Some(prefix) => Pattern {
                    at: prefix.at.until(body.at),
                    node: if prefix.text == "!" {
                        PatternKind::Not
                    } else {
                        PatternKind::Head
                    }(Box::new(body)),
                },
            });
        let sequence = group(
            element
                .labelled("a pattern")
                .repeated()
                .at_least(1)
                .collect()
                .boxed(),
            PatternKind::Sequence,
        );
        group(
            unlabelled("|")
                .or_not()
                .ignore_then(several(sequence, "|"))
                .boxed(),
            PatternKind::Choice,
        )
    })
    .boxed()
}
