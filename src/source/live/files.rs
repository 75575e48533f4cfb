//! The `files` route: raw segments from pg_wal, over SQL.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::Link;
use crate::pg::{Param, Row, query};
use crate::source::archive::history::{self, Branch};
use crate::source::{Segment, SegmentBytes, lock};
use crate::wal::{Lsn, LsnRange, SegmentName};

/// The most that one query reads.
const PIECE: u64 = 1 << 20;

pub struct Files {
    link: Arc<Link>,
    read_query: &'static str,
    /// As last seen; a lost connection must not lose the way to what was kept.
    branches: Mutex<Vec<Branch>>,
    kept: Mutex<Option<Kept>>,
}

/// A copy of whole pages, in a temporary file that has no name.
struct Kept {
    range: LsnRange,
    file: File,
}

impl Files {
    /// Reads a little, since a service may grant the function and still keep no files.
    pub fn open(link: Arc<Link>, tolerates_missing: bool) -> Result<Files> {
        let read_query =
            if tolerates_missing { query!("read_file") } else { query!("read_file_strict") };
        let files = Files { link, read_query, branches: Mutex::default(), kept: Mutex::default() };
        files.follow_timelines()?;
        let end = files.link.position()?.flushed;
        ensure!(
            files.has_segment(Lsn(end.0.saturating_sub(1)))?,
            "the current segment is not there"
        );
        Ok(files)
    }

    pub fn has_segment(&self, lsn: Lsn) -> Result<bool> {
        Ok(self.fetch(&self.name(lsn).to_string(), 0, 1)?.is_some())
    }

    pub fn segments(self: &Arc<Self>, range: LsnRange) -> Vec<Segment> {
        let layout = self.link.layout;
        // If the connection is lost, reading will say so.
        let _ = self.follow_timelines();
        let starts =
            (layout.segment_start(range.from).0..range.to.0).step_by(layout.segment_size as usize);
        let segment = |start: Lsn| {
            let name = self.name(start);
            let end = range.to.min(start + layout.segment_size);
            Segment {
                start,
                timeline: name.timeline,
                file: format!("pg_wal/{name}"),
                partial: end == range.to,
                bytes: Box::new(Remote { files: self.clone(), name: name.to_string(), start, end }),
            }
        };
        starts.map(Lsn).map(segment).collect()
    }

    pub fn keep(&self, range: LsnRange, stop: &AtomicBool) -> Result<()> {
        let layout = self.link.layout;
        self.follow_timelines()?;
        let mut kept = lock(&self.kept);
        let from = layout.page_start(range.from);
        let kept = match kept.take().filter(|kept| kept.range.from == from) {
            Some(earlier) => kept.insert(earlier),
            None => kept
                .insert(Kept { range: LsnRange { from, to: from }, file: tempfile::tempfile()? }),
        };
        while kept.range.to < layout.page_start(range.to) && !stop.load(Ordering::Relaxed) {
            let at = kept.range.to;
            let offset = at.since(layout.segment_start(at));
            let len =
                layout.page_start(range.to).since(at).min(layout.segment_size - offset).min(PIECE);
            let mut bytes = vec![0; len as usize];
            let piece = self.fetch(&self.name(at).to_string(), offset, len)?;
            piece.context("the segment is gone")?.read_exact(&mut bytes)?;
            kept.file.write_all_at(&bytes, at.since(from))?;
            kept.range.to = at + len;
        }
        Ok(())
    }

    fn name(&self, lsn: Lsn) -> SegmentName {
        let layout = self.link.layout;
        let end = layout.segment_start(lsn) + layout.segment_size;
        layout.segment_name(
            history::timeline_of_segment(&lock(&self.branches), end).unwrap_or(1),
            lsn,
        )
    }

    /// pg_walfile_name would put old WAL on the current timeline, and fails on a standby.
    fn follow_timelines(&self) -> Result<()> {
        let row = self.link.query_one(query!("timeline"), &[])?;
        let timeline = row.try_get::<_, i32>("timeline")?.cast_unsigned();
        let mut branches =
            self.history(timeline)?.unwrap_or(vec![Branch { timeline, begins: Lsn(0) }]);
        if row.try_get("standby")? {
            // A standby fetches a timeline's history before it has replayed that far.
            let replayed = self.link.position()?.flushed;
            for later in timeline + 1.. {
                let Some(longer) = self.history(later)? else { break };
                let is_reached = longer.last().is_some_and(|last| last.begins < replayed);
                if is_reached && longer.iter().any(|branch| branch.timeline == timeline) {
                    branches = longer;
                }
            }
        }
        *lock(&self.branches) = branches;
        Ok(())
    }

