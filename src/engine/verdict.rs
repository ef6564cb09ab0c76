//! Turns what a route's `decide` blocks derived into an answer, a guess or a reason to abstain.

use super::evaluation::Evaluation;
use super::facts::Contradiction;
use super::limits::Fault;
use super::tables::{Decision, DecisionKind, ValueKind, WordId};
use super::value::{Span, Value, format_number};

/// The longest run of tokens in which the spelling of a derived text is looked for.
const LONGEST_SPELLING: u32 = 8;
/// A reason quotes at most this many characters.
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    /// By its place in the item.
    Option(usize),
    /// For an item without options.
    Text(String),
}

impl Choice {
    pub fn text<'a>(&'a self, options: &'a [String]) -> &'a str {
        match self {
            Self::Option(place) => &options[*place],
            Self::Text(text) => text,
        }
    }
}

/// Why an item is unresolved: a cause that many items share, and what it is about in this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub cause: String,
    pub detail: Option<String>,
}

impl Reason {
    pub const LOW_MARGIN: &str = "the margin is too small";

    pub fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            detail: None,
        }
    }

    fn quoting(cause: &str, text: &str) -> Self {
        let mut quote: String = text.chars().take(LONGEST_QUOTE).collect();
        if quote.len() < text.len() {
            quote.push('…');
        }
        Self {
            cause: cause.to_owned(),
            detail: Some(format!("\"{quote}\"")),
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.cause)?;
        self.detail
            .iter()
            .try_for_each(|detail| write!(out, ": {detail}"))
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub route: Option<usize>,
    /// The answer if there is no `reason`, and otherwise a guess.
    pub choice: Option<Choice>,
    pub reason: Option<Reason>,
    /// The smallest margin that the choice rests on, if it rests on any.
    pub margin: Option<Value>,
    /// For each option, whether no rule has eliminated it.
    pub standing: Vec<bool>,
}

impl Verdict {
    pub fn unrouted(reason: Reason, options: usize) -> Self {
        Self {
            route: None,
            choice: None,
            reason: Some(reason),
            margin: None,
            standing: vec![true; options],
        }
    }

    pub fn answer(&self) -> Option<&Choice> {
        self.choice.as_ref().filter(|_| self.reason.is_none())
    }

    pub fn guess(&self) -> Option<&Choice> {
        self.choice.as_ref().filter(|_| self.reason.is_some())
    }
}

impl<'t> Evaluation<'t> {
    fn decisions(&self, kind: DecisionKind) -> impl Iterator<Item = &'t Decision> + use<'t> {
        self.route
            .decisions
            .iter()
            .filter(move |decision| decision.kind == kind)
    }

    /// For a route that takes the item.
    pub(super) fn decide(&mut self) -> Result<Verdict, Fault> {
        let mut standing = vec![true; self.document.options.len()];
        for decision in self.decisions(DecisionKind::Eliminate) {
            for row in 0..self.size(decision.relation)? {
                if let Ok(Choice::Option(place)) = self.choose(decision, row)? {
                    standing[place] = false;
                }
            }
        }
        let mut answer = self.sole_choice(self.decisions(DecisionKind::Answer))?;
        let mut grounds = DecisionKind::Answer;
        let mut left = (0..standing.len()).filter(|&place| standing[place]);
        if let (None, Some(place), None, true) =
            (&answer, left.next(), left.next(), standing.len() > 1)
        {
            (answer, grounds) = (Some(Ok(Choice::Option(place))), DecisionKind::Eliminate);
        }
        let eliminated =
            |choice: &Choice| matches!(*choice, Choice::Option(place) if !standing[place]);
        let answer = match answer {
            None => Err(Reason::new("no answer follows from the rules")),
            Some(Ok(choice)) if eliminated(&choice) => {
                Err(Reason::new("the rules both give and eliminate an option"))
            }
            Some(answer) => answer,
        };

        let (margin, threshold) = (
            if answer.is_ok() {
                self.margin(grounds)?
            } else {
                None
            },
            self.margin.unwrap_or(self.route.threshold),
        );
        let too_close = margin
            .filter(|&margin| margin < threshold.max(1))
            .map(|margin| Reason {
                cause: Reason::LOW_MARGIN.to_owned(),
                detail: Some(format!(
                    "{} is below {}",
                    format_number(margin),
                    format_number(threshold)
                )),
            });
        let reason = self
            .abstention()?
            .or_else(|| answer.clone().err())
            .or(too_close);

        let mut choice = answer.ok();
        // Earlier guesses go before later ones.
        for decision in self.decisions(DecisionKind::Guess) {
            if choice.is_none() {
                choice = self
                    .sole_choice([decision].into_iter())?
                    .and_then(Result::ok)
                    .filter(|c| !eliminated(c));
            }
        }
        Ok(Verdict {
            route: None,
            choice,
            reason,
            margin,
            standing,
        })
    }

