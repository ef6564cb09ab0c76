//! What each part of a route needs before it can run, and the cycles that have no meaning.

use super::routes::Scope;
use super::rules::Rules;
use crate::check::program::{BlockKind, Checked, Pattern};
use crate::engine::tables::{Clock, RelationId, RuleId, builtin};
use crate::engine::{Function, Moment};
use crate::ir::{self, RelationKind, Step};
use crate::syntax::{Code, Diagnostic, Location};
use petgraph::graphmap::DiGraphMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Relation(RelationId),
    /// A relation as an element of patterns.
    Element(RelationId),
    Block(usize),
    Polarity,
    /// The order of events.
    Time,
}

/// Why one node needs another. The later kinds are stricter, and make better places to report a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Any of its rows, as they come.
    Rows,
    /// The value of a state before the event that is being handled.
    Earlier,
    /// All of it, by the nature of the construct.
    Implied,
    /// All of it, for something written at a place.
    Finished(Location),
    Negated(Location),
}

pub type Graph = DiGraphMap<Node, Need, rustc_hash::FxBuildHasher>;

#[derive(Clone, Copy)]
pub struct Dependencies<'a> {
    pub scope: &'a Scope,
    pub checked: &'a Checked,
    pub rules: &'a Rules<'a>,
}

impl<'a> Dependencies<'a> {
    pub fn graph(self, roots: impl Iterator<Item = Node>) -> Graph {
        let mut graph = Graph::default();
        let mut pending: Vec<_> = roots.map(|root| graph.add_node(root)).collect();
        while let Some(node) = pending.pop() {
            let unseen: Vec<_> = self
                .asking(node)
                .filter(|&asking| !graph.contains_node(asking))
                .collect();
            pending.extend(unseen.into_iter().map(|asking| graph.add_node(asking)));
            for (needed, need) in self.needs(node) {
                if !graph.contains_node(needed) {
                    pending.push(needed);
                }
                graph.add_edge(
                    node,
                    needed,
                    graph
                        .edge_weight(node, needed)
                        .map_or(need, |&known| known.max(need)),
                );
            }
        }
        graph
    }

