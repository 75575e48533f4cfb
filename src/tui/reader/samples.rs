//! The latest records of a kind, read again from the source when they are asked for.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use anyhow::Result;
use foldhash::HashSet;

use crate::catalog::Catalog;
use crate::render::records::Lines;
use crate::scan::Scan;
use crate::tui::snapshot::Place;
use crate::wal::{Lsn, LsnRange, Record};

const WANTED: usize = 100;
const FIRST_STRETCH: u64 = 1 << 20;

/// Looks in ever longer stretches from the end of the range. Newest first.
pub fn latest(scan: &Scan<'_>, places: &[Place], catalog: &Catalog) -> Result<Vec<String>> {
    let lines = Lines::new(catalog, false);
    let places: HashSet<Place> = places.iter().copied().collect();
    let pick = |record: &Record<'_>| {
        let files = record.blocks.iter().map(|block| Some(block.locator));
        let mut files = files.chain(record.blocks.is_empty().then_some(None));
        files.any(|file| places.contains(&(file, record.kind))).then(|| {
            let mut line = String::new();
            lines.push(&mut line, record);
            line.trim_end().to_owned()
        })
    };
    let available = scan.available();
    let mut stretch = FIRST_STRETCH;
    loop {
        let from = Lsn(available.to.0.saturating_sub(stretch)).max(available.from);
        let mut found = VecDeque::new();
        Scan { range: LsnRange { from, ..available }, ..*scan }.each(pick, |line| {
            found.push_front(line);
            found.truncate(WANTED);
            ControlFlow::Continue(())
        })?;
        if found.len() == WANTED || from == available.from {
            return Ok(found.into());
        }
        stretch = stretch.saturating_mul(4);
    }
}
