//! The time and the matches of each rule, for `solve --profile`. Layers run inside each other, so the clock always
//! runs for one account, and each gets only its own time.

use super::tables::{RelationId, RuleId, Tables};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const MOST_SHOWN: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Account {
    /// Between items.
    Idle,
    Tokens,
    /// The work of these two stages that belongs to no one line of the rules.
    Patterns,
    Reasoning,
    Rule(RuleId),
    /// By the relation that it fills.
    Pattern(RelationId),
}

#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    runs: u64,
    matches: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            time: self.time + more.time,
            runs: self.runs + more.runs,
            matches: self.matches + more.matches,
        };
    }
}

#[derive(Clone)]
struct Ledger {
    /// By [`Ledger::cost`].
    costs: Vec<Cost>,
    rules: usize,
    tokens: usize,
}

impl Ledger {
    const STAGES: usize = 4;

    fn cost(&mut self, account: Account) -> &mut Cost {
        &mut self.costs[match account {
            Account::Idle => 0,
            Account::Tokens => 1,
            Account::Patterns => 2,
            Account::Reasoning => 3,
            Account::Rule(rule) => Self::STAGES + rule,
            Account::Pattern(output) => Self::STAGES + self.rules + output,
        }]
    }
}

/// The figures of all solvers of a run. Each adds its own when it is dropped.
#[derive(Clone)]
pub struct Profiler(Arc<Mutex<Ledger>>);

struct Running {
    ledger: Ledger,
    account: Account,
    since: Instant,
    totals: Profiler,
}

/// One solver's clock, which is off by default.
#[derive(Default)]
pub struct Profile(Option<Box<Running>>);

impl Running {
    #[cold]
    fn switch(&mut self, account: Account, runs: u64, matches: u64) -> Account {
        let now = Instant::now();
        *self.ledger.cost(self.account) += Cost {
            time: now - self.since,
            runs,
            matches,
        };
        self.since = now;
        std::mem::replace(&mut self.account, account)
    }
}

impl Profile {
    /// Returns the account to go back to.
    #[inline(always)]
    pub fn enter(&mut self, account: Account) -> Account {
        self.0
            .as_mut()
            .map_or(Account::Idle, |running| running.switch(account, 0, 0))
    }

    #[inline(always)]
    pub fn leave(&mut self, outer: Account, matches: u32) {
        if let Some(running) = &mut self.0 {
            running.switch(outer, 1, matches.into());
        }
    }

    #[inline(always)]
    pub fn note_match(&mut self, output: RelationId) {
        self.0
            .iter_mut()
            .for_each(|running| running.ledger.cost(Account::Pattern(output)).matches += 1);
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn note_tokens(&mut self, tokens: usize) {
        self.0
            .iter_mut()
            .for_each(|running| running.ledger.tokens += tokens);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut totals = self.totals.0.lock().expect("no holder panics");
        totals
            .costs
            .iter_mut()
            .zip(&self.ledger.costs)
            .for_each(|(total, &cost)| *total += cost);
        totals.tokens += self.ledger.tokens;
    }
}

impl Profiler {
    pub fn new(tables: &Tables) -> Self {
        let costs =
            vec![Cost::default(); Ledger::STAGES + tables.rules.len() + tables.widths.len()];
        Self(Arc::new(Mutex::new(Ledger {
            costs,
            rules: tables.rules.len(),
            tokens: 0,
        })))
    }

    pub(super) fn start(&self, tables: &Tables) -> Profile {
        let ledger = Self::new(tables).0.lock().expect("it is new").clone();
        Profile(Some(Box::new(Running {
            ledger,
            account: Account::Idle,
            since: Instant::now(),
            totals: self.clone(),
        })))
    }

    /// The stages and the costliest lines of the rule files.
    pub fn report(&self, tables: &Tables) -> String {
        let mut totals = self.0.lock().expect("no holder panics");
        let patterns = tables
            .routes
            .iter()
            .flat_map(|route| route.blocks())
            .flat_map(|block| &block.rules);
        let patterns: BTreeMap<_, _> = patterns.map(|rule| (rule.output, &rule.place)).collect();
        let patterns = patterns
            .into_iter()
            .map(|(output, place)| (Account::Pattern(output), place, "pattern"));
        let rules = tables
            .rules
            .iter()
            .enumerate()
            .map(|(id, rule)| (Account::Rule(id), &rule.place, "rule"));
        let mut by_place: BTreeMap<_, Cost> = BTreeMap::new();
        for (account, place, kind) in patterns.chain(rules) {
            let cost = *totals.cost(account);
            *by_place.entry((place, kind)).or_default() += cost;
            *totals.cost(if kind == "rule" {
                Account::Reasoning
            } else {
                Account::Patterns
            }) += cost;
        }
        let mut ranked: Vec<_> = by_place
            .into_iter()
            .filter(|(_, cost)| cost.runs > 0)
            .collect();
        ranked.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.time));
        let whole: Duration = ranked.iter().map(|(_, cost)| cost.time).sum();
        let mut report = format!("{:>9} stage, for {} tokens\n", "ms", totals.tokens);
        for (name, stage) in [
            ("tokens", Account::Tokens),
            ("patterns", Account::Patterns),
            ("reasoning", Account::Reasoning),
        ] {
            report += &format!(
                "{:9.1} {name}\n",
                totals.cost(stage).time.as_secs_f64() * 1e3
            );
        }
        report += &format!(
            "\n{:>9} {:>6} {:>10} {:>10}\n",
            "ms", "share", "tries", "matches"
        );
        for (
            (place, kind),
            Cost {
                time,
                runs,
                matches,
            },
        ) in ranked.iter().take(MOST_SHOWN)
        {
            let (milliseconds, share) = (
                time.as_secs_f64() * 1e3,
                100.0 * time.div_duration_f64(whole),
            );
            report += &format!(
                "{milliseconds:9.1} {share:5.1}% {runs:>10} {matches:>10}  {kind:7} {place}\n"
            );
        }
        report
    }
}
