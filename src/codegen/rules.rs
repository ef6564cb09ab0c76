//! Translates each rule to a function of nested loops. It must spend fuel exactly as the interpreter does, so that
//! both stop at the same limits.
//!
//! Of a rule file's text, only letters and digits of names reach the code, and the rest only escaped in doc comments.

use crate::engine::facts::history::Moment;
use crate::engine::tables::{RelationId, Route};
use crate::ir::{Access, Comparison, Program, Rule, Slot, Step, Term, Type, VariableId};
use crate::syntax::Located;
use std::collections::BTreeSet;

const PRELUDE: &str = "
    #![doc = \" A function for each rule, with its conditions in the order in which they run.\"]
    #![allow(unused, non_camel_case_types, non_snake_case, clippy::all)]
    use crate::values::{List, Number, Span, Text, relation};
    use std::ops::Range;
    use tomc_runtime::engine::facts::{Relation, Row, Rows, history::Moment};
    use tomc_runtime::engine::functions::{Aggregate, Function};
    use tomc_runtime::engine::layers::Backend;
    use tomc_runtime::engine::limits::{Fault, check_pending};
    use tomc_runtime::engine::matcher::Scene;
    use tomc_runtime::engine::work::Work;
    pub struct Rules;";

pub fn module(program: &Program) -> String {
    let used: BTreeSet<_> = program.tables.routes.iter().flat_map(Route::rules).collect();
    let (mut scanned, mut arms, mut functions) = (BTreeSet::new(), String::new(), String::new());
    for id in used {
        let rule = &program.rules[id];
        let name = format!("{}_{id}", identifier(&program.relations[rule.head].name));
        let source = program
            .sources
            .text(rule.at)
            .lines()
            .map(|line| format!("#[doc = {:?}]", format!(" {}", printable(line.trim()))));
        let body = Writer { program, rule, scanned: &mut scanned, labels: 0 }.steps(&rule.steps, &End::Derive);
        arms += &format!("{id} => {name}(fresh, scene, work),");
        functions += &format!(
            "#[doc = {:?}] #[doc = \" ```text\"] {} #[doc = \" ```\"] #[inline(never)]
             fn {name}(fresh: Range<Row>, scene: Scene, work: &mut Work) -> Result<(), Fault> {{ let facts = scene.facts; {body} Ok(()) }}",
            format!(" {}", printable(&program.tables.rules[id].place)),
            source.collect::<String>(),
        );
    }
    let relations = scanned.into_iter().map(|id| {
        let columns = &program.relations[id].columns;
        let typed: Vec<_> =
            columns.iter().enumerate().map(|(column, kind)| format!("{column} {}", type_name(kind))).collect();
        format!("relation!({} = {id}, {}: {});", row_type(program, id), columns.len(), typed.join(", "))
    });
    format!(
        "{PRELUDE}
         impl Backend for Rules {{
             fn derive(&mut self, rule: usize, fresh: Range<Row>, scene: Scene, work: &mut Work) -> Result<(), Fault> {{
                 match rule {{ {arms} _ => unreachable!(\"no route runs this rule\") }}
             }}
         }}
         {} {functions}",
        relations.collect::<String>(),
    )
}

/// The compiler refuses some invisible characters even in comments, and backticks would end the block.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c == '`' {
                '\''
            } else if c.is_ascii_graphic() || c.is_alphanumeric() {
                c
            } else {
                ' '
            }
        })
        .collect()
}

/// A number always follows it, so it is never a keyword.
fn identifier(name: &str) -> String {
    let plain: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
        plain.to_lowercase()
    } else {
        format!("value{}", plain.to_lowercase())
    }
}

fn row_type(program: &Program, id: RelationId) -> String {
    let capitalised = |word: &str| word.get(..1).map(|first| first.to_uppercase() + &word[1..]);
    format!(
        "{}{id}",
        identifier(&program.relations[id].name).split('_').filter_map(capitalised).collect::<String>() + "_"
    )
}

