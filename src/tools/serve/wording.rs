//! Words an answer as the prompt asks. The formats are in a data file.

use crate::corpus::prompt::{Prompt, sentences};
use crate::engine::Choice;
use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value as Json;
use std::sync::LazyLock;

/// An example's reply with more words than these is reasoning, and no format.
const LONGEST_EXAMPLE: usize = 8;

struct Formats {
    replies: Vec<(Regex, String)>,
    /// Asks for more than an answer.
    beyond: Regex,
    /// Shows an instruction that has been taken for part of the story.
    addresses_the_model: Regex,
    plain_marks: String,
    plain_words: Vec<String>,
    placeholder: Regex,
    lone_letter: Regex,
}

static FORMATS: LazyLock<Formats> = LazyLock::new(|| {
    let data: Json = serde_json::from_str(include_str!("../../../data/answer-formats.json"))
        .expect("it is sound");
    let text = |value: &Json| value.as_str().expect("it is sound").to_owned();
    // Word boundaries in ASCII keep a search on the fast path, whatever the text.
    let cue = |value| {
        RegexBuilder::new(&text(value).replace(r"\b", r"(?-u:\b)"))
            .case_insensitive(true)
            .build()
            .expect("likewise")
    };
    let list = |key| data[key].as_array().into_iter().flatten();
    Formats {
        replies: list("formats")
            .map(|format| (cue(&format["cue"]), text(&format["reply"])))
            .collect(),
        beyond: cue(&data["beyond"]),
        addresses_the_model: cue(&data["addresses_the_model"]),
        plain_marks: text(&data["plain_marks"]),
        plain_words: list("plain_words").map(text).collect(),
        placeholder: Regex::new(r"\{(choice|json|text|cue)\}").expect("it is sound"),
        lone_letter: Regex::new(r"\b[A-Z]\b").expect("it is sound"),
    }
});

/// All that a prompt says about how to answer, wherever it stands.
fn instructions(prompt: &Prompt) -> String {
    let after_question = prompt
        .question
        .rsplit_once('?')
        .map_or("", |(_, rest)| rest);
    let in_story = [&prompt.examples, &prompt.story]
        .into_iter()
        .flat_map(|text| sentences(text))
        .filter(|sentence| FORMATS.addresses_the_model.is_match(sentence));
    let parts: Vec<_> = in_story
        .chain([after_question, &prompt.instructions])
        .collect();
    parts.join("\n")
}

/// Whether the bare answer does what the instructions say.
fn is_plain(instructions: &str) -> bool {
    let mut words = instructions
        .split(|c| FORMATS.plain_marks.contains(c))
        .filter(|word| !word.is_empty());
    words.all(|word| {
        word.parse::<u8>().is_ok()
            || FORMATS
                .plain_words
                .iter()
                .any(|plain| plain.eq_ignore_ascii_case(word))
    })
}

/// The last sentence of a worked example's reply, with another letter in it.
fn like_example(example: &str, letter: &str) -> Option<String> {
    let last = sentences(example).pop()?;
    let bare = last.replace(|c: char| !c.is_alphanumeric(), " ");
    let is_format = FORMATS.lone_letter.find_iter(last).count() == 1
        && bare.split_whitespace().count() <= LONGEST_EXAMPLE;
    (is_format && is_plain(&bare)).then(|| FORMATS.lone_letter.replace(last, letter).into_owned())
}

/// `None` if the prompt asks for more than rules can give, or for a format that is not recognised.
pub fn reply(prompt: &Prompt, answer: &Choice, response_format: &Json) -> Option<String> {
    let (instructions, text) = (instructions(prompt), answer.text(&prompt.options));
    if FORMATS.beyond.is_match(&instructions) {
        return None;
    }
    let letter = match (answer, prompt.first_letter) {
        (&Choice::Option(place), Some(first)) => (first..).nth(place).map(String::from),
        _ => None,
    };
    let choice = letter.as_deref().unwrap_or(text);
    if response_format["type"] == "json_schema" {
        return fill_schema(&response_format["json_schema"]["schema"], [choice, text]);
    }
    let asked = FORMATS
        .replies
        .iter()
        .find_map(|(cue, reply)| Some((cue.captures(&instructions)?, reply)));
    let reply = match asked {
        Some((cue, reply)) => {
            let fill = |placeholder: &Captures| match &placeholder[1] {
                "choice" => choice.to_owned(),
                "json" => Json::from(choice).to_string(),
                "text" => text.to_owned(),
                _ => cue[1].to_owned(),
            };
            FORMATS.placeholder.replace_all(reply, fill).into_owned()
        }
        None if !is_plain(&instructions) => return None,
        None => letter
            .as_ref()
            .and_then(|letter| like_example(&prompt.example_reply, letter))
            .unwrap_or(choice.to_owned()),
    };
    (response_format["type"] != "json_object" || reply.starts_with('{')).then_some(reply)
}

/// Only an object with one string in it can be filled.
fn fill_schema(schema: &Json, candidates: [&str; 2]) -> Option<String> {
    let properties = schema["properties"]
        .as_object()
        .filter(|properties| properties.len() == 1)?;
    let (name, property) = properties.iter().next()?;
    let value = match property["enum"].as_array() {
        Some(allowed) => candidates
            .into_iter()
            .find(|candidate| allowed.iter().any(|value| value == candidate))?,
        None => (property["type"] == "string" && property["pattern"].is_null())
            .then_some(candidates[0])?,
    };
    Some(serde_json::json!({name: value}).to_string())
}
