//! The volume of WAL as checkpoints come closer together or further apart.

use super::checkpointer::Triggers;
use super::volume::ENOUGH_CYCLES;
use super::{Predictor, Settings};
use crate::report::{CurvePoint, Estimate};

/// The intervals, as multiples of the observed one.
const FACTORS: [f64; 6] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0];

impl Predictor<'_> {
    pub fn curve(&self) -> Vec<CurvePoint> {
        let (known, segment_size) = (&self.checkpointing.known, self.summary.layout.segment_size);
        let interval =
            known.interval_bytes.map_or(self.span() / 4, |bytes| bytes.min(self.span())) as f64;
        let mut lengths = FACTORS
            .map(|factor| ((factor * interval / segment_size as f64).round() as u64).max(1))
            .to_vec();
        lengths.dedup();
        let priced = self.model.price(Settings::default());
        let point = |segments: u64| {
            let max_wal_size = self.checkpointing.max_wal_size_for(segments);
            let settings = Settings {
                max_wal_size: Some(max_wal_size),
                checkpoint_timeout: Some(86_400),
                ..Settings::default()
            };
            let (triggers, _) = self.checkpointing.triggers(&settings);
            let fixed = triggers
                .fixed
                .into_iter()
                .filter(|&lsn| self.checkpointing.is_unavoidable(lsn))
                .collect();
            let volume = priced.volume(Some(&Triggers { fixed, ..triggers }));
            let cycles = volume.simulated.as_ref().map_or(0.0, |outcome| outcome.cycles);
            let (Estimate { estimate: bytes, low, high }, interval_bytes) =
                (volume.bytes.into(), segments * segment_size);
            CurvePoint {
                max_wal_size,
                interval_bytes,
                interval_seconds: self
                    .seconds()
                    .map(|seconds| seconds * interval_bytes as f64 / volume.bytes.mid),
                bytes,
                low,
                high,
                recovery_bytes: (interval_bytes as f64 * (1.0 + known.checkpoint_completion_target))
                    as u64,
                window_too_short: cycles < ENOUGH_CYCLES,
            }
        };
        if self.summary.totals().records == 0 {
            Vec::new()
        } else {
            lengths.into_iter().map(point).collect()
        }
    }
}
