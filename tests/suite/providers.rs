//! The ways in which real model servers fail, think and count.

use crate::fallback::{RULES, folder, solve};
use crate::mock_server::{Response, Server, error, ok, says};
use serde_json::{Value, json};
use std::sync::Mutex;
use std::time::{Duration, Instant};

fn in_turn(server: &Server) -> String {
    format!("{} --concurrency 1", solve(server))
}

fn sent(server: &Server, parameter: &str) -> Value {
    server
        .requests()
        .iter()
        .map(|request| request.body[parameter].clone())
        .collect()
}

/// It answers only with room for 1,500 tokens of thought.
fn thinker() -> Server {
    Server::new(|_, request| match request.body["max_tokens"].as_u64() {
        Some(1500..) => says("B"),
        _ => Response::Truncated(""),
    })
}

#[test]
fn passing_failures_are_retried() {
    let server = Server::new(|number, _| match number {
        0 => Response::Raw(429, "retry-after: 0\r\n", "slow down".into()),
        1 => Response::Raw(500, "retry-after-ms: 1\r\n", String::new()),
        2 => Response::Drop,
        3 => Response::Raw(200, "", "{\"choices\": [".into()),
        _ => says("B"),
    });
    let run = folder(RULES, &["hard"])
        .run(&format!("{} --retries 4", solve(&server)))
        .exits(0);
    assert_eq!(
        (run.column("answer"), server.requests().len()),
        (json!(["box"]), 5)
    );
}

#[test]
fn a_failure_is_one_items_error_and_is_not_cached_or_scored() {
    let server = Server::new(|number, request| match request.text() {
        text if number < 3 && text.contains("slow") => Response::Hang,
        text if number < 3 && text.contains("broken") => error(500, "out of memory"),
        _ => says("B"),
    });
    let folder = folder(RULES, &["slow", "hard", "broken"]);
    let command = format!("{} --retries 0 --timeout 1", solve(&server));
    let report = folder
        .run(&format!("{} --json", command.replace("solve", "eval")))
        .exits(1)
        .says("out of memory")
        .json();
    assert_eq!(
        (&report["errors"], &report["accuracy"]),
        (&json!(2), &json!(1.0))
    );
    assert_eq!(
        folder.run(&command).exits(0).column("status"),
        json!(["model", "model", "model"])
    );
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn parameters_that_a_server_refuses_are_left_out() {
    let server = Server::new(|_, request| {
        match ["max_tokens", "temperature", "response_format"]
            .iter()
            .find(|name| !request.body[name].is_null())
        {
            Some(&"max_tokens") => error(
                400,
                "max_tokens is not supported; use max_completion_tokens",
            ),
            Some(name) => error(400, &format!("unsupported parameter: {name}")),
            None => says("B"),
        }
    });
    folder(RULES, &["hard", "hard"])
        .run(&format!("{} --concurrency 1", solve(&server)))
        .exits(0);
    assert_eq!(
        (
            server.requests().len(),
            &server.requests()[4].body["max_completion_tokens"]
        ),
        (5, &json!(256))
    );
}

#[test]
fn budgets_are_never_passed() {
    for (limit, calls) in [
        ("--max-calls 3", 3),
        ("--max-cost 300 --price-in 0 --price-out 1000000", 5),
    ] {
        let server = Server::new(|_, _| says("B"));
        let run = folder(RULES, &["hard"; 9])
            .run(&format!("{} {limit}", solve(&server)))
            .exits(0)
            .says("limit on");
        assert_eq!(server.requests().len(), calls, "{limit}");
        assert_eq!(
            run.lines()
                .iter()
                .filter(|line| line["status"] == "unresolved")
                .count(),
            9 - calls
        );
    }
}

#[test]
fn thinking_that_only_the_total_shows_counts_toward_the_cost() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 5100});
    let server = Server::new(move |_, _| {
        ok(json!({"choices": [{"message": {"content": "B"}}], "usage": usage}))
    });
    let run = folder(RULES, &["hard"; 20])
        .run(&format!(
            "{} --max-cost 12000 --price-in 0 --price-out 1000000",
            solve(&server)
        ))
        .exits(0);
    let spent = run
        .lines()
        .iter()
        .filter_map(|line| line["usage"]["tokens_out"].as_u64())
        .sum::<u64>();
    assert_eq!((spent, server.requests().len()), (10_000, 2));
}

