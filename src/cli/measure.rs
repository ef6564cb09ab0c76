//! The commands that measure rules against labels.

use super::common::{Format, Rules};
use crate::runtime::stream::{CorpusArguments, exit_code};
use crate::tools::{calibrate, eval};
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    #[command(flatten)]
    format: Format,
}

impl Eval {
    pub fn run(self) -> Result<ExitCode> {
        let report = eval::evaluate(&self.rules.solver()?, &self.corpus)?;
        self.format.print(&report)?;
        Ok(exit_code(report.total.tally.errors > 0))
    }
}

#[derive(clap::Args)]
pub struct Calibrate {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// The share of answers that must be right
    #[arg(long, value_name = "SHARE", default_value_t = 0.98, value_parser = parse_share)]
    precision: f64,
    #[command(flatten)]
    format: Format,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a number from 0 to 1, such as 0.98")
}

impl Calibrate {
    pub fn run(self) -> Result<ExitCode> {
        let report = calibrate::calibrate(&self.rules.solver()?, &self.corpus, self.precision)?;
        self.format.print(&report)?;
        Ok(exit_code(report.errors > 0 || report.routes.iter().any(|route| route.chosen.is_none())))
    }
}
