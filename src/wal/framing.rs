//! From pages to verified records, and back into step after damage.
//!
//! Trust grows in PostgreSQL's order: page header, record length, checksum, structure, back-link.
//! The framer gives the same result however its input is cut, as long as cuts fall between pages.

use std::ops::ControlFlow;

use super::checksum::Checksums;
use super::decode::Decoder;
use super::fields::Fields;
use super::stretch::{Stretch, Taken};
use super::{Kind, Layout, Lsn, PageHeader, RECORD_HEADER_LEN, Record};

/// PostgreSQL cannot allocate a longer record.
const MAX_RECORD_LEN: usize = 1 << 30;

/// Why no record could be read at a position. The normal end of WAL is one of these, too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Zeros,
    /// Zeros in place of a page header, with data after them.
    Headerless,
    Magic(u16),
    Flags(u16),
    Address(Lsn),
    OtherCluster(Layout),
    /// The page does not carry the rest of the record before it.
    Continuation {
        expected: u32,
        found: u32,
    },
    Length(u32),
    Checksum,
    Structure,
    Link {
        expected: Lsn,
        found: Lsn,
    },
}

/// Receives what the framer finds.
pub trait Sink {
    fn record(&mut self, record: &Record<'_>) -> ControlFlow<()>;

    /// A quicker way to take many records. Those that it leaves come through [`Sink::record`].
    fn stretch(&mut self, _stretch: Stretch<'_>) -> Option<Taken> {
        None
    }

    /// Called for each unusable page, and for the first bad record of each damaged stretch.
    fn fault(&mut self, at: Lsn, fault: Fault) -> ControlFlow<()>;
}

/// A record that has been read, and what follows from it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    pub start: Lsn,
    pub end: Lsn,
    switches: bool,
}

