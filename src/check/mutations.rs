//! `fuzz` blocks: the words with which the fuzzer changes items.

use super::Checker;
use crate::syntax::ast::{Setting, SettingValue};

const SETTINGS: [&str; 7] = [
    "names", "things", "filler", "same", "opposite", "cancel", "fixed",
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
            ("opposite", true) => {
                mutations.opposites.extend(
                    entries
                        .iter()
                        .flat_map(|a| others.iter().map(move |b| (a.clone(), b.clone()))),
                );
            }
            _ => self.bad_setting(&setting.name, &SETTINGS),
        }
    }
}
