//! The rate over time, with images stacked on the rest and checkpoints marked beneath.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};

use super::styled;
use crate::render::text::{EIGHTHS, Ink};
use crate::report::{Diagnosis, Totals};
use crate::tui::snapshot::{Pulse, Snapshot};
use crate::tui::state::State;
use crate::units;
use crate::wal::Timestamp;

/// The columns left of the plot, for the scale.
const GUTTER: usize = 10;

/// Rates are in bytes a second.
#[derive(Clone, Copy, Default)]
struct Column {
    all: f64,
    images: f64,
    has_checkpoint: bool,
}

struct Plot {
    columns: Vec<Column>,
    /// The times at its left and right.
    ends: [String; 2],
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, state: &State) {
    let Some(height) = usize::from(area.height).checked_sub(2) else { return };
    let width = usize::from(area.width) - GUTTER - 1;
    let Plot { columns, ends: [left, right] } = if state.shows_recent {
        recent(&state.snapshot, width)
    } else {
        whole(&state.snapshot.report, width)
    };
    let peak = columns.iter().map(|column| column.all).fold(0.0, f64::max);
    let row = |row: usize| {
        let scale =
            if row + 1 == height { format!("{}/s", units::size(peak)) } else { String::new() };
        let cells = columns.iter().map(|column| cell(column, peak.max(1.0) / height as f64, row));
        styled([(Ink::Dim, format!("{scale:>GUTTER$}│"))].into_iter().chain(cells))
    };
    let axis = columns.iter().map(|column| match column.has_checkpoint {
        true => (Ink::Bold, "▲".to_owned()),
        false => (Ink::Dim, "─".to_owned()),
    });
    let axis = styled([(Ink::Dim, format!("{:>GUTTER$}└", 0))].into_iter().chain(axis));
    let room = width.saturating_sub(left.len() + right.len());
    let legend = format!("{:GUTTER$} {left}{:^room$}{right}", "", "█ images ░ rest ▲ checkpoint");
    let lines: Vec<Line<'_>> =
        (0..height).rev().map(row).chain([axis, styled([(Ink::Dim, legend)])]).collect();
    frame.render_widget(Text::from(lines), area);
}

/// The character of `column` in a row that spans `step`, counted from the bottom.
fn cell(column: &Column, step: f64, row: usize) -> (Ink, String) {
    let filled = |rate: f64| (rate / step - row as f64).clamp(0.0, 1.0);
    let (all, rest) = (filled(column.all), filled(column.all - column.images));
    // However little there is, it must not look like nothing.
    let eighths = ((8.0 * all).round() as usize).max(usize::from(row == 0 && all > 0.0));
    match EIGHTHS[eighths] {
        glyph if rest < all / 2.0 => (Ink::Images, glyph.to_string()),
        '█' => (Ink::Plain, "░".to_owned()),
        glyph => (Ink::Dim, glyph.to_string()),
    }
}

/// A column for each refresh, the newest at the right.
fn recent(snapshot: &Snapshot, width: usize) -> Plot {
    let shown = || snapshot.pulses.iter().skip(snapshot.pulses.len().saturating_sub(width));
    let cycles = &snapshot.report.checkpoints;
    let column = |pulse: &Pulse| Column {
        all: pulse.totals.bytes as f64 / pulse.seconds,
        images: pulse.totals.fpi_bytes as f64 / pulse.seconds,
        has_checkpoint: cycles
            .iter()
            .filter_map(|cycle| cycle.redo_lsn)
            .any(|redo| (pulse.from..pulse.to).contains(&redo)),
    };
    let blanks = width - shown().len();
    let seconds = blanks as f64 + shown().map(|pulse| pulse.seconds).sum::<f64>();
    Plot {
        columns: std::iter::repeat_n(Column::default(), blanks)
            .chain(shown().map(column))
            .collect(),
        ends: [format!("-{seconds:.0} s"), "now".to_owned()],
    }
}

/// The window by the WAL's own clock, stretched or squeezed to the width.
fn whole(report: &Diagnosis, width: usize) -> Plot {
    let mut columns = vec![Column::default(); width];
    let Some((first, last)) = report.timeline.first().zip(report.timeline.last()) else {
        return Plot { columns, ends: Default::default() };
    };
    let end = Timestamp::from_unix_seconds(last.start.unix_seconds() + last.seconds);
    let length = end.seconds_since(first.start);
    let step = length / width as f64;
    let at = |time: Timestamp| time.seconds_since(first.start) / step;
    for bucket in &report.timeline {
        let (from, seconds) = (at(bucket.start), bucket.seconds as f64);
        let Totals { bytes, fpi_bytes, .. } = bucket.totals;
        for (index, column) in columns.iter_mut().enumerate() {
            let overlap = (from + seconds / step).min(index as f64 + 1.0) - from.max(index as f64);
            column.all += overlap.max(0.0) * bytes as f64 / seconds;
            column.images += overlap.max(0.0) * fpi_bytes as f64 / seconds;
        }
    }
    for started in report
        .checkpoints
        .iter()
        .filter_map(|cycle| cycle.started)
        .filter(|&time| time >= first.start)
    {
        columns[(at(started) as usize).min(width - 1)].has_checkpoint = true;
    }
    let format = if length < 86_400.0 { "%H:%M:%SZ" } else { "%m-%d %H:%MZ" };
    Plot {
        columns,
        ends: [first.start, end].map(|time| time.to_jiff().strftime(format).to_string()),
    }
}
