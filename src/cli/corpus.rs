//! The commands that make corpora.

use super::common::{read_items, write_file};
use crate::corpus::{Place, fetched_folder, protect_inputs, warn};
use crate::stream::{CorpusArguments, Loaded, exit_code, json_line, map_in_order};
use crate::tools::corpora::fetch::{
    BUNDLED_MANIFEST, Benchmark, DEFAULT_MIRROR, Manifest, stays_inside,
};
use crate::tools::corpora::generate::{Generator, Shape};
use crate::tools::corpora::split;
use crate::tools::report::{counted, table};
use anyhow::{Context, Result, bail};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Corpus {
    /// Download a public benchmark, which can then be given by its name
    Fetch(Fetch),
    /// Write any corpus that tomc reads as items, one JSON object a line
    Convert(Convert),
    /// Split a corpus into parts, keeping the items of each story together
    Split(Split),
    /// Write stories of rooms and containers, labelled by a simulation that does not use the rules
    Generate(Generate),
}

impl Corpus {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Fetch(command) => command.run(),
            Self::Convert(command) => command.run(),
            Self::Split(command) => command.run(),
            Self::Generate(command) => command.run(),
        }
    }
}

#[derive(clap::Args)]
pub struct Fetch {
    /// Without one, the names are listed
    name: Option<String>,
    /// Where the pinned addresses start
    #[arg(long, value_name = "URL", default_value = DEFAULT_MIRROR)]
    mirror: String,
    /// Your own list of benchmarks, in place of the bundled one
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

impl Fetch {
    fn run(self) -> Result<ExitCode> {
        let read = |path: &PathBuf| {
            let parsed = serde_json::from_str(
                crate::check::modules::read_text(path)?.trim_start_matches('\u{feff}'),
            );
            parsed.with_context(|| format!("{} is no manifest", path.display()))
        };
        let manifest: Manifest = self
            .manifest
            .as_ref()
            .map_or_else(|| Ok(serde_json::from_str(BUNDLED_MANIFEST)?), read)?;
        let Some(name) = &self.name else {
            let rows = manifest
                .into_iter()
                .map(|(name, benchmark)| vec![name, benchmark.credit, benchmark.licence]);
            write!(
                io::stdout(),
                "{}",
                table(&["name", "credit", "licence"], 3, rows)
            )?;
            return Ok(ExitCode::SUCCESS);
        };
        let Some(benchmark) = manifest.get(name).filter(|_| stays_inside(Path::new(name))) else {
            let names: Vec<_> = manifest.keys().map(String::as_str).collect();
            bail!(
                "there is no benchmark \"{name}\"; the names are {}",
                names.join(", ")
            );
        };
        let folder = fetched_folder(Path::new(name))
            .context("there is no cache folder; set XDG_CACHE_HOME")?;
        let state = if benchmark.fetch(&self.mirror, &folder)? {
            "now"
        } else {
            "already"
        };
        let Benchmark {
            credit, licence, ..
        } = benchmark;
        writeln!(
            io::stdout(),
            "{name} is {state} in {}\ncredit: {credit}\nlicence: {licence}",
            folder.display()
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    corpus: CorpusArguments,
}

impl Convert {
    /// A bad record leaves a line that says so, which keeps the count of items.
    fn run(self) -> Result<ExitCode> {
        let mut failed = false;
        let convert = |loaded: Loaded, _: &Place| loaded.map(|item| json_line(&item));
        map_in_order(
            &self.corpus,
            || convert,
            |batch| {
                let lines = batch.into_iter().map(|converted| {
                    converted.unwrap_or_else(|bad| {
                        failed = true;
                        warn(format_args!("{}", bad.problem));
                        json_line(&serde_json::json!({"id": bad.id, "status": "error", "reason": bad.problem}))
                    })
                });
                io::stdout().write_all(&lines.collect::<Vec<_>>().concat())
            },
        )?;
        Ok(exit_code(failed))
    }
}

#[derive(clap::Args)]
pub struct Split {
    #[command(flatten)]
    corpus: CorpusArguments,
    /// The proportions of the parts, with or without names, as in `5,95` or `seen=5,aside=95`
    #[arg(long, value_name = "SHARES", value_delimiter = ',', default_value = "seen=5,aside=95", value_parser = parse_part)]
    shares: Vec<(Option<String>, f64)>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    /// The same seed gives the same split
    seed: u64,
    /// The folder that gets a file for each part
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

fn parse_part(text: &str) -> Result<(Option<String>, f64), &'static str> {
    let (name, share) = text
        .split_once('=')
        .map_or((None, text), |(name, share)| (Some(name.trim()), share));
    if name.is_some_and(|name| {
        name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
    }) {
        return Err("a part's name is made of letters, digits, - and _");
    }
    let share = share
        .trim()
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|share| (1e-9..1e9).contains(share));
    Ok((
        name.map(str::to_owned),
        share.ok_or("a share is a number above 0")?,
    ))
}

impl Split {
    fn run(self) -> Result<ExitCode> {
        let name = |(number, (name, _)): (usize, &(Option<String>, f64))| {
            name.clone().unwrap_or(format!("part-{number}"))
        };
        let files: Vec<_> = (1..)
            .zip(&self.shares)
            .map(|part| self.output.join(name(part) + ".jsonl"))
            .collect();
        if files.len() < 2
            || files.iter().collect::<std::collections::HashSet<_>>().len() < files.len()
        {
            bail!(
                "give at least two shares, with different names, as in `--shares seen=5,aside=95`"
            );
        }
        files
            .iter()
            .try_for_each(|file| protect_inputs(file, Some(&self.corpus.paths), &[]))?;
        let items = read_items(&self.corpus)?;
        let parts = split::assign(
            &items,
            &self
                .shares
                .iter()
                .map(|&(_, share)| share)
                .collect::<Vec<_>>(),
            self.seed,
        );
        std::fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot create {}", self.output.display()))?;
        for (part, file) in files.iter().enumerate() {
            let lines: Vec<_> = items
                .iter()
                .zip(&parts)
                .filter(|(_, own)| **own == part)
                .map(|(item, _)| json_line(item))
                .collect();
            write_file(file, &lines.concat())?;
            writeln!(
                io::stdout(),
                "{}: {}",
                file.display(),
                counted(lines.len(), "item")
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Generate {
    /// How many items to write
    #[arg(long, value_name = "N", default_value_t = 100)]
    count: usize,
    #[command(flatten)]
    shape: Shape,
    /// The same seed gives the same items
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Generate {
    fn run(self) -> Result<ExitCode> {
        let mut output = io::BufWriter::new(io::stdout().lock());
        for item in Generator::new(self.shape, self.seed).take(self.count) {
            output.write_all(&json_line(&item))?;
        }
        output.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
