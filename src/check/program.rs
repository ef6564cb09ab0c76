//! What the checker hands to the lowering: names are resolved, and conditions are goals in the order of the source.

use super::budget::Budget;
use super::modules::ModuleId;
use crate::engine::tables::{Ask, Clock, ColumnId, DecisionKind, Fallback, Parts, RelationId};
use crate::engine::text::split_words;
use crate::engine::value::{Polarity, Value};
use crate::engine::{Aggregate, Function, Moment};
use crate::ir::{Comparison, Mutations, Relation, Term, Test, Variable, VariableId};
use crate::syntax::{Diagnostic, Located, Location};
use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeSet;

pub type Interned<T> = IndexSet<T, FxBuildHasher>;
/// Folded words.
pub type Phrase = Vec<String>;

#[derive(Default)]
pub struct Checked {
    pub diagnostics: Vec<Diagnostic>,
    /// Each use of a name, with its definition.
    pub references: Vec<(Location, Location)>,
    /// For each module, the definitions of the names that it can use, its own first.
    pub names: Vec<Vec<Location>>,
    /// For each module, those of the names that it gives to its importers.
    pub exports: Vec<Vec<Location>>,
    pub modules: Vec<ModuleRules>,
    pub relations: Vec<Relation>,
    pub rules: Vec<Rule>,
    pub clocks: FxHashMap<RelationId, Clock>,
    pub asks: Vec<Ask>,
    pub weights: Vec<crate::engine::tables::FittedWeight>,
    /// Lowering adds the words that need inflecting.
    pub mutations: Mutations,
    pub fixed_words: Vec<Words>,
    pub verb_words: Vec<Words>,
    pub blocks: Vec<Block>,
    /// The patterns of `~` and `matches` conditions.
    pub pattern_tests: Vec<Located<Pattern>>,
    /// By the number of the named pattern.
    pub open_patterns: FxHashMap<usize, Located<Pattern>>,
    pub word_sets: Vec<WordSet>,
    pub literals: Interned<Vec<String>>,
    pub inflections: Vec<Inflection>,
    pub regexes: Interned<String>,
    /// Lowering goes on with what checking has left.
    pub budget: Budget,
    /// The keys of the text constants. Their numbers are their values.
    pub texts: Interned<String>,
    /// How the rules first wrote each of those.
    pub spellings: IndexMap<usize, String>,
    pub tokens: Tokens,
    pub uses_lemmas: bool,
}

/// What a module brings to each route that uses it.
#[derive(Default)]
pub struct ModuleRules {
    /// That of its file.
    pub name: String,
    pub route: Option<Route>,
    pub word_extensions: Vec<(usize, Words)>,
    pub pattern_extensions: Vec<(usize, Pattern)>,
    pub declines: Vec<RelationId>,
    /// Each with its relation, and whether it is about a value.
    pub decisions: Vec<(DecisionKind, RelationId, bool)>,
    pub threshold: Option<Value>,
    pub fallback: Option<Fallback>,
    pub tests: Vec<Test>,
}

pub struct Route {
    pub name: Located<String>,
    pub priority: Value,
    pub gate: RelationId,
}

/// The settings of all `tokens` blocks. Text is split before it is routed, so they hold for every route.
#[derive(Default)]
pub struct Tokens {
    /// In the order of the lexicon's first traits.
    pub sets: [Vec<Words>; 5],
    pub contractions: IndexMap<String, Located<Phrase>>,
    /// Keys, each with the key that stands for it.
    pub synonyms: IndexMap<String, Located<String>>,
    pub stemmer: Option<Located<String>>,
    /// The inflection that `lemma` undoes.
    pub lemmas: Option<Located<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Words {
    Literals(usize),
    Set(usize),
    Union(Vec<Words>),
    /// The forms of the entries as they were written, whatever inflection their own sets have.
    Inflected(usize, Box<Words>),
}

pub struct WordSet {
    pub open: bool,
    pub inflection: Option<usize>,
    pub body: Words,
    pub at: Location,
}

pub enum Inflection {
    Union(Vec<Located<usize>>),
    Rewrites {
        at_end: bool,
        rewrites: Vec<(Selector, Vec<String>)>,
    },
}

pub enum Selector {
    Word(String),
    Regex(Regex),
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Words(Words),
    Shape(ColumnId),
    Regex(usize),
    Fact {
        relation: RelationId,
        constants: Vec<(usize, Value)>,
        captures: Vec<(usize, u16)>,
    },
    Open(usize),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Repeat {
        body: Box<Pattern>,
        optional: bool,
        many: bool,
        at: Location,
    },
    Capture(u16, Box<Pattern>),
    Gap,
    Look {
        body: Box<Pattern>,
        behind: bool,
        wanted: bool,
    },
    At(ColumnId),
}

impl Pattern {
    pub fn children(&self) -> &[Pattern] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat { body, .. } | Self::Capture(_, body) | Self::Look { body, .. } => {
                std::slice::from_ref(body)
            }
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Mark,
    Extract,
    Cues,
}

pub struct Block {
    pub module: ModuleId,
    pub kind: BlockKind,
    pub parts: Parts,
    pub rules: Vec<PatternRule>,
}

pub struct PatternRule {
    pub pattern: Located<Pattern>,
    pub output: RelationId,
    /// For each capture, whether it is a list.
    pub captures: Vec<bool>,
    pub priority: Value,
    /// Rules that derive the same from the same captures have equal meanings. That of `ignore` is empty.
    pub meaning: String,
    pub wanted: Option<Polarity>,
    pub awaits_fact: bool,
    /// The effect of a cue, whether it holds throughout, and the relation of its scopes.
    pub cue: Option<(Polarity, bool, RelationId)>,
}

#[derive(Clone)]
pub struct Rule {
    pub module: ModuleId,
    pub head: RelationId,
    pub values: Vec<Located<Term>>,
    pub goals: Goals,
    pub variables: Vec<Located<Variable>>,
    /// The goal that a handler of a state is run for.
    pub trigger: Option<usize>,
    /// Whether the last value is the number of the match that the rule makes read.
    pub confirms: bool,
    pub at: Location,
}

pub type Goals = Vec<Located<Goal>>;

#[derive(Clone, Debug)]
pub enum Goal {
    Scan(RelationId, Vec<Term>),
    Call(Function, Vec<Term>, Term),
    Compare(Term, Comparison, Term),
    Within(Term, Term),
    Each {
        list: Term,
        item: Term,
    },
    Matches {
        span: Term,
        test: usize,
        whole: bool,
    },
    Read {
        relation: RelationId,
        chain: Option<Term>,
        keys: Vec<Term>,
        moment: Moment<Term>,
        value: Term,
        doubts: bool,
    },
    Not(Inner),
    Any(Vec<Inner>),
    Aggregate {
        aggregate: Aggregate,
        inner: Inner,
        result: Term,
    },
}

/// Goals with variables of their own.
#[derive(Clone, Debug)]
pub struct Inner {
    pub goals: Goals,
    /// What an aggregate folds.
    pub values: Vec<Term>,
    /// Variables with smaller ids belong to the rule around it.
    pub first_variable: VariableId,
}

impl Goal {
    pub fn inner(&self) -> &[Inner] {
        match self {
            Self::Not(inner) | Self::Aggregate { inner, .. } => std::slice::from_ref(inner),
            Self::Any(branches) => branches,
            _ => &[],
        }
    }

