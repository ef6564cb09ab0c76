//! The conditions `~` and `matches`.

use super::positions::{Positions, Sparse};
use super::slot::NOT_YET;
use super::walk::{FORWARD, Frame, follow};
use super::{Matcher, Text};
use crate::engine::limits::{Fault, Fuel};
use crate::engine::tables::{Pattern, PatternTest};
use crate::engine::value::Span;

/// A test on more frames than these first finds the frames in which it can hold at all.
const MANY_FRAMES: u32 = 16;

impl Matcher<'_> {
    /// Whether a pattern matches somewhere in a span that is not empty, or with `whole`, exactly that span.
    #[inline(always)]
    pub fn test(
        &mut self,
        test: &PatternTest,
        span: Span,
        whole: bool,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        fuel.spend(1)?;
        match self.test_at_a_glance(test, span, whole, text) {
            Some(holds) => Ok(holds),
            None => self.test_by_frame(test, span, whole, text, fuel),
        }
    }

    /// Most tests are on a part of one sentence, and are settled by columns that are already there.
    #[inline(always)]
    fn test_at_a_glance(
        &self,
        test: &PatternTest,
        span: Span,
        whole: bool,
        text: Text,
    ) -> Option<bool> {
        let seat = self.layout.seat_at(span.start, text.document);
        let slot = &self.slots[seat.frame as usize & self.slot_mask];
        if span.end > seat.end || slot.frame != seat.frame || !self.is_narrow(seat, &test.elements)
        {
            return None;
        }
        let Pattern {
            starts,
            clue,
            length,
            ..
        } = test.pattern;
        let starts = slot.columns[starts as usize];
        if starts & NOT_YET != 0 {
            return (slot.columns[clue? as usize] == 0).then_some(false);
        }
        let first = (starts >> seat.position(span.start)).trailing_zeros();
        match length {
            Some(length) if whole => Some(first == 0 && length == span.len()),
            Some(length) => Some(first + length <= span.len()),
            None => (first >= if whole { 1 } else { span.len() }).then_some(false),
        }
    }

    #[inline(never)]
    fn test_by_frame(
        &mut self,
        test: &PatternTest,
        span: Span,
        whole: bool,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        let [first, last] =
            [span.start, span.end - 1].map(|token| self.layout.seat_at(token, text.document).frame);
        if whole || last - first <= MANY_FRAMES {
            for frame in first..if whole { first } else { last } + 1 {
                if self.test_in(frame, test, span, whole, text, fuel)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        self.test_far(first..last + 1, test, span, text, fuel)
    }

    #[cold]
    fn test_far(
        &mut self,
        mut frames: std::ops::Range<u32>,
        test: &PatternTest,
        span: Span,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        if !self.frames_with_match.contains_key(&test.pattern.starts) {
            let (all, mut found) = (Span::new(0, text.document.tokens.len() as u32), Vec::new());
            for frame in 0..self.layout.frames.len() as u32 {
                found.extend(
                    self.test_in(frame, test, all, false, text, fuel)?
                        .then_some(frame),
                );
            }
            self.frames_with_match.insert(test.pattern.starts, found);
        }
        loop {
            let found = &self.frames_with_match[&test.pattern.starts];
            match found
                .get(found.partition_point(|&frame| frame < frames.start))
                .filter(|&&frame| frame < frames.end)
            {
                Some(&frame) => frames.start = frame + 1,
                None => return Ok(false),
            }
            if self.test_in(frames.start - 1, test, span, false, text, fuel)? {
                return Ok(true);
            }
        }
    }

    /// The test, for the matches that start in one frame.
    #[inline(always)]
    fn test_in(
        &mut self,
        frame: u32,
        test: &PatternTest,
        span: Span,
        whole: bool,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        fuel.spend(1)?;
        let tokens = self.layout.frames[frame as usize].tokens;
        let starts = Span::new(span.start.max(tokens.start), span.end.min(tokens.end));
        let seat = self.layout.seat_at(starts.start, text.document);
        if !self.is_narrow(seat, &test.elements) {
            return self.test_wide(test, starts, span, whole, text, fuel);
        }
        let ((mut frame, _), pattern) = (self.narrow(frame, text), test.pattern);
        let (first, end) = (
            seat.position(starts.start),
            frame.position(starts.end - 1) + 1,
        );
        Ok(match (whole, pattern.length) {
            _ if pattern.clue.is_some_and(|clue| frame.tokens(clue) == 0)
                || (whole && starts != span) =>
            {
                false
            }
            (true, Some(length)) => {
                end - first == length && frame.get(pattern.starts).contains(first)
            }
            (true, None) => {
                follow::<FORWARD, _>(&mut frame, pattern.node, 1 << first).contains(end)
            }
            (false, _) => {
                let starts = u64::range(first, end - 1) & frame.get(pattern.starts);
                starts != 0
                    && follow::<FORWARD, _>(&mut frame, pattern.node, starts) & u64::range(0, end)
                        != 0
            }
        })
    }

    #[cold]
    fn test_wide(
        &mut self,
        test: &PatternTest,
        mut starts: Span,
        span: Span,
        whole: bool,
        text: Text,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        while starts.start < if whole { span.start + 1 } else { starts.end } {
            let holds = self.on_wide((starts.start, &test.elements), text, fuel, |frame, _| {
                let (column, last) = (
                    frame.column(test.pattern.starts),
                    if whole { span.start } else { starts.end - 1 },
                );
                let Some(first) = column
                    .first_from(starts.start)
                    .filter(|&first| first <= last)
                else {
                    return false;
                };
                frame.set_limit(span.end);
                // The first start mostly settles it, which spares a long span the walk from all of them.
                let mut ends_from = |last| {
                    follow::<FORWARD, _>(frame, test.pattern.node, Sparse::range(first, last))
                        .until(span.end)
                };
                match whole {
                    true => ends_from(first).contains(span.end),
                    false => {
                        !ends_from(first).is_empty()
                            || !ends_from(last.min(column.last().unwrap_or(first))).is_empty()
                    }
                }
            })?;
            if holds {
                return Ok(true);
            }
            starts.start = text.document.sentence_at(starts.start).end;
        }
        Ok(false)
    }
}
