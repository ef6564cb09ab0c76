//! The lexemes of a file, each with the blank that belongs before it.

use crate::syntax::FileId;
use crate::syntax::lexer::{Kind, lex};

pub struct Word<'s> {
    pub kind: Kind,
    pub text: &'s str,
    /// 1 starts a line, and 2 leaves an empty one too.
    pub breaks: usize,
    /// Whether a space stands before it when no line break does.
    pub spaced: bool,
    /// Whether a line break before it would change the meaning.
    pub bound: bool,
    /// The bracket that it stands in. A closing bracket stands in the one that it closes.
    pub inside: Option<usize>,
    pub depth: usize,
    /// For an opening bracket, its closing one.
    pub closer: Option<usize>,
    /// Whether it is a brace around statements, and not one around conditions.
    pub is_block: bool,
}

impl Word<'_> {
    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }

    pub fn is_comment(&self) -> bool {
        self.kind == Kind::Comment
    }
}

/// The brackets of the text must be balanced.
pub fn split(file: FileId, text: &str) -> Vec<Word<'_>> {
    let (mut words, mut open, mut breaks) = (Vec::<Word>::new(), Vec::new(), 0);
    for lexeme in lex(file, text) {
        if lexeme.kind == Kind::Blank {
            breaks = lexeme
                .text
                .replace("\r\n", "\n")
                .matches(['\n', '\r'])
                .count()
                .min(2);
            continue;
        }
        let (index, inside) = (words.len(), open.last().copied());
        let bound = lexeme.text == "("
            && lexeme.glued
            && words.last().is_some_and(|last| last.kind == Kind::Name);
        words.push(Word {
            kind: lexeme.kind,
            text: lexeme.text.trim_end(),
            breaks: std::mem::take(&mut breaks),
            spaced: !bound && is_spaced(&words, lexeme.text, lexeme.glued),
            bound,
            inside,
            depth: open.len(),
            closer: None,
            is_block: false,
        });
        match (lexeme.nesting(), inside) {
            (1, _) => open.push(index),
            (-1, Some(opener)) => {
                words[opener].closer = Some(index);
                let last = words[..index].iter().rposition(|word| !word.is_comment());
                let holds_statements = last.is_some_and(|last| {
                    last == opener
                        || words[last].text == ";"
                        || words[last].inside.is_some_and(|own| words[own].is_block)
                });
                words[opener].is_block = lexeme.text == "}" && holds_statements;
                open.pop();
            }
            _ => {}
        }
    }
    words
}

fn is_spaced(before: &[Word], text: &str, glued: bool) -> bool {
    let Some(last) = before.last() else {
        return false;
    };
    match (last.text, text) {
        _ if text.starts_with("//") => true,
        // Without the space, these would read as other lexemes.
        ("." | "...", "." | "...") => true,
        ("(" | "[" | "!" | "^" | ":" | ".", _)
        | (_, "," | ";" | ")" | "]" | "?" | ":" | ".")
        | ("{", "}") => false,
        // A repeat or an operator, and a sign or an operator: only the parser knows, so the author's choice stands.
        (_, "*" | "+") | ("-", _) => !glued,
        _ => true,
    }
}
