//! Works out what a match captures, once it is known where it starts.
//!
//! Of the ways to its end, the preferred one counts: earlier alternatives go first, loops and options take all that
//! they can, and gaps as little.

use super::elements::Elements;
use super::positions::Positions;
use super::walk::{BACKWARD, FORWARD, Frame, follow, follow_all};
use crate::engine::tables::{CaptureId, Group, GroupKind, Mark, Node};
use crate::engine::value::{Span, Value};

/// In the order in which they end.
pub type Captures = Vec<(CaptureId, Value)>;

/// A sequence with fewer parts is traced on the stack.
const FEW_PARTS: usize = 10;

pub struct Tracer<'a, F> {
    pub frame: &'a mut F,
    pub elements: &'a Elements,
    pub captures: &'a mut Captures,
    /// What turns the match's positions into tokens.
    pub offset: u32,
}

impl<'t, F: Frame<'t>> Tracer<'_, F> {
    /// Traces the longest match from a position, and returns its end.
    #[inline]
    pub fn trace_longest(&mut self, node: Node, from: u32) -> Option<u32> {
        if let Node::Group(id) = node
            && let group @ Group {
                kind: GroupKind::Sequence,
                ..
            } = &self.frame.patterns().groups[id as usize]
        {
            return self.trace_sequence(&group.parts, &group.marks, from, None);
        }
        let end = follow::<FORWARD, F>(self.frame, node, F::Set::only(from)).last()?;
        Some(self.trace(node, from, F::Set::only(end)))
    }

    /// Goes the preferred way from a position to one of `ends`, all of which the node can reach. Returns that end.
    #[inline(always)]
    pub fn trace(&mut self, node: Node, from: u32, ends: F::Set) -> u32 {
        match node {
            Node::Group(id)
                if !ends.is_single()
                    || self.frame.patterns().groups[id as usize].plain.is_some() =>
            {
                self.trace_group(id, from, ends)
            }
            _ => ends.last().expect("the node matches"),
        }
    }

    fn trace_group(&mut self, id: u32, from: u32, ends: F::Set) -> u32 {
        let group = &self.frame.patterns().groups[id as usize];
        let parts = &group.parts[..];
        match group.kind {
            GroupKind::Sequence => self
                .trace_sequence(parts, &group.marks, from, Some(ends))
                .expect("it matches"),
            GroupKind::Choice => {
                let taken = parts.iter().find_map(|part| {
                    Some((*part, self.reach(std::slice::from_ref(part), from, &ends)?))
                });
                let (part, ends) = taken.expect("an alternative matches");
                self.trace(part, from, ends)
            }
            GroupKind::Optional => self.trace_into(parts, from, &ends).unwrap_or(from),
            GroupKind::Repeat { .. } if ends.last() == Some(from) => from,
            GroupKind::Repeat { .. } => {
                let (on_the_way, mut at) = (
                    follow::<BACKWARD, F>(self.frame, Node::Group(id), ends),
                    from,
                );
                while let Some(end) = self.trace_into(parts, at, &on_the_way) {
                    at = end;
                }
                at
            }
            GroupKind::Gap => ends.first_from(from).expect("the gap matches"),
        }
    }

    /// Those of `ends` that a sequence reaches from a position, if any.
    #[inline]
    fn reach(&mut self, parts: &[Node], from: u32, ends: &F::Set) -> Option<F::Set> {
        Some(follow_all::<FORWARD, F>(self.frame, parts, F::Set::only(from)).and(ends))
            .filter(|ends| !ends.is_empty())
    }

    /// Traces a sequence to one of `ends`, if it reaches any.
    fn trace_into(&mut self, parts: &[Node], from: u32, ends: &F::Set) -> Option<u32> {
        let ends = self.reach(parts, from, ends)?;
        match *parts {
            [part] => Some(self.trace(part, from, ends)),
            _ => self.trace_sequence(parts, &[], from, Some(ends)),
        }
    }

    /// Without `ends`, it goes to the furthest.
    fn trace_sequence(
        &mut self,
        parts: &[Node],
        marks: &[Mark],
        from: u32,
        ends: Option<F::Set>,
    ) -> Option<u32> {
        // Where each part can start, and then where the last ends.
        let starts = match parts.len() {
            count @ ..FEW_PARTS => &mut <[F::Set; FEW_PARTS]>::default()[..=count],
            count => &mut vec![F::Set::default(); count + 1],
        };
        let (&last, others) = parts.split_last()?;
        let mut reached = F::Set::only(from);
        for (&part, start) in others.iter().zip(&mut *starts) {
            *start = reached.clone();
            reached = follow::<FORWARD, F>(self.frame, part, reached);
        }
        starts[parts.len()] = match ends {
            Some(ends) => ends,
            None => F::Set::only(follow::<FORWARD, F>(self.frame, last, reached.clone()).last()?),
        };
        starts[others.len()] = reached;
        // Keep only the starts that lead to the ends.
        for (nth, &part) in parts.iter().enumerate().skip(1).rev() {
            if !starts[nth].is_single() {
                starts[nth] = follow::<BACKWARD, F>(self.frame, part, starts[nth + 1].clone())
                    .and(&starts[nth]);
            }
        }
        let (mut at, mut marks, mut was_single) = (from, marks, true);
        for (nth, &part) in parts.iter().enumerate() {
            let mut ends = starts[nth + 1].clone();
            let is_single = ends.is_single();
            if !is_single && !was_single {
                ends = follow::<FORWARD, F>(self.frame, part, F::Set::only(at)).and(&ends);
            }
            (at, was_single) = (self.trace(part, at, ends), is_single);
            starts[nth + 1] = F::Set::only(at);
            while let [mark, later @ ..] = marks
                && mark.last as usize == nth
            {
                let span = Span::new(
                    starts[mark.first as usize]
                        .last()?
                        .wrapping_add(self.offset),
                    at.wrapping_add(self.offset),
                );
                let bound = |(element, nth): (_, u16)| {
                    self.elements.of(element).bound(span)[usize::from(nth)]
                };
                self.captures
                    .push((mark.capture, mark.bound.map_or(span.pack(), bound)));
                marks = later;
            }
        }
        Some(at)
    }
}
