//! What the rules read, and what they share: when a cost is worth a finding, and who wrote it.

use foldhash::HashSet;

use super::places::Places;
use super::tables::{Table, database_of};
use super::{indexes, names};
use crate::analysis::range::Range;
use crate::analysis::whatif::Limits;
use crate::catalog::{Catalog, Relation};
use crate::report::finding::Saving;
use crate::report::server::Statement;
use crate::report::{Diagnosis, RelationRow, Scenario, Totals, ratio};
use crate::units;
use crate::wal::Locator;

/// A saving of bytes or of commits is trivial unless it passes all three of its floors.
const LEAST_SHARE: f64 = 0.05;
const LEAST_BYTES: f64 = 65_536.0;
const LEAST_BYTES_A_SECOND: f64 = 1024.0;
const LEAST_COMMITS: u64 = 50;
const LEAST_COMMITS_A_SECOND: f64 = 1.0;

/// Any fix also shifts some pruning, hints and page splits.
const SIDE_EFFECTS: f64 = 0.03;

/// A plain commit record at wal_level=logical, which names its database; otherwise it is shorter.
const LONGEST_PLAIN_COMMIT: f64 = 46.0;

/// Of a finding's relations, only this many of the largest are looked for in statements.
const MOST_SOUGHT: usize = 20;

pub struct Case<'a> {
    pub report: &'a Diagnosis,
    catalog: &'a Catalog,
    limits: Limits,
    unused_indexes: HashSet<Locator>,
}

