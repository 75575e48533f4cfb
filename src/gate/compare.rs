//! The changes between two workloads, largest first.

use std::collections::{BTreeMap, BTreeSet};

use super::measure::amount;
use super::rates::Rates;
use super::reason::Reasons;
use super::vacuum;
use crate::report::comparison::{Change, Comparison, Figure, Metric, ShapeChange, relative_change};
use crate::report::ratio;
use crate::report::workload::Workload;
use crate::units;

/// Smaller changes would print as zero.
const LEAST_BYTES: f64 = 0.05;
const LEAST_SHARE: f64 = 0.0005;
/// A change of this share is more than noise.
pub(super) const NOTABLE: f64 = 0.02;

/// Why the figures of two workloads do not mean the same, if they do not.
pub fn mismatch(before: &Workload, after: &Workload) -> Option<String> {
    let levels = before.wal_level.as_ref().zip(after.wal_level.as_ref());
    if before.postgres_major != after.postgres_major {
        let (old, new) = (before.postgres_major, after.postgres_major);
        Some(format!("the major version was PostgreSQL {old} and is now {new}"))
    } else if let Some((old, new)) = levels.filter(|(old, new)| old != new) {
        Some(format!("wal_level was {old} and is now {new}"))
    } else if before.operations.is_some() != after.operations.is_some() {
        let (old, new) = (before.unit_name(), after.unit_name());
        Some(format!("the figures were per {old} and are now per {new} (--operations)"))
    } else {
        None
    }
}

pub fn compare(before: &Workload, after: &Workload) -> Comparison {
    let figure =
        |metric| Figure { metric, before: amount(before, metric), after: amount(after, metric) };
    let has_names = before.has_names() && after.has_names();
    let no_names = "Relations are not compared, for lack of names; -d or --catalog gives them.";
    let notes = [
        mismatch(before, after).map(|cause| format!("The two are not alike: {cause}.")),
        finer_note(before, after),
        page_split_note(before, after),
        vacuum::note(before, after),
        (!has_names).then(|| no_names.to_owned()),
    ];
    Comparison {
        unit: after.unit_name().to_owned(),
        transactions_before: before.transactions,
        transactions_after: after.transactions,
        figures: Metric::ALL.map(figure).into(),
        relations: if has_names { relations(before, after) } else { Vec::new() },
        record_types: record_types(before, after),
        shapes: shapes(before, after),
        notes: notes.into_iter().flatten().collect(),
    }
}

/// Whether transactions shrank while their number grew, as when the same work is cut finer.
pub(super) fn is_cut_finer(before: &Workload, after: &Workload) -> bool {
    let [old, new] = [before, after].map(|side| amount(side, Metric::OwnBytes));
    after.operations.is_none()
        && after.transactions > before.transactions
        && new.each < old.each * (1.0 - NOTABLE)
        && new.total as f64 >= old.total as f64 * (1.0 - NOTABLE)
}

fn finer_note(before: &Workload, after: &Workload) -> Option<String> {
    is_cut_finer(before, after).then(|| {
        format!(
            "Smaller transactions are no gain here: there are {} of them instead of {}, and the total of \
             own bytes went {}. If it is the same work, give --operations N to compare by that.",
            units::count(after.transactions),
            units::count(before.transactions),
            relative_change(before.own_bytes.estimate as f64, after.own_bytes.estimate as f64)
        )
    })
}

/// In a short workload, one more B-tree split is enough to pass a budget.
fn page_split_note(before: &Workload, after: &Workload) -> Option<String> {
    let [old, new] = [before, after].map(|side| Rates::of(side, side.relations.values()));
    let splits = |rates: &Rates<'_>| rates.sum(|name| name.starts_with("Btree/SPLIT")).bytes;
    let growth = new.bytes() - old.bytes();
    let note = "Most of the growth is B-tree page splits, which depend on what the indexes already \
                hold. For steady figures start each run from the same data, as --ephemeral does.";
    (growth > NOTABLE * old.bytes() && splits(&new) - splits(&old) > growth / 2.0)
        .then(|| note.into())
}

/// The keys of either map, in order.
pub(super) fn keys<'a, K: Ord, V>(
    one: &'a BTreeMap<K, V>,
    other: &'a BTreeMap<K, V>,
) -> BTreeSet<&'a K> {
    one.keys().chain(other.keys()).collect()
}

fn relations(before: &Workload, after: &Workload) -> Vec<Change> {
    let reasons = Reasons::new(before, after);
    let bytes =
        |name| [before, after].map(|side| Rates::of(side, side.relations.get(name)).bytes());
    let names = keys(&before.relations, &after.relations).into_iter();
    let mut changes = largest_first(names.map(|name| (name.as_str(), bytes(name))));
    for change in &mut changes {
        let why = reasons.reason(&change.name).map_or_default(|why| format!(" ({why})"));
        change.message = sentence(&reasons.subject(&change.name), change, after) + &why;
    }
    changes
}

fn record_types(before: &Workload, after: &Workload) -> Vec<Change> {
    let [old, new] = [before, after].map(|side| Rates::of(side, side.relations.values()));
    let names = keys(&old.types, &new.types).into_iter();
    let mut changes =
        largest_first(names.map(|&name| (name, [old.get(name).bytes, new.get(name).bytes])));
    changes.iter_mut().for_each(|change| change.message = sentence(&change.name, change, after));
    changes
}

/// Those whose bytes changed, as yet with no message.
fn largest_first<'a>(bytes: impl Iterator<Item = (&'a str, [f64; 2])>) -> Vec<Change> {
    let mut changes: Vec<_> = bytes
        .filter(|(_, [before, after])| (after - before).abs() >= LEAST_BYTES)
        .map(|(name, [before, after])| Change {
            name: name.into(),
            before,
            after,
            message: String::new(),
        })
        .collect();
    changes.sort_by(|one, other| other.growth().abs().total_cmp(&one.growth().abs()));
    changes
}

fn sentence(subject: &str, change: &Change, run: &Workload) -> String {
    format!("{subject}: {} per {}", change.show_growth(), run.unit_name())
}

fn shapes(before: &Workload, after: &Workload) -> Vec<ShapeChange> {
    let change = |shape: &String| {
        let share =
            |side: &Workload| ratio(*side.shapes.get(shape).unwrap_or(&0), side.transactions);
        ShapeChange { shape: shape.clone(), before: share(before), after: share(after) }
    };
    let size = |change: &ShapeChange| (change.after - change.before).abs();
    let mut changes: Vec<_> = keys(&before.shapes, &after.shapes).into_iter().map(change).collect();
    changes.retain(|change| size(change) >= LEAST_SHARE);
    changes.sort_by(|one, other| size(other).total_cmp(&size(one)));
    changes
}
