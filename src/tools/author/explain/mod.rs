//! Says why an item got its answer, or none. Solving keeps no proofs: they are rebuilt by running the route again.

mod facts;
mod grounds;
mod html;
mod near;
mod proof;
mod readings;
mod recorder;
mod render;
mod timeline;
mod why_not;

pub use grounds::{Ground, Grounds};
pub use html::STYLE;
pub use proof::Node;
pub use timeline::Event;

use super::ties::{Tie, ties};
use crate::corpus::{BadRecord, Id, Item, Place};
use crate::engine::Solver;
use crate::engine::tables::{Checkpoint, DecisionKind, RelationId, Route};
use crate::engine::{Fault, Texts, Verdict};
use crate::interpreter::Executable;
use crate::interpreter::Watcher;
use crate::stream::Status;
use crate::tools::report::one_line;
use recorder::Recorder;
use render::{MOST_SHOWN, View};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::fmt;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub status: Status,
    pub answer: Option<String>,
    pub guess: Option<String>,
    pub route: Option<String>,
    pub reason: Option<String>,
    /// Of the answer, or of the abstention and the guess.
    pub proof: Vec<Node>,
    /// The conditions that kept the item from an answer, or from each route.
    pub failed: Vec<Node>,
    pub timeline: Vec<Event>,
    pub unread: Vec<String>,
    /// For an unresolved item.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ties: Vec<Tie>,
    /// These two are there if the [`Detail`] asks for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Node>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sentences: Vec<near::Sentence>,
}

/// An explanation of an item in a corpus.
#[derive(Serialize)]
pub struct Explained {
    pub id: Id,
    /// It is shown where the items are picked by their outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(flatten)]
    pub explanation: Explanation,
}

impl Explained {
    pub fn new(explainer: &mut Explainer, item: Item, place: &Place) -> Result<Self, BadRecord> {
        match explainer.explain(item.texts()) {
            Ok(explanation) => Ok(Self {
                id: item.id,
                label: None,
                explanation,
            }),
            Err(fault) => Err(BadRecord {
                id: item.id,
                problem: format!("{place}: {fault}"),
            }),
        }
    }
}

pub struct Explainer<'p> {
    pub program: &'p Executable,
    pub solver: Solver<'p>,
    ignoring: FxHashSet<RelationId>,
    pub detail: Detail,
}

/// What an explanation has beyond the usual.
#[derive(Clone, Default)]
pub struct Detail {
    /// The tokens of each sentence, and the patterns that nearly match it.
    pub tokens: bool,
    /// The facts of the relations with this name, or for an empty one, of all but those of the library's reading.
    pub facts: Option<String>,
    /// The library's reading too, in proofs and facts.
    pub unfolded: bool,
}

impl<'p> Explainer<'p> {
    pub fn new(program: &'p Executable) -> Self {
        Self {
            program,
            solver: program.solver(),
            ignoring: program.ignoring(),
            detail: Detail::default(),
        }
    }

    /// Runs a route on the item that the solver holds, and records how each fact came about.
    fn replay(&mut self, route: &'p Route) -> Result<View<'_, 'p>, Fault> {
        let watcher = Watcher::new(self.program, Recorder::default());
        let exit = self.solver.replay(route, &watcher)?;
        let mut view = View::new(
            self.program,
            exit,
            watcher.into_observer(),
            &mut self.solver,
        );
        view.unfolded = self.detail.unfolded;
        Ok(view)
    }

    pub fn explain(&mut self, item: Texts) -> Result<Explanation, Fault> {
        let verdict = self.solver.solve(item)?;
        self.explain_held(&verdict, item.2)
    }

    /// For the item that the solver holds, with any facts that the model has given.
    pub fn explain_held(
        &mut self,
        verdict: &Verdict,
        options: &[String],
    ) -> Result<Explanation, Fault> {
        let routes = &self.program.tables.routes;
        let mut explanation = Explanation {
            status: if verdict.reason.is_none() {
                Status::Rules
            } else {
                Status::Unresolved
            },
            answer: verdict
                .answer()
                .map(|choice| choice.text(options).to_owned()),
            guess: verdict
                .guess()
                .map(|choice| choice.text(options).to_owned()),
            route: verdict.route.map(|route| routes[route].name.clone()),
            reason: verdict.reason.as_ref().map(ToString::to_string),
            proof: Vec::new(),
            failed: Vec::new(),
            timeline: Vec::new(),
            unread: Vec::new(),
            ties: Vec::new(),
            facts: Vec::new(),
            sentences: Vec::new(),
        };
        match verdict.route {
            Some(route) => self
                .replay(&routes[route])?
                .explain_verdict(verdict, &mut explanation),
            None => {
                for route in routes {
                    explanation
                        .failed
                        .push(self.replay(route)?.explain_routing());
                }
            }
        }
        if let (true, Some(route)) = (self.detail.tokens, routes.get(verdict.route.unwrap_or(0))) {
            explanation.sentences = self.replay(route)?.sentences();
        }
        if let (Some(name), Some(route)) = (
            self.detail.facts.clone(),
            routes.get(verdict.route.unwrap_or(0)),
        ) {
            explanation.facts = self.replay(route)?.facts(&name);
        }
        Ok(explanation)
    }

