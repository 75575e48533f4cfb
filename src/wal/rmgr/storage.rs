//! Records that create, shorten or remove files.

use super::heap::PAGES_PER_MAP_PAGE;
use crate::wal::fields::Fields;
use crate::wal::{Fork, Locator, Record, Rmgr};

/// The entries on one page of a free-space map.
const FREE_SPACE_ENTRIES: u32 = 4069;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileChange {
    Create(Locator),
    Truncate(Truncation),
    CreateDatabase(u32),
    DropDatabase(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Truncation {
    pub locator: Locator,
    /// The heap pages that stay.
    pub blocks: u32,
    pub heap: bool,
    pub visibility_map: bool,
    pub free_space_map: bool,
}

impl Truncation {
    /// The forks that it shortens, each with the pages that stay.
    pub fn kept_pages(self) -> impl Iterator<Item = (Fork, u32)> {
        // The free-space map's leaves lie in depth-first order under two levels of inner pages.
        let leaf = self.blocks / FREE_SPACE_ENTRIES;
        let is_cut = !self.blocks.is_multiple_of(FREE_SPACE_ENTRIES);
        let free_space_pages = leaf + leaf / FREE_SPACE_ENTRIES + 2 + u32::from(is_cut);
        let map_pages = self.blocks.div_ceil(PAGES_PER_MAP_PAGE);
        let forks = [
            self.heap.then_some((Fork::Main, self.blocks)),
            self.free_space_map.then_some((Fork::FreeSpaceMap, free_space_pages)),
            self.visibility_map.then_some((Fork::VisibilityMap, map_pages)),
        ];
        forks.into_iter().flatten()
    }

    /// The visibility-map page whose last bits it clears, if that page stays.
    pub fn cut_map_page(self) -> Option<u32> {
        self.visibility_map.then_some(self.blocks / PAGES_PER_MAP_PAGE)
    }
}

pub fn parse(record: &Record<'_>) -> Option<FileChange> {
    let main = record.main;
    let drop_opcode = if record.version.major() >= 15 { 0x20 } else { 0x10 };
    Some(match (record.kind.rmgr(), record.kind.opcode()) {
        (Rmgr::STORAGE, 0x10) => FileChange::Create(main.locator_at(0)?),
        (Rmgr::STORAGE, 0x20) => {
            let forks = main.u32_at(16)?;
            FileChange::Truncate(Truncation {
                locator: main.locator_at(4)?,
                blocks: main.u32_at(0)?,
                heap: forks & 1 != 0,
                visibility_map: forks & 2 != 0,
                free_space_map: forks & 4 != 0,
            })
        }
        (Rmgr::DATABASE, opcode) if opcode == drop_opcode => {
            FileChange::DropDatabase(main.u32_at(0)?)
        }
        (Rmgr::DATABASE, opcode) if opcode < drop_opcode => {
            FileChange::CreateDatabase(main.u32_at(0)?)
        }
        _ => return None,
    })
}
