//! The one form to which every construct lowers: the engine's tables, and the bodies of rules as planned steps.
//! The interpreter walks it, and the code generator translates it.

use crate::engine::tables::{IndexId, RelationId, Route, Tables};
pub use crate::engine::value::Type;
use crate::engine::value::Value;
use crate::engine::{Aggregate, Function, Moment, Order};
pub use crate::syntax::ast::Comparison;
use crate::syntax::{Located, Location, Sources};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub type VariableId = usize;

#[derive(Debug, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// Words after which no verb stands.
    pub determiners: Vec<String>,
    /// Sorted. Unless there are none, only these are taken for verbs in a `mark`.
    pub verbs: Vec<String>,
    /// Words that can stand before any verb, and change nothing that is asked about.
    pub adverbs: Vec<String>,
    /// Sentences in which something happens that concerns nobody.
    pub events: Vec<String>,
    /// Two forms of one question, with `{names}` for what they share.
    pub rewordings: Vec<(String, String)>,
    /// Words of a question's premise, each with its denial.
    pub denials: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub kind: RelationKind,
    /// Whether its first column is the span of its facts.
    pub located: bool,
    pub columns: Vec<Type>,
    pub at: Location,
    /// Whether it is defined in the files that the user named, and not in a library.
    pub own: bool,
    /// Whether other modules can add rules to it, which then hold for their routes alone.
    pub open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelationKind {
    /// Filled by the engine.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Empty for the value of an expression.
    pub name: String,
    pub kind: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Term {
    Variable(VariableId),
    Constant(Value),
}

/// What a step does with a value that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    Skip,
    Bind(VariableId),
    Check(Term),
}

/// Derives `head(values)` for each way through its steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub head: RelationId,
    pub values: Vec<Term>,
    /// The number of the match that each derived row makes read.
    pub confirms: Option<Term>,
    pub steps: Steps,
    /// The steps before they were optimised, if that has changed them.
    pub as_written: Option<Steps>,
    pub variables: Vec<Variable>,
    pub at: Location,
}

pub type Steps = Vec<Located<Step>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Tries a pattern of [`Route::tests`] on a span.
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
        /// In place of the value, it gives the list of uncertain events on which that turns.
        doubts: bool,
    },
    Not(Steps),
    Any(Vec<Steps>),
    Aggregate {
        aggregate: Aggregate,
        values: Vec<Term>,
        steps: Steps,
        result: Slot,
        /// So many distinct rows settle what follows.
        enough: Option<usize>,
    },
    /// Whether a relation has so few rows that no short cut is worth trying.
    IsSmall(RelationId),
    /// Whether any value of a state or a belief may be in doubt.
    HasDoubts(RelationId),
    /// The first way through the steps.
    Once {
        steps: Steps,
        memo: Option<Memo>,
    },
}

/// Lets the outcome of some steps be remembered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    /// A number of its own, and all the values that they read.
    pub inputs: Vec<Term>,
    /// The value that they give to later steps.
    pub output: Option<VariableId>,
}

/// Which rows a scan visits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    All,
    /// The rows that the engine hands to the rule: the new ones of a fixpoint, or the trigger of a state.
    Fresh,
    Keyed {
        index: IndexId,
        key: Vec<Term>,
    },
    /// The facts that start in a span, in text order.
    Inside {
        index: IndexId,
        span: Term,
    },
    /// The facts that may contain a span, in text order.
    Around {
        index: IndexId,
        span: Term,
    },
    /// The facts of a key whose place lies between two numbers.
    Placed {
        index: IndexId,
        key: Vec<Term>,
        between: [Term; 2],
        order: Order,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub name: Located<String>,
    pub story: String,
    pub question: String,
    pub options: Vec<String>,
    pub expectations: Vec<Located<Expectation>>,
    /// Its number in [`Program::probes`].
    pub probe: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
        let deriving = self
            .tables
            .rules
            .iter()
            .filter(|rule| self.tables.widths[rule.head] > 0);
        let used: FxHashSet<_> = deriving.flat_map(|rule| &rule.needs).collect();
        self.tables
            .routes
            .iter()
            .flat_map(Route::extractions)
            .filter(|output| !used.contains(output))
            .collect()
    }
}

impl Rule {
    pub fn written_steps(&self) -> &Steps {
        self.as_written.as_ref().unwrap_or(&self.steps)
    }

    /// Only that can bring out a contradiction.
    pub fn reads_belief(&self) -> bool {
        self.steps
            .iter()
            .any(|step| step.contains(&|step| matches!(step, Step::Read { chain: Some(_), .. })))
    }
}

impl Comparison {
    /// With its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Equal | Self::Unequal => self,
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
        }
    }
}

impl Slot {
    pub fn term(self) -> Option<Term> {
        if let Self::Bind(variable) = self {
            Some(Term::Variable(variable))
        } else {
            self.checked()
        }
    }

    pub fn checked(self) -> Option<Term> {
        if let Self::Check(term) = self {
            Some(term)
        } else {
            None
        }
    }
}

