//! A name that is made to do harm stays legible text in every format.

use super::charts;
use crate::support::{Cluster, newest, waltax};

const TABLE: &str = "=<script>'\"|\x1b[2J*";
/// A table's name follows its schema, so only a database's can begin a cell.
const DATABASE: &str = "+sum(1)";
/// As the server quotes it, with the escape spelled out.
const SHOWN: &str = r#"public."=<script>'""|\u{1b}[2J*""#;
const IN_MARKDOWN: &str = r#"public."=&lt;script>'""\|\\u{1b}\[2J\*""#;
const IN_HTML: &str = r"public.&quot;=&lt;script&gt;'&quot;&quot;|\u{1b}[2J*&quot;";

#[test]
fn a_hostile_name_is_harmless_and_legible() {
    let db = Cluster::builder(newest()).segment_mb(1).set("autovacuum", "off").start();
    let quoted = format!("\"{}\"", TABLE.replace('"', "\"\""));
    db.sql(&format!("create database \"{DATABASE}\" strategy file_copy"));
    db.sql_in(
        DATABASE,
        &format!("create table {quoted} as select generate_series(1, 50) as n, '' as t"),
    );
    let [small, large] = [1, 300].map(|length| {
        let work = format!(
            "update {quoted} set t = repeat('x', {length}); select from {quoted} for update;"
        );
        db.sql("checkpoint");
        db.capture(|| db.sql_in(DATABASE, &work.repeat(30)))
    });
    let folder = tempfile::tempdir().unwrap();
    let [names, baseline] =
        ["names.json", "baseline.json"].map(|file| folder.path().join(file).display().to_string());
    waltax(["catalog", "-o", &names]).on(&db).text();
    let view = |args: &[&str]| waltax(args).args(["--catalog", &names]).args(large.args());
    waltax(["check", "--update", "--baseline", &baseline, "--catalog", &names])
        .args(small.args())
        .text();

    let check = ["check", "--baseline", &baseline];
    for args in [
        &["analyze", "--full"][..],
        &["stats", "--by", "relation"],
        &["whatif"],
        &["replay"],
        &check,
    ] {
        for (format, expected) in [("text", SHOWN), ("markdown", IN_MARKDOWN), ("html", IN_HTML)] {
            let page = view(args).args(["--format", format]).run().stdout;
            assert!(page.contains(expected), "{args:?} as {format}:\n{page}");
            assert!(!page.contains('\x1b'), "{args:?} as {format}");
            // Markdown takes what is indented for code, where nothing is markup.
            let mut marked_up =
                page.lines().filter(|line| format == "html" || !line.starts_with("    "));
            assert!(format == "text" || !marked_up.any(|line| line.contains("<script")), "{page}");
        }
    }
    let records = view(&["records"]).text();
    assert!(records.contains(SHOWN) && !records.contains('\x1b'));

    let junit = view(&check).args(["--format", "junit"]).run().stdout;
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert!(junit.descendants().filter_map(|node| node.text()).any(|text| text.contains(SHOWN)));

    let svg = &charts::saved(view(&["analyze"]))["tables.svg"];
    assert!(charts::words(svg).iter().any(|word| word == SHOWN));

    assert_eq!(view(&["analyze"]).json()["relations"][0]["name"], format!("public.{quoted}"));
    let csv = view(&["analyze", "--format", "csv"]).text();
    let first = csv::Reader::from_reader(csv.as_bytes()).into_records().next().unwrap().unwrap();
    assert_eq!([&first[1], &first[2]], [&format!("'{DATABASE}"), SHOWN]);
}
