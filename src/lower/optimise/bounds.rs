//! Finds where a fact must lie for the conditions after its scan to hold. Those are still checked, so a bound may be
//! wider than it need be.

use super::Variables;
use crate::engine::Function;
use crate::engine::tables::Place;
use crate::engine::value::Value;
use crate::ir::{Comparison, Slot, Step, Term, Type, Variable, VariableId};
use crate::syntax::Located;
use rustc_hash::FxHashMap;

/// How a value hangs on the scanned span.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    Itself,
    /// A span that starts or ends at that place of it.
    StartsAt(Place),
    EndsAt(Place),
    /// The sentence that it starts in.
    Sentence,
    /// That place, as a number.
    Number(Place),
    /// Where that sentence starts and ends, as numbers.
    SentenceStart,
    SentenceEnd,
}

impl Tie {
    fn through(self, function: Function) -> Option<Self> {
        use Tie::*;
        Some(match (function, self) {
            (Function::FirstToken, Itself) => StartsAt(Place::Start),
            (Function::LastToken, Itself) => EndsAt(Place::End),
            (Function::Next, Itself | EndsAt(Place::End)) => StartsAt(Place::End),
            (Function::Previous, Itself | StartsAt(Place::Start)) => EndsAt(Place::Start),
            (Function::SentenceOf, Itself | StartsAt(Place::Start)) => Sentence,
            (Function::Start, Itself) => Number(Place::Start),
            (Function::End, Itself) => Number(Place::End),
            (Function::Time, Itself) => Number(Place::Time),
            (Function::Start, Sentence) => SentenceStart,
            (Function::End, Sentence) => SentenceEnd,
            _ => return None,
        })
    }

    fn place(self) -> Place {
        match self {
            Self::Itself | Self::Sentence | Self::SentenceStart | Self::SentenceEnd => Place::Start,
            Self::StartsAt(place) | Self::EndsAt(place) | Self::Number(place) => place,
        }
    }
}

/// A number that is known before the scan: some functions applied to a term in turn.
type Limit = (&'static [Function], Term);

pub struct Bounds {
    pub place: Place,
    /// The lower limits, and the upper.
    sides: [Vec<Limit>; 2],
}

struct Finder([Bounds; 3]);

impl Finder {
    fn add(&mut self, tie: Tie, limits: [Option<Limit>; 2]) {
        self.0[tie.place() as usize]
            .sides
            .iter_mut()
            .zip(limits)
            .for_each(|(side, limit)| side.extend(limit));
    }

    fn within(&mut self, tie: Tie, outer: Term) {
        self.add(
            tie,
            [
                Some((&[Function::Start], outer)),
                Some((&[Function::End], outer)),
            ],
        );
    }

    fn compare(&mut self, tie: Tie, comparison: Comparison, known: Term) {
        let [lower, upper]: [&[_]; 2] = match tie {
            Tie::Number(_) => [&[], &[]],
            Tie::Itself => [&[Function::Start], &[Function::Start]],
            Tie::SentenceStart => [&[], &[Function::SentenceEndAt]],
            Tie::SentenceEnd => [&[Function::SentenceStartAt], &[]],
            _ if comparison == Comparison::Equal => return self.within(tie, known),
            _ => return,
        };
        let is_lower = matches!(
            comparison,
            Comparison::Equal | Comparison::Greater | Comparison::AtLeast
        );
        let is_upper = matches!(
            comparison,
            Comparison::Equal | Comparison::Less | Comparison::AtMost
        );
        self.add(
            tie,
            [
                is_lower.then_some((lower, known)),
                is_upper.then_some((upper, known)),
            ],
        );
    }
}

impl Bounds {
    /// The tightest that the steps after a scan put on its span.
    pub fn of(
        span: VariableId,
        rest: &[Located<Step>],
        bound: &Variables,
        stories: &[Term],
    ) -> Option<Self> {
        let mut found = Finder([Place::Start, Place::End, Place::Time].map(|place| Self {
            place,
            sides: Default::default(),
        }));
        let mut ties = FxHashMap::from_iter([(span, Tie::Itself)]);
        let is_known = |term: Term| {
            term.variable()
                .is_none_or(|variable| bound.contains(&variable))
        };
        for step in rest {
            let tie = |term: Term| ties.get(&term.variable()?).copied();
            match step.node {
                Step::Call {
                    function,
                    ref arguments,
                    result,
                } => {
                    match (
                        arguments
                            .first()
                            .and_then(|&argument| tie(argument)?.through(function)),
                        result,
                    ) {
                        (Some(tie), Slot::Bind(variable)) => _ = ties.insert(variable, tie),
                        (Some(tie), Slot::Check(known)) if is_known(known) => {
                            found.compare(tie, Comparison::Equal, known)
                        }
                        _ => {}
                    }
                }
                Step::Compare(left, comparison, right) => match (tie(left), tie(right)) {
                    (Some(tie), _) if is_known(right) => found.compare(tie, comparison, right),
                    (_, Some(tie)) if is_known(left) => {
                        found.compare(tie, comparison.mirrored(), left)
                    }
                    _ => {}
                },
                Step::Within(inner, outer) => match (tie(inner), tie(outer)) {
                    (Some(tie), _) if is_known(outer) && !stories.contains(&outer) => {
                        found.within(tie, outer)
                    }
                    (_, Some(Tie::Sentence)) if is_known(inner) => {
                        let edges = [
                            &[Function::Start, Function::SentenceStartAt],
                            &[Function::Start, Function::SentenceEndAt],
                        ];
                        found.add(Tie::Sentence, edges.map(|edge| Some((&edge[..], inner))));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        let sides = |bounds: &Self| bounds.sides.iter().filter(|side| !side.is_empty()).count();
        found
            .0
            .into_iter()
            .rev()
            .max_by_key(sides)
            .filter(|bounds| sides(bounds) > 0)
    }

    pub fn has_both_sides(&self) -> bool {
        self.sides.iter().all(|side| !side.is_empty())
    }

    /// Emits the steps that work out the least and the greatest place.
    pub fn work_out(self, variables: &mut Vec<Variable>, mut emit: impl FnMut(Step)) -> [Term; 2] {
        let mut call = |function, arguments| {
            variables.push(Variable {
                name: String::new(),
                kind: Type::Number,
            });
            emit(Step::Call {
                function,
                arguments,
                result: Slot::Bind(variables.len() - 1),
            });
            Term::Variable(variables.len() - 1)
        };
        let [lower, upper] = self.sides;
        [
            (lower, Function::Greatest, 0),
            (upper, Function::Least, Value::MAX),
        ]
        .map(|(limits, tighter, open)| {
            let number = |(functions, term): Limit| {
                functions
                    .iter()
                    .fold(term, |term, &function| call(function, vec![term]))
            };
            let numbers: Vec<_> = limits.into_iter().map(number).collect();
            numbers
                .into_iter()
                .reduce(|a, b| call(tighter, vec![a, b]))
                .unwrap_or(Term::Constant(open))
        })
    }
}

/// Whether a span only has to come before others, so that an earlier one always does as well.
pub fn is_only_bounded_above(span: VariableId, rest: &[Located<Step>]) -> bool {
    let (uses, span) = (
        rest.iter().filter(|step| step.variables().contains(&span)),
        Term::Variable(span),
    );
    uses.into_iter().all(|step| match step.node {
        Step::Compare(earlier, Comparison::Less | Comparison::AtMost, later)
        | Step::Compare(later, Comparison::Greater | Comparison::AtLeast, earlier) => {
            earlier == span && later != span
        }
        _ => false,
    })
}
