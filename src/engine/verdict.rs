//! Turns what a route's `decide` blocks derived into an answer, a guess or a reason to abstain.

use super::limits::Fault;
use super::matcher::Scene;
use super::tables::{Decision, DecisionKind, Route, ValueKind, WordId};
use super::value::{Span, Type, Value, format_number};
use super::work::{Contradiction, Work};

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
        Self { cause: cause.into(), detail: None }
    }

    fn quoting(cause: &str, text: &str) -> Self {
        let mut quote: String = text.chars().take(LONGEST_QUOTE).collect();
        if quote.len() < text.len() {
            quote.push('…');
        }
        Self { cause: cause.to_owned(), detail: Some(format!("\"{quote}\"")) }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.cause)?;
        self.detail.iter().try_for_each(|detail| write!(out, ": {detail}"))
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
        Self { route: None, choice: None, reason: Some(reason), margin: None, standing: vec![true; options] }
    }

    pub fn answer(&self) -> Option<&Choice> {
        self.choice.as_ref().filter(|_| self.reason.is_none())
    }

    pub fn guess(&self) -> Option<&Choice> {
        self.choice.as_ref().filter(|_| self.reason.is_some())
    }
}

pub(super) fn decide(route: &Route, scene: Scene, work: &mut Work) -> Result<Verdict, Fault> {
    let fired = |kind: DecisionKind| {
        let decisions = route.decisions.iter();
        decisions.filter(move |decision| decision.kind == kind && !scene.facts.relations[decision.relation].is_empty())
    };
    let mut standing = vec![true; work.document.options.len()];
    for decision in fired(DecisionKind::Eliminate) {
        for row in scene.facts.relations[decision.relation].rows() {
            if let Ok(Choice::Option(place)) = choose(row[0], decision.value, scene, work)? {
                standing[place] = false;
            }
        }
    }
    let mut answer = sole_choice(fired(DecisionKind::Answer), scene, work)?;
    let mut grounds = DecisionKind::Answer;
    let mut left = (0..standing.len()).filter(|&place| standing[place]);
    if let (None, Some(place), None, true) = (&answer, left.next(), left.next(), standing.len() > 1) {
        (answer, grounds) = (Some(Ok(Choice::Option(place))), DecisionKind::Eliminate);
    }
    let eliminated = |choice: &Choice| matches!(*choice, Choice::Option(place) if !standing[place]);
    let answer = match answer {
        None => Err(Reason::new("no answer follows from the rules")),
        Some(Ok(choice)) if eliminated(&choice) => Err(Reason::new("the rules both give and eliminate an option")),
        Some(answer) => answer,
    };

    let weighs: Vec<_> = fired(grounds).flat_map(|decision| &decision.weighs).collect();
    let margins = scene.facts.margins.iter().filter(|(weigh, _)| weighs.contains(&weigh));
    let margin = margins.map(|&(_, margin)| margin).min().filter(|_| answer.is_ok());
    let too_close = margin.filter(|&margin| margin < route.threshold.max(1)).map(|margin| Reason {
        cause: Reason::LOW_MARGIN.to_owned(),
        detail: Some(format!("{} is below {}", format_number(margin), format_number(route.threshold))),
    });
    let reason = abstention(route, scene, work).or_else(|| answer.clone().err()).or(too_close);

    let mut choice = answer.ok();
    // Earlier guesses go before later ones.
    for decision in fired(DecisionKind::Guess) {
        if choice.is_none() {
            choice = sole_choice([decision].into_iter(), scene, work)?.and_then(Result::ok).filter(|c| !eliminated(c));
        }
    }
    Ok(Verdict { route: None, choice, reason, margin, standing })
}

fn abstention(route: &Route, scene: Scene, work: &Work) -> Option<Reason> {
    let stated = route.decisions.iter().find_map(|decision| {
        let DecisionKind::Abstain(cause) = &decision.kind else { return None };
        let about = scene.facts.relations[decision.relation].rows().map(|row| row[0]);
        Some(match decision.value {
            ValueKind::Nothing => about.last().map(|_| Reason::new(cause))?,
            // The first in the text, or failing that the first derived: ids have no order of their own.
            ValueKind::Span => Reason::quoting(cause, work.document.text(Span::unpack(about.min()?))),
            kind => Reason::quoting(cause, &written(about.into_iter().next()?, kind, scene, work)),
        })
    });
    stated.or(work.contradiction.map(|contradiction| match contradiction {
        Contradiction::Belief(at) => Reason::quoting("a belief gets two values at once", work.document.text(at)),
        Contradiction::Order(at) => Reason::quoting("the order of events is contradictory", work.document.text(at)),
    }))
}

