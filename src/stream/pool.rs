//! Works through corpora on several threads, and hands on the results in input order with flat memory.

use super::exit::or_exit;
use crate::corpus::{
    BadFile, BadRecord, Doubt, FieldNames, Id, Item, Notices, Place, Reader, Record, inputs, warn,
};
use clap::builder::{PathBufValueParser, TypedValueParser};
use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex};

const BATCH_BYTES: usize = 1 << 18;
const BATCH_RECORDS: usize = 256;
const MOST_THREADS: usize = 256;

/// The arguments that say what to read.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CorpusArguments {
    /// Files or folders of items, or the names of fetched benchmarks; without any, standard input
    #[arg(value_name = "CORPUS", value_parser = PathBufValueParser::new().map(crate::corpus::locate))]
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

/// Each is opened when its turn comes.
pub type Readers<'a> = Box<dyn Iterator<Item = Result<Reader, BadFile>> + Send + 'a>;

impl CorpusArguments {
    pub fn readers(&self) -> Result<Readers<'_>, BadFile> {
        let inputs = inputs(&self.paths)?.into_iter();
        Ok(Box::new(
            inputs.map(|input| Reader::open(&input, &self.names)),
        ))
    }
}

/// Hands out the records of several files in numbered batches.
struct Feed<'a> {
    readers: Readers<'a>,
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
                None => {
                    self.reader.take().into_iter().for_each(Reader::close);
                    match self.readers.next() {
                        Some(Ok(reader)) => self.reader = Some(reader),
                        Some(Err(failure)) => self.failure = Some(failure),
                        None => break,
                    }
                }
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
        let threads = threads
            .or(std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
            .min(MOST_THREADS);
        Self {
            threads,
            batch_records: BATCH_RECORDS,
            lead: 4 * threads,
        }
    }

    /// For work in which a few items take far longer than the rest.
    pub fn waiting(threads: NonZeroUsize) -> Self {
        Self {
            threads: threads.get().min(MOST_THREADS),
            batch_records: 1,
            lead: 4096,
        }
    }
}

/// What may need a warning in a batch, and its results.
type Finished<T> = (Vec<(Id, Place, Option<Doubt>)>, Vec<T>);

/// Takes the batches' results in turn.
struct Outlet<T, C> {
    consume: C,
    turn: usize,
    early: BTreeMap<usize, Finished<T>>,
    notices: Notices,
    failure: Option<io::Error>,
}

impl<T, C: FnMut(Vec<T>) -> io::Result<()>> Outlet<T, C> {
    fn take(&mut self, number: usize, finished: Finished<T>) {
        self.early.insert(number, finished);
        while let Some((ids, results)) = self
            .early
            .remove(&self.turn)
            .filter(|_| self.failure.is_none())
        {
            ids.iter()
                .for_each(|(id, place, doubt)| self.notices.note(id, place, *doubt));
            self.failure = (self.consume)(results).err();
            self.turn += 1;
        }
    }
}

/// A record that was read: an item, or what is wrong with it.
pub type Loaded = Result<Item, BadRecord>;

/// Items of one kind run the same rules, and do so faster while the processor still has those at hand. So a batch is
/// worked through in the order of its questions, which mostly brings such items together.
fn work_through<T>(
    records: Vec<Record>,
    names: &FieldNames,
    worker: &mut impl FnMut(Loaded, &Place) -> T,
) -> Finished<T> {
    let mut pending: Vec<_> = records
        .into_iter()
        .enumerate()
        .map(|(nth, record)| (nth, record.place.clone(), record.item(names)))
        .collect();
    let ids = pending
        .iter()
        .filter_map(|(_, place, loaded)| {
            let item = loaded.as_ref().ok()?;
            Some((item.id.clone(), place.clone(), Doubt::about(item)))
        })
        .collect();
    fn kind(loaded: &Loaded) -> Option<(usize, &str)> {
        loaded
            .as_ref()
            .ok()
            .map(|item| (item.options.len(), &*item.question))
    }
    pending.sort_by(|a, b| kind(&a.2).cmp(&kind(&b.2)));
    let mut results: Vec<_> = pending
        .into_iter()
        .map(|(nth, place, loaded)| (nth, worker(loaded, &place)))
        .collect();
    results.sort_unstable_by_key(|&(nth, _)| nth);
    (ids, results.into_iter().map(|(_, result)| result).collect())
}

