//! How many bytes the window's records would take under some settings, and within what range.

use std::cell::OnceCell;

use super::Settings;
use super::checkpointer::Triggers;
use super::images::{Pricing, Weight, freezing_bytes, variable_slots};
use super::simulation::{Outcome, Simulation, Tariffs};
use crate::analysis::range::Range;
use crate::analysis::{Slot, Summary};
use crate::wal::{Kind, Rmgr};

/// Two runs of one workload never write quite the same records: pruning and page splits shift.
const RUN_TO_RUN: f64 = 0.004;
/// GiST chooses at random among subtrees that are equally good.
const GIST_RUN_TO_RUN: f64 = 0.01;
/// The errors of a simulated schedule: in all its images, in those that the real WAL did not have,
/// and in those whose size is a guess.
const SIMULATION_ERROR: f64 = 0.02;
const ADDED_IMAGE_ERROR: f64 = 0.05;
const GUESSED_IMAGE_ERROR: f64 = 0.4;
/// Shorter cycles turn hint bits that left no trace into hint records.
const UNSEEN_HINTS: f64 = 0.35;
/// How far the real intervals may lie from the simulated ones.
const STRETCHES: [f64; 2] = [0.93, 1.07];
/// Whether one more checkpoint starts just before the window ends is a toss-up, so the estimate is the
/// mean of runs whose intervals differ by about the simulation's own error.
const NUDGES: [f64; 2] = [0.995, 1.005];
/// Fewer cycles than this do not show the long-run figure.
pub const ENOUGH_CYCLES: f64 = 2.0;

/// What all predictions for one window share.
pub struct Model<'a> {
    summary: &'a Summary,
    /// The slots that any setting can change, with their indexes.
    pub variable: Vec<(usize, &'a Slot)>,
    /// The bytes of GiST's records, without their images.
    gist_bytes: f64,
    has_checkpoint: bool,
    simulation: Simulation<'a>,
}

impl<'a> Model<'a> {
    /// `has_checkpoint` if one starts in the window.
    pub fn new(summary: &'a Summary, has_checkpoint: bool) -> Model<'a> {
        let variable = variable_slots(summary);
        let gist = summary.slots.iter().filter(|slot| slot.key.kind().rmgr() == Rmgr::GIST);
        Model {
            summary,
            simulation: Simulation::new(summary, &variable),
            variable,
            gist_bytes: gist.map(|slot| slot.totals.bytes as f64 - slot.image_cost() as f64).sum(),
            has_checkpoint,
        }
    }

    pub fn had_images_off(&self) -> bool {
        self.summary.ledger.periods.iter().any(|period| period.1.full_page_writes == Some(false))
    }

    /// The settings for checkpoints play no part here.
    pub fn price(&self, settings: Settings) -> Priced<'_> {
        let pricing = Pricing::new(&self.variable, self.summary.layout.version, settings);
        let weights: Vec<_> = self.variable.iter().map(|(_, slot)| pricing.weigh(slot)).collect();
        let variable_bytes: u64 = self.variable.iter().map(|(_, slot)| slot.totals.bytes).sum();
        let constant = Range::exact(self.summary.totals().bytes as f64 - variable_bytes as f64);
        Priced {
            model: self,
            takes_images: settings.takes_images(),
            steady: weights.iter().map(|weight| weight.steady).chain([constant]).sum(),
            observed_tax: weights.iter().map(|weight| weight.tax).sum(),
            pricing,
            weights,
            tariffs: OnceCell::new(),
        }
    }
}

/// The slots under one set of settings, ready for any checkpoints.
pub struct Priced<'a> {
    model: &'a Model<'a>,
    takes_images: Option<bool>,
    pricing: Pricing<'a>,
    /// Of each variable slot.
    weights: Vec<Weight>,
    steady: Range,
    observed_tax: Range,
    tariffs: OnceCell<Tariffs>,
}

pub struct Volume {
    pub bytes: Range,
    /// `None` if the checkpoints stayed as they were.
    pub simulated: Option<Outcome>,
    pub caveats: Vec<String>,
}

