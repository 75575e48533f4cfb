//! The section on why the full-page images are there.

use super::breakdown::Leading;
use crate::render::chart::{Amount, Bar, Chart, Plot, Unit};
use crate::render::document::{Cell, Depth, Document, Tone};
use crate::render::text::EIGHTHS;
use crate::report::{Diagnosis, RulePeriod, ratio};
use crate::units::{self, bytes, counted, percent};

pub fn section(document: &mut Document, report: &Diagnosis, depth: Depth) {
    if report.totals.fpi_count > 0 {
        let schedule = &report.schedule;
        let interval = schedule.interval_bytes.zip(schedule.interval_seconds);
        let interval = interval.map(|(size, seconds)| {
            format!(", every {} and {}", bytes(size), units::seconds(seconds))
        });
        document.heading(format!(
            "Why the images are there: {}{}",
            counted(schedule.checkpoints, "checkpoint"),
            interval.unwrap_or_default()
        ));
        causes(document, report, depth);
        wave(document, &report.image_wave);
    }
    if report.rules.len() > 1 {
        document.heading("The rules changed inside the window");
        let top = if depth.full { usize::MAX } else { depth.top.saturating_mul(2) };
        Leading::of(&report.rules, top, period_name, |period| period.totals)
            .table(document, "From");
    }
}

fn cause_title(cause: &str) -> &str {
    match cause {
        "first_touch" => "First change after a checkpoint",
        "hint" => "First hint bit after a checkpoint",
        "forced" => "Forced by builds, rewrites and splits",
        "backup" => "During a base backup",
        "consistency" => "wal_consistency_checking",
        other => other,
    }
}

fn causes(document: &mut Document, report: &Diagnosis, depth: Depth) {
    let causes = || report.image_causes.iter().filter(|row| row.fpi_count > 0);
    let share = |image_bytes| ratio(image_bytes, report.totals.bytes);
    if !depth.full {
        let parts: Vec<_> = causes()
            .map(|row| format!("{}: {}.", cause_title(&row.name), percent(share(row.fpi_bytes))))
            .collect();
        return document.say(Tone::Plain, parts.join(" "));
    }
    let bars = causes().map(|row| Bar {
        label: cause_title(&row.name).to_owned(),
        figure: bytes(row.fpi_bytes),
        amount: Amount::Images(row.fpi_bytes as f64),
    });
    document.chart(Chart {
        name: "causes",
        title: "Full-page images by cause".to_owned(),
        unit: Unit::Bytes,
        plot: Plot::Bars(bars.collect()),
    });
    let rows = causes().map(|row| {
        vec![
            Cell::text(cause_title(&row.name)),
            Cell::count(row.fpi_count),
            Cell::bytes(row.fpi_bytes),
            Cell::percent(share(row.fpi_bytes)),
        ]
    });
    document.table(&["Cause", "Images", "Bytes", "Share of WAL"], rows);
}

fn wave(document: &mut Document, shares: &[f64]) {
    let [first, .., last] = *shares else { return };
    let wave: String =
        shares.iter().map(|share| EIGHTHS[((share * 8.0) as usize + 1).min(8)]).collect();
    document.say(
        Tone::Plain,
        format!(
            "Images are {} of WAL just after a checkpoint  {wave}  and {} before the next.",
            percent(first),
            percent(last)
        ),
    );
}

fn period_name(period: &RulePeriod) -> String {
    let switch = |name: &str, on: Option<bool>| {
        on.map(|on| format!("{name}={}", if on { "on" } else { "off" }))
    };
    let rules = &period.rules;
    let known = [
        Some(period.start_lsn.to_string()),
        switch("full_page_writes", rules.full_page_writes),
        switch("wal_log_hints", rules.wal_log_hints),
        rules.wal_level.as_ref().map(|level| format!("wal_level={level}")),
    ];
    known.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
