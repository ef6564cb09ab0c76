//! The pieces that the text of all reports is made of.

use comfy_table::{CellAlignment, Table, presets};

/// A table without lines. The first `labels` columns are text, and the others are figures.
pub fn table(
    header: &[&str],
    labels: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(
        rows.into_iter()
            .map(|row| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>()),
    );
    for (number, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if number < labels {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt() + "\n"
}

/// A share, or a dash where there is nothing to take a share of.
pub fn share(share: Option<f64>) -> String {
    share.map_or_else(|| "-".to_owned(), |share| format!("{share:.3}"))
}

pub fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Users' text without line breaks, and without the control characters that would steer a terminal.
pub fn one_line(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// [`one_line`], cut short in the middle if it is long.
pub fn excerpt(text: &str) -> String {
    const KEPT: usize = 70;
    let characters: Vec<_> = one_line(text).chars().collect();
    match characters
        .len()
        .checked_sub(KEPT)
        .filter(|&tail| tail > KEPT)
    {
        Some(tail) => characters[..KEPT]
            .iter()
            .chain(&['…'])
            .chain(&characters[tail..])
            .collect(),
        None => characters.into_iter().collect(),
    }
}
