//! `serve` as evaluation harnesses use it: their prompts, their graders' formats and their protocols.

use crate::mock_server::{Server, says};
use crate::served::{RESOLVED, Served, UNRESOLVED, asking, with};
use serde_json::{Value, json};

fn chat(turns: &[(&str, &str)]) -> Value {
    let turns = turns
        .iter()
        .map(|(role, content)| json!({"role": role, "content": content}));
    json!({"model": "tomc", "messages": turns.collect::<Value>()})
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
fn the_benchmarks_own_graders_get_their_formats() {
    let served = Served::start("", "");
    let example = "The dog ran to the shed. Where is the dog?\nA) shed\nB) hall";
    for (turns, expected) in [
        (
            &[
                (
                    "system",
                    "Answer the questions based on the context. Keep your answer concise, few words are enough, maximum one sentence. Answer as 'Answer:<option>)<answer>'.",
                ),
                (
                    "user",
                    "Story: The cat ran to the hall.\nQuestion: Where is the cat?\nChoose one of the following:\na)shed\nb)hall",
                ),
            ][..],
            "Answer:b)hall",
        ),
        (
            &[
                (
                    "system",
                    "Below is a multiple-choice question with a story and several answer options. Output the most likely answer in the format: [[Answer Index]].",
                ),
                (
                    "user",
                    "[Story]\nThe cat ran to the hall.\n\n[Question]\nWhere is the cat?\n\n[Candidate Answers]\nA. shed\nB. hall",
                ),
            ],
            "[[B]]",
        ),
        (
            &[
                (
                    "system",
                    "Think step by step and then finish your answer with \"the answer is (X)\" where X is the correct letter choice.",
                ),
                ("user", RESOLVED),
            ],
            "the answer is (B)",
        ),
        (
            &[(
                "user",
                &format!(
                    "Finish your answer with \"the answer is (X)\".\n{example}\nAnswer: A\n\n{RESOLVED}\nAnswer:"
                ),
            )],
            "the answer is (B)",
        ),
        (
            &[
                ("system", "You are a helpful assistant."),
                ("user", example),
                ("assistant", "A"),
                ("user", RESOLVED),
            ],
            "B",
        ),
        (
            &[
                ("user", example),
                ("assistant", "It ran there. The answer is (A)."),
                ("user", RESOLVED),
            ],
            "The answer is (B).",
        ),
    ] {
        assert_eq!(served.chat(&chat(turns)).content(), expected, "{turns:?}");
    }
}

#[test]
fn an_unknown_format_and_turns_that_may_add_to_the_story_are_relayed() {
    let target = Server::new(|_, _| says("A"));
    let served = Served::start(&target.flags(), "");
    for turns in [
        &[(
            "user",
            &*format!("{RESOLVED}\nReply with the letter between two percent signs."),
        )][..],
        &[("system", "Respond in YAML."), ("user", RESOLVED)],
        &[
            ("system", "Later the cat ran to the shed."),
            ("user", RESOLVED),
        ],
        &[
            ("user", "The cat always ends up in the shed."),
            ("assistant", "Noted."),
            ("user", RESOLVED),
        ],
    ] {
        assert_eq!(served.chat(&chat(turns)).answered_by, "model", "{turns:?}");
    }
}

#[test]
fn completions_and_responses_are_answered_or_relayed() {
    let target = Server::new(|_, _| says("A"));
    let served = Served::start(&target.flags(), "");
    let prompts =
        json!({"prompt": [RESOLVED, "Q: The dog ran to the shed. Where is the dog?\nA:"]});
    let choices = &served.post("/v1/completions", &prompts).json()["choices"];
    assert_eq!([&choices[0]["text"], &choices[1]["text"]], ["B", "shed"]);
    for input in [
        json!(RESOLVED),
        json!([{"role": "user", "content": [{"type": "input_text", "text": RESOLVED}]}]),
    ] {
        let response = served
            .post("/v1/responses", &json!({"input": input}))
            .json();
        assert_eq!(response["output"][0]["content"][0]["text"], "B");
    }
    for (path, request) in [
        ("/v1/completions", json!({"prompt": [RESOLVED, UNRESOLVED]})),
        (
            "/v1/completions",
            json!({"prompt": RESOLVED, "logprobs": 1, "echo": true}),
        ),
        ("/v1/completions", json!({"prompt": [[1, 2, 3]]})),
        (
            "/v1/responses",
            json!({"input": RESOLVED, "previous_response_id": "resp_1"}),
        ),
    ] {
        assert_eq!(served.post(path, &request).answered_by, "model");
        let relayed = target.requests().pop().unwrap();
        assert!(relayed.head.contains(path) && relayed.body == request);
    }
}

#[test]
fn a_flag_replaces_the_error_for_an_unresolved_item() {
    let guessed = asking(&RESOLVED.replace("Where", "It purred. Where"));
    for (flags, expected) in [
        ("--guess", [["B", "guess"], ["unknown", "nobody"]]),
        ("--otherwise pass", [["pass", "nobody"], ["pass", "nobody"]]),
    ] {
        let served = Served::start(flags, "");
        let replies = [&guessed, &asking(UNRESOLVED)].map(|request| served.chat(request));
        assert_eq!(
            json!(replies.map(|reply| json!([reply.content(), reply.answered_by]))),
            json!(expected)
        );
        assert!(
            served
                .send("/metrics", &[], "")
                .body
                .contains("{status=\"unresolved\"} 2\n")
        );
    }
}
