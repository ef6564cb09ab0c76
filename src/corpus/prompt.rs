//! Splits a prompt into story, question and lettered options. The words that it goes by are in a data file.

use nom::branch::alt;
use nom::character::complete::{char, one_of, satisfy};
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};
use std::sync::LazyLock;

#[derive(serde::Deserialize)]
struct Cues {
    story_labels: Vec<String>,
    question_labels: Vec<String>,
    option_labels: Vec<String>,
    instructions: Vec<String>,
    preambles: Vec<String>,
    titles: Vec<String>,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/prompt-cues.json"))
        .expect("the bundled cues are sound")
});

#[derive(Debug, PartialEq)]
pub struct Prompt {
    pub story: String,
    pub question: String,
    pub options: Vec<String>,
}

/// `A)`, `A.`, `A:`, `(a)` or `[A]`, as the option's place.
fn marker(text: &str) -> IResult<&str, usize> {
    let letter = || satisfy(|c| c.is_ascii_alphabetic());
    alt((
        delimited(char('('), letter(), char(')')),
        delimited(char('['), letter(), char(']')),
        terminated(letter(), one_of(").:")),
    ))
    .map(|letter| usize::from(letter.to_ascii_lowercase() as u8 - b'a'))
    .parse(text)
}

/// The place and the text of a label such as `B` or `B) the box`.
pub fn lettered_label(label: &str) -> Option<(usize, &str)> {
    match label.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => {
            Some((usize::from(letter.to_ascii_lowercase() - b'a'), ""))
        }
        _ => marker(label).ok().map(|(text, place)| (place, text.trim())),
    }
}

fn word_starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    let bytes = text.as_bytes();
    (0..bytes.len()).filter(move |&at| {
        !bytes[at].is_ascii_whitespace() && (at == 0 || bytes[at - 1].is_ascii_whitespace())
    })
}

/// Where sentences and lines start.
fn sentence_starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    word_starts(text).filter(|&at| {
        let before = text[..at]
            .trim_end_matches([' ', '\t'])
            .trim_end_matches(['"', '”', '’', '\'']);
        before.is_empty() || before.ends_with(['.', '!', '?', '\n', '\r'])
    })
}

/// The text after the cue that it starts with.
fn after_cue<'a>(text: &'a str, cues: &[String]) -> Option<&'a str> {
    let starts = |cue: &&String| {
        text.get(..cue.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(cue))
    };
    cues.iter()
        .find(starts)
        .map(|cue| text[cue.len()..].trim_start())
}

/// The last run of two or more markers in the order of the alphabet and in one style: where it starts, and its options.
fn find_options(text: &str) -> Option<(usize, Vec<&str>)> {
    let style = |at: usize, body: usize| {
        text.as_bytes()[at..body]
            .iter()
            .map(|b| if b.is_ascii_alphabetic() { b & 32 } else { *b })
    };
    // Each marker's start, and where its option's text starts.
    let (mut run, mut best): (Vec<(usize, usize)>, _) = (Vec::new(), Vec::new());
    let mut last_starts_line = false;
    for at in word_starts(text) {
        let Ok((rest, place)) = marker(&text[at..]) else {
            continue;
        };
        let body = text.len() - rest.len();
        if !rest.starts_with(char::is_whitespace) && !text[..body].ends_with([')', ']']) {
            continue;
        }
        // Options that stand one to a line may themselves end in a letter and a full stop.
        let inside_option =
            last_starts_line && rest.trim_start_matches([' ', '\r']).starts_with('\n');
        if place == 0 && !inside_option {
            run = vec![(at, body)];
        } else if place == run.len()
            && !inside_option
            && style(at, body).eq(style(run[0].0, run[0].1))
        {
            run.push((at, body));
            best.clone_from(&run);
        } else {
            continue;
        }
        last_starts_line = text[..at]
            .trim_end_matches([' ', '\t', '-', '*'])
            .ends_with('\n');
    }
    let ends = best.iter().skip(1).map(|&(at, _)| at).chain([text.len()]);
    let options = best
        .iter()
        .zip(ends)
        .map(|(&(_, body), end)| text[body..end].trim_end_matches(['-', '*', ' ']).trim());
    Some((
        best.first()?.0,
        options
            .map(|option| option.trim_end_matches([',', ';']))
            .collect(),
    ))
}

/// The options of a text such as `A. box, B. basket`.
pub fn lettered_list(text: &str) -> Option<Vec<String>> {
    let (0, options) = find_options(text.trim())? else {
        return None;
    };
    Some(options.into_iter().map(str::to_owned).collect())
}

