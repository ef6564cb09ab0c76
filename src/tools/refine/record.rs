//! What a run stores in its folder. Each part appears whole or not at all, so a run that is killed can go on.

use super::gate::Comparison;
use crate::stream::Usage;
use crate::tools::pack::{FOLDER, Pack};
use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::fs::File;
use std::path::{Path, PathBuf};

const FORMAT: &str = "tomc-refine";
const VERSION: u64 = 1;
/// Starts the verdict on a round in which the builder gave nothing.
pub const FAILED: &str = "the builder failed";
const RUN_FILE: &str = "run.json";
const RECORD_FILE: &str = "record.json";
/// Starts the name of whatever is still being written.
const PARTIAL: &str = ".partial";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub builder: Usage,
    /// Replies from the cache count too.
    pub target: Usage,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub round: usize,
    pub kept: bool,
    pub verdict: String,
    /// What was measured at the gate, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub figures: Option<String>,
    pub repairs: usize,
    /// `None` if there was nothing to score.
    pub seen: Option<Comparison>,
    pub gate: Option<Comparison>,
    pub cost: Cost,
}

impl Round {
    /// As the user and the builder are told.
    pub fn summary(&self) -> String {
        let figures = self.figures.as_ref().map(|figures| format!(". {figures}"));
        format!(
            "{}: {}{}",
            self.round,
            self.verdict,
            figures.unwrap_or_default()
        )
    }

    /// Whether the builder gave anything to judge or to repair.
    pub fn is_delivered(&self) -> bool {
        !self.verdict.starts_with(FAILED)
    }
}

/// The last pack of a repeat against the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    /// The limit that cut it short, if any.
    pub stopped: Option<String>,
    pub seen: Comparison,
    pub gate: Comparison,
    pub test: Comparison,
}

pub struct Store {
    pub folder: PathBuf,
    /// Held for as long as the run goes on.
    _lock: File,
}

impl Store {
    /// Starts a run in an empty folder, or resumes one that had the same `settings`.
    pub fn open(folder: &Path, settings: Json) -> Result<Self> {
        let (file, shown) = (folder.join(RUN_FILE), folder.display());
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {shown}"))?;
        if !file.exists() {
            if folder
                .read_dir()?
                .flatten()
                .any(|entry| !entry.file_name().to_string_lossy().starts_with(PARTIAL))
            {
                bail!("{shown} holds other files; give an empty folder, or one of a run to resume");
            }
            let partial = folder.join(PARTIAL);
            std::fs::write(
                &partial,
                format!(
                    "{:#}\n",
                    json!({"format": FORMAT, "version": VERSION, "settings": settings})
                ),
            )?;
            std::fs::rename(partial, &file)?;
        }
        let (stored, lock): (Json, _) = (read_json(&file)?, File::open(&file)?);
        if stored["format"] != FORMAT || stored["version"] != VERSION {
            bail!(
                "{} is no run of `refine`, or is one of a later tomc",
                file.display()
            );
        }
        let differs = settings
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| stored["settings"][key] != **value);
        if let Some((key, _)) = differs {
            bail!(
                "the run in {shown} differs from this one in its {key}; give the same, or another folder"
            );
        }
        lock.try_lock()
            .with_context(|| format!("another run is using {shown}"))?;
        Ok(Self {
            folder: folder.to_owned(),
            _lock: lock,
        })
    }

    pub fn round_folder(&self, repeat: usize, round: usize) -> PathBuf {
        self.folder.join(format!("repeat-{repeat}/round-{round}"))
    }

    pub fn ending_folder(&self, repeat: usize) -> PathBuf {
        self.folder.join(format!("repeat-{repeat}/end"))
    }

    pub fn rounds(&self, repeat: usize) -> Result<Vec<Round>> {
        (1..)
            .map_while(|round| read(&self.round_folder(repeat, round)).transpose())
            .collect()
    }

    /// What the builder took before this process started.
    pub fn builder_usage(&self) -> Result<Usage> {
        let mut usage = Usage::default();
        for repeat in (1..).take_while(|&repeat| self.round_folder(repeat, 1).exists()) {
            self.rounds(repeat)?
                .iter()
                .for_each(|round| usage += round.cost.builder);
        }
        Ok(usage)
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let parsed = || anyhow::Ok(serde_json::from_slice(&std::fs::read(file)?)?);
    parsed().with_context(|| format!("cannot read {}", file.display()))
}

/// The record of a snapshot, if there is one.
pub fn read<T: DeserializeOwned>(snapshot: &Path) -> Result<Option<T>> {
    snapshot
        .exists()
        .then(|| read_json(&snapshot.join(RECORD_FILE)))
        .transpose()
}

/// Writes a snapshot: a record, a pack and some other files. It is never written again.
pub fn freeze(
    snapshot: &Path,
    record: &impl Serialize,
    pack: &Pack,
    others: &[(String, String)],
) -> Result<()> {
    let write = || {
        let parent = snapshot.parent().context("it has no parent")?;
        std::fs::create_dir_all(parent)?;
        let partial = tempfile::Builder::new()
            .prefix(PARTIAL)
            .tempdir_in(parent)?;
        pack.write(&partial.path().join(FOLDER))?;
        std::fs::write(
            partial.path().join(RECORD_FILE),
            format!("{:#}\n", json!(record)),
        )?;
        others
            .iter()
            .try_for_each(|(name, text)| std::fs::write(partial.path().join(name), text))?;
        anyhow::Ok(std::fs::rename(partial.path(), snapshot)?)
    };
    write().with_context(|| format!("cannot write {}", snapshot.display()))
}
