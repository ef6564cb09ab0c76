//! Finds the options in a prompt or a cell, with letters or without.

use super::cues::{CUES, after_label, before_instruction, sentence_starts, word_starts};
use crate::corpus::literal;
use nom::branch::alt;
use nom::character::complete::{char, digit1, one_of, satisfy, space1};
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

/// `A)`, `A.`, `A:`, `(a)` or `[A]`, as the option's place.
pub fn marker(text: &str) -> IResult<&str, usize> {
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

/// The last run of two or more markers in the order of the alphabet and in one style: where it starts, and its options.
pub fn find_options(text: &str) -> Option<(usize, Vec<&str>)> {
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

/// The text after a bullet or a number.
fn after_bullet(line: &str) -> Option<&str> {
    let number = terminated(digit1, one_of(".)")).map(|_| '-');
    let found: IResult<_, _> = terminated(alt((one_of("-*•"), number)), space1).parse(line.trim());
    found.ok().map(|(text, _)| text)
}

/// One to a line, or all on one.
fn listed(list: &str) -> Vec<String> {
    if let Some(Ok(options)) = literal::parse(list).map(serde_json::from_value) {
        return options;
    }
    if list.contains('\n') {
        let lines = list
            .lines()
            .map(|line| after_bullet(line).unwrap_or(line.trim()));
        return lines
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect();
    }
    let joiners = CUES.list_joiners.iter();
    let list = joiners.fold(list.to_owned(), |list, joiner| list.replace(joiner, ","));
    let options = list.trim_end_matches('.').split([',', ';', '|']);
    options.map(|option| option.trim().to_owned()).collect()
}

/// Parts a question from the options under a label or in bullets after it, and those from any instruction.
pub fn find_unlettered(text: &str) -> Option<(&str, Vec<String>, &str)> {
    let mut starts = sentence_starts(text).skip(1);
    let (start, list) = starts.find_map(|at| {
        let is_bullet =
            text[..at].trim_end_matches(' ').ends_with('\n') && after_bullet(&text[at..]).is_some();
        let list = after_label(&text[at..], &CUES.option_labels);
        Some((at, list.or(is_bullet.then(|| &text[at..]))?))
    })?;
    let (list, instruction) = before_instruction(list);
    let options = listed(list);
    (options.len() > 1).then(|| (&text[..start], options, instruction))
}
