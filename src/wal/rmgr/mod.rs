//! The main data of the resource managers that analyses look into.
//!
//! Each parser takes a [`Record`] and gives `None` if it is of another type or too short.

pub mod heap;
pub mod storage;
pub mod xact;
pub mod xlog;

use super::{Kind, Record, Timestamp};

/// The time that a record carries, if any. A checkpoint carries that of its start.
#[inline(always)]
pub fn time(record: &Record<'_>) -> Option<Timestamp> {
    match record.kind {
        Kind::CHECKPOINT_SHUTDOWN | Kind::CHECKPOINT_ONLINE => {
            match record.copied_for(xlog::parse)? {
                xlog::Control::Checkpoint(checkpoint) => checkpoint.started,
                _ => None,
            }
        }
        _ => xact::time(record),
    }
}
