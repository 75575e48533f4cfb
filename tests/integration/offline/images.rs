//! Why each image is there, and the checkpoints and settings that decide it.

use serde_json::Value;
use waltax::wal::Lsn;

use super::{newest, number, oldest_and_newest, report, row, rows, small_cluster};
use crate::support::{Cluster, Counts, Wal, installed, word_after};

const TABLE: &str = "create table t (id int, n int) with (fillfactor = 50);
                     insert into t select generate_series(1, 3000), 0;";

/// The causes that have any images, with their bytes.
fn causes(wal: &Wal) -> Vec<(String, u64)> {
    let report = report("analyze", wal);
    let bytes = |row: &Value| (row["name"].as_str().unwrap().to_owned(), number(&row["fpi_bytes"]));
    let mut found: Vec<_> =
        rows(&report["image_causes"]).iter().map(bytes).filter(|row| row.1 > 0).collect();
    found.sort();
    found
}

#[test]
fn first_touches_hints_and_forced_images_are_told_apart() {
    for major in oldest_and_newest() {
        let db = Cluster::builder(major).segment_mb(1).checksums(true).start();
        db.sql(&format!("{TABLE} checkpoint"));
        let read = db.capture(|| db.sql("select count(*) from t"));
        assert_eq!(causes(&read), [("hint".into(), read.stats().total().fpi_bytes)]);

        let wal = db.capture(|| {
            db.sql("checkpoint; update t set n = 1 where id % 100 = 0; create index on t (id)")
        });
        let stats = wal.stats();
        let [forced, hint] =
            ["XLOG/FPI", "XLOG/FPI_FOR_HINT"].map(|name| stats.get(name).fpi_bytes);
        let first_touch = stats.total().fpi_bytes - forced - hint;
        let mut expected = vec![
            ("first_touch".into(), first_touch),
            ("forced".into(), forced),
            ("hint".into(), hint),
        ];
        expected.retain(|cause| cause.1 > 0);
        assert!(first_touch > 0 && forced > 0);
        assert_eq!(causes(&wal), expected);
    }
}

/// With full_page_writes off and no hint logging, the server itself shows which images are forced.
#[test]
fn every_image_that_survives_full_page_writes_off_counts_as_forced() {
    let db = Cluster::builder(newest())
        .segment_mb(1)
        .checksums(false)
        .set("full_page_writes", "off")
        .start();
    let wal = db.capture(|| {
        db.sql(
            "create extension bloom;
             create table t (id int, tags int[]);
             create index on t using gin (tags) with (fastupdate = off);
             create index on t using hash (id);
             create index on t using bloom (id);
             insert into t select i, array[i] from generate_series(1, 5000) i;
             delete from t; vacuum t",
        )
    });
    let stats = wal.stats();
    for name in ["Gin/SPLIT", "Gin/VACUUM_PAGE", "Hash/SPLIT_PAGE", "Generic/Generic"] {
        assert!(stats.get(name).fpi_bytes > 0, "{name}");
    }
    assert_eq!(causes(&wal), [("forced".into(), stats.total().fpi_bytes)]);
}

#[test]
fn images_taken_for_a_backup_are_its_own_and_no_setting_removes_them() {
    for major in oldest_and_newest() {
        let db = Cluster::builder(major)
            .segment_mb(1)
            .checksums(false)
            .set("full_page_writes", "off")
            .start();
        db.sql(&format!("{TABLE} vacuum"));
        let [start, stop] = match major {
            15.. => ["pg_backup_start('b', true)", "pg_backup_stop(false)"],
            _ => ["pg_start_backup('b', true, false)", "pg_stop_backup(false, false)"],
        };
        let update = "update t set n = n + 1 where id % 100 = 0";
        let wal = db.capture(|| {
            db.sql(&format!("select {start}; {update}; select {stop}; checkpoint; {update}"))
        });
        let total = wal.stats().total();
        assert_eq!(causes(&wal), [("backup".into(), total.fpi_bytes)]);
        assert_eq!(
            row(&report("analyze", &wal)["scenarios"], "name", "fpw_off")["bytes"],
            total.bytes
        );
    }
}

