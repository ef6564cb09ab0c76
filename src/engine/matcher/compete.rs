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
pub trait Sink: FnMut(&MatchRule, Span, &[(CaptureId, Value)]) {}

impl<T: FnMut(&MatchRule, Span, &[(CaptureId, Value)])> Sink for T {}

pub struct Contest<'a, S> {
    pub block: &'a Block,
    pub sink: S,
    pub profile: &'a mut Profile,
    /// The winner's captures, and a rival's.
    pub captures: &'a mut [Captures; 2],
    pub steps: usize,
}

impl<S: Sink> Contest<'_, S> {
    /// Finds the matches that start among some tokens of a frame. Returns the token at which to go on.
    pub fn run<'t, F: Frame<'t>>(&mut self, frame: &mut F, elements: &Elements, tokens: Span) -> u32 {
        let open = F::Set::range(frame.position(tokens.start), frame.position(tokens.end - 1));
        let (mut entrants, mut starts) = (SmallVec::<[_; 8]>::new(), F::Set::default());
        for rule in &self.block.rules {
            let outer = self.profile.enter(Account::Pattern(rule.output));
            let own = open.and(frame.column(rule.starts).borrow());
            self.profile.leave(outer, 0);
            if !own.is_empty() {
                starts = starts.or(&own);
                entrants.push((rule, own));
            }
        }
        self.steps += 1 + self.block.rules.len() / 16;
        let (mut next, mut resume) = (0, tokens.end);
        let mut leaders = SmallVec::<[&MatchRule; 4]>::new();
        while let Some(start) = starts.first_from(next) {
            let mut best = (start, Value::MAX);
            for &(rule, _) in entrants.iter().filter(|(_, starts)| starts.contains(start)) {
                let outer = self.profile.enter(Account::Pattern(rule.output));
                let end = follow::<FORWARD, F>(frame, rule.pattern, F::Set::only(start)).last();
                self.profile.leave(outer, end.is_some().into());
                self.steps += 1;
                let rank = (end.unwrap_or(0), rule.priority);
                if rank > best {
                    best = rank;
                    leaders.clear();
                }
                if rank == best {
                    leaders.push(rule);
                }
            }
            // Without a leader, a fact has run on into another part of the item.
            next = best.0.max(start + 1);
            if best.0 > start {
                let first = frame.token(start);
                let span = Span::new(first, first + (best.0 - start));
                self.settle(frame, elements, &leaders, start, span);
                resume = resume.max(span.end);
            }
        }
        resume
    }

    /// Where rules tie that mean or capture different things, nothing matches.
    #[inline]
    fn settle<'t, F: Frame<'t>>(
        &mut self,
        frame: &mut F,
        elements: &Elements,
        leaders: &[&MatchRule],
        start: u32,
        span: Span,
    ) {
        let mut trace = |rule: &MatchRule, captures: &mut Captures| {
            captures.clear();
            Tracer { frame, elements, captures }.trace(rule.pattern, start, F::Set::only(start + span.len()));
        };
        let (winner, [captures, rival_captures]) = (leaders[0], &mut *self.captures);
        trace(winner, captures);
        let agrees = |rival: &&MatchRule| {
            rival.meaning == winner.meaning && {
                trace(rival, rival_captures);
                rival_captures == captures
            }
        };
        if leaders[1..].iter().all(agrees) {
            (self.sink)(winner, span, captures);
        }
    }
}
