//! The part of a compiled program that is data: words, patterns, and the layers of each route. The other part is the
//! bodies of the rules, which a [`Backend`](super::Backend) runs.

mod lexicon;
mod patterns;
mod prompting;
mod route;
mod weights;

pub use lexicon::*;
pub use patterns::*;
pub use prompting::*;
pub use route::*;
pub use weights::*;

use serde::{Deserialize, Serialize};

pub type RelationId = usize;
pub type RuleId = usize;
pub type IndexId = usize;

/// The relations that every program has, by their ids.
pub mod builtin {
    use super::{RelationId, Unit};

    pub const UNITS: [(&str, Unit); 4] = [
        ("paragraph", Unit::Paragraph),
        ("sentence", Unit::Sentence),
        ("quote", Unit::Quote),
        ("option", Unit::Option),
    ];
    pub const UNREAD: RelationId = 4;
    /// It gets its rules from the modules of each route.
    pub const OPPOSITE: RelationId = 5;
    /// It has no rows. Deriving it gives the tokens their polarity.
    pub const POLARITY: RelationId = 6;
    /// It too gets its rules from each route. Deriving it gives the tokens their place in the order of events.
    pub const PRECEDES: RelationId = 7;
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tables {
    pub lexicon: Lexicon,
    pub patterns: Patterns,
    /// How many columns each relation has.
    pub widths: Vec<usize>,
    pub indexes: Vec<Index>,
    pub rules: Vec<RuleShape>,
    pub weights: Vec<FittedWeight>,
    /// Highest priority first.
    pub routes: Vec<Route>,
}

/// What the engine must know about a rule to run it.
#[derive(Debug, Serialize, Deserialize)]
pub struct RuleShape {
    pub head: RelationId,
    /// Relations that the body reads positively: while one is empty, the rule derives nothing.
    pub needs: Vec<RelationId>,
    /// Its file and line.
    pub place: String,
}

/// A way to find some rows of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Index {
    pub relation: RelationId,
    /// A bit for each column whose value is given.
    pub key: u32,
    pub kind: IndexKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum IndexKind {
    /// The rows of a key, oldest first.
    Hashed,
    /// The same, without the rows that agree with an older one in `columns`. With `earliest`, such a row stays if its
    /// span comes before theirs.
    Distinct { columns: u32, earliest: bool },
    /// The rows of a key by their place, and then by their span.
    Sorted(Place),
}

/// Where a fact lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    Start,
    End,
    /// Of its start, in the order of events.
    Time,
}
