//! The files of a pack, held as text so that the user's own are never written to.

use crate::check::modules::{BUNDLED, EXTENSION, Unreadable, files_at, load_in, read_text};
use crate::compiler::{Compilation, Scrutiny, compile_modules};
use crate::interpreter::Executable;
use crate::syntax::lexer::{Kind, lex, unquote};
#[cfg(feature = "cli")]
use crate::tools::author::testing;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

/// What a pack's folder is called, in messages and wherever it is written.
pub const FOLDER: &str = "rules";
const MOST_DIAGNOSTICS: usize = 10;

/// Rule files and the prompt files that they name, by their paths inside the pack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack(pub BTreeMap<PathBuf, String>);

impl Pack {
    pub fn bundled() -> Self {
        let entries = BUNDLED.entries().iter();
        let (mut pack, mut pending) = (Self::default(), entries.collect::<Vec<_>>());
        while let Some(entry) = pending.pop() {
            pending.extend(entry.children());
            let text = entry.as_file().and_then(|file| file.contents_utf8());
            pack.0
                .extend(text.map(|text| (entry.path().to_owned(), text.to_owned())));
        }
        pack
    }

    pub fn read_folder(folder: &Path) -> Result<Self> {
        Self::read(folder, &files_at(folder)?)
    }

    /// A file outside the folder is never read, whatever link or path leads to it.
    pub fn read(folder: &Path, rule_files: &[PathBuf]) -> Result<Self> {
        let root = folder
            .canonicalize()
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let inside = |file: &Path| {
            let real = file.canonicalize().ok().filter(|real| real.is_file())?;
            Some(real.strip_prefix(&root).ok()?.to_owned())
        };
        let mut pack = Self::default();
        for file in rule_files {
            let Some(path) = inside(file) else {
                bail!("{} is no file inside its pack", file.display())
            };
            let text = read_text(file)?;
            // One that is missing is for the compiler to report.
            for prompt in prompt_files(&text).filter_map(|name| inside(&file.with_file_name(name)))
            {
                pack.0
                    .insert(prompt.clone(), read_text(&root.join(prompt))?);
            }
            pack.0.insert(path, text);
        }
        Ok(pack)
    }

    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        self.0.iter().try_for_each(|(path, text)| {
            let file = folder.join(path);
            file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(file, text)
        })
    }

    /// Compiles some of its files, with what they import. Messages call its folder `shown`.
    pub fn compile<'a>(
        &self,
        shown: &Path,
        named: impl Iterator<Item = &'a PathBuf>,
        scrutiny: Scrutiny,
    ) -> Result<Result<Compilation, Unreadable>> {
        let stays_inside = |path: &PathBuf| {
            path.components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        if !self.0.keys().all(stays_inside) {
            bail!("a file lies outside its pack");
        }
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?;
        self.write(&root)?;
        let texts = self
            .0
            .iter()
            .map(|(path, text)| (root.join(path), text.clone()))
            .collect();
        let files = named.map(|path| root.join(path)).collect();
        Ok(load_in((shown.into(), root), files, &texts)
            .map(|modules| compile_modules(modules, scrutiny)))
    }

    /// The program, or why there is none that passes its tests.
    #[cfg(feature = "cli")]
    pub fn build(&self) -> Result<Result<Executable, String>> {
        let files = self.0.keys().filter(|path| is_rule_file(path));
        let compilation = match self.compile(Path::new(FOLDER), files, Scrutiny::Everything)? {
            Ok(compilation) => compilation,
            Err(unreadable) => return Ok(Err(unreadable.to_string())),
        };
        let errors = compilation.errors().take(MOST_DIAGNOSTICS);
        let errors: Vec<_> = errors
            .map(|error| error.render(compilation.sources(), false))
            .collect();
        let Some(program) = compilation.into_program().map(Executable::from) else {
            return Ok(Err(errors.join("\n\n")));
        };
        let tests = testing::run(&program, "");
        Ok(if tests.failed > 0 {
            Err(tests.to_string())
        } else {
            Ok(program)
        })
    }

    #[cfg(feature = "cli")]
    pub fn diff(&self, later: &Self) -> String {
        let paths: BTreeSet<_> = self.0.keys().chain(later.0.keys()).collect();
        let of_file = |path: &PathBuf| {
            let [before, after] =
                [self, later].map(|pack| pack.0.get(path).map_or("", String::as_str));
            let [old_name, new_name] = ["a", "b"].map(|side| format!("{side}/{}", path.display()));
            similar::TextDiff::from_lines(before, after)
                .unified_diff()
                .header(&old_name, &new_name)
                .to_string()
        };
        paths.into_iter().map(of_file).collect()
    }
}

pub fn is_rule_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

fn prompt_files(rules: &str) -> impl Iterator<Item = String> {
    let lexemes: Vec<_> = lex(0, rules)
        .into_iter()
        .filter(|lexeme| !lexeme.is_trivia())
        .collect();
    let settings = lexemes
        .windows(2)
        .filter(|pair| pair[0].text == "prompt_file" && pair[1].kind == Kind::String);
    settings
        .map(|pair| unquote(pair[1].text))
        .collect::<Vec<_>>()
        .into_iter()
}
