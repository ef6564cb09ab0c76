//! Every word and text that the rules mention, inflections included.

use super::ColumnId;
use crate::engine::value::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub type WordId = u32;
/// Words and phrases that are in the same sets share a class.
pub type ClassId = u32;

/// What the lexicon says of a word, as bits.
pub mod traits {
    /// The sets that `tokens` blocks fill come first.
    pub const ABBREVIATION: u8 = 1;
    pub const ARTICLE: u8 = 2;
    pub const STOPWORD: u8 = 4;
    pub const UNFINISHED: u8 = 8;
    pub const MARKUP: u8 = 16;
    /// It is in a word set, or starts a phrase of one.
    pub const LISTED: u8 = 32;
    /// A rule file has it. The lexicon also holds the keys and stems of such words.
    pub const MENTIONED: u8 = 64;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Word {
    /// Its bytes among the letters of all words.
    pub letters: Span,
    pub class: ClassId,
    pub traits: u8,
    /// These two are [`Self::UNKNOWN`] until they are worked out.
    pub key: WordId,
    pub stem: WordId,
    /// The key that stands for this one and its synonyms.
    pub synonym: WordId,
}

impl Word {
    pub const UNKNOWN: WordId = WordId::MAX;

    /// A word that is in no set.
    pub fn unlisted(id: WordId, letters: Span) -> Self {
        Self {
            letters,
            class: Lexicon::UNKNOWN_WORDS,
            traits: 0,
            key: Self::UNKNOWN,
            stem: Self::UNKNOWN,
            synonym: id,
        }
    }
}

/// The first words of some phrases: a [`WordId`] for one word, and a number above those for more.
pub type Prefix = u32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Lexicon {
    pub letters: String,
    pub words: Vec<Word>,
    /// A trie: what a prefix becomes with one more word, and the class of that as a phrase.
    pub phrases: FxHashMap<(Prefix, WordId), (Prefix, ClassId)>,
    /// For each class, a range of `memberships`.
    pub classes: Vec<Span>,
    pub memberships: Vec<ColumnId>,
    /// Each with the column of the words that it matches. The lexicon's own words have that column in their class.
    pub regexes: Vec<(String, ColumnId)>,
    /// Word endings and the words that they stand for, longest ending first.
    pub contractions: Vec<(String, Vec<WordId>)>,
    pub stemmer: Option<String>,
    /// The keys of known forms, each with that of its plain form.
    pub lemmas: FxHashMap<WordId, WordId>,
    /// How the rules wrote the constants whose keys look different.
    pub spellings: Vec<(WordId, String)>,
}

impl Lexicon {
    /// The class of the words that it lacks, and of no others.
    pub const UNKNOWN_WORDS: ClassId = 0;

    /// The classes of the phrases that some words start with.
    #[inline]
    pub fn phrases_at(
        &self,
        mut words: impl Iterator<Item = WordId>,
    ) -> impl Iterator<Item = ClassId> {
        let first = words.next().unwrap_or_default();
        words.scan(first, |prefix, word| {
            let &(longer, class) = self.phrases.get(&(*prefix, word))?;
            *prefix = longer;
            Some(class)
        })
    }

    #[inline]
    pub fn columns_of(&self, class: ClassId) -> &[ColumnId] {
        &self.memberships[self.classes[class as usize].range()]
    }

    pub fn articles(&self) -> impl Iterator<Item = &str> {
        let articles = self
            .words
            .iter()
            .filter(|word| word.traits & traits::ARTICLE != 0);
        articles.map(|word| &self.letters[word.letters.range()])
    }
}
