//! What the tables hold.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Exported, MANUAL, TABLES, cells, demo, sql, text};
use crate::support::{Cluster, Run, Wal, installed, newest, waltax};

/// The word after `label`, without its comma.
fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_once(label)?.1.split([' ', ',', ')']).find(|word| !word.is_empty())
}

#[test]
fn rows_are_those_of_pg_waldump() {
    for major in installed([13, 18]) {
        let wal = Wal::fixture(major);
        let (mut records, mut blocks) = (Vec::new(), Vec::new());
        for line in wal.waldump().ok().lines().filter(|line| line.starts_with("rmgr:")) {
            let lsn: waltax::wal::Lsn = after(line, "lsn:").unwrap().parse().unwrap();
            let number = |text: &str| text.parse::<u64>().unwrap();
            let references: Vec<_> = line.split("blkref #").skip(1).collect();
            records.push(json!({
                "lsn": lsn,
                "lsn_number": lsn.0,
                "xid": number(after(line, "tx:").unwrap()),
                "rmgr": after(line, "rmgr:"),
                "bytes": number(after(line.split_once("):").unwrap().1, "/").unwrap()),
                "block_count": references.len(),
                "fpi_count": references.iter().filter(|block| block.contains(" FPW")).count(),
                "locator": references.first().map(|block| after(block, "rel")),
            }));
            blocks.extend(references.iter().map(|block| {
                json!({
                    "lsn": lsn,
                    "block_id": number(block.split_once(':').unwrap().0),
                    "locator": after(block, "rel"),
                    "fork": after(block, "fork").unwrap_or("main"),
                    "block": number(after(block, "blk").unwrap()),
                })
            }));
        }
        for (table, expected) in [("records", records), ("blocks", blocks)] {
            let names: Vec<_> = expected[0].as_object().unwrap().keys().cloned().collect();
            let rows = sql(&format!("select {} from {table}", names.join(", ")), &wal.args());
            assert_eq!(rows.len(), expected.len(), "{table} of {major}");
            rows.iter().zip(&expected).for_each(|(row, expected)| assert_eq!(row, expected));
        }
    }
}

#[test]
fn sums_through_sql_and_duckdb_equal_analyze() {
    let wal = Wal::fixture(17);
    for source in [demo(), wal.args()] {
        let report = waltax(["analyze"]).args(&source).json();
        let exported = Exported::new(&source);
        let check = |query: &str, rows: &[Value], fields: &[&str]| {
            let row = |row: &Value| fields.iter().map(|field| text(&row[field])).collect();
            let expected: BTreeSet<Vec<_>> = rows.iter().map(row).collect();
            assert!(!expected.is_empty());
            assert_eq!(BTreeSet::from_iter(cells(&sql(query, &source))), expected, "{query}");
            assert_eq!(BTreeSet::from_iter(cells(&exported.query(query))), expected, "{query}");
        };
        let list = |name: &str, keep: &dyn Fn(&Value) -> bool| -> Vec<Value> {
            report[name].as_array().unwrap().iter().filter(|row| keep(row)).cloned().collect()
        };
        check(
            "select count(*), sum(bytes), sum(fpi_count), sum(fpi_bytes) from records",
            &[report["totals"].clone()],
            &["records", "bytes", "fpi_count", "fpi_bytes"],
        );
        check(
            "select type, count(*), sum(bytes), sum(fpi_bytes) from records group by type",
            &list("record_types", &|_| true),
            &["name", "records", "bytes", "fpi_bytes"],
        );
        check(
            "select locator, sum(bytes), sum(fpi_bytes) from blocks group by locator union all
             select locator, sum(bytes), sum(fpi_bytes) from records where block_count = 0 group by locator",
            &list("relations", &|_| true),
            &["locator", "bytes", "fpi_bytes"],
        );
        check(
            "select table_name, sum(bytes) from blocks group by table_name",
            &list("tables", &|row| !row["table"].is_null()),
            &["table", "bytes"],
        );
        check(
            "select cause, count(*), sum(fpi_bytes) from blocks where cause is not null group by cause",
            &list("image_causes", &|row| row["fpi_count"] != 0),
            &["name", "fpi_count", "fpi_bytes"],
        );
        check(
            "select count(*) filter (where outcome not in ('aborted', 'unfinished')) as committed,
                    count(*) filter (where outcome = 'lock_only') as lock_only,
                    count(*) filter (where outcome = 'aborted') as aborted
             from transactions",
            &[report["transactions"].clone()],
            &["committed", "lock_only", "aborted"],
        );
    }
}

#[test]
fn times_names_and_outcomes_are_the_servers() {
    let db = Cluster::builder(newest()).set("track_commit_timestamp", "on").start();
    db.sql("create table t (id int primary key); insert into t values (1); checkpoint");
    let mut xids = Vec::new();
    let wal = db.capture(|| {
        for work in [
            "insert into t values (2); select pg_current_xact_id(); commit",
            "select pg_current_xact_id() from t where id = 1 for update; commit",
            "select pg_current_xact_id(); savepoint s; delete from t where id = 2; commit",
            "update t set id = 3; select pg_current_xact_id(); rollback",
        ] {
            xids.push(db.number(&format!("begin; {work}")));
        }
    });
    let source = [wal.args(), vec!["-d".to_owned(), "postgres".to_owned()]].concat();
    let ask = |query: &str| waltax(["sql", query]).args(&source).on(&db).json_lines();
    let committed_at = |xid: u64| {
        let micros = format!("extract(epoch from pg_xact_commit_timestamp('{xid}')) * 1000000");
        let micros = db.number(&format!("select ({micros})::bigint"));
        jiff::Timestamp::from_microsecond(micros as i64).unwrap().to_string()
    };

    let rows =
        ask("select xid, outcome, database, relation, relation_kind, time from transactions");
    assert_eq!(rows.len(), 4);
    for (index, outcome) in
        ["single_insert", "lock_only", "committed", "aborted"].iter().enumerate()
    {
        let xid = xids[index].to_string();
        assert_eq!(cells(&rows)[index][..5], [&xid, *outcome, "postgres", "public.t", "table"]);
    }
    assert_eq!(rows[2]["time"], committed_at(xids[2]));

    // No time comes before the insert, so it takes its own commit's. The lock has the one before it.
    let rows = ask("select type, table_name, cause, time from blocks
                    where type in ('Heap/INSERT', 'Btree/INSERT_LEAF', 'Heap/LOCK', 'Heap/DELETE') limit 4");
    let (first, second) = (committed_at(xids[0]), committed_at(xids[1]));
    let expected = [
        ["Heap/INSERT", "public.t", "first_touch", &first],
        ["Btree/INSERT_LEAF", "public.t", "first_touch", &first],
        ["Heap/LOCK", "public.t", "null", &first],
        ["Heap/DELETE", "public.t", "null", &second],
    ];
    assert_eq!(cells(&rows), expected);
}

#[test]
fn the_manual_has_every_column() {
    for table in TABLES {
        let answer = waltax(["sql", &format!("select * from {table} limit 0"), "--demo"]).json();
        assert_eq!(answer["rows"], json!([]));
        for column in answer["columns"].as_array().unwrap() {
            let name = format!("`{}`", text(column));
            let lists_it =
                |line: &str| line.split('|').nth(1).is_some_and(|cell| cell.contains(&name));
            assert!(MANUAL.lines().any(lists_it), "{name} of {table}");
        }
    }
}
