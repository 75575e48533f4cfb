//! The workers' share of the diagnosis: totals by slot, and a compact event for each block reference.

use super::groups::Groups;
use super::slot::{ImageTotals, SlotKey, SlotTotals};
use crate::scan::Collect;
use crate::wal::fields::Fields;
use crate::wal::image::{Cause, Codec, Displaced, Page, displaced};
use crate::wal::rmgr::heap::{self, Row};
use crate::wal::rmgr::storage::{self, FileChange};
use crate::wal::rmgr::xlog::{self, Control};
use crate::wal::rmgr::{self, xact};
use crate::wal::{Block, Compression, Kind, Locator, Lsn, Record, Rmgr, Timestamp, Xid, sample};

/// One block reference, or one record that has none.
#[derive(Debug, Clone, Copy)]
pub struct Event {
    pub lsn: Lsn,
    pub xid: Xid,
    /// An index into the digest's slots.
    pub slot: u32,
    pub page: u32,
    pub bytes: u32,
    /// What `bytes` would be with no image.
    pub plain: u32,
    /// The image as stored; with no image, the block data.
    pub stored_len: u16,
    /// The image before compression.
    pub raw_len: u16,
}

impl Event {
    /// As it is without an image, and before it has a slot.
    #[inline(always)]
    fn of(record: &Record<'_>, block: &Block, bytes: u32) -> Event {
        let (lsn, xid, page, stored_len) = (record.lsn, record.xid, block.number, block.data_len);
        Event { lsn, xid, slot: 0, page, bytes, plain: bytes, stored_len, raw_len: 0 }
    }
}

/// What only some records have to say.
#[derive(Debug, Clone, Copy)]
pub enum Note {
    Control(Lsn, Control),
    File(Xid, FileChange),
    /// A file that goes with the end of a transaction.
    Dropped {
        locator: Locator,
        xid: Xid,
        committed: bool,
    },
    /// A subtransaction and its top-level transaction. `ends` if this is part of the latter's end.
    Parent {
        child: Xid,
        top: Xid,
        ends: bool,
    },
    /// A bit cleared in this page of the relation's visibility map.
    MapClear(Locator, u32),
    NewCommitLogPage(u32),
}

#[derive(Default)]
pub struct Digest {
    pub slots: Groups<SlotKey, SlotTotals>,
    events: Vec<Event>,
    /// Each with the index of the event that it precedes.
    notes: Vec<(usize, Note)>,
    /// One for each event whose type [`carries_time`].
    pub times: Vec<Option<Timestamp>>,
    pub latest_time: Option<Timestamp>,
    codec: Codec,
}

impl Digest {
    /// The events in order, in runs that each end with a note, except for the last.
    pub fn runs(&self) -> impl Iterator<Item = (&[Event], Option<Note>)> {
        let stops = self
            .notes
            .iter()
            .map(|&(at, note)| (at, Some(note)))
            .chain([(self.events.len(), None)]);
        let mut from = 0;
        stops.map(move |(at, note)| (&self.events[std::mem::replace(&mut from, at)..at], note))
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.notes.iter().map(|&(_, note)| note)
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.events.clear();
        self.notes.clear();
        self.times.clear();
        self.latest_time = None;
    }

    /// Returns the totals of its slot.
    #[inline(always)]
    fn add(&mut self, key: SlotKey, event: Event) -> &mut SlotTotals {
        let (slot, totals) = self.slots.entry(key, key.hint());
        self.events.push(Event { slot, ..event });
        totals.add_reference(event.bytes);
        totals
    }

    fn note(&mut self, note: Note) {
        self.notes.push((self.events.len(), note));
    }
}

#[inline]
pub fn carries_time(key: SlotKey) -> bool {
    let kind = key.kind();
    key.block_id().is_none()
        && (kind.rmgr() == Rmgr::TRANSACTION
            || matches!(kind, Kind::CHECKPOINT_ONLINE | Kind::CHECKPOINT_SHUTDOWN))
}

/// Which images get the costly treatments. Samples are fixed by a hash of the LSN.
#[derive(Debug, Clone)]
pub struct Sampling {
    /// One compressed image in this many is unpacked to see what it displaced.
    pub unpack_one_in: u64,
    /// One image in this many is compressed with each of `methods`.
    pub recompress_one_in: u64,
    pub methods: Vec<Compression>,
}

impl Collect for Sampling {
    type Part = Digest;

    #[inline(always)]
    fn collect(&self, digest: &mut Digest, record: &Record<'_>) {
        let row = heap::parse(record);
        let key = SlotKey::of_record(record, row.as_ref());
        if record.top_xid != 0 {
            digest.note(Note::Parent { child: record.xid, top: record.top_xid, ends: false });
        }
        let (rows, clears_map_bit) =
            row.map_or((0, false), |row| (row.count, row.clears_map_bit()));
        match record.blocks {
            [] => collect_blockless(digest, record, key),
            [block @ Block { image: None, .. }] if !clears_map_bit => {
                let event = Event::of(record, block, record.len);
                let totals = digest.add(key.of_block(0, block), event);
                totals.add_record(rows, record.main_len);
                totals.data.add(block.data_len.into());
            }
            _ => record.copied_for(|record| self.collect_blocks(digest, record, key, row)),
        }
    }
}

