//! From syntax trees to checked rules: finds the modules, resolves names, infers types, and spells each construct out
//! as relations, rules and patterns.

pub mod budget;
pub mod builtins;
mod conditions;
mod decisions;
mod expressions;
mod extraction;
pub mod modules;
mod moments;
mod mutations;
mod named_conditions;
mod names;
mod patterns;
pub mod program;
mod prompting;
mod reasoning;
mod types;
mod warnings;
mod weighing;
mod words;

use crate::engine::tables::RelationId;
use crate::engine::value::{Polarity, Value, parse_number};
use crate::ir::{Relation, RelationKind};
use crate::syntax::ast::{Condition, Item, ItemKind, Number, Signature};
use crate::syntax::{Code, Diagnostic, Location};
use modules::{ModuleId, Modules};
use names::Definition;
use program::{Checked, ModuleRules};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use types::{TypeId, Types};

struct Checker<'a> {
    modules: &'a Modules,
    /// The module whose item is being checked.
    module: ModuleId,
    out: Checked,
    names: Vec<FxHashMap<&'a str, names::Entry>>,
    /// For each module, itself and those that it passes on with `pub use`.
    passed_on: Vec<Vec<ModuleId>>,
    /// The named patterns, with their modules.
    patterns: Vec<(ModuleId, &'a ItemKind)>,
    /// The same for conditions, and the numbers of those that are being written out.
    named_conditions: Vec<(ModuleId, &'a Signature, &'a [Condition])>,
    expanding: Vec<usize>,
    types: Types,
    /// For each relation, the types of its columns.
    columns: Vec<Vec<TypeId>>,
    /// Values that are ordered, which texts and lists cannot be.
    ordered: Vec<(TypeId, Location)>,
    /// Where each statement mentions each of its variables.
    mentions: BTreeMap<(Location, String), BTreeSet<Location>>,
    /// The relations of decisions, whose values must be able to stand for an option.
    decided: Vec<(RelationId, Location)>,
}

/// Rules with faults are left out of the result, so that the later stages can still look for theirs.
pub fn check(modules: &Modules, with_warnings: bool) -> Checked {
    let mut checker = Checker {
        modules,
        module: 0,
        out: Checked::default(),
        names: vec![FxHashMap::default(); modules.all.len()],
        passed_on: (0..modules.all.len())
            .map(|module| modules.closure(module, |import| import.public))
            .collect(),
        patterns: Vec::new(),
        named_conditions: Vec::new(),
        expanding: Vec::new(),
        types: Types::default(),
        columns: Vec::new(),
        ordered: Vec::new(),
        mentions: BTreeMap::new(),
        decided: Vec::new(),
    };
    checker
        .out
        .modules
        .extend(modules.sources.0.iter().map(|file| ModuleRules {
            name: file.name.clone(),
            ..Default::default()
        }));
    checker
        .out
        .texts
        .extend(Polarity::ALL.map(|(_, name)| name.to_owned()));
    checker.declare_builtins();
    checker.each_item(Checker::declare_open);
    checker.each_item(Checker::declare);
    checker.each_item(Checker::vocabulary);
    checker.settle_vocabulary();
    checker.each_item(Checker::define);
    checker.settle_types();
    checker.settle_prompts();
    if with_warnings && checker.out.diagnostics.is_empty() && modules.diagnostics.is_empty() {
        checker.warn();
    }
    if with_warnings {
        checker.out.names = (0..modules.all.len())
            .map(|module| checker.names_in_sight(module))
            .collect();
        checker.out.exports = (0..modules.all.len())
            .map(|module| checker.exports(module))
            .collect();
    }
    checker.out
}

impl<'a> Checker<'a> {
    /// Imported modules come first, so that a type error is blamed on the use and not on the library.
    fn each_item(&mut self, visit: fn(&mut Self, &'a Item)) {
        for &module in &self.modules.in_order {
            self.module = module;
            self.modules.all[module]
                .items
                .iter()
                .for_each(|item| visit(self, item));
        }
    }

    fn define(&mut self, item: &'a Item) {
        match &item.kind {
            ItemKind::Use { .. }
            | ItemKind::Tokens(_)
            | ItemKind::Inflection { .. }
            | ItemKind::Words { .. } => {}
            ItemKind::OpenRelation { .. } | ItemKind::Weights { .. } => {}
            ItemKind::NamedCondition { signature, .. } => {
                self.check_named_condition(signature, item.at)
            }
            ItemKind::Route {
                name,
                priority,
                conditions,
            } => self.route(name, priority.as_ref(), conditions, item.at),
            ItemKind::Pattern { name, .. } => self.named_pattern(name),
            ItemKind::Extend {
                words,
                target,
                body,
            } => self.extension(*words, target, body),
            ItemKind::Matches {
                reads,
                parts,
                rules,
            } => self.match_block(*reads, parts, rules),
            ItemKind::Polarity { parts, statements } => self.polarity_block(parts, statements),
            ItemKind::Rule { head, conditions } => self.rule(head, conditions, item.at),
            ItemKind::State {
                signature,
                handlers,
                ..
            } => self.state(signature, handlers),
            ItemKind::Belief { signature, updates } => self.belief(signature, updates),
            ItemKind::Order(statements) => self.order(statements),
            ItemKind::Weigh {
                signature,
                evidence,
            } => self.weigh(signature, evidence),
            ItemKind::Decide(statements) => statements
                .iter()
                .for_each(|statement| self.decision(statement)),
            ItemKind::Fallback(settings) => self.fallback(settings, item.at),
            ItemKind::Ask {
                signature,
                conditions,
                settings,
                fields,
            } => self.ask(signature, conditions, settings, fields, item.at),
            ItemKind::Fuzz(settings) => settings
                .iter()
                .for_each(|setting| self.fuzz_setting(setting)),
            ItemKind::Test { name, steps } => self.test(name, steps),
        }
    }

    fn report(
        &mut self,
        code: Code,
        at: Location,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.out
            .diagnostics
            .push(Diagnostic::new(code, at, message, help));
    }

    fn charge(&mut self, cost: usize, at: Location) -> bool {
        self.out.budget.charge(cost, at, &mut self.out.diagnostics)
    }

    fn number(&mut self, number: &str, at: Location) -> Value {
        let (sign, digits) = number
            .strip_prefix('-')
            .map_or((1, number), |digits| (-1, digits));
        sign * parse_number(digits).unwrap_or_else(|| {
            let help = "numbers have at most 15 digits and three decimals";
            self.report(
                Code::BadLiteral,
                at,
                format!("`{number}` is out of range"),
                help,
            );
            0
        })
    }

    fn priority(&mut self, priority: Option<&Number>) -> Value {
        priority.map_or(0, |number| self.number(number, number.at))
    }

    fn add_relation(
        &mut self,
        name: &str,
        kind: RelationKind,
        columns: Vec<TypeId>,
        at: Location,
    ) -> RelationId {
        use RelationKind::*;
        let located = matches!(kind, Matches | State | Belief);
        let own = kind != Builtin && self.modules.all[at.file].own;
        self.out.relations.push(Relation {
            name: name.to_owned(),
            kind,
            located,
            columns: Vec::new(),
            at,
            own,
            open: false,
        });
        self.columns.push(columns);
        self.columns.len() - 1
    }

    /// The definition that a name of the current module was declared as, unless it is a second one of that name.
    fn declared(&self, name: &crate::syntax::ast::Name) -> Option<Definition> {
        self.names[self.module]
            .get(name.as_str())
            .filter(|entry| entry.at == name.at)
            .map(|entry| entry.definition)
    }
}
