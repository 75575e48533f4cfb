//! Redo points and backups, for views that label each record as it comes. Both may be named only later.

use std::ops::{ControlFlow, Range};

use crate::scan::Scan;
use crate::source::Images;
use crate::wal::image::Cause;
use crate::wal::rmgr::xlog::{self, Control};
use crate::wal::{Block, Lsn, Record};

#[derive(Debug, Clone, Default)]
pub struct Landmarks {
    redo_points: Vec<Lsn>,
    /// Disjoint, in order.
    backups: Vec<Range<Lsn>>,
}

impl Landmarks {
    pub fn find(scan: &Scan<'_>) -> anyhow::Result<Landmarks> {
        let mut found = Landmarks::default();
        Scan { only: None, images: Images::None, ..*scan }.each(
            |record| xlog::parse(record).map(|control| (record.lsn, control)),
            |(lsn, control)| {
                found.add(lsn, control);
                ControlFlow::Continue(())
            },
        )?;
        Ok(found)
    }

    pub fn add(&mut self, lsn: Lsn, control: Control) {
        match control {
            Control::Redo { .. } => self.add_redo_point(lsn),
            Control::Checkpoint(checkpoint) => self.add_redo_point(checkpoint.redo),
            Control::BackupEnd { mut start } => {
                while let Some(overlapped) = self.backups.pop_if(|earlier| earlier.end >= start) {
                    start = start.min(overlapped.start);
                }
                self.backups.push(start..lsn);
            }
            _ => {}
        }
    }

    fn add_redo_point(&mut self, redo: Lsn) {
        if self.redo_points.last() < Some(&redo) {
            self.redo_points.push(redo);
        }
    }

    pub fn has_backup(&self) -> bool {
        !self.backups.is_empty()
    }

    /// The redo point of the cycle that holds `lsn`, if the window shows it.
    #[inline]
    pub fn redo_point(&self, lsn: Lsn) -> Option<Lsn> {
        self.redo_points[..self.redo_points.partition_point(|&redo| redo <= lsn)].last().copied()
    }

    /// Why `block` has an image.
    #[inline]
    pub fn cause(&self, record: &Record<'_>, block: &Block) -> Option<Cause> {
        let cause = Cause::of(record, block)?;
        let backup =
            self.backups.get(self.backups.partition_point(|backup| backup.end <= record.lsn));
        Some(if backup.is_some_and(|backup| backup.start <= record.lsn) {
            cause.during_backup()
        } else {
            cause
        })
    }
}
