//! The library: load rules, solve items, score them, and read the proofs.

#[cfg(feature = "cli")]
mod batch;
mod error;
mod source;

#[cfg(feature = "cli")]
pub use batch::{Evaluation, Items, Settings, Target};
pub use error::{Diagnostic, Error, ErrorKind};
pub use source::Source;

use crate::check::modules::Packs;
use crate::compiler::{Compilation, Scrutiny, compile};
use crate::engine::Texts;
use crate::interpreter::Executable;
use crate::stream::command::parse_margin;
use crate::tools::author::explain::{self, Explainer, Node};
use std::fmt;
use std::path::Path;

/// Compiled rules. Threads can share them, each with a [`Solver`] of its own.
pub struct Rules {
    program: Executable,
    source: Option<Source>,
}

impl Rules {
    /// The packs that come with tomc.
    pub fn bundled() -> Self {
        Self {
            program: crate::bundled::program(),
            source: None,
        }
    }

    /// A rule file, or a folder of them. The error holds the diagnostics that `tomc check` prints.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let compilation = compile(&Packs::at(path.as_ref()), Scrutiny::Errors);
        let program = Self::sound(compilation.map_err(ErrorKind::Unreadable.of())?)?;
        let source = Source::read(path.as_ref(), &program.sources.paths());
        Ok(Self {
            program,
            source: Some(source.map_err(ErrorKind::Unreadable.of())?),
        })
    }

    /// Rules that need no files of the user's.
    pub fn from_source(source: Source) -> Result<Self, Error> {
        let program = Self::sound(source.compile().map_err(ErrorKind::Unreadable.of())?)?;
        Ok(Self {
            program,
            source: Some(source),
        })
    }

    fn sound(compilation: Compilation) -> Result<Executable, Error> {
        let error = Error::in_rules(&compilation);
        compilation
            .into_program()
            .map(Executable::from)
            .ok_or(error)
    }

    /// What they were compiled from, unless they are the bundled packs.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    /// Sets the lead that a weighed answer needs, in place of each route's `margin`.
    pub fn with_margin(mut self, margin: f64) -> Result<Self, Error> {
        let margin = parse_margin(&margin.to_string())
            .map_err(|problem| format!("the margin is {margin}; {problem}"));
        self.program.margin = Some(margin.map_err(ErrorKind::Setting.of())?);
        Ok(self)
    }

    /// A solver reuses its memory from item to item, so keep it.
    pub fn solver(&self) -> Solver<'_> {
        Solver(Explainer::new(&self.program))
    }
}

/// A question about a story.
#[derive(Clone, Debug)]
pub struct Item {
    story: String,
    question: String,
    options: Vec<String>,
}

impl Item {
    /// An item without options, whose answer is the text that the rules derive.
    pub fn new(story: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            story: story.into(),
            question: question.into(),
            options: Vec::new(),
        }
    }

    fn texts(&self) -> Texts<'_> {
        (&self.story, &self.question, &self.options)
    }

    /// Makes the answer one of these.
    #[must_use]
    pub fn with_options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            options: options.into_iter().map(Into::into).collect(),
            ..self
        }
    }
}

/// What the rules make of an item.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// `None` if the item is unresolved.
    pub answer: Option<String>,
    /// What the rules lean to for an unresolved item.
    pub guess: Option<String>,
    /// The route that took the item.
    pub route: Option<String>,
    /// Why the item is unresolved.
    pub reason: Option<String>,
}

/// One step of a proof. It prints as a tree, with the steps that it rests on.
#[derive(Debug)]
pub struct Step(Node);

impl Step {
    /// What was derived.
    pub fn fact(&self) -> &str {
        &self.0.fact
    }

    /// The words of the item that it was read from.
    pub fn text(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    /// The file and line of the rule that derived it.
    pub fn rule(&self) -> Option<&str> {
        self.0.rule.as_deref()
    }

    /// The steps that it rests on.
    pub fn premises(&self) -> Vec<Self> {
        self.0.from.iter().cloned().map(Self).collect()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Why an item got its answer, or none. It prints as `tomc explain` does.
#[derive(Debug)]
pub struct Explanation {
    parts: explain::Explanation,
    html: String,
}

impl Explanation {
    /// The item with what was read of it, the timeline and the proof, as a part of a page.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// As `tomc explain --json` gives it.
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!(self.parts)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.parts.fmt(out)
    }
}

/// Solves items one at a time. It calls no model.
pub struct Solver<'rules>(Explainer<'rules>);

impl Solver<'_> {
    /// Answers an item, or says why the rules abstain.
    pub fn solve(&mut self, item: &Item) -> Result<Solution, Error> {
        let (verdict, options) = (self.0.solver.solve(item.texts()), &item.options);
        let verdict = verdict.map_err(ErrorKind::Limit.of())?;
        Ok(Solution {
            answer: verdict
                .answer()
                .map(|choice| choice.text(options).to_owned()),
            guess: verdict
                .guess()
                .map(|choice| choice.text(options).to_owned()),
            route: verdict
                .route
                .map(|route| self.0.solver.tables().routes[route].name.clone()),
            reason: verdict.reason.as_ref().map(ToString::to_string),
        })
    }

    /// The proof of an item's answer, or of the abstention. It is empty if no decision applies.
    pub fn prove(&mut self, item: &Item) -> Result<Vec<Step>, Error> {
        let explanation = self.explain_with(item, true, None)?;
        Ok(explanation.proof.into_iter().map(Step).collect())
    }

    /// The facts that hold in the relations, states and beliefs with a name. An empty name stands for all of them but
    /// those of the English library.
    pub fn facts(&mut self, item: &Item, name: &str) -> Result<Vec<Step>, Error> {
        if !name.is_empty()
            && !self
                .0
                .program
                .relations
                .iter()
                .any(|relation| relation.name == name)
        {
            return Err(ErrorKind::Setting.of()(format!(
                "the rules have no relation `{name}`"
            )));
        }
        let explanation = self.explain_with(item, false, Some(name.to_owned()))?;
        Ok(explanation.facts.into_iter().map(Step).collect())
    }

    /// All that `tomc explain` shows of an item.
    pub fn explain(&mut self, item: &Item) -> Result<Explanation, Error> {
        let parts = self.explain_with(item, false, None)?;
        let html = format!(
            "<style>{}</style>{}",
            explain::STYLE,
            self.0.html(item.texts(), &parts)
        );
        Ok(Explanation { parts, html })
    }

    fn explain_with(
        &mut self,
        item: &Item,
        unfolded: bool,
        facts: Option<String>,
    ) -> Result<explain::Explanation, Error> {
        (self.0.detail.unfolded, self.0.detail.facts) = (unfolded, facts);
        self.0.explain(item.texts()).map_err(ErrorKind::Limit.of())
    }
}
