//! The workers' side: read a chunk of a segment and decode the records that lie wholly inside it.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering};

use super::ordered::Outlet;
use super::{Batch, Collect, Scan};
use crate::source::Segment;
use crate::wal::framing::{Fault, Framer, Link, Sink};
use crate::wal::stretch::{Stretch, Taken};
use crate::wal::{Lsn, Record};

/// Chunks that one worker reads for each time that it opens a seekable segment.
const CHUNKS_PER_TASK: u64 = 4;
/// Chunks that may wait for their turn.
const BACKLOG: usize = 8;
/// A streamed segment is one task, and one of the usual size fits.
const STREAMED_BACKLOG: usize = 32;
const CACHE_LINE: usize = 64;

/// Bytes of one segment for one worker to read.
pub struct Task {
    segment: usize,
    offsets: Range<u64>,
    seekable: bool,
}

/// The tasks that cover `pages`.
pub fn tasks<'a>(
    scan: &Scan<'_>,
    segments: &'a [Segment],
    pages: Range<Lsn>,
) -> impl Iterator<Item = Task> + Send + 'a {
    let (size, piece) = (scan.wal.layout.segment_size, chunk_len(scan) * CHUNKS_PER_TASK);
    let first = segments.partition_point(|segment| segment.start + size <= pages.start);
    let last = segments.partition_point(|segment| segment.start < pages.end);
    (first..last).flat_map(move |index| {
        let segment = &segments[index];
        let (from, to) =
            (pages.start.since(segment.start), pages.end.since(segment.start).min(size));
        let seekable = segment.bytes.is_seekable();
        let step = if seekable { piece } else { size };
        (from..to).step_by(step as usize).map(move |at| Task {
            segment: index,
            offsets: at..to.min(at + step),
            seekable,
        })
    })
}

fn chunk_len(scan: &Scan<'_>) -> u64 {
    scan.chunk_len.max(1).next_multiple_of(scan.wal.layout.page_size)
}

/// What a worker made of some pages without knowing what came before, and the bytes that it left.
#[derive(Default)]
pub struct Chunk<Part> {
    pub segment: usize,
    pub start: Lsn,
    pub end: Lsn,
    /// The bytes before `run`; with no run, all of them, unless they are switch padding that was not read.
    pub head: Vec<u8>,
    pub run: Option<Run>,
    /// The records of `run`.
    pub batch: Batch<Part>,
    /// The bytes after `run`.
    pub tail: Vec<u8>,
    /// Why the segment gave no more than this.
    pub shortfall: Option<Shortfall>,
}

/// A worker's own memory, which stays in its cache.
pub struct Scratch {
    framer: Framer,
    buffer: Vec<u8>,
}

impl Scratch {
    pub fn new(scan: &Scan<'_>) -> Scratch {
        let buffer = vec![0; chunk_len(scan) as usize + CACHE_LINE];
        Scratch { framer: Framer::new(scan.wal.layout), buffer }
    }
}

/// The kernel copies a tenth faster to the start of a cache line.
fn aligned(buffer: &mut [u8], len: u64) -> &mut [u8] {
    let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
    &mut buffer[start..][..len as usize]
}

/// Returns how much of `buffer` it filled, and why not all.
fn fill(reader: &mut dyn Read, buffer: &mut [u8]) -> (usize, Option<Shortfall>) {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => return (filled, Some(Shortfall::EndOfFile)),
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(Shortfall::Failed(error))),
        }
    }
    (filled, None)
}

pub enum Shortfall {
    EndOfFile,
    Failed(io::Error),
}

/// Consecutive records, each verified against the one before. Only the first one's link is unchecked.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: Lsn,
    pub first_prev: Lsn,
    pub last: Link,
}

pub struct Reader<'a, C> {
    pub scan: &'a Scan<'a>,
    pub segments: &'a [Segment],
    pub collector: &'a C,
    /// Set by the fold: WAL before this LSN that is still to be read is switch padding.
    pub padding_until: &'a AtomicU64,
}