/// The one choice that some decisions agree on. `None` if they give none.
fn sole_choice<'a>(
    decisions: impl Iterator<Item = &'a Decision>,
    scene: Scene,
    work: &mut Work,
) -> Result<Option<Result<Choice, Reason>>, Fault> {
    let mut sole = None;
    for decision in decisions {
        for row in scene.facts.relations[decision.relation].rows() {
            let choice = choose(row[0], decision.value, scene, work)?;
            if sole.get_or_insert_with(|| choice.clone()) != &choice {
                return Ok(Some(Err(Reason::new("the rules give more than one answer"))));
            }
        }
    }
    Ok(sole)
}

fn written(value: Value, kind: ValueKind, scene: Scene, work: &Work) -> String {
    match kind {
        ValueKind::Span => work.document.text(Span::unpack(value)).to_owned(),
        ValueKind::Text => work.vocabulary.written(value as WordId, scene.lexicon).to_owned(),
        ValueKind::Number | ValueKind::Nothing => format_number(value),
    }
}

/// The option that a value stands for or, without options, its words.
fn choose(value: Value, kind: ValueKind, scene: Scene, work: &mut Work) -> Result<Result<Choice, Reason>, Fault> {
    let span = (kind == ValueKind::Span).then(|| Span::unpack(value));
    if let Some(rank) = work.document.options.iter().position(|&option| Some(option) == span) {
        return Ok(Ok(Choice::Option(work.document.option_places[rank])));
    }
    if work.document.options.is_empty() {
        let spelled = if kind == ValueKind::Text { spelling(value, scene, work)? } else { span };
        return Ok(Ok(Choice::Text(match spelled {
            Some(span) => work.document.text(work.trimmed(span, scene.lexicon)).to_owned(),
            None => written(value, kind, scene, work),
        })));
    }
    let key = match span {
        Some(span) => work.key(span, scene.lexicon)?,
        None if kind == ValueKind::Text => value,
        None => work.vocabulary.intern(&format_number(value)).into(),
    };
    let mut places = Vec::new();
    for rank in 0..work.document.options.len() {
        let option = work.document.options[rank];
        // Keys drop signs, so numbers are compared as they are written.
        let signs_agree = kind != ValueKind::Number || work.document.text(option).starts_with('-') == (value < 0);
        let wanted = if kind == ValueKind::Number { work.vocabulary.key(key as WordId).into() } else { key };
        if signs_agree && work.key(option, scene.lexicon)? == wanted {
            places.push(work.document.option_places[rank]);
        }
    }
    Ok(match places[..] {
        [place] => Ok(Choice::Option(place)),
        [] => Err(Reason::quoting("the derived answer is no option", &written(value, kind, scene, work))),
        _ => Err(Reason::quoting("the derived answer fits several options", &written(value, kind, scene, work))),
    })
}

/// The first words of the item that have this key.
pub fn spelling(key: Value, scene: Scene, work: &mut Work) -> Result<Option<Span>, Fault> {
    let end = work.document.tokens.len() as u32;
    for length in 1..=LONGEST_SPELLING.min(end) {
        for start in 0..=end - length {
            let span = Span::new(start, start + length);
            if work.key(span, scene.lexicon)? == key {
                return Ok(Some(span));
            }
        }
    }
    Ok(None)
}

/// A value in the item's own words.
pub fn readable(value: Value, kind: &Type, scene: Scene, work: &mut Work) -> String {
    match kind {
        Type::Number => format_number(value),
        Type::Span => written(value, ValueKind::Span, scene, work),
        Type::Text => match spelling(value, scene, work).ok().flatten() {
            Some(span) => written(work.trimmed(span, scene.lexicon).pack(), ValueKind::Span, scene, work),
            None => written(value, ValueKind::Text, scene, work),
        },
        Type::List(item) => {
            let items = work.lists.get(value).to_vec();
            format!(
                "[{}]",
                items.into_iter().map(|value| readable(value, item, scene, work)).collect::<Vec<_>>().join(", ")
            )
        }
    }
}
