//! The language server: the protocol's loop, and the files that are open in the editor.

mod positions;
mod queries;
mod workspace;

use anyhow::{Context, Result};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use std::time::Duration;
use workspace::Workspace;

/// So long a silence ends a burst of edits.
const PAUSE: Duration = Duration::from_millis(50);

/// Serves on stdin and stdout. Returns whether the editor asked it to stop.
pub fn serve() -> Result<bool> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": {},
        "documentFormattingProvider": true,
    }))?;
    let (mut workspace, mut is_stale, mut is_shut_down) = (Workspace::default(), false, false);
    let publish = |uri: &str, diagnostics: Vec<Json>| {
        let parameters = json!({"uri": uri, "diagnostics": diagnostics});
        let notification = Notification::new("textDocument/publishDiagnostics".into(), parameters);
        anyhow::Ok(connection.sender.send(notification.into())?)
    };
    loop {
        // A burst of keystrokes is checked once, when it is over. Any open file may import the one that changed.
        let queued = if is_stale {
            connection.receiver.recv_timeout(PAUSE).ok()
        } else {
            None
        };
        if queued.is_none() && std::mem::take(&mut is_stale) {
            for uri in workspace.uris().collect::<BTreeSet<_>>() {
                publish(uri, queries::diagnostics(&workspace, uri))?;
            }
        }
        let Some(message) = queued.or_else(|| connection.receiver.recv().ok()) else {
            break;
        };
        match message {
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(_) if is_shut_down => {}
            Message::Request(Request { id, .. }) if is_shut_down => {
                let refusal = Response::new_err(
                    id,
                    ErrorCode::InvalidRequest as i32,
                    "the server is shut down".into(),
                );
                connection.sender.send(refusal.into())?;
            }
            Message::Request(Request { id, method, .. }) if method == "shutdown" => {
                (is_shut_down, is_stale) = (true, false);
                connection.sender.send(Response::new_ok(id, ()).into())?;
            }
            Message::Request(request) => connection
                .sender
                .send(respond(&workspace, request).into())?,
            Message::Notification(Notification { method, params }) => {
                let Some(uri) = params["textDocument"]["uri"].as_str() else {
                    continue;
                };
                let changed = params["contentChanges"]
                    .as_array()
                    .and_then(|changes| changes.last());
                match (
                    method.as_str(),
                    changed.unwrap_or(&params["textDocument"])["text"].as_str(),
                ) {
                    ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                        workspace.open(uri, text)
                    }
                    ("textDocument/didClose", _) => {
                        workspace.close(uri);
                        publish(uri, Vec::new())?;
                    }
                    _ => {}
                }
                is_stale = true;
            }
            Message::Response(_) => {}
        }
    }
    drop(connection);
    threads
        .join()
        .context("the editor's messages cannot be read")?;
    Ok(is_shut_down)
}

fn respond(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    let query = match method.as_str() {
        "textDocument/definition" => queries::definition,
        "textDocument/references" => queries::references,
        "textDocument/hover" => queries::hover,
        "textDocument/completion" => queries::completion,
        "textDocument/formatting" => queries::formatting,
        _ => {
            return Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("tomc does not offer {method}"),
            );
        }
    };
    let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
    Response::new_ok(id, query(workspace, uri, &params))
}
