//! Builds a generated crate with cargo, in a folder that is kept for the next time.

use super::File;
use anyhow::{Context, Result, bail};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

pub fn build(files: &[File], output: &Path) -> Result<()> {
    let cache = dirs::cache_dir().context(
        "there is no cache folder to build in; use `--emit rust`, and run cargo yourself",
    )?;
    let folder = cache.join(concat!("tomc/build-", env!("CARGO_PKG_VERSION")));
    let prepare = || -> std::io::Result<std::fs::File> {
        std::fs::create_dir_all(&folder)?;
        // Another compile would put its own rules into this build.
        let lock = std::fs::File::create(folder.join("lock"))?;
        lock.lock()?;
        super::write(files, &folder).map(|()| lock)
    };
    let _lock = prepare().with_context(|| format!("cannot write to {}", folder.display()))?;
    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--release", "--quiet", "--target-dir", "target"])
        .current_dir(&folder)
        .env_remove("CARGO_BUILD_TARGET");
    match cargo.stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => {}
        Ok(_) => bail!("cargo could not build the solver in {}", folder.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("compiling needs cargo; install Rust from https://rustup.rs")
        }
        Err(error) => return Err(error).context("cannot run cargo"),
    }
    let built = folder
        .join("target/release/solver")
        .with_extension(std::env::consts::EXE_EXTENSION);
    // By renaming, since a solver that is running cannot be written to.
    let install = || -> std::io::Result<()> {
        let beside = output
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let copy = tempfile::NamedTempFile::new_in(beside)?.into_temp_path();
        std::fs::copy(&built, &copy)?;
        copy.persist(output).map_err(|failure| failure.error)
    };
    install().with_context(|| format!("cannot write {}", output.display()))
}
