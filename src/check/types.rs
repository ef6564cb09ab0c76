//! Infers types by unification. No rule file states one.

use super::Checker;
use crate::ir::Type;
use crate::syntax::{Code, Diagnostic, Location, limits};

pub type TypeId = usize;

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Unknown,
    Same(TypeId),
    Number,
    Text,
    Span,
    List(TypeId),
}

pub const NUMBER: TypeId = 0;
pub const TEXT: TypeId = 1;
pub const SPAN: TypeId = 2;

pub struct Types {
    nodes: Vec<Node>,
    /// For each variable of each rule, in order.
    pub of_variables: Vec<TypeId>,
}

impl Default for Types {
    fn default() -> Self {
        Self {
            nodes: vec![Node::Number, Node::Text, Node::Span],
            of_variables: Vec::new(),
        }
    }
}

impl Types {
    pub fn unknown(&mut self) -> TypeId {
        self.nodes.push(Node::Unknown);
        self.nodes.len() - 1
    }

    pub fn list(&mut self, item: TypeId) -> TypeId {
        self.nodes.push(Node::List(item));
        self.nodes.len() - 1
    }

    fn root(&mut self, mut id: TypeId) -> TypeId {
        while let Node::Same(other) = self.nodes[id] {
            if let Node::Same(further) = self.nodes[other] {
                self.nodes[id] = Node::Same(further);
            }
            id = other;
        }
        id
    }

    /// How many lists deep a type is, and what is innermost.
    fn innermost(&mut self, id: TypeId) -> (usize, TypeId) {
        let (mut depth, mut id) = (0, self.root(id));
        while let Node::List(item) = self.nodes[id] {
            (depth, id) = (depth + 1, self.root(item));
        }
        (depth, id)
    }

    pub fn unify(&mut self, mut a: TypeId, mut b: TypeId) -> bool {
        loop {
            (a, b) = (self.root(a), self.root(b));
            match (self.nodes[a], self.nodes[b]) {
                _ if a == b => return true,
                (Node::List(first), Node::List(second)) => (a, b) = (first, second),
                (Node::Unknown, _) => {
                    let (depth, innermost) = self.innermost(b);
                    let fits = innermost != a && depth <= limits::NESTING;
                    self.nodes[a] = if fits { Node::Same(b) } else { Node::Unknown };
                    return fits;
                }
                (_, Node::Unknown) => (a, b) = (b, a),
                _ => return false,
            }
        }
    }

    /// A type that nothing has fixed holds no value, so any will do.
    pub fn settled(&mut self, id: TypeId) -> Type {
        let (depth, innermost) = self.innermost(id);
        let simple = match self.nodes[innermost] {
            Node::Text => Type::Text,
            Node::Span => Type::Span,
            _ => Type::Number,
        };
        (0..depth.min(limits::NESTING)).fold(simple, |item, _| Type::List(Box::new(item)))
    }

    fn describe(&mut self, id: TypeId) -> String {
        let (depth, innermost) = self.innermost(id);
        let simple = match self.nodes[innermost] {
            Node::Number => "number",
            Node::Text => "text",
            Node::Span => "span",
            _ => "value",
        };
        if depth == 0 {
            format!("a {simple}")
        } else {
            format!("a list of {}{simple}s", "lists of ".repeat(depth - 1))
        }
    }
}

impl Checker<'_> {
    /// `origin` is the definition that asks for the type, if there is one.
    pub(super) fn expect(
        &mut self,
        found: TypeId,
        wanted: TypeId,
        at: Location,
        origin: Option<Location>,
    ) {
        if self.types.unify(found, wanted) {
            return;
        }
        let (found, wanted) = (self.types.describe(found), self.types.describe(wanted));
        let help = match (found.as_str(), wanted.as_str()) {
            ("a span", "a text") => "`key(span)` gives the text under which a span is compared",
            ("a list of spans", "a list of texts") => {
                "`keys(spans)` gives the texts under which spans are compared"
            }
            _ if found.starts_with("a list") => "`each(list)` stands for each item of a list",
            _ => "a variable, and a column of a relation, has one type wherever it is used",
        };
        let fault = Diagnostic::new(
            Code::Type,
            at,
            format!("expected {wanted}, found {found}"),
            help,
        );
        let origin = origin.filter(|origin| *origin != Location::default());
        self.out.diagnostics.push(
            origin
                .into_iter()
                .fold(fault, |fault, origin| fault.related(origin, "defined here")),
        );
    }

    pub(super) fn settle_types(&mut self) {
        for (relation, columns) in self.out.relations.iter_mut().zip(&self.columns) {
            relation.columns = columns
                .iter()
                .map(|&column| self.types.settled(column))
                .collect();
        }
        let variables = self
            .out
            .rules
            .iter_mut()
            .flat_map(|rule| &mut rule.variables);
        for (variable, id) in variables.zip(std::mem::take(&mut self.types.of_variables)) {
            variable.node.kind = self.types.settled(id);
        }
        for (id, at) in std::mem::take(&mut self.ordered) {
            if !matches!(self.types.settled(id), Type::Number | Type::Span) {
                let message = format!("{} has no order", self.types.describe(id));
                self.report(
                    Code::Type,
                    at,
                    message,
                    "only numbers and spans are ordered",
                );
            }
        }
        for (relation, at) in std::mem::take(&mut self.decided) {
            if matches!(self.out.relations[relation].columns[0], Type::List(_)) {
                self.report(
                    Code::Type,
                    at,
                    "a decision cannot be about a list",
                    "`each(list)` stands for each item",
                );
            }
        }
    }
}
