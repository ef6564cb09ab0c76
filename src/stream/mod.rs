//! The ordered pipeline from corpora to results, which `tomc solve` and every native solver share.

pub mod command;
mod exit;
pub mod grading;
mod pool;
mod results;

pub use exit::{conclude, exit_code};
pub use pool::{CorpusArguments, Loaded, Pace, Readers, StreamError, map_at_pace, map_in_order};
pub use results::{
    LabelledLine, ResultLine, Solved, Status, Usage, json_line, solve_record, solve_with, to_float,
};
