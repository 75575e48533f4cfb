//! The page of `check`.

use super::{coverage, diff, findings};
use crate::render::document::{Depth, Document, Tone};
use crate::report::comparison::{Check, Checked, Metric, Verdict};
use crate::report::ratio;
use crate::report::workload::Workload;
use crate::units;

pub fn page(report: &Check, depth: Depth) -> Document {
    let mut document = match &*report.workloads {
        [only] => coverage::open(&only.coverage),
        several => {
            let mut document = Document::new(format!(
                "PostgreSQL {}, {} workloads",
                report.coverage.postgres_major,
                several.len()
            ));
            several
                .iter()
                .for_each(|checked| document.say(tone(checked.verdict), headline(checked)));
            document
        }
    };
    for checked in &report.workloads {
        if let [_, _, ..] = *report.workloads {
            document.heading(format!("Workload {}", checked.name.as_deref().unwrap_or_default()));
            document.blocks.extend(coverage::open(&checked.coverage).blocks);
        } else {
            document.say(tone(checked.verdict), headline(checked));
        }
        workload(&mut document, checked, depth);
    }
    document
}

/// Such as `FAIL: checkout: over 2 of 3 budgets`.
pub fn headline(checked: &Checked) -> String {
    let name = checked.name.as_ref().map_or_default(|name| format!("{name}: "));
    format!("{}: {name}{}", word(checked.verdict), checked.message)
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Updated => "UPDATED",
        Verdict::Pass => "PASS",
        Verdict::Undecided => "NO VERDICT",
        Verdict::Fail => "FAIL",
    }
}

fn tone(verdict: Verdict) -> Tone {
    if verdict > Verdict::Pass { Tone::Warning } else { Tone::Good }
}

fn workload(document: &mut Document, checked: &Checked, depth: Depth) {
    checked.doubts.iter().for_each(|doubt| document.say(Tone::Plain, doubt));
    for judged in &checked.budgets {
        let mark = match judged.verdict {
            Verdict::Fail => "Over",
            Verdict::Undecided => "Cannot tell",
            Verdict::Pass | Verdict::Updated => "Within",
        };
        let tone = if judged.verdict > Verdict::Pass { Tone::Lead } else { Tone::Plain };
        document.say(tone, format!("{mark}: {}", judged.message));
    }
    let failed = || checked.budgets.iter().filter(|judged| judged.verdict == Verdict::Fail);
    if failed().any(|judged| judged.baseline.is_some()) {
        document
            .say(Tone::Aside, "If the change is meant, run with --update and commit the baseline.");
    }
    if checked.improved {
        document.say(
            Tone::Lead,
            "It writes less than the baseline. Run with --update to keep the gain.",
        );
    }
    let is_detailed = depth.full || checked.verdict == Verdict::Fail;
    match checked.comparison.as_ref().filter(|_| checked.doubts.is_empty() || is_detailed) {
        Some(comparison) => {
            diff::notes(document, comparison);
            diff::causes(document, comparison, depth);
            diff::figures(document, comparison, is_detailed);
            if is_detailed {
                diff::details(document, comparison, depth);
            }
        }
        None => document.say(Tone::Plain, figures(&checked.workload)),
    }
    let fails = |rule: &str| failed().any(|judged| judged.covers_rule(rule));
    let found: Vec<_> =
        checked.findings.iter().filter(|found| depth.full || fails(&found.rule)).cloned().collect();
    if !found.is_empty() {
        findings::section(document, &found, depth);
    }
}

fn figures(workload: &Workload) -> String {
    let (own, unit) = (workload.own_bytes, workload.unit_name());
    let each = |metric: Metric, total| metric.show(ratio(total, workload.units()));
    let range = match own.low == own.high {
        true => String::new(),
        false => format!(
            " That is an estimate, from {} to {}: page images hide some row data.",
            each(Metric::OwnBytes, own.low),
            each(Metric::OwnBytes, own.high)
        ),
    };
    format!(
        "{}, {} of own bytes in total. Per {unit}: {} own records of {}.{range}",
        units::counted(workload.transactions, "transaction"),
        units::bytes(own.estimate),
        each(Metric::OwnRecords, workload.own_records),
        each(Metric::OwnBytes, own.estimate),
    )
}
