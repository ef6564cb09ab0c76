//! Reads which option a model's reply commits to. A reply that could mean two things means neither. The words that it
//! goes by are in a data file.

use nom::bytes::complete::take_till;
use nom::character::complete::alphanumeric1;
use nom::sequence::preceded;
use nom::{IResult, Parser};
use serde_json::Value as Json;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

/// Only the end of a longer reply is read.
const MOST_BYTES: usize = 1 << 14;
/// A free answer with more words than these is an essay.
const LONGEST_ANSWER: usize = 12;

#[derive(serde::Deserialize)]
struct Cues {
    commitments: Vec<String>,
    letter_labels: Vec<String>,
    /// Letters that are also words.
    letter_words: Vec<String>,
    after_letter: Vec<String>,
    alternatives: Vec<String>,
    negations: Vec<String>,
    doubts: Vec<String>,
    clause_breaks: Vec<String>,
    leading: Vec<String>,
    /// They only style what is in their braces.
    wrappers: Vec<String>,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/reply-cues.json"))
        .expect("the bundled cues are sound")
});

/// Why a reply is no answer, in words for the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("it is empty")]
    Empty,
    #[error("it breaks off")]
    Unfinished,
    #[error("it gives no answer that is on offer")]
    Missing,
    #[error("it gives more than one answer")]
    Ambiguous,
    #[error("that option is ruled out")]
    Eliminated,
    #[error("it is a refusal")]
    Refusal,
}

/// A, B, …, Z, AA, AB, …
pub fn letter(place: usize) -> String {
    let last = char::from(b'A' + (place % 26) as u8);
    if place < 26 {
        last.into()
    } else {
        format!("{}{last}", letter(place / 26 - 1))
    }
}

fn is_among(word: &str, cues: &[String]) -> bool {
    cues.iter().any(|cue| cue.eq_ignore_ascii_case(word))
}

fn words(text: &str) -> Vec<String> {
    text.nfkc()
        .collect::<String>()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn unwrapped(text: String) -> String {
    CUES.wrappers.iter().fold(text, |text, wrapper| {
        text.replace(&format!("\\{wrapper}{{"), "{")
    })
}

/// The reply without its thoughts.
fn visible(reply: &str) -> Result<String, Invalid> {
    let text = reply.rsplit("</think>").next().unwrap_or_default();
    match text[text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES))..].trim() {
        _ if text.contains("<think>") => Err(Invalid::Unfinished),
        "" => Err(Invalid::Empty),
        text => Ok(unwrapped(text.nfkc().collect())),
    }
}

/// The fields of the JSON object in a reply, with lower-case names, if it has one.
pub fn record(reply: &str) -> Result<Option<Vec<(String, String)>>, Invalid> {
    let text = visible(reply)?;
    let Some(start) = text
        .find('{')
        .filter(|&start| text[start + 1..].trim_start().starts_with('"'))
    else {
        return Ok(None);
    };
    let object = serde_json::Deserializer::from_str(&text[start..])
        .into_iter::<serde_json::Map<_, _>>()
        .next();
    let field = |(name, value): (String, Json)| {
        (
            name.to_lowercase(),
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
        )
    };
    Ok(Some(
        object
            .and_then(Result::ok)
            .ok_or(Invalid::Unfinished)?
            .into_iter()
            .map(field)
            .collect(),
    ))
}

/// What the reply offers as its answer: a field, or else all of its text.
fn offered(reply: &str) -> Result<String, Invalid> {
    let Some(fields) = record(reply)? else {
        return visible(reply);
    };
    let field = fields
        .iter()
        .find(|(name, _)| name == "answer" || fields.len() == 1)
        .ok_or(Invalid::Missing)?;
    visible(&field.1)
}

/// The text after each commitment, to the end of its line, the last one first.
fn commitments(text: &str) -> Vec<&str> {
    let lower = text.to_ascii_lowercase();
    let mut ends: Vec<_> = CUES
        .commitments
        .iter()
        .flat_map(|cue| lower.match_indices(cue).map(|(at, cue)| at + cue.len()))
        .collect();
    ends.sort_unstable_by(|a, b| b.cmp(a));
    let line = |end: usize| {
        text[end..]
            .trim_start_matches(|c: char| c.is_whitespace() || ":*".contains(c))
            .lines()
            .next()
            .unwrap_or_default()
    };
    ends.into_iter().take(8).map(line).collect()
}

