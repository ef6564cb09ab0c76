//! Lets the patterns of a block compete for the text: leftmost wins, then longest, then priority.

use super::captures::{Captures, Tracer};
use super::elements::Elements;
use super::positions::Positions;
use super::walk::{FORWARD, Frame, follow};
use crate::engine::profile::{Account, Profile};
use crate::engine::tables::{Block, CaptureId, MatchRule};
use crate::engine::value::{Span, Value};
use smallvec::SmallVec;
use std::borrow::Borrow;

/// Takes the matches of a block, in text order.
pub trait Sink {
    fn record(&mut self, rule: &MatchRule, span: Span, captures: &[(CaptureId, Value)]);
    fn record_tie(&mut self, rules: [&MatchRule; 2], span: Span);
}

pub struct Contest<'a, S> {
    pub block: &'a Block,
    pub sink: S,
    pub profile: &'a mut Profile,
    /// The winner's.
    pub captures: &'a mut Captures,
    pub steps: usize,
}

/// A rule, with the positions at which it matches.
type Entrant<'a, Set> = (&'a MatchRule, Set);

#[inline(always)]
fn longest<'t, F: Frame<'t>>(frame: &mut F, rule: &MatchRule, start: u32) -> Option<u32> {
    match rule.pattern.length {
        Some(length) => Some(start + length),
        None => follow::<FORWARD, F>(frame, rule.pattern.node, F::Set::only(start)).last(),
    }
}

impl<S: Sink> Contest<'_, S> {
    /// Finds the matches that start among some tokens of a frame. Returns the token at which to go on.
    pub fn run<'t, F: Frame<'t>>(
        &mut self,
        frame: &mut F,
        elements: &Elements,
        tokens: Span,
    ) -> u32 {
        let open = F::Set::range(frame.position(tokens.start), frame.position(tokens.end - 1));
        let mut entrants = SmallVec::<[Entrant<F::Set>; 16]>::new();
        let (mut starts, mut contested) = (F::Set::default(), F::Set::default());
        for rule in &self.block.rules {
            if rule
                .pattern
                .clue
                .is_some_and(|clue| frame.column(clue).borrow().is_empty())
            {
                continue;
            }
            let outer = self.profile.enter(Account::Pattern(rule.output));
            let own = open.and(frame.column(rule.pattern.starts).borrow());
            self.profile.leave(outer, 0);
            if !own.is_empty() {
                contested = contested.or(&own.and(&starts));
                starts = starts.or(&own);
                entrants.push((rule, own));
            }
        }
        self.steps += 1 + self.block.rules.len() / 16;
        let (entrants, mut next, mut resume) = (&entrants[..], 0, tokens.end);
        while let Some(start) = starts.first_from(next) {
            self.captures.clear();
            let offset = frame.token(start).wrapping_sub(start);
            let mut tracer = Tracer {
                frame,
                elements,
                captures: self.captures,
                offset,
            };
            let (winner, rival, end) = if contested.contains(start) {
                self.steps += entrants.len();
                judge(&mut tracer, entrants, start)
            } else {
                let rule = entrants
                    .iter()
                    .find(|entrant| entrant.1.contains(start))
                    .expect("it is one's start")
                    .0;
                let end = if rule.pattern.captures {
                    tracer.trace_longest(rule.pattern.node, start)
                } else {
                    longest(frame, rule, start)
                };
                (Some(rule), None, end)
            };
            self.steps += 1;
            // Without an end, a fact has run on into another part of the item.
            next = end.unwrap_or(start + 1);
            resume = resume.max(next.wrapping_add(offset));
            if let (Some(rule), Some(end)) = (winner, end) {
                let span = Span::new(start.wrapping_add(offset), end.wrapping_add(offset));
                if let Some(rival) = rival {
                    self.sink.record_tie([rule, rival], span);
                } else {
                    self.profile.note_match(rule.output);
                    self.sink.record(rule, span, self.captures);
                }
            }
        }
        resume
    }
}

/// The best rule at a start, any that ties with it and means or captures something else, and the end of their match.
#[inline]
fn judge<'a, 't, F: Frame<'t>>(
    tracer: &mut Tracer<F>,
    entrants: &[Entrant<'a, F::Set>],
    start: u32,
) -> (Option<&'a MatchRule>, Option<&'a MatchRule>, Option<u32>) {
    let rivals = || {
        entrants
            .iter()
            .filter(|entrant| entrant.1.contains(start))
            .map(|entrant| entrant.0)
    };
    let (mut best, mut winner, mut is_tied) = ((None, Value::MAX), None, false);
    for rule in rivals() {
        let rank = (longest(tracer.frame, rule, start), rule.priority);
        is_tied |= rank == best;
        if rank > best {
            (best, winner, is_tied) = (rank, Some(rule), false);
        }
    }
    let (Some(winner), Some(end)) = (winner, best.0) else {
        return (None, None, None);
    };
    tracer.trace(winner.pattern.node, start, F::Set::only(end));
    let count = tracer.captures.len();
    let mut agrees = |rival: &MatchRule| {
        if (longest(tracer.frame, rival, start), rival.priority) != best {
            return true;
        }
        tracer.trace(rival.pattern.node, start, F::Set::only(end));
        let agrees =
            rival.meaning == winner.meaning && tracer.captures[..count] == tracer.captures[count..];
        tracer.captures.truncate(count);
        agrees
    };
    (
        Some(winner),
        if is_tied {
            rivals().find(|rival| !agrees(rival))
        } else {
            None
        },
        Some(end),
    )
}
