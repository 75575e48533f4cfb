//! Accounts for every byte between the first record's start and the last one's end.

use crate::report::{Coverage, Others, Problem, Span};
use crate::source::Wal;
use crate::wal::stretch::Taken;
use crate::wal::{Kind, Layout, Lsn, Record};

#[derive(Debug, Default)]
pub struct Extent {
    start: Lsn,
    /// `Lsn(0)` while it holds no record.
    end: Lsn,
    record_bytes: u64,
    padding: u64,
    switch_remainder: u64,
    /// The page headers that would stand in `switch_remainder`.
    switch_headers: u64,
    unread: u64,
    others: Others,
}

impl Extent {
    pub fn is_empty(&self) -> bool {
        self.end == Lsn(0)
    }

    #[inline(always)]
    pub fn add(&mut self, layout: &Layout, record: &Record<'_>) {
        if record.lsn != self.end {
            self.advance_to(layout, record.lsn);
        }
        self.end = record.end;
        self.record_bytes += u64::from(record.len);
        self.padding += record.padding();
        if record.kind == Kind::SWITCH {
            self.end = layout.round_up_to_segment(record.end);
            self.switch_remainder += self.end.since(record.end);
            self.switch_headers += layout.header_bytes(record.end, self.end);
        }
    }

    pub fn add_taken(&mut self, layout: &Layout, Taken { range, bytes, .. }: Taken) {
        if range.from != self.end {
            self.advance_to(layout, range.from);
        }
        self.end = range.to;
        self.record_bytes += bytes;
        self.padding += range.to.since(range.from) - bytes;
    }

    /// Notes that a record already added is left out of the analysis.
    pub fn set_apart(&mut self, record: &Record<'_>) {
        self.others.records += 1;
        self.others.bytes += u64::from(record.len);
    }

    pub fn append(&mut self, layout: &Layout, later: Extent) {
        self.advance_to(layout, later.start);
        self.end = later.end;
        self.record_bytes += later.record_bytes;
        self.padding += later.padding;
        self.switch_remainder += later.switch_remainder;
        self.switch_headers += later.switch_headers;
        self.unread += later.unread;
        self.others.records += later.others.records;
        self.others.bytes += later.others.bytes;
    }

    #[inline(never)]
    fn advance_to(&mut self, layout: &Layout, next: Lsn) {
        if self.is_empty() {
            self.start = next;
        } else {
            self.unread += next.since(self.end).saturating_sub(layout.header_bytes(self.end, next));
        }
    }

    pub fn into_coverage(self, wal: &Wal, problems: Vec<Problem>, notes: Vec<String>) -> Coverage {
        let read = !self.is_empty();
        Coverage {
            complete: problems.is_empty(),
            source: wal.origin.clone(),
            postgres_major: wal.layout.version.major(),
            segment_size: wal.layout.segment_size,
            start_lsn: read.then_some(self.start),
            end_lsn: read.then_some(self.end),
            span: Span {
                bytes: self.end.since(self.start),
                record_bytes: self.record_bytes,
                padding: self.padding,
                page_headers: wal
                    .layout
                    .header_bytes(self.start, self.end)
                    .saturating_sub(self.switch_headers),
                switch_remainder: self.switch_remainder,
                unread: self.unread,
            },
            others: (self.others.records > 0).then_some(self.others),
            problems,
            notes: [wal.notes.clone(), notes].concat(),
        }
    }
}
