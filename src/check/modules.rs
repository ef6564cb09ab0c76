//! Finds, reads and parses the rule files of a program, following their imports.

use crate::syntax::ast::{Item, ItemKind, Name};
use crate::syntax::{Code, Diagnostic, FileId, Location, Source, Sources, limits, parse};
use include_dir::{Dir, include_dir};
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

pub static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");
pub const EXTENSION: &str = "tom";
const RETIRED: &str = "retired";
const MOST_MODULES: usize = 1000;

/// A module is one file.
pub type ModuleId = FileId;

pub struct Import {
    pub alias: String,
    pub module: ModuleId,
    pub public: bool,
    pub at: Location,
}

pub struct Module {
    pub items: Vec<Item>,
    pub imports: Vec<Import>,
    /// Whether the user named it, or its folder.
    pub named: bool,
    /// Whether it is the user's to change, and so gets warnings and has its tests run.
    pub own: bool,
    /// Whether an import of it failed, so that names may be missing through no fault of their own.
    pub lacks_import: bool,
}

#[derive(Default)]
pub struct Modules {
    pub sources: Sources,
    pub all: Vec<Module>,
    /// Each after those that it imports.
    pub in_order: Vec<ModuleId>,
    pub diagnostics: Vec<Diagnostic>,
    pub skipped_names: FxHashSet<String>,
    /// The folders outside which nothing is read.
    roots: Vec<Root>,
}

/// A pack's folder, as it is shown and as it really lies.
pub type Root = (PathBuf, PathBuf);

/// The rule files that make up a program.
#[derive(Clone, Debug, Default)]
pub struct Packs {
    /// Files or folders. Without any, the bundled packs are meant.
    pub paths: Vec<PathBuf>,
    pub with_bundled: bool,
}

impl Packs {
    pub fn at(path: &Path) -> Self {
        Self {
            paths: vec![path.to_owned()],
            with_bundled: false,
        }
    }
}

/// Rule files that cannot be read at all.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Unreadable {
    path: PathBuf,
    problem: String,
}

fn unreadable(path: &Path, problem: impl ToString) -> Unreadable {
    Unreadable {
        path: path.to_owned(),
        problem: problem.to_string(),
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Bundled(PathBuf),
    Disk(PathBuf),
}

struct Loader<'a> {
    modules: Modules,
    unsaved: &'a FxHashMap<PathBuf, String>,
    origins: Vec<Origin>,
}

/// The rule files at a path, which is one of them or a folder.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    let hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let cause = |error: &walkdir::Error| {
        error
            .io_error()
            .map_or_else(|| error.to_string(), ToString::to_string)
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !hidden(entry))
    {
        let entry =
            entry.map_err(|error| unreadable(error.path().unwrap_or(path), cause(&error)))?;
        let fits = entry
            .path()
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION));
        if !entry.path().is_dir() && (fits || entry.depth() == 0) {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        Err(unreadable(
            path,
            format!("the folder has no .{EXTENSION} files"),
        ))
    } else {
        Ok(files)
    }
}

pub fn read_text(path: &Path) -> Result<String, Unreadable> {
    let mut bytes = Vec::new();
    let limit = limits::FILE_BYTES;
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(path, error))? > limit {
        return Err(unreadable(
            path,
            format!("the file is larger than the limit of {limit} bytes"),
        ));
    }
    String::from_utf8(bytes)
        .map_err(|_| unreadable(path, "the text is not UTF-8; save the file as UTF-8"))
}

pub fn load(packs: &Packs) -> Result<Modules, Unreadable> {
    let folder = |path: &Path| {
        if path.is_dir() {
            path
        } else {
            path.parent().unwrap_or(path)
        }
        .to_owned()
    };
    let (mut roots, mut named) = (Vec::new(), Vec::new());
    for path in &packs.paths {
        for file in files_at(path)? {
            named.push(Origin::Disk(real(&file)?));
        }
        roots.push((folder(path), folder(&real(path)?)));
    }
    if packs.with_bundled || packs.paths.is_empty() {
        named.extend(
            BUNDLED
                .files()
                .map(|file| Origin::Bundled(file.path().to_owned())),
        );
    }
    Loader::new(roots, &FxHashMap::default()).load(named.into_iter())
}

/// Loads files of one pack by their real paths. `unsaved` stands in for some of them.
pub fn load_in(
    root: Root,
    files: Vec<PathBuf>,
    unsaved: &FxHashMap<PathBuf, String>,
) -> Result<Modules, Unreadable> {
    Loader::new(vec![root], unsaved).load(files.into_iter().map(Origin::Disk))
}

