//! pg_walinspect's rows, parsed into a compact form that can be replayed as records.

use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::{blocks, description};
use crate::pg::{self, lsn_at, query, text_at, xid_at};
use crate::source::Row;
use crate::source::live::Link;
use crate::wal::{
    BLOCK_SIZE, Block, ImageContent, Kind, Lsn, LsnRange, Record, Rmgr, Version, Xid, sample,
};

/// The columns of queries/walinspect_records.sql.
pub mod column {
    pub const START: usize = 0;
    pub const END: usize = 1;
    pub const PREV: usize = 2;
    pub const XID: usize = 3;
    pub const RMGR: usize = 4;
    pub const TYPE: usize = 5;
    pub const LEN: usize = 6;
    pub const MAIN_LEN: usize = 7;
    pub const DESCRIPTION: usize = 8;
    pub const BLOCKS: usize = 9;
}

const CHECKS_CONSISTENCY: u8 = 0x02;

/// Record types by the names that the server prints.
pub struct Kinds(HashMap<String, (Rmgr, HashMap<String, Kind>)>);

impl Kinds {
    pub fn of(link: &Link) -> Result<Kinds> {
        let version = link.layout.version;
        let manager = |row: &pg::Row| {
            let rmgr = Rmgr(row.try_get::<_, i32>("rm_id")? as u8);
            // In reverse, so that the lowest of the opcodes that share a name wins.
            let kinds = (0..16).rev().map(|opcode| Kind::new(rmgr, opcode << 4));
            let mut names: HashMap<_, _> =
                kinds.map(|kind| (kind.opcode_name(version), kind)).collect();
            if rmgr == Rmgr::NEON {
                for (opcode, name) in
                    (0..).zip(["INSERT", "DELETE", "UPDATE", "HOT_UPDATE", "LOCK", "MULTI_INSERT"])
                {
                    names.insert(name.to_owned(), Kind::new(rmgr, opcode << 4));
                    names.insert(format!("{name}+INIT"), Kind::new(rmgr, opcode << 4 | 0x80));
                }
            }
            anyhow::Ok((row.try_get("rm_name")?, (rmgr, names)))
        };
        link.query(query!("resource_managers"), &[])?
            .iter()
            .map(manager)
            .collect::<Result<_>>()
            .map(Kinds)
    }

    /// An extension names its own types, and the rows do not give their opcodes.
    fn find(&self, rmgr: &str, name: &str) -> Option<Kind> {
        let (rmgr, names) = self.0.get(rmgr)?;
        names.get(name).copied().or((*rmgr >= Rmgr::FIRST_CUSTOM).then(|| Kind::new(*rmgr, 0)))
    }
}

pub struct Batch {
    version: Version,
    heads: Vec<Head>,
    blocks: Vec<Block>,
    mains: Vec<u8>,
    pages: Vec<u8>,
}

struct Head {
    lsn: Lsn,
    end: Lsn,
    prev: Lsn,
    len: u32,
    main_len: u32,
    xid: Xid,
    kind: Kind,
    info: u8,
    blocks: Range<u32>,
    main: Range<u32>,
}

impl Batch {
    pub fn parse(
        records: &[pg::Row],
        blocks: &[pg::Row],
        kinds: &Kinds,
        version: Version,
    ) -> Result<Batch> {
        let mut batch = Batch {
            version,
            heads: Vec::with_capacity(records.len()),
            blocks: Vec::with_capacity(records.len()),
            mains: Vec::new(),
            pages: Vec::new(),
        };
        for row in records {
            batch.add_record(row, kinds)?;
        }
        for row in blocks {
            batch.add_block_contents(row)?;
        }
        Ok(batch)
    }

