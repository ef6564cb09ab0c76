//! Sets of positions, as bits: one machine word for a few sentences, or a list of words for a sentence of any length.

use smallvec::SmallVec;

pub trait Positions: Clone + Default {
    fn only(position: u32) -> Self;
    /// Both ends included.
    fn range(first: u32, last: u32) -> Self;
    fn is_empty(&self) -> bool;
    fn is_single(&self) -> bool;
    fn contains(&self, position: u32) -> bool;
    fn first_from(&self, position: u32) -> Option<u32>;
    fn last(&self) -> Option<u32>;
    fn or(self, other: &Self) -> Self;
    fn and(&self, other: &Self) -> Self;
    fn without(&self, other: &Self) -> Self;
    fn later(self, tokens: u32) -> Self;
    fn earlier(self, tokens: u32) -> Self;

    fn iter(&self) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_from(0), |&position| {
            self.first_from(position + 1)
        })
    }
}

/// Adds the positions that any number of tokens of `column` lead to. An addition's carry runs along them.
#[inline(always)]
pub fn run_forward(from: u64, column: u64) -> u64 {
    from | ((from & column).wrapping_add(column) ^ column)
}

/// Adds the positions from which any number of tokens of `column` lead to `to`, doubling the stride in each round.
#[inline]
pub fn run_backward(mut to: u64, mut column: u64) -> u64 {
    if to >> 1 & column & !to != 0 {
        for stride in [1, 2, 4, 8, 16, 32] {
            to |= to >> stride & column;
            column &= column >> stride;
        }
    }
    to
}

impl Positions for u64 {
    #[inline]
    fn only(position: u32) -> Self {
        1 << position
    }

    #[inline]
    fn range(first: u32, last: u32) -> Self {
        u64::MAX << first & u64::MAX >> (63 - last.min(63))
    }

    #[inline]
    fn is_empty(&self) -> bool {
        *self == 0
    }

    #[inline]
    fn is_single(&self) -> bool {
        self.is_power_of_two()
    }

    #[inline]
    fn contains(&self, position: u32) -> bool {
        self >> position & 1 != 0
    }

    #[inline]
    fn first_from(&self, position: u32) -> Option<u32> {
        self.checked_shr(position)
            .filter(|&rest| rest != 0)
            .map(|rest| position + rest.trailing_zeros())
    }

    #[inline]
    fn last(&self) -> Option<u32> {
        self.checked_ilog2()
    }

    #[inline]
    fn or(self, other: &Self) -> Self {
        self | other
    }

    #[inline]
    fn and(&self, other: &Self) -> Self {
        self & other
    }

    #[inline]
    fn without(&self, other: &Self) -> Self {
        self & !other
    }

    #[inline]
    fn later(self, tokens: u32) -> Self {
        self.unbounded_shl(tokens)
    }

    #[inline]
    fn earlier(self, tokens: u32) -> Self {
        self.unbounded_shr(tokens)
    }
}

/// The words that are not zero, each with its number, in order. An operation costs what its smaller side has.
#[derive(Clone, Debug, Default)]
pub struct Sparse(SmallVec<[(u32, u64); 2]>);

impl Sparse {
    pub fn words(&self) -> usize {
        self.0.len()
    }

    fn word(&self, number: u32) -> u64 {
        self.0
            .binary_search_by_key(&number, |word| word.0)
            .map_or(0, |at| self.0[at].1)
    }

    fn add(&mut self, number: u32, bits: u64) {
        match self.0.last() {
            _ if bits == 0 => {}
            Some(last) if last.0 >= number => {
                match self.0.binary_search_by_key(&number, |word| word.0) {
                    Ok(at) => self.0[at].1 |= bits,
                    Err(at) => self.0.insert(at, (number, bits)),
                }
            }
            _ => self.0.push((number, bits)),
        }
    }

    pub fn insert(&mut self, position: u32) {
        self.add(position / 64, 1 << (position % 64));
    }

    fn from_words(words: impl Iterator<Item = (u32, u64)>) -> Self {
        let mut set = Self::default();
        words.for_each(|(number, bits)| set.add(number, bits));
        set
    }

    pub fn until(mut self, last: u32) -> Self {
        self.0
            .truncate(self.0.partition_point(|word| word.0 <= last / 64));
        if let Some((number, bits)) = self.0.pop() {
            self.add(
                number,
                if number == last / 64 {
                    bits & u64::range(0, last % 64)
                } else {
                    bits
                },
            );
        }
        self
    }

