//! The commands that take a corpus, run with `fixtures/pets.tom`.

use crate::support::{Scratch, json_lines, read};
use insta::assert_snapshot;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

/// A folder with the pack and with `items.jsonl`.
fn folder(items: &[Value]) -> Scratch {
    Scratch::with_pets().file("items.jsonl", json_lines(items))
}

fn sample() -> Scratch {
    let chase = "The dog ran to the den. The cat ran to the den. The cat ran to the hall.";
    let item = |id, story: &str, question, answer, kind| {
        json!({"id": id, "story": story, "question": question, "options": ["den", "hall"], "answer": answer,
            "tags": {"kind": kind}})
    };
    folder(&[
        item(
            "right",
            chase,
            "Where does Dog seek the cat?",
            "den",
            "belief",
        ),
        item("wrong", chase, "Where is the cat?", "den", "fact"),
        item(
            "unread",
            "The cat ran to the den and slipped away.",
            "Where is the cat?",
            "hall",
            "fact",
        ),
        item("unknown", chase, "Where is the owl?", "den", "fact"),
        item("unrouted", chase, "Why?", "den", "other"),
    ])
}

/// Items of very different cost, two to a story.
fn many(count: usize) -> Vec<Value> {
    let story = |n: usize| {
        format!("The cat ran to the room{}. ", n / 2).repeat(if n % 100 < 2 { 200 } else { 1 })
    };
    (0..count)
        .map(|n| json!({"id": n, "story": story(n), "question": "Where is the cat?"}))
        .collect()
}

#[test]
fn solve() {
    assert_snapshot!(
        sample()
            .run("solve --rules pets.tom items.jsonl")
            .exits(0)
            .stdout
    );
}

#[test]
fn results_are_in_input_order_and_alike_on_any_number_of_threads() {
    let folder = folder(&many(5000));
    let runs = [1, 2, 7].map(|n| {
        folder
            .run(&format!("solve --rules pets.tom items.jsonl --threads {n}"))
            .exits(0)
    });
    assert_eq!(runs[0].column("id"), Value::from_iter(0..5000));
    assert_eq!(
        runs[0].column("answer"),
        Value::from_iter((0..5000).map(|n| format!("room{}", n / 2)))
    );
    assert!(runs.iter().all(|run| run.stdout == runs[0].stdout));
}

fn spawn(folder: &Scratch, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tomc"));
    command
        .current_dir(folder.path())
        .args(arguments.split(' '));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = folder(&many(3000));
    for command in [
        "solve --rules pets.tom",
        "explain --rules pets.tom",
        "corpus convert",
    ] {
        let mut child = spawn(&folder, &format!("{command} items.jsonl"));
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (
                output.status.code(),
                String::from_utf8_lossy(&output.stderr)
            ),
            (Some(0), "".into()),
            "{command}"
        );
    }
}

