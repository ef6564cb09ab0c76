//! Runs a route's layers in order. Only the bodies of rules are left to the back end.

use super::extract::Extractor;
use super::facts::{Facts, Row};
use super::limits::{self, Fault};
use super::matcher::Scene;
use super::profile::Stage;
use super::tables::{Clock, Index, Layer, RelationId, Route, RuleId, Tables, Unit, relation_mark};
use super::work::Work;
use std::ops::Range;
use std::time::Instant;

/// The columns of a state's updates beside its keys: event, value, and whether it sets.
pub const STATE_COLUMNS: usize = 3;

/// Runs the bodies of rules: by walking the IR, or as generated code.
pub trait Backend {
    /// Appends the rows that a rule derives to [`Work::derived`]; a head without columns appends a zero. A rule of a
    /// fixpoint or a state reads only the rows `fresh` of its first relation.
    fn derive(&mut self, rule: RuleId, fresh: Range<Row>, scene: Scene, work: &mut Work) -> Result<(), Fault>;

    /// The `nth` row of the last derivation was new, and is now `row` of `relation`.
    fn kept(&mut self, _nth: usize, _relation: RelationId, _row: Row) {}

    /// A route starts, with no facts.
    fn begin(&mut self) {}
}

/// One route's facts, and the memory for deriving them.
pub struct Derivation<'t> {
    tables: &'t Tables,
    pub route: &'t Route,
    pub facts: Facts,
    /// How many layers ran to their end.
    pub layers_done: usize,
    extractor: Extractor,
    /// The time, handler and trigger row of each step of a group of states.
    agenda: Vec<(u32, u32, Row)>,
}

impl<'t> Derivation<'t> {
    pub fn new(tables: &'t Tables, route: &'t Route) -> Self {
        let (facts, extractor) = (Facts::new(tables), Extractor::default());
        Self { tables, route, facts, layers_done: 0, extractor, agenda: Vec::new() }
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene { lexicon: &self.tables.lexicon, automata: &self.route.automata, facts: &self.facts }
    }

    /// Returns whether the route takes the item.
    pub fn run(&mut self, backend: &mut impl Backend, work: &mut Work) -> Result<bool, Fault> {
        self.facts.clear(self.route);
        self.facts.marks.extend(work.document.tokens.iter().map(|token| u64::from(token.shape)));
        self.layers_done = 0;
        work.contradiction = None;
        backend.begin();
        for layer in &self.route.layers {
            let (facts, started) = (&mut self.facts, work.profile.is_some().then(Instant::now));
            match *layer {
                Layer::Require(relation) if facts.relations[relation].is_empty() => return Ok(false),
                Layer::Decline(relation) if !facts.relations[relation].is_empty() => return Ok(false),
                Layer::Require(_) | Layer::Decline(_) => {}
                Layer::Text(relation, unit) => {
                    let spans = match unit {
                        Unit::Paragraph => &work.document.paragraphs,
                        Unit::Sentence => &work.document.sentences,
                        Unit::Quote => &work.document.quotes,
                        Unit::Option => &work.document.options,
                    };
                    spans.iter().filter(|span| !span.is_empty()).for_each(|span| facts.push(relation, &[span.pack()]));
                }
                Layer::Match(ref block) => {
                    self.extractor.run(block, (&self.tables.lexicon, &self.route.automata), facts, work)?;
                }
                Layer::Publish(id) => {
                    let relation = &mut facts.relations[id];
                    relation.prepare(Index::Spans);
                    for span in (0..relation.len()).map(|row| relation.span(row)).filter(|span| !span.is_empty()) {
                        facts.marks[span.start as usize] |= relation_mark(id);
                    }
                }
                Layer::Polarity(ref cues) => facts.apply_cues(cues, work)?,
                Layer::Unread(relation, parts) => self.extractor.find_unread(relation, parts, facts, work),
                Layer::Rules(ref rules) => rules.iter().try_for_each(|&rule| self.apply(rule, 0..0, backend, work))?,
                Layer::Fixpoint(ref rules) => self.reach_fixpoint(rules, backend, work)?,
                Layer::Order(relation) => facts.order_events(relation, work)?,
                Layer::States { ref handlers, clock } => self.step_states(handlers, clock, backend, work)?,
                Layer::Given(relation) => {
                    work.given
                        .iter()
                        .filter(|(asked, _)| *asked == relation)
                        .for_each(|(_, row)| facts.push(relation, row));
                }
                Layer::Belief(relation) => facts.file_updates(relation),
                Layer::Weigh { evidence, result } => facts.weigh(evidence, result)?,
            }
            if self.facts.count > limits::FACTS {
                return Err(Fault::Facts);
            }
            if let Some((profile, started)) = work.profile.as_mut().zip(started) {
                profile.note_stage(stage_of(layer), started);
            }
            self.layers_done += 1;
        }
        Ok(true)
    }

