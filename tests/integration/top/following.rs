//! However refreshes cut the WAL, the totals are pg_waldump's.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Stdio;

use waltax::catalog::Catalog;
use waltax::pg::{Environment, Given, Prompt, Settings};
use waltax::report::{ProblemKind, Totals};
use waltax::source::archive;
use waltax::source::live::{Link, Live, Via};
use waltax::tui::reader::{Capacity, Reader, Tail};
use waltax::wal::{Lsn, LsnRange};

use crate::support::{Cluster, Stats, Wal, installed, newest, wait_until};

fn follow_folder(folder: &Path, from: Lsn) -> Reader {
    follow_folder_within(folder, from, Capacity::default())
}

fn follow_folder_within(folder: &Path, from: Lsn, capacity: Capacity) -> Reader {
    let (paths, options) = (vec![folder.to_owned()], archive::Options::default());
    let wal = archive::open(&paths, &options).unwrap();
    let range = LsnRange { from, to: Lsn::MAX };
    super::reader(wal, range, Catalog::default(), Some(Tail::Folder { paths, options }), capacity)
}

fn follow_server(db: &Cluster, via: Via, from: Lsn) -> Reader {
    let (host, port) = (db.dir().to_str(), db.port.to_string());
    let given = Given { dbname: Some("postgres"), host, port: Some(&port), user: Some("postgres") };
    let settings = Settings::resolve(given, &Environment::default()).unwrap();
    let live = Live::open(Link::open(settings, Prompt::Never).unwrap(), via).unwrap();
    let (wal, range) = live.since(from).unwrap();
    let tail = Tail::Server { live: Box::new(live), namer: None };
    super::reader(wal, range, Catalog::default(), Some(tail), Capacity::default())
}

fn stats(reader: &Reader) -> Stats {
    Stats::of(&serde_json::to_value(&*reader.snapshot().report).unwrap())
}

fn copy_into(folder: &Path, segment: &Path) {
    fs::copy(segment, folder.join(segment.file_name().unwrap())).unwrap();
}

#[test]
fn a_segment_that_fills_bit_by_bit_loses_no_record_and_cuts_no_transaction() {
    let db = Cluster::builder(newest()).segment_mb(1).set("autovacuum", "off").start();
    db.sql("create table t as select 1 as id, 0 as n; select pg_switch_wal()");
    let work = "begin; update t set n = n + 1; select from t for update; commit;
                begin; select from t for update; commit;";
    let wal = db.capture(|| db.sql(&work.repeat(60)));
    let (range, source) = (wal.range.clone().unwrap(), &wal.segments()[0]);
    let bytes = fs::read(source).unwrap();
    let written = &bytes[..(range.end.0 % (1 << 20)) as usize];

    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join(source.file_name().unwrap())).unwrap();
    file.set_len(1 << 20).unwrap();
    let mut reader = None;
    // No record length divides it, so the cuts fall at every place in the transactions.
    const STEP: usize = 211;
    for (index, piece) in written.chunks(STEP).enumerate() {
        file.write_all_at(piece, (index * STEP) as u64).unwrap();
        reader.get_or_insert_with(|| follow_folder(folder.path(), range.start)).refresh();
    }
    let reader = reader.unwrap();
    assert_eq!(stats(&reader), wal.stats());
    let snapshot = reader.snapshot();
    let transactions = &snapshot.report.transactions;
    assert_eq!(
        (transactions.committed, transactions.lock_only, transactions.cut_at_end),
        (120, 60, 0)
    );
    assert_eq!(snapshot.pulses.iter().map(|pulse| pulse.lock_only).sum::<u64>(), 60);
    let coverage = snapshot.coverage();
    assert!(coverage.complete, "{coverage:?}");
    assert_eq!(coverage.span.bytes, coverage.end_lsn.unwrap().since(coverage.start_lsn.unwrap()));
}

#[test]
fn segments_that_arrive_late_or_half_copied_are_waited_for() {
    for major in installed([13, 18]) {
        let wal = Wal::fixture(major);
        let (segments, folder) = (wal.segments(), tempfile::tempdir().unwrap());
        copy_into(folder.path(), &segments[0]);
        let mut reader = follow_folder(folder.path(), Lsn(0));

        let half = &fs::read(&segments[1]).unwrap()[..300_001];
        fs::write(folder.path().join(segments[1].file_name().unwrap()), half).unwrap();
        reader.refresh();
        assert_eq!(reader.snapshot().obstacle.unwrap().kind, ProblemKind::ShortSegment);
        for index in [1, 3, 2].into_iter().chain(4..segments.len()) {
            copy_into(folder.path(), &segments[index]);
            reader.refresh();
        }
        assert_eq!(stats(&reader), wal.stats(), "{major}");
        assert!(reader.snapshot().coverage().complete);
    }
}

