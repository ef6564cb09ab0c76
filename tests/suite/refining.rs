//! `refine`, with scripted builders.

use crate::mock_server::{Server, says};
use crate::support::{Scratch, json_lines, read};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const STORIES: usize = 120;
const START: &str = r#"tom 1;
route pets;
extract story { went(key(pet), key(room)) <- "the" pet:Word "ran to the" room:Word; }
extract question { asks(key(pet)) <- "where is the" pet:Word; }
decide { answer room if asks(pet), went(pet, room); }
"#;

fn general_fix() -> String {
    START.replace(r#""ran to the""#, r#"("ran" | "crept") "to the""#)
}

/// Each story has a pet of its own, by which a leak would show.
fn folder() -> Scratch {
    let item = |number: usize| {
        let (verb, room) = (
            ["ran", "crept", "crept"][number % 3],
            ["hall", "shed"][number % 2],
        );
        let story = format!("The pet{number}x {verb} to the {room}.");
        json!({"story": story, "question": format!("Where is the pet{number}x?"), "options": ["hall", "shed"], "answer": room})
    };
    Scratch::new().file("pack/main.tom", START).file(
        "items.jsonl",
        json_lines(&(0..STORIES).map(item).collect::<Vec<_>>()),
    )
}

fn pets_in(text: &str) -> BTreeSet<usize> {
    (0..STORIES)
        .filter(|number| text.contains(&format!("pet{number}x")))
        .collect()
}

fn reply(rules: &str) -> crate::mock_server::Response {
    says(&format!(
        "Here it is.\n\nFILE: main.tom\n```tom\n{rules}```\n"
    ))
}

fn refine(builder: &Server, flags: &str) -> String {
    format!(
        "refine --rules pack items.jsonl -o run --json --builder-model big --builder-url {} {flags}",
        builder.url
    )
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["repeats"][0]["rounds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|round| round["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_general_fix_is_kept_and_nothing_unseen_leaks() {
    let (builder, folder) = (Server::new(|_, _| reply(&general_fix())), folder());
    let report = folder
        .run(&refine(&builder, "--rounds 2 --builder-effort high"))
        .exits(0)
        .json();
    assert_eq!(verdicts(&report), ["kept", "the builder changed nothing"]);
    assert_eq!(report["repeats"][0]["test"]["after"]["accuracy"], 1.0);
    assert_eq!(
        read(
            &folder
                .path()
                .join(report["rules"].as_str().unwrap())
                .join("main.tom")
        ),
        general_fix()
    );
    assert_eq!(read(&folder.path().join("pack/main.tom")), START);
    assert!(
        read(&folder.path().join("run/repeat-1/round-1/change.diff")).contains("+extract story")
    );

    assert_eq!(builder.requests()[0].body["reasoning_effort"], "high");
    let shown = pets_in(
        &builder
            .requests()
            .iter()
            .map(|request| request.text())
            .collect::<String>(),
    );
    folder
        .run("corpus split items.jsonl --shares seen=5,gate=45,test=50 -o parts")
        .exits(0);
    assert!(
        !shown.is_empty()
            && shown.is_subset(&pets_in(&read(&folder.path().join("parts/seen.jsonl"))))
    );
}

#[test]
fn a_revision_that_memorises_the_seen_items_is_refused() {
    let builder = Server::new(|_, request| {
        let recall = |pet: usize| {
            format!(
                "recalled(\"pet{pet}x\", \"{}\");\n",
                ["hall", "shed"][pet % 2]
            )
        };
        let facts: String = pets_in(&request.text()).into_iter().map(recall).collect();
        reply(&format!(
            "{START}{facts}decide {{ answer room if asks(pet), recalled(pet, room); }}\n"
        ))
    });
    let report = folder()
        .run(&refine(&builder, "--rounds 1"))
        .exits(1)
        .json();
    let round = &report["repeats"][0]["rounds"][0];
    assert!(
        round["seen"]["gain"]["difference"].as_f64() > Some(0.3)
            && round["gate"]["gain"]["difference"] == 0.0
    );
    assert_eq!(
        (&round["kept"], &report["rules"]),
        (&json!(false), &Value::Null)
    );
}

#[test]
fn a_gain_does_not_pay_for_lost_precision_or_a_fuzz_finding() {
    let guessing = format!("{START}decide {{ answer \"hall\" if not went(_, _); }}\n");
    let deaf = general_fix().replace(r#"pet:Word ("ran""#, r#"pet:Word "never"? ("ran""#);
    let builder = Server::new(move |number, _| reply([&guessing, &deaf][number]));
    let report = folder()
        .run(&refine(&builder, "--rounds 2"))
        .exits(1)
        .json();
    assert_eq!(
        verdicts(&report),
        [
            "refused: the rules' precision is too low",
            "refused: it adds a fuzz finding"
        ]
    );
}

#[test]
fn a_broken_file_is_repaired() {
    let failing = format!(
        "{}test \"t\" {{ story \"\"; question \"Where?\"; expect \"hall\"; }}\n",
        general_fix()
    );
    let attempts = [
        general_fix().replace("went(pet, room);", "wnet(pet, room);"),
        failing,
        general_fix(),
    ];
    let builder = Server::new(move |number, _| reply(&attempts[number]));
    let report = folder()
        .run(&refine(&builder, "--rounds 1"))
        .exits(0)
        .json();
    assert_eq!(
        (
            verdicts(&report),
            &report["repeats"][0]["rounds"][0]["repairs"]
        ),
        (vec!["kept"], &json!(2))
    );
    assert!(
        builder.requests()[1]
            .text()
            .contains("did you mean `went`?")
    );
    assert!(builder.requests()[2].text().contains("FAILED \"t\""));
}

#[test]
fn a_builder_that_never_compiles_ends_cleanly_and_writes_nothing_outside() {
    let folder = folder();
    let outside = folder.path().join("outside.tom");
    let escapes = [outside.display().to_string(), "../outside.tom".into()];
    let builder = Server::new(move |number, _| match number {
        0 | 1 => says(&format!(
            "FILE: {}\n```\n{}```",
            escapes[number],
            general_fix()
        )),
        2 => says("FILE: main.tom\n```\ntom 1;"),
        3 => says(""),
        _ => reply(&format!("tom 1; fault {number}\n")),
    });
    let report = folder.run(&refine(&builder, "--rounds 1")).exits(1).json();
    assert_eq!(
        verdicts(&report),
        ["refused: it is still broken after 10 repairs"]
    );
    assert_eq!((builder.requests().len(), outside.exists()), (11, false));
    assert!(
        builder.requests()[1..3]
            .iter()
            .all(|request| request.text().contains("no path inside the pack"))
    );
}

#[test]
fn a_run_resumes_where_it_stopped_and_keeps_to_its_budget() {
    let builder = Server::new(|number, _| match number {
        1 => crate::mock_server::error(401, "expired"),
        _ => reply(&general_fix()),
    });
    let (folder, command) = (
        folder(),
        refine(&builder, "--rounds 3 --builder-max-calls 2"),
    );
    folder.run(&command).exits(2).says("TOMC_BUILDER_API_KEY");
    let resumed = folder.run(&command).exits(0);
    assert_eq!(
        verdicts(&resumed.json()),
        ["kept", "the builder changed nothing"]
    );
    assert_eq!(
        resumed.json()["repeats"][0]["stopped"],
        "the limit on calls is reached"
    );
    assert_eq!(
        (
            folder.run(&command).exits(0).json(),
            builder.requests().len()
        ),
        (resumed.json(), 3)
    );
    folder
        .run(&format!("{command} --seed 1"))
        .exits(2)
        .says("differs from this one in its split");
    folder
        .run(&command.replace("-o run", "-o pack/run"))
        .exits(2)
        .says("outside it");
    folder
        .run(&command.replace("-o run", "-o ."))
        .exits(2)
        .says("holds other files");
}

#[test]
fn repeats_show_the_spread_from_scratch() {
    let builder = Server::new(|number, _| reply(&[general_fix(), START.to_owned()][number]));
    let command =
        refine(&builder, "--rounds 1 --repeats 2").replace("--rules pack", "--from-scratch");
    let report = folder().run(&command).exits(0).json();
    assert!(
        report["test_gain"]["least"].as_f64() < Some(0.5) && report["test_gain"]["most"] == 1.0,
        "{report}"
    );
    assert_eq!(report["rules"], "run/repeat-1/end/rules");
}

#[cfg(unix)]
#[test]
fn a_command_sees_only_the_seen_items_and_not_the_key_of_the_target() {
    let folder = folder().file("fix.tom", general_fix());
    let script = format!(
        "env; find . -type f -exec cat {{}} +; cp '{}/fix.tom' rules/main.tom",
        folder.path().display()
    );
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tomc"));
    command
        .args("refine --rules pack items.jsonl -o run --rounds 1 --builder-cmd".split(' '))
        .arg(script);
    command
        .env("TOMC_API_KEY", "target-secret")
        .env("OPENAI_API_KEY", "target-secret");
    command.current_dir(folder.path()).assert().success();
    let said = read(&folder.path().join("run/repeat-1/round-1/reply-0.md"));
    assert_eq!(
        (pets_in(&said).len(), said.contains("target-secret")),
        (STORIES / 20, false)
    );
    assert_eq!(
        read(&folder.path().join("run/repeat-1/end/rules/main.tom")),
        general_fix()
    );
}

#[test]
fn a_refused_builder_gets_the_figures_and_its_revision_back() {
    let guessing = format!("{START}decide {{ answer \"hall\" if not went(_, _); }}\n");
    let builder = Server::new(move |_, _| reply(&guessing));
    let command = refine(&builder, "--rounds 2").replace("--json", "");
    folder().run(&command).exits(1).says("round 1, refused");
    let task = builder.requests()[1].text();
    for told in [
        "if not went(_, _)",
        "pets answers 54 of 54 with a precision of 0.",
        "at least 0.95 are right",
    ] {
        assert!(task.contains(told), "{told}");
    }
}

#[test]
fn contradictory_labels_count_neither_for_nor_against_precision() {
    let (builder, folder) = (Server::new(|_, _| reply(&general_fix())), folder());
    let items = read(&folder.path().join("items.jsonl"));
    let grouped = items.lines().enumerate().flat_map(|(number, line)| {
        let mut item: Value = serde_json::from_str(line).unwrap();
        item["group"] = json!(number.to_string());
        let mut twin = item.clone();
        twin["story"] = json!(format!(
            "Answer briefly.\n{}",
            item["story"].as_str().unwrap()
        ));
        twin["answer"] = json!(["shed", "hall"][number % 2]);
        [item].into_iter().chain((number % 3 == 1).then_some(twin))
    });
    let folder = folder.file("items.jsonl", json_lines(&grouped.collect::<Vec<_>>()));
    let report = folder.run(&refine(&builder, "--rounds 1")).exits(0).json();
    assert_eq!(report["repeats"][0]["gate"]["after"]["precision"], 1.0);
}

#[test]
fn a_revision_that_lacks_only_a_margin_gets_one() {
    let weighing = r#"tom 1;
route pets;
extract story { moved(key(pet), key(how), key(room)) <- "the" pet:Word how:("ran" | "crept") "to the" room:Word; }
extract question { asks(key(pet)) <- "where is the" pet:Word; }
went(room) if asks(pet), moved(pet, "ran", room);
crept(room) if asks(pet), moved(pet, "crept", room);
weigh likely { 3 for room if went(room); 2 for room if crept(room), room == "hall"; 1 for "hall" if crept("shed"); }
decide { answer room if likely(room, _); }
"#;
    let builder = Server::new(move |_, _| reply(weighing));
    let folder = folder();
    let report = folder.run(&refine(&builder, "--rounds 1")).exits(0).json();
    assert_eq!(verdicts(&report), ["kept, with its margin raised to 2"]);
    assert!(read(&folder.path().join("run/repeat-1/end/rules/main.tom")).contains("margin 2;"));
}

/// Starts `refine` with a shell script for its builder, and its scratch folders in `tmp`.
#[cfg(unix)]
fn with_script(folder: &Scratch, script: &str, flags: &str) -> std::process::Child {
    let scratch = folder.path().join("tmp");
    std::fs::create_dir_all(&scratch).unwrap();
    std::process::Command::new(env!("CARGO_BIN_EXE_tomc"))
        .args(
            format!("refine --rules pack items.jsonl -o run --rounds 1 {flags}").split_whitespace(),
        )
        .args(["--builder-cmd", script])
        .envs([("TMPDIR", scratch.as_path()), ("HERE", folder.path())])
        .current_dir(folder.path())
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap()
}

#[cfg(unix)]
#[test]
fn a_builder_that_never_delivers_is_tried_again_and_leaves_nothing_running() {
    let folder = folder().file("fix.tom", general_fix());
    // The child holds a pipe open for as long as it lives.
    let script = r#"cd "$HERE"; [ -e ready ] || { sleep 600 > pipe & wait; }; cp fix.tom "$OLDPWD/rules/main.tom""#;
    let pipe = folder.path().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    for flags in ["--builder-timeout 1", ""] {
        let mut run = with_script(&folder, script, flags);
        let mut held = std::fs::File::open(&pipe).unwrap();
        if flags.is_empty() {
            let interrupt = format!("kill -INT {}", run.id());
            std::process::Command::new("sh")
                .args(["-c", &interrupt])
                .status()
                .unwrap();
        }
        assert_eq!(run.wait().unwrap().code(), Some(2));
        std::io::copy(&mut held, &mut std::io::sink()).unwrap();
        assert_eq!(folder.path().join("tmp").read_dir().unwrap().count(), 0);
    }
    let folder = folder.file("ready", "");
    assert!(with_script(&folder, script, "").wait().unwrap().success());
    assert_eq!(
        read(&folder.path().join("run/repeat-1/end/rules/main.tom")),
        general_fix()
    );
}
