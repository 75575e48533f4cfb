//! Runs of records whose checksums would hold but whose contents are anything, through `analyze`.

use std::ops::ControlFlow;
use std::path::Path;

use waltax::analysis::whatif::Context;
use waltax::analysis::{Options, Summary, diagnosis};
use waltax::catalog::Catalog;
use waltax::scan::Scan;
use waltax::source::{Content, Images, Row, Rows, Wal};
use waltax::wal::decode::Decoder;
use waltax::wal::{Kind, Layout, Lsn, LsnRange, Version};

use super::Target;
use super::records::{START, sample_records, version, with_header};

/// The input is a major version, then for each record its length in two bytes, its transaction
/// in one, and what the payloads target takes.
pub const TARGET: Target = Target { name: "analysis", run, seeds };

fn run(input: &[u8]) {
    let Some((&major, mut rest)) = input.split_first() else { return };
    let layout = Layout::new(version(major), None, 1 << 30, 1 << 16).unwrap();
    let mut records = Vec::new();
    while let Some(&[low, high, xid]) = rest.split_off(..3) {
        let Some([rmgr, info, body @ ..]) =
            rest.split_off(..usize::from(low) | usize::from(high) << 8)
        else {
            break;
        };
        records.push(with_header(*rmgr, *info, xid.into(), body));
    }
    let content = Content::Rows(Box::new(Records(layout.version, records)));
    let wal = Wal { layout, origin: String::new(), notes: Vec::new(), content };
    let scan = Scan { chunk_len: 500, ..Scan::new(&wal) };
    let summary = Summary::read(&scan, Options::careful(&scan)).unwrap();
    let report = diagnosis::report(&summary, &Catalog::default(), &Context::new(None));
    let report = serde_json::to_value(report).unwrap();
    for list in ["record_types", "relations"] {
        let rows = report[list].as_array().unwrap().iter();
        let bytes: u64 = rows.map(|row| row["bytes"].as_u64().unwrap()).sum();
        assert_eq!(bytes, report["totals"]["bytes"], "{list} add up");
    }
}

struct Records(Version, Vec<Vec<u8>>);

impl Rows for Records {
    fn extent(&self) -> LsnRange {
        LsnRange { from: START, to: START + self.1.iter().map(|it| it.len() as u64 + 8).sum() }
    }

    fn read(
        &self,
        _range: LsnRange,
        _images: Images,
        sink: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> anyhow::Result<()> {
        let (mut decoder, mut at): (_, Lsn) = (Decoder::new(self.0), START);
        for bytes in &self.1 {
            let end = at + bytes.len().next_multiple_of(8) as u64;
            let Some(record) = decoder.decode(at, end, bytes) else { continue };
            // Nothing follows a switch in its segment.
            if sink(Row::Record(&record)).is_break() || record.kind == Kind::SWITCH {
                break;
            }
            at = end;
        }
        Ok(())
    }
}

/// Each has a spread of one version's record types, twice over so that pages are touched again.
fn seeds(fixtures: &Path) -> Vec<Vec<u8>> {
    const SEEDS_PER_VERSION: usize = 8;
    let mut records = sample_records(fixtures);
    records.retain(|record| record.len() < 1000 && record[1..3] != [0, 0x40]);
    let seed = |records: &[Vec<u8>], first: usize| {
        let mut seed = vec![records[0][0]];
        let chosen = records.iter().skip(first).step_by(SEEDS_PER_VERSION);
        for record in chosen.clone().chain(chosen) {
            seed.extend((record.len() as u16 - 1).to_le_bytes());
            seed.push(7);
            seed.extend(&record[1..]);
        }
        seed
    };
    let versions = records.chunk_by(|a, b| a[0] == b[0]);
    versions
        .flat_map(|records| (0..SEEDS_PER_VERSION).map(move |first| seed(records, first)))
        .collect()
}
