//! A set of rows in the order of their arrival. Most relations of an item hold a handful, so indexes are built only
//! once a relation outgrows a linear scan.

use crate::engine::tables::Index;
use crate::engine::value::{Span, Value};
use std::ops::Range;

/// The number of a row in its relation.
pub type Row = u32;

const SMALL: Row = 12;
const NO_ROW: Row = Row::MAX;

#[inline]
fn hash(values: impl IntoIterator<Item = Value>) -> usize {
    let mix = |hash: u64, value| (hash.rotate_left(26) ^ value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (values.into_iter().fold(0, mix) >> 32) as usize
}

/// Rows chained by the hash of some of their columns, oldest first.
#[derive(Default)]
struct Chains {
    columns: u32,
    /// The first and last row of each chain.
    buckets: Vec<(Row, Row)>,
    next: Vec<Row>,
}

#[derive(Default)]
pub struct Relation {
    width: usize,
    len: Row,
    cells: Vec<Value>,
    /// Whether rows have arrived out of the order of their first column. Facts mostly arrive in text order.
    shuffled: bool,
    chains: Vec<Chains>,
    /// The rows in the order of their spans, if they are shuffled.
    by_span: Vec<Row>,
    spans_indexed: Row,
    longest_span: u32,
}

/// Rows that may satisfy a lookup. The caller still compares the columns.
#[derive(Clone)]
pub enum Rows<'a> {
    Run(Range<Row>),
    Listed(std::slice::Iter<'a, Row>),
    Chained(Row, &'a [Row]),
}

impl Rows<'_> {
    /// What it costs to walk them. Chains count as free: their length depends on ids, which differ between threads.
    #[inline]
    pub fn cost(&self) -> usize {
        match self {
            Self::Run(rows) => rows.len(),
            Self::Listed(rows) => rows.len(),
            Self::Chained(..) => 0,
        }
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    #[inline]
    fn next(&mut self) -> Option<Row> {
        match self {
            Self::Run(rows) => rows.next(),
            Self::Listed(rows) => rows.next().copied(),
            Self::Chained(row, next) => next.get(*row as usize).map(|&following| std::mem::replace(row, following)),
        }
    }
}

impl Relation {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.len > 0 {
            (self.len, self.shuffled, self.spans_indexed, self.longest_span) = (0, false, 0, 0);
            self.cells.clear();
            self.chains.iter_mut().for_each(|chains| chains.next.clear());
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn len(&self) -> Row {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn row(&self, row: Row) -> &[Value] {
        &self.cells[row as usize * self.width..][..self.width]
    }

    /// For generated code, which knows the width.
    #[inline(always)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn fixed_row<const WIDTH: usize>(&self, row: Row) -> &[Value; WIDTH] {
        self.cells[row as usize * WIDTH..].first_chunk().expect("the row exists")
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Value]> {
        (0..self.len).map(|row| self.row(row))
    }

    /// The span of a fact, which is its first column.
    #[inline]
    pub fn span(&self, row: Row) -> Span {
        Span::unpack(self.cells[row as usize * self.width])
    }

    /// Adds a row that is known to be new.
    #[inline]
    pub fn push(&mut self, values: &[Value]) {
        self.shuffled |= self.len > 0 && values.first() < self.row(self.len - 1).first();
        self.cells.extend_from_slice(values);
        self.len += 1;
    }

    /// Adds a row unless it is there. Returns its number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, values: &[Value]) -> (Row, bool) {
        let in_order = self.len == 0 || (!self.shuffled && values.first() > self.row(self.len - 1).first());
        if !in_order {
            self.prepare(Index::Columns(self.all_columns()));
            if let Some(row) = self.find(values) {
                return (row, false);
            }
        }
        self.push(values);
        (self.len - 1, true)
    }

    pub fn all_columns(&self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    /// Needs the index on all columns.
    #[inline]
    pub fn find(&self, values: &[Value]) -> Option<Row> {
        let same = |row: &Row| self.row(*row).iter().zip(values).all(|(a, b)| a == b);
        self.with(self.all_columns(), values.iter().copied()).find(same)
    }

    /// Brings an index up to date.
    #[inline]
    pub fn prepare(&mut self, index: Index) {
        match index {
            Index::Columns(columns) if self.len > SMALL => self.index_columns(columns),
            Index::Spans if self.spans_indexed < self.len => self.index_spans(),
            _ => {}
        }
    }

    fn index_columns(&mut self, columns: u32) {
        let at = self.chains.iter().position(|chains| chains.columns == columns).unwrap_or_else(|| {
            self.chains.push(Chains { columns, ..Chains::default() });
            self.chains.len() - 1
        });
        let Chains { buckets, next, .. } = &mut self.chains[at];
        if next.is_empty() || self.len as usize > buckets.len() {
            next.clear();
            buckets.clear();
            buckets.resize((self.len as usize * 2).next_power_of_two(), (NO_ROW, NO_ROW));
        }
        let mask = buckets.len() - 1;
        for row in next.len() as Row..self.len {
            let values = self.cells[row as usize * self.width..][..self.width].iter().enumerate();
            let key = values.filter(|(column, _)| columns >> column & 1 != 0).map(|(_, &value)| value);
            let (first, last) = &mut buckets[hash(key) & mask];
            *next.get_mut(*last as usize).unwrap_or(first) = row;
            *last = row;
            next.push(NO_ROW);
        }
    }

    fn index_spans(&mut self) {
        let longest = (self.spans_indexed..self.len).map(|row| self.span(row).len()).max().unwrap_or(0);
        self.longest_span = self.longest_span.max(longest);
        self.spans_indexed = self.len;
        if self.shuffled {
            let Self { by_span, cells, width, len, .. } = self;
            by_span.clear();
            by_span.extend(0..*len);
            by_span.sort_by_key(|&row| cells[row as usize * *width]);
        }
    }

    /// The rows that may hold `key` in `columns`. Needs that index.
    #[inline]
    pub fn with(&self, columns: u32, key: impl IntoIterator<Item = Value>) -> Rows<'_> {
        if self.len <= SMALL {
            return Rows::Run(0..self.len);
        }
        let chains = self.chains.iter().find(|chains| chains.columns == columns).expect("the index is prepared");
        Rows::Chained(chains.buckets[hash(key) & (chains.buckets.len() - 1)].0, &chains.next)
    }

    /// The rows whose span starts from `first` to `last`, in text order. Needs the index on spans.
    #[inline]
    pub fn starting(&self, first: u32, last: u32) -> Rows<'_> {
        let start_at = |rank: Row| self.span(if self.shuffled { self.by_span[rank as usize] } else { rank }).start;
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = (low + high) / 2;
            if start_at(middle) < first { low = middle + 1 } else { high = middle }
        }
        while high < self.len && start_at(high) <= last {
            high += 1;
        }
        if self.shuffled {
            Rows::Listed(self.by_span[low as usize..high as usize].iter())
        } else {
            Rows::Run(low..high)
        }
    }

    /// The rows whose span may contain `inner`. Needs the index on spans.
    #[inline]
    pub fn around(&self, inner: Span) -> Rows<'_> {
        self.starting(inner.end.saturating_sub(self.longest_span), inner.start)
    }
}
