//! Expands word sets to all their forms, and numbers the words, so that matching costs one lookup a token.

use crate::check::budget::Budget;
use crate::check::program::{Checked, Inflection, Interned, Leaves, Phrase, Selector, Words};
use crate::engine::tables::{Lexicon, SetId, WordId};
use crate::engine::text::split_words;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Set {
    pub id: SetId,
    /// The set of the first words of its phrases, if it has any.
    pub heads: Option<SetId>,
    /// In words.
    pub longest: usize,
}

pub struct LexiconBuilder {
    /// The automata of all routes draw on it too. Sets that it cannot pay for stay empty.
    pub budget: Budget,
    lexicon: Lexicon,
    words: Interned<String>,
    /// For each set, its single words.
    members: Vec<Vec<WordId>>,
    sets: FxHashMap<Leaves, Set>,
    forms: FxHashMap<(usize, Option<usize>), Vec<Vec<WordId>>>,
}

impl LexiconBuilder {
    pub fn new(checked: &Checked) -> Self {
        let (lexicon, words) = (Lexicon::default(), checked.texts.clone());
        let (sets, forms) = Default::default();
        let mut builder = Self { budget: checked.budget.clone(), lexicon, words, members: Vec::new(), sets, forms };
        let tokens = &checked.tokens;
        for sets in &tokens.sets {
            let entries = builder.entries(checked, &checked.leaves(&Words::Union(sets.clone()), &[]));
            let words = entries.iter().filter_map(|entry| entry.first().copied()).collect();
            builder.add(words, Vec::new());
        }
        for (ending, words) in &tokens.contractions {
            let words = words.iter().map(|word| builder.word(word)).collect();
            builder.lexicon.contractions.push((ending.clone(), words));
        }
        builder.lexicon.contractions.sort_by(|(a, _), (b, _)| (b.len(), a).cmp(&(a.len(), b)));
        builder.lexicon.synonyms =
            tokens.synonyms.iter().map(|(key, main)| (builder.word(key), builder.word(main))).collect();
        builder.lexicon.stemmer = tokens.stemmer.as_ref().map(|language| language.node.clone());
        builder.lexicon.regexes = checked.regexes.iter().cloned().collect();
        let respelled = checked.spellings.iter().filter(|&(&key, spelling)| checked.texts[key] != *spelling);
        builder.lexicon.spellings = respelled.map(|(&key, spelling)| (key as WordId, spelling.clone())).collect();
        builder
    }

    fn word(&mut self, word: &str) -> WordId {
        self.words.get_index_of(word).unwrap_or_else(|| self.words.insert_full(word.to_owned()).0) as WordId
    }

    fn add(&mut self, words: Vec<WordId>, phrases: Vec<Vec<WordId>>) -> SetId {
        self.members.push(words);
        self.lexicon.phrases.push(phrases);
        self.members.len() as SetId - 1
    }

    fn entries(&mut self, checked: &Checked, leaves: &Leaves) -> Vec<&Vec<WordId>> {
        for &(literals, inflection) in leaves {
            if self.budget.is_exhausted() {
                return Vec::new();
            }
            if !self.forms.contains_key(&(literals, inflection)) {
                let rules = inflection.map(|inflection| simple_inflections(checked, inflection));
                let mut phrases = Vec::new();
                for phrase in checked.literals[literals].iter().map(|literal| checked.phrase(literal)) {
                    let Some(rules) = &rules else {
                        phrases.push(phrase);
                        continue;
                    };
                    phrases.extend(rules.iter().map_while(|rule| inflect(rule, &phrase, &mut self.budget)).flatten());
                }
                let forms = phrases.iter().map(|phrase| phrase.iter().map(|word| self.word(word)).collect()).collect();
                self.forms.insert((literals, inflection), forms);
            }
        }
        leaves.iter().flat_map(|leaf| &self.forms[leaf]).take_while(|form| self.budget.affords(form.len())).collect()
    }

    pub fn set(&mut self, checked: &Checked, words: &Words, extensions: &[&(usize, Words)]) -> Set {
        let leaves = checked.leaves(words, extensions);
        self.budget.affords(leaves.len());
        if let Some(&known) = self.sets.get(&leaves) {
            return known;
        }
        let entries = self.entries(checked, &leaves);
        let words = entries.iter().filter(|entry| entry.len() == 1).map(|entry| entry[0]).collect();
        let mut phrases: Vec<_> = entries.into_iter().filter(|entry| entry.len() > 1).cloned().collect();
        phrases.sort_unstable();
        phrases.dedup();
        let longest = phrases.iter().map(Vec::len).max().unwrap_or(1);
        let heads = (longest > 1).then(|| self.add(phrases.iter().map(|phrase| phrase[0]).collect(), Vec::new()));
        let set = Set { id: self.add(words, phrases), heads, longest };
        self.sets.insert(leaves, set);
        set
    }

    /// Words that are in the same sets get one class. One that starts a phrase gets its own, which tells the phrases.
    pub fn finish(self) -> Lexicon {
        let mut sets_of = vec![Vec::new(); self.words.len()];
        for (set, words) in self.members.iter().enumerate() {
            words.iter().for_each(|&word| sets_of[word as usize].push(set));
        }
        let mut heads: Vec<_> = self.lexicon.phrases.iter().flatten().map(|phrase| phrase[0]).collect();
        heads.sort_unstable();
        let mut signatures = Interned::from_iter([(Vec::new(), None)]);
        let class_of = |(word, mut sets): (WordId, Vec<usize>)| {
            sets.dedup();
            signatures.insert_full((sets, heads.binary_search(&word).is_ok().then_some(word))).0 as u32
        };
        let classes = (0..).zip(sets_of).map(class_of).collect();
        let stride = self.members.len().div_ceil(64);
        let mut membership = vec![0; signatures.len() * stride];
        for (class, (sets, _)) in signatures.iter().enumerate() {
            sets.iter().for_each(|set| membership[class * stride + set / 64] |= 1 << (set % 64));
        }
        Lexicon { words: self.words.into_iter().collect(), classes, membership, stride, ..self.lexicon }
    }
}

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
pub fn inflect(inflection: &Inflection, phrase: &Phrase, budget: &mut Budget) -> Option<Vec<Phrase>> {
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
    let Some((selector, forms)) = fitting else { return Some(vec![phrase.clone()]) };
    let in_phrase = |form: &String| {
        let most_bytes = form.len() + form.matches('$').count() * word.len();
        budget.affords(4 * phrase.len() + most_bytes / 8).then_some(())?;
        let words = match selector {
            Selector::Word(_) => split_words(form),
            Selector::Regex(regex) => split_words(&regex.replace(word, form)),
        };
        Some([&phrase[..place], &words, &phrase[place + 1..]].concat())
    };
    forms.iter().map(in_phrase).collect()
}
