//! The commands that look for faults in rules and in corpora.

use super::common::{Format, Rules, read_items};
use crate::compiler::Scrutiny;
use crate::model::parse_seconds;
use crate::stream::{CorpusArguments, Pace, exit_code};
use crate::tools::fuzz;
use crate::tools::measure::audit;
use anyhow::{Result, bail};
use std::process::ExitCode;
use std::time::Duration;

const DEFAULT_CASES: usize = 2000;

#[derive(clap::Args)]
pub struct Fuzz {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// How many changed items to try [default: 2000, or no limit with --seconds]
    #[arg(long, value_name = "N")]
    cases: Option<std::num::NonZeroUsize>,
    /// Stop after this long
    #[arg(long, value_name = "S", value_parser = parse_seconds)]
    seconds: Option<Duration>,
    /// The same seed and number of cases give the same report
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    format: Format,
}

impl Fuzz {
    pub fn run(self) -> Result<ExitCode> {
        let program = self.rules.solver_for(&self.corpus, Scrutiny::Everything)?;
        let unstated = if self.seconds.is_some() {
            usize::MAX
        } else {
            DEFAULT_CASES
        };
        let settings = fuzz::Settings {
            seed: self.seed,
            cases: self.cases.map_or(unstated, usize::from),
            time: self.seconds,
            threads: Pace::computing(self.corpus.threads).threads,
        };
        let report = fuzz::fuzz(&program, &read_items(&self.corpus)?, &settings);
        if report.cases == 0 {
            bail!(
                "nothing was tried, since the rules answer none of these items; `tomc gaps` shows why"
            );
        }
        self.format.print(&report)?;
        Ok(exit_code(!report.findings.is_empty()))
    }
}

#[derive(clap::Args)]
pub struct Audit {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    #[command(flatten)]
    format: Format,
}

impl Audit {
    pub fn run(self) -> Result<ExitCode> {
        let report = audit::audit(
            &self.rules.solver_for(&self.corpus, Scrutiny::Errors)?,
            &self.corpus,
        )?;
        self.format.print(&report)?;
        Ok(exit_code(report.found_anything()))
    }
}
