//! From a window on a live server to an input that is ready to scan.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::cli::input::{Input, InputArgs};
use crate::scan::{Point, Scan, Window, own_transactions};
use crate::source::Images;
use crate::source::live::{Live, Names, Search, Sighting, Watch, Work, unflushed_note};
use crate::units;
use crate::wal::{LONG_HEADER_LEN, Layout, Lsn, LsnRange};

/// What is read when no start is given.
const DEFAULT_SPAN: u64 = 256 << 20;
const UNKNOWN_TRANSACTIONS: &str =
    "This SQL manages its own transactions, so the WAL of other sessions cannot be told from it.";

/// A window that lies in the past: `--from`, `--to`, `--last`, or none.
pub fn past(live: &Live, args: &InputArgs, with_images: bool) -> Result<Input> {
    let (link, window) = (live.link(), args.window.window());
    let position = link.position()?;
    let lsn_of = |point| match point {
        Some(Point::Lsn(lsn)) => Some(lsn),
        _ => None,
    };
    // An asynchronous commit that has just returned is not yet flushed.
    let wanted_end = lsn_of(window.to).unwrap_or(Lsn::MAX).min(position.inserted);
    let end = link.await_flush(wanted_end, Duration::MAX)?;
    let mut notes = Vec::from_iter(unflushed_note(end, wanted_end));

    let from = match window.from {
        Some(Point::Segment(name)) => name.start(link.layout.segment_size),
        point => lsn_of(point),
    };
    if let Some(from) = from {
        ensure!(
            from <= position.inserted + LONG_HEADER_LEN as u64,
            "the server's WAL ends at {}, so {from} has not been written yet; change --from",
            position.inserted
        );
    }
    if let Some(Point::Time(from)) = window.from {
        ensure!(
            from <= position.time,
            "the window starts at {from}, but the server's clock says {}; change --from",
            position.time
        );
    }
    let is_capped = window == Window::default();
    let limit = if is_capped { recent_start(link.layout, end) } else { from.unwrap_or_default() };
    let flushed = position.flushed.max(end);
    let held = LsnRange { from: live.oldest(limit, flushed)?, to: flushed };
    if is_capped {
        let most = units::size_setting(DEFAULT_SPAN);
        notes.push(format!(
            "With no window given, this is the recent WAL on the server, up to {most}."
        ));
    }

    // Saved names spare a server with many databases a connection to each.
    let mut names = if args.catalog.is_some() { Names::default() } else { Names::read(link)? };
    let mut input = args.input(live.wal(held), with_images);
    input.server = Some(live.server(&names)?);
    input.range = LsnRange { from: if is_capped { limit.max(held.from) } else { Lsn(0) }, to: end };
    // The server's clock wrote the times in its WAL, so it says when now is.
    let range = window.resolve(&input.scan(), Some(position.time))?;
    if range.from == Lsn(0) && from.is_none() {
        ensure!(
            window.to.is_none() || range.to > held.from,
            "the server keeps no WAL from before {}; change --to, or read an archive",
            held.from
        );
        notes.push(format!(
            "The server keeps no WAL from before {}, so the window starts there.",
            held.from
        ));
    }
    input.range = LsnRange {
        from: if range.from == Lsn(0) { held.from } else { range.from }.min(range.to),
        ..range
    };
    input.wal.notes.extend(notes);
    let search = names.latest_rewrite().map(Search::until);
    name_files(&mut input, &mut names, search)?;
    Ok(input)
}

/// The start of a segment, since any other position may lie in the zeros after a switch.
fn recent_start(layout: Layout, end: Lsn) -> Lsn {
    let before = |bytes| Lsn(end.0.saturating_sub(bytes));
    layout.round_up_to_segment(before(DEFAULT_SPAN)).min(layout.segment_start(before(1)))
}

/// Watches a window. Of `args` it takes only what does not name a source or a window.
pub fn watch(live: &Live, watch: Watch<'_>, args: &InputArgs) -> Result<Input> {
    let mut watched = live.watch(watch)?;
    let mut input = args.input(watched.wal, watch.with_images);
    (input.range, input.server) = (watched.range, Some(watched.server));
    input.problems.extend(watched.problem);

    // What SQL or a command makes may be gone again before any snapshot of the catalogs sees it.
    let search = match watch.work {
        Work::Sql { .. } | Work::Command { .. } => Some(Search::default()),
        Work::Wait(_) | Work::Script(_) => watched.names.latest_rewrite().map(Search::until),
    };
    name_files(&mut input, &mut watched.names, search)?;
    match (watch.work, watched.own_xids) {
        (Work::Sql { .. }, Some(xids)) => {
            let own = own_transactions(&Scan { images: Images::None, ..input.scan() }, &xids)?;
            input.may_lack_savepoints = own.as_ref().is_some_and(|own| own.may_lack_savepoints);
            input.only = own.map(|own| own.xids);
        }
        (Work::Sql { .. }, None) => input.wal.notes.push(UNKNOWN_TRANSACTIONS.to_owned()),
        _ => {}
    }
    Ok(input)
}

fn name_files(input: &mut Input, names: &mut Names, search: Option<Search>) -> Result<()> {
    if let Some(mut search) = search {
        Scan { images: Images::None, ..input.scan() }
            .each(Sighting::of, |sighting| search.take(sighting))?;
        names.learn(&search.clues);
    }
    input.catalog = names.catalog();
    Ok(())
}
