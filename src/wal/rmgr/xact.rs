//! Transaction records: how a transaction ends, and which subtransactions belong to it.

use crate::wal::fields::Fields;
use crate::wal::{Kind, Locator, Record, Timestamp, Version, Xid};

pub const HAS_XINFO: u8 = 0x80;

const HAS_DATABASE: u32 = 0x001;
const HAS_SUBXIDS: u32 = 0x002;
const HAS_DROPPED_FILES: u32 = 0x004;
const HAS_INVALIDATIONS: u32 = 0x008;
const HAS_TWO_PHASE_XID: u32 = 0x010;
const HAS_DROPPED_STATISTICS: u32 = 0x100;

/// A COMMIT or ABORT, prepared or not.
#[derive(Debug, Clone, Copy)]
pub struct Ending<'a> {
    /// The transaction that ends. A prepared one is named in the body, not in the record's header.
    pub xid: Xid,
    pub committed: bool,
    pub time: Timestamp,
    pub subxids: Xids<'a>,
    dropped: &'a [u8],
}

impl Ending<'_> {
    /// The relation files that go away with this transaction.
    pub fn dropped_files(&self) -> impl Iterator<Item = Locator> {
        self.dropped.as_chunks::<12>().0.iter().filter_map(|bytes| bytes.locator_at(0))
    }
}

/// A list of transaction ids inside a record.
#[derive(Debug, Clone, Copy, Default)]
pub struct Xids<'a>(&'a [u8]);

impl Xids<'_> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Xid> {
        self.0.as_chunks().0.iter().copied().map(Xid::from_le_bytes)
    }
}

#[inline(always)]
pub fn ending<'a>(record: &Record<'a>) -> Option<Ending<'a>> {
    if !record.kind.ends_transaction() {
        return None;
    }
    let time = Timestamp::from_postgres(record.main.i64_at(0)?);
    let (two_phase_xid, subxids, dropped) = match record.info & HAS_XINFO {
        0 => Default::default(),
        _ => read_sections(record.main, record.version)?,
    };
    let xid = two_phase_xid.unwrap_or(record.xid);
    Some(Ending { xid, committed: record.kind.is_commit(), time, subxids, dropped })
}

/// The prepared transaction, the subtransactions and the dropped files, which do not come in the order of their bits.
fn read_sections<'a>(
    main: &'a [u8],
    version: Version,
) -> Option<(Option<Xid>, Xids<'a>, &'a [u8])> {
    let xinfo = main.u32_at(8)?;
    let mut rest = main.get(if xinfo & HAS_DATABASE != 0 { 20.. } else { 12.. })?;
    let mut list = |bit: u32, item_len: usize| -> Option<&'a [u8]> {
        if xinfo & bit == 0 {
            return Some(&[]);
        }
        let len = (rest.u32_at(0)? as usize).checked_mul(item_len)?;
        let items;
        (items, rest) = rest[4..].split_at_checked(len)?;
        Some(items)
    };
    let subxids = Xids(list(HAS_SUBXIDS, 4)?);
    let dropped = list(HAS_DROPPED_FILES, 12)?;
    list(HAS_DROPPED_STATISTICS, if version.major() >= 18 { 16 } else { 12 })?;
    list(HAS_INVALIDATIONS, 16)?;
    let xid = if xinfo & HAS_TWO_PHASE_XID != 0 { Some(rest.u32_at(0)?) } else { None };
    Some((xid, subxids, dropped))
}

/// The top-level transaction of an ASSIGNMENT, and the subtransactions that it claims.
pub fn assignment<'a>(record: &Record<'a>) -> Option<(Xid, Xids<'a>)> {
    (record.kind == Kind::ASSIGNMENT).then_some(())?;
    Some((record.main.u32_at(0)?, Xids(record.main.get(8..)?)))
}

/// When the record was written, for the types that say so.
#[inline(always)]
pub fn time(record: &Record<'_>) -> Option<Timestamp> {
    let offset = match record.kind {
        kind if kind.ends_transaction() => 0,
        Kind::PREPARE => 16,
        _ => return None,
    };
    record.main.i64_at(offset).map(Timestamp::from_postgres)
}
