//! Rule files as a value that can be sent to another machine.

use crate::check::modules::files_at;
use crate::compiler::{Compilation, Scrutiny};
use crate::tools::pack::Pack;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Users store it, as in a pickle.
const VERSION: u32 = 1;

/// The text of a pack: its rule files, with the modules and prompts of its own that they use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    version: u32,
    /// What messages call its folder.
    folder: PathBuf,
    named: Vec<PathBuf>,
    files: Pack,
}

impl Source {
    /// A pack of one file, which can import the bundled modules.
    pub fn new(text: impl Into<String>) -> Self {
        let name = PathBuf::from("main.tom");
        Self {
            version: VERSION,
            folder: PathBuf::new(),
            named: vec![name.clone()],
            files: Pack([(name, text.into())].into()),
        }
    }

    /// `used` are the files that compiling the path has read.
    pub(super) fn read(path: &Path, used: &[PathBuf]) -> Result<Self> {
        let folder_of = |path: &Path| {
            path.parent()
                .filter(|_| !path.is_dir())
                .unwrap_or(path)
                .to_owned()
        };
        let root = folder_of(&path.canonicalize()?);
        let inside = |file: PathBuf| Ok(file.canonicalize()?.strip_prefix(&root)?.to_owned());
        Ok(Self {
            version: VERSION,
            folder: folder_of(path),
            named: files_at(path)?
                .into_iter()
                .map(inside)
                .collect::<Result<_>>()?,
            files: Pack::read(&root, used)?,
        })
    }

    pub(super) fn compile(&self) -> Result<Compilation> {
        if self.version != VERSION {
            bail!(
                "the format of these rules, version {}, needs a newer tomc",
                self.version
            );
        }
        Ok(self
            .files
            .compile(&self.folder, self.named.iter(), Scrutiny::Errors)??)
    }
}
