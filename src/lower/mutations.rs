//! Spells out the word sets that the fuzzer needs.

use super::lexicon::{inflect, simple_inflections};
use crate::check::budget::Budget;
use crate::check::program::{Checked, Inflection, Words};
use crate::ir::Mutations;
use std::collections::{BTreeMap, BTreeSet};

/// A single word, with the number of the list of rewrites that gave it.
type Form = (String, Option<usize>);

pub fn gather(checked: &Checked) -> Mutations {
    let mut budget = checked.budget.clone();
    let fixed = forms(checked, &Words::Union(checked.fixed_words.clone()), &mut budget);
    let mut memberships: BTreeMap<String, BTreeSet<_>> = BTreeMap::new();
    for set in 0..checked.word_sets.len() {
        for (word, form) in forms(checked, &Words::Set(set), &mut budget) {
            memberships.entry(word).or_default().insert((set, form));
        }
    }
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // A word that is also a constant is told apart by its key.
    for (word, sets) in memberships.into_iter().filter(|(word, _)| !checked.texts.contains(word)) {
        alike.entry(sets).or_default().push(word);
    }
    let mut synonyms: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, main) in &checked.tokens.synonyms {
        synonyms.entry(&main.node).or_default().push(key.clone());
    }
    let declared = checked.mutations.clone();
    Mutations {
        same: declared.same.iter().cloned().chain(synonyms.into_values()).collect(),
        alike: alike.into_values().filter(|words| words.len() > 1).collect(),
        fixed: fixed.into_iter().map(|(word, _)| word).collect(),
        ..declared
    }
}

fn forms(checked: &Checked, words: &Words, budget: &mut Budget) -> Vec<Form> {
    let mut forms = Vec::new();
    for (literals, inflection) in checked.leaves(words, &[]) {
        let rules = inflection.map(|inflection| simple_inflections(checked, inflection)).unwrap_or_default();
        for phrase in checked.literals[literals].iter().map(|literal| checked.phrase(literal)) {
            if !budget.affords(1) {
                return forms;
            }
            let mut add =
                |phrase: &[String], form| forms.extend((phrase.len() == 1).then(|| (phrase[0].clone(), form)));
            if inflection.is_none() {
                add(&phrase, None);
            }
            for (number, rule) in rules.iter().enumerate().filter(|(_, rule)| !matches!(rule, Inflection::Union(_))) {
                inflect(rule, &phrase, budget).iter().flatten().for_each(|form| add(form, Some(number)));
            }
        }
    }
    forms
}
