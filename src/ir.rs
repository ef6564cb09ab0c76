//! The one form to which every construct lowers: the runtime's tables, and the bodies of rules as planned steps.
//! The interpreter walks it, and the code generator translates it.

use crate::engine::facts::history::Moment;
use crate::engine::functions::{Aggregate, Function};
use crate::engine::tables::{RelationId, Route, Tables};
pub use crate::engine::value::Type;
use crate::engine::value::Value;
pub use crate::syntax::ast::Comparison;
use crate::syntax::{Located, Location, Sources};
use rustc_hash::FxHashSet;

pub type VariableId = usize;

#[derive(Debug)]
pub struct Program {
    pub sources: Sources,
    pub tables: Tables,
    pub relations: Vec<Relation>,
    /// One for each of [`Tables::rules`].
    pub rules: Vec<Rule>,
    pub tests: Vec<Test>,
    /// For each module with tests, a route without conditions that derives the facts they expect.
    pub probes: Vec<Route>,
    pub mutations: Mutations,
}

/// What the rule files tell the fuzzer about their language.
#[derive(Clone, Debug, Default)]
pub struct Mutations {
    pub names: Vec<String>,
    /// Nouns for things and places.
    pub things: Vec<String>,
    pub fillers: Vec<String>,
    /// Phrases that can stand for each other.
    pub same: Vec<Vec<String>>,
    /// Words of one form that no named word set tells apart.
    pub alike: Vec<Vec<String>>,
    /// All single words of the named word sets.
    pub listed: Vec<String>,
    /// Forms that an inflection gives beside others, as "exitted" beside "exited". Some of them are no words.
    pub unsure: Vec<String>,
    /// Words that are never renamed, swapped or cancelled, in all their forms.
    pub fixed: Vec<String>,
    /// Pairs of which one turns the answer of the other around.
    pub opposites: Vec<(String, String)>,
    /// Words that deny or suspend the verb that they are put before.
    pub cancellers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    pub kind: RelationKind,
    /// Whether its first column is the span of its facts.
    pub located: bool,
    pub columns: Vec<Type>,
    pub at: Location,
    /// Whether it is defined in the files that the user named, and not in a library.
    pub own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    /// Filled by the runtime.
    Builtin,
    Derived,
    /// The matches of one pattern.
    Matches,
    State,
    Belief,
    Weigh {
        evidence: RelationId,
    },
    Evidence,
    /// Filled from the target model's replies.
    Asked,
    /// The rows of one statement, such as a decision or the conditions of a route.
    Statement,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for the value of an expression.
    pub name: String,
    pub kind: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Variable(VariableId),
    Constant(Value),
}

/// What a step does with a value that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Skip,
    Bind(VariableId),
    Check(Term),
}

/// Derives `head(values)` for each way through its steps.
#[derive(Clone, Debug)]
pub struct Rule {
    pub head: RelationId,
    pub values: Vec<Term>,
    pub steps: Steps,
    pub variables: Vec<Variable>,
    pub at: Location,
}

pub type Steps = Vec<Located<Step>>;

#[derive(Clone, Debug)]
pub enum Step {
    Scan {
        relation: RelationId,
        access: Access,
        columns: Vec<Slot>,
    },
    Call {
        function: Function,
        arguments: Vec<Term>,
        result: Slot,
    },
    Assign(VariableId, Term),
    Compare(Term, Comparison, Term),
    Within(Term, Term),
    Each {
        list: Term,
        item: Slot,
    },
    /// Tries a pattern of [`Automata::tests`](crate::engine::tables::Automata::tests) on a span.
    Matches {
        span: Term,
        test: usize,
        whole: bool,
    },
    /// Reads a state or, with a chain, a belief. Keys that are not all checked are enumerated.
    Read {
        relation: RelationId,
        chain: Option<Term>,
        keys: Vec<Slot>,
        moment: Moment<Term>,
        value: Slot,
    },
    Not(Steps),
    Any(Vec<Steps>),
    Aggregate {
        aggregate: Aggregate,
        values: Vec<Term>,
        steps: Steps,
        result: Slot,
    },
}

/// Which rows a scan visits.
#[derive(Clone, Debug)]
pub enum Access {
    All,
    /// The rows that the runtime hands to the rule: the new ones of a fixpoint, or the trigger of a state.
    Fresh,
    /// By the index on the columns whose bits are set.
    Keyed(u32, Vec<Term>),
    /// The facts that start in a span.
    Inside(Term),
    /// The facts that may contain a span.
    Around(Term),
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: Located<String>,
    pub story: String,
    pub question: String,
    pub options: Vec<String>,
    pub expectations: Vec<Located<Expectation>>,
    /// Its number in [`Program::probes`].
    pub probe: usize,
}

#[derive(Clone, Debug)]
pub enum Expectation {
    Answer(String),
    /// With a part of the reason.
    Abstention(String),
    /// The relation has a row.
    Fact(RelationId),
}

impl Program {
    /// The relations that hold the matches of `ignore` rules in `extract` blocks.
    pub fn ignoring(&self) -> FxHashSet<RelationId> {
        let deriving = self.tables.rules.iter().filter(|rule| self.tables.widths[rule.head] > 0);
        let used: FxHashSet<_> = deriving.flat_map(|rule| &rule.needs).collect();
        self.tables.routes.iter().flat_map(Route::extractions).filter(|output| !used.contains(output)).collect()
    }
}

impl Comparison {
    #[inline]
    pub fn holds(self, left: Value, right: Value) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}

impl Slot {
    pub fn checked(self) -> Option<Term> {
        if let Self::Check(term) = self { Some(term) } else { None }
    }
}

impl Step {
    /// The slots that it fills or checks.
    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Scan { columns, .. } => columns.clone(),
            Self::Read { keys, value, .. } => [keys.as_slice(), &[*value]].concat(),
            Self::Call { result, .. } | Self::Each { item: result, .. } | Self::Aggregate { result, .. } => {
                vec![*result]
            }
            Self::Assign(variable, _) => vec![Slot::Bind(*variable)],
            Self::Compare(..) | Self::Within(..) | Self::Matches { .. } | Self::Not(_) | Self::Any(_) => Vec::new(),
        }
    }

    /// The bodies inside it.
    pub fn inner(&self) -> &[Steps] {
        match self {
            Self::Not(steps) | Self::Aggregate { steps, .. } => std::slice::from_ref(steps),
            Self::Any(branches) => branches,
            _ => &[],
        }
    }
}

/// Calls `visit` on each step, inner ones too.
pub fn walk<'a>(steps: &'a Steps, visit: &mut impl FnMut(&'a Located<Step>)) {
    for step in steps {
        visit(step);
        step.inner().iter().for_each(|inner| walk(inner, visit));
    }
}

impl Term {
    pub fn variable(self) -> Option<VariableId> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }
}
