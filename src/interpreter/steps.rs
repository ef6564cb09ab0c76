//! Turns the steps of a rule into closures, each of which calls the next for every way in which it holds.

use super::machine::{Code, Machine, Observer, Register, Registers, with_registers};
use super::scans::{Columns, Read, Scan, each};
use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::{Span, Value};
use crate::engine::{Collector, Evaluation, Fault, Function, Row};
use crate::ir::{Access, Comparison, Memo, Program, Rule, Slot, Step, Term};
use crate::syntax::Located;
use std::ops::Range;

/// So many registers are kept on the stack.
const FEW_REGISTERS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Unwatched,
    Watched,
    AsWritten,
}

pub struct Body {
    needs: Vec<RelationId>,
    /// As they start out. There are at least [`FEW_REGISTERS`].
    registers: Vec<Value>,
    code: Code,
}

impl Body {
    pub fn new(program: &Program, id: RuleId, mode: Mode) -> Self {
        let rule = &program.rules[id];
        let (steps, needs) = match mode {
            Mode::AsWritten => (rule.written_steps(), Vec::new()),
            _ => (&rule.steps, program.tables.rules[id].needs.clone()),
        };
        let mut builder = Builder {
            id,
            rule,
            is_watched: mode != Mode::Unwatched,
            registers: vec![0; rule.variables.len()],
        };
        let code = builder.steps(steps, End::Derive);
        builder
            .registers
            .resize(builder.registers.len().max(FEW_REGISTERS), 0);
        Self {
            needs,
            registers: builder.registers,
            code,
        }
    }

    #[inline]
    pub fn run(
        &self,
        fresh: Range<Row>,
        evaluation: &mut Evaluation,
        observer: &mut dyn Observer,
    ) -> Result<(), Fault> {
        for &relation in &self.needs {
            if evaluation.lacks(relation)? {
                return Ok(());
            }
        }
        let registers: &mut [Value] = match <[Value; FEW_REGISTERS]>::try_from(&self.registers[..])
        {
            Ok(few) => &mut { few },
            Err(_) => &mut self.registers.clone(),
        };
        let (collector, premises) = (Collector::IDLE, Vec::new());
        (self.code)(&mut Machine {
            evaluation,
            registers,
            fresh,
            collector,
            row: 0,
            observer,
            premises,
        })
        .map(drop)
    }
}

/// What happens on each way through a list of steps.
#[derive(Clone, Copy)]
enum End<'r> {
    Derive,
    /// Until the aggregate has so many rows.
    Collect(&'r [Term], usize),
    /// One way is enough. Its rows may be premises of the rule.
    Stop {
        has_premises: bool,
    },
}

struct Builder<'r> {
    id: RuleId,
    rule: &'r Rule,
    is_watched: bool,
    registers: Vec<Value>,
}

/// A step that holds in at most one way.
fn provided(
    holds: impl Fn(&mut Machine) -> Result<bool, Fault> + Send + Sync + 'static,
    then: Code,
) -> Code {
    Box::new(move |m| if holds(m)? { then(m) } else { Ok(false) })
}

/// A step that gives at most one value.
fn giving(
    result: Register,
    value: impl Fn(&mut Machine) -> Result<Option<Value>, Fault> + Send + Sync + 'static,
    then: Code,
) -> Code {
    provided(
        move |m| Ok(value(m)?.map(|value| m.registers[result] = value).is_some()),
        then,
    )
}

fn compare(left: Register, comparison: Comparison, right: Register, then: Code) -> Code {
    match comparison {
        Comparison::Equal => provided(move |m| Ok(m.registers[left] == m.registers[right]), then),
        Comparison::Unequal => provided(move |m| Ok(m.registers[left] != m.registers[right]), then),
        Comparison::Less => provided(move |m| Ok(m.registers[left] < m.registers[right]), then),
        Comparison::AtMost => provided(move |m| Ok(m.registers[left] <= m.registers[right]), then),
        Comparison::Greater | Comparison::AtLeast => {
            compare(right, comparison.mirrored(), left, then)
        }
    }
}

fn call(function: Function, arguments: Vec<Register>, result: Register, then: Code) -> Code {
    // A closure for each of the common functions, in which the engine's code for it is inlined.
    macro_rules! inlined {
        ($($name:ident)*) => {
            match (function, &arguments[..]) {
                $((Function::$name, &[argument]) => {
                    giving(result, move |m| m.evaluation.call(Function::$name, &[m.registers[argument]]), then)
                })*
                (_, &[a, b]) => giving(result, move |m| m.evaluation.call(function, &[m.registers[a], m.registers[b]]), then),
                (Function::Story, _) => giving(result, |m| m.evaluation.call(Function::Story, &[]), then),
                _ => giving(result, move |m| m.evaluation.call(function, arguments.read(m.registers).as_ref()), then),
            }
        };
    }
    inlined!(Key Stem Start End FirstToken LastToken Next SentenceOf First Last Size Stems Keys)
}

