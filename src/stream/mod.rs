//! The ordered pipeline from corpora to results, which `tomc solve` and every native solver share.

pub mod command;
mod exit;
mod pool;
mod results;

pub use exit::{conclude, exit_code};
pub use pool::{CorpusArguments, Loaded, Pace, StreamError, map_at_pace, map_in_order};
pub use results::{
    ResultLine, Solved, Status, Usage, json_line, solve_record, solve_with, to_float,
};
