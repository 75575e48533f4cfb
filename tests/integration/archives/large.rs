//! A window in a long archive is found by search.

use std::fs::File;

use waltax::wal::Lsn;

use super::expect::{Expect, analyze};
use super::long_archive::{commit_time, name, write_archive};
use super::sample::Folder;
use crate::support::{Wal, newest, waltax};

#[test]
fn a_time_window_opens_few_of_8000_segments() {
    let (folder, clean) = (Folder::new(), Folder::new());
    write_archive(folder.path(), 8000);
    for name in (4090..4100).map(name) {
        let packed = File::open(folder.join(&format!("{name}.zst"))).unwrap();
        clean.write(&name, zstd::decode_all(packed).unwrap());
    }
    let stats = Wal::at(newest(), clean.path()).stats();
    assert_eq!(stats.get("Transaction/COMMIT").records, 10);
    let window = [format!("--from={}", commit_time(4090)), format!("--to={}", commit_time(4099))];
    analyze(folder.path()).args(&window).expect_complete(&stats);

    // A restore command shows which segments were opened.
    let command = format!("cd {} && echo %f >> log && cp %f.zst %p", folder.path().display());
    let fetched = || waltax(["analyze", "--restore-command", &command, "--from"]);
    // A window by time ends with its last commit, before the switch that follows it.
    let clean = Wal::at(newest(), clean.path());
    let last_switch = clean.records(&["--rmgr=XLOG"]).last().unwrap().lsn;
    fetched()
        .args([&name(4090), &window[1]])
        .expect_complete(&clean.stats_between(Lsn(4090 << 20)..last_switch));
    let opened = folder.shell("wc -l < log");
    assert!(opened.parse::<u32>().unwrap() < 100, "{opened} fetches");

    // --last counts back from the last commit, a minute after the one before.
    for name in (4100..=8000).map(name) {
        folder.remove(&format!("{name}.zst"));
    }
    folder.remove("log");
    let first_switch = clean.records(&["--rmgr=XLOG"])[0].lsn;
    let stats = clean.stats_between(first_switch..Lsn(4100 << 20));
    assert_eq!(stats.get("Transaction/COMMIT").records, 9);
    fetched().args([&name(1), "--last=510s"]).expect_complete(&stats);
    let opened = folder.shell("wc -l < log");
    assert!(opened.parse::<u32>().unwrap() < 100, "{opened} fetches");
}