#[test]
fn consistency_checking_images_are_those_that_replay_does_not_apply() {
    for major in oldest_and_newest() {
        let db = Cluster::builder(major).segment_mb(1).checksums(false).start();
        db.sql(&format!("{TABLE} vacuum; checkpoint"));
        let wal = db.capture(|| {
            db.sql("set wal_consistency_checking = 'all'; update t set n = 1 where id % 30 = 0")
        });
        let blocks: Vec<_> =
            wal.records(&[]).into_iter().flat_map(|record| record.blocks).collect();
        let bytes = |applied| {
            blocks.iter().filter(|b| b.applied == applied).map(|b| b.fpi_bytes).sum::<u64>()
        };
        assert_eq!(
            causes(&wal),
            [("consistency".into(), bytes(false)), ("first_touch".into(), bytes(true))]
        );
    }
}

/// Before 17 nothing marks a redo point until its checkpoint ends, so work goes on in between.
#[test]
fn each_checkpoint_cycle_runs_from_redo_point_to_redo_point() {
    for major in installed([13, 16, 18]) {
        let db = small_cluster(major);
        db.pgbench("-i -q -s 1");
        db.sql("checkpoint");
        let wal = db.capture(|| {
            db.set("max_wal_size", "2MB");
            db.pgbench("-n -t 500 --random-seed=1");
            db.sql("checkpoint");
            db.set("max_wal_size", "1GB");
            db.pgbench("-n -t 20 --random-seed=2")
        });
        let checkpoints = wal
            .records(&["--rmgr=XLOG"])
            .into_iter()
            .filter(|r| r.name == "XLOG/CHECKPOINT_ONLINE");
        let redo: Vec<Lsn> = checkpoints
            .map(|r| word_after(&r.description, "redo").unwrap().parse().unwrap())
            .collect();
        assert!(redo.len() >= 2);

        let range = wal.range.clone().unwrap();
        let bounds = [&[range.start], &redo[..], &[range.end]].concat();
        let expected: Vec<_> =
            bounds.windows(2).map(|pair| wal.stats_between(pair[0]..pair[1]).total()).collect();
        let cycles = report("analyze", &wal)["checkpoints"].take();
        assert_eq!(
            rows(&cycles).iter().map(Counts::of).collect::<Vec<_>>(),
            expected,
            "on {major}"
        );
        for (cycle, redo) in rows(&cycles)[1..].iter().zip(&redo) {
            assert_eq!(cycle["redo_lsn"], redo.to_string());
        }
        let groups = report("stats --by checkpoint", &wal)["groups"].take();
        assert_eq!(
            rows(&groups).iter().map(Counts::of).collect::<Vec<_>>(),
            expected,
            "on {major}"
        );
    }
}

#[test]
fn the_wave_of_images_dies_away_after_a_checkpoint() {
    let db = small_cluster(newest());
    db.sql(&format!("{TABLE} vacuum"));
    let wal = db.capture(|| {
        db.sql(&format!("checkpoint; {} checkpoint", "update t set n = n + 1;".repeat(5)))
    });
    let wave = report("analyze", &wal)["image_wave"].take();
    assert!(wave[0].as_f64().unwrap() > 0.2, "{wave}");
    assert_eq!(wave[9], 0.0);
}

#[test]
fn the_report_is_split_where_the_rules_change() {
    for major in oldest_and_newest() {
        let db = Cluster::builder(major).segment_mb(1).checksums(false).start();
        db.sql(TABLE);
        let work = || db.sql("checkpoint; update t set n = n + 1 where id % 100 = 0");
        let wal = db.capture(|| {
            work();
            db.set("full_page_writes", "off");
            work();
            db.configure("wal_level", "logical");
            db.restart();
            work()
        });
        let records = wal.records(&[]);
        let at = |name: &str| records.iter().find(|record| record.name == name).unwrap().lsn;
        let range = wal.range.clone().unwrap();
        let bounds = [range.start, at("XLOG/FPW_CHANGE"), at("XLOG/PARAMETER_CHANGE"), range.end];

        let periods = report("analyze", &wal)["rules"].take();
        let expected: Vec<_> =
            bounds.windows(2).map(|pair| wal.stats_between(pair[0]..pair[1]).total()).collect();
        assert_eq!(
            rows(&periods).iter().map(Counts::of).collect::<Vec<_>>(),
            expected,
            "on {major}"
        );
        assert_eq!(periods[0]["full_page_writes"], true);
        assert_eq!(periods[1]["full_page_writes"], false);
        assert_eq!(periods[2]["wal_level"], "logical");
    }
}
