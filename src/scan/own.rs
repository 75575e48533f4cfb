//! Tells the transactions of one session from those of others.

use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::ControlFlow;

use foldhash::HashSet;

use super::Scan;

use crate::wal::rmgr::xact;
use crate::wal::{Record, Xid};

/// What a record says about who is related to whom.
struct Kin {
    /// Transactions that are known to be parts of one top-level transaction.
    family: Vec<Xid>,
    ends: Option<Xid>,
    aborts: bool,
}

fn kin(record: &Record<'_>) -> Option<Kin> {
    let ending = xact::ending(record);
    let listed =
        ending.map(|ending| (ending.xid, ending.subxids)).or_else(|| xact::assignment(record));
    let (parent, children) = listed.unwrap_or((record.top_xid, Default::default()));
    let family: Vec<Xid> =
        children.iter().chain([parent, record.xid]).filter(|xid| *xid != 0).collect();
    let (ends, aborts) =
        (ending.map(|ending| ending.xid), ending.is_some_and(|ending| !ending.committed));
    (!family.is_empty()).then_some(Kin { family, ends, aborts })
}

/// The transactions of one session among those of others.
pub struct Own {
    /// For [`Scan::only`].
    pub xids: HashSet<Xid>,
    /// Whether a rollback that is set apart may be a savepoint of the session.
    pub may_lack_savepoints: bool,
}

/// The transactions `known` with their subtransactions.
/// `None` if no other transaction wrote in the range, so that nothing need be set apart.
pub fn own_transactions(scan: &Scan<'_>, known: &[Xid]) -> anyhow::Result<Option<Own>> {
    let mut own: HashSet<Xid> = known.iter().copied().collect();
    let (mut seen, mut aborted) = (HashSet::default(), BinaryHeap::<(i32, Xid)>::new());
    // Ids wrap around, so they are ordered by their distance from one of the window's own.
    let origin = known.first().copied().unwrap_or_default();
    let rank = |xid: Xid| xid.wrapping_sub(origin).cast_signed();
    // A savepoint that a function rolls back names no parent. It can be told from a stranger only
    // on a server that is otherwise quiet, by ending before a transaction of the session does.
    let mut maybe_own = HashSet::default();
    scan.each(kin, |Kin { family, ends, aborts }| {
        if family.iter().any(|xid| own.contains(xid)) {
            own.extend(&family);
            while let Some((newest, top)) = aborted.peek_mut().zip(ends)
                && newest.0 > rank(top)
            {
                maybe_own.insert(PeekMut::pop(newest).1);
            }
        } else if aborts {
            aborted.extend(family.iter().map(|&xid| (rank(xid), xid)));
        }
        seen.extend(family);
        ControlFlow::Continue(())
    })?;
    let is_busy = seen.iter().any(|xid| !own.contains(xid) && !maybe_own.contains(xid));
    Ok(is_busy.then_some(Own { xids: own, may_lack_savepoints: !maybe_own.is_empty() }))
}
