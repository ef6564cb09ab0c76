//! Intervals and tests. The items of one story are not independent, so stories are what is resampled.

use rustc_hash::FxHashMap;
use serde::Serialize;
use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};

const RESAMPLES: usize = 10_000;
/// Large corpora get fewer resamples, so that no more groups than these are drawn.
const MOST_DRAWS: usize = 20_000_000;
const FEWEST_RESAMPLES: usize = 200;

/// For each group, a sum over its items, and how many they are.
#[derive(Clone, Debug, Default)]
pub struct Groups(FxHashMap<u64, (i32, u32)>);

impl Groups {
    pub fn add(&mut self, group: u64, value: i32) {
        let (sum, count) = self.0.entry(group).or_default();
        (*sum, *count) = (*sum + value, *count + 1);
    }
}

/// The 95% percentile bootstrap interval of the mean over some strata of each one's mean.
pub fn interval<'a>(strata: impl IntoIterator<Item = &'a Groups>) -> Option<[f64; 2]> {
    let mut strata: Vec<Vec<_>> = strata
        .into_iter()
        .map(|groups| groups.0.values().copied().collect())
        .collect();
    strata.retain(|groups| !groups.is_empty());
    // The interval must not depend on the order of the items.
    strata.iter_mut().for_each(|groups| groups.sort_unstable());
    let resamples = MOST_DRAWS
        .checked_div(strata.iter().map(Vec::len).sum())?
        .clamp(FEWEST_RESAMPLES, RESAMPLES);
    let mut random = fastrand::Rng::with_seed(0);
    let mut resample = |groups: &Vec<(i32, u32)>| {
        let drawn = groups
            .iter()
            .map(|_| groups[random.u32(..groups.len() as u32) as usize]);
        let (sum, count) = drawn.fold((0, 0), |(sum, count), (a, b)| {
            (sum + i64::from(a), count + i64::from(b))
        });
        sum as f64 / count as f64
    };
    let mut means: Vec<_> = (0..resamples)
        .map(|_| strata.iter().map(&mut resample).sum::<f64>() / strata.len() as f64)
        .collect();
    means.sort_by(f64::total_cmp);
    Some([means[resamples / 40], means[resamples - 1 - resamples / 40]])
}

/// How often a one-sided bound may be wrong.
const RISK: f64 = 0.05;

/// The share of some answers that are right, as they are added.
#[derive(Default)]
pub struct GroupedShare {
    /// For each group, and for all: how many are right, and how many there are.
    groups: FxHashMap<usize, [f64; 2]>,
    totals: [f64; 2],
    /// The sums over the groups of right², right × all and all².
    products: [f64; 3],
}

impl GroupedShare {
    pub fn add(&mut self, group: usize, is_right: bool) {
        let products = |[right, all]: [f64; 2]| [right * right, right * all, all * all];
        let add = |[right, all]: [f64; 2]| [right + f64::from(is_right), all + 1.0];
        let counts = self.groups.entry(group).or_default();
        let (old, new) = (products(*counts), products(add(*counts)));
        (*counts, self.totals) = (add(*counts), add(self.totals));
        (0..3).for_each(|at| self.products[at] += new[at] - old[at]);
    }

    pub fn share(&self) -> f64 {
        self.totals[0] / self.totals[1]
    }

    /// Clopper and Pearson's, on as many independent answers as would vary as much as these groups do.
    pub fn lower_bound(&self) -> f64 {
        let (share, all) = (self.share(), self.totals[1]);
        let [squares, mixed, sizes] = self.products;
        let variance = (squares - 2.0 * share * mixed + share * share * sizes) / (all * all);
        let worth = match share * (1.0 - share) {
            // Without a wrong answer, nothing shows that the items of a story fail independently.
            0.0 => self.groups.len() as f64,
            spread => (spread / variance.max(f64::MIN_POSITIVE)).min(all),
        };
        Beta::new(share * worth, (1.0 - share) * worth + 1.0).map_or(0.0, |it| it.inverse_cdf(RISK))
    }
}

