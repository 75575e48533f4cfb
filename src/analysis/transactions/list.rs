//! Every transaction, one at a time.

use std::ops::ControlFlow;

use super::follow::{Follower, Whole};
use super::{Outcome, Shape};
use crate::analysis::Options;
use crate::analysis::digest::{Digest, carries_time};
use crate::analysis::groups::Groups;
use crate::analysis::slot::SlotKey;
use crate::report::Coverage;
use crate::scan::{Fold, Scan};
use crate::wal::{Locator, Lsn, Timestamp, Xid};

#[derive(Debug, Clone, Copy)]
pub struct Ended {
    pub xid: Xid,
    pub outcome: Outcome,
    /// The starts of its first and last records in the window.
    pub first_lsn: Lsn,
    pub last_lsn: Lsn,
    /// When it committed or aborted.
    pub time: Option<Timestamp>,
    pub records: u64,
    pub bytes: u64,
    pub fpi_bytes: u64,
    /// What its records would be with no images. Displaced data that is not known exactly counts at its likely length.
    pub plain_bytes: u64,
    pub shape: Shape,
    /// The relation of its first change or lock.
    pub relation: Option<Locator>,
}

/// Hands `visit` each transaction as it ends, and then those that the window leaves open.
pub fn each(
    scan: &Scan<'_>,
    visit: impl FnMut(&Ended) -> ControlFlow<()> + Send,
) -> anyhow::Result<Coverage> {
    let mut lister = Lister {
        follower: Follower::new(),
        slots: Groups::default(),
        out: Out { keys: Vec::new(), times: Vec::new(), visit, flow: ControlFlow::Continue(()) },
    };
    let coverage = scan.run(&Options::exact(None).sampling, &mut lister)?;
    lister.gap();
    Ok(coverage)
}

struct Lister<F> {
    follower: Follower,
    slots: Groups<SlotKey, ()>,
    out: Out<F>,
}

struct Out<F> {
    /// By the index of the slot.
    keys: Vec<SlotKey>,
    /// Those of the digest in hand, by LSN.
    times: Vec<(Lsn, Option<Timestamp>)>,
    visit: F,
    flow: ControlFlow<()>,
}

impl<F: FnMut(&Ended) -> ControlFlow<()>> Out<F> {
    fn send(&mut self, whole: &Whole<'_>) {
        let imaged =
            whole.uses.iter().filter(|used| self.keys[used.slot as usize].cause().is_some());
        let ending = self
            .times
            .binary_search_by_key(&whole.last, |time| time.0)
            .ok()
            .filter(|_| whole.outcome != Outcome::Unfinished);
        let ended = Ended {
            xid: whole.xid,
            outcome: whole.outcome,
            first_lsn: whole.uses.iter().map(|used| used.first).min().unwrap_or(whole.last),
            last_lsn: whole.last,
            time: ending.and_then(|index| self.times[index].1),
            records: whole.records,
            bytes: whole.bytes,
            fpi_bytes: imaged.map(|used| used.stored).sum(),
            plain_bytes: whole.uses.iter().map(|used| used.plain).sum(),
            shape: whole.profile.shape,
            relation: whole.profile.lead.and_then(|slot| self.keys[slot as usize].locator()),
        };
        if self.flow.is_continue() {
            self.flow = (self.visit)(&ended);
        }
    }
}

impl<F: FnMut(&Ended) -> ControlFlow<()> + Send> Fold<Digest> for Lister<F> {
    fn fold(&mut self, digest: &mut Digest) -> ControlFlow<()> {
        let mut slots = Vec::new();
        for (&key, _) in digest.slots.iter() {
            let (slot, ()) = self.slots.entry(key, key.hint());
            if slot as usize == self.out.keys.len() {
                self.out.keys.push(key);
                self.follower.add_slot(key, &Default::default());
            }
            slots.push(slot);
        }
        let keys = &self.out.keys;
        let events = digest.events().iter();
        let timed = events.filter(|event| carries_time(keys[slots[event.slot as usize] as usize]));
        self.out.times = timed.map(|event| event.lsn).zip(digest.times.iter().copied()).collect();
        for (events, note) in digest.runs() {
            self.follower.follow(events, note, &slots, &mut |whole| self.out.send(whole));
        }
        digest.clear();
        self.out.flow
    }

    fn gap(&mut self) {
        self.follower.abandon_open(&mut |whole| self.out.send(whole));
    }
}
