//! Interned words and texts. The lexicon's come first and keep their ids; the items' follow, up to a bound.
//!
//! The ids of the items' words depend on what a thread has seen, so nothing that is printed may depend on their order.

use super::fold;
use crate::engine::tables::{Lexicon, WordId};
use hashbrown::HashTable;
use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHasher;
use std::hash::Hasher;

/// The items' words are forgotten between two items once they take more room than this.
const MOST_WORDS: usize = 20_000;
const MOST_BYTES: usize = 1 << 20;
const NOT_YET: WordId = WordId::MAX;

/// The form in which texts are compared: folded letters and digits, so "Dish bowl" and "dish_bowl" are one.
pub fn key_of(text: &str) -> String {
    let mut folded = String::new();
    fold(text, &mut folded);
    let is_digit_at = |at: usize| folded.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    // 1.5 is not 15, and 1:30 is not 130.
    let is_in_number = |at: usize| at > 0 && is_digit_at(at - 1) && is_digit_at(at + 1);
    let counts = |&(at, c): &(usize, char)| c.is_alphanumeric() || (matches!(c, '.' | ':') && is_in_number(at));
    folded.char_indices().filter(counts).map(|(_, c)| c).collect()
}

/// The Snowball stemmer that a rule file names.
pub fn stemmer_named(name: &str) -> Option<Stemmer> {
    use Algorithm::*;
    let all = [
        Arabic, Danish, Dutch, English, Finnish, French, German, Greek, Hungarian, Italian, Norwegian, Portuguese,
        Romanian, Russian, Spanish, Swedish, Tamil, Turkish,
    ];
    all.into_iter().find(|algorithm| format!("{algorithm:?}").eq_ignore_ascii_case(name)).map(Stemmer::create)
}

#[derive(Clone, Copy)]
struct Entry {
    from: u32,
    to: u32,
    class: u32,
    has_quote_mark: bool,
    /// These are worked out on demand.
    folded: WordId,
    key: WordId,
    stem: WordId,
    synonym: WordId,
    regexes: Option<u32>,
}

pub struct Vocabulary {
    letters: String,
    entries: Vec<Entry>,
    ids: HashTable<WordId>,
    regexes: Vec<Regex>,
    stemmer: Option<Stemmer>,
    /// The size of `entries` and `letters` when they hold just the lexicon.
    fixed: (usize, usize),
}

#[inline]
fn hash(text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

impl Vocabulary {
    pub fn new(lexicon: &Lexicon) -> Self {
        let compile = |regex: &String| Regex::new(regex).expect("the checker has compiled every regex");
        let mut vocabulary = Self {
            letters: String::new(),
            entries: Vec::new(),
            ids: HashTable::new(),
            regexes: lexicon.regexes.iter().map(compile).collect(),
            stemmer: lexicon.stemmer.as_deref().and_then(stemmer_named),
            fixed: (0, 0),
        };
        vocabulary.load(lexicon);
        vocabulary
    }

    fn load(&mut self, lexicon: &Lexicon) {
        self.letters.clear();
        self.entries.clear();
        self.ids = HashTable::with_capacity(lexicon.words.len() * 2);
        for (word, &class) in lexicon.words.iter().zip(&lexicon.classes) {
            let id = self.intern(word);
            self.entries[id as usize].class = class;
        }
        for &(key, synonym) in &lexicon.synonyms {
            self.entries[key as usize].synonym = synonym;
        }
        self.fixed = (self.entries.len(), self.letters.len());
    }

    /// Keeps memory flat. Call it only between items.
    pub fn trim(&mut self, lexicon: &Lexicon) {
        if self.entries.len() - self.fixed.0 > MOST_WORDS || self.letters.len() - self.fixed.1 > MOST_BYTES {
            self.load(lexicon);
        }
    }

    #[inline]
    pub fn intern(&mut self, text: &str) -> WordId {
        let found = self.ids.find(hash(text), |&id| {
            let entry = &self.entries[id as usize];
            self.letters.as_bytes()[entry.from as usize..entry.to as usize] == *text.as_bytes()
        });
        found.copied().unwrap_or_else(|| self.add(text))
    }

    #[cold]
    fn add(&mut self, text: &str) -> WordId {
        let Self { letters, entries, ids, .. } = self;
        let id = entries.len() as WordId;
        entries.push(Entry {
            from: letters.len() as u32,
            to: (letters.len() + text.len()) as u32,
            class: 0,
            has_quote_mark: text.contains(['\'', '"']),
            folded: NOT_YET,
            key: NOT_YET,
            stem: NOT_YET,
            synonym: id,
            regexes: None,
        });
        letters.push_str(text);
        let rehash =
            |&id: &WordId| hash(&letters[entries[id as usize].from as usize..entries[id as usize].to as usize]);
        ids.insert_unique(hash(text), id, rehash);
        id
    }

    /// The id of a token's folded form. Each spelling is folded once, which leaves one lookup a token.
    #[inline]
    pub fn token(&mut self, spelled: &str) -> WordId {
        let id = self.intern(spelled) as usize;
        if self.entries[id].folded == NOT_YET {
            let mut folded = String::new();
            fold(spelled, &mut folded);
            self.entries[id].folded = self.intern(&folded);
        }
        self.entries[id].folded
    }

    /// A key for people to read.
    pub fn written<'a>(&'a self, key: WordId, lexicon: &'a Lexicon) -> &'a str {
        lexicon.spellings.iter().find(|(constant, _)| *constant == key).map_or(self.text(key), |(_, text)| text)
    }

    pub fn text(&self, id: WordId) -> &str {
        let entry = &self.entries[id as usize];
        &self.letters[entry.from as usize..entry.to as usize]
    }

    #[inline]
    pub fn class(&self, word: WordId) -> u32 {
        self.entries[word as usize].class
    }

    #[inline]
    pub(super) fn has_quote_mark(&self, word: WordId) -> bool {
        self.entries[word as usize].has_quote_mark
    }

    /// A word's [key](key_of).
    #[inline]
    pub fn key(&mut self, word: WordId) -> WordId {
        if self.entries[word as usize].key == NOT_YET {
            self.entries[word as usize].key = self.intern(&key_of(self.text(word)));
        }
        self.entries[word as usize].key
    }

    /// The key that stands for this one and its synonyms.
    #[inline]
    pub fn synonym(&self, key: WordId) -> WordId {
        self.entries[key as usize].synonym
    }

    pub fn stem(&mut self, key: WordId) -> WordId {
        if self.entries[key as usize].stem == NOT_YET {
            let stem = self.stemmer.as_ref().map(|stemmer| stemmer.stem(self.text(key)).into_owned());
            self.entries[key as usize].stem = stem.map_or(key, |stem| self.intern(&stem));
        }
        self.entries[key as usize].stem
    }

    /// A bit for each of the first 32 regexes that matches the word.
    #[inline]
    pub fn matching_regexes(&mut self, word: WordId) -> u32 {
        self.entries[word as usize].regexes.unwrap_or_else(|| {
            let regexes = 0..u32::BITS.min(self.regexes.len() as u32);
            let bits = regexes.filter(|&regex| self.matches_regex(word, regex)).map(|regex| 1 << regex).sum();
            *self.entries[word as usize].regexes.insert(bits)
        })
    }

    pub fn matches_regex(&self, word: WordId, regex: u32) -> bool {
        self.regexes[regex as usize].is_match(self.text(word))
    }
}
