//! The back end that needs no compiler for Rust. It turns a rule into a chain of closures when the rule first runs,
//! and it can be watched as it works.

mod machine;
mod scans;
mod steps;

pub use machine::Observer;

use crate::engine::tables::{FittedWeight, RelationId, Route, RuleId};
use crate::engine::value::Value;
use crate::engine::{Backend, Evaluation, Fault, Row, Solver};
use crate::ir::Program;
use std::cell::RefCell;
use std::ops::{Deref, Range};
use std::sync::OnceLock;
use steps::{Body, Mode};

/// A program that can be run.
pub struct Executable {
    program: Program,
    /// Takes the place of every route's own.
    pub margin: Option<Value>,
    /// For each mode and rule.
    bodies: [Vec<OnceLock<Body>>; 3],
}

impl From<Program> for Executable {
    fn from(program: Program) -> Self {
        Self {
            bodies: [(); 3].map(|()| program.rules.iter().map(|_| OnceLock::new()).collect()),
            margin: None,
            program,
        }
    }
}

impl Deref for Executable {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Executable {
    pub fn solver(&self) -> Solver<'_> {
        Solver::new(&self.tables, self).with_margin(self.margin)
    }

    /// For changes to its routes. Its rules stay as they are.
    pub fn routes_mut(&mut self) -> &mut Vec<Route> {
        &mut self.program.tables.routes
    }

    pub fn weights_mut(&mut self) -> &mut [FittedWeight] {
        &mut self.program.tables.weights
    }

    #[inline]
    fn body(&self, rule: RuleId, mode: Mode) -> &Body {
        self.bodies[mode as usize][rule].get_or_init(|| Body::new(&self.program, rule, mode))
    }
}

impl Backend for Executable {
    fn derive(
        &self,
        rule: RuleId,
        fresh: Range<Row>,
        evaluation: &mut Evaluation,
    ) -> Result<(), Fault> {
        self.body(rule, Mode::Unwatched)
            .run(fresh, evaluation, &mut ())
    }
}

/// The interpreter with an observer.
pub struct Watcher<'p, O> {
    program: &'p Executable,
    mode: Mode,
    observer: RefCell<O>,
}

impl<'p, O> Watcher<'p, O> {
    pub fn new(program: &'p Executable, observer: O) -> Self {
        Self {
            program,
            mode: Mode::Watched,
            observer: observer.into(),
        }
    }

    /// It takes the steps as the author wrote them, even of a rule that cannot derive anything.
    pub fn as_written(program: &'p Executable, observer: O) -> Self {
        Self {
            mode: Mode::AsWritten,
            ..Self::new(program, observer)
        }
    }

    pub fn into_observer(self) -> O {
        self.observer.into_inner()
    }
}

impl<O: Observer> Backend for Watcher<'_, O> {
    fn derive(
        &self,
        rule: RuleId,
        fresh: Range<Row>,
        evaluation: &mut Evaluation,
    ) -> Result<(), Fault> {
        self.program
            .body(rule, self.mode)
            .run(fresh, evaluation, &mut *self.observer.borrow_mut())
    }

    fn note_match(&self, output: RelationId) {
        self.observer.borrow_mut().matched(output);
    }
}
