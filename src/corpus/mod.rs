//! Reads corpora in any of the known formats as one stream of items. A bad record is reported in its place.

mod assemble;
mod detect;
mod fields;
mod files;
mod frames;
mod json;
mod literal;
mod names;
mod notices;
mod outputs;
#[cfg(feature = "parquet")]
mod parquet;
pub mod prompt;
mod publishers;
mod table;

pub use assemble::NO_OPTION;
pub use detect::is_packed;
pub use files::{Input, fetched_folder, inputs, locate};
pub use names::FieldNames;
pub use notices::{Doubt, Notices, warn};
pub use outputs::{check_outputs, protect_corpora, protect_inputs};

use crate::engine::limits::{self, Fault};
use serde::Serialize;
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
    /// How many records start on that line before it.
    pub part: usize,
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        if self.part > 0 {
            write!(out, "#{}", self.part + 1)?;
        }
        Ok(())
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

impl Content {
    fn prompt(text: String) -> Self {
        Self::Fields(Box::new(fields::Fields {
            prompt: Some(text),
            ..Default::default()
        }))
    }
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
            Content::Fields(fields) => fields.bytes(),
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
    source: Source,
    names: FieldNames,
    /// Of the last record.
    place: Place,
    /// The further questions of a story.
    pending: Box<dyn ExactSizeIterator<Item = fields::Fields> + Send>,
}

impl Reader {
    fn new(file: &str, source: Source, names: &FieldNames) -> Self {
        let place = Place {
            file: file.into(),
            line: 0,
            part: 0,
        };
        Self {
            source,
            names: names.clone(),
            place,
            pending: Box::new(std::iter::empty()),
        }
    }

    /// Reads records that a program holds, numbered from 1.
    pub fn of_records(name: &str, records: Vec<serde_json::Value>, names: &FieldNames) -> Self {
        let columns = names.clone();
        let cut = move |(record, number)| match record {
            serde_json::Value::Object(keys) => Ok((
                number,
                Content::Fields(fields::Fields::of(keys, &columns).into()),
            )),
            serde_json::Value::String(prompt) => Ok((number, Content::prompt(prompt))),
            _ => Ok((
                number,
                Content::Bad("an item is a mapping of fields, or a prompt".to_owned()),
            )),
        };
        Self::new(
            name,
            Source::Other(Box::new(records.into_iter().zip(1..).map(cut))),
            names,
        )
    }

    pub fn open(input: &Input, names: &FieldNames) -> Result<Self, BadFile> {
        let file = input.to_string();
        match detect::source(input, names) {
            Ok(source) => Ok(Self::new(&file, source, names)),
            Err(problem) => Err(BadFile {
                file,
                problem: problem.to_string(),
            }),
        }
    }

    /// Whether the next record is at hand. A program that feeds us line by line waits for each result.
    pub fn is_ready(&self) -> bool {
        match &self.source {
            _ if self.pending.len() > 0 => true,
            Source::JsonLines(lines) => {
                memchr::memchr(b'\n', lines.stream.buffer().trim_ascii_start()).is_some()
            }
            Source::Other(_) => true,
        }
    }

    fn next_cut(&mut self) -> io::Result<Option<Cut>> {
        if let Some(fields) = self.pending.next() {
            return Ok(Some((self.place.line, Content::Fields(fields.into()))));
        }
        let cut = match &mut self.source {
            Source::JsonLines(lines) => lines
                .next()
                .transpose()?
                .map(|(line, bytes)| (line, bytes.map_or_else(Content::Bad, Content::Json))),
            Source::Other(cuts) => cuts.next().transpose()?,
        };
        // Only a record that may hold several questions is parsed here, since this thread holds up the others.
        let may_nest = |bytes| {
            self.names.is_renamed("questions")
                || memchr::memmem::find(bytes, b"uestions\"").is_some()
        };
        let (line, fields) = match cut {
            Some((line, Content::Fields(fields))) => (line, *fields),
            Some((line, Content::Json(ref bytes))) if may_nest(bytes) => {
                match json::fields(bytes, &self.names) {
                    Ok(fields) => (line, fields),
                    Err(_) => return Ok(cut),
                }
            }
            cut => return Ok(cut),
        };
        self.pending = fields.each_question(&self.names);
        Ok(self
            .pending
            .next()
            .map(|fields| (line, Content::Fields(fields.into()))))
    }

    /// Warns if it has come to its end without a record.
    pub fn close(self) {
        if self.place.line == 0 {
            warn(format_args!("{} holds no items", self.place.file));
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Record, BadFile>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.next_cut().transpose()? {
            Ok((line, content)) => {
                self.place.part = if line == self.place.line {
                    self.place.part + 1
                } else {
                    0
                };
                self.place.line = line;
                Ok(Record {
                    place: self.place.clone(),
                    content,
                })
            }
            Err(error) => Err(BadFile {
                file: self.place.file.to_string(),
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
