//! An unchanged workload never fails, whatever checkpoints, autovacuum and compression do.
//!
//! `WALTAX_GATE_RUNS=20 tests/run gate::stability -- --nocapture` prints the figures of docs/gate.md.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::project::{Project, ROUTES, Recorded, Route, each, expect};
use crate::support::{Cluster, installed};

const SCHEMA: &str = "
    drop table if exists accounts, documents, history;
    create table accounts (id int primary key, balance int, filler char(84) default '') with (fillfactor = 80);
    insert into accounts select n, 0 from generate_series(1, 20000) n;
    create table documents (id int primary key, body text) with (fillfactor = 50);
    insert into documents select n, repeat(md5(n::text), 32) from generate_series(1, 2000) n;
    create table history (id bigserial primary key, account int, delta int);
    vacuum analyze;";

/// A narrow update, an update of a 1 kB row and an insert.
const TRANSACTION: &str = r"
    \set account random(1, 20000)
    \set document random(1, 2000)
    \set delta random(1, 1000000)
    begin;
    update accounts set balance = balance + :delta where id = :account;
    update documents set body = repeat(md5(:delta::text), 32) where id = :document;
    insert into history (account, delta) values (:account, :delta);
    commit;";

const AUTOVACUUM_VISITS: &str =
    "select sum(autovacuum_count + autoanalyze_count) from pg_stat_user_tables";
const FIGURES: [&str; 3] = ["/own_bytes/estimate", "/own_records", "/total_bytes"];

fn disturbed_run(project: &Project, number: u64) -> Recorded {
    let db = &project.db;
    // Not every build has lz4 and zstd.
    let built = db.sql("select enumvals from pg_settings where name = 'wal_compression'");
    let methods: Vec<_> = ["off", "pglz", "lz4", "zstd"]
        .into_iter()
        .filter(|method| built.contains(method))
        .collect();
    // The first disturbed run has plain images, so that it surely moves the total.
    db.set("wal_compression", methods[number.saturating_sub(1) as usize % methods.len()]);
    db.set("full_page_writes", if number % 5 == 3 { "off" } else { "on" });
    db.sql(SCHEMA);
    let done = AtomicBool::new(false);
    // The first run has no checkpoint, and so hardly an image.
    let checkpoints = || {
        for step in (1..).take_while(|_| number > 0 && !done.load(Ordering::Relaxed)) {
            db.sql("checkpoint");
            thread::sleep(Duration::from_millis((number * 397 + step * step * 131) % 900));
        }
    };
    project.record(|| {
        thread::scope(|scope| {
            scope.spawn(checkpoints);
            db.pgbench_script(TRANSACTION, "-t 1500 -R 600");
            done.store(true, Ordering::Relaxed);
        });
    })
}

#[test]
fn an_unchanged_workload_does_not_fail() {
    let runs: u64 = std::env::var("WALTAX_GATE_RUNS").map_or(3, |runs| runs.parse().unwrap());
    for major in installed([15, 18]) {
        let builder =
            (Cluster::builder(major).set("autovacuum", "on").set("autovacuum_naptime", "1s"))
                .set("autovacuum_vacuum_scale_factor", "0.05")
                .set("autovacuum_analyze_scale_factor", "0.05");
        let project = Project::on(builder, "");
        let first = disturbed_run(&project, 0);
        for route in ROUTES {
            expect(
                project.check(&first, route, &format!("--baseline {route:?}.json --update")),
                0,
                &[],
            );
        }
        let mut reports = ROUTES.map(|route| vec![project.folder.json(&format!("{route:?}.json"))]);
        let (mut undecided, mut cleaned) = (0, 0);
        for number in 1..=runs {
            let run = disturbed_run(&project, number);
            cleaned += project.db.number(AUTOVACUUM_VISITS).min(1);
            for (route, reports) in ROUTES.into_iter().zip(&mut reports) {
                let outcome = project
                    .check(&run, route, &format!("--baseline {route:?}.json --format json"))
                    .run();
                // pg_walinspect 15 gives no images, so what they displace is an estimate.
                let may_not_know = major == 15 && route == Route::Walinspect;
                assert!(
                    outcome.code == Some(0) || (may_not_know && outcome.code == Some(3)),
                    "{major} {route:?} {number}: {outcome:#?}"
                );
                undecided += u32::from(outcome.code == Some(3));
                reports.push(outcome.json()["workloads"][0]["workload"].take());
            }
        }
        for (route, reports) in ROUTES.iter().zip(&reports) {
            let extremes = FIGURES.map(|figure| {
                let values = reports.iter().map(|report| {
                    assert_eq!(report["transactions"], 1500);
                    report.pointer(figure).unwrap().as_f64().unwrap() / 1500.0
                });
                (values.clone().fold(f64::MAX, f64::min), values.fold(0.0, f64::max))
            });
            println!("{major} {route:?}: {FIGURES:?} for each transaction: {extremes:.3?}");
            let (least, most) = extremes[2];
            assert!(
                most > 1.2 * least,
                "the checkpoints did not move the total, so nothing was shown"
            );
        }
        println!(
            "{major}: of {runs} runs, autovacuum visited {cleaned} and {undecided} had no verdict"
        );
    }
}

#[test]
fn a_page_split_in_a_short_workload_is_pointed_out() {
    let project = Project::new("create table log (id serial primary key)");
    // A leaf holds 407 such keys, so the third run splits it.
    project.folder.write("work.sql", each(150, "insert into log default values"));
    let check = |options| project.live(&format!("check --baseline wal.json -f work.sql {options}"));
    expect(check("--update"), 0, &[]);
    assert!(!expect(check(""), 0, &[]).stdout.contains("page splits"));
    expect(check(""), 1, &["page splits", "the same data"]);
}

#[test]
fn growth_that_a_vacuum_can_explain_gives_no_verdict() {
    let project = Project::new("");
    let run = |schema_change: &str, also_set: &str, between: &str| {
        project.db.sql(&format!(
            "drop table if exists documents; create table documents (id int primary key, body text);
             insert into documents select n, repeat(md5(n::text), 32) from generate_series(1, 700) n;
             {schema_change}"
        ));
        let update = format!("update documents set body = repeat(md5('{{}}!'), 32) {also_set}");
        let rounds = [0, 1, 2, 3].map(|shift| {
            each(100, &format!("{update} where id = 1 + ({{}} * 37 + {shift}) % 700"))
        });
        project.record_sql(&rounds.join(between))
    };
    let check = |run: &Recorded, options| {
        project.check(run, Route::Offline, options).arg("--baseline=wal.json")
    };
    let vacuum = "vacuum documents;";
    expect(check(&run("", "", ""), "--update"), 0, &[]);
    expect(check(&run("", "", vacuum), ""), 3, &["found their page full", "autovacuum off"]);
    // It is no excuse for a new index, or for a key that now changes.
    let index = "create index extra on documents (id)";
    expect(check(&run(index, "", vacuum), ""), 1, &["new index public.extra"]);
    let new_key = ", id = case {} % 2 when 0 then id + 1000 else id end";
    expect(check(&run("", new_key, vacuum), ""), 1, &["HOT updates went from"]);
}
