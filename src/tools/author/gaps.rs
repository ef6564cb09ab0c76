//! Ranks what keeps the items of a corpus from being answered.

use super::coverage::Coverage;
use super::ties::ties;
use crate::corpus::{Id, Place, warn};
use crate::engine::Solver;
use crate::engine::tables::builtin;
use crate::engine::tables::{DecisionKind, ValueKind, WordId};
use crate::engine::text::shape;
use crate::engine::value::Span;
use crate::interpreter::Executable;
use crate::stream::{CorpusArguments, StreamError, map_in_order, solve_with};
use crate::tools::report::{counted, excerpt, table};
use indexmap::IndexMap;
use serde::Serialize;
use std::fmt;

/// Of one item's unread spans, only the first few are counted.
const MOST_SPANS: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub items: usize,
    pub route: Option<String>,
    /// A reason, the stem of the first word that was not read, or two rules that tie.
    pub cause: String,
    pub example: String,
    pub id: Id,
}

#[derive(Debug, Serialize)]
pub struct Silent {
    pub place: String,
    pub rule: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Gaps {
    pub items: usize,
    pub unresolved: usize,
    pub errors: usize,
    pub reasons: Vec<Cluster>,
    pub unread: Vec<Cluster>,
    pub ties: Vec<Cluster>,
    pub never_fired: Vec<Silent>,
    /// How many more rules never fired.
    pub never_fired_unlisted: usize,
}

/// The unread spans that an abstention points at: the stem that each is clustered by, and its sentence.
fn blocking_spans(solver: &mut Solver) -> IndexMap<String, String> {
    let mut found = IndexMap::new();
    let abstentions = solver.route().decisions.iter().filter(|decision| {
        matches!(decision.kind, DecisionKind::Abstain(_)) && decision.value == ValueKind::Span
    });
    let blamed: Vec<_> = abstentions
        .flat_map(|decision| solver.facts(decision.relation).rows().take(MOST_SPANS))
        .map(|row| Span::unpack(row[0]))
        .collect();
    let unread = solver.facts(builtin::UNREAD).spans();
    let unread: Vec<_> = unread
        .filter(|span| blamed.iter().any(|blamed| blamed.contains(*span)))
        .take(MOST_SPANS)
        .collect();
    solver.refuel();
    for span in unread {
        // Names differ from story to story, and the word after them says what happened.
        let start = (span.start..span.end)
            .find(|&at| !solver.document().tokens[at as usize].is(shape::CAPITAL))
            .unwrap_or(span.start);
        let stem = solver
            .stems(Span::new(start, span.end))
            .ok()
            .and_then(|stems| stems.first().map(|&stem| stem as WordId));
        let stem = solver.letters(stem.unwrap_or(solver.document().tokens[start as usize].word));
        let sentence = solver.document().sentence_at(span.start);
        let [before, within, after] = [
            Span::new(sentence.start, span.start),
            span,
            Span::new(span.end, sentence.end),
        ]
        .map(|part| solver.document().text(part));
        found
            .entry(stem.to_owned())
            .or_insert_with(|| excerpt(&format!("{before} «{within}» {after}")));
    }
    found
}

/// Keeps the `top` largest clusters of each kind, and as many rules that never fired.
pub fn find(
    program: &Executable,
    corpus: &CorpusArguments,
    top: usize,
) -> Result<Gaps, StreamError> {
    let coverage = &Coverage::new(program);
    let new_worker = || {
        let mut solver = program.solver();
        move |loaded, place: &Place| {
            let (item, verdict) =
                solve_with(loaded, place, |item| coverage.solve(&mut solver, item))
                    .map_err(|bad| bad.problem)?;
            let route = verdict
                .route
                .map(|route| program.tables.routes[route].name.clone());
            let cluster = |(cause, example)| Cluster {
                items: 0,
                route: route.clone(),
                cause,
                example,
                id: item.id.clone(),
            };
            Ok::<_, String>(verdict.reason.map(|reason| {
                let unread = verdict
                    .route
                    .map(|_| blocking_spans(&mut solver))
                    .unwrap_or_default();
                let ties = ties(program, &solver)
                    .into_iter()
                    .map(|tie| (tie.rules.join(" and "), tie.text));
                let ties: IndexMap<_, _> = ties.filter(|_| verdict.route.is_some()).collect();
                let example = excerpt(reason.detail.as_ref().unwrap_or(&item.question));
                let reason = IndexMap::from([(reason.cause, example)]);
                [reason, unread, ties]
                    .map(|found| found.into_iter().map(cluster).collect::<Vec<_>>())
            }))
        }
    };
    let (mut gaps, mut kinds) = (Gaps::default(), [(); 3].map(|()| IndexMap::new()));
    let count = |clusters: &mut IndexMap<_, Cluster>, new: Cluster| {
        clusters
            .entry((new.route.clone(), new.cause.clone()))
            .or_insert(new)
            .items += 1
    };
    map_in_order(corpus, new_worker, |results| {
        for result in results {
            gaps.items += 1;
            match result {
                Ok(None) => {}
                Ok(Some(found)) => {
                    gaps.unresolved += 1;
                    for (clusters, found) in kinds.iter_mut().zip(found) {
                        found
                            .into_iter()
                            .for_each(|cluster| count(clusters, cluster));
                    }
                }
                Err(problem) => {
                    gaps.errors += 1;
                    warn(format_args!("{problem}"));
                }
            }
        }
        Ok(())
    })?;
    [gaps.reasons, gaps.unread, gaps.ties] = kinds.map(|clusters| {
        clusters
            .sorted_by(|_, a, _, b| b.items.cmp(&a.items))
            .take(top)
            .map(|(_, cluster)| cluster)
            .collect()
    });
    let silent: Vec<_> = coverage
        .statements()
        .into_iter()
        .filter(|(_, fired)| !fired)
        .collect();
    gaps.never_fired_unlisted = silent.len().saturating_sub(top);
    gaps.never_fired = silent
        .into_iter()
        .take(top)
        .map(|(at, _)| Silent {
            place: program.sources.place(at),
            rule: excerpt(program.sources.text(at)),
        })
        .collect();
    Ok(gaps)
}

impl fmt::Display for Gaps {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{} of {} unresolved",
            self.unresolved,
            counted(self.items, "item")
        )?;
        for (title, clusters) in [
            ("reason", &self.reasons),
            ("unread word", &self.unread),
            ("patterns that tie", &self.ties),
        ] {
            let row = |Cluster {
                           items,
                           route,
                           cause,
                           example,
                           id,
                       }: &Cluster| {
                vec![
                    items.to_string(),
                    route.clone().unwrap_or_default(),
                    cause.clone(),
                    format!("{example} ({id})"),
                ]
            };
            if !clusters.is_empty() {
                write!(
                    out,
                    "\n{}",
                    table(
                        &["items", "route", title, "example"],
                        4,
                        clusters.iter().map(row)
                    )
                )?;
            }
        }
        if !self.never_fired.is_empty() {
            let rows = self
                .never_fired
                .iter()
                .map(|silent| vec![silent.place.clone(), silent.rule.clone()]);
            write!(out, "\n{}", table(&["never fired", ""], 2, rows))?;
        }
        if self.never_fired_unlisted > 0 {
            writeln!(
                out,
                "and {} more that never fired",
                self.never_fired_unlisted
            )?;
        }
        Ok(())
    }
}