impl Step {
    /// The slots that it fills or checks.
    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Scan { columns, .. } => columns.clone(),
            Self::Read { keys, value, .. } => [keys.as_slice(), &[*value]].concat(),
            Self::Call { result, .. }
            | Self::Each { item: result, .. }
            | Self::Aggregate { result, .. } => {
                vec![*result]
            }
            Self::Assign(variable, _) => vec![Slot::Bind(*variable)],
            Self::Once { memo, .. } => memo
                .iter()
                .flat_map(|memo| memo.output)
                .map(Slot::Bind)
                .collect(),
            Self::Compare(..)
            | Self::Within(..)
            | Self::Matches { .. }
            | Self::Not(_)
            | Self::Any(_)
            | Self::IsSmall(_)
            | Self::HasDoubts(_) => Vec::new(),
        }
    }

    pub fn slots_mut(&mut self) -> Vec<&mut Slot> {
        match self {
            Self::Scan { columns, .. } => columns.iter_mut().collect(),
            Self::Read { keys, value, .. } => keys.iter_mut().chain([value]).collect(),
            Self::Call { result, .. }
            | Self::Each { item: result, .. }
            | Self::Aggregate { result, .. } => {
                vec![result]
            }
            _ => Vec::new(),
        }
    }

    /// The variables to which it gives a value.
    pub fn binds(&self) -> Vec<VariableId> {
        self.slots()
            .into_iter()
            .filter_map(|slot| {
                if let Slot::Bind(variable) = slot {
                    Some(variable)
                } else {
                    None
                }
            })
            .collect()
    }

    /// Those that it mentions outside its slots, and all of the steps inside it. A scan can find its rows in other
    /// ways, so its access does not count.
    pub fn inputs(&self) -> BTreeSet<VariableId> {
        let terms = match *self {
            Self::Call {
                arguments: ref values,
                ..
            }
            | Self::Aggregate { ref values, .. } => values.clone(),
            Self::Assign(_, term)
            | Self::Each { list: term, .. }
            | Self::Matches { span: term, .. } => vec![term],
            Self::Compare(left, _, right) | Self::Within(left, right) => vec![left, right],
            Self::Read { chain, moment, .. } => chain.into_iter().chain(moment.event()).collect(),
            Self::Scan { .. }
            | Self::Not(_)
            | Self::Any(_)
            | Self::Once { .. }
            | Self::IsSmall(_)
            | Self::HasDoubts(_) => Vec::new(),
        };
        let inner = self
            .inner()
            .iter()
            .flatten()
            .flat_map(|step| step.variables());
        terms
            .into_iter()
            .filter_map(Term::variable)
            .chain(inner)
            .collect()
    }

    /// All that it or the steps inside it mention.
    pub fn variables(&self) -> BTreeSet<VariableId> {
        let mut terms: Vec<_> = self.slots().into_iter().filter_map(Slot::term).collect();
        match *self {
            Self::Scan {
                access: Access::Inside { span, .. } | Access::Around { span, .. },
                ..
            } => terms.push(span),
            Self::Scan {
                access: Access::Placed { between, .. },
                ..
            } => terms.extend(between),
            _ => {}
        }
        terms
            .into_iter()
            .filter_map(Term::variable)
            .chain(self.inputs())
            .collect()
    }

    /// Puts a term in the place of another wherever that is read. The step must be as it was planned.
    pub fn replace(&mut self, old: Term, new: Term) {
        let replace = |term: &mut Term| *term = if *term == old { new } else { *term };
        match self {
            Self::Scan {
                access: Access::Keyed { key: terms, .. },
                ..
            }
            | Self::Call {
                arguments: terms, ..
            }
            | Self::Aggregate { values: terms, .. } => terms.iter_mut().for_each(replace),
            Self::Scan {
                access: Access::Inside { span: term, .. } | Access::Around { span: term, .. },
                ..
            }
            | Self::Assign(_, term)
            | Self::Each { list: term, .. }
            | Self::Matches { span: term, .. } => replace(term),
            Self::Compare(left, _, right) | Self::Within(left, right) => {
                [left, right].into_iter().for_each(replace)
            }
            Self::Read { chain, moment, .. } => {
                chain.iter_mut().for_each(replace);
                *moment = moment.map(|event| if event == old { new } else { event });
            }
            _ => {}
        }
        self.slots_mut()
            .into_iter()
            .filter(|slot| **slot == Slot::Check(old))
            .for_each(|slot| *slot = Slot::Check(new));
        self.inner_mut()
            .iter_mut()
            .flatten()
            .for_each(|step| step.node.replace(old, new));
    }

    /// Whether it can hold in several ways.
    pub fn is_loop(&self) -> bool {
        match self {
            Self::Read { keys, .. } => keys.iter().any(|key| key.checked().is_none()),
            _ => matches!(self, Self::Scan { .. } | Self::Each { .. }),
        }
    }

    /// Whether it can make the item an error.
    pub fn may_overflow(&self) -> bool {
        use Function::{Add, Divide, Multiply, Subtract};
        self.contains(&|step| {
            matches!(
                step,
                Self::Call {
                    function: Add | Subtract | Multiply | Divide,
                    ..
                } | Self::Aggregate {
                    aggregate: Aggregate::Sum,
                    ..
                }
            )
        })
    }

    /// Whether it is such a step, or has one inside.
    fn contains(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || self
                .inner()
                .iter()
                .flatten()
                .any(|step| step.contains(is_wanted))
    }

    pub fn inner_mut(&mut self) -> &mut [Steps] {
        match self {
            Self::Not(steps) | Self::Aggregate { steps, .. } | Self::Once { steps, .. } => {
                std::slice::from_mut(steps)
            }
            Self::Any(branches) => branches,
            _ => &mut [],
        }
    }

    /// The bodies inside it.
    pub fn inner(&self) -> &[Steps] {
        match self {
            Self::Not(steps) | Self::Aggregate { steps, .. } | Self::Once { steps, .. } => {
                std::slice::from_ref(steps)
            }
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
        if let Self::Variable(variable) = self {
            Some(variable)
        } else {
            None
        }
    }
}
