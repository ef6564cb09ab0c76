//! Expands word sets to all their forms, and numbers the words, so that one lookup tells all the sets of a token.

use super::inflect::{inflect, lemmas, simple_inflections};
use crate::check::budget::Budget;
use crate::check::program::{Checked, Interned, Leaves, Words};
use crate::engine::RegexSet;
use crate::engine::tables::{ClassId, ColumnId, Lexicon, Prefix, Word, WordId, column, traits};
use crate::engine::text::Vocabulary;
use crate::engine::value::Span;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Marks the prefixes of more than one word.
const LONGER: Prefix = 1 << 31;

/// For each length that a set's entries have, the column of those. The shortest come first.
pub type Set = Vec<(u32, ColumnId)>;

pub struct LexiconBuilder {
    /// The patterns of all routes draw on it too. Sets that it cannot pay for stay empty.
    pub budget: Budget,
    lexicon: Lexicon,
    words: Interned<String>,
    traits: FxHashMap<WordId, u8>,
    synonyms: Vec<(WordId, WordId)>,
    /// Each prefix of more than one word, as a shorter one and a word.
    prefixes: Interned<(Prefix, WordId)>,
    /// For each column of words after those of the regexes, its words or its phrases.
    members: Interned<Vec<Prefix>>,
    sets: FxHashMap<Leaves, Set>,
    forms: FxHashMap<(usize, Option<usize>), Vec<Vec<WordId>>>,
}

impl LexiconBuilder {
    pub fn new(checked: &Checked) -> Self {
        let (budget, words) = (checked.budget.clone(), checked.texts.clone());
        let (lexicon, traits, synonyms, prefixes, members, sets, forms) = Default::default();
        let mut builder = Self {
            budget,
            lexicon,
            words,
            traits,
            synonyms,
            prefixes,
            members,
            sets,
            forms,
        };
        let tokens = &checked.tokens;
        for (bit, sets) in tokens.sets.iter().enumerate() {
            let entries =
                builder.entries(checked, &checked.leaves(&Words::Union(sets.clone()), &[]));
            let words: Vec<_> = entries
                .iter()
                .filter_map(|entry| entry.first().copied())
                .collect();
            words
                .into_iter()
                .for_each(|word| builder.note(word, 1 << bit | traits::LISTED));
        }
        for (ending, words) in &tokens.contractions {
            let words = words.iter().map(|word| builder.word(word)).collect();
            builder.lexicon.contractions.push((ending.clone(), words));
        }
        builder
            .lexicon
            .contractions
            .sort_by(|(a, _), (b, _)| (b.len(), a).cmp(&(a.len(), b)));
        builder.synonyms = tokens
            .synonyms
            .iter()
            .map(|(key, main)| (builder.word(key), builder.word(main)))
            .collect();
        for (form, plain) in lemmas(checked, &mut builder.budget) {
            let (form, plain) = (builder.word(&form), builder.word(&plain));
            builder.lexicon.lemmas.insert(form, plain);
        }
        builder.lexicon.stemmer = tokens
            .stemmer
            .as_ref()
            .map(|language| language.node.clone());
        builder.lexicon.regexes = checked
            .regexes
            .iter()
            .cloned()
            .zip(column::FIRST_OF_WORDS..)
            .collect();
        let respelled = checked
            .spellings
            .iter()
            .filter(|&(&key, spelling)| checked.texts[key] != *spelling);
        builder.lexicon.spellings = respelled
            .map(|(&key, spelling)| (key as WordId, spelling.clone()))
            .collect();
        builder
    }

    fn word(&mut self, word: &str) -> WordId {
        self.words
            .get_index_of(word)
            .unwrap_or_else(|| self.words.insert_full(word.to_owned()).0) as WordId
    }

    fn note(&mut self, word: WordId, traits: u8) {
        *self.traits.entry(word).or_default() |= traits;
    }

    /// The column of the words that a regex matches.
    pub fn regex(&self, regex: usize) -> ColumnId {
        self.lexicon.regexes[regex].1
    }

    fn first_set(&self) -> ColumnId {
        column::FIRST_OF_WORDS + self.lexicon.regexes.len() as ColumnId
    }

    /// How many columns come straight from the tokens.
    pub fn columns(&self) -> ColumnId {
        self.first_set() + self.members.len() as ColumnId
    }

    fn entries(&mut self, checked: &Checked, leaves: &Leaves) -> Vec<&Vec<WordId>> {
        for &(literals, inflection) in leaves {
            if self.budget.is_exhausted() {
                return Vec::new();
            }
            if !self.forms.contains_key(&(literals, inflection)) {
                let rules = inflection.map(|inflection| simple_inflections(checked, inflection));
                let mut phrases = Vec::new();
                for phrase in checked.literals[literals]
                    .iter()
                    .map(|literal| checked.phrase(literal))
                {
                    let Some(rules) = &rules else {
                        phrases.push(phrase);
                        continue;
                    };
                    phrases.extend(
                        rules
                            .iter()
                            .map_while(|rule| inflect(rule, &phrase, &mut self.budget))
                            .flatten(),
                    );
                }
                let forms = phrases
                    .iter()
                    .map(|phrase| phrase.iter().map(|word| self.word(word)).collect())
                    .collect();
                self.forms.insert((literals, inflection), forms);
            }
        }
        leaves
            .iter()
            .flat_map(|leaf| &self.forms[leaf])
            .take_while(|form| self.budget.affords(form.len()))
            .collect()
    }

