//! No command destroys a file, or reads what it writes.

use crate::fallback::{RULES, folder, solve};
use crate::mock_server::{Server, says};
use crate::support::{Scratch, read};
use std::fs::File;

const EVAL: &str = "eval --rules rules.tom";

pub fn appending(folder: &Scratch, name: &str) -> File {
    File::options()
        .create(true)
        .append(true)
        .open(folder.path().join(name))
        .unwrap()
}

#[test]
fn a_command_does_not_read_its_own_output() {
    for command in ["solve --rules rules.tom", "corpus convert"] {
        let folder = folder(RULES, &["plainly box"; 300]);
        let items = folder.read("items.jsonl");
        let folder = folder.file("d/items.jsonl", &items);
        folder
            .run_with(&format!("{command} d"), |run| {
                run.stdout(appending(&folder, "d/results.jsonl"))
            })
            .exits(0)
            .says("results.jsonl is not read");
        assert_eq!(folder.read("d/results.jsonl").lines().count(), 300);
        for input in ["items.jsonl", "-"] {
            let (from, to) = (
                File::open(folder.path().join("items.jsonl")).unwrap(),
                appending(&folder, "items.jsonl"),
            );
            folder
                .run_with(&format!("{command} {input}"), |run| {
                    run.stdin(from).stdout(to)
                })
                .exits(2)
                .says("the output goes to it too");
        }
        assert_eq!(folder.read("items.jsonl"), items);
    }
}

#[test]
fn a_report_replaces_an_earlier_report_and_never_a_corpus() {
    let (server, folder) = (Server::new(|_, _| says("B")), folder(RULES, &["hard"]));
    let items = folder.read("items.jsonl");
    let folder = folder.file("a.jsonl", &items).file("no-ending", &items);
    for (flag, report) in [
        ("--html", "page"),
        ("--save", "run.json"),
        ("--trace", "trace.jsonl"),
    ] {
        let run = |output| {
            folder.run(&format!(
                "{EVAL} {} {flag} {output} items.jsonl",
                server.flags()
            ))
        };
        for corpus in ["a.jsonl", "no-ending"] {
            run(corpus).exits(2).says("may hold a corpus");
            assert_eq!(folder.read(corpus), items);
        }
        run(report).exits(0);
        run(report).exits(0);
    }
}

#[test]
fn all_outputs_are_checked_before_any_work() {
    let (server, folder) = (Server::new(|_, _| says("B")), folder(RULES, &["hard"]));
    for (flags, message) in [
        ("--html out --save ./out", "two outputs"),
        ("--save out --trace out", "two outputs"),
        ("--html replies.sqlite", "two outputs"),
        ("--html out --save missing/run.json", "cannot write"),
        ("--html .", "cannot write"),
    ] {
        folder
            .run(&format!("{EVAL} items.jsonl {} {flags}", server.flags()))
            .exits(2)
            .says(message);
    }
    assert!(server.requests().is_empty() && !folder.path().join("out").exists());
}

#[test]
fn no_output_replaces_an_input_and_no_other_file_becomes_a_cache() {
    let (server, folder) = (
        Server::new(|_, _| says("B")),
        folder(RULES, &["hard"]).file("notes.txt", "my notes, at some length ".repeat(9)),
    );
    folder
        .run(&format!("{} --trace items.jsonl", solve(&server)))
        .exits(2)
        .says("is an input");
    folder
        .run("eval --rules rules.tom items.jsonl --html rules.tom")
        .exits(2)
        .says("is an input");
    folder
        .run(&solve(&server).replace("replies.sqlite", "notes.txt"))
        .exits(2)
        .says("cannot use notes.txt as the cache");
    assert!(read(&folder.path().join("notes.txt")).starts_with("my notes"));
}