impl Builder<'_> {
    fn spare_register(&mut self, value: Value) -> Register {
        self.registers.push(value);
        self.registers.len() - 1
    }

    fn register(&mut self, term: Term) -> Register {
        match term {
            Term::Variable(variable) => variable,
            Term::Constant(value) => self.spare_register(value),
        }
    }

    fn all_registers(&mut self, terms: &[Term]) -> Vec<Register> {
        terms.iter().map(|&term| self.register(term)).collect()
    }

    fn columns(&mut self, slots: &[Slot]) -> Columns {
        let mut columns = Columns {
            width: slots.len(),
            ..Columns::default()
        };
        for (column, &slot) in slots.iter().enumerate() {
            match slot {
                Slot::Skip => {}
                Slot::Bind(variable) => columns.bound.push((column, variable)),
                Slot::Check(term) => columns.checked.push((column, self.register(term))),
            }
        }
        columns
    }

    /// Where a value for a slot goes, and what then follows.
    fn result(&mut self, slot: Slot, then: Code) -> (Register, Code) {
        let register = if let Slot::Bind(variable) = slot {
            variable
        } else {
            self.spare_register(0)
        };
        match slot.checked() {
            Some(term) => (
                register,
                compare(register, Comparison::Equal, self.register(term), then),
            ),
            None => (register, then),
        }
    }

    fn has_premises(&self, end: End) -> bool {
        self.is_watched && matches!(end, End::Derive | End::Stop { has_premises: true })
    }

    /// Makes the row that was just found a premise of what follows.
    fn resting_on(&self, relation: RelationId, end: End, then: Code) -> Code {
        if !self.has_premises(end) {
            return then;
        }
        Box::new(move |m| {
            m.premises.push((relation, m.row));
            let before = m.premises.len() - 1;
            let stopped = then(m)?;
            m.premises
                .truncate(if stopped { usize::MAX } else { before });
            Ok(stopped)
        })
    }

    fn steps(&mut self, steps: &[Located<Step>], end: End) -> Code {
        let code = match steps.split_first() {
            Some((step, rest)) => {
                let then = self.steps(rest, end);
                self.step(step, end, then)
            }
            None => self.finish(end),
        };
        let (id, steps_left) = (self.id, steps.len());
        match end {
            End::Derive if self.is_watched => provided(
                move |m| Ok(m.observer.reach(id, steps_left, m.registers)),
                code,
            ),
            _ => code,
        }
    }

    fn finish(&mut self, end: End) -> Code {
        match end {
            End::Derive => {
                let (id, head, is_watched) = (self.id, self.rule.head, self.is_watched);
                let (values, confirms) = (
                    self.all_registers(&self.rule.values),
                    self.rule.confirms.map(|term| self.register(term)),
                );
                with_registers!(values: 1 2 3 4 5 6 => move |m: &mut Machine| {
                    confirms.into_iter().for_each(|number| m.evaluation.confirm(m.registers[number]));
                    if let (Some(row), true) = (m.evaluation.insert(head, values.read(m.registers).as_ref())?, is_watched) {
                        m.observer.derived(id, (head, row), &m.premises);
                    }
                    Ok(false)
                })
            }
            End::Collect(values, enough) => {
                let values = self.all_registers(values);
                with_registers!(values: 1 2 => move |m: &mut Machine| {
                    m.evaluation.collect(&mut m.collector, values.read(m.registers).as_ref())?;
                    Ok(m.collector.rows() >= enough)
                })
            }
            End::Stop { .. } => Box::new(|_| Ok(true)),
        }
    }

    fn search(&mut self, steps: &[Located<Step>]) -> Code {
        self.steps(
            steps,
            End::Stop {
                has_premises: false,
            },
        )
    }

    fn step(&mut self, step: &Step, end: End, then: Code) -> Code {
        match *step {
            Step::Scan {
                relation,
                ref access,
                ref columns,
            } => {
                let scan = Scan {
                    relation,
                    columns: self.columns(columns),
                    then: self.resting_on(relation, end, then),
                };
                match *access {
                    Access::All => scan.all(),
                    Access::Fresh => scan.fresh(),
                    Access::Keyed { index, ref key } => scan.keyed(index, self.all_registers(key)),
                    Access::Inside { index, span } => scan.inside(index, self.register(span)),
                    Access::Around { index, span } => scan.around(index, self.register(span)),
                    Access::Placed {
                        index,
                        ref key,
                        between,
                        order,
                    } => scan.placed(
                        index,
                        self.all_registers(key),
                        between.map(|term| self.register(term)),
                        order,
                    ),
                }
            }
            Step::Each { list, item } => each(self.register(list), self.columns(&[item]), then),
            Step::Read {
                relation,
                chain,
                ref keys,
                moment,
                value,
                doubts,
            } => {
                let (value, then) = self.result(value, self.resting_on(relation, end, then));
                let (chain, moment) = (
                    chain.map(|chain| self.register(chain)),
                    moment.map(|event| self.register(event)),
                );
                let read = Read {
                    relation,
                    chain,
                    moment,
                    value,
                    doubts,
                    then,
                };
                match keys
                    .iter()
                    .map(|slot| slot.checked())
                    .collect::<Option<Vec<_>>>()
                {
                    Some(key) => read.one_key(self.all_registers(&key)),
                    None => read.all_keys(self.columns(keys)),
                }
            }
            Step::Assign(variable, term) => {
                let source = self.register(term);
                giving(variable, move |m| Ok(Some(m.registers[source])), then)
            }
            Step::Compare(left, comparison, right) => {
                compare(self.register(left), comparison, self.register(right), then)
            }
            Step::Within(inner, outer) => {
                let (inner, outer) = (self.register(inner), self.register(outer));
                provided(
                    move |m| {
                        Ok(Span::unpack(m.registers[outer])
                            .contains(Span::unpack(m.registers[inner])))
                    },
                    then,
                )
            }
            Step::Call {
                function,
                ref arguments,
                result,
            } => {
                let (result, then) = self.result(result, then);
                call(function, self.all_registers(arguments), result, then)
            }
            Step::Matches { span, test, whole } => {
                let span = self.register(span);
                provided(
                    move |m| m.evaluation.test(test, m.registers[span], whole),
                    then,
                )
            }
            Step::IsSmall(relation) => provided(move |m| m.evaluation.is_small(relation), then),
            Step::HasDoubts(relation) => provided(move |m| m.evaluation.has_doubts(relation), then),
            Step::Not(ref steps) => {
                let search = self.search(steps);
                provided(move |m| Ok(!search(m)?), then)
            }
            Step::Any(ref branches) => {
                let branches: Vec<_> = branches.iter().map(|steps| self.search(steps)).collect();
                provided(
                    move |m| {
                        branches
                            .iter()
                            .map(|search| search(m))
                            .find(|held| *held != Ok(false))
                            .unwrap_or(Ok(false))
                    },
                    then,
                )
            }
            Step::Once {
                ref steps,
                ref memo,
            } => self.once(steps, memo.as_ref(), self.has_premises(end), then),
            Step::Aggregate {
                aggregate,
                ref values,
                ref steps,
                result,
                enough,
            } => {
                let collect = self.steps(steps, End::Collect(values, enough.unwrap_or(usize::MAX)));
                let fold = move |m: &mut Machine| {
                    let outer =
                        std::mem::replace(&mut m.collector, m.evaluation.collector(aggregate));
                    collect(m)?;
                    m.evaluation
                        .fold(std::mem::replace(&mut m.collector, outer))
                };
                let (result, then) = self.result(result, then);
                giving(result, fold, then)
            }
        }
    }

    fn once(
        &mut self,
        steps: &[Located<Step>],
        memo: Option<&Memo>,
        has_premises: bool,
        then: Code,
    ) -> Code {
        let search = self.steps(steps, End::Stop { has_premises });
        // What is remembered has no rows to show.
        if has_premises && steps.iter().any(|step| step.is_loop()) {
            return Box::new(move |m| {
                let before = m.premises.len();
                let stopped = search(m)? && then(m)?;
                m.premises
                    .truncate(if stopped { usize::MAX } else { before });
                Ok(stopped)
            });
        }
        let Some(Memo { inputs, output }) = memo else {
            return provided(search, then);
        };
        let (inputs, output) = (
            self.all_registers(inputs),
            output.unwrap_or_else(|| self.spare_register(0)),
        );
        with_registers!(inputs: 1 2 3 => move |m: &mut Machine| {
            let inputs = inputs.read(m.registers);
            let result = match m.evaluation.recall(inputs.as_ref()) {
                Ok(result) => result,
                Err(steps_left) => {
                    let result = search(m)?.then(|| m.registers[output]);
                    m.evaluation.remember(inputs.as_ref(), steps_left, result);
                    result
                }
            };
            let Some(value) = result else { return Ok(false) };
            m.registers[output] = value;
            then(m)
        })
    }
}
