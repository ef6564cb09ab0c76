//! What the commands do with a compiled program. Each tool returns a report that prints as text or as JSON.

pub mod author;
#[cfg(feature = "cli")]
pub mod corpora;
#[cfg(feature = "cli")]
pub mod fuzz;
#[cfg(any(feature = "cli", fuzzing))]
pub mod grading;
#[cfg(feature = "cli")]
pub mod measure;
#[cfg(feature = "cli")]
pub mod refine;
pub mod report;
#[cfg(feature = "cli")]
pub mod serve;
