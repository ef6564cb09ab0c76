//! The fields of a record, whatever its format.

use super::names::{FieldNames, rank_after};
use super::{Id, literal, prompt};
use serde_json::Value as Json;

#[derive(Clone, Default)]
pub(super) struct Fields {
    pub id: Option<Id>,
    pub story: Option<String>,
    pub question: Option<String>,
    pub prompt: Option<String>,
    /// A prompt that is a chat.
    pub messages: Vec<Json>,
    pub options: Vec<String>,
    /// Options that came one to a column, with their rank.
    pub option_columns: Vec<(usize, String)>,
    pub answer: Option<String>,
    pub group: Option<String>,
    pub tags: Vec<(String, String)>,
    /// Everything else, which counts only where a field is missing.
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

/// A list or a dictionary, which a table holds as text.
pub(super) fn structured(value: Json) -> Json {
    value.as_str().and_then(literal::parse).unwrap_or(value)
}

fn tag_text(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// A list, a list under `text`, or a dictionary from letters to texts.
fn options(value: Json) -> Option<Vec<String>> {
    let text = |mut option: Json| scalar(option.get_mut("text").map(Json::take).unwrap_or(option));
    match structured(value) {
        Json::Array(options) => options.into_iter().map(text).collect(),
        Json::Object(mut object) => match object.remove("text") {
            Some(texts @ Json::Array(_)) => options(texts),
            _ => {
                object.sort_keys();
                let lettered = object
                    .into_iter()
                    .filter(|(_, option)| !option.is_null())
                    .enumerate();
                let in_place = |(place, (letter, option)): (usize, (String, Json))| {
                    scalar(option).filter(|_| prompt::lettered_label(&letter) == Some((place, "")))
                };
                lettered.map(in_place).collect()
            }
        },
        Json::String(cell) => prompt::lettered_list(&cell),
        _ => None,
    }
}

impl Fields {
    pub fn of(record: impl IntoIterator<Item = (String, Json)>, names: &FieldNames) -> Self {
        let mut fields = Self::default();
        record
            .into_iter()
            .for_each(|(column, value)| fields.read(&column, value, names));
        fields
    }

    pub fn read(&mut self, column: &str, value: Json, names: &FieldNames) {
        if names.is_tag(column) && !value.is_null() && value != "" {
            self.tags.push((column.trim().to_owned(), tag_text(&value)));
        }
        self.set(names.field(column), value);
    }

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
            ("story", value) => {
                let list = value
                    .as_str()
                    .map_or_else(|| Some(value.clone()), literal::parse);
                let lines = list.and_then(|list| serde_json::from_value::<Vec<String>>(list).ok());
                self.story =
                    lines.map_or_else(|| text(value), |lines| Ok(Some(lines.join("\n"))))?;
            }
            ("question", value) => self.question = text(value)?,
            ("prompt", value) => match structured(value) {
                Json::Array(messages) => self.messages = messages,
                value => self.prompt = text(value)?,
            },
            ("answer", Json::Array(mut labels)) if labels.len() == 1 => {
                self.answer = Some(word(labels.remove(0))?)
            }
            ("answer", value) => self.answer = Some(word(value)?),
            ("group", value) => self.group = Some(word(value)?),
            ("options", value) => self.options = options(value).ok_or("a JSON array of texts")?,
            ("tags", value) => {
                let Json::Object(tags) = structured(value) else {
                    return Err("a JSON object; for a plain column, pass --field tag=NAME");
                };
                self.tags.extend(
                    tags.iter()
                        .map(|(name, value)| (name.clone(), tag_text(value))),
                );
            }
            (_, value) => match rank_after("option", field) {
                Some(rank) => self.option_columns.push((rank, word(value)?)),
                None => self.others.push((field.to_owned(), value)),
            },
        }
        Ok(())
    }

    /// One record for each entry of `questions`, if that stands in place of a question. Each gets a copy of the
    /// story, so they are made as they are needed.
    pub fn each_question(
        mut self,
        names: &FieldNames,
    ) -> Box<dyn ExactSizeIterator<Item = Self> + Send> {
        let nested = self
            .take("questions")
            .filter(|_| self.question.is_none() && self.prompt.is_none());
        let Some(Json::Array(questions)) =
            nested.map(structured).filter(|list| list.get(0).is_some())
        else {
            return Box::new([self].into_iter());
        };
        let mut labels = self.take("answers").map(structured).unwrap_or_default();
        let (id, names) = (self.id.take(), names.clone());
        self.group = self.group.or(id.as_ref().map(ToString::to_string));
        let record = move |(place, question): (usize, Json)| {
            let mut fields = self.clone();
            fields.id = id
                .as_ref()
                .map(|id| Id::Text(format!("{id}/{}", place + 1)));
            fields.set(
                "answer".to_owned(),
                labels.get_mut(place).map(Json::take).unwrap_or_default(),
            );
            match question {
                Json::Object(keys) => keys
                    .into_iter()
                    .for_each(|(key, value)| fields.read(&key, value, &names)),
                question => fields.set("question".to_owned(), question),
            }
            fields
        };
        Box::new(questions.into_iter().enumerate().map(record))
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        fn size(value: &Json) -> usize {
            size_of::<Json>()
                + match value {
                    Json::String(text) => text.len(),
                    Json::Array(values) => values.iter().map(size).sum(),
                    Json::Object(entries) => entries.values().map(size).sum(),
                    _ => 0,
                }
        }
        let texts = self
            .story
            .iter()
            .chain(&self.prompt)
            .chain(&self.question)
            .chain(&self.options);
        let values = self
            .others
            .iter()
            .map(|(_, value)| value)
            .chain(&self.messages);
        size_of::<Self>()
            + texts
                .map(String::len)
                .chain(values.map(size))
                .sum::<usize>()
    }

    /// Removes one of the other fields.
    pub fn take(&mut self, field: &str) -> Option<Json> {
        let at = self.others.iter().position(|(name, _)| name == field)?;
        Some(self.others.remove(at).1)
    }
}
