//! Finds the rows of a relation that may fit a condition. An index is built at the first lookup that needs it.
//!
//! A lookup gives a cursor that borrows nothing, so that other relations can be derived while it is walked. The caller
//! still compares the columns.

use super::order::Times;
use super::relation::{NO_ROW, Relation, Row, hash};
use crate::engine::tables::{Clock, Index, IndexId, IndexKind, Place};
use crate::engine::value::{Span, Value};
use serde::{Deserialize, Serialize};

/// Up to this size, the short cuts for long texts cost more than they save.
pub const FEW_ROWS: Row = 64;
/// Up to this size, all rows stand in one chain that is the same for every relation, so that nothing is built.
const UNHASHED: usize = 8;
/// Lies past the end of all links, so that a lookup in an index that is not up to date finds no chain.
const STALE: usize = usize::MAX / 2;

/// The order in which a lookup by place gives its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Any,
    /// Oldest first.
    Arrival,
    Ascending,
    Descending,
}

/// The rows whose key has one hash, oldest first.
#[derive(Clone, Copy)]
pub struct Chain {
    row: Row,
    next: usize,
}

/// A run of a sorted index.
#[derive(Clone, Copy)]
pub struct Ranks {
    at: u32,
    end: u32,
    step: i32,
    index: u32,
}

/// A hash table in [`Indexes::links`]: the first row of each chain, the last row of each, and the row after each row.
#[derive(Clone, Copy)]
struct Chains {
    /// It is `start` while the table is up to date.
    firsts: usize,
    start: usize,
    mask: usize,
    /// How many rows it has taken in. A sorted index keeps its count here too.
    covered: Row,
}

const UNBUILT: Chains = Chains {
    firsts: STALE,
    start: STALE,
    mask: 0,
    covered: 0,
};

/// The links start with a table of one chain for each size up to [`UNHASHED`].
const TABLE_OF_ONE: usize = 2 + UNHASHED;
const FIXED_LINKS: usize = (UNHASHED + 1) * TABLE_OF_ONE;

fn fixed_links() -> Vec<Row> {
    let table = |size: Row| {
        let rows = [0, 0].into_iter().chain(1..=UNHASHED as Row);
        rows.map(move |row| if row < size { row } else { NO_ROW })
    };
    (0..=UNHASHED as Row).flat_map(table).collect()
}

#[derive(Clone, Default)]
struct Sorted {
    /// The rows in order, followed by those of the last lookup that wanted them by arrival.
    rows: Vec<Row>,
    /// For each of the rows in order, the hash of its key and its place.
    marks: Vec<u64>,
    longest_span: u32,
}

pub struct Indexes {
    chains: Vec<Chains>,
    sorted: Vec<Sorted>,
    links: Vec<Row>,
    links_used: usize,
    /// In the order in which they were first built.
    in_use: Vec<IndexId>,
    distinct: (Relation, Vec<Value>),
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
pub fn mark(key: u32, place: u32) -> u64 {
    u64::from(key) << 32 | u64::from(place)
}

impl Indexes {
    pub fn new(count: usize) -> Self {
        let (in_use, distinct) = Default::default();
        Self {
            chains: vec![UNBUILT; count],
            sorted: vec![Sorted::default(); count],
            links: fixed_links(),
            links_used: FIXED_LINKS,
            in_use,
            distinct,
        }
    }

    pub fn clear(&mut self) {
        self.in_use
            .drain(..)
            .for_each(|id| self.chains[id] = UNBUILT);
        self.links_used = FIXED_LINKS;
    }

    pub fn in_use(&self) -> &[IndexId] {
        &self.in_use
    }

    /// Of the indexes from the `first` in use on, those for which `has_grown` holds must take in more rows.
    pub fn outdate(&mut self, first: usize, has_grown: impl Fn(IndexId) -> bool) {
        self.in_use[first..]
            .iter()
            .filter(|&&id| has_grown(id))
            .for_each(|&id| self.chains[id].firsts = STALE);
    }

    #[inline]
    pub fn is_up_to_date(&self, id: IndexId) -> bool {
        self.chains[id].firsts != STALE
    }

    /// Takes in the relation's first `size` rows.
    pub fn update(
        &mut self,
        id: IndexId,
        index: &Index,
        (relation, size): (&Relation, Row),
        times: &Times,
    ) {
        if self.chains[id].start == STALE {
            self.in_use.push(id);
        }
        let IndexKind::Sorted(place) = index.kind else {
            return self.chain(id, index, relation, size);
        };
        let place_of = |span: Span| match place {
            Place::Start => span.start,
            Place::End => span.end,
            Place::Time => times.of(span.start, Clock::Event),
        };
        self.sorted[id].sort(index.key, place_of, relation, size);
        self.chains[id] = Chains {
            firsts: 0,
            start: 0,
            mask: 1,
            covered: size,
        };
    }

