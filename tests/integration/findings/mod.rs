//! Findings, held to real servers. The rules' workloads are the examples of docs/findings.md.

mod examples;
mod live;
mod look_alikes;
mod spread;

use waltax::report::{Diagnosis, Finding};

use crate::support::{Builder, Cluster, Wal, Waltax, waltax};

fn cluster(major: u32) -> Builder {
    Cluster::builder(major).segment_mb(1)
}

/// Runs `body` for `i` from 1 to `count`, each in its own transaction.
fn each_committed(count: u32, body: &str) -> String {
    format!("do $$ begin for i in 1..{count} loop {body}; commit; end loop; end $$;")
}

fn diagnosis(command: Waltax) -> Diagnosis {
    serde_json::from_value(command.json()).unwrap()
}

/// The report from the WAL alone.
fn unnamed(wal: &Wal) -> Diagnosis {
    diagnosis(waltax(["analyze"]).args(wal.args()))
}

/// The report with the server's names, but none of its settings or statistics.
fn named(db: &Cluster, wal: &Wal) -> Diagnosis {
    let catalog = db.dir().join("names.json");
    waltax(["catalog", "-o"]).arg(&catalog).on(db).text();
    diagnosis(waltax(["analyze", "--catalog"]).arg(catalog).args(wal.args()))
}

fn rules(report: &Diagnosis) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.rule.as_str()).collect()
}

#[track_caller]
fn finding<'a>(report: &'a Diagnosis, rule: &str) -> &'a Finding {
    let found = report.findings.iter().find(|finding| finding.rule == rule);
    found.unwrap_or_else(|| panic!("no {rule} among {:?}", rules(report)))
}

#[track_caller]
fn assert_silent(report: &Diagnosis, rule: &str) {
    assert_eq!(report.findings.iter().find(|finding| finding.rule == rule), None);
}

#[track_caller]
fn assert_within_a_fifth(what: &str, stated: u64, measured: i64) {
    let error = measured as f64 / stated as f64 - 1.0;
    println!("{what}: stated {stated}, measured {measured} ({:+.1}%)", 100.0 * error);
    assert!(error.abs() <= 0.2, "{what}: stated {stated}, but measured {measured}");
}
