//! A route: the layers that derive its facts, its ways out, and its decisions.

use super::{Ask, ElementId, Fallback, IndexId, Pattern, RelationId, RuleId};
use crate::engine::value::{Polarity, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::OnceLock;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Route {
    pub name: String,
    pub priority: Value,
    /// Each after those that it reads. One runs when its facts are first needed.
    pub layers: Vec<Layer>,
    pub checkpoints: Vec<Checkpoint>,
    /// The patterns of `~` and `matches` conditions by their number, with this route's extensions.
    pub tests: Vec<Option<PatternTest>>,
    pub decisions: Vec<Decision>,
    /// An answer with a smaller margin is only a guess.
    pub threshold: Value,
    pub fallback: Fallback,
    pub asks: Vec<Ask>,
    #[serde(skip)]
    producers: OnceLock<Vec<u32>>,
}

/// What is derived before the decisions, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Checkpoint {
    /// Leaves the route unless the relation has a row.
    Require(RelationId),
    /// Leaves the route if the relation has a row.
    Decline(RelationId),
    /// Deriving the relation may bring out a contradiction, which counts even if no decision needs the relation.
    Examine(RelationId),
}

/// Relations that are derived together: first by rules that run once, and then by the task.
#[derive(Debug, Serialize, Deserialize)]
pub struct Layer {
    pub fills: SmallVec<[RelationId; 2]>,
    pub rules: SmallVec<[RuleId; 4]>,
    pub task: Task,
    /// How many steps its longest rule has, which tells how much stack it may need.
    pub depth: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    None,
    Text(Unit),
    Match(Block),
    Polarity(Vec<Cue>),
    /// Finds the words that are unread once the relations `after` are derived.
    Unread {
        parts: Parts,
        after: Vec<RelationId>,
    },
    /// Runs each rule on the new rows of its relation, until there are none.
    Fixpoint(Vec<(RuleId, RelationId)>),
    /// Turns rows of `(earlier, later)` into the order of events.
    Order,
    /// Steps states through the story: each rule runs on the rows of its trigger, in order of time.
    States {
        handlers: Vec<(RuleId, RelationId)>,
        clock: Clock,
    },
    /// Files a belief's updates by key and time.
    Belief,
    /// Adds the rows that the model has given for an [`Ask`].
    Given,
    Weigh {
        evidence: RelationId,
    },
}

/// The spans that the tokeniser finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Paragraph,
    Sentence,
    Quote,
    Option,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parts {
    pub story: bool,
    pub question: bool,
    pub options: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    #[default]
    Text,
    Event,
}

/// Patterns that compete for the same text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Block {
    pub parts: Parts,
    /// Whether matches read their tokens, and take their polarity.
    pub reads: bool,
    pub rules: Vec<MatchRule>,
    /// The facts that its patterns take.
    pub elements: Vec<ElementId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MatchRule {
    pub pattern: Pattern,
    /// Receives `(span, polarity, match number, captures…)`.
    pub output: RelationId,
    /// For each capture, whether it is a list.
    pub captures: Vec<bool>,
    pub priority: Value,
    /// Rules with the same meaning do not tie when they capture the same.
    pub meaning: usize,
    pub wanted: Option<Polarity>,
    /// Whether a match is read only once a rule has derived a fact from it.
    pub awaits_fact: bool,
    /// Whether any rule or cue reads its matches.
    pub is_used: bool,
    pub place: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatternTest {
    pub pattern: Pattern,
    pub elements: Vec<ElementId>,
}

/// Matches of a polarity cue, and the spans at which their effect ends.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cue {
    pub matches: RelationId,
    pub scope: RelationId,
    /// Its facts by their start.
    pub scopes: IndexId,
    pub effect: Polarity,
    /// Whether the effect also covers the scope's text before the cue.
    pub throughout: bool,
}

/// A statement of a `decide` block. Its relation has one column.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    pub kind: DecisionKind,
    pub relation: RelationId,
    pub value: ValueKind,
    /// The results of the `weigh` blocks that it rests on.
    pub weighs: Vec<RelationId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecisionKind {
    Answer,
    Guess,
    Eliminate,
    Abstain(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueKind {
    Nothing,
    Number,
    Text,
    Span,
}

impl Route {
    pub fn relations(&self) -> impl Iterator<Item = RelationId> {
        self.layers
            .iter()
            .flat_map(|layer| layer.fills.iter().copied())
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.layers.iter().filter_map(|layer| {
            if let Task::Match(block) = &layer.task {
                Some(block)
            } else {
                None
            }
        })
    }

    /// The relations that receive the matches of its `extract` blocks.
    pub fn extractions(&self) -> impl Iterator<Item = RelationId> {
        self.blocks()
            .filter(|block| block.reads)
            .flat_map(|block| &block.rules)
            .map(|rule| rule.output)
    }

    pub fn rules(&self) -> impl Iterator<Item = RuleId> {
        self.layers.iter().flat_map(Layer::all_rules)
    }

    /// For each relation, the number of the layer that fills it, or else one that no layer has.
    pub(in crate::engine) fn producers(&self) -> &[u32] {
        self.producers.get_or_init(|| {
            let mut producers = vec![u32::MAX; self.relations().max().map_or(0, |last| last + 1)];
            for (number, layer) in (0..).zip(&self.layers) {
                layer
                    .fills
                    .iter()
                    .for_each(|&relation| producers[relation] = number);
            }
            producers
        })
    }
}

impl Layer {
    pub fn all_rules(&self) -> impl Iterator<Item = RuleId> {
        let repeated = match &self.task {
            Task::Fixpoint(rules)
            | Task::States {
                handlers: rules, ..
            } => rules.as_slice(),
            _ => &[],
        };
        self.rules
            .iter()
            .copied()
            .chain(repeated.iter().map(|&(rule, _)| rule))
    }
}
