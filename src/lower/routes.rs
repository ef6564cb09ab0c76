//! Decides which routes a program has, and which modules make up each.

use crate::check::modules::{ModuleId, Modules};
use crate::check::program::Checked;
use crate::syntax::{Code, Diagnostic};
use indexmap::{IndexMap, IndexSet};

/// The modules whose decisions, extensions, polarity, order and reading hold for a route.
pub struct Scope {
    pub owner: ModuleId,
    pub modules: Vec<ModuleId>,
    pub is_probe: bool,
}

/// Highest priority first. A named file that has no route, and that nothing imports, adds to the routes that it uses.
pub fn scopes(modules: &Modules, checked: &Checked, faults: &mut Vec<Diagnostic>) -> Vec<Scope> {
    let route = |module: ModuleId| checked.modules[module].route.as_ref();
    let mut members: IndexMap<ModuleId, IndexSet<ModuleId>> = IndexMap::new();
    for (id, module) in modules
        .all
        .iter()
        .enumerate()
        .filter(|(_, module)| module.named)
    {
        let is_imported = || {
            modules
                .all
                .iter()
                .flat_map(|module| &module.imports)
                .any(|import| import.module == id)
        };
        let owners = match route(id) {
            Some(_) => vec![id],
            None if is_imported() => Vec::new(),
            None => module
                .imports
                .iter()
                .map(|import| import.module)
                .filter(|&used| route(used).is_some())
                .collect(),
        };
        for owner in owners {
            let additions = modules.closure(id, |import| route(import.module).is_none());
            members.entry(owner).or_default().extend(
                modules
                    .closure(owner, |_| true)
                    .into_iter()
                    .chain(additions),
            );
        }
    }
    let route = |module| route(module).expect("only routes have members");
    let mut names = IndexMap::new();
    for name in members.keys().map(|&owner| &route(owner).name) {
        if let Some(first) = names.insert(name.as_str(), name.at) {
            let message = format!("there are two routes named `{}`", name.node);
            faults.push(
                Diagnostic::new(Code::DefinedTwice, name.at, message, "rename one")
                    .related(first, "the other"),
            );
        }
    }
    members
        .sort_by_cached_key(|&owner, _| (-route(owner).priority, route(owner).name.node.clone()));
    let scope = |(owner, members): (_, IndexSet<_>)| Scope {
        owner,
        modules: members.into_iter().collect(),
        is_probe: false,
    };
    members.into_iter().map(scope).collect()
}