fn next_word(text: &str) -> IResult<&str, &str> {
    preceded(take_till(char::is_alphanumeric), alphanumeric1).parse(text)
}

/// The place of the letter with which a text starts, and what follows it.
fn leading_letter(text: &str, options: usize) -> Option<(usize, &str)> {
    let (rest, word) = next_word(text).ok()?;
    let (rest, word) = if is_among(word, &CUES.letter_labels) {
        next_word(rest).ok()?
    } else {
        (rest, word)
    };
    let place = (0..options.max(26)).position(|place| letter(place).eq_ignore_ascii_case(word))?;
    let mut following = rest.chars();
    let stands_alone = match (following.next(), following.next()) {
        (Some(c), _) if c.is_alphanumeric() => false,
        (Some('\'' | '’' | '_' | '-' | '.'), Some(c)) if c.is_alphanumeric() => false,
        (Some(' '), Some(c)) if c.is_alphanumeric() => {
            let is_word =
                is_among(word, &CUES.letter_words) || word.starts_with(char::is_lowercase);
            !is_word || next_word(rest).is_ok_and(|(_, next)| is_among(next, &CUES.after_letter))
        }
        _ => true,
    };
    stands_alone.then_some((place, rest))
}

/// The options whose words the text has, outside a denial. A longer option hides those that are part of it.
fn mentioned(text: &str, options: &[Vec<String>]) -> Vec<usize> {
    let (mut said, mut clause_starts) = (Vec::new(), Vec::new());
    for clause in text.split([',', ';', '.', '!', '?', '\n']) {
        let mut start = said.len();
        for word in words(clause) {
            start = if is_among(&word, &CUES.clause_breaks) {
                said.len()
            } else {
                start
            };
            said.push(word);
            clause_starts.push(start);
        }
    }
    let (mut found, mut at, mut free_from) = (Vec::new(), 0, 0);
    while at < said.len() {
        let fitting = (0..options.len())
            .filter(|&place| !options[place].is_empty() && said[at..].starts_with(&options[place]));
        let Some(longest) = fitting.clone().map(|place| options[place].len()).max() else {
            at += 1;
            continue;
        };
        if !said[clause_starts[at].max(free_from)..at]
            .iter()
            .any(|word| is_among(word, &CUES.negations))
        {
            found.extend(fitting.filter(|&place| options[place].len() == longest));
            free_from = at + longest;
        }
        at += longest;
    }
    found
}

fn sole(mut places: Vec<usize>) -> Result<usize, Invalid> {
    places.dedup();
    match places[..] {
        [] => Err(Invalid::Missing),
        [place] => Ok(place),
        _ => Err(Invalid::Ambiguous),
    }
}

fn statement(text: &str, options: &[Vec<String>]) -> Result<usize, Invalid> {
    let said = words(text);
    let Some((place, rest)) =
        leading_letter(text, options.len()).filter(|_| said.len() == 1 || !options.contains(&said))
    else {
        // "(B)" names an option wherever it stands.
        let bracketed =
            (0..options.len()).filter(|&place| text.contains(&format!("({})", letter(place))));
        let denies = said.iter().any(|word| is_among(word, &CUES.negations));
        return sole(
            mentioned(text, options)
                .into_iter()
                .chain(bracketed.filter(|_| !denies))
                .collect(),
        );
    };
    if place >= options.len() {
        return sole(mentioned(text, options)).map_err(|_| Invalid::Ambiguous);
    }
    let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '\n');
    let beside = rest.split(['\n', '.']).next().unwrap_or_default();
    let after_alternative = next_word(beside)
        .ok()
        .filter(|(_, word)| is_among(word, &CUES.alternatives))
        .map(|(rest, _)| rest);
    let later_lines = text
        .lines()
        .skip(1)
        .filter(|line| line.trim_start().chars().take(3).any(|c| ").".contains(c)));
    let rivals = later_lines
        .chain([after_alternative.unwrap_or(beside)])
        .filter_map(|text| leading_letter(text, options.len()));
    // A letter's own text, or a reason that names it, may follow. Another option's text may not.
    let named = mentioned(beside, options);
    let is_reason = next_word(beside).is_ok_and(|(_, word)| is_among(word, &CUES.clause_breaks));
    let conflict = named.first().copied().filter(|_| !is_reason);
    sole(
        [place]
            .into_iter()
            .chain(rivals.map(|(rival, _)| rival))
            .chain(conflict)
            .collect(),
    )
}

