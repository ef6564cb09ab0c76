//! What a server's response means: a reply, or a failure of this attempt, of this item or of the whole run.

use super::messages::{Finish, Reply};
use crate::stream::Usage;
use serde_json::Value as Json;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use ureq::http::Response;

/// Parameters that some servers refuse, and that a request can do without.
const OPTIONAL: [&str; 5] = [
    "max_tokens",
    "response_format",
    "temperature",
    "seed",
    "reasoning_effort",
];

#[derive(serde::Deserialize)]
struct Cues {
    about_the_item: Vec<String>,
    bad_key: Vec<String>,
    unknown_model: Vec<String>,
    no_credit: Vec<String>,
    bad_schema: Vec<String>,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/server-cues.json"))
        .expect("the bundled cues are sound")
});

/// Why a response is no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Another attempt may succeed.
    Passing,
    /// The request can do without this parameter.
    Parameter(&'static str),
    /// Something in this item's text, such as its length.
    Item,
    /// The server refuses the request for an unknown reason.
    Request,
    Key,
    Model,
    Credit,
}

/// The reply, or the cause with the server's words for it. A failure may have been paid for too.
pub fn read(status: u16, text: &str, request: &Json) -> (Result<Reply, (Cause, String)>, Usage) {
    let json = serde_json::from_str::<Json>(text).unwrap_or_default();
    // Gemini puts its error in an array.
    let json = json.get(0).unwrap_or(&json);
    let (choice, is_success) = (&json["choices"][0], (200..300).contains(&status));
    let error = [&choice["error"], &json["error"]]
        .into_iter()
        .find(|error| !error.is_null());
    let reply = reply(json, request);
    let usage = Some(reply.usage()).filter(|_| json["usage"].is_object() || choice.is_object());
    let finish = choice["finish_reason"].as_str().unwrap_or_default();
    let said = error
        .into_iter()
        .flat_map(|error| [&error["message"], error])
        .chain([&json["message"]])
        .find_map(Json::as_str);
    let said = |otherwise: &str| {
        said.unwrap_or(otherwise)
            .chars()
            .take(300)
            .collect::<String>()
            .escape_debug()
            .to_string()
    };
    let meaning = if !is_success {
        Err((
            cause(status, text, request),
            format!("the server answered {status}: {}", said(text)),
        ))
    } else if finish == "content_filter" {
        Err((
            Cause::Item,
            "the server's content filter stopped the reply".to_owned(),
        ))
    } else if error.is_some() || finish == "error" {
        let code = error
            .and_then(|error| error["code"].as_u64())
            .filter(|code| (400..600).contains(code));
        let cause = cause(
            code.unwrap_or(500) as u16,
            &error.map(Json::to_string).unwrap_or_default(),
            request,
        );
        Err((
            cause,
            format!(
                "the server failed while it replied: {}",
                said("it gives no reason")
            ),
        ))
    } else if choice["message"].is_object() {
        Ok(reply)
    } else {
        Err((
            Cause::Passing,
            format!("the reply is no chat completion: {}", said(text)),
        ))
    };
    (meaning, usage.unwrap_or_default())
}

fn cause(status: u16, text: &str, request: &Json) -> Cause {
    let text = text.to_lowercase();
    let has = |cues: &[String]| cues.iter().any(|cue| text.contains(cue));
    let blamed = OPTIONAL.into_iter().find(|&name| {
        let is_named = text.contains(name) || (name == "response_format" && has(&CUES.bad_schema));
        // A limit that is only too large is no reason to rename it.
        let is_too_large = name == "max_tokens"
            && (!text.contains("max_completion_tokens") || text.contains("too large"));
        is_named && request.get(name).is_some() && !is_too_large
    });
    match (status, blamed) {
        (400 | 403 | 413 | 422, _) if has(&CUES.about_the_item) => Cause::Item,
        (400..500, _) if status == 402 || has(&CUES.no_credit) => Cause::Credit,
        (400..500, _) if has(&CUES.unknown_model) => Cause::Model,
        (401 | 403, _) => Cause::Key,
        (400, _) if has(&CUES.bad_key) => Cause::Key,
        (300..400 | 404 | 405, _) => Cause::Model,
        (400 | 422, Some(parameter)) | (500, Some(parameter @ "response_format")) => {
            Cause::Parameter(parameter)
        }
        (408 | 409 | 429 | 500.., _) => Cause::Passing,
        _ => Cause::Request,
    }
}

fn reply(json: &Json, request: &Json) -> Reply {
    let choice = &json["choices"][0];
    let refusal = choice["message"]["refusal"]
        .as_str()
        .filter(|refusal| !refusal.trim().is_empty());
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
    let tokens_in = count("prompt_tokens", request["messages"].to_string().len());
    // Some servers count thinking only in the total.
    let tokens_out = count("completion_tokens", content.len())
        .max(count("total_tokens", 0).saturating_sub(tokens_in));
    let is_refusal = refusal.is_some() || choice["finish_reason"] == "refusal";
    Reply {
        content: refusal.map_or(content, str::to_owned),
        truncated: choice["finish_reason"] == "length" && !is_refusal,
        tokens_in,
        tokens_out,
        finish: Some(if is_refusal {
            Finish::Refused
        } else {
            Finish::Replied
        }),
        ..Reply::default()
    }
}

pub fn asked_pause<T>(response: &Response<T>) -> Option<Duration> {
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
