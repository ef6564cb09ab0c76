//! The compiler's stages, from rule files to a [`Program`].

use crate::check::modules::{Modules, Packs, Unreadable, load, load_bundled};
use crate::check::{check, program::Checked};
use crate::ir::{Program, RelationKind};
use crate::lower::lower;
use crate::syntax::{Code, Diagnostic, Location, Sources};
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

pub fn compile(packs: &Packs, scrutiny: Scrutiny) -> Result<Compilation, Unreadable> {
    // Parse: find the files, and make syntax trees of them.
    Ok(compile_modules(load(packs)?, scrutiny))
}

pub fn compile_modules(modules: Modules, scrutiny: Scrutiny) -> Compilation {
    let thoroughly = scrutiny == Scrutiny::Everything;
    // Check: resolve names and types, and spell each construct out as rules and patterns.
    let checked = check(&modules, thoroughly);
    let mut diagnostics = [modules.diagnostics.as_slice(), &checked.diagnostics].concat();
    // Lower: plan the rules, put each route's layers in order, and turn words and patterns into tables.
    let program = lower(&modules, &checked, thoroughly, &mut diagnostics);
    tidy(&mut diagnostics, &checked, &modules);
    Compilation {
        program,
        diagnostics,
        references: checked.references,
        names: checked.names,
        exports: checked.exports,
    }
}

/// Compiles one bundled module, such as `english/fuzzing.tom`.
pub fn compile_bundled(path: &str) -> Program {
    let modules = load_bundled(Path::new(path)).expect("the module is bundled");
    compile_modules(modules, Scrutiny::Everything)
        .into_program()
        .expect("the bundled modules are sound")
}

pub struct Compilation {
    /// It must not run if there are errors.
    program: Program,
    /// In the order of the source.
    pub diagnostics: Vec<Diagnostic>,
    /// Each use of a name, with its definition.
    pub references: Vec<(Location, Location)>,
    /// See [`Checked::names`] and [`Checked::exports`].
    pub names: Vec<Vec<Location>>,
    pub exports: Vec<Vec<Location>>,
}

impl Compilation {
    pub fn sources(&self) -> &Sources {
        &self.program.sources
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code.is_error())
    }

    pub fn into_program(self) -> Option<Program> {
        let sound = self.errors().next().is_none();
        sound.then_some(self.program)
    }
}

/// Puts the findings of all stages in order, with one for each fault.
fn tidy(diagnostics: &mut Vec<Diagnostic>, checked: &Checked, modules: &Modules) {
    // Patterns that were cut short yield false faults.
    diagnostics.retain(|fault| fault.code == Code::Limit || !checked.budget.is_exhausted());
    diagnostics
        .iter_mut()
        .for_each(|fault| blame_the_user(fault, modules));
    diagnostics.sort();
    diagnostics.dedup_by(|later, first| {
        later.at == first.at && [first.code, Code::LoneVariable].contains(&later.code)
    });
    let states = checked
        .relations
        .iter()
        .filter(|relation| relation.kind == RelationKind::State);
    let states: FxHashSet<_> = states.map(|state| state.name.as_str()).collect();
    for fault in diagnostics
        .iter_mut()
        .filter(|fault| fault.code == Code::Unbound)
    {
        if let Some(state) = states.get(modules.sources.text(fault.at)) {
            fault.help =
                format!("a bare name is a variable; to read the state, write `{state}(…)`");
        }
    }
}

/// Bundled modules are sound by themselves and cannot be edited, so a fault that shows in one lies with its user.
fn blame_the_user(fault: &mut Diagnostic, modules: &Modules) {
    let is_own = |at: Location| modules.all.get(at.file).is_none_or(|module| module.own);
    match &mut fault.related {
        _ if is_own(fault.at) => {}
        Some((related, label)) if is_own(*related) => {
            std::mem::swap(related, &mut fault.at);
            *label = "the bundled module has this".to_owned();
        }
        _ => {
            fault.help =
                "this is in a bundled module; change your own rules that use it or add to it"
                    .to_owned()
        }
    }
}
