//! Every record that damage spares is counted, and every problem is named.

use std::ops::Range;

use waltax::wal::Lsn;

use super::expect::{Expect, Problem, analyze};
use super::sample::{Folder, PAGE, SAMPLE, SEGMENT, piped};
use crate::support::{Cluster, newest, waltax};

/// Harms `bytes` of one segment, stored plain and compressed, and expects one problem there.
#[track_caller]
fn harm(index: usize, bytes: Range<usize>, kind: &str, change: impl Fn(&mut Vec<u8>)) {
    let segment = &SAMPLE.segments[index];
    let span = segment.at(bytes.start)..segment.at(bytes.end);
    let stats = SAMPLE.stats_around(std::slice::from_ref(&span));
    let mut harmed = segment.bytes.clone();
    change(&mut harmed);
    for content in [piped("zstd -q", &harmed), harmed] {
        let folder = SAMPLE.folder();
        folder.write(&segment.name, content);
        let problem = Problem { kind, file: &segment.name, span: span.clone() };
        analyze(folder.path()).expect_incomplete(&stats, &[problem]);
    }
}

fn without(indexes: Range<usize>) -> (Folder, Problem<'static>) {
    let (folder, gone) = (SAMPLE.folder(), &SAMPLE.segments[indexes]);
    gone.iter().for_each(|segment| folder.remove(&segment.name));
    let span = gone[0].span.start..gone[gone.len() - 1].span.end;
    (folder, Problem { kind: "missing_segment", file: &gone[0].name, span })
}

#[test]
fn missing_segments() {
    for indexes in [2..3, 1..4] {
        let (folder, gap) = without(indexes);
        let stats = SAMPLE.stats_around(std::slice::from_ref(&gap.span));
        analyze(folder.path()).expect_incomplete(&stats, &[gap]);
    }
}

#[test]
fn a_dangling_link() {
    let (folder, gap) = without(2..3);
    std::os::unix::fs::symlink("nowhere", folder.join(gap.file)).unwrap();
    let stats = SAMPLE.stats_around(std::slice::from_ref(&gap.span));
    analyze(folder.path()).expect_incomplete(&stats, &[gap]);
}

#[test]
fn an_empty_segment() {
    harm(2, 0..SEGMENT, "short_segment", Vec::clear);
}

#[test]
fn a_zeroed_segment() {
    harm(2, 0..SEGMENT, "zeroed", |bytes| bytes.fill(0));
}

#[test]
fn a_stale_segment() {
    harm(2, 0..SEGMENT, "stale_page", |bytes| bytes.clone_from(&SAMPLE.segments[0].bytes));
}

#[test]
fn a_cut_segment() {
    harm(2, 40 * PAGE..SEGMENT, "short_segment", |bytes| bytes.truncate(40 * PAGE));
    harm(2, 500_001..SEGMENT, "short_segment", |bytes| bytes.truncate(500_001));
}

#[test]
fn a_segment_that_is_not_wal() {
    for index in [0, 2] {
        harm(index, 0..SEGMENT, "bad_page", |bytes| *bytes = b"not WAL\n".repeat(SEGMENT / 8));
    }
}

#[test]
fn a_zeroed_page() {
    for page in [0, 50, 127] {
        let bytes = page * PAGE..(page + 1) * PAGE;
        harm(2, bytes.clone(), "zeroed", |segment| segment[bytes.clone()].fill(0));
    }
}

#[test]
fn a_bad_checksum_costs_one_record() {
    let segment = &SAMPLE.segments[2];
    let record = SAMPLE.within(segment.at(30 * PAGE)..segment.at(31 * PAGE)).nth(1).unwrap();
    let last = record.span.end.since(segment.span.start) as usize - 1;
    harm(2, last..last + 1, "bad_checksum", |bytes| bytes[last] ^= 1);
}

#[test]
fn many_bad_records_in_one_page() {
    let page = |lsn: Lsn| lsn.0 / PAGE as u64;
    let pages = SAMPLE.records.chunk_by(|a, b| page(a.span.start) == page(b.span.end));
    let crowded = pages.max_by_key(|records| records.len()).unwrap();
    let bad: Vec<_> = crowded.iter().step_by(2).map(|record| record.span.clone()).collect();
    assert!(bad.len() > 30);
    let folder = SAMPLE.folder_of(|_, segment| {
        let mut bytes = segment.bytes.clone();
        for span in bad.iter().filter(|span| segment.span.contains(&span.start)) {
            bytes[span.end.since(segment.span.start) as usize - 1] ^= 1;
        }
        (segment.name.clone(), bytes)
    });
    let problem =
        |span: &Range<Lsn>| Problem { kind: "bad_checksum", file: "", span: span.clone() };
    let problems: Vec<_> = bad.iter().map(problem).collect();
    analyze(folder.path()).expect_incomplete(&SAMPLE.stats_around(&bad), &problems);

    let after = bad.last().unwrap().end;
    analyze(folder.path())
        .arg(format!("--from={after}"))
        .expect_complete(&SAMPLE.stats_within(after..Lsn::MAX));
}

