//! The command that turns rules into a native solver.

use super::common::{Rules, write_file};
use crate::codegen;
use crate::corpus::{protect_corpora, protect_inputs};
use anyhow::{Context, Result, bail};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// A standalone executable
    Native,
    /// Its crate, as a folder
    Rust,
    /// The rules as they are planned
    Ir,
}

#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    rules: Rules,
    /// Where to write it [default: solver, solver-crate, or standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Native)]
    emit: Emit,
    /// Include the fallback to a target model
    #[arg(long)]
    with_model: bool,
}

impl Compile {
    pub fn run(self) -> Result<ExitCode> {
        let program = self.rules.solver()?;
        if let Some(output) = &self.output {
            protect_inputs(output, None, &program.sources.paths())?;
            protect_corpora(
                output,
                Some(&format!("route {}\n", program.tables.routes[0].name)),
            )?;
        }
        match (self.emit, self.output) {
            (Emit::Ir, None) => io::stdout().write_all(codegen::listing(&program).as_bytes())?,
            (Emit::Ir, Some(output)) => write_file(&output, codegen::listing(&program).as_bytes())?,
            (Emit::Rust, output) => {
                let folder = output.unwrap_or("solver-crate".into());
                let is_ours = std::fs::read_to_string(folder.join("Cargo.toml"))
                    .is_ok_and(|manifest| manifest.starts_with(codegen::MARK));
                if !is_ours
                    && folder
                        .read_dir()
                        .is_ok_and(|mut entries| entries.next().is_some())
                {
                    bail!(
                        "{} holds other files; name a new or empty folder",
                        folder.display()
                    );
                }
                codegen::write(&codegen::generate(&program, self.with_model), &folder)
                    .with_context(|| format!("cannot write {}", folder.display()))?;
            }
            (Emit::Native, output) => {
                let output = output.unwrap_or("solver".into());
                if output.is_dir()
                    || output
                        .parent()
                        .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
                {
                    bail!(
                        "cannot write {}: name a file in a folder that exists",
                        output.display()
                    );
                }
                if io::stderr().is_terminal() {
                    writeln!(
                        io::stderr(),
                        "Building with cargo, which takes a few minutes the first time."
                    )?;
                }
                codegen::build(&codegen::generate(&program, self.with_model), &output)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
