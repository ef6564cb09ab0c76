//! The formats in which the public benchmarks come. Importers rearrange; they leave the publishers' text as it is.

use super::fields::{Fields, scalar};
use super::{Content, Cut, Cuts, Id, Input, Lines, NOT_UTF8, Stream, prompt, table};
use crate::engine::limits::{self, Fault};
use indexmap::IndexMap;
use nom::character::complete::{char, digit1};
use nom::sequence::terminated;
use nom::{IResult, Parser};
use serde_json::value::RawValue;
use std::io;
use std::path::{Path, PathBuf};

/// The file that is read together with this one, if there is one.
pub(super) fn companion(path: &Path) -> Option<PathBuf> {
    let companion = match path.extension()?.to_str()? {
        "txt" => path.with_extension("trace"),
        _ if path.file_name()? == "questions.json" => path.with_file_name("texts.json"),
        _ => return None,
    };
    companion.is_file().then_some(companion)
}

/// FNV-1a, which unlike the standard hashers is the same everywhere.
fn fingerprint<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = texts.into_iter().flat_map(str::bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

fn group_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(format!("{:016x}", fingerprint(texts)))
}

fn numbered(line: &str) -> IResult<&str, &str> {
    terminated(digit1, char(' ')).parse(line)
}

/// Fills in the fields of a Hi-ToM or MMToM-QA record from its publisher's keys. Returns its id, if it has one.
pub(super) fn adapt(fields: &mut Fields) -> Option<Id> {
    let tag = |fields: &mut Fields, name: &str| {
        let value = fields.take(name).and_then(scalar);
        fields
            .tags
            .extend(value.map(|value| (name.to_owned(), value)));
    };
    // The question of a numbered story may have kept the next number.
    if let (Some(story), Some(question)) = (&fields.story, &mut fields.question)
        && let Ok((text, _)) = numbered(question)
        && story.lines().all(|line| numbered(line).is_ok())
    {
        *question = text.to_owned();
    }
    if let Some(choices) = fields.take("choices").filter(|_| fields.options.is_empty()) {
        fields.set("options".to_owned(), choices);
        let id = fields.take("sample_id").and_then(scalar)?;
        [
            "prompting_type",
            "deception",
            "story_length",
            "question_order",
        ]
        .iter()
        .for_each(|name| tag(fields, name));
        fields.group = group_of(
            fields
                .story
                .iter()
                .flat_map(|story| story.lines())
                .filter(|line| numbered(line).is_ok()),
        );
        return Some(Id::Text(id));
    }
    if fields.story.is_none() && fields.take("answer_list").is_some() {
        fields.prompt = fields.question.take();
        fields.group = fields.take("episode").and_then(scalar);
        tag(fields, "question_type");
    }
    None
}

/// MuMA-ToM maps each episode's name to its questions and answers.
pub(super) fn is_muma(object: &IndexMap<String, &RawValue>) -> bool {
    let first = object
        .first()
        .filter(|(_, episode)| episode.get().starts_with('{'));
    first.is_some_and(|(_, episode)| {
        let keys = serde_json::from_str::<IndexMap<String, &RawValue>>(episode.get());
        keys.is_ok_and(|keys| keys.contains_key("questions") && keys.contains_key("answers"))
    })
}

#[derive(serde::Deserialize)]
struct Episode {
    questions: IndexMap<String, String>,
    answers: IndexMap<String, String>,
    #[serde(default)]
    labels: IndexMap<String, String>,
}

pub(super) fn muma<'a>(
    episodes: impl Iterator<Item = (usize, String, &'a RawValue)>,
    input: &Input,
) -> io::Result<Vec<Cut>> {
    let path = input
        .path()
        .unwrap_or(Path::new(""))
        .with_file_name("texts.json");
    let read = || -> io::Result<IndexMap<String, String>> {
        Ok(serde_json::from_str(
            std::fs::read_to_string(&path)?.trim_start_matches('\u{feff}'),
        )?)
    };
    let stories = read().map_err(|error| {
        io::Error::new(
            io::ErrorKind::NotFound,
            format!("the stories must be in {}: {error}", path.display()),
        )
    })?;
    let mut cuts = Vec::new();
    for (line, name, episode) in episodes {
        let mut episode: Episode = match serde_json::from_str(episode.get()) {
            Ok(episode) => episode,
            Err(error) => {
                cuts.push((line, Content::Bad(format!("episode {name}: {error}"))));
                continue;
            }
        };
        for (number, text) in episode.questions {
            let (question, options) = match text.split_once('\n') {
                Some((question, options)) => (question, prompt::lettered_list(options)),
                None => (text.as_str(), None),
            };
            let problem = match (&options, stories.get(&name)) {
                (None, _) => Some(format!(
                    "question {number} of episode {name} has no lettered options"
                )),
                (_, None) => Some(format!(
                    "{} has no story for episode {name}",
                    path.display()
                )),
                _ => None,
            };
            let fields = Fields {
                id: Some(Id::Text(format!("{name}/{number}"))),
                story: stories.get(&name).cloned(),
                question: Some(question.trim().to_owned()),
                options: options.unwrap_or_default(),
                answer: episode.answers.swap_remove(&number),
                group: Some(name.clone()),
                tags: episode
                    .labels
                    .swap_remove(&number)
                    .map(|kind| ("kind".to_owned(), kind))
                    .into_iter()
                    .collect(),
                problem,
                ..Fields::default()
            };
            cuts.push((line, Content::Fields(fields.into())));
        }
    }
    Ok(cuts)
}

