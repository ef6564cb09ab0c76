//! Reads corpora in any of the known formats as one stream of items. A bad record is reported in its place.

mod assemble;
mod detect;
mod fields;
mod files;
mod json;
pub mod prompt;
mod publishers;
mod table;

pub use assemble::NO_OPTION;
pub use fields::FieldNames;
pub use files::{Input, fetched_folder, inputs, locate, protect_inputs};

use crate::engine::limits::{self, Fault};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

/// An id keeps the JSON type that it came with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum Id {
    Text(String),
    Number(serde_json::Number),
}

impl std::fmt::Display for Id {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(out),
            Self::Number(number) => number.fmt(out),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Item {
    pub id: Id,
    pub story: String,
    pub question: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The label. Where there are options, it is one's exact text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub tags: Vec<(String, String)>,
}

fn as_object<S: serde::Serializer>(tags: &[(String, String)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(tags.iter().map(|(name, value)| (name, value)))
}

/// Where a record starts.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// A record that is no item.
#[derive(Clone, Debug)]
pub struct BadRecord {
    pub id: Id,
    /// Starts with the file and line.
    pub problem: String,
}

/// A file that cannot be read as a corpus at all.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct BadFile {
    pub file: String,
    pub problem: String,
}

/// A record that is cut out of its file. The rest of the work is left to [`Record::item`], which any thread can do.
pub struct Record {
    pub place: Place,
    content: Content,
}

enum Content {
    Json(Vec<u8>),
    Fields(Box<fields::Fields>),
    Bad(String),
}

const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";

impl Record {
    pub fn item(self, names: &FieldNames) -> Result<Item, BadRecord> {
        let fields = match self.content {
            Content::Json(bytes) => json::fields(&bytes, names),
            Content::Fields(fields) => Ok(*fields),
            Content::Bad(problem) => Err(problem),
        };
        let place = self.place;
        let bad = |id, problem| BadRecord {
            id,
            problem: format!("{place}: {problem}"),
        };
        let mut fields = fields.map_err(|problem| bad(Id::Text(place.to_string()), problem))?;
        let id = fields
            .id
            .take()
            .unwrap_or_else(|| Id::Text(place.to_string()));
        fields
            .into_item(id.clone(), names)
            .map_err(|problem| bad(id, problem))
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        match &self.content {
            Content::Json(bytes) => bytes.len(),
            Content::Fields(fields) => fields
                .story
                .iter()
                .chain(&fields.prompt)
                .map(String::len)
                .sum(),
            Content::Bad(problem) => problem.len(),
        }
    }
}

type Stream = BufReader<Box<dyn Read + Send>>;
/// A record's line and content.
type Cut = (usize, Content);
type Cuts = Box<dyn Iterator<Item = io::Result<Cut>> + Send>;

enum Source {
    JsonLines(Lines),
    Other(Cuts),
}

/// The records of one file.
pub struct Reader {
    file: Arc<str>,
    source: Source,
}

impl Reader {
    pub fn open(input: &Input, names: &FieldNames) -> Result<Self, BadFile> {
        let file = input.to_string();
        match detect::source(input, names) {
            Ok(source) => Ok(Self {
                file: file.into(),
                source,
            }),
            Err(problem) => Err(BadFile {
                file,
                problem: problem.to_string(),
            }),
        }
    }

    /// Whether the next record is at hand. A program that feeds us line by line waits for each result.
    pub fn is_ready(&self) -> bool {
        match &self.source {
            Source::JsonLines(lines) => {
                memchr::memchr(b'\n', lines.stream.buffer().trim_ascii_start()).is_some()
            }
            Source::Other(_) => true,
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Record, BadFile>;

    fn next(&mut self) -> Option<Self::Item> {
        let cut = match &mut self.source {
            Source::JsonLines(lines) => lines
                .next()?
                .map(|(line, bytes)| (line, bytes.map_or_else(Content::Bad, Content::Json))),
            Source::Other(cuts) => cuts.next()?,
        };
        Some(match cut {
            Ok((line, content)) => Ok(Record {
                place: Place {
                    file: self.file.clone(),
                    line,
                },
                content,
            }),
            Err(error) => Err(BadFile {
                file: self.file.to_string(),
                problem: error.to_string(),
            }),
        })
    }
}

/// The lines that are not blank, with their numbers. One past the size limit is skipped without being held.
struct Lines {
    stream: Stream,
    number: usize,
}

impl Iterator for Lines {
    type Item = io::Result<(usize, Result<Vec<u8>, String>)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut line = Vec::new();
            self.number += 1;
            match (&mut self.stream)
                .take(limits::ITEM_BYTES as u64 + 1)
                .read_until(b'\n', &mut line)
            {
                Ok(0) => return None,
                Ok(length) if length > limits::ITEM_BYTES && !line.ends_with(b"\n") => {
                    return Some(
                        self.stream
                            .skip_until(b'\n')
                            .map(|_| (self.number, Err(Fault::Bytes.to_string()))),
                    );
                }
                Ok(_) if line.trim_ascii().is_empty() => {}
                Ok(_) => return Some(Ok((self.number, Ok(line)))),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

/// Notices ids that repeat within a file. It remembers a bounded number, so that memory stays flat.
#[derive(Default)]
pub struct SeenIds {
    file: Option<Arc<str>>,
    /// The line of each id's hash.
    recent: FxHashMap<u64, usize>,
    older: FxHashMap<u64, usize>,
    repeats: usize,
}

impl SeenIds {
    const REMEMBERED: usize = 25_000;
    const NAMED: usize = 10;

    /// Warns on standard error if the id is a repeat. Its item is still solved: results are told apart by their order.
    pub fn note(&mut self, id: &Id, place: &Place) {
        if !self
            .file
            .as_ref()
            .is_some_and(|file| Arc::ptr_eq(file, &place.file))
        {
            *self = Self {
                file: Some(place.file.clone()),
                repeats: self.repeats,
                ..Self::default()
            };
        }
        if self.recent.len() == Self::REMEMBERED {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        let hash = FxBuildHasher.hash_one(id);
        let Some(line) = self
            .recent
            .insert(hash, place.line)
            .or_else(|| self.older.get(&hash).copied())
        else {
            return;
        };
        self.repeats += 1;
        if self.repeats <= Self::NAMED {
            warn(format_args!(
                "{place}: repeated id \"{id}\", also on line {line}"
            ));
        } else if self.repeats == Self::NAMED + 1 {
            warn(format_args!("more ids repeat"));
        }
    }
}

/// Unlike `eprintln!`, it does not panic when standard error is closed.
pub fn warn(message: std::fmt::Arguments) {
    use io::Write;
    let _ = writeln!(io::stderr(), "warning: {message}");
}
