//! The memory that one thread works in, reused from item to item.

use super::limits::{Fault, Fuel};
use super::matcher::Trail;
use super::profile::Profile;
use super::tables::{Lexicon, RelationId};
use super::text::{Document, Vocabulary};
use super::value::{Lists, Span, Value};

/// Something that the story cannot mean. The solver abstains on it.
#[derive(Clone, Copy, Debug)]
pub enum Contradiction {
    Belief(Span),
    Order(Span),
}

pub struct Work {
    pub document: Document,
    pub vocabulary: Vocabulary,
    pub lists: Lists,
    pub fuel: Fuel,
    pub contradiction: Option<Contradiction>,
    /// The rows that the running rule has derived, one after the other.
    pub derived: Vec<Value>,
    /// What the model has replied about this item.
    pub given: Vec<(RelationId, Vec<Value>)>,
    pub trail: Trail,
    pub profile: Option<Profile>,
    /// Scratch space that no call keeps.
    pub cells: Vec<Value>,
    pub letters: String,
}

impl Work {
    pub fn new(lexicon: &Lexicon) -> Self {
        Self {
            document: Document::default(),
            vocabulary: Vocabulary::new(lexicon),
            lists: Lists::default(),
            fuel: Fuel::default(),
            contradiction: None,
            derived: Vec::new(),
            given: Vec::new(),
            trail: Trail::default(),
            profile: None,
            cells: Vec::new(),
            letters: String::new(),
        }
    }

    /// Starts on an item's story, question and options.
    pub fn begin(&mut self, item: (&str, &str, &[String]), lexicon: &Lexicon) -> Result<(), Fault> {
        self.vocabulary.trim(lexicon);
        self.lists.clear();
        self.given.clear();
        self.fuel = Fuel::full();
        self.document.read(item, lexicon, &mut self.vocabulary)?;
        self.trail.begin(&self.document.tokens, &mut self.vocabulary);
        Ok(())
    }
}
