//! Reads the WAL and answers the screen's requests. It runs on a thread of its own.

mod samples;
mod tail;
mod window;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub use self::tail::{Namer, Tail};
pub use self::window::Window;
use super::snapshot::{Answer, Entry, Place, Pulse, Question, Snapshot};
use crate::analysis::whatif::{Context, Predictor, Settings};
use crate::analysis::{Options, Summary, replay};
use crate::catalog::Catalog;
use crate::findings;
use crate::render::pages::breakdown::{has_several, qualified};
use crate::report::server::Server;
use crate::report::{Diagnosis, Problem, RelationRow, Totals};
use crate::scan::Scan;
use crate::source::Wal;
use crate::wal::{Lsn, LsnRange, Xid};

/// Enough for a column each on the widest of screens.
const KEPT_PULSES: usize = 600;
const RECENT_PULSES: usize = 5;
/// How far back samples are looked for on a server, which has to send them.
const SERVER_LOOK_BACK: u64 = 64 << 20;

/// Only these grow for as long as a window lasts. Past either, a new window begins.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// Combinations of relation and record type.
    pub slots: usize,
    /// Checkpoints, or changes of the rules for images.
    pub cycles: usize,
}

impl Default for Capacity {
    fn default() -> Capacity {
        Capacity { slots: 200_000, cycles: 10_000 }
    }
}

/// The WAL to show first, and how to get more.
pub struct Subject {
    pub wal: Wal,
    pub only: Option<HashSet<Xid>>,
    pub catalog: Catalog,
    pub server: Option<Server>,
    pub tail: Option<Tail>,
    pub jobs: usize,
    pub options: Options,
    pub model: Context<'static>,
    pub capacity: Capacity,
}

pub struct Reader {
    subject: Subject,
    window: Window,
    summary: Summary,
    report: Arc<Diagnosis>,
    /// The totals before each of the last few pulses, and after the latest.
    tallies: VecDeque<BTreeMap<Place, Totals>>,
    pulses: VecDeque<Pulse>,
    refreshed_at: Instant,
    failure: Option<String>,
}

impl Reader {
    pub fn new(subject: Subject, window: Window) -> Reader {
        let summary = window.summary();
        Reader {
            report: subject.diagnose(&summary),
            tallies: [tally(&summary)].into(),
            subject,
            window,
            summary,
            pulses: VecDeque::new(),
            refreshed_at: Instant::now(),
            failure: None,
        }
    }

    pub fn threshold(&self) -> u64 {
        self.subject.model.threshold
    }

    pub fn follows(&self) -> bool {
        self.subject.tail.is_some()
    }

    /// Takes in the WAL that is new. A failure is shown, and the next refresh tries again.
    pub fn refresh(&mut self) {
        self.make_room();
        let (from, before) = (self.window.next, self.report.clone());
        let seconds =
            std::mem::replace(&mut self.refreshed_at, Instant::now()).elapsed().as_secs_f64();
        let extended = self.extend();
        self.failure = extended.as_ref().err().map(|error| format!("{error:#}"));
        let grew = extended.unwrap_or(false);
        if grew {
            self.summary = self.window.summary();
        }
        if self.describe() || grew {
            self.report = self.subject.diagnose(&self.summary);
        }
        let pulse = Pulse {
            from,
            to: self.window.next,
            seconds,
            totals: self.report.totals - before.totals,
            lock_only: self
                .report
                .transactions
                .lock_only
                .saturating_sub(before.transactions.lock_only),
        };
        push_within(&mut self.pulses, pulse, KEPT_PULSES);
        push_within(&mut self.tallies, tally(&self.summary), RECENT_PULSES + 1);
    }

    /// A window that is full but has stopped growing stays on the screen.
    fn make_room(&mut self) {
        let Capacity { slots, cycles } = self.subject.capacity;
        let is_full = self.summary.slots.len() > slots
            || self.report.checkpoints.len().max(self.report.rules.len()) > cycles;
        if is_full && self.pulses.back().is_some_and(|pulse| pulse.from < pulse.to) {
            // Nobody asked for this, so it must not hide that WAL was lost.
            let problems = std::mem::take(&mut self.window.coverage.problems);
            let note = format!(
                "To bound their memory, the totals started afresh at {}.",
                self.window.next
            );
            self.restart(problems, vec![note]);
        }
    }

    fn extend(&mut self) -> Result<bool> {
        let Some(tail) = &self.subject.tail else { return Ok(false) };
        let (wal, range) = tail.since(self.window.next, self.subject.wal.layout)?;
        // A second's worth of WAL does not repay threads.
        Ok(range.from < range.to && self.window.extend(&Scan { range, ..Scan::new(&wal) })?)
    }

