//! The library: load rules, solve an item, read the proof.

use crate::check::modules::Packs;
use crate::compiler::{Scrutiny, compile};
use crate::engine::Fault;
use crate::interpreter::Executable;
use crate::tools::author::explain::{Explainer, Node};
use std::fmt;
use std::path::Path;

/// Rules that cannot be read or compiled, or an item past a limit. Its text is for people.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn past_limit(fault: Fault) -> Error {
    Error(fault.to_string())
}

/// Compiled rules. Threads can share them, each with a [`Solver`] of its own.
pub struct Rules(Executable);

impl Rules {
    /// The packs that come with tomc.
    pub fn bundled() -> Self {
        Self(crate::bundled::program())
    }

    /// A rule file, or a folder of them. The error holds the diagnostics that `tomc check` prints.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let compilation = compile(&Packs::at(path.as_ref()), Scrutiny::Errors)
            .map_err(|unreadable| Error(unreadable.to_string()))?;
        let errors: Vec<_> = compilation
            .errors()
            .map(|error| error.render(compilation.sources(), false))
            .collect();
        compilation
            .into_program()
            .map(Executable::from)
            .map(Self)
            .ok_or_else(|| Error(errors.join("\n\n")))
    }

    /// A solver reuses its memory from item to item, so keep it.
    pub fn solver(&self) -> Solver<'_> {
        let mut explainer = Explainer::new(&self.0);
        explainer.detail.unfolded = true;
        Solver(explainer)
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

/// Solves items one at a time. It calls no model.
pub struct Solver<'rules>(Explainer<'rules>);

impl Solver<'_> {
    /// Answers an item, or says why the rules abstain.
    pub fn solve(
        &mut self,
        Item {
            story,
            question,
            options,
        }: &Item,
    ) -> Result<Solution, Error> {
        let verdict = self
            .0
            .solver
            .solve((story, question, options))
            .map_err(past_limit)?;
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
    pub fn prove(
        &mut self,
        Item {
            story,
            question,
            options,
        }: &Item,
    ) -> Result<Vec<Step>, Error> {
        let explanation = self
            .0
            .explain((story, question, options))
            .map_err(past_limit)?;
        Ok(explanation.proof.into_iter().map(Step).collect())
    }
}
