//! Rules that read a report and name a waste, its relation and its fix. One rule a file.

mod aborted_work;
mod bulk_rewrites;
mod case;
mod checkpoint_images;
mod foreign_key_locks;
mod hint_images;
mod index_overhead;
mod indexes;
mod inference;
mod lock_only_commits;
pub mod names;
mod non_hot_updates;
mod places;
mod random_index_inserts;
mod replica_identity_full;
mod single_row_commits;
mod sql;
mod switch_padding;
mod tables;
mod toast_rewrites;
mod uncompressed_images;

use std::hash::Hash;

use foldhash::HashMap;

use self::Pool::{Alike, Showing};
use self::Rule::{OfCluster, OfTable};
use self::case::Case;
use self::tables::Table;
use crate::analysis::whatif::Context;
use crate::analysis::{Summary, diagnosis};
use crate::catalog::Catalog;
use crate::report::{Diagnosis, Finding};

type FindInTable = for<'a> fn(&Case<'a>, &Table<'a>) -> Option<Finding>;

enum Rule {
    OfCluster(fn(&Case<'_>) -> Option<Finding>),
    OfTable(FindInTable, Pool),
}

/// Which tables are judged once more as one, if their waste was too small to report alone.
enum Pool {
    /// Those of tenants and shards. Across unrelated tables, the pattern is an ordinary application.
    Alike,
    /// All that pass this test.
    Showing(fn(&Table<'_>) -> bool),
}

/// Users' scripts and configurations rely on these names.
const RULES: [(&str, Rule); 14] = [
    ("lock-only-commits", OfTable(lock_only_commits::find, Showing(lock_only_commits::shows))),
    ("checkpoint-images", OfCluster(checkpoint_images::find)),
    ("uncompressed-images", OfCluster(uncompressed_images::find)),
    ("random-index-inserts", OfTable(random_index_inserts::find, Alike)),
    ("hint-images", OfTable(hint_images::find, Showing(hint_images::shows))),
    ("non-hot-updates", OfTable(non_hot_updates::find, Alike)),
    ("index-overhead", OfTable(index_overhead::find, Alike)),
    ("foreign-key-locks", OfTable(foreign_key_locks::find, Alike)),
    ("single-row-commits", OfTable(single_row_commits::find, Alike)),
    ("toast-rewrites", OfTable(toast_rewrites::find, Alike)),
    (
        "replica-identity-full",
        OfTable(replica_identity_full::find, Showing(replica_identity_full::shows)),
    ),
    ("switch-padding", OfCluster(switch_padding::find)),
    ("aborted-work", OfTable(aborted_work::find, Showing(aborted_work::shows))),
    ("bulk-rewrites", OfTable(bulk_rewrites::find, Showing(bulk_rewrites::shows))),
];

pub fn rule_names() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.0)
}

/// The whole report of `analyze`, findings included.
pub fn diagnose(summary: &Summary, catalog: &Catalog, context: &Context<'_>) -> Diagnosis {
    let report = diagnosis::report(summary, catalog, context);
    Diagnosis { findings: find(&Case::new(&report, catalog, context.limits)), ..report }
}

/// Every finding, the largest saving first.
fn find(case: &Case<'_>) -> Vec<Finding> {
    let tables = tables::group(&case.report.relations);
    let large: Vec<_> = tables.iter().filter(|table| case.could_matter(&[table])).collect();
    let mut alike = tables::alike(&tables);
    alike.retain(|pool| case.could_matter(pool));
    let mut findings = Vec::new();
    for (name, rule) in &RULES {
        let found = match rule {
            OfCluster(find) => find(case).into_iter().collect(),
            OfTable(find, Alike) => in_tables(case, *find, &large, &alike),
            OfTable(find, Showing(shows)) => {
                let pool = tables.iter().filter(|table| shows(table)).collect();
                in_tables(case, *find, &large, &[pool])
            }
        };
        findings.extend(found.into_iter().map(|found| Finding { rule: (*name).into(), ..found }));
    }
    findings.sort_by(|one, other| other.saving.weight().total_cmp(&one.saving.weight()));
    findings
}

/// The findings in each large table, and then in what remains of each pool.
fn in_tables<'a>(
    case: &Case<'a>,
    find: FindInTable,
    large: &[&Table<'a>],
    pools: &[Vec<&Table<'a>>],
) -> Vec<Finding> {
    let (reported, mut findings): (Vec<&Table<'_>>, Vec<_>) =
        large.iter().filter_map(|&table| Some((table, find(case, table)?))).unzip();
    for pool in pools {
        let mut rest = pool.clone();
        rest.retain(|&table| !reported.iter().any(|&other| std::ptr::eq(table, other)));
        if rest.len() > 1 && case.could_matter(&rest) {
            findings.extend(find(case, &Table::merged(&rest)));
        }
    }
    findings
}

/// The items with equal keys, in the order in which each key first appears.
fn grouped<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::default(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
