//! Puts a prediction together: its bytes and range, what it assumes, and what it risks.

use anyhow::ensure;

use super::schedule::Checkpointing;
use super::volume::Model;
use super::{Buffer, Limits, Settings, Strategy, doublewrite};
use crate::analysis::relations::Prediction;
use crate::analysis::{Summary, replay};
use crate::report::server::Server;
use crate::report::{Estimate, Scenario, Schedule, Storage, ratio};
use crate::units;
use crate::wal::image::Cause;
use crate::wal::{BLOCK_SIZE, Compression};

/// What predictions need beside the WAL.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub server: Option<&'a Server>,
    /// The checkpoint settings that the user says were in force.
    pub observed: Settings,
    pub threshold: u64,
    pub buffer: Buffer,
    pub limits: Limits,
}

impl<'a> Context<'a> {
    pub fn new(server: Option<&'a Server>) -> Context<'a> {
        let threshold = replay::DEFAULT_THRESHOLD;
        Context {
            server,
            observed: Settings::default(),
            threshold,
            buffer: Buffer::default(),
            limits: Limits::default(),
        }
    }
}

pub struct Predictor<'a> {
    pub(super) summary: &'a Summary,
    context: &'a Context<'a>,
    pub(super) checkpointing: Checkpointing,
    pub(super) model: Model<'a>,
}

