//! Decisions by weighted evidence. A row of evidence is `(keys…, candidate, weight, the statement that gave it)`.

use super::{Facts, Relation};
use crate::engine::limits::Fault;
use crate::engine::tables::RelationId;
use crate::engine::value::Value;

/// The memory for weighing.
#[derive(Default)]
pub(super) struct Scales {
    /// Rows of `(keys…, candidate)`, and the score of each.
    candidates: Relation,
    scores: Vec<Value>,
    /// For each key, its best candidate's row, and the score of the runner-up.
    keys: Relation,
    leaders: Vec<(u32, Option<Value>)>,
    row: Vec<Value>,
}

impl Facts<'_> {
    /// Adds `(keys…, winner, margin)` for each key whose evidence has one best candidate. The margin is its lead over
    /// the runner-up, or over zero if it stands alone.
    pub fn weigh(&mut self, evidence: RelationId, result: RelationId) -> Result<(), Fault> {
        let Scales {
            candidates,
            scores,
            keys,
            leaders,
            row,
        } = &mut self.scales;
        let key_width = self.relations[evidence].width() - 3;
        candidates.reset(key_width + 1);
        scores.clear();
        for evidence in self.relations[evidence].rows() {
            let (candidate, is_new) = candidates.insert(&evidence[..=key_width]);
            scores.extend(is_new.then_some(0));
            let score = &mut scores[candidate as usize];
            *score = score
                .checked_add(evidence[key_width + 1])
                .ok_or(Fault::Arithmetic)?;
        }
        keys.reset(key_width);
        leaders.clear();
        for (candidate, &score) in (0..).zip(&*scores) {
            let (key, false) = keys.insert(&candidates.row(candidate)[..key_width]) else {
                leaders.push((candidate, None));
                continue;
            };
            let (best, second) = &mut leaders[key as usize];
            *second = Some(score.min(scores[*best as usize])).max(*second);
            *best = if score > scores[*best as usize] {
                candidate
            } else {
                *best
            };
        }
        let mut smallest = None;
        for &(best, second) in &*leaders {
            let margin = scores[best as usize]
                .checked_sub(second.unwrap_or(0))
                .ok_or(Fault::Arithmetic)?
                .max(0);
            smallest = Some(margin.min(smallest.unwrap_or(margin)));
            if margin > 0 {
                row.clear();
                row.extend(candidates.row(best).iter().chain([&margin]));
                self.relations[result].push(row);
                self.count += 1;
            }
        }
        self.margins.extend(smallest.map(|margin| (result, margin)));
        Ok(())
    }
}
