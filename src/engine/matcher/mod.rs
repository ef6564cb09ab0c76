//! Runs the automata of patterns over tokens.
//!
//! The search is depth-first in order of preference, and keeps the first of the longest matches. Once a search runs
//! long it remembers the states that it has been through, which bounds it by states times tokens.

mod kinds;
mod moves;
mod starts;

use super::facts::{Facts, Row};
use super::limits::Fault;
use super::tables::{Anchor, Automata, FactElement, Instruction, Lexicon, State, WordId};
use super::text::{Token, Vocabulary, shape};
use super::value::{Span, Value};
use super::work::Work;
use kinds::Kinds;
use moves::{ALWAYS, Action, Move, Moves, Sight};
use rustc_hash::FxHashSet;
use starts::Prefilters;

const STEPS_BEFORE_REMEMBERING: usize = 256;
const MOST_KINDS: usize = 20_000;
/// Set on the log entry that holds where a capture opened.
const OPENED: u16 = 0x8000;

#[derive(Clone, Copy)]
enum Next {
    State(State),
    /// One of [`Moves::all`].
    Move(u32),
}

/// A path that is still to be tried.
#[derive(Clone, Copy)]
struct Thread {
    next: Next,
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
    kinds: Kinds,
    moves: Moves,
    pub prefilters: Prefilters,
    /// The furthest position that the last search came to.
    reach: u32,
}

impl Trail {
    pub fn begin(&mut self, tokens: &[Token], vocabulary: &mut Vocabulary) {
        if self.kinds.all.len() > MOST_KINDS {
            *self = Self::default();
        }
        // A search that ended in a fault has left its paths behind.
        self.threads.clear();
        self.log.clear();
        self.kinds.sort(tokens, vocabulary);
    }

    /// The prefilter of the patterns that start with this one.
    #[inline]
    pub fn prefilter(&mut self, scene: Scene, first_entry: State) -> usize {
        self.prefilters.find(scene, first_entry, self.kinds.all.len())
    }

    #[inline]
    fn backtrack(&mut self, floor: usize) -> Option<Thread> {
        let thread = if self.threads.len() > floor { self.threads.pop()? } else { return None };
        self.log.truncate(thread.logged as usize);
        Some(thread)
    }

