//! Splits a corpus so that the items of one story stay together.

use crate::corpus::Item;
use std::collections::BTreeMap;

/// What ties an item to others: its group, or without one, its story.
pub fn group_of(item: &Item) -> &str {
    item.group.as_deref().unwrap_or(&item.story)
}

/// For each item, the number of its part. The parts get the groups in the given proportions, and as far as there are
/// enough, at least one each. The result depends on the seed and the set of groups, and not on their order.
pub fn assign(items: &[Item], shares: &[f64], seed: u64) -> Vec<usize> {
    let mut parts: BTreeMap<&str, usize> = items.iter().map(|item| (group_of(item), 0)).collect();
    let mut groups: Vec<_> = parts.values_mut().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    let (count, total) = (groups.len(), shares.iter().sum::<f64>());
    let (mut start, mut share_so_far) = (0, 0.0);
    for (part, share) in shares.iter().enumerate() {
        share_so_far += share;
        let left_for_others = count.saturating_sub(shares.len() - 1 - part);
        let end = ((share_so_far / total * count as f64).round() as usize)
            .min(left_for_others)
            .max(start + 1)
            .min(count);
        groups[start..end].iter_mut().for_each(|slot| **slot = part);
        start = end;
    }
    items.iter().map(|item| parts[group_of(item)]).collect()
}
