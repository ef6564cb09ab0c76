//! Solves corpora on several threads, and hands on the results in input order with flat memory.

use super::corpus::{BadFile, BadRecord, FieldNames, Id, Input, Item, Place, Reader, Record, SeenIds, inputs};
use super::layers::Backend;
use super::solver::Solver;
use super::tables::Tables;
use super::value::{ONE, Value};
use super::verdict::Verdict;
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Condvar, Mutex};

const BATCH_BYTES: usize = 1 << 17;
const BATCH_RECORDS: usize = 256;
const MOST_THREADS: usize = 256;

/// The arguments that say what to read.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CorpusArguments {
    /// Files or folders of items, or the names of fetched benchmarks; without any, standard input
    #[arg(value_name = "CORPUS", value_parser = PathBufValueParser::new().map(super::corpus::locate))]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub names: FieldNames,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error(transparent)]
    Input(#[from] BadFile),
    #[error("cannot write the results")]
    Output(#[from] io::Error),
}

/// Hands out the records of several files in numbered batches.
struct Feed<'a> {
    inputs: std::slice::Iter<'a, Input>,
    names: &'a FieldNames,
    reader: Option<Reader>,
    batches: usize,
    failure: Option<BadFile>,
}

impl Feed<'_> {
    fn batch(&mut self, most: usize) -> Option<(usize, Vec<Record>)> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        while self.failure.is_none() && bytes < BATCH_BYTES && records.len() < most {
            if !records.is_empty() && !self.reader.as_ref().is_some_and(Reader::is_ready) {
                break;
            }
            match self.reader.as_mut().and_then(Reader::next) {
                Some(Ok(record)) => {
                    bytes += record.bytes();
                    records.push(record);
                }
                Some(Err(failure)) => self.failure = Some(failure),
                None => match self.inputs.next().map(|input| Reader::open(input, self.names)) {
                    Some(Ok(reader)) => self.reader = Some(reader),
                    Some(Err(failure)) => self.failure = Some(failure),
                    None => break,
                },
            }
        }
        self.batches += 1;
        (!records.is_empty()).then_some((self.batches - 1, records))
    }
}

/// How work is shared out.
#[derive(Clone, Copy)]
pub struct Pace {
    pub threads: usize,
    batch_records: usize,
    /// How many batches may be finished before an earlier one.
    lead: usize,
}

impl Pace {
    pub fn computing(threads: Option<NonZeroUsize>) -> Self {
        let threads =
            threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(MOST_THREADS);
        Self { threads, batch_records: BATCH_RECORDS, lead: 4 * threads }
    }

    /// For work in which a few items take far longer than the rest.
    pub fn waiting(threads: NonZeroUsize) -> Self {
        Self { threads: threads.get().min(MOST_THREADS), batch_records: 1, lead: 4096 }
    }
}

/// A batch's ids and results.
type Finished<T> = (Vec<(Id, Place)>, Vec<T>);

/// Takes the batches' results in turn.
struct Outlet<T, C> {
    consume: C,
    turn: usize,
    early: BTreeMap<usize, Finished<T>>,
    seen: SeenIds,
    failure: Option<io::Error>,
}

impl<T, C: FnMut(Vec<T>) -> io::Result<()>> Outlet<T, C> {
    fn take(&mut self, number: usize, finished: Finished<T>) {
        self.early.insert(number, finished);
        while let Some((ids, results)) = self.early.remove(&self.turn).filter(|_| self.failure.is_none()) {
            ids.iter().for_each(|(id, place)| self.seen.note(id, place));
            self.failure = (self.consume)(results).err();
            self.turn += 1;
        }
    }
}

/// A record that was read: an item, or what is wrong with it.
pub type Loaded = Result<Item, BadRecord>;

/// Runs a worker on every record, and passes each batch of its results to `consume` in input order.
pub fn map_in_order<T: Send, W: FnMut(Loaded, &Place) -> T>(
    arguments: &CorpusArguments,
    new_worker: impl Fn() -> W + Sync,
    consume: impl FnMut(Vec<T>) -> io::Result<()> + Send,
) -> Result<(), StreamError> {
    map_at_pace(arguments, Pace::computing(arguments.threads), new_worker, consume)
}

