//! The IR as text, for people. Its form may change.

use crate::engine::tables::{Layer, RelationId, RuleId};
use crate::ir::{Access, Program, Rule, Slot, Step, Steps, Term};

pub fn listing(program: &Program) -> String {
    let mut lines = Vec::new();
    let name = |id: RelationId| format!("{}#{id}", program.relations[id].name);
    for route in &program.tables.routes {
        lines.push(format!("route {}", route.name));
        for layer in &route.layers {
            let (title, rules): (String, Vec<RuleId>) = match layer {
                Layer::Rules(rules) => ("once".to_owned(), rules.clone()),
                Layer::Fixpoint(rules) => ("to a fixpoint".to_owned(), rules.iter().map(|rule| rule.0).collect()),
                Layer::States { handlers, clock } => {
                    (format!("step in {clock:?} order"), handlers.iter().map(|rule| rule.0).collect())
                }
                Layer::Match(block) => {
                    let rules = block.rules.iter().map(|rule| {
                        format!("\n    {} from state {}  // {}", name(rule.output), rule.entry, rule.place)
                    });
                    (format!("match{}", rules.collect::<String>()), Vec::new())
                }
                other => (format!("{other:?}"), Vec::new()),
            };
            lines.push(format!("  {title}"));
            for id in rules {
                let printer = Printer { program, rule: &program.rules[id] };
                lines.push(format!(
                    "    {}({})  // {}",
                    name(printer.rule.head),
                    printer.terms(&printer.rule.values),
                    program.tables.rules[id].place
                ));
                printer.steps(&printer.rule.steps, 3, &mut lines);
            }
        }
        lines.extend(
            route
                .decisions
                .iter()
                .map(|decision| format!("  decide {:?} from {}", decision.kind, name(decision.relation))),
        );
        lines.push("  automata".to_owned());
        lines.extend(
            route.automata.code.iter().enumerate().map(|(state, instruction)| format!("    {state}: {instruction:?}")),
        );
    }
    lines.join("\n") + "\n"
}

struct Printer<'a> {
    program: &'a Program,
    rule: &'a Rule,
}

impl Printer<'_> {
    fn term(&self, term: Term) -> String {
        match term {
            Term::Variable(variable) => format!("{}%{variable}", self.rule.variables[variable].name),
            Term::Constant(value) => value.to_string(),
        }
    }

    fn terms(&self, terms: &[Term]) -> String {
        terms.iter().map(|&term| self.term(term)).collect::<Vec<_>>().join(", ")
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
            let (slots, name) = (self.slots(&step.slots()), |id: RelationId| &self.program.relations[id].name);
            let text = match step.node {
                Step::Scan { relation, ref access, .. } => {
                    let access = match *access {
                        Access::All => "all".to_owned(),
                        Access::Fresh => "fresh".to_owned(),
                        Access::Keyed(_, ref key) => format!("by {}", self.terms(key)),
                        Access::Inside(span) => format!("inside {}", self.term(span)),
                        Access::Around(span) => format!("around {}", self.term(span)),
                    };
                    format!("scan {}#{relation}({slots}) {access}", name(relation))
                }
                Step::Call { function, ref arguments, .. } => {
                    format!("{slots} = {function:?}({})", self.terms(arguments))
                }
                Step::Assign(_, term) => format!("{slots} = {}", self.term(term)),
                Step::Compare(left, comparison, right) => {
                    format!("{} {} {}", self.term(left), comparison.symbol(), self.term(right))
                }
                Step::Within(inner, outer) => format!("{} within {}", self.term(inner), self.term(outer)),
                Step::Each { list, .. } => format!("{slots} in {}", self.term(list)),
                Step::Matches { span, test, whole } => {
                    format!("{} {} test {test}", self.term(span), if whole { "matches" } else { "~" })
                }
                Step::Read { relation, chain, moment, .. } => {
                    let chain = chain.map(|chain| format!(" for {}", self.term(chain))).unwrap_or_default();
                    format!(
                        "read {}({slots}){chain} {}",
                        name(relation),
                        format!("{:?}", moment.map(|event| self.term(event))).replace('"', "")
                    )
                }
                Step::Not(_) => "not".to_owned(),
                Step::Any(_) => "any".to_owned(),
                Step::Aggregate { aggregate, ref values, .. } => {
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
