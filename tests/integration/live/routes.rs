//! Both routes against pg_waldump and the offline reader, and what each needs from the role.

use super::{
    ROUTES, assert_refused, between, interrupt, majors, prepare, server, start_watching, via,
};
use crate::support::{Cluster, Counts, Run, Stats, installed, newest, wait_until, waltax};

/// Records of every size, one of them longer than any range that is asked for, with switches between.
const WORKLOAD: &str = "
    insert into t select i, repeat('x', i % 300) from generate_series(1, 6000) i;
    checkpoint;
    update t set note = 'y' where id % 7 = 0;
    select count(*) from pg_switch_wal();
    begin; select from t where id = 1 for update; commit;
    begin; savepoint a; delete from t where id = 2; rollback to a; delete from t where id = 3; commit;
    select count(*) from pg_logical_emit_message(true, 'long', repeat('z', 2500000));
    insert into t values (0)";

#[test]
fn both_routes_count_as_pg_waldump_and_the_offline_reader_do() {
    for major in majors() {
        let db = server(major);
        let wal = db.capture(|| db.sql(WORKLOAD));
        db.configure("work_mem", "64kB");
        db.set("temp_file_limit", "0");
        let range = wal.range.clone().unwrap();
        let offline = waltax(["analyze"]).args(wal.args()).json();
        assert_eq!(offline["transactions"]["lock_only"], 1);
        for route in ROUTES {
            let report = via(route, "analyze", &db).args(between(&range)).json();
            assert_eq!(Stats::of(&report), wal.stats(), "{major} {route}");
            assert_eq!(report["transactions"], offline["transactions"], "{major} {route}");
            assert_eq!(report["coverage"]["span"], offline["coverage"]["span"], "{major} {route}");
            assert_eq!(report["server"]["route"], route);

            // Both ends fall inside records.
            let ragged = range.start + 100_003..range.start + 900_005;
            let report = via(route, "stats", &db).args(between(&ragged)).json();
            assert_eq!(
                Counts::of(&report["totals"]),
                wal.stats_between(ragged).total(),
                "{major} {route}"
            );
        }
    }
}

#[test]
fn a_sample_of_images_predicts_compression_as_the_files_do() {
    for major in installed([16, 18]) {
        let db = server(major);
        db.sql("insert into t select i, md5(i::text) from generate_series(1, 60000) i; checkpoint");
        let wal = db.capture(|| db.sql("delete from t where id % 40 = 0"));
        let lz4 = |report: serde_json::Value| {
            let scenarios = report["scenarios"].as_array().unwrap();
            let found = scenarios.iter().find(|it| it["settings"]["wal_compression"] == "lz4");
            ["bytes", "low", "high"].map(|field| found.unwrap()[field].as_f64().unwrap())
        };
        let [exact, ..] =
            lz4(waltax(["whatif", "--set=wal_compression=lz4"]).args(wal.args()).json());
        let past = via("walinspect", "analyze", &db).args(between(wal.range.as_ref().unwrap()));
        let [_, low, high] = lz4(past.json());
        assert!(low < exact && exact < high && high < 1.1 * low, "{major}: {low} {exact} {high}");

        db.sql("checkpoint");
        let delete = ["-c", "delete from t where id % 40 = 1"];
        let [_, low, high] = lz4(via("walinspect", "analyze", &db).args(delete).json());
        assert!(high < 1.1 * low, "{major}, watched: {low} {high}");
    }
}

#[test]
fn thirteen_and_fourteen_are_read_through_files() {
    for major in installed([13, 14]) {
        let db = Cluster::builder(major).segment_mb(1).start();
        db.sql("create table t (id int primary key, note text)");
        let wal = db.capture(|| db.sql(WORKLOAD));
        let report = waltax(["analyze"]).on(&db).args(between(wal.range.as_ref().unwrap())).json();
        assert_eq!(Stats::of(&report), wal.stats());
        assert_refused(&via("walinspect", "stats", &db).run(), "pg_walinspect needs PostgreSQL 15");
        let watched = waltax(["analyze", "-c", "delete from t where id = 9"]).on(&db).json();
        assert_eq!(Stats::of(&watched).get("Heap/DELETE").records, 1);
        assert!(watched["server"]["checkpoints_timed"].is_u64());
    }
}

