//! The page of `waltax replay`, and its short form for `analyze`.

use super::coverage;
use crate::render::chart::{Amount, Bar, Chart, Plot, Point, Prediction, Unit};
use crate::render::document::{Cell, Depth, Document, Tone};
use crate::report::{Cheapest, DeepPage, Estimate, Policy, Replay, ReplayRow, ratio};
use crate::units::{self, bytes, count, significant};
use crate::wal::BLOCK_SIZE;

const MAIN: &str = "main";
/// The most policies that fit side by side.
const COLUMNS: usize = 5;
const THRESHOLD_UNKNOWN: &str =
    "Neon has not published its threshold, so the default of 32 is waltax's own.";

fn label(policy: Policy, threshold: Option<u64>) -> String {
    match (policy, threshold) {
        (Policy::Observed, _) => "observed".to_owned(),
        (_, Some(threshold)) => format!("pushdown at {threshold}"),
        (_, None) => "no images".to_owned(),
    }
}

/// The short form, for the main fork alone.
pub fn section(document: &mut Document, rows: &[ReplayRow], depth: Depth) {
    let main: Vec<_> = rows.iter().filter(|row| row.fork == MAIN && row.pages > 0).collect();
    let Some(first) = main.first() else { return };
    document.heading(format!(
        "Replay depth: deltas to rebuild each of {}",
        units::counted(first.pages, "page")
    ));
    document.chart(depth_chart(&main));
    depth_table(document, main.into_iter());
    if depth.full {
        document.say(Tone::Assumed, THRESHOLD_UNKNOWN);
    }
}

fn depth_chart(rows: &[&ReplayRow]) -> Chart {
    let bar = |row: &&ReplayRow| {
        let (mark, amount) = match row.policy {
            Policy::Observed => ("", Amount::Measured(row.mean)),
            _ => (
                "~",
                Amount::Predicted(Prediction { value: row.mean, low: row.mean, high: row.mean }),
            ),
        };
        let figure = format!("{mark}{} (max {mark}{})", significant(row.mean), count(row.max));
        Bar { label: label(row.policy, row.threshold), figure, amount }
    };
    Chart {
        name: "replay-depth",
        title: "Mean replay depth by policy".to_owned(),
        unit: Unit::Count("deltas a page"),
        plot: Plot::Bars(rows.iter().map(bar).collect()),
    }
}

fn trade_off(document: &mut Document, rows: &[&ReplayRow]) {
    let swept: Vec<_> = rows.iter().filter_map(|row| Some((row.threshold?, row))).collect();
    if swept.len() < 2 {
        return;
    }
    document.heading("The threshold: fewer images in storage, or shorter chains");
    let points = swept.iter().map(|(threshold, row)| {
        let Estimate { estimate, low, high } = row.images_warm;
        Point {
            label: threshold.to_string(),
            note: format!("~{}", significant(row.mean)),
            prediction: Prediction::new(estimate, low, high),
        }
    });
    document.chart(Chart {
        name: "threshold",
        title: "Storage images against threshold".to_owned(),
        unit: Unit::Count("images"),
        plot: Plot::Curve {
            setting: "threshold (mean depth above each point)".to_owned(),
            points: points.collect(),
            observed: None,
        },
    });
    let rows = swept.iter().map(|(threshold, row)| {
        let Estimate { estimate, low, high } = row.images_warm;
        let range = format!("{} to {}", count(low), count(high));
        let figures =
            [count(estimate), range, bytes(estimate * BLOCK_SIZE as u64), significant(row.mean)];
        [Cell::Text(threshold.to_string())]
            .into_iter()
            .chain(figures.map(Cell::Predicted))
            .collect()
    });
    document.table(&["Threshold", "Storage images", "Range", "Their size", "Mean depth"], rows);
}

/// Depth per page at the window's end and per touch, and the images that storage makes.
fn depth_table<'a>(document: &mut Document, rows: impl Iterator<Item = &'a ReplayRow>) {
    let row = |row: &ReplayRow| {
        let images = row.threshold.map(|_| Cell::Predicted(count(row.images_warm.estimate)));
        let depths = [
            significant(row.mean),
            count(row.p50),
            count(row.p99),
            count(row.max),
            significant(row.per_touch.mean),
            count(row.per_touch.p99),
        ];
        [Cell::Text(label(row.policy, row.threshold))]
            .into_iter()
            .chain(depths.map(|depth| figure(row, depth)))
            .chain([images.unwrap_or(Cell::none())])
            .collect()
    };
    document.table(
        &[
            "Policy",
            "Mean",
            "p50",
            "p99",
            "Max",
            "Mean per touch",
            "p99 per touch",
            "Storage images",
        ],
        rows.map(row),
    );
}

