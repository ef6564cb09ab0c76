//! Runs a program, and whatever it is to be compared with, over corpora.

use super::ablation::Variant;
use super::outcome::{Detail, Outcome, Trial, corpus_of};
use super::score::{Evaluation, Scorer};
use crate::corpus::Place;
use crate::engine::Solver;
use crate::interpreter::Executable;
use crate::model::budget::Prices;
use crate::model::client::Fatal;
use crate::model::consult::{Model, Record, Techniques, result_line};
use crate::stream::grading::Grader;
use crate::stream::{
    CorpusArguments, LabelledLine, Loaded, Pace, Readers, ResultLine, Solved, Status, map_at_pace,
    solve_record,
};
use crate::tools::author::explain::Explainer;
use anyhow::Result;
use std::io;

pub struct Plan<'a> {
    pub program: &'a Executable,
    pub model: Option<&'a Model>,
    pub baseline: bool,
    pub variants: &'a [Variant],
    /// Whether an outcome has the item's result as `solve --with-labels` gives it.
    pub keep_results: bool,
    pub keep_details: bool,
}

/// One thread's share of a plan.
pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    grader: Grader,
    explainer: Explainer<'a>,
    variants: Vec<Solver<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Executable, model: Option<&'a Model>) -> Self {
        Self {
            program,
            model,
            baseline: false,
            variants: &[],
            keep_results: false,
            keep_details: false,
        }
    }

    pub fn worker(&'a self) -> Worker<'a> {
        Worker {
            plan: self,
            grader: Grader::new(&self.program.tables.lexicon),
            explainer: Explainer::new(self.program),
            variants: self
                .variants
                .iter()
                .map(|variant| variant.program.solver())
                .collect(),
        }
    }

    /// `consume` gets the outcomes in input order.
    pub fn run(
        &self,
        (readers, corpus): (Readers, &CorpusArguments),
        pace: Pace,
        prices: Option<Prices>,
        mut consume: impl FnMut(Outcome) -> io::Result<()> + Send,
    ) -> Result<Evaluation> {
        let new_worker = || {
            let mut worker = self.worker();
            move |loaded, place: &Place| {
                worker.outcome(loaded, place, corpus_of(place, &corpus.paths))
            }
        };
        let mut scorer = Scorer::new(self.variants.iter().map(|variant| variant.name.clone()));
        let mut fatal = None;
        let finished = map_at_pace((readers, &corpus.names), pace, new_worker, |outcomes| {
            outcomes.into_iter().try_for_each(|outcome| {
                let outcome =
                    outcome.map_err(|stop| io::Error::other(fatal.insert(stop).clone()))?;
                scorer.add(&outcome);
                consume(outcome)
            })
        });
        fatal.map_or(Ok(()), Err)?;
        finished?;
        Ok(scorer.finish(prices))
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
            let line = result_line(&solved, &consulted, &variant.program.tables);
            variants.push(
                Trial::new(&line, loaded.as_ref().ok(), &self.grader).after(consulted.as_ref()),
            );
        }
        let solved = solve_record(&mut self.explainer.solver, loaded, place, model.is_some());
        let consulted = settle(&mut self.explainer.solver, &solved, Techniques::default())?;
        let line = result_line(&solved, &consulted, &program.tables);
        let item = solved.as_ref().ok().map(|(item, _)| item);
        let mut outcome = Outcome {
            variants,
            ..Outcome::new(&line, item, corpus, &self.grader)
        };
        outcome.trial = outcome.trial.after(consulted.as_ref());
        let record = consulted.as_ref().map(|consulted| &consulted.record);
        (outcome.invalid, outcome.repaired) =
            record.map_or((0, 0), |record| (record.invalid, record.repaired));
        if self.plan.keep_results {
            let line = result_line(&solved, &consulted, &program.tables);
            outcome.result = serde_json::json!(LabelledLine::new(line, item, &self.grader));
        }
        if self.plan.keep_details {
            outcome.detail = self.detail(&solved, record);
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
            outcome.baseline =
                Some(Trial::new(&line, Some(item), &self.grader).after(Some(&alone)));
            outcome.baseline_error = line.reason.filter(|_| line.status == Status::Error);
            if let Some(detail) = &mut outcome.detail {
                detail.bare_exchanges = alone.record.exchanges;
            }
        }
        Ok(outcome)
    }

    /// The solver must still hold the item.
    fn detail(&mut self, solved: &Solved, record: Option<&Record>) -> Option<Detail> {
        let (item, _) = solved.as_ref().ok()?;
        let explanation = match record.and_then(|record| record.resumed.as_ref()) {
            Some(verdict) => self.explainer.explain_held(verdict, &item.options),
            None => self.explainer.explain(item.texts()),
        };
        let unaided = ResultLine::new(solved, &self.plan.program.tables);
        Some(Detail {
            item: item.clone(),
            unaided: (
                Trial::new(&unaided, Some(item), &self.grader),
                unaided.margin,
            ),
            explanation: explanation
                .map(|explanation| self.explainer.html(item.texts(), &explanation))
                .unwrap_or_default(),
            exchanges: record
                .map(|record| record.exchanges.clone())
                .unwrap_or_default(),
            bare_exchanges: Vec::new(),
        })
    }
}
