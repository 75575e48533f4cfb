//! What images would cost under another method of compression, from a sample of them.

use crate::analysis::Slot;
use crate::analysis::groups::Groups;
use crate::analysis::range::Range;
use crate::analysis::slot::Packing;
use crate::wal::{Compression, Fork, Locator};

pub const IMAGE_HEADER_LEN: f64 = 5.0;

/// What is assumed of an image's compressed share when no image could be looked at.
pub const UNSEEN: Range = Range { low: 0.02, mid: 0.4, high: 1.0 };
/// How much the share may differ between pages of one relation, and between relations.
const SPREAD_WITHIN: f64 = 0.15;
const SPREAD_BETWEEN: f64 = 0.3;
/// The standard errors on each side of an estimate.
const CONFIDENCE: f64 = 2.5;
/// The server's library may be another version than ours.
const LIBRARY_ERROR: f64 = 0.005;

/// Some images, and the sample of them that was compressed.
#[derive(Default)]
struct Images {
    count: u64,
    uncompressed: f64,
    sample: Packing,
}

impl Images {
    fn of(slot: &Slot, method: Compression) -> Option<Images> {
        let images = slot.totals.images.as_ref().filter(|_| slot.key.compression() != method)?;
        let count = slot.totals.references;
        let uncompressed = with_headers(images.raw_bytes, count);
        Some(Images { count, uncompressed, sample: images.packed[method as usize] })
    }

    fn merge(&mut self, other: &Images) {
        self.count += other.count;
        self.uncompressed += other.uncompressed;
        self.sample.merge(&other.sample);
    }

    fn sampled_bytes(&self) -> f64 {
        with_headers(self.sample.raw_bytes, self.sample.ratios.count)
    }

    fn unsampled_bytes(&self) -> f64 {
        self.uncompressed - self.sampled_bytes()
    }

    /// What they would cost for each of their bytes, and the error of that. `None` with no sample.
    fn share(&self) -> Option<(f64, f64)> {
        let sampled = Some(self.sample.ratios.count as f64).filter(|&count| count > 0.0)?;
        // A small sample understates its own spread, so a typical spread stands beside it.
        let deviation =
            (self.sample.ratios.deviation() / 1000.0).hypot(SPREAD_WITHIN / sampled.sqrt());
        let error = deviation * (1.0 / sampled - 1.0 / self.count as f64).max(0.0).sqrt();
        Some((self.sample.cost as f64 / self.sampled_bytes(), CONFIDENCE * error))
    }
}

fn with_headers(raw_bytes: u64, images: u64) -> f64 {
    raw_bytes as f64 + IMAGE_HEADER_LEN * images as f64
}

/// The images that are not stored under `method` already.
pub struct Recompression {
    method: Compression,
    by_file: Groups<(Option<Locator>, Option<Fork>), Images>,
    overall: Images,
    /// Ranges add up in full, but the files' errors are independent and partly cancel. This much remains.
    pooling: f64,
}

impl Recompression {
    pub fn new<'a>(slots: impl Iterator<Item = &'a Slot>, method: Compression) -> Recompression {
        let (mut by_file, mut overall) = (Groups::<_, Images>::default(), Images::default());
        for slot in slots {
            let Some(images) = Images::of(slot, method) else { continue };
            by_file.entry((slot.key.locator(), slot.key.fork()), slot.key.hint()).1.merge(&images);
            overall.merge(&images);
        }
        let (sum, squares) = by_file.iter().fold((0.0, 0.0), |(sum, squares), (_, file)| {
            let error = file.unsampled_bytes() * file.share().map_or(SPREAD_BETWEEN, |it| it.1);
            (sum + error, squares + error * error)
        });
        let pooling = if sum > 0.0 { f64::sqrt(squares) / sum } else { 1.0 };
        Recompression { method, by_file, overall, pooling }
    }

    /// Whether images would be compressed anew although none could be looked at.
    pub fn is_blind(&self) -> bool {
        self.method != Compression::Off && self.overall.count > 0 && self.overall.share().is_none()
    }

    /// What the slot's images would add to their records; `None` if they stay as they are.
    pub fn cost(&self, slot: &Slot) -> Option<Range> {
        let own = Images::of(slot, self.method)?;
        if self.method == Compression::Off {
            return Some(Range::exact(own.uncompressed));
        }
        let file = self.by_file.get(&(slot.key.locator(), slot.key.fork()))?;
        let share = match (file.share(), self.overall.share()) {
            (Some((share, error)), _) => Range::around(share, self.pooling * error),
            // The error of the overall share is the same for all such files, and does not cancel.
            (None, Some((share, error))) => {
                Range::around(share, error.max(self.pooling * SPREAD_BETWEEN))
            }
            _ if slot.key.compression() != Compression::Off => {
                let current = slot.image_cost() as f64 / own.uncompressed;
                Range { low: 0.4 * current, mid: current, high: 2.5 * current }
            }
            _ => UNSEEN,
        };
        let unsampled =
            share.clamp(Range { low: 0.0, mid: 0.0, high: 1.0 }).scale(own.unsampled_bytes());
        let cost = Range::exact(own.sample.cost as f64) + unsampled;
        Some(cost + Range::around(0.0, LIBRARY_ERROR * cost.mid))
    }
}