pub fn load_bundled(path: &Path) -> Result<Modules, Unreadable> {
    Loader::new(Vec::new(), &FxHashMap::default())
        .load([Origin::Bundled(path.to_owned())].into_iter())
}

fn real(path: &Path) -> Result<PathBuf, Unreadable> {
    path.canonicalize().map_err(|error| unreadable(path, error))
}

/// The text of a module, for messages and the editor.
pub fn bundled_text(path: &Path) -> Option<&'static str> {
    BUNDLED.get_file(path)?.contents_utf8()
}

fn file_of(names: &[Name]) -> PathBuf {
    names
        .iter()
        .map(|name| name.as_str())
        .collect::<PathBuf>()
        .with_extension(EXTENSION)
}

impl<'a> Loader<'a> {
    fn new(roots: Vec<Root>, unsaved: &'a FxHashMap<PathBuf, String>) -> Self {
        Self {
            modules: Modules {
                roots,
                ..Modules::default()
            },
            unsaved,
            origins: Vec::new(),
        }
    }

    fn load(mut self, mut named: impl Iterator<Item = Origin>) -> Result<Modules, Unreadable> {
        named.try_for_each(|origin| self.add(origin).map(drop))?;
        self.modules
            .all
            .iter_mut()
            .for_each(|module| module.named = true);
        let mut next = 0;
        while next < self.origins.len() {
            self.follow_imports(next);
            next += 1;
        }
        self.modules.sort_by_imports();
        Ok(self.modules)
    }

    fn add(&mut self, origin: Origin) -> Result<ModuleId, Unreadable> {
        if let Some(known) = self.origins.iter().position(|known| *known == origin) {
            return Ok(known);
        }
        let source = match &origin {
            Origin::Disk(path) => {
                let root = self.modules.root_of(path);
                let (shown, root) =
                    root.ok_or_else(|| unreadable(path, "the file lies outside its pack"))?;
                if self.origins.len() == MOST_MODULES {
                    return Err(unreadable(
                        path,
                        format!("there are more than the limit of {MOST_MODULES} rule files"),
                    ));
                }
                let shown = shown.join(path.strip_prefix(root).expect("it lies in its root"));
                let text = self
                    .unsaved
                    .get(path)
                    .cloned()
                    .map_or_else(|| read_text(&shown), Ok)?;
                Source {
                    name: shown.display().to_string(),
                    path: Some(path.clone()),
                    text,
                }
            }
            Origin::Bundled(path) => {
                let text = bundled_text(path)
                    .ok_or_else(|| unreadable(path, "no such bundled module"))?
                    .to_owned();
                Source {
                    name: format!("bundled/{}", path.display()),
                    path: None,
                    text,
                }
            }
        };
        let id = self.origins.len();
        let parsed = parse(id, &source.text);
        let own = source.path.is_some() || self.modules.roots.is_empty();
        self.modules.all.push(Module {
            items: parsed.items,
            imports: Vec::new(),
            named: false,
            own,
            lacks_import: false,
        });
        self.modules.diagnostics.extend(parsed.diagnostics);
        self.modules.skipped_names.extend(parsed.skipped_names);
        self.modules.sources.0.push(source);
        self.origins.push(origin);
        Ok(id)
    }

    /// A released module that no pack uses any more still loads under its old name.
    fn find_retired(&mut self, names: &[Name], at: Location) -> Option<Origin> {
        let path = Path::new(RETIRED).join(file_of(names));
        BUNDLED.get_file(&path)?;
        let message = format!(
            "`{}` is retired, and no bundled pack uses it",
            self.modules.sources.text(at)
        );
        let help = "it keeps working, but `english.events` and `mind` read and reason better";
        self.modules
            .diagnostics
            .push(Diagnostic::new(Code::Retired, at, message, help));
        Some(Origin::Bundled(path))
    }

    /// Beside the importing file, then at the top of its pack, then among the bundled modules.
    fn find(&self, importer: ModuleId, names: &[Name]) -> Option<Origin> {
        let relative = file_of(names);
        let folders = match &self.origins[importer] {
            Origin::Disk(file) => file
                .parent()
                .into_iter()
                .chain(self.modules.root_of(file).map(|root| &*root.1))
                .collect(),
            Origin::Bundled(_) => Vec::new(),
        };
        let on_disk = folders
            .into_iter()
            .filter_map(|folder| folder.join(&relative).canonicalize().ok());
        let bundled = BUNDLED
            .get_file(&relative)
            .map(|_| Origin::Bundled(relative.clone()));
        let candidates: Vec<_> = on_disk.map(Origin::Disk).chain(bundled).collect();
        // A file may extend the bundled module whose name it shares.
        candidates
            .iter()
            .find(|origin| **origin != self.origins[importer])
            .or(candidates.first())
            .cloned()
    }

