//! What the closures of a rule work on.

use crate::engine::tables::{RelationId, RuleId};
use crate::engine::value::Value;
use crate::engine::{Collector, Evaluation, Fault, Row};
use std::ops::Range;

/// Sees the outermost steps of each rule.
pub trait Observer {
    /// Whether to go on, with so many steps left. With none, the rule is about to derive a row.
    fn reach(&mut self, _rule: RuleId, _steps_left: usize, _variables: &[Value]) -> bool {
        true
    }

    /// A rule has added a row, which rests on these.
    fn derived(
        &mut self,
        _rule: RuleId,
        _fact: (RelationId, Row),
        _premises: &[(RelationId, Row)],
    ) {
    }

    /// See [`Backend::note_match`](crate::engine::Backend::note_match).
    fn matched(&mut self, _output: RelationId) {}
}

impl Observer for () {}

/// The rule's variables come first, and then its constants.
pub type Register = usize;

pub struct Machine<'a, 't> {
    pub evaluation: &'a mut Evaluation<'t>,
    pub registers: &'a mut [Value],
    pub fresh: Range<Row>,
    /// The innermost aggregate that is under way.
    pub collector: Collector,
    /// The row that the last scan or read has found.
    pub row: Row,
    pub observer: &'a mut dyn Observer,
    pub premises: Vec<(RelationId, Row)>,
}

/// Whether the search has stopped.
pub type Outcome = Result<bool, Fault>;

/// A step, with all that follow it.
pub type Code = Box<dyn Fn(&mut Machine) -> Outcome + Send + Sync>;

/// Some registers. Their number is a constant where it is small, which makes reading them straight code.
pub trait Registers: Send + Sync + 'static {
    fn read(&self, registers: &[Value]) -> impl AsRef<[Value]> + use<Self>;
}

impl<const COUNT: usize> Registers for [Register; COUNT] {
    #[inline(always)]
    fn read(&self, registers: &[Value]) -> impl AsRef<[Value]> + use<COUNT> {
        let mut values = [0; COUNT];
        values
            .iter_mut()
            .zip(self)
            .for_each(|(value, &register)| *value = registers[register]);
        values
    }
}

impl Registers for Vec<Register> {
    fn read(&self, registers: &[Value]) -> impl AsRef<[Value]> + use<> {
        self.iter()
            .map(|&register| registers[register])
            .collect::<smallvec::SmallVec<[_; 12]>>()
    }
}

/// Evaluates `$code` with `$name`, a list of registers, as an array if it has one of these lengths.
macro_rules! with_registers {
    ($name:ident: $($count:literal)* => $code:expr) => {
        match $name.len() {
            $($count => {
                let $name: [Register; $count] = $name.try_into().expect("it has that length");
                Box::new($code) as Code
            })*
            _ => Box::new($code),
        }
    };
}

pub(super) use with_registers;
