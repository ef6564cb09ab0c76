//! The tests that drive the `tomc` binary. They share one executable, which keeps the build short.

mod accuracy;
mod authoring;
mod beliefs;
mod commands;
mod compatibility;
mod corpora;
mod datalog;
mod diagnostics;
mod documentation;
mod editor;
mod fallback;
mod fetching;
mod fuzzing;
mod grammar;
mod language;
mod limits;
mod matching;
mod measuring;
mod mock_server;
mod native;
mod random_rules;
mod refining;
mod serving;
mod support;
