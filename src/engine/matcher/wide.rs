//! The frame for the rare cases: one sentence that is too long for a machine word, or whose facts overlap or run on
//! past its end. Its positions are the numbers of the tokens.

use super::Context;
use super::near::Progress;
use super::positions::{Positions, Sparse};
use super::walk::{self, FORWARD, Frame, Loops};
use crate::engine::tables::{
    ClassId, ColumnId, Derived, ElementId, GroupId, Node, Patterns, column,
};
use crate::engine::text::shape;
use crate::engine::value::Span;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The columns that are the tokens of a shape.
const SHAPES: [(ColumnId, u8); 4] = [
    (column::WORD, shape::WORD),
    (column::CAPITAL, shape::CAPITAL),
    (column::NUMBER, shape::NUMBER),
    (column::PUNCTUATION, shape::PUNCTUATION),
];

/// What is worked out for one sentence.
#[derive(Default)]
pub struct Sentence {
    classes: FxHashMap<ClassId, Sparse>,
    columns: FxHashMap<ColumnId, Arc<Sparse>>,
    /// An element's facts as `(end, start)`, in order.
    by_end: FxHashMap<ElementId, Vec<(u32, u32)>>,
    loops: Loops<Sparse>,
}

pub struct Wide<'a, 't> {
    sentence: &'a mut Sentence,
    tokens: Span,
    /// The last position: the end of the sentence, or of a fact that runs on. Past the sentence nothing can be taken.
    horizon: u32,
    limit: u32,
    context: Context<'a, 't>,
    /// The steps that are left. Once they run out, the results are void.
    pub steps: i64,
    /// How many machine words it has added to the sentence's memory.
    pub stored: usize,
    pub progress: Option<Progress>,
}

impl<'a, 't> Wide<'a, 't> {
    pub(super) fn new(
        sentence: &'a mut Sentence,
        tokens: Span,
        horizon: u32,
        steps: i64,
        context: Context<'a, 't>,
    ) -> Self {
        if sentence.classes.is_empty() {
            for at in tokens.start..tokens.end {
                let rest = &context.document.tokens[Span::new(at, tokens.end).range()];
                let phrases = context
                    .tables
                    .lexicon
                    .phrases_at(rest.iter().map(|token| token.word));
                phrases
                    .chain([rest[0].class])
                    .for_each(|class| sentence.classes.entry(class).or_default().insert(at));
            }
        }
        Self {
            sentence,
            tokens,
            horizon,
            limit: u32::MAX,
            context,
            steps,
            stored: 0,
            progress: None,
        }
    }

    pub fn tokens(&self) -> Span {
        self.tokens
    }

    fn token_column(&mut self, wanted: ColumnId) -> Sparse {
        let (Span { start, end }, tokens) = (self.tokens, &self.context.document.tokens);
        let having = |shape, positions: std::ops::Range<u32>| {
            positions
                .filter(move |&at| tokens.get(at as usize).is_some_and(|token| token.is(shape)))
        };
        match (wanted, SHAPES.iter().find(|(column, _)| *column == wanted)) {
            (column::ANY, _) => Sparse::range(start, end - 1),
            (column::SENTENCE_START, _) => Sparse::only(start),
            (column::SENTENCE_END, _) => Sparse::range(
                having(shape::WORD, start..end)
                    .next_back()
                    .map_or(start, |word| word + 1),
                self.horizon,
            ),
            (column::LINE_START, _) => having(shape::LINE_START, start..self.horizon + 1).collect(),
            (_, Some(&(_, shape))) => having(shape, start..end).collect(),
            (_, None) => {
                let is_member = |class| {
                    self.context
                        .tables
                        .lexicon
                        .columns_of(class)
                        .binary_search(&wanted)
                        .is_ok()
                };
                let members = self
                    .sentence
                    .classes
                    .iter()
                    .filter(|&(&class, _)| is_member(class));
                members.fold(Sparse::default(), |all, (_, positions)| all.or(positions))
            }
        }
    }

