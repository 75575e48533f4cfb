//! Which WAL each kind of window holds, and that looking writes none.

use super::{
    ROUTES, around_psql, assert_refused, interrupt, majors, prepare, server, start_watching, via,
};
use crate::support::{Cluster, Stats, newest, waltax};

#[test]
fn an_idle_server_gives_an_empty_window_and_is_not_written_to() {
    for major in majors() {
        // No background process writes WAL at this level.
        let db = prepare(
            Cluster::builder(major).set("wal_level", "minimal").set("max_wal_senders", "0"),
        );
        // The first look at the catalogs may prune them.
        via("files", "stats", &db).arg("--duration=1ms").json();
        let past = db.lsn();
        // After a switch, the insert position lies past a page header that no flush reaches.
        db.sql("select pg_switch_wal()");
        let (idle, flushed) = (db.lsn(), db.sql("select pg_current_wal_flush_lsn()"));
        for route in ROUTES {
            let windows = [
                vec!["--duration=50ms".to_owned()],
                vec![format!("--from={idle}")],
                vec![format!("--from={flushed}")],
                vec![format!("--from={past}"), format!("--to={past}")],
                vec!["-c".to_owned(), "select 1".to_owned()],
            ];
            for window in windows {
                let report = via(route, "analyze", &db).args(&window).json();
                assert_eq!(report["totals"]["records"], 0, "{major} {route} {window:?}");
            }
            let text = via(route, "analyze", &db).args(["--", "true"]).text();
            assert!(text.to_lowercase().contains("no wal written"), "{text}");
            assert!(via(route, "stats", &db).json()["totals"]["records"].as_u64() > Some(10));
        }
        assert_eq!(db.lsn(), idle, "{major}");
    }
}

#[test]
fn positions_at_the_edges_of_the_wal_are_no_error() {
    for major in majors() {
        let db = prepare(
            Cluster::builder(major).set("wal_level", "minimal").set("max_wal_senders", "0"),
        );
        via("files", "stats", &db).json();
        let start = db.lsn();
        db.sql("insert into t values (1)");
        let (end, switched) = (db.lsn(), db.sql("select pg_switch_wal()"));
        db.sql("insert into t values (2)");
        let last = db.lsn();
        let in_padding =
            via("walinspect", "stats", &db).arg(format!("--from={}", end + 16384)).json();
        assert_eq!(in_padding["totals"]["commits"], 1, "{major}");
        for route in ROUTES {
            let types =
                |window: &[String]| Stats::of(&via(route, "analyze", &db).args(window).json());
            let commits = |window: &[String]| types(window).get("Transaction/COMMIT").records;
            assert_eq!(
                commits(&[format!("--from={start}"), "--to=FF/0".into()]),
                2,
                "{major} {route}"
            );
            // Right after a switch, and inside the last record.
            assert_eq!(commits(&[format!("--from={switched}")]), 1, "{major} {route}");
            assert_eq!(
                commits(&[format!("--from={}", waltax::wal::Lsn(last.0 - 16))]),
                0,
                "{major} {route}"
            );
            let switch = types(&[format!("--from={end}"), format!("--to={switched}")]);
            assert_eq!(
                (switch.get("XLOG/SWITCH").records, switch.get("Transaction/COMMIT").records),
                (1, 0),
                "{major} {route}"
            );
            assert_refused(
                &via(route, "stats", &db).arg("--from=FF/0").run(),
                "has not been written yet",
            );
        }
    }
}

#[test]
fn asynchronous_commits_are_waited_for() {
    for major in majors() {
        let db = prepare(Cluster::builder(major).set("synchronous_commit", "off"));
        for (id, route) in (1..).zip(ROUTES) {
            let watcher = start_watching(via(route, "analyze", &db));
            db.sql(&format!("insert into t values ({id})"));
            let outcome = interrupt(watcher);
            assert_eq!(
                (outcome.code, &outcome.json()["totals"]["commits"]),
                (Some(0), &1.into()),
                "{major} {route}"
            );

            let from = format!("--from={}", db.lsn());
            db.sql(&format!("delete from t where id = {id}"));
            assert_eq!(
                via(route, "stats", &db).arg(from).json()["totals"]["commits"],
                1,
                "{major} {route}"
            );
        }
        assert_eq!(
            Stats::of(&via("files", "analyze", &db).json()).get("LogicalMessage/MESSAGE").records,
            0
        );
    }
}

