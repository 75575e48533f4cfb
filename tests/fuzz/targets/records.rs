//! One record, past the checksum that would hide it from the framing target: as bytes, and as
//! the text that pg_walinspect gives.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::Path;

use waltax::source::live::walinspect::{blocks, description};
use waltax::wal::decode::Decoder;
use waltax::wal::describe::describe;
use waltax::wal::framing::{Fault, Framer, Sink};
use waltax::wal::image::{Cause, Codec, displaced};
use waltax::wal::rmgr::{self, heap, storage, xact, xlog};
use waltax::wal::{Compression, Kind, Layout, Lsn, PageHeader, Record, Rmgr, Version};

use super::{Target, sample_segments};

pub const START: Lsn = Lsn(0x100_0028);

/// The input is a major version, a resource manager, an info byte, and all after the header.
pub const PAYLOADS: Target = Target { name: "payloads", run: decode, seeds: sample_records };

/// The input is the same three bytes, a line of description, and the block references.
pub const WALINSPECT: Target = Target { name: "walinspect", run: rebuild, seeds: sample_rows };

pub fn version(byte: u8) -> Version {
    Version::from_major(13 + u32::from(byte.wrapping_sub(13) % 6)).unwrap()
}

pub fn with_header(rmgr: u8, info: u8, xid: u32, body: &[u8]) -> Vec<u8> {
    let header = [24 + body.len() as u32, xid, 0, 0, u32::from_le_bytes([info, rmgr, 0, 0]), 0];
    [&header.map(u32::to_le_bytes).concat(), body].concat()
}

fn decode(input: &[u8]) {
    let [major, rmgr, info, body @ ..] = input else { return };
    let bytes = with_header(*rmgr, *info, 700, body);
    let len = bytes.len() as u32;
    let end = START + u64::from(len).next_multiple_of(8);
    if let Some(record) = Decoder::new(version(*major)).decode(START, end, &bytes) {
        let shares = (0..record.blocks.len()).map(|index| record.bytes_of_block(index));
        assert!(record.blocks.is_empty() || shares.sum::<u32>() == len);
        assert!(record.image_bytes() + record.main_len <= len);
        parse_everything(&record);
    }
}

fn rebuild(input: &[u8]) {
    let [major, rmgr, info, text @ ..] = input else { return };
    let (version, kind) = (version(*major), Kind::new(Rmgr(*rmgr), *info));
    let text = String::from_utf8_lossy(text);
    let (detail, references) = text.split_once('\n').unwrap_or((&text, ""));
    let (mut main, mut blocks) = (Vec::new(), Vec::new());
    let flags = description::rebuild(version, kind, 700, detail, &mut main);
    if blocks::parse(references, &mut blocks).is_none() {
        return;
    }
    let (len, main_len) = (10 * input.len() as u32, main.len() as u32);
    blocks::infer(kind, len, main_len, detail, &mut blocks);
    parse_everything(&Record {
        version,
        lsn: START,
        end: START + u64::from(len).next_multiple_of(8),
        prev: Lsn(0),
        len,
        xid: 700,
        top_xid: 0,
        kind,
        info: kind.opcode() | flags,
        blocks: &blocks,
        main_len,
        main: &main,
        payload: &[],
    });
}

fn parse_everything(record: &Record<'_>) {
    describe(record, &mut record.kind.name(record.version).to_owned());
    black_box(rmgr::time(record).map(|time| time.to_string()));
    black_box((xlog::parse(record), storage::parse(record), heap::old_page(record)));
    black_box(heap::parse(record).map(|row| row.unreferenced_map_pages(record)));
    black_box(xact::ending(record).map(|it| (it.subxids.iter().last(), it.dropped_files().last())));
    black_box(xact::assignment(record).map(|(_, subxids)| subxids.iter().last()));
    let mut codec = Codec::default();
    for block in record.blocks {
        black_box((Cause::of(record, block), displaced(record, block, None)));
        if let Some(page) = codec.load(record, block) {
            black_box(displaced(record, block, Some(&page)));
            black_box(Compression::ALL.map(|method| codec.cost(method)));
        }
    }
}

