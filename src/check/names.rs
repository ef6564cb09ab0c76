//! Declares the names of each module, and looks them up.

use super::Checker;
use super::builtins::{ELEMENTS, FORMS, FUNCTIONS};
use super::modules::ModuleId;
use super::program::{Inflection, WordSet, Words};
use super::types::{NUMBER, SPAN, TEXT, TypeId};
use crate::engine::tables::{Clock, RelationId};
use crate::ir::RelationKind;
use crate::syntax::ast::{Call, Item, ItemKind, Name, Path, Signature};
use crate::syntax::{Code, Diagnostic, Location, limits};

/// Each "did you mean" is a search through all names.
const MOST_SUGGESTIONS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Words(usize),
    Pattern(usize),
    Inflection(usize),
    Relation(RelationId),
    Condition(usize),
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub definition: Definition,
    pub public: bool,
    pub at: Location,
}

impl<'a> Checker<'a> {
    /// Open relations come first, since a rule with such a name declares nothing.
    pub(super) fn declare_open(&mut self, item: &'a Item) {
        let ItemKind::OpenRelation { signature, located } = &item.kind else {
            return;
        };
        let span: &[_] = if *located { &[SPAN] } else { &[] };
        let id = self.keyed_relation(signature, RelationKind::Derived, span, &[]);
        let relation = &mut self.out.relations[id];
        (relation.located, relation.open) = (*located, true);
        self.add_name(&signature.name, Definition::Relation(id), true);
    }

    pub(super) fn declare(&mut self, item: &'a Item) {
        let (name, definition) = match &item.kind {
            ItemKind::Words { open, name, .. } => {
                let body = Words::Union(Vec::new());
                self.out.word_sets.push(WordSet {
                    open: *open,
                    inflection: None,
                    body,
                    at: name.at,
                });
                (name, Definition::Words(self.out.word_sets.len() - 1))
            }
            ItemKind::Pattern { name, .. } => {
                self.patterns.push((self.module, &item.kind));
                (name, Definition::Pattern(self.patterns.len() - 1))
            }
            ItemKind::Inflection { name, .. } => {
                self.out.inflections.push(Inflection::Union(Vec::new()));
                (name, Definition::Inflection(self.out.inflections.len() - 1))
            }
            ItemKind::State {
                signature,
                by_event,
                ..
            } => {
                let value = self.types.unknown();
                let state = self.keyed_relation(
                    signature,
                    RelationKind::State,
                    &[SPAN],
                    &[value, SPAN, NUMBER],
                );
                self.out
                    .clocks
                    .insert(state, if *by_event { Clock::Event } else { Clock::Text });
                (&signature.name, Definition::Relation(state))
            }
            ItemKind::Belief { signature, .. } => {
                // The last two columns hold agents or lists of them, as the role before them says.
                let (value, agent) = (self.types.unknown(), self.types.unknown());
                let rest = [value, SPAN, NUMBER, agent, NUMBER];
                (
                    &signature.name,
                    Definition::Relation(self.keyed_relation(
                        signature,
                        RelationKind::Belief,
                        &[SPAN],
                        &rest,
                    )),
                )
            }
            ItemKind::Weigh { signature, .. } => {
                let candidate = self.types.unknown();
                let evidence = self.keyed_relation(
                    signature,
                    RelationKind::Evidence,
                    &[],
                    &[candidate, NUMBER, NUMBER, TEXT],
                );
                let (kind, columns) = (
                    RelationKind::Weigh { evidence },
                    self.columns[evidence][..signature.keys.len() + 2].to_vec(),
                );
                (
                    &signature.name,
                    Definition::Relation(self.add_relation(
                        &signature.name,
                        kind,
                        columns,
                        signature.name.at,
                    )),
                )
            }
            ItemKind::Ask {
                signature, fields, ..
            } => {
                self.limit_columns(signature.keys.len() + fields.len(), signature.name.at);
                let fields: Vec<_> = fields.iter().map(|_| self.types.unknown()).collect();
                (
                    &signature.name,
                    Definition::Relation(self.keyed_relation(
                        signature,
                        RelationKind::Asked,
                        &[],
                        &fields,
                    )),
                )
            }
            ItemKind::Rule { head, .. } => {
                return self.declare_head(head, head.span.is_some(), item.public);
            }
            ItemKind::Matches { rules, .. } => {
                for rule in rules {
                    rule.heads
                        .iter()
                        .for_each(|head| self.declare_head(head, true, item.public || rule.public));
                }
                return;
            }
            ItemKind::NamedCondition {
                signature,
                conditions,
            } => {
                self.named_conditions
                    .push((self.module, signature, conditions));
                (
                    &signature.name,
                    Definition::Condition(self.named_conditions.len() - 1),
                )
            }
            ItemKind::Use { .. } | ItemKind::OpenRelation { .. } | ItemKind::Weights { .. } => {
                return;
            }
            _ if item.public => {
                let at = Location {
                    to: item.at.from + 3,
                    ..item.at
                };
                return self.report(
                    Code::Syntax,
                    at,
                    "this defines no name to make public",
                    "remove `pub`",
                );
            }
            _ => return,
        };
        // Other modules must see an open name to extend it.
        let open = matches!(
            item.kind,
            ItemKind::Words { open: true, .. } | ItemKind::Pattern { open: true, .. }
        );
        self.add_name(name, definition, item.public || open);
    }