    /// Why a relation of a [probe](Program::probes) is empty for an item, if it is.
    pub fn missing_fact(
        &mut self,
        item: Texts,
        probe: usize,
        relation: RelationId,
    ) -> Result<Option<String>, Fault> {
        self.solver.read(item)?;
        let mut view = self.replay(&self.program.probes[probe])?;
        let is_missing = view.solver.facts(relation).is_empty();
        Ok(is_missing.then(|| {
            view.why_not(relation)
                .iter()
                .map(ToString::to_string)
                .collect()
        }))
    }
}

impl View<'_, '_> {
    fn explain_verdict(&mut self, verdict: &Verdict, explanation: &mut Explanation) {
        let decisions = &self.solver.route().decisions;
        let fired: Vec<_> = decisions
            .iter()
            .filter(|decision| !self.solver.facts(decision.relation).is_empty())
            .collect();
        let abstention = fired
            .iter()
            .position(|decision| matches!(decision.kind, DecisionKind::Abstain(_)));
        let answered = fired
            .iter()
            .any(|decision| decision.kind == DecisionKind::Answer);
        for (number, decision) in fired.iter().enumerate() {
            let shown = match decision.kind {
                DecisionKind::Abstain(_) => abstention == Some(number),
                DecisionKind::Answer => abstention.is_none(),
                DecisionKind::Eliminate => {
                    abstention.is_none() && (!answered || verdict.reason.is_some())
                }
                DecisionKind::Guess => abstention.is_none() && verdict.guess().is_some(),
            };
            if shown && explanation.proof.len() < MOST_SHOWN {
                explanation.proof.extend(self.prove_all(decision.relation));
            }
        }
        if verdict.reason.is_some() && abstention.is_none() && !answered {
            let answers = decisions
                .iter()
                .filter(|decision| decision.kind == DecisionKind::Answer);
            explanation.failed = answers
                .take(MOST_SHOWN)
                .flat_map(|decision| self.why_not(decision.relation))
                .collect();
        }
        explanation.timeline = self.timeline();
        explanation.unread = self.unread();
        if verdict.reason.is_some() {
            explanation.ties = ties(self.program, self.solver);
        }
    }

    fn explain_routing(&mut self) -> Node {
        let route = self.solver.route();
        let (verdict, mut from) = match self.exit {
            Some(Checkpoint::Require(gate)) => ("does not apply", self.why_not(gate)),
            Some(Checkpoint::Decline(decline)) => ("declines", self.prove_all(decline)),
            _ => ("applies", Vec::new()),
        };
        from.extend(
            ties(self.program, self.solver)
                .iter()
                .map(|tie| Node::new(tie.to_string().trim().to_owned())),
        );
        Node {
            from,
            ..Node::new(format!("route {} {verdict}", route.name))
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lines = [
            ("answer", &self.answer),
            ("unresolved", &self.reason),
            ("guess", &self.guess),
            ("route", &self.route),
        ];
        for (label, text) in lines {
            text.iter()
                .try_for_each(|text| writeln!(out, "{label}: {}", one_line(text)))?;
        }
        let unread: Vec<_> = self
            .unread
            .iter()
            .map(|text| format!("  \"{text}\"\n"))
            .collect();
        section(out, "proof", &self.proof)?;
        section(out, "what failed", &self.failed)?;
        section(out, "unread text", &unread)?;
        section(
            out,
            "patterns that tie, so that neither reads the text",
            &self.ties,
        )?;
        section(out, "facts", &self.facts)?;
        section(out, "timeline", &self.timeline)?;
        section(out, "tokens and near matches", &self.sentences)
    }
}

fn section(out: &mut fmt::Formatter, title: &str, parts: &[impl fmt::Display]) -> fmt::Result {
    if !parts.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    parts.iter().try_for_each(|part| part.fmt(out))
}
