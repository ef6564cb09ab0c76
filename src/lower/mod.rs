//! From checked rules to the IR: plans and optimises the body of each rule, and for each route orders the layers and
//! compiles the patterns.

mod clues;
mod dependencies;
mod graph;
mod indexes;
mod inflect;
mod lexicon;
mod mutations;
mod optimise;
mod patterns;
mod plan;
mod routes;
mod rules;
mod schedule;

use crate::check::budget::Budget;
use crate::check::modules::Modules;
use crate::check::program::Checked;
use crate::engine::tables::{Route, Tables, Task};
use crate::ir::{Program, Test};
use crate::syntax::{Diagnostic, Location};
use graph::Graph;
use indexes::Indexes;
use lexicon::LexiconBuilder;
use routes::Scope;

/// The tables that all routes add to.
struct Shared {
    lexicon: LexiconBuilder,
    graph: Graph,
    indexes: Indexes,
}

/// `thoroughly` adds the tests of the bundled modules, and the words for fuzzing.
pub fn lower(
    modules: &Modules,
    checked: &Checked,
    thoroughly: bool,
    faults: &mut Vec<Diagnostic>,
) -> Program {
    let mut shared = Shared {
        lexicon: LexiconBuilder::new(checked),
        graph: Graph::default(),
        indexes: Indexes::default(),
    };
    let mut rules = rules::lower(checked, &mut shared.indexes, faults);
    if shared.lexicon.budget.is_exhausted() && !checked.budget.is_exhausted() {
        faults.push(Budget::fault(Location::default()));
    }
    let scopes = routes::scopes(modules, checked, faults);
    let mut build = |scope: &Scope| schedule::route(scope, checked, &rules, &mut shared, faults);
    let mut routes: Vec<Route> = scopes.iter().map(&mut build).collect();
    // A probe derives all that its module defines, which also brings out the faults in rules that no route needs.
    let (mut probes, mut tests) = (Vec::new(), Vec::new());
    for (id, module) in modules.all.iter().enumerate() {
        if modules.sources.0[id].path.is_some() || (module.own && thoroughly) {
            tests.extend(checked.modules[id].tests.iter().map(|test| Test {
                probe: probes.len(),
                ..test.clone()
            }));
            probes.push(build(&Scope {
                owner: id,
                modules: modules.closure(id, |_| true),
                is_probe: true,
            }));
        }
    }
    let Shared {
        lexicon,
        graph,
        mut indexes,
    } = shared;
    // A program with errors never runs, and its steps may lack values.
    if !faults.iter().any(|fault| fault.code.is_error()) {
        rules.optimise(checked, &mut indexes);
    }
    let patterns = graph.finish(lexicon.columns(), routes.iter_mut().chain(&mut probes));
    let widths = checked
        .relations
        .iter()
        .map(|relation| relation.columns.len())
        .collect();
    let mut program = Program {
        sources: modules.sources.clone(),
        tables: Tables {
            lexicon: lexicon.finish(),
            patterns,
            widths,
            indexes: indexes.finish(),
            rules: rules.shapes,
            weights: checked.weights.clone(),
            routes,
        },
        relations: checked.relations.clone(),
        rules: rules.bodies,
        tests,
        probes,
        mutations: if thoroughly {
            mutations::gather(checked)
        } else {
            Default::default()
        },
    };
    name_places(&mut program);
    program
}

/// Gives the engine the file and line of each rule.
fn name_places(program: &mut Program) {
    let Program {
        sources,
        tables,
        rules,
        relations,
        ..
    } = program;
    let line_ends: Vec<Vec<_>> = sources
        .0
        .iter()
        .map(|source| memchr::memchr_iter(b'\n', source.text.as_bytes()).collect())
        .collect();
    let place = |at: Location| {
        format!(
            "{}:{}",
            sources.0[at.file].name,
            1 + line_ends[at.file].partition_point(|&end| end < at.from as usize)
        )
    };
    tables
        .rules
        .iter_mut()
        .zip(rules)
        .for_each(|(shape, rule)| shape.place = place(rule.at));
    for layer in tables.routes.iter_mut().flat_map(|route| &mut route.layers) {
        if let Task::Match(block) = &mut layer.task {
            block
                .rules
                .iter_mut()
                .for_each(|rule| rule.place = place(relations[rule.output].at));
        }
    }
}
