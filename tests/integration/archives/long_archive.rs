//! An archive of more segments than a test could make a server write: one real segment,
//! a commit and a switch, copied to each position with its clock moved on.

use std::fs;
use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};
use jiff::Timestamp;

use crate::support::{Cluster, newest};

const SEGMENT: u64 = 1 << 20;
const FIRST_RECORD: usize = 40;
/// 2026-01-01 00:00 UTC, in seconds since 1970 and since 2000.
const EPOCH: (i64, i64) = (1_767_225_600, 820_540_800);

/// Segment `index` commits at this time. The first is number 1.
pub fn commit_time(index: u64) -> Timestamp {
    Timestamp::from_second(EPOCH.0 + 60 * index.cast_signed()).unwrap()
}

pub fn name(index: u64) -> String {
    format!("00000001{:08X}{:08X}", index >> 12, index & 0xFFF)
}

/// Writes `count` zstd segments.
pub fn write_archive(folder: &Path, count: u64) {
    let db = Cluster::builder(newest())
        .segment_mb(1)
        .set("wal_level", "minimal")
        .set("max_wal_senders", "0")
        .start();
    db.sql("select pg_current_xact_id(); select pg_switch_wal()");
    let wal = db.capture(|| db.sql("select pg_current_xact_id()"));
    let mut page = fs::read(&wal.segments()[0]).unwrap();
    let zeros = zstd::bulk::compress(&page.split_off(256), 1).unwrap();
    let switch = FIRST_RECORD + usize::from(page[FIRST_RECORD]).next_multiple_of(8);
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();

    for index in 1..=count {
        let start = index * SEGMENT;
        let micros = (EPOCH.1.cast_unsigned() + 60 * index) * 1_000_000;
        let mut set =
            |at: usize, value: u64| page[at..at + 8].copy_from_slice(&value.to_le_bytes());
        set(8, start);
        set(FIRST_RECORD + 8, start - SEGMENT + switch as u64);
        set(FIRST_RECORD + 26, micros);
        set(switch + 8, start + FIRST_RECORD as u64);
        seal(&mut page[FIRST_RECORD..]);
        seal(&mut page[switch..]);
        let packed = [compressor.compress(&page).unwrap(), zeros.clone()].concat();
        fs::write(folder.join(format!("{}.zst", name(index))), packed).unwrap();
    }
}

/// Sets the checksum of the record, under 256 bytes long, that `bytes` starts with.
fn seal(bytes: &mut [u8]) {
    let mut crc = Digest::new(CrcAlgorithm::Crc32Iscsi);
    crc.update(&bytes[24..usize::from(bytes[0])]);
    crc.update(&bytes[..20]);
    bytes[20..24].copy_from_slice(&(crc.finalize() as u32).to_le_bytes());
}
