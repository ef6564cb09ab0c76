//! Makes the cases: one change of each kind to an answered item.

use super::Words;
use super::case::{Case, Mutation, Version, has_word, occurrences, replace_word};
use super::reading::Reading;
use crate::corpus::Item;
use crate::engine::text::split_words;
use crate::tools::author::explain::Grounds;
use crate::tools::report::excerpt;
use fastrand::Rng;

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
            replaced: None,
        };
        case.change = match mutation {
            Mutation::RenamePerson => {
                self.rename(&mut case, reading.names.iter(), &declared.names)?
            }
            Mutation::RenameThing => {
                self.rename(&mut case, reading.things.iter(), &declared.things)?
            }
            Mutation::ReorderOptions => {
                (item.options.len() > 1).then(|| "the options are reversed".to_owned())?
            }
            Mutation::InsertFiller => self.insert_filler(&mut case)?,
            Mutation::SwapSynonym => self.swap_synonym(&mut case)?,
            Mutation::Respace => self.respace(&mut case),
            Mutation::SwapOpposite => self.swap_opposite(&mut case)?,
            Mutation::RemoveAnswer => self.remove_answer(&mut case)?,
            Mutation::CancelEvent => self.cancel_event(&mut case)?,
            Mutation::RemoveStory => replace_story(&mut case, "", "the story is removed"),
            Mutation::ReplaceStory => {
                replace_story(&mut case, self.unrelated_story()?, "the story is replaced")
            }
        };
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
        case.replaced = Some([from.clone(), to.clone()]);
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

    fn insert_filler(&mut self, case: &mut Case) -> Option<String> {
        let is_content = |word: &String| {
            word.starts_with(char::is_alphabetic) && !self.words.fixed.contains(word)
        };
        let is_irrelevant = |filler: &&String| {
            !split_words(filler)
                .iter()
                .any(|word| is_content(word) && self.mentions(word))
        };
        let filler = self.pick(
            self.words
                .declared
                .fillers
                .iter()
                .filter(is_irrelevant)
                .collect::<Vec<_>>(),
        )?;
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

    fn respace(&mut self, case: &mut Case) -> String {
        type Edit = fn(&str) -> String;
        let edits: [(&str, Edit); 6] = [
            ("spaces are doubled", |text| text.replace(' ', "  ")),
            ("spaces do not break", |text| text.replace(' ', "\u{a0}")),
            ("lines end in a space and CRLF", |text| {
                text.replace("\r\n", "\n").replace('\n', " \r\n")
            }),
            ("apostrophes are curly", |text| text.replace('\'', "’")),
            ("a space stands before commas and question marks", |text| {
                text.replace(", ", " , ").replace('?', " ?")
            }),
            ("sentences end in exclamation marks", |text| {
                match text.trim_end().strip_suffix('.') {
                    Some(rest) => format!("{rest}!{}", &text[rest.len() + 1..]),
                    None => text.to_owned(),
                }
            }),
        ];
        let (change, edit) = edits[self.random.usize(..edits.len())];
        case.edit_all(edit);
        change.to_owned()
    }

    fn swap_opposite(&mut self, case: &mut Case) -> Option<String> {
        let pairs = self
            .words
            .declared
            .opposites
            .iter()
            .flat_map(|(a, b)| [(a, b), (b, a)]);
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

    fn cancel_event(&mut self, case: &mut Case) -> Option<String> {
        let (grounds, reading) = (self.grounds, self.reading);
        let verbs = grounds.found.iter().filter_map(|ground| {
            reading
                .verbs
                .iter()
                .find(|verb| ground.head.contains(&verb.start))
        });
        let verb = self.pick(verbs.filter(|verb| !grounds.cancelled.contains(verb)))?;
        let (canceller, mut offset) = (self.pick(&self.words.declared.cancellers)?, verb.start);
        for [before, after] in &mut case.story {
            match offset.checked_sub(before.len()) {
                Some(further) => offset = further,
                None => {
                    after.insert_str(offset, &format!("{canceller} "));
                    break;
                }
            }
        }
        let verb = &self.item.story[verb.clone()];
        case.replaced = Some([verb.to_owned(), format!("{canceller} {verb}")]);
        Some(format!("\"{verb}\" becomes \"{canceller} {verb}\""))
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
