//! Tells whether an answer is the label.

use crate::corpus::Item;
use crate::engine::tables::Lexicon;
use crate::engine::text::{key_of, split_words};
use std::sync::LazyLock;

#[derive(serde::Deserialize)]
struct Cues {
    prepositions: Vec<String>,
    placing_verbs: Vec<String>,
    /// With one of these, a sentence says more than where something is.
    qualifiers: Vec<String>,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/label-cues.json"))
        .expect("the bundled cues are sound")
});

/// The place that a phrase or a plain sentence ends by naming.
fn place_in(text: &str) -> Option<String> {
    let is_among =
        |word: &str, cues: &[String]| cues.iter().any(|cue| cue.eq_ignore_ascii_case(word));
    let words: Vec<_> = text.split_whitespace().collect();
    let preposition = words
        .iter()
        .position(|word| is_among(word, &CUES.prepositions))?;
    let lead = words[..preposition]
        .iter()
        .flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
    let has = |cues| lead.clone().any(|word| is_among(word, cues));
    (preposition == 0 || (has(&CUES.placing_verbs) && !has(&CUES.qualifiers)))
        .then(|| words[preposition + 1..].join(" "))
}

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
        let has_options = !item.options.is_empty();
        // "Under the bed" is not "on the bed", so only one side may lose its preposition.
        let names = |phrase, place| {
            !has_options && place_in(phrase).is_some_and(|it| self.agree(&it, place, false))
        };
        Some(answer.is_some_and(|answer| {
            self.agree(answer, label, has_options) || names(label, answer) || names(answer, label)
        }))
    }
}
