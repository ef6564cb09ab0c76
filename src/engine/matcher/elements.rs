//! The facts that patterns take.

use super::layout::Layout;
use crate::engine::facts::{Relation, Row};
use crate::engine::tables::{Element, ElementId};
use crate::engine::text::Document;
use crate::engine::value::{Span, Value};

/// The facts of a narrow frame, of which no two overlap.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    /// Their first tokens, all but their last tokens, and their last tokens.
    pub first: u64,
    pub inner: u64,
    pub last: u64,
}

#[derive(Default)]
pub struct ElementFacts {
    is_ready: bool,
    /// For each frame.
    pub outlines: Vec<Outline>,
    /// The frames in which facts overlap or leave their sentence, which an outline cannot show.
    tangled: Vec<u32>,
    /// Each with where its bound columns start in `values`. Wide frames need them sorted.
    spans: Vec<(Span, u32)>,
    is_sorted: bool,
    running_on: Vec<Span>,
    values: Vec<Value>,
    /// For the first token of each fact in an outline, its place in `spans`. It is only of use until they are sorted.
    by_token: Vec<u32>,
}

impl ElementFacts {
    pub fn starting_in(&self, tokens: Span) -> impl Iterator<Item = Span> {
        let later = &self.spans[self
            .spans
            .partition_point(|fact| fact.0.start < tokens.start)..];
        later
            .iter()
            .map(|fact| fact.0)
            .take_while(move |span| span.start < tokens.end)
    }

    /// Where the facts that start in a sentence end at the latest, if any runs on past it.
    pub fn horizon(&self, sentence: Span) -> u32 {
        let later = &self.running_on[self
            .running_on
            .partition_point(|span| span.start < sentence.start)..];
        later
            .iter()
            .take_while(|span| span.start < sentence.end)
            .map(|span| span.end)
            .max()
            .unwrap_or(0)
    }

    /// The bound columns of a fact, and then those of others.
    #[inline]
    pub fn bound(&self, span: Span) -> &[Value] {
        let place = match self.is_sorted {
            true => self
                .spans
                .partition_point(|fact| fact.0.pack() < span.pack()),
            false => self.by_token[span.start as usize] as usize,
        };
        &self.values[self.spans[place].1 as usize..]
    }

    fn reset(&mut self, document: &Document, layout: &Layout) {
        (self.is_ready, self.is_sorted) = (true, false);
        self.outlines.clear();
        self.outlines
            .resize(layout.frames.len(), Outline::default());
        self.tangled.clear();
        self.spans.clear();
        self.running_on.clear();
        self.values.clear();
        self.by_token
            .resize(self.by_token.len().max(document.tokens.len()), 0);
    }

    #[inline]
    fn push(&mut self, element: &Element, row: &[Value]) {
        self.spans
            .push((Span::unpack(row[0]), self.values.len() as u32));
        element
            .bound
            .iter()
            .for_each(|&column| self.values.push(row[column]));
    }

    /// Adds a fact to its frame's outline, if it fits in.
    #[inline]
    fn outline(&mut self, span: Span, document: &Document, layout: &Layout) -> bool {
        let seat = layout.seat_at(span.start, document);
        if seat.is_long || span.end > seat.end {
            return false;
        }
        let (outline, first) = (
            &mut self.outlines[seat.frame as usize],
            1u64 << seat.position(span.start),
        );
        let last = first << (span.len() - 1);
        let fits = (outline.inner | outline.last) & (last | (last - first)) == 0;
        if fits {
            *outline = Outline {
                first: outline.first | first,
                inner: outline.inner | (last - first),
                last: outline.last | last,
            };
            self.by_token[span.start as usize] = self.spans.len() as u32;
        }
        fits
    }

    /// The usual case, which needs no order. Returns whether all facts are apart, or repeat one another.
    fn gather_apart(
        &mut self,
        element: &Element,
        relation: &Relation,
        document: &Document,
        layout: &Layout,
    ) -> bool {
        relation
            .rows()
            .filter(|row| is_element(element, row))
            .all(|row| {
                let span = Span::unpack(row[0]);
                if self.outline(span, document, layout) {
                    self.push(element, row);
                    return true;
                }
                let known = self
                    .spans
                    .get(self.by_token[span.start as usize] as usize)
                    .filter(|known| known.0 == span);
                known.is_some_and(|known| {
                    element
                        .bound
                        .iter()
                        .zip(&self.values[known.1 as usize..])
                        .all(|(&column, &value)| row[column] == value)
                })
            })
    }

    #[cold]
    fn gather_in_order(
        &mut self,
        element: &Element,
        relation: &Relation,
        document: &Document,
        layout: &Layout,
    ) {
        let mut rows: Vec<Row> = (0..relation.len())
            .filter(|&row| is_element(element, relation.row(row)))
            .collect();
        rows.sort_unstable_by_key(|&row| relation.span(row));
        let bound = |row| {
            element
                .bound
                .iter()
                .map(move |&column| relation.row(row)[column])
        };
        for rows in rows.chunk_by(|&a, &b| relation.span(a) == relation.span(b)) {
            let span = relation.span(rows[0]);
            if rows[1..]
                .iter()
                .any(|&other| bound(other).ne(bound(rows[0])))
            {
                continue;
            }
            if !self.outline(span, document, layout) {
                let seat = layout.seat_at(span.start, document);
                self.tangled.push(seat.frame);
                self.running_on
                    .extend((span.end > seat.end).then_some(span));
            }
            self.push(element, relation.row(rows[0]));
        }
        self.is_sorted = true;
    }
}

#[inline]
fn is_element(element: &Element, row: &[Value]) -> bool {
    !Span::unpack(row[0]).is_empty()
        && element
            .constants
            .iter()
            .all(|&(column, value)| row[column] == value)
}

#[derive(Default)]
pub struct Elements {
    all: Vec<ElementFacts>,
    ready: Vec<ElementId>,
    any_tangled: bool,
}

impl Elements {
    pub fn new(count: usize) -> Self {
        Self {
            all: std::iter::repeat_with(ElementFacts::default)
                .take(count)
                .collect(),
            ..Self::default()
        }
    }

    pub fn clear(&mut self) {
        self.ready
            .drain(..)
            .for_each(|element| self.all[element as usize].is_ready = false);
        self.any_tangled = false;
    }

    #[inline]
    pub fn of(&self, element: ElementId) -> &ElementFacts {
        &self.all[element as usize]
    }

    #[inline]
    pub fn is_ready(&self, element: ElementId) -> bool {
        self.of(element).is_ready
    }

    #[inline]
    pub fn are_tangled(&self, elements: &[ElementId], frame: u32) -> bool {
        self.any_tangled
            && elements
                .iter()
                .any(|&element| self.of(element).tangled.binary_search(&frame).is_ok())
    }

    pub fn sort(&mut self, element: ElementId) {
        let facts = &mut self.all[element as usize];
        if !std::mem::replace(&mut facts.is_sorted, true) {
            facts.spans.sort_unstable();
        }
    }

    pub fn gather(
        &mut self,
        id: ElementId,
        element: &Element,
        relation: &Relation,
        document: &Document,
        layout: &Layout,
    ) {
        let facts = &mut self.all[id as usize];
        facts.reset(document, layout);
        if !facts.gather_apart(element, relation, document, layout) {
            facts.reset(document, layout);
            facts.gather_in_order(element, relation, document, layout);
        }
        self.any_tangled |= !facts.tangled.is_empty();
        self.ready.push(id);
    }
}