#[test]
fn a_failure_inside_a_success_is_neither_an_answer_nor_cached() {
    let partial = json!({"content": "B"});
    for (body, message) in [
        (
            json!({"error": {"message": "overloaded", "code": 502}}),
            "overloaded",
        ),
        (
            json!({"choices": [{"message": partial, "finish_reason": "error"}]}),
            "failed while it replied",
        ),
        (
            json!({"choices": [{"message": partial, "error": {"message": "disconnected"}}]}),
            "disconnected",
        ),
        (
            json!({"choices": [{"message": partial, "finish_reason": "content_filter"}]}),
            "content filter",
        ),
    ] {
        let server = Server::new(move |number, _| {
            if number == 0 {
                ok(body.clone())
            } else {
                says("C")
            }
        });
        let (folder, command) = (
            folder(RULES, &["hard"]),
            format!("{} --retries 0", solve(&server)),
        );
        assert_eq!(
            folder.run(&command).exits(1).says(message).json()["status"],
            "error"
        );
        assert_eq!(folder.run(&command).exits(0).json()["answer"], "bag");
    }
}

#[test]
fn the_first_releases_cached_failures_are_misses() {
    for (content, answer) in [("", "bag"), (r#"{"answer": "A"#, "bag"), ("A", "tin")] {
        let (server, folder) = (Server::new(|_, _| says("C")), folder(RULES, &["hard"]));
        folder.run(&solve(&server)).exits(0);
        let reply =
            json!({"content": content, "truncated": false, "tokens_in": 1, "tokens_out": 1});
        let cache = rusqlite::Connection::open(folder.path().join("replies.sqlite")).unwrap();
        cache
            .execute("UPDATE replies SET reply = ?", [reply.to_string()])
            .unwrap();
        let result = folder.run(&solve(&server)).exits(0).json();
        assert_eq!(
            json!([result["answer"], result["usage"]["calls"]]),
            json!([answer, 1]),
            "{content}"
        );
    }
}

#[test]
fn a_refusal_is_reported_as_one_and_not_asked_again() {
    let server = Server::new(|_, _| {
        ok(json!({"choices": [{"message": {"content": null, "refusal": "A no."}}]}))
    });
    let run = folder(RULES, &["hard"])
        .run(&solve(&server))
        .exits(0)
        .says("the model refused: A no.");
    assert_eq!(
        (run.column("status"), server.requests().len()),
        (json!(["unresolved"]), 1)
    );
}

#[test]
fn the_limit_on_tokens_grows_for_a_model_that_thinks_and_stays_raised() {
    let (server, folder) = (thinker(), folder(RULES, &["hard"; 3]));
    let first = folder.run(&in_turn(&server)).exits(0);
    assert_eq!(first.column("answer"), json!(["box", "box", "box"]));
    assert_eq!(first.lines()[0]["usage"]["calls"], 2);
    assert_eq!(folder.run(&solve(&server)).stdout, first.stdout);
    assert_eq!(sent(&server, "max_tokens"), json!([256, 2048, 2048, 2048]));
}

#[test]
fn the_limit_on_tokens_has_a_ceiling() {
    let (server, folder) = (
        Server::new(|_, _| Response::Truncated("")),
        folder(RULES, &["hard"]),
    );
    for _ in 0..2 {
        assert_eq!(
            folder.run(&solve(&server)).exits(0).json()["status"],
            "unresolved"
        );
    }
    assert_eq!(
        sent(&server, "max_tokens"),
        json!([256, 2048, 16384, 256, 256])
    );
}

#[test]
fn the_users_limit_and_effort_are_sent_as_they_are() {
    let server = thinker();
    folder(RULES, &["hard"])
        .run(&format!(
            "{} --max-tokens 900 --reasoning-effort low",
            solve(&server)
        ))
        .exits(0)
        .says("breaks off");
    assert_eq!(sent(&server, "max_tokens"), json!([900, 900, 900]));
    assert_eq!(
        sent(&server, "reasoning_effort"),
        json!(["low", "low", "low"])
    );
}

#[test]
fn a_bad_key_or_model_or_quota_stops_the_run_and_the_key_stays_secret() {
    for (status, body, message) in [
        (401, "bad key sk-secret-key", "refuses the key"),
        (
            400,
            r#"[{"error": {"message": "API key not valid."}}]"#,
            "refuses the key",
        ),
        (404, "no", "no model"),
        (
            400,
            r#"{"error": {"message": "small is not a valid model ID"}}"#,
            "no model",
        ),
        (
            429,
            r#"{"error": {"type": "insufficient_quota"}}"#,
            "quota is used up",
        ),
        (
            400,
            r#"{"error": {"message": "Your credit balance is too low"}}"#,
            "quota is used up",
        ),
    ] {
        let server = Server::new(move |_, _| Response::Raw(status, "", body.to_owned()));
        let run = folder(RULES, &["hard"; 30])
            .run_with(&in_turn(&server), |run| {
                run.env("TOMC_API_KEY", "sk-secret-key")
            })
            .exits(2)
            .says(message);
        assert!(!run.stderr.contains("sk-secret"));
        assert!(
            matches!(&server.requests()[..], [only] if only.head.contains("Bearer sk-secret-key"))
        );
    }
}

#[test]
fn items_that_the_server_rejects_do_not_stop_the_run() {
    for (status, message) in [
        (403, "Your input was flagged by moderation"),
        (400, "exceeds the available context size"),
    ] {
        let server = Server::new(move |number, _| {
            if number < 12 {
                error(status, message)
            } else {
                says("B")
            }
        });
        let run = folder(RULES, &["hard"; 13])
            .run(&in_turn(&server))
            .exits(1)
            .says(message);
        assert_eq!(run.lines()[12]["answer"], "box");
    }
}

#[test]
fn a_schema_that_the_server_cannot_compile_is_left_out() {
    let server = Server::new(|_, request| match request.body.get("response_format") {
        Some(_) => error(400, "Failed to initialize samplers: std::exception"),
        None => says(r"\boxed{\text{C}}"),
    });
    let run = folder(RULES, &["hard"; 2]).run(&in_turn(&server)).exits(0);
    assert_eq!(
        (run.column("answer"), server.requests().len()),
        (json!(["bag", "bag"]), 3)
    );
}

#[test]
fn a_run_in_which_nothing_succeeds_any_more_stops() {
    let server = Server::new(|number, _| {
        if number == 5 {
            says("B")
        } else {
            error(500, "disk full")
        }
    });
    let run = folder(RULES, &["hard"; 40])
        .run(&format!("{} --retries 0", in_turn(&server)))
        .exits(2);
    assert!(
        run.stderr.contains("the last 10 requests have all failed")
            && run.stderr.contains("disk full")
    );
    assert_eq!(server.requests().len(), 16);
}

#[test]
fn a_pause_that_the_server_asks_for_holds_for_other_items_too() {
    let asked_at = Mutex::new(None::<Instant>);
    let server = Server::new(move |_, _| match &mut *asked_at.lock().unwrap() {
        Some(time) if time.elapsed() < Duration::from_millis(300) => error(400, "too soon"),
        Some(_) => says("B"),
        never => {
            *never = Some(Instant::now());
            Response::Raw(429, "retry-after-ms: 300\r\n", String::new())
        }
    });
    let run = folder(RULES, &["hard"; 2]).run(&format!("{} --retries 0", in_turn(&server)));
    assert_eq!(run.column("status"), json!(["error", "model"]));
}

#[test]
fn a_pause_that_is_too_long_stops_the_run() {
    let server = Server::new(|_, _| {
        Response::Raw(
            429,
            "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n",
            String::new(),
        )
    });
    folder(RULES, &["hard"; 3])
        .run(&in_turn(&server))
        .exits(2)
        .says("asks for a pause");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_proxy_serves_only_its_own_scheme() {
    for (variable, is_used) in [("HTTPS_PROXY", false), ("HTTP_PROXY", true)] {
        let (server, proxy) = (
            Server::new(|_, _| says("B")),
            Server::new(|_, _| Response::Drop),
        );
        // Loopback under its usual names is never reached through a proxy.
        let command = format!(
            "{} --retries 0",
            solve(&server).replace("127.0.0.1", "127.1")
        );
        folder(RULES, &["hard"])
            .run_with(&command, |run| {
                run.env_clear()
                    .env(variable, proxy.url.trim_end_matches("/v1"))
            })
            .exits(is_used.into());
        assert_eq!(
            [&proxy, &server].map(|it| it.requests().len()),
            [is_used, !is_used].map(usize::from)
        );
    }
}

#[test]
fn an_address_may_have_azures_version_and_no_other_query() {
    let (server, folder) = (Server::new(|_, _| says("B")), folder(RULES, &["hard"]));
    let run = |query| {
        let command = solve(&server).replace("/v1", &format!("/deployments/small?{query}"));
        folder.run_with(&command, |run| run.env("TOMC_API_KEY", "azure-key"))
    };
    run("key=secret").exits(2).says("would carry a secret");
    run("api-version=2024-10-21").exits(0);
    let head = &server.requests()[0].head;
    assert!(
        head.starts_with("POST /deployments/small/chat/completions?api-version=2024-10-21 ")
            && head.contains("api-key: azure-key")
    );
}
