//! Serves the rules over HTTP, in front of the target model.

mod chat;
mod guard;
mod items;
mod metrics;
mod relay;
mod wording;

use crate::engine::Solver;
use crate::interpreter::Executable;
use crate::model::consult::Model;
use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
pub use guard::{Guard, TOKEN_VARIABLE};
use metrics::Metrics;
use serde_json::{Value as Json, json};
use std::net::TcpListener;
use std::sync::Mutex;
use std::time::Duration;
use tokio::sync::{Semaphore, oneshot};

/// Says who answered: `rules` or `model`.
const ANSWERED_BY: &str = "x-tomc-answered-by";
/// The model's name when there is no target.
const OWN_NAME: &str = "tomc";
/// Each takes a thread, of which Tokio has twice as many.
const MOST_WAITING: usize = 256;
/// How long the requests in flight get to finish.
const GRACE: Duration = Duration::from_secs(30);

pub struct Settings {
    pub program: Executable,
    pub model: Option<Model>,
    pub guard: Guard,
    pub body_limit: usize,
    pub threads: usize,
}

struct Server {
    settings: &'static Settings,
    idle_solvers: Mutex<Vec<Solver<'static>>>,
    /// For requests that wait for the target, so that they never hold up those that the rules answer.
    waiting: Semaphore,
    metrics: Metrics,
}

type Shared = State<&'static Server>;

impl Server {
    fn with_solver<T>(&self, work: impl FnOnce(&mut Solver<'static>) -> T) -> T {
        let idle = || self.idle_solvers.lock().expect("no holder panics");
        let spare = idle().pop();
        let mut solver = spare.unwrap_or_else(|| self.settings.program.solver());
        let result = work(&mut solver);
        idle().push(solver);
        result
    }

    fn model_name(&self) -> &str {
        self.settings
            .model
            .as_ref()
            .and_then(Model::endpoint)
            .map_or(OWN_NAME, |endpoint| &endpoint.model)
    }

    fn body(&self, body: Result<Bytes, BytesRejection>) -> Result<Bytes, Refusal> {
        body.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                let message = format!(
                    "the body is larger than the limit of {} bytes",
                    self.settings.body_limit
                );
                Refusal::new(rejection.status(), "body_too_large", message)
            }
            _ => Refusal::bad_request(rejection.body_text()),
        })
    }
}

/// An error in OpenAI's shape.
struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Refusal {
    fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self {
            status,
            code,
            message: message.to_string(),
        }
    }

    fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    fn target_failed(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "target_failed", message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = if self.status.is_server_error() {
            "server_error"
        } else {
            "invalid_request_error"
        };
        let error = json!({"error": {"message": self.message, "type": kind, "param": null, "code": self.code}});
        (self.status, json_response(&error)).into_response()
    }
}

fn json_response(body: &Json) -> Response {
    (
        [(header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

/// Runs work that would hold up the other connections of its thread.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error))?
}

async fn models(State(server): Shared) -> Response {
    let model =
        json!({"id": server.model_name(), "object": "model", "created": 0, "owned_by": OWN_NAME});
    json_response(&json!({"object": "list", "data": [model]}))
}

fn router(server: &'static Server) -> Router {
    const ROUTES: &str = "the routes are POST /v1/chat/completions and /solve, and GET /v1/models, /metrics and /health";
    Router::new()
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/models", get(models))
        .route("/solve", post(items::solve))
        .route(
            "/metrics",
            get(async |State(server): Shared| server.metrics.render()),
        )
        .route(
            "/health",
            get(async || json_response(&json!({"status": "ok"}))),
        )
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "unknown_route", ROUTES))
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", ROUTES)
        })
        .layer(DefaultBodyLimit::max(server.settings.body_limit))
        .layer(axum::middleware::from_fn_with_state(server, guard::admit))
        .with_state(server)
}

/// Listens for Ctrl-C and, where there is one, SIGTERM, from the moment that it is called.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]
    };
    #[cfg(windows)]
    let mut signals = [tokio::signal::windows::ctrl_c()?];
    Ok(async move {
        futures_util::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv())))
            .await;
    })
}

/// Serves until a signal to stop. `ready` is called once requests and signals are heeded.
pub fn serve(settings: Settings, listener: TcpListener, ready: impl FnOnce()) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(settings.threads)
        .enable_all()
        .build()?;
    // Both last as long as the process.
    let server = Box::leak(Box::new(Server {
        settings: Box::leak(Box::new(settings)),
        idle_solvers: Mutex::default(),
        waiting: Semaphore::new(MOST_WAITING),
        metrics: Metrics::default(),
    }));
    listener.set_nonblocking(true)?;
    let served = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let (signal, (stop, stopped)) = (stop_signal()?, oneshot::channel::<()>());
        let serving = axum::serve(listener, router(server))
            .with_graceful_shutdown(async { drop(stopped.await) });
        let serving = tokio::spawn(serving.into_future());
        ready();
        signal.await;
        drop(stop);
        drop(tokio::time::timeout(GRACE, serving).await);
        std::io::Result::Ok(())
    });
    runtime.shutdown_background();
    served.context("cannot serve")
}
