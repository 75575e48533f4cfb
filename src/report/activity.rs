//! What was done to each relation.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NamedRow;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Activity {
    /// Largest first.
    pub record_types: Vec<NamedRow>,
    /// The same bytes by what they did. Work that was not done is left out.
    pub work: BTreeMap<Work, Tally>,
    /// The transactions that locked rows, first of all here, logged no change and committed.
    #[serde(skip_serializing_if = "is_zero")]
    pub lock_only_commits: u64,
    /// The commonest mode of their locks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_only_mode: Option<String>,
    /// The transactions that inserted one row here, changed no other and committed.
    #[serde(skip_serializing_if = "is_zero")]
    pub single_row_commits: u64,
    /// The rolled-back transactions that began their work here.
    #[serde(skip_serializing_if = "is_zero")]
    pub aborts: u64,
    /// What any rolled-back transaction wrote here.
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub aborted: Tally,
    /// The whole old rows that updates and deletes carried for logical decoding.
    #[serde(skip_serializing_if = "Tally::is_empty")]
    pub old_rows: Tally,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Activity {
    /// The sum of these kinds of work.
    pub fn of(&self, kinds: &[Work]) -> Tally {
        kinds.iter().filter_map(|kind| self.work.get(kind)).copied().sum()
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Insert,
    Delete,
    HotUpdate,
    /// An update that was not HOT although its page had room.
    SamePageUpdate,
    /// An update that put the new version on another page.
    MovingUpdate,
    /// A row lock of a transaction that logged no change and committed.
    IdleLock,
    KeyShareLock,
    /// A lock on a row that another transaction also held.
    MultixactLock,
    OtherLock,
    IndexEntry,
    /// A B-tree page split, which also adds an entry.
    IndexSplit,
    /// The image of a page for its first hint bit.
    Hint,
    /// A page marked all-visible or frozen.
    Vacuum,
    /// An index build, a table rewrite or a copy of a file.
    Bulk,
    Other,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// Rows for work on a table, and otherwise records.
    pub count: u64,
    pub bytes: u64,
    pub fpi_count: u64,
    /// What `bytes` would be without images: an estimate where their pages could not be read.
    pub plain_bytes: u64,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        *self == Tally::default()
    }

    /// What its images add.
    pub fn image_bytes(&self) -> u64 {
        self.bytes.saturating_sub(self.plain_bytes)
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.count += other.count;
        self.bytes += other.bytes;
        self.fpi_count += other.fpi_count;
        self.plain_bytes += other.plain_bytes;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(parts: I) -> Tally {
        let mut sum = Tally::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
