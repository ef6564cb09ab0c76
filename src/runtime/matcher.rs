//! Runs the automata of patterns over tokens.
//!
//! The search is depth-first in order of preference, and keeps the first of the longest matches. Once a search runs
//! long it remembers the forks that it has been through, which bounds it by states times tokens.

use super::facts::{Facts, Row};
use super::limits::Fault;
use super::tables::{Anchor, Automata, FactElement, Instruction, Lexicon, Pattern, SetId, State, relation_mark};
use super::text::{Token, shape};
use super::value::{Span, Value};
use super::work::Work;
use rustc_hash::FxHashSet;

const STEPS_BEFORE_REMEMBERING: usize = 256;
/// Set on the log entry that holds where a capture opened.
const OPENED: u16 = 0x8000;

/// A path that is still to be tried.
#[derive(Clone, Copy)]
struct Thread {
    state: State,
    position: u32,
    logged: u32,
    /// The fact that the path has just matched.
    row: Row,
}

/// The matcher's memory.
#[derive(Default)]
pub struct Trail {
    threads: Vec<Thread>,
    log: Vec<(u16, Value)>,
    /// The captures of the last [`Goal::Longest`] match, in text order.
    pub captures: Vec<(u16, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Longest,
    Any,
    EndingAt(u32),
}

/// Where a search may go.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub sentence: Span,
    /// No match ends after this. Only a fact can carry one past the end of the sentence.
    pub limit: u32,
}

/// The finished things that a rule or a pattern reads.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub lexicon: &'a Lexicon,
    pub automata: &'a Automata,
    pub facts: &'a Facts,
}

