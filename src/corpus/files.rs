//! Turns the paths that a user names into the files to read.

use super::{BadFile, publishers, warn};
use same_file::Handle;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Once;

/// What counts as a corpus inside a folder. A file that is named directly may have any ending.
pub(super) const ENDINGS: [&str; 7] = ["jsonl", "ndjson", "json", "csv", "tsv", "txt", "parquet"];

/// Whether a file has one of some endings, perhaps before `.gz`.
pub(super) fn ends_in(path: &Path, endings: &[&str]) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let ending = Path::new(name.trim_end_matches(".gz")).extension();
    ending.is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Standard,
    File(PathBuf),
    /// The body of an HTTP request.
    Request(Vec<u8>),
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Standard | Self::Request(_) => None,
            Self::File(path) => Some(path),
        }
    }

    /// `None` unless it is a plain file. Opening a pipe would wait for its writer.
    pub(super) fn handle(&self) -> Option<Handle> {
        let handle = match self {
            Self::Standard => Handle::stdin(),
            Self::File(path) if path.is_file() => Handle::from_path(path),
            _ => return None,
        };
        handle.ok().filter(|handle| {
            handle
                .as_file()
                .metadata()
                .is_ok_and(|about| about.is_file())
        })
    }

    /// Whether the command's own output or messages go to it.
    pub(super) fn is_printed_to(&self) -> bool {
        let mut outputs = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
        self.handle()
            .is_some_and(|handle| outputs.any(|output| output == handle))
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Standard => Box::new(io::stdin()),
            Self::Request(body) => Box::new(io::Cursor::new(body.clone())),
            Self::File(path) => Box::new(File::open(path)?),
        })
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = if *self == Self::Standard {
            "stdin"
        } else {
            "request"
        };
        self.path().unwrap_or(Path::new(name)).display().fmt(out)
    }
}

/// Where `tomc corpus fetch` keeps a benchmark.
pub fn fetched_folder(name: &Path) -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("tomc/corpora").join(name))
}

/// A bare name that is no file here stands for the fetched benchmark of that name, if there is one.
pub fn locate(path: PathBuf) -> PathBuf {
    let is_free_name = path.file_name() == Some(path.as_os_str()) && !path.exists();
    fetched_folder(&path)
        .filter(|folder| is_free_name && folder.is_dir())
        .unwrap_or(path)
}

fn unless_printed_to(member: Input) -> Option<Input> {
    // A folder is listed more than once in a run.
    static WARNING: Once = Once::new();
    if !member.is_printed_to() {
        return Some(member);
    }
    WARNING.call_once(|| {
        warn(format_args!(
            "{member} is not read, since the output goes to it"
        ))
    });
    None
}

/// The files behind some paths, folders in the order of their names. No path, or `-`, is standard input. A file that
/// only accompanies another of them is left out, since it is read with that one.
pub fn inputs(paths: &[PathBuf]) -> Result<Vec<Input>, BadFile> {
    let mut inputs = if paths.is_empty() {
        vec![Input::Standard]
    } else {
        Vec::new()
    };
    for path in paths {
        let bad = |problem: String| BadFile {
            file: path.display().to_string(),
            problem,
        };
        if path == Path::new("-") {
            inputs.push(Input::Standard);
        } else if path.extension().is_none()
            && path.file_name() == Some(path.as_os_str())
            && !path.exists()
        {
            return Err(bad(
                "No such file or directory; for a public benchmark, run `tomc corpus fetch` first"
                    .into(),
            ));
        } else if !path
            .metadata()
            .map_err(|error| bad(error.to_string()))?
            .is_dir()
        {
            inputs.push(Input::File(path.clone()));
        } else {
            let before = inputs.len();
            let shown = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in walkdir::WalkDir::new(path)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(shown)
            {
                let file = entry.map_err(|error| bad(error.to_string()))?.into_path();
                if file.is_file() && ends_in(&file, &ENDINGS) {
                    inputs.extend(unless_printed_to(Input::File(file)));
                }
            }
            if inputs.len() == before {
                return Err(bad(format!(
                    "the folder holds no file that ends in .{}",
                    ENDINGS.join(", .")
                )));
            }
        }
    }
    if let Some(input) = inputs.iter().find(|input| input.is_printed_to()) {
        return Err(BadFile {
            file: input.to_string(),
            problem: "the output goes to it too, so it would be read without end; send the output elsewhere".to_owned(),
        });
    }
    let companions: Vec<PathBuf> = inputs
        .iter()
        .filter_map(Input::path)
        .filter_map(publishers::companion)
        .collect();
    inputs.retain(|input| {
        input
            .path()
            .is_none_or(|path| !companions.iter().any(|companion| companion == path))
    });
    Ok(inputs)
}
