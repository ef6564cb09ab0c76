//! Runs a program, and whatever it is to be compared with, over corpora.

use super::ablation::Variant;
use super::outcome::{Detail, Outcome, Trial, corpus_of};
use super::score::{Evaluation, Scorer};
use crate::corpus::{Place, warn};
use crate::engine::Solver;
use crate::interpreter::Executable;
use crate::model::budget::Prices;
use crate::model::client::Fatal;
use crate::model::consult::{Model, Techniques};
use crate::model::progress::Progress;
use crate::stream::{CorpusArguments, Loaded, Pace, ResultLine, Status, map_at_pace, solve_record};
use crate::tools::author::explain::Explainer;
use crate::tools::grading::Grader;
use anyhow::Result;

const MOST_ERRORS_NAMED: usize = 20;

pub struct Plan<'a> {
    pub program: &'a Executable,
    pub model: Option<&'a Model>,
    pub baseline: bool,
    pub variants: &'a [Variant],
    pub keep_outcomes: bool,
    pub keep_details: bool,
}

/// One thread's share of a plan.
pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    grader: Grader,
    solver: Solver<'a>,
    variants: Vec<Solver<'a>>,
    explainer: Option<Explainer<'a>>,
}

impl<'a> Plan<'a> {
    pub fn worker(&'a self) -> Worker<'a> {
        Worker {
            plan: self,
            grader: Grader::new(&self.program.tables.lexicon),
            solver: self.program.solver(),
            variants: self
                .variants
                .iter()
                .map(|variant| variant.program.solver())
                .collect(),
            explainer: self.keep_details.then(|| Explainer::new(self.program)),
        }
    }

    pub fn run(
        &self,
        corpus: &CorpusArguments,
        pace: Pace,
        prices: Option<Prices>,
    ) -> Result<(Evaluation, Vec<Outcome>)> {
        let new_worker = || {
            let mut worker = self.worker();
            move |loaded, place: &Place| {
                worker.outcome(loaded, place, corpus_of(place, &corpus.paths))
            }
        };
        let mut scorer = Scorer::new(self.variants.iter().map(|variant| variant.name.clone()));
        let (progress, mut kept, mut errors, mut fatal) =
            (Progress::new(corpus, true), Vec::new(), 0, None);
        let finished = map_at_pace(corpus, pace, new_worker, |outcomes| {
            for outcome in outcomes {
                let outcome =
                    outcome.map_err(|stop| std::io::Error::other(fatal.insert(stop).clone()))?;
                errors += usize::from(outcome.trial.status == Status::Error);
                if outcome.trial.status == Status::Error && errors <= MOST_ERRORS_NAMED {
                    warn(format_args!(
                        "{}",
                        outcome.reason.as_deref().unwrap_or_default()
                    ));
                }
                scorer.add(&outcome);
                kept.extend(self.keep_outcomes.then_some(outcome));
                progress.advance();
            }
            Ok(())
        });
        fatal.map_or(Ok(()), Err)?;
        finished?;
        Ok((scorer.finish(prices), kept))
    }
}

impl Worker<'_> {
    pub fn outcome(
        &mut self,
        loaded: Loaded,
        place: &Place,
        corpus: String,
    ) -> Result<Outcome, Fatal> {
        let Plan { program, model, .. } = self.plan;
        let settle = |solver: &mut _, solved: &_, techniques| {
            model.map_or(Ok(None), |model| model.settle(solver, solved, techniques))
        };
        let mut variants = Vec::new();
        for (variant, solver) in self.plan.variants.iter().zip(&mut self.variants) {
            let solved = solve_record(solver, loaded.clone(), place, model.is_some());
            let consulted = settle(solver, &solved, variant.techniques)?;
            let mut line = ResultLine::new(&solved, &variant.program.tables);
            consulted
                .iter()
                .for_each(|consulted| consulted.amend(&mut line));
            variants.push(Trial::new(&line, loaded.as_ref().ok(), &self.grader));
        }
        let solved = solve_record(&mut self.solver, loaded, place, model.is_some());
        let consulted = settle(&mut self.solver, &solved, Techniques::default())?;
        let (mut line, item) = (
            ResultLine::new(&solved, &program.tables),
            solved.as_ref().ok().map(|(item, _)| item),
        );
        consulted
            .iter()
            .for_each(|consulted| consulted.amend(&mut line));
        let mut outcome = Outcome {
            variants,
            ..Outcome::new(&line, item, corpus, &self.grader)
        };
        let record = consulted.as_ref().map(|consulted| &consulted.record);
        (outcome.invalid, outcome.repaired) =
            record.map_or((0, 0), |record| (record.invalid, record.repaired));
        if let (Some(item), Some(explainer)) = (item, &mut self.explainer) {
            outcome.detail = Detail::new(
                item,
                explainer,
                record.map_or(&[], |record| &record.exchanges),
            );
        }
        if let (Some(item), Some(model), true) = (item, model, self.plan.baseline) {
            let alone = model.alone(item)?;
            let mut line = ResultLine {
                status: Status::Unresolved,
                answer: None,
                guess: None,
                ..line
            };
            alone.amend(&mut line);
            outcome.baseline = Some(Trial::new(&line, Some(item), &self.grader));
        }
        Ok(outcome)
    }
}
