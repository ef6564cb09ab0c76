//! Solves items with a compiled program. It knows no files, network or arguments, and imports nothing from the rest of
//! the crate, since it is also part of every native solver.
//!
//! An item flows through it in this order: [`text`] splits it into tokens, [`solver`] picks a route, and [`verdict`]
//! asks for the facts that decide it. [`layers`] derives those on demand, with the [`matcher`] for patterns and a
//! [`Backend`] for rules, and keeps them in [`facts`].
//!
//! The compiler writes [`tables`]. Tools use a [`Solver`], and back ends an [`Evaluation`].

mod aggregates;
mod backend;
mod evaluation;
mod extract;
mod facts;
mod functions;
mod inspect;
mod layers;
pub mod limits;
mod matcher;
mod profile;
mod solver;
pub mod tables;
pub mod text;
pub mod value;
mod verdict;

pub use aggregates::{Aggregate, Collector};
pub use backend::Backend;
pub use evaluation::Evaluation;
pub use facts::belief::{UPDATE_COLUMNS, role};
pub use facts::doubt::{ANYTHING, SURE};
pub use facts::history::{Moment, STATE_COLUMNS};
pub use facts::weigh::Steering;
pub use facts::{Order, Ranks, Row, Tie};
pub use functions::Function;
pub use limits::Fault;
pub use matcher::RegexSet;
#[allow(unused_imports, reason = "only generated code uses them")]
pub use matcher::{CompiledPatterns, Narrow, Transfer, run_backward, run_forward};
pub use profile::Profiler;
pub use solver::{Solver, Texts};
pub use verdict::{Choice, Reason, Verdict};
