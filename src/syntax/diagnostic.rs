//! Faults in rule files, and how they are shown.

use super::{Location, Sources};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// The kinds of fault. `docs/diagnostics.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    Syntax = 1,
    Version,
    MissingFile,
    ImportCycle,
    UnknownName,
    PrivateName,
    AmbiguousName,
    DefinedTwice,
    WrongKind,
    Arity,
    Type,
    Unbound,
    Cycle,
    EndlessRecursion,
    BadPattern,
    BadLiteral,
    Limit,
    BadSetting,
    Unused = 101,
    Shadowed,
    CatchAll,
    LoneVariable,
    SecondRelation,
    Retired,
}

impl Code {
    pub fn is_error(self) -> bool {
        self < Self::Unused
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "{}{:03}",
            if self.is_error() { 'E' } else { 'W' },
            *self as u8 % 100
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub at: Location,
    pub code: Code,
    /// One lower-case line.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// Another place that bears on it.
    pub related: Option<(Location, String)>,
}

impl Diagnostic {
    pub fn new(
        code: Code,
        at: Location,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            at,
            code,
            message: message.into(),
            help: help.into(),
            related: None,
        }
    }

    pub fn related(self, at: Location, label: impl Into<String>) -> Self {
        Self {
            related: Some((at, label.into())),
            ..self
        }
    }

    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let snippet =
            |at: Location| Snippet::source(&sources.0[at.file].text).path(&sources.0[at.file].name);
        let mut snippets =
            vec![snippet(self.at).annotation(AnnotationKind::Primary.span(self.at.range()))];
        if let Some((at, label)) = &self.related {
            let shown_in = snippets
                .pop_if(|_| at.file == self.at.file)
                .unwrap_or_else(|| snippet(*at));
            snippets
                .push(shown_in.annotation(AnnotationKind::Context.span(at.range()).label(label)));
        }
        let level = if self.code.is_error() {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let title = level.primary_title(&self.message).id(self.code.to_string());
        let report = [title
            .elements(snippets)
            .element(Level::HELP.message(&self.help))];
        if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        }
        .render(&report)
    }
}
