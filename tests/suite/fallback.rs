//! The target model: what is sent to it, and what becomes of its replies.

use crate::mock_server::{Response, Server, says};
use crate::support::{Scratch, json_lines, read};
use serde_json::{Value, json};
use std::process::Stdio;
use std::sync::mpsc;

pub const RULES: &str = r#"tom 1;
route easy when not story ~ "foreign";
mark story { plain(key(w)) <- "plainly" w:Word; banned(key(w)) <- "never" w:Word; }
decide { answer w if plain(w); eliminate w if banned(w); }
"#;

pub fn item(id: usize, story: &str) -> Value {
    json!({"id": id, "story": format!("Item {id} is {story}."), "question": "Where?", "options": ["tin", "box", "bag"], "answer": "box"})
}

pub fn folder(rules: &str, stories: &[&str]) -> Scratch {
    let items: Vec<_> = stories
        .iter()
        .enumerate()
        .map(|(id, story)| item(id, story))
        .collect();
    Scratch::new()
        .file("rules.tom", rules)
        .file("items.jsonl", json_lines(&items))
}

pub fn solve(server: &Server) -> String {
    format!("solve --rules rules.tom items.jsonl {}", server.flags())
}

#[test]
fn only_unresolved_items_are_sent_and_only_once() {
    let (server, folder) = (
        Server::new(|_, _| says("B")),
        folder(RULES, &["plainly tin", "hard", "plainly bag", "foreign"]),
    );
    let first = folder.run(&solve(&server)).exits(0);
    assert_eq!(
        first.column("status"),
        json!(["rules", "model", "rules", "model"])
    );
    assert_eq!(first.column("answer"), json!(["tin", "box", "bag", "box"]));
    let mut sent: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.text()[..6].to_owned())
        .collect();
    sent.sort();
    assert_eq!(sent, ["Item 1", "Item 3"]);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.text().contains("A) tin\nB) box\nC) bag")
                && request.body["temperature"] == 0.0)
    );

    assert_eq!(folder.run(&solve(&server)).stdout, first.stdout);
    assert_eq!(
        folder.run(&format!("{} --offline", solve(&server))).stdout,
        first.stdout
    );
    assert_eq!(server.requests().len(), 2);
    folder
        .run(&solve(&server).replace("small", "other"))
        .exits(0);
    assert_eq!(server.requests().len(), 4);
    folder
        .run(&format!(
            "{} --offline",
            solve(&server).replace("small", "third")
        ))
        .exits(0)
        .says("not in the cache");
}

#[test]
fn an_item_that_is_too_much_work_for_the_rules_is_sent() {
    let rules = format!("{RULES} mark story {{ word <- Word; }} pair(a, b) if word @ a, word @ b;")
        + "decide { abstain \"nothing\" if not pair(_, _); }";
    let (server, folder) = (
        Server::new(|_, _| says("B")),
        folder(&rules, &["plainly tin", &"long ".repeat(2000)]),
    );
    assert_eq!(
        folder.run(&solve(&server)).exits(0).column("status"),
        json!(["rules", "model"])
    );
    folder
        .run("solve --rules rules.tom items.jsonl")
        .exits(1)
        .says("more than the limit");
}

#[test]
fn a_reply_that_is_no_answer_is_asked_for_again_and_never_credited() {
    let server = Server::new(|number, request| match number {
        _ if request.text().contains("mute") => says(""),
        0 => Response::Truncated("ANSWER: B"),
        1 => says("A"),
        _ => says("C"),
    });
    let run = folder(RULES, &["never tin", "mute"])
        .run(&format!(
            "{} --concurrency 1 --max-tokens 256",
            solve(&server)
        ))
        .exits(0);
    assert_eq!(
        (run.column("status"), run.column("answer")),
        (json!(["model", "unresolved"]), json!(["bag", null]))
    );
    let requests = server.requests();
    assert_eq!(requests.len(), 6);
    assert!(
        requests[2].text().contains("breaks off")
            && requests[2].text().contains("ruled out")
            && !requests[0].text().contains("A) tin")
    );
    assert_eq!(
        requests[0].body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"],
        json!(["B", "C"])
    );
}

#[test]
fn a_kill_loses_only_what_was_in_flight() {
    let (reached, third) = mpsc::channel();
    let server = Server::new(move |number, _| {
        if number == 2 {
            reached.send(()).map(|()| Response::Hang).unwrap()
        } else {
            says("B")
        }
    });
    let (folder, command) = (
        folder(RULES, &["hard"; 5]),
        format!("{} --concurrency 1", solve(&server)),
    );
    let mut first = folder
        .command(&command)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    third.recv().unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    let report = folder
        .run(&format!("{} --json", command.replace("solve", "eval")))
        .exits(0)
        .json();
    assert_eq!(
        (
            &report["model"],
            &report["tokens_in"],
            server.requests().len()
        ),
        (&json!(5), &json!(500), 6)
    );
}

