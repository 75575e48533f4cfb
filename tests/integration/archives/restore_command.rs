//! `--restore-command`.

use super::expect::{Expect, Problem};
use super::sample::{Folder, SAMPLE, piped};
use crate::support::{Waltax, waltax};

/// Runs in `folder`, as a command with relative paths expects.
fn restore(folder: &Folder, command: &str) -> Waltax {
    let first = &SAMPLE.segments[0].name;
    let mut waltax = waltax(["analyze", "--restore-command", command, "--from", first]);
    waltax.0.current_dir(folder.path());
    waltax
}

#[test]
fn each_segment_is_fetched_once_and_nothing_is_left_behind() {
    let folder = SAMPLE.folder_of(|_, it| (format!("{}.gz", it.name), piped("gzip", &it.bytes)));
    folder.shell("mkdir tmp");
    restore(&folder, "echo noise; gunzip < %f.gz > %p && echo 100%%f %f >> log")
        .env("TMPDIR", folder.join("tmp"))
        .expect_complete(&SAMPLE.stats());
    let expected: Vec<_> = SAMPLE.segments.iter().map(|it| format!("100%f {}", it.name)).collect();
    assert_eq!(folder.shell("sort log"), expected.join("\n"));
    assert_eq!(folder.shell("ls -A tmp"), "");
}

#[test]
fn what_it_fetches_may_still_be_compressed() {
    let folder = SAMPLE.folder_of(|_, it| (it.name.clone(), piped("lz4 -q", &it.bytes)));
    restore(&folder, "cp %f %p").expect_complete(&SAMPLE.stats());
}

#[test]
fn the_temporary_folder_never_becomes_shell_code() {
    let (folder, odd) = (SAMPLE.folder(), "it's $(touch oops) here");
    folder.write(&format!("{odd}/keep"), "");
    for command in ["cp %f %p", "cp '%f' \"%p\"", "cp %f '%p'"] {
        restore(&folder, command).env("TMPDIR", folder.join(odd)).expect_complete(&SAMPLE.stats());
    }
    assert!(!folder.join("oops").exists());
}

#[test]
fn a_missing_segment_is_a_gap_and_not_the_end() {
    for gone in &SAMPLE.segments[1..4] {
        let folder = SAMPLE.folder();
        folder.remove(&gone.name);
        let stats = SAMPLE.stats_around(std::slice::from_ref(&gone.span));
        let gap = Problem { kind: "missing_segment", file: &gone.name, span: gone.span.clone() };
        restore(&folder, "cp %f %p").expect_incomplete(&stats, &[gap]);
    }
}

#[test]
fn refusals_name_the_cause_and_never_the_command() {
    let folder = SAMPLE.folder();
    waltax(["analyze", "--restore-command", "cp %f %p"]).expect_refusal(&["cannot list", "--from"]);
    waltax(["analyze", "--restore-command", "cp %f %p", "--last=1h"])
        .expect_refusal(&["--from", "--last"]);
    restore(&folder, "cp %f here").expect_refusal(&["%f and %p"]);
    restore(&folder, "true %f %p").expect_refusal(&["wrote nothing"]);
    restore(&folder, "no-such-program %f %p").expect_refusal(&["no-such-program", "127"]);
    let message = restore(&folder, "KEY=hunter2 cp elsewhere/%f %p")
        .expect_refusal(&[&SAMPLE.segments[0].name, "No such file"]);
    assert!(!message.contains("hunter2"));
    let report = restore(&folder, "KEY=hunter2 cp %f %p").expect_complete(&SAMPLE.stats());
    assert!(!report.to_string().contains("hunter2"));
}
