//! The open files, and the packs that they belong to.

use crate::check::modules::{EXTENSION, files_at, load_in};
use crate::compiler::{Compilation, Scrutiny, compile_modules};
use crate::syntax::Source;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use url::Url;

#[derive(Default)]
pub struct Workspace {
    /// By their real paths.
    texts: FxHashMap<PathBuf, String>,
    paths: FxHashMap<String, PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The file and what it imports.
    Imports,
    Pack,
}

impl Workspace {
    pub fn open(&mut self, uri: &str, text: &str) {
        let path = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok());
        let real = path.and_then(|path| {
            path.canonicalize()
                .ok()
                .or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
        });
        // A buffer that was never saved is a pack of its own, in a folder that does not exist.
        let path =
            real.unwrap_or_else(|| Path::new("/unsaved").join(uri.replace(['/', '\\', ':'], "-")));
        self.texts.insert(path.clone(), text.to_owned());
        self.paths.insert(uri.to_owned(), path);
    }

    pub fn close(&mut self, uri: &str) {
        self.paths.remove(uri);
        self.texts
            .retain(|path, _| self.paths.values().any(|open| open == path));
    }

    pub fn uris(&self) -> impl Iterator<Item = &str> {
        self.paths.keys().map(String::as_str)
    }

    pub fn text(&self, uri: &str) -> Option<&str> {
        Some(&self.texts[self.paths.get(uri)?])
    }

    /// The file is the first of the sources.
    pub fn compile(&self, uri: &str, reach: Reach) -> Option<Compilation> {
        let path = self.paths.get(uri)?;
        let root = pack_folder(path)?;
        let load = |files| load_in((root.to_owned(), root.to_owned()), files, &self.texts).ok();
        let whole = (reach == Reach::Pack)
            .then(|| files_at(root).ok())
            .flatten();
        let whole = whole.and_then(|others| load([vec![path.clone()], others].concat()));
        Some(compile_modules(
            whole.or_else(|| load(vec![path.clone()]))?,
            Scrutiny::Everything,
        ))
    }

    /// A bundled module is copied to the cache folder, since editors open only files.
    pub fn uri_of(&self, source: &Source) -> Option<String> {
        let path = match &source.path {
            Some(path) => path.clone(),
            None => {
                let copy = dirs::cache_dir()?
                    .join("tomc")
                    .join(env!("CARGO_PKG_VERSION"))
                    .join(&source.name);
                std::fs::create_dir_all(copy.parent()?)
                    .and_then(|()| std::fs::write(&copy, &source.text))
                    .ok()?;
                copy
            }
        };
        let open = self
            .paths
            .iter()
            .find(|(_, open)| **open == path)
            .map(|(uri, _)| uri.clone());
        open.or_else(|| Url::from_file_path(path).ok().map(String::from))
    }
}

/// The highest of an unbroken line of folders that hold rule files.
fn pack_folder(file: &Path) -> Option<&Path> {
    let holds_rules = |folder: &&Path| {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| {
            entry
                .path()
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
        })
    };
    file.ancestors()
        .skip(2)
        .take_while(holds_rules)
        .last()
        .or(file.parent())
}
