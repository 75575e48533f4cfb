//! An index as its user sees it: one definition, which may have a file in each partition or tenant.

use foldhash::HashSet;

use super::case::Case;
use super::{grouped, names};
use crate::catalog::{Catalog, Relation};
use crate::report::RelationRow;
use crate::report::server::Server;
use crate::wal::Locator;

/// The files of each index among `files`.
pub fn gather<'a>(
    case: &Case<'a>,
    files: impl IntoIterator<Item = &'a RelationRow>,
) -> Vec<Vec<&'a RelationRow>> {
    grouped(files, |&file| {
        let index = case.catalog_entry(file).ok_or(file.locator)?;
        let name = names::bare(whole_name(index));
        Ok::<_, Option<Locator>>(name.trim_prefix(names::bare(&index.table)))
    })
}

/// For a partition's index, the name of the partitioned one.
pub fn whole_name(index: &Relation) -> &str {
    index.parent_index.as_ref().unwrap_or(&index.name)
}

/// The files of the indexes that were never scanned, in any partition.
pub fn unused(server: &Server, catalog: &Catalog) -> HashSet<Locator> {
    let mut unused: HashSet<_> = server.unused_indexes.iter().copied().collect();
    let parent =
        |file: &Locator| Some((file.database, catalog.relation(*file)?.parent_index.as_ref()?));
    let scanned = catalog.relations.keys().filter(|file| !unused.contains(file));
    let in_use: HashSet<_> = scanned.filter_map(parent).collect();
    unused.retain(|file| parent(file).is_none_or(|parent| !in_use.contains(&parent)));
    unused
}
