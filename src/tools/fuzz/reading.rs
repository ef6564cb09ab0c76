//! Finds what can be changed in an item that the rules have answered.

use super::Words;
use crate::engine::Solver;
use crate::engine::tables::{WordId, traits};
use crate::engine::text::{Document, Token, shape};
use crate::ir::{Program, RelationKind, Type};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use std::ops::Range;

#[derive(Default)]
pub struct Reading {
    /// The story's sentences with the blanks after them. A quotation is not cut.
    pub pieces: Vec<String>,
    pub names: IndexSet<String>,
    /// Nouns that are in none of the rules' word sets.
    pub things: IndexSet<String>,
    /// Words of the rules' sets that no fact holds as a value.
    pub swappable: IndexSet<String>,
    /// The bytes of the story's words that may be verbs.
    pub verbs: Vec<Range<usize>>,
    /// The words by which the question and the options point into the story: the names, if there are any.
    pub topics: IndexSet<String>,
}

impl Reading {
    /// The solver holds the item, with all facts of its route.
    pub fn new(story: &str, program: &Program, solver: &mut Solver, words: &Words) -> Self {
        let values = values(program, solver);
        let stems: Vec<_> = (0..solver.document().tokens.len())
            .map(|at| solver.stem(solver.document().tokens[at].word))
            .collect();
        let document = solver.document();
        let tokens = &document.tokens;
        let in_lower_case: FxHashSet<_> = tokens
            .iter()
            .filter(|token| !token.is(shape::CAPITAL))
            .map(|token| token.word)
            .collect();
        let in_story: FxHashSet<_> = tokens[document.story.range()]
            .iter()
            .map(|token| token.word)
            .collect();
        let (mut reading, mut seen) = (
            Self {
                pieces: pieces(story, document),
                ..Self::default()
            },
            FxHashSet::default(),
        );
        // Such a word is known only because a pattern spells it, which is how a hard-coded thing looks.
        let is_plain_value = |word: &str| {
            values.iter().any(|value| value == word)
                && words
                    .declared
                    .listed
                    .binary_search_by(|listed| listed.as_str().cmp(word))
                    .is_err()
        };
        // A verb that is cancelled already is of no use either.
        let takes_no_verb = |token: &Token| {
            let mut listed = words
                .declared
                .determiners
                .iter()
                .chain(&words.declared.cancellers);
            token.is(shape::NUMBER) || listed.any(|word| word == solver.letters(token.word))
        };
        // "The sound engineer" ends in a noun if "the engineer" is named too.
        let after_articles = tokens
            .windows(2)
            .filter(|pair| pair[0].has(traits::ARTICLE));
        let nouns: FxHashSet<_> = after_articles.map(|pair| pair[1].word).collect();
        let lower_case = document.source.to_lowercase();
        for (at, token) in tokens.iter().enumerate() {
            let (bytes, word) = (token.bytes(), solver.letters(token.word));
            let spelled = &document.source[bytes.clone()];
            if !spelled.chars().all(char::is_alphabetic) || words.fixed.contains(word) {
                continue;
            }
            let previous = at
                .checked_sub(1)
                .filter(|_| !token.is(shape::SENTENCE_START))
                .map(|before| tokens[before]);
            let after_article = previous.is_some_and(|previous| previous.has(traits::ARTICLE));
            let is_known = token.has(traits::MENTIONED);
            let is_asked = at >= document.story.end as usize && in_story.contains(&token.word);
            if token.is(shape::CAPITAL) {
                // A capital in the middle of a sentence makes a name, and so does one on a word that is asked about.
                let inside = previous.is_some_and(|previous| {
                    previous.is(shape::WORD) && !previous.is(shape::NUMBER)
                });
                let is_emphasis = spelled.chars().filter(|c| c.is_uppercase()).count() > 1;
                if (inside || is_asked)
                    && !is_emphasis
                    && !in_lower_case.contains(&token.word)
                    && in_story.contains(&token.word)
                {
                    reading.names.insert(spelled.to_owned());
                }
            } else if is_known && !(after_article && is_plain_value(word)) {
                if token.has(traits::LISTED)
                    && !nouns.contains(&token.word)
                    && !previous.is_some_and(|previous| takes_no_verb(&previous))
                    && !is_asked
                    && bytes.end <= story.len()
                {
                    reading.verbs.push(bytes);
                }
                let stem = solver.letters(stems[at]);
                if words.alike.contains_key(word)
                    && !values
                        .iter()
                        .any(|value| value.contains(stem) || value.contains(word))
                {
                    reading.swappable.insert(word.to_owned());
                }
            } else if after_article && seen.insert(token.word) {
                // Renaming "box" alone would part it from "boxes" and "toolbox".
                let shares_stem = tokens
                    .iter()
                    .zip(&stems)
                    .any(|(other, &stem)| stem == stems[at] && other.word != token.word);
                let alone = super::case::occurrences(&lower_case, word).count()
                    == lower_case.matches(word).count();
                reading
                    .things
                    .extend((alone && !shares_stem).then(|| word.to_owned()));
            }
            reading.topics.extend(is_asked.then(|| spelled.to_owned()));
        }
        if reading
            .topics
            .iter()
            .any(|topic| reading.names.contains(topic))
        {
            reading.topics.retain(|topic| reading.names.contains(topic));
        }
        reading
    }
}

fn pieces(story: &str, document: &Document) -> Vec<String> {
    let in_quote = |at: u32| {
        document
            .quotes
            .iter()
            .any(|quote| quote.start < at && at < quote.end)
    };
    // A line's number may have a full stop of its own.
    let has_word = |sentence: &crate::engine::value::Span| {
        document.tokens[sentence.range()]
            .iter()
            .any(|token| token.is(shape::WORD) && !token.is(shape::NUMBER))
    };
    let starts = document
        .sentences
        .windows(2)
        .filter(|pair| has_word(&pair[0]) && document.story.contains(pair[1]));
    let cuts = starts
        .filter(|pair| !in_quote(pair[1].start))
        .map(|pair| document.bytes(pair[1]).start);
    let cuts: Vec<_> = [0].into_iter().chain(cuts).chain([story.len()]).collect();
    cuts.windows(2)
        .map(|cut| story[cut[0]..cut[1]].to_owned())
        .collect()
}

/// The texts in the route's facts.
fn values(program: &Program, solver: &Solver) -> Vec<String> {
    let mut texts = FxHashSet::default();
    // The columns of states and beliefs do not always hold what their types say, and their values come from relations.
    for id in solver
        .route()
        .relations()
        .filter(|&id| program.relations[id].kind == RelationKind::Derived)
    {
        for row in solver.facts(id).rows() {
            let mut pending: Vec<_> = row
                .iter()
                .copied()
                .zip(&program.relations[id].columns)
                .collect();
            while let Some((value, kind)) = pending.pop() {
                match kind {
                    Type::Text => _ = texts.insert(value as WordId),
                    Type::List(item) => {
                        pending.extend(solver.list(value).iter().map(|&value| (value, &**item)))
                    }
                    _ => {}
                }
            }
        }
    }
    texts
        .into_iter()
        .map(|text| solver.letters(text).to_owned())
        .collect()
}
