//! Native solvers print the same bytes as the interpreter. These tests run cargo, so they are opt-in.

use crate::compatibility::{assert_as_released, released_packs};
use crate::mock_server::{Server, says};
use crate::outputs::appending;
use crate::random_rules::Case;
use crate::support::{Run, Scratch, benchmarks, files_below, json_lines, read, repository};
use assert_cmd::Command;
use regex::Regex;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Keeps the real home folder, where cargo is.
fn tomc(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tomc"));
    command
        .current_dir(folder)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn compile(folder: &Scratch, flags: &[&str]) -> PathBuf {
    tomc(folder.path())
        .args(["compile", "-o", "solver"])
        .args(flags)
        .assert()
        .success();
    folder.path().join("solver")
}

/// Returns the results.
#[track_caller]
fn assert_same(folder: &Scratch, rules: &[&str], arguments: &[&str]) -> String {
    let run = |command: &mut Command| {
        let output = command
            .current_dir(folder.path())
            .args(arguments)
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let interpreted = run(tomc(folder.path()).arg("solve").args(rules));
    let native = run(&mut Command::new(folder.path().join("solver")));
    assert_eq!(
        interpreted
            .1
            .lines()
            .zip(native.1.lines())
            .find(|(a, b)| a != b),
        None,
        "{arguments:?}"
    );
    assert!(
        interpreted == native && !native.1.is_empty(),
        "{arguments:?}"
    );
    native.1
}

#[track_caller]
fn assert_same_for(rules: &str, items: &[Value]) -> String {
    let folder = Scratch::new()
        .file("rules.tom", rules)
        .file("items.jsonl", json_lines(items));
    compile(&folder, &["--rules", "rules.tom"]);
    assert_same(&folder, &["--rules", "rules.tom"], &["items.jsonl"])
}

/// The items of a rule file's `test` blocks.
fn items_of_tests(rules: &str) -> Vec<Value> {
    const STRING: &str = r#""""(?s:(.*?))"""|("(?:\\.|[^"\\])*")"#;
    let string = Regex::new(STRING).unwrap();
    let setting = Regex::new(&format!(
        r"\b(story|question|options)((?:\s*(?:{STRING}),?)+);"
    ))
    .unwrap();
    let text = |found: regex::Captures| match found.get(1) {
        Some(block) => block.as_str().into(),
        None => serde_json::from_str::<Value>(&found[2]).unwrap(),
    };
    let item = |test| {
        let mut item = json!({"story": "Hm.", "question": "Which?"});
        for found in setting.captures_iter(test) {
            let mut texts: Vec<_> = string.captures_iter(&found[2]).map(text).collect();
            item[&found[1]] = if &found[1] == "options" {
                texts.into()
            } else {
                texts.remove(0)
            };
        }
        item
    };
    rules.split("\ntest ").skip(1).map(item).collect()
}

#[test]
#[ignore = "runs cargo"]
fn on_every_corpus() {
    let folder = Scratch::new().file(
        "bad.jsonl",
        "{\"story\": 1}\n{\"story\": \"Hm.\", \"question\": \"Who?\"}\n",
    );
    let generated = folder
        .run("corpus generate --count 300 --order 6 --agents 6")
        .stdout;
    let folder = folder.file("generated.jsonl", generated);
    compile(&folder, &[]);
    let public = benchmarks()
        .into_iter()
        .flat_map(|all| all.read_dir().unwrap())
        .map(|entry| entry.unwrap().path());
    let own = [
        repository("corpora"),
        "bad.jsonl".into(),
        "generated.jsonl".into(),
    ];
    for corpus in public.filter(|path| path.is_dir()).chain(own) {
        assert_same(&folder, &[], &[corpus.to_str().unwrap()]);
    }
}

#[test]
#[ignore = "runs cargo"]
fn on_every_language_fixture() {
    for file in files_below("tests/fixtures/language", "tom") {
        let results = assert_same_for(&read(&file), &items_of_tests(&read(&file)));
        assert!(
            results.contains(r#""status":"rules""#),
            "nothing is answered in {}",
            file.display()
        );
    }
}

#[test]
#[ignore = "runs cargo"]
fn on_released_packs() {
    for pack in released_packs() {
        let folder = Scratch::new();
        let solver = compile(
            &folder,
            &["--rules", pack.join("main.tom").to_str().unwrap()],
        );
        let results = Command::new(solver).arg(pack.join("sample.jsonl")).unwrap();
        assert_as_released(&pack, Run::from(results).stdout);
    }
}

#[test]
#[ignore = "runs cargo"]
fn on_random_patterns() {
    let (rules, items, expected) = crate::matching::trial(1, 60);
    let results = assert_same_for(&rules, &items);
    let answers = results
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["answer"].take());
    assert_eq!(answers.collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "runs cargo"]
fn on_random_rule_files() {
    for seed in 0..12 {
        let (rules, items) = Case::new(seed).texts();
        assert_same_for(&rules, &items);
    }
}

#[test]
#[ignore = "runs cargo"]
fn with_the_fallback() {
    let items = ["The cat ran to the hall.", "The cat was abducted."]
        .map(|story| json!({"story": story, "question": "Where is the cat?", "options": ["hall", "den"]}));
    let (folder, server) = (
        Scratch::with_pets().file("items.jsonl", json_lines(&items)),
        Server::new(|_, _| says("B")),
    );
    let solver = compile(&folder, &["--rules", "pets.tom", "--with-model"]);
    let flags = [
        "items.jsonl",
        "--model",
        "small",
        "--base-url",
        &server.url,
        "--cache",
    ];
    let native = Command::new(solver)
        .current_dir(folder.path())
        .args(flags)
        .arg("one.sqlite")
        .unwrap()
        .stdout;
    let mut interpreter = tomc(folder.path());
    interpreter
        .args(["solve", "--rules", "pets.tom"])
        .args(flags)
        .arg("two.sqlite")
        .assert()
        .stdout(native.clone());
    assert!(
        String::from_utf8(native)
            .unwrap()
            .contains(r#""status":"model""#)
    );
    let into_itself = std::process::Command::new(folder.path().join("solver"))
        .arg(folder.path().join("items.jsonl"))
        .stdout(appending(&folder, "items.jsonl"))
        .output();
    Run::from(into_itself.unwrap())
        .exits(2)
        .says("the output goes to it too");
}
