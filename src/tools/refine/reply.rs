//! Reads the files out of a builder model's reply.

use crate::tools::pack::{FOLDER, Pack, is_rule_file};
use std::path::{Component, Path, PathBuf};

const FIRST_FILE: &str = "main.tom";
const NO_FILE: &str = "The reply has no file. Write `FILE: name.tom` on a line, and under it the file in a code block.";

/// The pack with the reply's files in it, or what to tell the builder.
pub fn apply(reply: &str, pack: &Pack) -> Result<Pack, String> {
    let reply = reply
        .split_once("</think>")
        .map_or(reply, |(_, after)| after);
    let (mut revised, mut lines, mut named, mut any) = (pack.clone(), reply.lines(), None, false);
    while let Some(line) = lines.next() {
        let ticks = line.trim().chars().take_while(|&c| c == '`').count();
        if ticks < 3 {
            let label = line
                .trim_start_matches(['#', '*', '`', ' '])
                .strip_prefix("FILE:");
            named = label
                .map(|name| name.trim_matches(['*', '`', ' ']))
                .or(named);
            continue;
        }
        let (fence, mut is_closed) = ("`".repeat(ticks), false);
        let body = lines.by_ref().take_while(|line| {
            is_closed = line.trim() == fence;
            !is_closed
        });
        let text: String = body.flat_map(|line| [line, "\n"]).collect();
        let path = match named.take() {
            Some(name) => path_in_pack(name)?,
            // Where there is only one rule file, a block of rules can mean no other.
            None if text.trim_start().starts_with("tom ") && pack.0.len() <= 1 => {
                pack.0.keys().next().cloned().unwrap_or(FIRST_FILE.into())
            }
            None => continue,
        };
        if !is_closed {
            return Err(format!(
                "The reply ends inside {}. Write less, and close the block.",
                path.display()
            ));
        }
        revised.0.remove(&path);
        revised
            .0
            .extend((!text.trim().is_empty()).then_some((path, text)));
        any = true;
    }
    if !revised.0.keys().any(|path| is_rule_file(path)) || !any {
        return Err(NO_FILE.to_owned());
    }
    Ok(revised)
}

fn path_in_pack(name: &str) -> Result<PathBuf, String> {
    let path = Path::new(name);
    let path = path.strip_prefix(".").unwrap_or(path);
    let path = path.strip_prefix(FOLDER).unwrap_or(path);
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    if path.file_name().is_none() || !path.components().all(is_plain) {
        return Err(format!(
            "{name:?} is no path inside the pack. Name files as in `main.tom` or `words/verbs.tom`."
        ));
    }
    Ok(path.to_owned())
}
