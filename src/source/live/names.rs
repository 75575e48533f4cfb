//! The names of relation files, from snapshots of every database that the role can reach.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

use super::Link;
use super::lineage::{Clue, Lineage, RelationId};
use crate::catalog::{Catalog, GONE, Relation, RelationKind};
use crate::pg::{Row, query, text_at};
use crate::wal::{Locator, Xid, follows};

/// Later snapshots add to earlier ones, so a relation that was dropped or rewritten keeps its name.
#[derive(Default)]
pub struct Names {
    system_id: Option<u64>,
    databases: BTreeMap<u32, String>,
    relations: BTreeMap<RelationId, Relation>,
    /// `None` for a file that has belonged to two relations: a wrong name is worse than none.
    files: BTreeMap<Locator, Option<RelationId>>,
    never_scanned: BTreeSet<Locator>,
    /// No transaction after this one has replaced the file of a relation that still exists.
    latest_rewrite: Option<Xid>,
    /// Why a database's last snapshot failed.
    failures: BTreeMap<u32, String>,
    /// The databases of the last snapshot.
    existing: BTreeSet<u32>,
}

/// A row of queries/relations.sql. Oids of 0 mean none.
struct Entry {
    locator: Option<Locator>,
    database: u32,
    name: String,
    kind: String,
    toast: u32,
    indexed: u32,
    root: u32,
    enforces: bool,
    never_scanned: bool,
    /// The last transaction to change the row, if the relation no longer has its first file.
    rewritten_by: Option<Xid>,
}

impl Names {
    pub fn read(link: &Link) -> Result<Names> {
        let mut names = Names { system_id: link.layout.system_id, ..Names::default() };
        names.refresh(link, |_| true)?;
        Ok(names)
    }

    /// Takes another snapshot of the chosen databases, connecting to one at a time.
    pub fn refresh(&mut self, link: &Link, is_wanted: impl Fn(u32) -> bool) -> Result<()> {
        let databases = link.query(query!("databases"), &[])?;
        self.existing.clear();
        for row in databases {
            let (oid, name) = (row.try_get("oid")?, text_at(&row, "name")?);
            self.databases.insert(oid, name.to_string());
            self.existing.insert(oid);
            let rows = if !is_wanted(oid) {
                continue;
            } else if oid == link.database_oid {
                link.query(query!("relations"), &[]).map_err(Into::into)
            } else if !row.try_get::<_, bool>("is_open")? {
                continue;
            } else if row.try_get("may_connect")? {
                let session = link.target.connect_to(&name);
                session.and_then(|session| Ok(session.query(query!("relations"), &[])?))
            } else {
                Err(anyhow!("the role {} lacks CONNECT on it", link.role))
            };
            match rows.and_then(|rows| self.add(&rows)) {
                Ok(()) => self.failures.remove(&oid),
                Err(error) => self.failures.insert(oid, format!("{error:#}")),
            };
        }
        Ok(())
    }

    fn add(&mut self, rows: &[Row]) -> Result<()> {
        let entries: BTreeMap<u32, Entry> = rows.iter().map(parse_entry).collect::<Result<_>>()?;
        let rewrites =
            entries.values().filter_map(|entry| entry.rewritten_by).chain(self.latest_rewrite);
        self.latest_rewrite =
            rewrites.reduce(|latest, xid| if follows(xid, latest) { xid } else { latest });
        let toast_owners: BTreeMap<u32, &Entry> =
            entries.values().map(|entry| (entry.toast, entry)).collect();
        for (&oid, entry) in &entries {
            let Some(locator) = entry.locator else { continue };
            // From an index to its relation, from TOAST to its owner, from a partition to its root.
            let (base_oid, base) = entries.get_key_value(&entry.indexed).unwrap_or((&oid, entry));
            let owner = toast_owners.get(base_oid).copied().unwrap_or(base);
            let table = entries.get(&owner.root).unwrap_or(owner);
            let kind = match (entry.kind.as_str(), base.kind.as_str()) {
                ("i", "t") => RelationKind::ToastIndex,
                ("i", _) => RelationKind::Index,
                ("t", _) => RelationKind::Toast,
                ("S", _) => RelationKind::Sequence,
                ("m", _) => RelationKind::MaterializedView,
                _ => RelationKind::Table,
            };
            let parent_index = entries.get(&entry.root).filter(|root| root.kind == "I");
            let relation = Relation {
                name: entry.name.clone(),
                kind,
                table: table.name.clone(),
                parent_index: parent_index.map(|index| index.name.clone()),
                enforces: entry.enforces,
            };
            let id = (entry.database, oid);
            self.relations.insert(id, relation);
            self.assign(locator, id);
            if entry.never_scanned {
                self.never_scanned.insert(locator);
            } else {
                self.never_scanned.remove(&locator);
            }
        }
        Ok(())
    }

