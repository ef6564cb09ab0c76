//! Requests in OpenAI's protocols: answered by the rules, or else passed on.

use super::capacity::Received;
use super::dialects::Dialect;
use super::refusal::Refusal;
use super::{ANSWERED_BY, Server, wording};
use crate::corpus::prompt;
use crate::engine::Solver;
use crate::stream::Status;
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use serde_json::Value as Json;

/// What a server without a target says where the rules have no answer, in place of an error.
#[derive(clap::Args)]
pub struct Unresolved {
    /// Without a target, answer an unresolved request with the rules' guess, or else as --otherwise does
    #[arg(long, conflicts_with = "model")]
    guess: bool,
    /// Without a target, answer an unresolved request with this text in place of an error [with --guess: unknown]
    #[arg(long, value_name = "TEXT", conflicts_with = "model")]
    otherwise: Option<String>,
}

/// Why the rules have no reply, and their guess in the form of one.
pub struct Abstention {
    reason: String,
    guess: Option<String>,
}

fn because(reason: impl ToString) -> Abstention {
    Abstention {
        reason: reason.to_string(),
        guess: None,
    }
}

/// The reply to one chat.
pub fn resolve(solver: &mut Solver, chat: &[Json], format: &Json) -> Result<String, Abstention> {
    let prompt = prompt::split_chat(chat).map_err(because)?;
    let verdict = solver
        .solve((&prompt.story, &prompt.question, &prompt.options))
        .map_err(because)?;
    let reply = verdict
        .choice
        .and_then(|choice| wording::reply(&prompt, &choice, format));
    match verdict.reason {
        Some(reason) => Err(Abstention {
            guess: reply,
            ..because(reason)
        }),
        None => reply
            .ok_or_else(|| because("the rules cannot write the kind of reply that is asked for")),
    }
}

impl Unresolved {
    /// With who has given it.
    fn reply(
        &self,
        Abstention { reason, guess }: Abstention,
    ) -> Result<(String, &'static str), String> {
        let guess = guess.filter(|_| self.guess).map(|guess| (guess, "guess"));
        let text = self
            .otherwise
            .as_deref()
            .or(self.guess.then_some("unknown"));
        guess
            .or(text.map(|text| (text.to_owned(), "nobody")))
            .ok_or(reason)
    }
}

/// The inner error says why the request is not answered here.
fn answer_here(
    server: &Server,
    dialect: Dialect,
    solver: &mut Solver,
    body: &[u8],
) -> Result<Result<Response, String>, Refusal> {
    let request: Json = serde_json::from_slice(body)
        .map_err(|error| Refusal::bad_request(format!("the body is not JSON: {error}")))?;
    let Some(chats) = dialect.chats(&request).map_err(Refusal::bad_request)? else {
        return Ok(Err("the request asks for more than an answer".to_owned()));
    };
    let format = dialect.format(&request);
    let reply = |chat: &Vec<Json>| {
        let resolved = resolve(solver, chat, &format).map(|reply| (reply, "rules"));
        resolved.or_else(|abstention| server.settings.unresolved.reply(abstention))
    };
    let replies = chats
        .iter()
        .map(reply)
        .collect::<Result<(Vec<_>, Vec<_>), _>>();
    Ok(replies.map(|(replies, sources)| {
        let status = |&source: &&str| {
            if source == "rules" {
                Status::Rules
            } else {
                Status::Unresolved
            }
        };
        sources
            .iter()
            .map(status)
            .for_each(|status| server.metrics.count(status));
        let source = sources
            .into_iter()
            .find(|&source| source != "rules")
            .unwrap_or("rules");
        ([(ANSWERED_BY, source)], dialect.respond(&request, &replies)).into_response()
    }))
}

pub(super) async fn answer(
    server: &'static Server,
    dialect: Dialect,
    head: Parts,
    body: Received,
) -> Result<Response, Refusal> {
    let here = server.capacity.work(&body, move |explainer, body| {
        answer_here(server, dialect, &mut explainer.solver, body)
    });
    let (status, response) = match (here.await?, &server.relay) {
        (Ok(response), _) => return Ok(response),
        (Err(_), Some(relay)) => match relay.pass_on(&head, body).await {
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
