//! `/solve`: items in, and the results that `tomc solve` prints out.

use super::{Refusal, Server, Shared, aside};
use crate::corpus::{FieldNames, Input, Reader};
use crate::model::consult::Techniques;
use crate::stream::{ResultLine, solve_record};
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::de::IgnoredAny;

pub async fn solve(
    State(server): Shared,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let body = server.body(body)?;
    // The rules go first, so that only a request that needs the target waits for a turn.
    let first_body = body.clone();
    let mut results = aside(move || solve_all(server, &first_body, false)).await?;
    if results.is_none() {
        let turn = server
            .waiting
            .acquire()
            .await
            .map_err(Refusal::target_failed)?;
        let body = body.clone();
        results = aside(move || (solve_all(server, &body, true), turn).0).await?;
    }
    let results = results.unwrap_or_default();
    // The results take the shape of the request.
    let (kind, text) = match serde_json::from_slice::<IgnoredAny>(&body) {
        Ok(_) if body.trim_ascii_start().starts_with(b"[") => {
            ("application/json", format!("[{}]", results.join(",")))
        }
        Ok(_) => ("application/json", results.join("\n")),
        Err(_) => ("application/x-ndjson", results.join("\n")),
    };
    Ok(([(header::CONTENT_TYPE, kind)], text + "\n").into_response())
}

/// `None` if an item needs the target, and it may not be asked.
fn solve_all(server: &Server, body: &[u8], may_ask: bool) -> Result<Option<Vec<String>>, Refusal> {
    if body.trim_ascii().is_empty() {
        return Err(Refusal::bad_request(
            "the body is empty; send an item, an array of items, or one item a line",
        ));
    }
    let names = FieldNames::default();
    let records =
        Reader::open(&Input::Request(body.into()), &names).map_err(Refusal::bad_request)?;
    server.with_solver(|solver| {
        let (mut results, mut statuses) = (Vec::new(), Vec::new());
        for record in records {
            let record = record.map_err(Refusal::bad_request)?;
            let place = record.place.clone();
            let solved = solve_record(
                solver,
                record.item(&names),
                &place,
                server.settings.model.is_some(),
            );
            let is_unresolved = solved
                .as_ref()
                .is_ok_and(|(_, verdict)| verdict.reason.is_some());
            let consulted = match &server.settings.model {
                Some(_) if is_unresolved && !may_ask => return Ok(None),
                Some(model) => model
                    .settle(solver, &solved, Techniques::default())
                    .map_err(Refusal::target_failed)?,
                None => None,
            };
            let mut line = ResultLine::new(&solved, solver.tables());
            consulted
                .iter()
                .for_each(|consulted| consulted.amend(&mut line));
            statuses.push(line.status);
            results.push(serde_json::to_string(&line).expect("results have only text keys"));
        }
        statuses
            .into_iter()
            .for_each(|status| server.metrics.count(status));
        Ok(Some(results))
    })
}
