//! Shows how a name is defined, for `tomc doc` and for editors.

use crate::check::builtins;
use crate::check::modules::EXTENSION;
use crate::compiler::Compilation;
use crate::syntax::{Location, Sources};
use crate::tools::report::{excerpt, table};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub struct Description<'a> {
    /// The statement that defines the name, going by its indentation.
    pub statement: String,
    /// The lines of the `///` comment above it.
    pub comment: Vec<&'a str>,
}

pub fn describe(sources: &Sources, definition: Location) -> Description<'_> {
    let text = &sources.0[definition.file].text;
    let start = text[..definition.from as usize]
        .rfind('\n')
        .map_or(0, |end| end + 1);
    let above = text[..start]
        .lines()
        .rev()
        .map_while(|line| line.trim().strip_prefix("///"));
    let mut comment: Vec<_> = above.map(str::trim).collect();
    comment.reverse();
    let mut lines = text[start..].lines();
    let first = lines.next().unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let continues =
        |line: &&str| line.starts_with([' ', '\t', ')']) || (*line == "}" && first.ends_with('{'));
    let lines = lines.filter(|line| !(line.trim().is_empty() && first.ends_with('{')));
    let rest = lines.map_while(|line| line.strip_prefix(indent).filter(continues));
    Description {
        statement: [first.trim()]
            .into_iter()
            .chain(rest)
            .collect::<Vec<_>>()
            .join("\n"),
        comment,
    }
}

/// What a program has under a name: modules, and definitions.
pub fn entries(compilation: &Compilation, name: &str) -> Vec<String> {
    let listings = modules_named(compilation, name).map(|module| listing(compilation, module));
    listings.chain(definitions(compilation, name)).collect()
}

fn modules_named(compilation: &Compilation, name: &str) -> impl Iterator<Item = usize> {
    let file = name
        .split('.')
        .collect::<PathBuf>()
        .with_extension(EXTENSION);
    let sources = compilation.sources().0.iter().enumerate();
    sources
        .filter(move |(_, source)| Path::new(&source.name).ends_with(&file))
        .map(|(module, _)| module)
}

/// The names that a module gives to its importers, by the file that defines them.
fn listing(compilation: &Compilation, module: usize) -> String {
    let sources = compilation.sources();
    let names: BTreeSet<_> = compilation.exports[module].iter().copied().collect();
    let names: Vec<_> = names.into_iter().collect();
    let row = |&at: &Location| {
        let Description { statement, comment } = describe(sources, at);
        let head = statement
            .split([';', '=', '{', '\n'])
            .next()
            .unwrap_or_default();
        let head = [" if ", " <- "].iter().fold(head, |head, joint| {
            head.split(joint).next().unwrap_or_default()
        });
        vec![excerpt(head.trim_start_matches("pub ")), comment.join(" ")]
    };
    let file = |names: &[Location]| {
        table(
            &[&format!("// {}", sources.0[names[0].file].name), ""],
            2,
            names.iter().map(row),
        )
    };
    let files: Vec<_> = names.chunk_by(|a, b| a.file == b.file).map(file).collect();
    if files.is_empty() {
        format!("// {} has no public names\n", sources.0[module].name)
    } else {
        files.join("\n")
    }
}

/// What the language reference says of a built-in name: the table's row that has it, or else the paragraph.
pub fn builtin(name: &str) -> Option<String> {
    const REFERENCE: &str = include_str!("../../../docs/language.md");
    builtins::names().find(|builtin| *builtin == name)?;
    let names_it = |text: &&str| {
        ["`", "(", " {"]
            .iter()
            .any(|end| text.contains(&format!("`{name}{end}")))
    };
    let rows = REFERENCE.lines().filter_map(|line| {
        line.strip_prefix("| ")?
            .strip_suffix(" |")?
            .split_once(" | ")
    });
    let row = rows
        .into_iter()
        .find(|(first, _)| names_it(first))
        .map(|(first, rest)| format!("{first}\n  {rest}"));
    let paragraph = || {
        REFERENCE
            .split("\n\n")
            .filter(|text| !text.starts_with('|') && !text.contains("```"))
            .find(names_it)
    };
    Some(format!(
        "// built in\n{}\n",
        row.or_else(|| paragraph().map(str::to_owned))?
    ))
}

/// Every definition of a name, with its place.
fn definitions(compilation: &Compilation, name: &str) -> Vec<String> {
    let sources = compilation.sources();
    let (module, name) = name.rsplit_once('.').unwrap_or(("", name));
    let candidates: Vec<_> = match module {
        "" => compilation.names.iter().flatten().collect(),
        _ => modules_named(compilation, module)
            .flat_map(|module| &compilation.exports[module])
            .collect(),
    };
    let places: BTreeSet<_> = candidates
        .into_iter()
        .filter(|&&at| sources.text(at) == name)
        .collect();
    let show = |&at: &Location| {
        let Description { statement, comment } = describe(sources, at);
        let comment: String = comment.iter().map(|line| format!("/// {line}\n")).collect();
        format!("// {}\n{comment}{statement}\n", sources.place(at))
    };
    places.into_iter().map(show).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_is_described() {
        let lacking: Vec<_> = super::builtins::names()
            .filter(|name| super::builtin(name).is_none())
            .collect();
        assert_eq!(lacking, [""; 0]);
    }
}
