//! Between offsets in bytes and the protocol's positions, which count lines and UTF-16 units.

use serde_json::{Value as Json, json};
use std::ops::Range;

fn position(text: &str, offset: usize) -> Json {
    let line_start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    // Editors do not show the byte order mark.
    let line = text[line_start..offset].trim_start_matches('\u{feff}');
    json!({"line": text[..line_start].matches('\n').count(), "character": line.encode_utf16().count()})
}

pub fn range(text: &str, bytes: Range<usize>) -> Json {
    json!({"start": position(text, bytes.start), "end": position(text, bytes.end)})
}

/// A position past the end of its line stands for that end.
pub fn offset(text: &str, position: &Json) -> Option<usize> {
    let number = |key: &str| usize::try_from(position[key].as_u64()?).ok();
    let start: usize = text
        .split_inclusive('\n')
        .take(number("line")?)
        .map(str::len)
        .sum();
    let (wanted, mut units) = (number("character")?, 0);
    let before = text[start..]
        .lines()
        .next()
        .unwrap_or_default()
        .chars()
        .take_while(|character| {
            units += character.len_utf16();
            units <= wanted
        });
    Some(start + before.map(char::len_utf8).sum::<usize>())
}
