//! Finds rules that are legal and probably not what their author meant.

use super::Checker;
use super::conditions::HERE;
use super::names::{Definition, Entry};
use super::program::{BlockKind, Checked, Pattern, PatternRule, Words};
use crate::engine::tables::column;
use crate::ir::RelationKind;
use crate::syntax::ast::ItemKind;
use crate::syntax::{Code, Diagnostic, Location};
use rustc_hash::{FxHashMap, FxHashSet};

/// Comparing patterns takes a step for each pair, so the search for shadowed ones stops after these.
const MOST_RULES_COMPARED: usize = 300;

impl Checker<'_> {
    pub(super) fn warn(&mut self) {
        let found = [
            self.unused_names(),
            self.lone_variables(),
            self.repeated_rules(),
            self.doubtful_patterns(),
            self.second_relations(),
        ];
        self.out.diagnostics.extend(
            found
                .into_iter()
                .flatten()
                .filter(|warning| self.modules.all[warning.at.file].own),
        );
    }

    fn unused_names(&self) -> Vec<Diagnostic> {
        let item_at = |at: Location| {
            let items = &self.modules.all[at.file].items;
            &items[items.partition_point(|item| item.at.to <= at.from)]
        };
        // A relation's use in its own rules does not count.
        let is_recursive = |&&(at, definition): &&(Location, Location)| match &item_at(at).kind {
            ItemKind::Rule { head, .. } => {
                at.file == definition.file
                    && head.path.name.node == self.modules.sources.text(definition)
            }
            _ => false,
        };
        let used: FxHashSet<_> = self
            .out
            .references
            .iter()
            .filter(|found| !is_recursive(found))
            .map(|found| found.1)
            .collect();
        let unused = self.names.iter().flatten().filter(|(name, entry)| {
            !entry.public && !name.starts_with('_') && !used.contains(&entry.at)
        });
        let help = "remove it, or make it `pub` if it is for other modules";
        unused
            .map(|(name, entry)| {
                Diagnostic::new(
                    Code::Unused,
                    entry.at,
                    format!("`{name}` is never used"),
                    help,
                )
            })
            .collect()
    }

    /// A rule with the name of an imported relation looks as if it added to that.
    fn second_relations(&self) -> Vec<Diagnostic> {
        let is_derived = |entry: &Entry| match entry.definition {
            Definition::Relation(id) => self.out.relations[id].kind == RelationKind::Derived,
            _ => false,
        };
        let names = self
            .names
            .iter()
            .enumerate()
            .flat_map(|(module, names)| names.iter().map(move |name| (module, name)));
        let seconds = names
            .filter(|(_, (_, entry))| is_derived(entry))
            .filter_map(|(module, (name, entry))| {
                let first = self
                    .imported_as(module, name)
                    .into_iter()
                    .find(is_derived)?;
                let help =
                    "give it another name; only an `open` relation takes rules from other modules";
                let message = format!(
                    "this makes a second relation named `{name}`, and adds nothing to the first"
                );
                Some(
                    Diagnostic::new(Code::SecondRelation, entry.at, message, help)
                        .related(first.at, "the first"),
                )
            });
        seconds.collect()
    }

    fn lone_variables(&self) -> Vec<Diagnostic> {
        let lone = self.mentions.iter().filter(|((_, name), places)| {
            places.len() == 1 && name != HERE && !name.starts_with('_')
        });
        let lone = lone.filter_map(|((statement, name), places)| {
            // A capture of a named pattern is there for any rule that wants it.
            let at = places.first().filter(|at| {
                at.file == statement.file && statement.range().contains(&(at.from as usize))
            })?;
            let message = format!("the variable `{name}` is used only once");
            Some(Diagnostic::new(
                Code::LoneVariable,
                *at,
                message,
                "check its spelling, or write `_`",
            ))
        });
        lone.collect()
    }

    fn repeated_rules(&self) -> Vec<Diagnostic> {
        let mut firsts = FxHashMap::default();
        let rules = self
            .modules
            .all
            .iter()
            .flat_map(|module| &module.items)
            .filter(|item| matches!(item.kind, ItemKind::Rule { .. }));
        let repeats = rules.filter_map(|rule| {
            let first = *firsts
                .entry((rule.at.file, self.modules.sources.quote(rule.at)))
                .or_insert(rule.at);
            let warning = || {
                Diagnostic::new(
                    Code::Shadowed,
                    rule.at,
                    "the rule is written twice",
                    "remove one",
                )
            };
            (first != rule.at).then(|| warning().related(first, "first written here"))
        });
        repeats.collect()
    }

    fn doubtful_patterns(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for block in &self.out.blocks {
            let compared = &block.rules[..block.rules.len().min(MOST_RULES_COMPARED)];
            for (number, rule) in compared.iter().enumerate() {
                let beats = |(other_number, other): &(usize, &PatternRule)| {
                    let covers =
                        |a: &PatternRule, b: &PatternRule| self.out.covers(&a.pattern, &b.pattern);
                    let ties = other.priority == rule.priority
                        && (*other_number < number || !covers(rule, other));
                    *other_number != number
                        && covers(other, rule)
                        && (other.priority > rule.priority || ties)
                };
                if let Some((_, other)) = compared.iter().enumerate().find(beats) {
                    let help = "remove it, or give it a higher `priority`; text on which different rules tie is unread";
                    let warning = Diagnostic::new(
                        Code::Shadowed,
                        rule.pattern.at,
                        "the pattern never wins its text",
                        help,
                    );
                    warnings.push(
                        warning.related(other.pattern.at, "this one matches all that it does"),
                    );
                }
            }
            for rule in block
                .rules
                .iter()
                .filter(|rule| block.kind == BlockKind::Extract && rule.meaning.is_empty())
            {
                if is_catch_all(&rule.pattern) {
                    let help = "name the words to ignore, so that the solver still notices text that it does not know";
                    warnings.push(Diagnostic::new(
                        Code::CatchAll,
                        rule.pattern.at,
                        "this ignores any text",
                        help,
                    ));
                }
            }
        }
        warnings
    }
}

