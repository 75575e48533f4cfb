//! Replays the sampled page touches under other checkpoints, with the simulated WAL driving the triggers.

use foldhash::HashMap;

use super::checkpointer::{Checkpointer, Moment, Triggers};
use super::compression::IMAGE_HEADER_LEN;
use super::images::Pricing;
use crate::analysis::ledger::Mark;
use crate::analysis::{Slot, Summary};
use crate::report::ratio;
use crate::wal::image::Cause;
use crate::wal::{BLOCK_SIZE, Kind, Lsn};

/// A hint record without its image.
const HINT_RECORD_LEN: f64 = 44.0;
/// How full a page is taken to be when the window shows no image at all.
const TYPICAL_FILL: f64 = 0.85;

/// A place at which the triggers are tested, and perhaps a touch of a page.
struct Step {
    lsn: Lsn,
    seconds: f64,
    /// The WAL so far that no checkpoint causes, with padding; its lasting images are apart.
    steady: f64,
    lasting_images: f64,
    touch: Option<Touch>,
}

struct Touch {
    previous: Lsn,
    slot: u32,
    raw_len: f32,
    data_len: f32,
    weight: f32,
    /// It was a first touch under the real checkpoints.
    was_first: bool,
    /// The page was never imaged, so `raw_len` is a guess.
    guessed: bool,
}

/// A file's first-touch and hint images.
#[derive(Clone, Copy, Default)]
struct Imaged {
    count: f64,
    hints: f64,
    raw_bytes: f64,
    cost: f64,
}

/// What one first touch in a slot costs.
#[derive(Clone, Copy, Default)]
struct Tariff {
    per_raw_byte: f64,
    per_data_byte: f64,
    fixed: f64,
}

pub struct Tariffs {
    by_slot: Vec<Tariff>,
    lasting_scale: f64,
    /// Scales the sample so that the touches that were first add up to their exact cost.
    calibration: f64,
}

#[derive(Default)]
pub struct Outcome {
    /// The bytes that checkpoints cause, by sampled slot and in all.
    pub tax_by_slot: Vec<f64>,
    pub tax: f64,
    /// The standard error that sampling leaves in `tax`.
    pub sampling_error: f64,
    /// The part of `tax` that had no image in the real WAL, and the part of that whose size is a guess.
    pub added: f64,
    pub guessed: f64,
    /// First touches, as a multiple of the real ones.
    pub touch_ratio: f64,
    pub checkpoints: u64,
    /// How many cycles the window spans, with the unfinished one as a fraction.
    pub cycles: f64,
}

pub struct Simulation<'a> {
    summary: &'a Summary,
    steps: Vec<Step>,
    /// The slots that the sample touches, in ascending order. Tariffs and outcomes go by this list.
    pub sampled_slots: Vec<usize>,
    /// Whether the real WAL had images on first touches.
    pub took_images: bool,
}

