//! Keeps the files that a command writes from destroying anything.

use super::files::{ENDINGS, ends_in};
use super::{BadFile, FieldNames, Input, Reader, inputs, publishers};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// So much of a file shows what it is.
const HEAD_BYTES: u64 = 1 << 12;
const RECORDS_SEEN: usize = 20;

fn refuse(output: &Path, problem: impl ToString) -> Result<(), BadFile> {
    Err(BadFile {
        file: output.display().to_string(),
        problem: problem.to_string(),
    })
}

/// Refuses an output that is, under whatever name, a file of the corpus or one of the `others`.
pub fn protect_inputs(
    output: &Path,
    corpus: Option<&[PathBuf]>,
    others: &[PathBuf],
) -> Result<(), BadFile> {
    let Some(written) = Input::File(output.to_owned()).handle() else {
        return Ok(());
    };
    let read = corpus.map(inputs).transpose()?.unwrap_or_default();
    let companions = read
        .iter()
        .filter_map(Input::path)
        .filter_map(publishers::companion);
    let mut all = companions
        .chain(others.iter().cloned())
        .map(Input::File)
        .chain(read.iter().cloned());
    if all.any(|input| input.handle().is_some_and(|handle| handle == written)) {
        return refuse(
            output,
            "it is an input, and would be overwritten; choose another place",
        );
    }
    Ok(())
}

/// Refuses an output that holds a corpus, as when a flag's own file was forgotten. An earlier output of the same kind has
/// the `mark` near its start.
pub fn protect_corpora(output: &Path, mark: Option<&str>) -> Result<(), BadFile> {
    let mut head = Vec::new();
    let is_filled = output.is_file()
        && File::open(output)
            .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head))
            .is_ok_and(|length| length > 0);
    if !is_filled
        || mark.is_some_and(|mark| String::from_utf8_lossy(&head).contains(mark))
        || ends_in(output, &["html", "htm"])
    {
        return Ok(());
    }
    let names = FieldNames::default();
    let has_items = || {
        let records = Reader::open(&Input::File(output.to_owned()), &names)
            .into_iter()
            .flatten();
        records
            .map_while(Result::ok)
            .take(RECORDS_SEEN)
            .any(|record| record.item(&names).is_ok())
    };
    if ends_in(output, &ENDINGS) || has_items() {
        return refuse(
            output,
            "it may hold a corpus, so it is left alone; name another file for the output, or remove this one",
        );
    }
    Ok(())
}

/// Where a file lies or will lie, if it can be written there.
fn probe(output: &Path) -> io::Result<PathBuf> {
    if output.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    if output.is_file() {
        File::options().append(true).open(output)?;
    }
    if output.exists() {
        return Ok(output.canonicalize().unwrap_or(output.to_owned()));
    }
    File::create_new(output)?;
    let real = output.canonicalize();
    std::fs::remove_file(output).and(real)
}

/// Refuses, before any work is done, a file that cannot be written or that two outputs share.
pub fn check_outputs<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), BadFile> {
    let mut seen = Vec::new();
    for output in outputs {
        match probe(output) {
            Err(error) => return refuse(output, format!("cannot write it: {error}")),
            Ok(real) if seen.contains(&real) || Input::File(real.clone()).is_printed_to() => {
                return refuse(output, "two outputs go to it; give each a file of its own");
            }
            Ok(real) => seen.push(real),
        }
    }
    Ok(())
}
