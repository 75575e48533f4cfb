//! `waltax top`.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Args;

use super::Status;
use super::input::{Input, InputArgs};
use super::live::{self, Interrupt};
use super::output::{is_capable_terminal, warn_of_problems};
use super::whatif::ModelArgs;
use crate::analysis::{Options, Sampling};
use crate::catalog::Catalog;
use crate::scan::Point;
use crate::tui;
use crate::tui::reader::{Capacity, Namer, Reader, Subject, Tail, Window};

const EXAMPLES: &str = "\
Examples:
  waltax top -d shop                      follow a server from now on
  waltax top /archive --last 10min        follow a folder as it grows
  waltax top --demo                       explore a finished window";

/// Each refresh copies what is known of the pages and prices every remedy anew, so a window that
/// grows follows fewer pages and samples fewer images.
const FOLLOWED_PAGES: usize = 50_000;
const FOLLOWED_TOUCHES: usize = 1 << 14;
const UNPACK_ONE_IN: u64 = 4;
const RECOMPRESS_ONE_IN: u64 = 32;

/// Watch WAL as it is written, or explore a window, in the terminal
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Top {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Top {
    pub fn run(self) -> Result<Status> {
        ensure!(
            is_capable_terminal(),
            "top needs a terminal; for a pipe, a file or a script use `waltax analyze` with the same \
             source, adding --duration 30s on a live server"
        );
        let (input, tail) = self.open()?;
        let options = self.options(&input, tail.is_some());
        let mut window =
            input.with_progress(|scan| Window::read(scan, options.clone(), tail.is_some()))?;
        input.settle(&mut window.coverage)?;
        let jobs = input.scan().jobs;
        let Input { wal, only, catalog, server, .. } = input;
        let model = self.model.context(None);
        let capacity = Capacity::default();
        let subject = Subject { wal, only, catalog, server, tail, jobs, options, model, capacity };
        let reader = Reader::new(subject, window);
        let coverage = tui::run(reader, Interrupt::catch()?.flag())?;
        warn_of_problems(&coverage);
        Ok(Status::from(&coverage))
    }

    /// A server or a folder is followed, unless the window has an end.
    fn open(&self) -> Result<(Input, Option<Tail>)> {
        let args = &self.input;
        let is_open_ended = args.window.to.is_none() && args.live.work().is_none();
        if !is_open_ended || args.demo || args.archive.is_given() || !args.live.server.is_named() {
            let paths = args.archive.paths.clone();
            let grows = is_open_ended && paths.iter().any(|path| path.is_dir());
            let tail = grows.then(|| Tail::Folder { paths, options: args.archive.options(None) });
            return Ok((args.open(false)?, tail));
        }
        let saved = args.catalog.as_deref().map(Catalog::load).transpose()?;
        let live = args.live.connect()?;
        let mut args = args.clone();
        if args.window.from.is_none() && args.window.last.is_none() {
            args.window.from = Some(Point::Lsn(live.link().position()?.flushed));
        }
        let mut input = live::past(&live, &args, false)?;
        let namer = saved.is_none().then(|| Namer::new(&live)).transpose()?;
        input.prefer_names(saved)?;
        Ok((input, Some(Tail::Server { live: Box::new(live), namer })))
    }

    fn options(&self, input: &Input, grows: bool) -> Options {
        let mut options = Options::careful(&input.scan());
        if grows {
            let Sampling { unpack_one_in, recompress_one_in, .. } = &mut options.sampling;
            *unpack_one_in = UNPACK_ONE_IN.max(*unpack_one_in);
            *recompress_one_in = RECOMPRESS_ONE_IN.max(*recompress_one_in);
            (options.max_pages, options.trace_len) = (FOLLOWED_PAGES, FOLLOWED_TOUCHES);
        }
        Options {
            max_pages: self.input.max_pages.map_or(options.max_pages, NonZeroUsize::get),
            ..options
        }
    }
}
