//! Asks pg_walinspect for one small range after another.
//!
//! The server drops a record that crosses the end of a range, so each range starts where the
//! last record ended. It also gathers a whole answer before sending any, which must fit work_mem.

use anyhow::Result;
use memchr::memmem;

use super::batch::column;
use crate::pg::{Param, QueryError, Row, lsn_at, query};
use crate::report::{Problem, ProblemKind};
use crate::source::live::Link;
use crate::source::live::route::first_present;
use crate::wal::{Lsn, LsnRange, RECORD_HEADER_LEN};

/// Small, because a search by time wants only the first few records.
const FIRST_SPAN: u64 = 64 << 10;
const LARGEST_SPAN: u64 = 2 << 20;
/// Images come back as whole pages, however small they were in the WAL.
const IMAGES_PER_QUERY: usize = 1024;
/// It raises "could not find a valid record after", which has no error code of its own.
const FINDS_FIRST_RECORD: &str = "InitXLogReaderState";

pub struct Queries {
    records: String,
    record: String,
    blocks: Option<String>,
    sample: Option<String>,
}

impl Queries {
    pub fn new(schema: &str, reads_images: bool) -> Queries {
        let in_schema = |sql: &str| sql.replace("{schema}", schema);
        Queries {
            records: in_schema(query!("walinspect_records")),
            record: in_schema(query!("walinspect_record")),
            blocks: reads_images.then(|| in_schema(query!("walinspect_blocks"))),
            sample: reads_images.then(|| in_schema(query!("walinspect_sample"))),
        }
    }

    /// The blocks of single records. There are none if the server has recycled them since, which
    /// only widens an estimate's range.
    pub fn blocks_of(&self, link: &Link, records: &[LsnRange]) -> Vec<Row> {
        let Some(sql) = self.sample.as_ref().filter(|_| !records.is_empty()) else {
            return Vec::new();
        };
        let array = |end: fn(&LsnRange) -> Lsn| {
            let lsns = records.iter().take(IMAGES_PER_QUERY).map(|record| end(record).to_string());
            format!("{{{}}}", lsns.collect::<Vec<_>>().join(","))
        };
        let (starts, ends) = (array(|record| record.from), array(|record| record.to));
        link.query(sql, &[Param::Text(&starts), Param::Text(&ends)]).unwrap_or_default()
    }

    pub fn has_segment(&self, link: &Link, start: Lsn) -> Result<bool> {
        match link.query(&self.records, &[Param::Lsn(start), Param::Lsn(start + 1)]) {
            Err(error) if error.is_connection_lost() => Err(error.into()),
            answer => Ok(!answer.is_err_and(|error| error.is_missing_file())),
        }
    }
}

pub enum Fetched {
    /// At least one record.
    Rows {
        records: Vec<Row>,
        blocks: Vec<Row>,
    },
    Problem(Problem),
}

pub struct Cursor<'a> {
    link: &'a Link,
    queries: &'a Queries,
    blocks_query: Option<&'a str>,
    at: Lsn,
    /// Whether `at` is the end of a record, rather than any position that a user gave.
    follows_record: bool,
    end: Lsn,
    span: u64,
    /// Fetched, but not yet handed on.
    waiting: Vec<Row>,
}

impl<'a> Cursor<'a> {
    /// `resume` is the end of a record in `range` that was already read.
    pub fn new(
        link: &'a Link,
        queries: &'a Queries,
        range: LsnRange,
        resume: Option<Lsn>,
        with_images: bool,
    ) -> Self {
        Cursor {
            link,
            queries,
            blocks_query: queries.blocks.as_deref().filter(|_| with_images),
            at: resume.unwrap_or(range.from),
            follows_record: resume.is_some(),
            end: range.to,
            span: FIRST_SPAN,
            waiting: Vec::new(),
        }
    }

