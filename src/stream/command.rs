//! The `solve` command, which is also all that a compiled solver does.

use super::grading::Grader;
use super::{CorpusArguments, ResultLine, conclude, exit_code, map_in_order, solve_record};
use crate::corpus::Place;
use crate::engine::tables::Tables;
use crate::engine::value::{Value, parse_number};
use crate::engine::{Backend, Profiler, Solver};
#[cfg(feature = "model")]
use crate::model::{self, ModelArguments};
use anyhow::Result;
use clap::Parser;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct MarginArgument {
    /// The lead that a weighed answer needs, in place of each route's `margin`; a wider one answers less, more surely
    #[arg(long, value_name = "N", value_parser = parse_margin)]
    pub margin: Option<Value>,
}

pub fn parse_margin(text: &str) -> Result<Value, &'static str> {
    parse_number(text).ok_or("give a number of 0 or more, with at most three decimals")
}

/// Answers items, one JSON result a line.
#[derive(Parser)]
pub struct SolveArguments {
    #[command(flatten)]
    pub corpus: CorpusArguments,
    #[command(flatten)]
    margin: MarginArgument,
    /// Add each item's `label`, `outcome` and `tags` to its result
    #[arg(long)]
    with_labels: bool,
    /// Show the time and the matches of the costliest rules on standard error
    #[arg(long)]
    profile: bool,
    #[cfg(feature = "model")]
    #[command(flatten)]
    model: ModelArguments,
}

/// `rule_files` are inputs too, and so are never written to.
#[cfg_attr(not(feature = "model"), expect(unused_variables))]
pub fn solve(
    tables: &Tables,
    backend: &(dyn Backend + Sync),
    arguments: &SolveArguments,
    rule_files: &[PathBuf],
) -> Result<ExitCode> {
    let profiler = arguments.profile.then(|| Profiler::new(tables));
    let new_solver = || {
        let mut solver = Solver::new(tables, backend).with_margin(arguments.margin.margin);
        profiler
            .iter()
            .for_each(|profiler| solver.report_to(profiler));
        solver
    };
    let grader = arguments.with_labels.then(|| Grader::new(&tables.lexicon));
    let run = || {
        #[cfg(feature = "model")]
        if let Some(model) = arguments
            .model
            .connect(Some(&arguments.corpus.paths), rule_files)?
        {
            return model::solve(
                &model,
                new_solver,
                &arguments.corpus,
                arguments.model.pace(&arguments.corpus),
                grader.as_ref(),
            );
        }
        solve_alone(new_solver, &arguments.corpus, grader.as_ref())
    };
    let failed = run()?;
    if let Some(profiler) = profiler {
        io::stderr().write_all(profiler.report(tables).as_bytes())?;
    }
    Ok(exit_code(failed))
}

/// Returns whether any item was an error.
fn solve_alone<'t>(
    new_solver: impl Fn() -> Solver<'t> + Sync,
    corpus: &CorpusArguments,
    grader: Option<&Grader>,
) -> Result<bool> {
    let new_worker = || {
        let mut solver = new_solver();
        move |loaded, place: &Place| {
            let solved = solve_record(&mut solver, loaded, place, false);
            (
                ResultLine::new(&solved, solver.tables()).into_json(&solved, grader),
                solved.is_err(),
            )
        }
    };
    let (mut failed, mut bytes) = (false, Vec::new());
    map_in_order(corpus, new_worker, |lines| {
        bytes.clear();
        for (line, is_error) in lines {
            bytes.extend(line);
            failed |= is_error;
        }
        io::stdout().write_all(&bytes)
    })?;
    Ok(failed)
}

/// The `main` of a compiled solver.
#[allow(dead_code, reason = "only generated code calls it")]
pub fn main(tables: &Tables, backend: &(dyn Backend + Sync)) -> ExitCode {
    conclude(solve(tables, backend, &SolveArguments::parse(), &[]))
}
