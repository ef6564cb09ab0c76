//! Picks the items of each round. Most come from the corpus in turn. The others are drawn by relation, so that rules
//! which seldom fire get as many cases as common ones, and a changed item that fires a new rule is changed further.

use super::case::Version;
use crate::corpus::Item;
use crate::engine::tables::RelationId;
use fastrand::Rng;
use indexmap::IndexMap;
use std::sync::Arc;

pub const ITEMS_A_ROUND: usize = 32;
/// How many items are remembered for each relation that they fill.
const MOST_WITNESSES: usize = 16;

/// An item of the corpus by its number, as it is or as earlier changes have left it.
pub type Subject = (usize, Arc<Version>);

pub struct Schedule<'a> {
    corpus: &'a [Item],
    order: Vec<usize>,
    taken: usize,
    witnesses: IndexMap<RelationId, Vec<Subject>>,
    random: Rng,
}

impl<'a> Schedule<'a> {
    pub fn new(corpus: &'a [Item], seed: u64) -> Self {
        let (mut order, mut random) = ((0..corpus.len()).collect::<Vec<_>>(), Rng::with_seed(seed));
        random.shuffle(&mut order);
        Self {
            corpus,
            order,
            taken: 0,
            witnesses: IndexMap::new(),
            random,
        }
    }

    pub fn is_on_first_pass(&self) -> bool {
        self.taken < self.order.len()
    }

    /// Each with the seed of its mutations.
    pub fn round(&mut self) -> Vec<(Subject, u64)> {
        (0..ITEMS_A_ROUND)
            .map(|turn| {
                (
                    self.rare(turn).unwrap_or_else(|| self.next_in_turn()),
                    self.random.u64(..),
                )
            })
            .collect()
    }

    fn rare(&mut self, turn: usize) -> Option<Subject> {
        let witnesses = turn
            .is_multiple_of(3)
            .then(|| self.random.choice(self.witnesses.values()))??;
        self.random.choice(witnesses).cloned()
    }

    fn next_in_turn(&mut self) -> Subject {
        let number = self.order[self.taken % self.order.len()];
        self.taken += 1;
        let Item {
            story,
            question,
            options,
            ..
        } = self.corpus[number].clone();
        (
            number,
            Arc::new(Version {
                story,
                question,
                options,
            }),
        )
    }

    pub fn remember(&mut self, item: usize, versions: Vec<(Arc<Version>, Vec<RelationId>)>) {
        for (version, relations) in versions {
            for relation in relations {
                let witnesses = self.witnesses.entry(relation).or_default();
                if witnesses.len() < MOST_WITNESSES
                    && witnesses.iter().all(|(known, _)| *known != item)
                {
                    witnesses.push((item, version.clone()));
                }
            }
        }
    }
}
