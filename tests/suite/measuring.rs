//! Baselines, ablations, saved runs and the page.

use crate::fallback::{RULES, folder};
use crate::mock_server::{Server, error, says};
use crate::support::{Scratch, read, repository, tomc_in};
use serde_json::json;

const EVAL: &str = "eval --rules rules.tom items.jsonl";

#[test]
fn the_baseline_shows_what_the_scaffold_fixed_broke_and_saved() {
    let server = Server::new(|_, request| match request.text() {
        text if text.contains("vague") && !text.contains("cannot be used") => says("Hmm."),
        text => says(if text.contains("plainly box") {
            "A"
        } else {
            "B"
        }),
    });
    let folder = folder(
        RULES,
        &["plainly box", "plainly tin", "plainly tin", "vague"],
    );
    let report = folder
        .run(&format!(
            "{EVAL} {} --baseline --price-in 1000 --price-out 0 --json",
            server.flags()
        ))
        .exits(0)
        .json();
    let figures = [
        "accuracy",
        "determinism",
        "model_accuracy",
        "calls",
        "recovery_rate",
        "cost_per_correct",
    ]
    .map(|key| &report[key]);
    assert_eq!(json!(figures), json!([0.5, 0.75, 1.0, 2, 1.0, 0.1]));
    let baseline = &report["baseline"];
    assert_eq!(
        json!(["fixed", "broken", "mcnemar_p", "tokens_saved"].map(|key| &baseline[key])),
        json!([1, 2, 1.0, 330])
    );
    assert_eq!(baseline["routes_where_model_is_better"]["easy"]["items"], 3);
}

#[test]
fn the_baseline_compares_only_items_that_both_sides_ran() {
    let server = Server::new(|_, _| says("A"));
    let (folder, command) = (
        folder(RULES, &["plainly box"; 9]),
        format!("{EVAL} {} --baseline", server.flags()),
    );
    let report = folder
        .run(&format!("{command} --max-calls 2 --json"))
        .exits(0)
        .json();
    assert_eq!(
        json!([report["baseline"]["fixed"], report["left_out_of_baseline"]]),
        json!([2, {"unsent": 7, "failed": 0}])
    );
    folder
        .run(&format!("{command} --offline"))
        .exits(0)
        .says("The baseline compares 2 items. Left out: 7");
}

#[test]
fn a_baseline_that_fails_is_a_failure_of_the_run() {
    let server = Server::new(|_, _| error(500, "out of memory"));
    let report = folder(RULES, &["plainly box"; 15])
        .run(&format!(
            "{EVAL} {} --baseline --retries 0 --json",
            server.flags()
        ))
        .exits(1)
        .says("the baseline failed on")
        .json();
    assert_eq!(
        json!([
            report["accuracy"],
            report["baseline"],
            report["left_out_of_baseline"]["failed"]
        ]),
        json!([1.0, null, 15])
    );
}

#[test]
fn an_ablation_switches_off_one_thing() {
    let folder = folder(RULES, &["plainly box", "never tin and never bag"]);
    let report = folder
        .run(&format!("{EVAL} --ablate=banned,polarity,easy --json"))
        .exits(0)
        .json();
    let accuracies: Vec<_> = report["ablations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|ablation| &ablation["accuracy_after"])
        .collect();
    assert_eq!(json!(accuracies), json!([0.5, 1.0, 0.0]));
    folder
        .run(&format!("{EVAL} --ablate=nothing"))
        .exits(2)
        .says("polarity");
}

#[test]
fn saved_runs_are_compared_item_by_item() {
    let folder = folder(RULES, &["plainly box", "surely box", "hard"]);
    folder.run(&format!("{EVAL} --save a.json")).exits(0);
    let folder = folder.file(
        "rules.tom",
        RULES.replace("\"plainly\"", "(\"plainly\" | \"surely\")"),
    );
    folder.run(&format!("{EVAL} --save b.json")).exits(0);
    let report = folder.run("compare a.json b.json --json").exits(0).json();
    assert_eq!(
        json!([
            report["fixed"],
            report["changed"][0]["id"],
            report["differs_in"]
        ]),
        json!([1, 1, ["rules"]])
    );
    folder
        .run("compare a.json items.jsonl")
        .exits(2)
        .says("not a run");
    folder
        .file("c.json", r#"{"format": "tomc-run", "version": 99}"#)
        .run("compare a.json c.json")
        .exits(2)
        .says("newer tomc");
}

#[test]
fn version_1_of_the_stored_formats_opens() {
    let stored = repository("tests/fixtures/stored");
    assert_eq!(
        tomc_in(&stored, "compare run-1.json run-1.json --json", "")
            .exits(0)
            .json()["items"],
        2
    );
    let folder = folder(RULES, &["plainly box", "hard"]).file(
        "replies.sqlite",
        std::fs::read(stored.join("replies-1.sqlite")).unwrap(),
    );
    let replay = format!(
        "{EVAL} --model small --base-url http://127.0.0.1:18433/v1 --cache replies.sqlite --offline --json"
    );
    assert_eq!(folder.run(&replay).exits(0).json()["model_right"], 1);
}

#[test]
fn the_page_holds_users_text_only_as_data() {
    let item = json!({"id": "</script><b>", "story": "x", "question": "<img src=x onerror=alert(1)>", "answer": "x"});
    let folder = Scratch::new()
        .file("rules.tom", RULES)
        .file("items.jsonl", item.to_string());
    folder.run(&format!("{EVAL} --html page.html")).exits(0);
    let page = read(&folder.path().join("page.html"));
    assert!(
        page.contains("\\u003cimg src=x")
            && !page.contains("<img")
            && page.matches("</script>").count() == 2
    );
}
