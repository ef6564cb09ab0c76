//! `test --watch` and `eval --watch`.

use crate::support::{Scratch, json_lines};
use serde_json::json;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::process::{Child, Command};

struct Watcher {
    child: Child,
    output: BufReader<PipeReader>,
}

impl Watcher {
    fn start(folder: &Scratch, arguments: &str) -> Self {
        let (output, input) = std::io::pipe().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tomc"));
        command
            .current_dir(folder.path())
            .args(arguments.split(' '));
        let child = command
            .stdout(input.try_clone().unwrap())
            .stderr(input)
            .spawn()
            .unwrap();
        Self {
            child,
            output: BufReader::new(output),
        }
    }

    fn next_run(&mut self) -> String {
        let lines = self.output.by_ref().lines().map(Result::unwrap);
        lines
            .take_while(|line| !line.starts_with("waiting for changes"))
            .map(|line| line + "\n")
            .collect()
    }

    /// Saves the rules in one step, as editors do, and gives the run that follows.
    fn after_saving(&mut self, folder: &Scratch, rules: &str) -> String {
        std::fs::write(folder.path().join("draft"), rules).unwrap();
        std::fs::rename(folder.path().join("draft"), folder.path().join("a.tom")).unwrap();
        self.next_run()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn answering(answer: &str) -> String {
    format!(r#"tom 1; route r; decide {{ answer "{answer}"; }} test "t" {{ expect "den"; }}"#)
}

#[test]
fn tests_run_again_after_each_change() {
    let folder = Scratch::new().file("a.tom", answering("hall"));
    let mut watcher = Watcher::start(&folder, "test a.tom --watch");
    assert!(watcher.next_run().contains("1 failed"));
    assert!(
        watcher
            .after_saving(&folder, &answering("den"))
            .contains("1 test passed")
    );
}

#[test]
fn eval_names_the_items_fixed_and_broken_since_the_last_sound_run() {
    let item = |room| json!({"id": room, "story": "Hm.", "question": "Where?", "answer": room});
    let folder = Scratch::new()
        .file("a.tom", answering("hall"))
        .file("items.jsonl", json_lines(&["hall", "den"].map(item)));
    let mut watcher = Watcher::start(&folder, "eval --rules a.tom items.jsonl --watch");
    assert!(!watcher.next_run().contains("since the last run"));
    assert!(
        watcher
            .after_saving(&folder, "tom 1; route")
            .contains("E001")
    );
    let run = watcher.after_saving(&folder, &answering("den"));
    assert!(
        run.contains("fixed: den") && run.contains("broken: hall"),
        "{run}"
    );
}
