//! The syntax tree of a rule file. `grammar/tom.ebnf` is the grammar of record.

use super::{Located, Location};

pub type Name = Located<String>;
/// A string's text, without its quotes.
pub type Text = Located<String>;
/// A number as it is written, with its sign.
pub type Number = Located<String>;

/// A name, after the name of its module if it has one.
#[derive(Clone, Debug)]
pub struct Path {
    pub module: Option<Name>,
    pub name: Name,
}

impl Path {
    pub fn at(&self) -> Location {
        self.module
            .as_ref()
            .unwrap_or(&self.name)
            .at
            .until(self.name.at)
    }

    pub fn bare(&self) -> Option<&str> {
        self.module.is_none().then_some(&self.name)
    }
}

#[derive(Debug)]
pub struct Item {
    pub public: bool,
    pub kind: ItemKind,
    pub at: Location,
}

#[derive(Debug)]
pub enum ItemKind {
    Use {
        path: Vec<Name>,
        alias: Option<Name>,
    },
    Route {
        name: Name,
        priority: Option<Number>,
        conditions: Vec<Condition>,
    },
    Tokens(Vec<Setting>),
    Inflection {
        name: Name,
        body: Inflection,
    },
    Words {
        open: bool,
        name: Name,
        inflection: Option<Path>,
        body: Option<Pattern>,
    },
    Pattern {
        open: bool,
        name: Name,
        parameters: Vec<Name>,
        body: Pattern,
    },
    Extend {
        words: bool,
        target: Path,
        body: Pattern,
    },
    Matches {
        reads: bool,
        parts: Vec<Name>,
        rules: Vec<Located<MatchRule>>,
    },
    Polarity {
        parts: Vec<Name>,
        statements: Vec<Located<Cue>>,
    },
    Rule {
        head: Call,
        conditions: Vec<Condition>,
    },
    OpenRelation {
        signature: Signature,
        located: bool,
    },
    NamedCondition {
        signature: Signature,
        conditions: Vec<Condition>,
    },
    State {
        signature: Signature,
        by_event: bool,
        handlers: Vec<Located<Handler>>,
    },
    Belief {
        signature: Signature,
        updates: Vec<Located<Update>>,
    },
    Order(Vec<Statement<(Expression, Expression)>>),
    Weigh {
        signature: Signature,
        evidence: Vec<Statement<(Weight, Expression)>>,
    },
    /// The values that `tomc fit` has found for a `weigh`.
    Weights {
        weigh: Name,
        entries: Vec<WeightEntry>,
    },
    Decide(Vec<Statement<Decision>>),
    Fallback(Vec<Setting>),
    Ask {
        signature: Signature,
        conditions: Vec<Condition>,
        settings: Vec<Setting>,
        fields: Vec<Statement<Name>>,
    },
    Fuzz(Vec<Setting>),
    Test {
        name: Text,
        steps: Vec<Located<TestStep>>,
    },
}

#[derive(Debug)]
pub enum Weight {
    Stated(Expression),
    Fitted(Fitted),
}

/// `fitted positive name(key) * amount`
#[derive(Debug)]
pub struct Fitted {
    pub is_positive: Option<bool>,
    pub name: Name,
    /// Makes it a table, with a weight for each text.
    pub key: Option<Expression>,
    pub amount: Option<Expression>,
}

#[derive(Debug)]
pub struct WeightEntry {
    pub name: Name,
    pub key: Option<Text>,
    pub value: Number,
}

/// A name with its keys, columns or parameters.
#[derive(Debug)]
pub struct Signature {
    pub name: Name,
    pub keys: Vec<Name>,
}

/// Something that holds for each way in which its conditions do.
#[derive(Debug)]
pub struct Statement<T> {
    pub what: T,
    pub conditions: Vec<Condition>,
    pub at: Location,
}

/// `name value;` or `name value = other;`
#[derive(Debug)]
pub struct Setting {
    pub name: Name,
    pub value: SettingValue,
    pub other: Option<Pattern>,
}

#[derive(Debug)]
pub enum SettingValue {
    Number(Number),
    Words(Pattern),
}

#[derive(Debug)]
pub enum Inflection {
    Union(Vec<Path>),
    Rewrites {
        at_end: bool,
        rewrites: Vec<Rewrite>,
    },
}

