//! Random stratified rule files, with items that ask for all that they derive.
//!
//! Every relation has two columns of numbers. The story fills the first [`GIVEN`], and rules fill the others, two to a
//! stratum, so that those two may recurse through each other.

use fastrand::Rng;
use serde_json::{Value, json};
use std::fmt::{self, Display};

pub const GIVEN: usize = 2;
pub const RELATIONS: usize = 8;
pub const STRATUM: usize = 2;
/// Stories and constants use the numbers below this.
const DOMAIN: i64 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Variable(usize),
    Constant(i64),
    Any,
}

#[derive(Clone, Copy, Debug)]
pub struct Atom(pub usize, pub [Term; 2]);

#[derive(Debug)]
pub enum Condition {
    Holds(Atom),
    Not(Atom),
    Either(Atom, Atom),
    Compare(Term, &'static str, Term),
    /// `result == function { value, other if relation(value, other), other <= bound }`
    Fold {
        result: usize,
        function: &'static str,
        relation: usize,
        bound: Term,
    },
}

/// Its conditions are in an order in which each has its values.
#[derive(Debug)]
pub struct Rule {
    pub head: Atom,
    pub conditions: Vec<Condition>,
}

#[derive(Debug)]
pub struct Case {
    pub rules: Vec<Rule>,
    /// The given facts of each story.
    pub stories: Vec<Vec<(usize, [i64; 2])>>,
    seed: u64,
}

/// What an item asks of a relation.
#[derive(Clone, Copy, Debug)]
pub enum Question {
    /// "yes" or "no".
    Has([i64; 2]),
    /// The sum of `1 + 101 * a + 7 * b + a * b` over its rows, which covers those outside the stories' numbers.
    Digest,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let heads = (GIVEN..RELATIONS)
            .flat_map(|relation| [(relation, false), (relation, true), (relation, true)]);
        let rules = heads
            .map(|(relation, may_recurse)| rule(random, relation, may_recurse))
            .collect();
        let mut fact = |_| {
            (
                random.usize(..GIVEN),
                [random.i64(0..DOMAIN), random.i64(0..DOMAIN)],
            )
        };
        Self {
            rules,
            stories: [4, 9, 16]
                .map(|size| (0..size).map(&mut fact).collect())
                .into(),
            seed,
        }
    }

    /// The rule file, with its rules and their conditions shuffled, and the items in the order of [`Self::questions`].
    pub fn texts(&self) -> (String, Vec<Value>) {
        (
            self.rule_file(),
            self.questions()
                .map(|question| self.item(question))
                .collect(),
        )
    }

    /// The story, the relation and the question of each item.
    pub fn questions(&self) -> impl Iterator<Item = (usize, usize, Question)> {
        let rows = || (0..DOMAIN).flat_map(|a| (0..DOMAIN).map(move |b| Question::Has([a, b])));
        let asked = (0..self.stories.len())
            .flat_map(|story| (GIVEN..RELATIONS).map(move |relation| (story, relation)));
        asked.flat_map(move |(story, relation)| {
            rows()
                .chain([Question::Digest])
                .map(move |it| (story, relation, it))
        })
    }

    fn item(&self, (story, relation, question): (usize, usize, Question)) -> Value {
        let facts = self.stories[story]
            .iter()
            .map(|(relation, [a, b])| format!("Fact r{relation} {a} and {b}.\n"));
        let story: String = facts.collect();
        match question {
            Question::Has([a, b]) => {
                json!({"story": story, "question": format!("Has r{relation} {a} and {b}?"), "options": ["yes", "no"]})
            }
            Question::Digest => json!({"story": story, "question": format!("Digest r{relation}?")}),
        }
    }

