//! What the commands do with a compiled program. Each tool returns a report that prints as text or as JSON.

pub mod ablation;
pub mod audit;
pub mod calibrate;
pub mod compare;
pub mod coverage;
pub mod eval;
pub mod explain;
pub mod fuzz;
pub mod gaps;
pub mod generate;
pub mod grading;
pub mod html;
pub mod outcome;
pub mod report;
pub mod score;
pub mod split;
pub mod statistics;
pub mod testing;
