//! The rule file that holds fitted weights.

use super::Settings;
use super::examples::Examples;
use crate::check::modules::{Packs, load};
use crate::engine::tables::FittedWeight;
use crate::engine::value::format_number;
use crate::ir::Program;
use crate::syntax::ast::ItemKind;
use crate::syntax::lexer::quote;
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::path::Path;

/// Whether replacing a file would lose nothing but weights.
pub fn holds_only_weights(path: &Path) -> bool {
    let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
    let is_weights = || {
        load(&Packs::at(path)).is_ok_and(|modules| {
            let mut items = modules.all.iter().flat_map(|module| &module.items);
            modules.diagnostics.is_empty()
                && items.all(|item| matches!(item.kind, ItemKind::Weights { .. }))
        })
    };
    path.is_file() && (is_empty || is_weights())
}

/// The weights of each `weigh` in the modules that were fitted. One that no example bears on keeps those that it has.
pub(super) fn blocks<'p>(
    program: &'p Program,
    examples: &Examples,
) -> Result<IndexMap<&'p str, Vec<&'p FittedWeight>>> {
    let module = |weigh: usize| program.relations[weigh].at.file;
    let mut blocks: IndexMap<_, Vec<&FittedWeight>> = IndexMap::new();
    for weight in &program.tables.weights {
        let mut fitted = examples.weighs.iter();
        if !fitted.any(|&weigh| module(weigh) == module(weight.weigh)) {
            continue;
        }
        let name = program.relations[weight.weigh].name.as_str();
        let block = blocks.entry(name).or_default();
        if block.iter().any(|other| other.weigh != weight.weigh) {
            bail!(
                "two modules weigh `{name}`, and one file cannot tell them apart; fit them one at a time"
            );
        }
        block.push(weight);
    }
    Ok(blocks)
}

pub(super) fn text(
    blocks: &IndexMap<&str, Vec<&FittedWeight>>,
    stories: usize,
    settings: &Settings,
) -> String {
    let mut text = format!(
        "tom 1;\n\n// Written by `tomc fit` from {stories} stories, with a penalty of {}.\n",
        settings.penalty
    );
    for (name, weights) in blocks {
        let (tables, plain): (Vec<&FittedWeight>, Vec<_>) =
            weights.iter().partition(|it| it.is_table);
        let plain = plain.iter().map(|weight| {
            let value = weight.values.get("").copied().unwrap_or_default();
            format!("  {} {};\n", weight.name, format_number(value))
        });
        let parts = [plain.collect()]
            .into_iter()
            .chain(tables.into_iter().map(table));
        let parts: Vec<String> = parts.filter(|part: &String| !part.is_empty()).collect();
        text += &format!("\nweights {name} {{\n{}}}\n", parts.join("\n"));
    }
    text
}

/// From the heaviest entry down.
fn table(weight: &FittedWeight) -> String {
    let mut entries: Vec<_> = weight.values.iter().collect();
    entries.sort_by_key(|&(key, &value)| (Reverse(value), key));
    let lines = entries.into_iter().map(|(key, &value)| {
        format!(
            "  {} {} {};\n",
            weight.name,
            quote(key),
            format_number(value)
        )
    });
    lines.collect()
}
