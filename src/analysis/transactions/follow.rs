//! Keeps what each open transaction has written, and hands it over whole when it ends.

use foldhash::{HashMap, HashSet};

use super::Outcome;
use super::profile::{Profile, Role};
use crate::analysis::digest::{Event, Note};
use crate::analysis::slot::SlotKey;
use crate::wal::{Locator, Lsn, Xid, follows};

const FIRST_PLACES: usize = 32;
/// Until a transaction has this many uses, adding one is quicker than looking past the last for its slot.
const FEW_USES: usize = 8;

/// Workloads repeat themselves, so the profiles of recent sequences of slots are remembered.
const REMEMBERED_PROFILES: usize = 64;

/// What one transaction wrote to one slot.
#[derive(Clone)]
pub struct Use {
    pub first: Lsn,
    pub slot: u32,
    pub references: u64,
    pub bytes: u64,
    pub plain: u64,
    /// The images as stored, in a slot that has them.
    pub stored: u64,
}

/// A transaction with all that it wrote.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    pub xid: Xid,
    pub outcome: Outcome,
    pub uses: &'a [Use],
    pub profile: &'a Profile,
    pub last: Lsn,
    pub records: u64,
    pub bytes: u64,
    /// It has only its ending, and is older than the first transaction that was seen to write.
    pub began_earlier: bool,
}

#[derive(Clone, Default)]
struct Open {
    /// 0 for a free place.
    xid: Xid,
    last: Lsn,
    uses: Vec<Use>,
}

#[derive(Clone)]
pub struct Follower {
    /// By the index of the slot.
    roles: Vec<Role>,
    likely_places: Vec<u32>,
    /// Open transactions have ids close together, so each sits at its id modulo this length, a power of two.
    near: Vec<Open>,
    /// Those that were pushed out of their places.
    far: HashMap<Xid, Open>,
    /// The top-level transactions of the open subtransactions that have named theirs.
    parents: HashMap<Xid, Xid>,
    /// The first transaction seen to write since the window's start or a gap.
    first_writer: Option<Xid>,
    /// Each with a 64-bit hash of its sequence of slots.
    profiles: Box<[(u64, Profile); REMEMBERED_PROFILES]>,
    pub rolled_back_savepoints: u64,
}

impl Follower {
    pub fn new() -> Follower {
        Follower {
            roles: Vec::new(),
            likely_places: Vec::new(),
            near: vec![Open::default(); FIRST_PLACES],
            far: HashMap::default(),
            parents: HashMap::default(),
            first_writer: None,
            profiles: Box::new(std::array::from_fn(|_| Default::default())),
            rolled_back_savepoints: 0,
        }
    }

    /// Slots are announced in the order of their indexes.
    pub fn add_slot(&mut self, key: SlotKey, catalog_files: &HashSet<Locator>) {
        self.roles.push(Role::of(key, catalog_files));
        self.likely_places.push(0);
    }

