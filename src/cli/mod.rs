//! The `tomc` command: its arguments, and the tool that each subcommand runs.

mod author;
mod common;
mod compile;
mod corpus;
mod explain;
mod fit;
mod measure;
mod probe;
mod refine;
mod serve;
mod solve;
mod watch;
mod write;

use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;

/// Compiles rule files into deterministic solvers for Theory-of-Mind questions.
///
/// Exit 0: it ran. Exit 1: it ran and found something, such as a bad item or a failed test. Exit 2: it could not run.
#[derive(Parser)]
#[command(name = "tomc", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer items, one JSON result a line
    Solve(solve::Solve),
    /// Show why items got their answers, or none
    Explain(explain::Explain),
    /// Answer over HTTP, in front of the target model
    Serve(serve::Serve),
    /// Start a pack, with tests and a sample corpus
    New(author::New),
    /// Lay out rule files
    Fmt(author::Fmt),
    /// Report the faults in rule files
    Check(write::Check),
    /// Show how a name is defined, or list the names of a module such as `mind`
    Doc(write::Doc),
    /// Run the tests in rule files
    Test(write::Test),
    /// Rank what keeps items from being answered
    Gaps(write::Gaps),
    /// Score the answers against the labels
    Eval(measure::Eval),
    /// Compare two saved runs, item by item
    Compare(measure::Compare),
    /// Find the `fitted` weights of a pack, and report how they do on stories that were left out
    Fit(fit::Fit),
    /// Find the margin that gives a wanted precision
    Calibrate(fit::Calibrate),
    /// Change stories in ways that must not matter, and report the answers that move
    Fuzz(probe::Fuzz),
    /// Look for labels that contradict each other or the rules
    Audit(probe::Audit),
    /// Let a builder improve a pack, and keep what holds on unseen items
    Refine(refine::Refine),
    /// Build a native solver
    Compile(compile::Compile),
    /// Fetch, convert, split and generate corpora
    #[command(subcommand)]
    Corpus(corpus::Corpus),
    /// Run the language server for an editor
    Lsp(author::Lsp),
    /// Print the completion script for a shell
    Completions(author::Completions),
}

pub fn main() -> ExitCode {
    run(std::env::args_os())
}

/// The first argument is the command's own name.
pub fn run(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> ExitCode {
    crate::stream::conclude(match Arguments::parse_from(arguments).command {
        Command::Solve(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Doc(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Gaps(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Fit(command) => command.run(),
        Command::Calibrate(command) => command.run(),
        Command::Fuzz(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Fmt(command) => command.run(),
        Command::Refine(command) => command.run(),
        Command::Lsp(command) => command.run(),
        Command::Completions(command) => command.run(Arguments::command()),
        Command::Compile(command) => command.run(),
        Command::Corpus(command) => command.run(),
    })
}