    fn history(&self, timeline: u32) -> Result<Option<Vec<Branch>>> {
        if timeline == 1 {
            return Ok(None);
        }
        let name = format!("{timeline:08X}.history");
        let parse = |mut piece: Piece| {
            let mut bytes = Vec::new();
            piece.read_to_end(&mut bytes)?;
            history::parse(&String::from_utf8_lossy(&bytes), timeline)
        };
        self.fetch(&name, 0, PIECE)?
            .map(parse)
            .transpose()
            .with_context(|| format!("cannot read pg_wal/{name}"))
    }

    /// `None` if the file is not there.
    fn fetch(&self, name: &str, offset: u64, len: u64) -> Result<Option<Piece>> {
        let params = [Param::Text(name), Param::Number(offset), Param::Number(len)];
        match self.link.query_on_any(self.read_query, &params) {
            Ok(rows) if rows.iter().all(|row| row.try_get::<_, &[u8]>(0).is_ok()) => {
                Ok(Some(Piece { rows: rows.into(), taken: 0 }))
            }
            Err(error) if !error.is_missing_file() => Err(error.into()),
            _ => Ok(None),
        }
    }
}

/// The bytes of one answer, in the rows that they came in.
#[derive(Default)]
struct Piece {
    rows: VecDeque<Row>,
    /// Of the first row.
    taken: usize,
}

impl Read for Piece {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(row) = self.rows.front() else { return Ok(0) };
        let mut rest = &row.try_get::<_, &[u8]>(0).map_err(io::Error::other)?[self.taken..];
        let read = rest.read(buffer)?;
        self.taken += read;
        if rest.is_empty() {
            self.rows.pop_front();
            self.taken = 0;
        }
        Ok(read)
    }
}

/// A segment on the server.
struct Remote {
    files: Arc<Files>,
    name: String,
    start: Lsn,
    /// What lies beyond may be half written.
    end: Lsn,
}

impl SegmentBytes for Remote {
    fn is_seekable(&self) -> bool {
        true
    }

    fn open(&self, offset: u64, len: u64) -> io::Result<Box<dyn Read + '_>> {
        let at = self.start + offset;
        let end = self.end.min(at + len);
        // Zeros complete the last page, as they do where WAL really ends.
        let page_end =
            self.files.link.layout.page_start(end + (self.files.link.layout.page_size - 1));
        let zeros = io::repeat(0).take(page_end.min(at + len).since(end.max(at)));
        Ok(Box::new(Reader { remote: self, at, end, piece: Piece::default() }.chain(zeros)))
    }
}

struct Reader<'a> {
    remote: &'a Remote,
    at: Lsn,
    end: Lsn,
    piece: Piece,
}

impl Reader<'_> {
    fn read_kept(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match &*lock(&self.remote.files.kept) {
            Some(kept) if kept.range.from <= self.at => {
                kept.file.read_at(buffer, self.at.since(kept.range.from))
            }
            _ => Ok(0),
        }
    }

    fn fetch_piece(&mut self) -> io::Result<()> {
        let Remote { files, name, start, .. } = self.remote;
        let len = self.end.since(self.at).min(PIECE);
        let piece = files.fetch(name, self.at.since(*start), len).map_err(io::Error::other)?;
        let gone = || io::Error::new(io::ErrorKind::NotFound, "the server no longer has it");
        self.piece = piece.ok_or_else(gone)?;
        Ok(())
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (buffer.len() as u64).min(self.end.since(self.at)) as usize;
        let buffer = &mut buffer[..len];
        let mut read = self.piece.read(buffer)?;
        if read == 0 {
            read = self.read_kept(buffer)?;
        }
        if read == 0 && len > 0 {
            self.fetch_piece()?;
            read = self.piece.read(buffer)?;
        }
        self.at = self.at + read as u64;
        Ok(read)
    }
}
