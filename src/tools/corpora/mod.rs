//! The tools that make corpora: by downloading, splitting and generating.

pub mod fetch;
pub mod generate;
pub mod split;