    #[inline]
    fn log_captures(&mut self, captures: Span, thread: Thread, facts: &Facts) {
        for &instruction in &self.moves.captures[captures.range()] {
            self.log.push(match instruction {
                Instruction::Bind { relation, column, capture } => {
                    (capture, facts.relations[relation as usize].row(thread.row)[column as usize])
                }
                Instruction::Open(capture) => (capture | OPENED, thread.position.into()),
                Instruction::Close(capture) => {
                    let opened = self.log.iter().rfind(|entry| entry.0 == capture | OPENED);
                    (capture, Span::new(opened.map_or(thread.position, |entry| entry.1 as u32), thread.position).pack())
                }
                _ => unreachable!("nothing else captures"),
            });
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Longest,
    Any,
    EndingAt(u32),
}

/// Where a search may go.
#[derive(Clone, Copy)]
struct Bounds {
    sentence: Span,
    /// No match ends after this. Only a fact can carry one past the end of the sentence.
    limit: u32,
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
        let entry = self.automata.tests[test];
        let (length, goal) =
            if whole { (span.len().min(1), Goal::EndingAt(span.end)) } else { (span.len(), Goal::Any) };
        work.fuel.spend(length as usize)?;
        let (prefilter, mut starts) = (work.trail.prefilter(self, entry), Span::new(span.start, span.start + length));
        while let Some((start, _)) = work.trail.next_start(self, prefilter, std::iter::once(entry), starts) {
            if self.find(entry, start, span.end, goal, work)?.is_some() {
                return Ok(true);
            }
            starts.start = start + 1;
        }
        Ok(false)
    }

    /// Where a match that starts at `start` ends, which is not after `limit`.
    #[inline]
    pub fn find(self, entry: State, start: u32, limit: u32, goal: Goal, work: &mut Work) -> Result<Option<u32>, Fault> {
        work.trail.moves.trim();
        self.search(entry, start, Bounds { sentence: work.document.sentence_at(start), limit }, goal, work)
    }

    /// How far a pattern gets from `start`, unless it matches there.
    pub fn failure_point(self, entry: State, start: u32, limit: u32, work: &mut Work) -> Result<Option<u32>, Fault> {
        Ok(self.find(entry, start, limit, Goal::Any, work)?.is_none().then_some(work.trail.reach))
    }

    fn search(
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
        let (mut steps, mut best, mut reach) = (0, None, start);
        let mut current = Some(Thread { next: Next::State(entry), position: start, logged: log_floor as u32, row: 0 });
        while let Some(mut thread) = current.take().or_else(|| work.trail.backtrack(floor)) {
            steps += 1;
            let position = thread.position;
            reach = reach.max(position);
            let (sight, marks) = match position < bounds.sentence.end {
                true => (
                    Sight::new(work.trail.kinds.of_tokens[position as usize], position < last),
                    self.facts.marks[position as usize],
                ),
                false => (Sight::END, ALWAYS),
            };
            let chosen = match thread.next {
                Next::Move(chosen) => chosen,
                Next::State(state) => {
                    if steps > STEPS_BEFORE_REMEMBERING {
                        work.fuel.spend(8)?;
                        if !visited.get_or_insert_default().insert((state, position)) {
                            continue;
                        }
                    }
                    let Some(chosen) = self.branch_on_moves(state, (sight, marks), thread, &mut work.trail) else {
                        continue;
                    };
                    chosen
                }
            };
            let Move { state, action, captures, .. } = work.trail.moves.all[chosen as usize];
            work.trail.log_captures(captures, thread, self.facts);
            steps += captures.len() as usize;
            (thread.next, thread.logged) = (Next::State(state), work.trail.log.len() as u32);
            let after = Thread { next: Next::State(state + 1), ..thread };
            current = match action {
                Action::Take => Some(Thread { position: position + 1, ..thread }),
                Action::Resume => Some(thread),
                Action::Phrases(set, range) => {
                    let (phrases, tokens) =
                        (&self.lexicon.phrases[set as usize], &work.document.tokens[..last as usize]);
                    reach = reach.max(branch_on_phrases(&phrases[range.range()], tokens, thread, &mut work.trail));
                    None
                }
                Action::Look(needed) => {
                    let Instruction::Ahead { entry, wanted } = self.automata.code[state as usize] else {
                        unreachable!("it looks")
                    };
                    let open = Bounds { limit: u32::MAX, ..bounds };
                    let found = needed & marks != 0 && self.search(entry, position, open, Goal::Any, work)?.is_some();
                    (found == wanted).then_some(after)
                }
                Action::Run => match self.automata.code[state as usize] {
                    Instruction::Fact(element) => {
                        steps += self.branch_on_facts(
                            &self.automata.elements[element as usize],
                            after,
                            bounds.limit,
                            &mut work.trail,
                        );
                        None
                    }
                    Instruction::Regex(regex) => {
                        let fits = work.vocabulary.matches_regex(work.document.tokens[position as usize].word, regex);
                        fits.then_some(Thread { position: position + 1, ..after })
                    }
                    Instruction::Behind { entry, reach, wanted } => {
                        (self.ends_at(entry, reach, position, bounds, work)? == wanted).then_some(after)
                    }
                    Instruction::At(anchor) => {
                        is_at(anchor, position, bounds.sentence, &work.document.tokens).then_some(after)
                    }
                    Instruction::Accept if goal == Goal::Longest && best.is_none_or(|best| position > best) => {
                        best = Some(position);
                        let Trail { log, captures, .. } = &mut work.trail;
                        steps += log.len() - log_floor;
                        captures.clear();
                        captures.extend(log[log_floor..].iter().filter(|entry| entry.0 & OPENED == 0));
                        None
                    }
                    Instruction::Accept if goal == Goal::Any || goal == Goal::EndingAt(position) => {
                        best = Some(position);
                        break;
                    }
                    _ => None,
                },
            };
        }
        work.trail.reach = reach;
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

    /// Returns the best move from a state, and queues the others.
    #[inline]
    fn branch_on_moves(
        self,
        state: State,
        (sight, marks): (Sight, u64),
        thread: Thread,
        trail: &mut Trail,
    ) -> Option<u32> {
        let (moves, mut best) = (trail.moves.at(self, state, sight, &trail.kinds.all), None);
        for number in
            (moves.start..moves.end).rev().filter(|&number| trail.moves.all[number as usize].marks & marks != 0)
        {
            if let Some(worse) = best.replace(number) {
                trail.threads.push(Thread { next: Next::Move(worse), ..thread });
            }
        }
        best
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
                trail.threads.push(Thread { position: span.end, row, ..thread });
            }
        }
        seen
    }
}

/// Queues a thread for each of the phrases that stands here, so that the longest is tried first.
/// Returns how far any of them got.
fn branch_on_phrases(phrases: &[Vec<WordId>], tokens: &[Token], thread: Thread, trail: &mut Trail) -> u32 {
    let (tokens, mut reach) = (&tokens[thread.position as usize..], thread.position);
    for phrase in phrases {
        let matched = 1 + phrase.iter().zip(tokens).skip(1).take_while(|&(&word, token)| word == token.word).count();
        let position = thread.position + matched as u32;
        reach = reach.max(position);
        if matched == phrase.len() {
            trail.threads.push(Thread { position, ..thread });
        }
    }
    reach
}

fn is_at(anchor: Anchor, position: u32, sentence: Span, tokens: &[Token]) -> bool {
    match anchor {
        Anchor::SentenceStart => position == sentence.start,
        Anchor::SentenceEnd => (position..sentence.end).all(|at| !tokens[at as usize].is(shape::WORD)),
        Anchor::LineStart => tokens.get(position as usize).is_some_and(|token| token.is(shape::LINE_START)),
    }
}
