//! Tells whether an answer is the label.

use crate::corpus::Item;
use crate::engine::tables::Lexicon;
use crate::engine::text::{key_of, split_words};

pub struct Grader {
    articles: Vec<String>,
}

impl Grader {
    pub fn new(lexicon: &Lexicon) -> Self {
        Self {
            articles: lexicon.articles().map(str::to_owned).collect(),
        }
    }

    /// Free text is compared without case, punctuation and leading articles.
    pub fn key(&self, text: &str) -> String {
        let words: Vec<_> = split_words(text)
            .iter()
            .map(|word| key_of(word))
            .filter(|word| !word.is_empty())
            .collect();
        let articles = words
            .iter()
            .take(words.len().saturating_sub(1))
            .take_while(|word| self.articles.contains(word));
        let sign = if text.trim_start().starts_with('-') {
            "-"
        } else {
            ""
        };
        sign.to_owned() + &words[articles.count()..].concat()
    }

    pub fn agree(&self, a: &str, b: &str, has_options: bool) -> bool {
        a == b || (!has_options && self.key(a) == self.key(b))
    }

    /// `None` for an item without a label.
    pub fn is_right(&self, item: &Item, answer: Option<&str>) -> Option<bool> {
        let label = item.answer.as_deref()?;
        Some(answer.is_some_and(|answer| self.agree(answer, label, !item.options.is_empty())))
    }
}
