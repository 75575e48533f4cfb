//! `waltax diff`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueHint, value_parser};

use super::Status;
use super::archive::ArchiveArgs;
use super::check::scope;
use super::input::InputArgs;
use super::live::{LiveArgs, ServerArgs};
use super::output::{DepthArgs, OutputArgs, REPORT_FORMATS, Rendition};
use super::window::{WindowArgs, parse_point};
use crate::analysis::workload;
use crate::gate::{self, baseline};
use crate::render::pages;
use crate::report::SCHEMA_VERSION;
use crate::report::comparison::{self, Side};
use crate::scan::Point;
use crate::units;

const EXAMPLES: &str = "\
Examples:
  waltax analyze -d shop -o before.json -- make test
  waltax diff before.json after.json
  waltax diff wal/monday wal/tuesday --catalog names.json
  waltax diff /archive /archive --from 09:00 --to 10:00 --from 14:00 --to 15:00
  waltax diff batched/ single/ --operations 10000";

/// What changed between two saved reports, baselines or WAL paths
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// The JSON of `analyze`, a baseline of `check`, or WAL in files
    #[arg(value_name = "A", value_hint = ValueHint::AnyPath)]
    before: PathBuf,

    /// Any of the same
    #[arg(value_name = "B", value_hint = ValueHint::AnyPath)]
    after: PathBuf,

    /// Divide by this many operations instead of by the transactions; twice for A and B
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = value_parser!(u64).range(1..))]
    operations: Vec<u64>,

    /// Take the relation names of WAL from this file; twice for A and B
    #[arg(long, value_name = "FILE")]
    catalog: Vec<PathBuf>,

    /// Of WAL, count only this database
    #[arg(long, value_name = "NAME|OID")]
    database: Vec<String>,

    /// Of WAL, start at this LSN, segment name or time; twice for A and B
    #[arg(long, value_name = "X", value_parser = parse_point, help_heading = "Window")]
    from: Vec<Point>,

    /// Of WAL, end at this LSN, segment name or time; twice for A and B
    #[arg(long, value_name = "X", value_parser = parse_point, help_heading = "Window")]
    to: Vec<Point>,

    /// Of WAL, only this much, counted back from its end; twice for A and B
    #[arg(long, value_name = "DURATION", value_parser = units::parse_duration, help_heading = "Window")]
    last: Vec<Duration>,

    /// Threads to read with [default: the cores, up to 8]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,

    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    depth: DepthArgs,
}

/// A side. A flag that is given once is for both.
#[derive(Debug, Clone, Copy)]
enum Which {
    A,
    B,
}

impl Which {
    fn of<T: Clone>(self, values: &[T]) -> Option<T> {
        match self {
            Which::A => values.first().cloned(),
            Which::B => values.last().cloned(),
        }
    }
}

impl Diff {
    pub fn run(self) -> Result<Status> {
        let format = self.output.format(REPORT_FORMATS)?;
        self.validate()?;
        let mut before = self.side(&self.before, Which::A)?;
        let mut after = self.side(&self.after, Which::B)?;
        if before.workload.operations.is_none() || after.workload.operations.is_none() {
            (before.workload.operations, after.workload.operations) = (None, None);
        }
        let coverages = [&after, &before].into_iter().filter_map(|side| side.coverage.as_ref());
        let report = comparison::Diff {
            schema_version: SCHEMA_VERSION,
            coverage: coverages.min_by_key(|coverage| coverage.complete).cloned(),
            comparison: gate::compare(&before.workload, &after.workload),
            before,
            after,
        };
        let page = || pages::diff::page(&report, self.depth.depth(format, 10));
        let rows = report.comparison.changes();
        self.output.write(format, Rendition { report: &report, rows, page: &page })?;
        Ok(report
            .coverage
            .as_ref()
            .map_or(Status::Done, |coverage| self.output.conclude(format, coverage)))
    }

    /// Refuses a flag that would be dropped without a word.
    fn validate(&self) -> Result<()> {
        let of_wal = [
            ("--catalog", self.catalog.len()),
            ("--from", self.from.len()),
            ("--to", self.to.len()),
            ("--last", self.last.len()),
        ];
        for (flag, times) in of_wal.into_iter().chain([("--operations", self.operations.len())]) {
            ensure!(times <= 2, "give {flag} once for both sides, or twice for A and B");
        }
        let saved: Vec<_> =
            [&self.before, &self.after].into_iter().filter(|path| is_json(path)).collect();
        // Counting fewer databases on one side alone would make the two unlike.
        let database = ("--database", 2 * self.database.len());
        let unusable =
            of_wal.into_iter().chain([database]).find(|(_, times)| times + saved.len() > 2);
        match unusable.zip(saved.first()) {
            Some(((flag, _), path)) => {
                bail!("{flag} is for WAL, and {} is already summed", path.display())
            }
            None => Ok(()),
        }
    }

    fn side(&self, path: &Path, which: Which) -> Result<Side> {
        let mut side = if is_json(path) {
            baseline::load_side(path)?
        } else {
            self.scan(path, which).with_context(|| format!("side {which:?}"))?
        };
        side.workload.operations = which.of(&self.operations).or(side.workload.operations);
        Ok(side)
    }

    fn scan(&self, path: &Path, which: Which) -> Result<Side> {
        let (from, to, last) = (which.of(&self.from), which.of(&self.to), which.of(&self.last));
        let args = InputArgs {
            catalog: which.of(&self.catalog),
            window: WindowArgs { from, to, last },
            jobs: self.jobs,
            archive: ArchiveArgs { paths: vec![path.to_owned()], ..ArchiveArgs::default() },
            live: LiveArgs { server: self.server.clone(), ..LiveArgs::default() },
            ..InputArgs::default()
        };
        let input = args.open(true)?;
        let summary = scope::summarize(&input, &self.database, true)?;
        let workload = workload::measure(&summary, &input.catalog);
        Ok(Side { path: path.display().to_string(), coverage: Some(summary.coverage), workload })
    }
}

/// By its name or its first byte. WAL cannot be read from a pipe, so a pipe is taken for JSON.
fn is_json(path: &Path) -> bool {
    let opens_object = || {
        let mut first = [0];
        File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok() && first == *b"{"
    };
    let is_pipe = path.exists() && !path.is_file() && !path.is_dir();
    is_pipe
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        || opens_object()
}
