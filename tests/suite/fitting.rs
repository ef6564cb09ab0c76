//! `fit`, `calibrate` and `--margin`, on stories whose true weights are known.

use crate::support::{Scratch, json_lines, read};
use serde_json::{Value, json};

const PACK: &str = r#"tom 1;
route moods;
mark story { said(key(w)) <- w:Word; }
weigh mood {
  0 for "glad";
  0 for "sad";
  fitted word(w) for "glad" if said(w);
  fitted negative sunshine for "glad" if said("sunny");
  fitted positive shouts * n for "glad" if n == count { s if sentence @ s, s ~ "!" };
}
decide {
  answer "neither" if story ~ "asleep";
  answer feeling if mood(feeling, _), not story ~ "asleep";
  margin 1;
}
"#;

/// Each story has a word of its own, which a fit could memorise.
fn item(number: usize, cue: &str, is_glad: bool) -> Value {
    json!({"story": format!("Name{number}x {cue}."), "question": "How?", "options": ["glad", "sad", "neither"],
        "answer": if is_glad { "glad" } else { "sad" }})
}

fn folder(items: impl Iterator<Item = Value>) -> Scratch {
    Scratch::new()
        .file("pack/main.tom", PACK)
        .file("items.jsonl", json_lines(&items.collect::<Vec<_>>()))
}

fn telling(count: usize) -> Scratch {
    let cues = [
        ("smiles", true),
        ("weeps", false),
        ("is sunny", true),
        ("frowns", false),
    ];
    folder((0..count).map(|number| item(number, cues[number % 4].0, cues[number % 4].1)))
}

fn fitted(count: usize) -> Scratch {
    let folder = telling(count);
    folder
        .run("fit --rules pack items.jsonl -o pack/weights.tom")
        .exits(0)
        .says("imports it");
    folder.file(
        "pack/main.tom",
        PACK.replace("route", "use weights;\nroute"),
    )
}

#[test]
fn the_weights_are_a_rule_file_that_respects_signs_and_memorises_no_story() {
    let folder = fitted(80);
    let weights = read(&folder.path().join("pack/weights.tom"));
    assert!(
        weights.contains("word \"weeps\" -") && weights.contains("sunshine 0;"),
        "{weights}"
    );
    assert!(!weights.contains("name"), "{weights}");
    folder.run("fmt --check pack").exits(0);
    let scores = folder.run("eval --json --rules pack items.jsonl").json();
    assert_eq!(scores["accuracy"], 1.0);
    folder
        .run("fit --rules pack items.jsonl -o pack/weights.tom --threads 1")
        .exits(0);
    assert_eq!(read(&folder.path().join("pack/weights.tom")), weights);
}

#[test]
fn figures_are_those_of_stories_that_were_left_out() {
    // Three stories share each word and its arbitrary label, and are left out together.
    let items = (0..240).map(|number| {
        let mut item = item(number, &format!("cue{}x", number / 3), number / 3 % 2 == 0);
        item["group"] = json!(format!("{}", number / 3));
        item
    });
    let noise = folder(items)
        .run("fit --json --rules pack items.jsonl")
        .exits(0)
        .json();
    assert!(
        noise["accuracy_with_guesses"].as_f64() < Some(0.6),
        "{noise}"
    );
    let signal = telling(80)
        .run("fit --json --rules pack items.jsonl")
        .exits(0)
        .json();
    assert_eq!(
        (&signal["accuracy_with_guesses"], &signal["stories"]),
        (&json!(1.0), &json!(80))
    );
}

