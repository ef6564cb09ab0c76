//! Adds outcomes up to the figures of an evaluation.

mod tables;

use super::outcome::{Outcome, Trial};
use super::statistics::{Difference, Groups, Pairs, interval};
use crate::model::budget::Prices;
use crate::stream::{Status, Usage};
use crate::tools::report::ratio;
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// A tag with more values than these is an id of some kind, and slices nothing.
const MOST_TAG_VALUES: usize = 40;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub items: usize,
    /// The items that have a label and no error.
    pub labelled: usize,
    pub rules: usize,
    pub rules_right: usize,
    pub rules_wrong: usize,
    pub model: usize,
    pub model_right: usize,
    pub model_wrong: usize,
    pub unresolved: usize,
    pub guesses_right: usize,
    pub errors: usize,
    #[serde(flatten)]
    pub usage: Usage,
    pub invalid_replies: usize,
    pub repaired_replies: usize,
}

impl Tally {
    fn add(&mut self, outcome: &Outcome) {
        let [right, wrong] =
            [true, false].map(|value| usize::from(outcome.trial.right == Some(value)));
        self.items += 1;
        self.labelled += right + wrong;
        self.usage += outcome.trial.usage;
        self.invalid_replies += outcome.invalid;
        self.repaired_replies += outcome.repaired;
        match outcome.trial.status {
            Status::Rules => {
                (self.rules, self.rules_right, self.rules_wrong) = (
                    self.rules + 1,
                    self.rules_right + right,
                    self.rules_wrong + wrong,
                )
            }
            Status::Model => {
                (self.model, self.model_right, self.model_wrong) = (
                    self.model + 1,
                    self.model_right + right,
                    self.model_wrong + wrong,
                )
            }
            Status::Unresolved => {
                (self.unresolved, self.guesses_right) =
                    (self.unresolved + 1, self.guesses_right + right)
            }
            Status::Error => self.errors += 1,
        }
    }

