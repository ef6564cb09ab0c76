//! How fitted weights do on the stories that were left out of the fit.

use super::examples::Examples;
use super::{Labelled, Score, Settings};
use crate::tools::measure::statistics::{Groups, interval};
use crate::tools::report::{ratio, share, table};
use indexmap::IndexMap;
use serde::Serialize;
use std::fmt;

/// A tag with more values than these is too fine to report by.
const MOST_VALUES: usize = 40;

#[derive(Serialize)]
pub struct Figures {
    pub items: usize,
    pub accuracy_with_guesses: Option<f64>,
    /// The 95% interval of that, over groups.
    pub interval: Option<[f64; 2]>,
    pub determinism: Option<f64>,
    pub precision: Option<f64>,
}

impl Figures {
    fn of(items: &[usize], labelled: &Labelled, scores: &[Score]) -> Self {
        let count =
            |holds: fn(&Score) -> bool| items.iter().filter(|&&it| holds(&scores[it])).count();
        let mut groups = Groups::default();
        for &item in items {
            groups.add(labelled.groups[item] as u64, scores[item].is_right.into());
        }
        let answered = count(|score| score.is_answered);
        Self {
            items: items.len(),
            accuracy_with_guesses: ratio(count(|score| score.is_right), items.len()),
            interval: interval([&groups]),
            determinism: ratio(answered, items.len()),
            precision: ratio(count(|score| score.is_answered && score.is_right), answered),
        }
    }

    fn row(&self, name: &str) -> Vec<String> {
        let interval = self
            .interval
            .map(|[low, high]| format!("{low:.3}–{high:.3}"));
        vec![
            name.to_owned(),
            self.items.to_string(),
            share(self.accuracy_with_guesses),
            interval.unwrap_or_default(),
            share(self.determinism),
            share(self.precision),
        ]
    }
}

#[derive(Serialize)]
pub struct FitReport {
    pub folds: usize,
    /// Those on which a fitted weight bears.
    pub stories: usize,
    /// How many are not zero.
    pub weights: usize,
    #[serde(flatten)]
    pub total: Figures,
    pub by_corpus: IndexMap<String, Figures>,
    /// By `tag=value`.
    pub by_tag: IndexMap<String, Figures>,
}

impl FitReport {
    pub(super) fn new(
        labelled: &Labelled,
        scores: &[Score],
        examples: &Examples,
        settings: &Settings,
        values: &[f64],
    ) -> Self {
        let mut corpora: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut tags: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
        for (number, (item, corpus)) in labelled.items.iter().zip(&labelled.corpora).enumerate() {
            corpora.entry(corpus.clone()).or_default().push(number);
            for (tag, value) in &item.tags {
                let values = tags.entry(tag).or_default();
                values
                    .entry(format!("{tag}={value}"))
                    .or_default()
                    .push(number);
            }
        }
        let figures =
            |(name, items): (String, Vec<_>)| (name, Figures::of(&items, labelled, scores));
        let tags = tags
            .into_values()
            .filter(|values| values.len() <= MOST_VALUES);
        Self {
            folds: settings.folds,
            stories: examples.groups(),
            weights: values.iter().filter(|&&value| value != 0.0).count(),
            total: Figures::of(&Vec::from_iter(0..scores.len()), labelled, scores),
            by_corpus: corpora.into_iter().map(figures).collect(),
            by_tag: tags.flatten().map(figures).collect(),
        }
    }
}

impl fmt::Display for FitReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts = self.by_corpus.iter().chain(&self.by_tag);
        let rows = parts.map(|(name, figures)| figures.row(name));
        let header = [
            "",
            "items",
            "with guesses",
            "95% interval",
            "determinism",
            "precision",
        ];
        writeln!(
            out,
            "{}",
            table(&header, 1, rows.chain([self.total.row("all")]))
        )?;
        writeln!(
            out,
            "Each story was scored with weights from the other {} of {} folds. All {} stories give {} weights.",
            self.folds - 1,
            self.folds,
            self.stories,
            self.weights
        )
    }
}
