//! Speaks the OpenAI chat protocol: one request, with its retries and the quirks of each kind of server.

use super::budget::Budget;
use super::cache::Cache;
use super::messages::{Reply, Request};
use crate::stream::Usage;
use anyhow::{Context, bail};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::path::Path;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::{Duration, SystemTime};
use ureq::http::{Response, Uri};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that asks for a longer pause is given up on.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// Parameters that some servers refuse, and that a request can do without.
const OPTIONAL: [&str; 5] = [
    "max_tokens",
    "response_format",
    "temperature",
    "seed",
    "reasoning_effort",
];

/// What stops the whole run, because no other request would fare better.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(pub String);

#[derive(Debug)]
pub enum Failure {
    Fatal(Fatal),
    /// This request failed.
    Failed(String),
    /// It was not sent, as the user wished.
    Withheld(&'static str),
}

pub struct Endpoint {
    pub model: String,
    pub base_url: String,
    key: Option<String>,
    key_variable: &'static str,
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
        if base_url.contains(['@', '?']) {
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
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout));
        if matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        let base_url = base_url
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .to_owned();
        Ok(Self {
            model: model.to_owned(),
            base_url,
            key,
            key_variable,
            agent: config.build().into(),
        })
    }

    pub fn post(&self, body: &[u8]) -> Result<Response<ureq::Body>, ureq::Error> {
        let request = self
            .agent
            .post(format!("{}/chat/completions", self.base_url))
            .content_type("application/json");
        self.key
            .iter()
            .fold(request, |request, key| {
                request.header("authorization", format!("Bearer {key}"))
            })
            .send(body)
    }

    /// Some servers quote the key. A very short one is a placeholder, and would match ordinary words.
    pub fn redact(&self, text: &str) -> String {
        self.key
            .as_ref()
            .filter(|key| key.len() >= 8)
            .map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Why one attempt gave no reply.
enum AttemptError {
    Permanent(Failure),
    /// With the pause that the server asks for.
    Transient(String, Option<Duration>),
    Refused(&'static str),
}

pub struct Client {
    pub endpoint: Endpoint,
    cache: Cache,
    budget: Budget,
    retries: u32,
    pub(super) offline: bool,
    /// The parameters that this server has refused.
    refused: Mutex<Vec<&'static str>>,
    fatal: OnceLock<Fatal>,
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
            fatal: OnceLock::new(),
            in_flight: Default::default(),
        })
    }

    pub fn complete(&self, request: &Request) -> Result<Reply, Failure> {
        let key = digest(json!([self.endpoint.base_url, self.endpoint.model, request]).to_string());
        let (in_flight, landed) = &self.in_flight;
        drop(
            landed.wait_while(in_flight.lock().expect("no worker panics"), |in_flight| {
                !in_flight.insert(key.clone())
            }),
        );
        let reply = self.fetch(&key, request);
        in_flight.lock().expect("no worker panics").remove(&key);
        landed.notify_all();
        if let Err(Failure::Fatal(fatal)) = &reply {
            self.fatal.get_or_init(|| fatal.clone());
        }
        reply
    }

    fn fetch(&self, key: &str, request: &Request) -> Result<Reply, Failure> {
        let broken =
            |error: anyhow::Error| Failure::Fatal(Fatal(format!("cannot use the cache: {error}")));
        if let Some(reply) = self.cache.get(key).map_err(broken)? {
            return Ok(reply);
        }
        if self.offline {
            return Err(Failure::Withheld("the reply is not in the cache"));
        }
        let reply = self.send(request)?;
        self.cache.put(key, &reply).map_err(broken)?;
        Ok(reply)
    }

    fn send(&self, request: &Request) -> Result<Reply, Failure> {
        let mut failures = 0;
        loop {
            self.fatal
                .get()
                .cloned()
                .map_or(Ok(()), |fatal| Err(Failure::Fatal(fatal)))?;
            let body = self.body(request);
            // A token is at least a byte.
            let worst = Usage {
                calls: 1,
                tokens_in: body.to_string().len() as u64,
                tokens_out: request.max_tokens,
            };
            let attempt = || {
                let reply = self.attempt(&body);
                let used = reply.as_ref().map_or(Usage::default(), Reply::usage);
                (reply, used)
            };
            match self
                .budget
                .spend(worst, attempt)
                .map_err(Failure::Withheld)?
            {
                Ok(reply) => return Ok(reply),
                Err(AttemptError::Permanent(failure)) => return Err(failure),
                Err(AttemptError::Refused(parameter)) => self
                    .refused
                    .lock()
                    .expect("no worker panics")
                    .push(parameter),
                Err(AttemptError::Transient(problem, asked)) => {
                    let pause =
                        asked.unwrap_or(FIRST_PAUSE.mul_f64(
                            f64::from(1 << failures.min(8)) * (1.0 + fastrand::f64() / 2.0),
                        ));
                    if failures == self.retries || pause > LONGEST_PAUSE {
                        return Err(Failure::Failed(problem));
                    }
                    failures += 1;
                    std::thread::sleep(pause);
                }
            }
        }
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

    fn attempt(&self, body: &Json) -> Result<Reply, AttemptError> {
        let Endpoint {
            base_url,
            model,
            key_variable,
            ..
        } = &self.endpoint;
        let unreachable = |error: ureq::Error| {
            AttemptError::Transient(format!("no reply from {base_url}: {error}"), None)
        };
        let mut response = self
            .endpoint
            .post(body.to_string().as_bytes())
            .map_err(unreachable)?;
        let text = self
            .endpoint
            .redact(&response.body_mut().read_to_string().map_err(unreachable)?);
        let (status, json) = (
            response.status().as_u16(),
            serde_json::from_str::<Json>(&text).unwrap_or_default(),
        );
        let said = [&json["error"]["message"], &json["error"], &json["message"]]
            .into_iter()
            .find_map(Json::as_str)
            .unwrap_or(&text);
        let problem = format!(
            "the server answered {status}: {}",
            said.chars().take(300).collect::<String>().escape_debug()
        );
        let fatal = |cause: String| {
            Err(AttemptError::Permanent(Failure::Fatal(Fatal(format!(
                "{cause}; {problem}"
            )))))
        };
        let blamed = OPTIONAL.into_iter().find(|&name| {
            let is_named = text.contains(name)
                || (name == "response_format"
                    && (text.contains("schema") || text.contains("grammar")));
            // A limit that is only too large is no reason to rename it.
            is_named
                && body.get(name).is_some()
                && (name != "max_tokens" || text.contains("max_completion_tokens"))
        });
        match (status, blamed) {
            (200..300, _) => read_reply(&json, body).ok_or_else(|| {
                AttemptError::Transient(format!("the reply is no chat completion: {problem}"), None)
            }),
            (401 | 403, _) => fatal(format!("the server refuses the key; set {key_variable}")),
            (402 | 429, _) if status == 402 || text.contains("insufficient_quota") => {
                fatal("the account's quota is used up".to_owned())
            }
            (300..400 | 404 | 405, _) => {
                fatal(format!("there is no model \"{model}\" at {base_url}"))
            }
            (400, _) if text.contains("model_not_found") => {
                fatal(format!("there is no model \"{model}\" at {base_url}"))
            }
            (400 | 422, Some(parameter)) => Err(AttemptError::Refused(parameter)),
            (408 | 409 | 429 | 500.., _) => {
                Err(AttemptError::Transient(problem, asked_pause(&response)))
            }
            _ => Err(AttemptError::Permanent(Failure::Failed(problem))),
        }
    }
}

fn read_reply(json: &Json, request: &Json) -> Option<Reply> {
    let choice = json["choices"]
        .get(0)
        .filter(|choice| choice["message"].is_object())?;
    let content = match &choice["message"]["content"] {
        Json::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    // Without a count from the server, a token is taken to be four bytes.
    let count = |name: &str, bytes: usize| {
        json["usage"][name]
            .as_u64()
            .unwrap_or(bytes.div_ceil(4) as u64)
            .min(u32::MAX.into())
    };
    let (tokens_in, tokens_out) = (
        count("prompt_tokens", request["messages"].to_string().len()),
        count("completion_tokens", content.len()),
    );
    Some(Reply {
        content,
        truncated: choice["finish_reason"] == "length",
        tokens_in,
        tokens_out,
    })
}

fn asked_pause<T>(response: &Response<T>) -> Option<Duration> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let seconds = |text: &str, unit: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
    };
    let until = |date| {
        Some(
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let precise = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
    precise.or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
    })
}