    /// Adds an entry of a set to the trie.
    fn prefix(&mut self, entry: &[WordId]) -> Prefix {
        self.note(entry[0], traits::LISTED);
        // A library's `markup` must not take a token away from a pack that looks for it.
        for word in entry {
            self.traits
                .entry(*word)
                .and_modify(|traits| *traits &= !traits::MARKUP);
        }
        entry[1..].iter().fold(entry[0], |shorter, &word| {
            LONGER | self.prefixes.insert_full((shorter, word)).0 as Prefix
        })
    }

    pub fn set(&mut self, checked: &Checked, words: &Words, extensions: &[&(usize, Words)]) -> Set {
        let leaves = checked.leaves(words, extensions);
        self.budget.affords(leaves.len());
        if let Some(known) = self.sets.get(&leaves) {
            return known.clone();
        }
        let entries: Vec<_> = self
            .entries(checked, &leaves)
            .into_iter()
            .filter(|entry| !entry.is_empty())
            .cloned()
            .collect();
        let mut by_length: BTreeMap<u32, Vec<Prefix>> = BTreeMap::new();
        entries.iter().for_each(|entry| {
            by_length
                .entry(entry.len() as u32)
                .or_default()
                .push(self.prefix(entry))
        });
        let set: Set = by_length
            .into_iter()
            .map(|(length, members)| (length, self.column_of(members)))
            .collect();
        self.sets.insert(leaves, set.clone());
        set
    }

    /// How many words and phrases a column has, unless it has one that nearly every frame holds.
    pub fn rare_members(&self, column: ColumnId) -> Option<usize> {
        let members = self
            .members
            .get_index(column.checked_sub(self.first_set())? as usize)?;
        let is_common = |&member: &Prefix| {
            let is_stopword = self
                .traits
                .get(&member)
                .is_some_and(|traits| traits & traits::STOPWORD != 0);
            member & LONGER == 0
                && (is_stopword || !self.words[member as usize].starts_with(char::is_alphanumeric))
        };
        (!members.iter().any(is_common)).then_some(members.len())
    }

    /// A column of all that these columns of sets have.
    pub fn union(&mut self, columns: &[ColumnId]) -> ColumnId {
        let first_set = self.first_set();
        let members = columns
            .iter()
            .flat_map(|column| &self.members[(column - first_set) as usize]);
        self.column_of(members.copied().collect())
    }

    fn column_of(&mut self, mut members: Vec<Prefix>) -> ColumnId {
        members.sort_unstable();
        members.dedup();
        self.first_set() + self.members.insert_full(members).0 as ColumnId
    }

    pub fn finish(self) -> Lexicon {
        let first_set = self.first_set();
        let mut lexicon = self.lexicon;
        for (id, text) in (0..).zip(&self.words) {
            let letters = Span::new(
                lexicon.letters.len() as u32,
                (lexicon.letters.len() + text.len()) as u32,
            );
            let traits = traits::MENTIONED | self.traits.get(&id).unwrap_or(&0);
            lexicon.words.push(Word {
                traits,
                ..Word::unlisted(id, letters)
            });
            lexicon.letters.push_str(text);
        }
        self.synonyms
            .iter()
            .for_each(|&(key, main)| lexicon.words[key as usize].synonym = main);
        Vocabulary::complete(&mut lexicon);

        // The columns of each word, and then of each longer prefix.
        let (mut regexes, words) = (RegexSet::new(&lexicon), lexicon.words.len());
        let mut columns: Vec<Vec<ColumnId>> = vec![Vec::new(); words + self.prefixes.len()];
        let starting = self
            .prefixes
            .iter()
            .filter(|(shorter, _)| shorter & LONGER == 0)
            .map(|&(word, _)| (word, column::STARTS_PHRASE));
        for (word, column) in starting.chain(
            self.prefixes
                .iter()
                .map(|&(_, word)| (word, column::CONTINUES_PHRASE)),
        ) {
            let known = &mut columns[word as usize];
            known.extend((known.last() != Some(&column)).then_some(column));
        }
        for (word, columns) in lexicon.words.iter().zip(&mut columns) {
            regexes.add_columns(&lexicon.letters[word.letters.range()], &lexicon, columns);
        }
        for (column, members) in (first_set..).zip(&self.members) {
            let place = |member: Prefix| {
                if member & LONGER == 0 {
                    member as usize
                } else {
                    words + (member & !LONGER) as usize
                }
            };
            members
                .iter()
                .for_each(|&member| columns[place(member)].push(column));
        }
        let mut classes = Interned::from_iter([None]);
        let ids: Vec<_> = columns
            .into_iter()
            .map(|columns| classes.insert_full(Some(columns)).0 as ClassId)
            .collect();
        lexicon
            .words
            .iter_mut()
            .zip(&ids)
            .for_each(|(word, &class)| word.class = class);
        lexicon.phrases = self
            .prefixes
            .into_iter()
            .zip((LONGER..).zip(ids[words..].iter().copied()))
            .collect();
        for columns in classes {
            let first = lexicon.memberships.len() as u32;
            lexicon.memberships.extend(columns.unwrap_or_default());
            lexicon
                .classes
                .push(Span::new(first, lexicon.memberships.len() as u32));
        }
        lexicon
    }
}
