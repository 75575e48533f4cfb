//! Running other programs.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use super::missing::need;

/// What a finished program left.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }
}

pub trait Run {
    /// Runs to the end with this standard input, whatever the exit code.
    fn feed(&mut self, input: &str) -> Outcome;

    /// Standard output of a run that must succeed, without its last line end.
    fn ok_with(&mut self, input: &str) -> String;

    fn ok(&mut self) -> String {
        self.ok_with("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: &str) -> Outcome {
        need(self.get_program());
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A program that stops reading early says why through its exit code.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            child.wait_with_output().unwrap().into()
        })
    }

    fn ok_with(&mut self, input: &str) -> String {
        let outcome = self.feed(input);
        assert_eq!(outcome.code, Some(0), "{self:?} failed:\n{}", outcome.stderr);
        outcome.stdout.trim_end_matches('\n').to_owned()
    }
}

/// Leaves out the variables that would point a program at the developer's own servers.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>) -> Command {
    need(&program);
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["PG", "AWS_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.env("TZ", "UTC").env("LC_ALL", "C");
    command
}

/// Polls until `done`. The limit only turns a hang into a failure.
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(300);
    while !done() {
        assert!(Instant::now() < limit, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
