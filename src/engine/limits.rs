//! What one item may cost. The limits count tokens, facts and steps, never time, so every back end stops alike.

pub const ITEM_BYTES: usize = 4 << 20;
/// A JSON document is read whole. JSON Lines and tables stream, and have no such limit.
pub const DOCUMENT_BYTES: usize = 256 << 20;
pub const OPTIONS: usize = 1000;
pub const TOKENS: usize = 200_000;
pub const FACTS: usize = 2_000_000;
/// Rows joined, patterns tried and list cells built.
pub const STEPS: i64 = 50_000_000;

/// Why the rules could not finish on an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the item is larger than the limit of {ITEM_BYTES} bytes")]
    Bytes,
    #[error("the item has more than the limit of {OPTIONS} options")]
    Options,
    #[error("the item has more than the limit of {TOKENS} tokens")]
    Tokens,
    #[error("the rules derived more than the limit of {FACTS} facts")]
    Facts,
    #[error("the rules took more than the limit of {STEPS} steps")]
    Steps,
    #[error("a number in the rules overflowed or was divided by zero")]
    Arithmetic,
}

impl Fault {
    /// Whether the item is sound, and only too much work for the rules.
    pub fn is_work_limit(self) -> bool {
        matches!(self, Self::Facts | Self::Steps)
    }
}

/// The steps that an item has left.
#[derive(Default)]
pub struct Fuel(i64);

impl Fuel {
    pub fn full() -> Self {
        Self(STEPS)
    }

    pub fn spent(&self) -> i64 {
        Self::full().left() - self.left()
    }

    #[inline]
    pub fn left(&self) -> i64 {
        self.0
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.0 -= steps as i64;
        if self.0 < 0 {
            Err(Fault::Steps)
        } else {
            Ok(())
        }
    }
}
