//! Resolves patterns: expands the named ones, and numbers and types the captures.

use super::Checker;
use super::builtins::ELEMENTS;
use super::modules::ModuleId;
use super::names::Definition;
use super::program::{Pattern, Words};
use super::types::{SPAN, TEXT, TypeId};
use crate::engine::tables::{HEAD, RelationId};
use crate::engine::text::split_words;
use crate::ir::RelationKind;
use crate::syntax::ast::{self, ItemKind, Name, Path, PatternKind};
use crate::syntax::{Code, Located, Location, limits};

/// Named patterns multiply the nesting of brackets, so this bounds the two together.
const DEEPEST: usize = 4 * limits::NESTING;

/// The named pattern that is being expanded. Its arguments are resolved where they were written.
#[derive(Clone, Copy)]
struct Frame<'a, 'f> {
    module: ModuleId,
    named: Option<usize>,
    parameters: &'a [Name],
    /// Empty while a named pattern is checked on its own.
    arguments: &'a [ast::Pattern],
    caller: Option<&'f Frame<'a, 'f>>,
}

/// What one pattern has come to so far.
#[derive(Default)]
pub struct Expansion {
    /// With the type of one captured value.
    pub captures: Vec<(Name, TypeId)>,
    /// Where a capture is written again.
    pub repeats: Vec<(u16, Location)>,
    size: usize,
    depth: usize,
    /// Whether nothing is captured here, as in a look around.
    looking: bool,
}

const NOTHING: Pattern = Pattern::Words(Words::Union(Vec::new()));

/// The fewest and the most times that a match takes a capture, counting no further than two.
pub fn occurrences(pattern: &Pattern, capture: u16) -> (usize, usize) {
    let inner = pattern
        .children()
        .iter()
        .map(|child| occurrences(child, capture));
    let sum = |own: usize| {
        inner.clone().fold((own, own), |(a, b), (least, most)| {
            ((a + least).min(2), (b + most).min(2))
        })
    };
    match pattern {
        Pattern::Choice(_) => inner
            .reduce(|(a, b), (least, most)| (a.min(least), b.max(most)))
            .unwrap_or_default(),
        Pattern::Repeat { optional, many, .. } => {
            let (least, most) = sum(0);
            (
                if *optional { 0 } else { least },
                if *many { most * 2 } else { most },
            )
        }
        Pattern::Capture(own, _) => sum(usize::from(*own == capture)),
        Pattern::Fact { captures, .. } => {
            sum(captures.iter().filter(|(_, own)| *own == capture).count())
        }
        _ => sum(0),
    }
}

impl<'a> Checker<'a> {
    fn frame(&self) -> Frame<'a, 'a> {
        Frame {
            module: self.module,
            named: None,
            parameters: &[],
            arguments: &[],
            caller: None,
        }
    }

    pub(super) fn capturing_pattern(&mut self, pattern: &'a ast::Pattern) -> (Pattern, Expansion) {
        let mut expansion = Expansion::default();
        let resolved = self.pattern(pattern, self.frame(), &mut expansion);
        self.limit_pattern(&expansion, pattern.at);
        (resolved, expansion)
    }

    /// A pattern that only has to match. The captures of the named patterns in it are dropped.
    pub(super) fn plain_pattern(&mut self, pattern: &'a ast::Pattern) -> Pattern {
        let mut expansion = Expansion {
            looking: true,
            ..Expansion::default()
        };
        let resolved = self.pattern(pattern, self.frame(), &mut expansion);
        self.limit_pattern(&expansion, pattern.at);
        resolved
    }

    fn limit_pattern(&mut self, expansion: &Expansion, at: Location) {
        self.limit_columns(expansion.captures.len(), at);
        if expansion.size > limits::PATTERN_SIZE {
            let message = format!(
                "the pattern expands past the limit of {} elements, or too deeply",
                limits::PATTERN_SIZE
            );
            self.report(
                Code::Limit,
                at,
                message,
                "match its parts in a `mark` block, and use those facts as elements",
            );
        }
    }

