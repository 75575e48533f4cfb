//! The relations that a budget for `table:NAME` is about.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{measure, unknown};
use crate::analysis::range::Range;
use crate::catalog::Catalog;
use crate::findings::names;
use crate::report::workload::{RelationUse, UNNAMED, Workload};

/// Full names of tables, partitions or indexes.
pub struct Selection<'a>(BTreeSet<&'a str>);

impl<'a> Selection<'a> {
    /// Those called `given`, with or without schema and quotes, or else its lower case. `None` if
    /// the run lacks the names to tell, and an error for a misspelt one, which any budget would allow.
    pub fn find(
        given: &str,
        catalog: &'a Catalog,
        workload: &Workload,
        baseline: Option<&'a Workload>,
    ) -> Result<Option<Selection<'a>>> {
        let existing = catalog.relations.values().flat_map(|known| [&known.name, &known.table]);
        let recorded = baseline.into_iter().flat_map(|baseline| &baseline.relations);
        let recorded = recorded.flat_map(|(name, used)| used.table.iter().chain([name]));
        let known: BTreeSet<&str> = existing.chain(recorded).map(String::as_str).collect();
        let called = |given: &str| -> BTreeSet<&str> {
            let plain = |name: &str| name.replace('"', "");
            let given = plain(given);
            let is_called = |name: &&str| plain(name) == given || plain(names::bare(name)) == given;
            known.iter().copied().filter(is_called).collect()
        };
        let exact = Some(called(given)).filter(|found| !found.is_empty());
        let selection = Selection(exact.unwrap_or_else(|| called(&given.to_lowercase())));

        // A table that seems to have got nothing may be among those with no name.
        let may_hide =
            workload.relations.contains_key(UNNAMED) && selection.bytes(workload).high == 0.0;
        if may_hide || !workload.has_names() {
            return Ok(None);
        }
        if selection.0.is_empty() {
            let like_given = |name| if given.contains('.') { name } else { names::bare(name) };
            bail!(
                "a budget names an {}",
                unknown("table", given, known.into_iter().map(like_given))
            );
        }
        Ok(Some(selection))
    }

    /// A table holds its indexes, TOAST and partitions.
    pub fn holds(&self, name: &str, used: &RelationUse) -> bool {
        self.0.contains(name) || used.table.as_deref().is_some_and(|table| self.0.contains(table))
    }

    /// Their own bytes in total.
    pub fn bytes(&self, workload: &Workload) -> Range {
        let held = workload.relations.iter().filter(|(name, used)| self.holds(name, used));
        held.map(|(_, used)| measure::range(used.own_bytes)).sum()
    }
}