fn is_catch_all(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Shape(shape) => matches!(*shape, column::ANY | column::WORD),
        Pattern::Choice(parts) => parts.iter().any(is_catch_all),
        Pattern::Sequence(parts) => {
            let free = |part: &Pattern| {
                matches!(
                    part,
                    Pattern::At(_) | Pattern::Gap | Pattern::Repeat { optional: true, .. }
                )
            };
            parts.iter().any(is_catch_all)
                && parts.iter().all(|part| free(part) || is_catch_all(part))
        }
        Pattern::Repeat { body, .. } | Pattern::Capture(_, body) => is_catch_all(body),
        _ => false,
    }
}

impl Checked {
    /// Whether `wide` matches all that `narrow` does, as far as their structure shows.
    fn covers(&self, wide: &Pattern, narrow: &Pattern) -> bool {
        use Pattern::*;
        match (wide, narrow) {
            (Capture(_, wide), _) => self.covers(wide, narrow),
            (_, Capture(_, narrow)) => self.covers(wide, narrow),
            (_, Choice(parts)) => parts.iter().all(|part| self.covers(wide, part)),
            (Choice(parts), _) => parts.iter().any(|part| self.covers(part, narrow)),
            (Sequence(a), Sequence(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.covers(a, b))
            }
            (
                Repeat {
                    body: a,
                    optional,
                    many,
                    ..
                },
                Repeat {
                    body: b,
                    optional: may,
                    many: more,
                    ..
                },
            ) => optional >= may && many >= more && self.covers(a, b),
            (Repeat { body, .. }, _) => self.covers(body, narrow),
            (Words(a), Words(b)) => a == b || self.holds_all(a, b),
            (Shape(wide), Words(words)) => {
                let is_one_word = |entry: &String| entry.chars().all(char::is_alphabetic);
                matches!(*wide, column::ANY | column::WORD)
                    && self.entries(words).all(is_one_word)
                    && self.entries(words).next().is_some()
            }
            (Shape(a), Shape(b)) => {
                a == b
                    || matches!(
                        (*a, *b),
                        (column::ANY, _) | (column::WORD, column::CAPITAL | column::NUMBER)
                    )
            }
            (
                Fact {
                    relation: a,
                    constants,
                    captures,
                },
                Fact {
                    relation: b,
                    constants: more,
                    captures: others,
                },
            ) => {
                a == b
                    && constants.iter().all(|constant| more.contains(constant))
                    && captures.len() <= others.len()
            }
            (
                Look {
                    body: a,
                    behind,
                    wanted,
                    ..
                },
                Look {
                    body: b,
                    behind: back,
                    wanted: needed,
                    ..
                },
            ) => {
                (behind, wanted) == (back, needed)
                    && if *wanted {
                        self.covers(a, b)
                    } else {
                        self.covers(b, a)
                    }
            }
            (Regex(a), Regex(b)) | (Open(a), Open(b)) => a == b,
            (At(a), At(b)) => a == b,
            (Gap, Gap) => true,
            _ => false,
        }
    }

    fn holds_all(&self, wide: &Words, narrow: &Words) -> bool {
        let (wide, narrow) = (self.leaves(wide, &[]), self.leaves(narrow, &[]));
        let holds = |entry, inflection| {
            wide.iter()
                .any(|&(leaf, own)| own == inflection && self.literals[leaf].contains(entry))
        };
        !narrow.is_empty()
            && narrow.iter().all(|&(leaf, inflection)| {
                self.literals[leaf]
                    .iter()
                    .all(|entry| holds(entry, inflection))
            })
    }
}
