//! `-c`: the SQL runs as psql would run it, and its own WAL is shown.

use super::{ROUTES, assert_refused, interrupt, majors, server, spawn, via};
use crate::support::{Cluster, Run, Stats, newest, wait_until, waltax};

const UPSERT: &str = "insert into hosts as h values (1, now()) on conflict (id)
    do update set seen = excluded.seen where h.seen < now() - interval '1 day'";
const CTE: &str =
    "with attempt as (insert into hosts values (1, now()) on conflict do nothing returning 1)
    update hosts set seen = now()
    where id = 1 and seen < now() - interval '1 day' and not exists (select from attempt)";

/// Each record's type, leaving out what background processes and catalog upkeep write.
fn types(text: &str) -> Vec<&str> {
    let is_type =
        |word: &&str| ["Heap/", "Btree/", "Transaction/"].iter().any(|rmgr| word.starts_with(rmgr));
    text.lines().filter_map(|line| line.split_whitespace().find(is_type)).collect()
}

#[test]
fn records_shows_the_four_upsert_cases() {
    for major in majors() {
        let db = server(major);
        for route in ROUTES {
            db.sql("drop table if exists hosts; create table hosts (id bigint primary key, seen timestamptz) with (fillfactor = 80)");
            let records = |sql| via(route, "records", &db).args(["-c", sql]).text();
            let insert = [
                "Heap/INSERT+INIT",
                "Btree/NEWROOT",
                "Btree/INSERT_LEAF",
                "Heap/HEAP_CONFIRM",
                "Transaction/COMMIT",
            ];
            assert_eq!(types(&records(CTE)), insert, "{major} {route}");

            let no_op = records(UPSERT);
            assert_eq!(types(&no_op), ["Heap/LOCK", "Transaction/COMMIT"], "{major} {route}");
            assert!(no_op.contains("LOCK_ONLY") && no_op.contains("public.hosts"), "{no_op}");

            assert_eq!(types(&records(CTE)), [""; 0], "{major} {route}");
            db.sql("update hosts set seen = '2000-01-01'");
            assert_eq!(
                types(&records(CTE)),
                ["Heap/HOT_UPDATE", "Transaction/COMMIT"],
                "{major} {route}"
            );
        }
    }
}

#[test]
fn sql_commits_or_fails_as_it_does_in_psql() {
    let db = server(newest());
    let cases: [&[&str]; 9] = [
        &["insert into t values (1); insert into t values (2) -- no semicolon"],
        &["insert into t values (1); insert into t values (1)"],
        &["begin; insert into t values (1); commit; insert into t values (2); select 1 / 0"],
        &["begin; insert into t values (1)"],
        &[
            "begin",
            "set transaction isolation level serializable",
            "insert into t values (1)",
            "commit",
        ],
        &["insert into t values (1, 'a; commit'); rollback; insert into t values (2, $$;$$)"],
        &[
            "do $$ begin insert into t values (1); commit; insert into t values (2); rollback; end $$",
        ],
        &["insert into t values (1)", "vacuum t", "reindex index concurrently t_pkey"],
        &["set search_path = ''; insert into public.t values (1); select from t"],
    ];
    for case in cases {
        let options = || case.iter().flat_map(|sql| ["-c", sql]);
        let take_rows =
            || db.sql("with gone as (delete from t returning *) select * from gone order by id");
        let expected = (db.psql().args(options()).feed("").code == Some(0), take_rows());
        let outcome = waltax(["stats"]).on(&db).args(options()).run();
        assert_eq!((outcome.code == Some(0), take_rows()), expected, "{case:?}: {outcome:#?}");
    }
    assert_refused(&waltax(["stats", "-c", "select 1 / 0"]).on(&db).run(), "division by zero");
    assert_refused(&waltax(["stats", "-c", "copy t from stdin"]).on(&db).run(), "-- psql");
}

