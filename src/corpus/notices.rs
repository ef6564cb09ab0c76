//! Warnings about items that can be solved, but may not have been read as they were meant.

use super::{Id, Item, Place, prompt};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error(
        "the label is a letter, but the item has no options; if they stand in a column, pass --field options=NAME"
    )]
    LetterLabel,
    #[error(
        "the label is a sentence, and without options it matches only if it ends by naming the place"
    )]
    SentenceLabel,
}

impl Doubt {
    /// No short answer has this many words.
    const SENTENCE_WORDS: usize = 6;

    pub fn about(item: &Item) -> Option<Self> {
        let label = item.answer.as_deref().filter(|_| item.options.is_empty())?;
        if prompt::lettered_label(label).is_some_and(|(_, text)| text.is_empty()) {
            return Some(Self::LetterLabel);
        }
        (label.split_whitespace().count() >= Self::SENTENCE_WORDS).then_some(Self::SentenceLabel)
    }
}

#[derive(Default)]
pub struct Notices {
    ids: SeenIds,
    raised: Vec<Doubt>,
}

impl Notices {
    /// Each kind of doubt is raised once.
    pub fn note(&mut self, id: &Id, place: &Place, doubt: Option<Doubt>) {
        self.ids.note(id, place);
        if let Some(doubt) = doubt.filter(|doubt| !self.raised.contains(doubt)) {
            warn(format_args!("{place}: {doubt}"));
            self.raised.push(doubt);
        }
    }
}

/// Notices ids that repeat within a file. It remembers a bounded number, so that memory stays flat.
#[derive(Default)]
struct SeenIds {
    file: Option<Arc<str>>,
    /// The line of each id's hash.
    recent: FxHashMap<u64, usize>,
    older: FxHashMap<u64, usize>,
    repeats: usize,
}

impl SeenIds {
    const REMEMBERED: usize = 25_000;
    const NAMED: usize = 10;

    /// Warns on standard error if the id is a repeat. Its item is still solved: results are told apart by their order.
    fn note(&mut self, id: &Id, place: &Place) {
        if !self
            .file
            .as_ref()
            .is_some_and(|file| Arc::ptr_eq(file, &place.file))
        {
            *self = Self {
                file: Some(place.file.clone()),
                repeats: self.repeats,
                ..Self::default()
            };
        }
        if self.recent.len() == Self::REMEMBERED {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        let hash = FxBuildHasher.hash_one(id);
        let Some(line) = self
            .recent
            .insert(hash, place.line)
            .or_else(|| self.older.get(&hash).copied())
        else {
            return;
        };
        self.repeats += 1;
        if self.repeats <= Self::NAMED {
            warn(format_args!(
                "{place}: repeated id \"{id}\", also on line {line}"
            ));
        } else if self.repeats == Self::NAMED + 1 {
            warn(format_args!("more ids repeat"));
        }
    }
}

/// Unlike `eprintln!`, it does not panic when standard error is closed.
pub fn warn(message: std::fmt::Arguments) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}
