//! Tries all regexes on a word in one pass.

use crate::engine::tables::{ColumnId, Lexicon, WordId};
use crate::engine::text::Vocabulary;
use crate::engine::value::Span;
use regex_automata::meta::{Cache, Regex};
use regex_automata::{Anchored, Input, MatchKind, PatternSet};

pub struct RegexSet {
    regex: Regex,
    cache: Cache,
    matched: PatternSet,
}

impl RegexSet {
    pub fn new(lexicon: &Lexicon) -> Self {
        let config = Regex::config().match_kind(MatchKind::All).nfa_size_limit(None).auto_prefilter(false);
        let config = config.which_captures(regex_automata::nfa::thompson::WhichCaptures::None);
        let sources: Vec<_> = lexicon.regexes.iter().map(|(source, _)| source).collect();
        let regex = Regex::builder().configure(config).build_many(&sources).expect("the checker has compiled each");
        Self { cache: regex.create_cache(), matched: PatternSet::new(sources.len()), regex }
    }

    /// The columns of the regexes that match.
    pub fn columns_of(&mut self, word: &str, lexicon: &Lexicon) -> impl Iterator<Item = ColumnId> {
        self.matched.clear();
        let input = Input::new(word).anchored(Anchored::Yes);
        self.regex.which_overlapping_matches_with(&mut self.cache, &input, &mut self.matched);
        self.matched.iter().take(self.matched.len()).map(|regex| lexicon.regexes[regex.as_usize()].1)
    }
}

/// What the regexes make of the item's own words. The lexicon has that for the others.
#[derive(Default)]
pub struct Regexes {
    set: Option<RegexSet>,
    /// For each of those words, a range of `columns`.
    tried: Vec<Option<Span>>,
    columns: Vec<ColumnId>,
}

impl Regexes {
    pub fn clear(&mut self) {
        self.tried.clear();
        self.columns.clear();
    }

    pub fn columns_of(&mut self, word: WordId, vocabulary: &Vocabulary, lexicon: &Lexicon) -> &[ColumnId] {
        let Some(own) = (word as usize).checked_sub(lexicon.words.len()) else { return &[] };
        self.tried.resize(self.tried.len().max(own + 1), None);
        let columns = *self.tried[own].get_or_insert_with(|| {
            let (set, first) = (self.set.get_or_insert_with(|| RegexSet::new(lexicon)), self.columns.len());
            self.columns.extend(set.columns_of(vocabulary.text(word), lexicon));
            Span::new(first as u32, self.columns.len() as u32)
        });
        &self.columns[columns.range()]
    }
}
