//! tomc compiles rule files into deterministic solvers for Theory-of-Mind questions.

mod check;
#[doc(hidden)]
pub mod cli;
mod codegen;
mod interpreter;
mod ir;
mod lower;
mod runtime;
mod syntax;
mod tools;
