//! Runs rules by walking their steps. It is the reference for the generated code, and it can be watched as it works.

use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::{Span, Value};
use crate::engine::{Backend, Collector, Evaluation, Fault, Row, Rows, Solver};
use crate::ir::{Access, Memo, Program, Rule, Slot, Step, Steps, Term};
use crate::syntax::{Located, limits};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;

/// Sees the outermost steps of each rule.
pub trait Observer {
    /// Whether it wants the steps as the author wrote them, and not as they were optimised.
    const AS_WRITTEN: bool = false;
    /// Whether it wants [`Self::rest_on`] for every way through a rule, so that none can be remembered.
    const PREMISES: bool = false;

    /// Whether to go on, with so many steps left. With none, the rule is about to derive a row.
    fn reach(&mut self, _rule: RuleId, _steps_left: usize, _variables: &[Value]) -> bool {
        true
    }
    /// The steps that follow rest on a row, until it is retracted.
    fn rest_on(&mut self, _relation: RelationId, _row: Row) {}
    fn premises(&self) -> usize {
        0
    }
    /// Keeps only the first so many.
    fn retract(&mut self, _premises: usize) {}
    /// The rule has added a row.
    fn derived(&mut self, _rule: RuleId, _relation: RelationId, _row: Row) {}
    /// See [`Backend::note_match`].
    fn matched(&mut self, _output: RelationId) {}
}

impl Observer for () {}

impl Program {
    pub fn solver(&self) -> Solver<'_> {
        Solver::new(&self.tables, self)
    }

    fn run(
        &self,
        id: RuleId,
        fresh: Range<Row>,
        evaluation: &mut Evaluation,
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        let rule = &self.rules[id];
        let mut variables: SmallVec<[Value; 24]> = smallvec::smallvec![0; rule.variables.len()];
        Run { id, rule, fresh, evaluation, variables: &mut variables, observer }.start()
    }
}

impl Backend for Program {
    fn derive(&self, rule: RuleId, fresh: Range<Row>, evaluation: &mut Evaluation) -> Result<(), Fault> {
        self.run(rule, fresh, evaluation, &mut ())
    }
}

/// The interpreter with an observer.
pub struct Watcher<'p, O>(&'p Program, RefCell<O>);

impl<'p, O> Watcher<'p, O> {
    pub fn new(program: &'p Program, observer: O) -> Self {
        Self(program, observer.into())
    }

    pub fn into_observer(self) -> O {
        self.1.into_inner()
    }
}

impl<O: Observer> Backend for Watcher<'_, O> {
    fn derive(&self, rule: RuleId, fresh: Range<Row>, evaluation: &mut Evaluation) -> Result<(), Fault> {
        self.0.run(rule, fresh, evaluation, &mut *self.1.borrow_mut())
    }

    fn note_match(&self, output: RelationId) {
        self.1.borrow_mut().matched(output);
    }
}

/// What happens on each way through a list of steps.
enum End<'r> {
    Derive,
    /// Until the aggregate has so many rows.
    Collect(&'r [Term], Collector, usize),
    /// One way is enough. Its rows may be premises of the rule.
    Stop {
        has_premises: bool,
    },
}

struct Run<'a, 't, O> {
    id: RuleId,
    rule: &'a Rule,
    fresh: Range<Row>,
    evaluation: &'a mut Evaluation<'t>,
    variables: &'a mut [Value],
    observer: &'a mut O,
}

/// Whether the search has stopped.
type Outcome = Result<bool, Fault>;

/// Room for the values of a row, a key or a call.
type Values = SmallVec<[Value; limits::COLUMNS]>;

#[inline(always)]
fn value_of(term: Term, variables: &[Value]) -> Value {
    match term {
        Term::Variable(variable) => variables[variable],
        Term::Constant(value) => value,
    }
}

#[inline(always)]
fn fill(slot: Slot, value: Value, variables: &mut [Value]) -> bool {
    match slot {
        Slot::Skip => {}
        Slot::Bind(variable) => variables[variable] = value,
        Slot::Check(term) => return value_of(term, variables) == value,
    }
    true
}

