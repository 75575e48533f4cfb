//! The plain breakdown of `stats`: totals by any mix of dimensions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::groups::Groups;
use super::landmarks::Landmarks;
use super::ledger::wider_bucket;
use crate::catalog::Catalog;
use crate::report::{Group, SCHEMA_VERSION, Stats, Totals};
use crate::scan::{Collect, Fold, Scan};
use crate::wal::image::Cause;
use crate::wal::{Fork, Kind, Locator, Lsn, Record, Timestamp, Version, rmgr};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dimension {
    /// The record type, such as Heap/INSERT
    Type,
    /// The resource manager
    Rmgr,
    Relation,
    /// The table, with its indexes, TOAST and partitions
    Table,
    Database,
    Fork,
    /// Why the block has an image
    Cause,
    /// The checkpoint cycle, by its redo point
    Checkpoint,
    Time,
}

impl Dimension {
    pub fn name(self) -> &'static str {
        ["type", "rmgr", "relation", "table", "database", "fork", "cause", "checkpoint", "time"]
            [self as usize]
    }
}

/// The most buckets that `--by time` gives when it chooses their width.
const MAX_BUCKETS: i64 = 60;

/// Fields that no dimension asks for stay at their defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Key {
    kind: Kind,
    block: Option<(Locator, Fork, Option<Cause>)>,
    redo_point: Option<Lsn>,
    second: Option<i64>,
}

/// Grouping by record type alone needs no key at all.
#[derive(Default)]
struct Part {
    by_kind: Vec<Totals>,
    kinds: Vec<Kind>,
    groups: Groups<Key, Totals>,
    /// The highest time in this part so far.
    second: Option<i64>,
}

struct Grouping {
    by_kind: bool,
    by_file: bool,
    by_block: bool,
    by_time: bool,
    landmarks: Option<Landmarks>,
}

impl Collect for Grouping {
    type Part = Part;

