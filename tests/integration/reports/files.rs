//! `-o FILE`.

use std::fs;

use crate::support::{Wal, waltax};

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_source_is_opened() {
    let dir = tempfile::tempdir().unwrap();
    for (file, hint) in
        [("", "it is a folder"), ("no/x.json", "no such folder"), ("x.PARQUET", "waltax export")]
    {
        let outcome = waltax(["analyze", "/nonexistent", "-o"]).arg(dir.path().join(file)).run();
        assert!(outcome.code == Some(2) && outcome.stderr.contains(hint), "{outcome:?}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn ctrl_c_leaves_the_old_file_and_no_draft() {
    let (wal, dir) = (Wal::fixture(18), tempfile::tempdir().unwrap());
    let file = dir.path().join("records.jsonl");
    fs::write(&file, "old").unwrap();
    // The first fetch after the draft has appeared sends the signal, and holds the scan up.
    let command = r#"[ -e "$OUT"/.waltax* ] && kill -INT $PPID && sleep 2; cp "$WAL"/%f %p"#;
    let outcome = waltax(["records", "--restore-command", command, "--from"])
        .arg(wal.segments()[0].file_name().unwrap())
        .arg("-o")
        .arg(&file)
        .env("OUT", dir.path())
        .env("WAL", wal.dir())
        .env("TMPDIR", wal.dir())
        .run();
    assert_eq!(outcome.code, None, "{outcome:?}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}
