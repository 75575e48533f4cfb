//! Runs the user's SQL as psql would, and learns which transactions it used.
//!
//! The server forgets a transaction's id when it ends, so a query for it is slipped in before each
//! statement that ends one, and after the last. The text still goes as one message, which keeps
//! psql's rule that it is one transaction unless it says otherwise.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};

use crate::pg::script::{self, Statement};
use crate::pg::{Session, query};
use crate::wal::Xid;

const XID_COLUMN: &str = "waltax_xid";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Begins,
    Ends,
    /// ROLLBACK TO a savepoint.
    Rewinds,
    /// A procedure or block that may commit by itself, which it can do only when sent alone.
    MayCommit,
    /// COPY with the client.
    Streams,
    Plain,
}

impl Role {
    fn of(statement: Statement<'_>) -> Role {
        let words: Vec<String> = statement.words().collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let body = statement.0.to_ascii_lowercase();
        let mut body = body.split(|char: char| !char.is_alphanumeric() && char != '_');
        match words[..] {
            ["commit" | "rollback", "prepared", ..] => Role::Plain,
            ["rollback", ..] if words.contains(&"to") => Role::Rewinds,
            ["commit" | "end" | "rollback" | "abort", ..] | ["prepare", "transaction"] => {
                Role::Ends
            }
            ["begin" | "start", ..] => Role::Begins,
            ["call", ..] => Role::MayCommit,
            ["do", ..] if body.any(|word| ["commit", "rollback", "call"].contains(&word)) => {
                Role::MayCommit
            }
            ["copy", ..] if words.iter().any(|word| ["stdin", "stdout"].contains(word)) => {
                Role::Streams
            }
            _ => Role::Plain,
        }
    }
}

/// Leaves out the two commands around pg_dump's output, which only forbid psql its other ones.
fn statements(sql: &str) -> Vec<Statement<'_>> {
    let mut statements = script::statements(sql);
    statements.retain(|it| !matches!(it.meta_command(), Some("\\restrict" | "\\unrestrict")));
    statements
}

/// Refuses what cannot be done, before any of it has run.
pub fn validate(sql: &str, rollback: bool) -> Result<()> {
    for statement in statements(sql) {
        let role = Role::of(statement);
        let streams = (role == Role::Streams).then_some("COPY with STDIN or STDOUT");
        if let Some(what) = statement.meta_command().or(streams) {
            let line = statement.line_in(sql);
            bail!("line {line}: {what} needs psql; run it as a command, as in `-- psql ...`");
        }
        ensure!(
            !(rollback && role == Role::Ends),
            "--rollback cannot undo SQL that ends its own transaction; remove its COMMIT or ROLLBACK"
        );
    }
    Ok(())
}

/// The first use reads catalogs, which can write WAL, so it must come before the window.
pub fn warm_up(session: &Session, interrupted: &AtomicBool) -> Result<()> {
    session.run(query!("own_xids"), XID_COLUMN, interrupted)?;
    Ok(())
}

/// Runs each text as one `-c` of psql. `None` means that some transactions could not be told.
pub fn run_commands(
    session: &Session,
    texts: &[String],
    rollback: bool,
    interrupted: &AtomicBool,
) -> Result<Option<Vec<Xid>>> {
    let run = |sql: &str| session.run(sql, XID_COLUMN, interrupted);
    let (mut xids, mut all_known, mut is_open) = (Vec::new(), true, rollback);
    if rollback {
        run(query!("begin_trial"))?;
    }
    for text in texts {
        let statements = statements(text);
        let roles: Vec<Role> = statements.iter().copied().map(Role::of).collect();
        let can_run_alone = !is_open && roles.len() == 1;
        let probed = (!can_run_alone || roles != [Role::MayCommit])
            .then(|| run(&with_probes(&statements, &roles)));
        match probed {
            Some(Ok(found)) => xids.extend(found.iter().filter_map(|xid| xid.parse::<Xid>().ok())),
            Some(Err(error)) if !(can_run_alone && error.must_run_alone()) => {
                return Err(error.into());
            }
            _ => {
                run(text)?;
                all_known = false;
            }
        }
        let last_control = roles.iter().rfind(|role| matches!(role, Role::Begins | Role::Ends));
        is_open = last_control.map_or(is_open, |role| *role == Role::Begins);
    }
    // psql's exit would undo an open transaction too, but after the window had closed.
    if is_open {
        run(query!("rollback"))?;
    }
    Ok(all_known.then_some(xids))
}

fn with_probes(statements: &[Statement<'_>], roles: &[Role]) -> String {
    let mut pieces = Vec::new();
    for (statement, role) in statements.iter().zip(roles) {
        if matches!(role, Role::Ends | Role::Rewinds) {
            pieces.push(query!("own_xids"));
        }
        pieces.push(statement.0);
    }
    // After a bare BEGIN a query would take a snapshot, and forbid a later SET TRANSACTION.
    if !matches!(roles.last(), Some(Role::Begins | Role::Ends)) {
        pieces.push(query!("own_xids"));
    }
    pieces.join("\n;")
}

/// Runs the text of a file as `psql -f` does with ON_ERROR_STOP: one statement at a time.
pub fn run_script(session: &Session, text: &str, interrupted: &AtomicBool) -> Result<()> {
    for statement in statements(text) {
        ensure!(!interrupted.load(Ordering::Relaxed), "interrupted");
        session
            .run(statement.0, XID_COLUMN, interrupted)
            .with_context(|| format!("line {}", statement.line_in(text)))?;
    }
    Ok(())
}
