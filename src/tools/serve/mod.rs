//! Serves the rules over HTTP, in front of the target model.

mod answering;
mod capacity;
mod connections;
mod dialects;
mod guard;
mod items;
mod metrics;
mod refusal;
mod relay;
mod wording;

pub use answering::Unresolved;
pub use guard::{Guard, TOKEN_VARIABLE};
#[cfg(feature = "fuzzing")]
pub use {answering::resolve, dialects::Dialect};

use crate::interpreter::Executable;
use crate::model::consult::Model;
use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, request::Parts};
use axum::response::Response;
use axum::routing::{get, post};
use capacity::{Capacity, Received};
use metrics::Metrics;
use refusal::{Refusal, json_response};
use relay::Relay;
use serde_json::json;
use std::net::TcpListener;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Says who answered: `rules`, `model`, or for an unresolved item, `guess` or `nobody`.
const ANSWERED_BY: &str = "x-tomc-answered-by";
/// The model's name when there is no target. Otherwise it stands for the target's.
const OWN_NAME: &str = "tomc";
const ROUTES: &str = "the routes are POST /v1/chat/completions, /v1/completions, /v1/responses, /solve and /explain, \
                      and GET /v1/models, /metrics and /health";

pub struct Settings {
    pub program: Executable,
    pub model: Option<Model>,
    pub unresolved: Unresolved,
    pub guard: Guard,
    pub body_limit: usize,
    pub threads: usize,
    /// How many requests to `/solve` may consult the target at once. Each holds a solver meanwhile.
    pub concurrency: usize,
    /// How long a client, and the target, may be silent.
    pub read_timeout: Duration,
    pub target_timeout: Duration,
}

struct Server {
    settings: &'static Settings,
    capacity: Capacity,
    consulting: Semaphore,
    relay: Option<Relay>,
    metrics: Metrics,
}

type Shared = State<&'static Server>;

async fn models(State(server): Shared) -> Response {
    let target = server
        .relay
        .as_ref()
        .map(Relay::model)
        .filter(|&name| name != OWN_NAME);
    let model = |name| json!({"id": name, "object": "model", "created": 0, "owned_by": OWN_NAME});
    let models: Vec<_> = target.into_iter().chain([OWN_NAME]).map(model).collect();
    json_response(&json!({"object": "list", "data": models}))
}

async fn other_route(
    State(server): Shared,
    head: Parts,
    body: Received,
) -> Result<Response, Refusal> {
    match &server.relay {
        Some(relay) if head.uri.path().starts_with(relay::PREFIX) => {
            relay.pass_on(&head, body).await
        }
        _ => Err(Refusal::new(StatusCode::NOT_FOUND, "unknown_route", ROUTES)),
    }
}

fn router(server: &'static Server) -> Router {
    use dialects::Dialect::{Chat, Completions, Responses};
    let answer = |dialect| {
        post(move |State(server): Shared, head: Parts, body: Received| {
            answering::answer(server, dialect, head, body)
        })
    };
    Router::new()
        .route("/v1/chat/completions", answer(Chat))
        .route("/v1/completions", answer(Completions))
        .route("/v1/responses", answer(Responses))
        .route("/v1/models", get(models))
        .route("/solve", post(items::solve))
        .route("/explain", post(items::explain))
        .route(
            "/metrics",
            get(async |State(server): Shared| server.metrics.render()),
        )
        .route(
            "/health",
            get(async || json_response(&json!({"status": "ok"}))),
        )
        .fallback(other_route)
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", ROUTES)
        })
        .layer(DefaultBodyLimit::max(server.settings.body_limit))
        .layer(axum::middleware::from_fn_with_state(server, guard::admit))
        .with_state(server)
}

/// Serves until a signal to stop. `ready` is called once requests and signals are heeded.
pub fn serve(settings: Settings, listener: TcpListener, ready: impl FnOnce()) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(settings.threads)
        .enable_all()
        .build()?;
    // Both last as long as the process.
    let settings: &Settings = Box::leak(Box::new(settings));
    let endpoint = settings.model.as_ref().and_then(Model::endpoint);
    let server = Box::leak(Box::new(Server {
        settings,
        capacity: Capacity::new(settings),
        consulting: Semaphore::new(settings.concurrency.min(relay::MOST_WAITING)),
        relay: endpoint
            .map(|endpoint| Relay::new(endpoint, settings.target_timeout))
            .transpose()?,
        metrics: Metrics::default(),
    }));
    listener.set_nonblocking(true)?;
    let served = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        connections::serve(listener, router(server), settings.read_timeout, ready).await
    });
    runtime.shutdown_background();
    served.context("cannot serve")
}
