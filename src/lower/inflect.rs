//! Gives the forms of a word, and the word of a form.

use crate::check::budget::Budget;
use crate::check::program::{Checked, Inflection, Interned, Phrase, Selector};
use crate::engine::text::{key_of, split_words};
use std::collections::{BTreeMap, BTreeSet};

/// The lists of rewrites that an inflection is made of.
pub fn simple_inflections(checked: &Checked, inflection: usize) -> Vec<&Inflection> {
    let (mut reached, mut next) = (Interned::from_iter([inflection]), 0);
    while let Some(&id) = reached.get_index(next) {
        if let Inflection::Union(parts) = &checked.inflections[id] {
            reached.extend(parts.iter().map(|part| part.node));
        }
        next += 1;
    }
    reached.iter().map(|&id| &checked.inflections[id]).collect()
}

/// The first rewrite that fits gives the forms. A word that none fits stays as it is. `None` is past the budget.
pub fn inflect(
    inflection: &Inflection,
    phrase: &Phrase,
    budget: &mut Budget,
) -> Option<Vec<Phrase>> {
    let (Inflection::Rewrites { at_end, rewrites }, false) = (inflection, phrase.is_empty()) else {
        return budget.affords(1).then(Vec::new);
    };
    budget.affords(1 + rewrites.len() / 64).then_some(())?;
    let place = if *at_end { phrase.len() - 1 } else { 0 };
    let word = &phrase[place];
    let fitting = rewrites.iter().find(|(selector, _)| match selector {
        Selector::Word(own) => own == word,
        Selector::Regex(regex) => regex.is_match(word),
    });
    let Some((selector, forms)) = fitting else {
        return Some(vec![phrase.clone()]);
    };
    let in_phrase = |form: &String| {
        let most_bytes = form.len() + form.matches('$').count() * word.len();
        budget
            .affords(4 * phrase.len() + most_bytes / 8)
            .then_some(())?;
        let words = match selector {
            Selector::Word(_) => split_words(form),
            Selector::Regex(regex) => split_words(&regex.replace(word, form)),
        };
        Some([&phrase[..place], &words, &phrase[place + 1..]].concat())
    };
    forms.iter().map(in_phrase).collect()
}

/// The keys of the forms that `lemma` knows, each with that of its plain form. The plain forms are the words that its
/// inflection names, and those of the sets that have this inflection. A form of two words stays out.
pub fn lemmas(checked: &Checked, budget: &mut Budget) -> BTreeMap<String, String> {
    let Some(inflection) = checked
        .tokens
        .lemmas
        .as_ref()
        .filter(|_| checked.uses_lemmas)
    else {
        return BTreeMap::new();
    };
    let rules = simple_inflections(checked, inflection.node);
    let sets = checked
        .word_sets
        .iter()
        .filter(|set| set.inflection == Some(inflection.node));
    let entries = sets
        .flat_map(|set| checked.entries(&set.body))
        .map(|entry| checked.phrase(entry));
    let mut plain: BTreeSet<_> = entries.filter(|phrase| phrase.len() == 1).collect();
    for rule in &rules {
        let Inflection::Rewrites { rewrites, .. } = rule else {
            continue;
        };
        plain.extend(rewrites.iter().filter_map(|(selector, _)| match selector {
            Selector::Word(word) => Some(vec![word.clone()]),
            Selector::Regex(_) => None,
        }));
    }
    let mut words_of: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for word in &plain {
        for form in rules
            .iter()
            .map_while(|rule| inflect(rule, word, budget))
            .flatten()
        {
            words_of
                .entry(key_of(&form.concat()))
                .or_default()
                .insert(key_of(&word[0]));
        }
    }
    let forms = words_of.into_iter().filter_map(|(form, mut words)| {
        Some((form, words.pop_first().filter(|_| words.is_empty())?))
    });
    // A plain form goes before one that it only looks like.
    forms
        .chain(
            plain
                .iter()
                .map(|word| (key_of(&word[0]), key_of(&word[0]))),
        )
        .collect()
}
