//! The text that stayed unread because two patterns matched it equally well.

use crate::engine::Solver;
use crate::ir::Program;
use crate::tools::report::excerpt;
use serde::Serialize;
use std::fmt;

const MOST_TIES: usize = 20;

#[derive(Debug, Serialize)]
pub struct Tie {
    pub text: String,
    /// Their files and lines.
    pub rules: [String; 2],
}

/// For the route that ran last. Ties among the marks of a library are its own business.
pub fn ties(program: &Program, solver: &Solver) -> Vec<Tie> {
    let is_users = |output: usize| {
        program.sources.0[program.relations[output].at.file]
            .path
            .is_some()
    };
    let matters = |output| {
        is_users(output)
            || solver
                .route()
                .extractions()
                .any(|reading| reading == output)
    };
    let describe = |tie: &crate::engine::Tie| Tie {
        text: excerpt(solver.document().text(tie.span)),
        rules: tie
            .outputs
            .map(|output| program.sources.place(program.relations[output].at)),
    };
    solver
        .ties()
        .iter()
        .filter(|tie| matters(tie.outputs[0]))
        .take(MOST_TIES)
        .map(describe)
        .collect()
}

impl fmt::Display for Tie {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "  {} and {} tie on \"{}\"",
            self.rules[0], self.rules[1], self.text
        )
    }
}
