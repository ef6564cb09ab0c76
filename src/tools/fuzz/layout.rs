//! Changes to how an item is typed, which leave its words alone. Each returns what it did.

use super::case::{Case, replace_word};
use super::reading::Reading;
use fastrand::Rng;

type Edit = fn(&str) -> String;

pub fn respace(case: &mut Case, random: &mut Rng) -> String {
    let edits: [(&str, Edit); 6] = [
        ("spaces are doubled", |text| text.replace(' ', "  ")),
        ("spaces do not break", |text| text.replace(' ', "\u{a0}")),
        ("lines end in a space and CRLF", |text| {
            text.replace("\r\n", "\n").replace('\n', " \r\n")
        }),
        ("apostrophes are curly", |text| text.replace('\'', "’")),
        ("a space stands before commas and question marks", |text| {
            text.replace(", ", " , ").replace('?', " ?")
        }),
        ("sentences end in exclamation marks", |text| {
            match text.trim_end().strip_suffix('.') {
                Some(rest) => format!("{rest}!{}", &text[rest.len() + 1..]),
                None => text.to_owned(),
            }
        }),
    ];
    let (change, edit) = edits[random.usize(..edits.len())];
    case.edit_all(edit);
    change.to_owned()
}

pub fn add_markup(case: &mut Case, reading: &Reading, random: &mut Rng) -> Option<String> {
    let mark = random.choice(["*", "**", "-", ">"])?;
    if !mark.starts_with('*') {
        for [before, after] in &mut case.story {
            *after = format!("{mark} {}\n", before.trim_end());
        }
        return Some(format!("each sentence is a line that starts with {mark}"));
    }
    let words: Vec<_> = reading.names.iter().chain(&reading.things).collect();
    let word = random.choice(words)?;
    let marked = format!("{mark}{word}{mark}");
    let having = case
        .story
        .iter_mut()
        .filter(|[before, _]| before.contains(word));
    let [before, after] = random.choice(having.collect::<Vec<_>>())?;
    *after = replace_word(before, word, &marked);
    Some(format!("{word} becomes {marked} in one sentence"))
}

pub fn break_lines(case: &mut Case, random: &mut Rng) -> String {
    let edits: [(&str, Edit); 3] = [
        ("each sentence is a line", |text| {
            format!("{}\n", text.trim_end())
        }),
        ("sentences are wrapped", |text| {
            let mut blanks = text.match_indices(' ').map(|(at, _)| at);
            let wraps =
                |&at: &usize| at > text.len() / 3 && text[at + 1..].starts_with(char::is_lowercase);
            blanks.find(wraps).map_or(text.to_owned(), |at| {
                format!("{}\n{}", &text[..at], &text[at + 1..])
            })
        }),
        ("line breaks are escaped", |text| {
            format!("{}\\n", text.trim_end())
        }),
    ];
    let (change, edit) = edits[random.usize(..edits.len())];
    case.story
        .iter_mut()
        .for_each(|[before, after]| *after = edit(before));
    change.to_owned()
}
