//! The records and bytes of each type that some relations got, for each transaction or operation.

use std::collections::BTreeMap;

use super::measure::per_unit;
use crate::catalog::RelationKind;
use crate::report::workload::{RelationUse, Workload};

pub const HOT_UPDATE: &str = "Heap/HOT_UPDATE";
pub const UPDATE: &str = "Heap/UPDATE";
/// The mode of the lock follows.
pub const LOCK: &str = "Heap/LOCK";

#[derive(Default)]
pub struct Rates<'a> {
    pub types: BTreeMap<&'a str, Rate>,
    pub lock_only_commits: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub records: f64,
    pub bytes: f64,
}

impl Rate {
    /// Of one record.
    pub fn size(self) -> f64 {
        if self.records > 0.0 { self.bytes / self.records } else { 0.0 }
    }
}

impl std::iter::Sum for Rate {
    fn sum<I: Iterator<Item = Rate>>(rates: I) -> Rate {
        rates.fold(Rate::default(), |sum, rate| Rate {
            records: sum.records + rate.records,
            bytes: sum.bytes + rate.bytes,
        })
    }
}

impl<'a> Rates<'a> {
    pub fn of(
        workload: &Workload,
        relations: impl IntoIterator<Item = &'a RelationUse>,
    ) -> Rates<'a> {
        let mut rates = Rates::default();
        relations.into_iter().for_each(|relation| rates.add(workload, relation));
        rates
    }

    /// Each table with its partitions and indexes, but not its TOAST.
    pub fn by_table(workload: &'a Workload) -> BTreeMap<&'a str, Rates<'a>> {
        let mut tables = BTreeMap::<_, Rates<'_>>::new();
        for (name, used) in &workload.relations {
            if let Some(table) = table_of(name, used) {
                tables.entry(table).or_default().add(workload, used);
            }
        }
        tables
    }

    fn add(&mut self, workload: &Workload, relation: &'a RelationUse) {
        let scale = per_unit(workload);
        self.lock_only_commits += relation.lock_only_commits as f64 * scale;
        for (name, used) in &relation.record_types {
            let rate = self.types.entry(name).or_default();
            rate.records += used.records as f64 * scale;
            rate.bytes += used.own_bytes as f64 * scale;
        }
    }

    pub fn get(&self, name: &str) -> Rate {
        self.types.get(name).copied().unwrap_or_default()
    }

    /// The sum over the types whose names pass `test`.
    pub fn sum(&self, test: impl Fn(&str) -> bool) -> Rate {
        self.types.iter().filter(|(name, _)| test(name)).map(|(_, &rate)| rate).sum()
    }

    pub fn bytes(&self) -> f64 {
        self.sum(|_| true).bytes
    }

    pub fn updates(&self) -> f64 {
        self.get(HOT_UPDATE).records + self.get(UPDATE).records
    }

    pub fn hot_share(&self) -> Option<f64> {
        (self.updates() > 0.0).then(|| self.get(HOT_UPDATE).records / self.updates())
    }
}

/// Its key in [`Rates::by_table`]. The rows in brackets stand alone.
pub fn table_of<'a>(name: &'a str, used: &'a RelationUse) -> Option<&'a str> {
    let is_toast = matches!(used.kind, Some(RelationKind::Toast | RelationKind::ToastIndex));
    (!is_toast).then(|| used.table.as_deref().unwrap_or(name))
}