#[inline(always)]
fn fill_all(slots: &[Slot], values: &[Value], variables: &mut [Value]) -> bool {
    slots.iter().zip(values).all(|(&slot, &value)| fill(slot, value, variables))
}

impl<O: Observer> Run<'_, '_, O> {
    fn start(&mut self) -> Result<(), Fault> {
        let steps = if O::AS_WRITTEN { self.rule.written_steps() } else { &self.rule.steps };
        self.observer.retract(0);
        self.steps(steps, &mut End::Derive).map(drop)
    }

    #[inline(always)]
    fn value(&self, term: Term) -> Value {
        value_of(term, self.variables)
    }

    #[inline(always)]
    fn values(&self, terms: &[Term]) -> Values {
        terms.iter().map(|&term| self.value(term)).collect()
    }

    fn steps(&mut self, mut steps: &[Located<Step>], end: &mut End) -> Outcome {
        loop {
            if matches!(end, End::Derive) && !self.observer.reach(self.id, steps.len(), self.variables) {
                return Ok(false);
            }
            let Some((step, rest)) = steps.split_first() else { return self.finish(end) };
            let holds = match step.node {
                Step::Scan { relation, ref access, ref columns } => {
                    return self.scan(relation, access, columns, rest, end);
                }
                Step::Each { list, item } => return self.each(self.value(list), item, rest, end),
                Step::Read { .. } => return self.read(step, rest, end),
                Step::Assign(variable, term) => fill(Slot::Bind(variable), self.value(term), self.variables),
                Step::Compare(left, comparison, right) => comparison.holds(self.value(left), self.value(right)),
                Step::Within(inner, outer) => Span::unpack(self.value(outer)).contains(Span::unpack(self.value(inner))),
                Step::Call { function, ref arguments, result } => {
                    let value = self.evaluation.call(function, &self.values(arguments))?;
                    value.is_some_and(|value| fill(result, value, self.variables))
                }
                Step::Matches { span, test, whole } => self.evaluation.test(test, self.value(span), whole)?,
                Step::Not(ref steps) => !self.holds(steps)?,
                Step::Any(ref branches) => branches
                    .iter()
                    .map(|steps| self.holds(steps))
                    .find(|held| *held != Ok(false))
                    .unwrap_or(Ok(false))?,
                Step::Once { ref steps, ref memo } => self.once(steps, memo.as_ref(), end.has_premises())?,
                Step::Aggregate { aggregate, ref values, ref steps, result, enough } => {
                    let mut end =
                        End::Collect(values, self.evaluation.collector(aggregate), enough.unwrap_or(usize::MAX));
                    self.steps(steps, &mut end)?;
                    let End::Collect(_, collector, _) = end else { unreachable!("it was just made") };
                    self.evaluation.fold(collector)?.is_some_and(|value| fill(result, value, self.variables))
                }
            };
            if !holds {
                return Ok(false);
            }
            steps = rest;
        }
    }

    #[inline]
    fn finish(&mut self, end: &mut End) -> Outcome {
        match end {
            End::Derive => {
                self.rule
                    .confirms
                    .into_iter()
                    .for_each(|number| self.evaluation.confirm(value_of(number, self.variables)));
                if let Some(row) = self.evaluation.insert(self.rule.head, &self.values(&self.rule.values))? {
                    self.observer.derived(self.id, self.rule.head, row);
                }
                Ok(false)
            }
            End::Collect(terms, collector, enough) => {
                self.evaluation.collect(collector, &self.values(terms))?;
                Ok(collector.rows() >= *enough)
            }
            End::Stop { .. } => Ok(true),
        }
    }

    #[inline]
    fn holds(&mut self, steps: &Steps) -> Outcome {
        self.steps(steps, &mut End::Stop { has_premises: false })
    }

