//! Records in JSON: one a line, or gathered in a document.

use super::fields::Fields;
use super::{Content, Cut, FieldNames, Input, Lines, NOT_UTF8, Source, frames, publishers};
use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::io::{self, BufReader, Cursor};

const WRAPPERS: [&str; 4] = ["data", "examples", "items", "records"];

pub(super) type Object<'a> = IndexMap<String, &'a RawValue>;

/// Reads a record's keys straight into fields.
struct RecordVisitor<'a>(&'a FieldNames);

impl<'de> Visitor<'de> for RecordVisitor<'_> {
    type Value = Fields;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
        let mut fields = Fields::default();
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            fields.read(&key, value, self.0);
        }
        Ok(fields)
    }
}

pub(super) fn fields(bytes: &[u8], names: &FieldNames) -> Result<Fields, String> {
    // Files that were joined with `cat` have their byte order marks in the middle.
    let text = std::str::from_utf8(bytes)
        .map_err(|_| NOT_UTF8)?
        .trim_start_matches('\u{feff}')
        .trim_end();
    let mut json = serde_json::Deserializer::from_str(text);
    let fields = json
        .deserialize_map(RecordVisitor(names))
        .and_then(|fields| json.end().map(|()| fields));
    fields.map_err(|error| {
        format!(
            "bad JSON: {}",
            error.to_string().replace(" at line 1 column", " at column")
        )
    })
}

/// The records of an object that only wraps them.
fn wrapped<'a>(object: &Object<'a>, names: &FieldNames) -> Option<Vec<&'a RawValue>> {
    let is_record = object.keys().any(|key| frames::asks(key, names));
    let mut lists = WRAPPERS
        .iter()
        .filter_map(|key| object.get(*key).filter(|_| !is_record));
    lists.find_map(|records| serde_json::from_str(records.get()).ok())
}

/// Whether a line is one whole record, rather than a whole document.
pub(super) fn is_item_line(line: &[u8], names: &FieldNames) -> bool {
    let line = String::from_utf8_lossy(line);
    serde_json::from_str::<Object>(&line).is_ok_and(|object| {
        wrapped(&object, names).is_none()
            && !publishers::is_muma(&object)
            && frames::rows(&object, names).is_none()
    })
}

/// Finds the line numbers of parts of a text, which must be asked for in order.
struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl LineCounter<'_> {
    fn line_of(&mut self, part: &RawValue) -> usize {
        let offset = part.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.line
    }
}

/// Reads an array of records, an object that wraps one, a data frame, or records that spread over several lines each.
pub(super) fn document(bytes: Vec<u8>, input: &Input, names: &FieldNames) -> io::Result<Source> {
    let parsed = match std::str::from_utf8(&bytes) {
        Ok(text) => cut_document(text, input, names),
        Err(error) => {
            let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
            Err(io::Error::other(format!("line {line}: {NOT_UTF8}")))
        }
    };
    let mut lines = bytes
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty());
    match parsed {
        Ok(cuts) => Ok(Source::Other(Box::new(cuts.into_iter().map(Ok)))),
        // These are JSON Lines after all, with none that is sound near the top.
        Err(error)
            if error.kind() != io::ErrorKind::NotFound
                && lines.all(|line| line.starts_with(b"{")) =>
        {
            Ok(Source::JsonLines(Lines {
                stream: BufReader::new(Box::new(Cursor::new(bytes))),
                number: 0,
            }))
        }
        Err(error) => Err(error),
    }
}

fn cut_document(text: &str, input: &Input, names: &FieldNames) -> io::Result<Vec<Cut>> {
    let bad = |error: serde_json::Error| io::Error::other(format!("bad JSON: {error}"));
    let mut lines = LineCounter {
        text,
        offset: 0,
        line: 1,
    };
    let mut cuts = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(bad)?;
        let records = match serde_json::from_str::<Object>(value.get()) {
            Ok(episodes) if publishers::is_muma(&episodes) => {
                let episodes = episodes
                    .into_iter()
                    .map(|(name, episode)| (lines.line_of(episode), name, episode));
                cuts.extend(publishers::muma(episodes, input)?);
                continue;
            }
            Ok(object) => match frames::rows(&object, names) {
                Some(rows) => {
                    let line = lines.line_of(value);
                    cuts.extend(
                        rows.into_iter()
                            .map(|row| (line, Content::Fields(row.into()))),
                    );
                    continue;
                }
                None => wrapped(&object, names),
            },
            Err(_) => serde_json::from_str(value.get()).ok(),
        };
        let records = records.unwrap_or_else(|| vec![value]);
        cuts.extend(
            records
                .into_iter()
                .map(|record| (lines.line_of(record), Content::Json(record.get().into()))),
        );
    }
    Ok(cuts)
}
