//! Writes the values and facts of a finished route for people to read.

use super::proof::Recorder;
use crate::check::program::builtin;
use crate::engine::facts::Row;
use crate::engine::facts::belief::{UPDATE_COLUMNS, role};
use crate::engine::layers::Derivation;
use crate::engine::limits::Fuel;
use crate::engine::tables::{RelationId, WordId};
use crate::engine::value::{Span, Value, format_number};
use crate::engine::verdict::spelling;
use crate::engine::work::Work;
use crate::ir::{Program, RelationKind, Type};
use crate::tools::report::excerpt;
use rustc_hash::{FxHashMap, FxHashSet};

/// No list in an explanation is longer than this.
pub const MOST_SHOWN: usize = 200;

/// A route that has run on an item, with the record of its derivations.
pub struct View<'w, 'p> {
    pub program: &'p Program,
    pub derivation: Derivation<'p>,
    pub record: Recorder,
    pub work: &'w mut Work,
    /// The facts whose proofs are written out already.
    pub proven: FxHashSet<(RelationId, Row)>,
    spellings: FxHashMap<Value, String>,
}

impl<'w, 'p> View<'w, 'p> {
    pub fn new(program: &'p Program, derivation: Derivation<'p>, record: Recorder, work: &'w mut Work) -> Self {
        // One budget for the whole explanation: once it is spent, keys are shown as they are.
        work.fuel = Fuel::full();
        Self { program, derivation, record, work, proven: FxHashSet::default(), spellings: FxHashMap::default() }
    }

    pub fn text(&self, span: Span) -> String {
        excerpt(self.work.document.text(span))
    }

    pub fn value(&mut self, value: Value, kind: &Type) -> String {
        match kind {
            Type::Number => format_number(value),
            Type::Span => format!("\"{}\"", self.text(Span::unpack(value))),
            Type::Text => self.key(value),
            Type::List(item) => {
                let items: Vec<_> = self.work.lists.get(value).iter().copied().take(MOST_SHOWN).collect();
                format!("[{}]", items.into_iter().map(|value| self.value(value, item)).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// A key as the item spells it.
    fn key(&mut self, key: Value) -> String {
        if !self.spellings.contains_key(&key) {
            let scene = self.derivation.scene();
            let written = self.work.vocabulary.written(key as WordId, scene.lexicon).to_owned();
            let found = if written.is_empty() { None } else { spelling(key, scene, self.work).ok().flatten() };
            self.spellings.insert(key, found.map_or(written, |span| self.text(span)));
        }
        self.spellings[&key].clone()
    }

    /// `name(a, b)`, from some columns of a row.
    pub fn applied(&mut self, id: RelationId, row: Row, columns: std::ops::Range<usize>) -> String {
        let values: Vec<_> = columns.map(|column| self.cell(id, row, column)).collect();
        let name = &self.program.relations[id].name;
        if values.is_empty() { name.clone() } else { format!("{name}({})", values.join(", ")) }
    }

    pub fn cell(&mut self, id: RelationId, row: Row, column: usize) -> String {
        self.value(self.derivation.facts.relations[id].row(row)[column], &self.program.relations[id].columns[column])
    }

    pub fn fact(&mut self, id: RelationId, row: Row) -> String {
        let relation = &self.program.relations[id];
        let width = relation.columns.len();
        match relation.kind {
            RelationKind::State => {
                format!("{} = {}", self.applied(id, row, 1..width - 2), self.cell(id, row, width - 2))
            }
            RelationKind::Belief => {
                let value = width - UPDATE_COLUMNS;
                format!(
                    "{} = {}, {}",
                    self.applied(id, row, 1..value),
                    self.cell(id, row, value),
                    self.audience(id, row)
                )
            }
            RelationKind::Weigh { .. } => {
                let (winner, margin) = (self.cell(id, row, width - 2), self.cell(id, row, width - 1));
                format!("{} = {winner}, by a margin of {margin}", self.applied(id, row, 0..width - 2))
            }
            RelationKind::Evidence => {
                format!("{} for {}", self.cell(id, row, width - 2), self.cell(id, row, width - 3))
            }
            RelationKind::Statement
                if self.derivation.facts.relations[id].row(row) == [0] && relation.columns == [Type::Number] =>
            {
                self.program.sources.quote(relation.at)
            }
            RelationKind::Statement if width == 1 => format!("{} {}", relation.name, self.cell(id, row, 0)),
            _ => self.applied(id, row, usize::from(relation.located)..width),
        }
    }

    /// The part that a belief's row plays in the audience of its update.
    pub fn audience(&mut self, id: RelationId, row: Row) -> String {
        let &[.., role, first, second] = self.derivation.facts.relations[id].row(row) else { return String::new() };
        let columns = &self.program.relations[id].columns;
        let agent = &columns[columns.len() - 2];
        let agents = Type::List(Box::new(agent.clone()));
        match role {
            role::REAL => "in reality".to_owned(),
            role::WITNESS => format!("seen by {}", self.value(first, agent)),
            role::SECRET => format!("secretly seen by {}", self.value(first, agent)),
            role::MISSED => format!("missed by {}", self.value(first, agent)),
            _ if self.work.lists.get(second).is_empty() => format!("reaches {}", self.value(first, &agents)),
            _ => format!("reaches {} then {}", self.value(first, &agents), self.value(second, &agents)),
        }
    }

    pub fn unread(&self) -> Vec<String> {
        let unread = &self.derivation.facts.relations[builtin::UNREAD];
        (0..unread.len()).take(MOST_SHOWN).map(|row| self.text(unread.span(row))).collect()
    }
}
