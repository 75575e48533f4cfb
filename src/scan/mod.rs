//! The parallel, ordered pass over WAL that every view is built on.
//!
//! Workers decode runs of pages into *parts*, and the parts are folded in LSN order.
//! The result must not depend on where the runs were cut or on how many threads there are.

mod chunk;
mod extent;
pub mod ordered;
mod own;
mod problems;
mod rows;
mod stitch;
mod window;

use std::ops::ControlFlow;

use foldhash::HashSet;

use crate::report::Coverage;
use crate::source::{Content, Images, Wal};
use crate::wal::rmgr::xact;
use crate::wal::{Lsn, LsnRange, Record, Xid};
use extent::Extent;
pub use own::own_transactions;
pub use window::{Point, Window};

/// The half of an analysis that runs on the workers.
pub trait Collect: Sync {
    /// What a run of consecutive records boils down to. Parts are reused, so they may keep buffers.
    type Part: Default + Send;

    fn collect(&self, part: &mut Self::Part, record: &Record<'_>);
}

/// The half of an analysis that sees the parts in LSN order.
pub trait Fold<Part>: Send {
    /// Takes in `part` and leaves it empty. `Break` ends the scan.
    fn fold(&mut self, part: &mut Part) -> ControlFlow<()>;

    /// Some WAL was lost between the last part and the next.
    fn gap(&mut self) {}
}

/// What to read, and how.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub wal: &'a Wal,
    pub range: LsnRange,
    /// Count only these transactions and subtransactions; the rest is summed apart.
    pub only: Option<&'a HashSet<Xid>>,
    pub images: Images,
    pub jobs: usize,
    /// How much a worker reads at a time. It is rounded up to whole pages.
    pub chunk_len: u64,
    /// Told how far the scan has come, as bytes done and bytes in all.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl<'a> Scan<'a> {
    /// All of `wal`, on one thread.
    pub fn new(wal: &'a Wal) -> Scan<'a> {
        // A chunk fits in a core's own cache.
        let chunk_len = 512 << 10;
        Scan {
            wal,
            range: LsnRange::ALL,
            only: None,
            images: Images::None,
            jobs: 1,
            chunk_len,
            progress: None,
        }
    }

    /// The part of the range that the source holds.
    pub fn available(&self) -> LsnRange {
        let held = match &self.wal.content {
            Content::Rows(rows) => rows.extent(),
            Content::Segments(segments) => LsnRange {
                from: segments.first().map_or(Lsn(0), |first| first.start),
                to: segments
                    .last()
                    .map_or(Lsn(0), |last| last.start + self.wal.layout.segment_size),
            },
        };
        let from = held.from.max(self.range.from);
        LsnRange { from, to: held.to.min(self.range.to).max(from) }
    }

    /// About how much WAL there is to read: the available range without its missing segments.
    pub fn size(&self) -> u64 {
        let range = self.available();
        let held = match &self.wal.content {
            Content::Segments(segments) => segments.len() as u64 * self.wal.layout.segment_size,
            Content::Rows(_) => u64::MAX,
        };
        range.to.since(range.from).min(held)
    }

    /// Reads the range. Damage and gaps are no error: they are listed in the coverage.
    pub fn run<C: Collect>(
        &self,
        collector: &C,
        fold: &mut impl Fold<C::Part>,
    ) -> anyhow::Result<Coverage> {
        match &self.wal.content {
            Content::Segments(segments) => stitch::scan(self, segments, collector, fold),
            Content::Rows(source) => rows::scan(self, source.as_ref(), collector, fold),
        }
    }

    /// Hands `visit` what `pick` finds in each record, in LSN order, until it breaks.
    pub fn each<T: Send>(
        &self,
        pick: impl Fn(&Record<'_>) -> Option<T> + Sync,
        visit: impl FnMut(T) -> ControlFlow<()> + Send,
    ) -> anyhow::Result<Coverage> {
        self.run(&Pick(pick), &mut Visit(visit))
    }

    fn report_progress(&self, reached: Lsn) {
        if let Some(progress) = self.progress {
            let range = self.available();
            progress(reached.min(range.to).since(range.from), range.to.since(range.from));
        }
    }

    /// Adds `record` to `batch` if it is in the range; breaks once it is past it.
    #[inline(always)]
    fn offer<C: Collect>(
        &self,
        collector: &C,
        batch: &mut Batch<C::Part>,
        record: &Record<'_>,
    ) -> ControlFlow<()> {
        if record.end.0 - record.padding() > self.range.to.0 {
            return ControlFlow::Break(());
        }
        if record.lsn >= self.range.from {
            batch.extent.add(&self.wal.layout, record);
            let xid = || xact::ending(record).map_or(record.xid, |ending| ending.xid);
            match self.only {
                Some(only) if !only.contains(&xid()) => batch.extent.set_apart(record),
                _ => collector.collect(&mut batch.part, record),
            }
        }
        ControlFlow::Continue(())
    }
}

/// A part, and the stretch of WAL that it stands for.
#[derive(Default)]
struct Batch<Part> {
    part: Part,
    extent: Extent,
}

impl<Part> Batch<Part> {
    fn flush(
        &mut self,
        scan: &Scan<'_>,
        total: &mut Extent,
        fold: &mut impl Fold<Part>,
    ) -> ControlFlow<()> {
        if self.extent.is_empty() {
            return ControlFlow::Continue(());
        }
        total.append(&scan.wal.layout, std::mem::take(&mut self.extent));
        fold.fold(&mut self.part)
    }
}

struct Pick<F>(F);

impl<T: Send, F: Fn(&Record<'_>) -> Option<T> + Sync> Collect for Pick<F> {
    type Part = Vec<T>;

    #[inline]
    fn collect(&self, part: &mut Vec<T>, record: &Record<'_>) {
        part.extend(self.0(record));
    }
}

struct Visit<F>(F);

impl<T, F: FnMut(T) -> ControlFlow<()> + Send> Fold<Vec<T>> for Visit<F> {
    fn fold(&mut self, part: &mut Vec<T>) -> ControlFlow<()> {
        part.drain(..).try_for_each(&mut self.0)
    }
}
