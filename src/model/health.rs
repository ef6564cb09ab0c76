//! What all requests to one server share: the pause that it has asked for, and whether it is worth asking at all.

use super::client::{Failure, Fatal};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// After this many requests have failed in a row, each with all its retries, no more are sent.
const LONGEST_STREAK: usize = 10;

#[derive(Default)]
struct State {
    resume_at: Option<Instant>,
    streak: usize,
    end: Option<Failure>,
}

#[derive(Default)]
pub struct Health {
    /// For a process that outlives the server's troubles, and so never gives up.
    pub is_lasting: bool,
    state: Mutex<State>,
}

impl Health {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no worker panics")
    }

    pub fn pause(&self, pause: Duration) {
        let mut state = self.state();
        state.resume_at = state.resume_at.max(Some(Instant::now() + pause));
    }

    /// Returns when a request may be sent.
    pub fn wait(&self) -> Result<(), Failure> {
        loop {
            let state = self.state();
            state.end.clone().map_or(Ok(()), Err)?;
            let Some(left) = state
                .resume_at
                .and_then(|time| time.checked_duration_since(Instant::now()))
            else {
                return Ok(());
            };
            drop(state);
            std::thread::sleep(left);
        }
    }

    pub fn note<T>(&self, outcome: &Result<T, Failure>) {
        let mut state = self.state();
        match outcome {
            _ if self.is_lasting => {}
            Ok(_) => state.streak = 0,
            Err(Failure::Failed(problem)) => {
                state.streak += 1;
                if state.streak == LONGEST_STREAK {
                    let message = format!(
                        "the last {LONGEST_STREAK} requests have all failed, so no more are sent; {problem}"
                    );
                    state.end = Some(Failure::GivenUp(Fatal(message)));
                }
            }
            Err(fatal @ Failure::Fatal(_)) => state.end = Some(fatal.clone()),
            Err(_) => {}
        }
    }
}
