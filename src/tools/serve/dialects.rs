//! OpenAI's three protocols: where a request has its prompt, and how a reply is wrapped.

use super::OWN_NAME;
use super::refusal::json_response;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::{Value as Json, json};
use std::time::SystemTime;

/// Of the replies to one prompt, and of the prompts in one request.
const MOST_CHOICES: usize = 128;
/// A request with any of these wants more than an answer, or rests on what only the target has.
const BEYOND: [&str; 8] = [
    "tools",
    "functions",
    "logprobs",
    "top_logprobs",
    "echo",
    "suffix",
    "previous_response_id",
    "conversation",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Chat,
    Completions,
    Responses,
}

fn turn(role: &str, content: &Json) -> Json {
    json!({"role": role, "content": content})
}

fn merged(mut object: Json, more: Json) -> Json {
    more.as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| object[key] = value.clone());
    object
}

fn event_stream(events: String) -> Response {
    ([(header::CONTENT_TYPE, "text/event-stream")], events).into_response()
}

impl Dialect {
    /// A chat for each prompt of a request. `None` if the rules cannot serve it, whatever it asks.
    pub fn chats(self, request: &Json) -> Result<Option<Vec<Vec<Json>>>, &'static str> {
        let is_set = |key: &&str| match &request[key] {
            Json::Array(values) => !values.is_empty(),
            // For completions, `logprobs: 0` asks for those of the chosen tokens.
            value => {
                !value.is_null()
                    && *value != false
                    && *value != ""
                    && (*value != 0 || *key == "logprobs")
            }
        };
        let list = |key| match &request[key] {
            Json::Array(values) => Some(values.clone()).filter(|values| !values.is_empty()),
            Json::String(_) if self == Self::Completions => Some(vec![request[key].clone()]),
            Json::String(_) if self == Self::Responses => Some(vec![turn("user", &request[key])]),
            _ => None,
        };
        let chats = match self {
            Self::Chat => vec![list("messages").ok_or("the request needs a list of `messages`")?],
            Self::Completions => {
                let prompts = list("prompt").ok_or("the request needs a `prompt`")?;
                prompts
                    .iter()
                    .take(MOST_CHOICES + 1)
                    .map(|prompt| vec![turn("user", prompt)])
                    .collect()
            }
            Self::Responses => {
                let system =
                    is_set(&"instructions").then(|| turn("system", &request["instructions"]));
                vec![
                    system
                        .into_iter()
                        .chain(list("input").unwrap_or_default())
                        .collect(),
                ]
            }
        };
        let is_beyond = BEYOND.iter().any(is_set)
            || request["n"].as_u64() > Some(MOST_CHOICES as u64)
            || chats.len() > MOST_CHOICES;
        Ok((!is_beyond).then_some(chats))
    }

    /// As a chat's `response_format`.
    pub fn format(self, request: &Json) -> Json {
        let format = &request["text"]["format"];
        match self {
            Self::Responses => json!({"type": format["type"], "json_schema": format}),
            _ => request["response_format"].clone(),
        }
    }

    /// There is a reply for each of the request's chats.
    pub(super) fn respond(self, request: &Json, replies: &[String]) -> Response {
        let created = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs();
        let id = |kind: &str| format!("{kind}tomc-{:016x}", fastrand::u64(..));
        let model = request["model"].as_str().unwrap_or(OWN_NAME);
        match self {
            Self::Responses => response(
                request,
                json!({"id": id("resp_"), "created_at": created, "model": model}),
                &id("msg_"),
                &replies[0],
            ),
            _ => self.completion(
                request,
                json!({"id": id("chatcmpl-"), "created": created, "model": model}),
                replies,
            ),
        }
    }

    fn completion(self, request: &Json, head: Json, replies: &[String]) -> Response {
        let is_stream = request["stream"] == true;
        let (object, key) = match self {
            Self::Chat if is_stream => ("chat.completion.chunk", "delta"),
            Self::Chat => ("chat.completion", "message"),
            _ => ("text_completion", "text"),
        };
        let envelope = |has_text: bool, finish: Option<&str>| {
            let copies = request["n"].as_u64().unwrap_or(1).max(1) as usize;
            let texts = replies
                .iter()
                .flat_map(|reply| std::iter::repeat_n(reply, copies));
            let content = |text: &String| match (self, has_text) {
                (Self::Chat, true) => json!({"role": "assistant", "content": text}),
                (Self::Chat, false) => json!({}),
                _ => json!(if has_text { text } else { "" }),
            };
            let choices = texts.enumerate().map(|(index, text)| json!({"index": index, key: content(text), "finish_reason": finish}));
            let mut envelope = head.clone();
            (envelope["object"], envelope["choices"]) = (object.into(), choices.collect());
            envelope
        };
        let mut whole = envelope(true, Some("stop"));
        whole["usage"] = json!({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0});
        if !is_stream {
            return json_response(&whole);
        }
        let usage = (request["stream_options"]["include_usage"] == true)
            .then(|| merged(whole, json!({"choices": []})));
        let chunks = [envelope(true, None), envelope(false, Some("stop"))]
            .into_iter()
            .chain(usage);
        event_stream(
            chunks
                .map(|chunk| format!("data: {chunk}\n\n"))
                .collect::<String>()
                + "data: [DONE]\n\n",
        )
    }
}

fn response(request: &Json, head: Json, item_id: &str, reply: &str) -> Response {
    let part =
        |text| json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []});
    let item = |status, content| json!({"type": "message", "id": item_id, "role": "assistant", "status": status, "content": content});
    let finished = item("completed", json!([part(reply)]));
    let usage = json!({
        "input_tokens": 0, "output_tokens": 0, "total_tokens": 0,
        "input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0},
    });
    let started = merged(
        head,
        json!({
            "object": "response", "status": "in_progress", "output": [], "tools": [], "tool_choice": "auto", "parallel_tool_calls": false,
        }),
    );
    let whole = merged(
        started.clone(),
        json!({"status": "completed", "output": [finished], "usage": usage}),
    );
    if request["stream"] != true {
        return json_response(&whole);
    }
    let in_part = |more| {
        merged(
            json!({"item_id": item_id, "output_index": 0, "content_index": 0}),
            more,
        )
    };
    let events = [
        ("created", json!({"response": started})),
        (
            "output_item.added",
            json!({"output_index": 0, "item": item("in_progress", json!([]))}),
        ),
        ("content_part.added", in_part(json!({"part": part("")}))),
        (
            "output_text.delta",
            in_part(json!({"delta": reply, "logprobs": []})),
        ),
        (
            "output_text.done",
            in_part(json!({"text": reply, "logprobs": []})),
        ),
        ("content_part.done", in_part(json!({"part": part(reply)}))),
        (
            "output_item.done",
            json!({"output_index": 0, "item": finished}),
        ),
        ("completed", json!({"response": whole})),
    ];
    let event = |(number, (name, body)): (usize, (&str, Json))| {
        let body = merged(
            json!({"type": format!("response.{name}"), "sequence_number": number}),
            body,
        );
        format!("event: response.{name}\ndata: {body}\n\n")
    };
    event_stream(events.into_iter().enumerate().map(event).collect())
}
