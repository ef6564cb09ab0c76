//! Finds a few rare words without which a pattern cannot match. Most frames lack them, and are then passed over.

use super::graph::Graph;
use super::lexicon::LexiconBuilder;
use crate::engine::tables::{ColumnId, Derived, GroupId, GroupKind, Node};
use rustc_hash::FxHashMap;

/// A clue with more words is no longer rare, and only makes the lexicon larger.
const MOST_WORDS: usize = 600;

/// How many words and phrases it has, and their columns.
type Clue = (usize, Vec<ColumnId>);

#[derive(Default)]
pub struct Clues(FxHashMap<GroupId, Option<Clue>>);

impl Clues {
    pub fn column(
        &mut self,
        node: Node,
        graph: &Graph,
        lexicon: &mut LexiconBuilder,
    ) -> Option<ColumnId> {
        let (words, columns) = self.of(node, graph, lexicon)?;
        (words <= MOST_WORDS).then(|| lexicon.union(&columns))
    }

    fn of(&mut self, node: Node, graph: &Graph, lexicon: &LexiconBuilder) -> Option<Clue> {
        match node {
            Node::Take(column) | Node::Phrase(column, _) | Node::Check(column) => {
                match graph.derivation(column) {
                    Some(Derived::Ahead(pattern) | Derived::Behind { pattern, .. }) => {
                        self.of(pattern, graph, lexicon)
                    }
                    Some(Derived::Regex(_)) => None,
                    None => Some((lexicon.rare_members(column)?, vec![column])),
                }
            }
            Node::Group(id) if let Some(known) = self.0.get(&id) => known.clone(),
            Node::Group(id) => {
                let group = graph.group_of(node)?;
                let mut parts = group
                    .parts
                    .iter()
                    .map(|&part| self.of(part, graph, lexicon));
                let clue = match group.kind {
                    GroupKind::Sequence => parts.flatten().min(),
                    GroupKind::Choice => parts.try_fold(Clue::default(), |all, part| {
                        part.map(|(words, columns)| (all.0 + words, [all.1, columns].concat()))
                            .filter(|all| all.0 <= MOST_WORDS)
                    }),
                    _ => None,
                };
                self.0.insert(id, clue.clone());
                clue
            }
            _ => None,
        }
    }
}
