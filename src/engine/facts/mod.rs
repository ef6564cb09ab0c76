//! What a route has derived about one item.

pub mod belief;
pub mod doubt;
pub mod history;
mod index;
mod order;
mod polarity;
mod relation;
pub mod weigh;

pub use index::{Chain, FEW_ROWS, Indexes, Order, Ranks, mark};
pub use relation::{Relation, Row, hash};

use super::tables::{IndexId, RelationId, Tables};
use super::value::{Polarity, Span, Value};
use history::History;
use order::Times;

/// The size of a relation that is not yet derived.
pub const PENDING: Row = Row::MAX;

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

/// Text that two patterns of a block match equally well, so that neither gets it.
#[derive(Clone, Copy, Debug)]
pub struct Tie {
    pub span: Span,
    /// The relations that the patterns fill.
    pub outputs: [RelationId; 2],
}

/// Something that the story cannot mean. The solver abstains on it.
#[derive(Clone, Copy, Debug)]
pub enum Contradiction {
    Belief(Span),
    Order(Span),
}

/// Its memory is reused from item to item.
pub struct Facts<'t> {
    tables: &'t Tables,
    pub relations: Vec<Relation>,
    /// For each relation, how many of its rows rules can read. A rule does not see those that it is adding.
    pub sizes: Vec<Row>,
    pub indexes: Indexes,
    /// For the relations that hold the updates of a state or a belief.
    histories: Vec<Option<Box<History>>>,
    /// For each token; empty while all text is positive.
    polarities: Vec<Polarity>,
    pub times: Times,
    pub matches: Vec<Match>,
    pub gaps: Vec<Span>,
    pub ties: Vec<Tie>,
    /// The smallest margin of each `weigh` that had evidence.
    pub margins: Vec<(RelationId, Value)>,
    /// The first.
    pub contradiction: Option<Contradiction>,
    pub count: usize,
    scales: weigh::Scales,
    pub steering: Option<weigh::Steering>,
}

impl<'t> Facts<'t> {
    pub fn new(tables: &'t Tables) -> Self {
        Self {
            tables,
            relations: tables.widths.iter().map(|_| Relation::default()).collect(),
            sizes: vec![PENDING; tables.widths.len()],
            indexes: Indexes::new(tables.indexes.len()),
            scales: Default::default(),
            steering: None,
            histories: tables.widths.iter().map(|_| None).collect(),
            polarities: Vec::new(),
            times: Times::default(),
            matches: Vec::new(),
            gaps: Vec::new(),
            ties: Vec::new(),
            margins: Vec::new(),
            contradiction: None,
            count: 0,
        }
    }

    /// A relation keeps its old rows until it is [opened](Self::open).
    pub fn clear(&mut self) {
        self.sizes.fill(PENDING);
        self.indexes.clear();
        self.polarities.clear();
        self.times.clear();
        self.matches.clear();
        self.gaps.clear();
        self.ties.clear();
        self.margins.clear();
        if let Some(steering) = &mut self.steering {
            steering.contests.clear();
        }
        (self.contradiction, self.count) = (None, 0);
    }

    #[inline]
    pub fn open(&mut self, relation: RelationId) {
        self.relations[relation].reset(self.tables.widths[relation]);
        self.sizes[relation] = 0;
    }

    /// Lets rules read the rows that a relation has got.
    #[inline]
    pub fn publish(&mut self, relation: RelationId) {
        self.sizes[relation] = self.relations[relation].len();
    }

    /// Its relation must be derived, or under way.
    pub fn update_index(&mut self, id: IndexId) {
        let index = &self.tables.indexes[id];
        self.indexes.update(
            id,
            index,
            (&self.relations[index.relation], self.sizes[index.relation]),
            &self.times,
        );
    }

    /// The facts that may contain a span, in text order. The index must be up to date.
    #[inline]
    pub fn around(&mut self, index: IndexId, inner: Span) -> Ranks {
        let first = inner.end.saturating_sub(self.indexes.longest_span(index));
        self.indexes
            .between(index, (first.into(), inner.start.into()), Order::Ascending)
    }

    /// Adds a row that is known to be new.
    #[inline]
    pub fn push(&mut self, relation: RelationId, row: &[Value]) {
        self.relations[relation].push(row);
        self.count += 1;
    }
}
