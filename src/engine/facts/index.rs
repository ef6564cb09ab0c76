//! Finds the rows of a relation that may fit a condition. An index is built at the first lookup that needs it.

use super::Facts;
use super::relation::{NO_ROW, Relation, Row, SMALL, hash};
use crate::engine::tables::{Clock, Index, IndexId, IndexKind, Place};
use crate::engine::value::{Span, Value};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The order in which a lookup by place gives its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Any,
    /// Oldest first.
    Arrival,
    Ascending,
    Descending,
}

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    /// `at` is a row, and the next row follows.
    Run,
    /// `at` is a row, and the index has the next.
    Chain,
    /// `at` is a place in the index's list.
    Up,
    Down,
}

/// Rows that may satisfy a lookup. The caller still compares the columns. It borrows nothing, so that other relations
/// can be derived while it is walked.
#[derive(Clone, Copy)]
pub struct Rows {
    at: u32,
    end: u32,
    walk: Walk,
    index: u32,
}

impl Rows {
    #[inline]
    pub fn run(rows: std::ops::Range<Row>) -> Self {
        Self { at: rows.start, end: rows.end, walk: Walk::Run, index: 0 }
    }
}

#[derive(Default)]
pub(super) struct Built {
    /// How many rows it covers.
    covered: Row,
    /// Hashed: the row after each in its chain. Sorted: the rows in order, followed by those of the last lookup that
    /// wanted them by arrival.
    rows: Vec<Row>,
    /// The first and last row of each chain.
    buckets: Vec<(Row, Row)>,
    /// For each of the sorted rows, the hash of its key and its place.
    marks: Vec<u64>,
    longest_span: u32,
}

#[inline]
fn columns_of(row: &[Value], mut columns: u32) -> impl Iterator<Item = Value> {
    std::iter::from_fn(move || {
        let value = *row.get(columns.trailing_zeros() as usize)?;
        columns &= columns - 1;
        Some(value)
    })
}

#[inline]
fn mark(key: u32, place: u32) -> u64 {
    u64::from(key) << 32 | u64::from(place)
}

impl Built {
    fn chain(&mut self, index: &Index, relation: &Relation, size: Row) {
        if self.covered == 0 || size as usize > self.buckets.len() || index.kind != IndexKind::Hashed {
            self.rows.clear();
            self.buckets.clear();
            self.buckets.resize((2 * size as usize).next_power_of_two(), (NO_ROW, NO_ROW));
        }
        let (first_new, mask) = (self.rows.len() as Row, self.buckets.len() - 1);
        self.rows.resize(size as usize, NO_ROW);
        let mut earliest_spans = FxHashMap::<SmallVec<[Value; 4]>, Value>::default();
        for row in first_new..size {
            let values = relation.row(row);
            if let IndexKind::Distinct { columns, earliest } = index.kind {
                let span = if earliest { values[0] } else { 0 };
                let known = earliest_spans.entry(columns_of(values, columns).collect()).or_insert(Value::MAX);
                if *known <= span {
                    continue;
                }
                *known = span;
            }
            let (first, last) = &mut self.buckets[hash(columns_of(values, index.key)) as usize & mask];
            *self.rows.get_mut(*last as usize).unwrap_or(first) = row;
            *last = row;
        }
    }

    fn sort(&mut self, key: u32, place_of: impl Fn(Span) -> u32, relation: &Relation, size: Row) {
        let mark_of = |row| mark(hash(columns_of(relation.row(row), key)), place_of(relation.span(row)));
        self.longest_span = (0..size).map(|row| relation.span(row).len()).max().unwrap_or(0);
        self.rows.clear();
        self.rows.extend(0..size);
        self.marks.clear();
        self.marks.extend((0..size).map(mark_of));
        if relation.is_shuffled() || !self.marks.is_sorted() {
            self.rows.sort_unstable_by_key(|&row| (self.marks[row as usize], relation.span(row).pack(), row));
            self.marks.sort_unstable();
        }
    }
}

