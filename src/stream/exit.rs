//! How a command ends.

use std::io::{self, Write};
use std::process::ExitCode;

/// Exit 1 says that the command ran, and found something.
pub fn exit_code(found: bool) -> ExitCode {
    ExitCode::from(u8::from(found))
}

/// Reports why a command could not run. A closed pipe is no failure: the reader has what it wanted.
pub fn conclude(outcome: Result<ExitCode, impl AsRef<dyn std::error::Error>>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let causes = std::iter::successors(Some(error.as_ref()), |error| error.source());
        let closed = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        };
        if causes.clone().any(closed) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(
            io::stderr(),
            "error: {}",
            causes
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(": ")
        );
        ExitCode::from(2)
    })
}

/// Runs a worker, and ends the process if it panics: the other workers may be waiting for its batch, its request or
/// its share of the budget.
pub(super) fn or_exit(work: impl FnOnce()) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
        let _ = writeln!(
            io::stderr(),
            "error: a worker failed, so the results are incomplete; this is a bug in tomc"
        );
        std::process::exit(2);
    }
}