    fn keyed_relation(
        &mut self,
        signature: &Signature,
        kind: RelationKind,
        before: &[TypeId],
        after: &[TypeId],
    ) -> RelationId {
        self.limit_columns(signature.keys.len(), signature.name.at);
        let keys: Vec<_> = signature
            .keys
            .iter()
            .map(|_| self.types.unknown())
            .collect();
        self.add_relation(
            &signature.name,
            kind,
            [before, &keys, after].concat(),
            signature.name.at,
        )
    }

    pub(super) fn limit_columns(&mut self, columns: usize, at: Location) {
        if columns > limits::COLUMNS {
            let message = format!(
                "there are more than the limit of {} columns",
                limits::COLUMNS
            );
            self.report(Code::Limit, at, message, "split it up");
        }
    }

    /// A relation takes its shape from its first rule.
    fn declare_head(&mut self, head: &'a Call, located: bool, public: bool) {
        let name = &head.path.name;
        if let Some(entry) = self.names[self.module].get_mut(name.as_str())
            && let Definition::Relation(relation) = entry.definition
            && self.out.relations[relation].kind == RelationKind::Derived
        {
            entry.public |= public;
            return;
        }
        let is_open = |entry: &Entry| matches!(entry.definition, Definition::Relation(id) if self.out.relations[id].open);
        if head.path.module.is_some() || self.imported_as(self.module, name).iter().any(is_open) {
            return;
        }
        self.limit_columns(head.arguments().len(), head.at);
        let columns = located
            .then_some(SPAN)
            .into_iter()
            .chain(head.arguments().iter().map(|_| self.types.unknown()));
        let columns = columns.collect();
        let relation = self.add_relation(name, RelationKind::Derived, columns, name.at);
        self.out.relations[relation].located = located;
        self.add_name(name, Definition::Relation(relation), public);
    }

    fn add_name(&mut self, name: &'a Name, definition: Definition, public: bool) {
        let first = self.names[self.module]
            .entry(name)
            .or_insert(Entry {
                definition,
                public,
                at: name.at,
            })
            .at;
        if first != name.at {
            let fault = Diagnostic::new(
                Code::DefinedTwice,
                name.at,
                format!("`{}` is defined twice", name.node),
                "rename one",
            );
            self.out
                .diagnostics
                .push(fault.related(first, "first defined here"));
        }
    }

    /// The modules whose public names a path in `module` may mean.
    fn imported(&self, module: ModuleId, alias: Option<&Name>) -> Vec<ModuleId> {
        let imports = self.modules.all[module].imports.iter();
        let imports = imports.filter(|import| alias.is_none_or(|alias| import.alias == alias.node));
        imports
            .flat_map(|import| &self.passed_on[import.module])
            .copied()
            .collect()
    }

    /// What a module's imports give it under a name.
    pub(super) fn imported_as(&self, module: ModuleId, name: &str) -> Vec<Entry> {
        let entries = self
            .imported(module, None)
            .into_iter()
            .filter_map(|other| self.names[other].get(name));
        entries.filter(|entry| entry.public).copied().collect()
    }

    pub(super) fn exports(&self, module: ModuleId) -> Vec<Location> {
        let entries = self.passed_on[module]
            .iter()
            .flat_map(|&other| self.names[other].values());
        entries
            .filter(|entry| entry.public)
            .map(|entry| entry.at)
            .collect()
    }

    pub(super) fn names_in_sight(&self, module: ModuleId) -> Vec<Location> {
        let imported = self
            .imported(module, None)
            .into_iter()
            .flat_map(|other| self.names[other].values());
        self.names[module]
            .values()
            .chain(imported.filter(|entry| entry.public))
            .map(|entry| entry.at)
            .collect()
    }

