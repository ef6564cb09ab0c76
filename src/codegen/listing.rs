//! The IR as text, for people. Its form may change.

use crate::engine::tables::{RelationId, Task};
use crate::ir::{Access, Program, Rule, Slot, Step, Steps, Term};

pub fn listing(program: &Program) -> String {
    let mut lines = Vec::new();
    let name = |id: RelationId| format!("{}#{id}", program.relations[id].name);
    for route in &program.tables.routes {
        lines.push(format!("route {}", route.name));
        lines.extend(
            route
                .checkpoints
                .iter()
                .map(|checkpoint| format!("  {checkpoint:?}")),
        );
        for layer in &route.layers {
            let fills = layer
                .fills
                .iter()
                .map(|&id| name(id))
                .collect::<Vec<_>>()
                .join(", ");
            lines.push(match &layer.task {
                Task::None => format!("  {fills}"),
                Task::Fixpoint(_) => format!("  {fills}: to a fixpoint"),
                Task::States { clock, .. } => format!("  {fills}: step in {clock:?} order"),
                Task::Match(block) => {
                    let rules = block.rules.iter().map(|rule| {
                        format!(
                            "\n    {} from {:?}  // {}",
                            name(rule.output),
                            rule.pattern.node,
                            rule.place
                        )
                    });
                    format!("  match{}", rules.collect::<String>())
                }
                other => format!("  {fills}: {other:?}"),
            });
            for id in layer.all_rules() {
                let printer = Printer {
                    program,
                    rule: &program.rules[id],
                };
                lines.push(format!(
                    "    {}({})  // {}",
                    name(printer.rule.head),
                    printer.terms(&printer.rule.values),
                    program.tables.rules[id].place
                ));
                printer.steps(&printer.rule.steps, 3, &mut lines);
            }
        }
        lines.extend(route.decisions.iter().map(|decision| {
            format!(
                "  decide {:?} from {}",
                decision.kind,
                name(decision.relation)
            )
        }));
    }
    let patterns = &program.tables.patterns;
    lines.push("patterns".to_owned());
    lines.extend(
        (patterns.token_columns..)
            .zip(&patterns.derived)
            .map(|(id, how)| format!("  column {id}: {how:?}")),
    );
    lines.extend(
        (0..)
            .zip(&patterns.groups)
            .map(|(id, group)| format!("  group {id}: {:?} {:?}", group.kind, group.parts)),
    );
    lines.join("\n") + "\n"
}

struct Printer<'a> {
    program: &'a Program,
    rule: &'a Rule,
}

impl Printer<'_> {
    fn term(&self, term: Term) -> String {
        match term {
            Term::Variable(variable) => {
                format!("{}%{variable}", self.rule.variables[variable].name)
            }
            Term::Constant(value) => value.to_string(),
        }
    }

    fn terms(&self, terms: &[Term]) -> String {
        terms
            .iter()
            .map(|&term| self.term(term))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A slot that gives a variable its value is marked with `>`.
    fn slots(&self, slots: &[Slot]) -> String {
        let slot = |slot: &Slot| match *slot {
            Slot::Skip => "_".to_owned(),
            Slot::Bind(variable) => format!(">{}", self.term(Term::Variable(variable))),
            Slot::Check(term) => self.term(term),
        };
        slots.iter().map(slot).collect::<Vec<_>>().join(", ")
    }

    fn steps(&self, steps: &Steps, depth: usize, lines: &mut Vec<String>) {
        for step in steps {
            let (slots, name) = (self.slots(&step.slots()), |id: RelationId| {
                &self.program.relations[id].name
            });
            let text = match step.node {
                Step::Scan {
                    relation,
                    ref access,
                    ..
                } => {
                    let access = match *access {
                        Access::All => "all".to_owned(),
                        Access::Fresh => "fresh".to_owned(),
                        Access::Keyed { ref key, .. } => format!("by {}", self.terms(key)),
                        Access::Placed {
                            index,
                            ref key,
                            between,
                            order,
                        } => {
                            let (key, between, kind) = (
                                self.terms(key),
                                self.terms(&between),
                                self.program.tables.indexes[index].kind,
                            );
                            format!("by {key} and {kind:?} in {between}, in {order:?} order")
                        }
                        Access::Inside { span, .. } => format!("inside {}", self.term(span)),
                        Access::Around { span, .. } => format!("around {}", self.term(span)),
                    };
                    format!("scan {}#{relation}({slots}) {access}", name(relation))
                }
                Step::Call {
                    function,
                    ref arguments,
                    ..
                } => {
                    format!("{slots} = {function:?}({})", self.terms(arguments))
                }
                Step::Assign(_, term) => format!("{slots} = {}", self.term(term)),
                Step::Compare(left, comparison, right) => {
                    format!(
                        "{} {} {}",
                        self.term(left),
                        comparison.symbol(),
                        self.term(right)
                    )
                }
                Step::Within(inner, outer) => {
                    format!("{} within {}", self.term(inner), self.term(outer))
                }
                Step::Each { list, .. } => format!("{slots} in {}", self.term(list)),
                Step::Matches { span, test, whole } => {
                    format!(
                        "{} {} test {test}",
                        self.term(span),
                        if whole { "matches" } else { "~" }
                    )
                }
                Step::Read {
                    relation,
                    chain,
                    moment,
                    doubts,
                    ..
                } => {
                    let verb = if doubts { "doubt" } else { "read" };
                    let chain = chain
                        .map(|chain| format!(" for {}", self.term(chain)))
                        .unwrap_or_default();
                    format!(
                        "{verb} {}({slots}){chain} {}",
                        name(relation),
                        format!("{:?}", moment.map(|event| self.term(event))).replace('"', "")
                    )
                }
                Step::IsSmall(relation) => format!("{} is small", name(relation)),
                Step::HasDoubts(relation) => format!("{} has doubts", name(relation)),
                Step::Not(_) => "not".to_owned(),
                Step::Once { memo: None, .. } => "once".to_owned(),
                Step::Once {
                    memo: Some(ref memo),
                    ..
                } => format!("once for {}", self.terms(&memo.inputs[1..])),
                Step::Any(_) => "any".to_owned(),
                Step::Aggregate {
                    aggregate,
                    ref values,
                    ..
                } => {
                    format!("{slots} = {aggregate:?} of {}", self.terms(values))
                }
            };
            lines.push(format!("{:indent$}{text}", "", indent = 2 * depth));
            for (number, inner) in step.inner().iter().enumerate() {
                lines.extend((number > 0).then(|| format!("{:indent$}or", "", indent = 2 * depth)));
                self.steps(inner, depth + 1, lines);
            }
        }
    }
}