impl Facts<'_> {
    #[inline(always)]
    pub fn advance(&self, rows: &mut Rows) -> Option<Row> {
        let at = rows.at;
        if at == rows.end {
            return None;
        }
        let listed = || self.indexes[rows.index as usize].rows[at as usize];
        let row;
        (row, rows.at) = match rows.walk {
            Walk::Run => (at, at + 1),
            Walk::Chain => (at, listed()),
            Walk::Up => (listed(), at + 1),
            Walk::Down => (listed(), at.wrapping_sub(1)),
        };
        Some(row)
    }

    /// An index that covers the first `size` rows.
    #[inline]
    fn built(&mut self, id: IndexId, size: Row) -> &mut Built {
        if self.indexes[id].covered != size {
            self.build(id, size);
        }
        &mut self.indexes[id]
    }

    #[inline(never)]
    fn build(&mut self, id: IndexId, size: Row) {
        let (index, built) = (&self.tables.indexes[id], &mut self.indexes[id]);
        let relation = &self.relations[index.relation];
        match index.kind {
            IndexKind::Hashed | IndexKind::Distinct { .. } => built.chain(index, relation, size),
            IndexKind::Sorted(Place::Start) => built.sort(index.key, |span| span.start, relation, size),
            IndexKind::Sorted(Place::End) => built.sort(index.key, |span| span.end, relation, size),
            IndexKind::Sorted(Place::Time) => {
                built.sort(index.key, |span| self.times.of(span.start, Clock::Event), relation, size);
            }
        }
        if std::mem::replace(&mut built.covered, size) == 0 {
            self.in_use.push(id);
        }
    }

    pub(super) fn forget_indexes(&mut self) {
        self.in_use.drain(..).for_each(|id| self.indexes[id].covered = 0);
    }

    /// Of the first `size` rows, those that may have a key.
    #[inline(always)]
    pub fn with_key(&mut self, id: IndexId, size: Row, key: &[Value]) -> Rows {
        if size <= SMALL { Rows::run(0..size) } else { self.chained(id, size, hash(key.iter().copied())) }
    }

    #[inline(never)]
    fn chained(&mut self, id: IndexId, size: Row, key: u32) -> Rows {
        let buckets = &self.built(id, size).buckets;
        Rows { at: buckets[key as usize & (buckets.len() - 1)].0, end: NO_ROW, walk: Walk::Chain, index: id as u32 }
    }

    /// Those that may have a key, and a place from `first` to `last`.
    #[inline(always)]
    pub fn placed(&mut self, id: IndexId, size: Row, key: &[Value], (first, last): (u32, u32), order: Order) -> Rows {
        if size <= SMALL && matches!(order, Order::Any | Order::Arrival) {
            return Rows::run(0..size);
        }
        let key = hash(key.iter().copied());
        self.between(id, size, (mark(key, first), mark(key, last)), order)
    }

    /// Those that start in a span or at its end, in text order.
    #[inline]
    pub fn inside(&mut self, id: IndexId, size: Row, outer: Span) -> Rows {
        self.between(id, size, (outer.start.into(), outer.end.into()), Order::Ascending)
    }

    /// Those that may contain a span, in text order.
    #[inline]
    pub fn around(&mut self, id: IndexId, size: Row, inner: Span) -> Rows {
        let first = inner.end.saturating_sub(self.built(id, size).longest_span);
        self.between(id, size, (first.into(), inner.start.into()), Order::Ascending)
    }

    #[inline(never)]
    fn between(&mut self, id: IndexId, size: Row, (first, last): (u64, u64), order: Order) -> Rows {
        if size == 0 {
            return Rows::run(0..0);
        }
        let Built { marks, rows, .. } = self.built(id, size);
        let mut start = marks.partition_point(|&mark| mark < first);
        // Most ranges are short.
        let near = marks[start..].iter().take(8).take_while(|&&mark| mark <= last).count();
        let mut end = start + if near < 8 { near } else { marks[start..].partition_point(|&mark| mark <= last) };
        if order == Order::Arrival && !rows[start..end].is_sorted() {
            rows.truncate(marks.len());
            rows.extend_from_within(start..end);
            (start, end) = (marks.len(), rows.len());
            rows[start..].sort_unstable();
        }
        let (start, end, index) = (start as u32, end as u32, id as u32);
        match order {
            Order::Descending => Rows { at: end.wrapping_sub(1), end: start.wrapping_sub(1), walk: Walk::Down, index },
            _ => Rows { at: start, end, walk: Walk::Up, index },
        }
    }
}