    /// The module's own names go first, then those of the user's modules, then the bundled ones. So a name that a
    /// later release adds to the library changes no program.
    pub(super) fn find(&mut self, module: ModuleId, path: &Path) -> Option<Definition> {
        let name = path.name.as_str();
        let entry = match path.bare().and_then(|name| self.names[module].get(name)) {
            Some(&own) => own,
            None => {
                let imported = self.imported(module, path.module.as_ref());
                let mut found: Vec<_> = imported
                    .iter()
                    .filter_map(|&other| self.names[other].get(name))
                    .filter(|entry| entry.public)
                    .collect();
                let bundled = |entry: &Entry| self.modules.sources.0[entry.at.file].path.is_none();
                found.sort_by_key(|entry| bundled(entry));
                let Some(&&best) = found.first() else {
                    return path
                        .bare()
                        .and_then(|name| self.builtin_relation(name))
                        .map(Definition::Relation);
                };
                if let Some(rival) = found
                    .iter()
                    .find(|entry| entry.at != best.at && bundled(entry) == bundled(&best))
                {
                    let [a, b] =
                        [best.at, rival.at].map(|at| &self.modules.sources.0[at.file].name);
                    let help = format!("put the module before it, as in `module.{name}`");
                    self.report(
                        Code::AmbiguousName,
                        path.at(),
                        format!("both {a} and {b} define `{name}`"),
                        help,
                    );
                }
                best
            }
        };
        self.out.references.push((path.name.at, entry.at));
        Some(entry.definition)
    }

    /// Like [`Self::find`], for a name that must exist and be of the kind that `pick` takes.
    pub(super) fn resolve<T>(
        &mut self,
        path: &Path,
        wanted: &str,
        pick: fn(Definition) -> Option<T>,
    ) -> Option<T> {
        let found = self.find(self.module, path);
        found.and_then(pick).or_else(|| {
            self.report_misuse(self.module, path, found, wanted);
            None
        })
    }

    pub(super) fn report_misuse(
        &mut self,
        module: ModuleId,
        path: &Path,
        found: Option<Definition>,
        wanted: &str,
    ) {
        let (name, at) = (path.name.as_str(), path.at());
        let imported = self.imported(module, path.module.as_ref());
        if let Some(definition) = found {
            let message = format!("`{name}` is {}, not {wanted}", self.kind_of(definition));
            self.report(Code::WrongKind, at, message, format!("name {wanted} here"));
        } else if let Some(private) = imported
            .iter()
            .find_map(|&other| self.names[other].get(name))
        {
            let help = match self.modules.all[private.at.file].own {
                true => "put `pub` before its definition",
                false => {
                    "a bundled module keeps this name to itself; `tomc doc MODULE` lists those that it gives out"
                }
            };
            let fault =
                Diagnostic::new(Code::PrivateName, at, format!("`{name}` is private"), help);
            self.out
                .diagnostics
                .push(fault.related(private.at, "defined here"));
        } else if self.modules.skipped_names.contains(name) || self.modules.all[module].lacks_import
        {
            // The fault that hid the definition is reported already.
        } else if let (Some(alias), []) = (&path.module, &imported[..]) {
            let help = format!("add `use {};`", alias.node);
            self.report(
                Code::UnknownName,
                alias.at,
                format!("unknown module `{}`", alias.node),
                help,
            );
        } else {
            let public = imported
                .iter()
                .flat_map(|&other| &self.names[other])
                .filter(|(_, entry)| entry.public);
            let known = self.names[module]
                .iter()
                .chain(public)
                .map(|(name, _)| *name);
            let known = known
                .chain(FUNCTIONS.iter().map(|function| function.0))
                .chain(FORMS.iter().copied())
                .chain(ELEMENTS.iter().map(|element| element.0));
            let suggests = self.out.diagnostics.len() < MOST_SUGGESTIONS;
            let help = match suggests.then(|| closest(name, known)).flatten() {
                Some(close) => format!("did you mean `{close}`?"),
                None if wanted == "a pattern" => {
                    format!("define it, or write \"{name}\" to match the word itself")
                }
                None => "define it, or `use` the module that does".to_owned(),
            };
            self.report(
                Code::UnknownName,
                at,
                format!("unknown name `{name}`"),
                help,
            );
        }
    }

    pub(super) fn kind_of(&self, definition: Definition) -> &'static str {
        match definition {
            Definition::Words(_) => "a word set",
            Definition::Pattern(_) => "a pattern",
            Definition::Inflection(_) => "an inflection",
            Definition::Condition(_) => "a condition",
            Definition::Relation(relation) => match self.out.relations[relation].kind {
                RelationKind::State => "a state",
                RelationKind::Belief => "a belief",
                _ if self.out.relations[relation].located => "a relation",
                _ => "a relation without spans",
            },
        }
    }
}

/// The known name that a slip of the fingers could have turned into `name`.
pub fn closest<'n>(name: &str, known: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let distances = known.map(|other| {
        (
            strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase()),
            other,
        )
    });
    distances
        .filter(|&(distance, other)| distance <= (name.len() / 4).min(2) && other != name)
        .min()
        .map(|(_, other)| other)
}
