//! The fields of a record, whatever its format.

use super::{Id, prompt};
use serde_json::Value as Json;

const FIELDS: [&str; 8] = [
    "id", "story", "question", "prompt", "options", "answer", "group", "tags",
];

/// Which of a user's columns or keys stand for which fields.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct FieldNames {
    /// Read a field from a column or key of another name, as in `story=context`
    #[arg(long = "field", value_name = "FIELD=COLUMN", value_parser = parse_renaming)]
    renamings: Vec<(String, String)>,
}

fn parse_renaming(text: &str) -> Result<(String, String), String> {
    let (field, column) = text
        .split_once('=')
        .ok_or("write it as FIELD=COLUMN, as in story=context")?;
    let field = normal_name(field);
    if !FIELDS.contains(&field.as_str()) && option_rank(&field).is_none() {
        return Err(format!(
            "there is no field \"{field}\"; the fields are {}, and option_a onward",
            FIELDS.join(", ")
        ));
    }
    Ok((field, normal_name(column)))
}

fn normal_name(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// The place of a column such as `option_b` or `option_2` among the options.
fn option_rank(field: &str) -> Option<usize> {
    let mark = field.strip_prefix("option")?.trim_start_matches('_');
    match mark.as_bytes() {
        [letter @ b'a'..=b'z'] if field != "options" => Some(usize::from(letter - b'a') + 1),
        _ => mark.parse().ok(),
    }
}

impl FieldNames {
    /// The field that a column fills. A column that `--field` displaces fills none.
    pub(super) fn field(&self, column: &str) -> String {
        let column = normal_name(column);
        match self
            .renamings
            .iter()
            .find(|(_, renamed)| *renamed == column)
        {
            Some((field, _)) => field.clone(),
            None if self.renamings.iter().any(|(field, _)| *field == column) => String::new(),
            None => column,
        }
    }

    pub(super) fn is_field(field: &str) -> bool {
        FIELDS.contains(&field) || option_rank(field).is_some()
    }

    /// The first field for which `--field` names a column that is not among those present.
    pub(super) fn first_absent(&self, present: &[String]) -> Option<&str> {
        self.renamings
            .iter()
            .map(|(field, _)| field.as_str())
            .find(|field| !present.iter().any(|name| name == field))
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

#[derive(Default)]
pub(super) struct Fields {
    pub id: Option<Id>,
    pub story: Option<String>,
    pub question: Option<String>,
    pub prompt: Option<String>,
    pub options: Vec<String>,
    /// Options that came one to a column, with their rank.
    pub option_columns: Vec<(usize, String)>,
    pub answer: Option<String>,
    pub group: Option<String>,
    pub tags: Vec<(String, String)>,
    /// Everything else, which only publishers' formats look at.
    pub others: Vec<(String, Json)>,
    /// The required field that was there, but empty.
    pub blank: Option<String>,
    /// The first field that had the wrong type.
    pub problem: Option<String>,
}

pub(super) fn scalar(value: Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Fields {
    /// A null or a blank is the same as no field.
    pub fn set(&mut self, field: String, value: Json) {
        if value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()) {
            if matches!(field.as_str(), "story" | "question") {
                self.blank.get_or_insert(field);
            }
            return;
        }
        if let Err(expected) = self.try_set(&field, value) {
            self.problem
                .get_or_insert(format!("\"{field}\" must be {expected}"));
        }
    }

    fn try_set(&mut self, field: &str, value: Json) -> Result<(), &'static str> {
        const OPTIONS: &str = "a JSON array of texts";
        let text = |value| {
            if let Json::String(text) = value {
                Ok(Some(text))
            } else {
                Err("a text")
            }
        };
        let word = |value| scalar(value).ok_or("a text or a number");
        match (field, value) {
            ("id", Json::Number(number)) => self.id = Some(Id::Number(number)),
            ("id", value) => self.id = Some(Id::Text(word(value)?)),
            ("story", value) => self.story = text(value)?,
            ("question", value) => self.question = text(value)?,
            ("prompt", value) => self.prompt = text(value)?,
            ("answer", value) => self.answer = Some(word(value)?),
            ("group", value) => self.group = Some(word(value)?),
            ("options", Json::Array(options)) => {
                self.options = options
                    .into_iter()
                    .map(scalar)
                    .collect::<Option<_>>()
                    .ok_or(OPTIONS)?;
            }
            ("options", Json::String(cell)) => match prompt::lettered_list(&cell) {
                Some(options) => self.options = options,
                None => self.try_set(
                    field,
                    Json::Array(serde_json::from_str(&cell).map_err(|_| OPTIONS)?),
                )?,
            },
            ("options", _) => return Err(OPTIONS),
            ("tags", Json::Object(tags)) => {
                let written =
                    |value: Json| scalar(value.clone()).unwrap_or_else(|| value.to_string());
                self.tags
                    .extend(tags.into_iter().map(|(name, value)| (name, written(value))));
            }
            ("tags", Json::String(cell)) => {
                self.try_set(
                    field,
                    Json::Object(serde_json::from_str(&cell).map_err(|_| "a JSON object")?),
                )?;
            }
            ("tags", _) => return Err("a JSON object"),
            (_, value) => match option_rank(field) {
                Some(rank) => self.option_columns.push((rank, word(value)?)),
                None => self.others.push((field.to_owned(), value)),
            },
        }
        Ok(())
    }

    /// Removes one of the other fields.
    pub fn take(&mut self, field: &str) -> Option<Json> {
        let at = self.others.iter().position(|(name, _)| name == field)?;
        Some(self.others.remove(at).1)
    }
}