    fn add_record(&mut self, row: &pg::Row, kinds: &Kinds) -> Result<()> {
        let text = |column| row.try_get::<_, Option<&str>>(column).map(Option::unwrap_or_default);
        let number = |column| row.try_get(column).map(i32::cast_unsigned);
        let (lsn, xid) = (lsn_at(row, column::START)?, xid_at(row, column::XID)?);
        let (len, main_len) = (number(column::LEN)?, number(column::MAIN_LEN)?);
        let (rmgr, name) = (text(column::RMGR)?, text(column::TYPE)?);
        let unknown = |what| {
            format!(
                "pg_walinspect gave {what} that waltax does not know, {rmgr}/{name} at {lsn}; use --via files"
            )
        };
        let kind = kinds.find(rmgr, name).with_context(|| unknown("a record type"))?;

        let (first_block, main_start) = (self.blocks.len(), self.mains.len());
        blocks::parse(text(column::BLOCKS)?, &mut self.blocks)
            .with_context(|| unknown("a block reference"))?;
        let own_blocks = &mut self.blocks[first_block..];
        let described = &text_at(row, column::DESCRIPTION)?;
        blocks::infer(kind, len, main_len, described, own_blocks);
        let mut info = kind.opcode()
            | description::rebuild(self.version, kind, xid, described, &mut self.mains);
        if own_blocks.iter().any(|block| block.image.is_some_and(|image| !image.apply)) {
            info |= CHECKS_CONSISTENCY;
        }

        self.heads.push(Head {
            lsn,
            end: lsn_at(row, column::END)?,
            prev: lsn_at(row, column::PREV)?,
            len,
            main_len,
            xid,
            kind,
            info,
            blocks: first_block as u32..self.blocks.len() as u32,
            main: main_start as u32..self.mains.len() as u32,
        });
        Ok(())
    }

    /// Takes a row of queries/walinspect_blocks.sql.
    pub fn add_block_contents(&mut self, row: &pg::Row) -> Result<()> {
        let (lsn, id): (Lsn, i16) = (lsn_at(row, 0)?, row.try_get(1)?);
        let head = self
            .heads
            .binary_search_by_key(&lsn, |head| head.lsn)
            .ok()
            .map(|index| &self.heads[index]);
        let block = head
            .and_then(|head| {
                self.blocks[widen(&head.blocks)].iter_mut().find(|block| i16::from(block.id) == id)
            })
            .with_context(|| {
                format!("pg_walinspect gave a block at {lsn} that its record lacks")
            })?;
        block.data_len = row.try_get::<_, i32>(2)? as u16;
        let page = row.try_get::<_, Option<&[u8]>>(3)?.filter(|page| page.len() == BLOCK_SIZE);
        if let Some((image, page)) = block.image.as_mut().zip(page) {
            image.content = ImageContent::Restored(self.pages.len() as u32);
            self.pages.extend_from_slice(page);
        }
        Ok(())
    }

    /// The records in `range` that have an image of the sample, and lack its contents.
    pub fn sampled(&self, range: LsnRange, one_in: u64) -> Vec<LsnRange> {
        let is_wanted = |head: &&Head| {
            self.blocks[widen(&head.blocks)].iter().any(|block| {
                block.image.is_some_and(|image| image.content == ImageContent::Absent)
                    && sample::holds_image(one_in, head.lsn, block)
            })
        };
        let wanted = self.inside(range).filter(is_wanted);
        wanted.map(|head| LsnRange { from: head.lsn, to: head.end }).collect()
    }

    fn inside(&self, range: LsnRange) -> impl Iterator<Item = &Head> {
        self.heads.iter().filter(move |head| (range.from..range.to).contains(&head.lsn))
    }

    pub fn end(&self) -> Option<Lsn> {
        self.heads.last().map(|head| head.end)
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.heads[..])
            + size_of_val(&self.blocks[..])
            + self.mains.len()
            + self.pages.len()
    }

    /// Hands on the records that start in `range`. The scan decides whether the last one ends in it.
    pub fn replay(
        &self,
        range: LsnRange,
        sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.inside(range).try_for_each(|head| {
            sink(Row::Record(&Record {
                version: self.version,
                lsn: head.lsn,
                end: head.end,
                prev: head.prev,
                len: head.len,
                xid: head.xid,
                top_xid: 0,
                kind: head.kind,
                info: head.info,
                blocks: &self.blocks[widen(&head.blocks)],
                main_len: head.main_len,
                main: &self.mains[widen(&head.main)],
                payload: &self.pages,
            }))
        })
    }
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
