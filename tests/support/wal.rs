//! A folder of plain segments, and the part of it that a test is about.

use std::fs::{self, File};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use waltax::wal::Lsn;

use super::dump::{self, DumpedRecord};
use super::missing::is_failing;
use super::oracle::Stats;
use super::postgres::Postgres;
use super::process::Run;

/// Removed on drop, unless the test is failing.
pub struct Wal {
    pub postgres: Postgres,
    /// `None` means all of the folder.
    pub range: Option<Range<Lsn>>,
    dir: PathBuf,
    temporary: Option<TempDir>,
}

impl Wal {
    /// A folder that belongs to someone else, and stays.
    pub fn at(postgres: impl Into<Postgres>, dir: impl Into<PathBuf>) -> Self {
        Self { postgres: postgres.into(), range: None, dir: dir.into(), temporary: None }
    }

    fn empty(postgres: Postgres, range: Option<Range<Lsn>>) -> Self {
        let dir = TempDir::with_prefix("waltax-wal-").unwrap();
        Self { postgres, range, dir: dir.path().to_owned(), temporary: Some(dir) }
    }

    pub(super) fn copy(
        postgres: Postgres,
        from: &Path,
        names: RangeInclusive<&String>,
        range: Range<Lsn>,
    ) -> Self {
        let wal = Self::empty(postgres, Some(range));
        for name in segment_names(from).iter().filter(|name| names.contains(name)) {
            fs::copy(from.join(name), wal.dir.join(name)).unwrap();
        }
        wal
    }

    /// The committed sample of a major version: a folder of `NAME.zst` segments of 1 MB.
    pub fn fixture_dir(major: u32) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/wal/{major}"))
    }

    /// That sample, unpacked.
    pub fn fixture(major: u32) -> Self {
        let wal = Self::empty(major.into(), None);
        for entry in fs::read_dir(Self::fixture_dir(major)).unwrap() {
            let packed = entry.unwrap().path();
            let plain = File::create(wal.dir.join(packed.file_stem().unwrap())).unwrap();
            zstd::stream::copy_decode(File::open(&packed).unwrap(), plain).unwrap();
        }
        wal
    }

    /// The sample behind `--demo`, unpacked.
    pub fn demo() -> Self {
        let wal = Self::empty(18.into(), None);
        let packed = include_bytes!("../../fixtures/wal/demo/wal.tar.zst");
        tar::Archive::new(zstd::Decoder::new(&packed[..]).unwrap()).unpack(&wal.dir).unwrap();
        wal
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// In order.
    pub fn segments(&self) -> Vec<PathBuf> {
        segment_names(&self.dir).iter().map(|name| self.dir.join(name)).collect()
    }

    /// Copies the segments to a folder, which it makes.
    pub fn save(&self, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for name in segment_names(&self.dir) {
            fs::copy(self.dir.join(&name), to.join(name)).unwrap();
        }
    }

    /// The source and window for waltax.
    pub fn args(&self) -> Vec<String> {
        let mut args = vec![self.dir.display().to_string()];
        if let Some(range) = &self.range {
            args.extend([format!("--from={}", range.start), format!("--to={}", range.end)]);
        }
        args
    }

    /// pg_waldump of the right version, on `range` or else on the whole folder.
    pub fn waldump_range(&self, range: Option<&Range<Lsn>>) -> Command {
        let segments = self.segments();
        let mut command = self.postgres.command("pg_waldump");
        match range {
            Some(range) => {
                let name = segments[0].file_name().unwrap().to_str().unwrap();
                command.arg("--path").arg(&self.dir).args([
                    format!("--timeline={}", u32::from_str_radix(&name[..8], 16).unwrap()),
                    format!("--start={}", range.start),
                    format!("--end={}", range.end),
                ])
            }
            None => command.args([&segments[0], segments.last().unwrap()]),
        };
        command
    }

    pub fn waldump(&self) -> Command {
        self.waldump_range(self.range.as_ref())
    }

    /// What `pg_waldump --stats=record` counts.
    pub fn stats(&self) -> Stats {
        Stats::parse(&self.waldump().arg("--stats=record").ok())
    }

    /// What pg_waldump prints, with further options such as `--rmgr=Heap`.
    pub fn records(&self, options: &[&str]) -> Vec<DumpedRecord> {
        dump::parse(&self.waldump().arg("--bkp-details").args(options).ok())
    }

    pub fn stats_between(&self, range: Range<Lsn>) -> Stats {
        Stats::parse(&self.waldump_range(Some(&range)).arg("--stats=record").ok())
    }
}

impl Drop for Wal {
    fn drop(&mut self) {
        if let Some(dir) = self.temporary.take().filter(|_| is_failing()) {
            eprintln!("kept the WAL: {}", self.args().join(" "));
            let _ = dir.keep();
        }
    }
}

fn segment_names(dir: &Path) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| name.len() == 24 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .collect();
    names.sort();
    names
}
