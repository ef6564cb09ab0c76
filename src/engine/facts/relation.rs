//! A set of rows in the order of their arrival. Most relations of an item hold a handful, or get their rows in text
//! order, so a hash table is built only for one that has outgrown both.

use crate::engine::value::{MIX, Span, Value};

/// The number of a row in its relation.
pub type Row = u32;

/// Up to this size, looking at every row is the fastest way to find one.
const SMALL: Row = 12;
pub(super) const NO_ROW: Row = Row::MAX;

#[inline]
pub fn hash(values: impl IntoIterator<Item = Value>) -> u32 {
    let mix = |hash: u64, value| (hash.rotate_left(26) ^ value as u64).wrapping_mul(MIX);
    (values.into_iter().fold(0, mix) >> 32) as u32
}

#[derive(Default)]
pub struct Relation {
    width: usize,
    len: Row,
    cells: Vec<Value>,
    /// The greatest first column, and whether a smaller one has come after it.
    greatest: Value,
    shuffled: bool,
    /// An open hash table of the first `hashed` rows.
    slots: Vec<Row>,
    hashed: Row,
}

#[inline(always)]
fn same(a: &[Value], b: &[Value]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

impl Relation {
    #[inline]
    pub(in crate::engine) fn reset(&mut self, width: usize) {
        (
            self.width,
            self.len,
            self.greatest,
            self.shuffled,
            self.hashed,
        ) = (width, 0, Value::MIN, false, 0);
        self.cells.clear();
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

    /// Whether rows have arrived out of the order of their first column.
    pub(in crate::engine) fn is_shuffled(&self) -> bool {
        self.shuffled
    }

    #[inline]
    pub fn row(&self, row: Row) -> &[Value] {
        self.row_of_width(row, self.width)
    }

    /// Generated code knows the width.
    #[inline(always)]
    pub(in crate::engine) fn row_of_width(&self, row: Row, width: usize) -> &[Value] {
        &self.cells[row as usize * width..row as usize * width + width]
    }

    #[inline]
    pub(in crate::engine) fn cell(&self, row: Row, column: usize) -> Value {
        self.cells[row as usize * self.width + column]
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = &[Value]> {
        (0..self.len).map(|row| self.row(row))
    }

    /// The span of a fact, which is its first column.
    #[inline]
    pub fn span(&self, row: Row) -> Span {
        Span::unpack(self.cells[row as usize * self.width])
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        (0..self.len).map(|row| self.span(row))
    }

    /// Adds a row that is known to be new.
    #[inline(always)]
    pub(in crate::engine) fn push(&mut self, values: &[Value]) {
        if let Some(&first) = values.first() {
            self.shuffled |= first < self.greatest;
            self.greatest = self.greatest.max(first);
        }
        self.cells.extend_from_slice(values);
        self.len += 1;
    }

    /// The same, for a row in two parts.
    #[inline(always)]
    pub(in crate::engine) fn push_parts(
        &mut self,
        first: &[Value],
        rest: impl Iterator<Item = Value>,
    ) {
        self.push(first);
        rest.for_each(|value| self.cells.push(value));
    }

    /// Adds a row unless it is there. Returns its number, and whether it is new.
    #[inline(always)]
    pub(in crate::engine) fn insert(&mut self, values: &[Value]) -> (Row, bool) {
        if values.first().is_none_or(|&first| first <= self.greatest) {
            match self.probe(values) {
                Ok(row) => return (row, false),
                Err(Some(slot)) if 2 * (self.len as usize) < self.slots.len() => {
                    (self.slots[slot], self.hashed) = (self.len, self.len + 1)
                }
                Err(_) => {}
            }
        }
        self.push(values);
        (self.len - 1, true)
    }

    #[inline(always)]
    pub(in crate::engine) fn find(&mut self, values: &[Value]) -> Option<Row> {
        self.probe(values).ok()
    }

    /// The row with these values, or else its slot if there is a hash table.
    #[inline(always)]
    fn probe(&mut self, values: &[Value]) -> Result<Row, Option<usize>> {
        if values.is_empty() {
            return if self.len > 0 { Ok(0) } else { Err(None) };
        } else if self.len <= SMALL {
            return self
                .cells
                .chunks_exact(values.len())
                .position(|row| same(row, values))
                .map(|row| row as Row)
                .ok_or(None);
        }
        if self.hashed < self.len {
            self.hash_rows();
        }
        let mut slot = hash(values.iter().copied()) as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] {
                NO_ROW => return Err(Some(slot)),
                row if same(self.row_of_width(row, values.len()), values) => return Ok(row),
                _ => slot += 1,
            }
        }
    }

    #[inline(never)]
    fn hash_rows(&mut self) {
        if self.hashed == 0 || 2 * self.len as usize > self.slots.len() {
            self.slots.clear();
            self.slots
                .resize((4 * self.len as usize).max(128).next_power_of_two(), NO_ROW);
            self.hashed = 0;
        }
        let mask = self.slots.len() - 1;
        for row in self.hashed..self.len {
            let mut slot = hash(self.row(row).iter().copied()) as usize & mask;
            while self.slots[slot] != NO_ROW {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = row;
        }
        self.hashed = self.len;
    }
}
