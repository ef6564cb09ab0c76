//! A model at an address, and the key to it.

use super::network;
use anyhow::{Context, bail};
use std::time::Duration;
use ureq::http::{Response, Uri};

/// Azure's older addresses need it. Any other query might hold a secret.
const VERSION_QUERY: &str = "api-version=";

pub struct Endpoint {
    pub model: String,
    pub base_url: String,
    /// Empty, or with its question mark.
    pub query: String,
    key: Option<String>,
    pub(super) key_variable: &'static str,
    agent: ureq::Agent,
}

impl Endpoint {
    /// The key is the first of `key_variables` that is set.
    pub fn new(
        model: &str,
        base_url: &str,
        key_variables: &[&'static str],
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let uri = base_url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri =
            uri.context("the model's address must be a URL, such as http://localhost:11434/v1")?;
        let (base_url, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let is_plain = uri
            .query()
            .is_none_or(|query| query.starts_with(VERSION_QUERY) && !query.contains('&'));
        if base_url.contains('@') || !is_plain {
            bail!(
                "the model's address would carry a secret into reports; put the key in {}",
                key_variables[0]
            );
        }
        let found = key_variables.iter().find_map(|&name| {
            Some((
                name,
                std::env::var(name)
                    .ok()
                    .filter(|key| !key.trim().is_empty())?,
            ))
        });
        let (key_variable, key) = found.map_or((key_variables[0], None), |(name, key)| {
            (name, Some(key.trim().to_owned()))
        });
        if key
            .as_ref()
            .is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            bail!("{key_variable} holds characters that no key has");
        }
        // A redirect would take the key and the stories to a server that the user did not name.
        let config = network::agent_for(&uri)?
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout));
        let base_url = base_url
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .to_owned();
        Ok(Self {
            model: model.to_owned(),
            base_url,
            query: query.to_owned(),
            key,
            key_variable,
            agent: config.build().into(),
        })
    }

    /// The headers that carry the key.
    pub fn credentials(&self) -> impl Iterator<Item = (&'static str, String)> {
        let bearer = self
            .key
            .iter()
            .map(|key| ("authorization", format!("Bearer {key}")));
        let for_azure = self.key.clone().filter(|_| !self.query.is_empty());
        bearer.chain(for_azure.map(|key| ("api-key", key)))
    }

    pub(super) fn post(&self, body: &[u8]) -> Result<Response<ureq::Body>, ureq::Error> {
        let request = self
            .agent
            .post(format!("{}/chat/completions{}", self.base_url, self.query));
        let request = self.credentials().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        request.content_type("application/json").send(body)
    }

    /// Some servers quote the key. A very short one is a placeholder, and would match ordinary words.
    pub fn redact(&self, text: &str) -> String {
        self.key
            .as_ref()
            .filter(|key| key.len() >= 8)
            .map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}
