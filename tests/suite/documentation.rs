//! The rule files in the README and the manual.

use crate::grammar;
use crate::support::{Scratch, files_below, read, repository};

/// A block that names no language version continues the last one that does.
fn rule_files(page: &str) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    for block in page
        .split("```tom\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
    {
        if block.starts_with("tom 1;") {
            files.push(String::new());
        }
        files
            .last_mut()
            .expect("a page's first block starts with `tom 1;`")
            .push_str(block);
    }
    files
}

#[test]
fn every_example_compiles_and_passes_its_tests() {
    let pages = files_below("docs", "md")
        .into_iter()
        .chain([repository("README.md")])
        .filter(|page| page.exists());
    let mut examples = 0;
    for page in pages {
        for rules in rule_files(&read(&page)) {
            let run = Scratch::new()
                .file("example.tom", &rules)
                .run("test example.tom");
            assert_eq!(
                run.code,
                0,
                "{}:\n{}{}",
                page.display(),
                run.stdout,
                run.stderr
            );
            assert!(
                grammar::accepts(&rules),
                "the grammar rejects an example in {}",
                page.display()
            );
            examples += 1;
        }
    }
    assert!(examples > 0);
}
