//! The command that shows why items got their answers.

use super::common::{Format, Rules};
use crate::compiler::Scrutiny;
use crate::corpus::{Item, Place, locate, warn};
use crate::engine::{Solver, Verdict};
use crate::ir::Program;
use crate::stream::grading::Grader;
use crate::stream::{CorpusArguments, Loaded, ResultLine, exit_code, json_line, map_in_order};
use crate::tools::author::explain::{Detail, Explained, Explainer};
use crate::tools::report::one_line;
use anyhow::{Result, bail};
use std::io::{self, Write};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// Explain only the item with this id; may be repeated
    #[arg(long, value_name = "ID")]
    id: Vec<String>,
    /// Explain only the items with this tag; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]")]
    tag: Vec<String>,
    /// Explain only the items whose answer is not the label
    #[arg(long)]
    wrong: bool,
    /// Explain only the items that get no answer, or with --wrong, those too
    #[arg(long)]
    unresolved: bool,
    /// List the facts that hold, or those of one relation, state or belief
    #[arg(long, value_name = "RELATION", num_args = 0..=1, default_missing_value = "")]
    facts: Option<String>,
    /// Show how the English library read the words, too
    #[arg(long)]
    unfold: bool,
    /// Show the tokens of each sentence, and how far nearly matching patterns got
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    format: Format,
}

impl Explain {
    fn has_tags(&self, item: &Item) -> bool {
        let is = |wanted: &str, (name, value): &(String, String)| match wanted.split_once('=') {
            Some(wanted) => wanted == (name, value),
            None => wanted == name,
        };
        self.tag
            .iter()
            .all(|wanted| item.tags.iter().any(|tag| is(wanted, tag)))
    }

    /// An item that the rules cannot finish is shown, with its error.
    fn has_outcome(&self, item: &Item, solver: &mut Solver, grader: &Grader) -> bool {
        let fits = |verdict: Verdict| match verdict.answer() {
            Some(answer) => {
                self.wrong && grader.is_right(item, Some(answer.text(&item.options))) == Some(false)
            }
            None => self.unresolved,
        };
        !(self.wrong || self.unresolved) || solver.solve(item.texts()).map_or(true, fits)
    }

    /// In `--facts items.jsonl`, the name is that of a corpus.
    fn settle_facts(&mut self, program: &Program) -> Result<()> {
        let is_known = |name: &String| {
            name.is_empty()
                || program
                    .relations
                    .iter()
                    .any(|relation| relation.name == *name)
        };
        let Some(name) = self.facts.as_mut().filter(|name| !is_known(name)) else {
            return Ok(());
        };
        let corpus = locate(std::mem::take(name).into());
        if !corpus.exists() {
            bail!(
                "`{}` is neither a relation of the rules nor a corpus",
                corpus.display()
            );
        }
        self.corpus.paths.insert(0, corpus);
        Ok(())
    }

    pub fn run(mut self) -> Result<ExitCode> {
        let program = self.rules.solver_for(&self.corpus, Scrutiny::Errors)?;
        self.settle_facts(&program)?;
        let (command, grader) = (&self, &Grader::new(&program.tables.lexicon));
        let new_worker = || {
            let mut explainer = Explainer::new(&program);
            explainer.detail = Detail {
                tokens: self.tokens,
                facts: self.facts.clone(),
                unfolded: self.unfold,
            };
            move |loaded: Loaded, place: &Place| {
                let id = loaded
                    .as_ref()
                    .map_or_else(|bad| &bad.id, |item| &item.id)
                    .clone();
                let is_picked = |item| {
                    command.has_tags(item)
                        && command.has_outcome(item, &mut explainer.solver, grader)
                };
                let has_id = command.id.is_empty() || command.id.contains(&id.to_string());
                let explained = (has_id && loaded.as_ref().map_or(true, is_picked)).then(|| {
                    let item = loaded?;
                    let label = item.answer.clone().filter(|_| command.wrong);
                    Explained::new(&mut explainer, item, place)
                        .map(|explained| Explained { label, ..explained })
                });
                (id.to_string(), explained)
            }
        };
        let (mut missing, mut failed, mut is_empty) = (self.id.clone(), false, true);
        map_in_order(&self.corpus, new_worker, |batch| {
            batch.into_iter().try_for_each(|(id, explained)| {
                missing.retain(|wanted| *wanted != id);
                let Some(explained) = explained else {
                    return Ok(());
                };
                (failed, is_empty) = (failed || explained.is_err(), false);
                io::stdout().write_all(&match (explained, self.format.json) {
                    (Ok(explained), true) => json_line(&explained),
                    (Err(bad), true) => json_line(&ResultLine::new(&Err(bad), &program.tables)),
                    (
                        Ok(Explained {
                            label, explanation, ..
                        }),
                        false,
                    ) => {
                        let label = label
                            .map(|label| format!("label: {}\n", one_line(&label)))
                            .unwrap_or_default();
                        format!("item {}\n{label}{explanation}\n", one_line(&id)).into()
                    }
                    (Err(bad), false) => {
                        format!("item {}\nerror: {}\n\n", one_line(&id), bad.problem).into()
                    }
                })
            })
        })?;
        if !missing.is_empty() {
            bail!("no item has the id {}", missing.join(" or "));
        } else if is_empty && (self.wrong || self.unresolved || !self.tag.is_empty()) {
            warn(format_args!("no item is of that kind"));
        }
        Ok(exit_code(failed))
    }
}