    /// Checks a named pattern even if nothing uses it.
    pub(super) fn named_pattern(&mut self, name: &Name) {
        let Some(Definition::Pattern(id)) = self.declared(name) else {
            return;
        };
        let ItemKind::Pattern {
            open,
            parameters,
            body,
            ..
        } = self.patterns[id].1
        else {
            return;
        };
        if !open {
            let mut expansion = Expansion::default();
            self.pattern(
                body,
                Frame {
                    named: Some(id),
                    parameters,
                    ..self.frame()
                },
                &mut expansion,
            );
            self.limit_pattern(&expansion, body.at);
        } else if let Some(parameter) = parameters.first() {
            self.report(
                Code::BadPattern,
                parameter.at,
                "an open pattern cannot have parameters",
                "remove them, or `open`",
            );
        } else {
            let pattern = Located {
                node: self.plain_pattern(body),
                at: body.at,
            };
            self.out.open_patterns.insert(id, pattern);
        }
    }

    pub(super) fn extension(&mut self, words: bool, target: &Path, body: &'a ast::Pattern) {
        match self.find(self.module, target) {
            Some(Definition::Words(set)) if words && self.out.word_sets[set].open => {
                let added = self.words(body);
                self.out.modules[self.module]
                    .word_extensions
                    .push((set, added));
            }
            Some(Definition::Pattern(id))
                if !words
                    && matches!(self.patterns[id].1, ItemKind::Pattern { open: true, .. }) =>
            {
                let added = self.plain_pattern(body);
                self.out.modules[self.module]
                    .pattern_extensions
                    .push((id, added));
            }
            found => self.report_misuse(
                self.module,
                target,
                found,
                if words {
                    "an open word set"
                } else {
                    "an open pattern"
                },
            ),
        }
    }

