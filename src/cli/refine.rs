//! The command that lets a builder improve a pack.

use super::common::{Format, Rules, parse_share, read_items};
use crate::compiler::Scrutiny;
use crate::corpus::Item;
use crate::model::budget::{Budget, Prices};
use crate::model::client::{Client, digest};
use crate::model::endpoint::Endpoint;
use crate::model::{ModelArguments, parse_amount, parse_seconds};
use crate::stream::{CorpusArguments, exit_code, json_line};
use crate::tools::corpora::split;
use crate::tools::refine::{Builder, Pack, Part, Run, Store};
use anyhow::{Result, bail};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

const BUILDER_KEY_VARIABLE: &str = "TOMC_BUILDER_API_KEY";

#[derive(clap::Args)]
pub struct Refine {
    #[command(flatten)]
    rules: Rules,
    /// Start from no rules
    #[arg(long, conflicts_with = "rules")]
    from_scratch: bool,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// The folder for the snapshots; the same command resumes a run that is in it
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// How many revisions to ask for
    #[arg(long, value_name = "N", default_value = "3")]
    rounds: NonZeroUsize,
    /// How often to do the whole run, to show the spread
    #[arg(long, value_name = "N", default_value = "1")]
    repeats: NonZeroUsize,
    /// The share of the stories that the builder sees
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = parse_percent)]
    seen: f64,
    /// The share that judges each revision; the rest is scored once, at the end
    #[arg(long, value_name = "PERCENT", default_value = "45", value_parser = parse_percent)]
    gate: f64,
    /// A revision may not take the precision of the rules below this
    #[arg(long, value_name = "SHARE", default_value = "0.95", value_parser = parse_share)]
    precision: f64,
    /// The same seed gives the same split
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    builder: BuilderArguments,
    #[command(flatten)]
    model: ModelArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Builder (a model's key comes from TOMC_BUILDER_API_KEY)")]
struct BuilderArguments {
    /// The model that revises the rules
    #[arg(
        long,
        value_name = "NAME",
        requires = "builder_url",
        required_unless_present = "builder_cmd"
    )]
    builder_model: Option<String>,
    /// Its server
    #[arg(long, value_name = "URL", requires = "builder_model")]
    builder_url: Option<String>,
    /// Its reasoning effort, as in `high`
    #[arg(long, value_name = "LEVEL", requires = "builder_model")]
    builder_effort: Option<String>,
    /// The length of its longest reply
    #[arg(long, value_name = "N", default_value_t = 16_000)]
    builder_max_tokens: u64,
    /// A shell command that reads TASK.md and edits the folder `rules`; it is not sandboxed
    #[arg(long, value_name = "COMMAND", conflicts_with = "builder_model")]
    builder_cmd: Option<String>,
    /// How long to wait for one revision
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = parse_seconds)]
    builder_timeout: Duration,
    /// Ask the builder at most this often in the whole run
    #[arg(long, value_name = "N")]
    builder_max_calls: Option<u64>,
    /// Spend at most this much on it in the whole run
    #[arg(long, value_name = "AMOUNT", requires_all = ["builder_price_in", "builder_price_out"], value_parser = parse_amount)]
    builder_max_cost: Option<f64>,
    /// The price of a million prompt tokens
    #[arg(long, value_name = "AMOUNT", requires = "builder_model", value_parser = parse_amount)]
    builder_price_in: Option<f64>,
    /// The price of a million reply tokens
    #[arg(long, value_name = "AMOUNT", requires = "builder_model", value_parser = parse_amount)]
    builder_price_out: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (1.0..100.0).contains(percent));
    percent.ok_or("give a percentage from 1 to 99, such as 5")
}

impl BuilderArguments {
    fn endpoint(&self) -> Result<Option<Endpoint>> {
        let named = self.builder_model.as_ref().zip(self.builder_url.as_ref());
        named
            .map(|(model, url)| {
                Endpoint::new(model, url, &[BUILDER_KEY_VARIABLE], self.builder_timeout)
            })
            .transpose()
    }

