//! The `walinspect` route: records that the server has decoded, turned back into [`Record`]s.
//!
//! [`Record`]: crate::wal::Record

mod batch;
pub mod blocks;
pub mod description;
mod fetch;
mod layouts;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use anyhow::{Result, ensure};

use self::batch::{Batch, Kinds};
use self::fetch::{Cursor, Fetched, Queries};
use super::Link;
use crate::pg;
use crate::source::{Images, Row, Rows, lock};
use crate::wal::{Lsn, LsnRange};

/// The memory for records that are copied while a window is watched. Images get the first half.
const KEEP_LIMIT: usize = 512 << 20;

pub struct Inspector {
    link: Arc<Link>,
    queries: Queries,
    kinds: Kinds,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    from: Lsn,
    batches: Vec<Batch>,
    bytes: usize,
}

impl Kept {
    fn end(&self) -> Option<Lsn> {
        self.batches.last().and_then(Batch::end)
    }
}

impl Inspector {
    pub(super) fn open(link: Arc<Link>, schema: &str, reads_images: bool) -> Result<Inspector> {
        let (queries, kinds) = (Queries::new(schema, reads_images), Kinds::of(&link)?);
        Ok(Inspector { link, queries, kinds, kept: Mutex::default() })
    }

    pub(super) fn has_segment(&self, start: Lsn) -> Result<bool> {
        self.queries.has_segment(&self.link, start)
    }

    pub(super) fn rows(self: &Arc<Self>, extent: LsnRange) -> Box<dyn Rows> {
        Box::new(Extent { inspector: self.clone(), extent })
    }

    pub(super) fn keep(&self, range: LsnRange, with_images: bool, stop: &AtomicBool) -> Result<()> {
        let mut kept = lock(&self.kept);
        if kept.from != range.from {
            *kept = Kept { from: range.from, ..Kept::default() };
        }
        let with_images = with_images && kept.bytes < KEEP_LIMIT / 2;
        let mut cursor = self.cursor(range, kept.end(), with_images);
        while kept.bytes < KEEP_LIMIT && !stop.load(Ordering::Relaxed) {
            let Some(fetched) = cursor.next() else { return Ok(()) };
            let Fetched::Rows { records, blocks } = fetched else {
                anyhow::bail!("some WAL was not read")
            };
            let batch = self.parse(&records, &blocks)?;
            kept.bytes += batch.memory();
            kept.batches.push(batch);
        }
        ensure!(kept.bytes < KEEP_LIMIT, "the window is too large to keep in memory");
        Ok(())
    }

    fn parse(&self, records: &[pg::Row], blocks: &[pg::Row]) -> Result<Batch> {
        Batch::parse(records, blocks, &self.kinds, self.link.layout.version)
    }

    fn add_sample(&self, batch: &mut Batch, range: LsnRange, one_in: u64) -> Result<()> {
        let blocks = self.queries.blocks_of(&self.link, &batch.sampled(range, one_in));
        blocks.iter().try_for_each(|row| batch.add_block_contents(row))
    }

    fn cursor(&self, range: LsnRange, resume: Option<Lsn>, with_images: bool) -> Cursor<'_> {
        Cursor::new(&self.link, &self.queries, range, resume, with_images)
    }
}

struct Extent {
    inspector: Arc<Inspector>,
    extent: LsnRange,
}

impl Rows for Extent {
    fn extent(&self) -> LsnRange {
        self.extent
    }

    fn read(
        &self,
        range: LsnRange,
        images: Images,
        sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        let inspector = &*self.inspector;
        let (wanted, held) = (range.from, self.extent);
        if wanted < held.from
            && sink(Row::Problem(fetch::recycled(wanted, held.from.min(range.to)))).is_break()
        {
            return Ok(());
        }
        let range = LsnRange { from: wanted.max(held.from), to: range.to.min(held.to) };
        let replay = |batch: &mut Batch, sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>| {
            if let Images::Sample(one_in) = images {
                inspector.add_sample(batch, range, one_in)?;
            }
            anyhow::Ok(batch.replay(range, sink))
        };
        let mut kept = lock(&inspector.kept);
        let resume = kept.end().filter(|end| (kept.from..*end).contains(&range.from));
        for batch in kept.batches.iter_mut().filter(|_| resume.is_some()) {
            if replay(batch, sink)?.is_break() {
                return Ok(());
            }
        }
        drop(kept);

        // The server decodes the next rows while this thread parses and analyses the last.
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(1);
            let mut cursor = inspector.cursor(range, resume, images == Images::All);
            scope.spawn(move || cursor.try_for_each(|fetched| sender.send(fetched).ok()));
            for fetched in receiver {
                let flow = match fetched {
                    Fetched::Problem(problem) => sink(Row::Problem(problem)),
                    Fetched::Rows { records, blocks } => {
                        replay(&mut inspector.parse(&records, &blocks)?, sink)?
                    }
                };
                if flow.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }
}
