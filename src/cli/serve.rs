//! The command that serves the rules over HTTP.

use super::common::Rules;
use crate::model::{ModelArguments, parse_seconds};
use crate::stream::Pace;
use crate::stream::command::MarginArgument;
use crate::tools::serve::{Guard, Settings, TOKEN_VARIABLE, Unresolved, serve};
use anyhow::{Context, Result, bail};
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    margin: MarginArgument,
    /// Off loopback, clients need the bearer token that you put in TOMC_SERVE_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8700", value_parser = parse_address)]
    listen: SocketAddr,
    /// The largest request body
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    max_body: usize,
    /// How long a connection may be silent before its request. A body may take three times as long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    read_timeout: Duration,
    #[command(flatten)]
    unresolved: Unresolved,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    model: ModelArguments,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text
        .trim_start_matches(':')
        .parse()
        .ok()
        .map(|port: u16| ([127, 0, 0, 1], port).into());
    on_loopback
        .or_else(|| text.to_socket_addrs().ok()?.next())
        .ok_or("give a host and a port, as in 127.0.0.1:8700")
}

impl Serve {
    pub fn run(mut self) -> Result<ExitCode> {
        let ModelArguments {
            offline,
            max_calls,
            max_cost,
            ..
        } = self.model;
        if offline || max_calls.is_some() || max_cost.is_some() {
            bail!(
                "chat requests are relayed to the target, so serve has no --offline, --max-calls or --max-cost"
            );
        }
        let guard = Guard::new(self.listen, std::env::var(TOKEN_VARIABLE).ok())?;
        let mut program = self.rules.solver()?;
        program.margin = self.margin.margin;
        self.model.is_lasting = true;
        let model = self.model.connect(None, &program.sources.paths())?;
        let listener = TcpListener::bind(self.listen)
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let address = listener.local_addr()?;
        let threads = Pace::computing(self.threads).threads;
        let settings = Settings {
            program,
            model,
            guard,
            body_limit: self.max_body,
            threads,
            unresolved: self.unresolved,
            concurrency: self.model.concurrency.get(),
            read_timeout: self.read_timeout,
            target_timeout: self.model.timeout,
        };
        serve(settings, listener, || {
            drop(writeln!(io::stderr(), "listening on http://{address}"))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
