//! What a live server adds to a finding, and the SQL that a finding suggests.

use waltax::units::{parse_size, significant};

use super::{assert_silent, assert_within_a_fifth, cluster, diagnosis, finding, named};
use crate::support::{newest, waltax};

#[test]
fn the_likely_statement_and_the_sync_budget() {
    let db = cluster(newest()).set("shared_preload_libraries", "pg_stat_statements").start();
    db.sql(
        "create extension pg_stat_statements;
         create table hosts (id int primary key, seen int, notes text);
         insert into hosts values (1, 0)",
    );
    let upsert = "insert into hosts values (1, 0) on conflict (id) do update set seen = 1 where hosts.seen > 0;\n";
    let larger = "insert into hosts select generate_series(2, 2000), 0;";
    let script = db.write_file("workload.sql", upsert.repeat(300) + larger);
    let watch = ["analyze", "--sync-rate", "1000", "--load", "50", "--format", "json", "--"];
    let outcome =
        waltax(watch).arg(db.postgres.bin.join("psql")).arg("-Xqf").arg(script).on(&db).run();
    let report = serde_json::from_value(outcome.json()).unwrap();

    let found = finding(&report, "lock-only-commits");
    assert_eq!((found.relation.as_deref(), found.saving.commits), (Some("public.hosts"), 300));
    assert!(found.statement.as_ref().unwrap().contains("on conflict (id) do update"));
    let seconds = report.server.as_ref().unwrap().seconds.unwrap();
    let share =
        format!("{} times the budget of 1,000", significant(300.0 / seconds * 50.0 / 1000.0));
    assert!(found.evidence[0].contains(&share), "{share} is not in {:?}", found.evidence);
}

#[test]
fn an_index_that_was_never_scanned() {
    let db = cluster(newest()).start();
    db.sql("create table t (id int primary key, code int); create index by_code on t (code)");
    let watch = |first: u32| {
        let insert =
            format!("insert into t select i, i from generate_series({first}, {first} + 4999) i");
        diagnosis(waltax(["analyze", "-c", &insert]).on(&db))
    };
    let report = watch(0);
    let found = finding(&report, "index-overhead");
    assert_eq!(found.sql, ["DROP INDEX CONCURRENTLY public.by_code;"]);
    let marked: Vec<_> =
        found.evidence.iter().filter(|line| line.contains("never scanned")).collect();
    std::assert_matches!(marked[..], [line] if line.starts_with("public.by_code"));

    db.sql(
        "set enable_seqscan = off; select from t where code = 1; select pg_stat_force_next_flush()",
    );
    assert_silent(&watch(5000), "index-overhead");
}

#[test]
fn a_partitioned_index_is_in_use_if_any_partition_was_scanned() {
    let db = cluster(newest()).start();
    db.sql(
        "create table t (year int, code int) partition by list (year);
         create table old partition of t for values in (1);
         create table new partition of t for values in (2); create index by_code on t (code)",
    );
    let insert = "insert into t select 2, generate_series(1, 5000)";
    let watch = || diagnosis(waltax(["analyze", "-c", insert]).on(&db));
    assert_eq!(finding(&watch(), "index-overhead").sql, ["DROP INDEX public.by_code;"]);
    db.sql("set enable_seqscan = off; select from old where code = 1; select pg_stat_force_next_flush()");
    assert_silent(&watch(), "index-overhead");
}

#[test]
fn the_rewrite_of_an_upsert_runs_and_takes_no_idle_lock() {
    let db = cluster(newest()).start();
    db.sql(r#"create table "Host's" (key int primary key, value int); insert into "Host's" values (1, 0)"#);
    let locks = db.capture(|| db.sql(&r#"select from "Host's" for update;"#.repeat(60)));
    let rewrite = finding(&named(&db, &locks), "lock-only-commits").sql.join("\n");
    let calls = "execute put(1, 0); execute put(2, 5); execute put(1, 7); execute put(2, 5)";
    let wal = db.capture(|| db.sql(&format!("prepare put (int, int) as\n{rewrite}\n{calls}")));
    assert_eq!(db.sql(r#"select * from "Host's" order by key"#), "1|7\n2|5");
    assert_eq!(named(&db, &wal).totals.commits, 2);
}

#[test]
fn suggested_sql_quotes_an_awkward_name() {
    let name = r#""My ""shop"""."t; drop table bystander; --""#;
    let db = cluster(newest()).set("wal_level", "logical").start();
    db.sql(&format!(
        r#"create schema "My ""shop"""; create table bystander ();
           create table {name} (id int primary key, note text);
           alter table {name} replica identity full;
           insert into {name} select generate_series(1, 1000), repeat('x', 200)"#
    ));
    let wal = db.capture(|| db.sql(&format!("delete from {name}")));
    db.sql(&finding(&named(&db, &wal), "replica-identity-full").sql.join("\n"));
    let identity = format!("select relreplident from pg_class where oid = '{name}'::regclass");
    assert_eq!(db.sql(&identity), "d");
    assert_eq!(db.number("select count(*) from bystander"), 0);
}

#[test]
fn the_saving_of_copy_is_what_copy_saves() {
    let db = cluster(newest()).start();
    db.sql("create table t (id int, note text)");
    let note = "n".repeat(100);
    let single =
        db.capture(|| db.sql(&format!("insert into t values (1, '{note}');\n").repeat(2000)));
    let batch = format!("copy t from stdin;\n{}\\.\n", format!("1\t{note}\n").repeat(100));
    let copied = db.capture(|| db.sql(&batch.repeat(20)));

    let report = named(&db, &single);
    let evidence = finding(&report, "single-row-commits").evidence.last().unwrap();
    let stated = evidence.rsplit('~').next().unwrap().trim_end_matches('.');
    let saved = single.stats().total().bytes - copied.stats().total().bytes;
    assert_within_a_fifth("COPY", parse_size(stated, 1).unwrap(), saved as i64);
}

#[test]
fn the_page_opens_with_the_findings() {
    let report = diagnosis(waltax(["analyze", "--demo"]));
    let weights: Vec<_> = report.findings.iter().map(|finding| finding.saving.weight()).collect();
    assert!(weights.len() > 2 && weights.is_sorted_by(|one, next| one >= next), "{weights:?}");
    for format in ["text", "markdown", "html"] {
        let page = waltax(["analyze", "--demo", "--full", "--format", format]).text();
        let place = |text: &str| page.find(text).unwrap_or_else(|| panic!("no {text} in {page}"));
        assert!(place("lock-only-commits on public.heartbeats") < place("Record type"), "{format}");
        assert!(place("DO NOTHING RETURNING") < place("The rewrite has a race"), "{format}");
        for saving in page.split("Saving: ").skip(1) {
            let words: Vec<_> = saving.split([' ', '\n']).filter(|word| !word.is_empty()).collect();
            assert_ne!(words[0], words[3], "a range that is one figure, in {format}");
        }
    }
}
