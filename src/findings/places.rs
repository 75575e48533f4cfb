//! The relations that a finding is about.

use std::cmp::Reverse;

use super::grouped;
use crate::report::finding::Saving;
use crate::report::{Finding, RelationRow, ratio};
use crate::units::{count, percent};

const MOST_NAMED: usize = 3;

/// At least one relation, each with its part of the waste; the largest first.
pub struct Places<'a>(Vec<(&'a RelationRow, u64)>);

impl<'a> Places<'a> {
    /// Those of `rows` that have some of `figure`. The files of a rewritten relation count as one.
    pub fn of(
        rows: impl IntoIterator<Item = &'a RelationRow>,
        figure: impl Fn(&RelationRow) -> u64,
    ) -> Option<Places<'a>> {
        let parts = rows.into_iter().map(|row| (row, figure(row))).filter(|part| part.1 > 0);
        let (named, mut places): (Vec<_>, Vec<_>) = parts.partition(|part| part.0.name.is_some());
        let relations = grouped(named, |&(row, _)| (&row.database, &row.name));
        places.extend(
            relations.iter().map(|files| (files[0].0, files.iter().map(|file| file.1).sum())),
        );
        places.sort_by_key(|place| Reverse(place.1));
        (!places.is_empty()).then_some(Places(places))
    }

    pub fn largest(&self) -> &'a RelationRow {
        self.0[0].0
    }

    pub fn rows(&self) -> impl Iterator<Item = &'a RelationRow> {
        self.0.iter().map(|place| place.0)
    }

    /// The start of a finding about them.
    pub fn finding(&self, saving: Saving) -> Finding {
        Finding {
            relation: self.largest().label(),
            database: self.largest().database.clone(),
            other_relations: self.0.len() as u64 - 1,
            spread: (self.0.len() > 1).then(|| self.spread()),
            saving,
            ..Finding::default()
        }
    }

    fn spread(&self) -> String {
        let total = self.0.iter().map(|place| place.1).sum();
        let named = self.0.iter().take(MOST_NAMED).map(|&(row, part)| {
            let elsewhere =
                row.database.as_ref().filter(|_| row.database != self.largest().database);
            let database = elsewhere.map_or_default(|name| format!(" of {name}"));
            format!("{}{database} {}", row.label().unwrap_or_default(), percent(ratio(part, total)))
        });
        let rest = self.0.get(MOST_NAMED..).filter(|rest| !rest.is_empty()).map(|rest| {
            let part = rest.iter().map(|place| place.1).sum();
            format!("{} more {}", count(rest.len() as u64), percent(ratio(part, total)))
        });
        format!("By relation: {}.", named.chain(rest).collect::<Vec<_>>().join(", "))
    }
}
