//! `analyze` and `stats` on plain segments, beside pg_waldump's bare count.

use std::process::Command;

use crate::corpora::{self, Corpus};
use crate::row::Row;
use crate::support::{Wal, waltax};
use crate::timing::{time, time_in_turns};

/// `view` is the start of a command line, such as `stats --by type`.
pub fn command(view: &str, wal: &Wal) -> Command {
    waltax(view.split(' ')).args(wal.args()).0
}

/// With two threads and with one, beside a peer.
pub fn threads_row(view: &str, input: &str, wal: &Wal, peer: (&str, &Command)) -> Row {
    let [two, one] = [2, 1].map(|jobs| command(&format!("{view} --jobs {jobs}"), wal));
    let [two, one, theirs] = time_in_turns([&two, &one, peer.1]);
    Row::new(view, input, two).one_thread(one).beside(peer.0, theirs)
}

fn beside_count<const N: usize>(views: [&str; N], input: &str, wal: &Wal) -> [Row; N] {
    let mut count = wal.waldump();
    count.arg("--stats=record");
    views.map(|view| threads_row(view, input, wal, ("`pg_waldump --stats=record`", &count)))
}

pub fn core() -> Vec<Row> {
    const VIEWS: [&str; 2] = ["analyze", "stats --by type"];
    let rows = |(corpus, stats_target): (&Corpus, f64)| {
        let [analyze, stats] = beside_count(VIEWS, corpus.name, &corpus.wal());
        [analyze.faster(2.5).under_mb(256.0), stats.faster(stats_target).under_mb(256.0)]
    };
    let mut rows: Vec<_> = corpora::MAIN.iter().zip([3.5, 5.0, 5.0]).flat_map(rows).collect();
    let scattered = corpora::IMAGES.wal_in_single_pages();
    rows.extend(beside_count(VIEWS, "images, cached page by page", &scattered));
    rows
}

pub fn untuned() -> Vec<Row> {
    use corpora::{COMPRESSED, HUGE_RECORDS, OPEN_TRANSACTIONS, PAGES_10M, RELATIONS};
    [RELATIONS, COMPRESSED, HUGE_RECORDS, OPEN_TRANSACTIONS, PAGES_10M]
        .iter()
        .flat_map(|corpus| {
            beside_count(["analyze", "stats --by relation"], corpus.name, &corpus.wal())
        })
        .collect()
}

/// Memory must follow distinct pages, and time the size of the WAL.
pub fn scaling() -> Vec<Row> {
    use corpora::{PAGES_1M, PAGES_1M_TEN_TIMES, PAGES_10M};
    let mut rows = Vec::new();
    for view in ["analyze", "replay"] {
        let [once, ten_times, wide] = [PAGES_1M, PAGES_1M_TEN_TIMES, PAGES_10M]
            .map(|corpus| time(&command(view, &corpus.wal())));
        rows.extend([
            Row::new(view, PAGES_1M.name, once),
            Row::new(view, PAGES_1M_TEN_TIMES.name, ten_times)
                .beside("the row above", once)
                .at_most(11.0)
                .target("at most 1.5x the memory", ten_times.peak_mb <= 1.5 * once.peak_mb),
            Row::new(view, PAGES_10M.name, wide),
        ]);
    }
    rows
}
