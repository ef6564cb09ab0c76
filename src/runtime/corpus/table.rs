//! Tables with a header: CSV with commas or semicolons, and TSV.

use super::fields::Fields;
use super::{Content, Cuts, FieldNames, NOT_UTF8, Stream};
use std::io;

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;

fn reader<R: io::Read>(delimiter: u8, source: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source)
}

/// The rows of a table that are not empty, each with its line, or what is wrong with it.
pub(super) fn rows<R: io::Read>(
    delimiter: u8,
    source: R,
) -> impl Iterator<Item = io::Result<(usize, Result<Vec<String>, String>)>> {
    let records = reader(delimiter, LineEnds::new(source)).into_byte_records();
    let filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
    records.filter(move |record| record.as_ref().map_or(true, |record| record.iter().any(filled))).map(|record| {
        let record = record.map_err(io::Error::other)?;
        let cells = record.iter().map(|cell| std::str::from_utf8(cell).map(str::to_owned));
        let line = record.position().map_or(0, |position| position.line() as usize);
        Ok((line, cells.collect::<Result<_, _>>().map_err(|_| NOT_UTF8.to_owned())))
    })
}

/// Makes every line end a line feed, and every empty line a row of one blank cell. The csv crate counts only line
/// feeds, and gives a row the number of the empty lines before it.
struct LineEnds<R> {
    bytes: io::Bytes<io::BufReader<R>>,
    previous: u8,
    owed: Option<u8>,
    quoted: bool,
}

impl<R: io::Read> LineEnds<R> {
    fn new(source: R) -> Self {
        Self { bytes: io::Read::bytes(io::BufReader::new(source)), previous: b'\n', owed: None, quoted: false }
    }
}

impl<R: io::Read> io::Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for (filled, slot) in buffer.iter_mut().enumerate() {
            *slot = loop {
                if let Some(byte) = self.owed.take() {
                    break byte;
                }
                let Some(byte) = self.bytes.next().transpose()? else { return Ok(filled) };
                self.quoted ^= byte == b'"';
                match (std::mem::replace(&mut self.previous, byte), byte) {
                    (b'\r', b'\n') => {}
                    (b'\r' | b'\n', b'\r' | b'\n') if !self.quoted => {
                        self.owed = Some(b'\n');
                        break b' ';
                    }
                    (_, b'\r') => break b'\n',
                    _ => break byte,
                }
            };
        }
        Ok(buffer.len())
    }
}

pub(super) struct Header {
    delimiter: u8,
    line: usize,
    /// The field that each column fills.
    fields: Vec<String>,
}

impl Header {
    /// The first row near the top that names two fields, or names one beside other short cells or as the file's start.
    pub fn find(head: &str, names: &FieldNames) -> Option<Self> {
        let candidates = [b',', b';', b'\t', b'|'].into_iter().flat_map(|delimiter| {
            rows(delimiter, head.as_bytes()).take(TITLE_ROWS).filter_map(move |row| {
                let (line, cells) = row.ok()?;
                Some(Self { delimiter, line, fields: cells.ok()?.iter().map(|cell| names.field(cell)).collect() })
            })
        });
        let known = |header: &Self| header.fields.iter().filter(|field| FieldNames::is_field(field)).count();
        let plausible = |header: &Self| match &header.fields[..] {
            [only] => only == "prompt" && header.line == 1,
            fields => known(header) > usize::from(fields.iter().any(|field| field.len() > 30)),
        };
        candidates.filter(plausible).min_by_key(|header| (known(header) < 2, header.line, usize::MAX - known(header)))
    }

    pub fn read(self, stream: Stream, names: &FieldNames) -> io::Result<Cuts> {
        let has = |field: &str| self.fields.iter().any(|present| present == field);
        let required = ["story", "question"].into_iter().find(|field| !has(field) && !has("prompt"));
        if let Some(field) = names.first_absent(&self.fields).or(required) {
            return Err(io::Error::other(format!("line {}: {}", self.line, names.missing("column", field))));
        }
        let twice = |(at, field): &(usize, &String)| FieldNames::is_field(field) && self.fields[..*at].contains(field);
        if let Some((_, field)) = self.fields.iter().enumerate().find(twice) {
            return Err(io::Error::other(format!("line {}: two columns are named \"{field}\"", self.line)));
        }
        let (names, header_line) = (names.clone(), self.line);
        let below =
            rows(self.delimiter, stream).filter(move |row| !matches!(row, Ok((line, _)) if *line <= header_line));
        Ok(Box::new(below.filter_map(move |row| match row {
            // Exports that were joined repeat their header.
            Ok((_, Ok(cells))) if cells.iter().map(|cell| names.field(cell)).eq(self.fields.iter().cloned()) => None,
            row => Some(row.map(|(line, cells)| (line, cells.map_or_else(Content::Bad, |cells| self.content(cells))))),
        })))
    }

    fn content(&self, cells: Vec<String>) -> Content {
        let mut fields = Fields::default();
        if cells.iter().skip(self.fields.len()).any(|cell| !cell.trim().is_empty()) {
            let (found, wanted) = (cells.len(), self.fields.len());
            fields.problem =
                Some(format!("the row has {found} cells and the header {wanted}; quote cells that hold the separator"));
        }
        self.fields.iter().zip(cells).for_each(|(field, cell)| fields.set(field.clone(), cell.trim().into()));
        Content::Fields(fields.into())
    }
}
