//! Decisions by weighted evidence.

use super::{Facts, Relation};
use crate::engine::limits::Fault;
use crate::engine::tables::{EVIDENCE_COLUMNS, RelationId, Tables, WordId, fitted_number};
use crate::engine::text::Vocabulary;
use crate::engine::value::{ONE, Value};
use indexmap::IndexMap;

/// The margin of a winner that a [`Steering`] has picked. No threshold should hold it back.
const STEERED_MARGIN: Value = 1000 * ONE;

/// One row of evidence.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub amount: Value,
    /// The number of a fitted weight and the key into it, unless the amount is all.
    pub fitted: Option<(usize, &'a str)>,
}

impl<'a> Evidence<'a> {
    pub fn of(row: &[Value], tables: &Tables, vocabulary: &'a Vocabulary) -> Self {
        let &[amount, source, key] = row.last_chunk().expect("it is a row of evidence");
        let fitted = fitted_number(source).map(|number| match tables.weights[number].is_table {
            true => (number, vocabulary.text(key as WordId)),
            false => (number, ""),
        });
        Self { amount, fitted }
    }

    pub fn weight(self, tables: &Tables) -> Option<Value> {
        let Some((number, key)) = self.fitted else {
            return Some(self.amount);
        };
        let factor = tables.weights[number].values.get(key).unwrap_or(&0);
        Some(self.amount.checked_mul(*factor)? / ONE)
    }
}

/// Picks the winners of the `weigh` blocks that have fitted weights, so that fitting can see where each one leads.
#[derive(Default)]
pub struct Steering {
    /// For each contest in turn, the place of its winner. After these, the first one wins.
    pub picks: Vec<usize>,
    /// The contests that were held: the relation of their evidence, and the rows for each candidate. A lone candidate
    /// stands against one with no rows, whose win leaves the contest without a winner.
    pub contests: Vec<(RelationId, Vec<Vec<u32>>)>,
}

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
    pub fn weigh(
        &mut self,
        (evidence, result): (RelationId, RelationId),
        vocabulary: &Vocabulary,
    ) -> Result<(), Fault> {
        let is_fitted = || self.tables.weights.iter().any(|it| it.weigh == result);
        if self.steering.is_some() && is_fitted() {
            self.steer(evidence, result);
            return Ok(());
        }
        let Scales {
            candidates,
            scores,
            keys,
            leaders,
            row,
        } = &mut self.scales;
        let key_width = self.relations[evidence].width() - EVIDENCE_COLUMNS;
        candidates.reset(key_width + 1);
        scores.clear();
        for evidence in self.relations[evidence].rows() {
            let (candidate, is_new) = candidates.insert(&evidence[..=key_width]);
            scores.extend(is_new.then_some(0));
            let score = &mut scores[candidate as usize];
            *score = Evidence::of(evidence, self.tables, vocabulary)
                .weight(self.tables)
                .and_then(|weight| score.checked_add(weight))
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

    fn steer(&mut self, evidence: RelationId, result: RelationId) {
        let key_width = self.relations[evidence].width() - EVIDENCE_COLUMNS;
        let mut contests: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
        for (number, row) in (0..).zip(self.relations[evidence].rows()) {
            let candidates = contests.entry(row[..key_width].to_vec()).or_default();
            candidates.entry(row[key_width]).or_default().push(number);
        }
        let steering = self.steering.as_mut().expect("it is being steered");
        for (key, candidates) in contests {
            let pick = steering.picks.get(steering.contests.len()).unwrap_or(&0);
            if let Some((&winner, _)) = candidates.get_index(*pick) {
                self.relations[result].push(&[&key[..], &[winner, STEERED_MARGIN]].concat());
            }
            let mut rows: Vec<_> = candidates.into_values().collect();
            rows.resize(rows.len().max(2), Vec::new());
            steering.contests.push((evidence, rows));
        }
    }
}
