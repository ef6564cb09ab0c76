//! The aggregates of the language. Each folds the first column of the distinct rows that its conditions find.

use super::evaluation::Evaluation;
use super::limits::{self, Fault};
use super::value::{ONE, Value};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// Among so few rows, repeats are dropped as they come.
const FEW: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
    List,
}

/// An aggregate that is under way.
pub struct Collector {
    aggregate: Aggregate,
    /// Where its rows start in [`Evaluation::collected`], and how many they are.
    floor: usize,
    rows: usize,
    extreme: Option<Value>,
}

impl Collector {
    /// Stands where none is under way.
    pub const IDLE: Self = Self {
        aggregate: Aggregate::Count,
        floor: 0,
        rows: 0,
        extreme: None,
    };
    /// It can tell that it has this many distinct rows.
    pub const MOST_COUNTED: usize = FEW;

    /// Up to [`Self::MOST_COUNTED`], they are distinct.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }
}

impl Evaluation<'_> {
    #[inline]
    pub fn collector(&self, aggregate: Aggregate) -> Collector {
        Collector {
            aggregate,
            floor: self.collected.len(),
            rows: 0,
            extreme: None,
        }
    }

    #[inline(always)]
    pub fn collect(&mut self, collector: &mut Collector, row: &[Value]) -> Result<(), Fault> {
        let extreme = collector.extreme.unwrap_or(row[0]);
        match collector.aggregate {
            Aggregate::Min => collector.extreme = Some(extreme.min(row[0])),
            Aggregate::Max => collector.extreme = Some(extreme.max(row[0])),
            _ => return self.keep(collector, row),
        }
        collector.rows = 1;
        Ok(())
    }

    #[inline(never)]
    fn keep(&mut self, collector: &mut Collector, row: &[Value]) -> Result<(), Fault> {
        let known = &self.collected[collector.floor..];
        let is_repeat = |nth: usize| {
            known[nth * row.len()..]
                .iter()
                .zip(row)
                .all(|(a, b)| a == b)
        };
        if !(0..collector.rows.min(FEW)).any(is_repeat) {
            collector.rows += 1;
            self.collected.extend(row.iter().copied());
        }
        if self.collected.len() - collector.floor > 8 * limits::FACTS {
            Err(Fault::Facts)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub fn fold(&mut self, collector: Collector) -> Result<Option<Value>, Fault> {
        match collector.aggregate {
            Aggregate::Min | Aggregate::Max => Ok(collector.extreme),
            _ => self.fold_rows(collector).map(Some),
        }
    }

    #[inline(never)]
    fn fold_rows(
        &mut self,
        Collector {
            aggregate,
            floor,
            rows,
            ..
        }: Collector,
    ) -> Result<Value, Fault> {
        let found = &self.collected[floor..];
        self.cells.clear();
        if let Some(width) = found.len().checked_div(rows) {
            let mut seen = FxHashSet::default();
            self.cells.extend(
                found
                    .chunks_exact(width)
                    .filter(|row| rows <= FEW || seen.insert(*row))
                    .map(|row| row[0]),
            );
        }
        self.collected.truncate(floor);
        match aggregate {
            Aggregate::Count => Ok(self.cells.len() as Value * ONE),
            Aggregate::Sum => self
                .cells
                .iter()
                .copied()
                .try_fold(0, Value::checked_add)
                .ok_or(Fault::Arithmetic),
            _ => self.intern_cells(),
        }
    }
}
