//! The usual frame: a few sentences whose positions fit one machine word.

use super::Context;
use super::elements::Outline;
use super::layout::Extent;
use super::positions::{Positions, run_backward, run_forward};
use super::slot::{Details, NOT_YET, Slot};
use super::walk::{self, FORWARD, Frame, Loops};
use crate::engine::tables::{ColumnId, Derived, ElementId, GroupId, Node, Patterns, column};

/// A group of a pattern as code.
pub type Transfer = fn(&mut Narrow, u64) -> u64;

/// A native solver's code for the groups, by their ids.
#[derive(Clone, Copy, Default)]
pub struct CompiledPatterns {
    pub forward: &'static [Option<Transfer>],
    pub backward: &'static [Option<Transfer>],
}

pub struct Narrow<'a, 't> {
    columns: &'a mut [u64],
    details: &'a mut Details,
    number: u32,
    context: Context<'a, 't>,
}

impl<'a, 't> Narrow<'a, 't> {
    #[inline]
    pub(super) fn new(slot: &'a mut Slot, context: Context<'a, 't>) -> Self {
        Self {
            columns: &mut slot.columns,
            details: &mut slot.details,
            number: slot.frame,
            context,
        }
    }

    /// A column that comes straight from the tokens.
    #[inline(always)]
    pub fn tokens(&self, column: ColumnId) -> u64 {
        self.columns[column as usize]
    }

    /// Any column.
    #[inline(always)]
    pub fn get(&mut self, column: ColumnId) -> u64 {
        let positions = self.columns[column as usize];
        if positions & NOT_YET == 0 {
            positions
        } else {
            self.derive(column)
        }
    }

    /// A column of the positions from which some code goes backward.
    #[inline(always)]
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn ahead(&mut self, column: ColumnId, backward: Transfer) -> u64 {
        let positions = self.columns[column as usize];
        if positions & NOT_YET == 0 {
            positions
        } else {
            self.derive_with(column, backward)
        }
    }

    #[inline]
    pub fn facts<const WAY: bool>(&mut self, element: ElementId, from: u64) -> u64 {
        let Outline { first, inner, last } =
            self.context.elements.of(element).outlines[self.number as usize];
        match WAY {
            FORWARD => ((from & first).wrapping_add(inner) & last) << 1,
            _ => run_backward(from >> 1 & last, inner) & first,
        }
    }

    /// Follows a group that has no code.
    #[allow(dead_code, reason = "only generated code calls it")]
    pub fn walk<const WAY: bool>(&mut self, group: GroupId, from: u64) -> u64 {
        walk::follow_group::<WAY, _>(self, group, from)
    }

    #[inline(always)]
    fn store(&mut self, column: ColumnId, positions: u64) -> u64 {
        self.columns[column as usize] = positions;
        self.details.derived.push(column);
        positions
    }

    #[inline(never)]
    fn derive_with(&mut self, column: ColumnId, backward: Transfer) -> u64 {
        let positions = backward(self, self.all());
        self.store(column, positions)
    }

    #[inline(never)]
    fn derive(&mut self, column: ColumnId) -> u64 {
        let positions = match self
            .patterns()
            .derivation(column)
            .expect("the others are loaded")
        {
            Derived::Ahead(Node::Group(group)) => {
                self.follow_group::<{ walk::BACKWARD }>(group, self.all())
            }
            derived => self.derive_seldom(derived),
        };
        self.store(column, positions)
    }

    #[inline(never)]
    fn derive_seldom(&mut self, derived: Derived) -> u64 {
        match derived {
            Derived::Ahead(pattern) => walk::look_ahead(self, pattern),
            Derived::Behind { pattern, long } => walk::look_behind(self, pattern, long),
            Derived::Regex(words) => {
                for position in std::mem::take(&mut self.details.untried).iter() {
                    let word = self.context.document.tokens[self.token(position) as usize].word;
                    let matched = self.context.regex_columns(word);
                    matched
                        .iter()
                        .for_each(|&column| self.columns[column as usize] |= 1 << position);
                }
                self.tokens(words)
            }
        }
    }
}

impl<'t> Frame<'t> for Narrow<'_, 't> {
    type Set = u64;
    type Column = u64;

    #[inline]
    fn patterns(&self) -> &'t Patterns {
        &self.context.tables.patterns
    }

    #[inline]
    fn all(&self) -> u64 {
        (self.tokens(column::ANY) * 2) | self.tokens(column::ANY)
    }

    #[inline]
    fn position(&self, token: u32) -> u32 {
        let Extent { sentences, tokens } = self.details.extent;
        token - tokens.start
            + (self.context.document.tokens[token as usize].sentence - sentences.start)
    }

    #[inline]
    fn token(&self, position: u32) -> u32 {
        self.details.extent.tokens.start + u32::from(self.details.tokens[position as usize % 64])
    }

    #[inline(always)]
    fn column(&mut self, column: ColumnId) -> u64 {
        self.get(column)
    }

    #[inline]
    fn take_many<const WAY: bool>(&mut self, column: ColumnId, from: u64) -> u64 {
        if WAY == FORWARD {
            run_forward(from, self.get(column))
        } else {
            run_backward(from, self.get(column))
        }
    }

    #[inline]
    fn take_fact<const WAY: bool>(&mut self, element: ElementId, from: u64) -> u64 {
        self.facts::<WAY>(element, from)
    }

    fn loops(&mut self) -> &mut Loops<u64> {
        &mut self.details.loops
    }

    #[inline(always)]
    fn follow_group<const WAY: bool>(&mut self, group: GroupId, from: u64) -> u64 {
        let CompiledPatterns { forward, backward } = self.context.compiled;
        match if WAY == FORWARD { forward } else { backward }.get(group as usize) {
            Some(Some(transfer)) => transfer(self, from),
            _ => walk::follow_group::<WAY, _>(self, group, from),
        }
    }
}
