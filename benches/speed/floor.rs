//! The least that a solver must do: parse each line, look its words up, and write a line.

use rustc_hash::FxHashMap;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

#[derive(serde::Deserialize)]
struct Item {
    id: u64,
    story: String,
    question: String,
    options: Vec<String>,
}

pub fn run(file: &Path) {
    let mut words: FxHashMap<String, usize> = FxHashMap::default();
    let mut out = BufWriter::new(std::io::stdout().lock());
    for line in BufReader::new(std::fs::File::open(file).unwrap()).lines() {
        let Item {
            id,
            story,
            question,
            options,
        } = serde_json::from_str(&line.unwrap()).unwrap();
        let mut sum = 0;
        for mut text in [story, question].into_iter().chain(options) {
            text.make_ascii_lowercase();
            for word in text.split_ascii_whitespace() {
                sum += words.get(word).copied().unwrap_or_else(|| {
                    let number = words.len();
                    words.insert(word.to_owned(), number);
                    number
                });
            }
        }
        writeln!(out, r#"{{"id":{id},"sum":{sum}}}"#).unwrap();
    }
    out.flush().unwrap();
}
