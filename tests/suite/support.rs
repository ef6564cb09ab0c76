//! Runs the binary in scratch folders, and finds fixtures.

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// What one run of `tomc` left.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        let code = output
            .status
            .code()
            .unwrap_or_else(|| panic!("tomc was killed: {stderr}"));
        Self {
            code,
            stdout,
            stderr,
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    /// Asserts that either output holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no {text:?} in:\n{stdout}\n{stderr}"
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// One key of each JSON line.
    pub fn column(&self, key: &str) -> Value {
        self.lines().iter().map(|line| line[key].clone()).collect()
    }
}

/// `tomc` in a folder. The arguments are split at blanks.
fn command_in(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tomc"));
    // The user's own cache stays out of it.
    let home = if folder.starts_with(repository("")) {
        Path::new(env!("CARGO_TARGET_TMPDIR"))
    } else {
        folder
    };
    command
        .env("HOME", home)
        .env("XDG_CACHE_HOME", home.join(".cache"))
        .current_dir(folder)
        .args(arguments.split_whitespace());
    command
}

pub fn tomc_in(folder: &Path, arguments: &str, input: impl Into<Vec<u8>>) -> Run {
    let mut command = assert_cmd::Command::from_std(command_in(folder, arguments));
    command.write_stdin(input).output().unwrap().into()
}

/// A folder that is removed after the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder whose `pets.tom` is a small pack that does not depend on the bundled ones.
    pub fn with_pets() -> Self {
        Self::new().file("pets.tom", read(&repository("tests/fixtures/pets.tom")))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        read(&self.path().join(name))
    }

    pub fn command(&self, arguments: &str) -> Command {
        command_in(self.path(), arguments)
    }

    /// `prepare` may set the environment, or redirect.
    pub fn run_with(
        &self,
        arguments: &str,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Run {
        prepare(&mut self.command(arguments))
            .output()
            .unwrap()
            .into()
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Run {
        tomc_in(self.path(), arguments, input)
    }
}

/// Solves items with the text of a rule file.
pub fn solve(rules: &str, items: &[Value]) -> Run {
    Scratch::new()
        .file("rules.tom", rules)
        .pipe("solve --rules rules.tom", json_lines(items))
}

pub fn json_lines(items: &[Value]) -> String {
    items.iter().map(|item| format!("{item}\n")).collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// The files with an extension anywhere below a folder of the repository, in order. There is at least one.
pub fn files_below(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository(folder))
        .sort_by_file_name()
        .into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    assert!(!files.is_empty(), "{folder} has no .{extension} files");
    files
}

/// Runs a command on a rule file from its own folder, so that messages hold only its name.
pub fn on_file(command: &str, file: &Path) -> Run {
    tomc_in(
        file.parent().unwrap(),
        &format!("{command} {}", file.file_name().unwrap().display()),
        "",
    )
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    }
}

/// The folder that has a folder for each public benchmark, if one is named.
pub fn benchmarks() -> Option<PathBuf> {
    std::env::var("TOMC_BENCHMARKS")
        .ok()
        .map(|folder| repository(&folder))
}