    #[inline(always)]
    fn collect(&self, part: &mut Part, record: &Record<'_>) {
        if self.by_block || self.by_time || self.landmarks.is_some() {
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
        let mut key = Key {
            kind: if self.by_kind { record.kind } else { Kind::default() },
            block: None,
            redo_point: self
                .landmarks
                .as_ref()
                .and_then(|landmarks| landmarks.redo_point(record.lsn)),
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
            let cause =
                self.landmarks.as_ref().and_then(|landmarks| landmarks.cause(record, block));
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
            self.add(Key { second: self.second, ..key }, totals);
        }
        part.groups.clear();
        part.second = None;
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

/// A dimension's value in a group. Those that follow the WAL's course sort by it, the others by size.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    InCourse(Option<u64>, Option<String>),
    Named(Option<String>),
}

/// `bucket_seconds` is the width for [`Dimension::Time`]; without it, one is chosen.
pub fn report(
    scan: &Scan<'_>,
    catalog: &Catalog,
    by: &[Dimension],
    bucket_seconds: Option<i64>,
) -> anyhow::Result<Stats> {
    let any_of =
        |dimensions: &[Dimension]| dimensions.iter().any(|dimension| by.contains(dimension));
    let by_file = any_of(&[Dimension::Relation, Dimension::Table, Dimension::Database]);
    let grouping = Grouping {
        by_kind: any_of(&[Dimension::Type, Dimension::Rmgr]),
        by_file,
        by_block: by_file || any_of(&[Dimension::Fork, Dimension::Cause]),
        by_time: by.contains(&Dimension::Time),
        landmarks: any_of(&[Dimension::Cause, Dimension::Checkpoint])
            .then(|| Landmarks::find(scan))
            .transpose()?,
    };
    let mut sums = Sums {
        width: bucket_seconds.unwrap_or(1),
        widens: bucket_seconds.is_none(),
        ..Sums::default()
    };
    let coverage = scan.run(&grouping, &mut sums)?;

    // The records before the first time belong to its bucket.
    let first_bucket = sums.first_second.map(|second| second - second.rem_euclid(sums.width));
    let namer = Namer::new(catalog, scan.wal.layout.version, &sums.groups);
    let mut merged = BTreeMap::<Vec<Value>, Totals>::new();
    let mut sizes = BTreeMap::<Vec<Value>, u64>::new();
    for (&key, &totals) in sums.groups.iter() {
        let key = Key { second: key.second.or(first_bucket), ..key };
        let values: Vec<_> = by.iter().map(|&dimension| namer.value(dimension, key)).collect();
        (1..=by.len())
            .for_each(|depth| *sizes.entry(values[..depth].to_vec()).or_default() += totals.bytes);
        *merged.entry(values).or_default() += totals;
    }
    let mut merged: Vec<_> = merged.into_iter().collect();
    merged.sort_by_cached_key(|(values, _)| {
        let size = |depth: usize| {
            if matches!(values[depth], Value::Named(_)) { sizes[&values[..=depth]] } else { 0 }
        };
        (0..by.len()).map(|depth| (Reverse(size(depth)), values[depth].clone())).collect::<Vec<_>>()
    });
    let group = |(values, totals): (Vec<Value>, Totals)| {
        let field =
            |(dimension, Value::InCourse(_, text) | Value::Named(text)): (&Dimension, Value)| {
                (dimension.name().to_owned(), text.into())
            };
        Group { keys: by.iter().zip(values).map(field).collect(), totals }
    };
    Ok(Stats {
        schema_version: SCHEMA_VERSION,
        coverage,
        totals: merged.iter().map(|group| group.1).sum(),
        by: by.iter().map(|dimension| dimension.name().to_owned()).collect(),
        groups: merged.into_iter().map(group).collect(),
    })
}

struct Namer<'a> {
    catalog: &'a Catalog,
    version: Version,
    /// The names that more than one database uses, which must not be summed as one.
    ambiguous: foldhash::HashSet<&'a str>,
}

impl<'a> Namer<'a> {
    fn new(catalog: &'a Catalog, version: Version, groups: &Groups<Key, Totals>) -> Namer<'a> {
        let mut databases = foldhash::HashMap::<&str, u32>::default();
        let mut ambiguous = foldhash::HashSet::default();
        for (locator, ..) in groups.iter().filter_map(|(key, _)| key.block) {
            let names = catalog
                .relation(locator)
                .into_iter()
                .flat_map(|relation| [relation.name.as_str(), relation.table.as_str()]);
            ambiguous.extend(names.filter(|name| {
                *databases.entry(name).or_insert(locator.database) != locator.database
            }));
        }
        Namer { catalog, version, ambiguous }
    }

    fn value(&self, dimension: Dimension, key: Key) -> Value {
        let locator = key.block.map(|block| block.0);
        let database = |locator: Locator| {
            self.catalog
                .database(locator.database)
                .map_or_else(|| locator.database.to_string(), str::to_owned)
        };
        let relation = |locator: Locator| match self.catalog.relation(locator) {
            Some(known) => {
                match if dimension == Dimension::Table { &known.table } else { &known.name } {
                    name if self.ambiguous.contains(name.as_str()) => {
                        format!("{}.{name}", database(locator))
                    }
                    name => name.clone(),
                }
            }
            None => locator.to_string(),
        };
        Value::Named(match dimension {
            Dimension::Type => Some(key.kind.name(self.version)),
            Dimension::Rmgr => Some(key.kind.rmgr().name()),
            Dimension::Relation | Dimension::Table => locator.map(relation),
            Dimension::Database => locator.map(database),
            Dimension::Fork => key.block.map(|block| block.1.to_string()),
            Dimension::Cause => {
                key.block.and_then(|block| block.2).map(|cause| cause.name().to_owned())
            }
            Dimension::Checkpoint => {
                return Value::InCourse(
                    key.redo_point.map(|lsn| lsn.0),
                    key.redo_point.map(|lsn| lsn.to_string()),
                );
            }
            Dimension::Time => {
                let start =
                    key.second.map(|second| Timestamp::from_unix_seconds(second).to_string());
                return Value::InCourse(key.second.map(i64::unsigned_abs), start);
            }
        })
    }
}
