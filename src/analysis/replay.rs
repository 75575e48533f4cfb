//! Replay depth under each policy, from the page chains.

use super::histogram::Histogram;
use super::pages::SPACES;
use super::pages::chains::{Chains, Depths, History};
use super::range::Range;
use super::staircase::Staircase;
use super::{Hints, Summary, timeline};
use crate::catalog::Catalog;
use crate::report::{
    Cheapest, DeepPage, Estimate, GrowthPoint, Policy, Replay, ReplayRow, SCHEMA_VERSION, ratio,
};
use crate::wal::{BLOCK_SIZE, Fork};

/// Neon has not published its threshold. This one is ours: at the half microsecond a record that Neon's
/// redo benchmark shows, a full chain costs about half of what a redo request costs anyway.
pub const DEFAULT_THRESHOLD: u64 = 32;
pub const SWEEP: [u64; 6] = [8, 16, 32, 64, 128, 256];

/// The policies, each with its threshold.
fn policies(thresholds: &[u64]) -> impl Iterator<Item = (Policy, Option<u64>)> {
    let pushdown = thresholds.iter().map(|&threshold| (Policy::Pushdown, Some(threshold)));
    [(Policy::Observed, None), (Policy::Off, None)].into_iter().chain(pushdown)
}

fn under(threshold: Option<u64>, off: Staircase) -> Staircase {
    threshold.map_or_else(|| off.clone(), |threshold| off.modulo(threshold + 1))
}

fn per_page(depths: &Depths, policy: Policy, threshold: Option<u64>) -> Staircase {
    under(
        threshold,
        Staircase::from(if policy == Policy::Observed { &depths.observed } else { &depths.off }),
    )
}

/// A row for each fork, policy and threshold. The main fork is always there.
pub fn rows(summary: &Summary, thresholds: &[u64]) -> Vec<ReplayRow> {
    let used = |(space, chains): &(usize, &Chains)| {
        *space == Fork::Main as usize
            || !chains.at_end.off.entries().is_empty()
            || images(&chains.off, 0).high > 0.0
    };
    let spaces = summary.pages.chains.iter().enumerate().filter(used);
    spaces
        .flat_map(|(space, chains)| {
            policies(thresholds)
                .map(move |(policy, threshold)| row(SPACES[space], chains, policy, threshold))
        })
        .collect()
}

fn row(fork: &str, chains: &Chains, policy: Policy, threshold: Option<u64>) -> ReplayRow {
    let (history, censored) = match policy {
        Policy::Observed => (&chains.observed, chains.at_end.censored_observed),
        _ => (&chains.off, chains.at_end.censored_off),
    };
    let (pages, touches) =
        (per_page(&chains.at_end, policy, threshold), under(threshold, history.per_touch()));
    let depth = pages.distribution();
    let made: Estimate = threshold.map_or_default(|threshold| images(history, threshold)).into();
    ReplayRow {
        policy,
        threshold,
        fork: fork.to_owned(),
        pages: depth.count,
        mean: depth.mean,
        p50: depth.p50,
        p90: depth.p90,
        p99: depth.p99,
        max: depth.max,
        images: made.low,
        images_warm: made,
        censored_share: ratio(censored, depth.count),
        per_touch: touches.distribution(),
        histogram: pages.buckets(),
        per_touch_histogram: touches.buckets(),
    }
}

/// A chain that began before the window may stand anywhere in its count towards the threshold.
/// The low end is a cold start.
fn images(off: &History, threshold: u64) -> Range {
    let period = threshold + 1;
    let sum = |chains: &Histogram, each: &dyn Fn(u64) -> f64| {
        chains.entries().iter().map(|&(len, count)| each(len) * count as f64).sum::<f64>()
    };
    let whole = |len| (len / period) as f64;
    let censored = Range {
        low: sum(&off.censored, &whole),
        mid: sum(&off.censored, &|len| len as f64 / period as f64),
        high: sum(&off.censored, &|len| len.div_ceil(period) as f64),
    };
    Range::exact(sum(&off.based, &whole)) + censored
}

/// The images of relation pages that storage would make. The commit log's do not depend on full-page writes.
pub fn storage_images(summary: &Summary, threshold: u64) -> Estimate {
    summary.pages.chains[..Fork::ALL.len()]
        .iter()
        .map(|chains| images(&chains.off, threshold))
        .sum::<Range>()
        .into()
}

/// The highest threshold that keeps the main fork's p99 within `limit`, found to within 2%.
fn cheapest(summary: &Summary, limit: u64) -> Cheapest {
    let main = &summary.pages.chains[Fork::Main as usize];
    let depths = [per_page(&main.at_end, Policy::Off, None), main.off.per_touch()];
    let meets = |threshold| {
        depths.iter().all(|off| under(threshold, off.clone()).distribution().p99 <= limit)
    };
    let deepest = depths.iter().map(|off| off.distribution().max).max().unwrap_or(0);
    let candidates =
        std::iter::successors(Some(limit), |threshold| Some(threshold + 1 + threshold / 50));
    let threshold = candidates
        .take_while(|&threshold| threshold < deepest)
        .filter(|&threshold| meets(Some(threshold)))
        .last();
    let threshold = threshold.filter(|_| !meets(None));
    let images = threshold.map_or_default(|threshold| storage_images(summary, threshold));
    Cheapest { p99: limit, threshold, images, bytes: images.estimate * BLOCK_SIZE as u64 }
}

pub fn report(
    summary: &Summary,
    catalog: &Catalog,
    thresholds: &[u64],
    hints: Hints,
    p99: Option<u64>,
) -> Replay {
    let pages = &summary.pages;
    let at_end =
        summary.coverage.end_lsn.map(|end| (end, &pages.chains[Fork::Main as usize].at_end));
    let moments = pages.snapshots.iter().map(|(lsn, depths)| (*lsn, depths)).chain(at_end);
    let growth = moments.flat_map(|(lsn, depths)| {
        policies(thresholds).map(move |(policy, threshold)| GrowthPoint {
            lsn,
            time: timeline::time_at(summary, lsn),
            policy,
            threshold,
            depth: per_page(depths, policy, threshold).distribution(),
        })
    });
    let deepest = pages.deepest.iter().map(|deep| DeepPage {
        locator: deep.locator,
        name: catalog.relation(deep.locator).map(|relation| relation.name.clone()),
        fork: SPACES[deep.space].to_owned(),
        block: deep.page,
        observed: deep.chain.observed.into(),
        off: deep.chain.off.into(),
    });
    Replay {
        schema_version: SCHEMA_VERSION,
        coverage: summary.coverage.clone(),
        hints_kept: hints == Hints::Keep,
        page_sample: pages.weight,
        replay: rows(summary, thresholds),
        growth: growth.collect(),
        deepest: deepest.collect(),
        cheapest: p99.map(|limit| cheapest(summary, limit)),
    }
}
