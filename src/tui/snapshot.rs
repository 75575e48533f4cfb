//! What the reader and the screen tell each other, as plain data.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::analysis::whatif::Settings;
use crate::report::{Coverage, Diagnosis, Problem, ReplayRow, Scenario, Totals};
use crate::wal::{Kind, Locator, Lsn};

/// The window as it stood at one refresh.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub report: Arc<Diagnosis>,
    pub entries: Vec<Entry>,
    /// The latest refreshes, oldest first. Empty where the source cannot grow.
    pub pulses: VecDeque<Pulse>,
    /// The last few of them together, which the current rates are taken over.
    pub recent: Pulse,
    /// A hole or damage at the window's end, which may yet be mended.
    pub obstacle: Option<Problem>,
    /// Why the source could not be reached at this refresh.
    pub failure: Option<String>,
}

impl Snapshot {
    /// What was read, if it were to end here.
    pub fn coverage(&self) -> Coverage {
        let mut coverage = self.report.coverage.clone();
        coverage.problems.extend(self.obstacle.clone());
        coverage.complete = coverage.problems.is_empty();
        coverage
    }
}

/// The records of one type in one relation file.
pub type Place = (Option<Locator>, Kind);

#[derive(Debug, Clone)]
pub struct Entry {
    pub place: Place,
    pub table: Arc<str>,
    pub relation: Arc<str>,
    pub record_type: &'static str,
    pub totals: Totals,
    /// Its part of [`Snapshot::recent`].
    pub recent_bytes: u64,
}

/// What arrived between two refreshes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pulse {
    pub from: Lsn,
    pub to: Lsn,
    pub seconds: f64,
    pub totals: Totals,
    pub lock_only: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Question {
    pub settings: Settings,
    pub threshold: u64,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub question: Question,
    pub observed: Totals,
    /// Every remedy if the question changes no setting; else its one scenario, or why it has none.
    pub scenarios: Result<Vec<Scenario>, String>,
    pub replay: Vec<ReplayRow>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    /// Answer this now and at every refresh, or stop doing so.
    Predict(Option<Question>),
    Samples(Vec<Place>),
    /// Begin a new window.
    Reset,
}

pub enum News {
    Snapshot(Snapshot),
    Answer(Answer),
    /// The latest records of those places, a line each, or why they cannot be read.
    Samples(Vec<Place>, Result<Vec<String>, String>),
}
