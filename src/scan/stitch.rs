//! The fold's side: joins the chunks into one verified chain of records, and decides where WAL ends.
//!
//! One framer, fed every chunk in order, defines the result. A worker's run only spares it the
//! stretch that the worker has verified: it still checks the run's first back-link, and reads both ends.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering};

use super::chunk::{self, Chunk, Reader, Scratch};
use super::extent::Extent;
use super::problems::Problems;
use super::{Batch, Collect, Fold, Scan, ordered};
use crate::report::Coverage;
use crate::source::Segment;
use crate::wal::framing::{Fault, Framer, Sink};
use crate::wal::{Lsn, Record};

pub fn scan<C: Collect, F: Fold<C::Part>>(
    scan: &Scan<'_>,
    segments: &[Segment],
    collector: &C,
    fold: &mut F,
) -> anyhow::Result<Coverage> {
    let layout = scan.wal.layout;
    let first_page = layout.page_start(if scan.range.from == Lsn(0) {
        scan.available().from
    } else {
        scan.range.from
    });
    // Only the page after the window shows whether a record really goes on, or its length is damaged.
    let end_page = layout.page_start(scan.range.to + (2 * layout.page_size - 1));
    let mut stitcher = Stitcher {
        framer: Framer::new(layout),
        position: first_page,
        chain: Chain {
            scan,
            collector,
            fold,
            seam: Batch::default(),
            extent: Extent::default(),
            problems: Problems::new(scan, segments),
        },
    };
    let mut flow = stitcher.read(segments, first_page..end_page);
    if flow.is_continue() {
        flow = stitcher.framer.search_crossing(&mut stitcher.chain);
    }
    // Only valid WAL further on tells damage inside the window from the end of WAL.
    if flow.is_continue() && stitcher.chain.problems.is_in_doubt() {
        flow = stitcher.read(segments, end_page..Lsn::MAX);
    }
    let Chain { extent, mut problems, .. } = stitcher.chain;
    if flow.is_continue() {
        problems.source_ends(stitcher.position);
    }
    let (problems, notes) = problems.finish()?;
    Ok(extent.into_coverage(scan.wal, problems, notes))
}

struct Stitcher<'a, C: Collect, F> {
    framer: Framer,
    /// Where the next chunk should start.
    position: Lsn,
    chain: Chain<'a, C, F>,
}

impl<C: Collect, F: Fold<C::Part>> Stitcher<'_, C, F> {
    fn read(&mut self, segments: &[Segment], pages: Range<Lsn>) -> ControlFlow<()> {
        let scan = self.chain.scan;
        let padding_until = AtomicU64::new(0);
        let reader = Reader {
            scan,
            segments,
            collector: self.chain.collector,
            padding_until: &padding_until,
        };
        let mut flow = ControlFlow::Continue(());
        ordered::run(
            scan.jobs,
            chunk::tasks(scan, segments, pages),
            || Scratch::new(scan),
            |scratch, task, outlet| reader.read(scratch, task, outlet),
            |chunk| {
                flow = self.take(&segments[chunk.segment], chunk);
                padding_until.store(self.framer.padding_until().0, Ordering::Relaxed);
                scan.report_progress(self.position);
                flow
            },
        );
        flow
    }

    fn take(&mut self, segment: &Segment, chunk: &mut Chunk<C::Part>) -> ControlFlow<()> {
        let shortfall = chunk.shortfall.take();
        if chunk.start < self.position {
            // An earlier piece of this segment has already failed.
            chunk.batch = Batch::default();
            return ControlFlow::Continue(());
        }
        if chunk.start > self.position {
            self.chain.problems.missing(self.position..chunk.start);
            self.framer.interrupt();
        }
        self.join(chunk)?;
        self.position = chunk.end;
        if let Some(shortfall) = shortfall {
            self.position = segment.start + self.chain.scan.wal.layout.segment_size;
            let loses_wal =
                chunk.end < self.position && self.framer.padding_until() < self.position;
            self.chain.problems.cut_short(segment, chunk.end, shortfall, loses_wal);
            if loses_wal {
                self.framer.interrupt();
            }
        }
        ControlFlow::Continue(())
    }

    fn join(&mut self, chunk: &mut Chunk<C::Part>) -> ControlFlow<()> {
        let Stitcher { framer, chain, .. } = self;
        framer.feed(chunk.start, &chunk.head, chain)?;
        let Some(run) = chunk.run else { return ControlFlow::Continue(()) };
        if run.first < framer.padding_until() {
            chunk.batch = Batch::default();
            return ControlFlow::Continue(());
        }
        framer.check_link(run.first, run.first_prev, chain)?;
        chain.resume_at(run.first, run.first_prev)?;
        chunk.batch.flush(chain.scan, &mut chain.extent, chain.fold)?;
        framer.follow(run.last);
        framer.feed(run.last.end, &chunk.tail, chain)
    }
}

/// Receives what the stitcher's own framer finds: the records at seams and around damage.
struct Chain<'a, C: Collect, F> {
    scan: &'a Scan<'a>,
    collector: &'a C,
    fold: &'a mut F,
    seam: Batch<C::Part>,
    extent: Extent,
    problems: Problems<'a>,
}

impl<C: Collect, F: Fold<C::Part>> Chain<'_, C, F> {
    /// A valid record starts at `lsn`.
    fn resume_at(&mut self, lsn: Lsn, prev: Lsn) -> ControlFlow<()> {
        if self.problems.record_found(lsn, prev)? {
            self.fold.gap();
        }
        ControlFlow::Continue(())
    }
}

impl<C: Collect, F: Fold<C::Part>> Sink for Chain<'_, C, F> {
    fn record(&mut self, record: &Record<'_>) -> ControlFlow<()> {
        self.resume_at(record.lsn, record.prev)?;
        self.scan.offer(self.collector, &mut self.seam, record)?;
        self.seam.flush(self.scan, &mut self.extent, self.fold)
    }

    fn fault(&mut self, at: Lsn, fault: Fault) -> ControlFlow<()> {
        self.problems.fault(at, fault)
    }
}
