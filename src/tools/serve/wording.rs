//! Words an answer as the prompt asks. The formats are in a data file.

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value as Json;
use std::sync::LazyLock;

struct Formats {
    replies: Vec<(Regex, String)>,
    /// Asks for more than an answer.
    beyond: Regex,
    placeholder: Regex,
    small_letters: Regex,
}

static FORMATS: LazyLock<Formats> = LazyLock::new(|| {
    let data: Json = serde_json::from_str(include_str!("../../../data/answer-formats.json"))
        .expect("it is sound");
    let text = |value: &Json| value.as_str().expect("it is sound").to_owned();
    let cue = |value| {
        RegexBuilder::new(&text(value))
            .case_insensitive(true)
            .unicode(false)
            .build()
            .expect("likewise")
    };
    let formats = data["formats"].as_array().into_iter().flatten();
    Formats {
        replies: formats
            .map(|format| (cue(&format["cue"]), text(&format["reply"])))
            .collect(),
        beyond: cue(&data["beyond"]),
        placeholder: Regex::new(r"\{(choice|json|text|cue)\}").expect("it is sound"),
        small_letters: Regex::new(r"(?s)[\s(\[]a[).:\]] ?.*[\s(\[]b[).:\]]").expect("it is sound"),
    }
});

pub struct Answer<'a> {
    pub text: &'a str,
    /// Its place among the options, if there are any.
    pub option: Option<usize>,
}

/// `instructions` is all that the request says besides its story. `None` if they ask for more than rules can give.
pub fn reply(instructions: &str, answer: &Answer, response_format: &Json) -> Option<String> {
    if FORMATS.beyond.is_match(instructions) {
        return None;
    }
    let first_letter = if FORMATS.small_letters.is_match(instructions) {
        b'a'
    } else {
        b'A'
    };
    let letter = answer
        .option
        .map(|place| char::from(first_letter + place as u8).to_string());
    let choice = letter.as_deref().unwrap_or(answer.text);
    if response_format["type"] == "json_schema" {
        return fill_schema(
            &response_format["json_schema"]["schema"],
            [choice, answer.text],
        );
    }
    let asked = FORMATS
        .replies
        .iter()
        .find_map(|(cue, reply)| Some((cue.captures(instructions)?, reply)));
    let reply = asked.map_or(choice.to_owned(), |(cue, reply)| {
        let fill = |placeholder: &Captures| match &placeholder[1] {
            "choice" => choice.to_owned(),
            "json" => Json::from(choice).to_string(),
            "text" => answer.text.to_owned(),
            _ => cue[1].to_owned(),
        };
        FORMATS.placeholder.replace_all(reply, fill).into_owned()
    });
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
