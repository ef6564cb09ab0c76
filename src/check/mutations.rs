//! `fuzz` blocks: the words with which the fuzzer changes items.

use super::Checker;
use crate::syntax::ast::{Setting, SettingValue};

const SETTINGS: [&str; 13] = [
    "names",
    "things",
    "filler",
    "same",
    "opposite",
    "cancel",
    "fixed",
    "determiners",
    "verbs",
    "adverbs",
    "events",
    "reword",
    "deny",
];

impl<'a> Checker<'a> {
    pub(super) fn fuzz_setting(&mut self, setting: &'a Setting) {
        let SettingValue::Words(words) = &setting.value else {
            return self.bad_setting(&setting.name, &SETTINGS);
        };
        let (words, others) = (
            self.words(words),
            setting.other.as_ref().map(|words| self.words(words)),
        );
        let [entries, others] = [Some(&words), others.as_ref()].map(|words| {
            words
                .iter()
                .flat_map(|words| self.out.entries(words))
                .cloned()
                .collect::<Vec<_>>()
        });
        if !self.charge(entries.len() * (1 + others.len()), setting.name.at) {
            return;
        }
        let mutations = &mut self.out.mutations;
        match (setting.name.as_str(), setting.other.is_some()) {
            ("names", false) => mutations.names.extend(entries),
            ("things", false) => mutations.things.extend(entries),
            ("filler", false) => mutations.fillers.extend(entries),
            ("same", false) => mutations.same.push(entries),
            ("cancel", false) => mutations.cancellers.extend(entries),
            ("fixed", false) => self.out.fixed_words.push(words),
            ("determiners", false) => mutations.determiners.extend(entries),
            ("verbs", false) => self.out.verb_words.push(words),
            ("adverbs", false) => mutations.adverbs.extend(entries),
            ("events", false) => mutations.events.extend(entries),
            ("opposite", true) => mutations.opposites.extend(pairs(&entries, &others)),
            ("reword", true) => mutations.rewordings.extend(pairs(&entries, &others)),
            ("deny", true) => mutations.denials.extend(pairs(&entries, &others)),
            _ => self.bad_setting(&setting.name, &SETTINGS),
        }
    }
}

fn pairs<'a>(
    left: &'a [String],
    right: &'a [String],
) -> impl Iterator<Item = (String, String)> + 'a {
    left.iter()
        .flat_map(move |a| right.iter().map(move |b| (a.clone(), b.clone())))
}
