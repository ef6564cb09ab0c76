//! The speed table of the manual: `cargo bench --bench speed -- FOLDER [ITEMS]`, where the folder has the benchmarks.
//!
//! Each solver runs as a process on a file, so that reading and writing count. Peak memory comes from GNU time.

mod floor;
mod peer;

use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const TOMC: &str = env!("CARGO_BIN_EXE_tomc");
const MIX: [&str; 4] = ["bigtom", "hitom", "mmtom", "muma"];

struct Cost {
    seconds: f64,
    megabytes: f64,
}

struct Bench {
    benchmarks: PathBuf,
    scratch: tempfile::TempDir,
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (folder, items) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--floor", file] => return floor::run(Path::new(file)),
        [folder] => (folder, 200_000),
        [folder, items] => (folder, items.parse().expect("ITEMS is a number")),
        _ => return eprintln!("usage: cargo bench --bench speed -- FOLDER [ITEMS]"),
    };
    let bench = Bench { benchmarks: folder.into(), scratch: tempfile::tempdir().unwrap() };
    let mut mix: Vec<_> = MIX.iter().flat_map(|name| bench.items(name)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut mix);
    output(Command::new(TOMC).args(["compile", "-o"]).arg(bench.solver()));
    bench.throughput(&mix, items);
    bench.reasoning(items / 10);
    bench.story_length();
    bench.start(&mix);
    bench.memory(&mix, items);
}

impl Bench {
    fn solver(&self) -> PathBuf {
        self.scratch.path().join("solver")
    }

    fn native(&self, file: &Path, threads: usize) -> Command {
        let mut command = Command::new(self.solver());
        command.arg(file).args(["--threads", &threads.to_string()]);
        command
    }

    fn items(&self, name: &str) -> Vec<Value> {
        json_lines(&output(Command::new(TOMC).args(["corpus", "convert"]).arg(self.benchmarks.join(name))).0)
    }

    /// Writes the items, repeated to a count, each with an id of its own.
    fn file(&self, items: &[Value], count: usize) -> PathBuf {
        let path = self.scratch.path().join("items.jsonl");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        for (id, item) in items.iter().cycle().take(count).enumerate() {
            let (story, question, options) = (&item["story"], &item["question"], &item["options"]);
            writeln!(file, "{}", json!({"id": id, "story": story, "question": question, "options": options})).unwrap();
        }
        file.flush().unwrap();
        path
    }

    fn throughput(&self, mix: &[Value], count: usize) {
        let file = self.file(mix, count);
        let floor = measure(Command::new(std::env::current_exe().unwrap()).arg("--floor").arg(&file)).seconds;
        let row = |name: &str, seconds: f64| {
            println!("{name:24} {:8.0} items/s {:6.1} times the floor", count as f64 / seconds, seconds / floor);
        };
        row("floor", floor);
        row("native", measure(&self.native(&file, 1)).seconds);
        row("native, two threads", measure(&self.native(&file, 2)).seconds);
        row("interpreter", measure(Command::new(TOMC).args(["solve", "--threads", "1"]).arg(&file)).seconds);
    }

    /// The profile's timers count against our side, as does turning matches into facts.
    fn reasoning(&self, count: usize) {
        let items = self.items("hitom-b");
        let (results, profile) = output(self.native(&self.file(&items, count), 1).arg("--profile"));
        let milliseconds = profile.lines().find_map(|line| line.trim().strip_suffix(" reasoning")).unwrap();
        let logs: Vec<_> = items.iter().map(peer::Log::read).collect();
        let started = Instant::now();
        let answers: Vec<_> = logs.iter().cycle().take(count).map(peer::Log::answer).collect();
        let theirs = started.elapsed().as_secs_f64();
        for (answer, result) in answers.iter().zip(json_lines(&results)) {
            assert_eq!(*answer, result["answer"].as_str(), "the peer disagrees on {result}");
        }
        for (name, seconds) in [("native", milliseconds.parse::<f64>().unwrap() / 1e3), ("Ascent", theirs)] {
            println!("{:24} {:8.1} µs an item", format!("reasoning, {name}"), seconds * 1e6 / count as f64);
        }
    }

    fn story_length(&self) {
        for events in [100, 1000] {
            let mut generate = Command::new(TOMC);
            generate.args(["corpus", "generate", "--count", "20", "--events", &events.to_string()]);
            let seconds = measure(&self.native(&self.file(&json_lines(&output(&mut generate).0), 400), 1)).seconds;
            println!("{:24} {:8.2} ms an item", format!("{events} events"), seconds * 1e3 / 400.0);
        }
    }

    fn start(&self, mix: &[Value]) {
        let file = self.file(mix, 1);
        let mut runs: Vec<_> = (0..21).map(|_| measure(Command::new(TOMC).arg("solve").arg(&file)).seconds).collect();
        runs.sort_by(f64::total_cmp);
        println!("{:24} {:8.0} ms", "one item, median", runs[runs.len() / 2] * 1e3);
    }

    fn memory(&self, mix: &[Value], count: usize) {
        for count in [count / 20, count * 5] {
            let megabytes = measure(&self.native(&self.file(mix, count), 2)).megabytes;
            println!("{:24} {megabytes:8.0} MB", format!("{count} items"));
        }
    }
}

/// The standard output and error of a command that must succeed.
fn output(command: &mut Command) -> (String, String) {
    let output = command.output().expect("the command starts");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {stderr}");
    (stdout, stderr)
}

fn measure(command: &Command) -> Cost {
    let mut timed = Command::new("time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args()).stdout(Stdio::null());
    let started = Instant::now();
    let kilobytes: f64 = output(&mut timed).1.trim().parse().expect("GNU time prints the peak memory");
    Cost { seconds: started.elapsed().as_secs_f64(), megabytes: kilobytes / 1e3 }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
