//! Reading items in every format, and naming what is wrong with them. All samples are invented.

use crate::support::{Run, Scratch, json_lines};
use serde_json::{Value, json};

const STORY: &str = "The cat ran to the den.";
const QUESTION: &str = "Where is the cat?";

fn convert(name: &str, content: impl AsRef<[u8]>) -> Run {
    Scratch::new()
        .file(name, content)
        .run(&format!("corpus convert {name}"))
}

fn solve(name: &str, content: impl AsRef<[u8]>) -> Run {
    Scratch::with_pets()
        .file(name, content)
        .run(&format!("solve --rules pets.tom {name}"))
}

fn item(id: &str) -> Value {
    json!({"id": id, "story": STORY, "question": QUESTION, "options": ["hall", "den"], "answer": "den"})
}

fn with(mut item: Value, key: &str, value: Value) -> Value {
    item[key] = value;
    item
}

#[test]
fn every_general_format_gives_the_same_item() {
    let table =
        format!("id,story,question,option_a,option_b,answer\na,{STORY},{QUESTION},hall,den,B\n");
    let prompt = format!("Story: {STORY}\nQuestion: {QUESTION}\nA) hall\nB) den");
    for (name, content) in [
        ("lines.jsonl", item("a").to_string()),
        ("array.json", format!("{:#}", json!([item("a")]))),
        ("wrapped.json", json!({"data": [item("a")]}).to_string()),
        (
            "prompt.jsonl",
            json!({"id": "a", "prompt": prompt, "answer": "B) den"}).to_string(),
        ),
        ("commas.csv", table.clone()),
        ("semicolons.csv", table.replace(',', ";")),
        ("tabs.tsv", table.replace(',', "\t")),
        ("titled.csv", format!("My items\n\n{table}")),
        (
            "array.tsv",
            format!(
                "ID\tStory\tQuestion\tOptions\tAnswer\na\t{STORY}\t{QUESTION}\t[\"hall\",\"den\"]\tden"
            ),
        ),
    ] {
        let from_windows = format!("\u{feff}\r\n{}\r\n\r\n", content.replace('\n', "\r\n"));
        for content in [content, from_windows] {
            assert_eq!(
                convert(name, &content).exits(0).lines(),
                [item("a")],
                "{content}"
            );
            assert_eq!(
                Scratch::new()
                    .pipe("corpus convert", &*content)
                    .exits(0)
                    .lines(),
                [item("a")],
                "{content}"
            );
        }
    }
}

#[test]
fn a_text_file_is_one_prompt() {
    let run = solve(
        "one.txt",
        format!("{STORY} {QUESTION}\n(a) hall\n(b) den\nAnswer with a letter."),
    )
    .exits(0);
    assert_eq!(run.column("answer"), json!(["den"]));
}

#[test]
fn hi_tom() {
    let story = "Read this.\n1 Ida entered the shed.\n2 The pear is in the red_tub.\n";
    let record = json!({"sample_id": 7, "question_order": 1, "story": story, "question": "Where is the pear?",
        "choices": "A. red_tub, B. old_pot", "answer": "red_tub"});
    let item = convert("all.json", format!("{:#}", json!({"data": [record]})))
        .exits(0)
        .json();
    assert_eq!(
        json!([
            item["id"],
            item["story"],
            item["options"],
            item["answer"],
            item["tags"]
        ]),
        json!(["7", story, ["red_tub", "old_pot"], "red_tub", {"question_order": "1"}])
    );
}

#[test]
fn tomi_with_its_trace() {
    let story = "1 Ida entered the shed.\n2 The pear is in the tub.\n";
    let text = format!(
        "{story}3 Where is the pear?\ttub\t1\n{story}3 Where is Ida?\tshed\t1\n1 Ida left.\n"
    );
    let folder = Scratch::new()
        .file("a.txt", text)
        .file("a.trace", "enter,memory,true_belief\nenter,reality,other\n");
    let items = folder
        .run("corpus convert a.txt")
        .exits(1)
        .says("a.txt:7: the story ends without a question")
        .lines();
    assert_eq!(
        json!([items[1]["story"], items[1]["question"]]),
        json!([story, "Where is Ida?"])
    );
    assert_eq!(
        json!([items[0]["answer"], items[0]["tags"]["question_type"]]),
        json!(["tub", "memory"])
    );
    assert_eq!(items[0]["group"], items[1]["group"]);
}

#[test]
fn bigtom_hides_which_answer_came_first() {
    let rows: String = (0..12)
        .map(|n| format!("Ida bakes {n} pies. One falls.;Does Ida know?;She does.;She does not.\n"))
        .collect();
    let items = convert("0_forward_belief/stories.csv", rows)
        .exits(0)
        .lines();
    assert!(
        items
            .iter()
            .all(|item| item["answer"] == "She does."
                && item["tags"]["condition"] == "forward_belief")
    );
    assert!([0, 1].iter().all(|&place| {
        items
            .iter()
            .any(|item| item["options"][place] == "She does.")
    }));
}

