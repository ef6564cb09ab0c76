//! The usual frame: a few sentences whose positions fit one machine word.

use super::Context;
use super::layout::{Extent, each_class};
use super::positions::{Positions, run_backward, run_forward};
use super::walk::{self, FORWARD, Frame, Loops};
use crate::engine::tables::{ClassId, ColumnId, Derived, ElementId, GroupId, Patterns, Tables, column};
use crate::engine::text::{Document, shape};

const NOT_YET: u64 = 1 << 63;

/// A group of a pattern as code.
pub type Transfer = fn(&mut Narrow, u64) -> u64;

/// A native solver's code for the groups, by their ids.
#[derive(Clone, Copy, Default)]
pub struct CompiledPatterns {
    pub forward: &'static [Option<Transfer>],
    pub backward: &'static [Option<Transfer>],
}

/// The memory of one frame.
pub struct Slot {
    /// The frame that it holds.
    pub frame: Option<u32>,
    columns: Vec<u64>,
    details: Details,
}

struct Details {
    extent: Extent,
    /// For each position, its token counted from the frame's first.
    tokens: [u8; 64],
    /// The positions of the words that the lexicon lacks, until the regexes have been tried on them.
    untried: u64,
    /// The derived columns that are worked out.
    derived: Vec<ColumnId>,
    loops: Loops<u64>,
}

/// The positions of each class in the frame that is being loaded.
pub struct ClassPositions {
    positions: Vec<u64>,
    present: Vec<ClassId>,
}

impl ClassPositions {
    pub fn new(tables: &Tables) -> Self {
        Self { positions: vec![0; tables.lexicon.classes.len()], present: Vec::new() }
    }
}

impl Slot {
    pub fn new(patterns: &Patterns) -> Self {
        let (extent, derived, loops) = Default::default();
        let details = Details { extent, tokens: [0; 64], untried: 0, derived, loops };
        Self { frame: None, columns: vec![NOT_YET; patterns.token_columns as usize + patterns.derived.len()], details }
    }

    /// Derived columns rest on one route's facts.
    pub fn forget_derived(&mut self) {
        self.details.derived.drain(..).for_each(|column| self.columns[column as usize] = NOT_YET);
        self.details.loops.clear();
    }

    #[inline(never)]
    pub fn load(&mut self, extent: Extent, document: &Document, tables: &Tables, classes: &mut ClassPositions) {
        self.forget_derived();
        let (lexicon, details) = (&tables.lexicon, &mut self.details);
        let columns = &mut self.columns[..tables.patterns.token_columns as usize];
        columns.fill(0);
        // By the shape bits up to that of a line's start.
        let mut by_shape = [0; 2 * shape::LINE_START as usize];
        let (mut position, mut sentence_ends, mut own_words) = (0, 0, 0);
        for sentence in &document.sentences[extent.sentences.range()] {
            let tokens = &document.tokens[sentence.range()];
            for (at, token) in tokens.iter().enumerate() {
                let bit = 1u64 << position;
                by_shape[usize::from(token.shape) % by_shape.len()] |= bit;
                own_words |= if token.word as usize >= lexicon.words.len() { bit } else { 0 };
                details.tokens[position % 64] = (sentence.start - extent.tokens.start + at as u32) as u8;
                each_class(&tokens[at..], lexicon, |class| {
                    let positions = &mut classes.positions[class as usize];
                    if *positions == 0 {
                        classes.present.push(class);
                    }
                    *positions |= bit;
                });
                position += 1;
            }
            details.tokens[position % 64] = (sentence.end - extent.tokens.start) as u8;
            if document.tokens.get(sentence.end as usize).is_some_and(|next| next.is(shape::LINE_START)) {
                columns[column::LINE_START as usize] |= 1 << position;
            }
            sentence_ends |= 1 << position;
            position += 1;
        }
        for class in classes.present.drain(..) {
            let positions = std::mem::take(&mut classes.positions[class as usize]);
            lexicon.columns_of(class).iter().for_each(|&column| columns[column as usize] |= positions);
        }
        for (column, shape) in super::SHAPES {
            let fitting = (0..).zip(by_shape).filter(|(bits, _)| bits & shape != 0);
            columns[column as usize] |= fitting.fold(0, |all, (_, positions)| all | positions);
        }
        let tokens = u64::range(0, position as u32 - 1) & !sentence_ends;
        columns[column::ANY as usize] = tokens;
        columns[column::SENTENCE_START as usize] = (sentence_ends << 1 | 1) & tokens;
        columns[column::SENTENCE_END as usize] = run_backward(sentence_ends, columns[column::PUNCTUATION as usize]);
        (details.extent, details.untried) = (extent, own_words);
    }
}

