//! The tokens of each sentence, and how far the patterns got that nearly match it.

use super::render::{MOST_SHOWN, View};
use crate::engine::tables::builtin;
use crate::engine::tables::{Block, MatchRule};
use crate::engine::value::Span;
use crate::tools::report::{excerpt, one_line};
use serde::Serialize;
use std::fmt;

const MOST_NEAR: usize = 5;

#[derive(Debug, Serialize)]
pub struct Sentence {
    pub tokens: Vec<String>,
    /// Only for a question, and for a sentence with unread text. Those that got furthest come first.
    pub near: Vec<NearMatch>,
}

#[derive(Debug, Serialize)]
pub struct NearMatch {
    pub rule: String,
    pub source: String,
    pub matched: String,
    /// `None` at the end of the sentence.
    pub stopped_at: Option<String>,
}

impl View<'_, '_> {
    pub fn sentences(&mut self) -> Vec<Sentence> {
        let sentences: Vec<_> = self
            .solver
            .document()
            .sentences
            .iter()
            .copied()
            .take(MOST_SHOWN)
            .collect();
        let describe = |sentence: Span| Sentence {
            tokens: (sentence.start..sentence.end)
                .map(|at| self.text(Span::new(at, at + 1)))
                .collect(),
            near: self.near_matches(sentence),
        };
        sentences.into_iter().map(describe).collect()
    }

    fn near_matches(&mut self, sentence: Span) -> Vec<NearMatch> {
        let overlaps = |span: Span| span.start < sentence.end && sentence.start < span.end;
        let unread = self.solver.facts(builtin::UNREAD);
        if !overlaps(self.solver.document().question)
            && !(0..unread.len()).any(|row| overlaps(unread.span(row)))
        {
            return Vec::new();
        }
        let mut attempts = Vec::new();
        for block in self.solver.route().blocks() {
            let has_run = self.solver.has_derived(block.rules[0].output);
            if has_run
                && block.reads
                && self
                    .solver
                    .document()
                    .stretches(block.parts)
                    .into_iter()
                    .any(overlaps)
            {
                attempts.extend(
                    block.rules.iter().filter_map(|rule| {
                        Some((rule, self.longest_attempt(block, rule, sentence)?))
                    }),
                );
            }
        }
        attempts.sort_by_key(|(_, span)| std::cmp::Reverse(span.len()));
        let describe = |(rule, span): (&MatchRule, Span)| NearMatch {
            rule: rule.place.clone(),
            source: excerpt(
                self.program
                    .sources
                    .text(self.program.relations[rule.output].at),
            ),
            matched: self.text(span),
            stopped_at: (span.end < sentence.end)
                .then(|| self.text(Span::new(span.end, span.end + 1))),
        };
        attempts.into_iter().take(MOST_NEAR).map(describe).collect()
    }

    /// The most tokens that a pattern took before it failed.
    fn longest_attempt(&mut self, block: &Block, rule: &MatchRule, sentence: Span) -> Option<Span> {
        let attempts = (sentence.start..sentence.end).rev().filter_map(|start| {
            let end = self.solver.failure_point(block, rule, start).ok()??;
            (end > start).then(|| Span::new(start, end))
        });
        attempts.max_by_key(|span| span.len())
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "  {}", one_line(&self.tokens.join(" · ")))?;
        self.near.iter().try_for_each(
            |NearMatch {
                 rule,
                 source,
                 matched,
                 stopped_at,
             }| {
                let stop = stopped_at
                    .as_ref()
                    .map_or("the end of the sentence".into(), |token| {
                        format!("\"{token}\"")
                    });
                writeln!(
                    out,
                    "    {rule} took \"{matched}\" and stopped at {stop}\n      {source}"
                )
            },
        )
    }
}