    fn follow_imports(&mut self, importer: ModuleId) {
        let items = std::mem::take(&mut self.modules.all[importer].items);
        for item in &items {
            let ItemKind::Use { path, alias } = &item.kind else {
                continue;
            };
            let (last, at) = (
                &path[path.len() - 1],
                path[0].at.until(path[path.len() - 1].at),
            );
            let found = self
                .find(importer, path)
                .or_else(|| self.find_retired(path, at));
            let found = found
                .ok_or_else(|| format!("there is no module `{}`", self.modules.sources.text(at)));
            match found.and_then(|origin| self.add(origin).map_err(|error| error.to_string())) {
                Ok(module) => {
                    let alias = alias.as_ref().unwrap_or(last).node.clone();
                    self.modules.all[importer].imports.push(Import {
                        alias,
                        module,
                        public: item.public,
                        at,
                    });
                }
                Err(problem) => {
                    let help = format!(
                        "`use a.b;` reads a/b.{EXTENSION} from this pack, or else from the bundled ones"
                    );
                    self.modules.diagnostics.push(Diagnostic::new(
                        Code::MissingFile,
                        at,
                        problem,
                        help,
                    ));
                    self.modules.all[importer].lacks_import = true;
                }
            }
        }
        self.modules.all[importer].items = items;
    }
}

impl Modules {
    /// The innermost pack that a real path lies in.
    fn root_of(&self, path: &Path) -> Option<&Root> {
        self.roots
            .iter()
            .filter(|root| path.starts_with(&root.1))
            .max_by_key(|root| root.1.as_os_str().len())
    }

    /// A file that a module names, such as a prompt. Like modules, it lies inside the pack.
    pub fn read_beside(&self, module: ModuleId, relative: &str) -> Result<String, Unreadable> {
        let shown = Path::new(relative);
        let folder = self.sources.0[module]
            .path
            .as_deref()
            .and_then(Path::parent)
            .ok_or_else(|| unreadable(shown, "it is not bundled"))?;
        let path = folder
            .join(relative)
            .canonicalize()
            .map_err(|error| unreadable(shown, error))?;
        if self.root_of(&path).is_none() || !path.is_file() {
            return Err(unreadable(shown, "it is no file inside the pack"));
        }
        Ok(read_text(&path)?
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n"))
    }

    /// Also reports each import that closes a cycle.
    fn sort_by_imports(&mut self) {
        let mut entered = vec![false; self.all.len()];
        for root in 0..self.all.len() {
            let mut trail = if std::mem::replace(&mut entered[root], true) {
                Vec::new()
            } else {
                vec![(root, 0)]
            };
            while let Some((module, next)) = trail.pop() {
                let Some(import) = self.all[module].imports.get(next) else {
                    self.in_order.push(module);
                    continue;
                };
                trail.push((module, next + 1));
                if let Some(start) = trail.iter().position(|&(open, _)| open == import.module) {
                    let cycle = trail[start..]
                        .iter()
                        .map(|&(module, _)| module)
                        .chain([import.module]);
                    let names: Vec<_> = cycle
                        .map(|module| self.sources.0[module].name.as_str())
                        .collect();
                    let message = format!("the imports form a cycle: {}", names.join(" → "));
                    let help = "move what both need into a module that imports neither";
                    self.diagnostics.push(Diagnostic::new(
                        Code::ImportCycle,
                        import.at,
                        message,
                        help,
                    ));
                } else if !std::mem::replace(&mut entered[import.module], true) {
                    trail.push((import.module, 0));
                }
            }
        }
    }

    /// A module and all that it reaches through the imports that `follows` accepts.
    pub fn closure(&self, start: ModuleId, follows: impl Fn(&Import) -> bool) -> Vec<ModuleId> {
        let mut reached = indexmap::IndexSet::from([start]);
        let mut next = 0;
        while let Some(&module) = reached.get_index(next) {
            reached.extend(
                self.all[module]
                    .imports
                    .iter()
                    .filter(|import| follows(import))
                    .map(|import| import.module),
            );
            next += 1;
        }
        reached.into_iter().collect()
    }
}
