//! The commands that set up a rule author's files and editor.

use super::common::{write_diagnostics, write_file};
use crate::check::modules::{files_at, read_text};
use crate::stream::exit_code;
use crate::syntax::{Source, Sources};
use crate::tools::author::format::format;
use anyhow::{Context, Result, bail};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

const STARTER_RULES: &str = include_str!("../../data/starter/main.tom");
const STARTER_CORPUS: &str = include_str!("../../data/starter/sample.jsonl");

#[derive(clap::Args)]
pub struct New {
    /// The folder to make
    #[arg(value_name = "NAME")]
    folder: PathBuf,
}

impl New {
    pub fn run(self) -> Result<ExitCode> {
        let shown = self.folder.display();
        if self
            .folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
        {
            bail!("{shown} is not empty; choose another name");
        }
        std::fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {shown}"))?;
        write_file(&self.folder.join("main.tom"), STARTER_RULES.as_bytes())?;
        write_file(&self.folder.join("sample.jsonl"), STARTER_CORPUS.as_bytes())?;
        let next = "tomc test .\n  tomc eval --rules . sample.jsonl";
        writeln!(
            io::stdout(),
            "made main.tom and sample.jsonl in {shown}; from there, try\n  {next}"
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Fmt {
    /// Rule files, or folders of them [default: this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as a PATH
    #[arg(long, value_name = "PATH")]
    rules: Option<PathBuf>,
    /// Change nothing, and exit 1 if a file is not formatted
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn run(mut self) -> Result<ExitCode> {
        self.paths.extend(self.rules);
        self.paths.extend(self.paths.is_empty().then(|| ".".into()));
        let files: Vec<_> = self
            .paths
            .iter()
            .map(|path| files_at(path))
            .collect::<Result<_, _>>()?;
        let mut found = false;
        for file in files.concat() {
            let (name, text) = (file.display().to_string(), read_text(&file)?);
            match format(0, &text) {
                Ok(formatted) if formatted == text => {}
                Ok(formatted) if self.check => {
                    found = true;
                    let line = 1 + text
                        .lines()
                        .zip(formatted.lines())
                        .take_while(|(old, new)| old == new)
                        .count();
                    writeln!(io::stdout(), "{name} is not formatted, from line {line}")?;
                }
                Ok(formatted) => {
                    write_file(&file, formatted.as_bytes())?;
                    writeln!(io::stdout(), "formatted {name}")?;
                }
                Err(faults) => {
                    found = true;
                    let sources = Sources(vec![Source {
                        name,
                        path: None,
                        text,
                    }]);
                    write_diagnostics(&mut io::stderr(), faults.iter(), &sources)?;
                }
            }
        }
        Ok(exit_code(found))
    }
}

#[derive(clap::Args)]
pub struct Lsp {
    /// Some editors add this; there is no other way to connect
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self) -> Result<ExitCode> {
        Ok(exit_code(!crate::tools::author::lsp::serve()?))
    }
}

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "tomc", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