/// ToMi and bAbI number their lines. A line of question, answer and support has tabs between them, and so has a line
/// of the story with those who observe it.
pub(super) fn is_tomi(head: &str) -> bool {
    head.trim_start().starts_with("1 ")
        && head
            .split(['\n', '\r'])
            .any(|line| numbered(line).is_ok() && question_of(line).is_some())
}

/// The question and the label.
fn question_of(line: &str) -> Option<(&str, &str)> {
    let mut cells = line.split('\t').map(str::trim);
    let question = cells.next().filter(|text| text.ends_with('?'))?;
    Some((
        numbered(question).map_or(question, |(text, _)| text),
        cells.next()?,
    ))
}

pub(super) fn tomi(lines: Lines, input: &Input) -> Cuts {
    // The trace has a line for each item, which ends in the kinds of its question and its story.
    let trace = input
        .path()
        .and_then(companion)
        .and_then(|path| std::fs::read_to_string(path).ok())
        .unwrap_or_default();
    let tags_of = |line: &str| {
        let kinds = ["story_type", "question_type"]
            .into_iter()
            .zip(line.trim().rsplit(','));
        kinds
            .map(|(name, kind)| (name.to_owned(), kind.to_owned()))
            .collect()
    };
    let mut tags = trace.lines().map(tags_of).collect::<Vec<_>>().into_iter();
    let (mut lines, mut story) = (lines.peekable(), String::new());
    Box::new(std::iter::from_fn(move || {
        let (mut fields, mut first_line) = (Fields::default(), None);
        let starts_story = |line: &io::Result<(usize, Result<Vec<u8>, String>)>| matches!(line, Ok((_, Ok(bytes))) if bytes.starts_with(b"1 "));
        // Where the numbers go on after a question, so does the story.
        if lines.peek().is_some_and(starts_story) {
            story.clear();
        }
        while fields.question.is_none()
            && let Some(line) = lines.next_if(|line| first_line.is_none() || !starts_story(line))
        {
            let (number, bytes) = match line {
                Ok(line) => line,
                Err(error) => return Some(Err(error)),
            };
            first_line.get_or_insert(number);
            match bytes.and_then(|bytes| String::from_utf8(bytes).map_err(|_| NOT_UTF8.to_owned()))
            {
                Ok(line) if line.trim_end().contains('\r') => {
                    fields.problem = Some(
                        "lines end in a bare carriage return; save the file with LF or CRLF"
                            .to_owned(),
                    );
                }
                Ok(line) => match question_of(&line) {
                    Some((question, label)) => {
                        fields.question = Some(question.to_owned());
                        fields.set("answer".to_owned(), label.into());
                    }
                    None if story.len() > limits::ITEM_BYTES => {
                        fields.problem = Some(Fault::Bytes.to_string())
                    }
                    None => {
                        story.extend([line.split('\t').next().unwrap_or_default().trim_end(), "\n"])
                    }
                },
                Err(problem) => fields.problem = Some(problem),
            }
        }
        if fields.question.is_none() {
            fields
                .problem
                .get_or_insert("the story ends without a question".to_owned());
        }
        (fields.group, fields.tags) = (group_of([story.as_str()]), tags.next().unwrap_or_default());
        fields.story = Some(story.clone());
        Some(Ok((first_line?, Content::Fields(fields.into()))))
    }))
}

/// BigToM has no header. Its columns are story, question, right answer and wrong answer.
pub(super) fn is_bigtom(head: &str) -> bool {
    let is_record = |cells: &[String]| cells.len() >= 4 && cells[1].trim_end().ends_with('?');
    table::rows(b';', head.as_bytes())
        .take(3)
        .any(|row| matches!(row, Ok((_, Ok(cells))) if is_record(&cells)))
}

pub(super) fn bigtom(stream: Stream, input: &Input) -> Cuts {
    // The condition is in the name of the file or its folder: `0_<condition>/stories.csv`. With `1_`, the story states the
    // first belief.
    let mut names = input
        .path()
        .into_iter()
        .flat_map(|path| path.iter().rev().take(2));
    let condition = names.find_map(|name| {
        let name = name.to_str()?.trim_end_matches("_stories.csv");
        let stated = name.starts_with("1_").then_some(name);
        Some(name.strip_prefix("0_").or(stated)?.to_owned())
    });
    // These stories end before the change, and their columns are still those of someone who has seen it.
    let is_turned = condition
        .as_ref()
        .is_some_and(|it| it.contains("percept_to_belief"));
    let content = move |cells: Vec<String>| {
        let filled = cells
            .iter()
            .rposition(|cell| !cell.trim().is_empty())
            .map_or(0, |last| last + 1);
        let [story, question, right, wrong] = cells[..filled]
            .iter()
            .map(|cell| cell.trim())
            .collect::<Vec<_>>()[..]
        else {
            return Content::Bad(format!(
                "the row has {filled} cells, not story, question, right and wrong answer"
            ));
        };
        let (right, wrong) = if is_turned {
            (wrong, right)
        } else {
            (right, wrong)
        };
        let mut options = vec![right.to_owned(), wrong.to_owned()];
        // The right answer always comes first in the file, which a model must not be able to learn.
        options.rotate_left((fingerprint([story, question]) >> 40 & 1) as usize);
        let fields = Fields {
            story: Some(story.to_owned()),
            question: Some(question.to_owned()),
            options,
            answer: Some(right.to_owned()),
            // The conditions of one story share its opening.
            group: group_of(story.split(". ").take(2)),
            tags: condition
                .iter()
                .map(|condition| ("condition".to_owned(), condition.clone()))
                .collect(),
            ..Fields::default()
        };
        Content::Fields(fields.into())
    };
    Box::new(
        table::rows(b';', stream).map(move |row| {
            row.map(|(line, cells)| (line, cells.map_or_else(Content::Bad, &content)))
        }),
    )
}
