//! Turns a scan into batches of rows, one for each record or for each block reference.

use std::ops::ControlFlow;

use anyhow::Result;

use super::batch::{Batch, Offer};
use crate::analysis::landmarks::Landmarks;
use crate::report::Coverage;
use crate::scan::{Collect, Fold, Scan};
use crate::wal::describe::describe;
use crate::wal::image::Cause;
use crate::wal::{Block, Kind, Lsn, Record, Timestamp, Xid, rmgr};

/// A record with its first block, or one block of a record.
#[derive(Clone, Copy)]
pub struct Row {
    pub lsn: Lsn,
    pub time: Option<Timestamp>,
    pub redo_point: Option<Lsn>,
    pub xid: Xid,
    pub kind: Kind,
    pub block: Option<Block>,
    pub cause: Option<Cause>,
    pub bytes: u32,
    pub fpi_bytes: u32,
    pub fpi_count: u8,
    pub block_count: u8,
    pub detail_len: u32,
}

/// What the rows must hold. Each of the last three has a cost.
pub struct Wanted {
    pub row_per_block: bool,
    pub times: bool,
    pub landmarks: bool,
    pub details: bool,
}

/// Appends to `batch`, and calls `offer` as it grows.
pub fn read(
    scan: &Scan<'_>,
    wanted: Wanted,
    batch: &mut Batch<Row>,
    offer: Offer<'_, Row>,
) -> Result<Coverage> {
    let landmarks = if wanted.landmarks { Landmarks::find(scan)? } else { Landmarks::default() };
    // The records before the first time take that one.
    let mut time = None;
    if wanted.times {
        scan.each(rmgr::time, |first| {
            time = Some(first);
            ControlFlow::Break(())
        })?;
    }
    scan.run(&Flatten { wanted, landmarks }, &mut Append { batch, time, offer })
}

struct Flatten {
    wanted: Wanted,
    landmarks: Landmarks,
}

#[derive(Default)]
struct Part {
    batch: Batch<Row>,
    /// The highest in this part so far.
    time: Option<Timestamp>,
}

impl Collect for Flatten {
    type Part = Part;

    #[inline]
    fn collect(&self, part: &mut Part, record: &Record<'_>) {
        let Batch { rows, text } = &mut part.batch;
        part.time = part.time.max(rmgr::time(record));
        let text_start = text.len();
        if self.wanted.details {
            describe(record, text);
        }
        let whole = Row {
            lsn: record.lsn,
            time: part.time,
            redo_point: self.landmarks.redo_point(record.lsn),
            xid: record.xid,
            kind: record.kind,
            block: record.blocks.first().copied(),
            cause: record.blocks.iter().find_map(|block| self.landmarks.cause(record, block)),
            bytes: record.len,
            fpi_bytes: record.image_bytes(),
            fpi_count: record.blocks.iter().filter(|block| block.image.is_some()).count() as u8,
            block_count: record.blocks.len() as u8,
            detail_len: (text.len() - text_start) as u32,
        };
        if !self.wanted.row_per_block {
            return rows.push(whole);
        }
        rows.extend(record.blocks.iter().enumerate().map(|(index, block)| Row {
            block: Some(*block),
            cause: self.landmarks.cause(record, block),
            bytes: record.bytes_of_block(index),
            fpi_bytes: block.image_bytes(),
            fpi_count: block.image.is_some().into(),
            ..whole
        }));
    }
}

struct Append<'a, 'o> {
    batch: &'a mut Batch<Row>,
    /// The highest before the next part.
    time: Option<Timestamp>,
    offer: Offer<'o, Row>,
}

impl Fold<Part> for Append<'_, '_> {
    fn fold(&mut self, part: &mut Part) -> ControlFlow<()> {
        let earlier = self.time;
        self.time = earlier.max(part.time.take());
        let rows = part.batch.rows.iter().map(|row| Row { time: row.time.max(earlier), ..*row });
        self.batch.rows.extend(rows);
        self.batch.text.push_str(&part.batch.text);
        part.batch.clear();
        (self.offer)(self.batch)
    }
}
