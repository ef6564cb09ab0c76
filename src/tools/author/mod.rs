//! The tools for writing rules: explaining, testing and laying them out, and finding what they miss.

#[cfg(feature = "cli")]
pub mod coverage;
#[cfg(feature = "cli")]
pub mod doc;
pub mod explain;
#[cfg(any(feature = "cli", fuzzing))]
pub mod format;
#[cfg(feature = "cli")]
pub mod gaps;
#[cfg(feature = "cli")]
pub mod lsp;
#[cfg(any(feature = "cli", fuzzing))]
pub mod testing;
mod ties;
