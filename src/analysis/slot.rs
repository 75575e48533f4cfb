//! The finest grain at which bytes are totalled. Every breakdown and prediction is a sum over slots.

use crate::report::Totals;
use crate::wal::image::{Cause, Displaced};
use crate::wal::rmgr::heap::{self, LockMode, Row, RowOp};
use crate::wal::{Block, Compression, Fork, Kind, Locator, Record, Rmgr, Version};

/// Block references that are alike, or the records of one type that reference no block.
///
/// The fields beside the locator share one word, since a key is built and compared for every reference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SlotKey {
    locator: Locator,
    bits: u32,
}

const BLOCK_ID: (u32, u32) = (12, 0x3F);
const FORK: (u32, u32) = (18, 3);
const CAUSE: (u32, u32) = (20, 7);
const COMPRESSION: (u32, u32) = (23, 3);
const WILL_INIT: (u32, u32) = (25, 1);
const LATER_BLOCK: (u32, u32) = (26, 1);
const CHECKED: (u32, u32) = (27, 1);
/// Four bits whose meaning depends on the record type.
const VARIANT: (u32, u32) = (28, 0xF);

const NO_BLOCK: u32 = 0x3F;

const LOGICAL: u32 = 1;
const OLD_ROW: u32 = 2;
const OTHER_PAGE: u32 = 4;

const TOAST: u32 = 4;
const LOCK_ONLY: u32 = 8;

impl SlotKey {
    /// The key of a record with no block, and the start of that of any block of the record.
    #[inline(always)]
    pub fn of_record(record: &Record<'_>, row: Option<&Row>) -> SlotKey {
        let bit = |set: bool, bit: u32| if set { bit } else { 0 };
        let variant = match row {
            Some(row) if row.op.is_lock() => {
                row.infobits.lock_mode() as u32 | bit(row.infobits.is_lock_only(), LOCK_ONLY)
            }
            Some(row) => {
                bit(row.is_logically_logged(), LOGICAL)
                    | bit(row.logs_old_row(), OLD_ROW)
                    | bit(row.is_toast(), TOAST)
                    | bit(row.op.is_update() && heap::old_page(record).is_some(), OTHER_PAGE)
            }
            // Which lists a prune carries decides its length.
            None if record.kind.rmgr() == Rmgr::HEAP2
                && record.version.major() >= 17
                && record.kind.opcode() <= 0x30 =>
            {
                record.main.get(1).map_or(0, |flags| u32::from(flags >> 4))
            }
            None => 0,
        };
        let bits = record.kind.index() as u32 | NO_BLOCK << BLOCK_ID.0 | variant << VARIANT.0;
        SlotKey { locator: Locator::default(), bits }
    }

    /// The key of the block at `index`, if it has no image.
    #[inline(always)]
    pub fn of_block(self, index: usize, block: &Block) -> SlotKey {
        let bits = self.bits & !(NO_BLOCK << BLOCK_ID.0)
            | (u32::from(block.id) & BLOCK_ID.1) << BLOCK_ID.0
            | (block.fork as u32) << FORK.0
            | u32::from(block.will_init) << WILL_INIT.0
            | u32::from(index > 0) << LATER_BLOCK.0;
        SlotKey { locator: block.locator, bits }
    }

    #[inline]
    pub fn with_image(self, record: &Record<'_>, block: &Block) -> SlotKey {
        let Some((image, cause)) = block.image.zip(Cause::of(record, block)) else { return self };
        let bits = (cause as u32 + 1) << CAUSE.0
            | (image.compression as u32) << COMPRESSION.0
            | u32::from(record.checks_consistency()) << CHECKED.0;
        SlotKey { bits: self.bits | bits, ..self }
    }

    #[inline]
    pub fn hint(self) -> u32 {
        self.bits.wrapping_add(self.locator.file.wrapping_mul(0x85EB_CA6B))
    }

    fn field(self, (shift, mask): (u32, u32)) -> u32 {
        self.bits >> shift & mask
    }

