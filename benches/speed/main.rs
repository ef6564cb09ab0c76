//! The speed table of the manual: `cargo bench --bench speed -- FOLDER [ITEMS]`, where the folder has the benchmarks.
//!
//! Each solver runs as a process on a file, so that reading and writing count. Peak memory comes from GNU time.

mod floor;
mod peer;

use serde_json::{Value, json};
use std::collections::BTreeMap;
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
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let (folder, items) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--floor", file] => return floor::run(Path::new(file)),
        [folder] => (folder, 50_000),
        [folder, items] => (folder, items.parse().expect("ITEMS is a number")),
        _ => return eprintln!("usage: cargo bench --bench speed -- FOLDER [ITEMS]"),
    };
    let bench = Bench {
        benchmarks: folder.into(),
        scratch: tempfile::tempdir().unwrap(),
    };
    let mut mix: Vec<_> = MIX.iter().flat_map(|name| bench.items(name)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut mix);
    bench.compile_times();
    bench.throughput("the mix", &mix, items);
    bench.throughput("hitom-b", &bench.items("hitom-b"), items);
    bench.routes(
        &[&mix[..], &convert(&repository("corpora"))].concat(),
        items / 10,
    );
    bench.reasoning(items / 10);
    bench.story_length();
    bench.start(&mix);
    bench.memory(&mix);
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
        convert(&self.benchmarks.join(name))
    }

    /// Writes the items, repeated to a count, each with an id of its own.
    fn file(&self, items: &[Value], count: usize) -> PathBuf {
        let path = self.scratch.path().join("items.jsonl");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        for (id, item) in items.iter().cycle().take(count).enumerate() {
            let (story, question) = (&item["story"], &item["question"]);
            let options = item["options"].as_array().map_or(&[][..], Vec::as_slice);
            writeln!(
                file,
                "{}",
                json!({"id": id, "story": story, "question": question, "options": options})
            )
            .unwrap();
        }
        file.flush().unwrap();
        path
    }

    /// The last build leaves the solver of the bundled packs.
    fn compile_times(&self) {
        let small = self.scratch.path().join("small");
        output(Command::new(TOMC).arg("new").arg(&small));
        let bundled = self.scratch.path().join("bundled");
        output(
            Command::new("cp")
                .arg("-r")
                .arg(repository("rules"))
                .arg(&bundled),
        );
        for (name, pack, file) in [
            ("a small pack", small, "main.tom"),
            ("the bundled packs", bundled, "rooms.tom"),
        ] {
            let mut compile = Command::new(TOMC);
            compile
                .args(["compile", "--rules"])
                .arg(&pack)
                .arg("-o")
                .arg(self.solver());
            let rules = std::fs::read_to_string(pack.join(file)).unwrap();
            std::fs::write(
                pack.join(file),
                format!("{rules}decide {{ abstain \"edited\" if story ~ \"edited\"; }}"),
            )
            .unwrap();
            output(&mut compile);
            std::fs::write(pack.join(file), rules).unwrap();
            println!(
                "{:32} {:8.0} s",
                format!("compiling {name}"),
                measure(&compile).seconds
            );
        }
    }

    fn throughput(&self, corpus: &str, items: &[Value], count: usize) {
        let file = self.file(items, count);
        let (mut floor, mut interpreter) = (
            Command::new(std::env::current_exe().unwrap()),
            Command::new(TOMC),
        );
        floor.arg("--floor").arg(&file);
        interpreter.args(["solve", "--threads", "1"]).arg(&file);
        let seconds = medians(
            [
                floor,
                self.native(&file, 1),
                self.native(&file, 2),
                interpreter,
            ],
            3,
        );
        for (name, own) in ["floor", "native", "native, two threads", "interpreter"]
            .iter()
            .zip(seconds)
        {
            let (name, rate) = (format!("{corpus}, {name}"), count as f64 / own);
            println!(
                "{name:32} {rate:8.0} items/s {:6.1} times the floor",
                own / seconds[0]
            );
        }
    }

    /// The whole cost of the items that each route takes, with that of the routes that they pass first.
    fn routes(&self, items: &[Value], count: usize) {
        let results = json_lines(&output(&mut self.native(&self.file(items, items.len()), 1)).0);
        let mut by_route = BTreeMap::<_, Vec<_>>::new();
        for (item, result) in items.iter().zip(&results) {
            result["route"]
                .as_str()
                .inspect(|&route| by_route.entry(route).or_default().push(item.clone()));
        }
        for (route, items) in by_route {
            let file = self.file(&items, count);
            let profile = output(self.native(&file, 1).arg("--profile")).1;
            let tokens = profile
                .split_once("stage, for ")
                .and_then(|(_, rest)| rest.split(' ').next())
                .unwrap();
            let nanoseconds =
                medians([self.native(&file, 1)], 3)[0] * 1e9 / tokens.parse::<f64>().unwrap();
            println!(
                "{:32} {nanoseconds:8.0} ns a token",
                format!("route {route}")
            );
        }
    }

    /// The profile's timers count against our side, as does turning matches into facts.
    fn reasoning(&self, count: usize) {
        let items = self.items("hitom-b");
        let (results, profile) = output(self.native(&self.file(&items, count), 1).arg("--profile"));
        let milliseconds = profile
            .lines()
            .find_map(|line| line.trim().strip_suffix(" reasoning"))
            .unwrap();
        let logs: Vec<_> = items.iter().map(peer::Log::read).collect();
        let started = Instant::now();
        let answers: Vec<_> = logs
            .iter()
            .cycle()
            .take(count)
            .map(peer::Log::answer)
            .collect();
        let theirs = started.elapsed().as_secs_f64();
        for (answer, result) in answers.iter().zip(json_lines(&results)) {
            assert_eq!(
                *answer,
                result["answer"].as_str(),
                "the peer disagrees on {result}"
            );
        }
        for (name, seconds) in [
            ("native", milliseconds.parse::<f64>().unwrap() / 1e3),
            ("Ascent", theirs),
        ] {
            println!(
                "{:32} {:8.1} µs an item",
                format!("reasoning, {name}"),
                seconds * 1e6 / count as f64
            );
        }
    }

    /// A story of one thing that is moved again and again, with scenery between.
    fn story_length(&self) {
        const SPOTS: [&str; 5] = ["bag", "box", "drawer", "basket", "jar"];
        let [short, long] = [2_000, 20_000].map(|words| {
            let episode =
                |n: usize| format!("Bo moves the key to the {}. The rain fell on the roof. He smiles.", SPOTS[n % 5]);
            let episodes: Vec<_> = (0..words / 15).map(episode).collect();
            let story = format!("Ann puts the key in the tin and leaves. {} Ann comes back.", episodes.join(" "));
            let item = json!({"story": story, "question": "Where will Ann look for the key?", "options": []});
            let seconds = medians([self.native(&self.file(&[item], 200), 1)], 3)[0] / 200.0;
            println!("{:32} {:8.2} ms", format!("a story of {words} words"), seconds * 1e3);
            seconds
        });
        println!(
            "{:32} {:8.1} times",
            "the longer against the shorter",
            long / short
        );
    }

    fn start(&self, mix: &[Value]) {
        let mut solve = Command::new(TOMC);
        solve.arg("solve").arg(self.file(mix, 1));
        println!(
            "{:32} {:8.1} ms",
            "one item, start to exit",
            medians([solve], 21)[0] * 1e3
        );
    }

    fn memory(&self, mix: &[Value]) {
        for count in [10_000, 1_000_000] {
            let megabytes = measure(&self.native(&self.file(mix, count), 2)).megabytes;
            println!("{:32} {megabytes:8.0} MB", format!("{count} items"));
        }
    }
}

