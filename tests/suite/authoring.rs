//! `new`, `fmt`, `doc`, `check --explain`, `--rules` and `completions`.

use crate::support::{Scratch, files_below, json_lines, read, repository, seeded, tomc_in};
use proptest::prelude::*;
use serde_json::json;

#[test]
fn a_new_pack_is_sound_and_replaces_nothing() {
    let folder = Scratch::new();
    for command in [
        "new mine",
        "check mine --deny-warnings",
        "test mine",
        "fmt mine --check",
    ] {
        folder.run(command).exits(0);
    }
    let (items, answers) = (
        folder.run("corpus convert mine/sample.jsonl"),
        folder.run("solve --rules mine mine/sample.jsonl"),
    );
    assert_eq!(answers.column("answer"), items.column("answer"));
    folder
        .run("fuzz --rules mine mine/sample.jsonl --cases 300")
        .exits(0);
    folder.run("new mine").exits(2).says("not empty");
}

fn formatted(text: &str) -> String {
    let folder = Scratch::new().file("a.tom", text);
    folder.run("fmt").exits(0);
    folder.run("fmt --check a.tom").exits(0);
    read(&folder.path().join("a.tom"))
}

#[test]
fn fmt_mends_blanks_and_keeps_comments_and_line_ends() {
    let messy = "tom 1;route r;\n\n\n\nmark story{ // why\n\t\ta( key(w) )<-w : Word ? (\"x\"|\"y\")  ;b<-\"z\";}\nc if a(_) ,\nnot {b};";
    let neat = "tom 1;\nroute r;\n\nmark story { // why\n  a(key(w)) <- w:Word? (\"x\" | \"y\");\n  b <- \"z\";\n}\nc if a(_),\n  not { b };\n";
    assert_eq!(formatted(messy), neat);
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(formatted(&as_on_windows(messy)), as_on_windows(neat));
    Scratch::new()
        .file("a.tom", messy)
        .run("fmt --check")
        .exits(1)
        .says("a.tom is not formatted");
}

#[test]
fn fmt_wraps_long_lines_and_leaves_broken_files_alone() {
    let wrapped = formatted(&format!(
        "tom 1;\nwords w = {};",
        vec!["\"word\""; 60].join(" | ")
    ));
    assert!(
        wrapped.lines().all(|line| line.len() <= 120) && wrapped.lines().count() == 6,
        "{wrapped}"
    );
    let folder = Scratch::new().file("a.tom", "tom 1;  words w = (;");
    folder.run("fmt a.tom").exits(1).says("E001");
    assert_eq!(read(&folder.path().join("a.tom")), "tom 1;  words w = (;");
}

proptest! {
    #![proptest_config(seeded(40))]

    /// Blanks are replaced at random by other blanks and by comments. The fixture's own tests show its meaning.
    #[test]
    fn fmt_is_idempotent_and_keeps_comments_and_meaning(fixture: prop::sample::Index, seed: u64) {
        let (mut random, mut is_quoted) = (fastrand::Rng::with_seed(seed), false);
        let mut scrambled = String::new();
        let fixtures = files_below("tests/fixtures/language", "tom");
        let text = read(&fixtures[fixture.index(fixtures.len())]);
        for line in text.split_inclusive('\n') {
            is_quoted ^= line.matches("\"\"\"").count() % 2 == 1;
            let (code, rest) = line.split_at(if is_quoted { 0 } else { line.find(['"', '/']).unwrap_or(line.len()) });
            let blank = |_| ["", " ", "\t", "\n", "\n\n\n", " // note\n"][random.usize(..12).saturating_sub(6)];
            let is_code = !line.contains("\"\"\"");
            scrambled.extend(code.split_inclusive(' ').zip((0..).map(blank)).flat_map(|(word, blank)| {
                [word, if is_code && word.ends_with(' ') { blank } else { "" }]
            }));
            scrambled.push_str(rest);
        }
        let neat = formatted(&scrambled);
        prop_assert_eq!(neat.split_whitespace().collect::<String>(), scrambled.split_whitespace().collect::<String>());
        Scratch::new().file("a.tom", neat).run("test a.tom").exits(0);
    }
}

