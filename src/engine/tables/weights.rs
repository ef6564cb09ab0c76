//! Fitted weights, and the rows of evidence that refer to them.

use super::RelationId;
use crate::engine::value::Value;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// A row of evidence is its keys, and then the candidate, the amount, the source and the key into a table. The source is
/// the number of a statement with a stated weight, or a [`fitted_source`].
pub const EVIDENCE_COLUMNS: usize = 4;

pub fn fitted_source(weight: usize) -> Value {
    -1 - weight as Value
}

/// The number of the fitted weight that a source stands for.
pub fn fitted_number(source: Value) -> Option<usize> {
    usize::try_from(-1 - source).ok()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FittedWeight {
    pub weigh: RelationId,
    pub name: String,
    /// The sign that its author has declared.
    pub is_positive: Option<bool>,
    pub is_table: bool,
    /// By the letters of the key, which are none unless it is a table. What is missing weighs nothing.
    pub values: IndexMap<Box<str>, Value, FxBuildHasher>,
}
