//! Measuring a command.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

const RUNS: usize = 11;
/// No further run starts after this long, so a slow command runs fewer times.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    /// Resident memory of its largest process.
    pub peak_mb: f64,
}

/// The median time and the highest memory of a command that must succeed. Its output is discarded.
pub fn time(command: &Command) -> Timing {
    time_in_turns([command])[0]
}

/// Taking turns, the commands share the moods of a busy host.
pub fn time_in_turns<const N: usize>(commands: [&Command; N]) -> [Timing; N] {
    let started = Instant::now();
    let mut rounds = Vec::new();
    while rounds.is_empty() || (rounds.len() < RUNS && started.elapsed() < PATIENCE * N as u32) {
        rounds.push(commands.map(time_once));
    }
    std::array::from_fn(|index| {
        let mut runs: Vec<_> = rounds.iter().map(|round| round[index]).collect();
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let peak_mb = runs.iter().map(|run| run.peak_mb).fold(0.0, f64::max);
        Timing { seconds: runs[(runs.len() - 1) / 2].seconds, peak_mb }
    })
}

/// GNU time supplies the memory, which the standard library does not report.
fn time_once(command: &Command) -> Timing {
    let memory = NamedTempFile::new().unwrap();
    let mut timed = Command::new("time");
    timed.args(["--format=%M", "--output"]).arg(memory.path());
    timed.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => timed.env(name, value),
            None => timed.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        timed.current_dir(dir);
    }

    let started = Instant::now();
    let output = timed.stdout(Stdio::null()).output().expect("GNU time, which tests/run installs");
    let seconds = started.elapsed().as_secs_f64();
    assert!(
        output.status.success(),
        "{command:?} ended with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let kilobytes: f64 = std::fs::read_to_string(memory.path()).unwrap().trim().parse().unwrap();
    Timing { seconds, peak_mb: kilobytes / 1024.0 }
}

/// A bash pipeline that fails if any part does. `args` are its `$1`, `$2` and so on.
pub fn pipeline(
    script: &str,
    args: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> Command {
    let mut command = Command::new("bash");
    command.args(["-e", "-o", "pipefail", "-c", script, "pipeline"]).args(args);
    command
}
