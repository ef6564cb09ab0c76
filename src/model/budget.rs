//! Keeps a run within its limits on calls and cost, with several requests in flight.

use crate::stream::Usage;
use std::sync::{Condvar, Mutex};

/// Why a request is withheld.
pub const LIMITS: [&str; 2] = [
    "the limit on calls is reached",
    "the limit on cost is reached",
];

/// Of a million tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prices {
    pub prompt: f64,
    pub reply: f64,
}

impl Prices {
    pub fn of(self, usage: Usage) -> f64 {
        (usage.tokens_in as f64 * self.prompt + usage.tokens_out as f64 * self.reply) / 1e6
    }
}

#[derive(Default)]
struct Spent {
    calls: u64,
    cost: f64,
    /// The most that the requests in flight can cost, and how many they are.
    reserved: f64,
    in_flight: usize,
    /// Of one request. Thinking can cost more than the limit on tokens lets one expect.
    dearest: Option<f64>,
}

#[derive(Default)]
pub struct Budget {
    most_calls: Option<u64>,
    most_cost: Option<f64>,
    prices: Prices,
    spent: Mutex<Spent>,
    settled: Condvar,
}

impl Budget {
    pub fn new(most_calls: Option<u64>, most_cost: Option<f64>, prices: Prices) -> Self {
        Self {
            most_calls,
            most_cost,
            prices,
            ..Self::default()
        }
    }

    /// Runs `send` if its `worst` usage still fits, and charges the usage that it reports. Otherwise names the limit.
    pub fn spend<T>(
        &self,
        worst: Usage,
        send: impl FnOnce() -> (T, Usage),
    ) -> Result<T, &'static str> {
        let expected = self.prices.of(worst);
        let worst = |spent: &Spent| expected.max(spent.dearest.unwrap_or_default());
        let exceeds = |spent: &Spent| {
            self.most_cost
                .is_some_and(|most| spent.cost + spent.reserved + worst(spent) > most)
        };
        // The first request goes alone, to learn what one costs. Those in flight mostly cost less than is reserved for
        // them, so wait for them before giving up.
        let must_wait =
            |spent: &Spent| exceeds(spent) || (self.most_cost.is_some() && spent.dearest.is_none());
        let spent = self.spent.lock().expect("no worker panics");
        let mut spent = self
            .settled
            .wait_while(spent, |spent| must_wait(spent) && spent.in_flight > 0)
            .expect("nor here");
        if self.most_calls.is_some_and(|most| spent.calls >= most) {
            return Err(LIMITS[0]);
        } else if exceeds(&spent) {
            return Err(LIMITS[1]);
        }
        let worst = worst(&spent);
        *spent = Spent {
            calls: spent.calls + 1,
            reserved: spent.reserved + worst,
            in_flight: spent.in_flight + 1,
            ..*spent
        };
        drop(spent);
        let (result, used) = send();
        let mut spent = self.spent.lock().expect("no worker panics");
        let cost = self.prices.of(used);
        *spent = Spent {
            cost: spent.cost + cost,
            dearest: spent
                .dearest
                .into_iter()
                .chain((used.calls > 0).then_some(cost))
                .reduce(f64::max),
            reserved: spent.reserved - worst,
            in_flight: spent.in_flight - 1,
            ..*spent
        };
        self.settled.notify_all();
        Ok(result)
    }
}
