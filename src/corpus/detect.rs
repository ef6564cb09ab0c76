//! Recognises a file's format by its shape.

use super::{
    Content, Cuts, FieldNames, Input, Lines, NOT_UTF8, Source, Stream, files, json, publishers,
    table,
};
use crate::engine::limits;
use std::io::{self, BufRead, BufReader, Cursor, Read};

const GZIP: &[u8] = b"\x1f\x8b";
const PARQUET: &[u8] = b"PAR1";
const BOM: &[u8] = b"\xef\xbb\xbf";
/// How many lines are looked at, unless the first one settles the format.
const LINES_SEEN: usize = 200;
const BUFFER_BYTES: usize = 1 << 18;

pub(super) fn source(input: &Input, names: &FieldNames) -> io::Result<Source> {
    let (start, mut bytes) = peek(input.open()?)?;
    if start.starts_with(GZIP) {
        bytes = Box::new(flate2::read::MultiGzDecoder::new(bytes));
    } else if start == PARQUET {
        return parquet(input, bytes, names).map(Source::Other);
    }
    text_source(bytes, input, names)
}

pub fn is_packed(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP) || bytes.starts_with(PARQUET)
}

type Bytes = Box<dyn Read + Send>;

/// The first bytes of a stream, and all of it.
fn peek(mut stream: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    (&mut stream)
        .take(PARQUET.len() as u64)
        .read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Parquet is read from its end, so a pipe has to be held whole.
#[cfg(feature = "parquet")]
fn parquet(input: &Input, bytes: Bytes, names: &FieldNames) -> io::Result<Cuts> {
    match input.path().filter(|path| path.is_file()) {
        Some(path) => super::parquet::rows(std::fs::File::open(path)?, names),
        None => super::parquet::rows(
            bytes::Bytes::from(whole(bytes, limits::DOCUMENT_BYTES)?),
            names,
        ),
    }
}

#[cfg(not(feature = "parquet"))]
fn parquet(_: &Input, _: Bytes, _: &FieldNames) -> io::Result<Cuts> {
    Err(io::Error::other(
        "this build reads no Parquet; `tomc corpus convert` turns it into JSON Lines",
    ))
}

/// What is wrong with a file that starts with these bytes, if it is no text.
fn binary_problem(head: &[u8]) -> Option<String> {
    let (has_zero, is_utf8) = (head.contains(&0), std::str::from_utf8(head).is_ok());
    if !has_zero && is_utf8 {
        return None;
    }
    let is_wide_text = matches!(
        head,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=255, 0, 1..=255, 0, ..]
            | [0, 1..=255, 0, 1..=255, ..]
    );
    let kind = match infer::get(head).map(|kind| kind.extension()) {
        _ if is_wide_text => return Some(NOT_UTF8.to_owned()),
        Some(ending @ ("xlsx" | "xls" | "ods")) => format!("a spreadsheet (.{ending})"),
        Some(ending) => format!("a .{ending} file"),
        // A text may have a stray zero.
        None if has_zero && !is_utf8 => "a binary file".to_owned(),
        None => return None,
    };
    Some(format!(
        "it is {kind}; save the items as CSV, JSON Lines or Parquet"
    ))
}

fn text_source(bytes: Bytes, input: &Input, names: &FieldNames) -> io::Result<Source> {
    let mut rest = BufReader::new(bytes);
    let mut head = Vec::new();
    let mut read_line = |head: &mut Vec<u8>| {
        let room = (limits::ITEM_BYTES + 1).saturating_sub(head.len());
        (&mut rest).take(room as u64).read_until(b'\n', head)
    };
    read_line(&mut head)?;
    if head.starts_with(BOM) {
        head.drain(..BOM.len());
    }
    while head.trim_ascii().is_empty() && read_line(&mut head)? > 0 {}
    // Looking no further lets a program send one item and wait for its result.
    let starts_with_item = json::is_item_line(&head, names);
    for _ in 1..if starts_with_item { 0 } else { LINES_SEEN } {
        read_line(&mut head)?;
    }
    if let Some(problem) = binary_problem(&head) {
        return Err(io::Error::other(problem));
    }
    let text = String::from_utf8_lossy(&head).into_owned();
    let stream: Stream =
        BufReader::with_capacity(BUFFER_BYTES, Box::new(Cursor::new(head).chain(rest)));
    let named = |endings: &[&str]| {
        input
            .path()
            .is_some_and(|path| files::ends_in(path, endings))
    };
    let opening = text.trim_start();
    let is_array = opening
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    let has_item_lines = || {
        text.lines()
            .any(|line| json::is_item_line(line.as_bytes(), names) && line.starts_with('{'))
    };
    Ok(
        if opening.is_empty() || starts_with_item || (!is_array && has_item_lines()) {
            Source::JsonLines(Lines { stream, number: 0 })
        } else if is_array || opening.starts_with('{') {
            json::document(whole(stream, limits::DOCUMENT_BYTES)?, input, names)?
        } else if named(&["jsonl", "ndjson", "json"]) {
            Source::JsonLines(Lines { stream, number: 0 })
        } else if let Some(header) = table::Header::find(&text, names) {
            Source::Other(header.read(stream, names)?)
        } else if publishers::is_tomi(&text) {
            Source::Other(publishers::tomi(Lines { stream, number: 0 }, input))
        } else if publishers::is_bigtom(&text) {
            Source::Other(publishers::bigtom(stream, input))
        } else if named(&["csv", "tsv"]) {
            return Err(io::Error::other(names.missing("column", "story")));
        } else if text
            .lines()
            .any(|line| line.trim_start().starts_with(['"', '[']) && line.contains("\"question\":"))
        {
            return Err(io::Error::other(
                "the file holds JSON after some other text; remove what stands around the JSON",
            ));
        } else {
            let prompt = String::from_utf8(whole(stream, limits::ITEM_BYTES)?)
                .map_err(|_| io::Error::other(NOT_UTF8))?;
            Source::Other(Box::new(std::iter::once(Ok((1, Content::prompt(prompt))))))
        },
    )
}

fn whole(stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "the file is larger than the limit of {limit} bytes; use JSON Lines"
        )));
    }
    Ok(bytes)
}
