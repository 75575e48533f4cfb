//! The scan of `stats`: totals by key.

use std::ops::ControlFlow;

use super::Dimension;
use crate::analysis::groups::Groups;
use crate::analysis::landmarks::Landmarks;
use crate::analysis::ledger::wider_bucket;
use crate::report::{Coverage, Totals};
use crate::scan::{Collect, Fold, Scan};
use crate::wal::image::Cause;
use crate::wal::rmgr::xlog::{self, Control};
use crate::wal::{Fork, Kind, Locator, Lsn, Record, Timestamp, rmgr};

/// The most buckets that `--by time` gives when it chooses their width.
const MAX_BUCKETS: i64 = 60;

/// Fields that no dimension asks for stay at their defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Kind,
    pub block: Option<(Locator, Fork, Option<Cause>)>,
    pub redo_point: Option<Lsn>,
    pub second: Option<i64>,
}

/// Grouping by record type alone needs no key at all.
#[derive(Default)]
struct Part {
    by_kind: Vec<Totals>,
    kinds: Vec<Kind>,
    groups: Groups<Key, Totals>,
    /// The highest time in this part so far.
    second: Option<i64>,
    /// The latest redo point that a record of this part marks by its own position.
    marked_redo_point: Option<Lsn>,
    controls: Vec<(Lsn, Control)>,
}

struct Grouping {
    by_kind: bool,
    by_kind_alone: bool,
    by_file: bool,
    by_block: bool,
    by_cause: bool,
    by_cycle: bool,
    by_time: bool,
    /// Those that an earlier pass found.
    landmarks: Landmarks,
}

impl Collect for Grouping {
    type Part = Part;

    #[inline(always)]
    fn collect(&self, part: &mut Part, record: &Record<'_>) {
        if !self.by_kind_alone {
            return record.copied_for(|record| self.collect_by_key(part, record));
        }
        let index = record.kind.index();
        if part.by_kind.len() <= index {
            part.by_kind.resize(index + 1, Totals::default());
        }
        let totals = &mut part.by_kind[index];
        if totals.records == 0 {
            part.kinds.push(record.kind);
        }
        totals.records += 1;
        totals.bytes += u64::from(record.len);
        for image in record.blocks.iter().filter_map(|block| block.image.as_ref()) {
            totals.fpi_count += 1;
            totals.fpi_bytes += u64::from(image.len);
        }
    }
}

impl Grouping {
    #[inline(never)]
    fn collect_by_key(&self, part: &mut Part, record: &Record<'_>) {
        if self.by_time {
            part.second = part.second.max(rmgr::time(record).map(Timestamp::unix_seconds));
        }
        if let Some(control) = xlog::parse(record) {
            part.controls.push((record.lsn, control));
            if matches!(control, Control::Redo { .. }) {
                part.marked_redo_point = Some(record.lsn);
            }
        }
        let redo_point = || part.marked_redo_point.max(self.landmarks.redo_point(record.lsn));
        let mut key = Key {
            kind: if self.by_kind { record.kind } else { Kind::default() },
            block: None,
            redo_point: self.by_cycle.then(redo_point).flatten(),
            second: part.second,
        };
        let hint = key.kind.index() as u32;
        let mut added = Totals {
            records: 1,
            bytes: record.len.into(),
            commits: record.kind.is_commit().into(),
            ..Totals::default()
        };
        if record.blocks.is_empty() {
            *part.groups.entry(key, hint).1 += added;
        }
        for (index, block) in record.blocks.iter().enumerate() {
            let locator = if self.by_file { block.locator } else { Locator::default() };
            let cause = self.by_cause.then(|| self.landmarks.cause(record, block)).flatten();
            key.block = self.by_block.then_some((locator, block.fork, cause));
            (added.bytes, added.fpi_count, added.fpi_bytes) = (
                record.bytes_of_block(index).into(),
                block.image.is_some().into(),
                block.image_bytes().into(),
            );
            *part
                .groups
                .entry(key, hint ^ locator.file << 12 ^ (added.fpi_count as u32 + 1) << 30)
                .1 += added;
            added = Totals::default();
        }
    }
}

#[derive(Default)]
struct Sums {
    groups: Groups<Key, Totals>,
    first_second: Option<i64>,
    second: Option<i64>,
    /// The width of the buckets that the keys' times have been rounded down to.
    width: i64,
    widens: bool,
    redo_point: Option<Lsn>,
    landmarks: Landmarks,
    /// The latest redo point that was named only when its checkpoint ended.
    unmarked_redo_point: Lsn,
}

