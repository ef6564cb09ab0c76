//! Tracks which rules and patterns have fired.

use crate::engine::solver::Solver;
use crate::engine::tables::RuleId;
use crate::engine::value::Value;
use crate::interpreter::{Interpreter, Observer};
use crate::ir::{Program, RelationKind};
use crate::syntax::Location;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Shared by all threads.
pub struct Coverage<'p> {
    program: &'p Program,
    rules: Vec<AtomicBool>,
    relations: Vec<AtomicBool>,
}

pub struct Watcher<'c> {
    fired: &'c [AtomicBool],
    rule: RuleId,
}

impl Observer for Watcher<'_> {
    fn start(&mut self, rule: RuleId) {
        self.rule = rule;
    }

    fn reach(&mut self, steps_left: usize, _: &[Value]) -> bool {
        if steps_left == 0 && !self.fired[self.rule].load(Relaxed) {
            self.fired[self.rule].store(true, Relaxed);
        }
        true
    }
}

pub type WatchedSolver<'c> = Solver<'c, Interpreter<'c, Watcher<'c>>>;

impl<'p> Coverage<'p> {
    pub fn new(program: &'p Program) -> Self {
        let flags = |count| (0..count).map(|_| AtomicBool::new(false)).collect();
        Self { program, rules: flags(program.rules.len()), relations: flags(program.relations.len()) }
    }

    pub fn solver(&self) -> WatchedSolver<'_> {
        Solver::new(&self.program.tables, Interpreter::new(self.program, Watcher { fired: &self.rules, rule: 0 }))
    }

    /// Call it after each item. Patterns that derive nothing, such as cues, show only in their matches.
    pub fn note_matches(&self, solver: &WatchedSolver) {
        for derivation in &solver.derivations {
            for &relation in &derivation.route.relations {
                if !self.relations[relation].load(Relaxed) && !derivation.facts.relations[relation].is_empty() {
                    self.relations[relation].store(true, Relaxed);
                }
            }
        }
    }

    /// The user's own statements that some route needs, each with whether it has fired.
    pub fn statements(&self) -> BTreeMap<Location, bool> {
        let program = self.program;
        let mut statements = BTreeMap::new();
        for rule in program.tables.routes.iter().flat_map(|route| route.rules()) {
            if program.relations[program.rules[rule].head].own {
                *statements.entry(program.rules[rule].at).or_default() |= self.rules[rule].load(Relaxed);
            }
        }
        for &id in program.tables.routes.iter().flat_map(|route| &route.relations) {
            if program.relations[id].own && program.relations[id].kind == RelationKind::Matches {
                statements.entry(program.relations[id].at).or_insert(self.relations[id].load(Relaxed));
            }
        }
        statements
    }
}
