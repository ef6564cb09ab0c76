//! Sorts tokens into kinds. No automaton can tell two tokens of one kind apart, so what it does at one is worked out once.

use crate::engine::tables::WordId;
use crate::engine::text::{Token, Vocabulary};
use rustc_hash::FxHashMap;

pub type KindId = u32;

#[derive(Clone, Copy)]
pub struct Kind {
    pub class: u32,
    pub shape: u8,
    /// Which of the first regexes match.
    pub regexes: u32,
    /// One of its words. A word that starts a phrase has a class to itself.
    pub word: WordId,
}

#[derive(Default)]
pub struct Kinds {
    ids: FxHashMap<(u64, u8), KindId>,
    pub all: Vec<Kind>,
    /// For each token of the item.
    pub of_tokens: Vec<KindId>,
}

impl Kinds {
    pub fn sort(&mut self, tokens: &[Token], vocabulary: &mut Vocabulary) {
        self.of_tokens.clear();
        self.of_tokens.extend(tokens.iter().map(|&Token { word, class, shape, .. }| {
            let regexes = vocabulary.matching_regexes(word);
            *self.ids.entry((u64::from(class) << 32 | u64::from(regexes), shape)).or_insert_with(|| {
                self.all.push(Kind { class, shape, regexes, word });
                self.all.len() as KindId - 1
            })
        }));
    }
}
