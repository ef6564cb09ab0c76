//! The time and the matches of each rule, for `solve --profile`.

use super::tables::Tables;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const MOST_SHOWN: usize = 40;

#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    runs: u64,
    matches: u64,
}

/// The parts of solving an item.
#[derive(Clone, Copy)]
pub enum Stage {
    Tokens,
    Patterns,
    Reasoning,
}

const STAGES: [&str; 3] = ["tokens", "patterns", "reasoning"];

/// One thread's figures. They are added to the run's when it ends.
pub struct Profile {
    /// The rules, then the patterns by their relations, and last the stages.
    costs: Vec<Cost>,
    first_pattern: usize,
}

static TOTALS: Mutex<Vec<Cost>> = Mutex::new(Vec::new());

impl Cost {
    fn add(&mut self, more: Cost) {
        *self = Self { time: self.time + more.time, runs: self.runs + more.runs, matches: self.matches + more.matches };
    }
}

impl Profile {
    pub fn new(tables: &Tables) -> Self {
        Self {
            costs: vec![Cost::default(); tables.rules.len() + tables.widths.len() + STAGES.len()],
            first_pattern: tables.rules.len(),
        }
    }

    #[cold]
    pub fn note_rule(&mut self, rule: usize, started: Instant, matches: usize) {
        self.costs[rule].add(Cost { time: started.elapsed(), runs: 1, matches: matches as u64 });
    }

    #[cold]
    pub fn note_stage(&mut self, stage: Stage, started: Instant) {
        self.note_rule(self.costs.len() - STAGES.len() + stage as usize, started, 0);
    }

    #[cold]
    pub fn note_pattern(&mut self, output: usize, started: Instant, matched: bool) {
        self.note_rule(self.first_pattern + output, started, matched.into());
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        let mut totals = TOTALS.lock().expect("no worker panics");
        totals.resize(self.costs.len(), Cost::default());
        totals.iter_mut().zip(&self.costs).for_each(|(total, &cost)| total.add(cost));
    }
}

/// The stages and the costliest lines of the rule files, once all threads have ended.
pub fn report(tables: &Tables) -> String {
    let totals = TOTALS.lock().expect("no worker panics");
    let (totals, stages) = totals.split_at(totals.len().saturating_sub(STAGES.len()));
    let blocks = tables.routes.iter().flat_map(|route| &route.layers).filter_map(|layer| layer.block());
    let patterns =
        blocks.flat_map(|block| &block.rules).map(|rule| (tables.rules.len() + rule.output, (&rule.place, "pattern")));
    let places: BTreeMap<_, _> =
        tables.rules.iter().map(|rule| (&rule.place, "rule")).enumerate().chain(patterns).collect();
    let mut by_place: BTreeMap<_, Cost> = BTreeMap::new();
    for (number, &cost) in totals.iter().enumerate().filter(|(_, cost)| cost.runs > 0) {
        by_place.entry(places[&number]).or_default().add(cost);
    }
    let mut ranked: Vec<_> = by_place.into_iter().collect();
    ranked.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.time));
    let whole: Duration = ranked.iter().map(|(_, cost)| cost.time).sum();
    let rows = ranked.iter().take(MOST_SHOWN).map(|((place, kind), Cost { time, runs, matches })| {
        format!(
            "{:9.1} {:5.1}% {runs:>10} {matches:>10}  {kind:7} {place}\n",
            time.as_secs_f64() * 1e3,
            100.0 * time.div_duration_f64(whole)
        )
    });
    let stages =
        STAGES.iter().zip(stages).map(|(name, cost)| format!("{:9.1} {name}\n", cost.time.as_secs_f64() * 1e3));
    let header = format!("\n{:>9} {:>6} {:>10} {:>10}\n", "ms", "share", "tries", "matches");
    [format!("{:>9} stage\n", "ms")].into_iter().chain(stages).chain([header]).chain(rows).collect()
}
