//! Builds the graph of all patterns. Equal parts are stored once, and whatever takes at most one token becomes a
//! column, so that it is worked out once for a frame however often it is used.

use crate::check::program::Interned;
use crate::engine::tables::*;
use crate::engine::value::Value;
use rustc_hash::FxHashMap;

/// Marks a derived column until it is known how many others there are.
const DERIVED: ColumnId = 1 << 31;
/// A loop with so many loops inside each other in its body is deep.
const DEEP: usize = 2;

#[derive(Default)]
pub struct Graph {
    derived: Vec<Derived>,
    columns: FxHashMap<Derived, ColumnId>,
    groups: Interned<Group>,
    /// For each group, how many loops lie inside each other in it.
    loop_depths: Vec<usize>,
    elements: Interned<Element>,
}

fn is_check(node: &Node) -> bool {
    matches!(node, Node::Check(_) | Node::CheckNot(_))
}

impl Graph {
    pub fn column(&mut self, derived: Derived) -> ColumnId {
        match derived {
            Derived::Ahead(Node::Take(column) | Node::Check(column) | Node::Phrase(column, _)) => {
                column
            }
            _ => *self.columns.entry(derived).or_insert_with(|| {
                self.derived.push(derived);
                DERIVED | (self.derived.len() - 1) as ColumnId
            }),
        }
    }

    pub fn element(
        &mut self,
        relation: RelationId,
        constants: &[(usize, Value)],
        bound: Vec<usize>,
    ) -> ElementId {
        self.elements
            .insert_full(Element {
                relation,
                constants: constants.to_vec(),
                bound,
            })
            .0 as ElementId
    }

    pub fn derivation(&self, column: ColumnId) -> Option<Derived> {
        (column & DERIVED != 0).then(|| self.derived[(column & !DERIVED) as usize])
    }

    pub fn group_of(&self, node: Node) -> Option<&Group> {
        if let Node::Group(id) = node {
            Some(&self.groups[id as usize])
        } else {
            None
        }
    }

    pub fn captures(&self, node: Node) -> bool {
        self.group_of(node)
            .is_some_and(|group| group.plain.is_some())
    }

    /// The node without its captures.
    pub fn plain(&self, node: Node) -> Node {
        self.group_of(node)
            .and_then(|group| group.plain)
            .unwrap_or(node)
    }

    /// The parts of a sequence that captures nothing, or else the node itself.
    fn parts(&self, node: Node) -> Vec<Node> {
        self.group_of(node)
            .filter(|group| group.kind == GroupKind::Sequence && group.plain.is_none())
            .map_or(vec![node], |group| group.parts.clone())
    }

    fn loop_depth(&self, parts: &[Node]) -> usize {
        let depth = |part: &Node| {
            if let Node::Group(id) = *part {
                self.loop_depths[id as usize]
            } else {
                0
            }
        };
        parts.iter().map(depth).max().unwrap_or(0)
    }

    fn group(&mut self, kind: GroupKind, parts: Vec<Node>, plain: Option<Node>) -> Node {
        if let ([part], GroupKind::Sequence | GroupKind::Choice) = (&parts[..], kind) {
            return *part;
        }
        self.intern(Group {
            kind,
            parts,
            plain,
            marks: Vec::new(),
        })
    }

    fn intern(&mut self, group: Group) -> Node {
        let depth = self.loop_depth(&group.parts)
            + usize::from(matches!(group.kind, GroupKind::Repeat { .. }));
        let (id, is_new) = self.groups.insert_full(group);
        self.loop_depths.extend(is_new.then_some(depth));
        Node::Group(id as GroupId)
    }

    /// If any of the parts captures, what `build` makes of them without captures.
    fn plain_form(
        &mut self,
        parts: &[Node],
        build: impl FnOnce(&mut Self, Vec<Node>) -> Node,
    ) -> Option<Node> {
        let plain: Vec<_> = parts.iter().map(|&part| self.plain(part)).collect();
        (plain != parts).then(|| build(self, plain))
    }

    /// Makes one column of parts that together take one token, or none.
    fn fold(&mut self, kind: GroupKind, parts: &[Node]) -> Node {
        let [.., _, last] = parts else {
            return parts[0];
        };
        let whole = self.group(kind, parts.to_vec(), None);
        let column = self.column(Derived::Ahead(whole));
        if is_check(last) {
            Node::Check(column)
        } else {
            Node::Take(column)
        }
    }

    pub fn sequence(&mut self, parts: Vec<Node>) -> Node {
        let Some(plain) = self.plain_form(&parts, Self::sequence) else {
            let runs = parts.chunk_by(|first, next| {
                is_check(first) && (is_check(next) || matches!(next, Node::Take(_)))
            });
            let parts = runs
                .map(|run| self.fold(GroupKind::Sequence, run))
                .collect();
            return self.group(GroupKind::Sequence, parts, None);
        };
        // Tracing a match takes the text between two captures as one part.
        let runs: Vec<_> = parts
            .chunk_by(|&a, &b| !self.captures(a) && !self.captures(b))
            .collect();
        let mut whole = Group {
            kind: GroupKind::Sequence,
            parts: Vec::new(),
            plain: Some(plain),
            marks: Vec::new(),
        };
        for run in runs {
            let run = if let [part] = run {
                *part
            } else {
                self.sequence(run.to_vec())
            };
            let (Group { parts, marks, .. }, before) =
                (self.as_capturing_sequence(run), whole.parts.len() as u32);
            whole.marks.extend(marks.into_iter().map(|mark| Mark {
                first: before + mark.first,
                last: before + mark.last,
                ..mark
            }));
            whole.parts.extend(parts);
        }
        self.intern(whole)
    }

