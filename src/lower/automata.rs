//! Compiles the patterns of one route to automata.

use super::dependencies::Dependencies;
use super::lexicon::{LexiconBuilder, Set};
use crate::check::budget::Budget;
use crate::check::program::{Pattern, Words};
use crate::engine::tables::{Automata, FactElement, GAP, Instruction, State};
use crate::engine::text::shape;
use crate::syntax::{Code, Diagnostic, Located, Location, limits};
use rustc_hash::FxHashMap;

pub struct AutomataBuilder<'a, 'b> {
    route: Dependencies<'a>,
    extensions: Vec<&'a (usize, Words)>,
    lexicon: &'b mut LexiconBuilder,
    /// What each choice of words comes to with this route's extensions.
    sets: FxHashMap<&'a Words, Set>,
    faults: &'b mut Vec<Diagnostic>,
    automata: Automata,
    /// The patterns of looks around, which follow the pattern that holds them, each with the state that starts it.
    looks: Vec<(usize, &'a Pattern, Vec<usize>)>,
    /// The open patterns that are being compiled.
    opened: Vec<usize>,
    /// The pattern that is being compiled, and how many more elements it may have.
    at: Location,
    budget: usize,
}

/// The fewest and the most tokens that a pattern takes. The most is only of use up to the reach of `behind`.
type Length = (usize, usize);
const MANY: usize = limits::LOOK_BEHIND;

impl<'a, 'b> AutomataBuilder<'a, 'b> {
    pub fn new(route: Dependencies<'a>, lexicon: &'b mut LexiconBuilder, faults: &'b mut Vec<Diagnostic>) -> Self {
        let extensions =
            route.scope.modules.iter().flat_map(|&module| &route.checked.modules[module].word_extensions).collect();
        let number = 2 * route.scope.owner + usize::from(route.scope.is_probe);
        let (automata, at) = (Automata { number, ..Automata::default() }, Location::default());
        let (sets, looks, opened) = Default::default();
        Self { route, extensions, lexicon, sets, faults, automata, looks, opened, at, budget: 0 }
    }

    pub fn finish(self) -> Automata {
        self.automata
    }

    pub fn add_test(&mut self, test: usize) {
        let pattern = self.add(&self.route.checked.pattern_tests[test]);
        let tests = &mut self.automata.tests;
        tests.resize(tests.len().max(test + 1), 0);
        tests[test] = pattern;
    }

    pub fn add(&mut self, pattern: &'a Located<Pattern>) -> State {
        (self.at, self.budget) = (pattern.at, 2 * limits::PATTERN_SIZE);
        let (entry, was_exhausted) = (self.next_state(), self.lexicon.budget.is_exhausted());
        if self.emit(pattern).0 == 0 {
            self.fault(
                Code::BadPattern,
                pattern.at,
                "the pattern can match no words at all",
                "make one element required",
            );
        }
        self.push(Instruction::Accept);
        while let Some((state, body, opened)) = self.looks.pop() {
            let start = self.next_state();
            self.opened = opened;
            let (_, longest) = self.emit(body);
            self.push(Instruction::Accept);
            match &mut self.automata.code[state] {
                Instruction::Ahead { entry, .. } => *entry = start,
                Instruction::Behind { entry, reach, .. } => (*entry, *reach) = (start, longest.min(MANY) as u16),
                _ => unreachable!("only looks wait for their patterns"),
            }
        }
        self.opened.clear();
        if self.lexicon.budget.is_exhausted() && !was_exhausted {
            self.faults.push(Budget::fault(pattern.at));
        }
        entry
    }

    fn fault(&mut self, code: Code, at: Location, message: &str, help: &str) {
        self.faults.push(Diagnostic::new(code, at, message, help));
    }

    fn set(&mut self, words: &'a Words) -> Set {
        *self.sets.entry(words).or_insert_with(|| self.lexicon.set(self.route.checked, words, &self.extensions))
    }

    fn next_state(&self) -> State {
        self.automata.code.len() as State
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.automata.code.push(instruction);
        self.automata.code.len() - 1
    }

    /// Points a fork or a jump at the next state.
    fn land(&mut self, from: usize) {
        let here = self.next_state();
        if let Instruction::Fork(target) | Instruction::Jump(target) = &mut self.automata.code[from] {
            *target = here;
        }
    }

    fn one_token(&mut self, instruction: Instruction) -> Length {
        self.push(instruction);
        (1, 1)
    }

