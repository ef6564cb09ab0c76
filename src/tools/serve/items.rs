//! `/solve` and `/explain`: items in, and what those commands print out.

use super::capacity::{Received, aside};
use super::refusal::Refusal;
use super::{Server, Shared};
use crate::corpus::{BadRecord, FieldNames, Input, Place, Reader, is_packed};
use crate::engine::Solver;
use crate::model::consult::{Techniques, result_line};
use crate::stream::{Loaded, ResultLine, solve_record};
use crate::tools::author::explain::{Explained, Explainer};
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::IgnoredAny;
use std::sync::{Arc, Weak};

const MOST_SOLVED: usize = 10_000;
const MOST_EXPLAINED: usize = 100;

fn read(
    body: &[u8],
    most: usize,
) -> Result<impl Iterator<Item = Result<(Loaded, Place), Refusal>>, Refusal> {
    if body.trim_ascii().is_empty() {
        return Err(Refusal::bad_request(
            "the body is empty; send an item, an array of items, or one item a line",
        ));
    } else if is_packed(body) {
        return Err(Refusal::bad_request(
            "the body is compressed; send it as plain JSON",
        ));
    }
    let names = FieldNames::default();
    let open = || Reader::open(&Input::Request(body.into()), &names).map_err(Refusal::bad_request);
    if open()?.map_while(Result::ok).nth(most).is_some() {
        return Err(Refusal::too_large(format!(
            "the body holds more than the limit of {most} items"
        )));
    }
    Ok(open()?.map(move |record| {
        let record = record.map_err(Refusal::bad_request)?;
        let place = record.place.clone();
        Ok((record.item(&names), place))
    }))
}

fn line(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("results have only text keys")
}

/// The results take the shape of the request.
fn respond(body: &[u8], results: &[String]) -> Response {
    let (kind, text) = match serde_json::from_slice::<IgnoredAny>(body) {
        Ok(_) if body.trim_ascii_start().starts_with(b"[") => {
            ("application/json", format!("[{}]", results.join(",")))
        }
        Ok(_) => ("application/json", results.join("\n")),
        Err(_) => ("application/x-ndjson", results.join("\n")),
    };
    ([(header::CONTENT_TYPE, kind)], text + "\n").into_response()
}

pub async fn solve(State(server): Shared, body: Received) -> Result<Response, Refusal> {
    // The rules go first, so that only a request that needs the target waits for a turn.
    let alone = server.capacity.work(&body, |explainer, body| {
        solve_all(server, &mut explainer.solver, body, None)
    });
    let mut results = alone.await?;
    if results.is_none() {
        let (presence, bytes) = (Arc::new(()), body.bytes.clone());
        let client = Arc::downgrade(&presence);
        let consult = move || {
            solve_all(
                server,
                &mut server.settings.program.solver(),
                &bytes,
                Some(&client),
            )
        };
        results = aside(&server.consulting, consult).await?;
    }
    Ok(respond(&body.bytes, &results.unwrap_or_default()))
}

/// `None` if an item needs the target, and there is no `client` who still waits for that.
fn solve_all(
    server: &Server,
    solver: &mut Solver,
    body: &[u8],
    client: Option<&Weak<()>>,
) -> Result<Option<Vec<String>>, Refusal> {
    let (model, mut results, mut statuses) =
        (server.settings.model.as_ref(), Vec::new(), Vec::new());
    for record in read(body, MOST_SOLVED)? {
        let (loaded, place) = record?;
        let solved = solve_record(solver, loaded, &place, model.is_some());
        let is_unresolved = solved
            .as_ref()
            .is_ok_and(|(_, verdict)| verdict.reason.is_some());
        let consulted = match model {
            Some(_) if is_unresolved && client.and_then(Weak::upgrade).is_none() => {
                return Ok(None);
            }
            Some(model) => model
                .settle(solver, &solved, Techniques::default())
                .map_err(Refusal::target_failed)?,
            None => None,
        };
        let result = result_line(&solved, &consulted, solver.tables());
        statuses.push(result.status);
        results.push(line(&result));
    }
    statuses
        .into_iter()
        .for_each(|status| server.metrics.count(status));
    Ok(Some(results))
}

pub async fn explain(State(server): Shared, body: Received) -> Result<Response, Refusal> {
    let explain_all = |explainer: &mut Explainer, body: &[u8]| {
        let explain = |record: Result<(Loaded, Place), Refusal>| {
            let (loaded, place) = record?;
            let explained: Result<_, BadRecord> =
                loaded.and_then(|item| Explained::new(explainer, item, &place));
            Ok(explained.map_or_else(
                |bad| line(&ResultLine::new(&Err(bad), explainer.solver.tables())),
                |it| line(&it),
            ))
        };
        read(body, MOST_EXPLAINED)?
            .map(explain)
            .collect::<Result<Vec<_>, _>>()
    };
    Ok(respond(
        &body.bytes,
        &server.capacity.work(&body, explain_all).await?,
    ))
}
