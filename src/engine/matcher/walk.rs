//! Follows a pattern from many positions at once, forward or backward. Nothing is ever tried twice: a choice is the
//! union of its alternatives, and a loop goes on until it reaches nothing new.

use super::positions::Positions;
use crate::engine::tables::{
    ColumnId, ElementId, GroupId, GroupKind, LOOK_BEHIND, Node, Patterns, column,
};
use rustc_hash::FxHashMap;
use std::borrow::Borrow;

pub const FORWARD: bool = true;
pub const BACKWARD: bool = false;

/// Where a deep loop leads from a position, in either direction.
pub type Loops<Set> = FxHashMap<(GroupId, bool, u32), Set>;

/// Whole sentences, with the columns over their positions.
pub trait Frame<'t> {
    type Set: Positions;
    type Column: Borrow<Self::Set>;

    fn patterns(&self) -> &'t Patterns;
    fn all(&self) -> Self::Set;
    /// The position before a token.
    fn position(&self, token: u32) -> u32;
    /// The token after a position.
    fn token(&self, position: u32) -> u32;
    fn column(&mut self, column: ColumnId) -> Self::Column;
    fn take_many<const WAY: bool>(&mut self, column: ColumnId, from: Self::Set) -> Self::Set;
    fn take_fact<const WAY: bool>(&mut self, element: ElementId, from: Self::Set) -> Self::Set;
    fn loops(&mut self) -> &mut Loops<Self::Set>;

    /// A native solver may have code for it.
    fn follow_group<const WAY: bool>(&mut self, group: GroupId, from: Self::Set) -> Self::Set;

    /// Says that nothing after this position is of interest, which may save a walk forward some work. Returns the
    /// limit that held before.
    fn set_limit(&mut self, last: u32) -> u32 {
        last
    }

    /// Sees the positions from which a node is followed, and may drop some.
    fn enter<const WAY: bool>(&mut self, _node: Node, from: Self::Set) -> Self::Set {
        from
    }
}

#[inline(always)]
fn take<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    column: ColumnId,
    tokens: u32,
    from: &F::Set,
) -> F::Set {
    let starts = frame.column(column);
    match WAY {
        FORWARD => from.and(starts.borrow()).later(tokens),
        BACKWARD => from.clone().earlier(tokens).and(starts.borrow()),
    }
}

/// Forward, where the matches end that start at `from`. Backward, where those start that end there.
#[inline(always)]
pub fn follow<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    node: Node,
    from: F::Set,
) -> F::Set {
    let from = frame.enter::<WAY>(node, from);
    match node {
        Node::Take(column) => take::<WAY, F>(frame, column, 1, &from),
        Node::MayTake(column) => take::<WAY, F>(frame, column, 1, &from).or(&from),
        Node::TakeMany(column) => frame.take_many::<WAY>(column, from),
        Node::Phrase(column, tokens) => take::<WAY, F>(frame, column, tokens, &from),
        Node::Check(column) => from.and(frame.column(column).borrow()),
        Node::CheckNot(column) => from.without(frame.column(column).borrow()),
        Node::Fact(element) => frame.take_fact::<WAY>(element, from),
        Node::Group(group) => frame.follow_group::<WAY>(group, from),
    }
}

#[inline]
pub fn follow_all<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    parts: &[Node],
    mut from: F::Set,
) -> F::Set {
    let mut parts = parts.iter();
    while !from.is_empty()
        && let Some(&part) = if WAY == FORWARD {
            parts.next()
        } else {
            parts.next_back()
        }
    {
        from = follow::<WAY, F>(frame, part, from);
    }
    from
}

#[inline(never)]
pub fn follow_group<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    id: GroupId,
    from: F::Set,
) -> F::Set {
    let group = &frame.patterns().groups[id as usize];
    let parts = group
        .plain
        .as_ref()
        .map_or(&group.parts[..], std::slice::from_ref);
    match group.kind {
        _ if group.plain.is_some() => follow_all::<WAY, F>(frame, parts, from),
        GroupKind::Choice => {
            let reach =
                |reached: F::Set, &part| reached.or(&follow::<WAY, F>(frame, part, from.clone()));
            parts.iter().fold(F::Set::default(), reach)
        }
        GroupKind::Optional => follow_all::<WAY, F>(frame, parts, from.clone()).or(&from),
        GroupKind::Repeat { deep: false } => repeat::<WAY, F>(frame, parts, from),
        GroupKind::Repeat { deep: true } => repeat_from_each::<WAY, F>(frame, id, from),
        _ => follow_all::<WAY, F>(frame, parts, from),
    }
}

#[inline]
fn repeat<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    parts: &[Node],
    from: F::Set,
) -> F::Set {
    let (mut fresh, mut reached) = (from.clone(), from);
    while !fresh.is_empty() {
        fresh = follow_all::<WAY, F>(frame, parts, fresh).without(&reached);
        reached = reached.or(&fresh);
    }
    reached
}

#[cold]
fn repeat_from_each<'t, const WAY: bool, F: Frame<'t>>(
    frame: &mut F,
    id: GroupId,
    from: F::Set,
) -> F::Set {
    let (parts, mut reached) = (
        &frame.patterns().groups[id as usize].parts,
        F::Set::default(),
    );
    // Whatever a position leads to leads nowhere else.
    for position in from.iter() {
        if reached.contains(position) {
            continue;
        }
        let known = frame.loops().get(&(id, WAY, position)).cloned();
        let led_to = known.unwrap_or_else(|| {
            let limit = frame.set_limit(u32::MAX);
            let led_to = repeat::<WAY, F>(frame, parts, F::Set::only(position));
            frame.set_limit(limit);
            frame.loops().insert((id, WAY, position), led_to.clone());
            led_to
        });
        reached = reached.or(&frame.enter::<WAY>(Node::TakeMany(column::ANY), led_to));
    }
    reached
}

/// Where a match starts.
#[inline]
pub fn look_ahead<'t, F: Frame<'t>>(frame: &mut F, pattern: Node) -> F::Set {
    follow::<BACKWARD, F>(frame, pattern, frame.all())
}

/// Where a match of at most [`LOOK_BEHIND`] tokens ends.
pub fn look_behind<'t, F: Frame<'t>>(frame: &mut F, pattern: Node, long: bool) -> F::Set {
    const HALF: u32 = LOOK_BEHIND / 2;
    let all = frame.all();
    let ends = follow::<FORWARD, F>(frame, pattern, all.clone());
    if !long {
        return ends;
    }
    let mut ends_between = |first: u32, last: u32| {
        frame.set_limit(last);
        let starts = F::Set::range(last.saturating_sub(LOOK_BEHIND), last).and(&all);
        follow::<FORWARD, F>(frame, pattern, starts).and(&F::Set::range(first, last))
    };
    // Most matches are short, and one walk confirms those for several ends.
    let mut near = F::Set::default();
    for end in ends.iter() {
        for last in [end + HALF, end] {
            if !near.contains(end) {
                near = near.or(&ends_between(end, last));
            }
        }
    }
    near
}
