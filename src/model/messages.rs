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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Finish {
    Replied,
    /// The content is the refusal.
    Refused,
}

/// As it is kept in the cache. The first release wrote only the first four fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub content: String,
    pub truncated: bool,
    pub tokens_in: u64,
    pub tokens_out: u64,
    pub finish: Option<Finish>,
    /// The limit on tokens, if it was raised.
    pub limit: Option<u64>,
    /// Whether it is cut off at a limit that cannot be raised.
    pub is_final: bool,
    /// The replies before it that were cut off. Their tokens are counted with its own.
    pub earlier_calls: u64,
}

impl Reply {
    pub fn usage(&self) -> Usage {
        Usage {
            calls: 1 + self.earlier_calls,
            tokens_in: self.tokens_in,
            tokens_out: self.tokens_out,
        }
    }

    pub fn after(self, earlier: Option<Self>) -> Self {
        let earlier = earlier.as_ref().map(Self::usage).unwrap_or_default();
        Self {
            tokens_in: self.tokens_in + earlier.tokens_in,
            tokens_out: self.tokens_out + earlier.tokens_out,
            earlier_calls: earlier.calls,
            ..self
        }
    }

    /// The first release also cached failures and refusals. They show as a reply that is empty or breaks off, though it
    /// did not reach its limit.
    pub fn is_trusted(&self) -> bool {
        let text = self.content.trim();
        let breaks_off = || {
            text.starts_with('{')
                && serde_json::from_str::<Json>(text).is_err_and(|error| error.is_eof())
        };
        self.finish.is_some() || self.truncated || !(text.is_empty() || breaks_off())
    }
}