/// The standard output and error of a command that must succeed.
fn output(command: &mut Command) -> (String, String) {
    let output = command.output().expect("the command starts");
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {stderr}");
    (stdout, stderr)
}

fn measure(command: &Command) -> Cost {
    let mut timed = Command::new("time");
    timed
        .args(["-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args())
        .stdout(Stdio::null());
    let started = Instant::now();
    let kilobytes: f64 = output(&mut timed)
        .1
        .trim()
        .parse()
        .expect("GNU time prints the peak memory");
    Cost {
        seconds: started.elapsed().as_secs_f64(),
        megabytes: kilobytes / 1e3,
    }
}

/// The commands take turns, so that a slow spell of the machine falls on all of them.
fn medians<const N: usize>(commands: [Command; N], runs: usize) -> [f64; N] {
    let rounds: Vec<_> = (0..runs)
        .map(|_| commands.each_ref().map(|command| measure(command).seconds))
        .collect();
    std::array::from_fn(|nth| {
        let mut seconds: Vec<_> = rounds.iter().map(|round| round[nth]).collect();
        seconds.sort_by(f64::total_cmp);
        seconds[runs / 2]
    })
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn convert(corpus: &Path) -> Vec<Value> {
    json_lines(&output(Command::new(TOMC).args(["corpus", "convert"]).arg(corpus)).0)
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
