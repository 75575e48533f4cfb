//! Where WAL comes from.

pub mod archive;
pub mod live;

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::report::Problem;
use crate::wal::{Layout, Lsn, LsnRange, Record};

/// The WAL of one cluster, ready to be scanned any number of times.
pub struct Wal {
    pub layout: Layout,
    /// Where it comes from, in words for the report. Never holds a password.
    pub origin: String,
    /// What the reader should know that is no fault, such as a timeline that was left out.
    pub notes: Vec<String>,
    pub content: Content,
}

pub enum Content {
    /// Raw segments in LSN order, at most one for each position. Holes are reported as gaps.
    Segments(Vec<Segment>),
    /// Records that a server has already decoded.
    Rows(Box<dyn Rows>),
}

pub struct Segment {
    pub start: Lsn,
    pub timeline: u32,
    /// The path or URL, for messages.
    pub file: String,
    /// It is still being written, so it may be short or lack its compression trailer.
    pub partial: bool,
    pub bytes: Box<dyn SegmentBytes>,
}

/// The uncompressed bytes of one segment.
pub trait SegmentBytes: Send + Sync {
    /// Whether opening at any offset is cheap. If so, threads read pieces of it side by side;
    /// if not, one thread streams it while others take the next segments.
    fn is_seekable(&self) -> bool;

    /// Starts reading at `offset`. The caller reads at most `len` bytes.
    /// An error of kind `NotFound` is reported as a missing segment.
    fn open(&self, offset: u64, len: u64) -> io::Result<Box<dyn Read + '_>>;
}

pub enum Row<'a> {
    Record(&'a Record<'a>),
    /// Some WAL at this point could not be read.
    Problem(Problem),
}

/// The images whose contents are wanted even where they cost extra to fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Images {
    None,
    /// Those of [`crate::wal::sample`], at one in this many.
    Sample(u64),
    All,
}

/// A source of decoded records.
pub trait Rows: Send + Sync {
    /// The WAL that it can give.
    fn extent(&self) -> LsnRange;

    /// Hands the records of `range` to `sink` in LSN order, with those of `images` that it has.
    fn read(
        &self,
        range: LsnRange,
        images: Images,
        sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> anyhow::Result<()>;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
