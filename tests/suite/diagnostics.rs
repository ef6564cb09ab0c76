//! What `tomc check` says about faulty rule files.

use crate::support::{Scratch, files_below, on_file, read, repository};
use regex::Regex;
use std::collections::BTreeSet;

#[test]
fn each_fixture_gets_its_diagnostics_and_each_documented_code_has_a_fixture() {
    let codes_in = |text: &str, pattern| -> Vec<String> {
        Regex::new(pattern)
            .unwrap()
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect()
    };
    let mut shown = BTreeSet::new();
    let mut fixtures = files_below("tests/fixtures/diagnostics", "tom");
    fixtures.retain(|file| file.parent().unwrap().ends_with("diagnostics"));
    for file in fixtures {
        let run = on_file("check --deny-warnings", &file).exits(1);
        shown.extend(codes_in(&run.stderr, r"\[([EW]\d{3})\]"));
        let name = file.file_stem().unwrap().to_str().unwrap();
        insta::with_settings!({snapshot_path => "../fixtures/diagnostics", prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, run.stderr + &run.stdout);
        });
    }
    let documented = codes_in(
        &read(&repository("docs/diagnostics.md")),
        r"(?m)^## ([EW]\d{3})$",
    );
    assert_eq!(Vec::from_iter(shown), documented);
}

#[test]
fn help_does_not_ask_for_an_edit_of_a_bundled_file() {
    let folder = Scratch::new().file("a.tom", "tom 1; use english; pub a if named;");
    let run = folder
        .run("check a.tom")
        .exits(1)
        .says("E006")
        .says("tomc doc");
    assert!(!run.stderr.contains("`pub`"), "{}", run.stderr);
}

#[test]
fn warnings_alone_pass() {
    Scratch::new()
        .file("a.tom", "tom 1; words pet = \"cat\";")
        .run("check a.tom")
        .exits(0)
        .says("0 errors, 1 warning");
}

#[test]
fn the_json_report_names_the_place() {
    let report = Scratch::new()
        .file("a.tom", "tom 1;\npub a(x) if b(x);")
        .run("check a.tom --json")
        .exits(1)
        .json();
    let found = &report["diagnostics"][0];
    assert_eq!(
        serde_json::json!([
            report["errors"],
            found["code"],
            found["file"],
            found["line"],
            found["text"]
        ]),
        serde_json::json!([1, "E005", "a.tom", 2, "b"])
    );
}

#[test]
fn faulty_rules_solve_nothing() {
    let run = Scratch::new()
        .file("a.tom", "tom 1; route a; b(x);")
        .run("solve --rules a.tom")
        .exits(2)
        .says("E012");
    assert_eq!(run.stdout, "");
}

#[test]
fn a_rule_file_may_have_a_byte_order_mark_and_crlf() {
    let rules = read(&repository(
        "tests/fixtures/language/keywords_and_strings.tom",
    ))
    .replace('\n', "\r\n");
    Scratch::new()
        .file("a.tom", format!("\u{feff}{rules}"))
        .run("test a.tom")
        .exits(0)
        .says("3 tests passed");
}

#[test]
fn unreadable_rule_files_are_named() {
    let folder = Scratch::new()
        .file("latin.tom", b"tom 1; // caf\xe9")
        .file("empty/notes.md", "");
    folder
        .run("check latin.tom")
        .exits(2)
        .says("latin.tom")
        .says("not UTF-8");
    folder.run("check empty").exits(2).says("no .tom files");
    folder.run("check absent.tom").exits(2).says("absent.tom");
}
