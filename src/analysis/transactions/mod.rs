//! Top-level transactions, with their subtransactions folded in, sorted by outcome.

mod follow;
mod list;
mod profile;

use foldhash::HashSet;

use super::digest::{Digest, Note};
use super::groups::Groups;
use super::histogram::Histogram;
use super::slot::SlotKey;
use crate::wal::Locator;
use crate::wal::rmgr::storage::FileChange;
use follow::{Follower, Whole};
pub use list::{Ended, each};
use profile::Profile;
pub use profile::Shape;

const MAX_SHAPES: usize = 10_000;

/// Which transactions are the workload's own: those that change a user's relation in these databases.
#[derive(Debug, Clone, Default)]
pub struct WorkloadScope {
    /// `None` for all databases.
    pub databases: Option<HashSet<u32>>,
    /// Also the databases that are created inside the window.
    pub with_new_databases: bool,
    /// Catalog files that a rewrite has given ordinary numbers.
    pub catalog_files: HashSet<Locator>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Committed, and neither of the next two.
    Committed,
    /// Took row locks, logged no change and committed.
    LockOnly,
    /// Inserted one row, changed no other and committed.
    SingleInsert,
    /// Rolled back. At wal_level=replica, a rolled-back savepoint looks like a transaction of its own.
    Aborted,
    /// Had not ended when the window did, or when WAL was lost.
    Unfinished,
}

impl Outcome {
    pub const ALL: [Outcome; 5] =
        [Self::Committed, Self::LockOnly, Self::SingleInsert, Self::Aborted, Self::Unfinished];
}

/// The transactions with one outcome, inside or outside the workload.
#[derive(Debug, Clone, Default)]
pub struct Class {
    pub transactions: u64,
    pub bytes: u64,
    /// What they wrote, by the index of the slot. Slots past the end have nothing.
    pub by_slot: Vec<Usage>,
}

impl Class {
    #[inline(always)]
    fn add(&mut self, whole: &Whole<'_>) {
        self.transactions += 1;
        self.bytes += whole.bytes;
        for used in whole.uses {
            if self.by_slot.len() <= used.slot as usize {
                self.by_slot.resize(used.slot as usize + 1, Usage::default());
            }
            let usage = &mut self.by_slot[used.slot as usize];
            usage.references += used.references;
            usage.bytes += used.bytes;
            usage.plain += used.plain;
        }
        let Profile { lead, last_insert, .. } = *whole.profile;
        if let Some(lead) = if whole.outcome == Outcome::SingleInsert { last_insert } else { lead }
        {
            self.by_slot[lead as usize].led += 1;
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub references: u64,
    pub bytes: u64,
    /// With no images; displaced data that is not known exactly counts at its likely length.
    pub plain: u64,
    /// The transactions whose first change or lock was in this slot; of single inserts, whose row was.
    pub led: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ShapeTotals {
    pub transactions: u64,
    pub bytes: u64,
    /// Those of them that belong to the workload.
    pub in_workload: u64,
}

/// The totals of the transactions so far.
#[derive(Clone, Default)]
pub struct Transactions {
    scope: WorkloadScope,
    /// By outcome, then by whether they are in the workload.
    classes: [[Class; 2]; 5],
    /// Those that created a file and were not rolled back, once more.
    pub creators: Class,
    pub shapes: Groups<Shape, ShapeTotals>,
    /// Of each transaction that ended.
    pub bytes: Histogram,
    pub records: Histogram,
    /// Ended in the window, but all their changes seem to lie before it.
    pub cut_at_start: u64,
    pub rolled_back_savepoints: u64,
}

impl Transactions {
    pub fn class(&self, outcome: Outcome, in_workload: bool) -> &Class {
        &self.classes[outcome as usize][usize::from(in_workload)]
    }

    /// Both inside and outside the workload.
    pub fn classes(&self, outcome: Outcome) -> impl Iterator<Item = &Class> {
        self.classes[outcome as usize].iter()
    }

    /// What the transactions with `outcome` wrote in the slot at `index`.
    pub fn usage(&self, outcome: Outcome, index: usize) -> Usage {
        let used = self.classes(outcome).filter_map(|class| class.by_slot.get(index));
        used.fold(Usage::default(), |sum, usage| Usage {
            references: sum.references + usage.references,
            bytes: sum.bytes + usage.bytes,
            plain: sum.plain + usage.plain,
            led: sum.led + usage.led,
        })
    }

    #[inline]
    fn add(&mut self, whole: &Whole<'_>) {
        let Whole { profile, outcome, .. } = *whole;
        let in_scope = |database| {
            database == 0
                || self.scope.databases.as_ref().is_none_or(|scope| scope.contains(&database))
        };
        let in_workload = profile.user_database.is_some_and(in_scope);
        let class = &mut self.classes[outcome as usize][usize::from(in_workload)];
        class.add(whole);
        if profile.creates_files && outcome != Outcome::Aborted {
            self.creators.add(whole);
        }
        if outcome == Outcome::Unfinished {
            return;
        }
        self.cut_at_start += u64::from(whole.began_earlier);
        self.bytes.add(whole.bytes, 1);
        self.records.add(whole.records, 1);
        let is_one_too_many =
            self.shapes.iter().len() >= MAX_SHAPES && self.shapes.get(&profile.shape).is_none();
        let shape = if is_one_too_many { Shape::default() } else { profile.shape };
        let (_, totals) = self.shapes.entry(shape, shape.hint());
        totals.transactions += 1;
        totals.bytes += whole.bytes;
        totals.in_workload += u64::from(in_workload);
    }
}

/// Follows transactions through the digests and totals them as they end.
#[derive(Clone)]
pub(super) struct Tally {
    follower: Follower,
    totals: Transactions,
}

impl Tally {
    pub fn new(scope: WorkloadScope) -> Tally {
        Tally {
            follower: Follower::new(),
            totals: Transactions { scope, ..Transactions::default() },
        }
    }

    /// Slots are announced in the order of their indexes.
    pub fn add_slot(&mut self, key: SlotKey) {
        self.follower.add_slot(key, &self.totals.scope.catalog_files);
    }

    /// `slots` gives the index of each of the digest's slots.
    pub fn fold(&mut self, digest: &Digest, slots: &[u32]) {
        for (events, note) in digest.runs() {
            self.follower.follow(events, note, slots, &mut |whole| self.totals.add(whole));
            if let Some(Note::File(_, FileChange::CreateDatabase(database))) = note
                && let WorkloadScope {
                    databases: Some(databases), with_new_databases: true, ..
                } = &mut self.totals.scope
            {
                databases.insert(database);
            }
        }
    }

    /// Counts what is open as unfinished.
    pub fn abandon_open(&mut self) {
        self.follower.abandon_open(&mut |whole| self.totals.add(whole));
    }

    pub fn finish(mut self) -> Transactions {
        self.abandon_open();
        Transactions { rolled_back_savepoints: self.follower.rolled_back_savepoints, ..self.totals }
    }
}