    /// Names more files from the clues of a window, given in WAL order.
    pub fn learn(&mut self, clues: &[Clue]) {
        let Lineage { first_files, replacements, mut copied_files, copied_folders } =
            Lineage::of(clues);
        for (template, (tablespace, database)) in copied_folders {
            let originals = self.files.keys().filter(|it| (it.tablespace, it.database) == template);
            copied_files.extend(originals.map(|it| Locator { tablespace, database, ..*it }));
        }
        self.inherit(copied_files);
        for (file, id) in first_files {
            self.assign(file, id);
        }
        let backward = replacements.iter().rev().map(|&(old, new)| (new, old));
        for (known, other) in backward.chain(replacements.iter().copied()) {
            if let Some(&Some(id)) = self.files.get(&known) {
                self.assign(other, id);
            }
        }
    }

    /// Names the files that a database, since dropped, got from its template. They keep their
    /// numbers, which the cluster gives out only once. WAL may not say which the template was, so
    /// every database that has such a file must agree on it.
    fn inherit(&mut self, mut copies: Vec<Locator>) {
        copies.retain(|it| !self.existing.contains(&it.database) && !self.files.contains_key(it));
        let mut originals: BTreeMap<u32, Vec<RelationId>> =
            copies.iter().map(|copy| (copy.file, Vec::new())).collect();
        for (file, owner) in &self.files {
            originals.entry(file.file).and_modify(|owners| owners.extend(*owner));
        }
        for copy in copies {
            let owners = &originals[&copy.file];
            let mut relations = owners.iter().map(|owner| self.relations.get(owner));
            let Some(relation) = relations.next().flatten() else { continue };
            if relations.all(|other| other == Some(relation)) {
                let id = (copy.database, owners[0].1);
                self.relations.insert(id, relation.clone());
                self.assign(copy, id);
            }
        }
    }

    fn assign(&mut self, file: Locator, id: RelationId) {
        let owner = self.files.entry(file).or_insert(Some(id));
        *owner = owner.filter(|owner| *owner == id);
    }

    pub fn latest_rewrite(&self) -> Option<Xid> {
        self.latest_rewrite
    }

    pub fn databases(&self) -> BTreeSet<u32> {
        self.databases.keys().copied().collect()
    }

    pub(super) fn unused_indexes(&self) -> Vec<Locator> {
        self.never_scanned.iter().copied().collect()
    }

    pub fn catalog(&self) -> Catalog {
        let named = |(file, owner): (&Locator, &Option<RelationId>)| {
            Some((*file, self.relations.get(&(*owner)?)?.clone()))
        };
        let dropped = self.databases.keys().filter(|oid| !self.existing.contains(oid));
        let mut failures = self.failures.clone();
        failures.extend(dropped.map(|&oid| (oid, GONE.to_owned())));
        Catalog {
            system_id: self.system_id.map(|id| id.to_string()),
            databases: self.databases.clone(),
            relations: self.files.iter().filter_map(named).collect(),
            failures,
        }
    }
}

fn parse_entry(row: &Row) -> Result<(u32, Entry)> {
    let (tablespace, database) = (row.try_get("tablespace")?, row.try_get("database")?);
    let entry = Entry {
        locator: row.try_get::<_, Option<u32>>("file")?.map(|file| Locator {
            tablespace,
            database,
            file,
        }),
        database,
        name: text_at(row, "name")?.into_owned(),
        kind: row.try_get("kind")?,
        toast: row.try_get("toast")?,
        indexed: row.try_get("indexed")?,
        root: row.try_get("root")?,
        enforces: row.try_get("enforces")?,
        never_scanned: row.try_get("never_scanned")?,
        rewritten_by: row.try_get::<_, Option<i64>>("rewritten_by")?.map(|xid| xid as Xid),
    };
    Ok((row.try_get("oid")?, entry))
}
