//! The fold behind a [`Summary`]: hands each digest to every analysis in turn.

use std::ops::ControlFlow;

use super::backups::Backups;
use super::digest::{Digest, Note};
use super::groups::Groups;
use super::ledger::{self, Ledger};
use super::pages::{self, PageOptions, Pages};
use super::range::Range;
use super::rewrites::Rewrites;
use super::slot::{Moments, SlotKey, SlotTotals};
use super::transactions::Tally;
use super::{Options, Slot, Summary};
use crate::report::Coverage;
use crate::scan::{Fold, Scan};
use crate::source::Images;
use crate::units;
use crate::wal::image::Cause;
use crate::wal::rmgr::heap::RowOp;
use crate::wal::{Kind, Layout};

/// It can take one stretch of WAL after another; transactions and page chains carry over.
#[derive(Clone)]
pub struct Accumulator {
    layout: Layout,
    options: Options,
    slots: Groups<SlotKey, SlotTotals>,
    page_roles: Vec<pages::Role>,
    transactions: Tally,
    ledger: Ledger,
    pages: Pages,
    backups: Backups,
    rewrites: Rewrites,
    local: LocalRoles,
}

impl Accumulator {
    /// `first` is the scan that it will be given first.
    pub fn new(first: &Scan<'_>, options: Options) -> Accumulator {
        let range = first.available();
        let step = range.to.since(range.from) / options.snapshots.max(1);
        let snapshots = (1..options.snapshots).map(|index| range.from + index * step).collect();
        let Options { max_pages, hints, trace_len, .. } = options;
        Accumulator {
            layout: first.wal.layout,
            slots: Groups::default(),
            page_roles: Vec::new(),
            transactions: Tally::new(options.workload.clone()),
            ledger: Ledger::new(
                first.wal.layout.version,
                first.size(),
                (trace_len / 16).clamp(1024, 8192),
            ),
            pages: Pages::new(PageOptions { max_pages, hints, trace_len, snapshots }),
            backups: Backups::default(),
            rewrites: Rewrites::default(),
            local: LocalRoles::default(),
            options,
        }
    }

    pub fn read(&mut self, scan: &Scan<'_>) -> anyhow::Result<Coverage> {
        let sampling = self.options.sampling.clone();
        let images = match scan.images {
            Images::None if !sampling.methods.is_empty() => {
                Images::Sample(sampling.recompress_one_in)
            }
            asked => asked,
        };
        Scan { images, ..*scan }.run(&sampling, self)
    }

    /// `coverage` is that of all that was read.
    pub fn finish(self, mut coverage: Coverage) -> Summary {
        let Accumulator {
            layout,
            options,
            slots,
            transactions,
            ledger,
            mut pages,
            backups,
            rewrites,
            ..
        } = self;
        pages.finish(options.deepest);
        if pages.weight > 1 {
            coverage.notes.push(format!(
                "The window touches more than {} pages, so replay depth, page writes and other checkpoint schedules \
                 are estimated from one page in {}. --max-pages raises the cap.",
                units::count(options.max_pages as u64),
                pages.weight
            ));
        }
        if backups.is_partial {
            coverage.notes.push(
                "A base backup began too far back: its earliest images count as first touches."
                    .into(),
            );
        }
        let displaced: Vec<_> = (slots.iter())
            .map(|(&key, totals)| {
                displaced(key, totals, || slots.get(&key.without_image()).map(|plain| plain.data))
            })
            .collect();
        let slot = |(index, ((key, totals), displaced))| Slot {
            key,
            totals,
            displaced,
            in_backup: backups.by_slot.get(&index).copied().unwrap_or_default(),
        };
        let slots = (0..).zip(slots.into_entries().zip(displaced)).map(slot).collect();
        Summary {
            layout,
            coverage,
            slots,
            transactions: transactions.finish(),
            replacements: rewrites.replacements,
            compressed_with: options.sampling.methods,
            ledger,
            pages,
            backups,
        }
    }
}

