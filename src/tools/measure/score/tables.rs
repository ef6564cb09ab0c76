//! Lays the figures of an evaluation out as tables.

use super::{Ablation, Baseline, Evaluation, LeftOut, Rates, Score, Tally};
use crate::stream::Usage;
use crate::tools::measure::statistics::Difference;
use crate::tools::report::{counted, share, table};
use std::fmt;

/// A table's header and rows. The first column names each row.
pub type Section = (Vec<&'static str>, Vec<Vec<String>>);

fn accuracy_row(name: &str, rates: &Rates, tally: Option<&Tally>) -> Vec<String> {
    let count = |count: fn(&Tally) -> usize| {
        tally
            .map(|tally| count(tally).to_string())
            .unwrap_or_default()
    };
    let interval = rates
        .interval
        .map(|[low, high]| format!("{low:.3} to {high:.3}"));
    let start = [
        name.to_owned(),
        count(|tally| tally.items),
        share(rates.accuracy),
    ]
    .into_iter()
    .chain(interval);
    start
        .chain(
            [
                rates.accuracy_with_guesses,
                rates.determinism,
                rates.precision,
            ]
            .map(share),
        )
        .chain([
            count(|tally| tally.rules),
            count(|tally| tally.rules_right),
            count(|tally| tally.rules_wrong),
        ])
        .collect()
}

fn model_row(name: &str, rates: &Rates, tally: &Tally) -> Vec<String> {
    let Usage {
        calls,
        tokens_in,
        tokens_out,
    } = tally.usage;
    let cost = rates
        .cost_per_correct
        .map_or("-".to_owned(), |cost| format!("{cost:.6}"));
    let counts = [calls, tokens_in, tokens_out].map(|count| count.to_string());
    [
        name.to_owned(),
        tally.model.to_string(),
        share(rates.model_accuracy),
    ]
    .into_iter()
    .chain(counts)
    .chain([cost, share(rates.recovery_rate)])
    .collect()
}

fn paired_rows<'a>(
    differences: impl IntoIterator<Item = (&'a String, &'a Difference)>,
) -> Vec<Vec<String>> {
    let row = |(name, effect): (&String, &Difference)| {
        [
            vec![
                name.clone(),
                share(Some(effect.accuracy_before)),
                share(Some(effect.accuracy_after)),
            ],
            effect.cells(),
        ]
        .concat()
    };
    differences.into_iter().map(row).collect()
}

impl Evaluation {
    /// The tables about whole corpora.
    fn headline(&self) -> Vec<Section> {
        let several = self.corpora.len() > 1;
        let mut corpora: Vec<_> = self
            .corpora
            .iter()
            .map(|(name, score)| accuracy_row(name, &score.rates, Some(&score.tally)))
            .collect();
        corpora.extend(several.then(|| accuracy_row("macro average", &self.mean, None)));
        let header = vec![
            "corpus",
            "items",
            "accuracy",
            "95% interval",
            "with guesses",
            "determinism",
            "precision",
            "answered",
            "right",
            "wrong",
        ];
        // A corpus without labels has no interval.
        corpora
            .iter_mut()
            .filter(|row| row.len() < header.len())
            .for_each(|row| row.insert(3, share(None)));
        let mut sections = vec![(header, corpora)];
        if self.total.tally.usage.calls > 0 {
            let rows = self
                .corpora
                .iter()
                .map(|(name, score)| model_row(name, &score.rates, &score.tally));
            let rows = rows
                .chain(several.then(|| {
                    model_row("macro average, and totals", &self.mean, &self.total.tally)
                }));
            sections.push((
                vec![
                    "model on",
                    "answers",
                    "accuracy",
                    "calls",
                    "tokens in",
                    "tokens out",
                    "cost per right answer",
                    "recovery",
                ],
                rows.collect(),
            ));
        }
        if let Some(baseline) = &self.baseline {
            let header =
                |title, after| [&[title, "bare model", after][..], &Difference::HEADER].concat();
            let all = "all".to_owned();
            sections.push((
                header("baseline on", "scaffold"),
                paired_rows(
                    baseline
                        .corpora
                        .iter()
                        .chain(several.then_some((&all, &baseline.total))),
                ),
            ));
            sections.push((
                header("model beats route", "rules"),
                paired_rows(&baseline.routes_where_model_is_better),
            ));
        }
        let ablation = |Ablation {
                            without,
                            effect,
                            determinism,
                            usage,
                        }: &Ablation| {
            [
                vec![
                    without.clone(),
                    share(Some(effect.accuracy_after)),
                    share(*determinism),
                    usage.calls.to_string(),
                ],
                effect.cells(),
            ]
            .concat()
        };
        sections.push((
            [
                &["without", "accuracy", "determinism", "calls"][..],
                &Difference::HEADER,
            ]
            .concat(),
            self.ablations.iter().map(ablation).collect(),
        ));
        sections
    }

    /// The tables that have rows.
    pub fn sections(&self) -> Vec<Section> {
        let header = |title| {
            vec![
                title,
                "items",
                "accuracy",
                "with guesses",
                "determinism",
                "precision",
                "answered",
                "right",
                "wrong",
            ]
        };
        let row = |name: &str, score: &Score| accuracy_row(name, &score.rates, Some(&score.tally));
        let tags = self.tags.iter().flat_map(|(tag, values)| {
            values
                .iter()
                .map(move |(value, score)| row(&format!("{tag}={value}"), score))
        });
        let slices = [
            (
                header("route"),
                self.routes
                    .iter()
                    .map(|(name, score)| row(name, score))
                    .collect(),
            ),
            (header("tag"), tags.collect()),
        ];
        self.headline()
            .into_iter()
            .chain(slices)
            .filter(|(_, rows)| !rows.is_empty())
            .collect()
    }

    /// What the tables leave unsaid.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(Baseline {
            usage,
            tokens_saved,
            ..
        }) = &self.baseline
        {
            notes.push(format!(
                "The scaffold saved {tokens_saved} of the bare model's {} tokens.",
                usage.tokens_in + usage.tokens_out
            ));
        }
        if let Some(&LeftOut { unsent, failed }) = self
            .left_out_of_baseline
            .as_ref()
            .filter(|it| it.unsent + it.failed > 0)
        {
            notes.push(format!(
                "The baseline compares {}. Left out: {unsent} that one side did not send, and {failed} on which the bare model failed.",
                counted(self.baseline.as_ref().map_or(0, |baseline| baseline.total.items), "item")
            ));
        }
        if self.unsent > 0 {
            notes.push(format!(
                "Unresolved, and so wrong in the accuracies: {} not sent to the model.",
                counted(self.unsent, "item")
            ));
        }
        let Tally {
            items,
            labelled,
            errors,
            ..
        } = self.total.tally;
        if labelled < items || items == 0 {
            let unlabelled = counted(items - labelled - errors, "item");
            notes.push(format!(
                "Not in the accuracies: {} and {unlabelled} without a label.",
                counted(errors, "error")
            ));
        }
        notes
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tables: Vec<_> = self
            .sections()
            .into_iter()
            .map(|(header, rows)| table(&header, 1, rows))
            .collect();
        write!(out, "{}", tables.join("\n"))?;
        self.notes()
            .iter()
            .try_for_each(|note| writeln!(out, "\n{note}"))
    }
}
