//! Downloads a public benchmark, checked against the checksums of a manifest.

use crate::model::client::digest;
use crate::model::network;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

pub const BUNDLED_MANIFEST: &str = include_str!("../../../data/benchmarks.json");
pub const DEFAULT_MIRROR: &str = "https://raw.githubusercontent.com";
const TIMEOUT: Duration = Duration::from_secs(600);

pub type Manifest = BTreeMap<String, Benchmark>;

#[derive(Deserialize)]
pub struct Benchmark {
    pub credit: String,
    pub licence: String,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    name: PathBuf,
    /// What follows the mirror in its URL.
    address: String,
    bytes: u64,
    sha256: String,
}

impl File {
    fn is(&self, bytes: &[u8]) -> bool {
        digest(bytes).eq_ignore_ascii_case(&self.sha256)
    }

    fn download(&self, mirror: &str) -> Result<Vec<u8>> {
        let url = format!("{}/{}", mirror.trim_end_matches('/'), self.address);
        let mut bytes = Vec::new();
        let mut read = || {
            let response = network::agent_for(&url.parse()?)?
                .timeout_global(Some(TIMEOUT))
                .build()
                .new_agent()
                .get(&url)
                .call()?;
            anyhow::Ok(
                response
                    .into_body()
                    .into_reader()
                    .take(self.bytes.saturating_add(1))
                    .read_to_end(&mut bytes)?,
            )
        };
        read().with_context(|| format!("cannot download {url}"))?;
        if !self.is(&bytes) {
            bail!("{url} does not have the pinned checksum, so nothing was kept");
        }
        Ok(bytes)
    }
}

/// Whether a path stays below the folder that it is joined to.
pub fn stays_inside(path: &Path) -> bool {
    path.file_name().is_some()
        && path
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
}

impl Benchmark {
    /// The folder appears with all its files, or not at all. Returns whether anything had to be downloaded.
    pub fn fetch(&self, mirror: &str, folder: &Path) -> Result<bool> {
        if let Some(file) = self.files.iter().find(|file| !stays_inside(&file.name)) {
            bail!(
                "the manifest would put {} outside the benchmark's folder",
                file.name.display()
            );
        }
        if self
            .files
            .iter()
            .all(|file| std::fs::read(folder.join(&file.name)).is_ok_and(|bytes| file.is(&bytes)))
        {
            return Ok(false);
        }
        let contents: Vec<_> = self
            .files
            .iter()
            .map(|file| file.download(mirror))
            .collect::<Result<_>>()?;
        let store = || {
            let parent = folder.parent().unwrap_or(folder);
            std::fs::create_dir_all(parent)?;
            let partial = tempfile::tempdir_in(parent)?;
            // A folder that is there already gets each file whole, and keeps whatever else it holds.
            let is_new = !folder.exists();
            for (file, bytes) in self.files.iter().zip(contents) {
                let (part, path) = (
                    partial.path().join(".part"),
                    if is_new { partial.path() } else { folder }.join(&file.name),
                );
                path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                std::fs::write(&part, bytes).and_then(|()| std::fs::rename(part, path))?;
            }
            if is_new {
                std::fs::rename(partial.path(), folder)
            } else {
                Ok(())
            }
        };
        store().with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(true)
    }
}
