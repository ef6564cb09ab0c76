//! A compiler for deterministic Theory-of-Mind solvers.
//!
//! ```
//! use tomc::{Item, Rules};
//!
//! let rules = Rules::bundled();
//! let story = "Sally and Anne entered the den. The ball is in the basket. \
//!              Sally exited the den. Anne moved the ball to the box.";
//! let item = Item::new(story, "Where will Sally look for the ball?").with_options(["box", "basket"]);
//!
//! let mut solver = rules.solver();
//! assert_eq!(solver.solve(&item)?.answer.as_deref(), Some("basket"));
//! let proof = solver.prove(&item)?;
//! assert!(proof[0].to_string().contains("The ball is in the basket"));
//! # Ok::<(), tomc::Error>(())
//! ```
//!
//! The default feature `cli` builds the `tomc` command, and adds batches and scoring. The rest needs no feature.

#![warn(missing_docs)]
// `corpus` and `stream` are also part of every native solver, so they keep the parts that only commands use.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod bundled;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod codegen;
mod compiler;
mod corpus;
mod engine;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod interpreter;
mod ir;
mod lower;
#[cfg(feature = "model")]
mod model;
mod stream;
mod syntax;
mod tools;

pub use api::{
    Diagnostic, Error, ErrorKind, Explanation, Item, Rules, Solution, Solver, Source, Step,
};
#[cfg(feature = "cli")]
pub use api::{Evaluation, Items, Settings, Target};
