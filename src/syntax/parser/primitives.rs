//! The parsers of single lexemes, the error type, and recovery.

use crate::syntax::Located;
use crate::syntax::ast::{Name, Number, Path, Text};
use crate::syntax::lexer::{Kind, Lexeme, unquote};
use chumsky::error::{Error, LabelError};
use chumsky::prelude::*;
use chumsky::util::MaybeRef;
use chumsky::{DefaultExpected, primitive};
use smallvec::SmallVec;

pub type Lexemes<'s> = &'s [Lexeme<'s>];
pub type Extra = extra::Err<Failure>;
/// Boxing keeps the build short.
pub type Rule<'s, T> = Boxed<'s, 's, Lexemes<'s>, T, Extra>;

/// Chumsky's rich errors would take most of the time that tomc needs to start.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The number of the lexeme.
    pub position: usize,
    expected: SmallVec<[&'static str; 4]>,
}

impl Failure {
    pub fn expects(&self, label: &str) -> bool {
        self.expected.contains(&label)
    }

    pub fn expected(&self) -> String {
        let mut labels: Vec<_> = (self.expected.iter())
            .map(|label| {
                if label.contains(' ') {
                    label.to_string()
                } else {
                    format!("`{label}`")
                }
            })
            .collect();
        labels.sort_unstable();
        labels.dedup();
        match labels.split_last() {
            Some((last, [])) => last.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "something else".to_owned(),
        }
    }
}

impl<'s> Error<'s, Lexemes<'s>> for Failure {
    fn merge(mut self, other: Self) -> Self {
        self.expected.extend(other.expected);
        self
    }
}

impl<'s> LabelError<'s, Lexemes<'s>, DefaultExpected<'s, Lexeme<'s>>> for Failure {
    fn expected_found<E>(_: E, _: Option<MaybeRef<'s, Lexeme<'s>>>, span: SimpleSpan) -> Self {
        Self {
            position: span.start,
            expected: SmallVec::new(),
        }
    }
}

impl<'s> LabelError<'s, Lexemes<'s>, &'static str> for Failure {
    fn expected_found<E: IntoIterator<Item = &'static str>>(
        expected: E,
        _: Option<MaybeRef<'s, Lexeme<'s>>>,
        span: SimpleSpan,
    ) -> Self {
        Self {
            position: span.start,
            expected: expected.into_iter().collect(),
        }
    }

    fn label_with(&mut self, label: &'static str) {
        self.expected.clear();
        self.expected.push(label);
    }
}

pub fn lexeme<'s>(
    fits: impl Fn(&Lexeme) -> bool + Clone,
) -> impl Parser<'s, Lexemes<'s>, Lexeme<'s>, Extra> + Clone {
    primitive::select(move |lexeme: Lexeme<'s>, _| fits(&lexeme).then_some(lexeme))
}

/// A keyword or a symbol.
pub fn word<'s>(text: &'static str) -> Rule<'s, ()> {
    lexeme(move |lexeme| lexeme.text == text)
        .ignored()
        .labelled(text)
        .boxed()
}

pub fn flag<'s>(text: &'static str) -> Rule<'s, bool> {
    word(text).or_not().map(|word| word.is_some()).boxed()
}

/// One of two keywords, and whether it is the first.
pub fn either<'s>(yes: &'static str, no: &'static str) -> Rule<'s, bool> {
    word(yes).to(true).or(word(no).to(false)).boxed()
}

pub fn located<'s, T: 's>(
    parser: impl Parser<'s, Lexemes<'s>, T, Extra> + 's,
) -> Rule<'s, Located<T>> {
    let locate = |node, lexemes: Lexemes| Located {
        node,
        at: lexemes[0].at.until(lexemes[lexemes.len() - 1].at),
    };
    parser
        .map_with(move |node, extra| locate(node, extra.slice()))
        .boxed()
}