#[test]
fn mmtom_qa() {
    let question = "Ida walks to the shed.\nQuestion: Which is likelier? (a) Ida wants a rake. (b) Ida wants a pot. \
        Please respond with either a or b.";
    let record = json!({"question": question, "answer": "b", "question_type": 1.1, "episode": 4, "answer_list": []});
    let item = convert("questions.jsonl", record.to_string())
        .exits(0)
        .json();
    assert_eq!(
        json!([
            item["story"],
            item["question"],
            item["answer"],
            item["group"]
        ]),
        json!([
            "Ida walks to the shed.",
            "Which is likelier?",
            "Ida wants a pot.",
            "4"
        ])
    );
}

#[test]
fn muma_tom_with_its_texts() {
    let episodes = json!({"9": {"questions": {"1": "Why did Ida lie?\nA) To help\nB) To hinder"},
        "answers": {"1": "B) To hinder"}, "labels": {"1": "social_goal"}}});
    let folder = Scratch::new().file("set/questions.json", episodes.to_string());
    folder.run("corpus convert set").exits(2).says("texts.json");
    assert_eq!(
        folder
            .file("set/texts.json", r#"{"9": "Ida lied."}"#)
            .run("corpus convert set")
            .exits(0)
            .lines(),
        [
            json!({"id": "9/1", "story": "Ida lied.", "question": "Why did Ida lie?", "options": ["To help", "To hinder"],
            "answer": "To hinder", "group": "9", "tags": {"kind": "social_goal"}})
        ]
    );
}

#[test]
fn a_header_wins_over_a_publishers_shape() {
    let item = convert(
        "a.csv",
        format!("story;question;answer;id\n{STORY};{QUESTION};den;x\n"),
    )
    .exits(0)
    .json();
    assert_eq!(
        item,
        json!({"id": "x", "story": STORY, "question": QUESTION, "answer": "den"})
    );
}

#[test]
fn other_column_names_are_mapped_or_named() {
    let folder = Scratch::new()
        .file("a.csv", format!("context,question\n{STORY},{QUESTION}\n"))
        .file(
            "a.jsonl",
            json!({"context": STORY, "question": QUESTION}).to_string(),
        );
    folder
        .run("corpus convert a.csv")
        .exits(2)
        .says("missing column \"story\"")
        .says("--field story=");
    folder
        .run("corpus convert a.jsonl")
        .exits(1)
        .says("a.jsonl:1: missing field \"story\"");
    let run = folder
        .run("corpus convert a.csv a.jsonl --field story=context")
        .exits(0);
    assert_eq!(run.column("story"), json!([STORY, STORY]));
    folder
        .run("corpus convert a.csv --field story=text")
        .exits(2)
        .says("\"text\"");
    folder
        .run("corpus convert a.csv --field plot=context")
        .exits(2)
        .says("no field \"plot\"");
}

#[test]
fn a_bad_record_is_an_error_result_and_the_run_goes_on() {
    let changed = |key, value| with(item("bad"), key, value).to_string().into_bytes();
    for (record, reason) in [
        (b"{\"story\": ".to_vec(), "bad JSON"),
        (b"[1, 2]".to_vec(), "a JSON object"),
        (
            b"{\"story\": \"caf\xe9\", \"question\": \"Why?\"}".to_vec(),
            "not UTF-8",
        ),
        (
            format!("{{\"tags\": {}", "[".repeat(100_000)).into_bytes(),
            "bad JSON",
        ),
        (
            br#"{"story": "Hm."}"#.to_vec(),
            "missing field \"question\"",
        ),
        (
            changed("question", json!(" ")),
            "the field \"question\" is blank",
        ),
        (changed("story", json!(7)), "\"story\" must be a text"),
        (
            changed("answer", json!("attic")),
            "the label \"attic\" is no option",
        ),
        (
            changed("options", json!(["den", "den"])),
            "repeated option \"den\"",
        ),
        (
            changed("options", json!(["den", " "])),
            "an option is blank",
        ),
    ] {
        let lines = [
            item("a").to_string().into_bytes(),
            Vec::new(),
            record,
            item("b").to_string().into_bytes(),
        ];
        let run = solve("a.jsonl", lines.join(&b'\n'))
            .exits(1)
            .says("a.jsonl:3: ")
            .says(&reason.replace('"', "\\\""));
        assert_eq!(
            run.column("status"),
            json!(["rules", "error", "rules"]),
            "{reason}"
        );
    }
}

#[test]
fn bad_rows_and_array_entries_are_named_by_their_line() {
    let table = format!(
        "story,question\r\n\"{STORY}\r\n\",{QUESTION}\r\n\r\nOne, two,Why?\r\n{STORY},{QUESTION}\r\n"
    );
    let run = solve("a.csv", table)
        .exits(1)
        .says("a.csv:5: the row has 3 cells");
    assert_eq!(run.column("status"), json!(["rules", "error", "rules"]));
    let run = solve("a.json", format!("[\n{},\n7,\n{}]", item("a"), item("b")))
        .exits(1)
        .says("a.json:3: ");
    assert_eq!(run.column("status"), json!(["rules", "error", "rules"]));
}

#[test]
fn files_that_cannot_be_read_are_named() {
    let utf16: Vec<u8> = format!("\u{feff}{}", item("a"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    solve("wide.jsonl", utf16)
        .exits(2)
        .says("wide.jsonl: the text is not UTF-8");
    solve("cut.json", format!("[\n{},\n", item("a")))
        .exits(2)
        .says("cut.json: bad JSON");
    solve("twice.csv", "story,question,story\na,b,c\n")
        .exits(2)
        .says("two columns are named \"story\"");
    Scratch::new()
        .run("corpus convert absent.csv")
        .exits(2)
        .says("absent.csv");
}

#[test]
fn a_repeated_id_is_named_and_both_items_are_solved() {
    let run = solve("a.jsonl", json_lines(&[item("a"), item("a")])).exits(0);
    assert_eq!(
        run.says("a.jsonl:2: repeated id \"a\", also on line 1")
            .column("answer"),
        json!(["den", "den"])
    );
}

#[test]
fn ids_keep_their_type_and_default_to_the_place() {
    let items = [json!(7), json!("7b"), json!(null)].map(|id| with(item(""), "id", id));
    assert_eq!(
        solve("a.jsonl", json_lines(&items)).exits(0).column("id"),
        json!([7, "7b", "a.jsonl:3"])
    );
}

#[test]
fn names_may_be_in_any_script() {
    let names = [
        ("Zoë", "Zoe\u{308}"),
        ("Мурка", "МУРКА"),
        ("太郎", "太郎"),
        ("O’Neil", "O'Neil"),
        ("ليلى", "ليلى"),
    ];
    let items = names.map(
        |(told, asked)| json!({"story": format!("{told} ran to the café."), "question": format!("Where is {asked}?")}),
    );
    assert_eq!(
        solve("a.jsonl", json_lines(&items))
            .exits(0)
            .column("answer"),
        json!(names.map(|_| "café"))
    );
}

#[test]
fn a_folder_is_read_in_the_order_of_its_names() {
    let folder = [
        "set/b.jsonl",
        "set/a.jsonl",
        "set/.hidden.jsonl",
        "set/notes.md",
    ]
    .into_iter()
    .fold(Scratch::new(), |folder, name| {
        folder.file(name, item(name).to_string())
    });
    assert_eq!(
        folder.run("corpus convert set").exits(0).column("id"),
        json!(["set/a.jsonl", "set/b.jsonl"])
    );
}

#[test]
fn an_empty_file_has_no_items() {
    assert_eq!(solve("a.jsonl", "\n\n").exits(0).stdout, "");
}

#[test]
fn a_quote_that_does_not_enclose_its_cell_is_text() {
    let stories = [
        "\"Hi,\" said Ida.",
        "\"Never closed",
        "A 5\" nail",
        "\"Two \"\"big\"\"\nlines\"",
        "Last.",
    ];
    let rows: String = stories
        .iter()
        .map(|story| format!("Why?\t{story}\n\n"))
        .collect();
    let run = convert("a.tsv", format!("question\tstory\n{rows}")).exits(0);
    assert_eq!(
        run.column("story"),
        json!([
            stories[0],
            stories[1],
            stories[2],
            "Two \"big\"\nlines",
            "Last."
        ])
    );
    assert_eq!(
        run.column("id"),
        json!([2, 4, 6, 8, 11].map(|line| format!("a.tsv:{line}")))
    );
}

#[test]
fn json_after_other_text_is_no_prompt() {
    for array in [
        format!("{:#}", json!([item("a")])),
        json!([item("a")]).to_string(),
    ] {
        convert("a.txt", format!("```json\n{array}\n```"))
            .exits(2)
            .says("JSON after some other text");
    }
}

#[test]
fn a_tomi_story_may_go_on_after_a_question() {
    let text = "1 Ida came.\n2 Who came?\tIda\t1\n3 Al came.\n4 Who came first?\tIda\t1\n";
    assert_eq!(
        convert("a.txt", text).exits(0).column("story"),
        json!(["1 Ida came.\n", "1 Ida came.\n3 Al came.\n"])
    );
    convert("a.txt", text.replace('\n', "\r"))
        .exits(1)
        .says("carriage return");
}
