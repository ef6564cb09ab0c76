//! Turns items into examples. A label does not say who should win a `weigh`, only what should follow. So each winner is
//! tried in turn, and an example is all the ways through an item's contests, each marked right or wrong.

use super::Labelled;
use crate::corpus::Item;
use crate::engine::tables::{FittedWeight, RelationId};
use crate::engine::value::ONE;
use crate::engine::{Solver, Steering};
use crate::interpreter::Executable;
use crate::stream::grading::Grader;
use crate::stream::to_float;
use crate::tools::share_out;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

/// An item with more ways through its contests is left out.
const MOST_WAYS: usize = 64;

/// The number of a fitted weight, and a key into it.
type Name = (usize, Box<str>);

#[derive(PartialEq)]
pub struct Candidate<Parameter = u32> {
    /// The sum of its stated weights.
    pub stated: f64,
    pub amounts: Vec<(Parameter, f32)>,
}

pub struct Way {
    /// Contests, each with the place of its winner.
    pub picks: Vec<(usize, usize)>,
    pub is_right: bool,
}

pub struct Example<Parameter = u32> {
    pub item: usize,
    pub group: usize,
    /// How much its story counts.
    pub importance: f64,
    pub contests: Vec<Vec<Candidate<Parameter>>>,
    pub ways: Vec<Way>,
}

pub struct Parameter {
    pub is_positive: Option<bool>,
    pub is_in_table: bool,
}

pub struct Examples {
    pub all: Vec<Example>,
    pub parameters: Vec<Parameter>,
    names: IndexSet<Name>,
    /// The `weigh` blocks that the examples bear on.
    pub weighs: FxHashSet<RelationId>,
}

impl Examples {
    pub fn gather(program: &Executable, labelled: &Labelled, threads: usize) -> Self {
        let grader = &Grader::new(&program.tables.lexicon);
        let numbers: Vec<_> = (0..labelled.items.len()).collect();
        let explored = share_out(&numbers, threads, || {
            let mut solver = program.solver();
            move |&item: &usize| {
                let mut example = Example {
                    item,
                    group: labelled.groups[item],
                    importance: labelled.importance[item],
                    contests: Vec::new(),
                    ways: Vec::new(),
                };
                example.explore(&labelled.items[item], &mut solver, grader)?;
                let right = example.ways.iter().filter(|way| way.is_right).count();
                // If all ways end alike, no weight matters.
                (1..example.ways.len()).contains(&right).then_some(example)
            }
        });
        let mut names = IndexSet::new();
        let numbered = explored.into_iter().flatten();
        let all = numbered.map(|it| it.numbered(&mut names)).collect();
        let weights = || names.iter().map(|name| &program.tables.weights[name.0]);
        let parameters = weights().map(|weight| Parameter {
            is_positive: weight.is_positive,
            is_in_table: weight.is_table,
        });
        Self {
            all,
            parameters: parameters.collect(),
            weighs: weights().map(|weight| weight.weigh).collect(),
            names,
        }
    }

    pub fn groups(&self) -> usize {
        let groups = self.all.iter().map(|example| example.group);
        groups.collect::<FxHashSet<_>>().len()
    }

    /// Gives the blocks that the examples bear on new weights, one for each parameter.
    pub fn install(&self, values: &[f64], weights: &mut [FittedWeight]) {
        let refitted = weights.iter_mut();
        for weight in refitted.filter(|weight| self.weighs.contains(&weight.weigh)) {
            weight.values.clear();
        }
        for ((weight, key), value) in self.names.iter().zip(values) {
            let value = (value * ONE as f64).round() as i64;
            if value != 0 {
                weights[*weight].values.insert(key.clone(), value);
            }
        }
    }
}

impl Example<Name> {
    fn explore(&mut self, item: &Item, solver: &mut Solver, grader: &Grader) -> Option<()> {
        let mut pending = vec![Vec::new()];
        while let Some(mut picks) = pending.pop() {
            (self.ways.len() < MOST_WAYS).then_some(())?;
            *solver.steering() = Some(Steering {
                picks: picks.clone(),
                contests: Vec::new(),
            });
            let verdict = solver.solve(item.texts()).ok()?;
            let contests = solver.steering().take()?.contests;
            for (_, candidates) in contests.iter().skip(picks.len()) {
                pending.extend((1..candidates.len()).map(|pick| [&picks[..], &[pick]].concat()));
                picks.push(0);
            }
            let contests = contests.iter().map(|(evidence, candidates)| {
                let candidates = candidates.iter();
                self.contest(
                    candidates
                        .map(|rows| candidate(solver, *evidence, rows))
                        .collect(),
                )
            });
            let choice = verdict.choice.as_ref().map(|it| it.text(&item.options));
            let way = Way {
                picks: contests.zip(picks).collect(),
                is_right: grader.is_right(item, choice)?,
            };
            self.ways.push(way);
        }
        Some(())
    }

    /// Most contests are the same on every way, and are kept once.
    fn contest(&mut self, candidates: Vec<Candidate<Name>>) -> usize {
        let known = self.contests.iter().position(|it| *it == candidates);
        known.unwrap_or_else(|| {
            self.contests.push(candidates);
            self.contests.len() - 1
        })
    }

    fn numbered(self, names: &mut IndexSet<Name>) -> Example {
        let mut number = |Candidate { stated, amounts }| {
            let amounts = amounts.into_iter();
            let amounts = amounts.map(|(name, amount)| (names.insert_full(name).0 as u32, amount));
            Candidate {
                stated,
                amounts: amounts.collect(),
            }
        };
        let contests = self.contests.into_iter();
        Example {
            item: self.item,
            group: self.group,
            importance: self.importance,
            contests: contests
                .map(|it| it.into_iter().map(&mut number).collect())
                .collect(),
            ways: self.ways,
        }
    }
}

fn candidate(solver: &Solver, evidence: RelationId, rows: &[u32]) -> Candidate<Name> {
    let (mut stated, mut amounts) = (0.0, Vec::new());
    for evidence in rows.iter().map(|&row| solver.evidence(evidence, row)) {
        let amount = to_float(evidence.amount);
        match evidence.fitted {
            None => stated += amount,
            Some((weight, key)) => amounts.push(((weight, key.into()), amount as f32)),
        }
    }
    Candidate { stated, amounts }
}
