//! The one machine word that holds every value of the language. Types are checked at compile time, so it has no tag.

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A number in thousandths, a packed [`Span`], or the id of an interned text or list.
pub type Value = i64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Number,
    Text,
    Span,
    List(Box<Type>),
}

/// The number 1. Arithmetic is fixed-point, so that results are the same on every machine.
pub const ONE: Value = 1000;

/// Writes a number without trailing zeros.
pub fn format_number(number: Value) -> String {
    let sign = if number < 0 { "-" } else { "" };
    let (whole, fraction) = ((number / ONE).unsigned_abs(), (number % ONE).unsigned_abs());
    format!("{sign}{whole}.{fraction:03}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// Reads digits with at most three decimals.
pub fn parse_number(text: &str) -> Option<Value> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if whole.is_empty()
        || fraction.len() > 3
        || !whole
            .bytes()
            .chain(fraction.bytes())
            .all(|b| b.is_ascii_digit())
    {
        return None;
    }
    format!("{whole}{fraction:0<3}").parse().ok()
}

/// A run of an item's tokens, `end` excluded.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    /// Packed spans order by their start, and then by their end.
    pub const fn pack(self) -> Value {
        (self.start as Value) << 32 | self.end as Value
    }

    pub const fn unpack(value: Value) -> Self {
        Self {
            start: (value >> 32) as u32,
            end: value as u32,
        }
    }

    pub const fn len(self) -> u32 {
        self.end - self.start
    }

    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub const fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Whether text is asserted, denied, or only entertained. The discriminants are the ids of their names as texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Polarity {
    Positive,
    Negative,
    Suspended,
}

impl Polarity {
    pub const ALL: [(Self, &str); 3] = [
        (Self::Positive, "positive"),
        (Self::Negative, "negative"),
        (Self::Suspended, "suspended"),
    ];
}

/// A multiplier that spreads the bits of a value, for hashing.
pub(super) const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// The lists of one item. Equal lists get the same id, so they compare like any other value.
#[derive(Default)]
pub struct Lists {
    cells: Vec<Value>,
    ids: HashTable<Value>,
}

impl Lists {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.ids.clear();
    }

    #[inline]
    pub fn get(&self, list: Value) -> &[Value] {
        &self.cells[Span::unpack(list).range()]
    }

    #[inline]
    pub fn intern(&mut self, items: &[Value]) -> Value {
        if items.is_empty() {
            Span::default().pack()
        } else {
            self.intern_items(items)
        }
    }

    fn intern_items(&mut self, items: &[Value]) -> Value {
        let Self { cells, ids } = self;
        let hash = |items: &[Value]| {
            items.iter().fold(1, |hash: u64, &item| {
                (hash ^ item as u64).wrapping_mul(MIX).rotate_left(26)
            })
        };
        let is_same = |&id: &Value| cells[Span::unpack(id).range()].iter().eq(items);
        let new = Span::new(cells.len() as u32, (cells.len() + items.len()) as u32).pack();
        let id = *ids
            .entry(hash(items), is_same, |&id| {
                hash(&cells[Span::unpack(id).range()])
            })
            .or_insert(new)
            .get();
        if id == new {
            items.iter().for_each(|&item| cells.push(item));
        }
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_printing() {
        for text in ["0", "10", "0.5", "12.034", "100.1"] {
            assert_eq!(format_number(parse_number(text).unwrap()), text);
        }
        assert_eq!(format_number(-250), "-0.25");
        assert_eq!(parse_number("0.0001"), None);
        assert_eq!(parse_number("99999999999999999999"), None);
    }
}
