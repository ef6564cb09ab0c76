//! Interned words and texts. The lexicon's come first and keep their ids. An item's own follow, and go with it.

use super::fold;
use crate::engine::tables::{Lexicon, Word, WordId};
use crate::engine::value::Span;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// How many words of its own an item can have before the table must grow.
const ROOM: usize = 4096;
const EMPTY: WordId = WordId::MAX;

/// The form in which texts are compared: folded letters and digits, so "Dish bowl" and "dish_bowl" are one.
pub fn key_of(text: &str) -> String {
    let mut key = String::new();
    write_key(text, &mut key);
    key
}

/// Writes it to an empty string.
pub fn write_key(text: &str, key: &mut String) {
    fold(text, key);
    if !key.contains(['.', ':']) {
        return key.retain(char::is_alphanumeric);
    }
    let is_digit_at = |at: usize| key.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    // 1.5 is not 15, and 1:30 is not 130.
    let is_in_number = |at: usize| at > 0 && is_digit_at(at - 1) && is_digit_at(at + 1);
    let counts = |&(at, c): &(usize, char)| {
        c.is_alphanumeric() || (matches!(c, '.' | ':') && is_in_number(at))
    };
    *key = key.char_indices().filter(counts).map(|(_, c)| c).collect();
}

/// The Snowball stemmer that a rule file names.
pub fn stemmer_named(name: &str) -> Option<Stemmer> {
    use Algorithm::*;
    let all = [
        Arabic, Danish, Dutch, English, Finnish, French, German, Greek, Hungarian, Italian,
        Norwegian, Portuguese, Romanian, Russian, Spanish, Swedish, Tamil, Turkish,
    ];
    all.into_iter()
        .find(|algorithm| format!("{algorithm:?}").eq_ignore_ascii_case(name))
        .map(Stemmer::create)
}

/// A short text itself, with its length in the last byte, so that comparing two takes no look at their letters.
/// For a longer one it is a hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Signature(u64, u64);

/// At most eight bytes as one number. Two loads that overlap are faster than a copy of unknown length.
#[inline]
fn packed(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * (bytes.len() - 4))
        }
        _ => bytes
            .iter()
            .rfold(0, |packed, &byte| packed << 8 | u64::from(byte)),
    }
}

impl Signature {
    const LONG: u64 = u64::MAX;

    /// `low` and `high` are the first and second eight bytes of a text of at most 15, padded with zeros.
    #[inline]
    pub fn short(low: u64, high: u64, length: usize) -> Self {
        Self(low, high | (length as u64) << 56)
    }

    fn of(text: &str) -> Self {
        if text.len() > 15 {
            return Self(FxBuildHasher.hash_one(text), Self::LONG);
        }
        let (low, high) = text.as_bytes().split_at(text.len().min(8));
        Self::short(packed(low), packed(high), text.len())
    }

    /// That of two texts in a row, if it is short.
    #[inline]
    fn joined(self, second: Self) -> Option<Self> {
        let [(first, offset), (second, length)] = [self, second].map(|Self(low, high)| {
            (
                u128::from(low) | u128::from(high << 8 >> 8) << 64,
                (high >> 56) as usize,
            )
        });
        (offset + length < 16).then(|| {
            let both = first | second << (8 * offset);
            Self::short(both as u64, (both >> 64) as u64, offset + length)
        })
    }

    #[inline]
    fn hash(self) -> usize {
        let product =
            u128::from(self.0 ^ 0x243f_6a88_85a3_08d3) * u128::from(self.1 ^ 0x9e37_79b9_7f4a_7c15);
        (product as u64 ^ (product >> 64) as u64) as usize
    }
}

pub struct Vocabulary {
    letters: String,
    words: Vec<Word>,
    signatures: Vec<Signature>,
    /// An open hash table of the words, at most half full.
    slots: Vec<WordId>,
    /// How many of `words` and `letters` are the lexicon's.
    fixed: (usize, usize),
    /// The slots that the item has filled, and the lexicon's words whose key or stem it has worked out.
    filled: Vec<usize>,
    amended: Vec<WordId>,
    stemmer: Option<Stemmer>,
    scratch: String,
}

