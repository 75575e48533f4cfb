//! The names of relation files and databases, as plain data that can be saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text_file;
use crate::wal::Locator;

const FORMAT_VERSION: u64 = 1;
/// Room for some two million relations.
const MAX_FILE_BYTES: u64 = 512 << 20;
/// Tests that make a database each would otherwise fill a report with notes.
const EXPLAINED_DATABASES: usize = 3;

pub const GONE: &str = "it was not there when names were read. Keep it until waltax ends, or \
    give --catalog a file that `waltax catalog` saved while it existed";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalog {
    /// The cluster that the names belong to. It is text, as JSON tools round such large numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_id: Option<String>,
    pub databases: BTreeMap<u32, String>,
    pub relations: BTreeMap<Locator, Relation>,
    /// Why a database's relations could not be read.
    #[serde(skip)]
    pub failures: BTreeMap<u32, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relation {
    /// With its schema and quoted as SQL needs it, such as `public.orders` or `public."Orders"`.
    pub name: String,
    pub kind: RelationKind,
    /// The table that an index, TOAST relation or partition rolls up to; else its own name.
    pub table: String,
    /// For an index of a partition, the partitioned index that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_index: Option<String>,
    /// Whether it is a unique or exclusion index.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub enforces: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RelationKind {
    Table,
    Index,
    Toast,
    ToastIndex,
    Sequence,
    MaterializedView,
}

#[derive(Serialize)]
struct Saved<'a> {
    format_version: u64,
    #[serde(flatten)]
    catalog: &'a Catalog,
}

#[derive(Deserialize)]
struct Header {
    format_version: Option<u64>,
}

impl Catalog {
    /// Reads a file that `waltax catalog` wrote.
    pub fn load(path: &Path) -> Result<Catalog> {
        text_file::read(path, MAX_FILE_BYTES)
            .and_then(|text| Catalog::from_json(&text))
            .with_context(|| format!("cannot read the catalog {}", path.display()))
    }

    pub fn from_json(text: &str) -> Result<Catalog> {
        const NOT_OURS: &str = "it is not what `waltax catalog` writes";
        match serde_json::from_str::<Header>(text).context(NOT_OURS)?.format_version {
            Some(FORMAT_VERSION) => serde_json::from_str(text).context(NOT_OURS),
            Some(other) => bail!(
                "it has format_version {other} and this waltax reads {FORMAT_VERSION}; \
                 save it again with `waltax catalog`"
            ),
            None => bail!("{NOT_OURS}: it has no format_version"),
        }
    }

    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string_pretty(&Saved { format_version: FORMAT_VERSION, catalog: self })
    }

    /// File numbers repeat from cluster to cluster, so another's names would look right and be wrong.
    pub fn ensure_belongs_to(&self, system_id: Option<u64>) -> Result<()> {
        if let Some((ours, theirs)) = self.system_id.as_ref().zip(system_id) {
            ensure!(
                *ours == theirs.to_string(),
                "the names are those of the cluster with system identifier {ours}, but the WAL is \
                 that of {theirs}; take them from the cluster that wrote it, or leave them out"
            );
        }
        Ok(())
    }

    pub fn relation(&self, locator: Locator) -> Option<&Relation> {
        self.relations.get(&locator)
    }

    pub fn database(&self, oid: u32) -> Option<&str> {
        self.databases.get(&oid).map(String::as_str)
    }

    /// A sentence for each database in which some of `files` have no name, where the cause is known.
    pub fn explain_unnamed(&self, files: impl Iterator<Item = Locator>) -> Vec<String> {
        let unnamed = files.filter(|&file| file.database != 0 && self.relation(file).is_none());
        let databases: BTreeSet<_> = unnamed.map(|file| file.database).collect();
        let mut notes: Vec<_> = databases.into_iter().filter_map(|oid| self.explain(oid)).collect();
        if notes.len() > EXPLAINED_DATABASES + 1 {
            let others = notes.drain(EXPLAINED_DATABASES..).count();
            notes.push(format!("Names are missing in {others} more databases."));
        }
        notes
    }

    /// Why a database lacks names, if it does and any were asked for.
    pub fn explain(&self, oid: u32) -> Option<String> {
        let (database, cause) = match self.database(oid) {
            Some(name) => (name.to_owned(), self.failures.get(&oid)?.as_str()),
            None if self.databases.is_empty() => return None,
            None => (oid.to_string(), GONE),
        };
        Some(format!("Names are missing in database {database}: {cause}."))
    }
}
