//! The plain breakdown of `stats`: totals by any mix of dimensions.

mod sums;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::report::{Group, SCHEMA_VERSION, Stats, Totals};
use crate::scan::Scan;
use crate::wal::{Locator, Timestamp, Version};
use sums::Key;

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
    let (sums, mut coverage) = sums::read(scan, by, bucket_seconds)?;
    let files = sums.iter().filter_map(|(key, _)| Some(key.block?.0));
    coverage.notes.extend(catalog.explain_unnamed(files));
    let namer = Namer::new(catalog, scan.wal.layout.version, &sums);
    let mut merged = BTreeMap::<Vec<Value>, Totals>::new();
    for (key, totals) in sums {
        let values = by.iter().map(|&dimension| namer.value(dimension, key)).collect();
        *merged.entry(values).or_default() += totals;
    }
    let merged: Vec<_> = merged.into_iter().collect();
    let totals = merged.iter().map(|row| row.1).sum();
    let mut placed: Vec<_> = places(&merged, by.len()).into_iter().zip(merged).collect();
    placed.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    let merged = placed.into_iter().map(|(_, row)| row);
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
        totals,
        by: by.iter().map(|dimension| dimension.name().to_owned()).collect(),
        groups: merged.map(group).collect(),
    })
}

/// For each of `rows`, which are sorted by their values, its place at each depth: by the bytes of
/// all the rows that share its values so far, and then by the first of those rows.
fn places(rows: &[(Vec<Value>, Totals)], depths: usize) -> Vec<Vec<(Reverse<u64>, usize)>> {
    let mut places = vec![Vec::new(); rows.len()];
    for depth in 0..depths {
        let mut first = 0;
        for alike in rows.chunk_by(|one, other| one.0[..=depth] == other.0[..=depth]) {
            let size = match alike[0].0[depth] {
                Value::Named(_) => alike.iter().map(|row| row.1.bytes).sum(),
                Value::InCourse(..) => 0,
            };
            let own = &mut places[first..first + alike.len()];
            own.iter_mut().for_each(|place| place.push((Reverse(size), first)));
            first += alike.len();
        }
    }
    places
}

struct Namer<'a> {
    catalog: &'a Catalog,
    version: Version,
    /// The names that more than one database uses, which must not be summed as one.
    ambiguous: foldhash::HashSet<&'a str>,
}

impl<'a> Namer<'a> {
    fn new(catalog: &'a Catalog, version: Version, groups: &[(Key, Totals)]) -> Namer<'a> {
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
            Dimension::Type => Some(key.kind.name(self.version).into()),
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