    /// The smallest margin of the `weigh` blocks under the decisions of one kind that have fired.
    fn margin(&mut self, kind: DecisionKind) -> Result<Option<Value>, Fault> {
        let mut smallest = None;
        for decision in self.decisions(kind) {
            for &weigh in if self.size(decision.relation)? > 0 {
                &decision.weighs[..]
            } else {
                &[]
            } {
                self.size(weigh)?;
                let margins = self
                    .facts
                    .margins
                    .iter()
                    .filter(|(known, _)| *known == weigh);
                smallest = margins.map(|&(_, margin)| margin).chain(smallest).min();
            }
        }
        Ok(smallest)
    }

    fn abstention(&mut self) -> Result<Option<Reason>, Fault> {
        for decision in &self.route.decisions {
            let DecisionKind::Abstain(cause) = &decision.kind else {
                continue;
            };
            if self.size(decision.relation)? == 0 {
                continue;
            }
            let mut about = self.facts.relations[decision.relation]
                .rows()
                .map(|row| row[0]);
            // The first in the text, or failing that the first derived: ids have no order of their own.
            let about = if decision.value == ValueKind::Span {
                about.min()
            } else {
                about.next()
            };
            return Ok(Some(
                match about.filter(|_| decision.value != ValueKind::Nothing) {
                    Some(value) => Reason::quoting(cause, &self.written(value, decision.value)),
                    None => Reason::new(cause),
                },
            ));
        }
        Ok(self
            .facts
            .contradiction
            .map(|contradiction| match contradiction {
                Contradiction::Belief(at) => {
                    Reason::quoting("a belief gets two values at once", self.document.text(at))
                }
                Contradiction::Order(at) => Reason::quoting(
                    "the order of events is contradictory",
                    self.document.text(at),
                ),
            }))
    }

    /// The one choice that some decisions agree on. `None` if they give none.
    fn sole_choice<'a>(
        &mut self,
        decisions: impl Iterator<Item = &'a Decision>,
    ) -> Result<Option<Result<Choice, Reason>>, Fault> {
        let mut sole = None;
        for decision in decisions {
            for row in 0..self.size(decision.relation)? {
                let choice = self.choose(decision, row)?;
                if sole.get_or_insert_with(|| choice.clone()) != &choice {
                    return Ok(Some(Err(Reason::new(
                        "the rules give more than one answer",
                    ))));
                }
            }
        }
        Ok(sole)
    }

    fn written(&self, value: Value, kind: ValueKind) -> String {
        match kind {
            ValueKind::Span => self.document.text(Span::unpack(value)).to_owned(),
            ValueKind::Text => self
                .vocabulary
                .written(value as WordId, &self.tables.lexicon)
                .to_owned(),
            ValueKind::Number | ValueKind::Nothing => format_number(value),
        }
    }

    /// The option that a decision's row stands for or, without options, its words.
    fn choose(&mut self, decision: &Decision, row: u32) -> Result<Result<Choice, Reason>, Fault> {
        let (value, kind) = (
            self.facts.relations[decision.relation].row(row)[0],
            decision.value,
        );
        let span = (kind == ValueKind::Span).then(|| Span::unpack(value));
        if let Some(rank) = self
            .document
            .options
            .iter()
            .position(|&option| Some(option) == span)
        {
            return Ok(Ok(Choice::Option(self.document.option_places[rank])));
        }
        if self.document.options.is_empty() {
            let spelled = if kind == ValueKind::Text {
                self.spelling(value)?
            } else {
                span
            };
            return Ok(Ok(Choice::Text(match spelled {
                Some(span) => {
                    let lines = self.document.text(self.trimmed(span)).lines();
                    lines.map(str::trim).collect::<Vec<_>>().join(" ")
                }
                None => self.written(value, kind),
            })));
        }
        let key = match span {
            Some(span) => self.key_of(span)?,
            None if kind == ValueKind::Text => value,
            None => self.vocabulary.intern(&format_number(value)).into(),
        };
        let mut places = Vec::new();
        for rank in 0..self.document.options.len() {
            let option = self.document.options[rank];
            // Keys drop signs, so numbers are compared as they are written.
            let signs_agree = kind != ValueKind::Number
                || self.document.text(option).starts_with('-') == (value < 0);
            let wanted = if kind == ValueKind::Number {
                self.vocabulary.key(key as WordId).into()
            } else {
                key
            };
            if signs_agree && self.key_of(option)? == wanted {
                places.push(self.document.option_places[rank]);
            }
        }
        Ok(match places[..] {
            [place] => Ok(Choice::Option(place)),
            [] => Err(Reason::quoting(
                "the derived answer is no option",
                &self.written(value, kind),
            )),
            _ => Err(Reason::quoting(
                "the derived answer fits several options",
                &self.written(value, kind),
            )),
        })
    }

    /// The first words of the item that have this key.
    pub(super) fn spelling(&mut self, key: Value) -> Result<Option<Span>, Fault> {
        let end = self.document.tokens.len() as u32;
        for length in 1..=LONGEST_SPELLING.min(end) {
            for start in 0..=end - length {
                let span = Span::new(start, start + length);
                if self.key_of(span)? == key {
                    return Ok(Some(span));
                }
            }
        }
        Ok(None)
    }
}
