//! Counts who answered, for Prometheus.

use crate::stream::Status;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// In the order of [`Status`].
const STATUSES: [&str; 4] = ["rules", "model", "unresolved", "error"];

#[derive(Default)]
pub struct Metrics([AtomicU64; STATUSES.len()]);

impl Metrics {
    pub fn count(&self, status: Status) {
        self.0[status as usize].fetch_add(1, Relaxed);
    }

    pub fn render(&self) -> String {
        let counts = self.0.each_ref().map(|count| count.load(Relaxed));
        let line = |(status, count)| format!("tomc_items_total{{status=\"{status}\"}} {count}\n");
        let lines: String = STATUSES.iter().zip(counts).map(line).collect();
        let fraction =
            counts[Status::Rules as usize] as f64 / counts.iter().sum::<u64>().max(1) as f64;
        format!(
            "# HELP tomc_items_total Items and chat requests, by who answered them.\n\
             # TYPE tomc_items_total counter\n\
             {lines}\
             # HELP tomc_determinism_fraction The share of them that the rules answered.\n\
             # TYPE tomc_determinism_fraction gauge\n\
             tomc_determinism_fraction {fraction}\n"
        )
    }
}
