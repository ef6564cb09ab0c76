//! `serve`, through real connections on loopback.

use crate::mock_server::{self, Response, Server, says};
use crate::support::Scratch;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

const RESOLVED: &str = "The cat ran to the hall. Where is the cat?\nA) shed\nB) hall";
const UNRESOLVED: &str = "The cat vanished. Where is the cat?\nA) shed\nB) hall";

struct Served {
    child: Child,
    url: String,
    _folder: Scratch,
}

struct Reply {
    status: u16,
    answered_by: String,
    body: String,
}

impl Reply {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn content(&self) -> Value {
        self.json()["choices"][0]["message"]["content"].clone()
    }
}

impl Served {
    fn start(flags: &str, token: &str) -> Self {
        let (folder, mut command) = (
            Scratch::with_pets(),
            Command::new(env!("CARGO_BIN_EXE_tomc")),
        );
        command.args(
            format!("serve --rules pets.tom --listen 127.0.0.1:0 {flags}").split_whitespace(),
        );
        command
            .env("TOMC_SERVE_TOKEN", token)
            .env("TOMC_API_KEY", "target-secret");
        let mut child = command
            .current_dir(folder.path())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            url: line.strip_prefix("listening on ").expect(&line).to_owned(),
            child,
            _folder: folder,
        }
    }

    /// Without a body, it is a GET.
    fn send(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let request =
            ureq::http::Request::builder().method(if body.is_empty() { "GET" } else { "POST" });
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let mut response = agent
            .run(
                request
                    .uri(format!("{}{path}", self.url))
                    .body(body)
                    .unwrap(),
            )
            .unwrap();
        let header = response
            .headers()
            .get("x-tomc-answered-by")
            .map_or("", |value| value.to_str().unwrap());
        let (status, answered_by) = (response.status().as_u16(), header.to_owned());
        Reply {
            status,
            answered_by,
            body: response.body_mut().read_to_string().unwrap(),
        }
    }

    fn chat(&self, request: &Value) -> Reply {
        self.send("/v1/chat/completions", &[], &request.to_string())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

fn asking(prompt: &str) -> Value {
    json!({"model": "any", "messages": [{"role": "user", "content": prompt}]})
}

fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}

#[test]
fn the_rules_answer_in_the_format_that_is_asked_for() {
    let served = Served::start("", "");
    for (prompt, expected) in [
        (RESOLVED.to_owned(), "B"),
        (
            "The cat ran to the hall. Where is the cat?".to_owned(),
            "hall",
        ),
        (
            "The cat ran to the hall. Where is the cat? (a) shed (b) hall".to_owned(),
            "b",
        ),
        (
            format!("Answer the following question. Reply with 'ANSWER: $LETTER'.\n\n{RESOLVED}"),
            "ANSWER: B",
        ),
        (
            format!("{RESOLVED}\nRemember to put your answer in \\boxed{{}}."),
            "\\boxed{B}",
        ),
        (
            format!("{RESOLVED}\nReply with <answer></answer> tags."),
            "<answer>B</answer>",
        ),
        (
            format!("{RESOLVED}\nReply with {{\"choice\": \"X\"}}."),
            r#"{"choice": "B"}"#,
        ),
    ] {
        let reply = served.chat(&asking(&prompt));
        assert_eq!(
            (reply.content(), reply.answered_by.as_str()),
            (json!(expected), "rules"),
            "{prompt}"
        );
    }
    let schema = json!({"type": "json_schema", "json_schema": {"schema": {"properties": {"room": {"enum": ["shed", "hall"]}}}}});
    assert_eq!(
        served
            .chat(&with(asking(RESOLVED), "response_format", schema))
            .content(),
        r#"{"room":"hall"}"#
    );
    let events = served
        .chat(&with(asking(RESOLVED), "stream", json!(true)))
        .body;
    assert!(
        events.contains(r#""delta":{"role":"assistant","content":"B"}"#)
            && events.ends_with("data: [DONE]\n\n")
    );
}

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