    fn derive(&mut self, derived: Derived) -> Sparse {
        match derived {
            Derived::Ahead(pattern) => walk::look_ahead(self, pattern),
            Derived::Behind { pattern, long } => walk::look_behind(self, pattern, long),
            Derived::Regex(words) => {
                let tokens = &self.context.document.tokens;
                let fits = |&at: &u32| {
                    self.context
                        .regex_columns(tokens[at as usize].word)
                        .contains(&words)
                };
                let own: Sparse = (self.tokens.start..self.tokens.end).filter(fits).collect();
                own.or(&self.token_column(words))
            }
        }
    }
}

impl<'t> Frame<'t> for Wide<'_, 't> {
    type Set = Sparse;
    type Column = Arc<Sparse>;

    fn patterns(&self) -> &'t Patterns {
        &self.context.tables.patterns
    }

    fn all(&self) -> Sparse {
        Sparse::range(self.tokens.start, self.horizon)
    }

    fn position(&self, token: u32) -> u32 {
        token
    }

    fn token(&self, position: u32) -> u32 {
        position
    }

    fn column(&mut self, column: ColumnId) -> Arc<Sparse> {
        if let Some(known) = self.sentence.columns.get(&column) {
            return known.clone();
        }
        // A look sees the whole sentence, whatever the pattern around it may take.
        let (limit, progress) = (self.set_limit(u32::MAX), self.progress.take());
        let positions = Arc::new(match self.patterns().derivation(column) {
            Some(derived) => self.derive(derived),
            None => self.token_column(column),
        });
        (self.limit, self.progress) = (limit, progress);
        self.stored += 12 + 2 * positions.words();
        self.sentence.columns.insert(column, positions.clone());
        positions
    }

    fn take_many<const WAY: bool>(&mut self, column: ColumnId, from: Sparse) -> Sparse {
        let tokens = self.column(column);
        let reached = if WAY == FORWARD {
            from.run_forward(&tokens, self.limit)
        } else {
            from.run_backward(&tokens)
        };
        self.steps -= reached.words() as i64 / 4;
        reached
    }

    fn take_fact<const WAY: bool>(&mut self, element: ElementId, from: Sparse) -> Sparse {
        let facts = self.context.elements.of(element);
        let mut reached: Vec<_> = if WAY == FORWARD {
            let starts = from.iter().take_while(|&start| start < self.tokens.end);
            let spans = starts.flat_map(|start| facts.starting_in(Span::new(start, start + 1)));
            spans
                .map(|span| span.end)
                .filter(|&end| end <= self.limit)
                .collect()
        } else {
            let by_end = self.sentence.by_end.entry(element).or_insert_with(|| {
                let mut by_end: Vec<_> = facts
                    .starting_in(self.tokens)
                    .map(|span| (span.end, span.start))
                    .collect();
                by_end.sort_unstable();
                by_end
            });
            let ending_at = |end| {
                let later = by_end[by_end.partition_point(|fact| fact.0 < end)..].iter();
                later
                    .take_while(move |fact| fact.0 == end)
                    .map(|fact| fact.1)
            };
            from.iter().flat_map(ending_at).collect()
        };
        self.steps -= (from.words() + reached.len() / 4) as i64;
        reached.sort_unstable();
        reached.into_iter().collect()
    }

    fn loops(&mut self) -> &mut Loops<Sparse> {
        self.stored += 8;
        &mut self.sentence.loops
    }

    fn follow_group<const WAY: bool>(&mut self, group: GroupId, from: Sparse) -> Sparse {
        walk::follow_group::<WAY, _>(self, group, from)
    }

    fn set_limit(&mut self, last: u32) -> u32 {
        std::mem::replace(&mut self.limit, last)
    }

    fn enter<const WAY: bool>(&mut self, node: Node, from: Sparse) -> Sparse {
        self.steps -= 1 + from.words() as i64 / 4;
        if let Some(progress) = &mut self.progress {
            progress.note(
                node,
                &from,
                &self.context.document.tokens[..self.tokens.end as usize],
                &self.context.tables.lexicon,
            );
        }
        match WAY {
            _ if self.steps < 0 => Sparse::default(),
            FORWARD => from.until(self.limit),
            _ => from,
        }
    }
}