impl Scene<'_> {
    /// Whether a pattern matches somewhere in a span, or with `whole`, exactly that span.
    pub fn test(self, test: usize, span: Span, whole: bool, work: &mut Work) -> Result<bool, Fault> {
        let pattern = &self.automata.tests[test];
        let (starts, goal) =
            if whole { (span.len().min(1), Goal::EndingAt(span.end)) } else { (span.len(), Goal::Any) };
        work.fuel.spend(starts as usize)?;
        for start in span.start..span.start + starts {
            if self.may_start(pattern, start, work) {
                let bounds = Bounds { sentence: work.document.sentence_at(start), limit: span.end };
                if self.search(pattern.entry, start, bounds, goal, work)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    #[inline]
    fn may_start(self, pattern: &Pattern, position: u32, work: &Work) -> bool {
        let class = work.document.tokens[position as usize].class;
        self.facts.marks[position as usize] & pattern.first_marks != 0
            || pattern.first_sets.iter().any(|&set| self.lexicon.holds(set, class))
    }

    /// Where a match that starts at `start` ends.
    pub fn search(
        self,
        entry: State,
        start: u32,
        bounds: Bounds,
        goal: Goal,
        work: &mut Work,
    ) -> Result<Option<u32>, Fault> {
        let (floor, log_floor) = (work.trail.threads.len(), work.trail.log.len());
        let last = bounds.limit.min(bounds.sentence.end);
        let mut visited: Option<FxHashSet<(State, u32)>> = None;
        let mut steps = 0;
        let mut best = None;
        let mut thread = Thread { state: entry, position: start, logged: 0, row: 0 };
        loop {
            steps += 1;
            let Thread { state, position, .. } = thread;
            let token = (position < last).then(|| &work.document.tokens[position as usize]);
            let is_in = |set, token: Option<&Token>| token.is_some_and(|token| self.lexicon.holds(set, token.class));
            thread.state += 1;
            let goes_on = match self.automata.code[state as usize] {
                Instruction::Word(set) => {
                    thread.position += 1;
                    is_in(set, token)
                }
                Instruction::Phrase { set, heads } if is_in(heads, token) => {
                    self.branch_on_phrases(set, thread, last, work);
                    false
                }
                Instruction::Phrase { set, .. } => {
                    thread.position += 1;
                    is_in(set, token)
                }
                Instruction::NotWord(set) => {
                    !is_in(set, (position < bounds.sentence.end).then(|| &work.document.tokens[position as usize]))
                }
                Instruction::Shape(shape) => {
                    thread.position += 1;
                    token.is_some_and(|token| token.is(shape))
                }
                Instruction::Regex(regex) => {
                    thread.position += 1;
                    token.is_some_and(|token| work.vocabulary.matches_regex(token.word, regex))
                }
                Instruction::Fact(element) => {
                    let element = &self.automata.elements[element as usize];
                    if position < last && self.facts.marks[position as usize] & relation_mark(element.relation) != 0 {
                        steps += self.branch_on_facts(element, thread, bounds.limit, &mut work.trail);
                    }
                    false
                }
                Instruction::Bind { relation, column, capture } => {
                    let value = self.facts.relations[relation as usize].row(thread.row)[column as usize];
                    work.trail.log.push((capture, value));
                    true
                }
                Instruction::Open(capture) => {
                    work.trail.log.push((capture | OPENED, position.into()));
                    true
                }
                Instruction::Close(capture) => {
                    let opened = work.trail.log.iter().rfind(|entry| entry.0 == capture | OPENED);
                    let from = opened.map_or(position, |entry| entry.1 as u32);
                    work.trail.log.push((capture, Span::new(from, position).pack()));
                    true
                }
                Instruction::Fork(other) => {
                    work.trail.threads.push(Thread { state: other, logged: work.trail.log.len() as u32, ..thread });
                    true
                }
                Instruction::Jump(target) => {
                    thread.state = target;
                    true
                }
                Instruction::Ahead { entry, wanted } => {
                    let open = Bounds { limit: u32::MAX, ..bounds };
                    self.search(entry, position, open, Goal::Any, work)?.is_some() == wanted
                }
                Instruction::Behind { entry, reach, wanted } => {
                    self.ends_at(entry, reach, position, bounds, work)? == wanted
                }
                Instruction::At(anchor) => is_at(anchor, position, bounds.sentence, &work.document.tokens),
                Instruction::Accept if goal == Goal::Longest => {
                    if best.is_none_or(|best| position > best) {
                        best = Some(position);
                        let Trail { log, captures, .. } = &mut work.trail;
                        steps += log.len() - log_floor;
                        captures.clear();
                        captures.extend(log[log_floor..].iter().filter(|entry| entry.0 & OPENED == 0));
                    }
                    false
                }
                Instruction::Accept if goal == Goal::Any || goal == Goal::EndingAt(position) => {
                    best = Some(position);
                    break;
                }
                Instruction::Accept => false,
            };
            if steps > STEPS_BEFORE_REMEMBERING {
                work.fuel.spend(4)?;
                if goes_on && visited.get_or_insert_default().insert((thread.state, thread.position)) {
                    continue;
                }
            } else if goes_on {
                continue;
            }
            let mut untried = work.trail.threads.len() > floor;
            while untried {
                thread = work.trail.threads.pop().expect("there is a thread above the floor");
                if visited.as_mut().is_none_or(|visited| visited.insert((thread.state, thread.position))) {
                    break;
                }
                untried = work.trail.threads.len() > floor;
            }
            if !untried {
                break;
            }
            work.trail.log.truncate(thread.logged as usize);
        }
        work.trail.threads.truncate(floor);
        work.trail.log.truncate(log_floor);
        work.fuel.spend(steps)?;
        Ok(best)
    }

    fn ends_at(self, entry: State, reach: u16, end: u32, bounds: Bounds, work: &mut Work) -> Result<bool, Fault> {
        for start in (end.saturating_sub(reach.into()).max(bounds.sentence.start)..=end).rev() {
            if self.search(entry, start, Bounds { limit: end, ..bounds }, Goal::EndingAt(end), work)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Queues a thread for each entry of the set that stands here, so that the longest is tried first.
    fn branch_on_phrases(self, set: SetId, thread: Thread, last: u32, work: &mut Work) {
        let tokens = &work.document.tokens[thread.position as usize..last as usize];
        let logged = work.trail.log.len() as u32;
        let mut queue =
            |length| work.trail.threads.push(Thread { position: thread.position + length, logged, ..thread });
        if self.lexicon.holds(set, tokens[0].class) {
            queue(1);
        }
        let phrases = &self.lexicon.phrases[set as usize];
        let first = phrases.partition_point(|phrase| phrase[0] < tokens[0].word);
        for phrase in phrases[first..].iter().take_while(|phrase| phrase[0] == tokens[0].word) {
            if phrase.len() <= tokens.len() && phrase.iter().zip(tokens).all(|(&word, token)| word == token.word) {
                queue(phrase.len() as u32);
            }
        }
    }

    /// Queues a thread for each span of the relation that starts here and is not ambiguous. Returns the rows seen.
    fn branch_on_facts(self, element: &FactElement, thread: Thread, limit: u32, trail: &mut Trail) -> usize {
        let relation = &self.facts.relations[element.relation];
        let rows = relation.starting(thread.position, thread.position);
        let seen = rows.cost();
        let fits = |&row: &Row| element.constants.iter().all(|&(column, value)| relation.row(row)[column] == value);
        let mut rows = rows.filter(fits).peekable();
        while let Some(row) = rows.next() {
            let span = relation.span(row);
            let mut ambiguous = false;
            while let Some(other) = rows.next_if(|&other| relation.span(other) == span) {
                ambiguous |=
                    element.bound.iter().any(|&column| relation.row(other)[column] != relation.row(row)[column]);
            }
            if !ambiguous && !span.is_empty() && span.end <= limit {
                trail.threads.push(Thread { position: span.end, logged: trail.log.len() as u32, row, ..thread });
            }
        }
        seen
    }
}

fn is_at(anchor: Anchor, position: u32, sentence: Span, tokens: &[Token]) -> bool {
    match anchor {
        Anchor::SentenceStart => position == sentence.start,
        Anchor::SentenceEnd => (position..sentence.end).all(|at| !tokens[at as usize].is(shape::WORD)),
        Anchor::LineStart => tokens.get(position as usize).is_some_and(|token| token.is(shape::LINE_START)),
    }
}