#[test]
fn a_route_sets_its_prompt_and_takes_a_majority() {
    let settings = r#"fallback {
        system "Be brief."; example "Sample?" = "A"; prompt_file "ask.j2"; show banned; samples 3; max_tokens 50; reasoning first;
    }"#;
    let server = Server::new(|number, _| says(["B", "C", "C"][number]));
    let folder = folder(&format!("{RULES}{settings}"), &["{{ 6 * 7 }} never Tin"])
        .file("ask.j2", "{{ story }} {{ facts[0] }}");
    for _ in 0..2 {
        assert_eq!(
            folder
                .run(&format!("{} --trace trace.jsonl", solve(&server)))
                .exits(0)
                .column("answer"),
            json!(["bag"])
        );
    }
    let requests = server.requests();
    assert_eq!(
        (requests.len(), &requests[0].body["max_tokens"]),
        (3, &json!(50))
    );
    assert!(requests[0].text().starts_with(
        "Be brief.\nSample?\nA\nItem 0 is {{ 6 * 7 }} never Tin. banned(Tin)\n\nThink"
    ));
    assert_eq!(
        read(&folder.path().join("trace.jsonl"))
            .matches("accepted")
            .count(),
        6
    );
}

#[test]
fn a_prompt_must_be_sound_and_inside_its_pack() {
    let folder = Scratch::new().file("secret.txt", "x");
    let check = |folder: Scratch, setting: &str| {
        folder
            .file("pack/a.tom", format!("{RULES} fallback {{ {setting} }}"))
            .run("check pack")
            .exits(1)
    };
    check(folder, r#"prompt_file "../secret.txt";"#).says("no file inside the pack");
    check(Scratch::new(), r#"prompt "{{ stroy }}";"#).says("unknown variable `stroy`");
    check(Scratch::new(), "samples 0;").says("from 1 to 99");
}

#[test]
fn an_ask_gives_facts_from_which_the_rules_go_on() {
    let ask = r#"ask meaning(passage) if sentence @ passage, passage within story {
        prompt "Read: {{ passage }}"; reply moved; reply spot if option @ spot;
    }
    decide { answer spot if meaning(_, "yes", spot); }"#;
    let server = Server::new(|number, _| {
        says(
            [
                r#"{"moved": "yes", "spot": "jar"}"#,
                r#"{"moved": "yes", "spot": "bag"}"#,
            ][number],
        )
    });
    let run = folder(&format!("{RULES}{ask}"), &["hard"])
        .run(&solve(&server))
        .exits(0);
    assert_eq!(
        (run.column("status"), run.column("answer")),
        (json!(["model"]), json!(["bag"]))
    );
    assert!(
        server.requests()[0]
            .text()
            .starts_with("Read: Item 0 is hard.")
    );
}

#[test]
fn only_the_event_on_which_the_answer_turns_is_put_to_the_model() {
    let rules = r#"tom 1; use english; use mind; use mind.unread; route r;
    extract story { has_state(key(thing), "colour", key(c)) <- article thing:Word "is" c:colour; }
    extract question { asks([], key(thing), "colour", "?") <- "what colour is the" thing:Word; }
    ask reading(passage) if pivotal @ cause, passage == sentence_of(cause) { prompt "{{ passage }}"; reply matters; }
    harmless @ s if reading(s, "no");"#;
    let story = "The van is red. The hut creaks. The van rattles.";
    let server = Server::new(|_, _| says(r#"{"matters": "no"}"#));
    let item = json!({"story": story, "question": "What colour is the van?"});
    let folder = Scratch::new().file("a.tom", rules);
    let result = folder
        .pipe(
            &format!("solve --rules a.tom {}", server.flags()),
            json_lines(&[item]),
        )
        .exits(0)
        .json();
    assert_eq!(
        json!([result["status"], result["answer"], server.requests().len()]),
        json!(["model", "red", 1])
    );
    assert!(server.requests()[0].text().starts_with("The van rattles."));
}

#[test]
fn the_bundled_packs_reason_on_from_a_sentence_that_the_model_reads() {
    let server = Server::new(|_, _| says(r#"{"place": "box"}"#));
    let story = "Sally puts her ball in the basket and leaves. Anne juggles it over the box.";
    let items = [
        "Where is the ball now?",
        "Where will Sally look for the ball?",
    ]
    .map(|question| json!({"story": story, "question": question}));
    let run = Scratch::new()
        .pipe(&format!("solve {}", server.flags()), json_lines(&items))
        .exits(0);
    assert_eq!(
        (run.column("answer"), server.requests().len()),
        (json!(["box", "basket"]), 1)
    );
}