    fn as_capturing_sequence(&self, node: Node) -> Group {
        let group = self
            .group_of(node)
            .filter(|group| group.kind == GroupKind::Sequence && group.plain.is_some());
        let wrapped = || Group {
            kind: GroupKind::Sequence,
            parts: vec![node],
            plain: Some(self.plain(node)),
            marks: Vec::new(),
        };
        group.cloned().unwrap_or_else(wrapped)
    }

    /// Only neighbours are folded, since the order of the alternatives decides what is captured around them.
    pub fn choice(&mut self, parts: Vec<Node>) -> Node {
        let plain = self.plain_form(&parts, Self::choice);
        let are_alike = |a: &Node, b: &Node| {
            matches!((a, b), (Node::Take(_), Node::Take(_))) || (is_check(a) && is_check(b))
        };
        let parts = parts
            .chunk_by(are_alike)
            .map(|run| self.fold(GroupKind::Choice, run))
            .collect();
        self.group(GroupKind::Choice, parts, plain)
    }

    pub fn optional(&mut self, body: Node) -> Node {
        if let Node::Take(column) = body {
            return Node::MayTake(column);
        }
        let plain = self.plain_form(&[body], |graph, body| graph.optional(body[0]));
        self.group(GroupKind::Optional, self.parts(body), plain)
    }

    /// Any number of times.
    pub fn repeat(&mut self, body: Node) -> Node {
        if let Node::Take(column) = body {
            return Node::TakeMany(column);
        }
        let plain = self.plain_form(&[body], |graph, body| graph.repeat(body[0]));
        let kind = GroupKind::Repeat {
            deep: self.loop_depth(&[body]) >= DEEP,
        };
        self.group(kind, self.parts(body), plain)
    }

    /// See [`Mark`].
    pub fn capture(
        &mut self,
        capture: CaptureId,
        bound: Option<(ElementId, u16)>,
        body: Node,
    ) -> Node {
        let mut group = self.as_capturing_sequence(body);
        group.marks.push(Mark {
            capture,
            first: 0,
            last: group.parts.len() as u32 - 1,
            bound,
        });
        self.intern(group)
    }

    pub fn gap(&mut self) -> Node {
        let anything = Node::TakeMany(column::ANY);
        let gap = self.group(GroupKind::Gap, vec![anything], Some(anything));
        self.capture(GAP, None, gap)
    }

    /// A look ahead or, with `behind`, one behind whose matches may be long.
    pub fn look(&mut self, body: Node, behind: Option<bool>, wanted: bool) -> Node {
        let pattern = self.plain(body);
        let column = self.column(
            behind.map_or(Derived::Ahead(pattern), |long| Derived::Behind {
                pattern,
                long,
            }),
        );
        if wanted {
            Node::Check(column)
        } else {
            Node::CheckNot(column)
        }
    }

    /// Numbers the derived columns after the others, here and in the routes.
    pub fn finish<'a>(
        self,
        token_columns: ColumnId,
        routes: impl Iterator<Item = &'a mut Route>,
    ) -> Patterns {
        let column = |id: ColumnId| {
            if id & DERIVED == 0 {
                id
            } else {
                token_columns + (id & !DERIVED)
            }
        };
        let node = |node: Node| match node {
            Node::Take(id) => Node::Take(column(id)),
            Node::MayTake(id) => Node::MayTake(column(id)),
            Node::TakeMany(id) => Node::TakeMany(column(id)),
            Node::Check(id) => Node::Check(column(id)),
            Node::CheckNot(id) => Node::CheckNot(column(id)),
            Node::Phrase(..) | Node::Fact(_) | Node::Group(_) => node,
        };
        for route in routes {
            let blocks = route
                .layers
                .iter_mut()
                .filter_map(|layer| match &mut layer.task {
                    Task::Match(block) => Some(block),
                    _ => None,
                });
            let rules = blocks
                .flat_map(|block| &mut block.rules)
                .map(|rule| &mut rule.pattern);
            let tests = route
                .tests
                .iter_mut()
                .flatten()
                .map(|test| &mut test.pattern);
            rules.chain(tests).for_each(|pattern| {
                (pattern.node, pattern.starts) = (node(pattern.node), column(pattern.starts))
            });
        }
        let derived = |derived| match derived {
            Derived::Ahead(pattern) => Derived::Ahead(node(pattern)),
            Derived::Behind { pattern, long } => Derived::Behind {
                pattern: node(pattern),
                long,
            },
            Derived::Regex(_) => derived,
        };
        let group = |Group {
                         kind,
                         parts,
                         plain,
                         marks,
                     }| Group {
            marks,
            kind,
            parts: parts.into_iter().map(node).collect(),
            plain: plain.map(node),
        };
        Patterns {
            token_columns,
            derived: self.derived.into_iter().map(derived).collect(),
            groups: self.groups.into_iter().map(group).collect(),
            elements: self.elements.into_iter().collect(),
        }
    }
}