    /// The terms that must have a value before it runs, and those that it can give one.
    pub fn terms(&self) -> (Vec<Term>, Vec<Term>) {
        let outer = || self.inner().iter().flat_map(Inner::outer_terms).collect();
        match self {
            Self::Scan(_, terms) => (Vec::new(), terms.clone()),
            Self::Call(_, arguments, result) => (arguments.clone(), vec![*result]),
            Self::Compare(left, _, right) | Self::Within(left, right) => {
                (vec![*left, *right], Vec::new())
            }
            Self::Each { list, item } => (vec![*list], vec![*item]),
            Self::Matches { span, .. } => (vec![*span], Vec::new()),
            Self::Read {
                chain,
                keys,
                moment,
                value,
                ..
            } => (
                chain.iter().copied().chain(moment.event()).collect(),
                [keys.as_slice(), &[*value]].concat(),
            ),
            Self::Not(_) | Self::Any(_) => (outer(), Vec::new()),
            Self::Aggregate { result, .. } => (outer(), vec![*result]),
        }
    }
}

impl Inner {
    fn outer_terms(&self) -> Vec<Term> {
        let terms = self
            .goals
            .iter()
            .flat_map(|goal| <[Vec<Term>; 2]>::from(goal.terms()))
            .flatten();
        let outer = |term: &Term| matches!(*term, Term::Variable(variable) if variable < self.first_variable);
        terms
            .chain(self.values.iter().copied())
            .filter(outer)
            .collect()
    }
}

/// Lists of literals, each with the inflection that applies to it. Equal sets have equal leaves.
pub type Leaves = BTreeSet<(usize, Option<usize>)>;

impl Checked {
    /// `extensions` adds to open sets.
    pub fn leaves(&self, words: &Words, extensions: &[&(usize, Words)]) -> Leaves {
        let (mut leaves, mut entered) = (Leaves::new(), BTreeSet::new());
        let mut pending = vec![(words, None)];
        while let Some((words, inflection)) = pending.pop() {
            match words {
                Words::Literals(literals) => _ = leaves.insert((*literals, inflection)),
                Words::Union(parts) => pending.extend(parts.iter().map(|part| (part, inflection))),
                Words::Inflected(own, inner) => pending.push((inner, inflection.or(Some(*own)))),
                Words::Set(set) if entered.insert((*set, inflection)) => {
                    let inflection = inflection.or(self.word_sets[*set].inflection);
                    let added = extensions
                        .iter()
                        .filter(|(extended, _)| extended == set)
                        .map(|(_, words)| words);
                    pending.extend(
                        added
                            .chain([&self.word_sets[*set].body])
                            .map(|words| (words, inflection)),
                    );
                }
                Words::Set(_) => {}
            }
        }
        leaves
    }

    /// The words that the tokeniser would make of a literal.
    pub fn phrase(&self, literal: &str) -> Phrase {
        let split = |word: String| {
            let endings = self
                .tokens
                .contractions
                .iter()
                .filter(|(ending, _)| word.contains('\'') && word.ends_with(*ending));
            let Some((ending, words)) = endings.max_by_key(|(ending, _)| ending.len()) else {
                return vec![word];
            };
            let stem =
                Some(word[..word.len() - ending.len()].to_owned()).filter(|stem| !stem.is_empty());
            stem.into_iter().chain(words.iter().cloned()).collect()
        };
        split_words(literal).into_iter().flat_map(split).collect()
    }

    /// The literals of a set as they were written, without inflection.
    pub fn entries(&self, words: &Words) -> impl Iterator<Item = &String> + use<'_> {
        self.leaves(words, &[])
            .into_iter()
            .flat_map(|(literals, _)| &self.literals[literals])
    }
}
