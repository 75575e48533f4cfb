//! The common case, kept tight: sound records that follow one another within a page.

use super::checksum::Checksums;
use super::decode::Decoder;
use super::fields::Fields;
use super::{Block, Kind, Lsn, LsnRange, Record};

/// The rest of a page, after a record that has been read.
pub struct Stretch<'a> {
    pub(super) decoder: &'a mut Decoder,
    pub(super) checksums: &'a mut Checksums,
    pub(super) start: Lsn,
    pub(super) bytes: &'a [u8],
    /// The start of the record before it.
    pub(super) previous: Lsn,
}

/// The records that were taken from the start of a stretch.
#[derive(Clone, Copy)]
pub struct Taken {
    pub range: LsnRange,
    /// The start of the last one.
    pub last: Lsn,
    /// Without their padding.
    pub bytes: u64,
}

impl Stretch<'_> {
    pub fn range(&self) -> LsnRange {
        LsnRange { from: self.start, to: self.start + self.bytes.len() as u64 }
    }

    /// Shows `visit` the records up to the first that is cut, damaged or a switch. `None` if there are none.
    #[inline(never)]
    pub fn for_each(self, mut visit: impl FnMut(&Record<'_>)) -> Option<Taken> {
        let Stretch { decoder, checksums, start: first, bytes, mut previous } = self;
        let mut rest = bytes.get(..checksums.verify_leading(bytes))?;
        let (mut start, mut taken_bytes) = (first, 0);
        while let Some(len) = rest.u32_at(0).map(|len| len as usize)
            && let Some((padded, after)) = rest.split_at_checked((len + 7) & !7)
        {
            let (whole, end) = (&padded[..len], Lsn(start.0 + padded.len() as u64));
            let follows =
                |record: &Record<'_>| record.prev == previous && record.kind != Kind::SWITCH;
            // Each form has its own call, so that the compiler can drop from `visit` what does not apply to it.
            if let Some(record) =
                decoder.decode_one_block(start, end, whole, &mut Block::default()).filter(follows)
            {
                visit(&record);
            } else if let Some(record) = decoder.decode_blockless(start, end, whole).filter(follows)
            {
                visit(&record);
            } else if let Some(record) = decoder.decode(start, end, whole).filter(follows) {
                visit(&record);
            } else {
                break;
            }
            (previous, start, rest, taken_bytes) = (start, end, after, taken_bytes + len as u64);
        }
        let range = LsnRange { from: first, to: start };
        (start > first).then_some(Taken { range, last: previous, bytes: taken_bytes })
    }
}
