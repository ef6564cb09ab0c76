//! Who revises the rules: a model, or a command in a scratch folder.

use super::pack::{FOLDER, Pack};
use super::reply;
use crate::corpus::Item;
use crate::model::KEY_VARIABLES;
use crate::model::budget::Budget;
use crate::model::client::{Client, Failure};
use crate::model::messages::{Message, Request};
use crate::stream::{Usage, json_line};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// The shell's exit codes for a command that it cannot run.
const NOT_RUN: [i32; 2] = [126, 127];
const LONGEST_LOG: u64 = 1 << 20;

pub enum Builder {
    Model {
        client: Box<Client>,
        effort: Option<String>,
        max_tokens: u64,
    },
    Command {
        line: String,
        timeout: Duration,
        budget: Budget,
    },
}

pub enum Revision {
    Pack(Pack),
    /// With what to tell the builder.
    Unusable(String),
    Failed(String),
    /// A limit kept it from being asked for.
    Withheld(&'static str),
}

pub struct Attempt {
    pub revision: Revision,
    /// The model's reply, or the command's output.
    pub said: String,
    pub usage: Usage,
}

impl Attempt {
    fn silent(revision: Revision) -> Self {
        Self {
            revision,
            said: String::new(),
            usage: Usage::default(),
        }
    }
}

impl Builder {
    /// `seed` tells the attempts of a run apart.
    pub fn revise(&self, task: &str, pack: &Pack, seen: &[Item], seed: u64) -> Result<Attempt> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join(FOLDER);
        // Reading the files back leaves out all that is neither rules nor a prompt.
        let read_back = || {
            let shown = |error: anyhow::Error| {
                error
                    .to_string()
                    .replace(&*folder.to_string_lossy(), FOLDER)
            };
            Pack::read_folder(&folder)
                .map_or_else(|error| Revision::Unusable(shown(error)), Revision::Pack)
        };
        match self {
            Self::Model {
                client,
                effort,
                max_tokens,
            } => {
                let request = Request {
                    messages: vec![Message {
                        role: "user",
                        content: task.to_owned(),
                    }],
                    max_tokens: *max_tokens,
                    seed: Some(seed),
                    reasoning_effort: effort.clone(),
                    ..Request::default()
                };
                let reply = match client.complete(&request) {
                    Ok(reply) => reply,
                    Err(Failure::Withheld(limit)) => {
                        return Ok(Attempt::silent(Revision::Withheld(limit)));
                    }
                    Err(Failure::Failed(problem)) => {
                        return Ok(Attempt::silent(Revision::Failed(problem)));
                    }
                    Err(Failure::Fatal(fatal)) => bail!("the builder cannot be used: {fatal}"),
                };
                let written = reply::apply(&reply.content, pack).and_then(|revised| {
                    revised
                        .write(&folder)
                        .map_err(|error| format!("The files cannot be written: {error}"))
                });
                let revision = written.map_or_else(Revision::Unusable, |()| read_back());
                Ok(Attempt {
                    revision,
                    usage: reply.usage(),
                    said: reply.content,
                })
            }
            Self::Command {
                line,
                timeout,
                budget,
            } => {
                let usage = Usage {
                    calls: 1,
                    ..Usage::default()
                };
                pack.write(&folder)?;
                std::fs::write(
                    scratch.path().join("seen.jsonl"),
                    seen.iter().flat_map(json_line).collect::<Vec<_>>(),
                )?;
                let (failure, said) = match budget
                    .spend(usage, || (run(line, task, scratch.path(), *timeout), usage))
                {
                    Ok(ran) => ran?,
                    Err(limit) => return Ok(Attempt::silent(Revision::Withheld(limit))),
                };
                Ok(Attempt {
                    revision: failure.map_or_else(read_back, Revision::Failed),
                    said,
                    usage,
                })
            }
        }
    }
}

/// How the command failed, if it did, and what it printed. It finds the task in a file and on its standard input.
fn run(
    line: &str,
    task: &str,
    folder: &Path,
    timeout: Duration,
) -> Result<(Option<String>, String)> {
    let (task_file, mut log) = (folder.join("TASK.md"), tempfile::tempfile()?);
    std::fs::write(&task_file, task)?;
    let [shell, flag] = if cfg!(windows) {
        ["cmd", "/C"]
    } else {
        ["sh", "-c"]
    };
    let mut command = Command::new(shell);
    command.args([flag, line]).current_dir(folder);
    command
        .stdin(File::open(task_file)?)
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    for variable in KEY_VARIABLES {
        command.env_remove(variable);
    }
    let (mut child, started) = (
        command
            .spawn()
            .context("cannot start the builder's command")?,
        Instant::now(),
    );
    let status = loop {
        match child.try_wait()? {
            None if started.elapsed() < timeout => std::thread::sleep(Duration::from_millis(20)),
            None => break child.kill().and_then(|()| child.wait()).map(|_| None)?,
            ended => break ended,
        }
    };
    let mut said = Vec::new();
    log.rewind()
        .and_then(|()| log.take(LONGEST_LOG).read_to_end(&mut said))?;
    let said = String::from_utf8_lossy(&said).into_owned();
    let failure = match status {
        Some(status) if status.code().is_some_and(|code| NOT_RUN.contains(&code)) => {
            bail!(
                "the builder's command, which starts in a scratch folder, cannot run: {}",
                said.trim()
            )
        }
        Some(status) => (!status.success()).then(|| format!("the command ended with {status}")),
        None => Some(format!(
            "the command took longer than {} seconds",
            timeout.as_secs_f64()
        )),
    };
    Ok((failure, said))
}