    fn step(&mut self) -> Result<Option<Fetched>> {
        if self.waiting.is_empty() {
            self.waiting = self.fetch_records()?;
        }
        let mut records = std::mem::take(&mut self.waiting);
        let mut images = 0;
        if self.blocks_query.is_some() {
            let marker = memmem::Finder::new("(FPW");
            let mut count = |row: &Row| {
                let text: Option<&str> = row.try_get(column::BLOCKS).unwrap_or_default();
                images += marker.find_iter(text.unwrap_or_default().as_bytes()).count();
                images >= IMAGES_PER_QUERY
            };
            if let Some(last) = records.iter().position(&mut count) {
                self.waiting = records.split_off(last + 1);
            }
        }
        let Some((first, last)) = records.first().zip(records.last()) else {
            self.at = self.end;
            return Ok(None);
        };
        let (start, end) = (lsn_at(first, column::START)?, lsn_at(last, column::END)?);
        let blocks = match self.blocks_query {
            Some(sql) if images > 0 => {
                self.link.query(sql, &[Param::Lsn(start), Param::Lsn(end)])?
            }
            _ => Vec::new(),
        };
        (self.at, self.follows_record) = (end, true);
        Ok(Some(Fetched::Rows { records, blocks }))
    }

    /// Empty only if no record is left.
    fn fetch_records(&mut self) -> Result<Vec<Row>> {
        let to = self.end.min(self.at + self.span);
        self.span = LARGEST_SPAN.min(self.span * 4);
        let mut rows =
            self.link.query(&self.queries.records, &[Param::Lsn(self.at), Param::Lsn(to)])?;
        if rows.is_empty() && self.end.since(self.at) >= RECORD_HEADER_LEN as u64 {
            // The next record reaches past `to`. For the server, a SWITCH ends with its segment.
            rows = self.link.query(&self.queries.record, &[Param::Lsn(self.at)])?;
        }
        Ok(rows)
    }

    /// Moves past what could not be read, and says what was lost, if anything.
    fn recover(&mut self, error: &anyhow::Error) -> Option<Problem> {
        let layout = self.link.layout;
        let (lsn, followed_record) = (self.at, self.follows_record);
        let next_segment = layout.segment_start(lsn) + layout.segment_size;
        (self.at, self.follows_record) = (next_segment, false);
        self.waiting.clear();

        match error.downcast_ref::<QueryError>().filter(|error| !error.is_connection_lost()) {
            Some(error) if error.is_missing_file() => {
                let size = layout.segment_size;
                let newest = (self.end.0 - 1) / size + 1;
                let is_present = |number| self.queries.has_segment(self.link, Lsn(number * size));
                let first = first_present(next_segment.0 / size, newest, is_present);
                self.at = first.map_or(next_segment, |number| Lsn(number * size));
                Some(recycled(lsn, self.at.min(self.end)))
            }
            // No record starts in the padding after a SWITCH or inside the last record, and the
            // WAL writer, which flushes whole pages, may have flushed only the start of one.
            Some(error)
                if error.routine() == Some(FINDS_FIRST_RECORD)
                    && (!followed_record || layout.page_start(self.end) == self.end) =>
            {
                None
            }
            _ => {
                self.at = self.end;
                let message = format!("the WAL from here on was not read: {error:#}");
                Some(Problem { kind: ProblemKind::Unreadable, lsn, file: None, message })
            }
        }
    }
}

pub fn recycled(lsn: Lsn, until: Lsn) -> Problem {
    let message = format!("the server has recycled the WAL up to {until}");
    Problem { kind: ProblemKind::MissingSegment, lsn, file: None, message }
}

impl Iterator for Cursor<'_> {
    type Item = Fetched;

    fn next(&mut self) -> Option<Fetched> {
        while self.at < self.end {
            let fetched =
                self.step().unwrap_or_else(|error| self.recover(&error).map(Fetched::Problem));
            if fetched.is_some() {
                return fetched;
            }
        }
        None
    }
}