fn before_instruction(text: &str) -> &str {
    let end = sentence_starts(text)
        .skip(1)
        .find(|&at| after_cue(&text[at..], &CUES.instructions).is_some());
    text[..end.unwrap_or(text.len())].trim()
}

/// Leaves out the sentences with which a harness says how to answer.
fn after_preamble(text: &str) -> &str {
    &text[sentence_starts(text)
        .find(|&at| after_cue(&text[at..], &CUES.preambles).is_none())
        .unwrap_or(0)..]
}

/// `None` if there is no question.
pub fn split(prompt: &str) -> Option<Prompt> {
    let prompt = after_preamble(prompt.trim());
    let is_question = |text: &str| {
        text.contains(['?', '？'])
            || sentence_starts(text)
                .any(|at| after_cue(&text[at..], &CUES.question_labels).is_some())
    };
    let (mut text, mut options) = (prompt, Vec::new());
    // A dialogue between A and B looks like options too, but those never come before the question.
    if let Some((start, found)) =
        find_options(prompt).filter(|&(start, _)| is_question(&prompt[..start]))
    {
        (text, options) = (
            prompt[..start].trim_end_matches(['-', '*', ' ']).trim_end(),
            found,
        );
    }
    if let Some(last) = options.last_mut() {
        *last = before_instruction(last.lines().next().unwrap_or_default());
    }
    if let Some(at) =
        sentence_starts(text).rfind(|&at| after_cue(&text[at..], &CUES.option_labels) == Some(""))
    {
        text = &text[..at];
    }
    let labelled = sentence_starts(text)
        .rev()
        .find_map(|at| Some((at, after_cue(&text[at..], &CUES.question_labels)?)));
    let (start, question) = labelled.or_else(|| {
        let mark = text.rfind(['?', '？'])?;
        // The full stop of a title such as "Dr." ends no sentence.
        let after_title = |at: usize| {
            let word = text[..at]
                .trim_end_matches(' ')
                .rsplit(char::is_whitespace)
                .next()
                .unwrap_or_default();
            CUES.titles
                .iter()
                .any(|title| title.eq_ignore_ascii_case(word))
        };
        let start = sentence_starts(&text[..mark])
            .rfind(|&at| !after_title(at) && !text[at..].starts_with(char::is_lowercase));
        let start = start
            .filter(|&at| at > 0)
            .or_else(|| sentence_starts(&text[..mark]).next_back())?;
        Some((start, &text[start..]))
    })?;
    let story = text[..start].trim();
    let story = after_cue(story, &CUES.story_labels).unwrap_or(story);
    let options = options.into_iter().map(str::to_owned).collect();
    Some(Prompt {
        story: story.to_owned(),
        question: before_instruction(question).to_owned(),
        options,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(prompt: &str) -> (String, String, Vec<String>) {
        let Prompt {
            story,
            question,
            options,
        } = split(prompt).unwrap();
        (story, question, options)
    }

    #[test]
    fn common_layouts_split_alike() {
        let expected = (
            "Ana hid it.".to_owned(),
            "Where is it?".to_owned(),
            vec!["the box".to_owned(), "bag".to_owned()],
        );
        for prompt in [
            "Ana hid it. Where is it?\nA) the box\nB) bag",
            "Story: Ana hid it.\r\n\r\nQuestion: Where is it?\r\nChoices:\r\nA. the box\r\nB. bag\r\nAnswer:",
            "Answer the following question. Reply with 'ANSWER: $LETTER'.\n\nAna hid it. Where is it?\nA) the box\nB) bag",
            "Ana hid it.\nWhere is it? (a) the box (b) bag",
            "Ana hid it.\nWhere is it?\nOptions: A. the box, B. bag",
            "Ana hid it.\nWhere is it?\n- A: the box\n- B: bag\n\nReply with a letter.",
        ] {
            assert_eq!(parts(prompt), expected, "{prompt}");
        }
    }

    #[test]
    fn letters_in_the_text_are_not_options() {
        assert_eq!(
            parts("A: Hello.\nB: Hi.\nWho spoke first?").0,
            "A: Hello.\nB: Hi."
        );
        assert_eq!(
            parts("It moved. Where?\nA. Box B.\nB. Box A.").2,
            ["Box B.", "Box A."]
        );
    }

    #[test]
    fn a_title_stays_in_its_question() {
        assert_eq!(
            parts("It moved. Where will Dr. Wu look? Answer with one word.").1,
            "Where will Dr. Wu look?"
        );
    }
}
