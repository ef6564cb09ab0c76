//! The memory of a narrow frame, and the columns that come straight from its tokens.

use super::layout::Extent;
use super::positions::{Positions, run_backward};
use super::walk::Loops;
use crate::engine::tables::{ClassId, ColumnId, Lexicon, Patterns, Tables, column};
use crate::engine::text::{Document, shape};

/// The column is not yet worked out.
pub const NOT_YET: u64 = 1 << 63;

pub struct Slot {
    /// The frame that it holds.
    pub frame: u32,
    pub columns: Vec<u64>,
    pub details: Details,
}

pub struct Details {
    pub extent: Extent,
    /// For each position, its token counted from the frame's first.
    pub tokens: [u8; 64],
    /// The positions of the words that the lexicon lacks, until the regexes have been tried on them.
    pub untried: u64,
    /// The derived columns that are worked out.
    pub derived: Vec<ColumnId>,
    pub loops: Loops<u64>,
}

/// The positions of each class in the frame that is being loaded.
pub struct ClassPositions(Vec<u64>);

impl ClassPositions {
    pub fn new(tables: &Tables) -> Self {
        Self(vec![0; tables.lexicon.classes.len()])
    }
}

impl Slot {
    pub const EMPTY: u32 = u32::MAX;

    pub fn new(patterns: &Patterns) -> Self {
        let (extent, derived, loops) = Default::default();
        let details = Details {
            extent,
            tokens: [0; 64],
            untried: 0,
            derived,
            loops,
        };
        let columns = vec![NOT_YET; patterns.token_columns as usize + patterns.derived.len()];
        Self {
            frame: Self::EMPTY,
            columns,
            details,
        }
    }

    /// Derived columns rest on one route's facts.
    #[inline]
    pub fn forget_derived(&mut self) {
        if !self.details.derived.is_empty() {
            self.details
                .derived
                .iter()
                .for_each(|&column| self.columns[column as usize] = NOT_YET);
            self.details.derived.clear();
        }
        self.details.loops.clear();
    }

    #[inline(never)]
    pub fn load(
        &mut self,
        extent: Extent,
        document: &Document,
        tables: &Tables,
        ClassPositions(of_class): &mut ClassPositions,
    ) {
        self.forget_derived();
        let (lexicon, details) = (&tables.lexicon, &mut self.details);
        let columns = &mut self.columns[..tables.patterns.token_columns as usize];
        columns.fill(0);
        // Each class's columns are visited once, however often its words stand in the frame.
        let (mut classes, mut class_count) = ([0; 64], 0);
        let (mut by_shape, mut line_starts, mut sentence_ends) =
            ([0; shape::LINE_START as usize], 0, 0u64);
        let (mut position, mut number) = (0, 0);
        for sentence in &document.sentences[extent.sentences.range()] {
            for token in &document.tokens[sentence.range()] {
                let (bit, positions) =
                    (1u64 << (position % 64), &mut of_class[token.class as usize]);
                classes[class_count % 64] = token.class;
                class_count += usize::from(*positions == 0);
                *positions |= bit;
                by_shape[usize::from(token.shape) % by_shape.len()] |= bit;
                line_starts |= u64::from(token.is(shape::LINE_START)) << (position % 64);
                details.tokens[position % 64] = number;
                (position, number) = (position + 1, number + 1);
            }
            let starts_line = document
                .tokens
                .get(sentence.end as usize)
                .is_some_and(|next| next.is(shape::LINE_START));
            line_starts |= u64::from(starts_line) << position;
            sentence_ends |= 1 << position;
            details.tokens[position % 64] = number;
            position += 1;
        }
        (details.extent, details.untried) = (extent, of_class[Lexicon::UNKNOWN_WORDS as usize]);
        let add = |columns: &mut [u64], class: ClassId, positions| {
            lexicon
                .columns_of(class)
                .iter()
                .for_each(|&column| columns[column as usize] |= positions);
        };
        for &class in &classes[..class_count] {
            add(
                columns,
                class,
                std::mem::take(&mut of_class[class as usize]),
            );
        }
        let phrase_starts = columns[column::STARTS_PHRASE as usize]
            & columns[column::CONTINUES_PHRASE as usize] >> 1;
        for position in phrase_starts.iter() {
            let first = extent.tokens.start + u32::from(details.tokens[position as usize]);
            let length = (sentence_ends >> position).trailing_zeros();
            let rest = &document.tokens[first as usize..(first + length) as usize];
            lexicon
                .phrases_at(rest.iter().map(|token| token.word))
                .for_each(|class| add(columns, class, 1 << position));
        }
        let of_shape = |shape: u8| by_shape[usize::from(shape)];
        let [capitals, numbers] =
            [shape::CAPITAL, shape::NUMBER].map(|kind| of_shape(shape::WORD | kind));
        let (words, punctuation) = (
            of_shape(shape::WORD) | capitals | numbers,
            of_shape(shape::PUNCTUATION),
        );
        for (column, positions) in [
            (column::ANY, words | punctuation),
            (column::WORD, words),
            (column::CAPITAL, capitals),
            (column::NUMBER, numbers),
            (column::PUNCTUATION, punctuation),
            (column::LINE_START, line_starts),
            (
                column::SENTENCE_START,
                (sentence_ends << 1 | 1) & (words | punctuation),
            ),
            (
                column::SENTENCE_END,
                run_backward(sentence_ends, punctuation),
            ),
        ] {
            columns[column as usize] = positions;
        }
    }
}
