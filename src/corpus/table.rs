//! Tables with a header: CSV with commas or semicolons, TSV, and Markdown.

use super::assemble::{LABEL_NAMES, PROMPT_NAMES};
use super::fields::Fields;
use super::{Content, Cuts, FieldNames, NOT_UTF8, Stream};
use crate::engine::limits::{self, Fault};
use std::collections::VecDeque;
use std::io;
use std::iter::repeat_n;

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;

fn reader<R: io::Read>(delimiter: u8, source: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(source)
}

/// The rows of a table that are not empty, each with its line, or what is wrong with it.
pub(super) fn rows<R: io::Read>(
    delimiter: u8,
    source: R,
) -> impl Iterator<Item = io::Result<(usize, Result<Vec<String>, String>)>> {
    let records = reader(delimiter, Tidied::new(delimiter, source)).into_byte_records();
    let filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
    records
        .filter(move |record| {
            record
                .as_ref()
                .map_or(true, |record| record.iter().any(filled))
        })
        .map(|record| {
            let record = record.map_err(io::Error::other)?;
            let cells = record
                .iter()
                .map(|cell| std::str::from_utf8(cell).map(str::to_owned));
            let line = record
                .position()
                .map_or(0, |position| position.line() as usize);
            if record.as_slice().len() + record.len() > limits::ITEM_BYTES {
                return Ok((line, Err(Fault::Bytes.to_string())));
            }
            Ok((
                line,
                cells
                    .collect::<Result<_, _>>()
                    .map_err(|_| NOT_UTF8.to_owned()),
            ))
        })
}

/// Rewrites a table, a cell at a time, into what the csv crate reads without loss:
///
/// - Every line ends in a line feed, and an empty line is a row of one blank cell. The crate counts only line feeds,
///   and gives a row the number of the empty lines before it.
/// - A quote that starts a cell, but is not closed at the cell's end, is part of the text. The crate would drop it, or
///   let it swallow the rows below.
/// - A line far past the limit on an item is cut short.
struct Tidied<R> {
    bytes: io::Bytes<io::BufReader<R>>,
    delimiter: u8,
    after_return: bool,
    line_bytes: usize,
    ahead: VecDeque<u8>,
    ready: VecDeque<u8>,
}

impl<R: io::Read> Tidied<R> {
    fn new(delimiter: u8, source: R) -> Self {
        let bytes = io::Read::bytes(io::BufReader::new(source));
        Self {
            bytes,
            delimiter,
            after_return: false,
            line_bytes: 0,
            ahead: VecDeque::new(),
            ready: VecDeque::new(),
        }
    }

    fn peek(&mut self, at: usize) -> io::Result<Option<u8>> {
        while self.ahead.len() <= at
            && let Some(byte) = self.bytes.next().transpose()?
        {
            self.line_bytes = if b"\r\n".contains(&byte) {
                0
            } else {
                self.line_bytes + 1
            };
            if self.line_bytes > 2 * limits::ITEM_BYTES {
                continue;
            }
            if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                self.ahead
                    .push_back(if byte == b'\r' { b'\n' } else { byte });
            }
        }
        Ok(self.ahead.get(at).copied())
    }

    /// Where the next delimiter or line end is.
    fn cell_end(&mut self, mut at: usize) -> io::Result<usize> {
        while self
            .peek(at)?
            .is_some_and(|byte| byte != self.delimiter && byte != b'\n')
        {
            at += 1;
        }
        Ok(at)
    }

    /// The end of a cell that starts with a quote, if it is closed there.
    fn quoted_end(&mut self) -> io::Result<Option<usize>> {
        let mut at = 1;
        while at <= limits::ITEM_BYTES {
            match self.peek(at)? {
                None => break,
                Some(b'"') if self.peek(at + 1)? == Some(b'"') => at += 2,
                Some(b'"') => {
                    let end = self.cell_end(at)?;
                    return Ok(self
                        .ahead
                        .range(at + 1..end)
                        .all(|&byte| byte == b' ')
                        .then_some(end));
                }
                Some(_) => at += 1,
            }
        }
        Ok(None)
    }

    fn tidy_cell(&mut self) -> io::Result<()> {
        match self.peek(0)? {
            Some(b'\n') => self.ready.push_back(b' '),
            Some(b'"') => match self.quoted_end()? {
                Some(end) => self.ready.extend(self.ahead.drain(..end)),
                None => {
                    let end = self.cell_end(0)?;
                    let escaped = self
                        .ahead
                        .drain(..end)
                        .flat_map(|byte| repeat_n(byte, 1 + usize::from(byte == b'"')));
                    self.ready
                        .extend([b'"'].into_iter().chain(escaped).chain([b'"']));
                }
            },
            _ => {
                let end = self.cell_end(0)?;
                self.ready.extend(self.ahead.drain(..end));
            }
        }
        self.ready.extend(self.ahead.pop_front());
        Ok(())
    }
}