#[test]
fn a_short_last_segment_must_be_named_partial() {
    let (segment, kept) = (&SAMPLE.segments[3], 300_000);
    let (folder, _) = without(3..SAMPLE.segments.len());
    let stats = SAMPLE.stats_within(SAMPLE.segments[0].span.start..segment.at(kept));
    folder.write(&segment.name, &segment.bytes[..kept]);
    let span = segment.at(kept)..segment.span.end;
    let problem = Problem { kind: "short_segment", file: &segment.name, span };
    analyze(folder.path()).expect_incomplete(&stats, &[problem]);

    folder.shell(&format!("mv {0} {0}.partial", segment.name));
    analyze(folder.path()).expect_complete(&stats);
}

#[test]
fn a_zeroed_tail_is_the_end_unless_wal_follows() {
    let (segment, kept) = (&SAMPLE.segments[3], 60 * PAGE);
    harm(3, kept..SEGMENT, "zeroed", |bytes| bytes[kept..].fill(0));

    let (folder, _) = without(3..SAMPLE.segments.len());
    folder.write(&segment.name, [&segment.bytes[..kept], &vec![0; SEGMENT - kept]].concat());
    let stats = SAMPLE.stats_within(SAMPLE.segments[0].span.start..segment.at(kept));
    analyze(folder.path()).expect_complete(&stats);
}

#[test]
fn every_problem_is_listed_whatever_the_thread_count() {
    let (folder, _) = without(1..2);
    let [missing, zeroed, cut] = [1, 3, 4].map(|index| &SAMPLE.segments[index]);
    let mut bytes = zeroed.bytes.clone();
    bytes[64 * PAGE..66 * PAGE].fill(0);
    folder.write(&zeroed.name, bytes);
    folder.write(&cut.name, &cut.bytes[..100 * PAGE]);
    let problems = [
        Problem { kind: "missing_segment", file: &missing.name, span: missing.span.clone() },
        Problem {
            kind: "zeroed",
            file: &zeroed.name,
            span: zeroed.at(64 * PAGE)..zeroed.at(66 * PAGE),
        },
        Problem { kind: "short_segment", file: &cut.name, span: cut.at(100 * PAGE)..cut.span.end },
    ];
    let stats = SAMPLE.stats_around(&problems.each_ref().map(|problem| problem.span.clone()));
    for jobs in ["--jobs=1", "--jobs=5"] {
        analyze(folder.path()).arg(jobs).expect_incomplete(&stats, &problems);
    }
}

#[test]
fn damage_outside_the_window_does_not_matter() {
    let (folder, gap) = without(1..2);
    let stats = SAMPLE.stats_within(gap.span.end..SAMPLE.last().span.end);
    analyze(folder.path()).args(["--from", &SAMPLE.segments[2].name]).expect_complete(&stats);
}

#[test]
fn a_last_segment_that_is_not_wal() {
    let (folder, last) = (SAMPLE.folder(), SAMPLE.last());
    folder.write(&last.name, vec![b'x'; SEGMENT]);
    let stats = SAMPLE.stats_around(std::slice::from_ref(&last.span));
    let problem = Problem { kind: "bad_page", file: &last.name, span: last.span.clone() };
    analyze(folder.path()).expect_incomplete(&stats, &[problem]);
}

#[test]
fn a_damaged_length_on_the_last_written_page() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    db.sql("select pg_switch_wal()");
    let wal = db.capture(|| db.sql(&"select pg_current_xact_id();\n".repeat(20)));
    let (records, segment) = (wal.records(&[]), &wal.segments()[0]);
    let sound = std::fs::read(segment).unwrap();
    for damaged in [&records[1], &records[records.len() - 1]] {
        let mut bytes = sound.clone();
        bytes[damaged.lsn.0 as usize % SEGMENT + 1] |= 0x40;
        std::fs::write(segment, bytes).unwrap();
        let outcome = waltax(["stats", "--format=json"]).args(wal.args()).run();
        assert_eq!(outcome.code, Some(3), "{}", damaged.lsn);
        assert_eq!(outcome.json()["totals"]["records"], records.len() - 1);
    }
}
