//! What the commands do with a compiled program. Each tool returns a report that prints as text or as JSON.

pub mod explain;
pub mod report;

#[cfg(feature = "cli")]
pub mod ablation;
#[cfg(feature = "cli")]
pub mod audit;
#[cfg(feature = "cli")]
pub mod calibrate;
#[cfg(feature = "cli")]
pub mod compare;
#[cfg(feature = "cli")]
pub mod coverage;
#[cfg(feature = "cli")]
pub mod doc;
#[cfg(feature = "cli")]
pub mod eval;
#[cfg(feature = "cli")]
pub mod fetch;
#[cfg(any(feature = "cli", fuzzing))]
pub mod format;
#[cfg(feature = "cli")]
pub mod fuzz;
#[cfg(feature = "cli")]
pub mod gaps;
#[cfg(feature = "cli")]
pub mod generate;
#[cfg(any(feature = "cli", fuzzing))]
pub mod grading;
#[cfg(feature = "cli")]
pub mod html;
#[cfg(feature = "cli")]
pub mod lsp;
#[cfg(feature = "cli")]
pub mod outcome;
#[cfg(feature = "cli")]
pub mod refine;
#[cfg(feature = "cli")]
pub mod score;
#[cfg(feature = "cli")]
pub mod serve;
#[cfg(feature = "cli")]
pub mod split;
#[cfg(feature = "cli")]
pub mod statistics;
#[cfg(any(feature = "cli", fuzzing))]
pub mod testing;