#[test]
fn a_segment_that_never_comes_is_passed_and_reported() {
    let wal = Wal::fixture(18);
    for removes_earlier in [false, true] {
        let (segments, folder) = (wal.segments(), tempfile::tempdir().unwrap());
        copy_into(folder.path(), &segments[0]);
        let mut reader = follow_folder(folder.path(), Lsn(0));
        if removes_earlier {
            fs::remove_file(folder.path().join(segments[0].file_name().unwrap())).unwrap();
        }
        segments[2..].iter().for_each(|segment| copy_into(folder.path(), segment));
        (0..6).for_each(|_| reader.refresh());
        let coverage = reader.snapshot().coverage();
        let kinds: Vec<_> = coverage.problems.iter().map(|problem| problem.kind).collect();
        assert_eq!(kinds, [ProblemKind::MissingSegment]);
        assert!(coverage.end_lsn.unwrap() > wal.records(&[]).last().unwrap().lsn);
    }
}

#[test]
fn full_totals_start_afresh_once_they_grow_and_keep_their_problems() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    db.sql("create table t (id int); select pg_switch_wal()");
    let segment = "checkpoint; insert into t values (1); select pg_switch_wal();";
    let wal = db.capture(|| db.sql(&segment.repeat(5)));
    let (segments, roomy) = (wal.segments(), Capacity::default());
    for capacity in [Capacity { slots: 1, ..roomy }, Capacity { cycles: 1, ..roomy }] {
        let folder = tempfile::tempdir().unwrap();
        [0, 2].into_iter().for_each(|index| copy_into(folder.path(), &segments[index]));
        let mut reader = follow_folder_within(folder.path(), Lsn(0), capacity);
        let coverage = |reader: &Reader| reader.snapshot().report.coverage.clone();
        let start = coverage(&reader).start_lsn;
        (0..2).for_each(|_| reader.refresh());
        copy_into(folder.path(), &segments[3]);
        reader.refresh();
        let full = coverage(&reader);
        assert_eq!((full.start_lsn, full.complete), (start, false));

        copy_into(folder.path(), &segments[4]);
        reader.refresh();
        let (afresh, cut) = (coverage(&reader), full.end_lsn.unwrap());
        assert_eq!(stats(&reader), wal.stats_between(cut..afresh.end_lsn.unwrap()));
        assert!(afresh.notes.iter().any(|note| note.contains(&format!("afresh at {cut}"))));
        assert_eq!((afresh.complete, afresh.problems), (false, full.problems));
    }
}

#[test]
fn a_server_is_followed_through_an_open_transaction_a_restart_and_a_reset() {
    let db = Cluster::builder(newest()).segment_mb(1).set("autovacuum", "off").start();
    db.sql("create extension pg_walinspect; create table t as select 1 as id, 0 as n");
    let start = db.lsn();
    let mut readers = [Via::Files, Via::Walinspect].map(|via| follow_server(&db, via, start));

    let mut session = db.psql().stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut script = session.stdin.take().unwrap();
    writeln!(script, "begin; update t set n = 1;").unwrap();
    let waiting = "select count(*) from pg_stat_activity where state ~ '^idle in' and backend_xid is not null";
    wait_until("the update is done", || db.number(waiting) == 1);
    db.sql("select pg_switch_wal()");
    readers.iter_mut().for_each(Reader::refresh);
    writeln!(script, "select from t for update; commit; select from t for share;").unwrap();
    drop(script);
    assert!(session.wait().unwrap().success());

    db.stop();
    for reader in &mut readers {
        reader.refresh();
        assert!(reader.snapshot().failure.is_some());
    }
    db.start_server();
    db.sql("update t set n = 2");
    // Their own queries can prune a catalog, so the copy comes after them.
    readers.iter_mut().for_each(Reader::refresh);
    let wal = db.wal_since(start);
    for reader in &mut readers {
        let snapshot = reader.snapshot();
        assert_eq!((&snapshot.failure, snapshot.coverage().problems), (&None, Vec::new()));
        let end = snapshot.report.coverage.end_lsn.unwrap();
        assert_eq!(stats(reader), wal.stats_between(start..end));
        let transactions = &snapshot.report.transactions;
        assert_eq!((transactions.committed, transactions.lock_only), (3, 1));
        reader.reset();
        assert_eq!(reader.snapshot().report.totals, Totals::default());
    }
    db.sql("update t set n = 3; select pg_switch_wal()");
    for reader in &mut readers {
        reader.refresh();
        assert_eq!(reader.snapshot().report.totals.commits, 1);
    }
}
