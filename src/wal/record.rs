//! A decoded record, the same for every source.

use super::{Fork, Kind, Locator, Lsn, Version, Xid};

/// The size of a data page.
pub const BLOCK_SIZE: usize = 8192;
pub const RECORD_HEADER_LEN: usize = 24;

/// One WAL record. Lengths are always there; contents are there if the source gives them.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub version: Version,
    pub lsn: Lsn,
    /// The position after its last byte, rounded up to 8.
    pub end: Lsn,
    pub prev: Lsn,
    /// The total length, with images: pg_waldump's "Combined size".
    pub len: u32,
    pub xid: Xid,
    /// The top-level transaction, which a subtransaction names once at wal_level=logical; else 0.
    pub top_xid: Xid,
    pub kind: Kind,
    /// The raw info byte, which holds flags beside the opcode.
    pub info: u8,
    pub blocks: &'a [Block],
    pub main_len: u32,
    /// The main data. A source of rows rebuilds the leading fields that it knows, or leaves it empty.
    pub main: &'a [u8],
    /// The bytes that [`ImageContent`] points into.
    pub payload: &'a [u8],
}

impl Record<'_> {
    /// The stored length of its images: pg_waldump's "FPI size".
    #[inline]
    pub fn image_bytes(&self) -> u32 {
        self.blocks.iter().map(Block::image_bytes).sum()
    }

    /// The bytes between its last one and [`Record::end`].
    #[inline]
    pub fn padding(&self) -> u64 {
        u64::from(self.len.wrapping_neg() % 8)
    }

    /// Hands a copy to `rare`, which is not inlined. Were it given the record itself, the record
    /// and its block would have to be written to memory even where `rare` is not called.
    #[inline(always)]
    pub fn copied_for<T>(&self, rare: impl FnOnce(&Record<'_>) -> T) -> T {
        match *self.blocks {
            [only] => rare(&Record { blocks: &[only], ..*self }),
            _ => rare(&Record { ..*self }),
        }
    }

    pub fn block(&self, id: u8) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == id)
    }

    /// Whether wal_consistency_checking asked for an image of every block.
    pub fn checks_consistency(&self) -> bool {
        self.info & 0x02 != 0
    }

    /// The bytes that belong to the block at `index`: its image and data, and for the first
    /// block also all that belongs to no other.
    #[inline(always)]
    pub fn bytes_of_block(&self, index: usize) -> u32 {
        let own = |block: &Block| block.image_bytes() + u32::from(block.data_len);
        match index {
            0 if self.blocks.len() == 1 => self.len,
            0 => self.len.saturating_sub(self.blocks.iter().skip(1).map(own).sum()),
            _ => own(&self.blocks[index]),
        }
    }
}

/// A reference to a data page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Block {
    /// Its role in the record, which each record type defines.
    pub id: u8,
    pub fork: Fork,
    /// Replay builds the page from nothing.
    pub will_init: bool,
    pub data_len: u16,
    pub locator: Locator,
    pub number: u32,
    pub image: Option<Image>,
}

impl Block {
    #[inline]
    pub fn image_bytes(&self) -> u32 {
        self.image.map_or(0, |image| image.len.into())
    }
}

/// A full-page image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Image {
    /// The length as stored: without the hole, and compressed.
    pub len: u16,
    pub hole_offset: u16,
    pub hole_len: u16,
    /// Replay restores it. Otherwise it is there only for consistency checking.
    pub apply: bool,
    pub compression: Compression,
    pub content: ImageContent,
}

impl Image {
    /// What the image adds to its record: itself and its header.
    pub fn cost(&self) -> u32 {
        let names_hole = self.compression != Compression::Off && self.hole_len > 0;
        u32::from(self.len) + 5 + if names_hole { 2 } else { 0 }
    }

    /// The length without the hole, before compression.
    pub fn raw_len(&self) -> usize {
        match self.compression {
            Compression::Off => self.len.into(),
            _ => BLOCK_SIZE.saturating_sub(self.hole_len.into()),
        }
    }
}

/// Where in [`Record::payload`] an image starts, and in which form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageContent {
    /// The source gave only its lengths.
    Absent,
    /// As WAL stores it.
    Stored(u32),
    /// A whole uncompressed page with its hole, as pg_walinspect gives it.
    Restored(u32),
}

/// A value of wal_compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Compression {
    Off,
    Pglz,
    Lz4,
    Zstd,
}

impl Compression {
    pub const ALL: [Compression; 4] = [Self::Off, Self::Pglz, Self::Lz4, Self::Zstd];

    pub fn name(self) -> &'static str {
        ["off", "pglz", "lz4", "zstd"][self as usize]
    }
}
