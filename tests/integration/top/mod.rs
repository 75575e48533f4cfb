//! `waltax top`: its reader against pg_waldump, its screens, and the binary in a real terminal.

mod following;
mod screens;
mod terminal;

use waltax::analysis::Options;
use waltax::analysis::whatif::Context;
use waltax::catalog::Catalog;
use waltax::scan::Scan;
use waltax::source::Wal;
use waltax::tui::reader::{Capacity, Reader, Subject, Tail, Window};
use waltax::wal::LsnRange;

fn reader(
    wal: Wal,
    range: LsnRange,
    catalog: Catalog,
    tail: Option<Tail>,
    capacity: Capacity,
) -> Reader {
    let scan = Scan { range, ..Scan::new(&wal) };
    let options = Options::quick(&scan);
    let window = Window::read(&scan, options.clone(), tail.is_some()).unwrap();
    let (only, server, model) = (None, None, Context::new(None));
    let subject = Subject { wal, only, catalog, server, tail, jobs: 1, options, model, capacity };
    Reader::new(subject, window)
}
