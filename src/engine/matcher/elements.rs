//! The facts that patterns take, in text order.

use super::layout::Layout;
use crate::engine::facts::Relation;
use crate::engine::tables::{Element, ElementId};
use crate::engine::text::Document;
use crate::engine::value::{Span, Value};

#[derive(Default)]
pub struct ElementFacts {
    is_ready: bool,
    spans: Vec<Span>,
    /// The bound columns of each.
    values: Vec<Value>,
    width: usize,
    /// The frames in which facts overlap or leave their sentence, which columns of bits cannot show.
    tangled: Vec<u32>,
    running_on: Vec<Span>,
}

impl ElementFacts {
    #[inline]
    pub fn starting_in(&self, tokens: Span) -> impl Iterator<Item = Span> {
        let later = &self.spans[self.spans.partition_point(|span| span.start < tokens.start)..];
        later.iter().copied().take_while(move |span| span.start < tokens.end)
    }

    /// Where the facts that start in a sentence end at the latest, if any runs on past it.
    pub fn horizon(&self, sentence: Span) -> u32 {
        let later = &self.running_on[self.running_on.partition_point(|span| span.start < sentence.start)..];
        later.iter().take_while(|span| span.start < sentence.end).map(|span| span.end).max().unwrap_or(0)
    }

    pub fn bound(&self, span: Span) -> &[Value] {
        &self.values[self.width * self.spans.partition_point(|known| known.pack() < span.pack())..]
    }
}

#[derive(Default)]
pub struct Elements {
    all: Vec<ElementFacts>,
    ready: Vec<ElementId>,
    any_tangled: bool,
    rows: Vec<u32>,
}

impl Elements {
    pub fn new(count: usize) -> Self {
        Self { all: std::iter::repeat_with(ElementFacts::default).take(count).collect(), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.ready.drain(..).for_each(|element| self.all[element as usize].is_ready = false);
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
        self.any_tangled && elements.iter().any(|&element| self.of(element).tangled.binary_search(&frame).is_ok())
    }

    pub fn gather(
        &mut self,
        id: ElementId,
        element: &Element,
        relation: &Relation,
        (document, layout): (&Document, &Layout),
    ) {
        let facts = &mut self.all[id as usize];
        (facts.is_ready, facts.width) = (true, element.bound.len());
        facts.spans.clear();
        facts.values.clear();
        facts.tangled.clear();
        facts.running_on.clear();
        self.ready.push(id);
        self.rows.clear();
        self.rows.extend(0..relation.len());
        if !element.constants.is_empty() {
            self.rows
                .retain(|&row| element.constants.iter().all(|&(column, value)| relation.row(row)[column] == value));
        }
        if relation.is_shuffled() {
            self.rows.sort_unstable_by_key(|&row| relation.span(row).pack());
        }
        let bound = |row| element.bound.iter().map(move |&column| relation.row(row)[column]);
        let mut furthest = 0;
        for rows in self.rows.chunk_by(|&a, &b| relation.span(a) == relation.span(b)) {
            let span = relation.span(rows[0]);
            if span.is_empty() || rows[1..].iter().any(|&other| bound(other).ne(bound(rows[0]))) {
                continue;
            }
            facts.spans.push(span);
            facts.values.extend(bound(rows[0]));
            let [first, last] = [span.start, span.end - 1].map(|token| document.tokens[token as usize].sentence);
            if span.start < furthest || first != last {
                facts.tangled.push(layout.frame_of(first));
                self.any_tangled = true;
            }
            if first == last {
                furthest = furthest.max(span.end);
            } else {
                facts.running_on.push(span);
            }
        }
    }
}
