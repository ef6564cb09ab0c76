//! Holds the bundled packs to their figures. The public benchmarks are not in the repository, so those tests are opt-in.

use crate::support::{benchmarks, repository, tomc_in};
use serde_json::Value;
use std::path::Path;

fn scores(folder: &Path, corpus: &str) -> Value {
    tomc_in(folder, &format!("eval --json {corpus}"), "")
        .exits(0)
        .json()
}

#[track_caller]
fn assert_at_least(folder: &Path, corpus: &str, floors: &[(&str, f64)]) {
    let scores = scores(folder, corpus);
    for &(figure, floor) in floors {
        assert!(
            scores[figure].as_f64() >= Some(floor),
            "{corpus}: {figure} is {}",
            scores[figure]
        );
    }
}

#[test]
#[ignore = "needs TOMC_BENCHMARKS"]
fn on_the_public_benchmarks() {
    let folder = benchmarks().expect("TOMC_BENCHMARKS names the folder of the benchmarks");
    for (corpus, floor) in [("hitom-b", 0.995), ("hitom", 0.87), ("tomi", 0.955)] {
        assert_at_least(&folder, corpus, &[("accuracy", floor)]);
    }
    for (corpus, determinism, precision) in [
        ("exploretom", 0.9, 0.99),
        ("babi", 0.98, 0.995),
        ("tom-babi", 0.99, 0.995),
        ("tomchallenges", 0.95, 0.99),
        ("bradford", 0.85, 0.98),
        ("adv-csfb", 0.5, 0.95),
    ] {
        let floors = [("determinism", determinism), ("precision", precision)];
        assert_at_least(&folder, &format!("others/{corpus}.jsonl"), &floors);
    }
    let prose = [
        ("bigtom", 0.92, 0.7, 0.98),
        ("bigtom-more", 0.92, 0.7, 0.98),
        ("mmtom", 0.98, 0.95, 0.985),
        ("muma", 0.975, 0.91, 0.985),
    ];
    for (corpus, guessing, determinism, precision) in prose {
        let floors = [
            ("accuracy_with_guesses", guessing),
            ("determinism", determinism),
            ("precision", precision),
        ];
        assert_at_least(&folder, corpus, &floors);
    }
}

#[test]
#[ignore = "needs TOMC_BENCHMARKS"]
fn audit_finds_the_contradictory_labels() {
    let folder = benchmarks().expect("TOMC_BENCHMARKS names the folder of the benchmarks");
    for (corpus, expected) in [("hitom", 66), ("hitom-b", 0), ("muma", 0)] {
        let report = tomc_in(&folder, &format!("audit --json {corpus}"), "").json();
        assert_eq!(
            report["contradictions"].as_array().unwrap().len(),
            expected,
            "{corpus}"
        );
    }
}

#[test]
fn the_rules_do_not_bluff_on_the_bundled_stories() {
    let folder = repository("corpora");
    assert_at_least(
        &folder,
        "sample.jsonl",
        &[("precision", 1.0), ("determinism", 0.8)],
    );
    for (corpus, determinism, precision) in [
        ("everyday", 0.45, 0.98),
        ("everyday-second", 0.5, 0.97),
        ("everyday-third", 0.42, 0.97),
        ("newcomer", 0.8, 0.96),
        ("newcomer-second", 0.85, 0.98),
        ("varied", 0.31, 0.97),
        ("perception", 0.2, 0.93),
    ] {
        let floors = [("determinism", determinism), ("precision", precision)];
        assert_at_least(&folder, &format!("{corpus}.jsonl"), &floors);
    }
    let scores = scores(&folder, "other-tasks.jsonl");
    let wrong = scores["determinism"].as_f64().unwrap() - scores["accuracy"].as_f64().unwrap();
    assert!(wrong <= 0.01, "{wrong}");
}

#[test]
fn what_the_first_release_misread_or_left_unanswered() {
    let folder = repository("tests/fixtures/cases");
    assert_at_least(&folder, "unanswered.jsonl", &[("accuracy", 1.0)]);
    assert_at_least(
        &folder,
        "misread.jsonl",
        &[("accuracy", 18.0 / 24.0), ("precision", 1.0)],
    );
}