    fn emit(&mut self, pattern: &'a Pattern) -> Length {
        if !self.lexicon.budget.affords(1) {
            return (1, 1);
        }
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || self.opened.len() > limits::NESTING / 4 {
            let help = "match its parts in a `mark` block, and use those facts as elements";
            self.fault(Code::Limit, self.at, "the open patterns in this one expand too far", help);
            return (1, 1);
        }
        match *pattern {
            Pattern::Words(ref words) => {
                let set = self.set(words);
                self.push(
                    set.heads.map_or(Instruction::Word(set.id), |heads| Instruction::Phrase { set: set.id, heads }),
                );
                (1, set.longest)
            }
            Pattern::Shape(shape) => self.one_token(Instruction::Shape(shape)),
            Pattern::Regex(regex) => self.one_token(Instruction::Regex(regex as u32)),
            Pattern::Fact { relation, ref constants, ref captures } => {
                self.push(Instruction::Fact(self.automata.elements.len() as u32));
                let bound = captures.iter().map(|&(column, _)| column).collect();
                self.automata.elements.push(FactElement { relation, constants: constants.clone(), bound });
                for &(column, capture) in captures {
                    self.push(Instruction::Bind { relation: relation as u32, column: column as u16, capture });
                }
                (1, MANY)
            }
            Pattern::Open(open) if self.opened.contains(&open) => {
                self.fault(
                    Code::Cycle,
                    self.at,
                    "an open pattern in this one is defined through itself",
                    "repeat with `*` or `+`",
                );
                (1, 1)
            }
            Pattern::Open(open) => {
                self.opened.push(open);
                let length = self.choice(&self.route.alternatives(open).collect::<Vec<_>>());
                self.opened.pop();
                length
            }
            Pattern::Sequence(ref parts) => {
                parts.iter().map(|part| self.emit(part)).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
            }
            Pattern::Choice(ref parts) => self.choice(&parts.iter().collect::<Vec<_>>()),
            Pattern::Repeat { ref body, optional, many, at } => self.repeat(body, optional, many, at),
            Pattern::Capture(capture, ref body) => {
                self.push(Instruction::Open(capture));
                let length = self.emit(body);
                self.push(Instruction::Close(capture));
                length
            }
            Pattern::Gap => {
                use Instruction::*;
                let fork = self.next_state() + 1;
                self.automata.code.extend([
                    Open(GAP),
                    Fork(fork + 2),
                    Jump(fork + 4),
                    Shape(shape::ANY),
                    Jump(fork),
                    Close(GAP),
                ]);
                (0, MANY)
            }
            Pattern::Look { ref body, behind, wanted, .. } => {
                self.look(body, behind, wanted);
                (0, 0)
            }
            Pattern::At(anchor) => {
                self.push(Instruction::At(anchor));
                (0, 0)
            }
        }
    }

    fn choice(&mut self, parts: &[&'a Pattern]) -> Length {
        let (mut length, mut jumps) = ((usize::MAX, 0), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            let fork = (number + 1 < parts.len()).then(|| self.push(Instruction::Fork(0)));
            let (least, most) = self.emit(part);
            length = (length.0.min(least), length.1.max(most));
            if let Some(fork) = fork {
                jumps.push(self.push(Instruction::Jump(0)));
                self.land(fork);
            }
        }
        jumps.into_iter().for_each(|jump| self.land(jump));
        (length.0.min(MANY), length.1)
    }

    fn repeat(&mut self, body: &'a Pattern, optional: bool, many: bool, at: Location) -> Length {
        let start = self.next_state();
        let skip = optional.then(|| self.push(Instruction::Fork(0)));
        let (least, most) = self.emit(body);
        if many {
            if least == 0 {
                self.fault(
                    Code::BadPattern,
                    at,
                    "what is repeated can match no words",
                    "make one element of it required",
                );
            }
            let stop = skip.unwrap_or_else(|| self.push(Instruction::Fork(0)));
            self.push(Instruction::Jump(start));
            self.land(stop);
        }
        skip.into_iter().for_each(|skip| self.land(skip));
        (if optional { 0 } else { least }, if many { MANY } else { most })
    }

    fn look(&mut self, body: &'a Pattern, behind: bool, wanted: bool) {
        if let (Pattern::Words(words), false, false) = (body, behind, wanted) {
            let set = self.set(words);
            if set.heads.is_none() {
                self.push(Instruction::NotWord(set.id));
                return;
            }
        }
        let state = self.push(if behind {
            Instruction::Behind { entry: 0, reach: 0, wanted }
        } else {
            Instruction::Ahead { entry: 0, wanted }
        });
        self.looks.push((state, body, self.opened.clone()));
    }
}
