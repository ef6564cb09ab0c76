//! What a route has derived about one item.

pub mod belief;
pub mod history;
pub mod order;
pub mod polarity;
mod relation;
pub mod weigh;

pub use relation::{Relation, Row, Rows};

use super::tables::{Clock, RelationId, Route, Tables};
use super::value::{Polarity, Span, Value};
use history::History;

/// Text that a pattern of an `extract` block has matched.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub span: Span,
    /// The part whose polarity it takes.
    pub head: Span,
    /// Its gaps, as a range of [`Facts::gaps`].
    pub gaps: Span,
    pub read: bool,
}

/// Its memory is reused from item to item.
pub struct Facts {
    pub relations: Vec<Relation>,
    /// For the relations that hold the updates of a state or a belief.
    pub histories: Vec<History>,
    /// For each token, its shape and the relations that may start at it.
    pub marks: Vec<u64>,
    /// For each token; empty while all text is positive.
    pub polarities: Vec<Polarity>,
    /// For each token of the story, its place in the order of events; empty while that is the order of the text.
    pub times: Vec<u32>,
    pub matches: Vec<Match>,
    pub gaps: Vec<Span>,
    /// The smallest margin of each `weigh` that had evidence.
    pub margins: Vec<(RelationId, Value)>,
    pub count: usize,
}

impl Facts {
    pub fn new(tables: &Tables) -> Self {
        Self {
            relations: tables.widths.iter().map(|&width| Relation::new(width)).collect(),
            histories: tables.widths.iter().map(|_| History::default()).collect(),
            marks: Vec::new(),
            polarities: Vec::new(),
            times: Vec::new(),
            matches: Vec::new(),
            gaps: Vec::new(),
            margins: Vec::new(),
            count: 0,
        }
    }

    pub fn clear(&mut self, route: &Route) {
        if self.count > 0 {
            route.relations.iter().for_each(|&relation| self.relations[relation].clear());
        }
        self.marks.clear();
        self.polarities.clear();
        self.times.clear();
        self.matches.clear();
        self.gaps.clear();
        self.margins.clear();
        self.count = 0;
    }

    /// Adds a row that is known to be new.
    #[inline]
    pub fn push(&mut self, relation: RelationId, row: &[Value]) {
        self.relations[relation].push(row);
        self.count += 1;
    }

    #[inline]
    pub fn time(&self, position: u32, clock: Clock) -> u32 {
        match clock {
            Clock::Text => position,
            Clock::Event => self.times.get(position as usize).copied().unwrap_or(position),
        }
    }

    /// Suspended if any of the span is, else negative if any of it is.
    pub fn polarity(&self, span: Span) -> Polarity {
        self.polarities.get(span.range()).and_then(|tokens| tokens.iter().copied().max()).unwrap_or(Polarity::Positive)
    }
}
