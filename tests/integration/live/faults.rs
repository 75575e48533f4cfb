//! WAL that is recycled, and connections that are lost.

use std::io::{BufRead, BufReader};

use super::{ROUTES, around_psql, finish, interrupt, prepare, server, spawn, start_watching, via};
use crate::support::{Cluster, Stats, installed, newest, wait_until};

const FILL: &str = "insert into t select i, repeat('x', 500) from generate_series(1, 30000) i";

fn forgetful(major: u32) -> Cluster {
    prepare(Cluster::builder(major).set("wal_keep_size", "0"))
}

#[test]
fn a_recycled_start_gives_exit_3_with_the_rest() {
    for major in installed([15, 18]) {
        let db = forgetful(major);
        let from = db.lsn();
        db.sql(&format!("{FILL}; checkpoint; delete from t where id = 1"));
        for route in ROUTES {
            let outcome =
                via(route, "analyze", &db).args([&format!("--from={from}"), "--format=json"]).run();
            let report = outcome.json();
            assert_eq!(
                (outcome.code, &report["coverage"]["problems"][0]["kind"]),
                (Some(3), &"missing_segment".into())
            );
            assert_eq!(Stats::of(&report).get("Heap/DELETE").records, 1, "{major} {route}");
            // Recycled files lie in pg_wal under future names, and must not count.
            assert_eq!(via(route, "stats", &db).json()["coverage"]["complete"], true);
        }
    }
}

/// A reader that stops taking `records`' output holds the scan still while `fault` happens.
fn fault_in_mid_read(route: &str, fault: impl Fn(&Cluster)) -> (Option<i32>, usize, String) {
    let db = forgetful(newest());
    let from = db.lsn();
    db.sql(FILL);
    let mut child = spawn(via(route, "records", &db).args([&format!("--from={from}"), "--jobs=1"]));
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.nth(10).unwrap().unwrap();
    fault(&db);
    let printed = lines.count();
    let outcome = finish(child);
    (outcome.code, printed, outcome.stderr)
}

#[test]
fn wal_recycled_in_mid_read_gives_exit_3_with_what_was_read() {
    for route in ROUTES {
        let (code, printed, stderr) = fault_in_mid_read(route, |db| drop(db.sql("checkpoint")));
        assert!(
            code == Some(3) && (100..60_000).contains(&printed),
            "{route}: {code:?} {printed} {stderr}"
        );
        assert!(stderr.contains("recycled"), "{stderr}");
    }
}

#[test]
fn a_connection_lost_in_mid_read_gives_exit_3_with_what_was_read() {
    for route in ROUTES {
        let (code, printed, stderr) = fault_in_mid_read(route, Cluster::crash);
        assert!(
            code == Some(3) && (100..60_000).contains(&printed),
            "{route}: {code:?} {printed} {stderr}"
        );
    }
}

#[test]
fn a_watched_window_survives_a_restart_and_admits_a_server_that_stays_away() {
    let db = server(newest());
    for (id, route) in (1..).zip(ROUTES) {
        let watcher = start_watching(via(route, "analyze", &db));
        db.restart();
        db.sql(&format!("insert into t values ({id})"));
        let outcome = interrupt(watcher);
        assert_eq!((outcome.code, &outcome.json()["totals"]["commits"]), (Some(0), &1.into()));

        let watcher = start_watching(via(route, "analyze", &db));
        db.stop();
        let outcome = interrupt(watcher);
        assert_eq!(
            (outcome.code, &outcome.json()["coverage"]["complete"]),
            (Some(3), &false.into())
        );
        db.start_server();
    }
}

#[test]
fn a_checkpoint_inside_a_watched_window_loses_nothing() {
    for route in ROUTES {
        let db = forgetful(newest());
        let rows = |report| {
            Stats::of(&report).get("Heap/INSERT").records
                + Stats::of(&report).get("Heap/INSERT+INIT").records
        };
        let fill = "insert into t select i, repeat('x', 500) from generate_series(1, 4000) i";
        let copied = around_psql(
            via(route, "analyze", &db),
            &db,
            &[fill, "select from pg_sleep(2)", "checkpoint"],
        );
        assert_eq!(rows(copied), 4000, "{route}");
        assert!(!db.wal_dir().join("000000010000000000000001").exists());

        db.sql("truncate t");
        let held = around_psql(
            via(route, "analyze", &db).arg("--hold-wal"),
            &db,
            &[fill, "checkpoint", "checkpoint"],
        );
        assert_eq!(rows(held), 4000, "{route}");
        wait_until("the slot is gone", || {
            db.number("select count(*) from pg_replication_slots") == 0
        });
    }
}

#[test]
fn dropping_the_connected_database_is_told_its_remedy() {
    let db = server(newest());
    db.sql("create database doomed");
    let command = via("files", "stats", &db).args(["-d", "doomed", "--"]);
    let psql = command.arg(db.postgres.bin.join("psql"));
    let outcome = psql.args(["-Xqc", "drop database doomed with (force)"]).run();
    let told = outcome.stdout.replace('\n', " ");
    assert!(outcome.code == Some(3) && told.contains("give -d one that stays"), "{outcome:#?}");
}
