//! The flags and the output that several commands share.

use crate::check::modules::{Packs, files_at};
use crate::compiler::{Scrutiny, compile};
use crate::corpus::{Item, Place, warn};
use crate::interpreter::Executable;
use crate::stream::{CorpusArguments, json_line, map_in_order};
use crate::syntax::{Diagnostic, Sources};
use crate::tools::report::counted;
use anyhow::{Context, Result, bail};
use serde::Serialize;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Rules {
    /// A rule file, or a folder of them; may be repeated [default: the bundled packs]
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    /// Add those rules to the bundled packs
    #[arg(long)]
    pub with_bundled: bool,
}

impl Rules {
    pub fn packs(&self) -> Packs {
        Packs {
            paths: self.rules.clone(),
            with_bundled: self.with_bundled,
        }
    }

    pub fn compile(&self, scrutiny: Scrutiny) -> Result<Executable> {
        if self.rules.is_empty() && scrutiny == Scrutiny::Errors {
            return Ok(crate::bundled::program());
        }
        let compilation = compile(&self.packs(), scrutiny)?;
        let errors = compilation.errors().count();
        write_diagnostics(
            &mut io::stderr(),
            compilation.errors(),
            compilation.sources(),
        )?;
        compilation
            .into_program()
            .map(Executable::from)
            .with_context(|| format!("the rules have {}", counted(errors, "error")))
    }

    /// A program that can take items.
    pub fn solver(&self) -> Result<Executable> {
        self.solver_under(Scrutiny::Errors)
    }

    /// A pack's folder holds its sample too, so naming it as the corpus looks like naming the rules.
    pub fn solver_for(&self, corpus: &CorpusArguments, scrutiny: Scrutiny) -> Result<Executable> {
        let is_pack = |path: &&PathBuf| path.is_dir() && files_at(path).is_ok();
        if let Some(pack) = corpus
            .paths
            .iter()
            .filter(|_| self.rules.is_empty())
            .find(is_pack)
        {
            let pack = pack.display();
            warn(format_args!(
                "{pack} has rule files, but the bundled packs are used; to use those, add --rules {pack}"
            ));
        }
        self.solver_under(scrutiny)
    }

    fn solver_under(&self, scrutiny: Scrutiny) -> Result<Executable> {
        let program = self.compile(scrutiny)?;
        if program.tables.routes.is_empty() {
            bail!(
                "the rules have no route, so no item would reach them; add one, as in `route mine;`"
            );
        }
        Ok(program)
    }
}

impl std::fmt::Display for Rules {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let bundled =
            (self.with_bundled || self.rules.is_empty()).then(|| "the bundled packs".to_owned());
        let names: Vec<_> = self
            .rules
            .iter()
            .map(|path| path.display().to_string())
            .chain(bundled)
            .collect();
        names.join(", ").fmt(out)
    }
}

pub fn write_diagnostics<'a>(
    out: &mut (impl Write + IsTerminal),
    mut diagnostics: impl Iterator<Item = &'a Diagnostic>,
    sources: &Sources,
) -> io::Result<()> {
    /// Each takes time in proportion to its file.
    const MOST_SHOWN: usize = 200;
    let colour = out.is_terminal() && std::env::var_os("NO_COLOR").is_none();
    diagnostics
        .by_ref()
        .take(MOST_SHOWN)
        .try_for_each(|diagnostic| writeln!(out, "{}\n", diagnostic.render(sources, colour)))?;
    match diagnostics.count() {
        0 => Ok(()),
        more => writeln!(out, "and {more} more"),
    }
}

#[derive(clap::Args)]
pub struct Format {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    pub fn print(&self, report: &(impl Serialize + std::fmt::Display)) -> io::Result<()> {
        io::stdout().write_all(&if self.json {
            json_line(report)
        } else {
            report.to_string().into_bytes()
        })
    }
}

/// All items of a corpus. A bad record stops it, for commands whose result would otherwise lack the record.
pub fn read_items(corpus: &CorpusArguments) -> Result<Vec<Item>> {
    let (mut items, mut errors) = (Vec::new(), 0);
    map_in_order(
        corpus,
        || |loaded, _: &Place| loaded,
        |batch| {
            for loaded in batch {
                match loaded {
                    Ok(item) => items.push(item),
                    Err(bad) => {
                        errors += 1;
                        warn(format_args!("{}", bad.problem));
                    }
                }
            }
            Ok(())
        },
    )?;
    if errors > 0 {
        bail!(
            "the corpus has {}; mend or remove them first",
            counted(errors, "bad record")
        );
    }
    Ok(items)
}

/// Writes a file whole or not at all.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        // A device or a pipe must not be replaced.
        if path.exists() && !path.is_file() {
            return std::fs::write(path, bytes);
        }
        // A link stays a link, and a file keeps its permissions.
        let path = &path.canonicalize().unwrap_or(path.to_owned());
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(bytes)?;
        path.metadata().map_or(Ok(()), |old| {
            file.as_file().set_permissions(old.permissions())
        })?;
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1, such as 0.98")
}
