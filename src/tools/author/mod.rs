//! The tools for writing rules: explaining, testing and laying them out, and finding what they miss.

#[cfg(feature = "cli")]
pub mod coverage;
#[cfg(feature = "cli")]
pub mod doc;
pub mod explain;
#[cfg(feature = "cli")]
pub mod format;
#[cfg(feature = "cli")]
pub mod gaps;
#[cfg(feature = "cli")]
pub mod lsp;
#[cfg(feature = "cli")]
pub mod testing;
mod ties;
