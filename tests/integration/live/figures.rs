//! The server's own figures for a watched window.

use super::{around_psql, majors, prepare, via};
use crate::support::{Cluster, newest};

#[test]
fn counters_settings_and_statements_cover_the_window() {
    for major in majors() {
        let builder = Cluster::builder(major)
            .set("fsync", "on")
            .set("shared_preload_libraries", "pg_stat_statements");
        let db = prepare(builder.set("synchronous_commit", "remote_write"));
        db.sql("create extension pg_stat_statements; create index idle on t (note); create index busy on t (id, note)");
        db.sql("insert into t values (0, 'before'); set enable_seqscan = off; select * from t order by id, note; checkpoint");
        let inserts: Vec<_> = (1..=20)
            .map(|id| format!("insert /* hunter1 */ into t values ({id}, 'hunter2')"))
            .collect();
        let mut statements: Vec<&str> = inserts.iter().map(String::as_str).collect();
        statements.extend([
            "create role ann password 'hunter3'",
            "checkpoint",
            "select from pg_sleep(0.3)",
        ]);
        let report = around_psql(via("auto", "analyze", &db), &db, &statements);
        let server = &report["server"];

        // One client waits for each of its 21 commits, and the checkpoint adds a few flushes.
        let syncs = server["wal_syncs"].as_u64().unwrap();
        assert!((21..40).contains(&syncs), "{major}: {syncs}");
        assert_eq!(
            (&server["checkpoints_requested"], &server["checkpoints_timed"]),
            (&1.into(), &0.into()),
            "{major}"
        );
        assert!(server["page_writes"].as_u64() >= Some(4), "{major}");
        for setting in
            ["max_wal_size", "checkpoint_timeout", "synchronous_commit", "data_checksums"]
        {
            assert_eq!(server["settings"][setting], db.sql(&format!("show {setting}")));
        }
        assert_eq!(
            server["database_oid"],
            db.number("select oid from pg_database where datname = 'postgres'")
        );
        assert!(server["unused_indexes"].as_array().unwrap().contains(&db.locator("idle").into()));
        assert!(
            !server["unused_indexes"].as_array().unwrap().contains(&db.locator("t_pkey").into())
        );

        let listed = server["statements"].as_array().unwrap();
        let find = |command: &str| {
            listed.iter().find(|statement| statement["command"] == command).unwrap()
        };
        assert_eq!(find("INSERT")["query"], "insert into t values ($1, $2)");
        assert_eq!((&find("INSERT")["calls"], &find("INSERT")["rows"]), (&20.into(), &20.into()));
        assert!(
            find("CREATE")["query"].is_null() && find("CREATE")["wal_bytes"].as_u64() > Some(0)
        );
        assert!(!report.to_string().contains("hunter"));

        let text = via("auto", "analyze", &db).args(["-c", "delete from t where id = 1"]).text();
        assert!(
            text.contains("WAL syncs") && text.contains("delete from t where id = $1"),
            "{text}"
        );
    }
}

#[test]
fn counters_that_were_reset_or_count_nothing_are_left_out() {
    let db = prepare(Cluster::builder(newest()));
    let figures =
        |sql: &str| via("auto", "analyze", &db).args(["-c", sql]).json()["server"].clone();
    let unsynced = figures("insert into t values (1)");
    assert!(unsynced["wal_syncs"].is_null() && unsynced["page_writes"].is_u64());
    let counters = if db.postgres.major >= 16 { "io" } else { "bgwriter" };
    assert!(
        figures(&format!("select pg_stat_reset_shared('{counters}')"))["page_writes"].is_null()
    );
    assert!(via("auto", "analyze", &db).json()["server"]["page_writes"].is_null());
}