impl Sampling {
    #[inline(never)]
    fn collect_blocks(
        &self,
        digest: &mut Digest,
        record: &Record<'_>,
        key: SlotKey,
        row: Option<Row>,
    ) {
        if let Some(row) = row.filter(Row::clears_map_bit) {
            for page in row.unreferenced_map_pages(record).into_iter().flatten() {
                digest.note(Note::MapClear(record.blocks[0].locator, page));
            }
        }
        for (index, block) in record.blocks.iter().enumerate() {
            let key = key.of_block(index, block).with_image(record, block);
            let mut event = Event::of(record, block, record.bytes_of_block(index));
            let totals;
            (event.slot, totals) = digest.slots.entry(key, key.hint());
            let mut change = 0;
            if let Some(image) = block.image {
                let returning = self.examine_image(&mut digest.codec, totals, record, block);
                change = i64::from(returning) - i64::from(image.len);
                (event.stored_len, event.raw_len) = (image.len, image.raw_len() as u16);
            } else {
                totals.data.add(block.data_len.into());
            }
            if index == 0 {
                totals.add_record(row.map_or(0, |row| row.count), record.main_len);
                // The first block's bytes hold every block's image header.
                for image in record.blocks.iter().filter_map(|block| block.image) {
                    change -= i64::from(image.cost() - u32::from(image.len));
                }
            }
            event.plain = (i64::from(event.bytes) + change).max(0) as u32;
            totals.plain_change += i64::from(event.plain) - i64::from(event.bytes);
            totals.add_reference(event.bytes);
            digest.events.push(event);
        }
    }

    /// Adds the image of `block` to `totals`; returns the likely length of the data that it displaced.
    fn examine_image(
        &self,
        codec: &mut Codec,
        totals: &mut SlotTotals,
        record: &Record<'_>,
        block: &Block,
    ) -> u32 {
        let Some(image) = block.image else { return 0 };
        let is_drawn = |one_in| sample::holds_image(one_in, record.lsn, block);
        let mut returning = match Cause::of(record, block) {
            Some(Cause::FirstTouch) => {
                displaced(record, block, Page::uncompressed(record, block).as_ref())
            }
            _ => Displaced::exact(0),
        };
        if !returning.is_exact()
            && image.compression != Compression::Off
            && is_drawn(self.unpack_one_in)
            && let Some(page) = codec.load(record, block)
        {
            returning = displaced(record, block, Some(&page));
        }
        let images: &mut ImageTotals = totals.images.get_or_insert_default();
        images.stored_bytes += u64::from(image.len);
        images.cost += u64::from(image.cost());
        images.raw_bytes += image.raw_len() as u64;
        if returning.is_exact() {
            totals.data.add(returning.likely);
        } else {
            images.unknown.add(returning);
        }
        let mut methods =
            self.methods.iter().filter(|&&method| method != image.compression).peekable();
        if methods.peek().is_some()
            && is_drawn(self.recompress_one_in)
            && codec.load(record, block).is_some()
        {
            methods.for_each(|&method| {
                images.packed[method as usize].add(image.raw_len() as u32, codec.cost(method))
            });
        }
        returning.likely
    }
}

#[inline(always)]
fn collect_blockless(digest: &mut Digest, record: &Record<'_>, key: SlotKey) {
    let mut xid = record.xid;
    if let Some(ending) = xact::ending(record) {
        xid = ending.xid;
        ending
            .subxids
            .iter()
            .for_each(|child| digest.note(Note::Parent { child, top: xid, ends: true }));
        ending.dropped_files().for_each(|locator| {
            digest.note(Note::Dropped { locator, xid, committed: ending.committed })
        });
    } else {
        record.copied_for(|record| note_rare_record(digest, record));
    }
    if carries_time(key) {
        let time = rmgr::time(record);
        digest.times.push(time);
        digest.latest_time = digest.latest_time.max(time);
    }
    digest.add(key, Event { xid, ..Event::of(record, &Block::default(), record.len) });
}

#[inline(never)]
fn note_rare_record(digest: &mut Digest, record: &Record<'_>) {
    if let Some((top, children)) = xact::assignment(record) {
        children.iter().for_each(|child| digest.note(Note::Parent { child, top, ends: false }));
    } else if let Some(control) = xlog::parse(record) {
        digest.note(Note::Control(record.lsn, control));
    } else if let Some(change) = storage::parse(record) {
        digest.note(Note::File(record.xid, change));
    } else if let Some(page) =
        record.main.u32_at(0).filter(|_| record.kind == Kind::new(Rmgr::CLOG, 0))
    {
        digest.note(Note::NewCommitLogPage(page));
    }
}