    /// Returns whether the names or settings were read anew.
    fn describe(&mut self) -> bool {
        let Subject { tail, catalog, server, .. } = &mut self.subject;
        let files = self.summary.slots.iter().filter_map(|slot| slot.key.locator());
        let current = tail.as_mut().and_then(|tail| tail.describe(catalog, files));
        current.map(|current| *server = Some(current)).is_some()
    }

    /// Begins a new window where this one ends.
    pub fn reset(&mut self) {
        self.restart(Vec::new(), Vec::new());
    }

    fn restart(&mut self, problems: Vec<Problem>, notes: Vec<String>) {
        let Subject { tail: Some(tail), catalog, wal, options, .. } = &mut self.subject else {
            return;
        };
        tail.forget(catalog);
        self.window.restart(wal, options.clone(), problems, notes);
        self.summary = self.window.summary();
        self.report = self.subject.diagnose(&self.summary);
        self.tallies = [BTreeMap::new()].into();
        self.pulses.clear();
    }

    pub fn snapshot(&self) -> Snapshot {
        let recent = self.pulses.iter().rev().take(self.tallies.len() - 1).fold(
            Pulse::default(),
            |mut sum, pulse| {
                sum.seconds += pulse.seconds;
                sum.totals += pulse.totals;
                sum.lock_only += pulse.lock_only;
                sum
            },
        );
        Snapshot {
            report: self.report.clone(),
            entries: self.entries(),
            pulses: self.pulses.clone(),
            recent,
            obstacle: self.window.obstacle.as_ref().map(|(problem, _)| problem.clone()),
            failure: self.failure.clone(),
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let several =
            has_several(self.report.databases.iter().filter_map(|row| row.name.as_deref()));
        let names = |row: &RelationRow| {
            let name = |name: Option<&str>| qualified(row.database.as_deref(), name, several);
            let label = row.label();
            let table = row.table.as_deref().or(label.as_deref());
            (row.locator, [table, label.as_deref()].map(|text| Arc::<str>::from(name(text))))
        };
        let relations: HashMap<_, _> = self.report.relations.iter().map(names).collect();
        let (earlier, now) = (&self.tallies[0], &self.tallies[self.tallies.len() - 1]);
        let entry = |(&place @ (file, kind), &totals): (&Place, &Totals)| {
            let [table, relation] = relations.get(&file)?.clone();
            Some(Entry {
                place,
                table,
                relation,
                record_type: kind.name(self.summary.layout.version),
                totals,
                recent_bytes: (totals - earlier.get(&place).copied().unwrap_or_default()).bytes,
            })
        };
        now.iter().filter_map(entry).collect()
    }

    pub fn answer(&self, question: Question) -> Answer {
        let context = Context { threshold: question.threshold, ..self.subject.context() };
        let predictor = Predictor::new(&self.summary, &context);
        let predictions = match question.settings {
            unchanged if unchanged == Settings::default() => Ok(predictor.remedies(true)),
            settings => predictor.asked(&settings).map(|prediction| vec![prediction]),
        };
        Answer {
            question,
            observed: self.report.totals,
            scenarios: predictions
                .map(|all| all.into_iter().map(|prediction| prediction.scenario).collect())
                .map_err(|error| format!("{error:#}")),
            replay: replay::rows(&self.summary, &[question.threshold]),
        }
    }

    pub fn samples(&self, places: &[Place]) -> Result<Vec<String>> {
        let Subject { wal, tail, only, jobs, catalog, .. } = &self.subject;
        let to = self.window.next;
        let mut from = self.window.coverage.start_lsn.unwrap_or(to);
        if matches!(tail, Some(Tail::Server { .. })) {
            from = from.max(Lsn(to.0.saturating_sub(SERVER_LOOK_BACK)));
        }
        let current = tail.as_ref().map(|tail| tail.since(from, wal.layout)).transpose()?;
        let wal = current.as_ref().map_or(wal, |(wal, _)| wal);
        let scan = Scan {
            range: LsnRange { from, to },
            only: only.as_ref(),
            jobs: *jobs,
            ..Scan::new(wal)
        };
        samples::latest(&scan, places, catalog)
    }
}

impl Subject {
    fn context(&self) -> Context<'_> {
        Context { server: self.server.as_ref(), ..self.model }
    }

    fn diagnose(&self, summary: &Summary) -> Arc<Diagnosis> {
        Arc::new(findings::diagnose(summary, &self.catalog, &self.context()))
    }
}

fn tally(summary: &Summary) -> BTreeMap<Place, Totals> {
    let mut tally = BTreeMap::<Place, Totals>::new();
    for slot in &summary.slots {
        *tally.entry((slot.key.locator(), slot.key.kind())).or_default() += slot.measured();
    }
    tally
}

fn push_within<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
