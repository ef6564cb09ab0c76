//! Makes an item of a record's fields, or says what is wrong with them.

use super::fields::{Fields, scalar, structured};
use super::names::{FieldNames, rank_after};
use super::prompt::{self, Prompt};
use super::{Id, Item, publishers};

/// What other programs call the fields. These count only where the field itself is missing.
pub(super) const PROMPT_NAMES: [&str; 2] = ["input", "messages"];
pub(super) const LABEL_NAMES: [&str; 5] = ["target", "ideal", "label", "gold", "answerkey"];
const OPTION_STEMS: [&str; 4] = ["choice", "ending", "answer", ""];

impl Fields {
    /// Takes options that come one to a column.
    fn gather_options(&mut self) -> Result<(), String> {
        let family = |stem| {
            let ranked = self.others.iter().filter_map(|(name, value)| {
                // Other columns may be named by one letter too.
                let rank = rank_after(stem, name).filter(|&rank| !stem.is_empty() || rank <= 8)?;
                Some((rank, scalar(value.clone())?))
            });
            Some(ranked.collect::<Vec<_>>())
                .filter(|all| all.len() > 1 && all.iter().any(|(rank, _)| *rank <= 1))
        };
        let named = Some(std::mem::take(&mut self.option_columns)).filter(|all| !all.is_empty());
        let mut columns = named
            .or_else(|| OPTION_STEMS.into_iter().find_map(family))
            .unwrap_or_default();
        columns.sort_by_key(|&(rank, _)| rank);
        let first = columns.first().map_or(1, |column| column.0.min(1));
        if (first..)
            .zip(&columns)
            .any(|(rank, column)| column.0 != rank)
        {
            return Err("an option column is blank before one that is filled".to_owned());
        }
        self.options = columns
            .iter()
            .map(|(_, option)| option.trim().to_owned())
            .collect();
        Ok(())
    }

    /// The parts of the prompt, unless the record has no need of it.
    fn split_prompt(&mut self, names: &FieldNames) -> Result<Option<Prompt>, &'static str> {
        let is_named = names.is_renamed("prompt") && !names.is_renamed("story");
        if self.story.is_some() && !is_named {
            return Ok(None);
        }
        if let Some(mut reply) = self.messages.pop_if(|last| last["role"] == "assistant") {
            self.answer = self.answer.take().or(scalar(reply["content"].take()));
        }
        let Some(text) = self.prompt.take() else {
            let chat = Some(&self.messages).filter(|messages| !messages.is_empty());
            return chat
                .map(|messages| prompt::split_chat(messages))
                .transpose();
        };
        let parts = prompt::split(&text);
        let asks = |question: &String| {
            let has_options = parts.as_ref().is_ok_and(|parts| !parts.options.is_empty());
            has_options || text.contains(question.trim()) || text.trim_end().ends_with('?')
        };
        // Beside a question, a prompt that asks nothing is the story.
        if self.story.is_none()
            && self
                .question
                .as_ref()
                .is_some_and(|question| !asks(question))
        {
            self.story = Some(text);
            return Ok(None);
        }
        parts.map(Some)
    }

    pub(super) fn into_item(mut self, id: Id, names: &FieldNames) -> Result<Item, String> {
        let is_foreign = self.story.is_none() && self.prompt.is_none() && self.messages.is_empty();
        let foreign = PROMPT_NAMES
            .iter()
            .filter(|_| is_foreign)
            .find_map(|name| self.take(name));
        let is_foreign = foreign.is_some();
        self.set(
            "prompt".to_owned(),
            foreign.map(structured).unwrap_or_default(),
        );
        if self.options.is_empty() && self.problem.is_none() {
            self.gather_options()?;
        }
        let id = publishers::adapt(&mut self).unwrap_or(id);
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        if let Some(parts) = self.split_prompt(names)? {
            let replaces_story = self.story.is_some() && !parts.options.is_empty();
            if self.options.is_empty() || replaces_story {
                self.options = parts.options;
            }
            (self.story, self.question) = (Some(parts.story), Some(parts.question));
        }
        // In a record that is otherwise ours, such a name may mean something else.
        let label = LABEL_NAMES
            .iter()
            .find_map(|name| self.take(name))
            .filter(|label| {
                let fits = |label| resolve_label(label, &self.options, names).is_ok();
                is_foreign || (!self.options.is_empty() && scalar(label.clone()).is_some_and(fits))
            });
        if let (None, Some(label)) = (&self.answer, label) {
            self.set("answer".to_owned(), label);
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
            .map(|label| resolve_label(label, &options, names))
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

/// A label is an option's text, its letter, both, or its index. The text goes first, since an option may itself be a
/// letter or a number.
fn resolve_label(label: String, options: &[String], names: &FieldNames) -> Result<String, String> {
    // Where a column has gaps, pandas makes floats of its numbers.
    let number = |text: &str| text.trim().trim_end_matches(".0").parse::<usize>().ok();
    let index = number(&label).filter(|_| !options.is_empty());
    let at = |index: usize, base: u8| {
        options.get(index.wrapping_sub(base.into())).cloned().ok_or_else(|| {
            format!("the label {index} {NO_OPTION}, counting from {base}; to count from {}, pass --labels-from {0}", 1 - base)
        })
    };
    if let (Some(index), Some(base)) = (index, names.labels_from) {
        return at(index, base);
    }
    if options.contains(&label) {
        return Ok(label);
    }
    let label = label.trim();
    if options.is_empty() {
        return Ok(label.to_owned());
    }
    if let Some(index) = index {
        let is_like_index = |option: &String| number(option).is_some_and(|it| it <= options.len());
        return match options.iter().find(|option| number(option) == Some(index)) {
            Some(option) => Ok(option.clone()),
            None if options.iter().any(is_like_index) => Err(format!(
                "the label {index} {NO_OPTION}; if the labels are indexes, pass --labels-from 0"
            )),
            None => at(index, 0),
        };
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
        format!("the label \"{label}\" {NO_OPTION}; give an option's text, its letter or its index")
    })
}
