//! The commands that measure rules against labels.

use super::common::{Format, Rules, write_file};
use super::watch::watch;
use crate::compiler::Scrutiny;
use crate::corpus::{check_outputs, protect_corpora, protect_inputs, warn};
use crate::interpreter::Executable;
use crate::model::ModelArguments;
use crate::model::progress::Progress;
use crate::stream::command::MarginArgument;
use crate::stream::{CorpusArguments, Status, exit_code, json_line};
use crate::tools::measure::ablation;
use crate::tools::measure::compare::{self, Manifest, SavedRun, SinceLastRun};
use crate::tools::measure::eval;
use crate::tools::measure::html;
use crate::tools::measure::outcome::Outcome;
use crate::tools::measure::score::Evaluation;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

const MOST_ERRORS_NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    margin: MarginArgument,
    /// Also run the bare model on every item, and compare
    #[arg(long, requires = "model")]
    baseline: bool,
    /// Switch off each technique in turn, or the techniques, routes and relations that are named
    #[arg(long, value_name = "NAMES", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    ablate: Option<Vec<String>>,
    /// Save the run, for `compare`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the report and all items as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Run again whenever a rule file or a corpus file changes, and list the items that this fixes and breaks
    #[arg(long, requires = "paths")]
    watch: bool,
    #[command(flatten)]
    model: ModelArguments,
}

impl Eval {
    pub fn run(self) -> Result<ExitCode> {
        let mut last = None;
        let mut evaluate = || self.evaluate(&mut last);
        if self.watch {
            watch(&self.rules.rules, &self.corpus.paths, &mut evaluate)
        } else {
            evaluate()
        }
    }

    fn check_outputs(&self, rule_files: &[PathBuf]) -> Result<()> {
        for (output, mark) in [(&self.save, compare::FORMAT), (&self.html, html::TITLE)] {
            if let Some(output) = output {
                protect_inputs(output, Some(&self.corpus.paths), rule_files)?;
                protect_corpora(output, Some(mark))?;
            }
        }
        // The cache's folder is made when it is opened.
        let has_folder = |cache: &&PathBuf| cache.with_file_name(".").is_dir();
        let outputs = [&self.save, &self.html, &self.model.trace]
            .into_iter()
            .flatten();
        Ok(check_outputs(
            outputs.chain(self.model.cache.iter().filter(has_folder)),
        )?)
    }

    /// Runs a plan, and shows its progress and its errors. The outcomes are kept only if they are needed.
    fn follow(&self, plan: &eval::Plan) -> Result<(Evaluation, Vec<Outcome>)> {
        let keeps = self.watch || self.save.is_some() || self.html.is_some();
        let (progress, mut kept, mut errors) = (Progress::new(&self.corpus, true), Vec::new(), 0);
        let source = (self.corpus.readers()?, &self.corpus);
        let report = plan.run(
            source,
            self.model.pace(&self.corpus),
            self.model.prices(),
            |outcome| {
                let failure = outcome
                    .reason
                    .as_ref()
                    .filter(|_| outcome.trial.status == Status::Error)
                    .cloned();
                let of_baseline = outcome
                    .baseline_error
                    .iter()
                    .map(|error| format!("the baseline failed on {}: {error}", outcome.id));
                for error in failure.into_iter().chain(of_baseline) {
                    errors += 1;
                    if errors <= MOST_ERRORS_NAMED {
                        warn(format_args!("{error}"));
                    }
                }
                kept.extend(keeps.then_some(outcome));
                progress.advance();
                Ok(())
            },
        )?;
        Ok((report, kept))
    }

    /// `last` is the run before, and becomes this one.
    fn evaluate(&self, last: &mut Option<SavedRun>) -> Result<ExitCode> {
        let with_margin = |mut program: Executable| {
            program.margin = self.margin.margin;
            program
        };
        let program = with_margin(self.rules.solver_for(&self.corpus, Scrutiny::Errors)?);
        let rule_files = program.sources.paths();
        self.check_outputs(&rule_files)?;
        let model = self.model.connect(Some(&self.corpus.paths), &rule_files)?;
        let variants = self.ablate.as_ref().map(|names| {
            ablation::variants(names, &program, model.is_some(), || {
                self.rules.solver().map(with_margin)
            })
        });
        let plan = eval::Plan {
            baseline: self.baseline,
            variants: &variants.transpose()?.unwrap_or_default(),
            keep_details: self.html.is_some(),
            ..eval::Plan::new(&program, model.as_ref())
        };
        let (report, outcomes) = self.follow(&plan)?;
        // The report comes first, so that a file that cannot be written loses no figures.
        let printed = self.format.print(&report);
        if let Some(path) = &self.html {
            let about = html::About {
                rules: self.rules.to_string(),
                model: self.model.model.as_deref(),
            };
            write_file(path, html::page(&about, &report, &outcomes).as_bytes())?;
        }
        let run = SavedRun::new(Manifest::new(&program, &outcomes, &self.model), outcomes);
        if let Some(path) = &self.save {
            write_file(path, &json_line(&run))?;
        }
        printed?;
        if let Some(comparison) = last
            .as_ref()
            .and_then(|last| compare::compare(last, &run).ok())
        {
            self.format.print(&SinceLastRun::from(comparison))?;
        }
        *last = Some(run);
        Ok(exit_code(report.has_failures()))
    }
}

#[derive(clap::Args)]
pub struct Compare {
    /// A run that `eval --save` wrote
    a: PathBuf,
    /// The run to set against it
    b: PathBuf,
    #[command(flatten)]
    format: Format,
}

impl Compare {
    pub fn run(self) -> Result<ExitCode> {
        self.format.print(&compare::compare(
            &SavedRun::open(&self.a)?,
            &SavedRun::open(&self.b)?,
        )?)?;
        Ok(ExitCode::SUCCESS)
    }
}
