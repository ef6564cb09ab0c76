//! Numbers the indexes that the rules use.

use crate::engine::tables::{Index, IndexId, IndexKind, Place, RelationId};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Indexes {
    all: Vec<Index>,
    shared: FxHashMap<Index, IndexId>,
}

impl Indexes {
    pub fn add(&mut self, index: Index) -> IndexId {
        self.shared.get(&index).copied().unwrap_or_else(|| {
            self.shared.insert(index, self.all.len());
            self.add_unshared(index)
        })
    }

    pub fn add_unshared(&mut self, index: Index) -> IndexId {
        self.all.push(index);
        self.all.len() - 1
    }

    /// All facts of a relation in text order.
    pub fn by_start(&mut self, relation: RelationId) -> IndexId {
        self.add(Index {
            relation,
            key: 0,
            kind: IndexKind::Sorted(Place::Start),
        })
    }

    pub fn finish(self) -> Vec<Index> {
        self.all
    }
}

impl std::ops::Index<IndexId> for Indexes {
    type Output = Index;

    fn index(&self, id: IndexId) -> &Index {
        &self.all[id]
    }
}
