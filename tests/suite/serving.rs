//! `serve` as a server: its own routes, the relay, guards and limits.

use crate::mock_server::{self, Response, Server, says};
use crate::served::{RESOLVED, Served, UNRESOLVED, asking, with};
use crate::support::Scratch;
use serde_json::json;
use std::io::Read;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

#[test]
fn without_a_target_the_rest_is_an_error_and_all_is_counted() {
    let served = Served::start("", "");
    let refused = served.chat(&asking(UNRESOLVED));
    assert_eq!(
        (refused.status, &refused.json()["error"]["code"]),
        (422, &json!("unresolved"))
    );
    assert_eq!(served.send("/v1/chat/completions", &[], "{").status, 400);
    let item =
        json!({"id": 7, "story": "The cat ran to the hall.", "question": "Where is the cat?"});
    assert_eq!(
        served.send("/solve", &[], &format!("{item:#}")).json()["answer"],
        "hall"
    );
    let results = served
        .send("/solve", &[], &json!([item, {"id": 8}]).to_string())
        .json();
    assert_eq!(
        [&results[0]["status"], &results[1]["status"]],
        ["rules", "error"]
    );
    let metrics = served.send("/metrics", &[], "").body;
    assert!(
        metrics.contains("tomc_items_total{status=\"rules\"} 2\n")
            && metrics.ends_with("fraction 0.5\n"),
        "{metrics}"
    );
    assert_eq!(
        served.send("/v1/models", &[], "").json()["data"][0]["id"],
        "tomc"
    );
}

#[test]
fn what_the_rules_cannot_answer_reaches_the_target_unchanged() {
    let target = Server::new(|number, _| match number {
        0 => Response::Raw(
            200,
            "content-type: text/event-stream\r\n",
            "data: [DONE]\n\n".into(),
        ),
        1 => mock_server::error(401, "bad key target-secret"),
        _ => says("A"),
    });
    let served = Served::start(&target.flags(), "");
    assert_eq!(served.chat(&asking(RESOLVED)).answered_by, "rules");
    let request = with(asking(UNRESOLVED), "vendor_option", json!([1, 2]));
    let reply = served.chat(&request);
    assert_eq!(
        (reply.body.as_str(), reply.answered_by.as_str()),
        ("data: [DONE]\n\n", "model")
    );
    assert_eq!(target.requests()[0].body, request);
    let refused = served.chat(&with(asking(RESOLVED), "logprobs", json!(true)));
    assert_eq!(
        (refused.status, &refused.json()["error"]["message"]),
        (401, &json!("bad key [key]"))
    );
    let solved = served
        .send("/solve", &[], &json!({"prompt": UNRESOLVED}).to_string())
        .json();
    assert_eq!([&solved["status"], &solved["answer"]], ["model", "shed"]);
}

#[test]
fn guards_refuse_foreign_pages_wrong_tokens_and_large_bodies() {
    let (served, token) = (
        Served::start("--max-body 100", "sesame"),
        ("authorization", "Bearer sesame"),
    );
    let status = |headers: &[_]| served.send("/v1/models", headers, "").status;
    assert_eq!(
        [
            status(&[]),
            status(&[("authorization", "Bearer open")]),
            status(&[token])
        ],
        [401, 401, 200]
    );
    for foreign in [
        ("host", "evil.example"),
        ("origin", "http://localhost.evil.example"),
        ("origin", "null"),
    ] {
        assert_eq!(status(&[token, foreign]), 403);
    }
    assert_eq!(status(&[token, ("origin", "http://localhost:3000")]), 200);
    assert_eq!(served.send("/health", &[], "").status, 200);
    assert_eq!(
        served.send("/solve", &[token], &"x".repeat(101)).json()["error"]["code"],
        "body_too_large"
    );
    Scratch::new()
        .run("serve --listen 0.0.0.0:0")
        .exits(2)
        .says("TOMC_SERVE_TOKEN");
}

