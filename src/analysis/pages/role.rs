//! What the references of one slot do to their pages.

use super::chains::Touch;
use crate::analysis::digest::Event;
use crate::analysis::slot::SlotKey;
use crate::wal::image::{Cause, stamps_page};
use crate::wal::{BLOCK_SIZE, Kind, Rmgr};

#[derive(Clone, Copy)]
pub struct Role {
    pub(super) slot: u32,
    pub(super) file: u32,
    /// `None` for a record with no block.
    pub(super) touch: Option<Touch>,
    pub(super) imaged: bool,
    pub(super) ends_transaction: bool,
    /// Index builds and rewrites write their pages past shared buffers.
    pub(super) bypasses_buffers: bool,
    /// Only a server that logs hints writes it.
    pub(super) shows_hints_logged: bool,
    /// Whether the page takes a new LSN, by whether hints are logged.
    pub(super) stamps: [bool; 2],
    fill: Fill,
}

/// How a record changes the length of a page. All but B-tree pages are taken to keep theirs.
#[derive(Clone, Copy, PartialEq)]
enum Fill {
    Keeps,
    Shows,
    AddsEntry,
    Halves,
    Builds,
}

impl Role {
    pub(super) fn of(key: SlotKey, slot: u32, file: u32) -> Role {
        let (kind, block_id) = (key.kind(), key.block_id().unwrap_or(0));
        let imaged = key.cause().is_some();
        let touch = key.block_id().map(|_| match key.cause() {
            Some(Cause::Hint) => Touch::HintImage,
            Some(Cause::Forced) => Touch::Base,
            _ if key.will_init() => Touch::Base,
            Some(Cause::FirstTouch) => Touch::Image,
            _ if kind == Kind::FPI_FOR_HINT => Touch::BareHint,
            _ => Touch::Delta,
        });
        let stamps = [false, true].map(|hints_logged| stamps_page(kind, block_id, hints_logged));
        Role {
            slot,
            file,
            touch,
            imaged,
            ends_transaction: kind.ends_transaction(),
            bypasses_buffers: kind == Kind::FPI,
            shows_hints_logged: match touch {
                Some(Touch::HintImage | Touch::BareHint) => true,
                Some(Touch::Delta) => false,
                _ => imaged && !stamps[0],
            },
            stamps,
            fill: match (kind.rmgr(), kind.opcode(), block_id) {
                _ if imaged => Fill::Shows,
                (Rmgr::BTREE, 0x00..=0x20 | 0x50, 0) => Fill::AddsEntry,
                (Rmgr::BTREE, 0x30 | 0x40, 0) => Fill::Halves,
                (Rmgr::BTREE, 0x30 | 0x40, 1) => Fill::Builds,
                _ => Fill::Keeps,
            },
        }
    }

    /// The length of the page's image after `event`, from that before it. 0 stands for unknown.
    #[inline(always)]
    pub(super) fn page_len(&self, before: u16, event: &Event) -> u16 {
        let grown = |len: u16, by: u16| len.saturating_add(by).min(BLOCK_SIZE as u16);
        match self.fill {
            Fill::Keeps => before,
            Fill::AddsEntry if before == 0 => 0,
            Fill::AddsEntry => grown(before, event.stored_len.saturating_add(4)),
            Fill::Shows => event.raw_len,
            // The data is the entries alone; their line pointers add about a sixth.
            Fill::Builds => grown(event.stored_len, event.stored_len / 6),
            Fill::Halves => before / 2,
        }
    }
}
