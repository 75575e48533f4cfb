//! Images that wal_compression would shrink.

use super::case::{Case, roughly};
use super::sql;
use crate::report::{Finding, ratio};
use crate::units::{bytes, count, percent};

/// Less than this is not worth the CPU.
const LEAST_SHRINKAGE: f64 = 0.2;
/// What the low end of the range must show. It is nothing if the source gives no page contents.
const LEAST_SURE_SHRINKAGE: f64 = 0.05;
const LEAST_SHARE: f64 = 0.1;
/// Any statement after a checkpoint can image a few dozen pages.
const LEAST_IMAGES: u64 = 100;
/// zstd takes more CPU than lz4, so it must save this many times as much.
const ZSTD_ADVANTAGE: f64 = 1.25;
/// Before 15 there is only pglz, which is too slow to sample here, so lz4 stands for it.
const PGLZ_ERROR: f64 = 0.2;

pub fn find(case: &Case<'_>) -> Option<Finding> {
    let report = case.report;
    let plain = report.image_compression.iter().find(|row| row.name == "off")?;
    // With compression on, the images that do not shrink are stored as they are.
    if plain.fpi_count < LEAST_IMAGES.max(report.totals.fpi_count * 9 / 10) {
        return None;
    }
    let (lz4, zstd) = (report.scenario("lz4")?, report.scenario("zstd")?);
    let has_choice = report.coverage.postgres_major >= 15;
    let prefers_zstd = has_choice && case.gain(zstd).mid > ZSTD_ADVANTAGE * case.gain(lz4).mid;
    let scenario = if prefers_zstd { zstd } else { lz4 };
    let saved = case.gain(scenario);
    let (method, saved) = if has_choice {
        (scenario.name.as_str(), saved)
    } else {
        ("on", roughly(saved.mid, PGLZ_ERROR))
    };
    let shrinkage = saved.mid / plain.fpi_bytes as f64;
    let saving = case.saving(saved, 0).filter(|saving| saving.byte_share >= LEAST_SHARE)?;
    if shrinkage < LEAST_SHRINKAGE || saved.low < LEAST_SURE_SHRINKAGE * plain.fpi_bytes as f64 {
        return None;
    }
    let compared = [lz4, zstd].map(|scenario| {
        format!("{} would leave ~{} of WAL.", scenario.name, bytes(scenario.bytes))
    });
    let needs = match has_choice {
        true => format!(
            " The server and its standbys must be built with {method}; every build has pglz."
        ),
        false => String::new(),
    };
    Some(Finding {
        message: format!(
            "{} images, {} of the WAL, are not compressed; compression would save ~{} of their bytes.",
            count(plain.fpi_count),
            percent(ratio(plain.fpi_bytes, report.totals.bytes)),
            percent(shrinkage)
        ),
        evidence: vec![if has_choice {
            compared.join(" ")
        } else {
            "This version has only pglz; the sample used lz4, which shrinks pages about as much."
                .into()
        }],
        fix: format!("Set wal_compression={method}."),
        sql: sql::alter_system([("wal_compression", method)]),
        risk: format!("Each image costs CPU when it is written and when it is replayed.{needs}"),
        ..case.gainers(scenario)?.finding(saving)
    })
}
