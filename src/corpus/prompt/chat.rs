//! Finds the item in a chat. The other turns may only instruct, or be worked examples: anything else could add to the story.

use super::cues::{CUES, after_label, is_among, sentences, words};
use super::{Prompt, after_preamble, split};
use rustc_hash::FxHashSet;
use serde_json::Value as Json;

const MOST_MESSAGES: usize = 256;
const MAY_ADD: &str =
    "an earlier message may add to the story; put the whole story in the last one";

/// `None` if a part of the message is not text.
fn text_of(message: &Json) -> Option<String> {
    match &message["content"] {
        Json::Array(parts) => {
            let texts = parts.iter().map(|part| part["text"].as_str());
            Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
        }
        content => content.as_str().map(str::to_owned),
    }
}

fn topics(text: &str) -> FxHashSet<String> {
    let is_topic = |word: &&str| {
        let is_plain = is_among(word, &CUES.common_words) || is_among(word, &CUES.task_words);
        !is_plain && word.starts_with(char::is_alphabetic)
    };
    words(text)
        .filter(is_topic)
        .map(str::to_lowercase)
        .collect()
}

/// Whether an earlier text is an item of its own: the last one starts afresh, or asks about other things.
pub(super) fn is_example(earlier: &str, last: &str, prompt: &Prompt) -> bool {
    let starts_afresh = |text: &str| {
        let labels = [&CUES.story_labels, &CUES.question_labels];
        let (_, text) = after_preamble(text.trim());
        text.starts_with("1 ")
            || labels
                .iter()
                .any(|labels| after_label(text, labels).is_some())
    };
    let asked = &topics(&prompt.question) & &topics(&prompt.story);
    let mut names = words(&prompt.question)
        .skip(1)
        .filter(|word| word.starts_with(char::is_uppercase));
    let has_its_people = names.all(|name| prompt.story.contains(name));
    !prompt.story.is_empty()
        && has_its_people
        && ((starts_afresh(earlier) && starts_afresh(last)) || asked.is_disjoint(&topics(earlier)))
}

fn only_instructs(text: &str, story: &FxHashSet<String>) -> bool {
    sentences(text).into_iter().all(|sentence| {
        let has = |cues| words(sentence).any(|word| is_among(word, cues));
        has(&CUES.task_words) && !has(&CUES.premise_words) && topics(sentence).is_disjoint(story)
    })
}

/// The instructions of the result are those of the system too.
pub fn split_chat(messages: &[Json]) -> Result<Prompt, &'static str> {
    if messages.len() > MOST_MESSAGES {
        return Err("there are more messages than the limit of 256");
    }
    let (last, earlier) = messages.split_last().ok_or("there is no message")?;
    let last = text_of(last).filter(|_| last["role"] == "user");
    let last = last.ok_or("the last message is not a user's text")?;
    let mut prompt = split(&last)?;
    if earlier.is_empty() {
        return Ok(prompt);
    }
    let (told, mut follows_example) = (topics(&prompt.story), false);
    for message in earlier {
        let text = text_of(message).ok_or(MAY_ADD)?;
        let role = message["role"].as_str().unwrap_or_default();
        let is_reply = std::mem::take(&mut follows_example) && role == "assistant";
        if role == "user" && split(&text).is_ok() && is_example(&text, &last, &prompt) {
            follows_example = true;
            prompt.examples += &format!("\n{text}");
        } else if is_reply {
            prompt.example_reply = text;
        } else {
            if !only_instructs(&text, &told) {
                return Err(MAY_ADD);
            }
            prompt.instructions += &format!("\n{text}");
        }
    }
    Ok(prompt)
}
