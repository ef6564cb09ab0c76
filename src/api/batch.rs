//! Many items at once, on all cores, read and solved as the command does it.

use super::{Error, ErrorKind, Rules};
use crate::corpus::{Place, Reader, locate};
use crate::model::ModelArguments;
use crate::model::client::Fatal;
use crate::model::consult::{self, Function, Model, Techniques, result_line};
use crate::stream::grading::Grader;
use crate::stream::{
    CorpusArguments, LabelledLine, Pace, Readers, StreamError, map_at_pace, solve_record,
};
use crate::tools::measure::eval::Plan;
use crate::tools::measure::score;
use serde_json::{Value as Json, json};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, io};

/// Where the items of a batch come from.
#[non_exhaustive]
pub enum Items {
    /// A file or a folder in any format that the command reads, or the name of a fetched benchmark.
    Path(PathBuf),
    /// Objects with the fields of an item, or prompts.
    Records(Vec<Json>),
}

/// The model for the items that the rules leave unresolved.
#[derive(Clone)]
pub struct Target {
    arguments: ModelArguments,
    function: Option<Function>,
}

impl Target {
    /// A server that speaks OpenAI's chat protocol. Its key and its cache are those of the command.
    pub fn server(model: impl Into<String>, base_url: impl Into<String>) -> Self {
        let arguments = ModelArguments {
            model: Some(model.into()),
            base_url: Some(base_url.into()),
            ..Default::default()
        };
        Self {
            arguments,
            function: None,
        }
    }

    /// A function from a chat, as pairs of role and text, to its reply or a failure. It gets one chat at a time, unless
    /// [`Settings::concurrency`] allows more. Its replies are not cached.
    pub fn function(
        reply: impl Fn(&[(&str, &str)]) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        let function: Function = Arc::new(move |chat| {
            reply(
                &chat
                    .iter()
                    .map(|turn| (turn.role, &*turn.content))
                    .collect::<Vec<_>>(),
            )
        });
        let arguments = ModelArguments {
            concurrency: NonZeroUsize::MIN,
            ..Default::default()
        };
        Self {
            arguments,
            function: Some(function),
        }
    }

    fn connect(&self, corpus: &CorpusArguments) -> Result<Option<Model>, Error> {
        let files = Some(&corpus.paths[..]).filter(|paths| !paths.is_empty());
        match &self.function {
            Some(function) => Ok(Some(Model::new(
                consult::Target::Function(function.clone()),
                None,
            ))),
            None => self
                .arguments
                .connect(files, &[])
                .map_err(ErrorKind::Target.of()),
        }
    }
}

/// How a batch is read and run. Each is the command's flag of that name.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Each as `--field` takes it, such as `story=context`.
    pub fields: Vec<String>,
    /// Whether labels are indexes from 0 or from 1.
    pub labels_from: Option<u8>,
    /// Whether results have `label`, `outcome` and `tags`.
    pub with_labels: bool,
    /// One for each core, if it is not set.
    pub threads: Option<NonZeroUsize>,
    /// Without one, no model is asked.
    pub target: Option<Target>,
    /// How many requests to the target may be in flight.
    pub concurrency: Option<NonZeroUsize>,
    /// Another thread sets this to end the batch with [`ErrorKind::Stopped`].
    pub stop: Arc<AtomicBool>,
}

/// The scores of a batch. It prints as `tomc eval` does.
pub struct Evaluation {
    report: score::Evaluation,
    /// One for each item, with its label, outcome and tags.
    pub results: Vec<Json>,
}

impl Evaluation {
    /// As `tomc eval --json` gives it.
    pub fn report(&self) -> Json {
        json!(self.report)
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.report.fmt(out)
    }
}

