//! The other views, and every output format.

use std::fs;
use std::path::Path;

use crate::corpora::{self, COMMITS, DENSE, IMAGES};
use crate::files::{command, threads_row};
use crate::row::Row;
use crate::support::{Wal, waltax};
use crate::timing::{Timing, pipeline, time};

pub fn records() -> Vec<Row> {
    let row = |corpus: &corpora::Corpus| {
        let wal = corpus.wal();
        threads_row("records", corpus.name, &wal, ("`pg_waldump`", &wal.waldump())).faster(3.0)
    };
    corpora::MAIN.iter().map(row).collect()
}

pub fn models() -> Vec<Row> {
    let rows = |corpus: &corpora::Corpus| {
        let wal = corpus.wal();
        let analyze = command("analyze --jobs 2", &wal);
        ["whatif", "replay"]
            .map(|view| threads_row(view, corpus.name, &wal, ("`analyze`", &analyze)).at_most(3.0))
    };
    corpora::MAIN.iter().flat_map(rows).collect()
}

/// In order, as later ones read what earlier ones write. `DIR` is a scratch folder.
const COMMAND_LINES: &[&str] = &[
    "analyze WAL",
    "analyze WAL --format markdown",
    "analyze WAL --format html",
    "analyze WAL -o DIR/report.json",
    "diff DIR/report.json WAL",
    "check WAL --baseline DIR/baseline.json --update",
    "check WAL --baseline DIR/baseline.json --format junit",
    "stats WAL --by type",
    "stats WAL --by relation,type --format json",
    "stats WAL --by cause --format csv",
    "stats WAL --by checkpoint",
    "stats WAL --by time",
    "records WAL",
    "records WAL --format jsonl",
    "whatif WAL",
    "whatif WAL --set max_wal_size=4GB --format json",
    "replay WAL",
    "replay WAL --format html",
    #[cfg(feature = "sql")]
    "sql 'select count(*) from records' WAL",
    #[cfg(feature = "sql")]
    "export WAL --table records -o DIR/records.parquet",
];

fn line_row(line: &str, input: &str, wal: &Wal, scratch: &Path) -> (Row, Timing) {
    let words =
        shlex::split(line).unwrap().into_iter().map(|word| match word.strip_prefix("DIR/") {
            Some(name) => scratch.join(name),
            None if word == "WAL" => wal.dir().to_owned(),
            None => word.into(),
        });
    let timing = time(&waltax(words).0);
    (Row::new(&line.replace("DIR/", ""), input, timing), timing)
}

pub fn formats() -> Vec<Row> {
    let [small_dir, large_dir] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let small = Wal::demo();
    for segment in &small.segments()[1..] {
        fs::remove_file(segment).unwrap();
    }
    let large = IMAGES.wal();
    let rows = |line: &&str| {
        let (row, quick) = line_row(line, "1 MB", &small, small_dir.path());
        [
            row.target("within 50 ms", quick.seconds <= 0.05),
            line_row(line, IMAGES.name, &large, large_dir.path()).0,
        ]
    };
    COMMAND_LINES.iter().flat_map(rows).collect()
}

pub fn tables() -> Vec<Row> {
    if !cfg!(feature = "sql") {
        eprintln!("this build has no `sql` feature, so its table is empty");
        return Vec::new();
    }
    let scratch = tempfile::tempdir().unwrap();
    let (dense, commits) = (DENSE.wal(), COMMITS.wal());
    let on_dense = |line| line_row(line, DENSE.name, &dense, scratch.path()).0;

    let dump = dense.waldump();
    let by_relation = pipeline(
        r#""$@" | awk '{ rel = ""; for (i = NF; i > 1; i--) if ($(i - 1) == "rel") rel = $i; bytes[rel] += $6 }
                       END { for (rel in bytes) print rel, bytes[rel] }'"#,
        [dump.get_program()].into_iter().chain(dump.get_args()),
    );
    let dump_time = time(&dump);
    let transactions = "export WAL --table transactions -o DIR/transactions.parquet";
    vec![
        on_dense("export WAL --table records -o DIR/records.parquet")
            .beside("`pg_waldump`", dump_time)
            .faster(1.0)
            .under_mb(512.0),
        on_dense("sql 'select locator, sum(bytes) from records group by locator' WAL")
            .beside("`pg_waldump` through awk", time(&by_relation))
            .faster(2.0)
            .under_mb(1024.0),
        on_dense("sql 'select relation, cause, sum(fpi_bytes) from blocks group by 1, 2' WAL"),
        on_dense("export WAL --table blocks -o DIR/blocks.parquet"),
        on_dense("export WAL --table records -o DIR/records.csv").beside("`pg_waldump`", dump_time),
        on_dense("export WAL --table records -o DIR/records.jsonl")
            .beside("`pg_waldump`", dump_time),
        line_row(transactions, COMMITS.name, &commits, scratch.path()).0,
    ]
}