impl Priced<'_> {
    /// With no `triggers`, the checkpoints stay as they were.
    pub fn volume(&self, triggers: Option<&Triggers>) -> Volume {
        let (model, totals) = (self.model, self.model.summary.totals());
        let drops_images = self.takes_images == Some(false);
        let mut caveats = Vec::new();
        if self.pricing.is_blind() {
            caveats.push("No image could be read, so how well they compress is a guess.".into());
        }
        if drops_images && self.steady.width() > 0.05 * (self.steady.mid + self.observed_tax.mid) {
            caveats.push(
                "The row data that the images displaced is partly estimated, \
                 as not all of them could be read."
                    .into(),
            );
        }
        let (tax, simulated) =
            triggers.map(|triggers| self.simulate(triggers, &mut caveats)).unzip();
        if simulated.is_none() && !model.has_checkpoint && totals.records > 0 {
            caveats.push(
                "No checkpoint starts in the window, so its share of images may not be the usual one."
                    .into(),
            );
        }
        let mut bytes = self.steady + tax.unwrap_or(self.observed_tax);
        if drops_images && totals.fpi_count > 0 {
            let freezing = freezing_bytes(model.summary);
            bytes.low -= freezing;
            if freezing > 0.01 * bytes.mid {
                caveats.push(
                    "VACUUM freezes pages early when it images them; \
                     without images it may not, which is the low end."
                        .into(),
                );
            }
        }
        if bytes.mid.round() as u64 != totals.bytes {
            let error = RUN_TO_RUN * bytes.mid + GIST_RUN_TO_RUN * model.gist_bytes;
            bytes = bytes + Range::around(0.0, error);
        }
        Volume { bytes, simulated, caveats }
    }

    /// The share of `volume` that falls to each of the summary's slots.
    pub fn by_slot(&self, volume: &Volume) -> Vec<f64> {
        let Model { summary, variable, simulation, .. } = self.model;
        let mut bytes: Vec<_> = summary.slots.iter().map(|slot| slot.totals.bytes as f64).collect();
        for (&(index, _), weight) in variable.iter().zip(&self.weights) {
            let tax = if volume.simulated.is_some() { 0.0 } else { weight.tax.mid };
            bytes[index] = weight.steady.mid + tax;
        }
        let simulated = volume.simulated.iter().flat_map(|outcome| &outcome.tax_by_slot);
        simulation
            .sampled_slots
            .iter()
            .zip(simulated)
            .for_each(|(&index, tax)| bytes[index] += tax);
        bytes
    }

    /// The bytes that checkpoints would cause under `triggers`.
    fn simulate(&self, triggers: &Triggers, caveats: &mut Vec<String>) -> (Range, Outcome) {
        let Priced { model, observed_tax, .. } = *self;
        let takes_images = self.takes_images.unwrap_or(model.simulation.took_images);
        let tariffs =
            self.tariffs.get_or_init(|| model.simulation.tariffs(&self.pricing, takes_images));
        let mut outcome = model.simulation.run(tariffs, triggers, 1.0);
        let nudged = NUDGES.map(|stretch| model.simulation.run(tariffs, triggers, stretch).tax);
        outcome.scale_to((outcome.tax + nudged[0] + nudged[1]) / 3.0);
        let [shorter, longer] =
            STRETCHES.map(|stretch| model.simulation.run(tariffs, triggers, stretch).tax);
        let price_error = if observed_tax.mid > 0.0 {
            observed_tax.width() / 2.0 / observed_tax.mid
        } else {
            0.0
        };
        let error = (SIMULATION_ERROR + price_error) * outcome.tax
            + ADDED_IMAGE_ERROR * outcome.added
            + GUESSED_IMAGE_ERROR * outcome.guessed
            + 2.0 * outcome.sampling_error;
        let mut tax = Range {
            low: outcome.tax.min(shorter).min(longer) - error,
            mid: outcome.tax,
            high: outcome.tax.max(shorter).max(longer) + error,
        };
        if model.variable.iter().any(|(_, slot)| slot.key.kind() == Kind::FPI_FOR_HINT) {
            tax.high += UNSEEN_HINTS * outcome.added;
        }
        if takes_images && model.had_images_off() {
            caveats.push("The WAL was written with full_page_writes off, so the sizes of the pages are a guess.".to_owned());
        }
        let is_triggered = triggers.segments.is_some() || triggers.seconds.is_some();
        if is_triggered
            && outcome.cycles < ENOUGH_CYCLES
            && outcome.tax > 0.01 * model.summary.totals().bytes as f64
        {
            // The window pays for the start of a cycle, which is its dearest part, without the rest.
            tax.low *= outcome.cycles / (outcome.cycles.floor() + 1.0);
            caveats.push(format!(
                "The window is too short: it spans {:.1} checkpoint cycles of this length, so the long-run figure may be \
                 nearer the low end. Analyze more WAL.",
                outcome.cycles
            ));
        }
        (Range { low: tax.low.max(0.0).min(tax.mid), ..tax }, outcome)
    }
}