#[test]
fn a_standby_is_read_up_to_its_replay_and_across_its_promotion() {
    for major in majors() {
        let primary = prepare(Cluster::builder(major).set("wal_retrieve_retry_interval", "20ms"));
        let standby = primary.standby();
        let before =
            primary.capture(|| primary.sql("insert into t select generate_series(1, 9000)"));
        standby.catch_up(&primary);
        let range = before.range.clone().unwrap();

        // What it has received but not replayed is not shown.
        standby.sql("select pg_wal_replay_pause()");
        wait_until("replay pauses", || {
            standby.sql("select pg_get_wal_replay_pause_state()") == "paused"
        });
        let paused = primary.capture(|| primary.sql("delete from t where id < 50"));
        primary.sql("update t set note = 'in the segment of the fork' where id = 99");
        for route in ROUTES {
            let report = via(route, "analyze", &standby).args(between(&range)).json();
            assert_eq!(Stats::of(&report), before.stats(), "{major} {route}");
            assert_eq!(report["server"]["standby"], true);
            let open_ended =
                via(route, "analyze", &standby).arg(format!("--from={}", range.start)).json();
            assert_eq!(Stats::of(&open_ended).get("Heap/DELETE").records, 0, "{major} {route}");
        }
        assert_eq!(paused.stats().get("Heap/DELETE").records, 49);
        standby.sql("select pg_wal_replay_resume()");
        standby.catch_up(&primary);

        // pg_waldump reads one timeline at a time, so its counts are added up at the fork.
        let fork = standby.sql("select pg_last_wal_replay_lsn()").parse().unwrap();
        let follower = standby.standby();
        primary.crash();
        standby.promote();
        standby.sql("insert into t select generate_series(10001, 19000)");
        let end = standby.lsn();
        standby.sql("select pg_switch_wal()");
        follower.catch_up(&standby);
        let dump = |timeline: u32, range: std::ops::Range<waltax::wal::Lsn>| {
            let mut command = standby.postgres.command("pg_waldump");
            command.arg("--path").arg(standby.wal_dir()).arg("--stats=record");
            command.args([
                format!("-t{timeline}"),
                format!("-s{}", range.start),
                format!("-e{}", range.end),
            ]);
            Stats::parse(&command.ok()).total()
        };
        let expected: Counts = [dump(1, range.start..fork), dump(2, fork..end)].into_iter().sum();
        for (route, db) in ROUTES.iter().flat_map(|route| [(route, &standby), (route, &follower)]) {
            let report = via(route, "stats", db).args(between(&(range.start..end))).json();
            assert_eq!(Counts::of(&report["totals"]), expected, "{major} {route}");
        }
    }
}

#[test]
fn a_standby_can_be_watched() {
    let primary = server(newest());
    let standby = primary.standby();
    standby.catch_up(&primary);
    for (id, route) in (1..).zip(ROUTES) {
        let watcher = start_watching(via(route, "analyze", &standby));
        primary.sql(&format!("insert into t values ({id})"));
        standby.catch_up(&primary);
        let report = interrupt(watcher).json();
        assert_eq!(report["totals"]["commits"], 1, "{route}");
        assert!(
            report["relations"].as_array().unwrap().iter().any(|row| row["name"] == "public.t")
        );
        assert_eq!(
            via(route, "stats", &standby).args(["-c", "table t"]).json()["totals"]["commits"],
            0
        );
    }
}

#[test]
fn the_printed_statements_are_all_that_a_plain_role_needs() {
    for major in majors() {
        let db = Cluster::builder(major).segment_mb(1).start();
        db.sql(r#"create role "Ann ""A""" login; create role bob login; create table t (id int)"#);
        let wal = db.capture(|| db.sql("insert into t select generate_series(1, 30000)"));
        for (route, role) in ROUTES.into_iter().zip(["bob", r#"Ann "A""#]) {
            let refusal = via(route, "stats", &db).args(["-U", role]).run();
            assert_refused(&refusal, "An administrator");
            let statements: Vec<_> =
                refusal.stderr.lines().filter(|line| line.starts_with("    ")).collect();
            assert_eq!(
                db.number("select count(*) from pg_extension where extname = 'pg_walinspect'"),
                0
            );
            db.sql(&statements.join("\n"));

            let auto = || waltax(["analyze", "-U", role]).on(&db);
            let report = auto().args(between(wal.range.as_ref().unwrap())).json();
            assert_eq!(
                (Stats::of(&report), &report["server"]["route"]),
                (wal.stats(), &route.into())
            );
            // With no right to list pg_wal, its oldest segment is found by search.
            let listed = waltax(["stats"]).on(&db).json();
            assert_eq!(
                auto().json()["coverage"]["start_lsn"],
                listed["coverage"]["start_lsn"],
                "{major} {route}"
            );
            assert_eq!(auto().args(["-c", "select 1"]).json()["totals"]["commits"], 0);
        }
    }
}

#[test]
fn pg_walinspect_may_live_in_any_schema_and_needs_one_connection() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    db.sql(
        r#"create schema "My tools"; create extension pg_walinspect schema "My tools";
           create role ann login connection limit 1 in role pg_read_server_files;
           grant usage on schema "My tools" to ann; revoke connect on database template1 from public"#,
    );
    let wal = db.capture(|| db.sql("create table t as select generate_series(1, 50000)"));
    let report =
        waltax(["analyze", "-U", "ann"]).on(&db).args(between(wal.range.as_ref().unwrap())).json();
    assert_eq!(
        (Stats::of(&report), &report["server"]["route"]),
        (wal.stats(), &"walinspect".into())
    );
    assert!(!db.log().contains("too many connections"));
}
