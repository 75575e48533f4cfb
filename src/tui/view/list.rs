//! The lists of tables, relations and record types, and the sample records under them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{self, Block, Borders, List, ListState, Paragraph, Table, TableState, Wrap};

use super::{header, styled};
use crate::render::document::Cell;
use crate::render::records::TEXT_HEADER;
use crate::render::text::{Ink, bar_pieces, cell_text, printable, shortened, shortened_name};
use crate::report::{Finding, ratio};
use crate::tui::drill::{Dimension, Drill, Row, Sort};
use crate::tui::state::State;
use crate::units;

/// The figures' headers and widths, and the order that each stands for.
const FIGURES: [(&str, u16, Option<Sort>); 5] = [
    ("Rate", 9, Some(Sort::Rate)),
    ("Bytes", 7, Some(Sort::Bytes)),
    ("Share", 6, None),
    ("Records", 11, Some(Sort::Records)),
    ("Images", 7, Some(Sort::Images)),
];
const BAR_WIDTH: u16 = 16;
/// On a narrower screen the names need the bars' room.
const ROOM_FOR_BARS: u16 = 100;
const DETAIL_HEIGHT: u16 = 5;

pub fn draw(frame: &mut Frame<'_>, area: Rect, state: &mut State) {
    let Some(drill) = state.drill() else { return };
    let findings = &state.snapshot.report.findings;
    let teasers =
        if drill.path.is_empty() { findings.len().min(usize::from(area.height) / 6) } else { 0 };
    let [trail, body, foot] = area.layout(&Layout::vertical([
        Constraint::Length(u16::from(!drill.path.is_empty())),
        Constraint::Fill(1),
        Constraint::Length(teasers as u16),
    ]));
    frame.render_widget(printable(&drill.path.join(" › ")).bold(), trail);
    let teaser = |Finding { rule, relation, message, .. }: &Finding| {
        let place = relation.as_ref().map_or_default(|name| format!(" on {name}"));
        let text = shortened(&format!("{rule}{place}: {message}"), usize::from(area.width) - 2);
        styled([(Ink::Warning, "! ".to_owned()), (Ink::Plain, text)])
    };
    frame.render_widget(Text::from_iter(findings.iter().map(teaser)), foot);
    match drill.dimension() {
        Some(dimension) => rows(frame, body, state, drill, dimension),
        None => state.scroll = samples(frame, body, state, drill),
    }
}

fn rows(frame: &mut Frame<'_>, area: Rect, state: &State, drill: &Drill, dimension: Dimension) {
    let rows = drill.rows(&state.snapshot.entries, state.order());
    if rows.is_empty() {
        let why = if drill.search.is_empty() { "No WAL yet." } else { "Nothing matches." };
        return frame.render_widget(why.dim(), area);
    }
    let bar_width = if area.width >= ROOM_FOR_BARS { BAR_WIDTH } else { 0 };
    let others: Vec<_> =
        FIGURES.iter().map(|figure| figure.1).chain((bar_width > 0).then_some(bar_width)).collect();
    let name_width = area.width - others.iter().map(|width| width + 1).sum::<u16>();
    let marked = |title: &str, sort| {
        if sort == Some(state.order()) { format!("▼{title}") } else { title.to_owned() }
    };
    let title = match dimension {
        Dimension::Table => "Table",
        Dimension::Relation => "Relation",
        Dimension::RecordType => "Record type",
    };
    let figures = FIGURES.map(|(title, _, sort)| Line::from(marked(title, sort)).right_aligned());
    let header =
        widgets::Row::new([Line::from(marked(title, Some(Sort::Name)))].into_iter().chain(figures));

    let seconds = header::stretch(state).seconds;
    let largest = rows.iter().map(|row| row.totals.bytes).max().unwrap_or(0);
    let line = |Row { name, totals, recent_bytes }: &Row<'_>| {
        let flowed = if state.shows_recent { *recent_bytes } else { totals.bytes };
        let figures = [
            if seconds > 0.0 {
                format!("{}/s", units::size(flowed as f64 / seconds))
            } else {
                "-".to_owned()
            },
            units::bytes(totals.bytes),
            units::percent(ratio(totals.bytes, state.snapshot.report.totals.bytes)),
            units::count(totals.records),
            units::percent(ratio(totals.fpi_bytes, totals.bytes)),
        ];
        let bar = Cell::Bar {
            all: ratio(totals.bytes, largest),
            images: ratio(totals.fpi_bytes, largest),
        };
        let cells = [Line::from(shortened_name(name, name_width.into()))]
            .into_iter()
            .chain(figures.map(|figure| Line::from(figure).right_aligned()))
            .chain([styled(bar_pieces(&cell_text(&bar)))]);
        widgets::Row::new(cells.take(1 + others.len()))
    };
    // Only the rows in view are formatted, as there can be thousands.
    let (selected, height) =
        (drill.position(&rows), usize::from(area.height).saturating_sub(1).max(1));
    let first = (selected + 1).saturating_sub(height);
    let table = Table::new(
        rows[first..].iter().take(height).map(line),
        [name_width].iter().chain(&others).copied(),
    )
    .header(header.dim())
    .row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        table,
        area,
        &mut TableState::new().with_selected(selected - first),
    );
}

/// Returns which sample is selected.
fn samples(frame: &mut Frame<'_>, area: Rect, state: &State, drill: &Drill) -> usize {
    let found: Result<Vec<_>, &str> = match &state.samples.lines {
        None => Err("Looking for records…"),
        Some(Err(error)) => Err(error),
        Some(Ok(lines)) if lines.is_empty() => Err("None in the WAL that can still be read again."),
        Some(Ok(lines)) => {
            Ok(lines.iter().map(String::as_str).filter(|line| drill.matches(line)).collect())
        }
    };
    let lines = match found {
        Ok(lines) => lines,
        Err(why) => {
            frame.render_widget(
                Paragraph::new(printable(why)).wrap(Wrap { trim: true }).dim(),
                area,
            );
            return 0;
        }
    };
    let selected = state.scroll.min(lines.len().saturating_sub(1));
    let [head, list, detail] = area.layout(&Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(DETAIL_HEIGHT),
    ]));
    frame.render_widget(TEXT_HEADER.trim_end().dim(), head);
    let items = List::new(lines.iter().copied()).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        items,
        list,
        &mut ListState::default().with_selected(Some(selected)),
    );
    if let Some(line) = lines.get(selected) {
        let title = format!("{} of the latest {} ", selected + 1, lines.len());
        let text = line.get(TEXT_HEADER.find("DETAIL").unwrap_or(0)..).unwrap_or_default();
        let frame_top =
            Block::new().borders(Borders::TOP).title(title).border_style(Style::new().dim());
        frame
            .render_widget(Paragraph::new(text).wrap(Wrap { trim: true }).block(frame_top), detail);
    }
    selected
}
