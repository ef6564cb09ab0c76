//! Who revises the rules: a model, or a command in a scratch folder.

use super::{command, reply};
use crate::corpus::Item;
use crate::model::budget::Budget;
use crate::model::client::{Client, Failure};
use crate::model::messages::{Message, Request};
use crate::stream::{Usage, json_line};
use crate::tools::pack::{FOLDER, Pack};
use anyhow::{Result, bail};
use std::path::Path;
use std::time::Duration;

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
                let reply = match client.complete(&request, false) {
                    Ok(reply) => reply,
                    Err(Failure::Withheld(limit)) => {
                        return Ok(Attempt::silent(Revision::Withheld(limit)));
                    }
                    Err(Failure::Failed(problem) | Failure::Rejected(problem)) => {
                        return Ok(Attempt::silent(Revision::Failed(problem)));
                    }
                    Err(Failure::Fatal(fatal) | Failure::GivenUp(fatal)) => {
                        bail!("the builder cannot be used: {fatal}")
                    }
                };
                let scratch = tempfile::tempdir()?;
                let folder = scratch.path().join(FOLDER);
                let written = reply::apply(&reply.content, pack).and_then(|revised| {
                    revised
                        .write(&folder)
                        .map_err(|error| format!("The files cannot be written: {error}"))
                });
                let revision = written.map_or_else(Revision::Unusable, |()| read_back(&folder));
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
                // It outlives the scratch folder, so that Ctrl-C cannot leave that behind.
                let interruption = command::Interruption::catch()?;
                let scratch = tempfile::tempdir()?;
                let folder = scratch.path().join(FOLDER);
                pack.write(&folder)?;
                std::fs::write(
                    scratch.path().join("seen.jsonl"),
                    seen.iter().flat_map(json_line).collect::<Vec<_>>(),
                )?;
                let (failure, said) = match budget.spend(usage, || {
                    (
                        command::run(line, task, scratch.path(), (*timeout, &interruption)),
                        usage,
                    )
                }) {
                    Ok(ran) => ran?,
                    Err(limit) => return Ok(Attempt::silent(Revision::Withheld(limit))),
                };
                Ok(Attempt {
                    revision: failure.map_or_else(|| read_back(&folder), Revision::Failed),
                    said,
                    usage,
                })
            }
        }
    }
}

/// Reading the files back leaves out all that is neither rules nor a prompt.
fn read_back(folder: &Path) -> Revision {
    let shown = |error: anyhow::Error| {
        error
            .to_string()
            .replace(&*folder.to_string_lossy(), FOLDER)
    };
    Pack::read_folder(folder).map_or_else(|error| Revision::Unusable(shown(error)), Revision::Pack)
}