    fn score(self, prices: Option<Prices>, interval: Option<[f64; 2]>) -> Score {
        let (right, cost) = (
            self.rules_right + self.model_right,
            prices.map(|prices| prices.of(self.usage)),
        );
        let rates = Rates {
            accuracy: ratio(right, self.labelled),
            interval,
            accuracy_with_guesses: ratio(right + self.guesses_right, self.labelled),
            determinism: ratio(self.rules, self.items),
            precision: ratio(self.rules_right, self.rules_right + self.rules_wrong),
            model_accuracy: ratio(self.model_right, self.model_right + self.model_wrong),
            recovery_rate: ratio(self.repaired_replies, self.invalid_replies),
            cost_per_correct: cost.filter(|_| right > 0).map(|cost| cost / right as f64),
        };
        Score {
            rates,
            tally: self,
            cost,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rates {
    /// An unresolved item counts as wrong.
    pub accuracy: Option<f64>,
    /// Of the accuracy, at 95%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    pub accuracy_with_guesses: Option<f64>,
    pub determinism: Option<f64>,
    /// The accuracy of the rules' answers.
    pub precision: Option<f64>,
    pub model_accuracy: Option<f64>,
    pub recovery_rate: Option<f64>,
    pub cost_per_correct: Option<f64>,
}

impl Rates {
    fn mean(scores: &IndexMap<String, Score>, interval: Option<[f64; 2]>) -> Self {
        let mean = |rate: fn(&Rates) -> Option<f64>| {
            let known: Vec<_> = scores
                .values()
                .filter_map(|score| rate(&score.rates))
                .collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        Self {
            accuracy: mean(|rates| rates.accuracy),
            interval,
            accuracy_with_guesses: mean(|rates| rates.accuracy_with_guesses),
            determinism: mean(|rates| rates.determinism),
            precision: mean(|rates| rates.precision),
            model_accuracy: mean(|rates| rates.model_accuracy),
            recovery_rate: mean(|rates| rates.recovery_rate),
            cost_per_correct: mean(|rates| rates.cost_per_correct),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Score {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(flatten)]
    pub tally: Tally,
    pub cost: Option<f64>,
}

/// The bare model comes before, and the scaffold after.
#[derive(Debug, Serialize)]
pub struct Baseline {
    #[serde(flatten)]
    pub total: Difference,
    pub corpora: IndexMap<String, Difference>,
    pub usage: Usage,
    /// On the items that are compared, as is the usage.
    pub tokens_saved: i64,
    /// On the items that the rules answered.
    pub routes_where_model_is_better: BTreeMap<String, Difference>,
}

/// The items that the scaffold and the bare model have not both run.
#[derive(Debug, Default, Serialize)]
pub struct LeftOut {
    pub unsent: usize,
    /// On which the bare model failed.
    pub failed: usize,
}

#[derive(Debug, Serialize)]
pub struct Ablation {
    pub without: String,
    #[serde(flatten)]
    pub effect: Difference,
    pub determinism: Option<f64>,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub total: Score,
    /// The mean over the corpora.
    #[serde(rename = "macro")]
    pub mean: Rates,
    pub corpora: IndexMap<String, Score>,
    pub routes: BTreeMap<String, Score>,
    pub tags: BTreeMap<String, BTreeMap<String, Score>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_of_baseline: Option<LeftOut>,
    /// The items that are unresolved because a request was not sent.
    pub unsent: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ablations: Vec<Ablation>,
}

impl Evaluation {
    /// Whether an item was an error, or the baseline has failed.
    pub fn has_failures(&self) -> bool {
        let has_failed = |left_out: &LeftOut| {
            left_out.failed > 0 || (left_out.unsent > 0 && self.baseline.is_none())
        };
        self.total.tally.errors > 0 || self.left_out_of_baseline.as_ref().is_some_and(has_failed)
    }
}

#[derive(Default)]
struct Corpus {
    tally: Tally,
    groups: Groups,
    baseline: Pairs,
}

#[derive(Default)]
pub struct Scorer {
    total: Corpus,
    corpora: IndexMap<String, Corpus>,
    routes: BTreeMap<String, (Tally, Pairs)>,
    tags: BTreeMap<String, BTreeMap<String, Tally>>,
    /// Of the bare model and of the scaffold, on the items that both have run.
    compared_usage: [Usage; 2],
    left_out: Option<LeftOut>,
    unsent: usize,
    /// With the number of items that the rules answered.
    ablations: Vec<(String, Pairs, usize, Usage)>,
}

impl Scorer {
    pub fn new(ablations: impl Iterator<Item = String>) -> Self {
        Self {
            ablations: ablations
                .map(|name| (name, Pairs::default(), 0, Usage::default()))
                .collect(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, outcome: &Outcome) {
        let (right, alone) = (
            outcome.trial.comparable(),
            outcome.baseline.as_ref().and_then(Trial::comparable),
        );
        self.unsent += usize::from(outcome.trial.unsent);
        for corpus in [
            &mut self.total,
            self.corpora.entry(outcome.corpus.clone()).or_default(),
        ] {
            corpus.tally.add(outcome);
            outcome
                .trial
                .strictly_right()
                .into_iter()
                .for_each(|right| corpus.groups.add(outcome.group, right.into()));
            corpus.baseline.add(outcome.group, alone, right);
        }
        let (tally, pairs) = self
            .routes
            .entry(outcome.route.clone().unwrap_or_else(|| "(none)".to_owned()))
            .or_default();
        tally.add(outcome);
        pairs.add(
            outcome.group,
            alone,
            right.filter(|_| outcome.trial.status == Status::Rules),
        );
        for (tag, value) in &outcome.tags {
            let values = self.tags.entry(tag.clone()).or_default();
            if values.len() <= MOST_TAG_VALUES {
                values.entry(value.clone()).or_default().add(outcome);
            }
        }
        if let Some(bare) = &outcome.baseline {
            let left_out = self.left_out.get_or_insert_default();
            if bare.status == Status::Error {
                left_out.failed += 1;
            } else if bare.unsent || outcome.trial.unsent {
                left_out.unsent += 1;
            } else if outcome.trial.status != Status::Error {
                self.compared_usage[0] += bare.usage;
                self.compared_usage[1] += outcome.trial.usage;
            }
        }
        for ((_, pairs, answered, usage), trial) in self.ablations.iter_mut().zip(&outcome.variants)
        {
            pairs.add(outcome.group, right, trial.comparable());
            *answered += usize::from(trial.status == Status::Rules);
            *usage += trial.usage;
        }
    }

    pub fn finish(self, prices: Option<Prices>) -> Evaluation {
        let scored = |corpus: &Corpus| corpus.tally.score(prices, interval([&corpus.groups]));
        let corpora = self
            .corpora
            .iter()
            .map(|(name, corpus)| (name.clone(), scored(corpus)))
            .collect();
        let tokens = |usage: Usage| (usage.tokens_in + usage.tokens_out) as i64;
        let routes = self
            .routes
            .iter()
            .filter_map(|(name, (_, pairs))| Some((name.clone(), pairs.difference()?)));
        let baseline = self.total.baseline.difference().map(|total| Baseline {
            total,
            corpora: self
                .corpora
                .iter()
                .filter_map(|(name, corpus)| Some((name.clone(), corpus.baseline.difference()?)))
                .collect(),
            usage: self.compared_usage[0],
            tokens_saved: tokens(self.compared_usage[0]) - tokens(self.compared_usage[1]),
            routes_where_model_is_better: routes
                .filter(|(_, effect)| effect.difference < 0.0)
                .collect(),
        });
        let ablation = |(without, pairs, answered, usage): (_, Pairs, _, _)| {
            Some(Ablation {
                without,
                effect: pairs.difference()?,
                determinism: ratio(answered, self.total.tally.items),
                usage,
            })
        };
        let plain = |(name, tally): (String, Tally)| (name, tally.score(prices, None));
        let tags = self
            .tags
            .into_iter()
            .filter(|(_, values)| values.len() <= MOST_TAG_VALUES);
        Evaluation {
            total: scored(&self.total),
            mean: Rates::mean(
                &corpora,
                interval(self.corpora.values().map(|corpus| &corpus.groups)),
            ),
            corpora,
            routes: self
                .routes
                .into_iter()
                .map(|(name, (tally, _))| plain((name, tally)))
                .collect(),
            tags: tags
                .map(|(tag, values)| (tag, values.into_iter().map(plain).collect()))
                .collect(),
            baseline,
            left_out_of_baseline: self.left_out,
            unsent: self.unsent,
            ablations: self.ablations.into_iter().filter_map(ablation).collect(),
        }
    }
}