    fn into_builder(
        self,
        endpoint: Option<Endpoint>,
        store: &Store,
        retries: u32,
    ) -> Result<Builder> {
        let [prompt, reply] =
            [self.builder_price_in, self.builder_price_out].map(Option::unwrap_or_default);
        let (prices, spent) = (Prices { prompt, reply }, store.builder_usage()?);
        let calls = self
            .builder_max_calls
            .map(|most| most.saturating_sub(spent.calls));
        let budget = Budget::new(
            calls,
            self.builder_max_cost.map(|most| most - prices.of(spent)),
            prices,
        );
        Ok(match endpoint {
            Some(endpoint) => Builder::Model {
                client: Client::cached(
                    endpoint,
                    &store.folder.join("replies.sqlite"),
                    budget,
                    retries,
                )?
                .into(),
                effort: self.builder_effort,
                max_tokens: self.builder_max_tokens,
            },
            None => Builder::Command {
                line: self.builder_cmd.unwrap_or_default(),
                timeout: self.builder_timeout,
                budget,
            },
        })
    }
}

impl Refine {
    pub fn run(self) -> Result<ExitCode> {
        let (start, rule_files) = self.starting_pack()?;
        let items = read_items(&self.corpus)?;
        let corpus = digest(items.iter().flat_map(json_line).collect::<Vec<_>>());
        let (parts, endpoint) = (self.split(items)?, self.builder.endpoint()?);
        let target = self.model.connect(Some(&self.corpus.paths), &rule_files)?;
        let BuilderArguments {
            builder_model,
            builder_effort,
            builder_cmd,
            ..
        } = &self.builder;
        let settings = json!({
            "corpus": corpus,
            "rules": digest(json_line(&start)),
            "split": {"seen": self.seen, "gate": self.gate, "seed": self.seed},
            "rounds": self.rounds,
            "precision": self.precision,
            // A command may have a secret in it.
            "builder": {"model": builder_model, "effort": builder_effort, "command": builder_cmd.as_ref().map(digest)},
            "target": self.model.model,
        });
        let store = Store::open(&self.output, settings)?;
        let run = Run {
            builder: self
                .builder
                .into_builder(endpoint, &store, self.model.retries)?,
            target: target.as_ref(),
            rounds: self.rounds.get(),
            precision: self.precision,
            seed: self.seed,
            threads: self.model.pace(&self.corpus).threads,
            start,
            parts,
            store,
        };
        let report = run.refine(self.repeats.get())?;
        self.format.print(&report)?;
        Ok(exit_code(report.only_refused()))
    }

    /// With the files that it was read from.
    fn starting_pack(&self) -> Result<(Pack, Vec<PathBuf>)> {
        let real = |path: &Path| {
            std::path::absolute(path)
                .ok()?
                .ancestors()
                .find_map(|part| part.canonicalize().ok())
        };
        let mut folders = self
            .rules
            .rules
            .iter()
            .chain(&self.corpus.paths)
            .filter(|path| path.is_dir());
        if let Some(folder) = folders.find(|path| {
            real(&self.output)
                .zip(real(path))
                .is_some_and(|(a, b)| a.starts_with(b))
        }) {
            bail!(
                "the snapshots would become a part of {}; give a folder outside it",
                folder.display()
            );
        }
        if self.rules.rules.len() > 1 || self.rules.with_bundled {
            bail!("a builder revises one pack; give --rules once, and no --with-bundled");
        }
        let Some(path) = self.rules.rules.first() else {
            return Ok((
                if self.from_scratch {
                    Pack::default()
                } else {
                    Pack::bundled()
                },
                Vec::new(),
            ));
        };
        let (files, path) = (
            self.rules.compile(Scrutiny::Errors)?.sources.paths(),
            path.canonicalize()?,
        );
        let folder = path.parent().filter(|_| path.is_file()).unwrap_or(&path);
        Ok((Pack::read(folder, &files)?, files))
    }

    fn split(&self, items: Vec<Item>) -> Result<[Part; 3]> {
        if self.seen + self.gate >= 100.0 {
            bail!("--seen and --gate leave nothing for the test");
        } else if let Some(item) = items.iter().find(|item| item.answer.is_none()) {
            bail!(
                "the item {} has no answer, and revisions are judged by the answers",
                item.id
            );
        }
        let assigned = split::assign(
            &items,
            &[self.seen, self.gate, 100.0 - self.seen - self.gate],
            self.seed,
        );
        let mut parts: [Vec<_>; 3] = Default::default();
        items
            .into_iter()
            .zip(assigned)
            .for_each(|(item, part)| parts[part].push(item));
        if parts.iter().any(Vec::is_empty) {
            bail!(
                "the corpus needs at least three stories, one for each of the seen, gate and test parts"
            );
        }
        Ok(parts.map(Part::new))
    }
}
