//! Lays out rule files. Only blanks change, and the author's line breaks stay.

mod lines;
mod words;

use crate::syntax::{Diagnostic, FileId, parse};

const WIDTH: usize = 120;
const INDENT: usize = 2;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text in the standard layout, with the line ends that it came with. Text with syntax errors has no layout.
pub fn format(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let faults = parse(file, text).diagnostics;
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut words = words::split(file, text);
    let mut formatted = lines::lay_out(&mut words);
    if text.contains("\r\n") {
        formatted = formatted.replace('\n', "\r\n");
    }
    if text.starts_with(BYTE_ORDER_MARK) {
        formatted.insert(0, BYTE_ORDER_MARK);
    }
    Ok(formatted)
}
