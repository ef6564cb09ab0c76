//! The commands that set a pack's numbers from labelled items.

use super::common::{Format, Rules, parse_share, write_file};
use crate::compiler::Scrutiny;
use crate::corpus::{check_outputs, protect_inputs, warn};
use crate::stream::{CorpusArguments, Pace, exit_code};
use crate::tools::fit::{self, Labelled, Settings, calibrate, file};
use anyhow::{Result, bail};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
struct Fitting {
    /// How many parts the stories are split into, each scored with weights from the others
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(2..))]
    folds: u8,
    /// How hard the fitted weights are drawn toward zero
    #[arg(long, value_name = "N", default_value_t = 0.3, value_parser = crate::model::parse_amount)]
    penalty: f64,
    /// How much the stories of a corpus count, where the others count 1; may be repeated
    #[arg(long, value_name = "CORPUS=N", value_parser = parse_importance)]
    importance: Vec<(PathBuf, f64)>,
    /// The same seed gives the same parts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn parse_importance(text: &str) -> Result<(PathBuf, f64), String> {
    let (corpus, amount) = text
        .rsplit_once('=')
        .ok_or("give a corpus and a number, as in extra.jsonl=0.3")?;
    Ok((
        crate::corpus::locate(corpus.into()),
        crate::model::parse_amount(amount)?,
    ))
}

impl Fitting {
    fn settings(&self, corpus: &CorpusArguments) -> Settings {
        Settings {
            folds: self.folds.into(),
            penalty: self.penalty,
            seed: self.seed,
            threads: Pace::computing(corpus.threads).threads,
        }
    }
}

#[derive(clap::Args)]
pub struct Fit {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// The rule file for the weights, which the pack imports; without it, they are only measured
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    format: Format,
}

impl Fit {
    pub fn run(self) -> Result<ExitCode> {
        let mut program = self.rules.solver_for(&self.corpus, Scrutiny::Errors)?;
        if let Some(output) = &self.output {
            protect_inputs(output, Some(&self.corpus.paths), &[])?;
            check_outputs([output])?;
            if output.exists() && !file::holds_only_weights(output) {
                bail!(
                    "{} holds more than weights, so it is not replaced; give another file",
                    output.display()
                );
            }
        }
        let labelled = Labelled::read(&self.corpus, &self.fitting.importance)?;
        let settings = self.fitting.settings(&self.corpus);
        let (report, text) = fit::fit(&mut program, &labelled, &settings)?;
        self.format.print(&report)?;
        if let Some(output) = &self.output {
            write_file(output, text.as_bytes())?;
            let is_output =
                |path: &PathBuf| same_file::is_same_file(path, output).is_ok_and(|it| it);
            if !program.sources.paths().iter().any(is_output) {
                warn(format_args!(
                    "{} takes effect once the file with the `weigh` imports it with `use`",
                    output.display()
                ));
            }
        }
        Ok(exit_code(labelled.errors > 0))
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
    /// Keep the fitted weights as they are, since they were not fitted on these items
    #[arg(long)]
    unseen: bool,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    format: Format,
}

impl Calibrate {
    pub fn run(self) -> Result<ExitCode> {
        let mut program = self.rules.solver_for(&self.corpus, Scrutiny::Errors)?;
        let labelled = Labelled::read(&self.corpus, &self.fitting.importance)?;
        let settings = self.fitting.settings(&self.corpus);
        let report = calibrate::calibrate(
            &mut program,
            &labelled,
            &settings,
            (self.precision, self.unseen),
        )?;
        self.format.print(&report)?;
        Ok(exit_code(
            report.errors > 0 || report.routes.iter().any(|route| route.chosen.is_none()),
        ))
    }
}
