//! `fuzz` on packs with planted faults, `corpus generate`, and `audit`.

use crate::support::{Scratch, json_lines, repository, tomc_in};
use serde_json::{Value, json};

const SOUND: &str = r#"tom 1;
use english;
route shelves;
tokens { markup "*" | ">"; }
words puts = "secreted" | "cached";
pattern How = r".+ly"?;
extract story {
  moved(key(thing), key(place)) <- Capital How negation? ^puts "the" thing:Word "in the" place:Word;
  left(key(who)) <- who:Capital How negation? ^leave;
}
extract question {
  asks(key(who), key(thing), key(degree)) <- "where will" who:Capital degree:("most" | "least") "likely seek the" thing:Word;
}
polarity question { opposites "most" / "least"; }
state away(who) in event order { on left(who) set here; }
belief place(thing) { on moved(thing, place) is place { seen by who if asks(who, _, _), not away(who) == _; } }
sought(believes([who], place(thing))) if asks(who, thing, _);
decide {
  abstain "the text is damaged" if story ~ "\\";
  answer place if sought(place), asks(_, _, "most");
  eliminate place if sought(place), asks(_, _, "least");
}
"#;

fn items() -> String {
    let cast = [
        ("Mia", "Omar", "ball"),
        ("Lena", "Ravi", "key"),
        ("Noor", "Mia", "coin"),
    ];
    let items = cast.map(|(seeker, mover, thing)| {
        json!({
            "story": format!("{seeker} secreted the {thing} in the basket. {seeker} left. {mover} secreted the {thing} in the box."),
            "question": format!("Where will {seeker} most likely seek the {thing}?"),
            "options": ["basket", "box"],
        })
    });
    json_lines(&items)
}

fn fuzz(rules: &str) -> (Scratch, Value) {
    let folder = Scratch::new()
        .file("rules.tom", rules)
        .file("items.jsonl", items());
    let run = folder.run("fuzz --rules rules.tom items.jsonl --cases 400 --seed 1 --json");
    assert!(run.code < 2, "{}", run.stderr);
    let report = run.json();
    assert_eq!(run.code == 1, report["findings"] != json!([]));
    (folder, report)
}

/// Plants a fault, and checks that it is found, shrunk, and written as a test that only the faulty pack fails.
#[track_caller]
fn finds(mutation: &str, changes: &[(&str, &str)]) {
    let faulty = changes
        .iter()
        .fold(SOUND.to_owned(), |rules, (sound, faulty)| {
            assert!(rules.contains(sound), "{sound}");
            rules.replace(sound, faulty)
        });
    let (folder, report) = fuzz(&faulty);
    let findings = report["findings"].as_array().unwrap();
    let finding = findings
        .iter()
        .find(|finding| finding["mutation"] == mutation);
    let finding = finding.unwrap_or_else(|| panic!("no {mutation} in {report:#}"));
    assert!(
        finding["before"]["story"]
            .as_str()
            .unwrap()
            .matches('.')
            .count()
            <= 3,
        "{finding:#}"
    );
    let test = finding["test"].as_str().unwrap();
    let folder = folder
        .file("faulty.tom", faulty + test)
        .file("sound.tom", SOUND.to_owned() + test);
    folder.run("test faulty.tom").exits(1);
    folder.run("test sound.tom").exits(0);
}

#[test]
fn a_sound_pack_has_no_finding_and_a_seed_gives_one_report() {
    let (folder, report) = fuzz(SOUND);
    assert_eq!(
        (&report["cases"], &report["findings"]),
        (&json!(400), &json!([]))
    );
    assert!(report["mutations"].as_u64() >= Some(9), "{report}");
    let again =
        folder.run("fuzz --rules rules.tom items.jsonl --cases 400 --seed 1 --json --threads 1");
    assert_eq!(again.json(), report);
}

#[test]
fn finds_ignored_negation() {
    finds(
        "cancel_event",
        &[(
            r#""in the" place:Word;"#,
            r#""in the" place:Word polarity _;"#,
        )],
    );
}

#[test]
fn finds_an_exit_that_counts_although_it_is_denied() {
    finds("cancel_event", &[("^leave;", "^leave polarity _;")]);
}

#[test]
fn finds_an_exit_that_is_missed_for_all_but_some_names() {
    finds(
        "rename_person",
        &[(
            "who:Capital How negation? ^leave",
            r#"who:("Mia" | "Lena" | "Noor") How negation? ^leave"#,
        )],
    );
}

