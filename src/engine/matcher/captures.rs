//! Works out what a match captures, once it is known where it starts and ends.
//!
//! Of the ways between those two positions, the preferred one counts: earlier alternatives go first, loops and options
//! take all that they can, and gaps as little.

use super::elements::Elements;
use super::positions::Positions;
use super::walk::{BACKWARD, FORWARD, Frame, follow, follow_all};
use crate::engine::tables::{CaptureId, GAP, GroupKind, Node};
use crate::engine::value::{Span, Value};
use smallvec::SmallVec;

/// In the order in which they end.
pub type Captures = Vec<(CaptureId, Value)>;

pub struct Tracer<'a, F> {
    pub frame: &'a mut F,
    pub elements: &'a Elements,
    pub captures: &'a mut Captures,
}

impl<'t, F: Frame<'t>> Tracer<'_, F> {
    /// Goes the preferred way from a position to one of `ends`, all of which the node can reach. Returns that end.
    #[inline]
    pub fn trace(&mut self, node: Node, from: u32, ends: F::Set) -> u32 {
        let longest = ends.last().expect("the node matches");
        let Node::Group(id) = node else { return longest };
        if ends.is_single() && self.frame.patterns().groups[id as usize].plain.is_none() {
            return longest;
        }
        self.trace_group(id, from, ends)
    }

    fn trace_group(&mut self, id: u32, from: u32, ends: F::Set) -> u32 {
        let group = &self.frame.patterns().groups[id as usize];
        let parts = &group.parts[..];
        match group.kind {
            GroupKind::Sequence => self.trace_all(parts, from, ends),
            GroupKind::Choice => {
                let taken =
                    parts.iter().find_map(|part| Some((*part, self.reach(std::slice::from_ref(part), from, &ends)?)));
                let (part, ends) = taken.expect("an alternative matches");
                self.trace(part, from, ends)
            }
            GroupKind::Optional => {
                self.reach(parts, from, &ends).map_or(from, |ends| self.trace_all(parts, from, ends))
            }
            GroupKind::Repeat { .. } => {
                let (on_the_way, mut at) = (follow::<BACKWARD, F>(self.frame, Node::Group(id), ends), from);
                while let Some(ends) = self.reach(parts, at, &on_the_way) {
                    at = self.trace_all(parts, at, ends);
                }
                at
            }
            GroupKind::Capture(capture) => {
                let end = self.trace_all(parts, from, ends);
                self.captures.push((capture, self.span(from, end).pack()));
                end
            }
            GroupKind::Gap => {
                let end = ends.first_from(from).expect("the gap matches");
                self.captures.push((GAP, self.span(from, end).pack()));
                end
            }
            GroupKind::Bind { element, nth, capture } => {
                let end = self.trace(parts[0], from, ends);
                self.captures.push((capture, self.elements.of(element).bound(self.span(from, end))[nth as usize]));
                end
            }
        }
    }

    #[inline]
    fn span(&self, from: u32, end: u32) -> Span {
        let start = self.frame.token(from);
        Span::new(start, start + (end - from))
    }

    /// Those of `ends` that a sequence reaches from a position, if any.
    #[inline]
    fn reach(&mut self, parts: &[Node], from: u32, ends: &F::Set) -> Option<F::Set> {
        Some(follow_all::<FORWARD, F>(self.frame, parts, F::Set::only(from)).and(ends)).filter(|ends| !ends.is_empty())
    }

    #[inline]
    fn trace_all(&mut self, parts: &[Node], from: u32, ends: F::Set) -> u32 {
        match *parts {
            [part] => self.trace(part, from, ends),
            _ => self.trace_sequence(parts, from, ends),
        }
    }

    fn trace_sequence(&mut self, parts: &[Node], from: u32, ends: F::Set) -> u32 {
        // Where each part can start on some way to the ends.
        let mut starts: SmallVec<[F::Set; 12]> = SmallVec::new();
        let mut reached = F::Set::only(from);
        for &part in &parts[..parts.len() - 1] {
            starts.push(reached.clone());
            reached = follow::<FORWARD, F>(self.frame, part, reached);
        }
        starts.push(reached);
        starts.push(ends);
        let starts = &mut starts[..=parts.len()];
        for (nth, &part) in parts.iter().enumerate().rev() {
            if !starts[nth].is_single() {
                starts[nth] = follow::<BACKWARD, F>(self.frame, part, starts[nth + 1].clone()).and(&starts[nth]);
            }
        }
        let mut at = from;
        for (nth, &part) in parts.iter().enumerate() {
            let mut ends = starts[nth + 1].clone();
            if !ends.is_single() && !starts[nth].is_single() {
                ends = follow::<FORWARD, F>(self.frame, part, F::Set::only(at)).and(&ends);
            }
            at = self.trace(part, at, ends);
        }
        at
    }
}
