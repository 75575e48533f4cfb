//! Each record that is rebuilt from pg_walinspect's text, against the same record decoded from bytes.

use std::ops::ControlFlow;

use waltax::pg::{Environment, Given, Prompt, Settings};
use waltax::scan::Scan;
use waltax::source::Images;
use waltax::source::live::{Link, Live, Via};
use waltax::wal::image::Codec;
use waltax::wal::rmgr::{heap, storage, xact, xlog};
use waltax::wal::{LsnRange, Record, Rmgr};

use super::{majors, prepare};
use crate::support::{Cluster, newest};

const COVERAGE: &str = include_str!("../../../fixtures/wal/workloads/coverage.sql");

fn open(db: &Cluster, via: Via) -> Live {
    let (host, port) = (db.dir().to_str(), db.port.to_string());
    let given = Given { dbname: Some("postgres"), host, port: Some(&port), user: Some("postgres") };
    let settings = Settings::resolve(given, &Environment::default()).unwrap();
    Live::open(Link::open(settings, Prompt::Never).unwrap(), via).unwrap()
}

/// All that an analysis can learn from a record, less what pg_walinspect is known to withhold.
fn facts(record: &Record<'_>) -> String {
    let is_heap = matches!(record.kind.rmgr(), Rmgr::HEAP | Rmgr::HEAP2);
    // The five bytes that name a top-level transaction cannot be told from block data.
    let hidden = if record.top_xid == 0 { 0 } else { 5 };
    let blocks: Vec<_> = (record.blocks.iter())
        .map(|block| {
            let image = block.image.map(|image| {
                (image.len, image.hole_offset, image.hole_len, image.apply, image.compression)
            });
            let data = (is_heap || record.kind.rmgr() == Rmgr::BTREE && record.blocks.len() == 1)
                .then(|| block.data_len + if block.data_len > 0 { hidden } else { 0 });
            let will_init = block.will_init && record.kind.rmgr() != Rmgr::SPGIST;
            (block.id, block.locator, block.fork, block.number, image, data, will_init)
        })
        .collect();
    let row = heap::parse(record).map(|row| match row.op {
        heap::RowOp::Delete => heap::Row { xmax: 0, ..row },
        _ => row,
    });
    let ending = xact::ending(record).map(|ending| {
        let subxids: Vec<_> = ending.subxids.iter().collect();
        (ending.xid, ending.committed, subxids, ending.dropped_files().collect::<Vec<_>>())
    });
    let control = xlog::parse(record).map(|control| match control {
        xlog::Control::Checkpoint(checkpoint) => {
            xlog::Control::Checkpoint(xlog::Checkpoint { started: None, ..checkpoint })
        }
        other => other,
    });
    let assignment =
        xact::assignment(record).map(|(top, subxids)| (top, subxids.iter().collect::<Vec<_>>()));
    let head = (record.lsn, record.end, record.prev, record.len, record.main_len, record.xid);
    let main = (row, ending, assignment, xact::time(record), control, storage::parse(record));
    format!("{} {head:?} {blocks:?} {main:?}", record.kind.name(record.version))
}

fn read<T: Send>(
    live: &Live,
    range: LsnRange,
    images: Images,
    pick: impl Fn(&Record<'_>) -> Option<T> + Sync,
) -> Vec<T> {
    let (wal, mut found) = (live.wal(range), Vec::new());
    let keep = |item| {
        found.push(item);
        ControlFlow::Continue(())
    };
    let coverage = Scan { range, images, ..Scan::new(&wal) }.each(pick, keep).unwrap();
    assert_eq!(coverage.problems, []);
    found
}

#[test]
fn rebuilt_records_say_what_raw_ones_do() {
    for major in majors() {
        let builder = Cluster::builder(major)
            .set("max_prepared_transactions", "2")
            .set("timezone", "Asia/Kolkata");
        let db = prepare(builder.set("wal_level", "logical").set("track_commit_timestamp", "on"));
        let from = db.lsn();
        db.sql(COVERAGE);
        db.set("full_page_writes", "off");
        db.configure("wal_log_hints", "on");
        db.restart();
        db.sql(
            "set wal_consistency_checking = 'all'; insert into t values (1); create database other",
        );
        let range = LsnRange { from, to: db.lsn() };
        db.sql("select pg_switch_wal()");

        let [files, inspected] = [Via::Files, Via::Walinspect].map(|via| open(&db, via));
        let [raw, rebuilt] = [&files, &inspected]
            .map(|live| read(live, range, Images::None, |record| Some(facts(record))));
        assert!(raw.len() > 1000);
        assert_eq!(raw.len(), rebuilt.len(), "{major}");
        let mut differences: Vec<_> =
            raw.iter().zip(&rebuilt).filter(|(raw, rebuilt)| raw != rebuilt).collect();
        differences.sort();
        differences.dedup_by_key(|(raw, _)| raw.split(' ').next());
        assert!(differences.is_empty(), "{major}: {differences:#?}");
    }
}

#[test]
fn images_come_back_whole_from_16_on_and_in_bounded_pieces() {
    for major in majors() {
        let db = prepare(
            Cluster::builder(major).set("wal_compression", "on").set("temp_file_limit", "0"),
        );
        // As whole pages these images would fill work_mem, though they take 2 MB of WAL.
        db.sql("create table sparse (id int, pad text) with (fillfactor = 10)");
        db.sql("insert into sparse select i, repeat('x', 800) from generate_series(1, 9000) i; checkpoint");
        let from = db.lsn();
        db.sql("delete from sparse");
        let range = LsnRange { from, to: db.lsn() };
        db.sql("select pg_switch_wal()");

        let pages = |via, images| {
            read(&open(&db, via), range, images, |record| {
                let block = record.blocks.iter().find(|block| block.image.is_some())?;
                Some(Codec::default().load(record, block).map(|page| page.parts().concat()))
            })
        };
        let raw = pages(Via::Files, Images::None);
        assert!(raw.len() >= 9000 && raw.iter().all(Option::is_some));
        let absent = vec![None; raw.len()];
        assert!(pages(Via::Walinspect, Images::None) == absent, "{major}");
        assert!(
            pages(Via::Walinspect, Images::All) == if major >= 16 { raw } else { absent },
            "{major}"
        );
    }
}

#[test]
fn following_a_server_loses_no_record_across_a_restart() {
    for via in [Via::Files, Via::Walinspect] {
        let db = prepare(Cluster::builder(newest()));
        let live = open(&db, via);
        let mut from = live.link().position().unwrap().flushed;
        let mut commits_since = || {
            let (wal, range) = live.since(from)?;
            let mut commits = 0;
            let coverage = Scan { range, ..Scan::new(&wal) }.each(
                |record| record.kind.is_commit().then_some(()),
                |()| {
                    commits += 1;
                    ControlFlow::Continue(())
                },
            )?;
            from = coverage.end_lsn.unwrap_or(from);
            anyhow::Ok((commits, coverage.complete))
        };
        assert_eq!(commits_since().unwrap(), (0, true));
        db.sql("insert into t values (1); insert into t values (2)");
        assert_eq!(commits_since().unwrap(), (2, true));
        db.sql("insert into t values (3)");
        db.stop();
        assert!(commits_since().is_err());
        db.start_server();
        db.sql("insert into t values (4)");
        assert_eq!(commits_since().unwrap(), (2, true));
    }
}
