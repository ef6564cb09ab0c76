//! The part of a compiled program that is data: words, automata, and the order in which layers run.
//! The other part is the bodies of the rules, which a [`Backend`](super::layers::Backend) runs.

use super::value::{Polarity, Type, Value};

pub type WordId = u32;
pub type SetId = u32;
pub type RelationId = usize;
pub type RuleId = usize;
/// A position in [`Automata::code`].
pub type State = u32;

#[derive(Debug, Default)]
pub struct Tables {
    pub lexicon: Lexicon,
    /// How many columns each relation has.
    pub widths: Vec<usize>,
    pub rules: Vec<RuleShape>,
    /// Highest priority first.
    pub routes: Vec<Route>,
}

/// Every word and text that the rules mention, inflections included.
#[derive(Debug, Default)]
pub struct Lexicon {
    pub words: Vec<String>,
    /// Words that are in the same sets share a class, unless they start a phrase. Class 0 is in none.
    pub classes: Vec<u32>,
    /// One bit for each class and set, `stride` cells a class.
    pub membership: Vec<u64>,
    pub stride: usize,
    /// For each set, its entries of several words, sorted.
    pub phrases: Vec<Vec<Vec<WordId>>>,
    pub regexes: Vec<String>,
    /// Word endings and the words that they stand for, longest ending first.
    pub contractions: Vec<(String, Vec<WordId>)>,
    /// Keys, each with the key that stands for it.
    pub synonyms: Vec<(WordId, WordId)>,
    pub stemmer: Option<String>,
    /// How the rules wrote the constants whose keys look different.
    pub spellings: Vec<(WordId, String)>,
}

impl Lexicon {
    /// The sets that `tokens` blocks fill come first.
    pub const ABBREVIATIONS: SetId = 0;
    pub const ARTICLES: SetId = 1;
    pub const STOPWORDS: SetId = 2;
    pub const UNFINISHED: SetId = 3;

    #[inline]
    pub fn holds(&self, set: SetId, class: u32) -> bool {
        self.membership[class as usize * self.stride + set as usize / 64] >> (set % 64) & 1 != 0
    }
}

/// What the runtime must know about a rule to run it.
#[derive(Debug)]
pub struct RuleShape {
    pub head: RelationId,
    /// Relations that the body reads positively: while one is empty, the rule derives nothing.
    pub needs: Vec<RelationId>,
    pub indexes: Vec<(RelationId, Index)>,
    /// Whether each derived row ends in the number of the match that it makes read.
    pub confirms: bool,
    /// Its file and line.
    pub place: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// By the columns whose bits are set.
    Columns(u32),
    Spans,
}

#[derive(Debug, Default)]
pub struct Route {
    pub name: String,
    pub priority: Value,
    pub automata: Automata,
    pub relations: Vec<RelationId>,
    pub layers: Vec<Layer>,
    pub decisions: Vec<Decision>,
    /// An answer with a smaller margin is only a guess.
    pub threshold: Value,
    pub fallback: Fallback,
    pub asks: Vec<Ask>,
}

/// How the target model is prompted.
#[derive(Clone, Debug, Default)]
pub struct Fallback {
    pub system: Option<String>,
    /// A template.
    pub prompt: Option<String>,
    /// Earlier turns of the user and the model.
    pub examples: Vec<(String, String)>,
    pub shown: Vec<Shown>,
    pub reasoning: bool,
    pub max_tokens: Option<u64>,
    pub samples: u64,
    pub temperature: Option<Value>,
}

/// A relation whose facts a prompt is given.
#[derive(Clone, Debug)]
pub struct Shown {
    pub name: String,
    pub relation: RelationId,
    pub columns: Vec<Type>,
    pub first_column: usize,
}

/// A question to the model for each row of `requests`. The keys and the reply's fields become a row of `result`.
#[derive(Clone, Debug)]
pub struct Ask {
    pub requests: RelationId,
    pub result: RelationId,
    pub keys: Vec<(String, Type)>,
    pub fields: Vec<Field>,
    pub settings: Fallback,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Rows of `(keys…, choice)`.
    pub choices: RelationId,
    pub kind: Type,
}

/// One stage of a route. Each reads only what the layers before it have finished.
#[derive(Debug)]
pub enum Layer {
    /// Leaves the route unless the relation has a row.
    Require(RelationId),
    /// Leaves the route if the relation has a row.
    Decline(RelationId),
    Text(RelationId, Unit),
    Match(Block),
    /// Makes a relation usable as an element of patterns.
    Publish(RelationId),
    Polarity(Vec<Cue>),
    Unread(RelationId, Parts),
    Rules(Vec<RuleId>),
    /// Runs each rule on the new rows of its relation, until there are none.
    Fixpoint(Vec<(RuleId, RelationId)>),
    /// Turns rows of `(earlier, later)` into the order of events.
    Order(RelationId),
    /// Steps states through the story: each rule runs on the rows of its trigger, in order of time.
    States {
        handlers: Vec<(RuleId, RelationId)>,
        clock: Clock,
    },
    /// Files a belief's updates by key and time.
    Belief(RelationId),
    /// Adds the rows that the model has given for an [`Ask`].
    Given(RelationId),
    Weigh {
        evidence: RelationId,
        result: RelationId,
    },
}

