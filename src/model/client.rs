//! Gets one reply from a server: from the cache, or with retries, within the budget.

use super::budget::Budget;
use super::cache::Cache;
use super::endpoint::Endpoint;
use super::health::Health;
use super::messages::{Reply, Request};
use super::response::{self, Cause};
use crate::corpus::warn;
use crate::stream::Usage;
use anyhow::Context;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that asks for a longer pause ends the run.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A model that thinks needs far more tokens than its answer takes. The limit grows by this factor, up to the next.
const LIMIT_GROWTH: u64 = 8;
const HIGHEST_LIMIT: u64 = 16_384;

/// What stops the whole run, because no other request would fare better.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(pub String);

#[derive(Clone, Debug)]
pub enum Failure {
    Fatal(Fatal),
    /// Too many requests have failed in a row.
    GivenUp(Fatal),
    /// This request failed.
    Failed(String),
    /// The server works, but not for this item.
    Rejected(String),
    /// It was not sent, as the user wished.
    Withheld(&'static str),
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub struct Client {
    pub endpoint: Endpoint,
    cache: Cache,
    budget: Budget,
    retries: u32,
    pub(super) offline: bool,
    pub(super) health: Health,
    /// The parameters that this server has refused.
    refused: Mutex<Vec<&'static str>>,
    /// The highest raised limit on tokens that a reply has needed.
    needed_limit: AtomicU64,
    /// The digests of the requests in flight. An equal request waits, and then finds the reply in the cache.
    in_flight: (Mutex<HashSet<String>>, Condvar),
}

impl Client {
    /// The replies are kept in the file `cache`.
    pub fn cached(
        endpoint: Endpoint,
        cache: &Path,
        budget: Budget,
        retries: u32,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            endpoint,
            cache: Cache::open(cache)
                .with_context(|| format!("cannot use {} as the cache", cache.display()))?,
            budget,
            retries,
            offline: false,
            refused: Mutex::default(),
            health: Health::default(),
            needed_limit: AtomicU64::new(0),
            in_flight: Default::default(),
        })
    }

    /// With `may_grow`, a reply that is cut off is asked for again with a higher limit. It is kept under the request as it
    /// came, so that a later run finds it whatever that has learnt about limits.
    pub fn complete(&self, request: &Request, may_grow: bool) -> Result<Reply, Failure> {
        let Endpoint {
            base_url,
            query,
            model,
            ..
        } = &self.endpoint;
        let key = digest(json!([format!("{base_url}{query}"), model, request]).to_string());
        let (in_flight, landed) = &self.in_flight;
        drop(
            landed.wait_while(in_flight.lock().expect("no worker panics"), |in_flight| {
                !in_flight.insert(key.clone())
            }),
        );
        let reply = self.fetch(&key, request, may_grow);
        in_flight.lock().expect("no worker panics").remove(&key);
        landed.notify_all();
        if let Ok(Reply {
            truncated: false,
            limit: Some(limit),
            ..
        }) = reply
        {
            self.needed_limit.fetch_max(limit, Relaxed);
        }
        reply
    }

    fn fetch(&self, key: &str, request: &Request, may_grow: bool) -> Result<Reply, Failure> {
        let broken =
            |error: anyhow::Error| Failure::Fatal(Fatal(format!("cannot use the cache: {error}")));
        let mut best = self
            .cache
            .get(key)
            .map_err(broken)?
            .filter(Reply::is_trusted);
        if self.offline {
            return best.ok_or(Failure::Withheld("the reply is not in the cache"));
        }
        let mut ceiling = if may_grow { HIGHEST_LIMIT } else { 0 };
        loop {
            let reached = best
                .as_ref()
                .map(|reply| reply.limit.unwrap_or(request.max_tokens));
            if let Some(reply) =
                best.take_if(|reply| !reply.truncated || reply.is_final || reached >= Some(ceiling))
            {
                return Ok(reply);
            }
            let wanted = reached
                .unwrap_or(0)
                .saturating_mul(LIMIT_GROWTH)
                .max(self.needed_limit.load(Relaxed));
            let limit = wanted.min(ceiling).max(request.max_tokens);
            let sent = self.send(&Request {
                max_tokens: limit,
                ..request.clone()
            });
            self.health.note(&sent);
            match sent {
                Ok(reply) => {
                    let limit = Some(limit).filter(|&limit| limit > request.max_tokens);
                    best = Some(Reply { limit, ..reply }.after(best));
                }
                // The model's context may be too small for the raised limit.
                Err(Failure::Rejected(_)) if limit > request.max_tokens => ceiling = limit / 2,
                Err(failure) => return Err(failure),
            }
            if let Some(reply) = &mut best {
                reply.is_final = reply.truncated
                    && reply.limit.unwrap_or(request.max_tokens) >= ceiling
                    && may_grow;
                self.cache.put(key, reply).map_err(broken)?;
            }
        }
    }

