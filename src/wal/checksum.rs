//! Record checksums: CRC-32C over a record's body, then over its header up to the checksum itself.

use crc_fast::{CrcAlgorithm, Digest};

use super::RECORD_HEADER_LEN;
use super::fields::Fields;

const CRC_OFFSET: usize = 20;

pub struct Checksums {
    crc: Digest,
    rotated: Vec<u8>,
}

impl Default for Checksums {
    fn default() -> Checksums {
        Checksums { crc: Digest::new(CrcAlgorithm::Crc32Iscsi), rotated: Vec::new() }
    }
}

impl Checksums {
    pub fn matches(&mut self, record: &[u8]) -> bool {
        let Some((header, body)) = record.split_first_chunk::<RECORD_HEADER_LEN>() else {
            return false;
        };
        self.crc.update(body);
        self.crc.update(&header[..CRC_OFFSET]);
        header.u32_at(CRC_OFFSET) == Some(self.crc.finalize_reset() as u32)
    }

    /// Verifies the consecutive whole records at the start of `bytes` in one pass, which for short
    /// records is several times as fast. Returns where they end, or 0 if any of them fails.
    ///
    /// A CRC is a remainder. With its first four bytes and its checksum inverted, a sound record's body
    /// followed by its header divides evenly, and so does any string of such records and zeros.
    /// One bad record always shows; several cancel out only once in 2^32, as the errors in one record may.
    pub fn verify_leading(&mut self, bytes: &[u8]) -> usize {
        // Bodies stay in place, and each header moves behind its body, where the next header was.
        self.rotated.clear();
        let mut start = 0;
        while let Some(header) = bytes.array_at::<RECORD_HEADER_LEN>(start) {
            let len = header.u32_at(0).unwrap_or(0) as usize;
            if len < RECORD_HEADER_LEN || len > bytes.len() - start {
                break;
            }
            let end = start + ((len + 7) & !7);
            if self.rotated.len() < end {
                self.copy_bodies(bytes, end);
            }
            let record = &mut self.rotated[start..end];
            record.last_chunk_mut().into_iter().for_each(|padding| *padding = [0; 8]);
            record[len - RECORD_HEADER_LEN..len].copy_from_slice(&header);
            record[len - 4..len]
                .copy_from_slice(&(!header.u32_at(CRC_OFFSET).unwrap_or(0)).to_le_bytes());
            // The CRC's own initial value inverts the first record's start.
            if start > 0 {
                record
                    .first_chunk_mut()
                    .into_iter()
                    .for_each(|first| *first = (!u32::from_le_bytes(*first)).to_le_bytes());
            }
            start += record.len();
        }
        self.crc.update(&self.rotated[..start]);
        if self.crc.finalize_reset() as u32 == u32::MAX { start } else { 0 }
    }

    /// Copies past `end` in growing steps, as a long record that goes on in the next page may follow.
    #[inline(never)]
    fn copy_bodies(&mut self, bytes: &[u8], end: usize) {
        let (from, to) = (self.rotated.len(), (4 * end).max(1024).min(bytes.len() + 8));
        let bodies = bytes.get(from + RECORD_HEADER_LEN..).unwrap_or_default();
        self.rotated.extend_from_slice(&bodies[..bodies.len().min(to - from)]);
        self.rotated.resize(to, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records of these lengths, with checksums by the one-shot function and rubbish for padding.
    fn records(lengths: &[usize]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &len in lengths {
            let mut record: Vec<u8> = (0..len).map(|at| (at * 37 + len) as u8).collect();
            record[..4].copy_from_slice(&(len as u32).to_le_bytes());
            let crc = crc_fast::crc32_iscsi(
                &[&record[RECORD_HEADER_LEN..], &record[..CRC_OFFSET]].concat(),
            );
            record[CRC_OFFSET..RECORD_HEADER_LEN].copy_from_slice(&crc.to_le_bytes());
            record.resize(len.next_multiple_of(8), 0xAA);
            bytes.extend(record);
        }
        bytes
    }

    #[test]
    fn sound_records_pass_together_up_to_one_that_is_cut() {
        let bytes = records(&[54, 24, 27, 34, 64, 301]);
        assert_eq!(Checksums::default().verify_leading(&bytes), bytes.len());
        assert_eq!(
            Checksums::default().verify_leading(&bytes[..bytes.len() - 8]),
            bytes.len() - 304
        );
    }

    #[test]
    fn no_flipped_bit_passes() {
        let sound = records(&[56, 24, 32, 64]);
        for bit in 0..8 * sound.len() {
            let mut bytes = sound.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert!(Checksums::default().verify_leading(&bytes) <= bit / 8, "bit {bit}");
        }
    }
}
