//! Real WAL held in memory, with every record that pg_waldump found in it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;
use waltax::wal::Lsn;

use crate::support::{Cluster, Counts, Run, Stats, Wal, is_failing, need, newest};

pub const PAGE: usize = 8192;
pub const SEGMENT: usize = 1 << 20;

/// Six or more segments of 1 MB. Records cross from one to the next, and a switch ends the last.
pub static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    let sample = Sample::of(&db.capture(|| work(&db, 5)));
    assert!(sample.segments.len() >= 6);
    sample
});

/// What a shell command makes of `input`.
pub fn piped(command: &str, input: &[u8]) -> Vec<u8> {
    if command != "snappy" {
        need(command.split(' ').next().unwrap());
    }
    super::targets::piped(command, input)
}

/// Writes a little over `megabytes` of rows, index entries, images and commits.
pub fn work(db: &Cluster, megabytes: u32) {
    db.sql("create table if not exists t (id serial primary key, note text)");
    for _ in 0..megabytes {
        db.sql(
            "insert into t (note) select repeat(md5(i::text), 30) from generate_series(1, 900) i;
             checkpoint;
             update t set note = 'short' where id in (select id from t order by id desc limit 60)",
        );
    }
}

#[derive(Clone)]
pub struct Segment {
    pub name: String,
    pub bytes: Vec<u8>,
    pub span: Range<Lsn>,
}

#[derive(Clone)]
pub struct Record {
    pub span: Range<Lsn>,
    name: String,
    counts: Counts,
}

pub struct Sample {
    pub segments: Vec<Segment>,
    pub records: Vec<Record>,
}

impl Sample {
    /// All of a folder whose last segment was switched.
    pub fn of(wal: &Wal) -> Sample {
        let segments: Vec<_> = wal.segments().iter().map(|path| Segment::read(path)).collect();
        let size = segments[0].bytes.len() as u64;
        let dump = wal.waldump_range(None).ok();
        let records = dump.lines().map(|line| Record::parse(line, size)).collect();
        let sample = Sample { segments, records };
        let table = wal.waldump_range(None).arg("--stats=record").ok();
        assert_eq!(sample.stats(), Stats::parse(&table), "pg_waldump's lines add up to its table");
        sample
    }

    pub fn stats(&self) -> Stats {
        stats_of(&self.records)
    }

    /// Of the records that lie wholly inside `span`.
    pub fn stats_within(&self, span: Range<Lsn>) -> Stats {
        stats_of(self.within(span))
    }

    pub fn within(&self, span: Range<Lsn>) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |it| span.start <= it.span.start && it.span.end <= span.end)
    }

    /// Of the records that have no byte in any of `holes`.
    pub fn stats_around(&self, holes: &[Range<Lsn>]) -> Stats {
        let is_clear = |it: &&Record| {
            holes.iter().all(|hole| it.span.end <= hole.start || hole.end <= it.span.start)
        };
        stats_of(self.records.iter().filter(is_clear))
    }

    pub fn last(&self) -> &Segment {
        self.segments.last().unwrap()
    }

    /// A folder of the plain segments.
    pub fn folder(&self) -> Folder {
        self.folder_of(|_, segment| (segment.name.clone(), segment.bytes.clone()))
    }

    /// A folder with the path and content that `file` gives for each segment and its index.
    pub fn folder_of(&self, file: impl Fn(usize, &Segment) -> (String, Vec<u8>)) -> Folder {
        let folder = Folder::new();
        for (index, segment) in self.segments.iter().enumerate() {
            let (path, bytes) = file(index, segment);
            folder.write(&path, bytes);
        }
        folder
    }
}

pub fn stats_of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Stats {
    let mut stats = BTreeMap::<String, Counts>::new();
    for record in records {
        let row = stats.entry(record.name.clone()).or_default();
        *row = [*row, record.counts].into_iter().sum();
    }
    Stats(stats)
}

impl Segment {
    pub fn read(path: &Path) -> Segment {
        let bytes = fs::read(path).unwrap();
        let start = Lsn(u64::from_le_bytes(bytes[8..16].try_into().unwrap()));
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        Segment { name, span: start..start + bytes.len() as u64, bytes }
    }

    pub fn at(&self, offset: usize) -> Lsn {
        self.span.start + offset as u64
    }

    /// The name of the segment `ahead` places on, within one log id.
    pub fn name_after(&self, ahead: u32) -> String {
        let index = u32::from_str_radix(&self.name[16..], 16).unwrap();
        format!("{}{:08X}", &self.name[..16], index + ahead)
    }

    /// With the subfolder that pgBackRest and Barman put it in.
    pub fn nested(&self) -> String {
        format!("{}/{}", &self.name[..16], self.name)
    }
}

impl Record {
    /// `rmgr: Heap len (rec/tot): 59/ 59, tx: 7, lsn: 0/01000028, prev 0/0, desc: INSERT ...`
    fn parse(line: &str, segment_size: u64) -> Record {
        let after = |mark: &str| {
            let rest = line.split_once(mark).unwrap_or_else(|| panic!("no {mark} in {line}")).1;
            rest.split(',').next().unwrap().trim()
        };
        let word = |mark| after(mark).split(' ').next().unwrap();
        let (own, total) = after("(rec/tot):").split_once('/').unwrap();
        let [own, total] = [own, total].map(|len| len.trim().parse::<u64>().unwrap());
        let start: Lsn = after("lsn:").parse().unwrap();

        let (mut end, mut left, page) = (start.0, total, PAGE as u64);
        while left > 0 {
            if end.is_multiple_of(page) {
                end += if end.is_multiple_of(segment_size) { 40 } else { 24 };
            }
            let step = left.min(page - end % page);
            (end, left) = (end + step, left - step);
        }
        Record {
            span: start..Lsn(end),
            name: format!("{}/{}", word("rmgr:"), word("desc:")),
            counts: Counts { records: 1, bytes: total, fpi_bytes: total - own },
        }
    }
}

/// Removed on drop, unless the test is failing.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::with_prefix("waltax-archive-").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, path: &str) -> PathBuf {
        self.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.join(path)).unwrap();
    }

    pub fn shell(&self, script: &str) -> String {
        Command::new("sh").current_dir(self.path()).args(["-ec", script]).ok()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if is_failing() {
            eprintln!("kept {}", self.path().display());
            self.0.disable_cleanup(true);
        }
    }
}