impl<R: io::Read> io::Read for Tidied<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.tidy_cell()?;
        }
        self.ready.read(buffer)
    }
}

pub(super) struct Header {
    delimiter: u8,
    line: usize,
    columns: Vec<String>,
    /// The field that each column fills.
    fields: Vec<String>,
}

impl Header {
    /// The first row near the top that names two fields, or names one beside other short cells or as the file's start.
    pub fn find(head: &str, names: &FieldNames) -> Option<Self> {
        let candidates = [b',', b';', b'\t', b'|'].into_iter().flat_map(|delimiter| {
            rows(delimiter, head.as_bytes())
                .take(TITLE_ROWS)
                .filter_map(move |row| {
                    let (line, cells) = row.ok()?;
                    let columns = cells.ok()?;
                    let fields = columns.iter().map(|cell| names.field(cell)).collect();
                    Some(Self {
                        delimiter,
                        line,
                        columns,
                        fields,
                    })
                })
        });
        let known = |header: &Self| {
            let is_foreign = header.has_any(&PROMPT_NAMES) && header.has_any(&LABEL_NAMES);
            let own = header
                .fields
                .iter()
                .filter(|field| FieldNames::is_field(field));
            own.count() + 2 * usize::from(is_foreign)
        };
        let plausible = |header: &Self| match &header.fields[..] {
            [only] => only == "prompt" && header.line == 1,
            fields => known(header) > usize::from(fields.iter().any(|field| field.len() > 30)),
        };
        candidates
            .filter(plausible)
            .min_by_key(|header| (known(header) < 2, header.line, usize::MAX - known(header)))
    }

    fn has_any(&self, names: &[&str]) -> bool {
        self.fields
            .iter()
            .any(|field| names.contains(&field.as_str()))
    }

    pub fn read(self, stream: Stream, names: &FieldNames) -> io::Result<Cuts> {
        let has_prompt = self.has_any(&["prompt"]) || self.has_any(&PROMPT_NAMES);
        let mut required = [&["story"][..], &["question", "questions"]].into_iter();
        let required = required
            .find(|names| !has_prompt && !self.has_any(names))
            .map(|names| names[0]);
        if let Some(field) = names.first_absent(&self.fields).or(required) {
            return Err(io::Error::other(format!(
                "line {}: {}",
                self.line,
                names.missing("column", field)
            )));
        }
        let twice = |(at, field): &(usize, &String)| {
            FieldNames::is_field(field) && self.fields[..*at].contains(field)
        };
        if let Some((_, field)) = self.fields.iter().enumerate().find(twice) {
            return Err(io::Error::other(format!(
                "line {}: two columns are named \"{field}\"",
                self.line
            )));
        }
        let (names, header_line) = (names.clone(), self.line);
        let below = rows(self.delimiter, stream)
            .filter(move |row| !matches!(row, Ok((line, _)) if *line <= header_line));
        Ok(Box::new(below.filter_map(move |row| {
            match row {
                // The rule under a Markdown header.
                Ok((_, Ok(cells)))
                    if cells
                        .iter()
                        .all(|cell| cell.chars().all(|c| "-: ".contains(c))) =>
                {
                    None
                }
                // Exports that were joined repeat their header.
                Ok((_, Ok(cells)))
                    if cells
                        .iter()
                        .map(|cell| names.field(cell))
                        .eq(self.fields.iter().cloned()) =>
                {
                    None
                }
                row => Some(row.map(|(line, cells)| {
                    (
                        line,
                        cells.map_or_else(Content::Bad, |cells| self.content(cells, &names)),
                    )
                })),
            }
        })))
    }

    fn content(&self, cells: Vec<String>, names: &FieldNames) -> Content {
        let mut fields = Fields::default();
        if cells
            .iter()
            .skip(self.fields.len())
            .any(|cell| !cell.trim().is_empty())
        {
            let (found, wanted) = (cells.len(), self.fields.len());
            fields.problem = Some(format!(
                "the row has {found} cells and the header {wanted}; quote cells that hold the separator"
            ));
        }
        for (column, cell) in self.columns.iter().zip(cells) {
            fields.read(column, cell.trim().into(), names);
        }
        Content::Fields(fields.into())
    }
}
