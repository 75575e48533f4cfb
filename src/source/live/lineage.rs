//! What WAL itself says about files that no snapshot of the catalogs saw.
//!
//! A transaction that gives a relation a new file logs a lock on the relation's oid, the creation
//! of the new file, and in its commit the old one. Only what cannot be mistaken is taken from that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use crate::wal::fields::Fields;
use crate::wal::rmgr::storage::{self, FileChange};
use crate::wal::rmgr::xact;
use crate::wal::{Kind, Locator, Lsn, Record, Rmgr, Xid, follows};

const STANDBY_LOCK: Kind = Kind::new(Rmgr::STANDBY, 0x00);
const DATABASE_FILE_COPY: Kind = Kind::new(Rmgr::DATABASE, 0x00);

/// A database, 0 for the shared catalogs, and a relation's oid.
pub type RelationId = (u32, u32);
/// A tablespace and a database.
pub type Folder = (u32, u32);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clue {
    Locked(Xid, RelationId),
    Created(Xid, Locator),
    /// A transaction with its subtransactions, and the files that its commit removed.
    Dropped(Vec<Xid>, Vec<Locator>),
    /// This transaction makes a database by logging each file that it copies.
    CopiesFiles(Xid),
    /// A template's folder was copied whole, to the second.
    CopiedFolder(Folder, Folder),
}

impl Clue {
    #[inline]
    fn of(record: &Record<'_>) -> Option<Clue> {
        let main = record.main;
        match record.kind.rmgr() {
            // A record with several locks repeats earlier ones for a standby that is starting up.
            Rmgr::STANDBY if record.kind == STANDBY_LOCK && main.u32_at(0)? == 1 => {
                Some(Clue::Locked(main.u32_at(4)?, (main.u32_at(8)?, main.u32_at(12)?)))
            }
            Rmgr::STORAGE | Rmgr::DATABASE => match storage::parse(record)? {
                FileChange::Create(file) => Some(Clue::Created(record.xid, file)),
                FileChange::CreateDatabase(copy) if record.kind == DATABASE_FILE_COPY => {
                    let template = (main.u32_at(12)?, main.u32_at(8)?);
                    Some(Clue::CopiedFolder(template, (main.u32_at(4)?, copy)))
                }
                FileChange::CreateDatabase(_) => Some(Clue::CopiesFiles(record.xid)),
                _ => None,
            },
            Rmgr::TRANSACTION => {
                let ending = xact::ending(record).filter(|ending| ending.committed)?;
                ending.dropped_files().next()?;
                let family = ending.subxids.iter().chain([ending.xid]).collect();
                Some(Clue::Dropped(family, ending.dropped_files().collect()))
            }
            _ => None,
        }
    }
}

/// What a search needs to know of a record.
pub struct Sighting {
    lsn: Lsn,
    xid: Xid,
    ends: bool,
    clue: Option<Clue>,
}

impl Sighting {
    pub fn of(record: &Record<'_>) -> Option<Sighting> {
        let (ends, clue) = (xact::ending(record).is_some(), Clue::of(record));
        (record.xid != 0 || clue.is_some()).then_some(Sighting {
            lsn: record.lsn,
            xid: record.xid,
            ends,
            clue,
        })
    }
}

/// Gathers clues in a pass of its own, which is kept as short as it can be.
#[derive(Default)]
pub struct Search {
    pub clues: Vec<Clue>,
    /// The last transaction that can hold a clue; `None` searches the whole window.
    last: Option<Xid>,
    last_is_open: bool,
    /// Where a later transaction first wrote.
    overtaken: Option<Lsn>,
}

impl Search {
    /// Transactions do not write their first records quite in the order of their ids.
    const SLACK: u64 = 256 << 10;

    pub fn until(last: Xid) -> Search {
        Search { last: Some(last), ..Search::default() }
    }

    pub fn take(&mut self, Sighting { lsn, xid, ends, clue }: Sighting) -> ControlFlow<()> {
        // A subtransaction ends in its parent's commit.
        let ends_last = match (&clue, self.last) {
            (Some(Clue::Dropped(family, _)), Some(last)) => family.contains(&last),
            _ => false,
        };
        self.clues.extend(clue);
        let Some(last) = self.last else { return ControlFlow::Continue(()) };
        if xid == last || ends_last {
            self.last_is_open = !ends;
        }
        if xid != 0 && follows(xid, last) || xid == last && ends {
            self.overtaken.get_or_insert(lsn);
        }
        let is_past = self.overtaken.is_some_and(|overtaken| lsn.since(overtaken) > Self::SLACK);
        if is_past && !self.last_is_open {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// A relation's first file has its oid for a number.
    pub first_files: Vec<(Locator, RelationId)>,
    /// An old file and the one that replaced it, in WAL order.
    pub replacements: Vec<(Locator, Locator)>,
    /// The files that new databases got from their templates, where WAL lists them.
    pub copied_files: Vec<Locator>,
    /// Where it does not: a template's folder and its copy.
    pub copied_folders: Vec<(Folder, Folder)>,
}

impl Lineage {
    /// `clues` are in WAL order.
    pub fn of(clues: &[Clue]) -> Lineage {
        let mut lineage = Lineage::default();
        let mut earlier: BTreeMap<Xid, Vec<usize>> = BTreeMap::new();
        let mut copiers = BTreeSet::new();
        for (index, clue) in clues.iter().enumerate() {
            match clue {
                Clue::CopiesFiles(xid) => drop(copiers.insert(*xid)),
                Clue::Created(xid, file) if copiers.contains(xid) => {
                    lineage.copied_files.push(*file)
                }
                Clue::CopiedFolder(template, copy) => {
                    lineage.copied_folders.push((*template, *copy))
                }
                Clue::Locked(xid, _) | Clue::Created(xid, _) => {
                    earlier.entry(*xid).or_default().push(index)
                }
                Clue::Dropped(family, dropped) => {
                    let mut own: Vec<usize> =
                        family.iter().filter_map(|xid| earlier.remove(xid)).flatten().collect();
                    own.sort_unstable();
                    lineage.add_transaction(own.into_iter().map(|index| &clues[index]), dropped);
                }
            }
        }
        lineage
    }

    fn add_transaction<'a>(&mut self, clues: impl Iterator<Item = &'a Clue>, dropped: &[Locator]) {
        let (mut locked, mut created) = (BTreeSet::new(), Vec::new());
        for clue in clues {
            match clue {
                Clue::Locked(_, id) => drop(locked.insert(*id)),
                // Each fork is created by a record of its own.
                Clue::Created(_, file) if created.last() != Some(file) => created.push(*file),
                _ => {}
            }
        }
        let first_file =
            |file: &Locator| locked.get(&(file.database, file.file)).map(|id| (*file, *id));
        self.first_files.extend(dropped.iter().filter_map(first_file));

        // With no new relation and no file to spare, each creation replaced a file, as in TRUNCATE,
        // REINDEX or SET TABLESPACE. The commit lists the old files latest first.
        let makes_relation = created.iter().any(|file| first_file(file).is_some());
        if !locked.is_empty() && !makes_relation && created.len() == dropped.len() {
            self.replacements.extend(dropped.iter().rev().copied().zip(created));
        }
    }
}
