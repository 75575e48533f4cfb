//! Workloads that resemble a waste and are none.

use waltax::report::Diagnosis;

use super::{assert_silent, cluster, each_committed, finding, named, rules, unnamed};
use crate::support::{Cluster, installed, newest};

/// With and without names.
fn reports<T>(db: &Cluster, work: impl FnOnce() -> T) -> [Diagnosis; 2] {
    let wal = db.capture(work);
    [named(db, &wal), unnamed(&wal)]
}

fn after_checkpoint(setup: &str, workload: &str) -> [Diagnosis; 2] {
    let db = cluster(newest()).checksums(true).start();
    db.sql(&format!("{setup}; checkpoint"));
    reports(&db, || db.sql(workload))
}

#[track_caller]
fn assert_wrote(report: &Diagnosis, record_type: &str, least: u64) {
    let rows = report.record_types.iter().filter(|row| row.name.as_deref() == Some(record_type));
    let records: u64 = rows.map(|row| row.totals.records).sum();
    assert!(records >= least, "only {records} of {record_type}");
}

#[test]
fn pgbench_has_no_idle_locks_and_no_random_keys() {
    let db = cluster(newest()).start();
    db.pgbench("-i -q");
    db.sql("checkpoint");
    for report in reports(&db, || db.pgbench("-n -c 4 -t 400")) {
        assert_wrote(&report, "Heap/LOCK", 500);
        // Its pages are full at first, and its images are not compressed.
        let real = ["non-hot-updates", "uncompressed-images"];
        assert!(rules(&report).iter().all(|rule| real.contains(rule)), "{:?}", rules(&report));
    }
}

#[test]
fn a_healthy_workload_has_no_findings() {
    let db = cluster(newest()).set("wal_compression", "pglz").start();
    db.pgbench("-i -q --fillfactor=90");
    db.sql("checkpoint");
    for report in reports(&db, || db.pgbench("-n -t 2000")) {
        assert_wrote(&report, "Heap/HOT_UPDATE", 5000);
        assert_eq!(report.findings, []);
    }
}

#[test]
fn a_lock_before_a_hot_update_is_no_waste() {
    let setup = "create table t (id int primary key, n int) with (fillfactor = 40);
                 insert into t select generate_series(1, 500), 0";
    let body = "perform from t where id = 1 + i % 500 for update;
                update t set n = n + 1 where id = 1 + i % 500";
    for report in after_checkpoint(setup, &each_committed(3000, body)) {
        assert_wrote(&report, "Heap/LOCK", 3000);
        assert_wrote(&report, "Heap/HOT_UPDATE", 3000);
        assert_eq!(report.findings, []);
    }
}

#[test]
fn bigserial_keys_are_not_scattered_whatever_the_checkpoints() {
    let db = cluster(newest()).start();
    db.sql("create table t (id bigserial primary key); insert into t select from generate_series(1, 30000)");
    let trickle = "checkpoint; insert into t select from generate_series(1, 20);\n".repeat(30);
    for report in reports(&db, || db.sql(&trickle)) {
        assert!(report.totals.fpi_count >= 60);
        assert_silent(&report, "random-index-inserts");
        assert_silent(&report, "index-overhead");
    }
}

#[test]
fn images_of_random_bytes_are_not_worth_compressing() {
    let setup = "create table t (id int, noise bytea) with (fillfactor = 80);
        insert into t select i, string_agg(sha256((i || '/' || j)::bytea), '')
        from generate_series(1, 1000) i, generate_series(1, 50) j group by i";
    for report in after_checkpoint(setup, "delete from t where id % 3 = 0") {
        assert!(report.totals.fpi_bytes > 1 << 20);
        assert_silent(&report, "uncompressed-images");
    }
}

#[test]
fn hints_on_pages_that_are_then_changed_or_vacuumed_are_not_from_reads() {
    let setup = "create table t (id int, n int) with (fillfactor = 80);
                 insert into t select generate_series(1, 40000), 0";
    for workload in ["update t set n = 1 where id % 100 = 0", "vacuum t"] {
        for report in after_checkpoint(setup, workload) {
            assert_wrote(&report, "XLOG/FPI_FOR_HINT", 200);
            assert_silent(&report, "hint-images");
        }
    }
}

