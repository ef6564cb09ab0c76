//! Rule files and items that are built to be costly. Each must be solved or refused, without a crash or a hang.

use crate::support::{Run, Scratch, json_lines, solve};
use serde_json::json;

const WORDS: &str = "mark story { word(key(w)) <- w:Word; }";

fn each(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}

fn nested(depth: usize, open: &str, inner: &str, close: &str) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

/// Statements that answer "found" if the pattern is in the story.
fn finding(pattern: &str) -> String {
    format!("mark story {{ found <- {pattern}; }} decide {{ answer \"found\" if found; }}")
}

fn alternatives(count: usize, prefix: &str) -> String {
    each(count, " | ", |n| format!("\"{prefix}{n}\""))
}

fn run(command: &str, statements: &str, story: &str) -> Run {
    let folder = Scratch::new().file("a.tom", format!("tom 1; route a;\n{statements}"));
    folder.pipe(
        &format!("{command} --rules a.tom"),
        json!({"story": story, "question": "Why?"}).to_string(),
    )
}

#[test]
fn rules_that_nest_or_run_on_too_far_are_refused() {
    let doubling = |kind| {
        each(30, "\n", |n| format!("{kind} p{n} = p{0} p{0};", n + 1)) + kind + " p30 = \"a\";"
    };
    for statements in [
        format!("a({});", nested(50_000, "(", "1", ")")),
        format!("a if {};", nested(50_000, "not {", "a", "}")),
        format!("a({}1);", "1 + ".repeat(50_000)),
        format!("a if {}1 == 1;", "1 == 2 or ".repeat(20_000)),
        finding(&"\"a\" ".repeat(20_000)),
        doubling("pattern") + &finding("p0"),
        doubling("open pattern") + &finding("p0"),
        format!(
            "pattern T(x) = x x x; {}",
            finding(&nested(28, "T(", "\"a\"", ")"))
        ),
    ] {
        run("solve", &statements, "a").exits(2).says("E017");
    }
}