    #[inline]
    fn once(&mut self, steps: &Steps, memo: Option<&Memo>, has_premises: bool) -> Outcome {
        let mut end = End::Stop { has_premises };
        let needs_rows = O::PREMISES && has_premises && steps.iter().any(|step| step.is_loop());
        let Some(Memo { inputs, output }) = memo.filter(|_| !needs_rows) else { return self.steps(steps, &mut end) };
        let inputs = self.values(inputs);
        let result = match self.evaluation.recall(&inputs) {
            Ok(result) => result,
            Err(steps_left) => {
                let result = self.steps(steps, &mut end)?.then(|| output.map_or(0, |output| self.variables[output]));
                self.evaluation.remember(&inputs, steps_left, result);
                result
            }
        };
        Ok(result.is_some_and(|value| fill(output.map_or(Slot::Skip, Slot::Bind), value, self.variables)))
    }

    /// Goes on from a step that has found a row.
    #[inline(always)]
    fn resume(&mut self, (relation, row): (RelationId, Row), rest: &[Located<Step>], end: &mut End) -> Outcome {
        if !O::PREMISES || !end.has_premises() {
            return self.steps(rest, end);
        }
        let before = self.observer.premises();
        self.observer.rest_on(relation, row);
        let stopped = self.steps(rest, end)?;
        if !stopped {
            self.observer.retract(before);
        }
        Ok(stopped)
    }

    #[inline]
    fn scan(
        &mut self,
        id: RelationId,
        access: &Access,
        columns: &[Slot],
        rest: &[Located<Step>],
        end: &mut End,
    ) -> Outcome {
        let mut rows = match *access {
            Access::All => Rows::run(0..self.evaluation.size(id)?),
            Access::Fresh => Rows::run(self.fresh.clone()),
            Access::Keyed { index, ref key } => self.evaluation.with_key(id, index, &self.values(key))?,
            Access::Inside { index, span } => self.evaluation.inside(id, index, self.value(span))?,
            Access::Around { index, span } => self.evaluation.around(id, index, self.value(span))?,
            Access::Placed { index, ref key, between, order } => {
                self.evaluation.placed(id, index, &self.values(key), between.map(|term| self.value(term)), order)?
            }
        };
        while let Some(row) = self.evaluation.advance(&mut rows) {
            self.evaluation.spend(1)?;
            if fill_all(columns, self.evaluation.row(id, row, columns.len()), self.variables)
                && self.resume((id, row), rest, end)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn each(&mut self, list: Value, item: Slot, rest: &[Located<Step>], end: &mut End) -> Outcome {
        for index in 0..self.evaluation.list(list).len() {
            self.evaluation.spend(1)?;
            let before = self.observer.premises();
            if fill(item, self.evaluation.list(list)[index], self.variables) && self.steps(rest, end)? {
                return Ok(true);
            }
            self.observer.retract(before);
        }
        Ok(false)
    }

    fn read(&mut self, step: &Step, rest: &[Located<Step>], end: &mut End) -> Outcome {
        let Step::Read { relation, chain, ref keys, moment, value } = *step else { unreachable!("the step reads") };
        let moment = moment.map(|event| self.value(event));
        let rows = match keys.iter().map(|slot| Some(self.value(slot.checked()?))).collect::<Option<Values>>() {
            Some(key) => self.evaluation.find_key(relation, &key)?.map_or(0..0, |row| row..row + 1),
            None => 0..self.evaluation.keys(relation)?,
        };
        for row in rows {
            self.evaluation.spend(1)?;
            if !fill_all(keys, self.evaluation.key(relation, row, keys.len()), self.variables) {
                continue;
            }
            let found = match chain {
                Some(chain) => self.evaluation.belief(relation, self.value(chain), row, moment)?,
                None => self.evaluation.state(relation, row, moment),
            };
            if let Some((found, update)) = found
                && fill(value, found, self.variables)
                && self.resume((relation, update), rest, end)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl End<'_> {
    #[inline]
    fn has_premises(&self) -> bool {
        matches!(self, Self::Derive | Self::Stop { has_premises: true })
    }
}
