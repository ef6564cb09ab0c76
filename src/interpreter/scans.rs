//! The closures of the steps that hold in many ways: scans, lists, and reads of states and beliefs.

use super::machine::{Code, Machine, Outcome, Register, Registers, with_registers};
use crate::engine::tables::{IndexId, RelationId};
use crate::engine::value::Value;
use crate::engine::{Moment, Order, Ranks, Row};

/// What becomes of a row's columns. A column can be checked against one that an earlier column has just given.
#[derive(Default)]
pub struct Columns {
    pub width: usize,
    pub bound: Vec<(usize, Register)>,
    pub checked: Vec<(usize, Register)>,
}

impl Columns {
    #[inline(always)]
    pub fn fit(&self, row: &[Value], registers: &mut [Value]) -> bool {
        self.bound
            .iter()
            .for_each(|&(column, register)| registers[register] = row[column]);
        self.checked
            .iter()
            .all(|&(column, register)| registers[register] == row[column])
    }
}

pub struct Scan {
    pub relation: RelationId,
    pub columns: Columns,
    pub then: Code,
}

impl Scan {
    #[inline(always)]
    fn visit(&self, m: &mut Machine, mut next: impl FnMut(&Machine) -> Option<Row>) -> Outcome {
        while let Some(row) = next(m) {
            m.evaluation.spend(1)?;
            if self.columns.fit(
                m.evaluation.row(self.relation, row, self.columns.width),
                m.registers,
            ) {
                m.row = row;
                if (self.then)(m)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn visit_ranks(&self, m: &mut Machine, mut ranks: Ranks) -> Outcome {
        self.visit(m, |m| m.evaluation.next_ranked(&mut ranks))
    }

    pub fn all(self) -> Code {
        Box::new(move |m| {
            let mut rows = 0..m.evaluation.size(self.relation)?;
            self.visit(m, |_| rows.next())
        })
    }

    pub fn fresh(self) -> Code {
        Box::new(move |m| {
            let mut rows = m.fresh.clone();
            self.visit(m, |_| rows.next())
        })
    }

    pub fn keyed(self, index: IndexId, key: Vec<Register>) -> Code {
        with_registers!(key: 1 2 => move |m: &mut Machine| {
            let mut chain = m.evaluation.with_key(index, key.read(m.registers).as_ref())?;
            self.visit(m, |m| m.evaluation.next_chained(&mut chain))
        })
    }

    pub fn inside(self, index: IndexId, span: Register) -> Code {
        Box::new(move |m| {
            m.evaluation
                .inside(index, m.registers[span])
                .and_then(|ranks| self.visit_ranks(m, ranks))
        })
    }

    pub fn around(self, index: IndexId, span: Register) -> Code {
        Box::new(move |m| {
            m.evaluation
                .around(index, m.registers[span])
                .and_then(|ranks| self.visit_ranks(m, ranks))
        })
    }

    pub fn placed(
        self,
        index: IndexId,
        key: Vec<Register>,
        between: [Register; 2],
        order: Order,
    ) -> Code {
        with_registers!(key: 0 1 => move |m: &mut Machine| {
            let between = between.map(|register| m.registers[register]);
            let ranks = m.evaluation.placed(index, key.read(m.registers).as_ref(), between, order)?;
            self.visit_ranks(m, ranks)
        })
    }
}

pub fn each(list: Register, item: Columns, then: Code) -> Code {
    Box::new(move |m| {
        let list = m.registers[list];
        for index in 0..m.evaluation.list(list).len() {
            m.evaluation.spend(1)?;
            if item.fit(&[m.evaluation.list(list)[index]], m.registers) && then(m)? {
                return Ok(true);
            }
        }
        Ok(false)
    })
}

pub struct Read {
    pub relation: RelationId,
    pub chain: Option<Register>,
    pub moment: Moment<Register>,
    pub value: Register,
    pub doubts: bool,
    pub then: Code,
}

impl Read {
    #[inline(always)]
    fn visit(&self, m: &mut Machine, key: Row) -> Outcome {
        let moment = self.moment.map(|event| m.registers[event]);
        let found = match self.chain.map(|chain| m.registers[chain]) {
            chain if self.doubts => m.evaluation.doubts(self.relation, chain, key, moment)?,
            Some(chain) => m.evaluation.belief(self.relation, chain, key, moment)?,
            None => m.evaluation.state(self.relation, key, moment),
        };
        let Some((value, update)) = found else {
            return Ok(false);
        };
        (m.registers[self.value], m.row) = (value, update);
        (self.then)(m)
    }

    pub fn one_key(self, key: Vec<Register>) -> Code {
        with_registers!(key: 0 1 => move |m: &mut Machine| {
            let Some(key) = m.evaluation.find_key(self.relation, key.read(m.registers).as_ref())? else { return Ok(false) };
            m.evaluation.spend(1)?;
            self.visit(m, key)
        })
    }

    pub fn all_keys(self, keys: Columns) -> Code {
        Box::new(move |m| {
            for key in 0..m.evaluation.keys(self.relation)? {
                m.evaluation.spend(1)?;
                if keys.fit(
                    m.evaluation.key(self.relation, key, keys.width),
                    m.registers,
                ) && self.visit(m, key)?
                {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}
