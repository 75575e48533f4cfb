//! The source and window that every view reads through.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Args;
use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::archive::ArchiveArgs;
use super::live::{LiveArgs, STRAY_SERVER};
use super::window::WindowArgs;
use crate::analysis::{Options, Summary};
use crate::catalog::Catalog;
use crate::pg;
use crate::report::server::Server;
use crate::report::{Coverage, Problem};
use crate::scan::{Point, Scan, Window};
use crate::source::live::Names;
use crate::source::{Content, Images, Wal, archive};
use crate::wal::{Lsn, LsnRange, Xid, rmgr};

/// The fold is one thread's work, so more workers than this only wait for it.
const MAX_DEFAULT_JOBS: usize = 8;
/// Work shorter than this shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

const NO_SOURCE: &str = "no WAL to read; give one of:
  PATH...                          segments, a folder, a data directory, a backup repository or a tar
  -d DBNAME|CONNINFO|URI           a live server (also -h, -p, -U and the PG* variables)
  s3://BUCKET/PREFIX               a remote archive
  --restore-command 'CMD %f %p'    any other store
  --demo                           a built-in sample";

#[derive(Debug, Clone, Default, Args)]
pub struct InputArgs {
    /// Read a built-in sample: a minute of a small shop's WAL
    #[arg(long, conflicts_with_all = ["paths", "restore_command", "catalog", "dbname", "host"])]
    pub demo: bool,

    /// Take relation names from this file, which `waltax catalog` writes
    #[arg(long, value_name = "FILE")]
    pub catalog: Option<PathBuf>,

    /// Threads to read with [default: the cores, up to 8]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,

    /// The most pages to follow, at up to 100 bytes each; past it, a fixed sample stands for all
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub max_pages: Option<NonZeroUsize>,

    #[command(flatten)]
    pub archive: ArchiveArgs,

    #[command(flatten)]
    pub window: WindowArgs,

    #[command(flatten)]
    pub live: LiveArgs,
}

/// A window of WAL, open and ready to scan.
pub struct Input {
    pub wal: Wal,
    pub range: LsnRange,
    pub catalog: Catalog,
    pub server: Option<Server>,
    /// The transactions of `-c`, where others wrote beside them.
    pub only: Option<HashSet<Xid>>,
    /// Whether one of the rollbacks that `only` leaves out may be a savepoint of that SQL.
    pub may_lack_savepoints: bool,
    /// What went wrong before the scan.
    pub problems: Vec<Problem>,
    pub with_images: bool,
    jobs: usize,
    max_pages: Option<NonZeroUsize>,
}

impl InputArgs {
    /// `with_images` asks for the contents of images even where fetching them costs extra.
    pub fn open(&self, with_images: bool) -> Result<Input> {
        // Before anything runs, so that a mistake costs nothing.
        self.ensure_paths_exist()?;
        let saved = self.catalog.as_deref().map(Catalog::load).transpose()?;
        let mut input = if self.demo || self.archive.is_given() {
            self.open_files(with_images)?
        } else if self.live.server.is_named() {
            self.live.open(self, with_images)?
        } else {
            bail!(NO_SOURCE);
        };
        input.prefer_names(saved)?;
        Ok(input)
    }

    /// A path that is not there was often meant as something else.
    fn ensure_paths_exist(&self) -> Result<()> {
        for path in self.archive.paths.iter().filter(|path| matches!(path.try_exists(), Ok(false)))
        {
            let text = path.to_string_lossy();
            ensure!(!pg::is_connection_string(&text), STRAY_SERVER);
            let remedy = match self.live.server.is_given() {
                true => "put -c before SQL, and -- before a command",
                false => "put -d before the name of a database",
            };
            ensure!(text.contains('/'), "there is no file or folder {text:?}; {remedy}");
        }
        Ok(())
    }

    fn open_files(&self, with_images: bool) -> Result<Input> {
        let mut input;
        if self.demo {
            let packed = include_bytes!("../../fixtures/wal/demo/wal.tar.zst");
            input = self.input(archive::from_packed_tar("built-in sample", packed)?, with_images);
            input.catalog =
                Catalog::from_json(include_str!("../../fixtures/wal/demo/catalog.json"))?;
        } else {
            input = self.input(self.archive.open(self.window.first_segment())?, with_images);
        }
        // The PG* variables alone are no request for names: they may be meant for something else.
        if self.live.server.is_given() {
            input.catalog = Names::read(&self.live.server.connect()?)?.catalog();
        }
        input.narrow_to(self.window.window())?;
        Ok(input)
    }

