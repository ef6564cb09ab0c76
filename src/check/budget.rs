//! Bounds what a pack expands to, so that no small file keeps the compiler busy for long.

use crate::syntax::{Code, Diagnostic, Location, limits};

/// What has been spent of [`limits::PACK_SIZE`], in pattern elements or work of about their cost.
#[derive(Clone, Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    /// Whether the work may be done. Once the answer is no, it stays so.
    pub fn affords(&mut self, cost: usize) -> bool {
        self.spent = self.spent.saturating_add(cost);
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > limits::PACK_SIZE
    }

    /// Like [`Self::affords`], and blames the place at which the budget runs out.
    pub fn charge(&mut self, cost: usize, at: Location, faults: &mut Vec<Diagnostic>) -> bool {
        if !self.is_exhausted() && !self.affords(cost) {
            faults.push(Self::fault(at));
        }
        !self.is_exhausted()
    }

    pub fn fault(at: Location) -> Diagnostic {
        let message = format!(
            "with this, the pack expands past the limit of {} elements",
            limits::PACK_SIZE
        );
        let help = "match a large pattern or word set once, in a `mark` block, and use those facts as elements";
        Diagnostic::new(Code::Limit, at, message, help)
    }
}
