//! Runs rules by walking their steps. It is the reference for the generated code, and it can be watched as it works.

use crate::engine::facts::{Row, Rows};
use crate::engine::layers::Backend;
use crate::engine::limits::Fault;
use crate::engine::matcher::Scene;
use crate::engine::solver::Solver;
use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::{Span, Value};
use crate::engine::work::Work;
use crate::ir::{Access, Program, Rule, Slot, Step, Term};
use crate::syntax::{Located, limits};
use std::ops::Range;

/// Sees the outermost steps of each rule. Steps are numbered by how many are left, themselves included.
pub trait Observer {
    /// A route starts, with no facts.
    fn begin(&mut self) {}
    fn start(&mut self, _rule: RuleId) {}
    /// Whether to go on. With no steps left, the rule is about to derive a row.
    fn reach(&mut self, _steps_left: usize, _variables: &[Value]) -> bool {
        true
    }
    /// The step rests on a row.
    fn rest_on(&mut self, _steps_left: usize, _relation: RelationId, _row: Row) {}
    /// See [`Backend::kept`].
    fn kept(&mut self, _nth: usize, _relation: RelationId, _row: Row) {}
}

impl Observer for () {}

pub struct Interpreter<'p, O = ()> {
    rules: &'p [Rule],
    variables: Vec<Value>,
    /// The values that the running aggregates have found.
    found: Vec<Value>,
    pub observer: O,
}

impl<'p, O: Observer> Interpreter<'p, O> {
    pub fn new(program: &'p Program, observer: O) -> Self {
        let most = program.rules.iter().map(|rule| rule.variables.len()).max().unwrap_or(0);
        Self { rules: &program.rules, variables: vec![0; most], found: Vec::new(), observer }
    }
}

impl Program {
    pub fn solver(&self) -> Solver<'_, Interpreter<'_>> {
        Solver::new(&self.tables, Interpreter::new(self, ()))
    }
}

impl<O: Observer> Backend for Interpreter<'_, O> {
    fn derive(&mut self, rule: RuleId, fresh: Range<Row>, scene: Scene, work: &mut Work) -> Result<(), Fault> {
        self.observer.start(rule);
        self.found.clear();
        let Self { rules, variables, found, observer } = self;
        let mut run = Run { scene, work, variables, found, observer, fresh };
        run.steps(&rules[rule].steps, End::Derive(&rules[rule].values)).map(drop)
    }

    fn kept(&mut self, nth: usize, relation: RelationId, row: Row) {
        self.observer.kept(nth, relation, row);
    }

    fn begin(&mut self) {
        self.observer.begin();
    }
}

/// What happens on each way through a list of steps.
#[derive(Clone, Copy)]
enum End<'r> {
    Derive(&'r [Term]),
    /// From this place in [`Interpreter::found`] on.
    Collect(&'r [Term], usize),
    /// One way is enough.
    Stop,
}

struct Run<'a, O> {
    scene: Scene<'a>,
    work: &'a mut Work,
    variables: &'a mut [Value],
    found: &'a mut Vec<Value>,
    observer: &'a mut O,
    fresh: Range<Row>,
}

/// Whether the search has stopped.
type Outcome = Result<bool, Fault>;

#[inline]
fn value_of(term: Term, variables: &[Value]) -> Value {
    match term {
        Term::Variable(variable) => variables[variable],
        Term::Constant(value) => value,
    }
}