impl Link {
    #[inline]
    fn of(record: &Record<'_>) -> Link {
        Link { start: record.lsn, end: record.end, switches: record.kind == Kind::SWITCH }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Step {
    /// Nothing has been read yet: the first record to start is taken as it comes.
    Starting,
    /// The next record must follow the last one and point back at it.
    Following,
    /// After damage: every aligned position is tried.
    Searching,
}

pub struct Framer {
    layout: Layout,
    decoder: Decoder,
    checksums: Checksums,
    step: Step,
    last: Link,
    /// Bytes before this are the padding after a switch.
    skip_to: Lsn,
    /// The start and length of the record that `partial` collects.
    crossing: Option<(Lsn, usize)>,
    /// Grows only by what a page header has confirmed.
    partial: Vec<u8>,
}

impl Framer {
    pub fn new(layout: Layout) -> Framer {
        Framer {
            layout,
            decoder: Decoder::new(layout.version),
            checksums: Checksums::default(),
            step: Step::Starting,
            last: Link::default(),
            skip_to: Lsn(0),
            crossing: None,
            partial: Vec::new(),
        }
    }

    /// Forgets all that was read.
    pub fn restart(&mut self) {
        (self.step, self.last, self.skip_to, self.crossing) =
            (Step::Starting, Link::default(), Lsn(0), None);
    }

    /// Tells it that the next bytes do not follow the last ones.
    pub fn interrupt(&mut self) {
        (self.step, self.crossing) = (Step::Searching, None);
    }

    /// Holds the back-link of the record at `lsn`, which another framer may have read, against the last record.
    #[inline(always)]
    pub fn check_link(&self, lsn: Lsn, prev: Lsn, sink: &mut impl Sink) -> ControlFlow<()> {
        check_link(self.step, self.last.start, lsn, prev, sink)
    }

    /// The latest record that a sink has taken.
    pub fn last(&self) -> Link {
        self.last
    }

    /// Goes on after a record, which another framer may have read.
    #[inline]
    pub fn follow(&mut self, link: Link) {
        (self.step, self.last) = (Step::Following, link);
        if link.switches {
            self.skip_to = self.layout.round_up_to_segment(link.end);
        }
    }

    /// Where the padding after the latest switch ends.
    pub fn padding_until(&self) -> Lsn {
        self.skip_to
    }

    /// Reads `bytes`, which start at `at`: a page boundary, or where the last call or record ended.
    pub fn feed(&mut self, mut at: Lsn, mut bytes: &[u8], sink: &mut impl Sink) -> ControlFlow<()> {
        while !bytes.is_empty() {
            let page = self.layout.page_start(at);
            let to_page_end = (page + self.layout.page_size).since(at) as usize;
            let (here, rest) = bytes.split_at(to_page_end.min(bytes.len()));
            if at != page {
                self.read_records(at, here, sink)?;
            } else if self.skip_to <= at {
                self.read_page(at, here, sink)?;
            }
            (at, bytes) = (at + here.len() as u64, rest);
        }
        ControlFlow::Continue(())
    }

    fn read_page(&mut self, at: Lsn, page: &[u8], sink: &mut impl Sink) -> ControlFlow<()> {
        let header_len = self.layout.header_len(at);
        let (Some(header), Some(body)) = (PageHeader::parse(page), page.get(header_len..)) else {
            return ControlFlow::Continue(());
        };
        if let Some(fault) = self.check_page(at, &header, page) {
            self.search_crossing(sink)?;
            self.interrupt();
            return sink.fault(at, fault);
        }
        let continues = header.flags & PageHeader::CONTINUES != 0;
        let remaining = if continues { header.remaining } else { 0 };
        if header.flags & PageHeader::OVERWRITES != 0 {
            self.crossing = None;
        }
        self.check_continuation(at, remaining, sink)?;

        let body_start = at + header_len as u64;
        let continued = body.len().min(remaining as usize);
        let after = body_start + continued.next_multiple_of(8) as u64;
        if let Some((start, len)) = self.crossing {
            self.partial.extend_from_slice(&body[..continued]);
            if self.partial.len() == len {
                self.crossing = None;
                let whole = std::mem::take(&mut self.partial);
                let flow = self.deliver(start, after, &whole, sink);
                self.partial = whole;
                flow?;
            }
        }
        self.read_records(
            after,
            body.get(after.since(body_start) as usize..).unwrap_or_default(),
            sink,
        )
    }

    fn check_page(&self, at: Lsn, header: &PageHeader, page: &[u8]) -> Option<Fault> {
        let starts_segment = self.layout.segment_start(at) == at;
        if starts_segment
            && let Ok(found) = Layout::from_segment_start(page)
            && self.layout.system_id.is_some_and(|own| found.system_id != Some(own))
        {
            return Some(Fault::OtherCluster(found));
        }
        if header.magic == 0 && header.address == Lsn(0) {
            let any_data = page.iter().fold(0, |seen, byte| seen | byte) != 0;
            Some(if any_data { Fault::Headerless } else { Fault::Zeros })
        } else if header.magic != self.layout.version.magic() {
            Some(Fault::Magic(header.magic))
        } else if header.address != at {
            Some(Fault::Address(header.address))
        } else if header.flags & !PageHeader::ALL_FLAGS != 0
            || (header.flags & PageHeader::LONG != 0) != starts_segment
        {
            Some(Fault::Flags(header.flags))
        } else {
            None
        }
    }

    /// No page will continue the record in hand. That is a normal end of WAL, unless the record only
    /// seemed to go on because its length is damaged, which sound records inside it would show.
    pub fn search_crossing(&mut self, sink: &mut impl Sink) -> ControlFlow<()> {
        let Some((start, _)) = self.crossing else { return ControlFlow::Continue(()) };
        let page_end = self.layout.page_start(start) + self.layout.page_size;
        let is_record = |offset: usize| {
            let rest = &self.partial[offset..];
            let whole = rest.u32_at(0).and_then(|len| rest.get(..len as usize));
            whole.is_some_and(|whole| {
                is_plausible(self.last.start, start + offset as u64, whole)
                    && self.checksums.matches(whole)
            })
        };
        if start + self.partial.len() as u64 == page_end
            && (8..self.partial.len()).step_by(8).any(is_record)
        {
            self.check_continuation(page_end, 0, sink)?;
        }
        ControlFlow::Continue(())
    }

    /// Holds the length that a page says it continues against the record in hand.
    fn check_continuation(
        &mut self,
        page: Lsn,
        found: u32,
        sink: &mut impl Sink,
    ) -> ControlFlow<()> {
        while let Some((start, len)) = self.crossing {
            let expected = (len - self.partial.len()) as u32;
            if expected == found {
                return ControlFlow::Continue(());
            }
            self.crossing = None;
            self.fail(start, Fault::Continuation { expected, found }, sink)?;
            // If the length was the damaged part, good records lie in what was collected.
            if start + self.partial.len() as u64 == page {
                let collected = std::mem::take(&mut self.partial);
                self.read_records(start + 8, collected.get(8..).unwrap_or_default(), sink)?;
            }
        }
        if found != 0 && self.step == Step::Following {
            self.fail(page, Fault::Continuation { expected: 0, found }, sink)?;
        }
        ControlFlow::Continue(())
    }

    /// Reads the records that start in `bytes`, a stretch of one page.
    fn read_records(&mut self, at: Lsn, bytes: &[u8], sink: &mut impl Sink) -> ControlFlow<()> {
        let mut offset = self.skip_to.since(at) as usize;
        if offset == 0 && self.step == Step::Following && !self.last.switches {
            let Framer { decoder, checksums, last, .. } = self;
            let stretch = Stretch { decoder, checksums, start: at, bytes, previous: last.start };
            if let Some(taken) = sink.stretch(stretch) {
                (last.start, last.end) = (taken.last, taken.range.to);
                offset = taken.range.to.since(at) as usize;
            }
        }
        while let Some(len) = bytes.u32_at(offset) {
            let (start, rest) = (at + offset as u64, &bytes[offset..]);
            let len = len as usize;
            let mut advance = 8;
            if !(RECORD_HEADER_LEN..=MAX_RECORD_LEN).contains(&len) {
                self.fail(
                    start,
                    if len == 0 { Fault::Zeros } else { Fault::Length(len as u32) },
                    sink,
                )?;
            } else if self.step == Step::Searching
                && offset > 0
                && !is_plausible(self.last.start, start, rest)
            {
                // Most positions fail here, which spares them a checksum.
            } else if let Some(whole) = rest.get(..len) {
                let aligned = len.next_multiple_of(8);
                if self.deliver(start, start + aligned as u64, whole, sink)? {
                    advance = aligned;
                    if self.skip_to > start {
                        break;
                    }
                }
            } else {
                self.crossing = Some((start, len));
                self.partial.clear();
                self.partial.extend_from_slice(rest);
                break;
            }
            offset += advance;
        }
        ControlFlow::Continue(())
    }

    /// Verifies a whole record and hands it on; continues with whether it was sound.
    #[inline(never)]
    fn deliver(
        &mut self,
        start: Lsn,
        end: Lsn,
        bytes: &[u8],
        sink: &mut impl Sink,
    ) -> ControlFlow<(), bool> {
        if !self.checksums.matches(bytes) {
            return self.fail(start, Fault::Checksum, sink).map_continue(|()| false);
        }
        let Some(record) = self.decoder.decode(start, end, bytes) else {
            return self.fail(start, Fault::Structure, sink).map_continue(|()| false);
        };
        check_link(self.step, self.last.start, start, record.prev, sink)?;
        let link = Link::of(&record);
        sink.record(&record)?;
        self.follow(link);
        ControlFlow::Continue(true)
    }

    #[cold]
    fn fail(&mut self, at: Lsn, fault: Fault, sink: &mut impl Sink) -> ControlFlow<()> {
        match std::mem::replace(&mut self.step, Step::Searching) {
            Step::Searching => ControlFlow::Continue(()),
            _ => sink.fault(at, fault),
        }
    }
}

#[inline(always)]
fn check_link(
    step: Step,
    expected: Lsn,
    lsn: Lsn,
    found: Lsn,
    sink: &mut impl Sink,
) -> ControlFlow<()> {
    if found != expected && step == Step::Following {
        sink.fault(lsn, Fault::Link { expected, found })
    } else {
        ControlFlow::Continue(())
    }
}

/// Whether a record header could stand at `start`, somewhere after the record at `last`.
fn is_plausible(last: Lsn, start: Lsn, header: &[u8]) -> bool {
    let points_back = |prev| prev % 8 == 0 && (last.0.max(1)..start.0).contains(&prev);
    header.u64_at(8).is_none_or(points_back) && header.u16_at(18).is_none_or(|padding| padding == 0)
}
