//! What kind of transaction it is, from the slots that it wrote to.

use foldhash::HashSet;

use crate::analysis::slot::SlotKey;
use crate::wal::rmgr::heap::RowOp;
use crate::wal::{Kind, Locator, Rmgr, Version};

/// A transaction's record types in order of first appearance, without maintenance. 12 bits each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shape(u128);

impl Shape {
    const BITS: u32 = 12;
    const MAX_KINDS: u32 = 10;

    /// Empty for the shapes past the limit of distinct ones.
    fn kinds(self) -> impl Iterator<Item = Kind> {
        let at = move |place| Kind::from_index((self.0 >> (place * Self::BITS)) as usize);
        (0..Self::MAX_KINDS).rev().map(at).filter(|kind| kind.index() != 0)
    }

    /// Such as `Heap/LOCK -> COMMIT`.
    pub fn name(self, version: Version) -> String {
        let name = |kind: Kind| {
            if kind.rmgr() == Rmgr::TRANSACTION {
                kind.opcode_name(version)
            } else {
                kind.name(version).into()
            }
        };
        let names: Vec<_> = self.kinds().map(name).collect();
        if names.is_empty() { "[other shapes]".to_owned() } else { names.join(" -> ") }
    }

    pub(super) fn hint(self) -> u32 {
        (self.0 ^ self.0 >> 29) as u32
    }
}

/// What one slot means to a transaction that writes to it.
#[derive(Clone, Copy)]
pub struct Role {
    pub leads_record: bool,
    pub inserts_row: bool,
    pub file: Option<Locator>,
    pub is_btree: bool,
    /// Whether it commits, if it ends the transaction.
    pub ends: Option<bool>,
    locks: bool,
    /// It is something that a lock-only transaction would not write.
    changes: bool,
    changes_other_rows: bool,
    changes_or_locks_page: bool,
    creates_file: bool,
    /// Its place in a shape, unless it is maintenance.
    kind: Option<Kind>,
    /// The database of the user's relation that it changes; 0 for a logical message.
    user_database: Option<u32>,
}

impl Role {
    pub fn of(key: SlotKey, catalog_files: &HashSet<Locator>) -> Role {
        let (kind, op) = (key.kind(), key.row_op());
        let rides_along = kind.is_maintenance()
            || matches!(kind.rmgr(), Rmgr::TRANSACTION | Rmgr::MULTIXACT | Rmgr::SEQUENCE);
        let locks = op.is_some_and(RowOp::is_lock);
        Role {
            leads_record: key.leads_record(),
            inserts_row: op == Some(RowOp::Insert) && key.leads_record() && !key.is_toast(),
            file: key.locator(),
            is_btree: kind.rmgr() == Rmgr::BTREE,
            ends: kind.ends_transaction().then(|| kind.is_commit()),
            locks,
            changes: !locks && !rides_along,
            changes_other_rows: op.is_some_and(|op| op != RowOp::Insert && !op.is_lock()),
            changes_or_locks_page: key.block_id().is_some() && !rides_along,
            creates_file: kind == Kind::STORAGE_CREATE,
            kind: (!kind.is_maintenance() && kind != Kind::ASSIGNMENT).then(|| kind.without_init()),
            user_database: match key.locator() {
                _ if kind.is_maintenance() => None,
                Some(locator) if !locator.is_builtin() && !catalog_files.contains(&locator) => {
                    Some(locator.database)
                }
                None if kind.rmgr() == Rmgr::LOGICAL_MESSAGE => Some(0),
                _ => None,
            },
        }
    }
}

/// All that follows from a sequence of slots, however often each was written to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Profile {
    pub shape: Shape,
    /// The slot of its first change or lock.
    pub lead: Option<u32>,
    /// The slot of its last insert. A row follows the chunks of its large values.
    pub last_insert: Option<u32>,
    pub user_database: Option<u32>,
    pub only_locks: bool,
    pub creates_files: bool,
    pub changes_other_rows: bool,
}

impl Profile {
    pub fn of(slots: impl Iterator<Item = u32>, roles: &[Role]) -> Profile {
        let mut profile = Profile::default();
        let mut kinds = [Kind::default(); Shape::MAX_KINDS as usize];
        let (mut count, mut locks, mut changes) = (0, false, false);
        let mut ending = None;
        for slot in slots {
            let role = &roles[slot as usize];
            (locks, changes) = (locks || role.locks, changes || role.changes);
            profile.creates_files |= role.creates_file;
            profile.changes_other_rows |= role.changes_other_rows;
            profile.lead = profile.lead.or(role.changes_or_locks_page.then_some(slot));
            profile.last_insert = role.inserts_row.then_some(slot).or(profile.last_insert);
            profile.user_database = profile.user_database.or(role.user_database);
            // An ending before the last slot is that of a rolled-back savepoint.
            let (earlier_ending, kind) = (ending.take(), role.kind.filter(|_| role.ends.is_none()));
            ending = role.ends.and(role.kind);
            for kind in earlier_ending.into_iter().chain(kind) {
                if count + 1 < kinds.len() && !kinds[..count].contains(&kind) {
                    (kinds[count], count) = (kind, count + 1);
                }
            }
        }
        let kinds = kinds[..count].iter().copied().chain(ending);
        profile.shape =
            Shape(kinds.fold(0, |shape, kind| shape << Shape::BITS | kind.index() as u128));
        profile.only_locks = locks && !changes;
        profile
    }
}