#[test]
fn importance_decides_between_corpora_that_disagree() {
    let others = (100..190).map(|number| item(number, "weeps", true));
    let folder = telling(80).file("extra.jsonl", json_lines(&others.collect::<Vec<_>>()));
    let fit = |flag: &str| {
        folder.run(&format!(
            "fit --json --rules pack items.jsonl extra.jsonl{flag}"
        ))
    };
    let accuracy = |flag| {
        fit(flag).exits(0).json()["by_corpus"]["items.jsonl"]["accuracy_with_guesses"].clone()
    };
    assert_eq!(accuracy(""), 0.75);
    assert_eq!(accuracy(" --importance extra.jsonl=0.1"), 1.0);
    fit(" --importance other.jsonl=0.1")
        .exits(2)
        .says("not one of the corpora");
    fit(" --importance extra.jsonl")
        .exits(2)
        .says("a corpus and a number");
}

#[test]
fn a_label_teaches_two_decisions_that_it_does_not_name() {
    let pack = r#"tom 1;
route chain;
mark story { said(key(w)) <- w:Word; }
weigh knows { 0 for "no"; 0 for "yes"; 3 for "yes" if said("sees"); fitted cue(w) for "yes" if said(w); }
weigh newer { 0 for "left"; 0 for "right"; 3 for "left" if said("west"); fitted cue(w) for "left" if said(w); }
other("left", "right"); other("right", "left");
decide { answer side if knows("yes", _), newer(side, _); answer other(side) if knows("no", _), newer(side, _); }
"#;
    let items = (0..160).map(|number| {
        let (verb, way) = (number % 4, number / 4 % 4);
        let story = format!("N{number}x {} {}.", ["sees", "naps", "hears", "dozes"][verb], ["west", "east", "port", "starboard"][way]);
        json!({"story": story, "question": "?", "answer": if verb % 2 == way % 2 { "left" } else { "right" }})
    });
    let report = folder(items)
        .file("pack/main.tom", pack)
        .run("fit --json --rules pack items.jsonl")
        .exits(0)
        .json();
    assert_eq!(report["accuracy_with_guesses"], 1.0);
}

#[test]
fn fit_replaces_nothing_but_weights_and_says_what_it_lacks() {
    let folder = telling(80);
    for (output, cause) in [
        ("pack/main.tom", "more than weights"),
        ("items.jsonl", "is an input"),
    ] {
        folder
            .run(&format!("fit --rules pack items.jsonl -o {output}"))
            .exits(2)
            .says(cause);
    }
    assert_eq!(read(&folder.path().join("pack/main.tom")), PACK);
    telling(3)
        .run("fit --rules pack items.jsonl")
        .exits(2)
        .says("there are 3");
    let stated = folder.file(
        "pack/main.tom",
        "tom 1; route r; decide { answer \"glad\"; }",
    );
    stated
        .run("fit --rules pack items.jsonl")
        .exits(2)
        .says("nothing to fit");
}

#[test]
fn calibrate_promises_only_what_enough_items_show() {
    let few = fitted(80)
        .run("calibrate --rules pack items.jsonl")
        .exits(1);
    few.says("too few items to promise 0.98: that takes 149");
    let report = fitted(200)
        .run("calibrate --json --rules pack items.jsonl")
        .exits(0)
        .json();
    assert_eq!(report["out_of_fold"], true);
    let bound = report["routes"][0]["chosen"]["lower_bound"]
        .as_f64()
        .unwrap();
    assert!((bound - 0.05_f64.powf(1.0 / 200.0)).abs() < 1e-3, "{bound}");
}

#[test]
fn a_result_names_its_basis_and_a_flag_moves_the_margin() {
    let folder = fitted(80);
    let items = json_lines(&[item(0, "smiles", true), item(1, "is asleep", true)]);
    let solve = |flags: &str| {
        folder
            .pipe(&format!("solve --rules pack {flags}"), &*items)
            .exits(0)
    };
    assert_eq!(solve("").column("basis"), json!(["weighed", "derived"]));
    assert_eq!(
        solve("--margin 50").column("status"),
        json!(["unresolved", "rules"])
    );
    let scores = folder
        .pipe("eval --json --rules pack --margin 50", &*items)
        .json();
    assert_eq!(scores["determinism"], 0.5);
    folder
        .pipe("explain --rules pack", &*items)
        .exits(0)
        .says("for glad, by word(smiles)");
}
