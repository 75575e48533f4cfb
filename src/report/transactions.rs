//! Top-level transactions, with their subtransactions folded in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Distribution;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transactions {
    pub committed: u64,
    /// Of the committed, those that took row locks and logged no change.
    pub lock_only: u64,
    /// Below wal_level=logical, WAL seldom tells a rolled-back savepoint from these.
    pub aborted: u64,
    pub aborted_bytes: u64,
    /// Rolled-back savepoints that the WAL ties to their transaction.
    pub rolled_back_savepoints: u64,
    /// Of the committed and aborted, those that seem to have made all their changes before the window.
    pub cut_at_start: u64,
    /// Those that wrote, but had not ended when the window did or when WAL was lost.
    pub cut_at_end: u64,
    /// Of each transaction that ended.
    pub bytes: Distribution,
    pub records: Distribution,
    /// Commonest first.
    pub shapes: Vec<ShapeRow>,
    pub locks: Vec<LockRow>,
}

/// The transactions that wrote the same record types in the same order, maintenance aside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShapeRow {
    /// Such as `Heap/LOCK -> COMMIT`.
    pub shape: String,
    pub transactions: u64,
    pub bytes: u64,
}

/// The row-lock records of one mode, whatever their transactions went on to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LockRow {
    pub mode: String,
    pub records: u64,
    /// Those whose infobits say LOCK_ONLY.
    pub lock_only_records: u64,
    /// Those written by lock-only transactions.
    pub in_lock_only_transactions: u64,
    pub bytes: u64,
}
