//! Spells out the word sets that the fuzzer needs.

use super::inflect::{inflect, simple_inflections};
use crate::check::budget::Budget;
use crate::check::program::{Checked, Inflection, Words};
use crate::ir::Mutations;
use std::collections::{BTreeMap, BTreeSet};

/// A single word of a set.
struct Form {
    word: String,
    /// The number of the list of rewrites that gave it.
    inflection: Option<usize>,
    /// Whether that list gave no other form.
    sure: bool,
}

pub fn gather(checked: &Checked) -> Mutations {
    let mut budget = checked.budget.clone();
    let [fixed, verbs] = [&checked.fixed_words, &checked.verb_words].map(|sets| {
        let forms = forms(checked, &Words::Union(sets.clone()), &mut budget);
        Vec::from_iter(
            forms
                .into_iter()
                .map(|form| form.word)
                .collect::<BTreeSet<_>>(),
        )
    });
    let mut memberships: BTreeMap<String, BTreeSet<_>> = BTreeMap::new();
    let mut sure = BTreeSet::new();
    for set in 0..checked.word_sets.len() {
        for form in forms(checked, &Words::Set(set), &mut budget) {
            sure.extend(form.sure.then(|| form.word.clone()));
            memberships
                .entry(form.word)
                .or_default()
                .insert((set, form.inflection));
        }
    }
    let listed: Vec<_> = memberships.keys().cloned().collect();
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // A word that is also a constant is told apart by its key.
    for (word, sets) in memberships
        .into_iter()
        .filter(|(word, _)| !checked.texts.contains(word))
    {
        alike.entry(sets).or_default().push(word);
    }
    let mut synonyms: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, main) in &checked.tokens.synonyms {
        synonyms.entry(&main.node).or_default().push(key.clone());
    }
    let declared = checked.mutations.clone();
    Mutations {
        same: declared
            .same
            .iter()
            .cloned()
            .chain(synonyms.into_values())
            .collect(),
        alike: alike
            .into_values()
            .filter(|words| words.len() > 1)
            .collect(),
        unsure: listed
            .iter()
            .filter(|word| !sure.contains(*word))
            .cloned()
            .collect(),
        listed,
        fixed,
        verbs,
        ..declared
    }
}

fn forms(checked: &Checked, words: &Words, budget: &mut Budget) -> Vec<Form> {
    let mut forms = Vec::new();
    for (literals, inflection) in checked.leaves(words, &[]) {
        let rules = inflection
            .map(|inflection| simple_inflections(checked, inflection))
            .unwrap_or_default();
        for phrase in checked.literals[literals]
            .iter()
            .map(|literal| checked.phrase(literal))
        {
            if !budget.affords(1) {
                return forms;
            }
            let mut add = |phrase: &[String], inflection, sure| {
                forms.extend((phrase.len() == 1).then(|| Form {
                    word: phrase[0].clone(),
                    inflection,
                    sure,
                }))
            };
            if inflection.is_none() {
                add(&phrase, None, true);
            }
            for (number, rule) in rules
                .iter()
                .enumerate()
                .filter(|(_, rule)| !matches!(rule, Inflection::Union(_)))
            {
                let inflected = inflect(rule, &phrase, budget).unwrap_or_default();
                inflected
                    .iter()
                    .for_each(|form| add(form, Some(number), inflected.len() == 1));
            }
        }
    }
    forms
}
