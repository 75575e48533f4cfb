//! Segments that are switched before they are full, and archived at their whole size.

use super::case::{Case, lines, roughly};
use super::sql;
use crate::report::{Finding, ratio};
use crate::units::{bytes, count, duration_setting, percent, seconds};

/// A base backup makes two switches of its own.
const LEAST_SWITCHES: u64 = 3;
const LEAST_SHARE: f64 = 0.5;
/// A longer archive_timeout puts too much at risk to be advised.
const LONGEST_TIMEOUT_SECONDS: f64 = 3600.0;

pub fn find(case: &Case<'_>) -> Option<Finding> {
    let coverage = &case.report.coverage;
    let (span, switches) = (coverage.span, case.record_type("XLOG/SWITCH").records);
    let share = ratio(span.switch_remainder, span.bytes);
    if switches < LEAST_SWITCHES || share < LEAST_SHARE {
        return None;
    }
    let saving = case.saving_out_of(span.bytes, roughly(span.switch_remainder as f64, 0.05), 0)?;
    let filled = ratio(span.bytes - span.switch_remainder, coverage.segment_size);
    let to_fill = case.seconds().map(|window| window / filled);
    let timeout = to_fill
        .filter(|&to_fill| to_fill <= LONGEST_TIMEOUT_SECONDS)
        .map(|to_fill| duration_setting(60 * (to_fill / 60.0).ceil() as u64));
    let pace = case.seconds().zip(to_fill).map(|(window, to_fill)| {
        format!(
            "A switch came every {}, and a segment would take {} to fill.",
            seconds(window / switches as f64),
            seconds(to_fill)
        )
    });
    let remedy = match &timeout {
        Some(timeout) => format!("Raise archive_timeout to {timeout}"),
        None => "Stream WAL with pg_receivewal in place of archive_timeout".to_owned(),
    };
    Some(Finding {
        message: format!(
            "{} segments were switched early, so {} of the {} to archive is padding.",
            count(switches),
            percent(share),
            bytes(span.bytes)
        ),
        evidence: pace.into_iter().collect(),
        candidates: lines([
            "archive_timeout",
            "a script or backup tool that calls pg_switch_wal()",
        ]),
        fix: format!("{remedy}, or compress the archive, where padding takes almost no room."),
        sql: timeout.map_or_default(|value| sql::alter_system([("archive_timeout", &*value)])),
        risk:
            "A longer timeout leaves more recent commits out of the archive if the server is lost."
                .into(),
        saving,
        ..Finding::default()
    })
}
