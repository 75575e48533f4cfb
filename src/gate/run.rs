//! A measured run, and what could keep it from standing for the workload.

use super::compare::NOTABLE;
use crate::catalog::Catalog;
use crate::report::comparison::relative_change;
use crate::report::workload::Workload;
use crate::report::{Coverage, Finding, ratio};
use crate::units;

/// Open transactions may hold this share of the own bytes before the rest no longer stands for the run.
const MOST_UNFINISHED: f64 = 0.1;

pub struct Run {
    pub workload: Workload,
    pub coverage: Coverage,
    pub findings: Vec<Finding>,
    pub catalog: Catalog,
    /// Where the user chose no database: one beside the connected one in which rows were written.
    pub other_database: Option<String>,
}

/// Each doubt comes with its remedy.
impl Run {
    /// The WAL does not hold all of the workload.
    pub fn gap_doubt(&self) -> Option<String> {
        let Workload { unfinished_own_bytes: unfinished, own_bytes, .. } = self.workload;
        Some(if !self.coverage.complete {
            "The WAL is incomplete. Supply all of the window, or on a server add --hold-wal.".into()
        } else if unfinished as f64 > MOST_UNFINISHED * own_bytes.estimate as f64 {
            format!(
                "Transactions that wrote {} were still open when the window ended. End it after them.",
                units::bytes(unfinished)
            )
        } else if self.coverage.others.is_some_and(|others| others.may_hold_own) {
            "A rollback that was left out with other sessions' WAL may be a savepoint of this SQL. \
             Run it on a quiet server, or with --ephemeral."
                .into()
        } else {
            return None;
        })
    }

    /// The workload seems to have run in a database that is not counted.
    pub fn database_doubt(&self) -> Option<String> {
        let other = self.other_database.as_ref().filter(|_| self.workload.transactions == 0)?;
        Some(format!(
            "The window holds no transaction in the connected database, but rows were written in \
             {other}. A command is not told of -d: name the database that it uses with --database."
        ))
    }

    /// The workload wrote nothing.
    pub fn absence_doubt(&self) -> Option<String> {
        let doubt = "The window holds no transaction of the workload. See that it ran, on this \
                     server and in a database that is counted (--database, --all-databases). If it \
                     should write nothing, give it the budget own_bytes=0.";
        self.database_doubt().or_else(|| (self.workload.transactions == 0).then(|| doubt.into()))
    }

    /// Rolled-back savepoints look like transactions of their own, so they could thin out a figure
    /// per transaction while every commit has in truth grown.
    pub fn savepoint_doubt(&self, before: &Workload) -> Option<String> {
        let after = &self.workload;
        let [old, new] = [before, after].map(|side| side.transactions.saturating_sub(side.commits));
        let [old_each, new_each] =
            [before, after].map(|side| ratio(side.own_bytes.estimate, side.commits));
        let keeps_commits =
            before.commits > old && after.commits as f64 >= before.commits as f64 * (1.0 - NOTABLE);
        let rolls_back_more = ratio(new, after.commits) > ratio(old, before.commits) + NOTABLE;
        let is_hidden = keeps_commits && rolls_back_more && new_each > old_each * (1.0 + NOTABLE);
        (is_hidden && after.operations.is_none()).then(|| {
            format!(
                "Own bytes for each commit went {}, with {} rollbacks instead of {}. WAL cannot tell \
                 whether those are savepoints of the same transactions or new work. Give \
                 --operations N, or accept it with --update.",
                relative_change(old_each, new_each),
                units::count(new),
                units::count(old)
            )
        })
    }
}