#[test]
fn a_queue_of_large_values_rewrites_none() {
    let setup = "create table t (id int primary key, state int, body text) with (fillfactor = 50);
                 alter table t alter body set storage external";
    let body = "insert into t values (i, 0, repeat('x', 9000));
                update t set state = 1 where id = i; delete from t where id = i - 5";
    for report in after_checkpoint(setup, &each_committed(200, body)) {
        assert_wrote(&report, "Heap/DELETE", 1000);
        assert_silent(&report, "toast-rewrites");
    }
}

#[test]
fn a_trivial_cost_is_no_finding() {
    let setup = "create table t (id int primary key); insert into t values (1)";
    let workload = [
        each_committed(20, "perform from t for update"),
        each_committed(20, "insert into t values (i + 1)"),
        "begin; insert into t values (0); rollback; create index on t (id);".into(),
    ];
    for report in after_checkpoint(setup, &workload.concat()) {
        assert_eq!((report.transactions.lock_only, report.transactions.aborted), (20, 1));
        assert_silent(&report, "lock-only-commits");
        assert_eq!(report.findings, []);
    }
}

#[test]
fn a_shared_lock_alone_is_neither_an_upsert_nor_a_foreign_key() {
    let setup =
        "create table t (id int primary key); insert into t select generate_series(1, 2000)";
    let workload = each_committed(2000, "perform from t where id = i for key share");
    for report in after_checkpoint(setup, &workload) {
        assert_eq!(finding(&report, "lock-only-commits").sql, [""; 0]);
        assert_silent(&report, "foreign-key-locks");
    }
}

#[test]
fn a_lock_may_guard_a_change_that_is_not_logged() {
    let setup = "create table t (id int); insert into t values (1);
                 create unlogged table counters as select 0 as n";
    let body = "perform from t for update; update counters set n = n + 1";
    for report in after_checkpoint(setup, &each_committed(100, body)) {
        let found = finding(&report, "lock-only-commits");
        assert!(found.message.contains("logged no change"), "{}", found.message);
        assert!(found.candidates.iter().any(|cause| cause.contains("unlogged")));
    }
}

#[test]
fn the_chunks_of_a_large_value_are_no_rows_but_an_orders_lines_are() {
    for major in installed([13, newest()]) {
        let db = cluster(major).start();
        db.sql(
            "create table files (id serial primary key, body text);
             alter table files alter body set storage external;
             create table lines (id serial primary key, note char(900)); create table orders (id int)",
        );
        let upload = "insert into files (body) values (repeat('x', 2100 + 50 * i))";
        let [named, unnamed] = reports(&db, || db.sql(&each_committed(100, upload)));
        for (report, name) in [(named, "public.files".into()), (unnamed, db.locator("files"))] {
            let found = finding(&report, "single-row-commits");
            assert_eq!((found.relation.as_ref(), found.saving.commits), (Some(&name), 99));
        }
        let order = "insert into lines (note) values ('a'), ('b'); insert into orders values (i)";
        let two = format!("{upload}; {upload}");
        for report in
            reports(&db, || db.sql(&[order, &two].map(|body| each_committed(100, body)).concat()))
        {
            assert!(report.relations.iter().all(|row| row.activity.single_row_commits == 0));
        }
    }
}

#[test]
fn an_index_that_fits_two_tables_is_given_to_neither() {
    let setup = "create table a (id int primary key, x int, y int); create table b (like a);
                 create index on a (x); create index on a (y)";
    let workload = "insert into a select i, i, i from generate_series(1, 5000) i;
                    insert into b select * from a";
    let [named, unnamed] = after_checkpoint(setup, workload);
    assert!(finding(&named, "index-overhead").message.contains("indexes of public.a "));
    assert_silent(&unnamed, "index-overhead");
}

#[test]
fn inserts_after_a_truncate_are_no_rewrite() {
    let workload = "truncate t; insert into t select generate_series(1, 20000)";
    for report in after_checkpoint("create table t (id int)", workload) {
        assert_wrote(&report, "Heap/INSERT", 19000);
        assert_silent(&report, "bulk-rewrites");
    }
}
