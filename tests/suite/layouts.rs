//! Files in the layouts of public data sets, harnesses and libraries.

use crate::support::{Run, Scratch, json_lines, repository, tomc_in};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use std::io::Write;

const STORY: &str = "The cat ran to the den.";
const QUESTION: &str = "Where is the cat?";

fn on_fixture(arguments: &str) -> Run {
    tomc_in(&repository("tests/fixtures/formats"), arguments, "")
}

fn solve(flags: &str, input: impl Into<Vec<u8>>) -> Run {
    Scratch::with_pets().pipe(
        &format!("solve --rules pets.tom --with-labels {flags}"),
        input,
    )
}

fn item(fields: Value) -> String {
    let mut item = json!({"story": STORY, "question": QUESTION});
    item.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    json_lines(&[item])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn each_layout_gives_its_answers_and_its_labels_are_right() {
    for (arguments, answers, is_labelled) in [
        ("questions-inside-story.txt", "locker trunk", true),
        ("observer-column.txt", "locker", true),
        ("numbered-question.jsonl", "trunk", false),
        ("chat-messages.jsonl", "locker", true),
        ("examples-key.json", "locker", true),
        (
            "nested-questions.jsonl --field story=context",
            "locker",
            true,
        ),
        ("index-label.jsonl", "locker", true),
        ("pandas.csv", "locker", true),
        ("pandas-columns.json", "locker", false),
        ("python-lists.csv --field options=cands", "locker", true),
        ("letter-columns.csv", "locker", true),
        ("prompt-and-question.csv", "locker", true),
        ("field-prompt-ignored.csv --field prompt=mc", "trunk", true),
        ("sentence-label.csv", "locker", true),
        ("markdown-table.txt", "locker", false),
        ("q-and-a.txt", "locker", false),
        ("bracketed-headings.txt", "locker", false),
        ("story-under-question-label.txt", "locker", false),
        ("unlettered-options.txt", "locker", false),
        ("sentence-to-complete.txt", "locker", false),
        ("no-stop-before-question.jsonl", "trunk", true),
    ] {
        let run = on_fixture(&format!("solve --with-labels {arguments}")).exits(0);
        let found: Vec<_> = run
            .lines()
            .iter()
            .map(|line| json!([line["answer"], line["outcome"]]))
            .collect();
        let expected: Vec<_> = answers
            .split(' ')
            .map(|answer| json!([answer, is_labelled.then_some("right")]))
            .collect();
        assert_eq!(found, expected, "{arguments}: {run:?}");
    }
}

#[test]
fn nothing_is_misread_in_silence() {
    on_fixture("solve two-items.txt").exits(1).says("two items");
    solve("", item(json!({"answer": "B"}))).says("the label is a letter");
    solve("--field group=episode", item(json!({}))).says("--field group=episode has no effect");
    solve("", "1 The cat ran.\t1\r2 Where is it?\tden\t1\r")
        .exits(1)
        .says("carriage return");
    solve("", "\n").says("holds no items");
    solve(
        "",
        item(json!({"answer": "It has been there for a long while"})),
    )
    .says("the label is a sentence");
    solve("", item(json!({"options": ["1", "3"], "answer": 0})))
        .exits(1)
        .says("--labels-from");
    solve("", *b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
        .exits(2)
        .says("it is a .png file");
}

#[test]
fn labels_are_indexes_letters_or_phrases() {
    for (flags, fields, outcome) in [
        (
            "",
            json!({"options": ["hall", "den"], "answer": 1}),
            "right",
        ),
        (
            "--labels-from 1",
            json!({"options": ["hall", "den"], "answer": 1}),
            "wrong",
        ),
        (
            "",
            json!({"ending0": "hall", "ending1": "den", "label": "1"}),
            "right",
        ),
        (
            "",
            json!({"choice_a": "hall", "choice_b": "den", "answer": "b"}),
            "right",
        ),
        (
            "",
            json!({"choices": {"text": ["hall", "den"], "label": ["A", "B"]}, "answerKey": "B"}),
            "right",
        ),
        ("", json!({"answer": "in the den"}), "right"),
        ("", json!({"answer": "It is not in the den."}), "wrong"),
    ] {
        assert_eq!(
            solve(flags, item(fields.clone())).exits(0).json()["outcome"],
            outcome,
            "{fields}"
        );
    }
}

#[test]
fn any_column_is_a_tag_and_each_question_of_a_story_is_an_item() {
    let record = json!({"id": "s", "story": STORY, "level": 2, "questions": [QUESTION, "Why?"], "answers": ["den", "so"]});
    let run = solve("--field tag=level", json_lines(&[record])).exits(0);
    assert_eq!(
        ["id", "label", "outcome", "tags"].map(|key| run.column(key)),
        [
            json!(["s/1", "s/2"]),
            json!(["den", "so"]),
            json!(["right", "unresolved"]),
            json!([{"level": "2"}, {"level": "2"}])
        ]
    );
}

#[test]
fn gzip_is_read_and_the_limit_on_an_item_holds_after_it() {
    let (small, large) = (item(json!({})), item(json!({"story": " ".repeat(5 << 20)})));
    let run = solve("", gzip([&*small, &large, &small].concat().as_bytes()))
        .exits(1)
        .says("larger than the limit");
    assert_eq!(run.column("answer"), json!(["den", null, "den"]));
    let cut = gzip(small.repeat(3).as_bytes());
    solve("", &cut[..cut.len() - 6]).exits(2);
}

#[test]
fn a_damaged_parquet_file_gets_one_line() {
    let run = crate::support::on_file(
        "corpus convert",
        &repository("tests/fixtures/damaged.parquet"),
    );
    assert_eq!(run.exits(2).says("it is damaged").stderr.lines().count(), 1);
}