pub fn map_at_pace<T: Send, W: FnMut(Loaded, &Place) -> T>(
    arguments: &CorpusArguments,
    pace: Pace,
    new_worker: impl Fn() -> W + Sync,
    consume: impl FnMut(Vec<T>) -> io::Result<()> + Send,
) -> Result<(), StreamError> {
    let (inputs, names) = (inputs(&arguments.paths)?, &arguments.names);
    let feed = Mutex::new(Feed { inputs: inputs.iter(), names, reader: None, batches: 0, failure: None });
    let outlet =
        Mutex::new(Outlet { consume, turn: 0, early: BTreeMap::new(), seen: SeenIds::default(), failure: None });
    let turn_over = Condvar::new();
    let work = || {
        let mut worker = None;
        loop {
            let Some((number, records)) = feed.lock().expect("no worker panics").batch(pace.batch_records) else {
                return;
            };
            let worker = worker.get_or_insert_with(&new_worker);
            let mut ids: Vec<(Id, Place)> = Vec::with_capacity(records.len());
            let results = records.into_iter().map(|record| {
                let place = record.place.clone();
                let loaded = record.item(names);
                ids.extend(loaded.as_ref().map(|item| (item.id.clone(), place.clone())));
                worker(loaded, &place)
            });
            let results = results.collect();
            let mut outlet = outlet.lock().expect("no worker panics");
            outlet.take(number, (ids, results));
            turn_over.notify_all();
            let too_far = |outlet: &mut Outlet<_, _>| number >= outlet.turn + pace.lead && outlet.failure.is_none();
            if turn_over.wait_while(outlet, too_far).expect("no worker panics").failure.is_some() {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        (1..pace.threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    outlet.into_inner().expect("no worker panics").failure.map_or(Ok(()), Err)?;
    feed.into_inner().expect("no worker panics").failure.map_or(Ok(()), |failure| Err(failure.into()))
}

impl<B: Backend> Solver<'_, B> {
    /// Solves a record's item. A limit that it passes makes it a bad record too.
    pub fn solve_record(&mut self, loaded: Loaded, place: &Place) -> Result<(Item, Verdict), BadRecord> {
        let item = loaded?;
        match self.solve(&item.story, &item.question, &item.options) {
            Ok(verdict) => Ok((item, verdict)),
            Err(fault) => Err(BadRecord { id: item.id, problem: format!("{place}: {fault}") }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Rules,
    Model,
    Unresolved,
    Error,
}

/// What the model's replies took, whether they came from the server or the cache.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub tokens_in: u64,
    pub tokens_out: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.tokens_in += more.tokens_in;
        self.tokens_out += more.tokens_out;
    }
}

/// A line of `solve`'s output.
#[derive(Serialize)]
pub struct ResultLine<'a> {
    pub id: &'a Id,
    pub status: Status,
    pub answer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<&'a str>,
    pub route: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// For reports. Nothing is computed in floating point.
pub fn to_float(number: Value) -> f64 {
    number as f64 / ONE as f64
}

impl<'a> ResultLine<'a> {
    pub fn new(solved: &'a Result<(Item, Verdict), BadRecord>, tables: &'a Tables) -> Self {
        match solved {
            Ok((item, verdict)) => Self {
                id: &item.id,
                status: if verdict.reason.is_none() { Status::Rules } else { Status::Unresolved },
                answer: verdict.answer().map(|choice| choice.text(&item.options)),
                guess: verdict.guess().map(|choice| choice.text(&item.options)),
                route: verdict.route.map(|route| tables.routes[route].name.as_str()),
                reason: verdict.reason.as_ref().map(ToString::to_string),
                margin: verdict.margin.map(to_float),
                usage: None,
            },
            Err(BadRecord { id, problem }) => {
                let (status, reason) = (Status::Error, Some(problem.clone()));
                Self { id, status, answer: None, guess: None, route: None, reason, margin: None, usage: None }
            }
        }
    }
}

/// A value as one line of JSON.
pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("results have only text keys");
    line.push(b'\n');
    line
}

/// Exit 1 says that the command ran, and found something.
pub fn exit_code(found: bool) -> ExitCode {
    ExitCode::from(u8::from(found))
}

/// Reports why a command could not run. A closed pipe is no failure: the reader has what it wanted.
pub fn conclude(outcome: Result<ExitCode, impl AsRef<dyn std::error::Error>>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let causes = std::iter::successors(Some(error.as_ref()), |error| error.source());
        let closed = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        };
        if causes.clone().any(closed) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(io::stderr(), "error: {}", causes.map(ToString::to_string).collect::<Vec<_>>().join(": "));
        ExitCode::from(2)
    })
}