impl<O: Observer> Run<'_, O> {
    #[inline]
    fn value(&self, term: Term) -> Value {
        value_of(term, self.variables)
    }

    #[inline]
    fn span(&self, term: Term) -> Span {
        Span::unpack(self.value(term))
    }

    #[inline]
    fn fill(&mut self, slot: Slot, value: Value) -> bool {
        match slot {
            Slot::Skip => {}
            Slot::Bind(variable) => self.variables[variable] = value,
            Slot::Check(term) => return self.value(term) == value,
        }
        true
    }

    #[inline]
    fn fill_all(&mut self, slots: &[Slot], values: &[Value]) -> bool {
        slots.iter().zip(values).all(|(&slot, &value)| self.fill(slot, value))
    }

    fn steps(&mut self, mut steps: &[Located<Step>], end: End) -> Outcome {
        loop {
            if matches!(end, End::Derive(_)) && !self.observer.reach(steps.len(), self.variables) {
                return Ok(false);
            }
            let Some((step, rest)) = steps.split_first() else {
                let (terms, into, floor) = match end {
                    End::Derive([]) => (&[Term::Constant(0)][..], &mut self.work.derived, 0),
                    End::Derive(terms) => (terms, &mut self.work.derived, 0),
                    End::Collect(terms, floor) => (terms, &mut *self.found, floor),
                    End::Stop => return Ok(true),
                };
                into.extend(terms.iter().map(|&term| value_of(term, self.variables)));
                return crate::engine::limits::check_pending(&into[floor..]).map(|()| false);
            };
            let holds = match step.node {
                Step::Scan { relation, ref access, ref columns } => {
                    return self.scan(relation, access, columns, rest, end);
                }
                Step::Each { list, item } => return self.each(self.value(list), item, rest, end),
                Step::Read { .. } => return self.read(step, rest, end),
                _ => self.filter(step)?,
            };
            if !holds {
                return Ok(false);
            }
            steps = rest;
        }
    }

    /// Runs a step that holds in at most one way.
    #[inline]
    fn filter(&mut self, step: &Step) -> Result<bool, Fault> {
        Ok(match *step {
            Step::Assign(variable, term) => self.fill(Slot::Bind(variable), self.value(term)),
            Step::Compare(left, comparison, right) => comparison.holds(self.value(left), self.value(right)),
            Step::Within(inner, outer) => self.span(outer).contains(self.span(inner)),
            Step::Call { function, ref arguments, result } => {
                let floor = self.found.len();
                self.found.extend(arguments.iter().map(|&term| value_of(term, self.variables)));
                let value = function.apply(&self.found[floor..], self.scene, self.work)?;
                self.found.truncate(floor);
                value.is_some_and(|value| self.fill(result, value))
            }
            Step::Matches { span, test, whole } => self.scene.test(test, self.span(span), whole, self.work)?,
            Step::Not(ref steps) => !self.steps(steps, End::Stop)?,
            Step::Any(ref branches) => branches
                .iter()
                .map(|steps| self.steps(steps, End::Stop))
                .find(|held| *held != Ok(false))
                .unwrap_or(Ok(false))?,
            Step::Aggregate { aggregate, ref values, ref steps, result } => {
                let floor = self.found.len();
                self.steps(steps, End::Collect(values, floor))?;
                let value = aggregate.apply(&self.found[floor..], values.len(), self.work)?;
                self.found.truncate(floor);
                value.is_some_and(|value| self.fill(result, value))
            }
            Step::Scan { .. } | Step::Each { .. } | Step::Read { .. } => unreachable!("these hold in many ways"),
        })
    }

    /// Goes on from a step that has found a row.
    #[inline]
    fn resume(&mut self, (relation, row): (RelationId, Row), rest: &[Located<Step>], end: End) -> Outcome {
        if matches!(end, End::Derive(_)) {
            self.observer.rest_on(rest.len() + 1, relation, row);
        }
        self.steps(rest, end)
    }

    fn scan(&mut self, id: RelationId, access: &Access, columns: &[Slot], rest: &[Located<Step>], end: End) -> Outcome {
        let relation = &self.scene.facts.relations[id];
        let rows = match *access {
            Access::All => Rows::Run(0..relation.len()),
            Access::Fresh => Rows::Run(self.fresh.clone()),
            Access::Keyed(columns, ref key) => relation.with(columns, key.iter().map(|&term| self.value(term))),
            Access::Inside(outer) => relation.starting(self.span(outer).start, self.span(outer).end),
            Access::Around(inner) => relation.around(self.span(inner)),
        };
        self.work.fuel.spend(rows.cost())?;
        for row in rows {
            if self.fill_all(columns, relation.row(row)) {
                self.work.fuel.spend(1)?;
                if self.resume((id, row), rest, end)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn each(&mut self, list: Value, item: Slot, rest: &[Located<Step>], end: End) -> Outcome {
        let length = self.work.lists.get(list).len();
        self.work.fuel.spend(length)?;
        for index in 0..length {
            if self.fill(item, self.work.lists.get(list)[index]) && self.steps(rest, end)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read(&mut self, step: &Step, rest: &[Located<Step>], end: End) -> Outcome {
        let Step::Read { relation, chain, ref keys, moment, value } = *step else { unreachable!("the step reads") };
        let facts = self.scene.facts;
        let known = &facts.histories[relation].keys;
        let moment = moment.map(|event| self.span(event));
        let mut key = [0; limits::COLUMNS];
        let is_given =
            keys.iter().zip(&mut key).all(|(slot, cell)| slot.checked().map(|term| *cell = self.value(term)).is_some());
        let rows =
            if is_given { known.find(&key[..keys.len()]).map_or(0..0, |row| row..row + 1) } else { 0..known.len() };
        self.work.fuel.spend(rows.len())?;
        for row in rows {
            if !self.fill_all(keys, known.row(row)) {
                continue;
            }
            let found = match chain {
                Some(chain) => facts.believes(relation, self.value(chain), row, moment, self.work)?,
                None => facts.state(relation, row, moment),
            };
            if let Some((found, update)) = found
                && self.fill(value, found)
                && self.resume((relation, update), rest, end)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
