//! Splits a prompt, or the last turn of a chat, into story, question and options.

mod chat;
mod cues;
mod options;

pub use chat::split_chat;
pub use cues::sentences;
pub use options::{lettered_label, lettered_list};

use cues::{
    CUES, after_label, before_instruction, is_among, sentence_starts, starts_with_cue, word_starts,
    words,
};
use options::{find_options, find_unlettered, marker};

const QUESTION_MARKS: [char; 2] = ['?', '？'];
const NO_QUESTION: &str = "the prompt holds no question; end it with a question mark";
const TWO_ITEMS: &str =
    "the prompt seems to hold two items; give each a line of JSON or a row of a table";

#[derive(Debug, Default, PartialEq)]
pub struct Prompt {
    pub story: String,
    pub question: String,
    pub options: Vec<String>,
    /// The letter of the first option, if they have letters.
    pub first_letter: Option<char>,
    /// What it says about how to answer.
    pub instructions: String,
    /// The worked examples before it, which may hold instructions too, and the last one's reply.
    pub examples: String,
    pub example_reply: String,
}

/// Parts the sentences with which a harness says how to answer from the rest.
fn after_preamble(text: &str) -> (&str, &str) {
    let first = sentence_starts(text).find(|&at| !starts_with_cue(&text[at..], &CUES.preambles));
    // Once instructions have begun, they go on until the story's label.
    let labelled =
        || sentence_starts(text).find(|&at| after_label(&text[at..], &CUES.story_labels).is_some());
    text.split_at(
        first
            .filter(|&at| at > 0)
            .map_or(0, |at| labelled().unwrap_or(at)),
    )
}

fn is_answer_line(line: &str) -> bool {
    after_label(line, &CUES.answer_labels).is_some_and(|answer| !answer.is_empty())
}

/// The sentence to complete with which a text ends.
fn open_sentence(text: &str) -> Option<usize> {
    let (text, _) = before_instruction(text);
    let start = sentence_starts(text).next_back().filter(|&at| at > 0)?;
    let last = text
        .rsplit(char::is_whitespace)
        .next()?
        .trim_end_matches('…')
        .trim_end_matches("...");
    let is_open = is_among(last, &CUES.open_endings) || last.starts_with("__") || last.is_empty();
    (is_open && !text[..start].trim_end().ends_with(QUESTION_MARKS)).then_some(start)
}

/// Where the last sentence with a question mark starts.
fn marked_question(text: &str) -> Option<usize> {
    let text = &text[..text.rfind(QUESTION_MARKS)?];
    let word_before = |at: usize| {
        text[..at]
            .split_whitespace()
            .next_back()
            .unwrap_or_default()
    };
    // The full stop of a title such as "Dr." ends no sentence.
    let start = sentence_starts(text).rfind(|&at| {
        !is_among(word_before(at), &CUES.titles) && !text[at..].starts_with(char::is_lowercase)
    });
    let start = start
        .filter(|&at| at > 0)
        .or_else(|| sentence_starts(text).next_back())?;
    // A capital shows where the question starts, if the sentence before it lacks its full stop.
    let unstopped = word_starts(text).filter(|&at| at >= start).find(|&at| {
        starts_question(&text[at..])
            && (at == start || word_before(at).chars().all(char::is_lowercase))
    });
    Some(unstopped.unwrap_or(start))
}

fn starts_question(text: &str) -> bool {
    words(text)
        .next()
        .is_some_and(|first| CUES.question_words.iter().any(|word| word == first))
}

/// The story, and the question with all that follows it.
fn find_question(text: &str) -> Option<(&str, &str)> {
    let unlabelled = |text| {
        Some(str::split_at(
            text,
            open_sentence(text).or_else(|| marked_question(text))?,
        ))
    };
    let labelled = sentence_starts(text).rev().find_map(|at| {
        Some((
            &text[..at],
            after_label(&text[at..], &CUES.question_labels)?,
        ))
    });
    match labelled {
        // The story stands under the question's label.
        Some(("", question)) => unlabelled(question).or(labelled),
        _ => labelled.or_else(|| unlabelled(text)),
    }
}

/// Whether a story holds the question of another item.
fn holds_open_question(story: &str) -> bool {
    let lines: Vec<_> = story.lines().map(str::trim).collect();
    let is_question = |pair: &[&str]| {
        let parts = sentences(pair[0]);
        let ends_item = pair[1].is_empty() || marker(pair[1]).is_ok() || parts.len() > 1;
        let asks = pair[0].ends_with(QUESTION_MARKS)
            && parts.last().is_some_and(|last| starts_question(last));
        after_label(pair[0], &CUES.question_labels).is_some()
            || (asks && ends_item && !pair[0].contains(':'))
    };
    lines.windows(2).any(is_question) && !lines.iter().any(|line| is_answer_line(line))
}

/// Whether the text after the options tells something and then asks about it, as instructions do not.
fn starts_another_item(closing: &str) -> bool {
    let parts = sentences(closing);
    let is_about_the_task = |sentence: &str| {
        starts_with_cue(sentence, &CUES.instructions)
            || words(sentence).any(|word| is_among(word, &CUES.task_words))
    };
    let story = parts
        .iter()
        .take_while(|sentence| !is_about_the_task(sentence));
    story
        .skip(1)
        .any(|sentence| sentence.ends_with(QUESTION_MARKS) && starts_question(sentence))
}

