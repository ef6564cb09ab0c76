//! Spreads the effect of negating and suspending cues over their scopes.

use super::Facts;
use crate::engine::limits::Fault;
use crate::engine::tables::{Cue, Index};
use crate::engine::value::{Polarity, Span};
use crate::engine::work::Work;

impl Facts {
    /// Negations compose by parity, and suspension survives negation.
    pub fn apply_cues(&mut self, cues: &[Cue], work: &mut Work) -> Result<(), Fault> {
        for cue in cues {
            if self.relations[cue.matches].is_empty() {
                continue;
            }
            self.polarities.resize(work.document.tokens.len(), Polarity::Positive);
            self.relations[cue.scope].prepare(Index::Spans);
            let (matches, scopes) = (&self.relations[cue.matches], &self.relations[cue.scope]);
            for row in 0..matches.len() {
                let words = matches.span(row);
                let last = Span::new(words.end - 1, words.end);
                let around = scopes.around(last);
                work.fuel.spend(around.cost())?;
                // A cue outside every scope still counts, to the end of its sentence.
                let scope = (around.map(|row| scopes.span(row)).filter(|scope| scope.contains(last)))
                    .min_by_key(|scope| scope.len())
                    .unwrap_or_else(|| work.document.sentence_at(last.start));
                let affected = if cue.throughout { scope } else { Span::new(words.end, scope.end) };
                work.fuel.spend(affected.len() as usize)?;
                for polarity in &mut self.polarities[affected.range()] {
                    *polarity = match (cue.effect, *polarity) {
                        (Polarity::Negative, Polarity::Negative) => Polarity::Positive,
                        (effect, present) => effect.max(present),
                    };
                }
            }
        }
        Ok(())
    }
}
