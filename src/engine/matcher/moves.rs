//! Works out where an automaton can go from a state at a kind of token, and remembers it. That takes forks, jumps and
//! most looks ahead out of the search.
//!
//! The result depends on nothing but the state and the kind, so a search costs the same steps whatever is remembered.

use super::Scene;
use super::kinds::{Kind, KindId};
use crate::engine::tables::{Anchor, Instruction, SetId, State, relation_mark};
use crate::engine::text::shape;
use crate::engine::value::Span;
use rustc_hash::FxHashMap;

/// The mark that every token has.
pub const ALWAYS: u64 = shape::ANY as u64;
/// Bounds the work for one state. What lies beyond is left to the search.
const MOST_STATES: usize = 400;
const DEEPEST: usize = 8;
/// Of four bytes each.
const MOST_CELLS: usize = 1 << 22;
const UNKNOWN: u32 = u32::MAX;

/// What stands at a position: a kind of token and whether a match may take it, or the end of the sentence.
#[derive(Clone, Copy)]
pub struct Sight {
    /// The kind plus one, or zero at the end.
    column: u32,
    may_take: bool,
}

impl Sight {
    pub const END: Self = Self { column: 0, may_take: false };

    pub fn new(kind: KindId, may_take: bool) -> Self {
        Self { column: kind + 1, may_take }
    }

