//! The uncertain events on which a value turns.

use crate::engine::value::{Span, Value};
use smallvec::SmallVec;

/// In the column of an update's cause of doubt, it says that there is none. No span has this value.
pub const SURE: Value = -1;
/// The value of an uncertain update that may set anything.
pub const ANYTHING: Value = Value::MIN;
/// Only the latest causes are named, so that a rule which passes them on derives a bounded number of facts.
pub const MOST_CAUSES: usize = 8;
pub const NO_DOUBT: u32 = u32::MAX;

/// Distinct events, nearest first.
pub type Causes = SmallVec<[Span; MOST_CAUSES]>;

/// Lists of causes that share their tails: each has the number of the one before it.
#[derive(Default)]
pub struct Doubts(Vec<(Span, u32)>);

impl Doubts {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn causes(&self, latest: u32) -> impl Iterator<Item = Span> {
        let earlier = |&&(_, earlier): &&(Span, u32)| self.0.get(earlier as usize);
        std::iter::successors(self.0.get(latest as usize), earlier)
            .take(MOST_CAUSES)
            .map(|doubt| doubt.0)
    }

    /// The number of the list with one more cause.
    pub fn add(&mut self, cause: Span, earlier: u32) -> u32 {
        if self.causes(earlier).any(|known| known == cause) {
            return earlier;
        }
        self.0.push((cause, earlier));
        self.0.len() as u32 - 1
    }
}
