//! Compiles the patterns of one route, with its extensions, into the graph of all patterns.

use super::clues::Clues;
use super::dependencies::Dependencies;
use super::graph::Graph;
use super::lexicon::LexiconBuilder;
use crate::check::budget::Budget;
use crate::check::program::{Pattern, Words};
use crate::engine::tables::{self, Derived, ElementId, LOOK_BEHIND, Node, PatternTest, column};
use crate::syntax::{Code, Diagnostic, Located, Location, limits};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub struct PatternCompiler<'a, 'b> {
    route: Dependencies<'a>,
    extensions: Vec<&'a (usize, Words)>,
    lexicon: &'b mut LexiconBuilder,
    graph: &'b mut Graph,
    clues: Clues,
    /// What each choice of words comes to with this route's extensions.
    sets: FxHashMap<&'a Words, Compiled>,
    faults: &'b mut Vec<Diagnostic>,
    /// The open patterns that are being compiled.
    opened: Vec<usize>,
    /// The pattern that is being compiled, the facts that it takes, and how many more elements it may have.
    at: Location,
    elements: BTreeSet<ElementId>,
    budget: usize,
}

/// A node, with the fewest and the most tokens that it takes.
#[derive(Clone, Copy)]
struct Compiled {
    node: Node,
    least: usize,
    most: usize,
}

/// More tokens than `behind` looks at.
const MANY: usize = LOOK_BEHIND as usize + 1;

fn one_token(node: Node) -> Compiled {
    Compiled {
        node,
        least: 1,
        most: 1,
    }
}

fn no_token(node: Node) -> Compiled {
    Compiled {
        node,
        least: 0,
        most: 0,
    }
}

/// Stands in for a pattern with a fault.
const ANYTHING: Node = Node::Take(column::ANY);

impl<'a, 'b> PatternCompiler<'a, 'b> {
    pub fn new(
        route: Dependencies<'a>,
        lexicon: &'b mut LexiconBuilder,
        graph: &'b mut Graph,
        faults: &'b mut Vec<Diagnostic>,
    ) -> Self {
        let extensions = route
            .scope
            .modules
            .iter()
            .flat_map(|&module| &route.checked.modules[module].word_extensions)
            .collect();
        let (clues, sets, opened, at, elements) = Default::default();
        Self {
            route,
            extensions,
            lexicon,
            graph,
            clues,
            sets,
            faults,
            opened,
            at,
            elements,
            budget: 0,
        }
    }

    pub fn compile(&mut self, pattern: &'a Located<Pattern>) -> PatternTest {
        (self.at, self.budget) = (pattern.at, 2 * limits::PATTERN_SIZE);
        let was_exhausted = self.lexicon.budget.is_exhausted();
        let Compiled { node, least, most } = self.pattern(pattern);
        if least == 0 {
            self.fault(
                Code::BadPattern,
                pattern.at,
                "the pattern can match no words at all",
                "make one element required",
            );
        }
        if self.lexicon.budget.is_exhausted() && !was_exhausted {
            self.faults.push(Budget::fault(pattern.at));
        }
        let starts = self.graph.column(Derived::Ahead(self.graph.plain(node)));
        let clue = self
            .graph
            .derivation(starts)
            .and_then(|_| self.clues.column(node, self.graph, self.lexicon));
        let length = (least == most && most < MANY).then_some(most as u32);
        let pattern = tables::Pattern {
            node,
            starts,
            clue,
            length,
            captures: self.graph.captures(node),
        };
        PatternTest {
            pattern,
            elements: std::mem::take(&mut self.elements).into_iter().collect(),
        }
    }

    fn fault(&mut self, code: Code, at: Location, message: &str, help: &str) {
        self.faults.push(Diagnostic::new(code, at, message, help));
    }

