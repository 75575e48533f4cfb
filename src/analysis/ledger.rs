//! Running totals along the WAL, read off at checkpoints, changes of rules, times and a grid of LSNs.

use std::collections::VecDeque;

use super::digest::{Digest, Event, Note, carries_time};
use super::slot::SlotKey;
use crate::report::{Rules, Totals};

use crate::wal::rmgr::xlog::{Checkpoint, Control};
use crate::wal::{Kind, Lsn, Timestamp, Version};

/// The block references kept to place a redo point that is named only when its checkpoint ends.
const LOOK_BACK: usize = 4 << 20;
const FINEST_GRID: u64 = 1 << 10;
const MAX_TIME_BUCKETS: usize = 240;

/// The next width for buckets of time, in seconds. Each divides the next, so buckets merge cleanly.
pub fn wider_bucket(width: i64) -> i64 {
    const WIDTHS: [i64; 10] = [5, 15, 30, 60, 300, 900, 1800, 3600, 21_600, 86_400];
    WIDTHS.into_iter().find(|&wider| wider > width).unwrap_or(2 * width)
}

/// The totals of all the records before an LSN.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark {
    pub lsn: Lsn,
    /// The highest time seen so far.
    pub time: Option<Timestamp>,
    pub before: Totals,
    /// The bytes that no checkpoint setting changes: those of all records but hints, without images.
    pub steady_bytes: u64,
    /// The images that no checkpoint causes.
    pub lasting_image_bytes: u64,
}

/// The start of a checkpoint cycle.
#[derive(Debug, Clone, Copy)]
pub struct RedoPoint {
    pub lsn: Lsn,
    pub before: Totals,
    /// False if it lay further back than the look-back, so that `before` is that of a mark near it.
    pub exact: bool,
    /// Where its checkpoint's record is, if that is in the window.
    pub completed: Option<(Lsn, Checkpoint)>,
}

#[derive(Clone, Copy)]
pub struct Role {
    counts: Counts,
    image_lasts: bool,
    is_hint: bool,
    carries_time: bool,
}

impl Role {
    #[inline]
    fn add(self, now: &mut Mark, added: Totals, plain: u64) {
        now.before += added;
        now.steady_bytes += if self.is_hint { 0 } else { plain };
        now.lasting_image_bytes += if self.image_lasts { added.fpi_bytes } else { 0 };
    }
    pub fn of(key: SlotKey) -> Role {
        Role {
            counts: Counts(
                u8::from(key.leads_record())
                    | u8::from(key.kind().is_commit() && key.leads_record()) << 1
                    | u8::from(key.cause().is_some()) << 2,
            ),
            image_lasts: key.has_lasting_image(),
            is_hint: key.kind() == Kind::FPI_FOR_HINT,
            carries_time: carries_time(key),
        }
    }
}

/// Whether an event counts as a record, as a commit and as an image: a bit each.
#[derive(Clone, Copy)]
struct Counts(u8);

impl Counts {
    #[inline]
    fn totals(self, bytes: u32, stored_len: u16) -> Totals {
        let [records, commits, fpi_count] = [0, 1, 2].map(|bit| u64::from(self.0 >> bit & 1));
        Totals {
            records,
            bytes: bytes.into(),
            fpi_count,
            fpi_bytes: fpi_count * u64::from(stored_len),
            commits,
        }
    }
}

/// What the look-back keeps of an event.
#[derive(Clone, Copy)]
struct Recent {
    /// The distance from the event before, which is short enough unless a gap lies between.
    step: u32,
    bytes: u32,
    stored_len: u16,
    counts: Counts,
}

#[derive(Clone)]
pub struct Ledger {
    /// The totals so far; its LSN is that of the latest record.
    pub now: Mark,
    pub marks: Vec<Mark>,
    max_marks: usize,
    grid: u64,
    next_mark: Lsn,
    pub redo_points: Vec<RedoPoint>,
    /// The rules in force from each mark on.
    pub periods: Vec<(Mark, Rules)>,
    full_page_writes_changed: Lsn,
    pub first_time: Option<Timestamp>,
    /// Unlike a checkpoint's time, this cannot lie before the window.
    pub first_commit_time: Option<Timestamp>,
    /// The first second of each bucket, and the totals before it.
    pub time_buckets: Vec<(i64, Totals)>,
    pub bucket_seconds: i64,
    next_bucket: Timestamp,
    recent: Option<VecDeque<Recent>>,
}

