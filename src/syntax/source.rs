//! Rule files, and places in them.

use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;

pub type FileId = usize;

/// A range of bytes in a rule file.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Location {
    pub file: FileId,
    pub from: u32,
    pub to: u32,
}

impl Location {
    pub fn until(self, last: Self) -> Self {
        Self {
            to: last.to,
            ..self
        }
    }

    pub fn range(self) -> Range<usize> {
        self.from as usize..self.to as usize
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located<T> {
    pub node: T,
    pub at: Location,
}

impl<T> std::ops::Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.node
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// As it is shown in messages.
    pub name: String,
    /// Where it lies, unless it is bundled.
    pub path: Option<PathBuf>,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources(pub Vec<Source>);

impl Sources {
    /// Of the files that are not bundled.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.0
            .iter()
            .filter_map(|source| source.path.clone())
            .collect()
    }

    pub fn text(&self, at: Location) -> &str {
        &self.0[at.file].text[at.range()]
    }

    /// The text on one line.
    pub fn quote(&self, at: Location) -> String {
        self.text(at)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn line(&self, at: Location) -> usize {
        1 + self.0[at.file].text[..at.from as usize]
            .matches('\n')
            .count()
    }

    /// `file:line`.
    pub fn place(&self, at: Location) -> String {
        format!("{}:{}", self.0[at.file].name, self.line(at))
    }
}
