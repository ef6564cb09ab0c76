//! What is sent to the model, and what comes back.

use crate::stream::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub role: &'static str,
    pub content: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    pub max_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// Tells the samples of one prompt apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_format: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
}

/// As it is kept in the cache.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub content: String,
    pub truncated: bool,
    pub tokens_in: u64,
    pub tokens_out: u64,
}

impl Reply {
    pub fn usage(&self) -> Usage {
        Usage {
            calls: 1,
            tokens_in: self.tokens_in,
            tokens_out: self.tokens_out,
        }
    }
}
