//! Derives a route's relations on demand: a layer runs when one of its relations is first read.

use super::backend::Backend;
use super::evaluation::Evaluation;
use super::facts::history::STATE_COLUMNS;
use super::facts::{PENDING, Row};
use super::limits::{self, Fault};
use super::profile::Account;
use super::tables::{Checkpoint, Clock, Cue, Layer, RelationId, RuleId, Task, Unit, builtin};
use smallvec::SmallVec;
use std::ops::Range;

/// Bounds the stack. Past this depth, layers run in their order, in which none has to wait for another.
const DEEPEST: usize = 1500;

impl Evaluation<'_> {
    /// Goes through the route's checkpoints. Returns the one at which the item leaves the route.
    ///
    /// A `watcher` runs every layer in order, needed or not.
    pub(super) fn pass_checkpoints(
        &mut self,
        watcher: Option<&dyn Backend>,
    ) -> Result<Option<Checkpoint>, Fault> {
        let route = self.route;
        self.is_watched = watcher.is_some();
        for &checkpoint in &route.checkpoints {
            let (Checkpoint::Require(relation)
            | Checkpoint::Decline(relation)
            | Checkpoint::Examine(relation)) = checkpoint;
            if let Some((watcher, layer)) = watcher.zip(self.producer(relation)) {
                self.run_until(layer + 1, watcher)?;
            }
            match (checkpoint, self.size(relation)?) {
                (Checkpoint::Require(_), 0) | (Checkpoint::Decline(_), 1..) => {
                    return Ok(Some(checkpoint));
                }
                _ => {}
            }
        }
        watcher.map_or(Ok(()), |watcher| {
            self.run_until(route.layers.len(), watcher)
        })?;
        Ok(None)
    }

    #[inline]
    fn producer(&self, relation: RelationId) -> Option<usize> {
        self.producers
            .get(relation)
            .map(|&layer| layer as usize)
            .filter(|&layer| layer < self.route.layers.len())
    }

    /// Runs the layers before `end` that have not run.
    pub(super) fn run_until(&mut self, end: usize, backend: &dyn Backend) -> Result<(), Fault> {
        while self.layers_done < end {
            let layer = &self.route.layers[self.layers_done];
            if self.facts.sizes[layer.fills[0]] == PENDING {
                self.run(layer, backend)?;
            }
            self.layers_done += 1;
        }
        Ok(())
    }

    /// Returns the relation's size. One that the route lacks is empty.
    #[inline(never)]
    pub(super) fn derive(&mut self, relation: RelationId) -> Result<Row, Fault> {
        match self.producer(relation) {
            Some(number) if self.depth > DEEPEST => self.run_until(number + 1, self.backend)?,
            Some(number) => self.run(&self.route.layers[number], self.backend)?,
            None => self.facts.open(relation),
        }
        Ok(self.facts.sizes[relation])
    }

    #[inline(always)]
    fn run(&mut self, layer: &Layer, backend: &dyn Backend) -> Result<(), Fault> {
        let fills = &layer.fills[..];
        fills.iter().for_each(|&relation| self.facts.open(relation));
        self.depth += layer.depth;
        layer
            .rules
            .iter()
            .try_for_each(|&rule| self.apply(rule, 0..0, backend))?;
        fills
            .iter()
            .for_each(|&relation| self.facts.publish(relation));
        if !matches!(layer.task, Task::None) {
            self.perform(&layer.task, fills[0], backend)?;
            fills
                .iter()
                .for_each(|&relation| self.facts.publish(relation));
        }
        self.depth -= layer.depth;
        if self.facts.count > limits::FACTS {
            Err(Fault::Facts)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn perform(
        &mut self,
        task: &Task,
        relation: RelationId,
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        let is_reading = matches!(
            task,
            Task::Text(_) | Task::Match(_) | Task::Polarity(_) | Task::Unread { .. }
        );
        let outer = self.profile.enter(if is_reading {
            Account::Patterns
        } else {
            Account::Reasoning
        });
        match *task {
            Task::None => {}
            Task::Text(unit) => {
                let spans = match unit {
                    Unit::Paragraph => &self.document.paragraphs,
                    Unit::Sentence => &self.document.sentences,
                    Unit::Quote => &self.document.quotes,
                    Unit::Option => &self.document.options,
                };
                spans
                    .iter()
                    .filter(|span| !span.is_empty())
                    .for_each(|span| self.facts.push(relation, &[span.pack()]));
            }
            Task::Match(ref block) => {
                self.extract(block)?;
                let rules = if self.is_watched {
                    &block.rules[..]
                } else {
                    &[]
                };
                let matched = rules
                    .iter()
                    .filter(|rule| !self.facts.relations[rule.output].is_empty());
                matched.for_each(|rule| backend.note_match(rule.output));
            }
            Task::Polarity(ref cues) => self.apply_cues(cues)?,
            Task::Unread { parts, ref after } => {
                after
                    .iter()
                    .try_for_each(|&relation| self.size(relation).map(drop))?;
                self.find_unread(parts);
            }
            Task::Fixpoint(ref rules) => self.reach_fixpoint(rules, backend)?,
            Task::Order => self
                .facts
                .order_events(self.document.story, &mut self.fuel)?,
            Task::States {
                ref handlers,
                clock,
            } => self.step_states(handlers, clock, backend)?,
            Task::Given => {
                let given = self.given.iter().filter(|(asked, _)| *asked == relation);
                given.for_each(|(_, row)| self.facts.push(relation, row));
            }
            Task::Belief => {
                self.size(builtin::PRECEDES)?;
                self.facts.file_updates(relation);
            }
            Task::Weigh { evidence } => {
                self.size(evidence)?;
                self.facts.weigh((evidence, relation), &self.vocabulary)?;
            }
        }
        self.profile.leave(outer, 0);
        Ok(())
    }

    #[inline(always)]
    fn apply(
        &mut self,
        rule: RuleId,
        fresh: Range<Row>,
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        if self.profile.is_on() {
            self.apply_timed(rule, fresh, backend)
        } else {
            backend.derive(rule, fresh, self)
        }
    }

    #[cold]
    fn apply_timed(
        &mut self,
        rule: RuleId,
        fresh: Range<Row>,
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        let head = self.tables.rules[rule].head;
        let (outer, before) = (
            self.profile.enter(Account::Rule(rule)),
            self.facts.relations[head].len(),
        );
        backend.derive(rule, fresh, self)?;
        self.profile
            .leave(outer, self.facts.relations[head].len() - before);
        Ok(())
    }

    fn apply_cues(&mut self, cues: &[Cue]) -> Result<(), Fault> {
        for cue in cues {
            if self.size(cue.matches)? > 0 {
                self.update_index(cue.scopes)?;
                self.facts.apply_cue(cue, &self.document, &mut self.fuel)?;
            }
        }
        Ok(())
    }

    /// Semi-naive evaluation: each rule sees each row of its first relation once.
    #[inline(never)]
    fn reach_fixpoint(
        &mut self,
        rules: &[(RuleId, RelationId)],
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        let mut seen: SmallVec<[Row; 16]> = smallvec::smallvec![0; rules.len()];
        let (mut progressed, first_index) = (true, self.facts.indexes.in_use().len());
        while std::mem::take(&mut progressed) {
            self.fuel.spend(rules.len())?;
            for (&(rule, relation), seen) in rules.iter().zip(&mut seen) {
                let fresh = *seen..self.size(relation)?;
                if !fresh.is_empty() {
                    (*seen, progressed) = (fresh.end, true);
                    self.apply(rule, fresh, backend)?;
                    let (head, indexes) = (self.tables.rules[rule].head, &self.tables.indexes);
                    self.facts.publish(head);
                    self.facts
                        .indexes
                        .outdate(first_index, |index| indexes[index].relation == head);
                }
            }
        }
        Ok(())
    }

    /// A handler reads its group only before its own event, so the updates of one step cannot see each other.
    #[inline(never)]
    fn step_states(
        &mut self,
        handlers: &[(RuleId, RelationId)],
        clock: Clock,
        backend: &dyn Backend,
    ) -> Result<(), Fault> {
        // A step is its time, its handler and its trigger's row, in 20, 22 and 22 bits.
        const BITS: u32 = 22;
        const _: () =
            assert!(limits::FACTS < 1 << BITS && 2 * limits::TOKENS < 1 << (64 - 2 * BITS));
        if clock == Clock::Event {
            self.size(builtin::PRECEDES)?;
        }
        let mut agenda = self.agendas.pop().unwrap_or_default();
        for (handler, &(rule, trigger)) in (0..).zip(handlers) {
            let state = self.tables.rules[rule].head;
            self.facts
                .open_history(state, self.tables.widths[state] - STATE_COLUMNS, clock);
            let size = self.size(trigger)?;
            self.fuel.spend(4 * size as usize)?;
            let time = |row| {
                self.facts
                    .times
                    .of(self.facts.relations[trigger].span(row).start, clock)
            };
            agenda.extend(
                (0..size)
                    .map(|row| (u64::from(time(row)) << BITS | handler) << BITS | u64::from(row)),
            );
        }
        agenda.sort_unstable();
        for step in agenda.drain(..) {
            let [time, handler, row] =
                [2, 1, 0].map(|nth| (step >> (nth * BITS)) as u32 & ((1 << BITS) - 1));
            let rule = handlers[handler as usize].0;
            let state = self.tables.rules[rule].head;
            self.apply(rule, row..row + 1, backend)?;
            self.facts.step_state(state, time);
        }
        self.agendas.push(agenda);
        Ok(())
    }
}