    /// The slot of the same references when they carry their data instead of an image.
    pub fn without_image(self) -> SlotKey {
        let image_bits =
            [CAUSE, COMPRESSION, CHECKED].iter().map(|(shift, mask)| mask << shift).sum::<u32>();
        SlotKey { bits: self.bits & !image_bits, ..self }
    }

    pub fn kind(self) -> Kind {
        Kind::from_index(self.bits as usize)
    }

    pub fn block_id(self) -> Option<u8> {
        Some(self.field(BLOCK_ID)).filter(|&id| id != NO_BLOCK).map(|id| id as u8)
    }

    pub fn locator(self) -> Option<Locator> {
        self.block_id().map(|_| self.locator)
    }

    pub fn fork(self) -> Option<Fork> {
        self.block_id().and(Fork::from_number(self.field(FORK) as u8))
    }

    /// Whether each reference is the first of its record, and so stands for the record.
    pub fn leads_record(self) -> bool {
        self.field(LATER_BLOCK) == 0
    }

    pub fn will_init(self) -> bool {
        self.field(WILL_INIT) != 0
    }

    /// `None` for references with no image.
    pub fn cause(self) -> Option<Cause> {
        Some(Cause::ALL[self.field(CAUSE).checked_sub(1)? as usize])
    }

    pub fn compression(self) -> Compression {
        Compression::ALL[self.field(COMPRESSION) as usize]
    }

    /// Whether wal_consistency_checking keeps an image here whatever else changes.
    pub fn is_checked(self) -> bool {
        self.field(CHECKED) != 0
    }

    /// Whether its images are there whatever the checkpoints and full_page_writes do.
    pub fn has_lasting_image(self) -> bool {
        self.is_checked() || matches!(self.cause(), Some(Cause::Forced | Cause::Consistency))
    }

    /// Whether its records freeze rows, and if so whether that is all they do. `None` before 16.
    pub fn freezes(self, version: Version) -> Option<bool> {
        const FREEZE: u32 = 1;
        match (self.kind().rmgr(), self.kind().opcode(), version.major()) {
            (Rmgr::HEAP2, 0x30, 16) => Some(true),
            // pg_walinspect does not tell which lists a record has, so any of VACUUM's may.
            (Rmgr::HEAP2, 0x20, 17..) if self.field(VARIANT) == 0 => Some(true),
            (Rmgr::HEAP2, 0x10..=0x30, 17..) if self.field(VARIANT) & FREEZE != 0 => {
                Some(self.field(VARIANT) == FREEZE)
            }
            _ => None,
        }
    }

    pub fn row_op(self) -> Option<RowOp> {
        RowOp::of(self.kind())
    }

    fn has_variant(self, bit: u32, applies: impl Fn(RowOp) -> bool) -> bool {
        self.row_op().is_some_and(applies) && self.field(VARIANT) & bit != 0
    }

    pub fn lock_mode(self) -> Option<LockMode> {
        self.row_op()
            .filter(|op| op.is_lock())
            .map(|_| LockMode::ALL[self.field(VARIANT) as usize & 7])
    }

    /// Whether the record's infobits say LOCK_ONLY.
    pub fn is_lock_only(self) -> bool {
        self.has_variant(LOCK_ONLY, RowOp::is_lock)
    }

    pub fn is_logically_logged(self) -> bool {
        self.has_variant(LOGICAL, |op| !op.is_lock())
    }

    pub fn logs_old_row(self) -> bool {
        self.has_variant(OLD_ROW, |op| op.is_update() || op == RowOp::Delete)
    }

    /// Whether an update put the new version on another page.
    pub fn moves_row(self) -> bool {
        self.has_variant(OTHER_PAGE, RowOp::is_update)
    }

    /// Whether it inserts a chunk of a large value. Only 14 and later say so, at wal_level=logical.
    pub fn is_toast(self) -> bool {
        self.has_variant(TOAST, |op| op == RowOp::Insert)
    }
}

