//! What happens while a window is watched.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Link, user_sql};
use crate::pg::Session;
use crate::wal::Xid;

const CHECK_EVERY: Duration = Duration::from_millis(5);
/// How long a command gets to end by itself after an interrupt.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub enum Work<'a> {
    /// Only watch. An interrupt ends the wait early, and is no failure.
    Wait(Duration),
    /// Each text is one `-c` of psql.
    Sql { commands: &'a [String], rollback: bool },
    /// The text of a SQL file. Each statement commits by itself unless the file says BEGIN.
    Script(&'a str),
    /// A program and its arguments. It inherits the environment, with `env` added.
    Command { argv: &'a [OsString], env: &'a [(String, String)] },
}

/// Work that has been checked and has its connection, so that neither falls inside the window.
pub(super) struct Ready<'a> {
    work: Work<'a>,
    session: Option<Session>,
    interrupted: &'a AtomicBool,
}

impl<'a> Work<'a> {
    /// Runs it with no window around it, as for a set-up step.
    pub fn run(self, link: &Link, interrupted: &AtomicBool) -> Result<()> {
        self.prepare(link, interrupted)?.run().map(drop)
    }

    pub(super) fn prepare(self, link: &Link, interrupted: &'a AtomicBool) -> Result<Ready<'a>> {
        match self {
            Work::Wait(_) | Work::Command { .. } => {
                return Ok(Ready { work: self, session: None, interrupted });
            }
            Work::Script(text) => user_sql::validate(text, false)?,
            Work::Sql { commands, rollback } => {
                commands.iter().try_for_each(|sql| user_sql::validate(sql, rollback))?;
            }
        }
        let session = link.target.connect().context("the SQL needs a connection of its own")?;
        user_sql::warm_up(&session, interrupted)?;
        Ok(Ready { work: self, session: Some(session), interrupted })
    }
}

impl Ready<'_> {
    /// Gives the transactions of `Work::Sql`, if all of them are known. The session ends here,
    /// which makes the server publish its counters.
    pub(super) fn run(self) -> Result<Option<Vec<Xid>>> {
        let session = self.session.as_ref().context("there is no session for the SQL");
        match self.work {
            Work::Wait(duration) => wait(duration, self.interrupted),
            Work::Command { argv, env } => run_command(argv, env, self.interrupted)?,
            Work::Script(text) => {
                user_sql::run_script(session?, text, self.interrupted).context("the SQL failed")?
            }
            Work::Sql { commands, rollback } => {
                return user_sql::run_commands(session?, commands, rollback, self.interrupted)
                    .context("the SQL failed");
            }
        }
        Ok(None)
    }
}

/// Sleeps for `duration`, or until `flag` is set.
pub(super) fn wait(duration: Duration, flag: &AtomicBool) {
    let started = Instant::now();
    while started.elapsed() < duration && !flag.load(Ordering::Relaxed) {
        thread::sleep(CHECK_EVERY);
    }
}

fn run_command(
    argv: &[OsString],
    env: &[(String, String)],
    interrupted: &AtomicBool,
) -> Result<()> {
    let (program, arguments) = argv.split_first().context("the command is empty")?;
    // Only the program is ever named: its arguments may hold a password, also inside its quotes.
    let text = program.to_string_lossy();
    let (name, remedy) = match text.split_once(' ') {
        Some((first, _)) if !Path::new(program).exists() => {
            (first, " with its arguments in one word; drop the quotes, or use `-- sh -c '...'`")
        }
        _ => (&*text, ""),
    };
    let mut child = Command::new(program)
        .args(arguments)
        .envs(env.iter().cloned())
        .stdout(io::stderr())
        .spawn()
        .with_context(|| format!("cannot run {name}{remedy}"))?;
    // At a terminal Ctrl-C reaches the command too, and an interactive one may choose to go on.
    let mut may_terminate = !io::stdin().is_terminal();
    let mut last_calm = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if !interrupted.load(Ordering::Relaxed) {
            last_calm = Instant::now();
        } else if last_calm.elapsed() > GRACE && std::mem::take(&mut may_terminate) {
            kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM)?;
        }
        thread::sleep(CHECK_EVERY);
    };
    ensure!(status.success(), "the command {name} failed ({status})");
    Ok(())
}
