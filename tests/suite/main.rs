//! The tests that drive the `tomc` binary. They share one executable, which keeps the build short.

mod beliefs;
mod commands;
mod corpora;
mod datalog;
mod diagnostics;
mod documentation;
mod fallback;
mod grammar;
mod language;
mod limits;
mod measuring;
mod mock_server;
mod random_rules;
mod support;