impl Vocabulary {
    pub fn new(lexicon: &Lexicon) -> Self {
        let signature = |word: &Word| Signature::of(&lexicon.letters[word.letters.range()]);
        let mut vocabulary = Self {
            letters: lexicon.letters.clone(),
            words: lexicon.words.clone(),
            signatures: lexicon.words.iter().map(signature).collect(),
            slots: Vec::new(),
            fixed: (lexicon.words.len(), lexicon.letters.len()),
            filled: Vec::new(),
            amended: Vec::new(),
            stemmer: lexicon.stemmer.as_deref().and_then(stemmer_named),
            scratch: String::new(),
        };
        vocabulary.rehash();
        vocabulary
    }

    /// Adds the keys of a lexicon's words and the stems of those, so that no item has to work them out.
    pub fn complete(lexicon: &mut Lexicon) {
        let mut vocabulary = Self::new(lexicon);
        for word in 0..lexicon.words.len() as WordId {
            let key = vocabulary.key(word);
            vocabulary.stem(key);
        }
        (lexicon.letters, lexicon.words) = (vocabulary.letters, vocabulary.words);
    }

    /// Forgets all that the last item has added.
    pub fn reset(&mut self, lexicon: &Lexicon) {
        self.words.truncate(self.fixed.0);
        self.signatures.truncate(self.fixed.0);
        self.letters.truncate(self.fixed.1);
        self.filled
            .drain(..)
            .for_each(|slot| self.slots[slot] = EMPTY);
        self.amended
            .drain(..)
            .for_each(|word| self.words[word as usize] = lexicon.words[word as usize]);
        if self.slots.len() > self.slots_wanted() {
            self.rehash();
        }
    }

    fn slots_wanted(&self) -> usize {
        (2 * (self.words.len() + ROOM)).next_power_of_two()
    }

    #[cold]
    fn rehash(&mut self) {
        self.slots = vec![EMPTY; self.slots_wanted()];
        self.filled.clear();
        for word in 0..self.words.len() {
            let slot = self
                .probe(self.signatures[word], |_| false)
                .expect_err("nothing is the same");
            self.slots[slot] = word as WordId;
            self.filled.extend((word >= self.fixed.0).then_some(slot));
        }
    }

    /// The word with a signature, or else the slot for it.
    #[inline]
    fn probe(
        &self,
        signature: Signature,
        is_same: impl Fn(WordId) -> bool,
    ) -> Result<WordId, usize> {
        let mut slot = signature.hash();
        loop {
            slot &= self.slots.len() - 1;
            let word = self.slots[slot];
            match self.signatures.get(word as usize) {
                None => return Err(slot),
                Some(&known) if known == signature && is_same(word) => return Ok(word),
                Some(_) => slot += 1,
            }
        }
    }

    pub fn intern(&mut self, text: &str) -> WordId {
        let signature = Signature::of(text);
        let is_same = |word| signature.1 != Signature::LONG || self.text(word) == text;
        self.probe(signature, is_same).unwrap_or_else(|slot| {
            self.letters.push_str(text);
            self.add(signature, slot, text.len())
        })
    }