impl<'a> Simulation<'a> {
    pub fn new(summary: &'a Summary, variable: &[(usize, &Slot)]) -> Simulation<'a> {
        let took_images =
            summary.ledger.periods.iter().any(|period| period.1.full_page_writes != Some(false));
        let start = summary.coverage.start_lsn.unwrap_or_default();
        let padding = ratio(summary.coverage.span.padding, summary.totals().records);
        let step = |lsn: Lsn, touch| {
            let at =
                |figure: fn(&Mark) -> u64| summary.interpolate(lsn, |mark| figure(mark) as f64);
            let steady = at(|mark| mark.steady_bytes) + padding * at(|mark| mark.before.records);
            Step {
                lsn,
                seconds: summary.seconds_at(lsn),
                steady,
                lasting_images: at(|mark| mark.lasting_image_bytes),
                touch,
            }
        };
        let mut sampled_slots: Vec<_> =
            summary.pages.trace.weighted().map(|(candidate, _)| candidate.slot as usize).collect();
        sampled_slots.sort_unstable();
        sampled_slots.dedup();
        let imaged = images_of_files(
            variable,
            sampled_slots.iter().map(|&index| &summary.slots[index]),
            |slot| slot.image_cost() as f64,
        );
        let touches = summary.pages.trace.weighted().map(|(candidate, weight)| {
            let place = sampled_slots.partition_point(|&index| index < candidate.slot as usize);
            let (slot, file) = (&summary.slots[candidate.slot as usize], imaged[place]);
            let was_first = candidate.imaged || slot.key.kind() == Kind::FPI_FOR_HINT;
            let typical = if file.count > 0.0 {
                file.raw_bytes / file.count
            } else {
                TYPICAL_FILL * BLOCK_SIZE as f64
            };
            let touch = Touch {
                // A page that needed no image had been stamped since the redo point before the window.
                previous: if !was_first && took_images {
                    candidate.previous.max(start)
                } else {
                    candidate.previous
                },
                slot: place as u32,
                raw_len: if candidate.raw_len > 0 {
                    candidate.raw_len.into()
                } else {
                    typical as f32
                },
                data_len: candidate.data_len.into(),
                weight: weight as f32,
                was_first,
                guessed: candidate.raw_len == 0,
            };
            step(candidate.lsn, Some(touch))
        });
        let marks = summary
            .ledger
            .marks
            .iter()
            .chain([&summary.ledger.now])
            .map(|mark| step(mark.lsn, None));
        let mut steps: Vec<_> = marks.chain(touches).collect();
        steps.sort_by_key(|step| step.lsn);
        Simulation { summary, steps, sampled_slots, took_images }
    }

    pub fn tariffs(&self, pricing: &Pricing<'_>, takes_images: bool) -> Tariffs {
        let variable = || pricing.slots.iter().map(|&(_, slot)| slot);
        let sampled = self.sampled_slots.iter().map(|&index| &self.summary.slots[index]);
        let imaged =
            images_of_files(pricing.slots, sampled.clone(), |slot| pricing.image_cost(slot).mid);
        let hints_keep_images = takes_images || self.summary.layout.version.forces_hint_images();
        let tariff = |(slot, file): (&Slot, &Imaged)| {
            let share = if file.count > 0.0 {
                file.cost / (file.raw_bytes + IMAGE_HEADER_LEN * file.count)
            } else {
                pricing.unseen_share()
            };
            let image = |taken: bool| if taken { share } else { 0.0 };
            // A change that had no image may now be the first after a checkpoint. Where this file's
            // first touches were hints, a hint would take that image, and the change would keep its data.
            let by_hint = match slot.key.cause() {
                _ if slot.key.kind() == Kind::FPI_FOR_HINT => 1.0,
                None if file.count > 0.0 => file.hints / file.count,
                _ => 0.0,
            };
            let as_hint = if pricing.drops_hints() { 0.0 } else { by_hint };
            let per_raw_byte =
                as_hint * image(hints_keep_images) + (1.0 - by_hint) * image(takes_images);
            match slot.key.is_checked() {
                true => Tariff::default(),
                false => Tariff {
                    per_raw_byte,
                    per_data_byte: if takes_images { by_hint - 1.0 } else { 0.0 },
                    fixed: as_hint * HINT_RECORD_LEN + per_raw_byte * IMAGE_HEADER_LEN,
                },
            }
        };
        let lasting = variable().filter(|slot| slot.key.has_lasting_image());
        let (before, after) = lasting.fold((0.0, 0.0), |sum, slot| {
            (sum.0 + slot.measured().fpi_bytes as f64, sum.1 + pricing.image_cost(slot).mid)
        });
        let mut tariffs = Tariffs {
            by_slot: sampled.zip(&imaged).map(tariff).collect(),
            lasting_scale: after / before.max(1.0),
            calibration: 1.0,
        };
        let sampled: f64 =
            self.touches().filter(|touch| touch.was_first).map(|touch| tariffs.cost(touch)).sum();
        let exact: f64 = variable().map(|slot| pricing.weigh(slot).tax.mid).sum();
        if sampled > 0.0 && exact > 0.0 && self.took_images {
            tariffs.calibration = exact / sampled;
        }
        tariffs
    }

    fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.steps.iter().filter_map(|step| step.touch.as_ref())
    }

