//! Passes a request to the target, and the reply back as it comes. When the client leaves, the request is dropped, and
//! its connection to the target with it.

use super::capacity::Received;
use super::refusal::Refusal;
use super::{ANSWERED_BY, OWN_NAME};
use crate::model::endpoint::Endpoint;
use crate::model::network;
use axum::body::{Body, Bytes};
use axum::http::{header, request::Parts};
use axum::response::Response;
use futures_util::StreamExt;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};
use std::time::Duration;
use tokio::sync::Semaphore;
use url::Url;

/// It stands for the target's base URL.
pub const PREFIX: &str = "/v1/";
pub const MOST_WAITING: usize = 256;
const KEPT_HEADERS: [&str; 4] = [
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-request-id",
];

pub struct Relay {
    endpoint: &'static Endpoint,
    base: Url,
    client: reqwest::Client,
    waiting: Semaphore,
}

impl Relay {
    /// The timeout is for silence, so a stream may flow for as long as it likes.
    pub fn new(endpoint: &'static Endpoint, timeout: Duration) -> anyhow::Result<Self> {
        let roots = network::roots()
            .into_iter()
            .flat_map(|root| reqwest::Certificate::from_der(&root));
        // A redirect would take the key and the stories to a server that the user did not name.
        let mut client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only(roots)
            .read_timeout(timeout)
            .no_proxy();
        if let Some(proxy) = network::proxy_for(&endpoint.base_url.parse()?) {
            client = client.proxy(reqwest::Proxy::all(proxy)?);
        }
        Ok(Self {
            endpoint,
            base: format!("{}/", endpoint.base_url).parse()?,
            client: client.build()?,
            waiting: Semaphore::new(MOST_WAITING),
        })
    }

    pub fn model(&self) -> &str {
        &self.endpoint.model
    }

    /// `None` for a path that leads out of the base URL.
    fn address(&self, head: &Parts) -> Option<Url> {
        let path = head
            .uri
            .path()
            .strip_prefix(PREFIX)
            .filter(|path| !path.contains("..") && !path.contains('%'))?;
        let mut address: Url = format!("{}{path}", self.base).parse().ok()?;
        address.set_query(head.uri.query().or(self.endpoint.query.strip_prefix('?')));
        Some(address)
    }

    /// `None` if the body needs no change.
    fn with_targets_name(&self, body: &[u8]) -> Option<Bytes> {
        let mut request: IndexMap<String, &RawValue> = serde_json::from_slice(body).ok()?;
        let name = to_raw_value(self.model()).ok()?;
        let named = request
            .get_mut("model")
            .filter(|named| named.get().trim_matches('"') == OWN_NAME)?;
        *named = &name;
        serde_json::to_vec(&request).ok().map(Bytes::from)
    }

    pub async fn pass_on(&'static self, head: &Parts, body: Received) -> Result<Response, Refusal> {
        let address = self
            .address(head)
            .ok_or_else(|| Refusal::bad_request("a relayed path may hold neither `..` nor `%`"))?;
        let turn = self.waiting.acquire().await;
        // Clients such as curl call JSON a form.
        let kind = head
            .headers
            .get(header::CONTENT_TYPE)
            .filter(|_| !body.bytes.trim_ascii_start().starts_with(b"{"));
        let request = self.client.request(head.method.clone(), address);
        let request = self
            .endpoint
            .credentials()
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            });
        let request = request
            .header(
                header::CONTENT_TYPE,
                kind.map_or(&b"application/json"[..], |kind| kind.as_bytes()),
            )
            .body(
                self.with_targets_name(&body.bytes)
                    .unwrap_or_else(|| body.bytes.clone()),
            );
        let unreachable = |error: reqwest::Error| {
            Refusal::target_failed(format!(
                "no reply from {}: {:#}",
                self.endpoint.base_url,
                anyhow::anyhow!(error.without_url())
            ))
        };
        let reply = request.send().await.map_err(unreachable)?;
        let kept = reply
            .headers()
            .iter()
            .filter(|(name, _)| KEPT_HEADERS.contains(&name.as_str()));
        let response = Response::builder()
            .status(reply.status())
            .header(ANSWERED_BY, "model");
        let response = kept.fold(response, |response, (name, value)| {
            response.header(name, value)
        });
        let body = match reply.status().is_success() {
            // The turn lasts as long as the stream.
            true => Body::from_stream(reply.bytes_stream().inspect(move |_| _ = turn.is_ok())),
            false => self
                .endpoint
                .redact(&reply.text().await.map_err(unreachable)?)
                .into(),
        };
        response.body(body).map_err(Refusal::target_failed)
    }
}