/// Where the displaced data is not known exactly, it is taken to be like that of the slot's other
/// images, or else like the data of the same records where they had no image.
fn displaced(
    key: SlotKey,
    totals: &SlotTotals,
    siblings: impl FnOnce() -> Option<Moments>,
) -> Range {
    const ENOUGH: u64 = 8;
    let Some(images) = &totals.images else { return Range::exact(0.0) };
    let (known, unknown) = (totals.data, (totals.references - totals.data.count) as f64);
    let bounds = Range {
        low: images.unknown.low as f64,
        mid: images.unknown.likely as f64,
        high: images.unknown.high as f64,
    };
    let around = |each: f64, error: f64| Range::around(each, error).scale(unknown).clamp(bounds);
    let guess = match siblings().filter(|siblings| siblings.sum > 0) {
        _ if known.count >= ENOUGH && known.sum > 0 => around(
            known.mean(),
            3.0 * known.deviation() / (known.count as f64).sqrt()
                + known.mean() / known.count as f64,
        ),
        // The rows that meet a checkpoint first need not be typical ones.
        Some(siblings) if siblings.count >= ENOUGH => {
            let alike = around(siblings.mean(), siblings.deviation().max(0.05 * siblings.mean()));
            // An insert adds a whole item, so the items that its page already holds are as good a guess.
            let adds_item =
                key.row_op() == Some(RowOp::Insert) || key.kind() == Kind::BTREE_INSERT_LEAF;
            let on_page = if adds_item { bounds.mid } else { alike.mid };
            Range { low: alike.low.min(on_page), high: alike.high.max(on_page), ..alike }
        }
        Some(siblings) => {
            Range { mid: (siblings.mean() * unknown).clamp(bounds.low, bounds.high), ..bounds }
        }
        None if known.sum > 0 => {
            Range { mid: (known.mean() * unknown).clamp(bounds.low, bounds.high), ..bounds }
        }
        None => bounds,
    };
    Range::exact(known.sum as f64) + guess
}

/// What each of a digest's own slots means to each analysis.
#[derive(Clone, Default)]
struct LocalRoles {
    slots: Vec<u32>,
    ledger: Vec<ledger::Role>,
    pages: Vec<pages::Role>,
    follows_checkpoint: Vec<bool>,
}

impl Accumulator {
    fn merge_slots(&mut self, digest: &Digest) {
        let LocalRoles { slots, ledger, pages, follows_checkpoint } = &mut self.local;
        slots.clear();
        ledger.clear();
        pages.clear();
        follows_checkpoint.clear();
        for (&key, totals) in digest.slots.iter() {
            let (slot, own) = self.slots.entry(key, key.hint());
            own.merge(totals);
            if slot as usize == self.page_roles.len() {
                self.page_roles.push(self.pages.role(slot, key));
                self.transactions.add_slot(key);
            }
            slots.push(slot);
            ledger.push(ledger::Role::of(key));
            pages.push(self.page_roles[slot as usize]);
            follows_checkpoint.push(key.cause().is_some_and(Cause::follows_checkpoint));
        }
    }

    fn follow_backups(&mut self, digest: &Digest) {
        let any_image = self.local.follows_checkpoint.contains(&true);
        for (events, note) in digest.runs() {
            for event in if any_image { events } else { &[] } {
                if self.local.follows_checkpoint[event.slot as usize] {
                    self.backups.add(self.local.slots[event.slot as usize], event);
                }
            }
            if let Some(Note::Control(lsn, control)) = note {
                self.backups.control(lsn, control);
            }
        }
    }
}

impl Fold<Digest> for Accumulator {
    fn fold(&mut self, digest: &mut Digest) -> ControlFlow<()> {
        self.merge_slots(digest);
        self.ledger.fold(digest, &self.local.ledger);
        self.transactions.fold(digest, &self.local.slots);
        self.pages.fold(digest, &self.local.pages);
        self.follow_backups(digest);
        digest.notes().for_each(|note| self.rewrites.take_note(note));
        digest.clear();
        ControlFlow::Continue(())
    }

    fn gap(&mut self) {
        self.transactions.abandon_open();
        self.pages.forget_all();
    }
}