#[derive(Debug, Clone, Default)]
pub struct SlotTotals {
    pub references: u64,
    pub bytes: u64,
    /// How `bytes` would change with no images, taking displaced data at its likely length.
    pub plain_change: i64,
    /// The rows that its records concern, for heap records.
    pub rows: u64,
    /// The main data of its records.
    pub main_bytes: u64,
    /// The block data; where there is an image, the data that it displaced, if that is known exactly.
    pub data: Moments,
    pub images: Option<Box<ImageTotals>>,
}

#[derive(Debug, Clone, Default)]
pub struct ImageTotals {
    pub stored_bytes: u64,
    /// With their headers: what they add to their records.
    pub cost: u64,
    /// Uncompressed, without their holes.
    pub raw_bytes: u64,
    /// The sums of the bounds of the displaced data that is not known exactly.
    pub unknown: Bounds,
    /// By [`Compression`], what a sample of them would cost.
    pub packed: [Packing; 4],
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Bounds {
    pub low: u64,
    pub likely: u64,
    pub high: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Packing {
    pub raw_bytes: u64,
    pub cost: u64,
    /// Each image's cost in thousandths of its raw length.
    pub ratios: Moments,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub count: u64,
    pub sum: u64,
    pub squares: u64,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: u32) {
        self.merge(Moments { count: 1, sum: value.into(), squares: u64::from(value).pow(2) });
    }

    #[inline]
    pub fn merge(&mut self, other: Moments) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares = self.squares.wrapping_add(other.squares);
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    pub fn deviation(&self) -> f64 {
        (self.squares as f64 / self.count.max(1) as f64 - self.mean().powi(2)).max(0.0).sqrt()
    }
}

impl Bounds {
    pub fn add(&mut self, displaced: Displaced) {
        self.merge(Bounds {
            low: displaced.low.into(),
            likely: displaced.likely.into(),
            high: displaced.high.into(),
        });
    }

    fn merge(&mut self, other: Bounds) {
        self.low += other.low;
        self.likely += other.likely;
        self.high += other.high;
    }
}

impl Packing {
    pub fn add(&mut self, raw_len: u32, cost: u32) {
        self.raw_bytes += u64::from(raw_len);
        self.cost += u64::from(cost);
        self.ratios.add(1000 * cost / (raw_len + 5));
    }

    pub fn merge(&mut self, other: &Packing) {
        self.raw_bytes += other.raw_bytes;
        self.cost += other.cost;
        self.ratios.merge(other.ratios);
    }
}

impl SlotTotals {
    #[inline(always)]
    pub fn add_reference(&mut self, bytes: u32) {
        self.references += 1;
        self.bytes += u64::from(bytes);
    }

    /// What counts once for each record, with its first block.
    #[inline(always)]
    pub fn add_record(&mut self, rows: u16, main_len: u32) {
        self.rows += u64::from(rows);
        self.main_bytes += u64::from(main_len);
    }
    pub fn merge(&mut self, other: &SlotTotals) {
        self.references += other.references;
        self.bytes += other.bytes;
        self.plain_change += other.plain_change;
        self.rows += other.rows;
        self.main_bytes += other.main_bytes;
        self.data.merge(other.data);
        if let Some(other) = &other.images {
            let images = self.images.get_or_insert_default();
            images.stored_bytes += other.stored_bytes;
            images.cost += other.cost;

            images.raw_bytes += other.raw_bytes;
            images.unknown.merge(other.unknown);
            images.packed.iter_mut().zip(&other.packed).for_each(|(own, other)| own.merge(other));
        }
    }

    pub fn totals(&self, key: SlotKey) -> Totals {
        let count_if = |counts: bool| if counts { self.references } else { 0 };
        Totals {
            records: count_if(key.leads_record()),
            bytes: self.bytes,
            fpi_count: count_if(self.images.is_some()),
            fpi_bytes: self.images.as_ref().map_or(0, |images| images.stored_bytes),
            commits: count_if(key.kind().is_commit() && key.leads_record()),
        }
    }
}
