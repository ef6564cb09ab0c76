//! Matches patterns on all positions of a few sentences at once, as operations on bits.
//!
//! [`layout`] packs the sentences into frames. A [`narrow`] frame has each column in one machine word, and a [`wide`]
//! one takes the sentences that do not fit. On either, [`walk`] follows a pattern backward to find where it starts and
//! forward to find where it ends, [`compete`] picks the winners of a block, and [`captures`] traces only those.

mod captures;
mod compete;
mod elements;
mod layout;
mod narrow;
mod near;
mod positions;
mod regexes;
mod slot;
mod test;
mod walk;
mod wide;

pub use compete::Sink;
pub use narrow::{CompiledPatterns, Narrow, Transfer};
pub use positions::{run_backward, run_forward};
pub use regexes::RegexSet;

use super::facts::Relation;
use super::limits::{Fault, Fuel};
use super::profile::Profile;
use super::tables::{Block, ColumnId, ElementId, Node, Tables, WordId};
use super::text::{Document, Vocabulary};
use super::value::Span;
use captures::Captures;
use compete::Contest;
use elements::Elements;
use layout::{Layout, Seat};
use near::Progress;
use positions::{Positions, Sparse};
use regexes::Regexes;
use rustc_hash::FxHashMap;
use slot::{ClassPositions, Slot};
use walk::{FORWARD, Frame, follow};
use wide::Wide;

/// How many machine words the frames of either kind may keep. Beyond that, they are worked out again.
const MOST_STORED: usize = 8 << 20;
/// So many operations on a wide frame count as one step.
const WIDE_STEP: i64 = 4;

/// An item's words.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub document: &'a Document,
    pub vocabulary: &'a Vocabulary,
}

/// What a frame works out its columns from.
struct Context<'a, 't> {
    tables: &'t Tables,
    compiled: CompiledPatterns,
    document: &'a Document,
    vocabulary: &'a Vocabulary,
    elements: &'a Elements,
    regexes: &'a mut Regexes,
}

impl Context<'_, '_> {
    fn regex_columns(&mut self, word: WordId) -> &[ColumnId] {
        self.regexes
            .columns_of(word, self.vocabulary, &self.tables.lexicon)
    }
}

pub struct Matcher<'t> {
    tables: &'t Tables,
    compiled: CompiledPatterns,
    layout: Layout,
    /// A narrow frame's slot is its number, of which `slot_mask` keeps the low bits.
    slots: Vec<Slot>,
    slot_mask: usize,
    classes: ClassPositions,
    /// By sentence and horizon.
    wide: FxHashMap<(u32, u32), wide::Sentence>,
    wide_stored: usize,
    elements: Elements,
    regexes: Regexes,
    /// By a test's column of starts.
    frames_with_match: FxHashMap<ColumnId, Vec<u32>>,
    captures: Captures,
    progress: Option<Progress>,
}

impl<'t> Matcher<'t> {
    pub fn new(tables: &'t Tables, compiled: CompiledPatterns) -> Self {
        let columns = tables.patterns.token_columns as usize + tables.patterns.derived.len();
        Self {
            tables,
            compiled,
            layout: Layout::default(),
            slots: Vec::new(),
            slot_mask: (1 << (MOST_STORED / columns).max(1).ilog2()) - 1,
            classes: ClassPositions::new(tables),
            wide: FxHashMap::default(),
            wide_stored: 0,
            elements: Elements::new(tables.patterns.elements.len()),
            regexes: Regexes::default(),
            frames_with_match: FxHashMap::default(),
            captures: Default::default(),
            progress: None,
        }
    }

    pub fn begin_item(&mut self, document: &Document) {
        self.layout.pack(document);
        let needed = self.layout.frames.len().min(self.slot_mask + 1);
        self.slots.resize_with(self.slots.len().max(needed), || {
            Slot::new(&self.tables.patterns)
        });
        self.slots[..needed]
            .iter_mut()
            .for_each(|slot| slot.frame = Slot::EMPTY);
        self.regexes.clear();
    }

    /// Forgets all that rests on facts.
    pub fn begin_route(&mut self) {
        self.slots
            .iter_mut()
            .take(self.layout.frames.len())
            .for_each(Slot::forget_derived);
        self.elements.clear();
        self.frames_with_match.clear();
        self.wide.clear();
        self.wide_stored = 0;
    }

    #[inline]
    pub fn has_element(&self, element: ElementId) -> bool {
        self.elements.is_ready(element)
    }

    /// A pattern can be matched once it has all its elements.
    pub fn add_element(&mut self, id: ElementId, relation: &Relation, document: &Document) {
        self.elements.gather(
            id,
            &self.tables.patterns.elements[id as usize],
            relation,
            document,
            &self.layout,
        );
    }