    fn row(self, state: State) -> usize {
        2 * state as usize + usize::from(self.may_take)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    /// The token fits, and the state is the one after it.
    Take,
    /// Goes on from the state.
    Resume,
    /// Tries this range of the set's phrases, and goes on from the state.
    Phrases(SetId, Span),
    /// Runs the state's instruction.
    Run,
    /// Runs a look ahead, which can only find something at these marks.
    Look(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    /// It leads nowhere unless the token has one of these.
    pub marks: u64,
    pub state: State,
    pub action: Action,
    /// The capturing instructions on the way, as a range of [`Moves::captures`].
    pub captures: Span,
}

/// What can come of a state.
#[derive(Clone, Copy, Default)]
struct Outlook {
    marks: u64,
    is_match: bool,
}

#[derive(Default)]
pub struct Moves {
    /// For each route's automata, by row and column of a sight, a number in `lists`. Common kinds of token are met
    /// first, so what is used most lies close together.
    known: Vec<Vec<Vec<u32>>>,
    cells: usize,
    /// Ranges of `all`. Most kinds of token give the same few lists, and sharing them keeps them in the cache.
    lists: Vec<Span>,
    list_numbers: FxHashMap<Vec<Move>, u32>,
    paths: FxHashMap<Vec<Instruction>, Span>,
    pub all: Vec<Move>,
    pub captures: Vec<Instruction>,
    /// The states still to visit, each with the length of `path` at it.
    pending: Vec<(State, usize)>,
    path: Vec<Instruction>,
    /// For each state, the number of the last exploration that visited it.
    visits: Vec<u64>,
    explorations: u64,
    states_left: usize,
}

impl Moves {
    /// Keeps memory flat. Call it only between searches.
    #[inline]
    pub fn trim(&mut self) {
        if self.cells > MOST_CELLS {
            *self = Self::default();
        }
    }

    /// In order of preference.
    #[inline]
    pub fn at(&mut self, scene: Scene, state: State, sight: Sight, kinds: &[Kind]) -> Span {
        let known = || self.known.get(scene.automata.number)?.get(sight.row(state))?.get(sight.column as usize);
        match known().and_then(|&list| self.lists.get(list as usize)) {
            Some(&moves) => moves,
            None => self.learn(scene, state, sight, kinds),
        }
    }

    #[cold]
    fn learn(&mut self, scene: Scene, state: State, sight: Sight, kinds: &[Kind]) -> Span {
        let (first, column) = (self.all.len(), sight.column as usize);
        self.prepare(scene);
        self.explore(scene, state, column.checked_sub(1).map(|kind| &kinds[kind]), sight.may_take, 0);
        let list = *self.list_numbers.entry(self.all.split_off(first)).or_insert_with_key(|moves| {
            self.all.extend(moves);
            self.cells += 20 * (1 + moves.len());
            self.lists.push(Span::new(first as u32, self.all.len() as u32));
            self.lists.len() as u32 - 1
        });
        self.known.resize_with(self.known.len().max(scene.automata.number + 1), Vec::new);
        let rows = &mut self.known[scene.automata.number];
        rows.resize_with(2 * scene.automata.code.len(), Vec::new);
        let row = &mut rows[sight.row(state)];
        self.cells += (column + 1).saturating_sub(row.len());
        row.resize(row.len().max(column + 1), UNKNOWN);
        row[column] = list;
        self.lists[list as usize]
    }

    /// The capturing instructions that have been passed, as a range of `captures`.
    fn passed(&mut self) -> Span {
        *self.paths.entry(self.path.clone()).or_insert_with_key(|path| {
            self.captures.extend(path);
            self.cells += 8 * path.len();
            Span::new((self.captures.len() - path.len()) as u32, self.captures.len() as u32)
        })
    }

    /// The marks at which a match can start on a kind of token.
    pub fn marks_to_start(&mut self, scene: Scene, entry: State, kind: &Kind) -> u64 {
        self.prepare(scene);
        self.explore(scene, entry, Some(kind), true, 1).marks
    }

    fn prepare(&mut self, scene: Scene) {
        self.visits.resize(self.visits.len().max(scene.automata.code.len()), 0);
        self.states_left = MOST_STATES;
    }

    /// Follows all paths that take no token. At depth 0, it adds a move for the end of each.
    fn explore(&mut self, scene: Scene, from: State, kind: Option<&Kind>, may_take: bool, depth: usize) -> Outlook {
        let (floor, path_floor) = (self.pending.len(), self.path.len());
        self.explorations += 1;
        let (exploration, mut outlook) = (self.explorations, Outlook::default());
        let code = &scene.automata.code;
        let next = kind.filter(|_| may_take);
        let is_in = |set, kind: Option<&Kind>| kind.is_some_and(|kind| scene.lexicon.holds(set, kind.class));
        self.pending.push((from, path_floor));
        while self.pending.len() > floor {
            let (state, length) = self.pending.pop().expect("there is a state above the floor");
            if std::mem::replace(&mut self.visits[state as usize], exploration) == exploration {
                continue;
            }
            self.path.truncate(length);
            let mut add = |moves: &mut Self, action, state, marks| {
                outlook.marks |= marks;
                outlook.is_match |= matches!(action, Action::Take | Action::Run)
                    && marks == ALWAYS
                    && {
                        let accepts = |state: State| code[state as usize] == Instruction::Accept;
                        accepts(state)
                            || matches!((action, code[state as usize]), (Action::Take, Instruction::Jump(to)) if accepts(to))
                    };
                if depth == 0 && marks != 0 {
                    let captures = moves.passed();
                    moves.all.push(Move { marks, state, action, captures });
                }
            };
            if self.states_left == 0 || depth > DEEPEST {
                add(self, Action::Resume, state, ALWAYS);
                continue;
            }
            self.states_left -= 1;
            let take = |fits: bool| if fits { ALWAYS } else { 0 };
            let go_on =
                |moves: &mut Self, holds: bool| moves.pending.extend(holds.then_some((state + 1, moves.path.len())));
            let rest = |moves: &mut Self| moves.explore(scene, state + 1, kind, may_take, depth + 1).marks;
            match code[state as usize] {
                Instruction::Word(set) => add(self, Action::Take, state + 1, take(is_in(set, next))),
                Instruction::Phrase { set, heads } => {
                    if let Some(&Kind { word, .. }) = next.filter(|_| is_in(heads, next)) {
                        let before = |word| {
                            scene.lexicon.phrases[set as usize].partition_point(|phrase| phrase[0] < word) as u32
                        };
                        add(self, Action::Phrases(set, Span::new(before(word), before(word + 1))), state + 1, ALWAYS);
                    }
                    add(self, Action::Take, state + 1, take(is_in(set, next)));
                }
                Instruction::Shape(shape) => {
                    add(self, Action::Take, state + 1, take(next.is_some_and(|kind| kind.shape & shape != 0)))
                }
                Instruction::Regex(regex @ ..u32::BITS) => {
                    add(self, Action::Take, state + 1, take(next.is_some_and(|kind| kind.regexes >> regex & 1 != 0)));
                }
                Instruction::Regex(_) => add(self, Action::Run, state, take(next.is_some())),
                Instruction::Fact(element) => {
                    let mark = relation_mark(scene.automata.elements[element as usize].relation);
                    add(self, Action::Run, state, next.map_or(0, |_| mark));
                }
                Instruction::Accept => add(self, Action::Run, state, ALWAYS),
                Instruction::NotWord(set) => go_on(self, !is_in(set, kind)),
                capture @ (Instruction::Bind { .. } | Instruction::Open(_) | Instruction::Close(_)) => {
                    self.path.push(capture);
                    go_on(self, true);
                }
                Instruction::Fork(other) => self.pending.extend([(other, length), (state + 1, length)]),
                Instruction::Jump(target) => self.pending.push((target, length)),
                Instruction::At(anchor) if let Some(holds) = settles(anchor, kind) => go_on(self, holds),
                Instruction::At(_) | Instruction::Behind { .. } => {
                    let marks = rest(self);
                    add(self, Action::Run, state, marks);
                }
                Instruction::Ahead { entry, wanted } => {
                    let ahead = self.explore(scene, entry, kind, true, depth + 1);
                    if ahead.is_match || ahead.marks == 0 {
                        go_on(self, ahead.is_match == wanted);
                    } else {
                        let rest = rest(self);
                        let marks = if wanted && rest & ALWAYS != 0 { ahead.marks } else { rest };
                        add(self, Action::Look(ahead.marks), state, marks);
                    }
                }
            }
        }
        self.path.truncate(path_floor);
        outlook
    }
}

/// Whether an anchor holds, if the token alone tells.
fn settles(anchor: Anchor, kind: Option<&Kind>) -> Option<bool> {
    let has = |shape: u8| kind.map(|kind| kind.shape & shape != 0);
    match anchor {
        Anchor::SentenceStart => has(shape::SENTENCE_START),
        Anchor::LineStart => has(shape::LINE_START),
        Anchor::SentenceEnd => has(shape::WORD).map_or(Some(true), |is_word| is_word.then_some(false)),
    }
}