impl<C: Collect> Reader<'_, C> {
    pub fn read(
        &self,
        scratch: &mut Scratch,
        task: Task,
        outlet: &mut Outlet<'_, '_, Chunk<C::Part>>,
    ) -> ControlFlow<()> {
        let segment = &self.segments[task.segment];
        let Range { start: mut offset, end } = task.offsets;
        let backlog = if task.seekable { BACKLOG } else { STREAMED_BACKLOG };
        let mut reader = None;
        while offset < end {
            offset = outlet.emit(backlog, |chunk| {
                (chunk.segment, chunk.start, chunk.run) =
                    (task.segment, segment.start + offset, None);
                chunk.head.clear();
                chunk.tail.clear();
                if task.seekable && self.is_padding(segment, chunk.start) {
                    chunk.end = segment.start + end;
                    return end;
                }
                let buffer = aligned(&mut scratch.buffer, chunk_len(self.scan).min(end - offset));
                let filled;
                (filled, chunk.shortfall) = match reader
                    .take()
                    .map_or_else(|| segment.bytes.open(offset, end - offset), Ok)
                {
                    Ok(open) => fill(reader.insert(open), buffer),
                    Err(error) => (0, Some(Shortfall::Failed(error))),
                };
                self.decode(&mut scratch.framer, &buffer[..filled], chunk);
                let reached = offset + filled as u64;
                if let Some(stream) = reader
                    .as_mut()
                    .filter(|_| !task.seekable && reached == self.scan.wal.layout.segment_size)
                {
                    chunk.shortfall = expect_end(stream).err().map(Shortfall::Failed);
                }
                if chunk.shortfall.is_some() { end } else { reached }
            })?;
        }
        ControlFlow::Continue(())
    }

    /// Padding need not be read, provided that the file is as long as it should be.
    fn is_padding(&self, segment: &Segment, at: Lsn) -> bool {
        let last_byte =
            || segment.bytes.open(self.scan.wal.layout.segment_size - 1, 1)?.read_exact(&mut [0]);
        at.0 < self.padding_until.load(Ordering::Relaxed) && last_byte().is_ok()
    }

    fn decode(&self, framer: &mut Framer, bytes: &[u8], chunk: &mut Chunk<C::Part>) {
        framer.restart();
        let mut sink = RunSink {
            scan: self.scan,
            collector: self.collector,
            batch: &mut chunk.batch,
            first: None,
        };
        // Whatever stops the run is met again, and dealt with, by the fold.
        let _ = framer.feed(chunk.start, bytes, &mut sink);
        chunk.run =
            sink.first.map(|(first, first_prev)| Run { first, first_prev, last: framer.last() });
        chunk.end = chunk.start + bytes.len() as u64;
        let (from, to) = chunk
            .run
            .map_or((chunk.end, chunk.end), |run| (run.first, run.last.end.min(chunk.end)));
        chunk.head.extend_from_slice(&bytes[..from.since(chunk.start) as usize]);
        chunk.tail.extend_from_slice(&bytes[to.since(chunk.start) as usize..]);
    }
}

/// Reading on makes a decompressor verify its trailer.
fn expect_end(stream: &mut dyn Read) -> io::Result<()> {
    match stream.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(io::Error::other(
            "it holds more than one segment's worth of bytes; the rest was not read",
        )),
    }
}

struct RunSink<'a, C: Collect> {
    scan: &'a Scan<'a>,
    collector: &'a C,
    batch: &'a mut Batch<C::Part>,
    /// The first record's start and back-link.
    first: Option<(Lsn, Lsn)>,
}

impl<C: Collect> Sink for RunSink<'_, C> {
    fn record(&mut self, record: &Record<'_>) -> ControlFlow<()> {
        self.scan.offer(self.collector, self.batch, record)?;
        self.first.get_or_insert((record.lsn, record.prev));
        ControlFlow::Continue(())
    }

    fn stretch(&mut self, stretch: Stretch<'_>) -> Option<Taken> {
        let (wanted, offered) = (self.scan.range, stretch.range());
        if self.scan.only.is_some() || offered.from < wanted.from || offered.to > wanted.to {
            return None;
        }
        let (collector, part) = (self.collector, &mut self.batch.part);
        let taken = stretch.for_each(
            #[inline(always)]
            move |record| collector.collect(part, record),
        )?;
        self.batch.extent.add_taken(&self.scan.wal.layout, taken);
        Some(taken)
    }

    fn fault(&mut self, _: Lsn, _: Fault) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}
