//! The `solve` command, which is also all that a compiled solver does.

use crate::corpus::Place;
use crate::engine::layers::Backend;
use crate::engine::profile::{self, Profile};
use crate::engine::solver::Solver;
use crate::engine::tables::Tables;
#[cfg(feature = "model")]
use crate::model::{self, ModelArguments};
use crate::stream::{CorpusArguments, ResultLine, conclude, exit_code, json_line, map_in_order};
use anyhow::Result;
use clap::Parser;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Answers items, one JSON result a line.
#[derive(Parser)]
pub struct SolveArguments {
    #[command(flatten)]
    pub corpus: CorpusArguments,
    /// Show the time and the matches of the costliest rules on standard error
    #[arg(long)]
    profile: bool,
    #[cfg(feature = "model")]
    #[command(flatten)]
    model: ModelArguments,
}

/// `rule_files` are inputs too, and so are never written to.
#[cfg_attr(not(feature = "model"), expect(unused_variables))]
pub fn solve<B: Backend>(
    tables: &Tables,
    new_backend: impl Fn() -> B + Sync,
    arguments: &SolveArguments,
    rule_files: &[PathBuf],
) -> Result<ExitCode> {
    let new_solver = || {
        let mut solver = Solver::new(tables, new_backend());
        solver.work.profile = arguments.profile.then(|| Profile::new(tables));
        solver
    };
    let run = || {
        #[cfg(feature = "model")]
        if let Some(model) = arguments.model.connect(Some(&arguments.corpus.paths), rule_files)? {
            return model::solve(&model, new_solver, &arguments.corpus, arguments.model.pace(&arguments.corpus));
        }
        solve_alone(new_solver, &arguments.corpus)
    };
    let failed = run()?;
    if arguments.profile {
        io::stderr().write_all(profile::report(tables).as_bytes())?;
    }
    Ok(exit_code(failed))
}

/// Returns whether any item was an error.
fn solve_alone<'t, B: Backend>(
    new_solver: impl Fn() -> Solver<'t, B> + Sync,
    corpus: &CorpusArguments,
) -> Result<bool> {
    let new_worker = || {
        let mut solver = new_solver();
        move |loaded, place: &Place| {
            let solved = solver.solve_record(loaded, place);
            (json_line(&ResultLine::new(&solved, solver.tables)), solved.is_err())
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
pub fn main<B: Backend>(tables: &Tables, new_backend: impl Fn() -> B + Sync) -> ExitCode {
    conclude(solve(tables, new_backend, &SolveArguments::parse(), &[]))
}