impl Fold<Part> for Sums {
    fn fold(&mut self, part: &mut Part) -> ControlFlow<()> {
        for kind in part.kinds.drain(..) {
            let totals = std::mem::take(&mut part.by_kind[kind.index()]);
            self.add(
                Key { kind, ..Key::default() },
                Totals { commits: if kind.is_commit() { totals.records } else { 0 }, ..totals },
            );
        }
        for (&key, &totals) in part.groups.iter() {
            self.second = self.second.max(key.second);
            self.first_second = self.first_second.or(self.second);
            self.widen();
            self.redo_point = self.redo_point.max(key.redo_point);
            self.add(Key { second: self.second, redo_point: self.redo_point, ..key }, totals);
        }
        for (lsn, control) in part.controls.drain(..) {
            if let Control::Checkpoint(checkpoint) = control
                && self.landmarks.redo_point(lsn) < Some(checkpoint.redo)
            {
                self.unmarked_redo_point = checkpoint.redo;
            }
            self.landmarks.add(lsn, control);
        }
        part.groups.clear();
        (part.second, part.marked_redo_point) = (None, None);
        ControlFlow::Continue(())
    }
}

impl Sums {
    fn add(&mut self, key: Key, totals: Totals) {
        let key =
            Key { second: key.second.map(|second| second - second.rem_euclid(self.width)), ..key };
        *self.groups.entry(key, key.kind.index() as u32).1 += totals;
    }

    fn widen(&mut self) {
        while self.widens
            && self
                .second
                .zip(self.first_second)
                .is_some_and(|(last, first)| last / self.width - first / self.width >= MAX_BUCKETS)
        {
            self.width = wider_bucket(self.width);
            let narrow = std::mem::take(&mut self.groups);
            narrow.iter().for_each(|(&key, &totals)| self.add(key, totals));
        }
    }
}

/// The totals of each key. `bucket_seconds` is the width for [`Dimension::Time`]; without it, one is chosen.
pub fn read(
    scan: &Scan<'_>,
    by: &[Dimension],
    bucket_seconds: Option<i64>,
) -> anyhow::Result<(Vec<(Key, Totals)>, Coverage)> {
    let any_of =
        |dimensions: &[Dimension]| dimensions.iter().any(|dimension| by.contains(dimension));
    let by_file = any_of(&[Dimension::Relation, Dimension::Table, Dimension::Database]);
    let mut grouping = Grouping {
        by_kind: any_of(&[Dimension::Type, Dimension::Rmgr]),
        by_kind_alone: by.iter().all(|by| [Dimension::Type, Dimension::Rmgr].contains(by)),
        by_file,
        by_block: by_file || any_of(&[Dimension::Fork, Dimension::Cause]),
        by_cause: by.contains(&Dimension::Cause),
        by_cycle: by.contains(&Dimension::Checkpoint),
        by_time: by.contains(&Dimension::Time),
        landmarks: Landmarks::default(),
    };
    let pass = |grouping: &Grouping| {
        let (width, widens) = (bucket_seconds.unwrap_or(1), bucket_seconds.is_none());
        let mut sums = Sums { width, widens, ..Sums::default() };
        scan.run(grouping, &mut sums).map(|coverage| (sums, coverage))
    };
    let (mut sums, mut coverage) = pass(&grouping)?;
    let start = coverage.start_lsn.unwrap_or_default();
    // Most WAL needs one pass. A second puts right what was named only after it had been counted.
    if (grouping.by_cause && sums.landmarks.has_backup())
        || (grouping.by_cycle && sums.unmarked_redo_point > start)
    {
        grouping.landmarks = sums.landmarks;
        (sums, coverage) = pass(&grouping)?;
    }
    // The records before the first time belong to its bucket.
    let first_bucket = sums.first_second.map(|second| second - second.rem_euclid(sums.width));
    let first_redo_point = sums.landmarks.redo_point(start).filter(|_| grouping.by_cycle);
    let completed = sums.groups.into_entries().map(|(key, totals)| {
        let (second, redo_point) =
            (key.second.or(first_bucket), key.redo_point.or(first_redo_point));
        (Key { second, redo_point, ..key }, totals)
    });
    Ok((completed.collect(), coverage))
}