#[test]
fn a_flush_marker_is_written_only_when_needed_and_is_not_counted() {
    let db = prepare(
        Cluster::builder(newest())
            .set("wal_writer_delay", "10s")
            .set("wal_level", "minimal")
            .set("max_wal_senders", "0"),
    );
    db.sql("create role ann login in role pg_read_server_files; grant all on t to ann");
    let from = db.lsn();
    let as_ann = || via("walinspect", "analyze", &db).args(["-U", "ann"]);
    assert_eq!(as_ann().args(["-c", "insert into t values (1)"]).json()["totals"]["commits"], 1);
    assert_eq!(db.wal_since(from).stats().get("LogicalMessage/MESSAGE").records, 0);

    // Nothing wakes the WAL writer for a transaction that is still open.
    let from = db.lsn();
    let done = db.dir().join("done").display().to_string();
    let script = format!(
        "(echo 'begin; insert into t values (2);'; echo '\\! touch \"{done}\"'; sleep 3) | '{}' -Xq >/dev/null 2>&1 &
         until [ -e \"{done}\" ]; do sleep 0.05; done",
        db.postgres.bin.join("psql").display()
    );

    let report: serde_json::Value =
        serde_json::from_str(&as_ann().args(["--format=json", "--", "sh", "-c", &script]).text())
            .unwrap();
    let types = Stats::of(&report);
    assert_eq!(
        (types.get("Heap/INSERT").records, types.get("LogicalMessage/MESSAGE").records),
        (1, 0)
    );
    assert_eq!(report["totals"]["commits"], 0);
    assert_eq!(db.wal_since(from).stats().get("LogicalMessage/MESSAGE").records, 1);
}

#[test]
fn a_command_keeps_its_environment_and_its_status_is_reported() {
    let db = server(newest());
    let host = db.dir().to_str().unwrap();
    let wrap = |script| {
        let connection = ["-h", host, "-d", "postgres", "-U", "postgres"];
        waltax(["stats", "--format=json"])
            .args(connection)
            .env("MINE", "kept")
            .args(["--", "sh", "-c", script])
            .run()
    };
    let outcome = wrap("echo \"<$MINE><$PGHOST>\"");
    assert_eq!((outcome.code, &outcome.json()["totals"]["commits"]), (Some(0), &0.into()));
    assert!(outcome.stderr.contains("<kept><>"), "{outcome:#?}");
    assert_refused(&wrap("exit 7"), "exit status: 7");
    assert_refused(
        &waltax(["stats", "--", "/no/such/program"]).on(&db).run(),
        "cannot run /no/such/program",
    );

    let report = around_psql(
        via("files", "analyze", &db),
        &db,
        &["insert into t values (1)", "delete from t"],
    );
    assert_eq!(report["totals"]["commits"], 2);
}

#[test]
fn with_no_window_the_last_256_mb_are_read() {
    let db = Cluster::builder(newest()).set("wal_init_zero", "off").start();
    db.sql("create extension pg_walinspect; create table t (id int)");
    db.sql(&"insert into t values (1); select pg_switch_wal();".repeat(18));
    db.sql("insert into t values (1)");
    for route in ROUTES {
        // The current segment, and the 15 whole ones that fit before it.
        assert_eq!(via(route, "stats", &db).json()["totals"]["commits"], 16, "{route}");
    }
}

#[test]
fn times_are_found_on_the_server() {
    let db = server(newest());
    let now = || db.sql("select to_json(clock_timestamp()) #>> '{}'");
    db.sql("insert into t select generate_series(1, 20000)");
    let from = now();
    db.sql("delete from t where id = 1; delete from t where id = 2");
    let to = now();
    db.sql("delete from t where id = 3");
    for route in ROUTES {
        assert_eq!(
            via(route, "stats", &db).args(["--from", &from, "--to", &to]).json()["totals"]["commits"],
            2
        );
        let recent = via(route, "analyze", &db).arg("--last=1h").json();
        assert!(recent["totals"]["commits"].as_u64() >= Some(4));
    }
}

#[test]
fn windows_that_contradict_each_other_are_refused() {
    let db = server(newest());
    for arguments in [
        ["--duration=1s", "--last=1s"],
        ["-cselect 1", "--duration=1s"],
        ["--rollback", "--last=1s"],
    ] {
        assert_refused(&waltax(["stats"]).on(&db).args(arguments).run(), "--");
    }
    assert_refused(&waltax(["stats", "--duration=1s"]).arg(db.wal_dir()).run(), "--duration");
}

#[test]
fn slips_on_the_command_line_are_told_their_remedy() {
    let db = server(newest());
    let slips: [(&[&str], &str); 7] = [
        (&["shop"], "put -d before"),
        (&["-d", "postgres", "make", "test"], "-- before a command"),
        (&["--", "psql password=hunter2"], "cannot run psql with its arguments in one word"),
        (&["--from=2999-01-01"], "the server's clock says"),
        (&["--timeline=1"], "--restore-command"),
        (&["--hold-wal"], "add --duration"),
        (&["--demo", "--via=files"], "--via"),
    ];
    for (arguments, remedy) in slips {
        let outcome = waltax(["stats"]).on(&db).args(arguments).run();
        assert_refused(&outcome, remedy);
        assert!(!outcome.stderr.contains("hunter2"));
    }
}
