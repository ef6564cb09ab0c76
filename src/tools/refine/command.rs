//! Runs a builder's shell command, and ends it with all that it has started.

use crate::model::KEY_VARIABLES;
use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Once};
use std::time::{Duration, Instant};

/// The shell's exit codes for a command that it cannot run.
const NOT_RUN: [i32; 2] = [126, 127];
const LONGEST_LOG: u64 = 1 << 20;

static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// While this lives, Ctrl-C is noted and does not end the process.
pub struct Interruption(());

impl Interruption {
    pub fn catch() -> io::Result<Self> {
        static REGISTER: Once = Once::new();
        let mut registered = Ok(());
        REGISTER.call_once(|| {
            registered = [SIGINT, SIGTERM].into_iter().try_for_each(|signal| {
                signal_hook::flag::register_conditional_default(signal, IS_FATAL.clone())?;
                signal_hook::flag::register(signal, HAS_COME.clone()).map(drop)
            });
        });
        IS_FATAL.store(false, SeqCst);
        registered.map(|()| Self(()))
    }

    fn has_come(&self) -> bool {
        HAS_COME.load(SeqCst)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        IS_FATAL.store(true, SeqCst);
    }
}

fn end(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        kill_process_group(Pid::from_child(child), Signal::KILL)?;
    }
    child.kill().and_then(|()| child.wait()).map(drop)
}

/// How the command failed, if it did, and what it printed. It finds the task in a file and on its standard input.
pub fn run(
    line: &str,
    task: &str,
    folder: &Path,
    (timeout, interruption): (Duration, &Interruption),
) -> Result<(Option<String>, String)> {
    let (task_file, mut log) = (folder.join("TASK.md"), tempfile::tempfile()?);
    std::fs::write(&task_file, task)?;
    let [shell, flag] = if cfg!(windows) {
        ["cmd", "/C"]
    } else {
        ["sh", "-c"]
    };
    let mut command = Command::new(shell);
    command.args([flag, line]).current_dir(folder);
    command
        .stdin(File::open(task_file)?)
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    for variable in KEY_VARIABLES {
        command.env_remove(variable);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let (mut child, started) = (
        command
            .spawn()
            .context("cannot start the builder's command")?,
        Instant::now(),
    );
    let status = loop {
        match child.try_wait()? {
            None if interruption.has_come() => {
                end(&mut child)?;
                bail!("interrupted; the same command goes on from here");
            }
            None if started.elapsed() < timeout => std::thread::sleep(Duration::from_millis(20)),
            None => break end(&mut child).map(|()| None)?,
            ended => break ended,
        }
    };
    let mut said = Vec::new();
    log.rewind()
        .and_then(|()| log.take(LONGEST_LOG).read_to_end(&mut said))?;
    let said = String::from_utf8_lossy(&said).into_owned();
    let failure = match status {
        Some(status) if status.code().is_some_and(|code| NOT_RUN.contains(&code)) => {
            bail!(
                "the builder's command, which starts in a scratch folder, cannot run: {}",
                said.trim()
            )
        }
        Some(status) => (!status.success()).then(|| format!("the command ended with {status}")),
        None => Some(format!(
            "the command took longer than {} seconds",
            timeout.as_secs_f64()
        )),
    };
    Ok((failure, said))
}