/// The place of the option that a reply chooses.
pub fn choice(reply: &str, options: &[String]) -> Result<usize, Invalid> {
    let text = offered(reply)?;
    if let Some(place) = options
        .iter()
        .position(|option| option.trim() == text && text.chars().count() > 1)
    {
        return Ok(place);
    }
    let options: Vec<_> = options.iter().map(|option| words(option)).collect();
    for commitment in commitments(&text) {
        let sentence = commitment
            .split_inclusive(". ")
            .next()
            .filter(|first| words(first).len() > 1)
            .unwrap_or(commitment);
        match statement(sentence, &options) {
            Err(Invalid::Missing)
                if !words(sentence)
                    .iter()
                    .any(|word| is_among(word, &CUES.doubts)) => {}
            settled => return settled,
        }
    }
    statement(&text, &options)
}

/// The place of the choice that a reply names in words.
pub fn named(reply: &str, choices: &[String]) -> Result<usize, Invalid> {
    let text = offered(reply)?;
    let by_words = || {
        sole(mentioned(
            commitments(&text).first().unwrap_or(&&*text),
            &choices
                .iter()
                .map(|choice| words(choice))
                .collect::<Vec<_>>(),
        ))
    };
    choices
        .iter()
        .position(|choice| *choice == text)
        .map_or_else(by_words, Ok)
}

/// The words that a reply gives, for an item without options.
pub fn free_answer(reply: &str) -> Result<String, Invalid> {
    let text = offered(reply)?;
    let line = commitments(&text).first().copied().unwrap_or(&text);
    let said: Vec<_> = line
        .trim_matches(|c: char| !c.is_alphanumeric() && c != '-')
        .split_whitespace()
        .collect();
    if said.is_empty()
        || said.len() > LONGEST_ANSWER
        || words(line).iter().any(|word| is_among(word, &CUES.doubts))
    {
        return Err(Invalid::Missing);
    }
    let leading = said[..said.len() - 1]
        .iter()
        .take_while(|word| is_among(word, &CUES.leading))
        .count();
    Ok(said[leading..].join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reply_means_its_option_or_none() {
        for line in include_str!("../../tests/fixtures/replies.jsonl").lines() {
            let case: Json = serde_json::from_str(line).unwrap();
            let options: Vec<String> = serde_json::from_value(case["options"].clone()).unwrap();
            let chosen = choice(case["reply"].as_str().unwrap(), &options)
                .ok()
                .map(|place| options[place].as_str());
            assert_eq!(chosen, case["expect"].as_str(), "{line}");
        }
    }

    #[test]
    fn a_free_answer_is_its_bare_words() {
        assert_eq!(
            free_answer("She left.\nANSWER: In the red box.").as_deref(),
            Ok("red box")
        );
        assert_eq!(
            free_answer(r#"{"answer": "basket"}"#).as_deref(),
            Ok("basket")
        );
        assert_eq!(
            free_answer(r"$\boxed{\text{red box}}$").as_deref(),
            Ok("red box")
        );
        assert_eq!(free_answer("Sorry, I cannot tell."), Err(Invalid::Missing));
    }

    #[test]
    fn letters_go_on_past_the_alphabet() {
        assert_eq!(
            [0, 25, 26, 27, 702].map(letter),
            ["A", "Z", "AA", "AB", "AAA"]
        );
    }
}
