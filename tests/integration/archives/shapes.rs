//! Sound WAL in awkward shapes.

use waltax::wal::Lsn;

use super::expect::{Expect, analyze};
use super::sample::{Folder, PAGE, SAMPLE, SEGMENT, Sample, piped, work};
use crate::support::{Cluster, MAJORS, Run, Wal, as_server_user, installed, newest, waltax};

fn emit(db: &Cluster, bytes: usize) {
    db.sql(&format!("select pg_logical_emit_message(true, 'test', repeat('x', {bytes}))"));
}

fn expect_complete_plain_and_packed(sample: &Sample) {
    analyze(sample.folder().path()).expect_complete(&sample.stats());
    let packed = sample.folder_of(|_, it| (it.name.clone(), piped("zstd -q", &it.bytes)));
    analyze(packed.path()).expect_complete(&sample.stats());
}

#[test]
fn a_start_and_an_end_inside_a_record() {
    let (folder, inner) = (SAMPLE.folder(), &SAMPLE.segments[1..4]);
    let span = inner[0].span.start..inner[2].span.end;
    let is_cut = |at: Lsn| SAMPLE.records.iter().any(|it| it.span.start < at && at < it.span.end);
    assert!(is_cut(span.start) || is_cut(span.end));
    let files = inner.iter().map(|segment| folder.join(&segment.name));
    waltax(["analyze"]).args(files).expect_complete(&SAMPLE.stats_within(span));
}

#[test]
fn a_record_longer_than_several_segments() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    let sample = Sample::of(&db.capture(|| emit(&db, 4 << 20)));
    expect_complete_plain_and_packed(&sample);

    let (folder, inside) = (sample.folder(), &sample.segments[2]);
    let after = sample.stats_within(inside.span.start..sample.last().span.end);
    analyze(folder.path()).args(["--from", &inside.name]).expect_complete(&after);
    analyze(folder.join(&inside.name)).expect_refusal(&["no whole record"]);
}

#[test]
fn early_switches() {
    let db = Cluster::builder(installed(MAJORS)[0]).segment_mb(1).start();
    let sample = Sample::of(&db.capture(|| {
        for bytes in [1, 9000, 100] {
            emit(&db, bytes);
            db.sql("select pg_switch_wal()");
        }
        emit(&db, 1);
    }));
    assert_eq!(sample.stats().get("XLOG/SWITCH").records, 4);
    expect_complete_plain_and_packed(&sample);
}

#[test]
fn a_continuation_that_crash_recovery_overwrote() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    let sample = Sample::of(&db.capture(|| {
        emit(&db, 1 << 20);
        let unflushed = db.sql("select pg_walfile_name(pg_current_wal_insert_lsn())");
        db.crash();
        std::fs::remove_file(db.wal_dir().join(unflushed)).unwrap();
        db.start_server();
        emit(&db, 100);
    }));
    assert_eq!(sample.stats().get("XLOG/OVERWRITE_CONTRECORD").records, 1);
    expect_complete_plain_and_packed(&sample);
}

#[test]
fn names_that_cross_a_log_id() {
    let db = Cluster::builder(newest()).segment_mb(1).create();
    as_server_user(db.postgres.command("pg_resetwal"))
        .arg("--next-wal-file=000000010000000000000FFF")
        .arg(db.data_dir())
        .ok();
    db.start_server();
    let sample = Sample::of(&db.capture(|| work(&db, 2)));
    assert_eq!(sample.segments[1].name, "000000010000000100000000");
    expect_complete_plain_and_packed(&sample);
}

#[test]
fn segments_of_up_to_a_gigabyte() {
    for megabytes in [16, 1024] {
        // initdb takes settings from 16 on.
        let (major, sparse) = (installed(16..=18)[0], "--set=wal_init_zero=off");
        let db = Cluster::builder(major).segment_mb(megabytes).initdb(sparse).start();
        let mut wal = Wal::at(major, db.wal_dir());
        let start = db.lsn();
        work(&db, 1);
        wal.range = Some(start..db.lsn());
        db.stop();
        waltax(["analyze"]).args(wal.args()).expect_complete(&wal.stats());
    }
}

/// A safekeeper's first segment is zeros up to where the timeline starts, inside a page.
#[test]
fn a_neon_timeline_that_starts_in_mid_segment() {
    let (first, second) = (&SAMPLE.segments[1], &SAMPLE.segments[2]);
    let first_header = first.at(41 * PAGE);
    let begins = SAMPLE.within(first.at(40 * PAGE + 3000)..first_header).next().unwrap().span.start;
    let mut bytes = first.bytes.clone();
    bytes[..begins.since(first.span.start) as usize].fill(0);

    let folder = Folder::new();
    folder.write(&format!("{}.zst", first.name), piped("zstd -q", &bytes));
    analyze(folder.path()).expect_complete(&SAMPLE.stats_within(first_header..first.span.end));
    folder.write(&format!("{}.partial", second.name), &second.bytes);
    analyze(folder.path()).expect_complete(&SAMPLE.stats_within(first_header..second.span.end));
}

#[test]
fn a_window_that_starts_in_the_padding_after_a_switch() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    let sample = Sample::of(&db.capture(|| {
        emit(&db, 100);
        db.sql("select pg_switch_wal()");
        emit(&db, 100);
    }));
    let from = sample.segments[0].at(SEGMENT / 2);
    let stats = sample.stats_within(from..sample.last().span.end);
    analyze(sample.folder().path()).arg(format!("--from={from}")).expect_complete(&stats);
}
