//! Folders and tar files of every shape give the numbers of the clean folder.

use std::os::unix::fs::symlink;

use super::expect::{Expect, Problem, analyze};
use super::sample::{Folder, PAGE, SAMPLE, SEGMENT, Sample, piped, work};
use crate::support::{Cluster, Wal, need, newest, waltax};

#[test]
fn an_archive_command_folder_with_leftovers() {
    let folder = SAMPLE.folder();
    let next = SAMPLE.last().name_after(1);
    for leftover in [
        format!("{}.00000028.backup", SAMPLE.segments[0].name),
        format!(".{next}.Xy12Ab"),
        format!(".~tmp~/{next}"),
        format!("._{next}"),
        format!("__MACOSX/._{next}"),
        format!("{next}.sha256"),
        format!("{next}.gz.md5"),
        format!("{next}.tmp"),
        ".DS_Store".to_owned(),
        "SHA256SUMS".to_owned(),
    ] {
        folder.write(&leftover, "START WAL LOCATION: 0/2000028 and some more text");
    }
    analyze(folder.path()).expect_complete(&SAMPLE.stats());

    let everything = std::fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().path());
    let globbed =
        everything.filter(|path| !path.file_name().unwrap().to_str().unwrap().starts_with('.'));
    waltax(["analyze"]).args(globbed).expect_complete(&SAMPLE.stats());
}

#[test]
fn lower_case_names_in_a_path_with_spaces_and_accents() {
    let folder = SAMPLE.folder_of(|_, segment| {
        (format!("été 2026/归档 1/{}", segment.name.to_lowercase()), segment.bytes.clone())
    });
    assert!(SAMPLE.segments.iter().any(|it| it.name != it.name.to_lowercase()));
    analyze(folder.join("été 2026")).expect_complete(&SAMPLE.stats());
}

#[test]
fn symbolic_links_and_a_loop() {
    let (real, links) = (SAMPLE.folder(), Folder::new());
    links.write("wal/README", "");
    for segment in &SAMPLE.segments {
        symlink(real.join(&segment.name), links.join("wal").join(&segment.name)).unwrap();
    }
    symlink(links.join("wal"), links.join("wal/loop")).unwrap();
    symlink(links.join("wal"), links.join("alias")).unwrap();
    analyze(links.join("alias")).expect_complete(&SAMPLE.stats());
}

#[test]
fn a_renamed_segment_is_placed_by_its_header() {
    let (folder, segment) = (Folder::new(), &SAMPLE.segments[1]);
    folder.write("suspect.bin", &segment.bytes);
    analyze(folder.join("suspect.bin")).expect_complete(&SAMPLE.stats_within(segment.span.clone()));
}

#[test]
fn one_cluster_over_several_folders() {
    let folder =
        SAMPLE.folder_of(|at, it| (format!("day{}/{}", at / 3, it.name), it.bytes.clone()));
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
    let first_two = SAMPLE.segments[0].span.start..SAMPLE.segments[5].span.end;
    analyze(folder.join("day1"))
        .arg(folder.join("day0"))
        .expect_complete(&SAMPLE.stats_within(first_two));
}

