//! Decisions by weighted evidence. A row of evidence is `(keys…, candidate, weight, the statement that gave it)`.

use super::Facts;
use crate::engine::limits::Fault;
use crate::engine::tables::RelationId;
use crate::engine::value::Value;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

type Ordered<K, V> = IndexMap<K, V, FxBuildHasher>;

impl Facts<'_> {
    /// Adds `(keys…, winner, margin)` for each key whose evidence has one best candidate. The margin is its lead over
    /// the runner-up, or over zero if it stands alone.
    pub fn weigh(&mut self, evidence: RelationId, result: RelationId) -> Result<(), Fault> {
        let mut scores: Ordered<&[Value], Ordered<Value, Value>> = Ordered::default();
        for row in self.relations[evidence].rows() {
            let [key @ .., candidate, weight, _] = row else { unreachable!("evidence has a candidate and a weight") };
            let score = scores.entry(key).or_default().entry(*candidate).or_default();
            *score = score.checked_add(*weight).ok_or(Fault::Arithmetic)?;
        }
        let mut rows = Vec::new();
        let mut smallest = None;
        for (key, mut candidates) in scores {
            candidates.sort_by(|_, a, _, b| b.cmp(a));
            let mut ranked = candidates.into_iter();
            let Some((winner, best)) = ranked.next() else { continue };
            let margin = best.checked_sub(ranked.next().map_or(0, |(_, score)| score)).ok_or(Fault::Arithmetic)?.max(0);
            smallest = Some(margin.min(smallest.unwrap_or(margin)));
            if margin > 0 {
                rows.push([key, &[winner, margin]].concat());
            }
        }
        rows.iter().for_each(|row| self.push(result, row));
        self.margins.extend(smallest.map(|margin| (result, margin)));
        Ok(())
    }
}
