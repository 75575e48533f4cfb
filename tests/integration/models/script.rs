//! Records written out by hand, as a source of rows.

use std::ops::ControlFlow;

use waltax::analysis::{Options, Summary};
use waltax::scan::Scan;
use waltax::source::{Content, Images, Row, Rows, Wal};
use waltax::wal::{
    Block, Compression, Fork, Image, ImageContent, Kind, Layout, Locator, Lsn, LsnRange, Record,
    Rmgr, Version,
};

const START: u64 = 0x100_0028;
const STRIDE: u64 = 64;
pub const TABLE: Locator = Locator { tablespace: 1663, database: 5, file: 16384 };

#[derive(Clone)]
pub struct Step {
    pub kind: Kind,
    pub blocks: Vec<Block>,
    pub main: Vec<u8>,
}

pub fn page(id: u8, fork: Fork, number: u32) -> Block {
    Block { id, fork, number, locator: TABLE, ..Block::default() }
}

pub fn imaged(block: Block) -> Block {
    let (compression, content) = (Compression::Off, ImageContent::Absent);
    Block {
        image: Some(Image {
            len: 8,
            hole_offset: 0,
            hole_len: 0,
            apply: true,
            compression,
            content,
        }),
        ..block
    }
}

pub fn heap(opcode: u8, blocks: &[Block], main: &[u8]) -> Step {
    Step { kind: Kind::new(Rmgr::HEAP, opcode), blocks: blocks.to_vec(), main: main.to_vec() }
}

/// An event on one page: `I` builds it, `D` changes it, `F` changes it with a checkpoint's image,
/// `X` is a forced image and `H` a hint's.
pub fn event(letter: char, number: u32) -> Step {
    let block = page(0, Fork::Main, number);
    match letter {
        'I' => heap(0x80, &[Block { will_init: true, ..block }], &[1, 0, 0]),
        'D' => heap(0x00, &[block], &[1, 0, 0]),
        'F' => heap(0x00, &[imaged(block)], &[1, 0, 0]),
        'X' => Step { kind: Kind::FPI, blocks: vec![imaged(block)], main: Vec::new() },
        'H' => Step { kind: Kind::FPI_FOR_HINT, blocks: vec![imaged(block)], main: Vec::new() },
        other => panic!("no event {other}"),
    }
}

/// The end of a checkpoint whose redo point is the step at `redo_index`.
pub fn checkpoint(redo_index: u64) -> Step {
    let mut main = vec![0; 88];
    main[..8].copy_from_slice(&(START + redo_index * STRIDE).to_le_bytes());
    main[16] = 1;
    Step { kind: Kind::CHECKPOINT_ONLINE, blocks: Vec::new(), main }
}

struct Script(Version, Vec<Step>);

impl Rows for Script {
    fn extent(&self) -> LsnRange {
        LsnRange { from: Lsn(START), to: Lsn(START + self.1.len() as u64 * STRIDE) }
    }

    fn read(
        &self,
        _: LsnRange,
        _: Images,
        sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> anyhow::Result<()> {
        let _ = (0..).zip(&self.1).try_for_each(|(index, step)| {
            let lsn = Lsn(START + index * STRIDE);
            sink(Row::Record(&Record {
                version: self.0,
                lsn,
                end: lsn + STRIDE,
                prev: Lsn(lsn.0 - STRIDE),
                len: STRIDE as u32,
                xid: 0,
                top_xid: 0,
                kind: step.kind,
                info: step.kind.opcode(),
                blocks: &step.blocks,
                main_len: step.main.len() as u32,
                main: &step.main,
                payload: &[],
            }))
        });
        Ok(())
    }
}

/// As PostgreSQL 16, which names a redo point only when its checkpoint ends.
pub fn summarize(steps: &[Step], options: Options) -> Summary {
    let version = Version::from_major(16).unwrap();
    let layout = Layout::new(version, None, 16 << 20, 8192).unwrap();
    let content = Content::Rows(Box::new(Script(version, steps.to_vec())));
    Summary::read(
        &Scan::new(&Wal { layout, origin: "script".into(), notes: Vec::new(), content }),
        options,
    )
    .unwrap()
}
