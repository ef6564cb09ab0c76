//! Changes answered items in ways whose effect is known, and reports where the rules do otherwise. It needs no labels.
//!
//! [`reading`] finds what can be changed, [`mutate`] makes a [`case`] of each change, and [`judge`] rules on it. The
//! work goes in rounds whose results are merged in order, so that they do not depend on the number of threads.

mod case;
mod judge;
mod layout;
mod mutate;
mod reading;
mod report;
mod reword;
mod schedule;

pub use case::{Mutation, Version};
pub use report::{Finding, FuzzReport};

use crate::compiler::compile_bundled;
use crate::corpus::Item;
use crate::engine::tables::RelationId;
use crate::interpreter::Executable;
use crate::ir::Mutations;
use crate::syntax::Location;
use crate::tools::author::coverage::Coverage;
use case::{Case, Effect};
use fastrand::Rng;
use indexmap::{IndexMap, IndexSet};
use judge::{Judge, Ruling};
use mutate::Mutator;
use reading::Reading;
use rustc_hash::{FxHashMap, FxHashSet};
use schedule::{ITEMS_A_ROUND, Schedule, Subject};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const DEFAULT_WORDS: &str = "english/fuzzing.tom";
/// Shrinking the findings may stretch the time by this factor.
const WITH_SHRINKING: f64 = 1.25;

pub struct Settings {
    pub seed: u64,
    pub cases: usize,
    pub time: Option<Duration>,
    pub threads: usize,
}

/// What the rule files declare, with the bundled words wherever they are silent.
pub struct Words {
    declared: Mutations,
    fixed: FxHashSet<String>,
    /// For each word, its group in [`Mutations::alike`].
    alike: FxHashMap<String, usize>,
}

impl Words {
    fn new(program: &Executable) -> Self {
        let (mut own, bundled) = (
            program.mutations.clone(),
            compile_bundled(DEFAULT_WORDS).mutations,
        );
        for (own, bundled) in [
            (&mut own.names, bundled.names),
            (&mut own.things, bundled.things),
            (&mut own.fillers, bundled.fillers),
            (&mut own.cancellers, bundled.cancellers),
            (&mut own.determiners, bundled.determiners),
            (&mut own.adverbs, bundled.adverbs),
            (&mut own.events, bundled.events),
        ] {
            own.extend(if own.is_empty() { bundled } else { Vec::new() });
        }
        for (own, bundled) in [
            (&mut own.rewordings, bundled.rewordings),
            (&mut own.denials, bundled.denials),
        ] {
            own.extend(if own.is_empty() { bundled } else { Vec::new() });
        }
        let fixed: FxHashSet<_> = own.fixed.iter().cloned().chain(bundled.fixed).collect();
        own.alike
            .iter_mut()
            .for_each(|group| group.retain(|word| !fixed.contains(word)));
        let alike = own
            .alike
            .iter()
            .enumerate()
            .flat_map(|(number, group)| group.iter().map(move |word| (word.clone(), number)));
        Self {
            alike: alike.collect(),
            declared: own,
            fixed,
        }
    }
}

/// What came of all mutations of one item.
#[derive(Default)]
struct Visit {
    rulings: Vec<(Case, Ruling, Option<Location>)>,
    route: usize,
    /// The versions that were answered as they should be, each with the relations that it fills.
    sound: Vec<(Arc<Version>, Vec<RelationId>)>,
}

struct Run<'a> {
    program: &'a Executable,
    corpus: &'a [Item],
    words: Words,
    deadline: Option<Instant>,
    /// The time may end a run only once it has something to report.
    has_ruled: AtomicBool,
}