/// The spans that the tokeniser finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Paragraph,
    Sentence,
    Quote,
    Option,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub story: bool,
    pub question: bool,
    pub options: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clock {
    #[default]
    Text,
    Event,
}

/// Patterns that compete for the same text.
#[derive(Debug)]
pub struct Block {
    pub parts: Parts,
    /// Whether matches read their tokens, and take their polarity.
    pub reads: bool,
    pub rules: Vec<MatchRule>,
}

#[derive(Debug)]
pub struct MatchRule {
    pub entry: State,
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
    pub place: String,
}

/// The mark on tokens at which a fact of the relation may start. Relations share bits, which only costs a lookup.
pub const fn relation_mark(relation: RelationId) -> u64 {
    1 << (8 + relation % 56)
}

#[derive(Debug, Default)]
pub struct Automata {
    /// Unique within the program.
    pub number: usize,
    pub code: Vec<Instruction>,
    pub elements: Vec<FactElement>,
    /// The entries of the patterns of `~` and `matches` conditions, by their number.
    pub tests: Vec<State>,
}

/// A state of a nondeterministic automaton over tokens. Unless it says otherwise, it goes on to the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Word(SetId),
    /// A word of `set`, or one of its phrases, which start with a word of `heads`.
    Phrase {
        set: SetId,
        heads: SetId,
    },
    /// Consumes nothing, and fails before a word of the set.
    NotWord(SetId),
    /// A token with one of these shape bits.
    Shape(u8),
    Regex(u32),
    /// A fact of [`Automata::elements`].
    Fact(u32),
    /// Captures a column of the fact that was just matched.
    Bind {
        relation: u32,
        column: u16,
        capture: u16,
    },
    Open(u16),
    Close(u16),
    /// Prefers the next state, and tries the given one later.
    Fork(State),
    Jump(State),
    Ahead {
        entry: State,
        wanted: bool,
    },
    /// Looks for a match that ends here and is at most `reach` tokens long.
    Behind {
        entry: State,
        reach: u16,
        wanted: bool,
    },
    At(Anchor),
    Accept,
}

/// The capture that holds a match's gaps.
pub const GAP: u16 = 0x7ffe;
/// The capture that holds a match's marked head.
pub const HEAD: u16 = 0x7fff;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    SentenceStart,
    SentenceEnd,
    LineStart,
}

#[derive(Debug)]
pub struct FactElement {
    pub relation: RelationId,
    pub constants: Vec<(usize, Value)>,
    /// The columns that are captured. Facts on one span that differ in them are ambiguous, and do not match.
    pub bound: Vec<usize>,
}

/// Matches of a polarity cue, and the spans at which their effect ends.
#[derive(Debug)]
pub struct Cue {
    pub matches: RelationId,
    pub scope: RelationId,
    pub effect: Polarity,
    /// Whether the effect also covers the scope's text before the cue.
    pub throughout: bool,
}

/// A statement of a `decide` block. Its relation has one column.
#[derive(Debug)]
pub struct Decision {
    pub kind: DecisionKind,
    pub relation: RelationId,
    pub value: ValueKind,
    /// The results of the `weigh` blocks that it rests on.
    pub weighs: Vec<RelationId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecisionKind {
    Answer,
    Guess,
    Eliminate,
    Abstain(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Nothing,
    Number,
    Text,
    Span,
}

impl Route {
    /// The relations that receive the matches of its `extract` blocks.
    pub fn extractions(&self) -> impl Iterator<Item = RelationId> {
        let blocks = self.layers.iter().filter_map(Layer::block).filter(|block| block.reads);
        blocks.flat_map(|block| &block.rules).map(|rule| rule.output)
    }

    /// The rules that its layers run.
    pub fn rules(&self) -> impl Iterator<Item = RuleId> {
        self.layers.iter().flat_map(|layer| match layer {
            Layer::Rules(rules) => rules.clone(),
            Layer::Fixpoint(rules) | Layer::States { handlers: rules, .. } => {
                rules.iter().map(|&(rule, _)| rule).collect()
            }
            _ => Vec::new(),
        })
    }
}

impl Layer {
    pub fn block(&self) -> Option<&Block> {
        if let Self::Match(block) = self { Some(block) } else { None }
    }
}
