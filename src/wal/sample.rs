//! Samples that are the same on every run and platform, and from every source.

use super::{Block, Lsn};

#[inline]
pub fn scramble(value: u64) -> u64 {
    let mixed = (value ^ value >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

/// Whether the image of `block`, in the record at `lsn`, is in the sample of one in `one_in`.
#[inline]
pub fn holds_image(one_in: u64, lsn: Lsn, block: &Block) -> bool {
    (scramble(lsn.0 + u64::from(block.id)) >> 32).is_multiple_of(one_in)
}
