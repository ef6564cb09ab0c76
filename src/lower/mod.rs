//! From checked rules to the IR: plans the body of each rule, and for each route orders the layers and builds the
//! automata.

mod automata;
mod dependencies;
mod lexicon;
mod mutations;
mod plan;
mod routes;
mod rules;
mod schedule;

use crate::check::budget::Budget;
use crate::check::modules::{Modules, Unreadable, load, load_bundled};
use crate::check::{check, program::Checked};
use crate::engine::tables::{Layer, Tables};
use crate::ir::{Program, RelationKind, Test};
use crate::syntax::{Code, Diagnostic, Location, Sources};
use lexicon::LexiconBuilder;
use routes::Scope;
use rustc_hash::FxHashSet;
use std::path::Path;

/// How much of the rules to look at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// What solving needs.
    Errors,
    /// Warnings, tests and the words for fuzzing too.
    Everything,
}

pub struct Compilation {
    /// It must not run if there are errors.
    program: Program,
    /// In the order of the source.
    pub diagnostics: Vec<Diagnostic>,
    /// Each use of a name, with its definition.
    pub references: Vec<(Location, Location)>,
    /// See [`Checked::names`].
    pub names: Vec<Vec<Location>>,
}

impl Compilation {
    pub fn sources(&self) -> &Sources {
        &self.program.sources
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.code.is_error())
    }

    pub fn into_program(self) -> Option<Program> {
        let sound = self.errors().next().is_none();
        sound.then_some(self.program)
    }
}

/// Compiles a file or a folder, or without a path, the bundled packs.
pub fn compile(path: Option<&Path>, scrutiny: Scrutiny) -> Result<Compilation, Unreadable> {
    Ok(compile_modules(load(path, &Default::default())?, scrutiny))
}

/// Compiles one bundled module, such as `english/fuzzing.tom`.
pub fn compile_bundled(path: &str) -> Program {
    let modules = load_bundled([Path::new(path)]).expect("the module is bundled");
    compile_modules(modules, Scrutiny::Everything).into_program().expect("the bundled modules are sound")
}

pub fn compile_modules(modules: Modules, scrutiny: Scrutiny) -> Compilation {
    let mut checked = check(&modules, scrutiny == Scrutiny::Everything);
    let mut diagnostics = [modules.diagnostics.as_slice(), &checked.diagnostics].concat();
    let mut program = lower(&modules, &checked, scrutiny, &mut diagnostics);
    tidy(&mut diagnostics, &checked, &modules.sources);
    program.sources = modules.sources;
    program.relations = std::mem::take(&mut checked.relations);
    name_places(&mut program);
    Compilation { program, diagnostics, references: checked.references, names: checked.names }
}

/// Puts the findings of all stages in order, with one for each fault.
fn tidy(diagnostics: &mut Vec<Diagnostic>, checked: &Checked, sources: &Sources) {
    // Patterns that were cut short yield false faults.
    diagnostics.retain(|fault| fault.code == Code::Limit || !checked.budget.is_exhausted());
    diagnostics.sort();
    diagnostics.dedup_by(|later, first| later.at == first.at && [first.code, Code::LoneVariable].contains(&later.code));
    let states = checked.relations.iter().filter(|relation| relation.kind == RelationKind::State);
    let states: FxHashSet<_> = states.map(|state| state.name.as_str()).collect();
    for fault in diagnostics.iter_mut().filter(|fault| fault.code == Code::Unbound) {
        if let Some(state) = states.get(sources.text(fault.at)) {
            fault.help = format!("a bare name is a variable; to read the state, write `{state}(…)`");
        }
    }
}

/// Gives the runtime the file and line of each rule.
fn name_places(program: &mut Program) {
    let Program { sources, tables, rules, relations, .. } = program;
    let line_ends: Vec<Vec<_>> =
        sources.0.iter().map(|source| memchr::memchr_iter(b'\n', source.text.as_bytes()).collect()).collect();
    let place = |at: Location| {
        format!("{}:{}", sources.0[at.file].name, 1 + line_ends[at.file].partition_point(|&end| end < at.from as usize))
    };
    tables.rules.iter_mut().zip(rules).for_each(|(shape, rule)| shape.place = place(rule.at));
    for layer in tables.routes.iter_mut().flat_map(|route| &mut route.layers) {
        if let Layer::Match(block) = layer {
            block.rules.iter_mut().for_each(|rule| rule.place = place(relations[rule.output].at));
        }
    }
}

fn lower(modules: &Modules, checked: &Checked, scrutiny: Scrutiny, faults: &mut Vec<Diagnostic>) -> Program {
    let rules = rules::lower(checked, faults);
    let mut lexicon = LexiconBuilder::new(checked);
    if lexicon.budget.is_exhausted() && !checked.budget.is_exhausted() {
        faults.push(Budget::fault(Location::default()));
    }
    let scopes = routes::scopes(modules, checked, faults);
    let mut build = |scope: &Scope| schedule::route(scope, checked, &rules, &mut lexicon, faults);
    let routes = scopes.iter().map(&mut build).collect();
    // A probe derives all that its module defines, which also brings out the faults in rules that no route needs.
    let (mut probes, mut tests) = (Vec::new(), Vec::new());
    for (id, module) in modules.all.iter().enumerate() {
        if modules.sources.0[id].path.is_some() || (module.own && scrutiny == Scrutiny::Everything) {
            tests.extend(checked.modules[id].tests.iter().map(|test| Test { probe: probes.len(), ..test.clone() }));
            probes.push(build(&Scope { owner: id, modules: modules.closure(id, |_| true), is_probe: true }));
        }
    }
    let widths = checked.relations.iter().map(|relation| relation.columns.len()).collect();
    let tables = Tables { lexicon: lexicon.finish(), widths, rules: rules.shapes, routes };
    Program {
        sources: Sources::default(),
        tables,
        relations: Vec::new(),
        rules: rules.bodies,
        tests,
        probes,
        mutations: if scrutiny == Scrutiny::Everything { mutations::gather(checked) } else { Default::default() },
    }
}