impl Ledger {
    /// `span` is how much WAL is expected.
    pub fn new(version: Version, span: u64, max_marks: usize) -> Ledger {
        Ledger {
            now: Mark::default(),
            marks: Vec::new(),
            max_marks,
            grid: (span / max_marks as u64).max(FINEST_GRID).next_power_of_two(),
            next_mark: Lsn(0),
            redo_points: Vec::new(),
            periods: vec![Default::default()],
            full_page_writes_changed: Lsn(0),
            first_time: None,
            first_commit_time: None,
            time_buckets: Vec::new(),
            bucket_seconds: 1,
            next_bucket: Timestamp(0),
            recent: (!version.marks_redo_points()).then(VecDeque::new),
        }
    }

    pub fn fold(&mut self, digest: &Digest, roles: &[Role]) {
        let mut end = self.now;
        end.lsn = digest.events().last().map_or(end.lsn, |event| event.lsn);
        end.time = end.time.max(digest.latest_time);
        for ((&key, totals), role) in digest.slots.iter().zip(roles) {
            let plain = totals.bytes.saturating_add_signed(totals.plain_change);
            role.add(&mut end, totals.totals(key), plain);
        }
        let has_control = digest.notes().any(|note| matches!(note, Note::Control(..)));
        let has_readings = |ledger: &Ledger| {
            has_control
                || end.lsn >= ledger.next_mark
                || digest.latest_time.is_some_and(|time| ledger.is_new_time(time))
        };
        let mut times = digest.times.iter();
        let mut previous = self.now.lsn;
        for (mut events, note) in digest.runs() {
            if let Some(recent) = &mut self.recent {
                remember(recent, &mut previous, events, roles);
            }
            // Past the last reading, the digest's totals will do.
            while !events.is_empty() && has_readings(self) {
                events = self.advance_to_reading(events, roles, &mut times);
            }
            if let Some(Note::Control(lsn, control)) = note {
                self.control(lsn, control);
            }
        }
        self.now = end;
    }

    fn is_new_time(&self, time: Timestamp) -> bool {
        time >= self.next_bucket || self.first_commit_time.is_none()
    }

