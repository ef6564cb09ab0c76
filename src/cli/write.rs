//! The commands that help to write rules.

use super::common::{Format, Rules, write_diagnostics};
use super::watch::watch;
use crate::check::modules::Packs;
use crate::compiler::{Scrutiny, compile};
use crate::corpus::warn;
use crate::stream::{CorpusArguments, exit_code, json_line};
use crate::tools::author::doc;
use crate::tools::author::gaps;
use crate::tools::author::testing;
use crate::tools::report::counted;
use anyhow::{Result, bail};
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// For commands that read no corpus, `--rules` can be left out before the path.
#[derive(clap::Args)]
pub struct RulesAlone {
    /// The same as `--rules`
    #[arg(conflicts_with = "rules")]
    path: Option<PathBuf>,
    #[command(flatten)]
    flag: Rules,
}

impl RulesAlone {
    pub fn rules(mut self) -> Rules {
        self.flag.rules.extend(self.path);
        self.flag
    }
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    rules: RulesAlone,
    /// Exit 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Describe a diagnostic, such as E005, and check nothing
    #[arg(long, value_name = "CODE", exclusive = true)]
    explain: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(code) = &self.explain {
            return describe(&code.to_uppercase());
        }
        let compilation = compile(&self.rules.rules().packs(), Scrutiny::Everything)?;
        let (sources, errors) = (compilation.sources(), compilation.errors().count());
        let warnings = compilation.diagnostics.len() - errors;
        if self.format.json {
            let diagnostics = compilation.diagnostics.iter().map(|found| {
                json!({
                    "code": found.code.to_string(),
                    "severity": if found.code.is_error() { "error" } else { "warning" },
                    "message": found.message,
                    "help": found.help,
                    "file": sources.0[found.at.file].name,
                    "line": sources.line(found.at),
                    "text": sources.text(found.at),
                })
            });
            let report = json!({"errors": errors, "warnings": warnings, "diagnostics": diagnostics.collect::<Vec<_>>()});
            io::stdout().write_all(&json_line(&report))?;
        } else {
            write_diagnostics(&mut io::stderr(), compilation.diagnostics.iter(), sources)?;
            writeln!(
                io::stdout(),
                "{}, {}",
                counted(errors, "error"),
                counted(warnings, "warning")
            )?;
        }
        Ok(exit_code(
            errors > 0 || (self.deny_warnings && warnings > 0),
        ))
    }
}

fn describe(code: &str) -> Result<ExitCode> {
    let sections = include_str!("../../docs/diagnostics.md")
        .split("\n## ")
        .skip(1);
    let sections: Vec<_> = sections
        .filter_map(|section| section.split_once(char::is_whitespace))
        .collect();
    let Some((_, text)) = sections.iter().find(|(title, _)| *title == code) else {
        let codes: Vec<_> = sections.iter().map(|(title, _)| *title).collect();
        bail!(
            "there is no diagnostic {code}; the codes are {}",
            codes.join(", ")
        );
    };
    writeln!(io::stdout(), "{code}: {}", text.trim())?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct Doc {
    /// A module, a built-in, or a name that a rule file defines
    name: String,
    #[command(flatten)]
    rules: Rules,
}

impl Doc {
    pub fn run(self) -> Result<ExitCode> {
        // The user's pack goes first. Even one with faults has the names that could be read.
        let own = (!self.rules.rules.is_empty())
            .then(|| compile(&self.rules.packs(), Scrutiny::Everything));
        let own = own.and_then(|own| {
            own.map_err(|unreadable| warn(format_args!("{unreadable}")))
                .ok()
        });
        let mut entries = own
            .map(|own| doc::entries(&own, &self.name))
            .unwrap_or_default();
        if entries.is_empty() {
            entries = doc::entries(
                &compile(&Packs::default(), Scrutiny::Everything)?,
                &self.name,
            );
        }
        entries.extend(doc::builtin(&self.name));
        if entries.is_empty() {
            bail!(
                "`{}` is no module, no built-in, and no name that a rule file defines",
                self.name
            );
        }
        io::stdout().write_all(entries.join("\n").as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    rules: RulesAlone,
    /// Run only the tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Run again whenever a rule file changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    format: Format,
}

impl Test {
    pub fn run(self) -> Result<ExitCode> {
        let rules = self.rules.rules();
        let mut run = || {
            let report = testing::run(
                &rules.compile(Scrutiny::Everything)?,
                self.only.as_deref().unwrap_or_default(),
            );
            if let (Some(only), 0) = (&self.only, report.passed + report.failed) {
                bail!("no test has \"{only}\" in its name");
            }
            self.format.print(&report)?;
            Ok(exit_code(report.failed > 0))
        };
        if self.watch {
            watch(&rules.rules, &[], &mut run)
        } else {
            run()
        }
    }
}

#[derive(clap::Args)]
pub struct Gaps {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    corpus: CorpusArguments,
    /// How many lines of each kind to show
    #[arg(long, value_name = "N", default_value_t = 25)]
    top: usize,
    #[command(flatten)]
    format: Format,
}

impl Gaps {
    pub fn run(self) -> Result<ExitCode> {
        let report = gaps::find(
            &self.rules.solver_for(&self.corpus, Scrutiny::Errors)?,
            &self.corpus,
            self.top,
        )?;
        self.format.print(&report)?;
        Ok(exit_code(report.errors > 0))
    }
}
