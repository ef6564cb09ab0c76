//! Runs a command again whenever its files change.

use crate::check::modules::EXTENSION;
use crate::corpus::warn;
use anyhow::{Context, Result, bail};
use notify::{Event, RecursiveMode, Watcher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

/// An editor saves a file in several steps, which are over after such a pause.
const QUIET: Duration = Duration::from_millis(100);

/// Goes on until it is interrupted, or nobody reads its output. A run that fails is only reported.
pub fn watch(
    rules: &[PathBuf],
    corpora: &[PathBuf],
    run: &mut dyn FnMut() -> Result<ExitCode>,
) -> Result<ExitCode> {
    if rules.is_empty() {
        bail!("the bundled packs do not change; name the rules to watch with --rules");
    }
    let real = |path: &PathBuf| {
        path.canonicalize()
            .with_context(|| format!("cannot watch {}", path.display()))
    };
    let corpora: Vec<_> = corpora.iter().map(real).collect::<Result<_>>()?;
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender)?;
    // Editors replace a file, so its folder is watched. That of a rule file also holds its imports.
    let folder = |path: &Path| {
        path.parent()
            .filter(|_| path.is_file())
            .unwrap_or(path)
            .to_owned()
    };
    for corpus in &corpora {
        watcher.watch(&folder(corpus), RecursiveMode::NonRecursive)?;
    }
    for pack in rules {
        watcher.watch(&folder(&real(pack)?), RecursiveMode::Recursive)?;
    }
    let is_input = |path: &PathBuf| {
        corpora.contains(path)
            || path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
    };
    let is_change = |event: &Event| !event.kind.is_access() && event.paths.iter().any(is_input);
    loop {
        match run() {
            Err(error) if error.is::<io::Error>() => return Err(error),
            Err(error) => warn(format_args!("{error:#}")),
            Ok(_) => {}
        }
        eprintln!("waiting for changes; Ctrl-C stops");
        while !is_change(&events.recv()??) {}
        while events.recv_timeout(QUIET).is_ok() {}
    }
}
