//! Translates the groups of the patterns to operations on one machine word of positions, `at`.

use crate::engine::tables::{ColumnId, Derived, GroupId, GroupKind, Node, Patterns, Tables};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};
use syn::Lifetime;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Forward,
    Backward,
}

/// Finds what the routes follow, and which way.
struct Survey<'a> {
    patterns: &'a Patterns,
    /// The groups that the engine itself asks for.
    entries: BTreeSet<(GroupId, Way)>,
    /// How often each group without captures is used.
    uses: BTreeMap<(GroupId, Way), usize>,
    columns: BTreeSet<ColumnId>,
    traced: BTreeSet<GroupId>,
}

impl Survey<'_> {
    fn enter(&mut self, node: Node, way: Way) {
        if !matches!(node, Node::Group(id) if !self.entries.insert((id, way))) {
            self.follow(self.patterns.plain(node), way);
        }
    }

    fn follow(&mut self, node: Node, way: Way) {
        match node {
            Node::Group(id) => {
                let uses = self.uses.entry((id, way)).or_default();
                *uses += 1;
                if *uses == 1 {
                    let group = &self.patterns.groups[id as usize];
                    let visit = if group.kind == (GroupKind::Repeat { deep: true }) {
                        Self::enter
                    } else {
                        Self::follow
                    };
                    group.parts.iter().for_each(|&part| visit(self, part, way));
                }
            }
            _ => node
                .column()
                .into_iter()
                .for_each(|column| self.column(column)),
        }
    }

    fn column(&mut self, column: ColumnId) {
        match self
            .patterns
            .derivation(column)
            .filter(|_| self.columns.insert(column))
        {
            Some(Derived::Ahead(pattern)) => self.enter(pattern, Way::Backward),
            Some(Derived::Behind { pattern, .. }) => self.enter(pattern, Way::Forward),
            _ => {}
        }
    }

    /// Tracing captures follows the parts of a capturing group, and goes back over those of a sequence.
    fn trace(&mut self, node: Node) {
        let Node::Group(id) = node else { return };
        let group = &self.patterns.groups[id as usize];
        if group.plain.is_none() || !self.traced.insert(id) {
            return;
        }
        if let GroupKind::Repeat { .. } = group.kind {
            self.enter(node, Way::Backward);
        }
        for (nth, &part) in group.parts.iter().enumerate() {
            self.enter(part, Way::Forward);
            if nth > 0 && group.kind != GroupKind::Choice {
                self.enter(part, Way::Backward);
            }
            self.trace(part);
        }
    }

    /// A group that is used once is written out in its place.
    fn has_function(&self, id: GroupId, way: Way) -> bool {
        self.uses[&(id, way)] > 1 || self.entries.contains(&(id, way))
    }

    fn column_code(&self, column: ColumnId) -> TokenStream {
        let number = Literal::u32_unsuffixed(column);
        match self.patterns.derivation(column) {
            None => quote!(frame.tokens(#number)),
            Some(Derived::Ahead(Node::Group(id))) => {
                let backward = name(id, Way::Backward);
                quote!(frame.ahead(#number, #backward))
            }
            Some(_) => quote!(frame.get(#number)),
        }
    }

    /// Statements that move `at` over a node.
    fn node(&self, node: Node, way: Way) -> TokenStream {
        let is_forward = way == Way::Forward;
        let taken = |column, tokens: u32| {
            let (column, tokens) = (
                self.column_code(column),
                Literal::u32_unsuffixed(tokens.min(63)),
            );
            if is_forward {
                quote!((at & #column) << #tokens)
            } else {
                quote!((at >> #tokens) & #column)
            }
        };
        let reached = match node {
            Node::Take(column) => taken(column, 1),
            Node::Phrase(column, tokens) => taken(column, tokens),
            Node::MayTake(column) => {
                let taken = taken(column, 1);
                quote!(at | (#taken))
            }
            Node::TakeMany(column) => {
                let column = self.column_code(column);
                if is_forward {
                    quote!(run_forward(at, #column))
                } else {
                    quote!(run_backward(at, #column))
                }
            }
            Node::Check(column) | Node::CheckNot(column) => {
                let (not, column) = (
                    matches!(node, Node::CheckNot(_)).then(|| quote!(!)),
                    self.column_code(column),
                );
                quote!(at & #not #column)
            }
            Node::Fact(element) => {
                let element = Literal::u32_unsuffixed(element);
                quote!(frame.facts::<#is_forward>(#element, at))
            }
            Node::Group(id) if self.has_function(id, way) => {
                let name = name(id, way);
                quote!(#name(frame, at))
            }
            Node::Group(id) => return self.group(id, way),
        };
        quote!(at = #reached;)
    }

    fn group(&self, id: GroupId, way: Way) -> TokenStream {
        let (group, is_forward) = (&self.patterns.groups[id as usize], way == Way::Forward);
        let body = || self.sequence(id, way);
        match group.kind {
            _ if let Some(plain) = group.plain => self.node(plain, way),
            GroupKind::Choice => {
                let parts = group.parts.iter().map(|&part| self.node(part, way));
                quote!({ let (from, mut reached) = (at, 0); #(at = from; #parts reached |= at;)* at = reached; })
            }
            GroupKind::Optional => {
                let body = body();
                quote!({ let from = at; #body at |= from; })
            }
            GroupKind::Repeat { deep: false } => {
                let body = body();
                quote!({ let mut reached = at; while at != 0 { #body at &= !reached; reached |= at; } at = reached; })
            }
            GroupKind::Repeat { deep: true } => quote!(at = frame.walk::<#is_forward>(#id, at);),
            _ => body(),
        }
    }

    /// Leaves off where nothing is left, unless the rest is cheaper than finding that out.
    fn sequence(&self, id: GroupId, way: Way) -> TokenStream {
        let label = Lifetime::new(&format!("'group{id}"), Span::call_site());
        let mut parts = self.patterns.groups[id as usize].parts.clone();
        if way == Way::Backward {
            parts.reverse();
        }
        let may_fail = |part: Node| match part {
            Node::Group(id) => {
                matches!(
                    self.patterns.groups[id as usize].kind,
                    GroupKind::Sequence | GroupKind::Choice
                )
            }
            _ => !matches!(part, Node::MayTake(_) | Node::TakeMany(_)),
        };
        let mut may_be_empty = false;
        let steps = parts.into_iter().map(|part| {
            let is_cheap = part
                .column()
                .is_some_and(|column| column < self.patterns.token_columns);
            let exit = (may_be_empty && !is_cheap).then(|| {
                quote!(if at == 0 {
                    break #label;
                })
            });
            may_be_empty = may_fail(part) || (may_be_empty && is_cheap);
            let part = self.node(part, way);
            quote!(#exit #part)
        });
        quote!(#label: { #(#steps)* })
    }

    /// The group whose function serves for this one.
    fn stand_in(&self, id: GroupId, way: Way) -> GroupId {
        match self.patterns.plain(Node::Group(id)) {
            Node::Group(plain) if self.has_function(plain, way) => plain,
            _ => id,
        }
    }
}

fn name(id: GroupId, way: Way) -> Ident {
    if way == Way::Forward {
        format_ident!("forward_{id}")
    } else {
        format_ident!("backward_{id}")
    }
}

pub fn module(tables: &Tables) -> TokenStream {
    let (entries, uses, columns, traced) = Default::default();
    let mut survey = Survey {
        patterns: &tables.patterns,
        entries,
        uses,
        columns,
        traced,
    };
    for route in &tables.routes {
        let rules = || route.blocks().flat_map(|block| &block.rules);
        rules().for_each(|rule| survey.trace(rule.pattern.node));
        let tests = route.tests.iter().flatten().map(|test| test.pattern);
        for pattern in rules().map(|rule| rule.pattern).chain(tests) {
            survey.enter(pattern.node, Way::Forward);
            survey.column(pattern.starts);
        }
    }
    let shared = survey
        .uses
        .keys()
        .copied()
        .filter(|&(id, way)| survey.has_function(id, way));
    let entries = survey
        .entries
        .iter()
        .map(|&(id, way)| (survey.stand_in(id, way), way));
    let written: BTreeSet<_> = shared.chain(entries).collect();
    let functions = written.iter().map(|&(id, way)| {
        let (name, body) = (name(id, way), survey.group(id, way));
        quote!(fn #name(frame: &mut Narrow, mut at: u64) -> u64 { #body at })
    });
    let [forward, backward] = [Way::Forward, Way::Backward].map(|way| {
        let entry = |id| {
            let served_by = survey
                .entries
                .contains(&(id, way))
                .then(|| survey.stand_in(id, way));
            let function = served_by
                .or(written.contains(&(id, way)).then_some(id))
                .map(|id| name(id, way));
            function.map_or(quote!(None), |function| quote!(Some(#function)))
        };
        let entries = (0..tables.patterns.groups.len() as GroupId).map(entry);
        quote!(&[#(#entries),*])
    });
    quote! {
        //! A function for each part of the patterns. It turns the positions at which the part starts into those at
        //! which it ends, or the other way round.
        #![allow(unused, clippy::all)]
        use tomc_runtime::engine::{CompiledPatterns, Narrow, run_backward, run_forward};

        pub static PATTERNS: CompiledPatterns = CompiledPatterns { forward: #forward, backward: #backward };

        #(#functions)*
    }
}