    /// See [`run_forward`]. It goes no further than `last`.
    pub fn run_forward(&self, column: &Self, last: u32) -> Self {
        let (mut reached, mut next) = (Self::default(), 0);
        for &(first, _) in &self.0 {
            let mut carry = 0;
            for number in first.max(next)..=last / 64 {
                if number > first && carry == 0 {
                    break;
                }
                let tokens = column.word(number);
                let bits = run_forward(self.word(number) | carry, tokens);
                reached.add(number, bits);
                (carry, next) = ((bits & tokens) >> 63, number + 1);
            }
        }
        reached.until(last)
    }

    /// See [`run_backward`].
    pub fn run_backward(&self, column: &Self) -> Self {
        let (mut reached, mut done) = (Self::default(), u32::MAX);
        for &(last, _) in self.0.iter().rev() {
            let mut carry = 0;
            for number in (0..=last).rev().take_while(move |_| last < done) {
                let tokens = column.word(number);
                let bits = run_backward(self.word(number) | carry << 63 & tokens, tokens);
                reached.0.extend((bits != 0).then_some((number, bits)));
                (carry, done) = (bits & 1, number);
                if carry == 0 {
                    break;
                }
            }
        }
        reached.0.reverse();
        reached
    }
}

impl FromIterator<u32> for Sparse {
    fn from_iter<T: IntoIterator<Item = u32>>(positions: T) -> Self {
        let mut set = Self::default();
        positions
            .into_iter()
            .for_each(|position| set.insert(position));
        set
    }
}

impl Positions for Sparse {
    fn only(position: u32) -> Self {
        Self::range(position, position)
    }

    fn range(first: u32, last: u32) -> Self {
        let bits = |number: u32| u64::range(first.saturating_sub(64 * number), last - 64 * number);
        Self::from_words((first / 64..=last / 64).map(|number| (number, bits(number))))
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn is_single(&self) -> bool {
        matches!(self.0[..], [(_, bits)] if bits.is_single())
    }

    fn contains(&self, position: u32) -> bool {
        self.word(position / 64).contains(position % 64)
    }

    fn first_from(&self, position: u32) -> Option<u32> {
        let mut words = self.0[self.0.partition_point(|word| word.0 < position / 64)..].iter();
        words.find_map(|(number, bits)| {
            Some(64 * number + bits.first_from(position.saturating_sub(64 * number))?)
        })
    }

    fn last(&self) -> Option<u32> {
        self.0
            .last()
            .map(|(number, bits)| 64 * number + bits.ilog2())
    }

    fn or(mut self, other: &Self) -> Self {
        if other.words() <= 4 {
            other
                .0
                .iter()
                .for_each(|&(number, bits)| self.add(number, bits));
            return self;
        }
        self.0.extend_from_slice(&other.0);
        // The sort merges the two runs.
        self.0.sort_by_key(|word| word.0);
        Self::from_words(self.0.into_iter())
    }

    fn and(&self, other: &Self) -> Self {
        let (few, many) = if self.words() <= other.words() {
            (self, other)
        } else {
            (other, self)
        };
        Self::from_words(
            few.0
                .iter()
                .map(|&(number, bits)| (number, bits & many.word(number))),
        )
    }

    fn without(&self, other: &Self) -> Self {
        Self::from_words(
            self.0
                .iter()
                .map(|&(number, bits)| (number, bits & !other.word(number))),
        )
    }

    fn later(self, tokens: u32) -> Self {
        Self::from_words(self.0.into_iter().flat_map(|(number, bits)| {
            let (number, both) = (number + tokens / 64, u128::from(bits) << (tokens % 64));
            [(number, both as u64), (number + 1, (both >> 64) as u64)]
        }))
    }

    fn earlier(self, tokens: u32) -> Self {
        let words = self.0.into_iter().flat_map(|(number, bits)| {
            let both = u128::from(bits) << 64 >> (tokens % 64);
            [(1, both as u64), (0, (both >> 64) as u64)]
                .map(|(below, bits)| Some((number.checked_sub(tokens / 64 + below)?, bits)))
        });
        Self::from_words(words.flatten())
    }
}