pub fn name_except<'s>(reserved: &'static [&'static str]) -> Rule<'s, Name> {
    let name = lexeme(|lexeme| lexeme.kind == Kind::Name && !reserved.contains(&lexeme.text));
    name.map(|name| Name {
        node: name.text.to_owned(),
        at: name.at,
    })
    .labelled("a name")
    .boxed()
}

pub fn name<'s>() -> Rule<'s, Name> {
    name_except(&[])
}

pub fn path_except<'s>(reserved: &'static [&'static str]) -> Rule<'s, Path> {
    let member = lexeme(|lexeme| lexeme.text == ".").ignore_then(name());
    (name_except(reserved).then(member.or_not()))
        .map(|names| match names {
            (module, Some(name)) => Path {
                module: Some(module),
                name,
            },
            (name, None) => Path { module: None, name },
        })
        .boxed()
}

pub fn path<'s>() -> Rule<'s, Path> {
    path_except(&[])
}

pub fn string<'s>() -> Rule<'s, Text> {
    located(
        lexeme(|lexeme| lexeme.kind == Kind::String)
            .map(|string| unquote(string.text))
            .labelled("a string"),
    )
}

pub fn regex<'s>() -> Rule<'s, Text> {
    let regex = lexeme(|lexeme| lexeme.kind == Kind::Regex);
    located(
        regex
            .map(|regex| regex.text[2..regex.text.len() - 1].to_owned())
            .labelled("a regex"),
    )
}

pub fn number<'s>() -> Rule<'s, Number> {
    let signed = word("-")
        .or_not()
        .then(lexeme(|lexeme| lexeme.kind == Kind::Number).labelled("a number"));
    located(
        signed
            .to_slice()
            .map(|parts: Lexemes| parts.iter().map(|part| part.text).collect())
            .labelled("a number"),
    )
}

/// One or more, with a separator between them.
pub fn several<'s, T: 's>(item: Rule<'s, T>, separator: &'static str) -> Rule<'s, Vec<T>> {
    item.separated_by(word(separator))
        .at_least(1)
        .collect()
        .boxed()
}

/// Any number, with commas between them, up to a closing bracket.
pub fn up_to<'s, T: 's>(item: Rule<'s, T>, close: &'static str) -> Rule<'s, Vec<T>> {
    item.separated_by(word(","))
        .allow_trailing()
        .collect()
        .then_ignore(word(close))
        .boxed()
}

/// Statements, up to a closing brace or the end of the file. One that does not parse is skipped to its end.
pub fn statements<'s, T: 's>(statement: Rule<'s, T>, at_top: bool) -> Rule<'s, Vec<T>> {
    let is = |text: &'static str| lexeme(move |lexeme| lexeme.text == text).ignored();
    let braces = recursive(|braces| {
        let inside = lexeme(|lexeme| !matches!(lexeme.text, "{" | "}"))
            .ignored()
            .or(braces);
        is("{")
            .then(inside.repeated())
            .then(is("}").or(end()))
            .ignored()
    });
    // Braces end a statement, unless a symbol carries it on.
    let carries_on = lexeme(|lexeme| lexeme.kind == Kind::Symbol || lexeme.text == "or").rewind();
    let plain =
        lexeme(move |lexeme| !matches!(lexeme.text, ";" | "{") && (at_top || lexeme.text != "}"))
            .ignored();
    let body = plain
        .or(braces.clone().then_ignore(carries_on))
        .repeated()
        .at_least(1);
    let ending = is(";").or(braces);
    let skip = body.then(ending.clone().or_not()).ignored().or(ending);
    let statements = statement
        .map(Some)
        .recover_with(via_parser(skip.map(|()| None)))
        .repeated()
        .collect::<Vec<_>>();
    statements
        .map(|statements| statements.into_iter().flatten().collect())
        .boxed()
}

pub fn block<'s, T: 's>(statement: Rule<'s, T>) -> Rule<'s, Vec<T>> {
    statements(statement, false)
        .delimited_by(word("{"), word("}"))
        .boxed()
}