impl<'a> Predictor<'a> {
    pub fn new(summary: &'a Summary, context: &'a Context<'a>) -> Predictor<'a> {
        let mut on_server = Settings::default();
        // A standby's own settings do not drive the checkpoints in its primary's WAL.
        for (name, value) in context
            .server
            .iter()
            .filter(|server| !server.standby)
            .flat_map(|server| &server.settings)
        {
            // The server reports more settings than predictions use.
            let _ = on_server.set(name, value);
        }
        let checkpointing = Checkpointing::new(summary, &context.observed, &on_server);
        let model = Model::new(summary, checkpointing.known.checkpoints > 0);
        Predictor { summary, context, checkpointing, model }
    }

    pub fn schedule(&self) -> Schedule {
        self.checkpointing.known.clone()
    }

    /// The scenario of `whatif --set`.
    pub fn asked(&self, settings: &Settings) -> anyhow::Result<Prediction> {
        ensure!(
            settings.strategy.is_none() || settings.full_page_writes != Some(true),
            "a --strategy takes the place of full-page writes; leave out full_page_writes=on"
        );
        let needs_size = Settings { checkpoint_completion_target: None, ..*settings };
        ensure!(
            settings.checkpoint_completion_target.is_none()
                || needs_size.moves_checkpoints()
                || self.schedule().max_wal_size.is_some(),
            "checkpoint_completion_target acts through max_wal_size, which this WAL does not show; \
             give it with --observed max_wal_size=SIZE"
        );
        Ok(self.predict(settings, true))
    }

    /// Each single remedy. With `keep_checkpoints`, those without full-page writes leave them as observed.
    pub fn remedies(&self, keep_checkpoints: bool) -> Vec<Prediction> {
        let unchanged = Settings::default();
        let mut remedies = vec![
            Settings { full_page_writes: Some(false), ..unchanged },
            Settings { strategy: Some(Strategy::Pushdown), ..unchanged },
            Settings { strategy: Some(Strategy::Doublewrite), ..unchanged },
        ];
        let changes = |method: &&Compression| {
            self.model
                .variable
                .iter()
                .any(|(_, slot)| slot.key.cause().is_some() && slot.key.compression() != **method)
        };
        let methods = self.summary.compressed_with.iter().filter(changes);
        remedies
            .extend(methods.map(|&method| Settings { wal_compression: Some(method), ..unchanged }));
        remedies.extend(self.rarer_checkpoints());
        let feedback =
            |settings: &Settings| !(keep_checkpoints && settings.takes_images() == Some(false));
        remedies.iter().map(|settings| self.predict(settings, feedback(settings))).collect()
    }

    /// Settings that would put checkpoints four times as far apart, or up to 15 minutes if the window shows that much.
    fn rarer_checkpoints(&self) -> Option<Settings> {
        let known = &self.checkpointing.known;
        let (interval, span) = (known.interval_bytes?.min(self.span()), self.span());
        let in_a_quarter_hour =
            self.seconds().map_or(0, |seconds| (span as f64 * 900.0 / seconds) as u64);
        let longer = (4 * interval).max(span.min(in_a_quarter_hour));
        let needed =
            self.checkpointing.max_wal_size_for(longer.div_ceil(self.summary.layout.segment_size));
        let size = needed.next_power_of_two().max(known.max_wal_size.unwrap_or(0));
        let seconds = ((known.interval_seconds? * ratio(longer, interval)) as u64)
            .clamp(300, 86_400)
            .next_multiple_of(300);
        let settings = Settings {
            max_wal_size: Some(size).filter(|&size| Some(size) != known.max_wal_size),
            checkpoint_timeout: Some(seconds)
                .filter(|&seconds| seconds > known.checkpoint_timeout.unwrap_or(300)),
            ..Settings::default()
        };
        settings.moves_checkpoints().then_some(settings)
    }

    /// The WAL that was read, without its gaps and page headers.
    pub(super) fn span(&self) -> u64 {
        let span = self.summary.coverage.span;
        span.record_bytes + span.padding + span.switch_remainder
    }

    pub(super) fn seconds(&self) -> Option<f64> {
        let watched = self.context.server.and_then(|server| server.seconds);
        watched
            .or(self.summary.period().map(|period| period.seconds))
            .filter(|&seconds| seconds > 0.0)
    }

    /// With `feedback`, less WAL also means fewer size-triggered checkpoints.
    fn predict(&self, settings: &Settings, feedback: bool) -> Prediction {
        let (totals, priced) = (self.summary.totals(), self.model.price(*settings));
        let in_place = priced.volume(None);
        let moves = settings.moves_checkpoints()
            || (feedback && self.checkpointing.depends_on_volume(in_place.bytes.mid, totals.bytes));
        let turns_images_on = settings.takes_images() == Some(true) && self.model.had_images_off();
        let mut assumptions = Vec::new();
        let volume = if moves {
            let triggers;
            (triggers, assumptions) = self.checkpointing.triggers(settings);
            assumptions.insert(
                0,
                "Checkpoints are simulated anew, so that the volume of WAL moves them.".into(),
            );
            priced.volume(Some(&triggers))
        } else {
            let unknown = feedback && self.checkpointing.known.max_wal_size.is_none();
            assumptions.push(format!(
                "Checkpoints stay where they were{}.",
                if unknown { ", as max_wal_size is unknown" } else { "" }
            ));
            if turns_images_on {
                priced.volume(Some(&self.checkpointing.as_observed()))
            } else {
                in_place
            }
        };
        let Estimate { estimate: bytes, low, high } = volume.bytes.into();
        let name = settings.scenario_name();
        let mut scenario = Scenario {
            name: name.to_owned(),
            settings: settings.to_map(),
            bytes,
            low,
            high,
            caveat: Some(volume.caveats.join(" ")).filter(|caveat| !caveat.is_empty()),
            bytes_per_transaction: (totals.commits > 0)
                .then(|| bytes as f64 / totals.commits as f64),
            bytes_per_second: self.seconds().map(|seconds| bytes as f64 / seconds),
            throughput_ceiling: if bytes > 0 { totals.bytes as f64 / bytes as f64 } else { 1.0 },
            checkpoints: volume
                .simulated
                .as_ref()
                .map_or(self.checkpointing.known.checkpoints, |outcome| outcome.checkpoints),
            assumptions,
            risks: risks(settings),
            page_writes: None,
            doublewrite: None,
            storage: None,
            budget: None,
        };
        match settings.strategy {
            Some(Strategy::Pushdown) => self.add_storage(&mut scenario),
            Some(Strategy::Doublewrite) => self.add_buffer(
                &mut scenario,
                volume.simulated.as_ref().map_or(1.0, |outcome| outcome.touch_ratio),
            ),
            None => {}
        }
        scenario.budget = self.context.limits.budget(&scenario, totals.commits, self.seconds());
        Prediction { name, scenario, by_slot: priced.by_slot(&volume) }
    }

    fn add_storage(&self, scenario: &mut Scenario) {
        let threshold = self.context.threshold;
        let images = replay::storage_images(self.summary, threshold);
        let removed = self
            .summary
            .slots
            .iter()
            .filter(|slot| slot.key.cause().is_some_and(Cause::follows_checkpoint));
        let replaces_images =
            removed.map(|slot| slot.totals.references - slot.in_backup.references).sum();
        scenario.storage = Some(Storage {
            threshold,
            images,
            bytes: images.estimate * BLOCK_SIZE as u64,
            replaces_images,
        });
        scenario.assumptions.push(format!(
            "Storage images a page once it has more than {threshold} deltas. Neon has not published its threshold{}.",
            if threshold == replay::DEFAULT_THRESHOLD { "; this one is waltax's own" } else { "" }
        ));
    }

    fn add_buffer(&self, scenario: &mut Scenario, touch_ratio: f64) {
        let counted = self.context.server.and_then(|server| server.page_writes);
        let observed = doublewrite::page_writes(self.summary, counted);
        let wal_saved = self.summary.totals().bytes as i64 - scenario.bytes as i64;
        let writes = (observed.estimate as f64 * touch_ratio).round() as u64;
        scenario.page_writes = Some(observed);
        scenario.doublewrite = Some(self.context.buffer.cost(writes, counted.is_some(), wal_saved));
        scenario.assumptions.push(match counted {
            Some(count) => format!("The server counted {} in the window. The pages that were still dirty at its end come on top.", units::counted(count, "page write")),
            None => "A page is written once in each checkpoint cycle that changes it, as when the data fits shared_buffers.".into(),
        });
    }
}

fn risks(settings: &Settings) -> Vec<String> {
    let compresses = settings.wal_compression.is_some_and(|method| method != Compression::Off);
    let risks = [
        (
            settings.strategy.is_none() && settings.full_page_writes == Some(false),
            "Unsafe on ordinary storage: a crash can tear a page, and nothing repairs it.",
        ),
        (
            settings.strategy == Some(Strategy::Pushdown),
            "Needs storage that rebuilds pages from WAL, such as Neon's; stock PostgreSQL has none.",
        ),
        (
            settings.strategy == Some(Strategy::Doublewrite),
            "A proposal that stock PostgreSQL does not have. Every page is written twice.",
        ),
        (compresses, "Costs CPU for each image, when it is written and when it is replayed."),
        (
            compresses && settings.wal_compression != Some(Compression::Pglz),
            "Needs PostgreSQL 15 or later, built with that library.",
        ),
        (
            settings.moves_checkpoints(),
            "Rarer checkpoints mean more WAL to keep and to replay after a crash; more frequent ones, more page writes.",
        ),
    ];
    risks.into_iter().filter(|risk| risk.0).map(|risk| risk.1.to_owned()).collect()
}