/// Runs a worker on every record, and passes each batch of its results to `consume` in input order.
pub fn map_in_order<T: Send, W: FnMut(Loaded, &Place) -> T>(
    arguments: &CorpusArguments,
    new_worker: impl Fn() -> W + Sync,
    consume: impl FnMut(Vec<T>) -> io::Result<()> + Send,
) -> Result<(), StreamError> {
    map_at_pace(
        (arguments.readers()?, &arguments.names),
        Pace::computing(arguments.threads),
        new_worker,
        consume,
    )
}

pub fn map_at_pace<T: Send, W: FnMut(Loaded, &Place) -> T>(
    (readers, names): (Readers, &FieldNames),
    pace: Pace,
    new_worker: impl Fn() -> W + Sync,
    consume: impl FnMut(Vec<T>) -> io::Result<()> + Send,
) -> Result<(), StreamError> {
    let feed = Mutex::new(Feed {
        readers,
        reader: None,
        batches: 0,
        failure: None,
    });
    let outlet = Mutex::new(Outlet {
        consume,
        turn: 0,
        early: BTreeMap::new(),
        notices: Notices::default(),
        failure: None,
    });
    let turn_over = Condvar::new();
    let work = || {
        let mut worker = None;
        loop {
            let Some((number, records)) = feed
                .lock()
                .expect("no worker panics")
                .batch(pace.batch_records)
            else {
                return;
            };
            let worker = worker.get_or_insert_with(&new_worker);
            let finished = work_through(records, names, worker);
            let mut outlet = outlet.lock().expect("no worker panics");
            outlet.take(number, finished);
            turn_over.notify_all();
            let too_far = |outlet: &mut Outlet<_, _>| {
                number >= outlet.turn + pace.lead && outlet.failure.is_none()
            };
            if turn_over
                .wait_while(outlet, too_far)
                .expect("no worker panics")
                .failure
                .is_some()
            {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        (1..pace.threads).for_each(|_| drop(scope.spawn(|| or_exit(work))));
        or_exit(work);
    });
    outlet
        .into_inner()
        .expect("no worker panics")
        .failure
        .map_or(Ok(()), Err)?;
    feed.into_inner()
        .expect("no worker panics")
        .failure
        .map_or(Ok(()), Err)?;
    for (field, column) in names.idle() {
        warn(format_args!(
            "--field {field}={column} has no effect: no record has such a column or key for it"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    /// The test runs itself as a second process, which is the one that ends.
    #[test]
    fn a_panic_in_a_worker_ends_the_run() {
        const CORPUS: &str = "TOMC_TEST_PANICS_ON";
        if let Some(path) = std::env::var_os(CORPUS) {
            let corpus = CorpusArguments {
                paths: vec![path.into()],
                threads: NonZeroUsize::new(3),
                ..Default::default()
            };
            let worker = |_, place: &Place| assert_ne!(place.line, 1);
            return map_in_order(&corpus, || worker, |_| Ok(())).unwrap();
        }
        let corpus = tempfile::NamedTempFile::new().unwrap();
        let item = "{\"story\": \"Hm.\", \"question\": \"Why?\"}\n";
        std::fs::write(&corpus, item.repeat(20 * BATCH_RECORDS)).unwrap();
        let mut second = Command::new(std::env::current_exe().unwrap());
        let run = second
            .arg("a_panic_in_a_worker_ends_the_run")
            .env(CORPUS, corpus.path())
            .output()
            .unwrap();
        assert_eq!(run.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&run.stderr).contains("a worker failed"));
    }
}
