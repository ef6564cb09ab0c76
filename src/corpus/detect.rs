//! Recognises a file's format by its shape.

use super::fields::Fields;
use super::{Content, FieldNames, Input, Lines, NOT_UTF8, Source, Stream, json, publishers, table};
use crate::engine::limits;
use std::io::{self, BufRead, BufReader, Cursor, Read};

const BOM: &[u8] = b"\xef\xbb\xbf";
/// How many lines are looked at, unless the first one settles the format.
const LINES_SEEN: usize = 200;
const BUFFER_BYTES: usize = 1 << 18;

pub(super) fn source(input: &Input, names: &FieldNames) -> io::Result<Source> {
    let mut rest = BufReader::new(input.open()?);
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
    let starts_with_item = json::is_item_line(&head);
    for _ in 1..if starts_with_item { 0 } else { LINES_SEEN } {
        read_line(&mut head)?;
    }
    let text = String::from_utf8_lossy(&head).into_owned();
    let stream: Stream =
        BufReader::with_capacity(BUFFER_BYTES, Box::new(Cursor::new(head).chain(rest)));
    if text.contains('\0') {
        return Err(io::Error::other(NOT_UTF8));
    }
    let named = |endings: &[&str]| {
        let ending = input
            .path()
            .and_then(|path| path.extension())
            .unwrap_or_default();
        endings
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    };
    let opening = text.trim_start();
    let is_array = opening
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    let has_item_lines = || {
        text.lines()
            .any(|line| json::is_item_line(line.as_bytes()) && line.starts_with('{'))
    };
    Ok(
        if opening.is_empty() || starts_with_item || (!is_array && has_item_lines()) {
            Source::JsonLines(Lines { stream, number: 0 })
        } else if is_array || opening.starts_with('{') {
            json::document(whole(stream, limits::DOCUMENT_BYTES)?, input)?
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
            let fields = Fields {
                prompt: Some(prompt),
                ..Fields::default()
            };
            Source::Other(Box::new(std::iter::once(Ok((
                1,
                Content::Fields(fields.into()),
            )))))
        },
    )
}

fn whole(stream: Stream, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "the file is larger than the limit of {limit} bytes; use JSON Lines"
        )));
    }
    Ok(bytes)
}