fn type_name(kind: &Type) -> &'static str {
    match kind {
        Type::Number => "Number",
        Type::Text => "Text",
        Type::Span => "Span",
        Type::List(_) => "List",
    }
}

/// What happens on each way through a list of steps.
enum End<'a> {
    Derive,
    /// Into the list with this number.
    Collect(&'a [Term], usize),
    /// Leaves the block with this label.
    Stop(usize),
}

struct Writer<'a> {
    program: &'a Program,
    rule: &'a Rule,
    scanned: &'a mut BTreeSet<RelationId>,
    labels: usize,
}

impl Writer<'_> {
    fn name(&self, variable: VariableId) -> String {
        format!("{}_v{variable}", identifier(&self.rule.variables[variable].name))
    }

    /// As the runtime takes it.
    fn raw(&self, term: Term) -> String {
        match term {
            Term::Variable(variable) => format!("{}.0", self.name(variable)),
            Term::Constant(value) => format!("{value}_i64"),
        }
    }

    fn array(&self, terms: &[Term]) -> String {
        format!("[{}]", terms.iter().map(|&term| self.raw(term)).collect::<Vec<_>>().join(", "))
    }

    fn tokens(&self, term: Term) -> String {
        format!("{}.tokens()", self.name(term.variable().expect("no span is a constant")))
    }

    fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    /// Runs `then` if the raw value fits the slot.
    fn fill(&self, slot: Slot, value: &str, then: String) -> String {
        match slot {
            Slot::Skip => then,
            Slot::Bind(variable) => format!(
                "let {} = {}({value}); {then}",
                self.name(variable),
                type_name(&self.rule.variables[variable].kind)
            ),
            Slot::Check(term) => format!("if {value} == {} {{ {then} }}", self.raw(term)),
        }
    }

    /// An expression that is true if there is a way through the steps.
    fn any_way(&mut self, steps: &[Located<Step>]) -> String {
        let label = self.label();
        format!("('way{label}: {{ {} false }})", self.steps(steps, &End::Stop(label)))
    }

    fn steps(&mut self, steps: &[Located<Step>], end: &End) -> String {
        let Some((step, rest)) = steps.split_first() else {
            let (values, into) = match *end {
                End::Derive if self.rule.values.is_empty() => (&[Term::Constant(0)][..], "work.derived".to_owned()),
                End::Derive => (&self.rule.values[..], "work.derived".to_owned()),
                End::Collect(values, label) => (values, format!("found{label}")),
                End::Stop(label) => return format!("break 'way{label} true;"),
            };
            return format!("{into}.extend_from_slice(&{}); check_pending(&{into})?;", self.array(values));
        };
        let then = self.steps(rest, end);
        let provided = |condition: String| format!("if {condition} {{ {then} }}");
        match step.node {
            Step::Scan { relation, ref access, ref columns } => self.scan(relation, access, columns, then),
            Step::Assign(variable, term) => self.fill(Slot::Bind(variable), &self.raw(term), then),
            Step::Compare(left, comparison, right) => {
                provided(format!("{} {} {}", self.raw(left), comparison.symbol(), self.raw(right)))
            }
            Step::Within(inner, outer) => provided(format!("{}.contains({})", self.tokens(outer), self.tokens(inner))),
            Step::Matches { span, test, whole } => {
                provided(format!("scene.test({test}, {}, {whole}, work)?", self.tokens(span)))
            }
            Step::Not(ref steps) => provided(format!("!{}", self.any_way(steps))),
            Step::Any(ref branches) => {
                provided(branches.iter().map(|steps| self.any_way(steps)).collect::<Vec<_>>().join(" || "))
            }
            Step::Call { function, ref arguments, result } => {
                let call = format!("Function::{function:?}.apply(&{}, scene, work)?", self.array(arguments));
                format!("if let Some(result) = {call} {{ {} }}", self.fill(result, "result", then))
            }
            Step::Each { list, item } => format!(
                "let length = work.lists.get({list}).len(); work.fuel.spend(length)?;
                 for index in 0..length {{ let item = work.lists.get({list})[index]; {} }}",
                self.fill(item, "item", then),
                list = self.raw(list),
            ),
            Step::Aggregate { aggregate, ref values, ref steps, result } => {
                let label = self.label();
                format!(
                    "let mut found{label} = Vec::new(); {{ {} }}
                     if let Some(result) = Aggregate::{aggregate:?}.apply(&found{label}, {}, work)? {{ {} }}",
                    self.steps(steps, &End::Collect(values, label)),
                    values.len(),
                    self.fill(result, "result", then),
                )
            }
            Step::Read { relation, chain, ref keys, moment, value } => {
                self.read(relation, chain, keys, moment, self.fill(value, "value", then))
            }
        }
    }

    fn scan(&mut self, id: RelationId, access: &Access, columns: &[Slot], then: String) -> String {
        self.scanned.insert(id);
        let (row_type, label) = (row_type(self.program, id), self.label());
        let rows = match *access {
            Access::All => format!("0..relation{label}.len()"),
            Access::Fresh => "fresh.clone()".to_owned(),
            Access::Keyed(columns, ref key) => format!("relation{label}.with({columns:#b}, {})", self.array(key)),
            Access::Inside(outer) => format!("relation{label}.starting({0}.start, {0}.end)", self.tokens(outer)),
            Access::Around(inner) => format!("relation{label}.around({})", self.tokens(inner)),
        };
        let cost = if matches!(access, Access::All | Access::Fresh) { "len" } else { "cost" };
        let (mut bindings, mut checks) = (Vec::new(), Vec::new());
        for (column, slot) in columns.iter().enumerate() {
            bindings.push(match *slot {
                Slot::Skip => "_".to_owned(),
                Slot::Bind(variable) => self.name(variable),
                Slot::Check(term) => {
                    checks.push(format!("column{column}.0 == {}", self.raw(term)));
                    format!("column{column}")
                }
            });
        }
        let body = format!("work.fuel.spend(1)?; {then}");
        let body = if checks.is_empty() { body } else { format!("if {} {{ {body} }}", checks.join(" && ")) };
        format!(
            "let relation{label} = &facts.relations[{row_type}::ID]; let rows = {rows}; work.fuel.spend(rows.{cost}())?;
             for row in rows {{ let {row_type}({}) = {row_type}::at(relation{label}, row); {body} }}",
            bindings.join(", "),
        )
    }

    fn read(
        &mut self,
        relation: RelationId,
        chain: Option<Term>,
        keys: &[Slot],
        moment: Moment<Term>,
        then: String,
    ) -> String {
        let label = self.label();
        let moment = match moment {
            Moment::Before(event) => format!("Moment::Before({})", self.tokens(event)),
            Moment::After(event) => format!("Moment::After({})", self.tokens(event)),
            Moment::Initially | Moment::Finally => format!("Moment::{moment:?}"),
        };
        let found = match chain {
            Some(chain) => format!("facts.believes({relation}, {}, key{label}, {moment}, work)?", self.raw(chain)),
            None => format!("facts.state({relation}, key{label}, {moment})"),
        };
        let body = format!("if let Some((value, _)) = {found} {{ {then} }}");
        let known = format!("facts.histories[{relation}].keys");
        match keys.iter().map(|slot| slot.checked()).collect::<Option<Vec<_>>>() {
            Some(key) => format!(
                "if let Some(key{label}) = {known}.find(&{}) {{ work.fuel.spend(1)?; {body} }}",
                self.array(&key)
            ),
            None => {
                let fill = |body, (column, &slot)| self.fill(slot, &format!("{known}.row(key{label})[{column}]"), body);
                let body = keys.iter().enumerate().rev().fold(body, fill);
                format!("work.fuel.spend({known}.len() as usize)?; for key{label} in 0..{known}.len() {{ {body} }}")
            }
        }
    }
}

impl Comparison {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }
}
