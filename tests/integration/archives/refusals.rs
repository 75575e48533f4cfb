//! Input that gives no report says why, and what to do.

use super::expect::{Expect, analyze};
use super::long_archive::{commit_time, write_archive};
use super::sample::{Folder, SAMPLE, SEGMENT, Sample, piped, work};
use crate::support::{Cluster, newest};

fn with_magic(magic: u16) -> Folder {
    SAMPLE.folder_of(|_, segment| {
        let mut bytes = segment.bytes.clone();
        for page in bytes.chunks_mut(8192).filter(|page| page[..2] != [0, 0]) {
            page[..2].copy_from_slice(&magic.to_le_bytes());
        }
        (segment.name.clone(), bytes)
    })
}

#[test]
fn no_segments() {
    let folder = Folder::new();
    analyze(folder.path()).expect_refusal(&["no WAL segments", "named like"]);
    analyze(folder.join("absent")).expect_refusal(&["absent", "No such file"]);
    analyze("gs://bucket/wal").expect_refusal(&["gs://", "--restore-command"]);
    folder.shell("echo text > notes; tar cf notes.tar notes; mkfifo pipe");
    analyze(folder.join("notes.tar")).expect_refusal(&["no WAL segments"]);
    analyze(folder.join("pipe")).expect_refusal(&["pipe", "save the WAL"]);
}

#[test]
fn not_wal() {
    let (folder, name) = (Folder::new(), &SAMPLE.segments[0].name);
    let text = b"not WAL\n".repeat(SEGMENT / 8);
    folder.write("dump.sql", &text);
    analyze(folder.join("dump.sql")).expect_refusal(&["dump.sql", "not WAL", "give segments"]);
    for (bytes, cause) in
        [(text, "not WAL"), (vec![0; SEGMENT], "only zeros"), (vec![], "too short")]
    {
        folder.write(name, bytes);
        analyze(folder.path()).expect_refusal(&[name, cause, "give segments"]);
    }
}

#[test]
fn a_stray_file_beside_the_wal_is_pointed_out() {
    let folder = SAMPLE.folder();
    folder.write("names.json", "{}");
    let command = analyze(folder.path()).arg(folder.join("names.json"));
    let notes = command.expect_complete(&SAMPLE.stats())["coverage"]["notes"].to_string();
    assert!(notes.contains("names.json, which is not WAL"), "{notes}");
}

#[test]
fn a_window_before_the_wal_is_told_its_first_time() {
    let folder = Folder::new();
    write_archive(folder.path(), 3);
    analyze(folder.path())
        .args(["--to", "2025-12-31"])
        .expect_refusal(&["ends at 2025-12-31", &format!("WAL is {}", commit_time(1))]);
}

#[test]
fn only_a_recycled_segment() {
    let folder = Folder::new();
    folder.write(&SAMPLE.segments[3].name, &SAMPLE.segments[0].bytes);
    analyze(folder.path()).expect_refusal(&["recycled", "whole pg_wal"]);
}

#[test]
fn other_versions_by_name_and_an_unknown_magic_by_number() {
    analyze(with_magic(0xD101).path()).expect_refusal(&["PostgreSQL 12", "pg_waldump"]);
    analyze(with_magic(0xD121).path()).expect_refusal(&["PostgreSQL 19", "13 to 18"]);
    analyze(with_magic(0xD1FE).path()).expect_refusal(&["0xD1FE", "13 to 18"]);
}

#[test]
fn encrypted_files() {
    let home = Folder::new();
    let gpg = format!(
        "gpg -q --homedir {} --batch --passphrase x --s2k-count 1024 --symmetric",
        home.path().display()
    );
    let encrypted = piped(&gpg, &SAMPLE.segments[0].bytes);
    home.shell("gpgconf --homedir . --kill gpg-agent");
    let folder = SAMPLE.folder_of(|_, it| (format!("wal_005/{}.lz4", it.name), encrypted.clone()));
    analyze(folder.path()).expect_refusal(&["it is encrypted", "--restore-command"]);

    // libsodium, as in WAL-G, leaves no mark at all.
    let noise = &encrypted[100..];
    let folder = SAMPLE.folder_of(|_, it| (format!("wal_005/{}.br", it.name), noise.to_vec()));
    analyze(folder.path()).expect_refusal(&["encrypted", "--restore-command"]);
}

#[test]
fn two_clusters() {
    let db = Cluster::builder(newest()).segment_mb(1).own_identity().start();
    let other = Sample::of(&db.capture(|| work(&db, 5)));
    let system_id = db.sql("select system_identifier from pg_control_system()");

    for (at, suffix) in [(0, ""), (2, ""), (2, ".gz")] {
        let folder = SAMPLE.folder();
        let stranger =
            other.segments.iter().find(|it| it.name == SAMPLE.segments[at].name).unwrap();
        folder.write(&format!("{}{suffix}", stranger.name), &stranger.bytes);
        analyze(folder.path()).expect_refusal(&["cluster", &system_id]);
    }

    let repository =
        SAMPLE.folder_of(|_, it| (format!("shop/wals/{}", it.nested()), it.bytes.clone()));
    for segment in &other.segments {
        repository.write(&format!("shop2/wals/{}", segment.nested()), &segment.bytes);
    }
    let choose = |name: &str| analyze(repository.path()).args(["--cluster", name]);
    analyze(repository.path()).expect_refusal(&["--cluster", "shop:", "shop2:", &system_id]);
    choose("crm").expect_refusal(&["no cluster matches", "shop2:"]);
    choose("shop").expect_complete(&SAMPLE.stats());
    choose(&system_id).expect_complete(&other.stats());
}