    fn pattern(&mut self, pattern: &'a Pattern) -> Compiled {
        if !self.lexicon.budget.affords(1) {
            return one_token(ANYTHING);
        }
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || self.opened.len() > limits::NESTING / 4 {
            let help = "match its parts in a `mark` block, and use those facts as elements";
            self.fault(
                Code::Limit,
                self.at,
                "the open patterns in this one expand too far",
                help,
            );
            return one_token(ANYTHING);
        }
        match *pattern {
            Pattern::Words(ref words) => self.words(words),
            Pattern::Shape(column) => one_token(Node::Take(column)),
            Pattern::Regex(regex) => one_token(Node::Take(
                self.graph.column(Derived::Regex(self.lexicon.regex(regex))),
            )),
            Pattern::Fact {
                relation,
                ref constants,
                ref captures,
            } => {
                let element = self.graph.element(
                    relation,
                    constants,
                    captures.iter().map(|&(column, _)| column).collect(),
                );
                self.elements.insert(element);
                let bind = |fact, (nth, &(_, capture))| {
                    self.graph.capture(capture, Some((element, nth)), fact)
                };
                Compiled {
                    node: (0..).zip(captures).fold(Node::Fact(element), bind),
                    least: 1,
                    most: MANY,
                }
            }
            Pattern::Open(open) if self.opened.contains(&open) => {
                let message = "an open pattern in this one is defined through itself";
                self.fault(Code::Cycle, self.at, message, "repeat with `*` or `+`");
                one_token(ANYTHING)
            }
            Pattern::Open(open) => {
                self.opened.push(open);
                let choice = self.choice(self.route.alternatives(open));
                self.opened.pop();
                choice
            }
            Pattern::Sequence(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.pattern(part)).collect();
                let (least, most) = parts
                    .iter()
                    .fold((0, 0), |sum, part| (sum.0 + part.least, sum.1 + part.most));
                Compiled {
                    node: self
                        .graph
                        .sequence(parts.iter().map(|part| part.node).collect()),
                    least,
                    most,
                }
            }
            Pattern::Choice(ref parts) => self.choice(parts.iter()),
            Pattern::Repeat {
                ref body,
                optional,
                many,
                at,
            } => self.repeat(body, optional, many, at),
            Pattern::Capture(capture, ref body) => {
                let body = self.pattern(body);
                Compiled {
                    node: self.graph.capture(capture, None, body.node),
                    ..body
                }
            }
            Pattern::Gap => Compiled {
                node: self.graph.gap(),
                least: 0,
                most: MANY,
            },
            Pattern::Look {
                ref body,
                behind,
                wanted,
            } => {
                let body = self.pattern(body);
                no_token(
                    self.graph
                        .look(body.node, behind.then_some(body.most >= MANY), wanted),
                )
            }
            Pattern::At(column) => no_token(Node::Check(column)),
        }
    }

    /// The longest entry of a set goes first.
    fn words(&mut self, words: &'a Words) -> Compiled {
        *self.sets.entry(words).or_insert_with(|| {
            let set = self
                .lexicon
                .set(self.route.checked, words, &self.extensions);
            let entries = |&(length, column)| {
                if length == 1 {
                    Node::Take(column)
                } else {
                    Node::Phrase(column, length)
                }
            };
            let [least, most] = [set.first(), set.last()]
                .map(|entries| entries.map_or(1, |entries| entries.0 as usize));
            Compiled {
                node: self.graph.choice(set.iter().rev().map(entries).collect()),
                least,
                most,
            }
        })
    }

    fn choice(&mut self, parts: impl Iterator<Item = &'a Pattern>) -> Compiled {
        let parts: Vec<_> = parts.map(|part| self.pattern(part)).collect();
        let (least, most) = parts.iter().fold((MANY, 0), |all, part| {
            (all.0.min(part.least), all.1.max(part.most))
        });
        Compiled {
            node: self
                .graph
                .choice(parts.iter().map(|part| part.node).collect()),
            least,
            most,
        }
    }

    fn repeat(&mut self, body: &'a Pattern, optional: bool, many: bool, at: Location) -> Compiled {
        let body = self.pattern(body);
        if many && body.least == 0 {
            self.fault(
                Code::BadPattern,
                at,
                "what is repeated can match no words",
                "make one element of it required",
            );
        }
        let node = match (optional, many) {
            (_, false) => self.graph.optional(body.node),
            (true, true) => self.graph.repeat(body.node),
            (false, true) => {
                let more = self.graph.repeat(body.node);
                self.graph.sequence(vec![body.node, more])
            }
        };
        Compiled {
            node,
            least: if optional { 0 } else { body.least },
            most: if many { MANY } else { body.most },
        }
    }
}
