//! Chat completions: answered by the rules, or else passed on.

use super::wording::{self, Answer};
use super::{ANSWERED_BY, Refusal, Server, Shared, aside, json_response, relay};
use crate::corpus::prompt;
use crate::engine::Choice;
use crate::stream::Status;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value as Json, json};
use std::time::SystemTime;

/// A body up to this size is solved faster than it is handed to another thread.
const SMALL_BODY: usize = 16 << 10;
const MOST_CHOICES: u64 = 128;

pub async fn complete(
    State(server): Shared,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let body = server.body(body)?;
    let text = body.clone();
    let attempt = move || {
        let request: Json = serde_json::from_slice(&text)
            .map_err(|error| Refusal::bad_request(format!("the body is not JSON: {error}")))?;
        let messages = request["messages"]
            .as_array()
            .filter(|messages| !messages.is_empty());
        let messages = messages
            .ok_or_else(|| Refusal::bad_request("the request needs a list of `messages`"))?;
        Ok(resolve(server, &request, messages).map(|reply| completion(server, &request, &reply)))
    };
    let resolved = if body.len() <= SMALL_BODY {
        attempt()
    } else {
        aside(attempt).await
    }?;
    let (status, response) = match (
        resolved,
        server
            .settings
            .model
            .as_ref()
            .and_then(|model| model.endpoint()),
    ) {
        (Ok(response), _) => (
            Status::Rules,
            Ok(([(ANSWERED_BY, "rules")], response).into_response()),
        ),
        (Err(_), Some(endpoint)) => match relay::pass_on(server, endpoint, body).await {
            Ok(response) if response.status().is_success() => (Status::Model, Ok(response)),
            failed => (Status::Error, failed),
        },
        (Err(reason), None) => {
            let message = format!(
                "the rules cannot answer this, and the server has no target model: {reason}"
            );
            (
                Status::Unresolved,
                Err(Refusal::new(
                    StatusCode::UNPROCESSABLE_ENTITY,
                    "unresolved",
                    message,
                )),
            )
        }
    };
    server.metrics.count(status);
    response
}

/// `None` if a part of the message is not text.
fn text_of(message: &Json) -> Option<String> {
    match &message["content"] {
        Json::Array(parts) => Some(
            parts
                .iter()
                .map(|part| part["text"].as_str())
                .collect::<Option<Vec<_>>>()?
                .join("\n"),
        ),
        content => content.as_str().map(str::to_owned),
    }
}

/// The reply, or why the rules have none.
fn resolve(server: &Server, request: &Json, messages: &[Json]) -> Result<String, String> {
    let has_tools = ["tools", "functions"]
        .iter()
        .any(|key| request[key].as_array().is_some_and(|all| !all.is_empty()));
    if has_tools || request["logprobs"] == true || request["n"].as_u64() > Some(MOST_CHOICES) {
        return Err("the request asks for more than an answer".into());
    }
    let last = messages
        .last()
        .filter(|message| message["role"] == "user")
        .and_then(text_of);
    let last = last.ok_or("the last message is not a user's text")?;
    let prompt = prompt::split(&last)?;
    let verdict = server
        .with_solver(|solver| solver.solve((&prompt.story, &prompt.question, &prompt.options)));
    let verdict = verdict.map_err(|fault| fault.to_string())?;
    let choice = verdict.answer().ok_or_else(|| {
        verdict
            .reason
            .iter()
            .map(ToString::to_string)
            .collect::<String>()
    })?;
    let option = if let Choice::Option(place) = choice {
        Some(*place)
    } else {
        None
    };
    // Words in the story are no instructions.
    let system = messages
        .iter()
        .filter(|message| message["role"] == "system" || message["role"] == "developer");
    let instructions: Vec<_> = [last.replacen(&prompt.story, "\n", 1)]
        .into_iter()
        .chain(system.filter_map(text_of))
        .collect();
    let answer = Answer {
        text: choice.text(&prompt.options),
        option,
    };
    let reply = wording::reply(
        &instructions.join("\n"),
        &answer,
        &request["response_format"],
    );
    Ok(reply.ok_or("the rules cannot write the kind of reply that is asked for")?)
}

fn completion(server: &Server, request: &Json, reply: &str) -> Response {
    let created = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs();
    let id = format!("chatcmpl-tomc-{:016x}", fastrand::u64(..));
    let model = request["model"].as_str().unwrap_or(server.model_name());
    let envelope = |object: &str, choices: Json| json!({"id": id, "object": object, "created": created, "model": model, "choices": choices});
    let choices = |key: &str, message: Json, finish: Option<&str>| {
        let choice = |index| json!({"index": index, key: message, "finish_reason": finish});
        (0..request["n"].as_u64().unwrap_or(1).max(1))
            .map(choice)
            .collect()
    };
    let with_usage = |mut envelope: Json| {
        envelope["usage"] = json!({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0});
        envelope
    };
    let message = json!({"role": "assistant", "content": reply});
    if request["stream"] != true {
        return json_response(&with_usage(envelope(
            "chat.completion",
            choices("message", message, Some("stop")),
        )));
    }
    let chunk = |choices| envelope("chat.completion.chunk", choices);
    let mut chunks = vec![
        chunk(choices("delta", message, None)),
        chunk(choices("delta", json!({}), Some("stop"))),
    ];
    chunks.extend(
        (request["stream_options"]["include_usage"] == true).then(|| with_usage(chunk(json!([])))),
    );
    let events: String = chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect();
    (
        [(header::CONTENT_TYPE, "text/event-stream")],
        events + "data: [DONE]\n\n",
    )
        .into_response()
}
