//! Lowers each rule. A recursive one becomes a rule for each of its recursive conditions, which reads only new rows.

use super::indexes::Indexes;
use super::optimise::optimise;
use super::plan::plan;
use crate::check::program::{self, Checked, Goal};
use crate::engine::Function;
use crate::engine::tables::{RelationId, RuleId, RuleShape};
use crate::ir::{self, Access, Comparison, Step, Term};
use crate::syntax::{Code, Diagnostic};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Rules<'c> {
    pub bodies: Vec<ir::Rule>,
    pub shapes: Vec<RuleShape>,
    pub origins: Vec<&'c program::Rule>,
    /// For each relation, its rules, each with the relation whose fresh rows it is run on.
    pub by_head: Vec<Vec<(RuleId, Option<RelationId>)>>,
    /// For each relation, whether a rule needs it.
    pub is_read: Vec<bool>,
    /// For each relation, a number that it shares with those that it is recursive with.
    groups: Vec<usize>,
}

impl Rules<'_> {
    pub fn optimise(&mut self, checked: &Checked, indexes: &mut Indexes) {
        let (relations, memos) = (&checked.relations[..], &mut 0);
        for rule in &mut self.bodies {
            let head = rule.head;
            let is_growing = &|relation: RelationId| self.groups[relation] == self.groups[head];
            optimise(rule, relations, indexes, memos, is_growing);
        }
    }
}

fn scanned(goal: &Goal) -> Option<RelationId> {
    if let Goal::Scan(relation, _) = goal {
        Some(*relation)
    } else {
        None
    }
}

pub fn lower<'c>(
    checked: &'c Checked,
    indexes: &mut Indexes,
    faults: &mut Vec<Diagnostic>,
) -> Rules<'c> {
    let edges = checked.rules.iter().flat_map(|rule| {
        rule.goals
            .iter()
            .filter_map(|goal| Some((rule.head, scanned(goal)?)))
    });
    let mut groups: Vec<_> = (0..checked.relations.len()).collect();
    for group in petgraph::algo::kosaraju_scc(&DiGraphMap::<_, ()>::from_edges(edges)) {
        group
            .iter()
            .for_each(|&relation| groups[relation] = group[0]);
    }
    let mut rules = Rules {
        by_head: vec![Vec::new(); groups.len()],
        ..Rules::default()
    };
    for rule in &checked.rules {
        let is_recursive = |&goal: &usize| {
            scanned(&rule.goals[goal]).is_some_and(|read| groups[read] == groups[rule.head])
        };
        let mut firsts: Vec<_> = (0..rule.goals.len())
            .filter(is_recursive)
            .map(Some)
            .collect();
        if firsts.is_empty() {
            firsts.push(rule.trigger);
        } else {
            faults.extend(endless_values(rule));
        }
        for first in firsts {
            let body = plan(rule, first, &checked.relations, indexes, faults);
            rules.by_head[rule.head].push((
                rules.bodies.len(),
                first.and_then(|goal| scanned(&rule.goals[goal])),
            ));
            rules.shapes.push(shape(&body));
            rules.bodies.push(body);
            rules.origins.push(rule);
        }
    }
    let mut is_read = vec![false; groups.len()];
    rules
        .shapes
        .iter()
        .flat_map(|shape| &shape.needs)
        .for_each(|&relation| is_read[relation] = true);
    Rules {
        groups,
        is_read,
        ..rules
    }
}

fn shape(rule: &ir::Rule) -> RuleShape {
    let needed = rule.steps.iter().filter_map(|step| match step.node {
        Step::Scan {
            access: Access::Fresh,
            ..
        } => None,
        Step::Scan { relation, .. } | Step::Read { relation, .. } => Some(relation),
        _ => None,
    });
    RuleShape {
        head: rule.head,
        needs: needed.collect(),
        place: String::new(),
    }
}

/// The values in a recursive rule's head that could take a new value on every round.
fn endless_values(rule: &program::Rule) -> Vec<Diagnostic> {
    use Function::*;
    let mut bounded = FxHashSet::default();
    let is_bounded = |bounded: &FxHashSet<usize>, term: &Term| match term {
        Term::Variable(variable) => bounded.contains(variable),
        Term::Constant(_) => true,
    };
    for _ in &rule.goals {
        for goal in &rule.goals {
            let (inputs, outputs) = goal.terms();
            let found = match goal.node {
                Goal::Call(
                    Add | Subtract | Multiply | Divide | Join | Stem | Lemma | List | Append
                    | Union,
                    ..,
                ) => continue,
                Goal::Aggregate { .. } => continue,
                Goal::Compare(_, Comparison::Equal, _)
                    if inputs.iter().any(|term| is_bounded(&bounded, term)) =>
                {
                    inputs
                }
                Goal::Scan(..) | Goal::Read { .. } => outputs,
                _ if inputs.iter().all(|term| is_bounded(&bounded, term)) => outputs,
                _ => continue,
            };
            bounded.extend(found.into_iter().filter_map(Term::variable));
        }
    }
    let is_given = |term: &Term| {
        rule.goals.iter().any(|goal| {
            <[_; 2]>::from(goal.terms())
                .iter()
                .any(|terms| terms.contains(term))
        })
    };
    let endless = rule
        .values
        .iter()
        .filter(|value| !is_bounded(&bounded, value) && is_given(value));
    let (message, help) = (
        "a recursive rule cannot construct a value",
        "compute it in a second rule, or carry it in a state",
    );
    endless
        .map(|value| Diagnostic::new(Code::EndlessRecursion, value.at, message, help))
        .collect()
}