#[test]
fn the_bundled_rules_are_formatted() {
    tomc_in(&repository(""), "fmt --check rules examples", "").exits(0);
}

#[test]
fn a_diagnostic_is_described_by_its_code() {
    Scratch::new()
        .run("check --explain e004")
        .exits(0)
        .says("in a circle");
    Scratch::new()
        .run("check --explain E999")
        .exits(2)
        .says("E001, E002");
}

#[test]
fn completions_know_the_flags() {
    Scratch::new()
        .run("completions bash")
        .exits(0)
        .says("--deny-warnings");
}

#[test]
fn doc_shows_the_whole_definition_of_a_name() {
    let rules = "tom 1;\n/// Farm animals.\npub words animal =\n  | \"cow\"\n  | \"hen\";\npub words other = \"x\";\n";
    let folder = Scratch::new().file("a.tom", rules);
    let expected = "// a.tom:3\n/// Farm animals.\npub words animal =\n  | \"cow\"\n  | \"hen\";\n";
    assert_eq!(
        folder.run("doc animal --rules a.tom").exits(0).stdout,
        expected
    );
    folder.run("doc leave").exits(0).says("\"depart\"");
    folder.run("doc animal").exits(2);
}

#[test]
fn doc_lists_modules_and_describes_built_ins_beside_any_pack() {
    let folder = Scratch::new()
        .file("broken/a.tom", "tom 1; words w = (;")
        .file("empty/notes.md", "");
    for pack in ["broken", "empty"] {
        folder
            .run(&format!("doc mind --rules {pack}"))
            .exits(0)
            .says("arrives(who, room)")
            .says("comes into a room");
        folder
            .run(&format!("doc mind.view --rules {pack}"))
            .exits(0)
            .says("on claims(");
        folder
            .run(&format!("doc lemma --rules {pack}"))
            .exits(0)
            .says("all forms of a word");
    }
}

#[test]
fn rules_can_be_repeated_and_can_add_to_the_bundled_packs() {
    let pack = |name| {
        format!(
            r#"tom 1; route {name} priority 99 when question ~ "{name}"; decide {{ answer "{name}"; }}"#
        )
    };
    let folder = Scratch::new()
        .file("a/one.tom", pack("one"))
        .file("b/two.tom", pack("two"));
    let story = "Ida entered the shed. The pear is in the tub.";
    let items = ["One?", "Two?", "Where is the pear?"]
        .map(|question| json!({"story": story, "question": question}));
    let answers = |flags| {
        folder
            .pipe(&format!("solve {flags}"), json_lines(&items))
            .exits(0)
            .column("answer")
    };
    assert_eq!(
        answers("--rules a --rules b/two.tom"),
        json!(["One", "Two", null])
    );
    assert_eq!(
        answers("--rules a --with-bundled"),
        json!(["One", null, "tub"])
    );
}

#[test]
fn fmt_breaks_between_conditions_before_it_breaks_inside_one() {
    let condition = "some_relation(first_argument, second_argument, third_argument)";
    let wrapped = formatted(&format!(
        "tom 1;\na if {condition}, {condition}, {condition};\n"
    ));
    assert_eq!(
        wrapped,
        format!("tom 1;\na if {condition},\n  {condition},\n  {condition};\n")
    );
}

#[test]
fn a_pack_that_is_named_as_a_corpus_gets_a_hint() {
    let folder = Scratch::new();
    folder.run("new pets").exits(0);
    folder.run("eval pets").says("add --rules pets");
    assert_eq!(folder.run("eval --rules pets pets").exits(0).stderr, "");
}

#[test]
fn the_tutorial_builds_the_example_pack() {
    let page = read(&repository("docs/tutorial.md"));
    let blocks: String = page
        .split("```tom\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    let pack = read(&repository("examples/group-chat/main.tom"));
    assert!(blocks.split_whitespace().eq(pack.split_whitespace()));
    let scores = tomc_in(
        &repository("examples"),
        "eval --json --rules group-chat group-chat",
        "",
    )
    .exits(0)
    .json();
    assert!(
        scores["precision"] == 1.0 && scores["determinism"].as_f64() > Some(0.9),
        "{scores}"
    );
}
