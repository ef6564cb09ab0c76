//! What can go wrong, in a form that programs can tell apart.

use crate::compiler::Compilation;

/// Its text is for people, and its [kind](Self::kind) for programs.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rule file cannot be read.
    Unreadable,
    /// The rules have faults.
    Rules,
    /// An item passes a limit.
    Limit,
    /// A corpus file cannot be read.
    Corpus,
    /// An argument makes no sense.
    Setting,
    /// The target model cannot be used.
    Target,
    /// The caller has stopped a batch.
    Stopped,
}

/// One fault in the rules.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Such as `E005`.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// The rule file.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

impl ErrorKind {
    pub(super) fn of<E: std::fmt::Display>(self) -> impl Fn(E) -> Error {
        move |cause| Error {
            kind: self,
            message: format!("{cause:#}"),
            diagnostics: Vec::new(),
        }
    }
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The faults, for [`ErrorKind::Rules`].
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(super) fn in_rules(compilation: &Compilation) -> Self {
        let sources = compilation.sources();
        let rendered: Vec<_> = compilation
            .errors()
            .map(|fault| fault.render(sources, false))
            .collect();
        let diagnostics = compilation.errors().map(|fault| Diagnostic {
            code: fault.code.to_string(),
            message: fault.message.clone(),
            help: fault.help.clone(),
            file: sources.0[fault.at.file].name.clone(),
            line: sources.line(fault.at),
        });
        Self {
            kind: ErrorKind::Rules,
            message: rendered.join("\n\n"),
            diagnostics: diagnostics.collect(),
        }
    }
}
