//! Hands what the rules cannot resolve to a target model. With no model named, none of this runs.
//!
//! [`consult`] decides what to ask, [`prompts`] words it, [`client`] sends it within the [`budget`] unless the [`cache`]
//! has it, and [`reply`] reads what comes back.

pub mod budget;
mod cache;
pub mod client;
pub mod consult;
pub mod endpoint;
mod health;
pub mod messages;
pub mod network;
pub mod progress;
mod prompts;
pub mod reply;
pub mod response;

use crate::corpus::{Place, check_outputs, protect_corpora, protect_inputs};
use crate::engine::Solver;
use crate::stream::grading::Grader;
use crate::stream::{CorpusArguments, Pace, Status, map_at_pace, solve_record};
use anyhow::{Context, Result, bail};
use budget::{Budget, Prices};
use client::Client;
use consult::{Model, Target, Techniques, result_line};
use endpoint::Endpoint;
use progress::Progress;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
#[command(
    next_help_heading = "Target model (its key comes from TOMC_API_KEY, or else OPENAI_API_KEY)"
)]
pub struct ModelArguments {
    /// The model for the items that the rules leave unresolved
    #[arg(long, value_name = "NAME", requires = "base_url")]
    pub model: Option<String>,
    /// Its server, as in http://localhost:11434/v1
    #[arg(long, value_name = "URL", requires = "model")]
    pub base_url: Option<String>,
    /// Where replies are kept [default: tomc/replies.sqlite in your cache folder]
    #[arg(long, value_name = "FILE", requires = "model")]
    pub cache: Option<PathBuf>,
    /// Send nothing, and use only the replies in the cache
    #[arg(long, requires = "model")]
    pub offline: bool,
    /// Append every prompt, reply and verdict to a file
    #[arg(long, value_name = "FILE", requires = "model")]
    pub trace: Option<PathBuf>,
    /// The most tokens for one reply, thoughts included [default: the route's, raised when a reply is cut off]
    #[arg(long, value_name = "N", requires = "model")]
    pub max_tokens: Option<NonZeroU64>,
    /// How hard the model thinks, in its server's words, such as none, low or high
    #[arg(long, value_name = "LEVEL", requires = "model")]
    pub reasoning_effort: Option<String>,
    /// Whether the process outlives the server's troubles, and so never gives up on it.
    #[arg(skip)]
    pub is_lasting: bool,
    /// How many requests may be in flight
    #[arg(long, value_name = "N", default_value = "4")]
    pub concurrency: NonZeroUsize,
    /// How long to wait for one reply
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds)]
    pub timeout: Duration,
    /// How often a request that failed is sent again
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub retries: u32,
    /// Send at most this many requests
    #[arg(long, value_name = "N", requires = "model")]
    pub max_calls: Option<u64>,
    /// Spend at most this much, in the unit of the prices
    #[arg(long, value_name = "AMOUNT", requires_all = ["price_in", "price_out"], value_parser = parse_amount)]
    pub max_cost: Option<f64>,
    /// The price of a million prompt tokens
    #[arg(long, value_name = "AMOUNT", requires = "model", value_parser = parse_amount)]
    pub price_in: Option<f64>,
    /// The price of a million reply tokens
    #[arg(long, value_name = "AMOUNT", requires = "model", value_parser = parse_amount)]
    pub price_out: Option<f64>,
}

impl Default for ModelArguments {
    fn default() -> Self {
        use clap::{Args, FromArgMatches};
        let without_flags =
            Self::augment_args(clap::Command::new("tomc")).get_matches_from(["tomc"]);
        Self::from_arg_matches(&without_flags).expect("no flag is required")
    }
}

pub fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount| (0.0..1e15).contains(amount))
        .ok_or("give a number that is not negative")
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.001..1e7).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds above 0")
}

/// The variables that may hold the target's key, in order.
pub const KEY_VARIABLES: [&str; 2] = ["TOMC_API_KEY", "OPENAI_API_KEY"];

