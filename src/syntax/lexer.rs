//! Splits a rule file into lexemes. Keywords are ordinary names, so that a new one breaks no file.

use super::{FileId, Location};
use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    #[regex(r"[\s\u{feff}\u{200b}]+")]
    Blank,
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[regex(r"[0-9]+(\.[0-9]+)?")]
    Number,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    #[token(r#"""""#, long_string)]
    String,
    #[regex(r#"r"([^"\\\r\n]|\\[^\r\n])*""#)]
    Regex,
    #[regex(r"\.\.\.|<-|->|[=!<>]=|[(){}\[\],;:.|?*+\-/=<>!^~@]")]
    Symbol,
    #[regex(r#"r?"([^"\\\r\n]|\\[^\r\n])*"#)]
    OpenString,
    Unknown,
}

fn long_string(lexer: &mut logos::Lexer<Kind>) -> bool {
    lexer
        .remainder()
        .find(r#"""""#)
        .map(|end| lexer.bump(end + 3))
        .is_some()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lexeme<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub at: Location,
    /// Whether it follows the lexeme before it without a blank. In a pattern, that tells `f(x)` from `f (x)`.
    pub glued: bool,
}

impl Lexeme<'_> {
    pub fn is_trivia(&self) -> bool {
        matches!(self.kind, Kind::Blank | Kind::Comment)
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// Every byte of the text is in exactly one lexeme.
pub fn lex(file: FileId, text: &str) -> Vec<Lexeme<'_>> {
    let mut lexemes: Vec<Lexeme> = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let at = Location {
            file,
            from: range.start as u32,
            to: range.end as u32,
        };
        let glued = lexemes.last().is_some_and(|last| !last.is_trivia());
        lexemes.push(Lexeme {
            kind: kind.unwrap_or(Kind::Unknown),
            text: &text[range],
            at,
            glued,
        });
    }
    lexemes
}

/// A string that stands for the text. It cannot hold a carriage return, which reads as a line break anyway.
pub fn quote(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace("\r\n", "\n")
        .replace(['\r', '\n'], r"\n");
    format!("\"{}\"", escaped.replace('\t', r"\t"))
}

/// The text that a string stands for. A long string has no escapes, and loses the indentation of its lines.
pub fn unquote(string: &str) -> String {
    if let Some(long) = string
        .strip_prefix(r#"""""#)
        .and_then(|rest| rest.strip_suffix(r#"""""#))
    {
        return long
            .trim()
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join("\n");
    }
    let mut characters = string[1..string.len() - 1].chars();
    let mut text = String::new();
    while let Some(c) = characters.next() {
        match if c == '\\' { characters.next() } else { None } {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some(escaped @ ('"' | '\\')) => text.push(escaped),
            Some(other) => text.extend([c, other]),
            None => text.push(c),
        }
    }
    text
}
