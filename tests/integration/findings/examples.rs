//! Each example runs twice, as it is and with its fix, and pg_waldump measures the difference.

use std::collections::{BTreeMap, BTreeSet};

use waltax::report::Finding;

use super::{assert_silent, assert_within_a_fifth, cluster, finding, named, unnamed};
use crate::support::{Cluster, Run, Wal, installed, newest};

const MANUAL: &str = include_str!("../../../docs/findings.md");

/// Its parts, by the comments that open them.
type Example = BTreeMap<&'static str, &'static str>;

fn example(rule: &str, index: usize) -> Example {
    let entry = MANUAL.split("\n## ").find(|entry| entry.lines().next() == Some(rule));
    let block = entry.and_then(|entry| entry.split("```sql").nth(index + 1));
    let block = block.unwrap_or_else(|| panic!("the manual has no example of {rule}"));
    let sql = block.split_once("```").unwrap().0;
    sql.split("\n-- ").filter_map(|part| part.split_once('\n')).collect()
}

fn run(major: u32, setup: &str, workload: &str) -> (Cluster, Wal) {
    let db = cluster(major).start();
    db.sql(setup);
    db.restart();
    db.sql("checkpoint");
    // The commit gives pg_waldump a record to find, where a fix leaves no other.
    let wal =
        db.capture(|| db.sql(&format!("select setseed(0);\n{workload}select txid_current()")));
    (db, wal)
}

fn volume(rule: &str, wal: &Wal) -> i64 {
    let range = wal.range.as_ref().unwrap();
    let bytes = match rule {
        "switch-padding" => range.end.since(range.start),
        _ => wal.stats().total().bytes,
    };
    bytes as i64
}

fn holds(rule: &str, index: usize, relation: Option<&str>, older: u32) -> Finding {
    holds_for(rule, &example(rule, index), relation, older)
}

/// Runs on `older` and on the newest major, and returns the last finding.
fn holds_for(rule: &str, parts: &Example, relation: Option<&str>, older: u32) -> Finding {
    let check = |major| {
        let (db, wal) = run(major, parts["setup"], parts["workload"]);
        let reports = [named(&db, &wal), unnamed(&wal)];
        let [found, anonymous] = [0, 1].map(|at| finding(&reports[at], rule));
        assert_eq!(found.relation, relation.map(|name| format!("public.{name}")));
        assert_eq!(anonymous.relation, relation.map(|name| db.locator(name)));

        let fixed_workload = parts.get("fixed workload");
        let fix = match (parts.get("fix"), fixed_workload) {
            (None, None) => found.sql.join("\n"),
            (fix, _) => fix.copied().unwrap_or_default().to_owned(),
        };
        let setup = format!("{}\n{fix}", parts["setup"]);
        let (db, fixed) = run(major, &setup, fixed_workload.unwrap_or(&parts["workload"]));
        assert_silent(&named(&db, &fixed), rule);
        assert_silent(&unnamed(&fixed), rule);

        let (what, saved) =
            (format!("{rule} on {major}"), volume(rule, &wal) - volume(rule, &fixed));
        assert_within_a_fifth(&what, found.saving.bytes.estimate, saved);
        let range = found.saving.bytes.low as i64..=found.saving.bytes.high as i64;
        assert!(range.contains(&saved), "{what}: {saved} is outside {range:?}");
        // Without names, the files of a rewritten table are each a finding of their own.
        let parts = reports[1].findings.iter().filter(|finding| finding.rule == rule);
        let stated = parts.map(|finding| finding.saving.bytes.estimate).sum();
        assert_within_a_fifth(&format!("{what}, unnamed"), stated, saved);
        if found.saving.commits > 0 {
            let [before, after] = [&wal, &fixed].map(|wal| {
                wal.waldump().arg("--rmgr=Transaction").ok().matches("desc: COMMIT").count() as i64
            });
            assert_within_a_fifth(
                &format!("{what}, commits"),
                found.saving.commits,
                before - after,
            );
        }
        found.clone()
    };
    installed(BTreeSet::from([older, newest()]))
        .into_iter()
        .map(check)
        .reduce(|_, newer| newer)
        .unwrap()
}

#[test]
fn every_rule_has_an_example() {
    for rule in waltax::findings::rule_names() {
        assert!(example(rule, 0).contains_key("workload"), "{rule}");
    }
}

#[test]
fn lock_only_commits() {
    let found = holds("lock-only-commits", 0, Some("hosts"), 13);
    assert_eq!(found.saving.commits, 2000);
    assert!(found.sql.join("\n").contains("INSERT INTO public.hosts"));
    assert!(found.risk.contains("deletes the row"));
}

#[test]
fn checkpoint_images() {
    holds("checkpoint-images", 0, Some("accounts"), 15);
}

#[test]
fn uncompressed_images() {
    holds("uncompressed-images", 0, Some("articles"), 14);
}

#[test]
fn random_index_inserts() {
    holds("random-index-inserts", 0, Some("sessions_pkey"), 16);
}

#[test]
fn hint_images() {
    holds("hint-images", 0, Some("readings"), 15);
}

#[test]
fn non_hot_updates_of_an_indexed_column() {
    let found = holds("non-hot-updates", 0, Some("jobs"), 17);
    assert!(found.message.contains("an indexed column changed"), "{}", found.message);
}

#[test]
fn non_hot_updates_on_full_pages() {
    let found = holds("non-hot-updates", 1, Some("stock"), 13);
    assert!(found.message.contains("pages were full"), "{}", found.message);
}

#[test]
fn non_hot_updates_of_an_indexed_column_on_full_pages() {
    let setup = "create table t (id int primary key, n int, note text);
                 insert into t select i, i, repeat('x', 100) from generate_series(1, 10000) i;
                 create index by_n on t (n); vacuum t;";
    let workload = "do $$ begin for i in 1..2000 loop
                      update t set n = n + 1 where id = 1 + i * 7919 % 10000; commit;
                    end loop; end $$;";
    let parts = [("setup", setup), ("workload", workload), ("fix", "drop index by_n")];
    let found = holds_for("non-hot-updates", &parts.into(), Some("t"), 15);
    assert!(found.message.contains("an indexed column changed"), "{}", found.message);
}

#[test]
fn index_overhead() {
    let found = holds("index-overhead", 0, Some("visits_url"), 14);
    assert_eq!(found.evidence.len(), 3);
}

#[test]
fn foreign_key_locks() {
    holds("foreign-key-locks", 0, Some("customers"), 15);
}

#[test]
fn single_row_commits() {
    holds("single-row-commits", 0, Some("events"), 16);
}

#[test]
fn toast_rewrites() {
    holds("toast-rewrites", 0, Some("documents"), 13);
}

#[test]
fn replica_identity_full() {
    holds("replica-identity-full", 0, Some("profiles"), 13);
}

#[test]
fn switch_padding() {
    holds("switch-padding", 0, None, 17);
}

#[test]
fn aborted_work() {
    holds("aborted-work", 0, Some("messages"), 16);
}

#[test]
fn bulk_rewrites() {
    holds("bulk-rewrites", 0, Some("history"), 17);
}

#[test]
fn bulk_rewrites_row_by_row() {
    holds("bulk-rewrites", 1, Some("invoices"), 14);
}