    fn chain(&mut self, id: IndexId, index: &Index, relation: &Relation, size: Row) {
        let chains = &mut self.chains[id];
        if size as usize <= UNHASHED {
            let start = size as usize * TABLE_OF_ONE;
            *chains = Chains {
                firsts: start,
                start,
                ..UNBUILT
            };
            return;
        } else if size as usize >= chains.mask {
            let buckets = (2 * size as usize).max(8).next_power_of_two();
            *chains = Chains {
                start: self.links_used,
                mask: buckets - 1,
                ..UNBUILT
            };
            self.links_used += 3 * buckets;
            self.links
                .resize(self.links.len().max(self.links_used), NO_ROW);
            self.links[chains.start..][..buckets].fill(NO_ROW);
        }
        let (buckets, new_rows) = (chains.mask + 1, chains.covered..size);
        (chains.firsts, chains.covered) = (chains.start, size);
        let links = &mut self.links[chains.start..][..3 * buckets];
        let mut link = |row: Row, key: u32| {
            let first = key as usize & (buckets - 1);
            let before = if links[first] == NO_ROW {
                first
            } else {
                2 * buckets + links[buckets + first] as usize
            };
            (
                links[before],
                links[buckets + first],
                links[2 * buckets + row as usize],
            ) = (row, row, NO_ROW);
        };
        let key_of = |row| hash(columns_of(relation.row(row), index.key));
        match index.kind {
            IndexKind::Distinct { columns, earliest } if size > FEW_ROWS => {
                let (seen, earliest_spans) = &mut self.distinct;
                seen.reset(columns.count_ones() as usize);
                earliest_spans.clear();
                for row in new_rows {
                    let values: smallvec::SmallVec<[_; 8]> =
                        columns_of(relation.row(row), columns).collect();
                    let ((nth, is_new), span) = (seen.insert(&values), relation.row(row)[0]);
                    earliest_spans.extend(is_new.then_some(span));
                    if is_new || (earliest && span < earliest_spans[nth as usize]) {
                        earliest_spans[nth as usize] = span;
                        link(row, key_of(row));
                    }
                }
            }
            _ if index.key.is_power_of_two() => {
                new_rows.for_each(|row| {
                    link(row, hash([relation.cell(row, index.key.ilog2() as usize)]))
                });
            }
            _ => new_rows.for_each(|row| link(row, key_of(row))),
        }
    }

    /// `None` unless the index is up to date.
    #[inline(always)]
    pub fn with_key(&self, id: IndexId, key: u32) -> Option<Chain> {
        let chains = &self.chains[id];
        let row = *self
            .links
            .get(chains.firsts + (key as usize & chains.mask))?;
        Some(Chain {
            row,
            next: chains.firsts + 2 * chains.mask + 2,
        })
    }

    #[inline(always)]
    pub fn next_chained(&self, chain: &mut Chain) -> Option<Row> {
        let row = Some(chain.row).filter(|&row| row != NO_ROW)?;
        chain.row = self.links[chain.next + row as usize];
        Some(row)
    }

    #[inline]
    pub fn longest_span(&self, id: IndexId) -> u32 {
        self.sorted[id].longest_span
    }

    /// The rows whose [`mark`] lies from `first` to `last`.
    #[inline]
    pub fn between(&mut self, id: IndexId, (first, last): (u64, u64), order: Order) -> Ranks {
        let Sorted { marks, rows, .. } = &mut self.sorted[id];
        let mut start = marks.partition_point(|&mark| mark < first);
        // Most ranges are short.
        let near = marks[start..]
            .iter()
            .take(8)
            .take_while(|&&mark| mark <= last)
            .count();
        let mut end = start
            + if near < 8 {
                near
            } else {
                marks[start..].partition_point(|&mark| mark <= last)
            };
        if order == Order::Arrival && !rows[start..end].is_sorted() {
            rows.truncate(marks.len());
            rows.extend_from_within(start..end);
            (start, end) = (marks.len(), rows.len());
            rows[start..].sort_unstable();
        }
        let (start, end, index) = (start as u32, end as u32, id as u32);
        match order {
            Order::Descending => Ranks {
                at: end.wrapping_sub(1),
                end: start.wrapping_sub(1),
                step: -1,
                index,
            },
            _ => Ranks {
                at: start,
                end,
                step: 1,
                index,
            },
        }
    }

    #[inline(always)]
    pub fn next_ranked(&self, ranks: &mut Ranks) -> Option<Row> {
        let at = Some(ranks.at).filter(|&at| at != ranks.end)?;
        ranks.at = at.wrapping_add_signed(ranks.step);
        Some(self.sorted[ranks.index as usize].rows[at as usize])
    }
}

impl Sorted {
    fn sort(&mut self, key: u32, place_of: impl Fn(Span) -> u32, relation: &Relation, size: Row) {
        let mut longest = 0;
        let mark_of = |row| {
            longest = relation.span(row).len().max(longest);
            mark(
                if key == 0 {
                    0
                } else {
                    hash(columns_of(relation.row(row), key))
                },
                place_of(relation.span(row)),
            )
        };
        self.marks.clear();
        self.marks.extend((0..size).map(mark_of));
        self.longest_span = longest;
        self.rows.clear();
        self.rows.extend(0..size);
        if relation.is_shuffled() || !self.marks.is_sorted() {
            self.rows.sort_unstable_by_key(|&row| {
                (self.marks[row as usize], relation.cell(row, 0), row)
            });
            self.marks.sort_unstable();
        }
    }
}
