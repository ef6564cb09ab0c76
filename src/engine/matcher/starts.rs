//! The prefilter: for each kind of token, which of some patterns can start there.

use super::kinds::KindId;
use super::{Scene, Trail};
use crate::engine::tables::State;
use crate::engine::value::Span;
use rustc_hash::FxHashMap;

const UNKNOWN: u64 = u64::MAX;
const MOST_CELLS: usize = 1 << 20;

#[derive(Default)]
pub struct Starts {
    /// For each kind, the marks at which any of the patterns can start.
    marks: Vec<u64>,
    /// For each kind, a range of `candidates`.
    ranges: Vec<Span>,
    /// A pattern's place in the list, with its own marks.
    candidates: Vec<(u32, u64)>,
}

/// The prefilters of all blocks and tests, by the number of their automata and their first entry.
#[derive(Default)]
pub struct Prefilters {
    places: FxHashMap<(usize, State), usize>,
    pub all: Vec<Starts>,
    cells: usize,
}

impl Prefilters {
    /// The place in `all`, which holds until the next call.
    #[inline]
    pub fn find(&mut self, scene: Scene, first_entry: State, kinds: usize) -> usize {
        if self.cells > MOST_CELLS {
            *self = Self::default();
        }
        let place = *self.places.entry((scene.automata.number, first_entry)).or_insert_with(|| {
            self.all.push(Starts::default());
            self.all.len() - 1
        });
        let starts = &mut self.all[place];
        if starts.marks.len() < kinds {
            self.cells += kinds - starts.marks.len();
            starts.marks.resize(kinds, UNKNOWN);
            starts.ranges.resize(kinds, Span::default());
        }
        place
    }
}

impl Starts {
    /// The `nth` candidate, if it can start at these marks.
    #[inline]
    pub fn candidate(&self, nth: usize, marks: u64) -> Option<usize> {
        let (pattern, needed) = self.candidates[nth];
        (needed & marks != 0).then_some(pattern as usize)
    }
}

impl Trail {
    /// The first position in a stretch at which a pattern may start, with the range of its candidates.
    #[inline]
    pub fn next_start(
        &mut self,
        scene: Scene,
        prefilter: usize,
        entries: impl Iterator<Item = State> + Clone,
        mut stretch: Span,
    ) -> Option<(u32, Span)> {
        loop {
            let starts = &self.prefilters.all[prefilter];
            let mut tokens = self.kinds.of_tokens[stretch.range()].iter().zip(&scene.facts.marks[stretch.range()]);
            stretch.start += tokens.position(|(&kind, marks)| starts.marks[kind as usize] & marks != 0)? as u32;
            let kind = self.kinds.of_tokens[stretch.start as usize];
            if starts.marks[kind as usize] != UNKNOWN {
                return Some((stretch.start, starts.ranges[kind as usize]));
            }
            self.learn_starts(scene, prefilter, entries.clone(), kind);
        }
    }

    #[cold]
    fn learn_starts(&mut self, scene: Scene, prefilter: usize, entries: impl Iterator<Item = State>, kind: KindId) {
        let Starts { marks, ranges, candidates } = &mut self.prefilters.all[prefilter];
        let (kind, first) = (kind as usize, candidates.len());
        let needs = entries.map(|entry| self.moves.marks_to_start(scene, entry, &self.kinds.all[kind]));
        candidates.extend((0..).zip(needs).filter(|&(_, marks)| marks != 0));
        marks[kind] = candidates[first..].iter().fold(0, |all, (_, marks)| all | marks);
        ranges[kind] = Span::new(first as u32, candidates.len() as u32);
        self.prefilters.cells += candidates.len() - first;
    }
}
