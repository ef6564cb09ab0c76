//! What `explain`, `gaps` and `test` show of the rules' work.

use crate::support::{Scratch, json_lines};
use serde_json::json;

#[test]
fn explain_shows_where_a_pattern_stopped() {
    let run = Scratch::with_pets().pipe(
        "explain --rules pets.tom --tokens",
        "The cat ran to a hall. Where is the cat?",
    );
    run.exits(0)
        .says("The · cat · ran · to · a · hall · .")
        .says(r#"pets.tom:8 took "The cat ran to" and stopped at "a""#);
}

#[test]
fn a_tie_names_both_rules() {
    let rules = r#"tom 1; route r;
    extract story {
      left(key(who)) <- who:Word "left";
      turned(key(who)) <- who:Capital "left";
    }
    decide { abstain "unread text" at u if unread @ u; answer who if left(who) or turned(who), left(who); }"#;
    let (folder, item) = (
        Scratch::new().file("a.tom", rules),
        json!({"story": "Ann left.", "question": "Who?"}),
    );
    for command in ["explain", "gaps"] {
        let run = folder.pipe(
            &format!("{command} --rules a.tom"),
            json_lines(std::slice::from_ref(&item)),
        );
        run.exits(0).says("a.tom:3").says("a.tom:4").says("tie");
    }
}

#[test]
fn explain_lists_the_facts_of_all_relations_or_of_one() {
    let folder = Scratch::with_pets().file(
        "item.txt",
        "The cat ran to the hall. The den scores 2. Where is the cat?",
    );
    folder
        .run("explain --rules pets.tom --facts item.txt")
        .exits(0)
        .says("liked(den, 2)")
        .says("went(cat, hall)");
    let one = folder
        .run("explain --rules pets.tom item.txt --facts went")
        .exits(0);
    assert!(!one.stdout.contains("liked("), "{}", one.stdout);
    folder
        .run("explain --rules pets.tom item.txt --facts wnet")
        .exits(2)
        .says("neither a relation");
}

#[test]
fn explain_picks_items_by_tag_and_by_outcome() {
    let item = |id, story, kind| json!({"id": id, "story": story, "question": "Where is the cat?", "answer": "hall", "tags": {"kind": kind}});
    let items = [
        item("right", "The cat ran to the hall.", "a"),
        item("wrong", "The cat ran to the den.", "b"),
        item("open", "The cat slept.", "b"),
    ];
    let folder = Scratch::with_pets().file("items.jsonl", json_lines(&items));
    for (flags, ids) in [
        ("--wrong", json!(["wrong"])),
        ("--unresolved", json!(["open"])),
        ("--tag kind=b", json!(["wrong", "open"])),
        ("--tag kind=a --wrong", json!([])),
    ] {
        let run = folder
            .run(&format!(
                "explain --rules pets.tom items.jsonl --json {flags}"
            ))
            .exits(0);
        assert_eq!(run.column("id"), ids, "{flags}");
    }
    folder
        .run("explain --rules pets.tom items.jsonl --wrong")
        .exits(0)
        .says("label: hall\nanswer: den");
}

#[test]
fn a_proof_folds_the_reading_of_english() {
    let rules = r#"tom 1; use english; route r; decide { answer who if acts(who) @ v, key(v) == "smiled"; }"#;
    let folder = Scratch::new()
        .file("a.tom", rules)
        .file("item.txt", "Kim hid a coin. She smiled. Who smiled?");
    let [folded, unfolded] = ["", "--unfold"].map(|flag| {
        folder
            .run(&format!("explain --rules a.tom item.txt {flag}"))
            .exits(0)
    });
    assert!(
        folded.stdout.contains("acts(Kim)") && !folded.stdout.contains("predicate"),
        "{}",
        folded.stdout
    );
    unfolded.says("predicate");
}

#[test]
fn a_failed_expectation_shows_the_nearest_facts() {
    let test = r#"tom 1; mark story { went(key(pet), key(room)) <- pet:Word "to" room:Word; }
    test "t" { story "Rex to hall."; expect fact went("Rex", "den"); }"#;
    Scratch::new()
        .file("a.tom", test)
        .run("test a.tom")
        .exits(1)
        .says("nearest: went(Rex, hall)");
}

#[test]
fn top_limits_every_list_of_gaps() {
    let run = Scratch::new()
        .pipe("gaps --top 3", "Ann juggled. Where is the ball?")
        .exits(0);
    assert!(run.stdout.lines().count() < 25, "{}", run.stdout);
}
