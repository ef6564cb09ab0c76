//! Tracks which rules and patterns have fired.

use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::Value;
use crate::engine::{Fault, Solver, Texts, Verdict};
use crate::interpreter::Executable;
use crate::interpreter::{Observer, Watcher};
use crate::ir::RelationKind;
use crate::syntax::Location;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Shared by all threads.
pub struct Coverage<'p> {
    program: &'p Executable,
    rules: Vec<AtomicBool>,
    relations: Vec<AtomicBool>,
}

fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

impl Observer for &Coverage<'_> {
    fn reach(&mut self, rule: RuleId, steps_left: usize, _: &[Value]) -> bool {
        if steps_left == 0 {
            raise(&self.rules[rule]);
        }
        true
    }

    /// Patterns that derive nothing, such as cues, show only in their matches.
    fn matched(&mut self, output: RelationId) {
        raise(&self.relations[output]);
    }
}

impl<'p> Coverage<'p> {
    pub fn new(program: &'p Executable) -> Self {
        let flags = |count| (0..count).map(|_| AtomicBool::new(false)).collect();
        Self {
            program,
            rules: flags(program.rules.len()),
            relations: flags(program.relations.len()),
        }
    }

    /// Leaves all facts of the item's route in the solver.
    pub fn solve(&self, solver: &mut Solver, item: Texts) -> Result<Verdict, Fault> {
        solver.solve_watched(item, &Watcher::new(self.program, self))
    }

    /// The user's own statements that some route needs, each with whether it has fired.
    pub fn statements(&self) -> BTreeMap<Location, bool> {
        let program = self.program;
        let mut statements = BTreeMap::new();
        for rule in program.tables.routes.iter().flat_map(|route| route.rules()) {
            let (head, file) = (
                &program.relations[program.rules[rule].head],
                program.rules[rule].at.file,
            );
            if head.own || (head.open && program.sources.0[file].path.is_some()) {
                *statements.entry(program.rules[rule].at).or_default() |=
                    self.rules[rule].load(Relaxed);
            }
        }
        for id in program
            .tables
            .routes
            .iter()
            .flat_map(|route| route.relations())
        {
            if program.relations[id].own && program.relations[id].kind == RelationKind::Matches {
                statements
                    .entry(program.relations[id].at)
                    .or_insert(self.relations[id].load(Relaxed));
            }
        }
        statements
    }
}