    /// All of `wal`, with no names.
    pub fn input(&self, wal: Wal, with_images: bool) -> Input {
        let cores = std::thread::available_parallelism()
            .map_or(1, |cores| cores.get().min(MAX_DEFAULT_JOBS));
        Input {
            wal,
            range: LsnRange::ALL,
            catalog: Catalog::default(),
            server: None,
            only: None,
            may_lack_savepoints: false,
            problems: Vec::new(),
            with_images,
            jobs: self.jobs.map_or(cores, usize::from),
            max_pages: self.max_pages,
        }
    }
}

impl Input {
    pub fn scan(&self) -> Scan<'_> {
        Scan {
            range: self.range,
            only: self.only.as_ref(),
            images: if self.with_images { Images::All } else { Images::None },
            jobs: self.jobs,
            ..Scan::new(&self.wal)
        }
    }

    /// Takes the names of `--catalog` if there are any, and refuses those of another cluster.
    pub fn prefer_names(&mut self, saved: Option<Catalog>) -> Result<()> {
        if let Some(saved) = saved {
            self.catalog = saved;
        }
        self.catalog.ensure_belongs_to(self.wal.layout.system_id)
    }

    /// Applies a window to WAL in files, and says where times reach beyond it.
    fn narrow_to(&mut self, window: Window) -> Result<()> {
        let range = window.resolve(&self.scan(), None)?;
        if let Some(Point::Time(to)) = window.to
            && range.to <= self.scan().available().from
        {
            let mut first = to;
            self.scan().each(rmgr::time, |time| {
                first = time;
                ControlFlow::Break(())
            })?;
            bail!(
                "the window ends at {to}, but the first time in this WAL is {first}; change --to"
            );
        }
        let is_time = |point| matches!(point, Some(Point::Time(_)));
        let starts_later = range.from == Lsn(0) && (is_time(window.from) || window.last.is_some());
        let ends_earlier = range.to == Lsn::MAX && is_time(window.to);
        for (is_short, how) in [(starts_later, "starts later"), (ends_earlier, "ends earlier")] {
            let note = || format!("This WAL {how} than the window that was asked for.");
            self.wal.notes.extend(is_short.then(note));
        }
        self.range = range;
        Ok(())
    }

    /// Runs `work` with a scan that shows its progress on a terminal.
    pub fn with_progress<T>(&self, work: impl FnOnce(&Scan<'_>) -> T) -> T {
        let (started, bar) = (Instant::now(), OnceLock::new());
        let show = |done, total| {
            if bar.get().is_some() || started.elapsed() > PATIENCE {
                bar.get_or_init(|| progress_bar(total)).set_position(done);
            }
        };
        work(&Scan { progress: Some(&show), ..self.scan() })
    }

    pub fn summarize(&self, options: Options) -> Result<Summary> {
        let options = Options {
            max_pages: self.max_pages.map_or(options.max_pages, NonZeroUsize::get),
            ..options
        };
        let mut summary = self.with_progress(|scan| Summary::read(scan, options))?;
        let files = summary.slots.iter().filter_map(|slot| slot.key.locator());
        summary.coverage.notes.extend(self.catalog.explain_unnamed(files));
        self.settle(&mut summary.coverage)?;
        Ok(summary)
    }

    /// Completes the coverage of a scan, and refuses files that hold nothing at all.
    pub fn settle(&self, coverage: &mut Coverage) -> Result<()> {
        coverage.problems.extend(self.problems.iter().cloned());
        coverage.complete = coverage.problems.is_empty();
        coverage
            .others
            .iter_mut()
            .for_each(|others| others.may_hold_own = self.may_lack_savepoints);
        let is_files = self.server.is_none() && matches!(self.wal.content, Content::Segments(_));
        if coverage.start_lsn.is_some() || !is_files {
            return Ok(());
        }
        let cause =
            coverage.problems.first().map_or_default(|problem| format!(" ({})", problem.message));
        ensure!(
            self.range != LsnRange::ALL,
            "{} holds no whole record{cause}; add the segments that follow it",
            self.wal.origin
        );
        let held = Scan::new(&self.wal).available();
        ensure!(
            self.range.from < held.to && self.range.to > held.from,
            "the window lies outside the WAL in {}, which runs from {} to {}; change --from or --to",
            self.wal.origin,
            held.from,
            held.to
        );
        Ok(())
    }
}

fn progress_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{wide_bar} {binary_bytes} of {binary_total_bytes}, {eta} left",
    );
    ProgressBar::new(total)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
