//! Limits of each kind, on a workload whose figures are worked out by hand.

use super::project::{ORDERS, Project, Route, each, expect, inserts};

/// A row of `log` is a record of 59 bytes, and a commit one of 34.
#[test]
fn each_kind_of_limit_holds_at_its_edge() {
    let project = Project::new("create table log (n int); create table spare (n int)");
    let before = project.record_sql(&each(100, "insert into log values ({})"));
    let after = project.record_sql(&each(100, "insert into log values ({}), ({})"));
    expect(project.check(&before, Route::Offline, "--baseline wal.json --update"), 0, &["93.0 B"]);
    let relative = "--baseline wal.json --max-increase 100% --budget";
    for (terms, within, over) in [
        ("--budget", "own_bytes=152B", "own_bytes=151.9"),
        ("--budget", "own_bytes=15200 total", "own_bytes=15199 total"),
        ("--budget", "own_records=3", "own_records=2.99"),
        ("--budget", "commits=100", "commits=99"),
        ("--operations 200 --budget", "commits=0.5", "commits=0.49"),
        ("--budget", "table:public.log=118B", "table:LOG=117B"),
        ("--budget", "total_bytes=1kB", "total_bytes=151B"),
        (relative, "own_bytes=+59B", "own_bytes=+58B"),
        (relative, "own_bytes=+64%", "own_bytes=+63%"),
        (relative, "table:log=+100%", "table:log=+99%"),
        (
            "--baseline wal.json --budget own_bytes=off --budget",
            "own_records=+50%",
            "own_records=+49%",
        ),
    ] {
        expect(project.check(&after, Route::Offline, &format!("{terms} '{within}'")), 0, &["PASS"]);
        expect(
            project.check(&after, Route::Offline, &format!("{terms} '{over}'")),
            1,
            &["over 1 of"],
        );
    }
    expect(project.check(&after, Route::Offline, "--budget table:spare=0"), 0, &[]);
    expect(
        project.check(&after, Route::Offline, "--budget table:lgo=1kB"),
        2,
        &["did you mean \"log\""],
    );

    project.db.sql("checkpoint");
    let imaged = project.record_sql("insert into log values (0)");
    let images = imaged.wal.stats().total().fpi_bytes;
    expect(project.check(&imaged, Route::Offline, &format!("--budget fpi_bytes={images}")), 0, &[]);
    expect(
        project.check(&imaged, Route::Offline, &format!("--budget fpi_bytes={}", images - 1)),
        1,
        &[],
    );
}

#[test]
fn without_names_the_totals_are_gated() {
    let project = Project::new(ORDERS);
    let before = project.record_sql(&inserts(50));
    project.db.sql("truncate orders; create index on orders (status)");
    let after = project.record_sql(&inserts(50));
    expect(project.check(&before, Route::Offline, "--baseline wal.json --update"), 0, &[]);
    let check =
        |options: &str| project.folder.waltax(&format!("check --baseline wal.json {options}"));
    expect(check("").args(before.wal.args()), 0, &["lack of names"]);
    expect(check("").args(after.wal.args()), 1, &["Btree/INSERT_LEAF: +64.0 B per transaction"]);
    expect(check("--budget table:orders=+5%").args(before.wal.args()), 3, &["--catalog"]);
}

#[test]
fn a_finding_can_fail_the_run_or_be_ignored() {
    let project = Project::new(
        "create table hosts (id int primary key, seen int); insert into hosts select n, 0 from generate_series(1, 500) n",
    );
    let run = project.record_sql(&each(
        500,
        "insert into hosts values ({}, 0) on conflict (id) do update set seen = 1 where false",
    ));
    let check = |options| project.check(&run, Route::Offline, options);
    expect(check("--fail-on lock-only-commits"), 1, &["lock-only-commits on public.hosts"]);
    expect(check("--fail-on all"), 1, &["lock-only-commits on public.hosts"]);
    expect(check("--fail-on all --format junit"), 1, &["<failure", "logged no change"]);
    expect(check("--fail-on toast-rewrites"), 0, &[]);
    let report = expect(check("--fail-on all --ignore lock-only-commits --format json"), 0, &[]);
    assert!(!report.stdout.contains("lock-only-commits"));
    expect(check("--fail-on lock-only-commit"), 2, &["did you mean \"lock-only-commits\""]);
}