    fn send(&self, request: &Request) -> Result<Reply, Failure> {
        let Endpoint {
            base_url,
            model,
            key_variable,
            ..
        } = &self.endpoint;
        let mut failures = 0;
        loop {
            self.health.wait()?;
            let body = self.body(request);
            // A token is at least a byte.
            let worst = Usage {
                calls: 1,
                tokens_in: body.to_string().len() as u64,
                tokens_out: request.max_tokens,
            };
            let (meaning, asked_pause) = self
                .budget
                .spend(worst, || self.attempt(&body))
                .map_err(Failure::Withheld)?;
            let (cause, problem) = match meaning {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let fatal = |cause: &str| Err(Failure::Fatal(Fatal(format!("{cause}; {problem}"))));
            match (cause, asked_pause) {
                (Cause::Key, _) => {
                    return fatal(&format!("the server refuses the key; set {key_variable}"));
                }
                (Cause::Credit, _) => return fatal("the account's quota is used up"),
                (Cause::Model, _) => {
                    return fatal(&format!("there is no model \"{model}\" at {base_url}"));
                }
                (Cause::Item, _) => return Err(Failure::Rejected(problem)),
                (Cause::Request, _) => return Err(Failure::Failed(problem)),
                (Cause::Parameter(parameter), _) => {
                    self.leave_out(parameter);
                    continue;
                }
                (Cause::Passing, Some(pause)) if pause > LONGEST_PAUSE => {
                    return fatal(&format!(
                        "the server asks for a pause of {} seconds; run this again after it",
                        pause.as_secs()
                    ));
                }
                (Cause::Passing, Some(pause)) => self.health.pause(pause),
                (Cause::Passing, None) if failures == self.retries => {}
                (Cause::Passing, None) => {
                    let growth = f64::from(1 << failures.min(8)) * (1.0 + fastrand::f64() / 2.0);
                    std::thread::sleep(FIRST_PAUSE.mul_f64(growth));
                }
            }
            if failures == self.retries {
                return Err(Failure::Failed(problem));
            }
            failures += 1;
        }
    }

    fn leave_out(&self, parameter: &'static str) {
        let mut refused = self.refused.lock().expect("no worker panics");
        // The user has asked for this one.
        if parameter == "reasoning_effort" && !refused.contains(&parameter) {
            warn(format_args!(
                "the server refuses the reasoning effort, so it is left out"
            ));
        }
        refused.push(parameter);
    }

    fn body(&self, request: &Request) -> Json {
        let mut body = json!(request);
        body["model"] = self.endpoint.model.as_str().into();
        for &parameter in self.refused.lock().expect("no worker panics").iter() {
            let removed = body.as_object_mut().and_then(|body| body.remove(parameter));
            if let (Some(limit), "max_tokens") = (removed, parameter) {
                body["max_completion_tokens"] = limit;
            }
        }
        body
    }

    fn attempt(&self, body: &Json) -> (Attempt, Usage) {
        let exchange = || -> Result<_, ureq::Error> {
            let mut response = self.endpoint.post(body.to_string().as_bytes())?;
            let text = self.endpoint.redact(&response.body_mut().read_to_string()?);
            let (meaning, usage) = response::read(response.status().as_u16(), &text, body);
            Ok(((meaning, response::asked_pause(&response)), usage))
        };
        exchange().unwrap_or_else(|error| {
            let problem = format!("no reply from {}: {error}", self.endpoint.base_url);
            ((Err((Cause::Passing, problem)), None), Usage::default())
        })
    }
}

/// What one request gave, and the pause that the server asks for.
type Attempt = (Result<Reply, (Cause, String)>, Option<Duration>);
