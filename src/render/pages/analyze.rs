//! The page of `waltax analyze`: the verdict, then where the bytes go, why, and what would help.

use super::{course, coverage, findings, images, places, replay, scenarios, server, transactions};
use crate::render::document::{Depth, Document, Tone};
use crate::report::{Diagnosis, ratio};
use crate::units::{self, bytes, counted, percent};

pub fn page(report: &Diagnosis, depth: Depth) -> Document {
    let mut document = coverage::open(&report.coverage);
    if report.totals.records == 0 {
        return document;
    }
    verdict(&mut document, report);
    findings::section(&mut document, &report.findings, depth);
    course::section(&mut document, report, depth);
    places::section(&mut document, report, depth);
    images::section(&mut document, report, depth);
    transactions::section(&mut document, &report.transactions, depth);
    remedies(&mut document, report, depth);
    replay::section(&mut document, &report.replay, depth);
    if let Some(figures) = &report.server {
        server::section(&mut document, figures, report.totals.commits, depth);
    }
    if depth.full {
        coverage::span(&mut document, &report.coverage);
    }
    document
}

fn verdict(document: &mut Document, report: &Diagnosis) {
    let totals = report.totals;
    let seconds = report.time.map(|time| time.seconds).filter(|&seconds| seconds >= 0.5);
    let pace = seconds.map(|seconds| {
        format!(
            " over {} ({}/s)",
            units::seconds(seconds),
            units::size(totals.bytes as f64 / seconds)
        )
    });
    let images = match totals.fpi_count {
        0 => "It holds no full-page images".to_owned(),
        _ => {
            format!("Full-page images are {} of it", percent(ratio(totals.fpi_bytes, totals.bytes)))
        }
    };
    document.say(
        Tone::Lead,
        format!(
            "{} of WAL in {}{}. {images}.",
            bytes(totals.bytes),
            counted(totals.records, "record"),
            pace.unwrap_or_default()
        ),
    );
    if let Some(pushdown) = report.scenario("pushdown").filter(|_| totals.fpi_count > 0) {
        let tax = totals.bytes.saturating_sub(pushdown.bytes);
        let left = bytes(pushdown.bytes);
        document.say(
            Tone::Lead,
            format!("The full-page-write tax is ~{} ({}): without it the same work would write ~{left}.", bytes(tax), percent(ratio(tax, totals.bytes))),
        );
    }
}

fn remedies(document: &mut Document, report: &Diagnosis, depth: Depth) {
    if report.totals.fpi_count > 0 || depth.full {
        document.heading("What each remedy would leave: ~ marks a prediction");
        scenarios::table(document, &report.scenarios, report.totals, false);
        scenarios::side_effects(document, &report.scenarios);
        document.say(
            Tone::Aside,
            "full_page_writes=off is unsafe on ordinary storage, and stock PostgreSQL has no pushdown or \
             doublewrite. For these three, checkpoints stay as observed; `waltax whatif` also moves them.",
        );
        scenarios::caveats(document, &report.scenarios);
    }
    if depth.full {
        scenarios::assumptions(document, &report.scenarios);
        scenarios::curve(document, &report.curve, report.totals);
    }
}