#[derive(Debug)]
pub struct Rewrite {
    pub is_regex: bool,
    pub from: Text,
    pub to: Vec<Text>,
}

pub type Pattern = Located<PatternKind>;

#[derive(Debug)]
pub enum PatternKind {
    Literal(String),
    Regex(String),
    /// A word set, a shape, a named pattern, an inflection or a relation, with any arguments.
    Named(Path, Option<Vec<Pattern>>),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Repeat {
        body: Box<Pattern>,
        optional: bool,
        many: bool,
    },
    Capture(Name, Box<Pattern>),
    Head(Box<Pattern>),
    Not(Box<Pattern>),
    Gap,
}

#[derive(Debug)]
pub struct MatchRule {
    pub public: bool,
    /// None for `ignore`.
    pub heads: Vec<Call>,
    pub pattern: Pattern,
    pub polarity: Option<Name>,
    pub priority: Option<Number>,
    pub conditions: Vec<Condition>,
}

#[derive(Debug)]
pub enum Cue {
    Scope {
        negates: bool,
        pattern: Pattern,
        throughout: bool,
        scope: Path,
    },
    Keep(Pattern),
    Opposites(Pattern, Pattern),
}

/// Says that an update, or a part of its audience, may apply and may not.
#[derive(Debug)]
pub struct Maybe {
    /// The uncertain event on which that turns, if it is not the update's own.
    pub cause: Option<Expression>,
}

#[derive(Debug)]
pub struct Handler {
    pub maybe: Option<Maybe>,
    /// The first is the trigger.
    pub conditions: Vec<Condition>,
    /// None clears the state.
    pub value: Option<Expression>,
}

#[derive(Debug)]
pub struct Update {
    pub maybe: Option<Maybe>,
    /// The first is the trigger.
    pub conditions: Vec<Condition>,
    pub value: Expression,
    pub audience: Vec<Statement<(Option<Maybe>, Audience)>>,
}

#[derive(Debug)]
pub enum Audience {
    Seen(Expression),
    SecretlySeen(Expression),
    Missed(Expression),
    Reaches(Expression, Option<Expression>),
}

#[derive(Debug)]
pub enum Decision {
    Decline,
    Abstain(Text, Option<Expression>),
    Answer(Expression),
    Guess(Expression),
    Eliminate(Expression),
    Margin(Number),
}

#[derive(Debug)]
pub enum TestStep {
    Story(Text),
    Question(Text),
    Options(Vec<Text>),
    ExpectAnswer(Text),
    ExpectAbstention(Option<Text>),
    ExpectFact(Vec<Condition>),
}

pub type Condition = Located<ConditionKind>;

#[derive(Debug)]
pub enum ConditionKind {
    /// A relation has a row.
    Holds(Expression),
    Compare(Expression, Comparison, Expression),
    In(Expression, Expression),
    Within(Expression, Expression),
    Matches {
        span: Expression,
        pattern: Pattern,
        whole: bool,
    },
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

pub type Expression = Located<ExpressionKind>;

#[derive(Debug)]
pub enum ExpressionKind {
    Number(String),
    Text(String),
    List(Vec<Expression>),
    /// A variable, unless it has arguments, a span or a moment.
    Call(Box<Call>),
    /// Operators of one precedence, each with the operand after it.
    Arithmetic(Box<Expression>, Vec<(char, Expression)>),
    Aggregate {
        name: Name,
        values: Vec<Expression>,
        conditions: Vec<Condition>,
    },
}

#[derive(Debug)]
pub struct Call {
    pub path: Path,
    pub arguments: Option<Vec<Expression>>,
    pub span: Option<Expression>,
    pub moment: Option<Moment>,
    pub at: Location,
}

impl Call {
    pub fn arguments(&self) -> &[Expression] {
        self.arguments.as_deref().unwrap_or_default()
    }

    pub fn variable(&self) -> Option<&str> {
        self.path
            .bare()
            .filter(|_| self.arguments.is_none() && self.span.is_none() && self.moment.is_none())
    }
}

#[derive(Debug)]
pub enum Moment {
    Before(Expression),
    After(Expression),
    Initially,
    Finally,
}
