//! Which of a user's columns or keys stand for which fields.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const FIELDS: [&str; 9] = [
    "id",
    "story",
    "question",
    "questions",
    "prompt",
    "options",
    "answer",
    "group",
    "tags",
];
/// A column that fills this is a tag, besides any field that it is.
const TAG: &str = "tag";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct FieldNames {
    /// Read a field from a column or key of another name, as in `story=context`; `tag=COLUMN` makes a column a tag
    #[arg(long = "field", value_name = "FIELD=COLUMN", value_parser = parse_renaming)]
    renamings: Vec<(String, String)>,
    /// Take a label that is a number as the place of an option, counted from 0 or from 1 [default: from 0, unless it is an option's text]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=1))]
    pub labels_from: Option<u8>,
    /// A bit for each renaming whose column has come up.
    #[arg(skip)]
    met: Arc<AtomicU64>,
}

fn parse_renaming(text: &str) -> Result<(String, String), String> {
    let (field, column) = text
        .split_once('=')
        .ok_or("write it as FIELD=COLUMN, as in story=context")?;
    let field = normal_name(field);
    if !FieldNames::is_field(&field) && field != TAG {
        return Err(format!(
            "there is no field \"{field}\"; the fields are {}, {TAG}, and option_a onward",
            FIELDS.join(", ")
        ));
    }
    Ok((field, normal_name(column)))
}

fn normal_name(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// The place that the end of a name such as `option_b` or `ending0` gives. Letters count from 1.
pub(super) fn rank_after(stem: &str, name: &str) -> Option<usize> {
    let mark = name.strip_prefix(stem)?;
    match mark.trim_start_matches('_').as_bytes() {
        [letter @ b'a'..=b'z'] if mark != "s" => Some(usize::from(letter - b'a') + 1),
        _ => mark.trim_start_matches('_').parse().ok(),
    }
}

impl FieldNames {
    /// Adds a `FIELD=COLUMN`.
    pub fn rename(&mut self, renaming: &str) -> Result<(), String> {
        parse_renaming(renaming).map(|renaming| self.renamings.push(renaming))
    }

    /// The field of the first renaming, to a tag or to something else, that names a column.
    fn renaming(&self, column: &str, to_tag: bool) -> Option<&str> {
        let mut renamings = self.renamings.iter();
        let number =
            renamings.position(|(field, renamed)| renamed == column && (field == TAG) == to_tag)?;
        if !self.is_met(number) {
            self.met.fetch_or(1 << number, Relaxed);
        }
        Some(&self.renamings[number].0)
    }

    fn is_met(&self, number: usize) -> bool {
        number >= u64::BITS as usize || self.met.load(Relaxed) >> number & 1 == 1
    }

    /// The field that a column fills. A column that `--field` displaces fills none.
    pub(super) fn field(&self, column: &str) -> String {
        let column = normal_name(column);
        match self.renaming(&column, false) {
            Some(field) => field.to_owned(),
            None if self.is_renamed(&column) => String::new(),
            None => column,
        }
    }

    pub(super) fn is_tag(&self, column: &str) -> bool {
        self.is_renamed(TAG) && self.renaming(&normal_name(column), true).is_some()
    }

    pub(super) fn is_renamed(&self, field: &str) -> bool {
        self.renamings.iter().any(|(renamed, _)| renamed == field)
    }

    /// The renamings whose column no record has had.
    pub fn idle(&self) -> impl Iterator<Item = &(String, String)> {
        let numbered = self.renamings.iter().enumerate();
        numbered
            .filter(|&(number, _)| !self.is_met(number))
            .map(|(_, renaming)| renaming)
    }

    pub(super) fn is_field(field: &str) -> bool {
        FIELDS.contains(&field) || rank_after("option", field).is_some()
    }

    /// The first field for which `--field` names a column that is not among those present.
    pub(super) fn first_absent(&self, present: &[String]) -> Option<&str> {
        self.renamings
            .iter()
            .map(|(field, _)| field.as_str())
            .find(|&field| field != TAG && !present.iter().any(|name| name == field))
    }

    pub(super) fn missing(&self, kind: &str, field: &str) -> String {
        match self.renamings.iter().find(|(renamed, _)| renamed == field) {
            Some((_, column)) => {
                format!("missing {kind} \"{column}\", which --field names for the {field}")
            }
            None => format!(
                "missing {kind} \"{field}\"; if it has another name, pass --field {field}=NAME"
            ),
        }
    }
}