#[test]
fn rollback_shows_the_wal_and_keeps_nothing() {
    let db = server(newest());
    let trial = |route, sql| via(route, "analyze", &db).args(["--rollback", "-c", sql]);
    for route in ROUTES {
        let types = Stats::of(&trial(route, "insert into t values (1), (2)").json());
        let inserts = types.get("Heap/INSERT").records + types.get("Heap/INSERT+INIT").records;
        assert_eq!((inserts, types.get("Transaction/ABORT").records), (2, 1));
    }
    assert_refused(
        &trial("auto", "insert into t values (1); commit").run(),
        "--rollback cannot undo",
    );
    assert_refused(
        &trial("auto", "do $$ begin insert into t values (1); commit; end $$").run(),
        "the SQL failed",
    );
    assert_refused(&trial("auto", "vacuum full t").run(), "transaction block");
    assert_eq!(db.number("select count(*) from t"), 0);
}

fn wait_for_sleeper(db: &Cluster) {
    let sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'";
    wait_until("the SQL is running", || db.number(sleepers) == 1);
}

#[test]
fn on_a_busy_server_other_transactions_are_counted_apart() {
    let db = server(newest());
    db.sql("create table noise (id int); insert into t select generate_series(1, 9)");
    // It has two transactions and two savepoints, and waits in the middle for another session's commit.
    let sql = "begin; update t set note = 'a' where id = 1;
        savepoint a; update t set note = 'b' where id = 2; rollback to a;
        savepoint b; update t set note = 'c' where id = 3; release b; commit;
        do $$ begin while not exists (select from noise) loop perform pg_sleep(0.01); end loop; end $$;
        update t set note = 'd' where id = 4";
    for route in ROUTES {
        db.sql("truncate noise");
        let child = spawn(via(route, "analyze", &db).args(["--format=json", "-c", sql]));
        wait_for_sleeper(&db);
        db.sql("insert into noise select generate_series(1, 100)");
        let report = super::finish(child).json();
        let counts: Vec<_> = Stats::of(&report)
            .0
            .into_iter()
            .map(|(name, counts)| format!("{} {name}", counts.records))
            .collect();
        assert_eq!(
            counts,
            ["4 Heap/HOT_UPDATE", "1 Transaction/ABORT", "2 Transaction/COMMIT"],
            "{route}"
        );
        assert!(report["coverage"]["others"]["records"].as_u64() >= Some(101));
    }
}

#[test]
fn on_a_quiet_server_all_of_the_window_is_the_sqls_own() {
    let db = server(newest());
    let sql = "do $$ begin insert into t values (1), (1); exception when unique_violation then null; end $$";
    let report = waltax(["analyze", "-c", sql]).on(&db).json();
    assert_eq!(Stats::of(&report).get("Transaction/ABORT").records, 1);
    assert!(report["coverage"]["others"].is_null());
}

#[test]
fn an_interrupt_cancels_the_sql() {
    let db = server(newest());
    let child =
        spawn(waltax(["stats", "-c", "insert into t values (1); select pg_sleep(600)"]).on(&db));
    wait_for_sleeper(&db);
    assert_refused(&interrupt(child), "canceling statement");
    assert_eq!(db.number("select count(*) from t"), 0);
}

#[test]
fn times_and_dates_mean_what_they_do_in_psql() {
    let db = server(newest());
    let variables = [("PGTZ", "Asia/Kolkata"), ("PGDATESTYLE", "SQL, DMY")];
    let insert = |id| format!("insert into t values ({id}, '02/01/2027 12:00'::timestamptz)");
    db.psql().envs(variables).ok_with(&insert(1));
    let mut command = waltax(["stats", "-c", &insert(2)]).on(&db);
    command.0.envs(variables);
    command.text();
    assert_eq!(db.sql("select count(*), note from t group by note"), "2|02/01/2027 12:00:00 IST");
}

#[test]
fn of_psqls_own_commands_only_those_of_pg_dump_pass() {
    let db = server(newest());
    let run = |sql| waltax(["stats", "-c", sql]).on(&db).run();
    assert_refused(
        &run("insert into t values (1);\n\n\\connect other"),
        "line 3: \\connect needs psql",
    );
    let dump = run("\\restrict k3y\ninsert into t values (2, '\\N');\n\\unrestrict k3y\n");
    assert_eq!((dump.code, db.sql("table t").as_str()), (Some(0), "2|\\N"), "{dump:#?}");
}