    /// Brings the indexes that a rule reads up to date.
    #[inline]
    pub fn prepare(&mut self, rule: RuleId) {
        for &(relation, index) in &self.tables.rules[rule].indexes {
            self.facts.relations[relation].prepare(index);
        }
    }

    #[inline]
    fn apply(
        &mut self,
        rule: RuleId,
        fresh: Range<Row>,
        backend: &mut impl Backend,
        work: &mut Work,
    ) -> Result<(), Fault> {
        let shape = &self.tables.rules[rule];
        if shape.needs.iter().any(|&relation| self.facts.relations[relation].is_empty()) {
            return Ok(());
        }
        let started = work.profile.is_some().then(Instant::now);
        self.prepare(rule);
        work.derived.clear();
        backend.derive(rule, fresh, self.scene(), work)?;
        let Facts { relations, matches, count, .. } = &mut self.facts;
        let head = &mut relations[shape.head];
        let width = head.width();
        let rows = work.derived.chunks_exact((width + usize::from(shape.confirms)).max(1));
        for (nth, values) in rows.clone().enumerate() {
            if shape.confirms {
                matches[values[width] as usize].read = true;
            }
            if let (row, true) = head.insert(&values[..width]) {
                backend.kept(nth, shape.head, row);
                *count += 1;
                if *count > limits::FACTS {
                    return Err(Fault::Facts);
                }
            }
        }
        if let Some((profile, started)) = work.profile.as_mut().zip(started) {
            profile.note_rule(rule, started, rows.len());
        }
        Ok(())
    }

    /// Semi-naive evaluation: each rule sees each row of its first relation once.
    fn reach_fixpoint(
        &mut self,
        rules: &[(RuleId, RelationId)],
        backend: &mut impl Backend,
        work: &mut Work,
    ) -> Result<(), Fault> {
        let mut seen = vec![0; rules.len()];
        let mut progressed = true;
        while std::mem::take(&mut progressed) {
            work.fuel.spend(rules.len())?;
            for (&(rule, relation), seen) in rules.iter().zip(&mut seen) {
                let fresh = *seen..self.facts.relations[relation].len();
                if !fresh.is_empty() {
                    (*seen, progressed) = (fresh.end, true);
                    self.apply(rule, fresh, backend, work)?;
                }
            }
        }
        Ok(())
    }

    /// A handler reads its group only before its own event, so the updates of one step cannot see each other.
    fn step_states(
        &mut self,
        handlers: &[(RuleId, RelationId)],
        clock: Clock,
        backend: &mut impl Backend,
        work: &mut Work,
    ) -> Result<(), Fault> {
        self.agenda.clear();
        for (handler, &(rule, trigger)) in (0..).zip(handlers) {
            let (facts, state) = (&mut self.facts, self.tables.rules[rule].head);
            facts.histories[state].reset(self.tables.widths[state] - STATE_COLUMNS, clock);
            let events = &facts.relations[trigger];
            work.fuel.spend(4 * events.len() as usize)?;
            self.agenda.extend((0..events.len()).map(|row| (facts.time(events.span(row).start, clock), handler, row)));
        }
        self.agenda.sort_unstable();
        for step in 0..self.agenda.len() {
            let (time, handler, row) = self.agenda[step];
            let rule = handlers[handler as usize].0;
            let state = self.tables.rules[rule].head;
            let before = self.facts.relations[state].len();
            self.apply(rule, row..row + 1, backend, work)?;
            let updates = &self.facts.relations[state];
            (before..updates.len()).for_each(|update| self.facts.histories[state].apply(updates, update, time));
        }
        Ok(())
    }
}

fn stage_of(layer: &Layer) -> Stage {
    match layer {
        Layer::Text(..) | Layer::Match(_) | Layer::Publish(_) | Layer::Polarity(_) | Layer::Unread(..) => {
            Stage::Patterns
        }
        _ => Stage::Reasoning,
    }
}