    /// What it takes to ask the model for a relation. Its rows come from an earlier run of the route, so these may
    /// depend on it in turn: the rules can ask about just the doubts that the replies then remove.
    fn asking(self, node: Node) -> impl Iterator<Item = Node> + 'a {
        let asks = self
            .checked
            .asks
            .iter()
            .filter(move |ask| node == Node::Relation(ask.result));
        let read = asks.flat_map(|ask| {
            let shown = ask.settings.shown.iter().map(|shown| shown.relation);
            ask.fields
                .iter()
                .map(|field| field.choices)
                .chain(shown)
                .chain([ask.requests])
        });
        read.map(Node::Relation)
    }

    /// The rules of a relation. Built-in and open ones get theirs from the route's modules alone.
    pub fn rules_of(
        self,
        relation: RelationId,
    ) -> impl Iterator<Item = (RuleId, Option<RelationId>)> + 'a {
        let ir::Relation { kind, open, .. } = self.checked.relations[relation];
        let is_shared = open || kind == RelationKind::Builtin;
        let applies = move |&(rule, _): &(RuleId, _)| {
            !is_shared
                || self
                    .scope
                    .modules
                    .contains(&self.rules.origins[rule].module)
        };
        self.rules.by_head[relation].iter().copied().filter(applies)
    }

    pub fn blocks(self, kind: BlockKind) -> impl Iterator<Item = usize> + 'a {
        let blocks = self.checked.blocks.iter().enumerate();
        blocks
            .filter(move |(_, block)| {
                block.kind == kind && self.scope.modules.contains(&block.module)
            })
            .map(|(id, _)| id)
    }

    /// The rules that make a match read.
    pub fn confirming(self) -> impl Iterator<Item = &'a crate::check::program::Rule> + 'a {
        self.rules
            .origins
            .iter()
            .copied()
            .filter(move |rule| rule.confirms && self.scope.modules.contains(&rule.module))
    }

    /// The alternatives of an open pattern on this route.
    pub fn alternatives(self, open: usize) -> impl Iterator<Item = &'a Pattern> + 'a {
        let added = self
            .scope
            .modules
            .iter()
            .flat_map(move |&module| &self.checked.modules[module].pattern_extensions);
        let own = self
            .checked
            .open_patterns
            .get(&open)
            .map(|pattern| &pattern.node);
        own.into_iter().chain(
            added
                .filter(move |(id, _)| *id == open)
                .map(|(_, pattern)| pattern),
        )
    }

    fn needs(self, node: Node) -> Vec<(Node, Need)> {
        let mut needs = Vec::new();
        let implied = |node| (node, Need::Implied);
        match node {
            Node::Element(relation) => needs.push(implied(Node::Relation(relation))),
            Node::Time => needs.push(implied(Node::Relation(builtin::PRECEDES))),
            Node::Polarity => {
                for block in self.blocks(BlockKind::Cues) {
                    needs.push(implied(Node::Block(block)));
                    let scopes = self.checked.blocks[block]
                        .rules
                        .iter()
                        .filter_map(|rule| Some((rule.cue?.2, rule.pattern.at)));
                    needs.extend(
                        scopes.map(|(scope, at)| (Node::Relation(scope), Need::Finished(at))),
                    );
                }
            }
            Node::Block(block) => {
                let block = &self.checked.blocks[block];
                needs.extend((block.kind == BlockKind::Extract).then_some(implied(Node::Polarity)));
                block
                    .rules
                    .iter()
                    .for_each(|rule| self.elements(&rule.pattern, rule.pattern.at, &mut needs));
            }
            Node::Relation(builtin::UNREAD) => {
                for block in self.blocks(BlockKind::Extract) {
                    needs.push(implied(Node::Block(block)));
                }
                needs.extend(
                    self.confirming()
                        .map(|rule| (Node::Relation(rule.head), Need::Finished(rule.at))),
                );
            }
            Node::Relation(relation) => {
                match self.checked.relations[relation].kind {
                    RelationKind::Matches => {
                        let fills = |block: &crate::check::program::Block| {
                            block.rules.iter().any(|rule| rule.output == relation)
                        };
                        needs.extend(
                            self.checked
                                .blocks
                                .iter()
                                .position(fills)
                                .map(|block| implied(Node::Block(block))),
                        );
                    }
                    RelationKind::Weigh { evidence } => {
                        needs.push(implied(Node::Relation(evidence)))
                    }
                    RelationKind::State if self.checked.clocks[&relation] == Clock::Text => {}
                    RelationKind::State | RelationKind::Belief => needs.push(implied(Node::Time)),
                    _ => {}
                }
                self.rules_of(relation)
                    .for_each(|(rule, _)| self.rule_needs(&self.rules.bodies[rule], &mut needs));
            }
        }
        needs
    }

    fn rule_needs(self, rule: &ir::Rule, needs: &mut Vec<(Node, Need)>) {
        let kind = self.checked.relations[rule.head].kind;
        for outer in &rule.steps {
            let mut visit = |step: &crate::syntax::Located<Step>| {
                let strict = if matches!(outer.node, Step::Not(_)) {
                    Need::Negated
                } else {
                    Need::Finished
                }(step.at);
                match step.node {
                    Step::Scan { relation, .. }
                        if kind == RelationKind::Derived && std::ptr::eq(step, outer) =>
                    {
                        needs.push((Node::Relation(relation), Need::Rows));
                    }
                    Step::Read {
                        relation,
                        chain: None,
                        moment: Moment::Before(event),
                        ..
                    } if kind == RelationKind::State
                        && event == rule.values[0]
                        && self.checked.clocks[&relation] == self.checked.clocks[&rule.head] =>
                    {
                        needs.push((Node::Relation(relation), Need::Earlier));
                    }
                    Step::Scan { relation, .. } | Step::Read { relation, .. } => {
                        needs.push((Node::Relation(relation), strict))
                    }
                    Step::Call {
                        function: Function::Polarity,
                        ..
                    } => needs.push((Node::Polarity, strict)),
                    Step::Call {
                        function: Function::Time,
                        ..
                    } => needs.push((Node::Time, strict)),
                    Step::Matches { test, .. } => {
                        self.elements(&self.checked.pattern_tests[test], step.at, needs)
                    }
                    _ => {}
                }
            };
            visit(outer);
            outer
                .inner()
                .iter()
                .for_each(|inner| ir::walk(inner, &mut visit));
        }
    }

    fn elements(self, pattern: &'a Pattern, at: Location, needs: &mut Vec<(Node, Need)>) {
        let (mut pending, mut opened) = (vec![pattern], Vec::new());
        while let Some(pattern) = pending.pop() {
            match *pattern {
                Pattern::Fact { relation, .. } => {
                    needs.push((Node::Element(relation), Need::Finished(at)))
                }
                Pattern::Open(open) if !opened.contains(&open) => {
                    opened.push(open);
                    pending.extend(self.alternatives(open));
                }
                _ => pending.extend(pattern.children()),
            }
        }
    }

    /// The fault in a group of nodes that all need each other, if it has one.
    pub fn cycle(self, graph: &Graph, group: &[Node]) -> Option<Diagnostic> {
        let inside = group
            .iter()
            .flat_map(|&node| graph.edges(node))
            .filter(|(_, to, _)| group.contains(to));
        let (from, to, need) = inside
            .max_by_key(|(_, _, need)| **need)
            .filter(|(_, _, need)| **need >= Need::Implied)?;
        let (_, path) = petgraph::algo::astar(graph, to, |node| node == from, |_| 1, |_| 0)?;
        let mut names: Vec<_> = [from]
            .iter()
            .chain(&path)
            .filter_map(|&node| self.name(node))
            .collect();
        names.dedup();
        let names = if names.len() == 1 {
            format!("{0} → {0}", names[0])
        } else {
            names.join(" → ")
        };
        Some(match *need {
            Need::Negated(at) => {
                let help = "a relation cannot depend on its own absence; split it in two";
                Diagnostic::new(
                    Code::Cycle,
                    at,
                    format!("a cycle runs through this negation: {names}"),
                    help,
                )
            }
            need => {
                let defined = group.iter().find_map(|node| {
                    if let Node::Relation(id) = node {
                        Some(*id)
                    } else {
                        None
                    }
                });
                let at = if let Need::Finished(at) = need {
                    at
                } else {
                    self.checked.relations[defined?].at
                };
                let help = "only plain conditions can be recursive, and states that read each other before their own event";
                Diagnostic::new(
                    Code::Cycle,
                    at,
                    format!("this needs all of something that depends on it: {names}"),
                    help,
                )
            }
        })
    }

    fn name(self, node: Node) -> Option<&'a str> {
        match node {
            Node::Relation(id) => Some(&self.checked.relations[id])
                .filter(|relation| relation.kind != RelationKind::Matches)
                .map(|relation| &*relation.name),
            Node::Element(_) => None,
            Node::Block(_) => Some("a block of patterns"),
            Node::Polarity => Some("polarity"),
            Node::Time => Some("the order of events"),
        }
    }
}