    fn pattern(
        &mut self,
        pattern: &'a ast::Pattern,
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Pattern {
        so_far.size += if so_far.depth == DEEPEST {
            limits::PATTERN_SIZE
        } else {
            1
        };
        if so_far.size > limits::PATTERN_SIZE || !self.charge(1, pattern.at) {
            return NOTHING;
        }
        so_far.depth += 1;
        let at = pattern.at;
        let resolved = match &pattern.node {
            PatternKind::Literal(_) => Pattern::Words(self.literals(&[pattern])),
            PatternKind::Regex(source) => {
                self.token_regex(source, at).map_or(NOTHING, Pattern::Regex)
            }
            PatternKind::Named(path, arguments) => {
                self.named(path, arguments.as_deref(), frame, so_far)
            }
            PatternKind::Sequence(parts) => Pattern::Sequence(
                parts
                    .iter()
                    .map(|part| self.pattern(part, frame, so_far))
                    .collect(),
            ),
            PatternKind::Choice(parts) => self.choice(parts, frame, so_far),
            &PatternKind::Repeat {
                ref body,
                optional,
                many,
            } => Pattern::Repeat {
                body: Box::new(self.pattern(body, frame, so_far)),
                optional,
                many,
                at,
            },
            PatternKind::Capture(name, body) => {
                let (capture, body) = (
                    self.capture(name, SPAN, frame, so_far),
                    self.pattern(body, frame, so_far),
                );
                capture.into_iter().fold(body, |body, capture| {
                    Pattern::Capture(capture, Box::new(body))
                })
            }
            PatternKind::Head(body) => {
                Pattern::Capture(HEAD, Box::new(self.pattern(body, frame, so_far)))
            }
            PatternKind::Not(body) => match self.look(body, false, frame, so_far) {
                Pattern::Look { body, .. }
                    if matches!(*body, Pattern::Look { wanted: true, .. }) =>
                {
                    let Pattern::Look { body, behind, .. } = *body else {
                        unreachable!("it was just matched")
                    };
                    Pattern::Look {
                        body,
                        behind,
                        wanted: false,
                    }
                }
                Pattern::Look { body, .. } => Pattern::Look {
                    body,
                    behind: false,
                    wanted: false,
                },
                other => other,
            },
            PatternKind::Gap => Pattern::Gap,
        };
        so_far.depth -= 1;
        resolved
    }

    fn look(
        &mut self,
        body: &'a ast::Pattern,
        behind: bool,
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Pattern {
        let was_looking = std::mem::replace(&mut so_far.looking, true);
        let resolved = Box::new(self.pattern(body, frame, so_far));
        so_far.looking = was_looking;
        Pattern::Look {
            body: resolved,
            behind,
            wanted: true,
        }
    }

    fn literals(&mut self, patterns: &[&ast::Pattern]) -> Words {
        let mut literals = Vec::new();
        for pattern in patterns {
            match &pattern.node {
                PatternKind::Literal(text) if !self.charge(1 + text.len() / 32, pattern.at) => {
                    break;
                }
                PatternKind::Literal(text)
                    if text.contains(char::is_alphanumeric) || !split_words(text).is_empty() =>
                {
                    literals.push(text.clone());
                }
                _ => self.report(
                    Code::BadPattern,
                    pattern.at,
                    "the string has no words",
                    "make an element optional with `?`",
                ),
            }
        }
        Words::Literals(self.out.literals.insert_full(literals).0)
    }

    /// The alternatives that are only words become one set, which costs one lookup.
    fn choice(
        &mut self,
        parts: &'a [ast::Pattern],
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Pattern {
        let (literals, rest): (Vec<_>, Vec<_>) = parts
            .iter()
            .partition(|part| matches!(part.node, PatternKind::Literal(_)));
        let mut words = if literals.is_empty() {
            Vec::new()
        } else {
            vec![self.literals(&literals)]
        };
        let mut others = Vec::new();
        for part in rest {
            match self.pattern(part, frame, so_far) {
                Pattern::Words(set) => words.push(set),
                other => others.push(other),
            }
        }
        if !words.is_empty() {
            others.push(Pattern::Words(Words::Union(words)));
        }
        if others.len() == 1 {
            others.remove(0)
        } else {
            Pattern::Choice(others)
        }
    }

    fn named(
        &mut self,
        path: &'a Path,
        arguments: Option<&'a [ast::Pattern]>,
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Pattern {
        let parameter = frame
            .parameters
            .iter()
            .position(|parameter| Some(parameter.as_str()) == path.bare());
        if let (Some(parameter), None) = (parameter, arguments) {
            return match (frame.arguments.get(parameter), frame.caller) {
                (Some(argument), Some(caller)) => self.pattern(argument, *caller, so_far),
                _ => NOTHING,
            };
        }
        let (found, arguments) = (self.find(frame.module, path), arguments.unwrap_or_default());
        let takes =
            |checker: &mut Self, wanted: usize| checker.expect_arity(path, arguments.len(), wanted);
        match found {
            Some(Definition::Words(set)) if takes(self, 0) => Pattern::Words(Words::Set(set)),
            Some(Definition::Inflection(inflection)) if takes(self, 1) => {
                match self.pattern(&arguments[0], frame, so_far) {
                    Pattern::Words(words) => {
                        Pattern::Words(Words::Inflected(inflection, Box::new(words)))
                    }
                    _ => {
                        self.report(
                            Code::WrongKind,
                            arguments[0].at,
                            "only words can be inflected",
                            "give strings or word sets",
                        );
                        NOTHING
                    }
                }
            }
            Some(Definition::Pattern(id)) => {
                let (
                    module,
                    ItemKind::Pattern {
                        open,
                        parameters,
                        body,
                        ..
                    },
                ) = self.patterns[id]
                else {
                    return NOTHING;
                };
                if std::iter::successors(Some(&frame), |frame| frame.caller)
                    .any(|frame| frame.named == Some(id))
                {
                    self.report(
                        Code::Cycle,
                        path.at(),
                        "the pattern is defined through itself",
                        "repeat with `*` or `+`",
                    );
                    NOTHING
                } else if !takes(self, parameters.len()) {
                    NOTHING
                } else if *open {
                    Pattern::Open(id)
                } else {
                    self.pattern(
                        body,
                        Frame {
                            module,
                            named: Some(id),
                            parameters,
                            arguments,
                            caller: Some(&frame),
                        },
                        so_far,
                    )
                }
            }
            Some(Definition::Relation(relation)) if self.is_element(relation) => {
                let fits = arguments.is_empty() || takes(self, self.columns[relation].len() - 1);
                if fits {
                    self.fact(relation, arguments, frame, so_far)
                } else {
                    NOTHING
                }
            }
            Some(Definition::Words(_) | Definition::Inflection(_)) => NOTHING,
            _ => match (
                path.bare(),
                ELEMENTS
                    .iter()
                    .find(|element| Some(element.0) == path.bare()),
            ) {
                (_, Some((_, element))) => {
                    if takes(self, 0) {
                        element.clone()
                    } else {
                        NOTHING
                    }
                }
                (Some(way @ ("ahead" | "behind")), _) if takes(self, 1) => {
                    self.look(&arguments[0], way == "behind", frame, so_far)
                }
                (Some("ahead" | "behind"), _) => NOTHING,
                _ => {
                    self.report_misuse(frame.module, path, found, "a pattern");
                    NOTHING
                }
            },
        }
    }

    pub(super) fn is_element(&self, relation: RelationId) -> bool {
        let relation = &self.out.relations[relation];
        relation.located && matches!(relation.kind, RelationKind::Derived | RelationKind::Builtin)
    }

    fn fact(
        &mut self,
        relation: RelationId,
        arguments: &'a [ast::Pattern],
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Pattern {
        let (mut constants, mut captures) = (Vec::new(), Vec::new());
        for (column, argument) in (1..).zip(arguments) {
            let wanted = self.columns[relation][column];
            match &argument.node {
                PatternKind::Literal(text) => {
                    self.expect(
                        TEXT,
                        wanted,
                        argument.at,
                        Some(self.out.relations[relation].at),
                    );
                    constants.push((column, self.text_constant(text)));
                }
                PatternKind::Named(Path { module: None, name }, None) => {
                    captures.extend(
                        self.capture(name, wanted, frame, so_far)
                            .map(|capture| (column, capture)),
                    );
                }
                _ => self.report(
                    Code::BadPattern,
                    argument.at,
                    "expected a capture, a string or `_`",
                    "test the column after `if`",
                ),
            }
        }
        Pattern::Fact {
            relation,
            constants,
            captures,
        }
    }

    /// The number of a capture. A parameter stands for the name that was passed for it.
    fn capture(
        &mut self,
        name: &'a Name,
        kind: TypeId,
        frame: Frame<'a, '_>,
        so_far: &mut Expansion,
    ) -> Option<u16> {
        if let Some(parameter) = frame
            .parameters
            .iter()
            .position(|parameter| parameter.node == name.node)
        {
            let argument = frame.arguments.get(parameter)?;
            if let PatternKind::Named(Path { module: None, name }, None) = &argument.node {
                return self.capture(name, kind, *frame.caller?, so_far);
            }
            self.report(
                Code::BadPattern,
                argument.at,
                "expected the name of a capture",
                "the pattern captures under this name",
            );
            return None;
        }
        if name.node == "_" || (so_far.looking && frame.named.is_some()) {
            return None;
        }
        if so_far.looking {
            let help = "only the text that a rule of a `mark` or `extract` block takes can be captured; write `_`";
            self.report(
                Code::BadPattern,
                name.at,
                "nothing can be captured here",
                help,
            );
            return None;
        }
        let known = so_far
            .captures
            .iter()
            .position(|(known, _)| known.node == name.node);
        let is_elsewhere = |&capture: &usize| so_far.captures[capture].0.at != name.at;
        so_far.repeats.extend(
            known
                .filter(is_elsewhere)
                .map(|capture| (capture as u16, name.at)),
        );
        let capture = known.unwrap_or_else(|| {
            so_far.captures.push((name.clone(), kind));
            so_far.captures.len() - 1
        });
        self.expect(kind, so_far.captures[capture].1, name.at, None);
        Some(capture as u16)
    }
}
