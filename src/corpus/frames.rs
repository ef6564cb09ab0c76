//! A data frame as one JSON object, in the ways that pandas writes it.

use super::assemble::PROMPT_NAMES;
use super::fields::Fields;
use super::json::Object;
use super::{FieldNames, Id};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};

type Row = Map<String, Json>;

/// Whether a column holds the question, alone or in a prompt.
pub(super) fn asks(column: &str, names: &FieldNames) -> bool {
    let field = names.field(column);
    ["question", "questions", "prompt"]
        .iter()
        .chain(&PROMPT_NAMES)
        .any(|name| *name == field)
}

fn parsed<T: serde::de::DeserializeOwned>(value: &RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

/// `{"columns": […], "data": [[…]]}`.
fn split(object: &Object) -> Option<Vec<Row>> {
    let columns: Vec<String> = parsed(object.get("columns")?)?;
    let data: Vec<Vec<Json>> = parsed(object.get("data")?)?;
    Some(
        data.into_iter()
            .map(|cells| columns.iter().cloned().zip(cells).collect())
            .collect(),
    )
}

/// `{"story": […], "question": […]}`. The messages of a chat are a list too, but not of texts.
fn lists(object: &Object, names: &FieldNames) -> Option<Vec<Row>> {
    let is_question = |column: &&String| asks(column, names) && names.field(column) != "questions";
    let questions: Vec<String> = parsed(object[object.keys().find(is_question)?])?;
    let mut rows = vec![Row::new(); questions.len()];
    for (column, cells) in object {
        let cells = parsed::<Vec<Json>>(cells).filter(|cells| cells.len() == rows.len())?;
        rows.iter_mut()
            .zip(cells)
            .for_each(|(row, cell)| drop(row.insert(column.clone(), cell)));
    }
    Some(rows)
}

/// `{"story": {"0": …}}`, or `{"0": {"story": …}}`.
fn indexed(object: &Object, names: &FieldNames) -> Option<IndexMap<String, Row>> {
    let inner = object
        .iter()
        .map(|(key, value)| Some((key.clone(), parsed::<Row>(value)?)));
    let inner: IndexMap<_, _> = inner.collect::<Option<_>>()?;
    if !inner.keys().any(|column| asks(column, names)) {
        let is_record = inner.first()?.1.keys().any(|column| asks(column, names));
        return is_record.then_some(inner);
    }
    let mut rows: IndexMap<String, Row> = IndexMap::new();
    for (column, cells) in inner {
        for (index, cell) in cells {
            rows.entry(index).or_default().insert(column.clone(), cell);
        }
    }
    Some(rows)
}

/// `None` unless the object is a data frame. Its index stands in for the ids.
pub(super) fn rows(object: &Object, names: &FieldNames) -> Option<Vec<Fields>> {
    if let Some(rows) = split(object).or_else(|| lists(object, names)) {
        return Some(rows.into_iter().map(|row| Fields::of(row, names)).collect());
    }
    let with_id = |(index, row)| {
        let mut fields = Fields::of(row, names);
        fields.id.get_or_insert(Id::Text(index));
        fields
    };
    Some(indexed(object, names)?.into_iter().map(with_id).collect())
}
