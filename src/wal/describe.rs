//! A record's fields in words, named as pg_waldump names them. Row data is never shown.

use std::fmt::{Display, NumBuffer, Write};

use super::Record;
use super::fields::Fields;
use super::rmgr::heap::{self, Row, RowOp};
use super::rmgr::storage::{self, FileChange};
use super::rmgr::xact;
use super::rmgr::xlog::{self, Control};
use super::{Kind, Rmgr};

/// Appends the detail of `record`, such as `xmax: 767, off: 1, infobits: [LOCK_ONLY, EXCL_LOCK]`.
pub fn describe(record: &Record<'_>, out: &mut String) {
    let mut detail = Detail { start: out.len(), out };
    match record.kind.rmgr() {
        Rmgr::BTREE => detail.btree(record),
        Rmgr::TRANSACTION => detail.transaction(record),
        Rmgr::XLOG => detail.control(record),
        Rmgr::STORAGE | Rmgr::DATABASE => detail.file(record),
        _ => match heap::parse(record) {
            Some(row) => detail.row(&row),
            None => detail.heap_upkeep(record),
        },
    }
}

/// A number in the main data: its name, offset and width.
type Field = (&'static str, usize, usize);

struct Detail<'a> {
    out: &'a mut String,
    start: usize,
}

impl Detail<'_> {
    fn name(&mut self, name: &str) {
        if self.out.len() > self.start {
            self.out.push_str(", ");
        }
        self.out.push_str(name);
        self.out.push_str(": ");
    }

    fn number(&mut self, name: &str, number: impl Into<u32>) {
        self.name(name);
        self.out.push_str(number.into().format_into(&mut NumBuffer::new()));
    }

    fn text(&mut self, name: &str, value: impl Display) {
        self.name(name);
        // Writing to a string cannot fail.
        let _ = write!(self.out, "{value}");
    }

    fn list(&mut self, name: &str, items: impl Iterator<Item = impl Display>) {
        self.name(name);
        self.out.push('[');
        for (index, item) in items.enumerate() {
            let _ = write!(self.out, "{}{item}", if index > 0 { ", " } else { "" });
        }
        self.out.push(']');
    }

    fn numbers(&mut self, main: &[u8], fields: &[Field]) {
        for &(name, offset, width) in fields {
            let value = match width {
                1 => main.u8_at(offset).map(u32::from),
                2 => main.u16_at(offset).map(u32::from),
                _ => main.u32_at(offset),
            };
            value.into_iter().for_each(|value| self.number(name, value));
        }
    }

    fn row(&mut self, row: &Row) {
        match row.op {
            RowOp::Insert => self.number("off", row.offset),
            RowOp::MultiInsert => self.number("ntuples", row.count),
            RowOp::Update | RowOp::HotUpdate => {
                self.number("old_xmax", row.xmax);
                self.number("old_off", row.offset);
                self.list("old_infobits", row.infobits.names());
                self.number("new_xmax", row.new_xmax);
                self.number("new_off", row.new_offset);
            }
            RowOp::Delete | RowOp::Lock | RowOp::LockUpdated => {
                self.number("xmax", row.xmax);
                self.number("off", row.offset);
                self.list("infobits", row.infobits.names());
            }
        }
        self.name("flags");
        self.out.push_str("0x");
        self.out.extend(
            [row.flags >> 4, row.flags & 15]
                .map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])),
        );
    }

    fn heap_upkeep(&mut self, record: &Record<'_>) {
        let fields: &[Field] =
            match (record.kind.rmgr(), record.kind.opcode(), record.version.major()) {
                (Rmgr::HEAP, 0x50 | 0x70, _) => &[("off", 0, 2)],
                (Rmgr::HEAP, 0x30, _) => &[("nrelids", 4, 4)],
                (Rmgr::HEAP2, 0x40, _) => &[("snapshotConflictHorizon", 0, 4), ("flags", 4, 1)],
                (Rmgr::HEAP2, 0x10..=0x30, 17..) => {
                    &[("flags", 1, 1), ("snapshotConflictHorizon", 2, 4)]
                }
                (Rmgr::HEAP2, 0x10, _) => {
                    &[("snapshotConflictHorizon", 0, 4), ("nredirected", 4, 2), ("ndead", 6, 2)]
                }
                (Rmgr::HEAP2, 0x20, 14..) => &[("nunused", 0, 2)],
                (Rmgr::HEAP2, 0x30, 16) => &[("nplans", 4, 2)],
                (Rmgr::HEAP2, 0x20, 13) | (Rmgr::HEAP2, 0x30, 14 | 15) => &[("ntuples", 4, 2)],
                _ => &[],
            };
        self.numbers(record.main, fields);
    }

    fn btree(&mut self, record: &Record<'_>) {
        let fields: &[Field] = match record.kind.opcode() {
            0x00..=0x20 | 0x50 => &[("off", 0, 2)],
            0x30 | 0x40 => &[
                ("level", 0, 4),
                ("firstrightoff", 4, 2),
                ("newitemoff", 6, 2),
                ("postingoff", 8, 2),
            ],
            0x60 => &[("nintervals", 0, 2)],
            0x70 if record.version.major() == 13 => &[("ndeleted", 4, 4)],
            0x70 => &[("ndeleted", 4, 2), ("nupdated", 6, 2)],
            0x80 | 0x90 => &[("left", 0, 4), ("right", 4, 4)],
            0xA0 => &[("level", 4, 4)],
            0xB0 => &[("leaf", 4, 4), ("left", 8, 4), ("right", 12, 4), ("topparent", 16, 4)],
            0xC0 => &[("ndeleted", 0, 2), ("nupdated", 2, 2)],
            _ => &[],
        };
        self.numbers(record.main, fields);
    }

    fn transaction(&mut self, record: &Record<'_>) {
        xact::time(record).into_iter().for_each(|time| self.text("time", time));
        if let Some(ending) = xact::ending(record) {
            if matches!(record.kind, Kind::COMMIT_PREPARED | Kind::ABORT_PREPARED) {
                self.number("xid", ending.xid);
            }
            if ending.subxids.iter().len() > 0 {
                self.list("subxacts", ending.subxids.iter());
            }
            if ending.dropped_files().next().is_some() {
                self.list("rels", ending.dropped_files());
            }
        } else if let Some((top, children)) = xact::assignment(record) {
            self.number("xtop", top);
            self.list("subxacts", children.iter());
        }
    }

    fn control(&mut self, record: &Record<'_>) {
        let wal_level = match xlog::parse(record) {
            Some(Control::Redo { wal_level }) => wal_level,
            Some(Control::Checkpoint(checkpoint)) => {
                self.text("redo", checkpoint.redo);
                self.number("tli", checkpoint.timeline);
                self.text("fpw", checkpoint.full_page_writes);
                checkpoint.started.into_iter().for_each(|time| self.text("started", time));
                checkpoint.wal_level
            }
            Some(Control::Parameters { wal_level, wal_log_hints }) => {
                self.text("wal_log_hints", wal_log_hints);
                wal_level
            }
            Some(Control::FullPageWrites(on)) => return self.text("full_page_writes", on),
            Some(Control::BackupEnd { start }) => return self.text("start", start),
            Some(Control::Overwrite { abandoned }) => return self.text("lsn", abandoned),
            Some(Control::EndOfRecovery { timeline }) => return self.number("tli", timeline),
            None => None,
        };
        wal_level.into_iter().for_each(|level| self.text("wal_level", level.name()));
    }

    fn file(&mut self, record: &Record<'_>) {
        match storage::parse(record) {
            Some(FileChange::Create(locator)) => self.text("rel", locator),
            Some(FileChange::Truncate(truncation)) => {
                self.text("rel", truncation.locator);
                self.number("blocks", truncation.blocks);
            }
            Some(FileChange::CreateDatabase(database) | FileChange::DropDatabase(database)) => {
                self.number("database", database)
            }
            None => {}
        }
    }
}