/// For each version, the shortest record of each type with each kind of image.
pub fn sample_records(fixtures: &Path) -> Vec<Vec<u8>> {
    #[derive(Default)]
    struct Shortest(BTreeMap<(u32, u8, u8, Option<&'static str>), Vec<u8>>);

    impl Sink for Shortest {
        fn record(&mut self, record: &Record<'_>) -> ControlFlow<()> {
            let (major, Rmgr(rmgr)) = (record.version.major(), record.kind.rmgr());
            let image = record.blocks.iter().find_map(|block| block.image);
            let key = (major, rmgr, record.info, image.map(|image| image.compression.name()));
            let is_shorter = |seed: &Vec<u8>| (record.len as usize) < seed.len();
            if record.len < 20_000 && self.0.get(&key).is_none_or(is_shorter) {
                self.0.insert(
                    key,
                    [&[major as u8, rmgr, record.info], &record.payload[24..]].concat(),
                );
            }
            ControlFlow::Continue(())
        }

        fn fault(&mut self, at: Lsn, fault: Fault) -> ControlFlow<()> {
            panic!("the sample has {fault:?} at {at}")
        }
    }

    let mut shortest = Shortest::default();
    for major in [13, 16, 18] {
        let wal = sample_segments(fixtures, major).concat();
        let mut framer = Framer::new(Layout::from_segment_start(&wal).unwrap());
        let _ = framer.feed(PageHeader::parse(&wal).unwrap().address, &wal, &mut shortest);
    }
    shortest.0.into_values().collect()
}

fn sample_rows(_: &Path) -> Vec<Vec<u8>> {
    let time = "2026-01-02 13:08:03.608351+00";
    let blocks = "blkref #0: rel 1663/5/16952 fork main blk 2 (FPW); hole: offset: 36, length: 2748, \
                  compression saved: 5311, method: lz4 blkref #1: rel 1663/5/16952 fork vm blk 0";
    let rows = [
        (0, 0x10, "redo 0/2000028; tli 1; prev tli 1; fpw true; wal_level replica; xid 0:750"),
        (0, 0x50, "0/2000028"),
        (0, 0x60, "max_connections=100 a=8 b=10 c=0 d=64 wal_level=logical wal_log_hints=on"),
        (0, 0x80, "false"),
        (0, 0x90, &format!("tli 2; prev tli 1; time {time}; wal_level replica")),
        (0, 0xD0, &format!("lsn 0/1FFF000; time {time}")),
        (1, 0x00, &format!("{time}; rels: base/5/17032 global/1262_vm; subxacts: 805 806")),
        (1, 0x10, &format!("gid a: b: {time}")),
        (1, 0x30, &format!("750: {time}; rels: pg_tblspc/16400/PG_18_202506291/5/16401")),
        (1, 0x50, "xtop 750: subxacts: 751 752"),
        (2, 0x10, "base/5/16384_init"),
        (2, 0x20, "base/5/16384 to 0 blocks flags 7"),
        (8, 0x00, "xid 750 db 5 rel 16384 "),
        (9, 0x50, "ntuples: 3, flags: 0x02, offsets: [1, 2, 3]"),
        (
            10,
            0x20,
            "old_xmax: 750, old_off: 1, old_infobits: [], flags: 0x03, new_xmax: 0, new_off: 2",
        ),
        (10, 0x60, "xmax: 750, off: 1, infobits: [LOCK_ONLY, EXCL_LOCK], flags: 0x01"),
        (11, 0x30, "level: 0, firstrightoff: 367, newitemoff: 408, postingoff: 0"),
        (13, 0x20, "isdata: T isleaf: T"),
    ];
    let seed = |major, (rmgr, info, text): (u8, u8, &str)| {
        [&[major, rmgr, info], format!("{text}\n{blocks}").as_bytes()].concat()
    };
    [15, 18].iter().flat_map(|&major| rows.map(|row| seed(major, row))).collect()
}
