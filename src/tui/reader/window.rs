//! A window that grows. One fold runs through all its refreshes, so none of them cuts a transaction.

use anyhow::Result;

use crate::analysis::{Accumulator, Options, Summary};
use crate::report::{Coverage, Problem, Span};
use crate::scan::Scan;
use crate::source::Wal;
use crate::wal::{Lsn, LsnRange};

/// The refreshes for which a hole may yet be filled, as when an archiver copies files out of order.
const PATIENCE: u32 = 5;
const KEPT_PROBLEMS: usize = 100;

pub struct Window {
    accumulator: Accumulator,
    pub coverage: Coverage,
    /// Where the next record starts.
    pub next: Lsn,
    /// What keeps it from going on, and for how many refreshes it has.
    pub obstacle: Option<(Problem, u32)>,
}

impl Window {
    /// If the source `grows`, a problem after the last record may just be a file that is still being written.
    pub fn read(scan: &Scan<'_>, options: Options, grows: bool) -> Result<Window> {
        let mut accumulator = Accumulator::new(scan, options);
        let mut coverage = accumulator.read(scan)?;
        let next = coverage.end_lsn.unwrap_or(scan.available().from.max(scan.range.from));
        let mut obstacle = None;
        if grows {
            let at_end = coverage.problems.extract_if(.., |problem| problem.lsn >= next);
            obstacle = at_end.collect::<Vec<_>>().into_iter().next().map(|problem| (problem, 0));
            coverage.complete = coverage.problems.is_empty();
        }
        Ok(Window { accumulator, coverage, next, obstacle })
    }

    /// Takes in what `scan` has from [`Window::next`] on. Returns whether there was anything.
    pub fn extend(&mut self, scan: &Scan<'_>) -> Result<bool> {
        // What is read is kept only once it is known to join up.
        let mut trial = self.accumulator.clone();
        let mut added = trial.read(scan)?;
        let obstacle = added.problems.first().map(|problem| {
            let same = self.obstacle.as_ref().filter(|(earlier, _)| earlier.lsn == problem.lsn);
            (problem.clone(), same.map_or(1, |(_, refreshes)| refreshes + 1))
        });
        self.obstacle = obstacle.filter(|(problem, refreshes)| {
            *refreshes < PATIENCE || added.end_lsn.is_none_or(|end| end <= problem.lsn)
        });
        if let Some((problem, _)) = &self.obstacle {
            let range = LsnRange { to: problem.lsn.max(scan.range.from), ..scan.range };
            trial = self.accumulator.clone();
            added = trial.read(&Scan { range, ..*scan })?;
            if !added.complete {
                return Ok(false);
            }
        }
        let Some(end) = added.end_lsn else { return Ok(false) };
        (self.accumulator, self.next) = (trial, end);
        append(&mut self.coverage, added);
        Ok(true)
    }

    /// Forgets all that it has read, and goes on from where it is with these problems and notes.
    pub fn restart(
        &mut self,
        wal: &Wal,
        options: Options,
        problems: Vec<Problem>,
        notes: Vec<String>,
    ) {
        self.accumulator = Accumulator::new(&Scan::new(wal), options);
        self.coverage = Coverage {
            complete: problems.is_empty(),
            start_lsn: None,
            end_lsn: None,
            span: Span::default(),
            problems,
            notes,
            ..self.coverage.clone()
        };
    }

    pub fn summary(&self) -> Summary {
        self.accumulator.clone().finish(self.coverage.clone())
    }
}

fn append(coverage: &mut Coverage, later: Coverage) {
    let (own, added) = (coverage.span, later.span);
    let between = later.start_lsn.zip(coverage.end_lsn).map_or(0, |(start, end)| start.since(end));
    let (headers, unread) = if later.problems.is_empty() { (between, 0) } else { (0, between) };
    coverage.span = Span {
        bytes: own.bytes + between + added.bytes,
        record_bytes: own.record_bytes + added.record_bytes,
        padding: own.padding + added.padding,
        page_headers: own.page_headers + headers + added.page_headers,
        switch_remainder: own.switch_remainder + added.switch_remainder,
        unread: own.unread + unread + added.unread,
    };
    coverage.start_lsn = coverage.start_lsn.or(later.start_lsn);
    coverage.end_lsn = later.end_lsn;
    coverage.problems.extend(later.problems);
    coverage.problems.truncate(KEPT_PROBLEMS);
    coverage.complete = coverage.problems.is_empty();
}
