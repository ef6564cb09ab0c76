//! The order of events: the order of the text, except that a span which must precede an earlier one moves to just
//! before it.

use super::{Contradiction, Facts};
use crate::engine::limits::{Fault, Fuel};
use crate::engine::tables::{Clock, builtin};
use crate::engine::value::Span;

/// For each token of the story, its place in the order of events; empty while that is the order of the text.
#[derive(Default)]
pub struct Times(Vec<u32>);

impl Times {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn of(&self, token: u32, clock: Clock) -> u32 {
        match clock {
            Clock::Text => token,
            Clock::Event => self.0.get(token as usize).copied().unwrap_or(token),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Open,
    Placed,
}

impl Facts<'_> {
    /// Sets the times of the story's tokens from rows of `(earlier, later)`.
    pub fn order_events(&mut self, story: Span, fuel: &mut Fuel) -> Result<(), Fault> {
        let pairs: Vec<(Span, Span)> = (self.relations[builtin::PRECEDES].rows())
            .map(|row| (Span::unpack(row[0]), Span::unpack(row[1])))
            .filter(|&(earlier, later)| story.contains(earlier) && story.contains(later))
            .collect();
        if pairs.is_empty() {
            return Ok(());
        }
        // Cut the story wherever a span starts or ends, so that each piece moves as a whole.
        let mut cuts: Vec<u32> = pairs
            .iter()
            .flat_map(|(a, b)| [a.start, a.end, b.start, b.end])
            .collect();
        cuts.extend([story.start, story.end]);
        cuts.sort_unstable();
        cuts.dedup();
        let pieces = |span: Span| {
            cuts.partition_point(|&cut| cut < span.start)..cuts.partition_point(|&c| c < span.end)
        };
        let mut must_follow = vec![Vec::new(); cuts.len() - 1];
        for &(earlier, later) in &pairs {
            for piece in pieces(later) {
                fuel.spend(pieces(earlier).len() * 8)?;
                must_follow[piece].extend(pieces(earlier));
            }
        }
        must_follow
            .iter_mut()
            .for_each(|earlier| earlier.sort_unstable_by(|a, b| b.cmp(a)));

        let mut progress = vec![Progress::Waiting; must_follow.len()];
        let mut stack: Vec<usize> = (0..must_follow.len()).rev().collect();
        let mut now = 0..;
        self.times.0.resize(story.end as usize, 0);
        while let Some(&piece) = stack.last() {
            let span = Span::new(cuts[piece], cuts[piece + 1]);
            match must_follow[piece].pop() {
                Some(earlier) => {
                    progress[piece] = Progress::Open;
                    if progress[earlier] == Progress::Open {
                        self.contradiction.get_or_insert(Contradiction::Order(span));
                        self.times.clear();
                        return Ok(());
                    }
                    stack.push(earlier);
                }
                None => {
                    if std::mem::replace(&mut progress[piece], Progress::Placed) != Progress::Placed
                    {
                        self.times.0[span.range()]
                            .iter_mut()
                            .zip(&mut now)
                            .for_each(|(time, now)| *time = now);
                    }
                    stack.pop();
                }
            }
        }
        Ok(())
    }
}
