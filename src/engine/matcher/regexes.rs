//! Tries all regexes on a word in one pass.

use crate::engine::tables::{ColumnId, Lexicon, WordId};
use crate::engine::text::Vocabulary;
use crate::engine::value::Span;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures, pikevm::PikeVM};
use regex_automata::util::start;
use regex_automata::{Anchored, Input, MatchKind, PatternID, PatternSet};

pub struct RegexSet {
    automaton: DFA,
    cache: Cache,
}

impl RegexSet {
    pub fn new(lexicon: &Lexicon) -> Self {
        let sources: Vec<_> = lexicon.regexes.iter().map(|(source, _)| source).collect();
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .unicode_word_boundary(true)
            .skip_cache_capacity_check(true);
        let mut builder = DFA::builder();
        builder
            .configure(config)
            .thompson(thompson::Config::new().which_captures(WhichCaptures::None));
        let automaton = builder
            .build_many(&sources)
            .expect("the checker has compiled each");
        Self {
            cache: automaton.create_cache(),
            automaton,
        }
    }

    /// Adds the columns of the regexes that match, in order.
    pub fn add_columns(&mut self, word: &str, lexicon: &Lexicon, columns: &mut Vec<ColumnId>) {
        let (first, mut add) = (columns.len(), |regex: PatternID| {
            columns.push(lexicon.regexes[regex.as_usize()].1)
        });
        if self.run(word, &mut add).is_none() {
            // A word boundary beside a letter that is not ASCII is beyond a deterministic automaton.
            let mut builder = PikeVM::builder();
            let machine = builder
                .configure(PikeVM::config().match_kind(MatchKind::All))
                .build_from_nfa(self.automaton.get_nfa().clone());
            let (machine, mut matched) = (
                machine.expect("it is built"),
                PatternSet::new(lexicon.regexes.len()),
            );
            machine.which_overlapping_matches(
                &mut machine.create_cache(),
                &Input::new(word),
                &mut matched,
            );
            matched.iter().for_each(add);
        }
        columns[first..].sort_unstable();
    }

    /// Every regex is anchored at both ends, so only the last state tells.
    fn run(&mut self, word: &str, found: impl FnMut(PatternID)) -> Option<()> {
        let Self { automaton, cache } = self;
        let mut state = automaton
            .start_state(cache, &start::Config::new().anchored(Anchored::Yes))
            .ok()?;
        for byte in word.bytes() {
            state = automaton.next_state(cache, state, byte).ok()?;
        }
        state = automaton
            .next_eoi_state(cache, state)
            .ok()
            .filter(|state| !state.is_quit())?;
        let count = if state.is_match() {
            automaton.match_len(cache, state)
        } else {
            0
        };
        (0..count)
            .map(|nth| automaton.match_pattern(cache, state, nth))
            .for_each(found);
        Some(())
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

    #[inline]
    pub fn columns_of(
        &mut self,
        word: WordId,
        vocabulary: &Vocabulary,
        lexicon: &Lexicon,
    ) -> &[ColumnId] {
        let Some(own) = (word as usize).checked_sub(lexicon.words.len()) else {
            return &[];
        };
        if own >= self.tried.len() {
            self.tried.resize(2 * own + 32, None);
        }
        let columns = *self.tried[own].get_or_insert_with(|| {
            let (set, first) = (
                self.set.get_or_insert_with(|| RegexSet::new(lexicon)),
                self.columns.len(),
            );
            set.add_columns(vocabulary.text(word), lexicon, &mut self.columns);
            Span::new(first as u32, self.columns.len() as u32)
        });
        &self.columns[columns.range()]
    }
}
