//! Slots summed by relation, table and database, with their names.

use std::cmp::Reverse;

use super::{Summary, activity};
use crate::catalog::Catalog;
use crate::report::{DatabaseRow, Predicted, RelationRow, Scenario, TableRow, Totals};

/// A scenario, with what it takes to break it down.
pub struct Prediction {
    pub name: &'static str,
    pub scenario: Scenario,
    /// The predicted bytes of each of the summary's slots.
    pub by_slot: Vec<f64>,
}

pub fn relations(
    summary: &Summary,
    catalog: &Catalog,
    predictions: &[Prediction],
) -> Vec<RelationRow> {
    let mut order: Vec<_> = (0..summary.slots.len()).collect();
    let locator_of = |index: usize| summary.slots[index].key.locator();
    order.sort_by_cached_key(|&index| locator_of(index));
    let mut slots_by_relation: Vec<_> =
        order.chunk_by(|&one, &other| locator_of(one) == locator_of(other)).collect();
    slots_by_relation.sort_by_cached_key(|slots| {
        Reverse(slots.iter().map(|&slot| summary.slots[slot].totals.bytes).sum::<u64>())
    });
    slots_by_relation
        .into_iter()
        .map(|slots| {
            let locator = locator_of(slots[0]);
            let known = locator.and_then(|locator| catalog.relation(locator));
            let predicted = |prediction: &Prediction| {
                slots.iter().map(|&slot| prediction.by_slot[slot]).sum::<f64>().round() as u64
            };
            RelationRow {
                locator,
                database: locator
                    .and_then(|locator| catalog.database(locator.database))
                    .map(str::to_owned),
                name: known.map(|relation| relation.name.clone()),
                kind: known.map(|relation| relation.kind),
                table: known.map(|relation| relation.table.clone()),
                totals: slots.iter().map(|&slot| summary.slots[slot].measured()).sum(),
                predicted: predictions
                    .iter()
                    .map(|prediction| (prediction.name.into(), predicted(prediction)))
                    .collect(),
                activity: activity::of(summary, slots),
            }
        })
        .collect()
}

pub fn tables(relations: &[RelationRow]) -> Vec<TableRow> {
    // A relation with no name stands alone.
    let groups = roll_up(relations, |row| {
        (database_of(row), row.table.as_deref(), row.locator.filter(|_| row.table.is_none()))
    });
    let table = |(first, totals, predicted): (&RelationRow, _, _)| TableRow {
        database: first.database.clone(),
        table: first.table.clone().or_else(|| first.label()),
        totals,
        predicted,
    };
    groups.map(table).collect()
}

pub fn databases(relations: &[RelationRow]) -> Vec<DatabaseRow> {
    let database = |(first, totals, predicted): (&RelationRow, _, _)| DatabaseRow {
        oid: database_of(first),
        name: first.database.clone(),
        totals,
        predicted,
    };
    roll_up(relations, database_of).map(database).collect()
}

fn database_of(row: &RelationRow) -> Option<u32> {
    row.locator.map(|locator| locator.database)
}

/// Each group's first row and its sums. Largest first; ties in the order of their keys.
fn roll_up<'a, K: Ord>(
    relations: &'a [RelationRow],
    key: impl Fn(&'a RelationRow) -> K,
) -> impl Iterator<Item = (&'a RelationRow, Totals, Predicted)> {
    let mut rows: Vec<_> = relations.iter().map(|row| (key(row), row)).collect();
    rows.sort_by(|one, other| one.0.cmp(&other.0));
    let sum = |group: &[(K, &'a RelationRow)]| {
        let first = group[0].1;
        let (mut totals, mut predicted) = (first.totals, first.predicted.clone());
        for (_, row) in &group[1..] {
            totals += row.totals;
            // Every row has the same scenarios.
            predicted
                .values_mut()
                .zip(row.predicted.values())
                .for_each(|(sum, bytes)| *sum += bytes);
        }
        (first, totals, predicted)
    };
    let mut groups: Vec<_> = rows.chunk_by(|one, other| one.0 == other.0).map(sum).collect();
    groups.sort_by_cached_key(|group| Reverse(group.1.bytes));
    groups.into_iter()
}
