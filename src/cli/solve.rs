//! The command that answers items.

use super::common::Rules;
use crate::compiler::Scrutiny;
use crate::stream::command::{self, SolveArguments};
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Solve {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    arguments: SolveArguments,
}

impl Solve {
    pub fn run(self) -> Result<ExitCode> {
        let program = self
            .rules
            .solver_for(&self.arguments.corpus, Scrutiny::Errors)?;
        command::solve(
            &program.tables,
            &program,
            &self.arguments,
            &program.sources.paths(),
        )
    }
}
