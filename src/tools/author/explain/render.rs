//! Writes the values and facts of a finished route for people to read.

use super::recorder::Recorder;
use crate::engine::Row;
use crate::engine::Solver;
use crate::engine::tables::builtin;
use crate::engine::tables::{Checkpoint, EVIDENCE_COLUMNS, RelationId};
use crate::engine::value::{Span, Value, format_number};
use crate::engine::{ANYTHING, STATE_COLUMNS, SURE, UPDATE_COLUMNS, role};
use crate::interpreter::Executable;
use crate::ir::{RelationKind, Type};
use crate::tools::report::excerpt;
use rustc_hash::{FxHashMap, FxHashSet};

/// No list in an explanation is longer than this.
pub const MOST_SHOWN: usize = 200;

/// A route that has run on an item, with the record of its derivations.
pub struct View<'w, 'p> {
    pub program: &'p Executable,
    /// Where the item left the route, if it did.
    pub exit: Option<Checkpoint>,
    pub record: Recorder,
    pub solver: &'w mut Solver<'p>,
    /// The facts whose proofs are written out already.
    pub proven: FxHashSet<(RelationId, Row)>,
    /// See [`Detail::unfolded`](super::Detail::unfolded).
    pub unfolded: bool,
    spellings: FxHashMap<Value, String>,
}

impl<'w, 'p> View<'w, 'p> {
    pub fn new(
        program: &'p Executable,
        exit: Option<Checkpoint>,
        record: Recorder,
        solver: &'w mut Solver<'p>,
    ) -> Self {
        // One budget for the whole explanation: once it is spent, keys are shown as they are.
        solver.refuel();
        Self {
            program,
            exit,
            record,
            solver,
            proven: FxHashSet::default(),
            unfolded: false,
            spellings: FxHashMap::default(),
        }
    }

    pub fn text(&self, span: Span) -> String {
        excerpt(self.solver.document().text(span))
    }

    pub fn value(&mut self, value: Value, kind: &Type) -> String {
        match kind {
            _ if value == ANYTHING => "anything".to_owned(),
            Type::Number => format_number(value),
            Type::Span => format!("\"{}\"", self.text(Span::unpack(value))),
            Type::Text => self.key(value),
            Type::List(item) => {
                let items: Vec<_> = self
                    .solver
                    .list(value)
                    .iter()
                    .copied()
                    .take(MOST_SHOWN)
                    .collect();
                format!(
                    "[{}]",
                    items
                        .into_iter()
                        .map(|value| self.value(value, item))
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }

    /// A key as the item spells it.
    fn key(&mut self, key: Value) -> String {
        if !self.spellings.contains_key(&key) {
            let written = self.solver.written(key).to_owned();
            let found = if !written.contains(char::is_alphanumeric) {
                None
            } else {
                self.solver.spelling(key)
            };
            self.spellings
                .insert(key, found.map_or(written, |span| self.text(span)));
        }
        self.spellings[&key].clone()
    }

    /// `name(a, b)`, from some columns of a row.
    pub fn applied(&mut self, id: RelationId, row: Row, columns: std::ops::Range<usize>) -> String {
        let values: Vec<_> = columns.map(|column| self.cell(id, row, column)).collect();
        let name = &self.program.relations[id].name;
        if values.is_empty() {
            name.clone()
        } else {
            format!("{name}({})", values.join(", "))
        }
    }

    pub fn cell(&mut self, id: RelationId, row: Row, column: usize) -> String {
        self.value(
            self.solver.facts(id).row(row)[column],
            &self.program.relations[id].columns[column],
        )
    }

    pub fn fact(&mut self, id: RelationId, row: Row) -> String {
        let relation = &self.program.relations[id];
        let width = relation.columns.len();
        match relation.kind {
            RelationKind::State => {
                let (value, is_set) = (
                    width - STATE_COLUMNS + 1,
                    self.solver.facts(id).row(row)[width - 1] != 0,
                );
                let change = if is_set {
                    format!("= {}", self.cell(id, row, value))
                } else {
                    "is cleared".to_owned()
                };
                format!(
                    "{} {change}{}",
                    self.applied(id, row, 1..value),
                    self.doubt(id, row, value + 1)
                )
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
                let (winner, margin) =
                    (self.cell(id, row, width - 2), self.cell(id, row, width - 1));
                format!(
                    "{} = {winner}, by a margin of {margin}",
                    self.applied(id, row, 0..width - 2)
                )
            }
            RelationKind::Evidence => {
                let (tables, evidence) = (self.solver.tables(), self.solver.evidence(id, row));
                let weight = format_number(evidence.weight(tables).unwrap_or_default());
                let source = match evidence.fitted {
                    None => String::new(),
                    Some((number, "")) => format!(", by {}", tables.weights[number].name),
                    Some((number, key)) => format!(", by {}({key})", tables.weights[number].name),
                };
                let candidate = self.cell(id, row, width - EVIDENCE_COLUMNS);
                format!("{weight} for {candidate}{source}")
            }
            RelationKind::Statement
                if self.solver.facts(id).row(row) == [0] && relation.columns == [Type::Number] =>
            {
                self.program.sources.quote(relation.at)
            }
            RelationKind::Statement if width == 1 => {
                format!("{} {}", relation.name, self.cell(id, row, 0))
            }
            _ => self.applied(id, row, usize::from(relation.located)..width),
        }
    }

    /// The part that a belief's row plays in the audience of its update.
    pub fn audience(&mut self, id: RelationId, row: Row) -> String {
        let &[.., role, first, second] = self.solver.facts(id).row(row) else {
            return String::new();
        };
        let columns = &self.program.relations[id].columns;
        let agent = &columns[columns.len() - 2];
        let agents = Type::List(Box::new(agent.clone()));
        let doubt = self.doubt(id, row, columns.len() - UPDATE_COLUMNS + 1);
        let part = match role {
            role::REAL => "in reality".to_owned(),
            role::WITNESS => format!("seen by {}", self.value(first, agent)),
            role::SECRET => format!("secretly seen by {}", self.value(first, agent)),
            role::MISSED => format!("missed by {}", self.value(first, agent)),
            _ if self.solver.list(second).is_empty() => {
                format!("reaches {}", self.value(first, &agents))
            }
            _ => format!(
                "reaches {} then {}",
                self.value(first, &agents),
                self.value(second, &agents)
            ),
        };
        part + &doubt
    }

    /// What to add to an update whose cause of doubt is in a column.
    fn doubt(&mut self, id: RelationId, row: Row, column: usize) -> String {
        match self.solver.facts(id).row(row)[column] {
            SURE => String::new(),
            cause if cause == self.solver.facts(id).row(row)[0] => " (maybe)".to_owned(),
            _ => format!(" (maybe, given {})", self.cell(id, row, column)),
        }
    }

    pub fn unread(&self) -> Vec<String> {
        let unread = self.solver.facts(builtin::UNREAD);
        (0..unread.len())
            .take(MOST_SHOWN)
            .map(|row| self.text(unread.span(row)))
            .collect()
    }
}
