//! How far a pattern gets where it does not match, for explanations.

use super::positions::{Positions, Sparse};
use crate::engine::tables::{ColumnId, Lexicon, Node, Prefix};
use crate::engine::text::Token;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Progress {
    /// The furthest position so far, while a pattern is being watched.
    pub reach: Option<u32>,
    /// The starts of the phrases of each column.
    prefixes: FxHashSet<(ColumnId, Prefix)>,
}

impl Progress {
    pub fn new(lexicon: &Lexicon) -> Self {
        let shorter: FxHashMap<_, _> = lexicon
            .phrases
            .iter()
            .map(|(from, to)| (to.0, from.0))
            .collect();
        let mut prefixes = FxHashSet::default();
        for (&(prefix, _), &(_, class)) in &lexicon.phrases {
            for prefix in std::iter::successors(Some(prefix), |prefix| shorter.get(prefix).copied())
            {
                prefixes.extend(
                    lexicon
                        .columns_of(class)
                        .iter()
                        .map(|&column| (column, prefix)),
                );
            }
        }
        Self {
            reach: None,
            prefixes,
        }
    }

    /// The pattern has come to a node. Of a phrase, the words count that are there.
    pub fn note(&mut self, node: Node, from: &Sparse, tokens: &[Token], lexicon: &Lexicon) {
        let Some(reach) = &mut self.reach else { return };
        *reach = from.last().unwrap_or(0).max(*reach);
        let Node::Phrase(column, _) = node else {
            return;
        };
        for start in from.iter() {
            let mut words = tokens.iter().skip(start as usize).map(|token| token.word);
            let first = words.next();
            let prefixes = std::iter::successors(first, |&prefix| {
                Some(lexicon.phrases.get(&(prefix, words.next()?))?.0)
            });
            let taken = prefixes
                .take_while(|&prefix| self.prefixes.contains(&(column, prefix)))
                .count();
            *reach = (start + taken as u32).max(*reach);
        }
    }
}
