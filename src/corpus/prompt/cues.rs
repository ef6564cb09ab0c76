//! The words that mark the parts of a prompt. They are in a data file.

use std::sync::LazyLock;

#[derive(serde::Deserialize)]
pub struct Cues {
    pub story_labels: Vec<String>,
    pub question_labels: Vec<String>,
    pub option_labels: Vec<String>,
    pub answer_labels: Vec<String>,
    pub list_joiners: Vec<String>,
    pub titles: Vec<String>,
    pub question_words: Vec<String>,
    /// A sentence that stops at one of these is to be completed.
    pub open_endings: Vec<String>,
    pub preambles: Vec<String>,
    pub instructions: Vec<String>,
    /// A sentence with one of these is about the task, unless it also has a premise word.
    pub task_words: Vec<String>,
    pub premise_words: Vec<String>,
    /// These tie no two texts together.
    pub common_words: Vec<String>,
}

pub static CUES: LazyLock<Cues> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../data/prompt-cues.json"))
        .expect("the bundled cues are sound")
});

pub fn is_among(word: &str, cues: &[String]) -> bool {
    cues.iter().any(|cue| cue.eq_ignore_ascii_case(word))
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

fn starts_word(text: &str, at: usize) -> bool {
    (at == 0 || text[..at].ends_with(char::is_whitespace))
        && text[at..].starts_with(|c: char| !c.is_whitespace())
}

pub fn word_starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.split_whitespace()
        .map(|word| word.as_ptr().addr() - text.as_ptr().addr())
}

/// Where sentences and lines start: at the first word after a stop, which closing quotes may follow.
pub fn sentence_starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    let is_stop = |byte| matches!(byte, b'.' | b'!' | b'?' | b'\n' | b'\r');
    let first_word = move |rest: &str| {
        let rest =
            rest.trim_start_matches(|c: char| c.is_whitespace() && !matches!(c, '\n' | '\r'));
        Some(text.len() - rest.len()).filter(|&at| starts_word(text, at))
    };
    let stops = text
        .bytes()
        .enumerate()
        .filter_map(move |(at, byte)| is_stop(byte).then_some(at + 1));
    std::iter::once(0).chain(stops).flat_map(move |at| {
        let (rest, unquoted) = (
            &text[at..],
            text[at..].trim_start_matches(['"', '”', '’', '\'']),
        );
        let after_quotes = Some(unquoted).filter(|_| unquoted.len() < rest.len());
        first_word(rest)
            .into_iter()
            .chain(after_quotes.and_then(first_word))
    })
}

pub fn sentences(text: &str) -> Vec<&str> {
    let starts: Vec<_> = sentence_starts(text).chain([text.len()]).collect();
    starts
        .windows(2)
        .map(|pair| text[pair[0]..pair[1]].trim_end())
        .collect()
}

fn after<'a>(text: &'a str, cue: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(cue.len())?;
    start.eq_ignore_ascii_case(cue).then_some(rest)
}

pub fn starts_with_cue(text: &str, cues: &[String]) -> bool {
    cues.iter().any(|cue| after(text, cue).is_some())
}

/// The text after a label such as `Story:`, `**Story:**`, `[Story]` or the heading `## Story`.
pub fn after_label<'a>(text: &'a str, labels: &[String]) -> Option<&'a str> {
    let bare = text.trim_start_matches(['#', '*', '[', ' ']);
    labels.iter().find_map(|label| {
        let rest = after(bare, label)?.trim_start_matches(['*', ' ']);
        let is_heading = bare.len() < text.len() && rest.starts_with([']', '\r', '\n']);
        (is_heading || rest.starts_with(':'))
            .then(|| rest.trim_start_matches([':', '*', ']']).trim_start())
    })
}

/// Parts a text from the sentences after it that say how to answer.
pub fn before_instruction(text: &str) -> (&str, &str) {
    let end = sentence_starts(text)
        .skip(1)
        .find(|&at| starts_with_cue(&text[at..], &CUES.instructions));
    let (text, instruction) = text.split_at(end.unwrap_or(text.len()));
    (text.trim(), instruction)
}

#[cfg(test)]
mod tests {
    #[test]
    fn sentences_start_after_stops_quotes_and_line_breaks() {
        assert_eq!(
            super::sentences(" Al said “Go.” Bo paid 1.50!\r\n\"Why?\"\u{a0}Hm..."),
            ["Al said “Go.”", "Bo paid 1.50!", "\"Why?\"", "Hm..."]
        );
    }
}
