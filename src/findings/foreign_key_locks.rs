//! The row locks that foreign-key checks write on a parent table.

use super::case::{Case, lines};
use super::tables::Table;
use crate::analysis::range::Range;
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{bytes, count};

const LOCKS: &[Work] = &[Work::KeyShareLock, Work::MultixactLock];

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let (locks, shared) = (table.work(LOCKS), table.work(&[Work::MultixactLock]).count);
    let created = case.record_type("MultiXact/CREATE_ID");
    let multixacts = ratio(created.bytes, created.records) * shared.min(created.records) as f64;
    let saving = case.saving(table.cost_of_locks(LOCKS) + Range::exact(multixacts), 0)?;
    // Multixacts alone also come from FOR SHARE and from savepoints.
    let parents = table.heaps_with(|activity| activity.of(&[Work::KeyShareLock]).count)?;
    let hints = table.work(&[Work::Hint]);
    Some(Finding {
        message: format!("Foreign-key checks locked parent rows {} times.", count(locks.count)),
        evidence: vec![
            format!(
                "The lock records are {}, and the parent's {} images for locks and hints {}.",
                bytes(locks.plain_bytes),
                count(locks.fpi_count + hints.fpi_count),
                bytes(locks.image_bytes() + hints.bytes)
            ),
            format!("{} of the locks met another and needed a multixact.", count(shared)),
        ],
        candidates: lines([
            "inserts into a table that references this one, or updates of its referencing column",
            "an explicit SELECT ... FOR KEY SHARE",
        ]),
        fix:
            "For a load, drop the foreign key and add it back afterwards: its check then locks no \
              row. Otherwise batch children by parent, as a transaction locks each parent once."
                .into(),
        risk: "Nothing stops orphans while the key is gone, and adding it back scans the child."
            .into(),
        ..parents.finding(saving)
    })
}