#[test]
fn the_same_segment_twice_even_if_one_copy_is_cut() {
    let folder = SAMPLE.folder();
    let [same, cut_plain, cut_packed, padded] = [0, 1, 2, 3].map(|at| &SAMPLE.segments[at]);
    folder.write(&format!("{}.gz", same.name), piped("gzip", &same.bytes));
    folder.write(&format!("{}.gz", cut_plain.name), piped("gzip", &cut_plain.bytes));
    folder.write(&cut_plain.name, &cut_plain.bytes[..SEGMENT - 100]);
    folder.write(&format!("0/{}.gz", cut_packed.name), &piped("gzip", &cut_packed.bytes)[..9000]);
    let mut early = padded.bytes.clone();
    early[9 * PAGE..].fill(0);
    folder.write(&format!("{}.partial", padded.name), early);
    analyze(folder.path()).arg(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn a_running_data_directory_with_recycled_and_preallocated_files() {
    let db = Cluster::builder(newest()).segment_mb(1).set("wal_keep_size", "0").start();
    work(&db, 2);
    db.sql("create table big as select repeat('x', 900) from generate_series(1, 6000); checkpoint");
    db.sql("checkpoint");
    db.sql("insert into big select repeat('y', 900) from generate_series(1, 1500)");
    db.sql("select pg_switch_wal()");
    // With the server gone, no background record can follow the switch.
    db.crash();

    let files = Wal::at(newest(), db.wal_dir()).segments();
    let is_current = |path: &&std::path::PathBuf| {
        let segment = super::sample::Segment::read(path);
        segment.name.ends_with(&format!("{:08X}", segment.span.start.0 >> 20))
    };
    let clean = Folder::new();
    for path in files.iter().take_while(is_current) {
        std::fs::copy(path, clean.path().join(path.file_name().unwrap())).unwrap();
    }
    let sample = Sample::of(&Wal::at(newest(), clean.path()));
    assert!(sample.segments.len() < files.len(), "some files are recycled");

    db.write_file(&format!("pg_wal/{}", sample.last().name_after(40)), vec![0; SEGMENT]);
    db.write_file(&format!("pg_wal/archive_status/{}.ready", sample.last().name_after(1)), "");
    std::fs::create_dir_all(db.wal_dir().join("summaries")).unwrap();
    db.write_file("pg_wal/summaries/0000000100000000010000280000000001000100.summary", "x");
    analyze(db.data_dir()).expect_complete(&sample.stats());
    analyze(db.wal_dir()).expect_complete(&sample.stats());
}

#[test]
fn wal_g() {
    let methods =
        [("lz4", "lz4 -q"), ("lzma", "lzma -0"), ("zst", "zstd -q"), ("br", "brotli -q 1")];
    let folder = SAMPLE.folder_of(|index, segment| {
        let (suffix, command) = methods[index % methods.len()];
        (format!("wal_005/{}.{suffix}", segment.name), piped(command, &segment.bytes))
    });
    let backup = format!("basebackups_005/base_{}", SAMPLE.segments[0].name);
    folder.write(&format!("{backup}/tar_partitions/part_001.tar.lz4"), "not WAL");
    folder.write(&format!("{backup}_backup_stop_sentinel.json"), "{}");
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn cloudnativepg() {
    let methods = &super::compression::METHODS[..6];
    let folder = SAMPLE.folder_of(|index, segment| {
        let (suffix, command, _) = methods[index % methods.len()];
        (format!("shop/wals/{}.{suffix}", segment.nested()), piped(command, &segment.bytes))
    });
    folder.write("shop/base/20260101T000000/data.tar.gz", "not WAL");
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn tar_members_in_any_order() {
    ["zstd", "lz4"].into_iter().for_each(need);
    let folder = SAMPLE.folder();
    folder.shell(
        "mkdir tars; tar cf tars/wal.tar $(ls -r 0*); cd tars
         gzip -1 < wal.tar > wal.tgz; zstd -q wal.tar; lz4 -q < wal.tar > no-suffix",
    );
    for name in ["wal.tar", "wal.tgz", "wal.tar.zst", "no-suffix"] {
        analyze(folder.join("tars").join(name)).expect_complete(&SAMPLE.stats());
    }
}

#[test]
fn a_tar_of_a_compressed_archive() {
    let folder =
        SAMPLE.folder_of(|_, it| (format!("a/{}.gz", it.nested()), piped("gzip", &it.bytes)));
    folder.shell("tar cf plain.tar a; tar czf packed.tar.gz a");
    analyze(folder.join("plain.tar")).expect_complete(&SAMPLE.stats());
    analyze(folder.join("packed.tar.gz")).expect_complete(&SAMPLE.stats());
}

#[test]
fn sparse_tar_members() {
    let (folder, last) = (SAMPLE.folder(), &SAMPLE.last().name);
    // The zeros after the switch become a hole, as on a file system that compresses.
    folder.shell(&format!(
        "cp --sparse=always {last} copy; mv copy {last}
         tar c --sparse --format=gnu 0* > wal.tar; gzip -1k wal.tar
         tar c --sparse --format=pax 0* > pax.tar"
    ));
    let size = folder.join("wal.tar").metadata().unwrap().len();
    assert!(size < (SAMPLE.segments.len() * SEGMENT) as u64, "no member is sparse");
    for name in ["wal.tar", "wal.tar.gz"] {
        analyze(folder.join(name)).expect_complete(&SAMPLE.stats());
    }
    analyze(folder.join("pax.tar")).expect_refusal(&["unpack it with tar"]);
}

#[test]
fn a_tar_for_each_segment() {
    let folder = SAMPLE.folder();
    folder.shell("for file in 0*; do tar czf $file.tar.gz --remove-files $file; done");
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn a_tar_that_breaks_off_between_members() {
    let folder = SAMPLE.folder();
    let three_members = 3 * (512 + SEGMENT);
    let lost = &SAMPLE.segments[3];
    let stats = SAMPLE.stats_within(SAMPLE.segments[0].span.start..lost.span.start);
    for kept in [three_members, three_members + 100] {
        folder.shell(&format!(
            "tar c --format=ustar 0* | head -c {kept} > cut.tar; gzip -1fk cut.tar"
        ));
        for file in ["cut.tar", "cut.tar.gz"] {
            let problem = Problem { kind: "unreadable", file, span: lost.span.clone() };
            analyze(folder.join(file)).expect_incomplete(&stats, &[problem]);
        }
    }
}

#[test]
fn tar_members_are_never_written_to_their_paths() {
    let folder = SAMPLE.folder();
    folder.shell("mkdir -p in/cwd; tar czPf in/wal.tgz --transform 's,^,../,' 0*");
    let mut command = analyze(folder.join("in/wal.tgz")).env("TMPDIR", folder.join("in/cwd"));
    command.0.current_dir(folder.join("in/cwd"));
    command.expect_complete(&SAMPLE.stats());
    assert_eq!(folder.shell("find in -type f"), "in/wal.tgz");
}
