//! Gives the forms of a word.

use crate::check::budget::Budget;
use crate::check::program::{Checked, Inflection, Interned, Phrase, Selector};
use crate::engine::text::split_words;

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
