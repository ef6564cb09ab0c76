//! Parses lexemes into items. A statement that does not parse is reported and skipped, so one run finds every fault.

mod conditions;
mod items;
mod patterns;
mod primitives;

use super::ast::Item;
use super::lexer::{Kind, Lexeme, lex};
use super::{Code, Diagnostic, FileId, LANGUAGE_VERSION, Location, limits};
use chumsky::Parser;
use primitives::Failure;

#[derive(Debug, Default)]
pub struct Parsed {
    pub items: Vec<Item>,
    pub diagnostics: Vec<Diagnostic>,
    /// The names in statements that were skipped. They may be defined there, so they are not reported as unknown.
    pub skipped_names: Vec<String>,
}

pub fn parse(file: FileId, text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let lexemes: Vec<Lexeme> = lex(file, text)
        .into_iter()
        .filter(|lexeme| !lexeme.is_trivia())
        .collect();
    if let Some(lexeme) = too_deep(&lexemes) {
        let message = format!(
            "brackets are nested deeper than the limit of {}",
            limits::NESTING
        );
        parsed.diagnostics.push(Diagnostic::new(
            Code::Limit,
            lexeme.at,
            message,
            "name the inner parts",
        ));
        parsed.skipped_names = names(&lexemes).collect();
        return parsed;
    }
    let body = after_version(file, &lexemes, &mut parsed.diagnostics);
    let (items, failures) = items::file().parse(body).into_output_errors();
    parsed.items = items.unwrap_or_default();
    for failure in &failures {
        parsed.diagnostics.push(describe(failure, body, text));
        let is_end = |lexeme: &Lexeme| lexeme.text == ";";
        let (before, after) = body.split_at(failure.position.min(body.len()));
        // The statement before is included, as the fault may be its missing end.
        let from = before.iter().rposition(is_end).map_or(0, |end| end + 1);
        let to = before.len() + after.iter().position(is_end).unwrap_or(after.len());
        parsed.skipped_names.extend(names(&body[from..to]));
        if parsed.diagnostics.len() == MOST_FAILURES {
            parsed.skipped_names = names(body).collect();
            break;
        }
    }
    parsed
}

/// A file with more than these is no rule file.
const MOST_FAILURES: usize = 100;

fn names<'a>(lexemes: &'a [Lexeme]) -> impl Iterator<Item = String> + 'a {
    lexemes
        .iter()
        .filter(|lexeme| lexeme.kind == Kind::Name)
        .map(|lexeme| lexeme.text.to_owned())
}

fn too_deep<'a, 's>(lexemes: &'a [Lexeme<'s>]) -> Option<&'a Lexeme<'s>> {
    let mut open = Vec::new();
    lexemes.iter().find(|lexeme| {
        match lexeme.text {
            "(" | "[" | "{" => open.push(lexeme.text),
            // A statement's end closes what a typing slip left open in it.
            ";" => while open.pop_if(|bracket| *bracket != "{").is_some() {},
            ")" | "]" | "}" => {
                _ = open.pop_if(|bracket| {
                    ["()", "[]", "{}"].contains(&&*[bracket, lexeme.text].concat())
                })
            }
            _ => {}
        }
        open.len() > limits::NESTING
    })
}

fn after_version<'a, 's>(
    file: FileId,
    lexemes: &'a [Lexeme<'s>],
    faults: &mut Vec<Diagnostic>,
) -> &'a [Lexeme<'s>] {
    let help = format!("start the file with `tom {LANGUAGE_VERSION};`");
    match lexemes {
        [
            Lexeme { text: "tom", .. },
            version @ Lexeme {
                kind: Kind::Number, ..
            },
            rest @ ..,
        ] => {
            let ended = rest.first().is_some_and(|end| end.text == ";");
            if version.text != LANGUAGE_VERSION {
                let message = format!(
                    "this tomc does not know version {} of the language",
                    version.text
                );
                faults.push(Diagnostic::new(
                    Code::Version,
                    version.at,
                    message,
                    format!("upgrade tomc, or {help}"),
                ));
            } else if !ended {
                faults.push(Diagnostic::new(
                    Code::Syntax,
                    version.at,
                    "expected `;` after the version",
                    help,
                ));
            }
            &rest[usize::from(ended)..]
        }
        _ => {
            let at = lexemes.first().map_or(
                Location {
                    file,
                    from: 0,
                    to: 0,
                },
                |first| first.at,
            );
            faults.push(Diagnostic::new(
                Code::Version,
                at,
                "the file does not name its language version",
                help,
            ));
            lexemes
        }
    }
}

/// The end of the line before a failure, if a `;` is missing there. A pattern runs on into the next statement, so the
/// failure may come some words after the start of its line.
fn unended_line(failure: &Failure, lexemes: &[Lexeme], text: &str) -> Option<Location> {
    let near = lexemes.get(failure.position.saturating_sub(4)..=failure.position)?;
    let breaks =
        |pair: &[Lexeme]| text[pair[0].at.to as usize..pair[1].at.from as usize].contains('\n');
    let (last, next) = near.split_at(near.windows(2).rposition(breaks)? + 1);
    let last = last.last()?;
    let could_end = last.kind != Kind::Symbol || [")", "]", "?", "*", "+"].contains(&last.text);
    let is_start = next[..next.len() - 1]
        .iter()
        .all(|lexeme| lexeme.kind == Kind::Name)
        && next[0].kind == Kind::Name;
    (could_end && is_start && failure.expects(";")).then_some(last.at)
}

fn describe(failure: &Failure, lexemes: &[Lexeme], source: &str) -> Diagnostic {
    let expected = failure.expected();
    let previous = failure
        .position
        .checked_sub(1)
        .and_then(|position| lexemes.get(position));
    let Some(found) = lexemes.get(failure.position) else {
        let at = previous.map(|lexeme| lexeme.at).unwrap_or_default();
        return Diagnostic::new(
            Code::Syntax,
            at,
            "the file ends too early",
            format!("go on with {expected}"),
        );
    };
    let unended = unended_line(failure, lexemes, source);
    let (message, help) = match (found.kind, found.text) {
        (Kind::OpenString, _) | (Kind::Unknown, "\"\"\"") => (
            "the string has no end".to_owned(),
            "close it; a string of several lines stands between `\"\"\"`".to_owned(),
        ),
        (_, "“" | "”" | "‘" | "’" | "'") => (
            format!("`{}` does not start a string", found.text),
            "put strings between straight quotes: `\"`".to_owned(),
        ),
        (_, "#") => (
            "`#` does not start a comment".to_owned(),
            "start comments with `//`".to_owned(),
        ),
        (_, "=") if failure.expects("a comparison") && unended.is_none() => {
            ("`=` does not compare".to_owned(), "write `==`".to_owned())
        }
        (Kind::String | Kind::Regex, _) => (
            "unexpected string".to_owned(),
            format!("expected {expected}"),
        ),
        (_, text) => (
            format!("unexpected `{}`", text.escape_debug()),
            format!("expected {expected}"),
        ),
    };
    let fault = Diagnostic::new(Code::Syntax, found.at, message, help);
    unended.into_iter().fold(fault, |fault, end| {
        fault.related(end, "a `;` may be missing after this")
    })
}
