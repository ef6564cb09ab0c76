//! Passes a request to the target as it came, and the reply back as it comes.

use super::{ANSWERED_BY, Refusal, Server, aside};
use crate::model::client::Endpoint;
use axum::body::{Body, Bytes};
use axum::response::Response;
use std::io::{self, Read};
use tokio::sync::{SemaphorePermit, mpsc};

const KEPT_HEADERS: [&str; 4] = [
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-request-id",
];

pub async fn pass_on(
    server: &'static Server,
    endpoint: &'static Endpoint,
    body: Bytes,
) -> Result<Response, Refusal> {
    let turn = server
        .waiting
        .acquire()
        .await
        .map_err(Refusal::target_failed)?;
    aside(move || {
        let unreachable =
            |error| Refusal::target_failed(format!("no reply from {}: {error}", endpoint.base_url));
        let (head, mut reply) = endpoint.post(&body).map_err(unreachable)?.into_parts();
        let mut response = Response::builder()
            .status(head.status)
            .header(ANSWERED_BY, "model");
        for (name, value) in head
            .headers
            .iter()
            .filter(|(name, _)| KEPT_HEADERS.contains(&name.as_str()))
        {
            response = response.header(name, value);
        }
        let body = if head.status.is_success() {
            stream(reply.into_reader(), turn)
        } else {
            endpoint
                .redact(&reply.read_to_string().map_err(unreachable)?)
                .into()
        };
        response.body(body).map_err(Refusal::target_failed)
    })
    .await
}

/// Reading stops when the client goes away.
fn stream(mut reply: impl Read + Send + 'static, turn: SemaphorePermit<'static>) -> Body {
    let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(4);
    tokio::task::spawn_blocking(move || {
        let (_turn, mut buffer) = (turn, [0; 8 << 10]);
        loop {
            let chunk = reply
                .read(&mut buffer)
                .map(|length| Bytes::copy_from_slice(&buffer[..length]));
            let is_last = chunk.as_ref().map_or(true, Bytes::is_empty);
            if sender.blocking_send(chunk).is_err() || is_last {
                return;
            }
        }
    });
    Body::from_stream(futures_util::stream::poll_fn(move |context| {
        receiver.poll_recv(context)
    }))
}
