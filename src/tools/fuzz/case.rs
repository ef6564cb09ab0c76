//! An item before and after one change. Both are cut into the same pieces, so that they can shrink together.

use serde::Serialize;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mutation {
    RenamePerson,
    RenameThing,
    ReorderOptions,
    InsertFiller,
    SwapSynonym,
    Respace,
    SwapOpposite,
    RemoveAnswer,
    CancelEvent,
    RemoveStory,
    ReplaceStory,
    AddMarkup,
    BreakLines,
    InsertAdverb,
    RewordQuestion,
    ReplaceEvent,
    DenyPremise,
}

/// What a mutation must do to an answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Stays,
    ChangesOrGoes,
    ChangesProof,
    /// The answer may stay only if it needs no sentence in that place.
    LikeRemoval,
    /// The answer may stay only by other rules.
    ChangesRules,
    Goes,
}

impl Mutation {
    pub const ALL: [Self; 17] = [
        Self::RenamePerson,
        Self::RenameThing,
        Self::ReorderOptions,
        Self::InsertFiller,
        Self::SwapSynonym,
        Self::Respace,
        Self::SwapOpposite,
        Self::RemoveAnswer,
        Self::CancelEvent,
        Self::RemoveStory,
        Self::ReplaceStory,
        Self::AddMarkup,
        Self::BreakLines,
        Self::InsertAdverb,
        Self::RewordQuestion,
        Self::ReplaceEvent,
        Self::DenyPremise,
    ];

    pub fn effect(self) -> Effect {
        match self {
            Self::SwapOpposite | Self::RemoveAnswer => Effect::ChangesOrGoes,
            Self::CancelEvent => Effect::ChangesProof,
            Self::ReplaceEvent => Effect::LikeRemoval,
            Self::DenyPremise => Effect::ChangesRules,
            Self::RemoveStory | Self::ReplaceStory => Effect::Goes,
            _ => Effect::Stays,
        }
    }

    /// As in JSON.
    pub fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Version {
    pub story: String,
    pub question: String,
    pub options: Vec<String>,
}

impl Version {
    pub fn texts(&self) -> crate::engine::Texts<'_> {
        (&self.story, &self.question, &self.options)
    }
}

/// A text before and after.
pub type Pair = [String; 2];

#[derive(Clone)]
pub struct Case {
    pub mutation: Mutation,
    /// What was changed, in words.
    pub change: String,
    /// The story's sentences, each with the blanks after it.
    pub story: Vec<Pair>,
    pub question: Pair,
    pub options: Vec<Pair>,
    /// The words that were replaced throughout, and so also in an answer that is no option.
    pub replaced: Vec<Pair>,
}

impl Case {
    pub fn before(&self) -> Version {
        self.version(0)
    }

    pub fn after(&self) -> Version {
        let mut version = self.version(1);
        if self.mutation == Mutation::ReorderOptions {
            version.options.reverse();
        }
        version
    }

    /// Without the sentences that were changed.
    pub fn unchanged_part(&self) -> Version {
        let kept = self.story.iter().filter(|[before, after]| before == after);
        Version {
            story: kept.map(|[before, _]| before.as_str()).collect(),
            ..self.before()
        }
    }

    /// The bytes of the new story that the first changed sentence takes up.
    pub fn changed_bytes(&self) -> Range<usize> {
        let kept = self
            .story
            .iter()
            .take_while(|[before, after]| before == after);
        let (count, start) = kept.fold((0, 0), |(count, bytes), [_, after]| {
            (count + 1, bytes + after.len())
        });
        start..start + self.story.get(count).map_or(0, |[_, after]| after.len())
    }

    /// Puts a word in before a byte of the story.
    pub fn insert_word(&mut self, mut offset: usize, word: &str) {
        for [before, after] in &mut self.story {
            match offset.checked_sub(before.len()) {
                Some(further) => offset = further,
                None => return after.insert_str(offset, &format!("{word} ")),
            }
        }
    }

    fn version(&self, side: usize) -> Version {
        Version {
            story: self.story.iter().map(|pair| pair[side].as_str()).collect(),
            question: self.question[side].clone(),
            options: self.options.iter().map(|pair| pair[side].clone()).collect(),
        }
    }

    /// What stands for an answer after the change.
    pub fn counterpart(&self, answer: &str) -> String {
        let option = self
            .options
            .iter()
            .find(|[before, _]| before == answer)
            .map(|[_, after]| after.clone());
        let replace = |text: String, [from, to]: &Pair| replace_word(&text, from, to);
        option.unwrap_or_else(|| self.replaced.iter().fold(answer.to_owned(), replace))
    }

    pub fn edit_all(&mut self, edit: impl Fn(&str) -> String) {
        for [_, after] in self
            .story
            .iter_mut()
            .chain([&mut self.question])
            .chain(&mut self.options)
        {
            *after = edit(after);
        }
    }

    /// Drops sentences and options for as long as `still_fails` holds.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Self) -> bool) -> Self {
        /// Bounds the time for a very long story.
        const MOST_TRIES: usize = 2000;
        let mut tries = 0;
        loop {
            let size = self.story.len() + self.options.len();
            let mut run = self.story.len().div_ceil(2);
            while run > 0 {
                for start in (0..self.story.len())
                    .step_by(run)
                    .rev()
                    .take(MOST_TRIES.saturating_sub(tries))
                {
                    let mut smaller = self.clone();
                    smaller
                        .story
                        .drain(start..(start + run).min(self.story.len()));
                    tries += 1;
                    if still_fails(&smaller) {
                        self = smaller;
                    }
                }
                run /= 2;
            }
            for place in (0..self.options.len()).rev() {
                let mut smaller = self.clone();
                smaller.options.remove(place);
                if smaller.options.len() >= 2 && still_fails(&smaller) {
                    self = smaller;
                }
            }
            if size == self.story.len() + self.options.len() {
                return self;
            }
        }
    }
}

/// Where words stand in a text on their own, in any case of their ASCII letters.
pub fn occurrences<'t>(text: &'t str, words: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_letter = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
    text.char_indices().map(|(at, _)| at).filter(move |&at| {
        !words.is_empty()
            && text
                .get(at..at + words.len())
                .is_some_and(|found| found.eq_ignore_ascii_case(words))
            && !is_letter(text[..at].chars().next_back())
            && !is_letter(text[at + words.len()..].chars().next())
    })
}

pub fn has_word(text: &str, words: &str) -> bool {
    occurrences(text, words).next().is_some()
}

/// Keeps the capitals of what it replaces.
pub fn replace_word(text: &str, from: &str, to: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for at in occurrences(text, from) {
        if at < done {
            continue;
        }
        let found = &text[at..at + from.len()];
        replaced += &text[done..at];
        let mut letters = to.chars();
        match found.chars().take_while(|c| c.is_uppercase()).count() {
            0 => {}
            1 => replaced.extend(letters.next().into_iter().flat_map(char::to_uppercase)),
            _ => replaced.extend(letters.by_ref().flat_map(char::to_uppercase)),
        }
        replaced.extend(letters);
        done = at + from.len();
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_are_replaced_and_capitals_stay() {
        assert_eq!(
            replace_word("Box, boxes, red_box, BOX.", "box", "urn"),
            "Urn, boxes, red_urn, URN."
        );
        assert_eq!(replace_word("Zoë's Zo", "Zo", "Al"), "Zoë's Al");
    }
}