    /// Adds up events until the totals have been read off; returns the rest.
    fn advance_to_reading<'e>(
        &mut self,
        mut events: &'e [Event],
        roles: &[Role],
        times: &mut std::slice::Iter<'_, Option<Timestamp>>,
    ) -> &'e [Event] {
        let (mut now, mut is_read) = (self.now, false);
        while !is_read && let Some(event) = events.split_off_first() {
            let role = roles[event.slot as usize];
            let added = role.counts.totals(event.bytes, event.stored_len);
            now.lsn = event.lsn;
            if role.carries_time
                && let Some(&Some(time)) = times.next()
            {
                now.time = now.time.max(Some(time));
                if self.is_new_time(time) {
                    self.pass_time(time, added.commits > 0, now.before);
                    is_read = true;
                }
            }
            if event.lsn >= self.next_mark {
                self.mark(now);
                is_read = true;
            }
            role.add(&mut now, added, event.plain.into());
        }
        self.now = now;
        events
    }

    #[cold]
    fn mark(&mut self, now: Mark) {
        self.marks.push(now);
        while self.marks.len() > self.max_marks {
            self.grid *= 2;
            self.marks.dedup_by_key(|mark| mark.lsn.0 / self.grid);
        }
        self.next_mark = Lsn(now.lsn.0 / self.grid * self.grid) + self.grid;
    }

    #[cold]
    fn pass_time(&mut self, time: Timestamp, commits: bool, before: Totals) {
        if commits {
            self.first_commit_time.get_or_insert(time);
        }
        if time < self.next_bucket {
            return;
        }
        // The records before the first time belong to its bucket.
        let before = if self.first_time.is_none() { Totals::default() } else { before };
        self.first_time.get_or_insert(time);
        self.time_buckets.push((time.unix_seconds(), before));
        loop {
            let width = self.bucket_seconds;
            let last = self.time_buckets.len() - 1;
            self.time_buckets[last].0 -= self.time_buckets[last].0.rem_euclid(width);
            if (self.time_buckets[last].0 - self.time_buckets[0].0) / width
                < MAX_TIME_BUCKETS as i64
            {
                self.next_bucket =
                    Timestamp((self.time_buckets[last].0 + width) * Timestamp::MICROS_PER_SECOND);
                return;
            }
            let wider = wider_bucket(width);
            self.time_buckets.iter_mut().for_each(|bucket| bucket.0 -= bucket.0.rem_euclid(wider));
            self.time_buckets.dedup_by_key(|bucket| bucket.0);
            self.bucket_seconds = wider;
        }
    }

    fn control(&mut self, lsn: Lsn, control: Control) {
        let mut rules = self.periods[self.periods.len() - 1].1.clone();
        let mut changes = false;
        match control {
            Control::Redo { wal_level } => {
                self.redo_points.push(RedoPoint {
                    lsn,
                    before: self.now.before,
                    exact: true,
                    completed: None,
                });
                rules.wal_level = wal_level.map(|level| level.name().to_owned());
            }
            Control::Checkpoint(checkpoint) => {
                self.complete_checkpoint(lsn, checkpoint);
                // It tells how the setting stood at the redo point, which a change may have overtaken.
                // At wal_level=minimal no other record tells of a change.
                if checkpoint.redo >= self.full_page_writes_changed {
                    let known = rules.full_page_writes.replace(checkpoint.full_page_writes);
                    changes = known == Some(!checkpoint.full_page_writes);
                }
                rules.wal_level =
                    checkpoint.wal_level.map(|level| level.name().to_owned()).or(rules.wal_level);
            }
            Control::FullPageWrites(on) => {
                let last = self.periods.len() - 1;
                self.periods[last].1.full_page_writes.get_or_insert(!on);
                (rules.full_page_writes, changes) = (Some(on), true);
                self.full_page_writes_changed = lsn;
            }
            Control::Parameters { wal_level, wal_log_hints } => {
                rules.wal_level = wal_level.map(|level| level.name().to_owned());
                (rules.wal_log_hints, changes) = (Some(wal_log_hints), true);
            }
            _ => {}
        }
        if changes {
            self.periods.push((Mark { lsn, ..self.now }, rules));
        } else if let Some(current) = self.periods.last_mut() {
            current.1 = rules;
        }
    }

    fn complete_checkpoint(&mut self, lsn: Lsn, checkpoint: Checkpoint) {
        let completed = Some((lsn, checkpoint));
        let newest = self.redo_points.last().map(|point| point.lsn);
        if let Some(marked) =
            self.redo_points.last_mut().filter(|point| point.lsn == checkpoint.redo)
        {
            marked.completed = completed;
        } else if newest < Some(checkpoint.redo) && checkpoint.redo <= lsn {
            let (before, exact) = self.totals_before(checkpoint.redo);
            self.redo_points.push(RedoPoint { lsn: checkpoint.redo, before, exact, completed });
        }
        self.recent.iter_mut().for_each(VecDeque::clear);
    }

    /// The totals before `lsn`, and whether they are exact.
    fn totals_before(&self, lsn: Lsn) -> (Totals, bool) {
        if self.marks.first().is_none_or(|first| lsn <= first.lsn) {
            return (Totals::default(), true);
        }
        let (mut at, mut before) = (self.now.lsn, self.now.before);
        for recent in self.recent.iter().flatten().rev().take(LOOK_BACK) {
            if at < lsn || recent.step == u32::MAX {
                break;
            }
            before = before - recent.counts.totals(recent.bytes, recent.stored_len);
            at = Lsn(at.0 - u64::from(recent.step));
        }
        if at < lsn {
            return (before, true);
        }
        let floor = self.redo_points.last().map_or_default(|point| point.before);
        let near = self.marks[self.marks.partition_point(|mark| mark.lsn <= lsn) - 1].before;
        (if near.bytes < floor.bytes { floor } else { near }, false)
    }
}

fn remember(recent: &mut VecDeque<Recent>, previous: &mut Lsn, events: &[Event], roles: &[Role]) {
    recent.drain(..(recent.len() + events.len()).saturating_sub(LOOK_BACK).min(recent.len()));
    recent.extend(events.iter().map(|event| {
        let step = u32::try_from(event.lsn.since(std::mem::replace(previous, event.lsn)))
            .unwrap_or(u32::MAX);
        Recent {
            step,
            bytes: event.bytes,
            stored_len: event.stored_len,
            counts: roles[event.slot as usize].counts,
        }
    }));
}
