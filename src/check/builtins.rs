//! The names that every module has. A module's own names and its imports go before them.

use super::Checker;
use super::program::Pattern;
use super::types::{NUMBER, SPAN, TEXT, TypeId};
use crate::engine::Function;
use crate::engine::tables::{RelationId, builtin, column};
use crate::ir::RelationKind;
use crate::syntax::Location;

/// Each with the types of its arguments and, last, of its result: `n` is a number, `t` a text, `s` a span, `a` any one
/// type, and a capital is a list of that.
pub const FUNCTIONS: &[(&str, Function, &str)] = &[
    ("least", Function::Least, "nnn"),
    ("greatest", Function::Greatest, "nnn"),
    ("start", Function::Start, "sn"),
    ("end", Function::End, "sn"),
    ("length", Function::Length, "sn"),
    ("time", Function::Time, "sn"),
    ("polarity", Function::Polarity, "st"),
    ("first_token", Function::FirstToken, "ss"),
    ("last_token", Function::LastToken, "ss"),
    ("next", Function::Next, "ss"),
    ("previous", Function::Previous, "ss"),
    ("sentence_of", Function::SentenceOf, "ss"),
    ("cover", Function::Cover, "sss"),
    ("between", Function::Between, "sss"),
    ("tokens", Function::Tokens, "sS"),
    ("number", Function::Number, "sn"),
    ("key", Function::Key, "st"),
    ("keys", Function::Keys, "ST"),
    ("stem", Function::Stem, "tt"),
    ("stems", Function::Stems, "sT"),
    ("lemma", Function::Lemma, "tt"),
    ("join", Function::Join, "ttt"),
    ("size", Function::Size, "An"),
    ("first", Function::First, "Aa"),
    ("last", Function::Last, "Aa"),
    ("append", Function::Append, "AAA"),
    ("union", Function::Union, "AAA"),
    ("common", Function::Common, "AAA"),
    ("without", Function::Without, "AAA"),
];

/// These are written like functions, and have rules of their own for their arguments.
pub const FORMS: &[&str] = &["believes", "doubt", "each", "earliest", "latest"];

pub const ELEMENTS: &[(&str, Pattern)] = &[
    ("Any", Pattern::Shape(column::ANY)),
    ("Word", Pattern::Shape(column::WORD)),
    ("Capital", Pattern::Shape(column::CAPITAL)),
    ("Number", Pattern::Shape(column::NUMBER)),
    ("Punct", Pattern::Shape(column::PUNCTUATION)),
    ("Start", Pattern::At(column::SENTENCE_START)),
    ("End", Pattern::At(column::SENTENCE_END)),
    ("LineStart", Pattern::At(column::LINE_START)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    let functions = FUNCTIONS
        .iter()
        .map(|function| function.0)
        .chain(FORMS.iter().copied());
    let elements = ELEMENTS
        .iter()
        .map(|element| element.0)
        .chain(["ahead", "behind"]);
    let relations = builtin::UNITS
        .map(|unit| unit.0)
        .into_iter()
        .chain(["unread", "opposite"]);
    functions.chain(elements).chain(relations).chain([
        "count", "sum", "min", "max", "list", "story", "question", "here",
    ])
}

impl Checker<'_> {
    pub(super) fn declare_builtins(&mut self) {
        for name in builtin::UNITS
            .map(|(name, _)| name)
            .into_iter()
            .chain(["unread"])
        {
            let relation =
                self.add_relation(name, RelationKind::Builtin, vec![SPAN], Location::default());
            self.out.relations[relation].located = true;
        }
        self.add_relation(
            "opposite",
            RelationKind::Builtin,
            vec![TEXT, TEXT],
            Location::default(),
        );
        self.add_relation(
            "polarity",
            RelationKind::Builtin,
            Vec::new(),
            Location::default(),
        );
        self.add_relation(
            "precedes",
            RelationKind::Builtin,
            vec![SPAN, SPAN],
            Location::default(),
        );
    }

    pub(super) fn builtin_relation(&self, name: &str) -> Option<RelationId> {
        self.out.relations[..=builtin::OPPOSITE]
            .iter()
            .position(|relation| relation.name == name)
    }

    /// The types of a function's arguments and result.
    pub(super) fn signature(&mut self, letters: &str) -> Vec<TypeId> {
        let any = self.types.unknown();
        let to_type = |letter: char| {
            let simple = match letter.to_ascii_lowercase() {
                'n' => NUMBER,
                't' => TEXT,
                's' => SPAN,
                _ => any,
            };
            if letter.is_ascii_uppercase() {
                self.types.list(simple)
            } else {
                simple
            }
        };
        letters.chars().map(to_type).collect()
    }
}
