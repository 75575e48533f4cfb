//! The page table: one lookup for each block reference serves replay depth, page writes and what-if.

pub mod chains;
mod role;
mod table;
pub mod trace;
pub mod writes;

use std::hint::black_box;

use foldhash::HashMap;

use super::digest::{Digest, Event, Note};
use super::slot::SlotKey;
use crate::wal::rmgr::storage::{FileChange, Truncation};
use crate::wal::rmgr::xlog::Control;
use crate::wal::sample::scramble;
use crate::wal::{Fork, Locator, Lsn, Xid};
use chains::{Chain, Chains, Depths, Hints, Touch};
pub use role::Role;
use table::PageTable;
use trace::Trace;
use writes::{Dirt, Writes};

/// About as many entries as a processor's last cache holds beside the WAL that streams through it.
const CACHED_PAGES: usize = 250_000;
/// Past this the cap on pages gives way, which only pages made to defeat the hash can bring about.
const MOST_WEIGHT: u64 = 1 << 20;
const XIDS_PER_COMMIT_LOG_PAGE: Xid = 32_768;
/// The commit log is followed like a relation's fork, under a locator that none can have.
const COMMIT_LOG: usize = 0;
/// The four forks and the commit log.
pub const SPACES: [&str; 5] = ["main", "fsm", "vm", "init", "clog"];

#[derive(Debug, Clone)]
pub struct PageOptions {
    /// Past this many pages, a fixed sample of them stands for all.
    pub max_pages: usize,
    pub hints: Hints,
    /// The most first-touch candidates that are kept for simulating other checkpoints.
    pub trace_len: usize,
    /// Where to note the depths of the main fork, in ascending order.
    pub snapshots: Vec<Lsn>,
}

/// Packed so that it fills 32 bytes together with its page number.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct PageState {
    dirt: Dirt,
    chain: Chain,
    /// The length of its latest image and of the index entries added since; 0 if unknown.
    raw_len: u16,
    chain_flags: u8,
    dirt_flags: u8,
}

#[derive(Clone)]
struct File {
    locator: Locator,
    /// An index into [`SPACES`].
    space: usize,
    pages: PageTable<PageState>,
}

impl File {
    /// Adds `touch` to the page's chain, if the page is in the sample; also tells whether it is new.
    #[inline(always)]
    fn touch(
        &mut self,
        number: u32,
        touch: Touch,
        chains: &mut Chains,
        hints: Hints,
        weight: u64,
    ) -> Option<(&mut PageState, bool)> {
        if weight > 1 && !is_sampled(self.locator, number, weight) {
            return None;
        }
        let (page, is_new) = self.pages.entry(number);
        chains.touch(&mut page.chain, &mut page.chain_flags, touch, hints, weight);
        Some((page, is_new))
    }
}

#[derive(Clone)]
pub struct DeepPage {
    pub locator: Locator,
    pub space: usize,
    pub page: u32,
    pub chain: Chain,
}

#[derive(Clone)]
pub struct Pages {
    options: PageOptions,
    files: Vec<File>,
    file_index: HashMap<(Locator, Fork), u32>,
    /// The files that may have pages, by database.
    in_use: HashMap<u32, Vec<usize>>,
    count: usize,
    /// How many pages each one in the table stands for; a power of two.
    pub weight: u64,
    hints_logged: bool,
    last_commit_log_page: Option<u32>,
    pub chains: [Chains; 5],
    pub writes: Writes,
    pub trace: Trace,
    pub snapshots: Vec<(Lsn, Depths)>,
    pub deepest: Vec<DeepPage>,
}

impl Pages {
    pub fn new(mut options: PageOptions) -> Pages {
        options.snapshots.reverse();
        Pages {
            trace: Trace::new(options.trace_len),
            options,
            files: vec![File {
                locator: Locator::default(),
                space: SPACES.len() - 1,
                pages: PageTable::default(),
            }],
            file_index: HashMap::default(),
            in_use: HashMap::default(),
            count: 0,
            weight: 1,
            hints_logged: false,
            last_commit_log_page: None,
            chains: Default::default(),
            writes: Writes::default(),
            snapshots: Vec::new(),
            deepest: Vec::new(),
        }
    }

    pub fn role(&mut self, slot: u32, key: SlotKey) -> Role {
        let file = key.locator().zip(key.fork()).map(|(locator, fork)| self.file(locator, fork));
        Role::of(key, slot, file.unwrap_or(0))
    }

    fn file(&mut self, locator: Locator, fork: Fork) -> u32 {
        *self.file_index.entry((locator, fork)).or_insert_with(|| {
            self.files.push(File { locator, space: fork as usize, pages: PageTable::default() });
            self.files.len() as u32 - 1
        })
    }

