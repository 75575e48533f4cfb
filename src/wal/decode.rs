//! From the bytes of one record to a [`Record`].

use super::fields::Fields;
use super::{
    BLOCK_SIZE, Block, Compression, Fork, Image, ImageContent, Kind, Lsn, RECORD_HEADER_LEN,
    Record, Rmgr, Version,
};

const MAX_BLOCK_ID: u8 = 32;
const TOP_XID: u8 = 252;
const ORIGIN: u8 = 253;
const LONG_MAIN_DATA: u8 = 254;
const SHORT_MAIN_DATA: u8 = 255;

const HAS_IMAGE: u8 = 0x10;
const HAS_DATA: u8 = 0x20;
const WILL_INIT: u8 = 0x40;
const SAME_RELATION: u8 = 0x80;

/// Decodes records one after another, reusing its memory.
pub struct Decoder {
    version: Version,
    blocks: [Block; MAX_BLOCK_ID as usize + 1],
}

impl Decoder {
    pub fn new(version: Version) -> Decoder {
        Decoder { version, blocks: [Block::default(); _] }
    }

    /// Decodes the whole record in `bytes`, without checking its checksum; `None` if its parts do not add up.
    #[inline(always)]
    pub fn decode<'a>(&'a mut self, lsn: Lsn, end: Lsn, bytes: &'a [u8]) -> Option<Record<'a>> {
        let mut at = RECORD_HEADER_LEN;
        let mut count = 0;
        let mut block_payload = 0;
        let mut has_images = false;
        let mut main_len = 0;
        let mut top_xid = 0;
        while at + block_payload < bytes.len() {
            let id = bytes[at];
            if id <= MAX_BLOCK_ID {
                let (next, payload) = self.read_block(bytes, at, count)?;
                has_images |= self.blocks[count].image.is_some();
                (at, block_payload, count) = (next, block_payload + payload, count + 1);
            } else if id >= LONG_MAIN_DATA {
                (main_len, at) = if id == SHORT_MAIN_DATA {
                    (bytes.u8_at(at + 1)?.into(), at + 2)
                } else {
                    (bytes.u32_at(at + 1)?, at + 5)
                };
                break;
            } else if id == TOP_XID {
                (top_xid, at) = (bytes.u32_at(at + 1)?, at + 5);
            } else {
                at += (id == ORIGIN).then_some(3)?;
            }
        }
        let main =
            bytes.get(at + block_payload..).filter(|main| main.len() == main_len as usize)?;
        if has_images {
            locate_images(&mut self.blocks[..count], at);
        }
        Some(Record {
            top_xid,
            ..assemble(self.version, lsn, end, bytes, &self.blocks[..count], main)?
        })
    }

    /// Decodes the commonest form at fixed offsets: one block with no image, then short main data.
    /// With `block` in its caller's frame, the compiler can drop what does not apply to that form.
    #[inline(always)]
    pub fn decode_one_block<'a>(
        &self,
        lsn: Lsn,
        end: Lsn,
        bytes: &'a [u8],
        block: &'a mut Block,
    ) -> Option<Record<'a>> {
        const HEADERS_LEN: usize = RECORD_HEADER_LEN + 22;
        let (headers, payload) = bytes.split_first_chunk::<HEADERS_LEN>()?;
        let (flags, data_len) = (headers[25], headers.u16_at(26)?);
        let expected_flags = if data_len > 0 { HAS_DATA } else { 0 };
        let main = payload.get(data_len.into()..)?;
        if headers[24] != 0
            || flags != expected_flags
            || headers[44] != SHORT_MAIN_DATA
            || main.len() != usize::from(headers[45])
            || payload.is_empty()
        {
            return None;
        }
        *block = Block {
            data_len,
            locator: headers.locator_at(28)?,
            number: headers.u32_at(40)?,
            ..Block::default()
        };
        assemble(self.version, lsn, end, bytes, std::slice::from_ref(block), main)
    }

    /// Decodes the form of a commit at fixed offsets: short main data alone.
    #[inline(always)]
    pub fn decode_blockless<'a>(&self, lsn: Lsn, end: Lsn, bytes: &'a [u8]) -> Option<Record<'a>> {
        let (&[SHORT_MAIN_DATA, len], main) =
            bytes.get(RECORD_HEADER_LEN..)?.split_first_chunk()?
        else {
            return None;
        };
        assemble(self.version, lsn, end, bytes, &[], main)
            .filter(|_| main.len() == usize::from(len))
    }

    /// Reads the block header at `at` into `self.blocks[index]`; returns where the next header starts,
    /// and the length of the block's payload.
    #[inline(always)]
    fn read_block(&mut self, bytes: &[u8], mut at: usize, index: usize) -> Option<(usize, usize)> {
        let [id, flags, low, high] = bytes.array_at(at)?;
        let data_len = u16::from_le_bytes([low, high]);
        at += 4;
        let (earlier, [block, ..]) = self.blocks.split_at_mut(index) else { return None };
        if (flags & HAS_DATA != 0) != (data_len > 0)
            || earlier.last().is_some_and(|before| before.id >= id)
        {
            return None;
        }
        // Field by field: copying a block that was just put together stalls the processor.
        (block.id, block.will_init, block.data_len) = (id, flags & WILL_INIT != 0, data_len);
        block.fork = Fork::from_number(flags & 0x0F)?;
        let mut payload = usize::from(data_len);
        if flags & HAS_IMAGE != 0 {
            at += read_image_header(self.version, bytes.get(at..)?, &mut block.image)?;
            payload += block.image_bytes() as usize;
        } else {
            block.image = None;
        }
        if flags & SAME_RELATION != 0 {
            block.locator = earlier.last()?.locator;
        } else {
            (block.locator, at) = (bytes.locator_at(at)?, at + 12);
        }
        block.number = bytes.u32_at(at)?;
        Some((at + 4, payload))
    }
}

