//! Mistakes, and what a query may not do.

use std::fs;

use super::{demo, export, sql};
use crate::support::{Waltax, waltax};

fn assert_refused(run: Waltax, hint: &str) {
    let outcome = run.run();
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""), "{outcome:?}");
    assert!(outcome.stderr.contains(hint) && !outcome.stderr.contains("panicked"), "{outcome:?}");
}

#[test]
fn a_query_cannot_read_or_write_files() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("x.parquet");
    export("transactions", &file, &demo());
    let before = fs::read(&file).unwrap();
    let refuses = |query: &str, hint| {
        let query = query.replace("FILE", &format!("'{}'", file.display()));
        assert_refused(waltax(["sql", &query, "--demo"]), hint);
    };
    for query in [
        "select * from read_parquet(FILE)",
        "select * from \"READ_PARQUET\" /* */ (FILE)",
        "select * from read_parquet.records(FILE)",
        "select * from records join read_parquet(FILE) t using (xid)",
        "select * from records where xid in (select xid from read_parquet(FILE))",
        "with t as (select * from read_parquet(FILE)) select * from t",
    ] {
        refuses(query, "is not available");
    }
    for query in [
        "copy records to FILE",
        "create table t as select * from read_parquet(FILE)",
        "delete from records",
        "select 1; select 2",
        "",
    ] {
        refuses(query, "one SELECT");
    }
    refuses("select * from FILE", "not found");
    assert_eq!(fs::read(&file).unwrap(), before);
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn what_polars_would_answer_wrongly_is_refused() {
    let join = "select count(*) from records r left join transactions t on r.xid = t.xid and";
    for (query, hint) in [
        ("select rmgr, count(*) from records", "rmgr must be in GROUP BY"),
        ("select 'x', count(*) from records group by 1", "only constants"),
        ("select rank() over (order by 1 - block) from records", "in a subquery"),
        (
            "select last_value(xid) over (order by lsn range unbounded preceding) from records",
            "only frame",
        ),
        ("select sum(1) from records", "count(*)"),
        ("select sum(bytes) over (order by xid) from records", "ROWS UNBOUNDED PRECEDING"),
        ("select avg(bytes) over (order by xid) from records", "not available"),
        ("select last_value(bytes) over (partition by xid) from records", "needs an ORDER BY"),
        ("select rank() over (order by xid, block nulls last) from records", "coalesce"),
        (r"select xid from records where relation like '%\_pkey'", "regular expression"),
        ("with records as (select 1) select count(*) from records", "another name"),
        ("select xid from records full join transactions using (xid)", "needs ON"),
        (&format!("{join} t.bytes = 100"), "move that to WHERE"),
        (&format!("{join} t.bytes > r.bytes"), "move that to WHERE"),
        (&format!("{} t.bytes > 9)", join.replace("from ", "from (")), "move that to WHERE"),
        (&format!("{} t.bytes - r.bytes > 9", join.replace("left ", "")), "move that to WHERE"),
    ] {
        assert_refused(waltax(["sql", query, "--demo"]), hint);
    }
}

#[test]
fn a_query_past_the_limits_is_refused() {
    let any_of =
        |terms| format!("select count(*) from records where {} false", "xid = 1 or ".repeat(terms));
    assert_eq!(sql(&any_of(62), &demo())[0]["count(*)"], 0);
    for (query, hint) in [
        (any_of(63), "more than 64 operations"),
        (any_of(10_000), "2000 words"),
        (format!("select 1{}", " union select 1".repeat(64)), "64 SELECTs"),
        (format!("select {}", "cast(".repeat(60)), "16 levels"),
        (format!("select 1{}", "::int".repeat(60)), "3 casts"),
        (format!("select {}lsn{} from records", "min(".repeat(16), ")".repeat(16)), "do not nest"),
    ] {
        assert_refused(waltax(["sql", &query, "--demo"]), hint);
    }
}

#[test]
fn a_mistaken_query_fails_before_the_source_is_opened() {
    for (query, hint) in [
        ("select * from (values (1), (2, 3)) v", "differ in length"),
        ("select size from records", "records: lsn, "),
        ("select * from record", "transactions: xid, "),
        ("select date_trunc('hour', time) from records", "strftime"),
        ("select percentile_cont(0.5) within group (order by bytes) from records", "quantile_cont"),
        ("select * from (select lsn from records) r order by lsn", "select it too"),
        ("select (1", "cannot parse"),
        ("select nonsense(bytes) from records", "nonsense"),
    ] {
        assert_refused(waltax(["sql", query, "/nonexistent"]), hint);
    }
}

#[test]
fn a_mismatch_of_types_is_named() {
    let query = "select * from records where bytes = 'many'";
    assert_refused(waltax(["sql", query, "--demo"]), "cannot compare string with numeric");
}

#[test]
fn a_failed_export_leaves_no_file() {
    let dir = tempfile::tempdir().unwrap();
    let refuses = |file: &str, options: &[&str], hint| {
        assert_refused(waltax(["export", "-o"]).arg(dir.path().join(file)).args(options), hint);
    };
    refuses("x.xlsx", &["--demo"], ".parquet, .csv or .jsonl");
    refuses("x.csv", &["--demo", "--columns", "size"], "it has lsn, ");
    refuses("no/x.csv", &["--demo"], "cannot write");
    refuses("x.parquet", &["/nonexistent"], "/nonexistent");
    refuses("x.parquet", &["--demo", "--from", "FF/0"], "outside");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