#[test]
fn a_result_comes_before_the_input_ends() {
    let folder = Scratch::with_pets();
    let mut child = spawn(&folder, "solve --rules pets.tom");
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    for item in &many(4)[2..] {
        writeln!(child.stdin.as_mut().unwrap(), "{item}").unwrap();
        assert!(results.next().unwrap().unwrap().contains("room1"));
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_bundled_packs_work_from_any_folder() {
    let story =
        "1 Ida entered the shed.\n2 The pear is in the tub.\n3 Ida moved the pear to the pot.";
    let run = Scratch::new().pipe(
        "solve",
        json!({"story": story, "question": "Where is the pear really?"}).to_string(),
    );
    assert_eq!(run.exits(0).json()["answer"], "pot");
}

#[test]
fn rules_without_a_route_are_refused() {
    Scratch::new()
        .file("a.tom", "tom 1;")
        .run("solve --rules a.tom")
        .exits(2)
        .says("no route");
}

#[test]
fn eval() {
    assert_snapshot!(
        sample()
            .run("eval --rules pets.tom items.jsonl")
            .exits(0)
            .stdout
    );
}

#[test]
fn explain() {
    assert_snapshot!(
        sample()
            .run("explain --rules pets.tom items.jsonl")
            .exits(0)
            .stdout
    );
}

#[test]
fn explain_picks_items_by_id() {
    let run = sample()
        .run("explain --rules pets.tom items.jsonl --id wrong --json")
        .exits(0);
    assert_eq!(
        json!([run.column("id"), run.column("answer")]),
        json!([["wrong"], ["hall"]])
    );
    sample()
        .run("explain --rules pets.tom items.jsonl --id absent")
        .exits(2)
        .says("no item has the id absent");
}

#[test]
fn gaps() {
    assert_snapshot!(
        sample()
            .run("gaps --rules pets.tom items.jsonl")
            .exits(0)
            .stdout
    );
}

#[test]
fn calibrate() {
    // The answers with a lead of 1 or 2 are wrong.
    let item = |lead| {
        json!({"story": format!("The den scores {lead}."), "question": "Which is best?", "options": ["den", "hall"],
            "answer": if lead > 2 { "den" } else { "hall" }})
    };
    let folder = folder(&(1..=6).map(item).collect::<Vec<_>>());
    assert_snapshot!(
        folder
            .run("calibrate --rules pets.tom items.jsonl --precision 0.45")
            .exits(0)
            .stdout
    );
    folder
        .run("calibrate --rules pets.tom items.jsonl --precision 98")
        .exits(2)
        .says("from 0 to 1");
}

#[test]
fn every_report_counts_a_bad_record_and_has_a_json_form() {
    let folder = sample().file("bad.jsonl", "{\"story\": \"Hm.\"}");
    for command in ["eval", "gaps", "calibrate"] {
        let run = folder
            .run(&format!(
                "{command} --rules pets.tom items.jsonl bad.jsonl --json"
            ))
            .exits(1);
        assert!(
            run.json().is_object() && run.stdout.contains("\"errors\":1"),
            "{command}: {}",
            run.stdout
        );
    }
}

#[test]
fn converting_twice_changes_nothing() {
    let once = sample().run("corpus convert items.jsonl").exits(0).stdout;
    assert_eq!(
        Scratch::new()
            .pipe("corpus convert", &*once)
            .exits(0)
            .stdout,
        once
    );
}

#[test]
fn a_split_keeps_stories_together_and_follows_its_seed() {
    let folder = folder(&many(40));
    let split = |seed| {
        folder
            .run(&format!(
                "corpus split items.jsonl --shares a=1,b=3 --seed {seed} -o out"
            ))
            .exits(0);
        ["a", "b"].map(|part| {
            let lines = read(&folder.path().join(format!("out/{part}.jsonl")));
            let id = |line| {
                serde_json::from_str::<Value>(line).unwrap()["id"]
                    .as_u64()
                    .unwrap()
            };
            lines.lines().map(id).collect::<BTreeSet<_>>()
        })
    };
    let [small, large] = split(1);
    assert_eq!(
        (small.len(), large.len(), (&small | &large).len()),
        (10, 30, 40)
    );
    assert!(small.iter().all(|id| small.contains(&(id ^ 1))));
    assert_eq!(split(1)[0], small);
    assert_ne!(split(2)[0], small);
}

#[test]
fn a_split_neither_overwrites_its_input_nor_drops_a_bad_record() {
    let folder = folder(&many(4)).file("bad.jsonl", "{}");
    folder
        .run("corpus split items.jsonl --shares items=1,b=1 -o .")
        .exits(2)
        .says("would be overwritten");
    assert_eq!(
        read(&folder.path().join("items.jsonl")),
        json_lines(&many(4))
    );
    folder
        .run("corpus split items.jsonl bad.jsonl -o out")
        .exits(2)
        .says("1 bad record");
    assert!(!folder.path().join("out").exists());
}