/// How many independent answers, all right, give a lower bound of `precision`.
pub fn answers_to_promise(precision: f64) -> Option<usize> {
    (precision < 1.0).then(|| (RISK.ln() / precision.ln()).ceil() as usize)
}

/// The two-sided p-value of McNemar's exact test.
pub fn mcnemar(fixed: usize, broken: usize) -> f64 {
    let flips = Binomial::new(0.5, (fixed + broken) as u64).expect("a half is a probability");
    (2.0 * flips.cdf(fixed.min(broken) as u64)).min(1.0)
}

/// The same items under two conditions.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    items: usize,
    right_before: usize,
    fixed: usize,
    broken: usize,
    groups: Groups,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Difference {
    pub items: usize,
    pub accuracy_before: f64,
    pub accuracy_after: f64,
    pub difference: f64,
    pub interval: [f64; 2],
    pub fixed: usize,
    pub broken: usize,
    pub mcnemar_p: f64,
}

impl Pairs {
    /// An item that lacks a score on either side is left out.
    pub fn add(&mut self, group: u64, before: Option<bool>, after: Option<bool>) {
        let Some((before, after)) = before.zip(after) else {
            return;
        };
        self.items += 1;
        self.right_before += usize::from(before);
        self.fixed += usize::from(after && !before);
        self.broken += usize::from(before && !after);
        self.groups.add(group, i32::from(after) - i32::from(before));
    }

    pub fn difference(&self) -> Option<Difference> {
        let Self {
            items,
            right_before,
            fixed,
            broken,
            ..
        } = *self;
        let [accuracy_before, accuracy_after] =
            [right_before, right_before + fixed - broken].map(|right| right as f64 / items as f64);
        let (difference, interval) = (
            (fixed as f64 - broken as f64) / items as f64,
            interval([&self.groups])?,
        );
        Some(Difference {
            items,
            accuracy_before,
            accuracy_after,
            difference,
            interval,
            fixed,
            broken,
            mcnemar_p: mcnemar(fixed, broken),
        })
    }
}

impl Difference {
    pub const HEADER: [&str; 5] = ["difference", "95% interval", "fixed", "broken", "McNemar p"];

    pub fn cells(&self) -> Vec<String> {
        let Self {
            difference,
            interval: [low, high],
            fixed,
            broken,
            mcnemar_p: p,
            ..
        } = self;
        let p = if *p < 0.001 {
            format!("{p:.1e}")
        } else {
            format!("{p:.3}")
        };
        vec![
            format!("{difference:+.3}"),
            format!("{low:+.3} to {high:+.3}"),
            fixed.to_string(),
            broken.to_string(),
            p,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of SciPy's `binomtest(fixed, fixed + broken).pvalue`.
    #[test]
    fn mcnemar_agrees_with_scipy() {
        for (fixed, broken, p) in [
            (10, 2, 0.03857421875),
            (0, 7, 0.015625),
            (5, 5, 1.0),
            (121, 59, 4.4344492637551645e-06),
            (900, 1000, 0.023108845108901193),
        ] {
            assert!(
                (mcnemar(fixed, broken) / p - 1.0).abs() < 1e-9,
                "{fixed} against {broken}"
            );
        }
        assert_eq!(mcnemar(0, 0), 1.0);
    }

    /// The bounds are those of SciPy's `bootstrap` over the paired sums and counts, with `method="percentile"` and a
    /// million resamples. Ours differ by the noise of fewer resamples.
    #[test]
    fn the_interval_agrees_with_scipy() {
        let mut groups = Groups::default();
        for group in 0..60 {
            (0..1 + group % 5)
                .for_each(|item| groups.add(group, i32::from(group % 3 != 0 || item == 2)));
        }
        let [low, high] = interval([&groups]).unwrap();
        assert!(
            (low - 0.6264).abs() < 0.004 && (high - 0.8333).abs() < 0.004,
            "{low} to {high}"
        );
    }
}