#[cfg(unix)]
#[test]
fn a_waiting_request_holds_up_no_other_and_survives_the_signal_to_stop() {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = std::sync::Mutex::new(released);
    let target = Server::new(move |_, _| {
        arrive.send(()).unwrap();
        released.lock().unwrap().recv().unwrap();
        says("late")
    });
    let mut served = Served::start(&format!("{} --threads 1", target.flags()), "");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| served.chat(&asking(UNRESOLVED)));
        arrived.recv().unwrap();
        assert_eq!(served.chat(&asking(RESOLVED)).content(), "B");
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", served.child.id())])
                .status()
                .unwrap()
                .success()
        );
        while std::net::TcpStream::connect(served.url.trim_start_matches("http://")).is_ok() {
            std::thread::yield_now();
        }
        release.send(()).unwrap();
        assert_eq!(waiting.join().unwrap().content(), "late");
    });
    assert!(served.child.wait().unwrap().success());
}

#[test]
fn the_servers_own_name_stands_for_the_targets_on_every_route() {
    let target = Server::new(|_, _| says("A"));
    let served = Served::start(&target.flags(), "");
    served.chat(&with(asking(UNRESOLVED), "model", json!("tomc")));
    served.post(
        "/v1/embeddings?dimensions=3",
        &json!({"model": "tomc", "input": "tomc"}),
    );
    served.send("/v1/files", &[], "");
    assert_eq!(served.send("/v1/%2e%2e/admin", &[], "").status, 400);
    let [chat, embeddings, files] = &target.requests()[..] else {
        panic!("not three requests")
    };
    assert_eq!(chat.body["model"], "small");
    assert_eq!(embeddings.body, json!({"model": "small", "input": "tomc"}));
    assert!(
        embeddings
            .head
            .starts_with("POST /v1/embeddings?dimensions=3 ")
            && files.head.starts_with("GET /v1/files ")
    );
}

#[test]
fn an_item_is_explained_and_the_items_of_one_body_are_bounded() {
    let (served, item) = (Served::start("", ""), json!({"prompt": RESOLVED}));
    let explained = served.post("/explain", &item).json();
    assert_eq!(explained["answer"], "hall");
    assert!(
        explained["proof"].to_string().contains("went(cat, hall)"),
        "{explained}"
    );
    for (path, most) in [("/explain", 100), ("/solve", 10_000)] {
        let status = |count| served.post(path, &json!(vec![&item; count])).status;
        assert_eq!([status(most), status(most + 1)], [200, 413]);
    }
}

#[test]
fn the_timeout_cuts_a_silent_target_and_not_a_flowing_stream() {
    let target = Server::new(|number, _| match number {
        0 => Response::Trickle(60, Duration::from_millis(50)),
        _ => Response::Hang,
    });
    let served = Served::start(&format!("{} --timeout 2", target.flags()), "");
    assert!(
        served
            .chat(&asking(UNRESOLVED))
            .body
            .ends_with("data: 59\n\n")
    );
    assert_eq!(served.chat(&asking(UNRESOLVED)).status, 502);
}

/// What the server says before it closes the connection.
fn last_words(mut stream: std::net::TcpStream) -> String {
    let mut words = String::new();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream.read_to_string(&mut words).unwrap();
    words
}

fn head(path: &str, length: usize) -> String {
    format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n")
}

#[test]
fn silent_connections_are_closed() {
    let served = Served::start("--read-timeout 0.5", "");
    let streams = ["", "POST /solve HT", &head("/solve", 9)].map(|said| served.connect(said));
    let [silent, _, without_body] = streams.map(last_words);
    assert!(silent.is_empty() && without_body.contains("body_too_slow"));
}

#[test]
fn a_client_that_leaves_frees_its_place_at_the_target() {
    let (watcher, events) = mpsc::channel();
    let target = Server::new(move |_, _| Response::Watched(watcher.clone()));
    let (served, body) = (
        Served::start(&target.flags(), ""),
        asking(UNRESOLVED).to_string(),
    );
    let client = served.connect(&(head("/v1/chat/completions", body.len()) + &body));
    events.recv().unwrap();
    drop(client);
    events
        .recv_timeout(Duration::from_secs(60))
        .expect("the request to the target ends");
}