    /// The id of a token of ASCII letters and digits, whose lower-case form has this short signature.
    #[inline]
    pub(super) fn plain_token<'a>(
        &mut self,
        signature: Signature,
        spelled: impl FnOnce() -> &'a str,
    ) -> WordId {
        self.probe(signature, |_| true)
            .unwrap_or_else(|slot| self.add_plain(signature, slot, spelled()))
    }

    #[inline(never)]
    fn add_plain(&mut self, signature: Signature, slot: usize, spelled: &str) -> WordId {
        let from = self.letters.len();
        self.letters.push_str(spelled);
        self.letters[from..].make_ascii_lowercase();
        let word = self.add(signature, slot, spelled.len());
        if spelled.as_bytes()[0].is_ascii_alphanumeric() {
            self.words[word as usize].key = word;
        }
        word
    }

    /// Makes a word of the last letters.
    fn add(&mut self, signature: Signature, slot: usize, length: usize) -> WordId {
        let (id, end) = (self.words.len() as WordId, self.letters.len() as u32);
        self.words
            .push(Word::unlisted(id, Span::new(end - length as u32, end)));
        self.signatures.push(signature);
        self.slots[slot] = id;
        self.filled.push(slot);
        if 2 * self.words.len() > self.slots.len() {
            self.rehash();
        }
        id
    }

    /// Interns a text that is written to an empty string.
    pub fn compose(&mut self, write: impl FnOnce(&Self, &mut String)) -> WordId {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        write(self, &mut text);
        let word = self.intern(&text);
        self.scratch = text;
        word
    }

    /// Interns two texts as one.
    pub fn join(&mut self, parts: [WordId; 2]) -> WordId {
        let [first, second] = parts.map(|part| self.signatures[part as usize]);
        let known = first
            .joined(second)
            .and_then(|both| self.probe(both, |_| true).ok());
        known.unwrap_or_else(|| {
            self.compose(|vocabulary, key| key.extend(parts.map(|part| vocabulary.text(part))))
        })
    }

    /// The id of a token's folded form.
    pub fn token(&mut self, spelled: &str) -> WordId {
        self.compose(|_, folded| fold(spelled, folded))
    }

    /// A key for people to read.
    pub fn written<'a>(&'a self, key: WordId, lexicon: &'a Lexicon) -> &'a str {
        lexicon
            .spellings
            .iter()
            .find(|(constant, _)| *constant == key)
            .map_or(self.text(key), |(_, text)| text)
    }

    #[inline]
    pub fn text(&self, word: WordId) -> &str {
        &self.letters[self.word(word).letters.range()]
    }

    #[inline]
    pub fn word(&self, word: WordId) -> &Word {
        &self.words[word as usize]
    }

    /// A word's [key](key_of).
    #[inline]
    pub fn key(&mut self, word: WordId) -> WordId {
        match self.word(word).key {
            Word::UNKNOWN => self.work_out_key(word),
            key => key,
        }
    }

    #[inline]
    pub fn stem(&mut self, key: WordId) -> WordId {
        match self.word(key).stem {
            Word::UNKNOWN => self.work_out_stem(key),
            stem => stem,
        }
    }

    fn work_out_key(&mut self, word: WordId) -> WordId {
        let key = self.compose(|vocabulary, key| write_key(vocabulary.text(word), key));
        self.amend(word).key = key;
        key
    }

    fn work_out_stem(&mut self, key: WordId) -> WordId {
        let stem = match self
            .stemmer
            .as_ref()
            .map(|stemmer| stemmer.stem(self.text(key)))
        {
            Some(std::borrow::Cow::Owned(stem)) => self.intern(&stem),
            _ => key,
        };
        self.amend(key).stem = stem;
        stem
    }

    fn amend(&mut self, word: WordId) -> &mut Word {
        self.amended
            .extend(((word as usize) < self.fixed.0).then_some(word));
        &mut self.words[word as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_one_id_however_it_is_put_together() {
        let mut vocabulary = Vocabulary::new(&Lexicon::default());
        let letters = "abcdefghijklmnopqrs";
        for length in 0..=letters.len() {
            let whole = vocabulary.intern(&letters[..length]);
            assert_eq!(vocabulary.text(whole), &letters[..length]);
            for cut in 0..=length {
                let parts =
                    [&letters[..cut], &letters[cut..length]].map(|part| vocabulary.intern(part));
                assert_eq!(
                    vocabulary.join(parts),
                    whole,
                    "{length} letters, cut at {cut}"
                );
            }
        }
    }
}
