//! What `sql` answers.

use serde_json::json;

use super::{Exported, cells, demo, examples, sql};
use crate::support::waltax;

/// Each reads only a part of its tables, where DuckDB has them whole.
const QUERIES: &[&str] = &[
    "select count(*) from blocks",
    "select lsn, type, relation from records limit 3",
    "select lsn from blocks limit 3 offset 5",
    "select lsn, detail from records where type = 'Heap/LOCK' and xid > 0 limit 3",
    "select count(*) from (select * from records limit 500) first where bytes > 100",
    "select lsn, bytes from records order by bytes desc, lsn_number limit 5",
    "select xid, shape from transactions order by first_lsn_number desc limit 2",
    "select lsn from records where rmgr = 'Btree' and bytes > 100 order by lsn_number desc limit 2",
    "select distinct fork, compression from blocks order by 1, 2 nulls last",
    "select rmgr, max(bytes), sum(bytes) from records group by rmgr having count(*) > 50 order by sum(bytes) desc",
    "select type from records group by type order by count(*) desc, sum(bytes), type limit 4",
    "select upper(relation), count(*) from blocks where relation like '%pkey' group by 1 order by 1",
    "select count(*) from records where relation is null or block = 0",
    "select sum(bytes) from records where rmgr = 'Heap' union all select max(xid) from records where rmgr = 'Btree' order by 1",
    "select count(*), sum(b.bytes) from records r left join blocks b on r.lsn_number = b.lsn_number where b.fork is null or r.fpi_count > 0",
    "select count(*) from blocks a join blocks b on a.lsn_number = b.lsn_number where a.block_id = 0 and b.block_id = 1",
    "select count(*) from records where xid in (select xid from transactions where outcome = 'lock_only')",
    "select count(*) from records where xid not in (select xid from transactions where bytes < 1000)",
    "with big as (select xid, bytes from transactions where bytes > 9000) select count(*), min(bytes) from big",
    "select lsn, gap from (select lsn, lsn_number, lsn_number - lag(lsn_number) over (order by lsn_number) as gap from records) g
     where gap > 8000 order by lsn_number limit 3",
    "select count(*) from records where time > '2020-01-01 00:00:00'",
    "select count(*) from records cross join (select avg(bytes) as mean from blocks) m",
    "select count(*) from records, (select avg(bytes) as mean from blocks) m where bytes > mean",
    "select count(*) from records r join (select * from transactions limit 2) t
     on r.lsn_number >= t.first_lsn_number and r.lsn_number <= t.last_lsn_number",
    "select count(*) from records where exists (select 1 from transactions t where t.xid = records.xid)",
    "SELECT Outcome, COUNT(*) FROM Transactions GROUP BY OUTCOME ORDER BY 1;",
];

/// Polars alone gets each of these wrong, or refuses it.
const REWRITTEN: &[&str] = &[
    "select count(*) * 819200, count(relation) - count(*), min(length(type)) - 100 from records",
    "select sum(case when bytes > 0 then 100000 else 0 end), sum(bytes::int * 1000::bigint), avg(bytes)::int from records",
    "select max(extract(minute from time) * 60), log(2, 8), power(max(bytes), 5) > 0 from records",
    "select (block > 1) is true, (block > 1) is not false, count(*) from records group by 1, 2 order by 3",
    "select rmgr, 1000 * sum(bytes) // sum(sum(bytes)) over (), rank() over (order by count(*)) from records group by rmgr order by 1",
    "select rmgr || ':' || count(*), bytes * count(*) from records r group by r.rmgr, bytes having rmgr <> 'Heap' order by 2 desc limit 3",
    "select * from (select xid from records group by xid order by max(lsn) desc limit 2) t order by xid",
    "select distinct on (rmgr) rmgr, type, count(*) from records group by rmgr, type order by rmgr, count(*) desc, type",
    "select count(*) from records where xid > 900 and block is distinct from 1 and bytes > 100 or rmgr = 'Standby'",
    "select xid from records order by rmgr, - -bytes desc, lsn_number limit 2",
    "select rmgr as type, count(*) from records group by type, rmgr order by 2, 1",
    "select max(r), max((lsn_number / 16777216)::int) from (select lsn_number, rank() over (order by block + 1) as r from records) t",
    "select count(*) from records where time > '2027-01-02T15:24:00+01:00' and time < timestamp '2027-01-02 14:24:10'",
    "select count(*) from records having count(*) > 100",
    "select min(bytes) over () from records where xid = 806",
    "select rank() over w - 2, sum(bytes) over (order by lsn rows unbounded preceding) from records where xid < 809
     window w as (order by block) order by lsn_number",
    "select row_number() over (order by block desc nulls last, lsn_number desc), row_number() over (order by -bytes, lsn_number)
     from records where xid < 809 order by lsn_number",
    "select t.bytes from records r join transactions t on r.xid = t.xid order by r.bytes desc, r.lsn_number limit 5",
    "select (max(lsn_number) + 9007199254740993)::bigint, '9223372036854775807'::bigint, (min(bytes) + 0.7)::int from records",
    "select try_cast(min(type) as int), (count(*) > 0)::int, max(block::text::int) from records",
    "select sum(a), max(b * b), sum(b), min(c) from (values (2000000000, 1, null), (2000000000, -2.25, 'x')) v (a, b, c)",
    "select count(*) from records join (values (806), (5000000000)) v (id) on records.xid = v.id",
    "select -bytes as bytes from records order by bytes + 0 limit 1",
];

