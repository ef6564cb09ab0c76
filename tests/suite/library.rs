//! The Rust library. The Python package's tests cover more of it.

use crate::support::{Scratch, repository};
use serde_json::json;
use std::sync::atomic::Ordering::Relaxed;
use tomc::{ErrorKind, Item, Items, Rules, Settings, Source, Target};

fn pets() -> Rules {
    Rules::load(repository("tests/fixtures/pets.tom")).unwrap()
}

fn items() -> Items {
    let item = |story| json!({"story": story, "question": "Where is the cat?", "options": ["hall", "den"], "answer": 1});
    Items::Records(vec![
        item("The cat ran to the den."),
        item("The cat vanished."),
        json!(7),
    ])
}

#[test]
fn errors_have_kinds_and_diagnostics() {
    let kind = |rules: Result<Rules, tomc::Error>| rules.err().map(|error| error.kind());
    assert_eq!(
        kind(Rules::load("no-such-pack")),
        Some(ErrorKind::Unreadable)
    );
    assert_eq!(kind(pets().with_margin(-1.0)), Some(ErrorKind::Setting));
    let faulty = Rules::from_source(Source::new("tom 1;\nuse nothing;"))
        .err()
        .unwrap();
    let fault = &faulty.diagnostics()[0];
    assert_eq!(
        (faulty.kind(), &*fault.code, &*fault.file, fault.line),
        (ErrorKind::Rules, "E003", "main.tom", 2)
    );
    let settings = Settings::default();
    let kind = |items| pets().solve_all(items, &settings).unwrap_err().kind();
    assert_eq!(kind(Items::Path("no-such.jsonl".into())), ErrorKind::Corpus);
    settings.stop.store(true, Relaxed);
    assert_eq!(kind(items()), ErrorKind::Stopped);
}

#[test]
fn a_batch_is_solved_and_scored_with_a_function_as_its_target() {
    let mut settings = Settings::default();
    settings.target = Some(Target::function(|chat| {
        Ok(if chat[0].1.contains("vanished") {
            "A"
        } else {
            ""
        }
        .into())
    }));
    let evaluation = pets().evaluate(items(), &settings).unwrap();
    let outcomes: Vec<_> = evaluation
        .results
        .iter()
        .map(|result| json!([result["status"], result["outcome"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([["rules", "right"], ["model", "wrong"], ["error", "error"]])
    );
    assert_eq!(evaluation.report()["accuracy"], 0.5);
    settings.with_labels = true;
    assert_eq!(
        pets().solve_all(items(), &settings).unwrap(),
        evaluation.results
    );
}

#[test]
fn a_source_compiles_without_its_files() {
    let main = r#"tom 1; use parts.words; route r;
        extract story { seen(key(w)) <- w:pet; } decide { answer w if seen(w); } fallback { prompt_file "ask.j2"; }"#;
    let folder = Scratch::new()
        .file("main.tom", main)
        .file(
            "parts/words.tom",
            "tom 1; pub words pet = \"cat\" | \"dog\";",
        )
        .file("ask.j2", "{{ story }}")
        .file("unused.tom", "nonsense");
    let source = Rules::load(folder.path().join("main.tom"))
        .unwrap()
        .source()
        .cloned()
        .unwrap();
    drop(folder);
    let (rules, item) = (
        Rules::from_source(source).unwrap(),
        Item::new("A <b>dog</b> barks.", "Who?"),
    );
    let mut solver = rules.solver();
    assert_eq!(solver.solve(&item).unwrap().answer.as_deref(), Some("dog"));
    assert_eq!(solver.facts(&item, "seen").unwrap()[0].fact(), "seen(dog)");
    let explanation = solver.explain(&item).unwrap();
    assert!(
        explanation.html().contains("A &lt;b&gt;")
            && explanation.to_string().contains("answer: dog")
    );
}
