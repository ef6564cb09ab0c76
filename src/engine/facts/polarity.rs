//! Spreads the effect of negating and suspending cues over their scopes.

use super::Facts;
use crate::engine::limits::{Fault, Fuel};
use crate::engine::tables::Cue;
use crate::engine::text::Document;
use crate::engine::value::{Polarity, Span};

impl Facts<'_> {
    /// Negations compose by parity, and suspension survives negation.
    pub fn apply_cue(
        &mut self,
        cue: &Cue,
        document: &Document,
        fuel: &mut Fuel,
    ) -> Result<(), Fault> {
        self.polarities
            .resize(document.tokens.len(), Polarity::Positive);
        for row in 0..self.sizes[cue.matches] {
            let words = self.relations[cue.matches].span(row);
            let last = Span::new(words.end - 1, words.end);
            let (mut around, mut smallest) = (self.around(cue.scopes, last), None);
            while let Some(row) = self.indexes.next_ranked(&mut around) {
                fuel.spend(1)?;
                let scope = self.relations[cue.scope].span(row);
                if scope.contains(last)
                    && smallest.is_none_or(|known: Span| scope.len() < known.len())
                {
                    smallest = Some(scope);
                }
            }
            // A cue outside every scope still counts, to the end of its sentence.
            let scope = smallest.unwrap_or_else(|| document.sentence_at(last.start));
            let affected = if cue.throughout {
                scope
            } else {
                Span::new(words.end, scope.end)
            };
            fuel.spend(affected.len() as usize / 8)?;
            for polarity in &mut self.polarities[affected.range()] {
                *polarity = match (cue.effect, *polarity) {
                    (Polarity::Negative, Polarity::Negative) => Polarity::Positive,
                    (effect, present) => effect.max(present),
                };
            }
        }
        Ok(())
    }

    /// Suspended if any of the span is, else negative if any of it is.
    #[inline]
    pub fn polarity(&self, span: Span) -> Polarity {
        self.polarities
            .get(span.range())
            .and_then(|tokens| tokens.iter().copied().max())
            .unwrap_or(Polarity::Positive)
    }
}
