//! Shows how a name is defined, for `tomc doc` and for editors.

use crate::compiler::Compilation;
use crate::syntax::{Location, Sources};
use std::collections::BTreeSet;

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

/// Every definition of a name, with its place.
pub fn definitions(compilation: &Compilation, name: &str) -> Vec<String> {
    let sources = compilation.sources();
    let places: BTreeSet<_> = compilation
        .names
        .iter()
        .flatten()
        .filter(|&&at| sources.text(at) == name)
        .collect();
    let show = |&at: &Location| {
        let Description { statement, comment } = describe(sources, at);
        let comment: String = comment.iter().map(|line| format!("/// {line}\n")).collect();
        format!("// {}\n{comment}{statement}\n", sources.place(at))
    };
    places.into_iter().map(show).collect()
}