/// `program` must have been compiled with [`Scrutiny::Everything`](crate::compiler::Scrutiny::Everything).
pub fn fuzz(program: &Executable, corpus: &[Item], settings: &Settings) -> FuzzReport {
    let (started, coverage) = (Instant::now(), Coverage::new(program));
    let run = Run {
        program,
        corpus,
        words: Words::new(program),
        deadline: settings.time.and_then(|time| started.checked_add(time)),
        has_ruled: AtomicBool::new(false),
    };
    let mut judges: Vec<_> = (0..settings.threads.min(ITEMS_A_ROUND))
        .map(|_| Judge::new(program, &coverage))
        .collect();
    let mut schedule = Schedule::new(corpus, settings.seed);
    let mut report = FuzzReport {
        seed: settings.seed,
        ..FuzzReport::default()
    };
    let mut causes: IndexMap<_, (Case, usize, IndexSet<usize>)> = IndexMap::new();
    while report.cases < settings.cases && (report.cases > 0 || schedule.is_on_first_pass()) {
        if run.is_over() {
            break;
        }
        let subjects = schedule.round();
        for (((item, _), _), visit) in subjects.iter().zip(run.visit_all(&subjects, &mut judges)) {
            schedule.remember(*item, visit.sound);
            for (case, ruling, rule) in visit
                .rulings
                .into_iter()
                .take(settings.cases - report.cases)
            {
                let tally = report.by_mutation.entry(case.mutation).or_default();
                (report.cases, tally.cases) = (report.cases + 1, tally.cases + 1);
                match ruling {
                    Ruling::Held => {}
                    Ruling::Lost => {
                        (report.lost, tally.lost) = (report.lost + 1, tally.lost + 1);
                        tally.lost_by.extend(
                            (tally.lost_by.len() < report::MOST_NAMED).then_some(case.change),
                        );
                    }
                    Ruling::Broken(_) => {
                        tally.broken += 1;
                        let (_, cases, items) = causes
                            .entry((case.mutation, visit.route, rule))
                            .or_insert((case, 0, IndexSet::new()));
                        *cases += 1;
                        items.insert(*item);
                    }
                }
            }
        }
    }
    report.mutations = report.by_mutation.len();
    let statements = coverage.statements();
    report.never_fired = statements
        .iter()
        .filter(|(_, fired)| !**fired)
        .map(|(&at, _)| program.sources.place(at))
        .collect();
    (report.rules, report.rules_fired) = (
        statements.len(),
        statements.len() - report.never_fired.len(),
    );
    let judge = &mut judges[0];
    for ((mutation, route, rule), (case, cases, items)) in
        causes.sorted_by(|_, a, _, b| b.1.cmp(&a.1))
    {
        let has_time = || {
            settings
                .time
                .is_none_or(|time| started.elapsed() < time.mul_f64(WITH_SHRINKING))
        };
        let case = case.shrink(|smaller| {
            has_time() && judge.breach(smaller).is_some() && judge.blame(smaller) == rule
        });
        let answers = judge.breach(&case).expect("shrinking keeps the fault");
        let test = judge.test(&case, &answers);
        let [answer_before, answer_after] = answers;
        report.findings.push(Finding {
            mutation,
            route: program.tables.routes[route].name.clone(),
            rule: rule.map(|rule| program.sources.place(rule)),
            cases,
            items: items
                .into_iter()
                .map(|item| corpus[item].id.clone())
                .collect(),
            before: case.before(),
            after: case.after(),
            change: case.change,
            answer_before,
            answer_after,
            test,
        });
    }
    report
}

impl Run<'_> {
    fn is_over(&self) -> bool {
        self.has_ruled.load(Relaxed) && self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    fn visit_all(&self, subjects: &[(Subject, u64)], judges: &mut [Judge]) -> Vec<Visit> {
        std::thread::scope(|scope| {
            let shares = subjects
                .chunks(subjects.len().div_ceil(judges.len()))
                .zip(judges);
            let visit_share = |(share, judge): (&[(Subject, u64)], &mut Judge)| {
                let visits = share
                    .iter()
                    .map(|((_, item), seed)| self.visit(item, &mut Rng::with_seed(*seed), judge));
                visits.map(Option::unwrap_or_default).collect::<Vec<_>>()
            };
            let threads: Vec<_> = shares
                .map(|share| scope.spawn(move || visit_share(share)))
                .collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().expect("no worker panics"))
                .collect()
        })
    }

    /// `None` if the rules do not answer the item.
    fn visit(&self, item: &Arc<Version>, random: &mut Rng, judge: &mut Judge) -> Option<Visit> {
        (!self.is_over()).then_some(())?;
        let answer = judge.answer(item)?;
        let filled = |judge: &Judge| {
            judge
                .solver
                .route()
                .relations()
                .filter(|&relation| !judge.solver.facts(relation).is_empty())
                .collect()
        };
        let mut visit = Visit {
            route: answer.route,
            sound: vec![(item.clone(), filled(judge))],
            ..Visit::default()
        };
        let reading = &Reading::new(&item.story, self.program, &mut judge.solver, &self.words);
        let grounds = &judge.explainer.grounds(item.texts());
        let mut mutator = Mutator {
            item,
            answer: &answer.text,
            reading,
            grounds,
            words: &self.words,
            corpus: self.corpus,
            random,
        };
        for case in Mutation::ALL
            .into_iter()
            .take_while(|_| !self.is_over())
            .filter_map(|mutation| mutator.case(mutation))
        {
            let ruling = judge.rule(&case, &answer);
            if matches!(ruling, Ruling::Held) && case.mutation.effect() == Effect::Stays {
                visit.sound.push((Arc::new(case.after()), filled(judge)));
            }
            let rule = if matches!(ruling, Ruling::Broken(_)) {
                judge.blame(&case)
            } else {
                None
            };
            visit.rulings.push((case, ruling, rule));
            self.has_ruled.store(true, Relaxed);
        }
        Some(visit)
    }
}