impl<'a> Case<'a> {
    pub fn new(report: &'a Diagnosis, catalog: &'a Catalog, limits: Limits) -> Case<'a> {
        let unused = report.server.as_ref().map(|server| indexes::unused(server, catalog));
        Case { report, catalog, limits, unused_indexes: unused.unwrap_or_default() }
    }

    pub fn catalog_entry(&self, row: &RelationRow) -> Option<&'a Relation> {
        self.catalog.relation(row.locator?)
    }

    pub fn is_unused_index(&self, row: &RelationRow) -> bool {
        row.locator.is_some_and(|file| self.unused_indexes.contains(&file))
    }

    pub fn seconds(&self) -> Option<f64> {
        let watched = self.report.server.as_ref().and_then(|server| server.seconds);
        watched.or(self.report.time.map(|time| time.seconds)).filter(|&seconds| seconds > 0.0)
    }

    /// Whether `amount` comes at least this fast. It does if the window shows no time.
    pub fn keeps_pace(&self, amount: f64, each_second: f64) -> bool {
        amount >= each_second * self.seconds().unwrap_or(0.0)
    }

    /// `None` if it is trivial.
    pub fn saving(&self, bytes: Range, commits: u64) -> Option<Saving> {
        self.saving_out_of(self.report.totals.bytes, bytes, commits)
    }

    pub fn saving_out_of(&self, all_bytes: u64, bytes: Range, commits: u64) -> Option<Saving> {
        let bytes = bytes + Range::around(0.0, SIDE_EFFECTS * bytes.mid.abs());
        let bytes = bytes.clamp(Range { low: 0.0, mid: 0.0, high: all_bytes as f64 });
        let saving = Saving {
            bytes: bytes.into(),
            byte_share: bytes.mid / all_bytes.max(1) as f64,
            commits,
            commit_share: ratio(commits, self.report.totals.commits),
        };
        let saves_bytes = saving.byte_share >= LEAST_SHARE
            && bytes.mid >= LEAST_BYTES
            && self.keeps_pace(bytes.mid, LEAST_BYTES_A_SECOND);
        let saves_commits = saving.commit_share >= LEAST_SHARE
            && commits >= LEAST_COMMITS
            && self.keeps_pace(commits as f64, LEAST_COMMITS_A_SECOND);
        (saves_bytes || saves_commits).then_some(saving)
    }

    /// A quick test that spares the rules nearly all the tables of a large schema.
    pub fn could_matter(&self, tables: &[&Table<'_>]) -> bool {
        let (mut bytes, mut commits) = (0, 0);
        for row in tables.iter().flat_map(|table| table.members().chain(table.doubtful.clone())) {
            bytes += row.totals.bytes;
            commits += row.activity.lock_only_commits + row.activity.single_row_commits;
        }
        // Rules also count records that reference no relation, such as aborts and multixacts.
        self.saving(Range::exact(3.0 * bytes as f64), commits).is_some()
    }

    /// The bytes that a scenario saves.
    pub fn gain(&self, scenario: &Scenario) -> Range {
        let saved = |bytes: u64| self.report.totals.bytes as f64 - bytes as f64;
        Range { low: saved(scenario.high), mid: saved(scenario.bytes), high: saved(scenario.low) }
    }

    /// The relations that a scenario saves them in.
    pub fn gainers(&self, scenario: &Scenario) -> Option<Places<'a>> {
        Places::of(self.report.relations.iter().filter(|row| row.locator.is_some()), |row| {
            let left = row.predicted.get(scenario.name.as_str());
            left.map_or(0, |&left| row.totals.bytes.saturating_sub(left))
        })
    }

    pub fn record_type(&self, name: &str) -> Totals {
        let row = self.report.record_types.iter().find(|row| row.name.as_deref() == Some(name));
        row.map_or_default(|row| row.totals)
    }

    /// The bytes of a commit record that carries nothing more.
    pub fn commit_bytes(&self) -> f64 {
        let commits = self.record_type("Transaction/COMMIT");
        ratio(commits.bytes, commits.records).min(LONGEST_PLAIN_COMMIT)
    }

    /// The rate of these commits, held against what the disk allows.
    pub fn sync_budget(&self, commits: u64) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(seconds) = self.seconds() {
            let rate = commits as f64 / seconds * self.limits.load.unwrap_or(1.0);
            let load = self.limits.load.map(|load| format!(" at {load} times this load"));
            let budget = match self.limits.sync_rate {
                Some(budget) => format!(
                    "{} times the budget of {} syncs a second, unless commits share them",
                    units::significant(rate / budget),
                    units::significant(budget)
                ),
                None => "--sync-rate holds that against what the disk allows".to_owned(),
            };
            lines.push(format!(
                "They come at {} a second{}, and each may wait for a flush: {budget}.",
                units::significant(rate),
                load.unwrap_or_default()
            ));
        }
        if let Some(syncs) = self.report.server.as_ref().and_then(|server| server.wal_syncs) {
            lines.push(format!("The server counted {} in all.", units::counted(syncs, "WAL sync")));
        }
        lines
    }

    /// The statements with one of these commands that name one of the relations or its table,
    /// those that wrote most first.
    pub fn statements(
        &self,
        places: &Places<'_>,
        commands: &[&str],
    ) -> impl Iterator<Item = &'a Statement> {
        let all = self.report.server.iter().flat_map(|server| &server.statements);
        all.filter(move |statement| {
            let query = statement.query.as_deref().unwrap_or_default().to_lowercase();
            let is_named = |row: &RelationRow| {
                database_of(row) == Some(statement.database_oid)
                    && row
                        .name
                        .iter()
                        .chain(&row.table)
                        .any(|name| names::is_mentioned(name, &query))
            };
            (statement.command == "WITH" || commands.contains(&statement.command.as_str()))
                && places.rows().take(MOST_SOUGHT).any(is_named)
        })
    }

    pub fn likely_statement(&self, places: &Places<'_>, commands: &[&str]) -> Option<String> {
        self.statements(places, commands).next()?.query.clone()
    }
}

/// `bytes`, give or take this share of them.
pub fn roughly(bytes: f64, error: f64) -> Range {
    Range::around(bytes, error * bytes.abs())
}

pub fn lines<const N: usize>(lines: [&str; N]) -> Vec<String> {
    lines.map(str::to_owned).into()
}
