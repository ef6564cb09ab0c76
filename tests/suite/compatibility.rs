//! Packs that were written against a release keep working. Nothing in `tests/fixtures/released` is ever edited: each
//! folder has a pack, a sample, and the results that its release printed.

use crate::support::{files_below, read, tomc_in};
use std::path::{Path, PathBuf};

pub fn released_packs() -> Vec<PathBuf> {
    files_below("tests/fixtures/released", "tom")
        .iter()
        .map(|file| file.parent().unwrap().to_owned())
        .collect()
}

#[track_caller]
pub fn assert_as_released(pack: &Path, results: String) {
    // Later releases add keys.
    let without = |lines: String, basis| lines.replace(&format!(r#","basis":"{basis}""#), "");
    let released = ["derived", "weighed"].into_iter().fold(results, without);
    assert_eq!(
        released,
        read(&pack.join("results.txt")),
        "{}",
        pack.display()
    );
}

#[test]
fn released_packs_pass_their_tests_and_give_the_same_results() {
    for pack in released_packs() {
        tomc_in(&pack, "test main.tom", "")
            .exits(0)
            .says("passed, 0 failed");
        let results = tomc_in(&pack, "solve --rules main.tom sample.jsonl", "").exits(0);
        assert_as_released(&pack, results.stdout);
    }
}
