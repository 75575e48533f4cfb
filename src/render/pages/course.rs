//! The section on the WAL's course: by time, and by checkpoint cycle.

use super::breakdown::{FIRST_CYCLE, Leading};
use crate::render::chart::{Chart, Plot, Spell, Split, Unit};
use crate::render::document::{Cell, Depth, Document};
use crate::report::{Cycle, Diagnosis, TimeBucket};
use crate::units;

pub fn section(document: &mut Document, report: &Diagnosis, depth: Depth) {
    if !depth.full {
        return;
    }
    document.heading("Time and checkpoints");
    let spells: Vec<_> = report.timeline.iter().map(spell).collect();
    let checkpoints = report.checkpoints.iter().filter_map(|cycle| cycle.started).collect();
    document.chart(Chart {
        name: "timeline",
        title: "WAL over time".to_owned(),
        unit: Unit::BytesPerSecond,
        plot: Plot::Flow { spells: spells.clone(), checkpoints },
    });
    let rates = spells.iter().map(|Spell { start, rate, .. }| {
        let rates = [rate.all, rate.images].map(|rate| Cell::Measured(units::size(rate)));
        [Cell::Text(start.to_string())].into_iter().chain(rates).collect()
    });
    document.appendix("The rate in figures", &["From", "WAL a second", "Images a second"], rates);

    Leading::of(&report.checkpoints, depth.top, cycle_name, |cycle| cycle.totals)
        .table(document, "Checkpoint cycle");
}

fn cycle_name(cycle: &Cycle) -> String {
    let started = cycle.started.map(|time| format!(" at {:.0}", time.to_jiff()));
    let redo = cycle.redo_lsn.map(|redo| format!("{redo}{}", started.unwrap_or_default()));
    redo.unwrap_or_else(|| FIRST_CYCLE.to_owned())
}

fn spell(bucket: &TimeBucket) -> Spell {
    let seconds = bucket.seconds as f64;
    let [all, images] =
        [bucket.totals.bytes, bucket.totals.fpi_bytes].map(|bytes| bytes as f64 / seconds);
    Spell { start: bucket.start, seconds, rate: Split { all, images } }
}
