//! Bounds the server's memory by its threads, however many clients it has.

use super::refusal::Refusal;
use super::{Server, Settings};
use crate::tools::author::explain::Explainer;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use hyper::body::Body;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use tokio::sync::{Semaphore, SemaphorePermit};

/// A body up to this size needs no room, and is solved faster than it is handed to another thread.
const SMALL_BODY: usize = 16 << 10;
/// A solver that has had a larger body is dropped, since it would keep the memory.
const LARGE_BODY: usize = 128 << 10;
/// For all other bodies together, in KiB.
const ROOM: usize = 32 << 10;
/// A whole body may take this many times as long as a head.
const BODY_PATIENCE: u32 = 3;

pub struct Capacity {
    settings: &'static Settings,
    /// Each with the thread that used it last, in whose caches it still is.
    idle: Mutex<Vec<(ThreadId, Box<Explainer<'static>>)>>,
    room: Semaphore,
    working: Semaphore,
}

/// A request's body, which has its share of the room until it is dropped.
pub struct Received {
    pub bytes: Bytes,
    _room: Option<SemaphorePermit<'static>>,
}

impl FromRequest<&'static Server> for Received {
    type Rejection = Refusal;

    async fn from_request(request: Request, server: &&'static Server) -> Result<Self, Refusal> {
        let Settings {
            body_limit,
            read_timeout,
            ..
        } = *server.settings;
        let length = request
            .body()
            .size_hint()
            .upper()
            .map_or(body_limit, |length| body_limit.min(length as usize));
        let room = match length > SMALL_BODY {
            true => server
                .capacity
                .room
                .acquire_many((length >> 10).min(ROOM) as u32)
                .await
                .ok(),
            false => None,
        };
        let read = tokio::time::timeout(
            BODY_PATIENCE * read_timeout,
            Bytes::from_request(request, &()),
        )
        .await;
        let read = read.map_err(|_| {
            Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "body_too_slow",
                "the body did not arrive in time",
            )
        })?;
        let refusal = |rejection: BytesRejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Refusal::too_large(format!(
                "the body is larger than the limit of {body_limit} bytes"
            )),
            _ => Refusal::bad_request(rejection.body_text()),
        };
        Ok(Self {
            bytes: read.map_err(refusal)?,
            _room: room,
        })
    }
}

/// Runs work that would hold up the other connections of its thread, when it is its turn.
pub async fn aside<T: Send + 'static>(
    turns: &'static Semaphore,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let turn = turns.acquire().await;
    let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
    done.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error))?
}

impl Capacity {
    pub fn new(settings: &'static Settings) -> Self {
        Self {
            settings,
            idle: Mutex::default(),
            room: Semaphore::new(ROOM),
            working: Semaphore::new(settings.threads),
        }
    }

    fn take_solver(&self) -> Box<Explainer<'static>> {
        let (mut idle, this) = (
            self.idle.lock().expect("no holder panics"),
            thread::current().id(),
        );
        let own = idle.iter().position(|(thread, _)| *thread == this);
        let spare = own
            .map(|place| idle.swap_remove(place))
            .or_else(|| idle.pop());
        drop(idle);
        spare.map_or_else(
            || Explainer::new(&self.settings.program).into(),
            |(_, explainer)| explainer,
        )
    }

    /// Lends a solver for work on a body.
    pub async fn work<T: Send + 'static>(
        &'static self,
        body: &Received,
        work: impl FnOnce(&mut Explainer<'static>, &[u8]) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (bytes, is_small) = (body.bytes.clone(), body.bytes.len() <= SMALL_BODY);
        let work = move || {
            let mut explainer = self.take_solver();
            let result = work(&mut explainer, &bytes);
            if bytes.len() <= LARGE_BODY {
                self.idle
                    .lock()
                    .expect("no holder panics")
                    .push((thread::current().id(), explainer));
            }
            result
        };
        if is_small {
            work()
        } else {
            aside(&self.working, work).await
        }
    }
}
