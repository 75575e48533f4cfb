//! The same scan over records that a server has decoded.

use std::ops::ControlFlow;

use super::extent::Extent;
use super::{Batch, Collect, Fold, Scan};
use crate::report::Coverage;
use crate::source::{Row, Rows};
use crate::wal::{Kind, Lsn, LsnRange, RECORD_HEADER_LEN, Record};

pub fn scan<C: Collect>(
    scan: &Scan<'_>,
    source: &dyn Rows,
    collector: &C,
    fold: &mut impl Fold<C::Part>,
) -> anyhow::Result<Coverage> {
    let (mut batch, mut extent, mut problems) = (Batch::default(), Extent::default(), Vec::new());
    let mut flush_at = Lsn(0);
    let range = LsnRange {
        from: if scan.range.from == Lsn(0) { scan.available().from } else { scan.range.from },
        to: scan.available().to.min(scan.range.to),
    };
    source.read(range, scan.images, &mut |row| match row {
        Row::Record(record) => {
            scan.offer(collector, &mut batch, &Record { end: own_end(scan, record), ..*record })?;
            if record.end < flush_at {
                return ControlFlow::Continue(());
            }
            flush_at = record.end + scan.chunk_len;
            scan.report_progress(record.end);
            batch.flush(scan, &mut extent, fold)
        }
        Row::Problem(problem) => {
            problems.push(problem);
            batch.flush(scan, &mut extent, fold)?;
            fold.gap();
            ControlFlow::Continue(())
        }
    })?;
    let _ = batch.flush(scan, &mut extent, fold);
    Ok(extent.into_coverage(scan.wal, problems, Vec::new()))
}

/// A server counts the padding after a switch as part of the record.
fn own_end(scan: &Scan<'_>, record: &Record<'_>) -> Lsn {
    if record.kind != Kind::SWITCH {
        return record.end;
    }
    let end = record.lsn + RECORD_HEADER_LEN as u64;
    end + scan.wal.layout.header_bytes(record.lsn, end)
}
