//! What was read, at the head of every report.

use crate::render::document::{Cell, Document, Tone};
use crate::report::{Coverage, Problem, ratio};
use crate::units;

const LISTED_PROBLEMS: usize = 20;

/// A document that opens with the source, the range, and whatever was wrong with them.
pub fn open(coverage: &Coverage) -> Document {
    let range =
        coverage.start_lsn.zip(coverage.end_lsn).map(|(start, end)| format!(", {start} to {end}"));
    let mut document = Document::new(format!(
        "PostgreSQL {}, {}{}",
        coverage.postgres_major,
        coverage.source,
        range.unwrap_or_default()
    ));
    if !coverage.complete {
        let problems = units::counted(coverage.problems.len() as u64, "problem");
        document.say(
            Tone::Warning,
            format!("INCOMPLETE: {problems}. The figures cover only the WAL that could be read."),
        );
    }
    for problem in coverage.problems.iter().take(LISTED_PROBLEMS) {
        document.say(Tone::Warning, problem_line(problem));
    }
    if let Some(more) =
        coverage.problems.len().checked_sub(LISTED_PROBLEMS).filter(|&more| more > 0)
    {
        document.say(Tone::Warning, format!("--format json lists the other {more}."));
    }
    remarks(coverage).for_each(|remark| document.say(Tone::Aside, remark));
    document
}

pub fn problem_line(problem: &Problem) -> String {
    let place = problem.file.as_ref().map_or_default(|file| format!(" in {file}"));
    format!("At {}{place}: {}.", problem.lsn, problem.message.trim_end_matches('.'))
}

/// What a reader should know that is no fault.
pub fn remarks(coverage: &Coverage) -> impl Iterator<Item = String> {
    let others = coverage.others.map(|others| {
        let (records, bytes) =
            (units::counted(others.records, "record"), units::bytes(others.bytes));
        let doubt = if others.may_hold_own {
            " A rollback among them may be a savepoint of this SQL."
        } else {
            ""
        };
        format!("Other sessions wrote {records} ({bytes}) meanwhile, which are left out.{doubt}")
    });
    let empty = coverage.start_lsn.is_none()
        || coverage.others.is_some_and(|others| others.bytes == coverage.span.record_bytes);
    coverage
        .notes
        .iter()
        .cloned()
        .chain(others)
        .chain(empty.then(|| "The window is empty: no WAL written.".to_owned()))
}

/// How the records add up to the distance between the first and last LSN.
pub fn span(document: &mut Document, coverage: &Coverage) {
    let span = coverage.span;
    document.heading(format!("The LSN span of {}", units::bytes(span.bytes)));
    let parts = [
        ("Records", span.record_bytes),
        ("Alignment padding", span.padding),
        ("Page headers", span.page_headers),
        ("Unused after segment switches", span.switch_remainder),
        ("Unread", span.unread),
    ];
    let row = |(name, bytes): (&str, u64)| {
        vec![Cell::text(name), Cell::count(bytes), Cell::percent(ratio(bytes, span.bytes))]
    };
    document.table(&["Part", "Bytes", "Share"], parts.into_iter().map(row));
}
