//! The meaning of the language: the fixtures' own tests, and what takes several files or a result line to show.

use crate::support::{Scratch, files_below, json_lines, on_file, solve};
use serde_json::{Value, json};

#[test]
fn every_fixture_passes_its_tests() {
    for file in files_below("tests/fixtures/language", "tom") {
        let run = on_file("test --json", &file).exits(0);
        assert!(
            run.json()["passed"].as_u64() > Some(0),
            "{} has no tests",
            file.display()
        );
    }
}

/// One key of the results of asking some questions about one story.
fn ask(pack: &Scratch, story: &str, questions: &[&str], key: &str) -> Value {
    let items: Vec<_> = questions
        .iter()
        .map(|question| json!({"story": story, "question": question}))
        .collect();
    pack.pipe("solve --rules .", json_lines(&items))
        .exits(0)
        .column(key)
}

#[test]
fn names_come_through_aliases_and_public_imports() {
    let pack = Scratch::new()
        .file(
            "lib/farm.tom",
            r#"tom 1; pub words animal = "cow"; pub legs(4); legs(2);"#,
        )
        .file("lib/zoo.tom", r#"tom 1; pub words animal = "gnu";"#)
        .file("lib/all.tom", "tom 1; pub use farm;")
        .file(
            "main.tom",
            r#"tom 1; use lib.all; use lib.zoo as z; route main;
            words animal = "cat";
            decide {
              answer "own" if question ~ animal;
              answer "zoo" if question ~ z.animal;
              answer sum { n if legs(n) } if question ~ all.animal;
            }"#,
        );
    assert_eq!(
        ask(&pack, "Hm.", &["Cat?", "Gnu?", "Cow?"], "answer"),
        json!(["own", "zoo", "6"])
    );
}

#[test]
fn a_plain_import_passes_no_names_on() {
    let pack = Scratch::new()
        .file("a.tom", "tom 1; pub legs(4);")
        .file("b.tom", "tom 1; use a;");
    pack.file("c.tom", "tom 1; use b; pub n(x) if legs(x);")
        .run("check c.tom")
        .exits(1)
        .says("`legs`");
}

#[test]
fn the_route_of_highest_priority_that_does_not_decline_gets_the_item() {
    let pack = Scratch::new()
        .file("low.tom", r#"tom 1; route low; decide { answer "low"; }"#)
        .file("twin.tom", r#"tom 1; route twin when question ~ "tie"; decide { answer "twin"; }"#)
        .file(
            "high.tom",
            r#"tom 1; route high priority 1 when question ~ "high";
            decide { answer "top"; decline if question ~ "pass"; abstain "stop" if question ~ "stop"; }"#,
        );
    let questions = ["Any?", "High?", "High pass?", "High stop?", "Tie?"];
    assert_eq!(
        ask(&pack, "Hm.", &questions, "answer"),
        json!(["low", "top", "low", null, null])
    );
}

/// A route that says whether the story has a word of the bundled set `leave`.
fn leaving(name: &str, extension: &str) -> String {
    format!(
        r#"tom 1; use english; route {name} when question ~ "{name}"; {extension}
        decide {{ answer "gone" if story ~ leave; }}"#
    )
}

#[test]
fn extending_a_bundled_set_holds_only_for_ones_own_route() {
    let mine = leaving("mine", r#"extend words leave = "skedaddle";"#);
    let pack = Scratch::new()
        .file("mine.tom", mine)
        .file("other.tom", leaving("other", ""));
    assert_eq!(
        ask(&pack, "Ann skedaddled.", &["Mine?", "Other?"], "answer"),
        json!(["gone", null])
    );
    assert_eq!(
        ask(&pack, "Ann left.", &["Mine?", "Other?"], "answer"),
        json!(["gone", "gone"])
    );
}

#[test]
fn a_file_without_a_route_adds_to_the_packs_that_it_uses() {
    let pack = Scratch::new()
        .file("mine.tom", leaving("mine", ""))
        .file("other.tom", leaving("other", ""));
    let pack = pack.file(
        "more.tom",
        r#"tom 1; use mine; use english; extend words leave = "skedaddle";"#,
    );
    assert_eq!(
        ask(&pack, "Ann skedaddled.", &["Mine?", "Other?"], "answer"),
        json!(["gone", null])
    );
}

#[test]
fn an_import_cycle_is_named() {
    let pack = Scratch::new()
        .file("a.tom", "tom 1; use b;")
        .file("b.tom", "tom 1; use a;");
    pack.run("check a.tom")
        .exits(1)
        .says("a.tom → b.tom → a.tom");
}

#[test]
fn the_first_guess_that_gives_one_choice_counts() {
    let rules = r#"tom 1; route r; decide { guess each(["a", "b"]); guess "c"; guess "a"; }"#;
    let result = solve(
        rules,
        &[json!({"story": "Hm.", "question": "Which?", "options": ["a", "b", "c"]})],
    )
    .json();
    assert_eq!(
        json!([result["status"], result["answer"], result["guess"]]),
        json!(["unresolved", null, "c"])
    );
}

#[test]
fn rules_cannot_see_the_order_of_options() {
    let item = |options| json!({"story": "Hm.", "question": "Which?", "options": options});
    let rules = "tom 1; route r; decide { answer min { o if option @ o }; }";
    assert_eq!(
        solve(rules, &[item(["jar", "cup"]), item(["cup", "jar"])]).column("answer"),
        json!(["cup", "cup"])
    );
}

#[test]
fn a_failed_test_is_named_with_its_line() {
    let rules = "tom 1; route r; decide { answer 1; }\ntest \"right\" { expect \"1\"; }\ntest \"wrong\" { expect \"2\"; }";
    let pack = Scratch::new().file("a.tom", rules);
    pack.run("test a.tom")
        .exits(1)
        .says("FAILED \"wrong\" at a.tom:3");
    pack.run("test a.tom --only right")
        .exits(0)
        .says("1 test passed");
    pack.run("test a.tom --only absent").exits(2);
}

#[test]
fn a_bundled_pack_learns_a_word_from_a_file_without_a_route() {
    let story = "1 Ida entered the shed.\n2 Al entered the shed.\n3 The pear is in the tub.\n4 Ida skedaddled the shed.\n\
        5 Al moved the pear to the pot.";
    for (extension, answer) in [
        ("", json!([null])),
        (r#"extend words leave = "skedaddle";"#, json!(["tub"])),
    ] {
        let pack = Scratch::new().file(
            "more.tom",
            format!("tom 1; use rooms; use english; {extension}"),
        );
        assert_eq!(
            ask(
                &pack,
                story,
                &["Where will Ida look for the pear?"],
                "answer"
            ),
            answer
        );
    }
}

#[test]
fn an_answer_holds_no_line_break() {
    let rules = r#"tom 1; route r; decide { answer "sea chest"; }"#;
    let items = [json!({"story": "It is in the sea \r\n  chest.", "question": "Where?"})];
    assert_eq!(solve(rules, &items).column("answer"), json!(["sea chest"]));
}

#[test]
fn a_key_keeps_the_marks_inside_a_number() {
    let rules = r#"tom 1; route r; decide { answer count { key(t) if t in tokens(story) }; }"#;
    let items = [json!({"story": "1:30 13:0 130 1.5kg 15kg a_b ab", "question": "How many?"})];
    assert_eq!(solve(rules, &items).column("answer"), json!(["6"]));
}