#[test]
fn answers_are_those_of_duckdb() {
    let exported = Exported::new(&demo());
    for query in QUERIES.iter().chain(REWRITTEN) {
        assert_eq!(cells(&sql(query, &demo())), cells(&exported.query(query)), "{query}");
    }
}

#[test]
fn the_manuals_examples_give_rows() {
    let ours: Vec<_> = examples().filter(|query| !query.contains("read_parquet")).collect();
    assert_eq!(ours.len(), 4);
    ours.iter().for_each(|query| assert!(!sql(query, &demo()).is_empty(), "{query}"));
}

#[test]
fn lsns_compare_as_positions_where_their_text_would_not() {
    // The sample runs from 0/1900028 to 0/2D00000, so as text all of it is below 0/FFFFFF.
    let between = waltax(["stats", "--demo", "--to", "0/1900080"]).json();
    for condition in [
        "lsn > '0/ffffff' and '0/01900080' > r.lsn",
        "lsn between '0/FFFFFF' and '0/190007F'",
        "lsn = '0/01900028' or lsn = '0/1900048'",
    ] {
        let rows = sql(&format!("select count(*) as n from records r where {condition}"), &demo());
        assert_eq!(rows[0]["n"], between["totals"]["records"], "{condition}");
    }
    let query = "select lsn from (select '0/100' as lsn, 256 as lsn_number union all
                                  select '0/A0' as lsn, 160 as lsn_number) two order by lsn";
    assert_eq!(cells(&sql(query, &demo())), [["0/A0"], ["0/100"]]);

    let two = "with two as (select '0/100' as checkpoint, 1 as n union all select '0/A0' as checkpoint, 2 as n)";
    for (query, expected) in [
        ("select min(checkpoint), max(checkpoint) from two", ["0/A0", "0/100"]),
        ("select checkpoint from two group by checkpoint order by checkpoint", ["0/A0", "0/100"]),
        ("select distinct checkpoint from two order by 1 desc", ["0/100", "0/A0"]),
        ("select max(checkpoint) as m from two group by n order by m", ["0/A0", "0/100"]),
        ("select m from (select checkpoint as m from two) t order by m", ["0/A0", "0/100"]),
        (
            "select max(checkpoint), min(checkpoint) from two where checkpoint < '0/0FF'",
            ["0/A0"; 2],
        ),
        (
            "select max(checkpoint), min(checkpoint) from two where checkpoint in ('0/00a0')",
            ["0/A0"; 2],
        ),
        ("select m from (select checkpoint from two) t (m) order by m", ["0/A0", "0/100"]),
        (
            "select lsn from (select upper(checkpoint) as lsn, n as lsn_number from two) t order by lsn",
            ["0/A0", "0/100"],
        ),
        (
            "select max(p), min(p) from (select lead(checkpoint) over (order by n) as p from two) t where p < '0/100'",
            ["0/A0"; 2],
        ),
        ("select min(checkpoint) over (partition by n > 0) from two", ["0/A0"; 2]),
        ("select first_value(checkpoint) over (order by checkpoint) from two", ["0/A0"; 2]),
    ] {
        assert_eq!(cells(&sql(&format!("{two} {query}"), &demo())).concat(), expected, "{query}");
    }
    let ends = sql("select min(lsn) as first, max(checkpoint) as redo from records", &demo());
    let report = waltax(["analyze", "--demo"]).json();
    assert_eq!(ends[0]["first"], report["coverage"]["start_lsn"]);
    assert_eq!(
        ends[0]["redo"],
        report["checkpoints"].as_array().unwrap().last().unwrap()["redo_lsn"]
    );
}

#[test]
fn sums_pass_32_bits() {
    let total = waltax(["stats", "--demo"]).json()["totals"]["bytes"].as_u64().unwrap();
    let rows = sql("select sum(bytes * 100000) as total from records", &demo());
    assert_eq!(rows, [json!({"total": total * 100_000})]);
}

#[test]
fn values_keep_their_types() {
    let query = "select 7 / 2 as half, 7 // 2 as whole, xid < 0 as flag, null as nothing,
                        time - time as span from records limit 1";
    let expected = json!({"half": 3.5, "whole": 3, "flag": false, "nothing": null, "span": 0.0});
    let answer = waltax(["sql", query, "--demo"]).json();
    assert_eq!((&answer["rows"], &answer["schema_version"]), (&json!([expected]), &json!(1)));
    let csv = waltax(["sql", query, "--demo", "--format", "csv"]).text();
    assert_eq!(csv, "half,whole,flag,nothing,span\n3.5,3,false,,0");
}

#[test]
fn a_repeated_column_is_named_with_its_table() {
    let query = "select r.xid, t.xid from records r join transactions t on r.xid = t.xid where r.xid = 806 limit 1";
    assert_eq!(sql(query, &demo()), [json!({"xid": 806, "t.xid": 806})]);
}

#[test]
fn a_page_says_what_it_leaves_out() {
    let page = waltax(["sql", "select lsn from records limit 1500", "--demo"]).text();
    assert_eq!(page.lines().filter(|line| line.starts_with("  0/")).count(), 1000);
    assert!(page.ends_with("The first 1,000 of 1,500 rows; --format csv gives all."), "{page}");
}

#[test]
fn only_what_the_query_needs_counts_against_the_memory_limit() {
    let run = |query| waltax(["sql", query, "--demo", "--max-memory", "1MB"]).run();
    let refused = run("select * from records");
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(2), ""));
    assert!(refused.stderr.contains("raise --max-memory"), "{refused:?}");
    assert_eq!(run("select type, sum(bytes) from records group by type").code, Some(0));
    assert_eq!(run("select * from records where rmgr = 'Standby'").code, Some(0));
}
