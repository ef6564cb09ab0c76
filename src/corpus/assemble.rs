//! Makes an item of a record's fields, or says what is wrong with them.

use super::fields::{FieldNames, Fields};
use super::{Id, Item, prompt, publishers};

impl Fields {
    pub(super) fn into_item(mut self, id: Id, names: &FieldNames) -> Result<Item, String> {
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        if self.options.is_empty() {
            self.option_columns.sort_by_key(|&(rank, _)| rank);
            let first = self
                .option_columns
                .first()
                .map_or(1, |column| column.0.min(1));
            if (first..)
                .zip(&self.option_columns)
                .any(|(rank, column)| column.0 != rank)
            {
                return Err("an option column is blank before one that is filled".to_owned());
            }
            self.options = self
                .option_columns
                .drain(..)
                .map(|(_, option)| option.trim().to_owned())
                .collect();
        }
        let id = publishers::adapt(&mut self).unwrap_or(id);
        if let Some(text) = self.prompt.take().filter(|_| self.story.is_none()) {
            let parts = prompt::split(&text)
                .ok_or("the prompt holds no question; end it with a question mark")?;
            (self.story, self.question) = (Some(parts.story), Some(parts.question));
            if self.options.is_empty() {
                self.options = parts.options;
            }
        }
        let lacking = |field| match &self.blank {
            Some(blank) => format!("the field \"{blank}\" is blank"),
            None => names.missing("field", field),
        };
        let story = self.story.ok_or_else(|| lacking("story"))?;
        let question = self.question.ok_or_else(|| lacking("question"))?;
        let Self {
            options,
            group,
            tags,
            ..
        } = self;
        let mut sorted: Vec<&str> = options.iter().map(|option| option.trim()).collect();
        sorted.sort_unstable();
        if sorted.first() == Some(&"") {
            return Err("an option is blank".to_owned());
        }
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("repeated option \"{}\"", pair[0]));
        }
        let answer = self
            .answer
            .map(|label| resolve_label(label, &options))
            .transpose()?;
        Ok(Item {
            id,
            story,
            question,
            options,
            answer,
            group,
            tags,
        })
    }
}

/// By this a bad label is told from other faults.
pub const NO_OPTION: &str = "is no option";

/// A label is an option's text, its letter, or both. The text goes first, since an option may itself be a letter.
fn resolve_label(label: String, options: &[String]) -> Result<String, String> {
    if options.contains(&label) {
        return Ok(label);
    }
    let label = label.trim();
    if options.is_empty() {
        return Ok(label.to_owned());
    }
    let by_letter = || {
        let (place, text) = prompt::lettered_label(label)?;
        options
            .get(place)
            .filter(|option| text.is_empty() || option.trim() == text)
    };
    let in_any_case = || {
        let mut alike = options
            .iter()
            .filter(|option| option.trim().to_lowercase() == label.to_lowercase());
        alike.next().filter(|_| alike.next().is_none())
    };
    let option = options
        .iter()
        .find(|option| option.trim() == label)
        .or_else(in_any_case)
        .or_else(by_letter);
    option.cloned().ok_or_else(|| {
        format!("the label \"{label}\" {NO_OPTION}; give an option's text or its letter")
    })
}
