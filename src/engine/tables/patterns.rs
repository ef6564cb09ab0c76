//! The patterns of all routes, as one graph in which equal parts are stored once.
//!
//! A *position* lies before a token or at the end of a sentence. A *column* is a set of positions: those before the
//! words of a set, say, or those at which a look ahead succeeds. A [`Node`] turns the positions at which it starts
//! into those at which it ends, or the other way round.

use super::RelationId;
use crate::engine::value::Value;
use serde::{Deserialize, Serialize};

pub type ColumnId = u32;
pub type GroupId = u32;
pub type ElementId = u32;
pub type CaptureId = u16;

/// The capture that holds a match's gaps.
pub const GAP: CaptureId = 0x7ffe;
/// The capture that holds a match's marked head.
pub const HEAD: CaptureId = 0x7fff;
/// How many tokens `behind` may look back.
pub const LOOK_BEHIND: u32 = 16;

/// The columns that every program has.
pub mod column {
    use super::ColumnId;

    pub const ANY: ColumnId = 0;
    pub const WORD: ColumnId = 1;
    pub const CAPITAL: ColumnId = 2;
    pub const NUMBER: ColumnId = 3;
    pub const PUNCTUATION: ColumnId = 4;
    pub const LINE_START: ColumnId = 5;
    pub const SENTENCE_START: ColumnId = 6;
    /// Only punctuation is left of the sentence.
    pub const SENTENCE_END: ColumnId = 7;
    /// The words with which a phrase starts, and those with which one goes on.
    pub const STARTS_PHRASE: ColumnId = 8;
    pub const CONTINUES_PHRASE: ColumnId = 9;
    pub const FIRST_OF_WORDS: ColumnId = 10;
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Patterns {
    /// How many columns come straight from the tokens. The derived ones are numbered after them.
    pub token_columns: ColumnId,
    pub derived: Vec<Derived>,
    pub groups: Vec<Group>,
    pub elements: Vec<Element>,
}

/// A column that is worked out when a pattern first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Derived {
    /// Where a match starts.
    Ahead(Node),
    /// Where a match ends. If one can be `long`, those of more than [`LOOK_BEHIND`] tokens must be left out.
    Behind { pattern: Node, long: bool },
    /// A regex's column of words, with the words that the lexicon lacks.
    Regex(ColumnId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    /// A token of the column.
    Take(ColumnId),
    MayTake(ColumnId),
    /// Any number of them.
    TakeMany(ColumnId),
    /// So many tokens, from a position of the column.
    Phrase(ColumnId, u32),
    /// No token, at a position of the column.
    Check(ColumnId),
    CheckNot(ColumnId),
    Fact(ElementId),
    Group(GroupId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    pub kind: GroupKind,
    /// Alternatives in order of preference for a choice, and otherwise a sequence.
    pub parts: Vec<Node>,
    /// If it captures, the same pattern without captures.
    pub plain: Option<Node>,
    /// What a sequence captures, in the order in which that ends.
    pub marks: Vec<Mark>,
}

/// Captures the span of some parts of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mark {
    pub capture: CaptureId,
    pub first: u32,
    pub last: u32,
    /// In place of the span, the nth bound column of the element's fact on it.
    pub bound: Option<(ElementId, u16)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GroupKind {
    Sequence,
    Choice,
    Optional,
    /// Any number of times. Loops in loops multiply their rounds, so a `deep` one remembers where each position leads.
    Repeat {
        deep: bool,
    },
    /// As few tokens as possible.
    Gap,
}

/// The facts of a relation as a part of patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Element {
    pub relation: RelationId,
    pub constants: Vec<(usize, Value)>,
    /// The columns that are captured. Facts on one span that differ in them are ambiguous, and do not match.
    pub bound: Vec<usize>,
}

/// A whole pattern, of a block or of a condition.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pattern {
    pub node: Node,
    /// The positions at which it matches.
    pub starts: ColumnId,
    /// A column of rare words, one of which stands in every frame that has a match.
    pub clue: Option<ColumnId>,
    /// In tokens, if all matches have the same.
    pub length: Option<u32>,
    pub captures: bool,
}

impl Node {
    pub fn column(self) -> Option<ColumnId> {
        match self {
            Self::Take(column)
            | Self::MayTake(column)
            | Self::TakeMany(column)
            | Self::Phrase(column, _)
            | Self::Check(column)
            | Self::CheckNot(column) => Some(column),
            Self::Fact(_) | Self::Group(_) => None,
        }
    }
}

impl Patterns {
    /// `None` for a column that comes straight from the tokens.
    #[inline]
    pub fn derivation(&self, column: ColumnId) -> Option<Derived> {
        Some(self.derived[column.checked_sub(self.token_columns)? as usize])
    }

    /// The node without its captures.
    pub fn plain(&self, node: Node) -> Node {
        if let Node::Group(id) = node {
            self.groups[id as usize].plain.unwrap_or(node)
        } else {
            node
        }
    }
}
