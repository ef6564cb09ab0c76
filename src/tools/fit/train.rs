//! Logistic regression over the ways through each example. A candidate wins its contest with odds that grow with its
//! score, so a margin reads as log-odds, and the weights make the right ways as likely as the penalty allows.

use super::examples::{Example, Examples};
use rustc_hash::{FxHashMap, FxHashSet};

const STEPS: i32 = 200;
const FIRST_RATE: f64 = 0.2;
/// How fast Adam forgets earlier gradients, and their squares.
const DECAYS: [f64; 2] = [0.9, 0.99];
/// A key of a table that fewer stories have would only memorise them.
const FEWEST_STORIES: usize = 3;
/// Smaller entries of a table are dropped, to keep the file readable.
const SMALLEST_ENTRY: f64 = 0.05;

/// A value for each parameter, from the items that `is_used` admits.
pub fn train(examples: &Examples, is_used: impl Fn(usize) -> bool, penalty: f64) -> Vec<f64> {
    let used: Vec<_> = examples.all.iter().filter(|it| is_used(it.item)).collect();
    // The items of one story are far from independent, so together they count as one.
    let mut sizes: FxHashMap<_, f64> = FxHashMap::default();
    used.iter()
        .for_each(|it| *sizes.entry(it.group).or_default() += 1.0);
    let is_free = free_parameters(examples, &used);
    let mut values = vec![0.0; is_free.len()];
    let mut moments = vec![[0.0; 2]; is_free.len()];
    for step in 1..=STEPS {
        let mut gradient: Vec<_> = values.iter().map(|value| -penalty * value).collect();
        for example in &used {
            add_gradient(
                example,
                &values,
                example.importance / sizes[&example.group],
                &mut gradient,
            );
        }
        let rate = FIRST_RATE * f64::from(STEPS + 1 - step) / f64::from(STEPS);
        let [of_mean, of_square] = DECAYS.map(|decay| 1.0 - decay.powi(step));
        for at in (0..values.len()).filter(|&at| is_free[at]) {
            let [mean, square] = &mut moments[at];
            *mean += (1.0 - DECAYS[0]) * (gradient[at] - *mean);
            *square += (1.0 - DECAYS[1]) * (gradient[at].powi(2) - *square);
            let value =
                values[at] + rate * (*mean / of_mean) / ((*square / of_square).sqrt() + 1e-9);
            values[at] = match examples.parameters[at].is_positive {
                Some(true) => value.max(0.0),
                Some(false) => value.min(0.0),
                None => value,
            };
        }
    }
    let values = values.iter().zip(&examples.parameters);
    values
        .map(
            |(&value, parameter)| match parameter.is_in_table && value.abs() < SMALLEST_ENTRY {
                true => 0.0,
                false => (value * 100.0).round() / 100.0,
            },
        )
        .collect()
}

fn free_parameters(examples: &Examples, used: &[&Example]) -> Vec<bool> {
    let mut stories = vec![FxHashSet::default(); examples.parameters.len()];
    for example in used {
        let candidates = example.contests.iter().flatten();
        for &(parameter, _) in candidates.flat_map(|candidate| &candidate.amounts) {
            stories[parameter as usize].insert(example.group);
        }
    }
    let parameters = examples.parameters.iter().zip(stories);
    parameters
        .map(|(parameter, stories)| !parameter.is_in_table || stories.len() >= FEWEST_STORIES)
        .collect()
}

/// That of the logarithm of the chance that the example ends right.
fn add_gradient(example: &Example, values: &[f64], share: f64, gradient: &mut [f64]) {
    let chances = example.contests.iter().map(|candidates| {
        softmax(candidates.iter().map(|candidate| {
            let amounts = candidate.amounts.iter();
            let fitted = amounts.map(|&(at, amount)| values[at as usize] * f64::from(amount));
            candidate.stated + fitted.sum::<f64>()
        }))
    });
    let chances: Vec<_> = chances.collect();
    let right_ways = || {
        example.ways.iter().filter(|way| way.is_right).map(|way| {
            let picks = way.picks.iter();
            let chance: f64 = picks
                .map(|&(contest, pick)| chances[contest][pick])
                .product();
            (way, chance)
        })
    };
    let total = right_ways().map(|(_, chance)| chance).sum::<f64>() + f64::MIN_POSITIVE;
    let mut pulls: Vec<_> = chances.iter().map(|it| vec![0.0; it.len()]).collect();
    for (way, chance) in right_ways() {
        for &(contest, pick) in &way.picks {
            for (place, pull) in pulls[contest].iter_mut().enumerate() {
                *pull += chance / total * (f64::from(place == pick) - chances[contest][place]);
            }
        }
    }
    let candidates = example.contests.iter().flatten();
    for (candidate, pull) in candidates.zip(pulls.iter().flatten()) {
        for &(at, amount) in &candidate.amounts {
            gradient[at as usize] += share * pull * f64::from(amount);
        }
    }
}

fn softmax(scores: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut odds: Vec<_> = scores.collect();
    let best = odds.iter().copied().fold(f64::MIN, f64::max);
    odds.iter_mut().for_each(|it| *it = (*it - best).exp());
    let total: f64 = odds.iter().sum();
    odds.iter_mut().for_each(|it| *it /= total);
    odds
}
