//! What the commands do with a compiled program. Each tool returns a report that prints as text or as JSON.

pub mod calibrate;
pub mod coverage;
pub mod eval;
pub mod explain;
pub mod gaps;
pub mod grading;
pub mod report;
pub mod split;
pub mod testing;