#[test]
fn packs_whose_sizes_multiply_are_refused_once() {
    let long = "Word ".repeat(9000);
    let uses = |pattern: &str| {
        format!(
            "mark story {{ {} }}",
            each(5000, "\n", |n| format!("f <- {pattern} \"x{n}\";"))
        )
    };
    for statements in [
        format!("pattern p = {long}; {}", uses("p")),
        format!("open pattern p = {long}; {}", uses("p")),
        format!("words w = {}; {}", alternatives(20_000, "w"), uses("w |")),
        format!(
            "inflection i {{ r\".*\" -> {}; }} {}",
            alternatives(9000, "$0 x"),
            finding(&format!("i({})", alternatives(9000, "w")))
        ),
        format!(
            "polarity story {{ opposites {} / {}; }}",
            alternatives(5000, "a"),
            alternatives(5000, "b")
        ),
        finding(&each(3000, " | ", |n| format!(r#"r"\w{{50}}{n}""#))),
        finding(&each(3000, " | ", |n| format!("r\"a{n}\""))),
    ] {
        run("solve", &statements, "a")
            .exits(2)
            .says("the pack expands past the limit")
            .says("1 error");
    }
}

#[test]
fn long_chains_of_definitions_are_followed() {
    let chain = |link: fn(usize, usize) -> String| each(5000, "\n", |n| link(n, n + 1));
    for statements in [
        chain(|a, b| format!("words w{a} = w{b} | w{b};"))
            + "words w5000 = \"a\";"
            + &finding("w0"),
        chain(|a, b| format!("r{a}(x) if r{b}(x), r{b}(x);"))
            + "r5000(\"found\"); decide { answer r0(); }",
    ] {
        run("explain", &statements, "a")
            .exits(0)
            .says("answer: found");
    }
}

#[test]
fn thousands_of_faults_are_counted() {
    let statements = each(10_000, "\n", |n| {
        format!("relation{n}(a) if unknown{n}(a);")
    });
    run("check", &statements, "a")
        .exits(1)
        .says("10000 errors")
        .says("and 9800 more");
    run("check", &"= ;\n".repeat(50_000), "a")
        .exits(1)
        .says("100 errors");
}

#[test]
fn ambiguous_patterns_do_not_backtrack_for_ever() {
    for pattern in [
        nested(30, "(", "\"a\"", ")+") + " \"b\"",
        "... \"a\" ".repeat(12) + "\"b\"",
    ] {
        run("solve", &finding(&pattern), &"a ".repeat(200))
            .exits(0)
            .says("unresolved");
    }
}

#[test]
fn runaway_derivations_are_errors() {
    let story = each(2000, " ", |n| format!("w{n}"));
    let doubling = |first, function| {
        let steps = each(60, "\n", |n| {
            format!("r{}({function}(x, x)) if r{n}(x);", n + 1)
        });
        format!("r0({first}); {steps} decide {{ answer 1 if r60(_); }}")
    };
    for (statements, reason) in [
        (
            format!(
                "{WORDS} t(a, b, c) if word(a), word(b), word(c); decide {{ answer 1 if t(_, _, _); }}"
            ),
            "limit of",
        ),
        (doubling("[1]", "append"), "steps"),
        (doubling("\"a\"", "join"), "steps"),
        (
            "decide { answer 999999999999999 * 999999999999999; }".to_owned(),
            "overflowed",
        ),
        ("decide { answer 1 / 0; }".to_owned(), "divided by zero"),
    ] {
        assert_eq!(
            run("solve", &statements, &story)
                .exits(1)
                .says(reason)
                .json()["status"],
            "error"
        );
    }
}

#[test]
fn oversized_items_are_errors_and_the_next_is_solved() {
    let item = |story: String, options: usize| json!({"story": story, "question": "Why?", "options": (0..options).map(|n| n.to_string()).collect::<Vec<_>>()});
    let items = [
        item("a".repeat(5 << 20), 0),
        item("a ".repeat(200_001), 0),
        item("a".into(), 1001),
        item("a".into(), 2),
    ];
    let run = solve("tom 1; route a; decide { answer \"1\"; }", &items).exits(1);
    assert_eq!(
        run.column("status"),
        json!(["error", "error", "error", "rules"])
    );
    run.says("4194304 bytes")
        .says("200000 tokens")
        .says("1000 options");
}

#[test]
fn long_stories_and_lists_are_within_the_limits_of_the_bundled_packs() {
    let (start, end) = (
        "Ann puts the key in the tin and leaves.",
        "Bo moves the key to the jar. Ann comes back.",
    );
    let middles = [
        "The rain fell on the roof. A bird sang in the distance. ".repeat(1700),
        "Bo moves the key to the bag. Then he moves it to the box. ".repeat(1500),
        format!(
            "Bo thinks of {}and a hat.",
            each(10_000, "", |n| format!("a toy{n}, "))
        ),
    ];
    let item = |middle| json!({"story": format!("{start} {middle} {end}"), "question": "Where will Ann look for the key?"});
    let run = Scratch::new()
        .pipe("solve", json_lines(&middles.map(item)))
        .exits(0);
    assert_eq!(
        run.column("route"),
        json!(["everyday", "everyday", "everyday"])
    );
    assert_eq!(
        run.lines()[..2]
            .iter()
            .map(|line| &line["answer"])
            .collect::<Vec<_>>(),
        ["tin", "tin"]
    );
}

#[test]
fn a_prompt_full_of_markers_is_split() {
    let prompt = format!(
        "Hm. Why? {} A) x {}",
        "-".repeat(500_000),
        "C) ".repeat(300_000)
    );
    let run = Scratch::new()
        .pipe("corpus convert", json!({"prompt": prompt}).to_string())
        .exits(0);
    assert_eq!(run.json()["story"], "Hm.");
}

#[test]
fn a_long_derivation_is_explained_in_part() {
    let counter =
        "state n in text order { on word(_), not n() == _ set 1; on word(_) set n() + 1; }";
    let statements = format!("{WORDS} {counter} decide {{ answer n(); }}");
    run("explain", &statements, &"a ".repeat(20_000))
        .exits(0)
        .says("answer: 20000")
        .says("(cut short)");
}

#[test]
fn a_condition_that_fails_spares_the_relations_after_it() {
    let rules = "tom 1; route r;\ncostly(s) if sentence @ s;\ndecide { answer \"yes\" if question ~ \"why\", costly(_); }";
    let folder = Scratch::new().file("rules.tom", rules);
    for (question, is_derived) in [("Why?", true), ("Who?", false)] {
        let item = json!({"story": "Hm.", "question": question});
        let run = folder.pipe("solve --profile --rules rules.tom", json_lines(&[item]));
        assert_eq!(run.stderr.contains("rules.tom:2"), is_derived, "{question}");
    }
}

#[test]
fn a_rule_that_lacks_a_relation_brings_no_item_to_a_limit() {
    let rules = r#"tom 1; route r; mark story { word <- Word; rare <- "rare"; }
        triple(a, b, c) if word @ a, word @ b, word @ c, length(a) + length(b) == length(c), rare;
        decide { answer "none" if not triple(_, _, _); }"#;
    let items =
        [250, 2000].map(|count| json!({"story": "Al sits. ".repeat(count), "question": "Who?"}));
    let folder = Scratch::new().file("rules.tom", rules);
    let run = folder.pipe("solve --rules rules.tom", json_lines(&items));
    assert_eq!(run.column("answer"), json!(["none", "none"]));
}
