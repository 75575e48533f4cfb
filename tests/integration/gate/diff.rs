//! `waltax diff` gives one answer for WAL, saved reports and baselines.

use std::fs;

use super::project::{ORDERS, Project, Route, expect, inserts};

#[test]
fn two_windows_of_one_archive_are_compared() {
    let project = Project::new("create table log (n int)");
    let mut marks = vec![project.db.lsn()];
    let run = project.record(|| {
        for rows in ["(1)", "(1), (2)"] {
            project.db.sql(&format!("insert into log values {rows};").repeat(20));
            marks.push(project.db.lsn());
        }
    });
    run.wal.save(&project.folder.path("wal"));
    let [start, middle, end] = marks[..] else { unreachable!() };
    let windows = format!("--from {start} --to {middle} --from {middle} --to {end}");
    let diff = |line: &str| project.folder.waltax(&format!("diff {line}"));
    // A row is a record of 59 bytes, and a commit one of 34.
    expect(diff(&format!("wal wal {windows}")), 0, &["93.0 B -> 152.0 B"]);
    project.folder.waltax(&format!("analyze wal --from {start} --to {middle} -o a.json")).text();
    expect(diff(&format!("a.json wal --from {middle} --to {end}")), 0, &["93.0 B -> 152.0 B"]);
    expect(diff(&format!("a.json wal {windows}")), 2, &["--from is for WAL", "a.json"]);
    expect(diff("a.json a.json --last 1h"), 2, &["--last is for WAL"]);
}

#[test]
fn wal_reports_and_baselines_compare_alike() {
    let project = Project::new(ORDERS);
    let folder = &project.folder;
    for (side, change) in [("a", ""), ("b", "create index orders_status_idx on orders (status)")] {
        // A segment of its own, since a path has no window.
        project.db.sql(&format!("truncate orders; {change}; select pg_switch_wal()"));
        let run = project.record_sql(&inserts(100));
        run.wal.save(&folder.path(side));
        fs::copy(&run.catalog, folder.path(&format!("{side}.names"))).unwrap();
        folder.waltax(&format!("analyze {side} --catalog {side}.names -o {side}.json")).text();
        expect(
            project.check(&run, Route::Offline, &format!("--update --baseline {side}.baseline")),
            0,
            &[],
        );
    }
    let expected = folder.waltax("diff a b --catalog a.names --catalog b.names").json();
    // 100 leaf entries of 64 bytes, and a first root of 90.
    assert_eq!(
        expected["relations"][0]["message"],
        "new index public.orders_status_idx: +64.9 B per transaction"
    );
    assert_eq!(expected["relations"].as_array().unwrap().len(), 1);
    for sides in ["a.json b.json", "a.baseline b.baseline", "a.json b --catalog b.names"] {
        let report = folder.waltax(&format!("diff {sides}")).json();
        for list in ["relations", "record_types", "shapes"] {
            assert_eq!(report[list], expected[list], "{sides}");
        }
    }
    expect(
        folder.waltax("diff b.json a.json"),
        0,
        &["dropped index public.orders_status_idx: -64.9 B"],
    );
    expect(
        folder.waltax("diff a b"),
        0,
        &["Btree/INSERT_LEAF: +64.0 B per transaction", "lack of names"],
    );
    expect(
        folder.waltax("diff a.json a.json --operations 100,50"),
        0,
        &["per operation", "(+100.0%)"],
    );
    expect(folder.waltax("diff a.json b.json --format html"), 0, &["<svg", "orders_status_idx"]);
    expect(folder.waltax("diff a.json b.json --format csv"), 0, &["name,before,after,message"]);
    expect(folder.waltax("diff a.json b.names"), 2, &["b.names", "not what"]);
    expect(folder.waltax("diff a.json c"), 2, &[]);

    let segment = fs::read_dir(folder.path("b")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&segment).unwrap();
    bytes[5000..5100].fill(0xAA);
    fs::write(&segment, bytes).unwrap();
    expect(folder.waltax("diff b a"), 3, &["INCOMPLETE"]);
}
