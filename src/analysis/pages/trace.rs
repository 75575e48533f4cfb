//! A bounded sample of page touches, from which any other checkpoint schedule can be simulated.
//!
//! A touch takes an image if a redo point lies between it and the page's touch before. The longer
//! that gap, the likelier that is, so a touch is kept with a probability in proportion to its gap.

use crate::analysis::digest::Event;
use crate::wal::Lsn;
use crate::wal::sample::scramble;

/// Longer gaps than this are all as likely to be kept.
const MAX_GAP: u64 = 1 << 26;
/// At the start, every touch with a gap of 2^16 bytes is kept.
const FIRST_CERTAIN_GAP_BITS: u32 = 16;

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    /// The page's touch before this one; 0 if the window has none.
    pub previous: Lsn,
    pub lsn: Lsn,
    pub slot: u32,
    /// The page's length as last imaged; 0 if it never was.
    pub raw_len: u16,
    /// The block data that an image displaces here.
    pub data_len: u16,
    pub imaged: bool,
    page_weight_bits: u8,
    gap: u32,
    /// A fixed random number, as a share of 2^32.
    draw: u32,
}

#[derive(Clone)]
pub struct Trace {
    capacity: usize,
    /// A touch is kept with the probability of its gap over 2 to this power, which rises whenever the trace is full.
    certain_gap_bits: u32,
    candidates: Vec<Candidate>,
}

#[inline]
fn is_kept(gap: u32, draw: u32, certain_gap_bits: u32) -> bool {
    u64::from(draw) < u64::from(gap) << 32 >> certain_gap_bits
}

impl Trace {
    pub fn new(capacity: usize) -> Trace {
        Trace {
            capacity,
            certain_gap_bits: if capacity == 0 { 63 } else { FIRST_CERTAIN_GAP_BITS },
            candidates: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn offer(
        &mut self,
        previous: Lsn,
        event: &Event,
        slot: u32,
        imaged: bool,
        raw_len: u16,
        page_weight: u64,
    ) {
        // A touch that did take an image weighs in every schedule like the observed one.
        let gap = if imaged { MAX_GAP } else { event.lsn.since(previous).min(MAX_GAP) } as u32;
        let draw = (scramble(event.lsn.0.wrapping_add(event.page.into())) >> 32) as u32;
        if is_kept(gap, draw, self.certain_gap_bits) {
            let data_len = match imaged {
                true => (event.plain + u32::from(event.stored_len) + 5).saturating_sub(event.bytes)
                    as u16,
                false => event.stored_len,
            };
            let page_weight_bits = page_weight.ilog2() as u8;
            self.keep(Candidate {
                previous,
                lsn: event.lsn,
                slot,
                raw_len,
                data_len,
                imaged,
                page_weight_bits,
                gap,
                draw,
            });
        }
    }

    #[inline(never)]
    fn keep(&mut self, candidate: Candidate) {
        self.candidates.push(candidate);
        while self.candidates.len() > self.capacity {
            self.certain_gap_bits += 1;
            self.candidates.retain(|kept| is_kept(kept.gap, kept.draw, self.certain_gap_bits));
        }
    }

    /// The sample in LSN order, each with the number of touches that it stands for.
    pub fn weighted(&self) -> impl Iterator<Item = (&Candidate, f64)> {
        let weight = |kept: &Candidate| {
            ((1u64 << self.certain_gap_bits) as f64 / f64::from(kept.gap)).max(1.0)
                * 2f64.powi(kept.page_weight_bits.into())
        };
        self.candidates.iter().map(move |kept| (kept, weight(kept)))
    }
}