#[inline(always)]
fn assemble<'a>(
    version: Version,
    lsn: Lsn,
    end: Lsn,
    bytes: &'a [u8],
    blocks: &'a [Block],
    main: &'a [u8],
) -> Option<Record<'a>> {
    let header: &[u8; RECORD_HEADER_LEN] = bytes.first_chunk()?;
    Some(Record {
        version,
        lsn,
        end,
        prev: Lsn(header.u64_at(8)?),
        len: bytes.len() as u32,
        xid: header.u32_at(4)?,
        top_xid: 0,
        kind: Kind::new(Rmgr(header[17]), header[16]),
        info: header[16],
        blocks,
        main_len: main.len() as u32,
        main,
        payload: bytes,
    })
}

/// Returns the header's length. An image with a hole and no bytes is accepted: Neon logs empty pages that way.
#[inline(never)]
fn read_image_header(version: Version, bytes: &[u8], image: &mut Option<Image>) -> Option<usize> {
    let (len, hole_offset, flags) = (bytes.u16_at(0)?, bytes.u16_at(2)?, bytes.u8_at(4)?);
    let set = |bit: u8| flags & bit != 0;
    let (apply, compression) = match version.major() {
        ..=14 if set(0x02) => (set(0x04), Compression::Pglz),
        ..=14 => (set(0x04), Compression::Off),
        _ if set(0x04) => (set(0x02), Compression::Pglz),
        _ if set(0x08) => (set(0x02), Compression::Lz4),
        _ if set(0x10) => (set(0x02), Compression::Zstd),
        _ => (set(0x02), Compression::Off),
    };
    let (hole_len, header_len) = match (set(0x01), compression) {
        (false, _) => (0, 5),
        (true, Compression::Off) => ((BLOCK_SIZE as u16).saturating_sub(len), 5),
        (true, _) => (bytes.u16_at(5)?, 7),
    };
    let content = ImageContent::Absent;
    *image = Some(Image { len, hole_offset, hole_len, apply, compression, content });
    Some(header_len)
}

/// Payloads follow all headers: for each block its image, then its data.
#[inline(never)]
fn locate_images(blocks: &mut [Block], mut at: usize) {
    for block in blocks {
        if let Some(image) = &mut block.image {
            image.content = ImageContent::Stored(at as u32);
        }
        at += block.image_bytes() as usize + usize::from(block.data_len);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wal::Locator;

    #[rustfmt::skip]
    const LOCK: [u8; 54] = [
        54, 0, 0, 0, 0xFF, 2, 0, 0,             // length, xid 767
        0x28, 0, 0, 1, 0, 0, 0, 0,              // previous record
        0x60, 10, 0, 0, 0, 0, 0, 0,             // Heap/LOCK, padding, CRC
        0, 0, 0, 0,                             // block 0 of the main fork, no data
        0x7F, 6, 0, 0, 5, 0, 0, 0, 0, 64, 0, 0, // 1663/5/16384
        7, 0, 0, 0,                             // page 7
        255, 8,                                 // 8 bytes of main data
        0xFF, 2, 0, 0, 1, 0, 6, 0,
    ];

    #[test]
    fn a_row_lock_decodes_field_by_field() {
        let version = Version::from_major(18).unwrap();
        let mut decoder = Decoder::new(version);
        let record = decoder.decode(Lsn(0), Lsn(56), &LOCK).unwrap();
        assert_eq!((record.xid, record.prev), (767, Lsn(0x100_0028)));
        assert_eq!(record.kind.name(version), "Heap/LOCK");
        assert_eq!(
            record.blocks[0].locator,
            Locator { tablespace: 1663, database: 5, file: 16384 }
        );
        assert_eq!((record.blocks[0].number, record.main), (7, &LOCK[46..]));
    }

    #[test]
    fn a_record_whose_parts_do_not_add_up_is_refused() {
        let mut decoder = Decoder::new(Version::from_major(18).unwrap());
        for len in 25..LOCK.len() {
            assert_eq!(
                decoder.decode(Lsn(0), Lsn(56), &LOCK[..len]).is_some(),
                len == 44,
                "cut at {len}"
            );
        }
    }
}
