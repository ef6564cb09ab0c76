//! What an editor can ask about a file. `None` is the protocol's "nothing here".

use super::positions::{offset, range};
use super::workspace::{Reach, Workspace};
use crate::check::builtins;
use crate::compiler::Compilation;
use crate::syntax::lexer::lex;
use crate::syntax::{FileId, Location, Sources};
use crate::tools::author::doc::{Description, describe};
use crate::tools::author::format::format;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};

/// The file that was asked about, in its compilation.
const ASKED: FileId = 0;
const GRAMMAR: &str = include_str!("../../../../grammar/tom.ebnf");

pub fn diagnostics(workspace: &Workspace, uri: &str) -> Vec<Json> {
    let Some(compilation) = workspace.compile(uri, Reach::Imports) else {
        return Vec::new();
    };
    let sources = compilation.sources();
    let shown = compilation
        .diagnostics
        .iter()
        .filter(|found| found.at.file == ASKED || found.code.is_error());
    let convert = |found: &crate::syntax::Diagnostic| {
        // An error in an imported file is shown at the top of this one.
        let (bytes, place) = match found.at.file {
            ASKED => (found.at.range(), String::new()),
            _ => (0..0, format!("{}: ", sources.place(found.at))),
        };
        json!({
            "range": range(&sources.0[ASKED].text, bytes),
            "severity": if found.code.is_error() { 1 } else { 2 },
            "code": found.code.to_string(),
            "source": "tomc",
            "message": format!("{place}{}\nhelp: {}", found.message, found.help),
        })
    };
    shown.map(convert).collect()
}

/// Where the name under the cursor is defined.
fn definition_at(compilation: &Compilation, parameters: &Json) -> Option<Location> {
    let cursor = offset(
        &compilation.sources().0[ASKED].text,
        &parameters["position"],
    )?;
    let definitions = compilation.names[ASKED].iter().map(|&at| (at, at));
    let mut links = compilation.references.iter().copied().chain(definitions);
    let is_under_cursor =
        |at: Location| at.file == ASKED && (at.from as usize..=at.to as usize).contains(&cursor);
    links
        .find(|&(name, _)| is_under_cursor(name))
        .map(|(_, definition)| definition)
}

fn location(workspace: &Workspace, sources: &Sources, at: Location) -> Option<Json> {
    let source = &sources.0[at.file];
    Some(json!({"uri": workspace.uri_of(source)?, "range": range(&source.text, at.range())}))
}

pub fn definition(workspace: &Workspace, uri: &str, parameters: &Json) -> Option<Json> {
    let compilation = workspace.compile(uri, Reach::Imports)?;
    location(
        workspace,
        compilation.sources(),
        definition_at(&compilation, parameters)?,
    )
}

pub fn references(workspace: &Workspace, uri: &str, parameters: &Json) -> Option<Json> {
    let compilation = workspace.compile(uri, Reach::Pack)?;
    let definition = definition_at(&compilation, parameters)?;
    let uses = compilation
        .references
        .iter()
        .filter(|(_, target)| *target == definition)
        .map(|&(name, _)| name);
    let mut places: BTreeSet<_> = uses.filter(|&name| name != definition).collect();
    places.extend((parameters["context"]["includeDeclaration"] == true).then_some(definition));
    Some(
        places
            .into_iter()
            .filter_map(|at| location(workspace, compilation.sources(), at))
            .collect(),
    )
}

pub fn hover(workspace: &Workspace, uri: &str, parameters: &Json) -> Option<Json> {
    let compilation = workspace.compile(uri, Reach::Imports)?;
    let Description { statement, comment } = describe(
        compilation.sources(),
        definition_at(&compilation, parameters)?,
    );
    let text = format!("```tom\n{statement}\n```\n\n{}", comment.join("\n"));
    Some(json!({"contents": {"kind": "markdown", "value": text.trim_end()}}))
}

/// Every name in sight. Editors narrow the list down themselves.
pub fn completion(workspace: &Workspace, uri: &str, _: &Json) -> Option<Json> {
    const FUNCTION: u8 = 3;
    const VARIABLE: u8 = 6;
    const KEYWORD: u8 = 14;
    let compilation = workspace.compile(uri, Reach::Imports)?;
    let sources = compilation.sources();
    let quoted = lex(0, GRAMMAR)
        .into_iter()
        .filter_map(|lexeme| lexeme.text.strip_prefix('"')?.strip_suffix('"'));
    let keywords = quoted
        .filter(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let mut items = BTreeMap::new();
    for (name, kind) in keywords
        .map(|name| (name, KEYWORD))
        .chain(builtins::names().map(|name| (name, FUNCTION)))
    {
        items.insert(name, json!({"label": name, "kind": kind}));
    }
    for &definition in compilation.names[ASKED].iter().rev() {
        let (name, Description { statement, comment }) =
            (sources.text(definition), describe(sources, definition));
        let (line, comment) = (statement.lines().next(), comment.join("\n"));
        items.insert(
            name,
            json!({"label": name, "kind": VARIABLE, "detail": line, "documentation": comment}),
        );
    }
    Some(items.into_values().collect())
}

pub fn formatting(workspace: &Workspace, uri: &str, _: &Json) -> Option<Json> {
    let text = workspace.text(uri)?;
    let formatted = format(ASKED, text).ok()?;
    let edit = (formatted != text)
        .then(|| json!({"range": range(text, 0..text.len()), "newText": formatted}));
    Some(edit.into_iter().collect())
}