    /// Takes one run of a digest. `slots` gives the index of each of the digest's slots.
    #[inline]
    pub fn follow(
        &mut self,
        mut events: &[Event],
        note: Option<Note>,
        slots: &[u32],
        ended: &mut impl FnMut(&Whole<'_>),
    ) {
        while let Some(&Event { xid, .. }) = events.first() {
            if xid == 0 {
                events = &events[1..];
                continue;
            }
            // A transaction's records mostly come in a row, so it is looked up once for them all.
            let place = self.open(xid);
            let (open, mut ends) = (&mut self.near[place], None);
            while ends.is_none()
                && let [event, rest @ ..] = events
                && event.xid == xid
            {
                let slot = slots[event.slot as usize];
                (ends, events) = (self.roles[slot as usize].ends, rest);
                open.add(slot, event, &mut self.likely_places, ends.is_some());
            }
            if let Some(commits) = ends {
                self.end(xid, commits, ended);
            }
        }
        match note {
            Some(Note::Parent { child, top, ends: true }) => self.adopt(child, top),
            Some(Note::Parent { child, top, ends: false }) if child != top => {
                _ = self.parents.insert(child, top)
            }
            _ => {}
        }
    }

    /// Hands over what is open as unfinished: at the window's end, or where WAL was lost.
    pub fn abandon_open(&mut self, ended: &mut impl FnMut(&Whole<'_>)) {
        let mut children: Vec<_> = self.parents.drain().collect();
        children.sort_unstable();
        children.into_iter().for_each(|(child, top)| self.adopt(child, top));
        let near = self.near.iter().filter(|open| !open.uses.is_empty()).map(|open| open.xid);
        let mut open: Vec<_> = near.chain(self.far.keys().copied()).collect();
        open.sort_unstable();
        open.into_iter().for_each(|xid| self.hand_over(xid, None, ended));
        self.first_writer = None;
    }

    /// The place of `xid` in `near`, which it is given if it has none.
    #[inline(always)]
    fn open(&mut self, xid: Xid) -> usize {
        let place = xid as usize & (self.near.len() - 1);
        let open = &mut self.near[place];
        if open.xid == xid || (open.uses.is_empty() && self.far.is_empty()) {
            open.xid = xid;
            return place;
        }
        self.make_room(xid)
    }

    #[inline(never)]
    fn make_room(&mut self, xid: Xid) -> usize {
        if self.far.len() > self.near.len() / 4 {
            let wider = vec![Open::default(); 2 * self.near.len()];
            let narrow = std::mem::replace(&mut self.near, wider);
            narrow
                .into_iter()
                .chain(std::mem::take(&mut self.far).into_values())
                .filter(|open| !open.uses.is_empty())
                .for_each(|open| self.settle(open));
            return self.open(xid);
        }
        let place = xid as usize & (self.near.len() - 1);
        match self.far.remove(&xid) {
            Some(pushed_out) => self.settle(pushed_out),
            None if self.near[place].uses.is_empty() => self.near[place].xid = xid,
            None => self.settle(Open { xid, ..Open::default() }),
        }
        place
    }

    /// Puts `open` in its place, and pushes out what was there.
    fn settle(&mut self, open: Open) {
        let place = open.xid as usize & (self.near.len() - 1);
        let pushed_out = std::mem::replace(&mut self.near[place], open);
        if !pushed_out.uses.is_empty() {
            self.far.insert(pushed_out.xid, pushed_out);
        }
    }

    /// Moves what `child` wrote to `top`.
    fn adopt(&mut self, child: Xid, top: Xid) {
        self.parents.remove(&child);
        let place = self.open(child);
        let mut child = std::mem::take(&mut self.near[place]);
        let place = self.open(top);
        let family = &mut self.near[place];
        family.last = family.last.max(child.last);
        let in_order = family
            .uses
            .last()
            .zip(child.uses.first())
            .is_none_or(|(own, adopted)| own.first <= adopted.first);
        family.uses.append(&mut child.uses);
        // Sorting each time would be quadratic in the subtransactions; a short list is cheap to keep in order.
        if !in_order && family.uses.len() <= 64 {
            family.uses.sort_by_key(|used| used.first);
        }
    }

    #[inline]
    fn end(&mut self, xid: Xid, commits: bool, ended: &mut impl FnMut(&Whole<'_>)) {
        match if self.parents.is_empty() || commits { None } else { self.parents.get(&xid) } {
            Some(&top) => {
                self.rolled_back_savepoints += 1;
                self.adopt(xid, top);
            }
            None => self.hand_over(xid, Some(commits), ended),
        }
    }

    #[inline]
    fn hand_over(&mut self, xid: Xid, commits: Option<bool>, ended: &mut impl FnMut(&Whole<'_>)) {
        let place = self.open(xid);
        let open = &mut self.near[place];
        let (mut records, mut bytes, mut inserts, mut hash) = (0, 0, 0, 1u64);
        for used in &open.uses {
            let role = &self.roles[used.slot as usize];
            records += used.references * u64::from(role.leads_record);
            inserts += used.references * u64::from(role.inserts_row);
            bytes += used.bytes;
            hash = (hash ^ u64::from(used.slot) << 1)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                .rotate_left(29);
        }
        let (known, profile) = &mut self.profiles[hash as usize % REMEMBERED_PROFILES];
        if *known != hash {
            (*known, *profile) =
                (hash, Profile::of(open.uses.iter().map(|used| used.slot), &self.roles));
        }
        let outcome = match commits {
            None => Outcome::Unfinished,
            Some(false) => Outcome::Aborted,
            Some(true) if profile.only_locks => Outcome::LockOnly,
            Some(true) if profile.changes_other_rows || inserts == 0 => Outcome::Committed,
            Some(true) if inserts == 1 || is_one_toasted_row(&open.uses, &self.roles) => {
                Outcome::SingleInsert
            }
            Some(true) => Outcome::Committed,
        };
        let is_older = |first| follows(first, xid);
        let began_earlier =
            commits.is_some() && records == 1 && self.first_writer.is_none_or(is_older);
        if records > 1 {
            self.first_writer.get_or_insert(xid);
        }
        ended(&Whole {
            xid,
            outcome,
            uses: &open.uses,
            profile,
            last: open.last,
            records,
            bytes,
            began_earlier,
        });
        open.uses.clear();
    }
}

/// Whether all the inserts but the last are the chunks of that row's large values. Below
/// wal_level=logical no flag says so, but chunks are long, and their index has the next file
/// number, or on 13 the one after. Between any other table and its index lie those of its two types.
#[inline(never)]
fn is_one_toasted_row(uses: &[Use], roles: &[Role]) -> bool {
    const LEAST_CHUNK_BYTES: u64 = 500;
    let role = |used: &Use| &roles[used.slot as usize];
    let mut inserts = uses.iter().filter(|used| role(used).inserts_row);
    let Some(row) = inserts.next_back().filter(|row| row.references == 1) else { return false };
    let Some(toast) = inserts.clone().next().and_then(|chunk| role(chunk).file) else {
        return false;
    };
    let is_its_index = |used: &Use| {
        let gap = role(used).file.and_then(|index| index.file.checked_sub(toast.file));
        role(used).is_btree && matches!(gap, Some(1 | 2))
    };
    let sum = |figure: fn(&Use) -> u64| inserts.clone().map(figure).sum::<u64>();
    role(row).file != Some(toast)
        && sum(|chunks| chunks.plain) >= LEAST_CHUNK_BYTES * sum(|chunks| chunks.references)
        && inserts.all(|chunks| role(chunks).file == Some(toast))
        && uses.iter().any(is_its_index)
}

impl Open {
    /// `likely_places` has, by slot, where that was last found in a long transaction.
    /// An ending always comes last, even after a savepoint's of the same type.
    #[inline(always)]
    fn add(&mut self, slot: u32, event: &Event, likely_places: &mut [u32], ends: bool) {
        let (bytes, plain, stored) =
            (event.bytes.into(), event.plain.into(), event.stored_len.into());
        let added = Use { first: event.lsn, slot, references: 1, bytes, plain, stored };
        self.last = event.lsn;
        let uses = &mut self.uses;
        if !ends && let Some(used) = uses.last_mut().filter(|used| used.slot == slot) {
            return used.merge(&added);
        }
        if uses.len() >= FEW_USES && !ends {
            let likely = &mut likely_places[slot as usize];
            if let Some(used) = uses.get_mut(*likely as usize).filter(|used| used.slot == slot) {
                return used.merge(&added);
            }
            if let Some(back) = uses.iter().rev().take(16).position(|used| used.slot == slot) {
                *likely = (uses.len() - 1 - back) as u32;
                return uses[*likely as usize].merge(&added);
            }
            if uses.len() == uses.capacity() && uses.len() >= 64 {
                merge_repeats(uses);
            }
            *likely = uses.len() as u32;
        }
        uses.push(added);
    }
}

impl Use {
    #[inline]
    fn merge(&mut self, later: &Use) {
        self.references += later.references;
        self.bytes += later.bytes;
        self.plain += later.plain;
        self.stored += later.stored;
    }
}

/// Keeps a long transaction's memory in step with its slots, not its records.
#[cold]
fn merge_repeats(uses: &mut Vec<Use>) {
    uses.sort_by_key(|used| (used.slot, used.first));
    uses.dedup_by(|later, earlier| {
        let repeats = later.slot == earlier.slot;
        if repeats {
            earlier.merge(later);
        }
        repeats
    });
    uses.sort_by_key(|used| used.first);
    uses.reserve(uses.len());
}
