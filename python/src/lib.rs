//! The compiled half of the Python package. `tomc/_native.pyi` has its types.

mod values;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use pythonize::pythonize;
use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use tomc::{ErrorKind, Item, Items, Settings, Source, Target};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How often a batch looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

fn exception(error: tomc::Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Setting => return PyValueError::new_err(error.to_string()),
        ErrorKind::Unreadable | ErrorKind::Rules => "RulesError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Corpus => "CorpusError",
        ErrorKind::Target => "TargetError",
        _ => "Error",
    };
    let raised = Python::attach(|py| {
        let class = py.import("tomc._errors")?.getattr(class)?;
        let instance = match error.diagnostics() {
            [] => class.call1((error.to_string(),)),
            faults => class.call1((error.to_string(), pythonize(py, faults)?)),
        };
        instance.map(PyErr::from_value)
    });
    raised.unwrap_or_else(|failure| failure)
}

#[derive(FromPyObject)]
enum TargetArgument {
    Server(String, String),
    Function(Py<PyAny>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SettingsArgument {
    fields: Vec<String>,
    labels_from: Option<u8>,
    with_labels: bool,
    threads: Option<NonZeroUsize>,
    target: Option<TargetArgument>,
    concurrency: Option<NonZeroUsize>,
}

impl From<SettingsArgument> for Settings {
    fn from(given: SettingsArgument) -> Self {
        let mut settings = Self::default();
        (settings.fields, settings.labels_from) = (given.fields, given.labels_from);
        (settings.threads, settings.concurrency) = (given.threads, given.concurrency);
        settings.with_labels = given.with_labels;
        settings.target = given.target.map(|target| match target {
            TargetArgument::Server(model, url) => Target::server(model, url),
            TargetArgument::Function(function) => Target::function(move |chat| {
                let reply = Python::try_attach(|py| {
                    let reply = function
                        .call1(py, (chat,))
                        .and_then(|reply| reply.extract(py));
                    reply.map_err(|error| format!("the target failed: {error}"))
                });
                reply.unwrap_or_else(|| Err("Python is shutting down".to_owned()))
            }),
        });
        settings
    }
}

/// A list of records, or a path.
fn items(given: &Bound<PyAny>) -> PyResult<Items> {
    Ok(match given.cast::<PyList>() {
        Ok(records) => {
            let record = |record| {
                given
                    .py()
                    .check_signals()
                    .and_then(|()| values::to_json(&record, 0))
            };
            Items::Records(records.iter().map(record).collect::<PyResult<_>>()?)
        }
        Err(_) => Items::Path(given.extract()?),
    })
}

#[pyclass(frozen)]
struct Rules(Arc<tomc::Rules>);

impl Rules {
    /// Only Python's main thread hears Ctrl-C, so another one does the work. After Ctrl-C nothing waits for that one,
    /// since it may be waiting for the target.
    fn run<T: Send + 'static>(
        &self,
        given: &Bound<PyAny>,
        settings: Settings,
        work: fn(&tomc::Rules, Items, &Settings) -> Result<T, tomc::Error>,
    ) -> PyResult<T> {
        let (py, items) = (given.py(), items(given)?);
        let (rules, stop) = (self.0.clone(), settings.stop.clone());
        if settings.target.is_none()
            && matches!(&items, Items::Records(records) if records.len() == 1)
        {
            return py
                .detach(|| work(&rules, items, &settings))
                .map_err(exception);
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || drop(sender.send(work(&rules, items, &settings))));
        py.detach(move || {
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| stop.store(true, Relaxed))?,
                    done => return done.expect("the batch sends its result").map_err(exception),
                }
            }
        })
    }
}

#[pymethods]
impl Rules {
    /// From a path, a text, or what `source` gave. With none of them, the bundled packs.
    #[new]
    #[pyo3(signature = (*, path=None, text=None, source=None, margin=None))]
    fn new(
        py: Python,
        path: Option<PathBuf>,
        text: Option<String>,
        source: Option<&str>,
        margin: Option<f64>,
    ) -> PyResult<Self> {
        let source = source.map(serde_json::from_str).transpose();
        let source = source.map_err(|error| PyValueError::new_err(error.to_string()))?;
        let rules = py.detach(|| {
            let rules = match (path, text.map(Source::new).or(source)) {
                (Some(path), _) => tomc::Rules::load(path)?,
                (_, Some(source)) => tomc::Rules::from_source(source)?,
                _ => tomc::Rules::bundled(),
            };
            margin.into_iter().try_fold(rules, tomc::Rules::with_margin)
        });
        Ok(Self(rules.map_err(exception)?.into()))
    }

    fn source(&self) -> PyResult<Option<String>> {
        let source = self.0.source().map(serde_json::to_string).transpose();
        source.map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn solve_all<'py>(
        &self,
        items: &Bound<'py, PyAny>,
        settings: SettingsArgument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let results = self.run(items, settings.into(), tomc::Rules::solve_all)?;
        Ok(pythonize(items.py(), &results)?)
    }

    fn evaluate<'py>(
        &self,
        items: &Bound<'py, PyAny>,
        settings: SettingsArgument,
    ) -> PyResult<Bound<'py, PyAny>> {
        let done = self.run(items, settings.into(), tomc::Rules::evaluate)?;
        Ok(pythonize(
            items.py(),
            &(done.report(), &done.results, done.to_string()),
        )?)
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        story: String,
        question: String,
        options: Vec<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let item = Item::new(story, question).with_options(options);
        let done = py
            .detach(|| self.0.solver().explain(&item))
            .map_err(exception)?;
        Ok(pythonize(
            py,
            &(done.json(), done.to_string(), done.html()),
        )?)
    }

    fn facts(
        &self,
        py: Python,
        story: String,
        question: String,
        options: Vec<String>,
        name: &str,
    ) -> PyResult<Vec<String>> {
        let item = Item::new(story, question).with_options(options);
        let facts = py
            .detach(|| self.0.solver().facts(&item, name))
            .map_err(exception)?;
        Ok(facts.iter().map(|step| step.fact().to_owned()).collect())
    }
}

/// Runs the `tomc` command, and returns its exit code.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| tomc::cli::run(arguments));
    // Python's exit knows nothing of Rust's buffer.
    drop(std::io::stdout().flush());
    (0..2)
        .find(|&number| ExitCode::from(number) == code)
        .unwrap_or(2)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Rules, command};
}