    /// `stretch` lengthens or shortens the intervals, to see how much the result hangs on them.
    pub fn run(&self, tariffs: &Tariffs, triggers: &Triggers, stretch: f64) -> Outcome {
        let layout = self.summary.layout;
        let start = self.summary.coverage.start_lsn.unwrap_or_default();
        let usable = layout.segment_size - layout.header_bytes(Lsn(0), Lsn(layout.segment_size));
        let with_page_headers = layout.segment_size as f64 / usable as f64;
        let mut checkpointer = Checkpointer::new(triggers, layout.segment_size, start, stretch);
        let mut outcome =
            Outcome { tax_by_slot: vec![0.0; tariffs.by_slot.len()], ..Outcome::default() };
        let (mut variance, mut firsts, mut real_firsts) = (0.0, 0.0, 0.0);
        for step in &self.steps {
            let written = step.steady + step.lasting_images * tariffs.lasting_scale + outcome.tax;
            let redo = checkpointer.advance(
                step.lsn,
                Moment {
                    position: start.0 as f64 + written * with_page_headers,
                    seconds: step.seconds,
                },
            );
            let Some(touch) = &step.touch else { continue };
            real_firsts += if touch.was_first { f64::from(touch.weight) } else { 0.0 };
            if touch.previous < redo {
                let cost = tariffs.cost(touch);
                outcome.tax_by_slot[touch.slot as usize] += cost;
                outcome.tax += cost;
                outcome.added += if touch.was_first { 0.0 } else { cost };
                outcome.guessed += if touch.guessed && !touch.was_first { cost } else { 0.0 };
                variance += cost * cost * (1.0 - 1.0 / f64::from(touch.weight));
                firsts += f64::from(touch.weight);
            }
        }
        (outcome.checkpoints, outcome.cycles) = (checkpointer.started, checkpointer.cycles());
        outcome.sampling_error = variance.sqrt();
        outcome.touch_ratio =
            if real_firsts > 0.0 && self.took_images { firsts / real_firsts } else { 1.0 };
        outcome
    }
}

impl Outcome {
    pub fn scale_to(&mut self, tax: f64) {
        let factor = if self.tax > 0.0 { tax / self.tax } else { 1.0 };
        self.tax_by_slot.iter_mut().chain([&mut self.tax]).for_each(|tax| *tax *= factor);
    }
}

impl Tariffs {
    fn cost(&self, touch: &Touch) -> f64 {
        let tariff = self.by_slot[touch.slot as usize];
        let each = tariff.per_raw_byte * f64::from(touch.raw_len)
            + tariff.per_data_byte * f64::from(touch.data_len)
            + tariff.fixed;
        each * f64::from(touch.weight) * self.calibration
    }
}

/// For each of `wanted`, the images of its file, or of all files if that has none.
fn images_of_files<'a>(
    variable: &[(usize, &Slot)],
    wanted: impl Iterator<Item = &'a Slot>,
    cost: impl Fn(&Slot) -> f64,
) -> Vec<Imaged> {
    let file_of = |slot: &Slot| (slot.key.locator(), slot.key.fork());
    let mut by_file = HashMap::<_, Imaged>::default();
    let mut overall = Imaged::default();
    for (_, slot) in
        variable.iter().filter(|(_, slot)| slot.key.cause().is_some_and(Cause::follows_checkpoint))
    {
        let (file, count) =
            (by_file.entry(file_of(slot)).or_default(), slot.totals.references as f64);
        file.hints += if slot.key.cause() == Some(Cause::Hint) { count } else { 0.0 };
        for imaged in [file, &mut overall] {
            imaged.count += count;
            imaged.raw_bytes +=
                slot.totals.images.as_ref().map_or(0.0, |images| images.raw_bytes as f64);
            imaged.cost += cost(slot);
        }
    }
    wanted.map(|slot| by_file.get(&file_of(slot)).copied().unwrap_or(overall)).collect()
}