pub struct Narrow<'a, 't> {
    columns: &'a mut [u64],
    details: &'a mut Details,
    context: Context<'a, 't>,
}

impl<'a, 't> Narrow<'a, 't> {
    #[inline]
    pub(super) fn new(slot: &'a mut Slot, context: Context<'a, 't>) -> Self {
        Self { columns: &mut slot.columns, details: &mut slot.details, context }
    }

    /// A column that comes straight from the tokens.
    #[inline(always)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn tokens(&self, column: ColumnId) -> u64 {
        self.columns[column as usize]
    }

    /// Any column.
    #[inline(always)]
    pub fn get(&mut self, column: ColumnId) -> u64 {
        let positions = self.columns[column as usize];
        if positions & NOT_YET == 0 { positions } else { self.derive(column) }
    }

    /// Follows the facts whose three columns start with this one.
    #[inline]
    pub fn facts<const WAY: bool>(&mut self, columns: ColumnId, from: u64) -> u64 {
        let first = self.get(columns);
        let [inner, last] = [1, 2].map(|nth| self.columns[columns as usize + nth]);
        match WAY {
            FORWARD => ((from & first).wrapping_add(inner) & last) << 1,
            _ => run_backward(from >> 1 & last, inner) & first,
        }
    }

    /// Follows a group that has no code.
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn walk<const WAY: bool>(&mut self, group: GroupId, from: u64) -> u64 {
        walk::follow_group::<WAY, _>(self, group, from)
    }

    #[inline(never)]
    fn derive(&mut self, column: ColumnId) -> u64 {
        let patterns = self.patterns();
        let positions = match patterns.derived[(column - patterns.token_columns) as usize] {
            Derived::Ahead(pattern) => walk::look_ahead(self, pattern),
            Derived::Behind { pattern, long } => walk::look_behind(self, pattern, long),
            Derived::Regex(words) => self.try_regexes(words),
            Derived::Facts(element) => self.lay_out_facts(element, column),
        };
        self.columns[column as usize] = positions;
        self.details.derived.push(column);
        positions
    }

    #[inline(never)]
    fn try_regexes(&mut self, wanted: ColumnId) -> u64 {
        for position in std::mem::take(&mut self.details.untried).iter() {
            let word = self.context.document.tokens[self.token(position) as usize].word;
            self.context.regex_columns(word).iter().for_each(|&column| self.columns[column as usize] |= 1 << position);
        }
        self.columns[wanted as usize]
    }

    #[inline(never)]
    fn lay_out_facts(&mut self, element: ElementId, columns: ColumnId) -> u64 {
        let (mut first, mut inner, mut last) = (0, 0, 0);
        for span in self.context.elements.of(element).starting_in(self.details.extent.tokens) {
            let start = 1u64 << self.position(span.start);
            let end = start << (span.len() - 1);
            (first, inner, last) = (first | start, inner | (end - start), last | end);
        }
        self.columns[columns as usize + 1..][..2].copy_from_slice(&[inner, last]);
        first
    }
}

impl<'t> Frame<'t> for Narrow<'_, 't> {
    type Set = u64;
    type Column = u64;

    #[inline]
    fn patterns(&self) -> &'t Patterns {
        &self.context.tables.patterns
    }

    #[inline]
    fn all(&self) -> u64 {
        let tokens = self.columns[column::ANY as usize];
        tokens | tokens << 1
    }

    #[inline]
    fn position(&self, token: u32) -> u32 {
        let Extent { sentences, tokens } = self.details.extent;
        token - tokens.start + (self.context.document.tokens[token as usize].sentence - sentences.start)
    }

    #[inline]
    fn token(&self, position: u32) -> u32 {
        self.details.extent.tokens.start + u32::from(self.details.tokens[position as usize % 64])
    }

    #[inline(always)]
    fn column(&mut self, column: ColumnId) -> u64 {
        self.get(column)
    }

    #[inline]
    fn take_many<const WAY: bool>(&mut self, column: ColumnId, from: u64) -> u64 {
        if WAY == FORWARD { run_forward(from, self.get(column)) } else { run_backward(from, self.get(column)) }
    }

    #[inline]
    fn take_fact<const WAY: bool>(&mut self, element: ElementId, from: u64) -> u64 {
        self.facts::<WAY>(self.patterns().elements[element as usize].columns, from)
    }

    fn loops(&mut self) -> &mut Loops<u64> {
        &mut self.details.loops
    }

    #[inline(always)]
    fn compiled<const WAY: bool>(&mut self, group: GroupId, from: &u64) -> Option<u64> {
        let CompiledPatterns { forward, backward } = self.context.compiled;
        let transfer = (*if WAY == FORWARD { forward } else { backward }.get(group as usize)?)?;
        Some(transfer(self, *from))
    }
}
