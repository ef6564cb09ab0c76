//! Makes the cases: one change of each kind to an answered item.

use super::case::{Case, Mutation, Version, has_word, occurrences, replace_word};
use super::reading::Reading;
use super::reword::reword;
use super::{Words, layout};
use crate::corpus::Item;
use crate::engine::text::split_words;
use crate::tools::author::explain::Grounds;
use crate::tools::report::excerpt;
use fastrand::Rng;
use std::ops::Range;

/// How many other stories are looked at for one that has nothing to do with the question.
const STORIES_TRIED: usize = 20;

pub struct Mutator<'a> {
    pub item: &'a Version,
    pub answer: &'a str,
    pub reading: &'a Reading,
    pub grounds: &'a Grounds,
    pub words: &'a Words,
    pub corpus: &'a [Item],
    pub random: &'a mut Rng,
}

impl<'a> Mutator<'a> {
    /// `None` if the item offers no place for this mutation.
    pub fn case(&mut self, mutation: Mutation) -> Option<Case> {
        let (item, reading, declared) = (self.item, self.reading, &self.words.declared);
        let pair = |text: &String| [text.clone(), text.clone()];
        let mut case = Case {
            mutation,
            change: String::new(),
            story: reading.pieces.iter().map(pair).collect(),
            question: pair(&item.question),
            options: item.options.iter().map(pair).collect(),
            replaced: Vec::new(),
        };
        let change = match mutation {
            Mutation::RenamePerson => {
                self.rename(&mut case, reading.names.iter(), &declared.names)?
            }
            Mutation::RenameThing => {
                let change = self.rename(&mut case, reading.things.iter(), &declared.things)?;
                let [from, to] = case.replaced.first()?.clone();
                let groups = declared.same.iter().filter(|group| group.contains(&from));
                for synonym in groups.flatten() {
                    case.edit_all(|text| replace_word(text, synonym, &to));
                    case.replaced.push([synonym.clone(), to.clone()]);
                }
                change
            }
            Mutation::ReorderOptions => {
                (item.options.len() > 1).then(|| "the options are reversed".to_owned())?
            }
            Mutation::InsertFiller => self.insert_filler(&mut case)?,
            Mutation::SwapSynonym => self.swap_synonym(&mut case)?,
            Mutation::Respace => layout::respace(&mut case, self.random),
            Mutation::AddMarkup => layout::add_markup(&mut case, reading, self.random)?,
            Mutation::BreakLines => layout::break_lines(&mut case, self.random),
            Mutation::InsertAdverb => self.qualify_verb(&mut case, &declared.adverbs)?,
            Mutation::RewordQuestion => {
                let forms = declared.rewordings.iter();
                case = self.pick(forms.filter_map(|forms| reword(&case, forms)))?;
                format!("the question becomes \"{}\"", case.question[1])
            }
            Mutation::ReplaceEvent => self.replace_event(&mut case)?,
            Mutation::DenyPremise => {
                self.swap_in_question(&mut case, declared.denials.iter().map(|(a, b)| (a, b)))?
            }
            Mutation::SwapOpposite => {
                let pairs = declared
                    .opposites
                    .iter()
                    .flat_map(|(a, b)| [(a, b), (b, a)]);
                self.swap_in_question(&mut case, pairs)?
            }
            Mutation::RemoveAnswer => self.remove_answer(&mut case)?,
            Mutation::CancelEvent => self.qualify_verb(&mut case, &declared.cancellers)?,
            Mutation::RemoveStory => replace_story(&mut case, "", "the story is removed"),
            Mutation::ReplaceStory => {
                replace_story(&mut case, self.unrelated_story()?, "the story is replaced")
            }
        };
        case.change = change;
        let is_changed = case
            .story
            .iter()
            .chain([&case.question])
            .chain(&case.options)
            .any(|[before, after]| before != after);
        (is_changed || mutation == Mutation::ReorderOptions).then_some(case)
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.random.choice(choices.into_iter().collect::<Vec<_>>())
    }

    fn mentions(&self, words: &str) -> bool {
        let Version {
            story,
            question,
            options,
        } = self.item;
        [story, question]
            .into_iter()
            .chain(options)
            .any(|text| has_word(text, words))
    }

    fn unmentioned(&self, choices: &'a [String]) -> Vec<&'a String> {
        choices
            .iter()
            .filter(|choice| !self.mentions(choice))
            .collect()
    }

    fn rename<'w>(
        &mut self,
        case: &mut Case,
        old: impl Iterator<Item = &'w String>,
        new: &'a [String],
    ) -> Option<String> {
        let mut new = self.unmentioned(new);
        new.retain(|word| self.words.declared.unsure.binary_search(word).is_err());
        let (from, to) = (self.pick(old)?, self.pick(new)?);
        case.edit_all(|text| replace_word(text, from, to));
        case.replaced.push([from.clone(), to.clone()]);
        Some(format!("{from} becomes {to}"))
    }

    /// The new word is one that the item lacks, which leads toward alternatives that have not fired.
    fn swap_synonym(&mut self, case: &mut Case) -> Option<String> {
        let declared = &self.words.declared;
        let same = declared
            .same
            .iter()
            .flat_map(|group| group.iter().map(move |words| (words, group)));
        let alike = self
            .reading
            .swappable
            .iter()
            .map(|word| (word, &declared.alike[self.words.alike[word]]));
        let (from, group) = self.pick(
            same.filter(|(words, _)| self.mentions(words))
                .chain(alike)
                .collect::<Vec<_>>(),
        )?;
        self.rename(case, std::iter::once(from), group)
    }

