//! What a route says about the target model.

use super::RelationId;
use crate::engine::value::{Type, Value};
use serde::{Deserialize, Serialize};

/// How the target model is prompted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fallback {
    pub system: Option<String>,
    /// A template.
    pub prompt: Option<String>,
    /// Earlier turns of the user and the model.
    pub examples: Vec<(String, String)>,
    pub shown: Vec<Shown>,
    pub reasoning: bool,
    pub max_tokens: Option<u64>,
    pub samples: u64,
    pub temperature: Option<Value>,
}

/// A relation whose facts a prompt is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shown {
    pub name: String,
    pub relation: RelationId,
    pub columns: Vec<Type>,
    pub first_column: usize,
}

/// A question to the model for each row of `requests`. The keys and the reply's fields become a row of `result`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub requests: RelationId,
    pub result: RelationId,
    pub keys: Vec<(String, Type)>,
    pub fields: Vec<Field>,
    pub settings: Fallback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// Rows of `(keys…, choice)`.
    pub choices: RelationId,
    pub kind: Type,
}