    pub fn fold(&mut self, digest: &Digest, roles: &[Role]) {
        let events = digest.events().iter();
        if self.count > CACHED_PAGES {
            self.warm_up(events, roles);
        } else if roles.iter().any(|role| role.imaged) {
            // An image shows that its page is touched for the first time in a long while.
            self.warm_up(events.filter(|event| event.raw_len > 0), roles);
        }
        for (mut events, note) in digest.runs() {
            while let Some(&at) = self
                .options
                .snapshots
                .last()
                .filter(|&&at| events.last().is_some_and(|last| last.lsn >= at))
            {
                let before;
                (before, events) = events.split_at(events.partition_point(|event| event.lsn < at));
                self.touch_all(before, roles);
                self.options.snapshots.pop();
                self.snapshots.push((events[0].lsn, self.depths(Fork::Main as usize)));
            }
            self.touch_all(events, roles);
            note.into_iter().for_each(|note| self.take_note(note));
        }
    }

    /// Looks the pages up beforehand, so that the waits for memory overlap.
    fn warm_up<'e>(&self, events: impl Iterator<Item = &'e Event>, roles: &[Role]) {
        const BATCH: usize = 128;
        let (mut events, mut lines) = (events.peekable(), [[&0; 2]; BATCH]);
        while events.peek().is_some() {
            let mut wanted = 0;
            for event in events.by_ref().take(BATCH) {
                let file = &self.files[roles[event.slot as usize].file as usize];
                lines[wanted % BATCH] = file.pages.first_lines(event.page);
                wanted += usize::from(is_sampled(file.locator, event.page, self.weight));
            }
            // With nothing else in this loop, the processor has many loads under way at once.
            black_box(lines[..wanted].iter().fold(0, |seen, [one, other]| seen | *one | *other));
        }
    }

    fn touch_all(&mut self, events: &[Event], roles: &[Role]) {
        for event in events {
            let role = &roles[event.slot as usize];
            match role.touch {
                Some(touch) => self.touch_block(event, role, touch),
                None if role.ends_transaction => {
                    self.set_status(event.xid);
                    self.last_commit_log_page = None;
                }
                None => {}
            }
        }
    }

    #[inline]
    fn touch_block(&mut self, event: &Event, role: &Role, touch: Touch) {
        self.writes.references += 1;
        let file = &mut self.files[role.file as usize];
        let chains = &mut self.chains[file.space];
        let Some((page, is_new)) =
            file.touch(event.page, touch, chains, self.options.hints, self.weight)
        else {
            return;
        };
        if self.writes.is_first_since_checkpoint(page.dirt.first) && !role.bypasses_buffers {
            page.dirt_flags = self.writes.settle(page.dirt, page.dirt_flags, self.weight);
            page.dirt.first = event.lsn;
        }
        page.raw_len = role.page_len(page.raw_len, event);
        if role.shows_hints_logged {
            self.hints_logged = true;
        }
        if role.stamps[0] || role.stamps[usize::from(self.hints_logged)] {
            if touch != Touch::Base {
                self.trace.offer(
                    page.dirt.stamped,
                    event,
                    role.slot,
                    role.imaged,
                    page.raw_len,
                    self.weight,
                );
            }
            page.dirt.stamped = event.lsn;
        }
        if is_new {
            self.count_new_page(role.file as usize);
        }
    }

    /// A touch that storage sees, but that no block reference shows.
    #[inline(always)]
    fn touch_unreferenced(&mut self, index: usize, number: u32, touch: Touch) {
        let file = &mut self.files[index];
        let chains = &mut self.chains[file.space];
        if let Some((_, true)) = file.touch(number, touch, chains, self.options.hints, self.weight)
        {
            self.count_new_page(index);
        }
    }

    /// A transaction's end is one delta on each commit-log page that it or its subtransactions are on.
    #[inline]
    fn set_status(&mut self, xid: Xid) {
        let page = xid / XIDS_PER_COMMIT_LOG_PAGE;
        if self.last_commit_log_page.replace(page) != Some(page) {
            self.touch_unreferenced(COMMIT_LOG, page, Touch::Delta);
        }
    }

    fn take_note(&mut self, note: Note) {
        match note {
            Note::MapClear(locator, page) => {
                self.writes.references += 1;
                let file = self.file(locator, Fork::VisibilityMap);
                self.touch_unreferenced(file as usize, page, Touch::Implied);
            }
            Note::Parent { child, top, ends: true }
                if child / XIDS_PER_COMMIT_LOG_PAGE != top / XIDS_PER_COMMIT_LOG_PAGE =>
            {
                self.set_status(child);
            }
            Note::NewCommitLogPage(page) => self.touch_unreferenced(COMMIT_LOG, page, Touch::Base),
            Note::Control(lsn, Control::Checkpoint(checkpoint)) => {
                self.writes.complete(checkpoint.redo, lsn)
            }
            Note::Control(lsn, Control::Redo { .. }) => self.writes.begin(lsn),
            Note::Dropped { locator, .. } => {
                Fork::ALL.into_iter().for_each(|fork| self.truncate_fork(locator, fork, 0))
            }
            Note::File(_, FileChange::Truncate(truncation)) => self.truncate(truncation),
            Note::File(_, FileChange::DropDatabase(database)) => {
                self.in_use
                    .remove(&database)
                    .into_iter()
                    .flatten()
                    .for_each(|file| self.forget(file, 0));
            }
            _ => {}
        }
    }

    fn truncate(&mut self, truncation: Truncation) {
        let locator = truncation.locator;
        truncation.kept_pages().for_each(|(fork, kept)| self.truncate_fork(locator, fork, kept));
        if let Some(last) = truncation.cut_map_page() {
            let file = self.file(locator, Fork::VisibilityMap) as usize;
            if self.files[file].pages.contains(last) {
                self.touch_unreferenced(file, last, Touch::Implied);
            }
        }
    }

    fn truncate_fork(&mut self, locator: Locator, fork: Fork, kept: u32) {
        if let Some(&file) = self.file_index.get(&(locator, fork)) {
            self.forget(file as usize, kept);
        }
    }

    /// Ends the history of the pages of `file` from `first` on.
    fn forget(&mut self, file: usize, first: u32) {
        let file = &mut self.files[file];
        for (_, page) in file.pages.iter().filter(|&(number, _)| number >= first) {
            self.chains[file.space].close(page.chain, page.chain_flags, self.weight);
            self.writes.close(page.dirt, page.dirt_flags, self.weight);
            self.count -= 1;
        }
        file.pages.retain(|number| number < first);
    }

    /// Chains cannot be followed across lost WAL.
    pub fn forget_all(&mut self) {
        std::mem::take(&mut self.in_use)
            .into_values()
            .flatten()
            .for_each(|file| self.forget(file, 0));
    }

    #[inline(never)]
    fn count_new_page(&mut self, index: usize) {
        if self.files[index].pages.len() == 1 {
            self.in_use.entry(self.files[index].locator.database).or_default().push(index);
        }
        self.count += 1;
        if self.count > self.options.max_pages && self.weight < MOST_WEIGHT {
            self.weight *= 4;
            for file in &mut self.files {
                file.pages.thin_out(|number| is_sampled(file.locator, number, self.weight));
            }
            self.count = self.files.iter().map(|file| file.pages.len()).sum();
        }
    }

    fn depths(&self, space: usize) -> Depths {
        let mut depths = Depths::default();
        let pages =
            self.files.iter().filter(|file| file.space == space).flat_map(|file| file.pages.iter());
        pages.for_each(|(_, page)| depths.add(page.chain, page.chain_flags, self.weight));
        depths
    }

    /// Notes the depths at the window's end, and closes every page's history.
    pub fn finish(&mut self, deepest: usize) {
        let order = |page: &DeepPage| {
            (std::cmp::Reverse(page.chain.off), page.locator, page.space, page.page)
        };
        let mut floor = 1;
        for file in std::mem::take(&mut self.files) {
            let chains = &mut self.chains[file.space];
            for (number, page) in file.pages.iter() {
                let chain = page.chain;
                chains.at_end.add(chain, page.chain_flags, self.weight);
                chains.close(chain, page.chain_flags, self.weight);
                self.writes.close(page.dirt, page.dirt_flags, self.weight);
                if chain.off >= floor && file.space < Fork::ALL.len() && deepest > 0 {
                    self.deepest.push(DeepPage {
                        locator: file.locator,
                        space: file.space,
                        page: number,
                        chain,
                    });
                    if self.deepest.len() > 8 * deepest {
                        self.deepest.sort_by_key(order);
                        self.deepest.truncate(deepest);
                        floor = self.deepest[deepest - 1].chain.off;
                    }
                }
            }
        }
        self.deepest.sort_by_key(order);
        self.deepest.truncate(deepest);
    }
}

fn is_sampled(locator: Locator, page: u32, weight: u64) -> bool {
    (scramble(u64::from(locator.file ^ locator.database.rotate_left(16)) << 32 | u64::from(page))
        >> 32)
        & (weight - 1)
        == 0
}
