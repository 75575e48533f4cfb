//! What each slot would weigh under other settings, with the checkpoints where they fell.

use super::compression::{Recompression, UNSEEN};
use super::{Settings, Strategy};
use crate::analysis::range::Range;
use crate::analysis::{Slot, Summary};
use crate::report::ratio;
use crate::wal::image::Cause;
use crate::wal::{Compression, Kind, Rmgr, Version};

/// A slot's bytes, in the part that no checkpoint causes and the part that checkpoints do.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    pub steady: Range,
    pub tax: Range,
}

/// The slots that any setting can change, with their indexes.
pub fn variable_slots(summary: &Summary) -> Vec<(usize, &Slot)> {
    let varies = |slot: &Slot| slot.key.cause().is_some() || slot.key.kind() == Kind::FPI_FOR_HINT;
    summary.slots.iter().enumerate().filter(|(_, slot)| varies(slot)).collect()
}

/// The most bytes that would go if no page were frozen. From 16, an image is a reason to freeze its page.
pub fn freezing_bytes(summary: &Summary) -> f64 {
    let bytes = |slot: &Slot| {
        let data = if slot.key.cause().is_some() {
            slot.displaced.mid
        } else {
            slot.totals.data.sum as f64
        };
        let whole = slot.totals.bytes as f64 - slot.image_cost() as f64 + slot.displaced.mid;
        slot.key
            .freezes(summary.layout.version)
            .map(|only_freezes| if only_freezes { whole } else { data })
    };
    summary
        .slots
        .iter()
        .filter(|slot| slot.key.kind().rmgr() == Rmgr::HEAP2)
        .filter_map(bytes)
        .sum()
}

/// The slots priced under one set of settings.
pub struct Pricing<'a> {
    pub slots: &'a [(usize, &'a Slot)],
    version: Version,
    settings: Settings,
    recompression: Option<Recompression>,
}

impl<'a> Pricing<'a> {
    /// `slots` are those of [`variable_slots`].
    pub fn new(
        slots: &'a [(usize, &'a Slot)],
        version: Version,
        settings: Settings,
    ) -> Pricing<'a> {
        let recompression = (settings.wal_compression)
            .map(|method| Recompression::new(slots.iter().map(|&(_, slot)| slot), method));
        Pricing { slots, version, settings, recompression }
    }

    pub fn is_blind(&self) -> bool {
        self.recompression.as_ref().is_some_and(Recompression::is_blind)
    }

    /// What an image would cost for each of its bytes, where the window has none to go by.
    pub fn unseen_share(&self) -> f64 {
        if self.settings.wal_compression.is_some_and(|method| method != Compression::Off) {
            UNSEEN.mid
        } else {
            1.0
        }
    }

    pub fn drops_hints(&self) -> bool {
        self.settings.strategy == Some(Strategy::Pushdown)
    }

    /// What the slot's images would add to their records.
    pub fn image_cost(&self, slot: &Slot) -> Range {
        let recompressed = self.recompression.as_ref().and_then(|images| images.cost(slot));
        recompressed.unwrap_or(Range::exact(slot.image_cost() as f64))
    }

    pub fn weigh(&self, slot: &Slot) -> Weight {
        let none = Range::default();
        // A later block's image header is counted with its record's first block, so this can be below 0.
        let bare = Range::exact(slot.totals.bytes as f64 - slot.image_cost() as f64);
        let images = self.image_cost(slot);
        let kept = match self.settings.takes_images() {
            Some(false)
                if slot.key.cause() == Some(Cause::Hint) && self.version.forces_hint_images() =>
            {
                1.0
            }
            Some(false) => ratio(slot.in_backup.image_bytes, slot.measured().fpi_bytes),
            _ => 1.0,
        };
        match slot.key.cause() {
            _ if slot.key.kind() == Kind::FPI_FOR_HINT => Weight {
                steady: none,
                tax: if self.drops_hints() { none } else { bare + images.scale(kept) },
            },
            Some(Cause::FirstTouch) if slot.key.is_checked() => {
                Weight { steady: bare + images + slot.displaced.scale(1.0 - kept), tax: none }
            }
            Some(Cause::FirstTouch) if kept == 1.0 => {
                let returning = Range::exact(slot.displaced.mid);
                Weight { steady: bare + returning, tax: images + returning.scale(-1.0) }
            }
            Some(Cause::FirstTouch) => Weight {
                steady: bare + images.scale(kept) + slot.displaced.scale(1.0 - kept),
                tax: none,
            },
            _ => Weight { steady: bare + images, tax: none },
        }
    }
}
