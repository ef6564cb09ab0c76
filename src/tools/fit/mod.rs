//! Finds the weights that a pack leaves to be fitted, and measures them on stories that they were not fitted on.
//!
//! [`examples`] finds where each way of deciding an item leads, [`train`] makes the right ways likely, [`file`] writes
//! the weights as rules, and [`calibrate`] picks a margin from the scores of the stories that were left out.

pub mod calibrate;
mod examples;
pub mod file;
mod report;
mod train;

use crate::corpus::{Item, Place, warn};
use crate::engine::Reason;
use crate::engine::value::Value;
use crate::interpreter::Executable;
use crate::stream::grading::Grader;
use crate::stream::{CorpusArguments, map_in_order};
use crate::tools::corpora::split::{assign, group_of};
use crate::tools::measure::outcome::corpus_of;
use crate::tools::share_out;
use anyhow::{Result, bail};
use examples::Examples;
use indexmap::IndexSet;
use report::FitReport;
use std::path::{Path, PathBuf};

pub struct Settings {
    pub folds: usize,
    pub penalty: f64,
    pub seed: u64,
    pub threads: usize,
}

/// The items of a corpus that have a label.
#[derive(Default)]
pub struct Labelled {
    items: Vec<Item>,
    /// For each item, the name of its corpus and the number of its group.
    corpora: Vec<String>,
    groups: Vec<usize>,
    /// For each item, how much its story counts in a fit.
    importance: Vec<f64>,
    pub errors: usize,
}

impl Labelled {
    /// `importance` names some of the corpora as they were given.
    pub fn read(corpus: &CorpusArguments, importance: &[(PathBuf, f64)]) -> Result<Self> {
        if let Some((stray, _)) = importance
            .iter()
            .find(|(path, _)| !corpus.paths.contains(path))
        {
            bail!(
                "--importance names {}, which is not one of the corpora",
                stray.display()
            );
        }
        let importance_of = |place: &Place| {
            let stated = importance
                .iter()
                .rfind(|(path, _)| Path::new(&*place.file).starts_with(path));
            stated.map_or(1.0, |&(_, amount)| amount)
        };
        let (mut labelled, mut groups) = (Self::default(), IndexSet::new());
        let new_worker = || {
            |loaded, place: &Place| {
                (
                    loaded,
                    corpus_of(place, &corpus.paths),
                    importance_of(place),
                )
            }
        };
        map_in_order(corpus, new_worker, |batch| {
            for (loaded, name, importance) in batch {
                match loaded {
                    Ok(
                        item @ Item {
                            answer: Some(_), ..
                        },
                    ) => {
                        let (group, _) = groups.insert_full(group_of(&item).to_owned());
                        labelled.groups.push(group);
                        labelled.corpora.push(name);
                        labelled.importance.push(importance);
                        labelled.items.push(item);
                    }
                    Ok(_) => {}
                    Err(bad) => {
                        labelled.errors += 1;
                        warn(format_args!("{}", bad.problem));
                    }
                }
            }
            Ok(())
        })?;
        Ok(labelled)
    }
}

/// What the rules make of a labelled item.
#[derive(Clone, Default)]
struct Score {
    route: Option<usize>,
    /// Of the answer, or else the guess.
    is_right: bool,
    is_answered: bool,
    /// Whether nothing but a margin can hold the answer back.
    may_answer: bool,
    margin: Option<Value>,
}

fn score(program: &Executable, items: &[&Item], threads: usize) -> Vec<Score> {
    let grader = &Grader::new(&program.tables.lexicon);
    share_out(items, threads, || {
        let mut solver = program.solver();
        move |item: &&Item| {
            let verdict = solver.solve(item.texts());
            verdict.map_or(Score::default(), |verdict| {
                let choice = verdict.choice.as_ref().map(|it| it.text(&item.options));
                Score {
                    route: verdict.route,
                    is_right: grader.is_right(item, choice) == Some(true),
                    is_answered: verdict.reason.is_none(),
                    may_answer: verdict
                        .reason
                        .is_none_or(|it| it.cause == Reason::LOW_MARGIN),
                    margin: verdict.margin,
                }
            })
        }
    })
}

/// Scores each item with weights that were fitted without its group.
fn cross_validate(
    program: &mut Executable,
    labelled: &Labelled,
    examples: &Examples,
    settings: &Settings,
) -> Result<Vec<Score>> {
    if examples.groups() < settings.folds {
        bail!(
            "{} folds need as many stories on which a fitted weight bears, and there are {}",
            settings.folds,
            examples.groups()
        );
    }
    let parts = assign(&labelled.items, &vec![1.0; settings.folds], settings.seed);
    let folds: Vec<_> = (0..settings.folds).collect();
    let fitted = share_out(&folds, settings.threads, || {
        |&fold: &usize| train::train(examples, |item| parts[item] != fold, settings.penalty)
    });
    let mut scores = vec![Score::default(); parts.len()];
    for (fold, values) in fitted.iter().enumerate() {
        examples.install(values, program.weights_mut());
        let left_out = || (0..parts.len()).filter(|&item| parts[item] == fold);
        let items: Vec<_> = left_out().map(|item| &labelled.items[item]).collect();
        for (item, score) in left_out().zip(score(program, &items, settings.threads)) {
            scores[item] = score;
        }
    }
    Ok(scores)
}

/// The cross-validated figures, and a rule file with the weights that all the items give.
pub fn fit(
    program: &mut Executable,
    labelled: &Labelled,
    settings: &Settings,
) -> Result<(FitReport, String)> {
    if program.tables.weights.is_empty() {
        bail!(
            "the rules leave nothing to fit; name a weight in a `weigh`, as in `fitted overlap for o if …;`"
        );
    }
    let examples = Examples::gather(program, labelled, settings.threads);
    let scores = cross_validate(program, labelled, &examples, settings)?;
    let values = train::train(&examples, |_| true, settings.penalty);
    examples.install(&values, program.weights_mut());
    let weights = file::blocks(program, &examples)?;
    let report = FitReport::new(labelled, &scores, &examples, settings, &values);
    let text = file::text(&weights, examples.groups(), settings);
    Ok((report, text))
}