fn split_item(prompt: &str) -> Result<Prompt, &'static str> {
    let is_question = |text: &str| text.contains(QUESTION_MARKS) || find_question(text).is_some();
    let (mut text, mut split, mut closing) = (prompt, Prompt::default(), "");
    // A dialogue between A and B looks like options too, but those never come before the question.
    if let Some((start, mut options)) =
        find_options(prompt).filter(|&(start, _)| is_question(&prompt[..start]))
    {
        text = prompt[..start].trim_end_matches(['-', '*', ' ']).trim_end();
        let rest = options.pop().unwrap_or_default();
        let (last, _) = before_instruction(rest.lines().next().unwrap_or_default());
        closing = &rest[last.len()..];
        split.options = options
            .into_iter()
            .chain([last])
            .map(str::to_owned)
            .collect();
        split.first_letter = prompt[start..].chars().find(char::is_ascii_alphabetic);
    }
    if let Some(at) =
        sentence_starts(text).rfind(|&at| after_label(&text[at..], &CUES.option_labels) == Some(""))
    {
        text = &text[..at];
    }
    let (story, mut question) = find_question(text).ok_or(NO_QUESTION)?;
    if let Some(found) = find_unlettered(question).filter(|_| split.options.is_empty()) {
        (question, split.options, closing) = found;
    }
    if holds_open_question(story) || starts_another_item(closing) {
        return Err(TWO_ITEMS);
    }
    let (question, instruction) = before_instruction(question);
    let story = after_label(story, &CUES.story_labels).unwrap_or(story);
    Ok(Prompt {
        story: story.trim().to_owned(),
        question: question.to_owned(),
        instructions: format!("{instruction}\n{closing}"),
        ..split
    })
}

/// The last item of a text that starts with worked examples, each ending in an answer and an empty line.
fn after_examples(text: &str) -> Option<Prompt> {
    let text = text.replace('\r', "");
    let mut breaks = text.rmatch_indices("\n\n").map(|(at, _)| at);
    let end = breaks.find(|&at| text[..at].lines().next_back().is_some_and(is_answer_line))?;
    let (examples, last) = (&text[..end], text[end..].trim());
    let prompt = split_item(last)
        .ok()
        .filter(|prompt| chat::is_example(examples, last, prompt))?;
    let example_reply = after_label(examples.lines().next_back()?, &CUES.answer_labels)?.to_owned();
    Some(Prompt {
        examples: examples.to_owned(),
        example_reply,
        ..prompt
    })
}

/// The error says why the text is no item.
pub fn split(prompt: &str) -> Result<Prompt, &'static str> {
    let (preamble, text) = after_preamble(prompt.trim());
    let mut prompt = after_examples(text).map_or_else(|| split_item(text), Ok)?;
    prompt.instructions.insert_str(0, &format!("{preamble}\n"));
    Ok(prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(prompt: &str) -> (String, String, Vec<String>) {
        let Prompt {
            story,
            question,
            options,
            ..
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
            "Ana hid it. Where is it?\nA) the box\nB) bag\nThink step by step. Which is right?",
            "Ana hid it.\nWhere is it?\nOptions: A. the box, B. bag",
            "Ana hid it.\nWhere is it?\n- A: the box\n- B: bag\n\nReply with a letter.",
            "Q: Ana hid it. Where is it?\n(A) the box\n(B) bag\nA:",
            "[Story]\nAna hid it.\n\n[Question]\nWhere is it?\n\n[Candidate Answers]\nA. the box\nB. bag",
            "## Story\nAna hid it.\n**Question:** Where is it?\n1. the box\n2. bag\nBe brief.",
            "Ana hid it. Where is it?\nOptions: the box or bag.",
            "Ana hid it. Where is it?\nChoices: ['the box', 'bag']",
            "Read the following story. Work in steps.\nStory:\nAna hid it.\nQuestion: Where is it?\nA. the box\nB. bag\nLet's think step by step.",
            "Q: Bo ran. Who ran?\nA: Bo\n\nQ: Ana hid it. Where is it?\n- the box\n- bag\nA:",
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
    fn two_items_are_not_taken_for_one() {
        for gap in ["\n", "\n\n", "\nA) here\nB) there\n"] {
            let prompt = format!("Ana hid it. Where is it?{gap}Bo took it. Who has it?");
            assert_eq!(split(&prompt), Err(TWO_ITEMS), "{prompt}");
        }
        assert!(split("Ana: Hi. Where is it?\nBo: Here.\nWho asked?").is_ok());
    }

    #[test]
    fn a_sentence_to_complete_is_the_question() {
        for end in ["the", "the ___.", "the..."] {
            let question = format!("Ana thinks it is in {end}");
            assert_eq!(
                parts(&format!("\"Why?\" Bo hid it. {question}")).1,
                question
            );
        }
        assert_eq!(split("Bo hid it. Ana left"), Err(NO_QUESTION));
    }

    #[test]
    fn any_blank_parts_the_story_from_the_question() {
        assert_eq!(parts("It moved.\u{a0}Where is it?").0, "It moved.");
    }

    #[test]
    fn a_title_stays_in_its_question() {
        assert_eq!(
            parts("It moved. Where will Dr. Wu look? Answer with one word.").1,
            "Where will Dr. Wu look?"
        );
    }
}