impl ModelArguments {
    pub fn prices(&self) -> Option<Prices> {
        let (prompt, reply) = (self.price_in.unwrap_or(0.0), self.price_out.unwrap_or(0.0));
        self.price_in
            .or(self.price_out)
            .map(|_| Prices { prompt, reply })
    }

    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        let endpoint = |(model, url): (&String, &String)| {
            Endpoint::new(model, url, &KEY_VARIABLES, self.timeout)
        };
        self.model
            .as_ref()
            .zip(self.base_url.as_ref())
            .map(endpoint)
            .transpose()
    }

    /// `None` if no model is named. Nothing may be written to the corpus or the rule files.
    pub fn connect(
        &self,
        corpus: Option<&[PathBuf]>,
        rule_files: &[PathBuf],
    ) -> Result<Option<Model>> {
        let Some(endpoint) = self.endpoint()? else {
            return Ok(None);
        };
        let cache = match &self.cache {
            Some(path) => path.clone(),
            None => dirs::cache_dir()
                .context("there is no cache folder; name a file with --cache")?
                .join("tomc/replies.sqlite"),
        };
        for output in self.trace.iter().chain([&cache]) {
            protect_inputs(output, corpus, rule_files)?;
        }
        if self.offline && !cache.exists() {
            bail!("there is no cache at {} to replay", cache.display());
        }
        let budget = Budget::new(
            self.max_calls,
            self.max_cost,
            self.prices().unwrap_or_default(),
        );
        let mut client = Client::cached(endpoint, &cache, budget, self.retries)?;
        (client.offline, client.health.is_lasting) = (self.offline, self.is_lasting);
        let trace = self
            .trace
            .as_ref()
            .map(|path| open_trace(path, corpus, cache));
        let mut model = Model::new(Target::Server(client.into()), trace.transpose()?);
        (model.max_tokens, model.reasoning_effort) = (
            self.max_tokens.map(NonZeroU64::get),
            self.reasoning_effort.clone(),
        );
        Ok(Some(model))
    }

    /// With a model, each thread waits for one request at a time.
    pub fn pace(&self, corpus: &CorpusArguments) -> Pace {
        if self.model.is_some() {
            Pace::waiting(self.concurrency)
        } else {
            Pace::computing(corpus.threads)
        }
    }
}

/// Its first line starts as one of a corpus of chats does, so all of that is read.
fn is_trace(path: &Path) -> bool {
    let first_line = || BufReader::new(File::open(path).ok()?).lines().next()?.ok();
    path.is_file() && first_line().is_some_and(|line| line.contains(r#","verdict":"#))
}

fn open_trace(path: &PathBuf, corpus: Option<&[PathBuf]>, cache: PathBuf) -> Result<File> {
    if !is_trace(path) {
        protect_corpora(path, None)?;
    }
    check_outputs([path])?;
    let is_new = !path.exists();
    let trace = File::options().create(true).append(true).open(path);
    let trace = trace.with_context(|| format!("cannot write {}", path.display()))?;
    // Only once it exists does it show whether it lies in a folder that is read.
    protect_inputs(path, corpus, &[cache])
        .inspect_err(|_| drop(is_new.then(|| std::fs::remove_file(path))))?;
    Ok(trace)
}

/// Prints a result for each item. Returns whether any was an error.
pub fn solve<'t>(
    model: &Model,
    new_solver: impl Fn() -> Solver<'t> + Sync,
    corpus: &CorpusArguments,
    pace: Pace,
    grader: Option<&Grader>,
) -> Result<bool> {
    let new_worker = || {
        let mut solver = new_solver();
        move |loaded, place: &Place| {
            let solved = solve_record(&mut solver, loaded, place, true);
            let consulted = model.settle(&mut solver, &solved, Techniques::default())?;
            let line = result_line(&solved, &consulted, solver.tables());
            let is_error = line.status == Status::Error;
            Ok((line.into_json(&solved, grader), is_error))
        }
    };
    // Results on the terminal are their own progress.
    let progress = Progress::new(corpus, !io::stdout().is_terminal());
    let (mut failed, mut fatal) = (false, None);
    let outcome = map_at_pace(
        (corpus.readers()?, &corpus.names),
        pace,
        new_worker,
        |lines| {
            for line in lines {
                let (bytes, is_error) = line
                    .map_err(|stop: client::Fatal| io::Error::other(fatal.insert(stop).clone()))?;
                failed |= is_error;
                progress.advance();
                io::stdout().write_all(&bytes)?;
            }
            Ok(())
        },
    );
    fatal.map_or(Ok(()), Err)?;
    outcome?;
    Ok(failed)
}