    #[inline]
    fn is_narrow(&self, seat: Seat, elements: &[ElementId]) -> bool {
        !seat.is_long && !self.elements.are_tangled(elements, seat.frame)
    }

    #[inline(always)]
    fn narrow<'a>(
        &'a mut self,
        frame: u32,
        Text {
            document,
            vocabulary,
        }: Text<'a>,
    ) -> (Narrow<'a, 't>, &'a Elements) {
        let Self {
            tables,
            compiled,
            ref elements,
            ref mut regexes,
            ..
        } = *self;
        let slot = &mut self.slots[frame as usize & self.slot_mask];
        if std::mem::replace(&mut slot.frame, frame) != frame {
            slot.load(
                self.layout.frames[frame as usize],
                document,
                tables,
                &mut self.classes,
            );
        }
        (
            Narrow::new(
                slot,
                Context {
                    tables,
                    compiled,
                    document,
                    vocabulary,
                    elements,
                    regexes,
                },
            ),
            elements,
        )
    }

    /// Works on the sentence of a token, for a pattern with these elements.
    #[cold]
    fn on_wide<T>(
        &mut self,
        (token, taken): (u32, &[ElementId]),
        Text {
            document,
            vocabulary,
        }: Text,
        fuel: &mut Fuel,
        work: impl FnOnce(&mut Wide<'_, 't>, &Elements) -> T,
    ) -> Result<T, Fault> {
        if self.wide_stored > MOST_STORED {
            self.wide.clear();
            self.wide_stored = 0;
        }
        taken
            .iter()
            .for_each(|&element| self.elements.sort(element));
        let Self {
            tables,
            compiled,
            ref elements,
            ref mut regexes,
            ..
        } = *self;
        let tokens = document.sentence_at(token);
        let horizon = taken.iter().fold(tokens.end, |end, &element| {
            end.max(elements.of(element).horizon(tokens))
        });
        let sentence = self.wide.entry((tokens.start, horizon)).or_default();
        let (context, steps) = (
            Context {
                tables,
                compiled,
                document,
                vocabulary,
                elements,
                regexes,
            },
            fuel.left() * WIDE_STEP,
        );
        let mut frame = Wide::new(sentence, tokens, horizon, steps, context);
        frame.progress = self.progress.take();
        let result = work(&mut frame, elements);
        self.progress = frame.progress.take();
        self.wide_stored += frame.stored;
        fuel.spend(((steps - frame.steps + WIDE_STEP - 1) / WIDE_STEP) as usize)?;
        Ok(result)
    }

    /// Hands the matches of a block to `sink`.
    pub fn find(
        &mut self,
        block: &Block,
        text: Text,
        fuel: &mut Fuel,
        profile: &mut Profile,
        sink: impl Sink,
    ) -> Result<(), Fault> {
        let mut captures = std::mem::take(&mut self.captures);
        let mut contest = Contest {
            block,
            sink,
            profile,
            captures: &mut captures,
            steps: 0,
        };
        for stretch in text.document.stretches(block.parts) {
            let mut next = stretch.start;
            while next < stretch.end {
                let seat = self.layout.seat_at(next, text.document);
                next = if self.is_narrow(seat, &block.elements) {
                    let end = self.layout.frames[seat.frame as usize]
                        .tokens
                        .end
                        .min(stretch.end);
                    let (mut frame, elements) = self.narrow(seat.frame, text);
                    contest.run(&mut frame, elements, Span::new(next, end))
                } else {
                    self.on_wide((next, &block.elements), text, fuel, |frame, elements| {
                        frame.set_limit(stretch.end);
                        contest.run(frame, elements, Span::new(next, frame.tokens().end))
                    })?
                };
                fuel.spend(std::mem::take(&mut contest.steps))?;
            }
        }
        self.captures = captures;
        Ok(())
    }

    /// How far a pattern gets from `start`, unless it matches there within the sentence.
    pub fn failure_point(
        &mut self,
        (pattern, elements): (Node, &[ElementId]),
        start: u32,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<Option<u32>, Fault> {
        let lexicon = &self.tables.lexicon;
        self.on_wide((start, elements), text, fuel, |frame, _| {
            frame
                .progress
                .get_or_insert_with(|| Progress::new(lexicon))
                .reach = Some(start);
            frame.set_limit(frame.tokens().end);
            let fails = follow::<FORWARD, _>(frame, pattern, Sparse::only(start)).is_empty();
            frame.progress.as_mut()?.reach.take().filter(|_| fails)
        })
    }
}