    fn rule_file(&self) -> String {
        let mut random = Rng::with_seed(self.seed);
        let mut statements = Vec::new();
        for Rule { head, conditions } in &self.rules {
            let mut conditions: Vec<_> = conditions.iter().map(Condition::to_string).collect();
            random.shuffle(&mut conditions);
            statements.push(format!("{head} if {};", conditions.join(", ")));
        }
        for r in 0..RELATIONS {
            let row = format!(r#"(number(a), number(b)) <- "r{r}" a:Number "and" b:Number;"#);
            statements.push(match r {
                ..GIVEN => format!("mark story {{ r{r}{row} }}"),
                _ => format!(
                    r#"mark question {{ asks{r}{row} }}
decide {{
  answer "yes" if asks{r}(a, b), r{r}(a, b);
  answer "no" if asks{r}(a, b), not r{r}(a, b);
  answer sum {{ 1 + 101 * a + 7 * b + a * b, a, b if r{r}(a, b) }} if question ~ "digest r{r}";
}}"#
                ),
            });
        }
        random.shuffle(&mut statements);
        format!("tom 1;\nroute random;\n{}\n", statements.join("\n"))
    }
}

fn rule(random: &mut Rng, relation: usize, may_recurse: bool) -> Rule {
    let lower = relation - (relation - GIVEN) % STRATUM;
    // Recursive rules may not construct numbers, so only a rule that reads lower strata gives out an aggregate.
    let readable = if may_recurse { lower + STRATUM } else { lower };
    let (mut variables, mut conditions) = (0, Vec::new());
    for _ in 0..random.usize(1..=3) {
        let terms = [(); 2].map(|()| match random.u8(..10) {
            0 if variables > 0 => Term::Any,
            1..5 if variables > 0 => known(random, variables),
            _ => {
                variables += 1;
                Term::Variable(variables - 1)
            }
        });
        conditions.push(Condition::Holds(Atom(random.usize(..readable), terms)));
    }
    let joined = variables;
    for _ in 0..random.usize(..3) {
        let mut atom = || {
            let terms = [(); 2].map(|()| {
                if random.u8(..5) == 0 {
                    Term::Any
                } else {
                    known(random, variables)
                }
            });
            Atom(random.usize(..lower), terms)
        };
        let (one, other, term) = (atom(), atom(), known(random, variables));
        let comparison = random.choice(["==", "!=", "<", "<=", ">", ">="]).unwrap();
        match random.u8(..4) {
            0 => conditions.push(Condition::Not(one)),
            1 => conditions.push(Condition::Either(one, other)),
            2 => conditions.push(Condition::Compare(
                term,
                comparison,
                known(random, variables),
            )),
            _ => {
                let function = random.choice(["count", "sum", "min", "max"]).unwrap();
                conditions.push(Condition::Fold {
                    result: variables,
                    function,
                    relation: one.0,
                    bound: term,
                });
                if may_recurse {
                    conditions.push(Condition::Compare(
                        Term::Variable(variables),
                        ">=",
                        known(random, variables),
                    ));
                }
                variables += 1;
            }
        }
    }
    let given_out = if may_recurse { joined } else { variables };
    Rule {
        head: Atom(relation, [(); 2].map(|()| known(random, given_out))),
        conditions,
    }
}

fn known(random: &mut Rng, variables: usize) -> Term {
    if random.u8(..8) == 0 {
        Term::Constant(random.i64(0..DOMAIN))
    } else {
        Term::Variable(random.usize(..variables))
    }
}

impl Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(number) => write!(out, "v{number}"),
            Self::Constant(value) => value.fmt(out),
            Self::Any => out.write_str("_"),
        }
    }
}

impl Display for Atom {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "r{}({}, {})", self.0, self.1[0], self.1[1])
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Holds(atom) => atom.fmt(out),
            Self::Not(atom) => write!(out, "not {atom}"),
            Self::Either(one, other) => write!(out, "{one} or {other}"),
            Self::Compare(left, comparison, right) => write!(out, "{left} {comparison} {right}"),
            Self::Fold {
                result,
                function,
                relation,
                bound,
            } => {
                write!(
                    out,
                    "v{result} == {function} {{ x, y if r{relation}(x, y), y <= {bound} }}"
                )
            }
        }
    }
}
