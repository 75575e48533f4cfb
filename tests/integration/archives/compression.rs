//! Each method, as its own command-line tool writes it.

use super::expect::{Expect, Problem, analyze};
use super::sample::{Folder, PAGE, SAMPLE, SEGMENT, piped};

/// Suffix, command, and whether a file may hold several streams.
pub const METHODS: [(&str, &str, bool); 8] = [
    ("gz", "gzip -1", true),
    ("zst", "zstd -q", true),
    ("lz4", "lz4 -q", true),
    ("bz2", "bzip2 -1", true),
    ("xz", "xz -0", true),
    ("snappy", "snappy", true),
    ("lzma", "xz --format=lzma -0", false),
    ("br", "brotli -q 1", false),
];

#[test]
fn every_method() {
    for (suffix, command, _) in METHODS {
        let folder =
            SAMPLE.folder_of(|_, it| (format!("{}.{suffix}", it.name), piped(command, &it.bytes)));
        analyze(folder.path()).expect_complete(&SAMPLE.stats());
    }
}

#[test]
fn concatenated_streams_and_a_method_that_changes_midway() {
    let methods: Vec<_> = METHODS.iter().filter(|method| method.2).collect();
    let folder = SAMPLE.folder_of(|index, segment| {
        let (suffix, command, _) = methods[index % methods.len()];
        let streams = segment.bytes.chunks(400_001).flat_map(|chunk| piped(command, chunk));
        (format!("{}.{suffix}", segment.name), streams.collect())
    });
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn pzstd_starts_with_a_skippable_frame() {
    let folder = SAMPLE.folder_of(|_, it| (it.name.clone(), piped("pzstd -q -c", &it.bytes)));
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

#[test]
fn content_decides_over_the_suffix() {
    let files =
        [(".gz", "cat"), (".br", "cat"), (".lz4", "zstd -q"), (".lzma", "gzip"), ("", "lzma -0")];
    let folder = SAMPLE.folder_of(|index, segment| {
        let (suffix, command) = files[index % files.len()];
        (format!("{}{suffix}", segment.name), piped(command, &segment.bytes))
    });
    analyze(folder.path()).expect_complete(&SAMPLE.stats());
}

/// Even where the cut takes only the trailer, and so no record.
#[test]
fn a_cut_stream_is_never_silent() {
    let segment = &SAMPLE.segments[2];
    for (suffix, command, _) in METHODS {
        let packed = piped(command, &segment.bytes);
        for kept in [packed.len() / 2, packed.len() - 1] {
            let folder = SAMPLE.folder();
            folder.remove(&segment.name);
            let name = format!("{}.{suffix}", segment.name);
            folder.write(&name, &packed[..kept]);

            let outcome = analyze(folder.path()).arg("--format=json").run();
            assert_eq!(outcome.code, Some(3), "{name}, {kept} bytes: {}", outcome.stderr);
            let report = outcome.json();
            let problem = &report["coverage"]["problems"][0];
            assert!(problem["file"].as_str().unwrap().ends_with(&name), "{problem}");
            let counted = report["totals"]["records"].as_u64().unwrap();
            let elsewhere = SAMPLE.stats_around(std::slice::from_ref(&segment.span));
            assert!(
                (elsewhere.total().records..=SAMPLE.stats().total().records).contains(&counted)
            );
        }
    }
}

#[test]
fn what_precedes_a_cut_is_counted() {
    let (segment, whole) = (&SAMPLE.segments[2], 70 * PAGE);
    for command in ["gzip -1", "zstd -q", "lz4 -q"] {
        let mut packed = piped(command, &segment.bytes[..whole]);
        packed.extend(&piped(command, &segment.bytes[whole..])[..8]);
        let folder = SAMPLE.folder();
        folder.write(&segment.name, packed);
        let span = segment.at(whole)..segment.span.end;
        let stats = SAMPLE.stats_around(std::slice::from_ref(&span));
        let problem = Problem { kind: "unreadable", file: &segment.name, span };
        analyze(folder.path()).expect_incomplete(&stats, &[problem]);
    }
}

/// Unpacking all of it, a terabyte, would take many minutes.
#[test]
fn a_file_that_unpacks_past_its_segment_is_stopped_there() {
    let segment = &SAMPLE.segments[1];
    let mut packed = piped("zstd -q", &segment.bytes);
    let zeros = zstd::bulk::compress(&vec![0; 64 * SEGMENT], 1).unwrap();
    packed.extend(zeros.repeat(16 << 10));
    let folder = SAMPLE.folder();
    folder.write(&segment.name, packed);
    let report = analyze(folder.path()).arg("--format=json").run().json();
    assert_eq!(crate::support::Stats::of(&report), SAMPLE.stats());
}

#[test]
fn a_dictionary_past_the_limit_is_refused() {
    let segment = &SAMPLE.segments[1];
    for (suffix, command) in [("zst", "zstd -q --long=30"), ("br", "brotli -q 3 --large_window=30")]
    {
        let (folder, name) = (Folder::new(), format!("{}.{suffix}", segment.name));
        folder.write(&name, piped(command, &segment.bytes));
        analyze(folder.path()).expect_refusal(&["cannot read", &name]);
    }
}
