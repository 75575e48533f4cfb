//! The files that `export` writes.

use std::fs;
use std::process::Stdio;

use super::{Exported, TABLES, cells, demo, duckdb, examples, export, sql};
use crate::support::{Cluster, Wal, newest, waltax};

#[test]
fn parquet_has_plain_signed_types_and_a_version() {
    let exported = Exported::new(&demo());
    for table in TABLES {
        for column in exported.query(&format!("from (describe {table})")) {
            let name = column["column_name"].as_str().unwrap();
            let is_number = ["bytes", "count", "number", "id", "block", "records"];
            let expected = match name {
                "time" => "TIMESTAMP WITH TIME ZONE",
                "will_init" => "BOOLEAN",
                _ if is_number.iter().any(|ending| name.ends_with(ending)) => "BIGINT",
                _ => "VARCHAR",
            };
            assert_eq!(column["column_type"], expected, "{name} of {table}");
        }
    }
    let metadata = exported.query(
        "select decode(value) from parquet_kv_metadata('blocks.parquet')
         where decode(key) in ('waltax.schema_version', 'waltax.table') order by key",
    );
    assert_eq!(cells(&metadata), [["1"], ["blocks"]]);
}

#[test]
fn every_format_holds_the_same_rows() {
    let exported = Exported::new(&demo());
    for table in TABLES {
        for extension in ["CSV", "jsonl"] {
            let file = exported.0.path().join(format!("{table}.{extension}"));
            export(table, &file, &demo());
            // Inserting gives the text the types of the Parquet file.
            let counts = exported.query(&format!(
                "create table other as from {table} limit 0;
                 insert into other by name from '{}';
                 select (select count(*) from other) - (select count(*) from {table}) as extra,
                        (select count(*) from (from {table} except all from other)) as missing",
                file.display()
            ));
            assert_eq!(cells(&counts), [["0", "0"]], "{}", file.display());
        }
    }
}

#[test]
fn many_batches_add_up_whatever_the_threads() {
    let db = Cluster::builder(newest()).start();
    db.sql("create table t (id int)");
    let wal = db.capture(|| db.sql("insert into t select generate_series(1, 140000)"));
    let total = wal.stats().total();
    let expected =
        [[total.records.to_string(), total.bytes.to_string(), total.records.to_string()]];
    let query = "select count(*), sum(bytes), count(time) from records";
    assert_eq!(cells(&sql(query, &wal.args())), expected);

    let dir = tempfile::tempdir().unwrap();
    let ask = |query: &str| cells(&duckdb(dir.path(), query));
    for format in ["parquet", "csv"] {
        let [one, three] = ["1", "3"].map(|jobs| {
            let file = dir.path().join(format!("{jobs}.{format}"));
            let options = ["--jobs", jobs, "--columns", "LSN, type,bytes,time"].map(String::from);
            export("records", &file, &[&wal.args()[..], &options].concat());
            fs::read(file).unwrap()
        });
        assert!(one == three, "{format}");
        assert_eq!(ask(&query.replace("records", &format!("'3.{format}'"))), expected);
    }
    assert_eq!(ask("select num_row_groups from parquet_file_metadata('3.parquet')"), [["2"]]);
    let misplaced = "select count(*) from '3.csv' c positional join '3.parquet' p
                     where (c.lsn, c.type) <> (p.lsn, p.type)";
    assert_eq!(ask(misplaced), [["0"]]);
}

#[test]
fn the_manuals_recipe_sums_several_clusters() {
    let dir = tempfile::tempdir().unwrap();
    let (old, new) = (Wal::fixture(14), Wal::fixture(18));
    let mut expected = Vec::new();
    for (cluster, source) in [("new", new.args()), ("old", old.args()), ("shop", demo())] {
        let folder = dir.path().join(format!("exports/cluster={cluster}"));
        fs::create_dir_all(&folder).unwrap();
        export("blocks", &folder.join("today.parquet"), &source);
        let images = &waltax(["analyze"]).args(&source).json()["totals"]["fpi_bytes"];
        expected.push([cluster.to_owned(), images.to_string()]);
    }
    let recipe = examples().find(|query| query.contains("read_parquet")).unwrap();
    assert_eq!(duckdb(dir.path(), recipe).len(), 20);
    let uncut = recipe.replace("limit 20;", "");
    let by_cluster = format!("select cluster, sum(images) from ({uncut}) group by 1 order by 1");
    assert_eq!(cells(&duckdb(dir.path(), &by_cluster)), expected);
}

#[test]
fn a_gap_gives_the_rest_and_status_3() {
    let wal = Wal::fixture(18);
    fs::remove_file(&wal.segments()[1]).unwrap();
    let records =
        waltax(["stats", "--format=json"]).args(wal.args()).run().json()["totals"]["records"]
            .clone();

    let answer = waltax(["sql", "select count(*) as n from records", "--format=json"])
        .args(wal.args())
        .run();
    assert_eq!((answer.code, &answer.json()["rows"][0]["n"]), (Some(3), &records));
    assert_eq!(answer.json()["coverage"]["complete"], false);

    let lines = waltax(["export", "--format=jsonl", "--columns=xid"]).args(wal.args()).run();
    assert_eq!((lines.code, lines.stdout.lines().count().into()), (Some(3), records));
    assert!(lines.stderr.contains("incomplete"), "{}", lines.stderr);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["parquet", "csv", "jsonl"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = waltax(["export", "--demo", "--format", format]).0;
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), stderr.as_ref()), (Some(0), ""), "{format}");
    }
}