    /// One of some sentences that shares no word of substance with the item.
    fn irrelevant(&mut self, sentences: &'a [String]) -> Option<&'a String> {
        let is_content = |word: &String| {
            word.starts_with(char::is_alphabetic) && !self.words.fixed.contains(word)
        };
        let is_irrelevant = |sentence: &&String| {
            !split_words(sentence)
                .iter()
                .any(|word| is_content(word) && self.mentions(word))
        };
        self.pick(sentences.iter().filter(is_irrelevant).collect::<Vec<_>>())
    }

    fn insert_filler(&mut self, case: &mut Case) -> Option<String> {
        let filler = self.irrelevant(&self.words.declared.fillers)?;
        let place = self.random.usize(..=case.story.len());
        let by_lines = case.story[place
            .saturating_sub(1)
            .min(case.story.len().saturating_sub(2))][0]
            .ends_with('\n');
        // A sentence without its full stop ends only at a line break.
        let blank = if by_lines || place == case.story.len() {
            "\n"
        } else {
            " "
        };
        let text = if place == case.story.len() {
            format!("{blank}{filler}")
        } else {
            format!("{filler}{blank}")
        };
        case.story.insert(place, [String::new(), text]);
        Some(format!("\"{filler}\" is inserted"))
    }

    /// Replaces the first of some pair with its second.
    fn swap_in_question(
        &mut self,
        case: &mut Case,
        pairs: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Option<String> {
        // A word that an option has too may only quote that option.
        let is_quoted = |words: &str| {
            self.item
                .options
                .iter()
                .any(|option| has_word(option, words))
        };
        let once =
            |words: &str| occurrences(&self.item.question, words).count() == 1 && !is_quoted(words);
        let (from, to) = self.pick(
            pairs
                .filter(|(from, to)| once(from) && !has_word(&self.item.question, to))
                .collect::<Vec<_>>(),
        )?;
        case.question[1] = replace_word(&self.item.question, from, to);
        Some(format!("{from} becomes {to} in the question"))
    }

    /// Something that the story never names takes its place, so that the answer can wrongly stay there.
    fn remove_answer(&mut self, case: &mut Case) -> Option<String> {
        let decoy = self.pick(self.unmentioned(&self.words.declared.things))?;
        case.options
            .iter_mut()
            .find(|[before, _]| before == self.answer)?[1] = decoy.clone();
        Some(format!(
            "the option \"{}\" becomes \"{decoy}\"",
            excerpt(self.answer)
        ))
    }

    /// Puts one of some words before a verb that the proof rests on.
    fn qualify_verb(&mut self, case: &mut Case, words: &'a [String]) -> Option<String> {
        let (grounds, reading) = (self.grounds, self.reading);
        let (story, declared) = (&self.item.story, &self.words.declared.verbs);
        let is_declared = |verb: &Range<usize>| {
            declared.is_empty()
                || declared
                    .binary_search(&story[verb.clone()].to_owned())
                    .is_ok()
        };
        // A mark may be on any word, or on a whole clause.
        let verbs = grounds.found.iter().filter_map(|ground| {
            let mut verbs = reading.verbs.iter();
            verbs.find(|verb| {
                ground.head.contains(&verb.start) && (ground.extracted || is_declared(verb))
            })
        });
        let verb = self.pick(verbs.filter(|verb| !grounds.cancelled.contains(verb)))?;
        let word = self.pick(words)?;
        case.insert_word(verb.start, word);
        let verb = &self.item.story[verb.clone()];
        case.replaced
            .push([verb.to_owned(), format!("{word} {verb}")]);
        Some(format!("\"{verb}\" becomes \"{word} {verb}\""))
    }

    fn replace_event(&mut self, case: &mut Case) -> Option<String> {
        let event = self.irrelevant(&self.words.declared.events)?;
        let mut offset = self.pick(&self.grounds.found)?.head.start;
        let [before, after] = case.story.iter_mut().find(|[before, _]| {
            let is_inside = offset < before.len();
            offset = offset.saturating_sub(before.len());
            is_inside
        })?;
        let sentence = before.trim_end();
        *after = format!("{event}{}", &before[sentence.len()..]);
        Some(format!("\"{}\" becomes \"{event}\"", excerpt(sentence)))
    }

    fn unrelated_story(&mut self) -> Option<&'a str> {
        let topics = Some(&self.reading.topics).filter(|topics| !topics.is_empty())?;
        let mut stories = (0..STORIES_TRIED).map(|_| {
            self.corpus[self.random.usize(..self.corpus.len())]
                .story
                .as_str()
        });
        stories.find(|story| !topics.iter().any(|topic| has_word(story, topic)))
    }
}

fn replace_story(case: &mut Case, story: &str, change: &str) -> String {
    case.story.iter_mut().for_each(|[_, after]| after.clear());
    case.story.extend(
        story
            .split_inclusive(['.', '\n'])
            .map(|piece| [String::new(), piece.to_owned()]),
    );
    change.to_owned()
}