#[test]
fn finds_a_hard_coded_thing() {
    finds(
        "rename_thing",
        &[(
            "on left(who) set",
            r#"on left(who), story ~ "ball" | "key" | "coin" set"#,
        )],
    );
}

#[test]
fn finds_dependence_on_the_position_of_a_sentence() {
    finds(
        "insert_filler",
        &[(
            "on left(who) set",
            "on left(who), count { s if sentence @ s, s < here } == 1 set",
        )],
    );
}

#[test]
fn finds_a_shortcut_that_is_blind_to_the_story() {
    let shortcut =
        "sought(key(o)) if option @ o, length(o) == 1, o ~ r\"[a-z]{5,}\";\nunused(believes";
    finds("remove_story", &[("sought(believes", shortcut)]);
}

#[test]
fn finds_a_synonym_that_is_treated_apart() {
    finds(
        "swap_synonym",
        &[(
            "on left(who) set",
            r#"on left(who), not story ~ "cached" set"#,
        )],
    );
}

#[test]
fn finds_opposites_that_are_read_alike() {
    finds(
        "swap_opposite",
        &[
            (r#"asks(_, _, "most")"#, "asks(_, _, _)"),
            (r#"asks(_, _, "least")"#, r#"asks(_, _, "hardly")"#),
        ],
    );
}

#[test]
fn finds_an_answer_that_is_only_what_is_left() {
    let last_resort = "decide {\n  answer key(max { o if option @ o }) if sought(place), not { option @ o, key(o) == place };";
    finds(
        "remove_answer",
        &[
            ("decide {", last_resort),
            (
                r#"asks(_, _, "most");"#,
                r#"asks(_, _, "most"), option @ o, key(o) == place;"#,
            ),
        ],
    );
}

#[test]
fn finds_a_name_that_is_lost_to_emphasis() {
    finds("add_markup", &[(r#"markup "*" | ">";"#, r#"markup ">";"#)]);
}

#[test]
fn finds_an_escaped_line_break_that_is_taken_for_text() {
    let rules = r#"tom 1; route r;
        extract story { went(key(place)) <- "al ran to the" place:Word; }
        state place() in event order { on went(p) set p; }
        decide { answer place(); }"#;
    let item = json!({"story": "Al ran to the den. Al ran to the hall.", "question": "Where?"});
    assert!(mutations_found(rules, item).contains(&json!("break_lines")));
}

#[test]
fn finds_a_subject_that_is_lost_to_an_adverb() {
    finds("insert_adverb", &[("who:Capital How", "who:Capital")]);
}

fn mutations_found(rules: &str, item: Value) -> Vec<Value> {
    let folder = Scratch::new().file("rules.tom", rules);
    let report = folder
        .pipe(
            "fuzz --rules rules.tom --cases 300 --json",
            json_lines(&[item]),
        )
        .json();
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["mutation"].clone())
        .collect()
}

#[test]
fn finds_an_answer_that_turns_on_the_wording_of_the_question() {
    let rules = r#"tom 1; route r;
        mark story { place(key(p)) <- "in the" p:Word; }
        first(p) if place(p) @ e, e == min { f if place(_) @ f };
        fits @ o if option @ o, first(p), key(previous(last_token(o))) == p or key(o) == p;
        decide { answer o if fits @ o, question ~ "look"; answer o if option @ o, not fits @ o, not question ~ "look"; }"#;
    let item = json!({"story": "It is in the jar. It goes in the tin.", "question": "Where will Al look for it?", "options": ["jar", "tin"]});
    assert!(mutations_found(rules, item).contains(&json!("reword_question")));
}

#[test]
fn finds_any_event_taken_for_the_change_and_a_premise_that_may_be_denied() {
    let rules = r#"tom 1; route r;
        mark story { change <- "abruptly" | "suddenly"; }
        decide { answer "new" if change, question ~ "know" | "knows"; answer "old" if not change; }"#;
    let sound = rules
        .replace(r#""abruptly" | "suddenly""#, r#""fuse""#)
        .replace(r#""know" | "#, "");
    let item = json!({"story": "Al naps. Abruptly the fuse blows.", "question": "If Al knows, which?", "options": ["old", "new"]});
    let [faulty, sound] = [rules, &sound].map(|rules| mutations_found(rules, item.clone()));
    for mutation in ["replace_event", "deny_premise"].map(Value::from) {
        assert!(
            faulty.contains(&mutation) && !sound.contains(&mutation),
            "{mutation}"
        );
    }
}

#[test]
fn nouns_are_not_cancelled_and_synonyms_are_renamed_together() {
    let rules = r#"tom 1; use english; route r;
        tokens { synonyms "sofa" = "couch"; }
        words fruit = "apples" | "pears";
        extract story { on(key(p)) <- "two" ... ^fruit "on the" p:Word polarity _; soft(key(p)) <- "the" p:Word "sags"; }
        decide { answer p if on(p), soft(p); answer "floor" if on(p), not soft(p); }"#;
    let item =
        json!({"story": "Al has two apples on the couch. The sofa sags.", "question": "Where?"});
    let found = mutations_found(rules, item);
    assert!(
        !found.contains(&json!("cancel_event")) && !found.contains(&json!("rename_thing")),
        "{found:?}"
    );
}

#[test]
fn in_a_mark_only_declared_verbs_are_cancelled() {
    let item = json!({"story": "A sudden gust comes.", "question": "What?"});
    for (verbs, is_found) in [("comes", false), ("gust", true)] {
        let rules = format!(
            r#"tom 1; route r; words wind = "gust"; fuzz {{ verbs "{verbs}"; cancel "almost"; }}
            mark story {{ windy <- wind; }} decide {{ answer "wind" if windy; }}"#
        );
        let found = mutations_found(&rules, item.clone());
        assert_eq!(found.contains(&json!("cancel_event")), is_found, "{verbs}");
    }
}

#[test]
fn a_mutation_that_loses_every_answer_is_named_with_its_changes() {
    let strict = SOUND.replace("decide {", "decide { abstain \"unread\" if unread @ _;");
    let run = fuzz(&strict)
        .0
        .run("fuzz --rules rules.tom items.jsonl")
        .exits(0);
    run.says("insert_filler lost every answer")
        .says("is inserted");
}

#[test]
fn rules_that_answer_nothing_are_not_called_clean() {
    let folder = Scratch::with_pets().file("items.jsonl", items());
    folder
        .run("fuzz --rules pets.tom items.jsonl")
        .exits(2)
        .says("answer none");
}

#[test]
fn the_bundled_packs_are_clean_on_a_short_run() {
    tomc_in(
        &repository("corpora"),
        "fuzz sample.jsonl everyday.jsonl --cases 1500 --seed 1",
        "",
    )
    .exits(0);
}

#[test]
fn the_bundled_packs_agree_with_the_simulation() {
    let (folder, command) = (
        Scratch::new(),
        "corpus generate --count 400 --order 6 --agents 6 --seed 3",
    );
    let stories = folder.run(command).exits(0);
    assert_eq!(folder.run(command).stdout, stories.stdout);
    assert_eq!(
        folder
            .pipe("solve", stories.stdout.clone())
            .exits(0)
            .column("answer"),
        stories.column("answer")
    );
    for wording in ["secretly", "lie", "nknown to"] {
        assert!(stories.stdout.contains(wording), "{wording}");
    }
}

#[test]
fn audit_sees_through_ignored_text_and_the_order_of_options() {
    let log = "1 Liam entered the den.\n2 The egg is in the box.";
    let item = |id: &str, story: &str, options: [&str; 2], answer: &str| json!({"id": id, "story": story, "question": "Where is the egg really?", "options": options, "answer": answer});
    let items = [
        item("plain", log, ["box", "bag"], "box"),
        item(
            "headed",
            &format!("Please provide answer without remarks.\n{log}"),
            ["bag", "box"],
            "bag",
        ),
        item("other", &log.replace("box", "bag"), ["box", "bag"], "bag"),
        item("invalid", log, ["box", "bag"], "tin"),
    ];
    let report = Scratch::new()
        .pipe("audit --json", json_lines(&items))
        .exits(1)
        .json();
    let ids = |list: &Value| {
        list.as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["id"].clone())
            .collect::<Value>()
    };
    assert_eq!(report["contradictions"].as_array().unwrap().len(), 1);
    assert_eq!(
        ids(&report["contradictions"][0]["items"]),
        json!(["plain", "headed"])
    );
    assert_eq!(
        (ids(&report["disputed"]), ids(&report["invalid_labels"])),
        (json!(["headed"]), json!(["invalid"]))
    );
    Scratch::new()
        .pipe("audit", json_lines(&items[..1]))
        .exits(0);
}
