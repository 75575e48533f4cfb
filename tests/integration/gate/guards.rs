//! The gate never passes by accident.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::project::{Folder, ORDERS, Project, Route, expect, inserts};
use crate::support::{Cluster, Run, newest, wait_until};

fn with_baseline() -> Project {
    let project = Project::new(ORDERS);
    project.folder.write("work.sql", format!("truncate orders; {}", inserts(50)));
    expect(project.live("check --baseline wal.json --update -f work.sql"), 0, &["51 transactions"]);
    project
}

#[test]
fn a_baseline_that_is_missing_or_unreadable_stops_the_run_before_it_starts() {
    let project = with_baseline();
    let good = project.folder.read("wal.json");
    let check = || project.live("check --baseline bad.json -- touch ran");
    expect(check(), 2, &["no baseline bad.json", "--update"]);
    for (text, phrase) in [
        (good[..good.len() / 2].to_owned(), "EOF"),
        (String::new(), "EOF"),
        ("{}".to_owned(), "no format_version"),
        (good.replace("\"format_version\": 1", "\"format_version\": 2"), "version 2"),
        (good.replace("own_records", "records"), "own_records"),
    ] {
        project.folder.write("bad.json", text);
        expect(check(), 2, &["bad.json", phrase]);
    }
    expect(
        project.live("check --baseline wal.json -o ./wal.json -- touch ran"),
        2,
        &["is a baseline"],
    );
    expect(project.live("check --baseline wal.json --summary . -- touch ran"), 2, &["is a folder"]);
    expect(project.live("check --baseline wal.json"), 2, &["no workload to run", "--last"]);
    expect(project.live("check -- touch ran"), 2, &["nothing to check"]);
    expect(project.live("check --max-increase 5% -- touch ran"), 2, &["needs --baseline"]);
    expect(
        project.live("check --baseline wal.json --junit no/such.xml -- touch ran"),
        2,
        &["no such folder"],
    );
    assert!(!project.folder.path("ran").exists());

    project.folder.write("bad.json", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    expect(project.live("check --baseline bad.json -f work.sql"), 0, &["PASS"]);
}

#[test]
fn a_failed_or_empty_workload_neither_passes_nor_touches_the_baseline() {
    let project = with_baseline();
    let before = project.folder.read("wal.json");
    for update in ["", "--update"] {
        let check = |rest| project.live(&format!("check --baseline wal.json {update} {rest}"));
        let outcome = expect(check("-- sh -c 'psql -Xqf work.sql; exit 7'"), 2, &["failed", "7"]);
        assert_eq!(outcome.stdout, "");
        expect(check("-c 'select 1/0'"), 2, &["division by zero"]);
        expect(check("--setup 'false\ntrue' -f work.sql"), 2, &["set-up failed"]);
    }
    expect(
        project.live("check --baseline wal.json -- true"),
        3,
        &["no transaction", "own_bytes=0"],
    );
    expect(project.live("check --budget own_bytes=1kB -c 'select 1'"), 3, &["no transaction"]);
    expect(project.live("check --baseline wal.json -f work.sql"), 0, &[]);
    assert_eq!(project.folder.read("wal.json"), before);
}

#[test]
fn a_workload_may_be_meant_to_write_nothing() {
    let project = with_baseline();
    expect(project.live("check --baseline none.json --update -- true"), 0, &["writes nothing"]);
    for terms in ["--baseline none.json", "--budget own_bytes=0"] {
        expect(project.live(&format!("check {terms} -c 'table orders'")), 0, &["PASS"]);
        expect(project.live(&format!("check {terms} -f work.sql")), 1, &["FAIL"]);
    }

    // A command that writes to another database must not leave a baseline that anything would meet.
    project.db.sql("create database shop_test");
    project.db.sql_in("shop_test", ORDERS);
    let record = |options: &str| {
        project.live(&format!(
            "check --baseline test.json --update {options} -- psql -Xq shop_test -f work.sql"
        ))
    };
    expect(record(""), 3, &["test.json was not written", "written in shop_test", "--database"]);
    expect(record("--database shop_test"), 0, &["51 transactions"]);
}

#[test]
fn damaged_wal_or_an_open_transaction_gives_no_verdict() {
    let project = Project::new(ORDERS);
    let run = project.record_sql("insert into orders select n, 'new', repeat('x', 500) from generate_series(1, 6000) n; delete from orders where id = 1");
    let check = |options| project.check(&run, Route::Offline, options);
    expect(check("--baseline wal.json --update"), 0, &[]);
    fs::remove_file(&run.wal.segments()[1]).unwrap();
    expect(check("--baseline wal.json"), 3, &["NO VERDICT", "incomplete"]);
    expect(check("--budget own_bytes=1B"), 3, &[]);
    expect(check("--baseline new.json --update"), 3, &["new.json was not written"]);
    assert!(!project.folder.path("new.json").exists());

    let mut session = project.db.psql().stdin(Stdio::piped()).spawn().unwrap();
    let run = project.record(|| {
        project.db.sql("delete from orders where id = 2");
        writeln!(session.stdin.as_ref().unwrap(), "begin; delete from orders;").unwrap();
        let is_open = "select count(*) from pg_stat_activity where state = 'idle in transaction' and backend_xid is not null";
        wait_until("the delete is done", || project.db.number(is_open) == 1);
    });
    session.wait().unwrap();
    expect(project.check(&run, Route::Offline, "--budget own_bytes=1kB"), 3, &["still open"]);
}

#[test]
fn runs_that_are_not_alike_are_not_compared() {
    let project = with_baseline();
    expect(
        project.live("check --baseline wal.json --operations 50 -f work.sql"),
        2,
        &["per transaction", "--operations"],
    );
    let mut baseline = project.folder.json("wal.json");
    baseline["postgres_major"] = 13.into();
    project.folder.write("old.json", baseline.to_string());
    expect(
        project.live("check --baseline old.json -f work.sql"),
        2,
        &[&format!("PostgreSQL 13 and is now {}", newest())],
    );

    // Files seldom show wal_level=replica, and what is unknown is no mismatch.
    let run = project.record_sql(&project.folder.read("work.sql"));
    let report =
        expect(project.check(&run, Route::Offline, "--baseline wal.json --format json"), 0, &[])
            .json();
    assert!(report["workloads"][0]["workload"]["wal_level"].is_null());

    let logical = Project::on(Cluster::builder(newest()).set("wal_level", "logical"), ORDERS);
    let run = logical.record_sql(&inserts(50));
    expect(
        project.check(&run, Route::Offline, "--baseline wal.json"),
        2,
        &["wal_level was replica and is now logical"],
    );
}

#[test]
fn a_closed_pipe_is_never_a_pass() {
    let folder = Folder::new();
    for (budget, open, closed) in [("1GB", 0, 2), ("1B", 1, 1)] {
        let check = || folder.waltax(&format!("check --demo --budget own_bytes={budget}")).0;
        assert_eq!(check().feed("").code, Some(open));
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            check().stdout(writer).stderr(Stdio::null()).status().unwrap().code(),
            Some(closed)
        );
    }
}

#[test]
fn rolled_back_savepoints_and_large_objects_do_not_hide_growth() {
    let project = Project::new("create table notes (body text)");
    let run = |extra: &str, options: &str| {
        let transaction = format!("begin; insert into notes values (repeat('x', 200)); {extra}\n");
        project.folder.write("work.sql", transaction.repeat(50));
        project.live(&format!("check --baseline wal.json -f work.sql {options}"))
    };
    expect(run("commit;", "--update"), 0, &["50 transactions"]);
    let savepoint = "savepoint a; insert into notes values ('y'); rollback to a; commit;";
    expect(run(savepoint, "--budget own_records=off"), 3, &["savepoints", "--operations"]);
    let large_object =
        "commit; select lo_from_bytea(0, decode(repeat(md5(random()::text), 3), 'hex'));";
    expect(run(large_object, ""), 1, &["FAIL"]);
}
