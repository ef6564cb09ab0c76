//! The commands that answer items.

use super::common::{Format, Rules};
use crate::compiler::Scrutiny;
use crate::corpus::{BadRecord, Id, Place};
use crate::stream::command::{self, SolveArguments};
use crate::stream::{CorpusArguments, Loaded, ResultLine, exit_code, json_line, map_in_order};
use crate::tools::author::explain::{Explainer, Explanation};
use crate::tools::report::one_line;
use anyhow::{Result, bail};
use std::io::{self, Write};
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

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// Explain only the item with this id; may be repeated
    #[arg(long, value_name = "ID")]
    id: Vec<String>,
    /// Show the tokens of each sentence, and how far nearly matching patterns got
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Explained {
    id: Id,
    #[serde(flatten)]
    explanation: Explanation,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        let program = self.rules.solver_for(&self.corpus, Scrutiny::Errors)?;
        let new_worker = || {
            let (mut explainer, wanted) = (Explainer::new(&program), &self.id);
            explainer.with_tokens = self.tokens;
            move |loaded: Loaded, place: &Place| {
                let id = loaded
                    .as_ref()
                    .map_or_else(|bad| &bad.id, |item| &item.id)
                    .clone();
                (wanted.is_empty() || wanted.contains(&id.to_string())).then(|| {
                    let item = loaded?;
                    match explainer.explain(item.texts()) {
                        Ok(explanation) => Ok(Explained { id, explanation }),
                        Err(fault) => Err(BadRecord {
                            id,
                            problem: format!("{place}: {fault}"),
                        }),
                    }
                })
            }
        };
        let (mut missing, mut failed) = (self.id.clone(), false);
        map_in_order(&self.corpus, new_worker, |batch| {
            batch.into_iter().flatten().try_for_each(|explained| {
                let id = explained
                    .as_ref()
                    .map_or_else(|bad| &bad.id, |explained| &explained.id)
                    .to_string();
                missing.retain(|wanted| *wanted != id);
                failed |= explained.is_err();
                io::stdout().write_all(&match (explained, self.format.json) {
                    (Ok(explained), true) => json_line(&explained),
                    (Err(bad), true) => json_line(&ResultLine::new(&Err(bad), &program.tables)),
                    (Ok(explained), false) => {
                        format!("item {}\n{}\n", one_line(&id), explained.explanation).into()
                    }
                    (Err(bad), false) => {
                        format!("item {}\nerror: {}\n\n", one_line(&id), bad.problem).into()
                    }
                })
            })
        })?;
        if !missing.is_empty() {
            bail!("no item has the id {}", missing.join(" or "));
        }
        Ok(exit_code(failed))
    }
}