impl Settings {
    fn corpus(&self, items: &Items) -> Result<CorpusArguments, Error> {
        let mut corpus = CorpusArguments::default();
        let renamed = self
            .fields
            .iter()
            .try_for_each(|field| corpus.names.rename(field));
        renamed.map_err(ErrorKind::Setting.of())?;
        if self.labels_from > Some(1) {
            return Err(ErrorKind::Setting.of()("labels count from 0 or from 1"));
        }
        corpus.names.labels_from = self.labels_from;
        if let Items::Path(path) = items {
            corpus.paths.push(locate(path.clone()));
        }
        Ok(corpus)
    }

    fn connect(&self, corpus: &CorpusArguments) -> Result<(Option<Model>, Pace), Error> {
        Ok(match &self.target {
            Some(target) => (
                target.connect(corpus)?,
                Pace::waiting(self.concurrency.unwrap_or(target.arguments.concurrency)),
            ),
            None => (None, Pace::computing(self.threads)),
        })
    }

    fn go_on(&self) -> io::Result<()> {
        if self.stop.load(Relaxed) {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            Ok(())
        }
    }
}

impl Items {
    fn readers(self, corpus: &CorpusArguments) -> Result<Readers<'_>, Error> {
        match self {
            Self::Path(_) => corpus.readers().map_err(ErrorKind::Corpus.of()),
            Self::Records(records) => Ok(Box::new(
                [Ok(Reader::of_records("items", records, &corpus.names))].into_iter(),
            )),
        }
    }
}

/// Results go to memory, so only a stop makes writing them fail.
fn ended(cause: anyhow::Error) -> Error {
    match cause.downcast_ref() {
        Some(StreamError::Input(_)) => ErrorKind::Corpus.of()(cause),
        Some(StreamError::Output(_)) => ErrorKind::Stopped.of()("the batch was stopped"),
        None => ErrorKind::Target.of()(cause),
    }
}

impl Rules {
    /// The results of `tomc solve`, in input order. A bad item is a result with the status `error`.
    pub fn solve_all(&self, items: Items, settings: &Settings) -> Result<Vec<Json>, Error> {
        let corpus = settings.corpus(&items)?;
        let (model, pace) = settings.connect(&corpus)?;
        let (model, tables) = (model.as_ref(), &self.program.tables);
        let grader = &settings.with_labels.then(|| Grader::new(&tables.lexicon));
        let new_worker = || {
            let mut solver = self.program.solver();
            move |loaded, place: &Place| {
                let solved = solve_record(&mut solver, loaded, place, model.is_some());
                let consulted = model.map_or(Ok(None), |model| {
                    model.settle(&mut solver, &solved, Techniques::default())
                })?;
                let (line, item) = (
                    result_line(&solved, &consulted, tables),
                    solved.as_ref().ok(),
                );
                Ok(match grader {
                    Some(grader) => {
                        json!(LabelledLine::new(line, item.map(|(item, _)| item), grader))
                    }
                    None => json!(line),
                })
            }
        };
        let (mut results, mut fatal) = (Vec::new(), None::<Fatal>);
        let finished = map_at_pace(
            (items.readers(&corpus)?, &corpus.names),
            pace,
            new_worker,
            |batch| {
                for result in batch {
                    results
                        .push(result.map_err(|stop| io::Error::other(fatal.insert(stop).clone()))?);
                }
                settings.go_on()
            },
        );
        fatal.map_or(Ok(()), Err).map_err(ErrorKind::Target.of())?;
        finished
            .map(|()| results)
            .map_err(|cause| ended(cause.into()))
    }

    /// Scores the answers against the labels.
    pub fn evaluate(&self, items: Items, settings: &Settings) -> Result<Evaluation, Error> {
        let corpus = settings.corpus(&items)?;
        let (model, pace) = settings.connect(&corpus)?;
        let plan = Plan {
            keep_results: true,
            ..Plan::new(&self.program, model.as_ref())
        };
        let mut results = Vec::new();
        let report = plan.run((items.readers(&corpus)?, &corpus), pace, None, |outcome| {
            results.push(outcome.result);
            settings.go_on()
        });
        Ok(Evaluation {
            report: report.map_err(ended)?,
            results,
        })
    }
}