pub fn page(report: &Replay, depth: Depth) -> Document {
    let mut document = coverage::open(&report.coverage);
    let main: Vec<_> = report.replay.iter().filter(|row| row.fork == MAIN).collect();
    let [observed, off, ..] = main[..] else { return document };
    if observed.pages == 0 {
        if report.coverage.start_lsn.is_some() {
            document
                .say(Tone::Lead, "This WAL leaves no changed page of a table or index to rebuild.");
        }
        return document;
    }
    verdict(&mut document, observed, off, report.cheapest.as_ref());
    for rows in report.replay.chunk_by(|a, b| a.fork == b.fork) {
        let ReplayRow { fork, pages, .. } = &rows[0];
        document.heading(format!("{}: {}", fork_title(fork), units::counted(*pages, "page")));
        if fork == MAIN {
            main_fork(&mut document, &main, [observed, off], depth);
        } else {
            // The sweep matters for the main fork. For the others its two ends are enough.
            let is_shown = |index: usize| depth.full || index < 3 || index + 1 == rows.len();
            let shown = (0..rows.len()).filter(|&index| is_shown(index));
            depth_table(&mut document, shown.map(|index| &rows[index]));
        }
    }
    let is_shown = |index: &usize| main.len() <= COLUMNS || *index < 2 || index.is_multiple_of(2);
    let shown: Vec<_> =
        (0..main.len()).filter(is_shown).map(|index| main[index]).take(COLUMNS).collect();
    histogram(&mut document, &shown);
    growth(&mut document, report, &shown);
    deepest(&mut document, &report.deepest[..depth.top.min(report.deepest.len())]);
    document
}

fn verdict(
    document: &mut Document,
    observed: &ReplayRow,
    off: &ReplayRow,
    cheapest: Option<&Cheapest>,
) {
    document.say(
        Tone::Lead,
        format!(
            "Rebuilding a page takes {} deltas on average and {} at worst. Without full-page images it would take ~{} and ~{}.",
            significant(observed.mean),
            count(observed.max),
            significant(off.mean),
            count(off.max)
        ),
    );
    if let Some(cheapest) = cheapest {
        let cost =
            format!("~{} images ({})", count(cheapest.images.estimate), bytes(cheapest.bytes));
        let answer = cheapest.threshold.map_or("needs no images at all".to_owned(), |threshold| {
            format!("costs {cost}, at threshold {threshold}")
        });
        document.say(Tone::Lead, format!("Keeping p99 at or under {} {answer}.", cheapest.p99));
    }
}

fn main_fork(document: &mut Document, rows: &[&ReplayRow], plain: [&ReplayRow; 2], depth: Depth) {
    document.chart(depth_chart(rows));
    depth_table(document, rows.iter().copied());
    let [observed, off] = plain.map(|row| units::percent(row.censored_share));
    document.say(
        Tone::Assumed,
        format!(
            "Chains that began before the window count from 0: {observed} of the pages as observed, {off} without images. \
             A storage image is {}. Neon has not published its threshold, and its image layers are not modelled.",
            bytes(BLOCK_SIZE as u64)
        ),
    );
    if depth.full {
        trade_off(document, rows);
    }
}

fn deepest(document: &mut Document, pages: &[DeepPage]) {
    if !pages.is_empty() {
        document.heading("Deepest pages");
    }
    let rows = pages.iter().map(|page| {
        vec![
            Cell::Text(page.name.clone().unwrap_or_else(|| page.locator.to_string())),
            Cell::text(&page.fork),
            Cell::Measured(page.block.to_string()),
            Cell::count(page.observed),
            Cell::Predicted(count(page.off)),
        ]
    });
    document.table(&["Relation", "Fork", "Block", "Observed", "No images"], rows);
}

fn fork_title(fork: &str) -> &str {
    match fork {
        MAIN => "Tables and indexes",
        "vm" => "Visibility maps",
        "fsm" => "Free space maps",
        "init" => "Init forks",
        "clog" => "Commit log, which full-page writes never shorten",
        other => other,
    }
}

fn side_by_side(
    document: &mut Document,
    first: &str,
    policies: &[&ReplayRow],
    rows: impl Iterator<Item = Vec<Cell>>,
) {
    let labels: Vec<_> = policies.iter().map(|row| label(row.policy, row.threshold)).collect();
    let headers: Vec<_> = [first].into_iter().chain(labels.iter().map(String::as_str)).collect();
    document.table(&headers, rows);
}

fn figure(row: &ReplayRow, text: String) -> Cell {
    if row.policy == Policy::Observed { Cell::Measured(text) } else { Cell::Predicted(text) }
}

fn histogram(document: &mut Document, policies: &[&ReplayRow]) {
    let Some(longest) = policies
        .iter()
        .map(|row| &row.histogram)
        .max_by_key(|buckets| buckets.len())
        .filter(|buckets| !buckets.is_empty())
    else {
        return;
    };
    document.heading("Share of pages by depth");
    let rows = longest.iter().enumerate().map(|(index, bucket)| {
        let share =
            |row: &&ReplayRow| match row.histogram.get(index).filter(|bucket| bucket.count > 0) {
                Some(bucket) => figure(row, units::percent(ratio(bucket.count, row.pages))),
                None => Cell::none(),
            };
        [Cell::count(bucket.up_to)].into_iter().chain(policies.iter().map(share)).collect()
    });
    side_by_side(document, "Up to", policies, rows);
}

fn growth(document: &mut Document, report: &Replay, policies: &[&ReplayRow]) {
    document.heading("Mean depth along the window");
    let rows = report.growth.chunk_by(|a, b| a.lsn == b.lsn).map(|points| {
        let mean = |row: &&ReplayRow| {
            let point = points
                .iter()
                .find(|point| (point.policy, point.threshold) == (row.policy, row.threshold));
            point.map_or(Cell::none(), |point| figure(row, significant(point.depth.mean)))
        };
        [Cell::Text(points[0].lsn.to_string())]
            .into_iter()
            .chain(policies.iter().map(mean))
            .collect()
    });
    side_by_side(document, "At", policies, rows);
}
