//! Draws the state.

mod header;
mod list;
mod pages;
mod rate;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Tabs, Wrap};

use super::state::{Mode, State, Tab};
use crate::render::text::{Ink, printable};

const SMALLEST: (u16, u16) = (60, 18);
/// From this height on, the chart stays above the pages of text too.
const ROOM_FOR_BOTH: u16 = 40;

/// All that it changes in `state` is a scroll position past the end.
pub fn draw(frame: &mut Frame<'_>, state: &mut State) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let text = "The terminal is too small. Make it 80x24 or larger, or press q.";
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
    }
    let lists =
        state.mode != Mode::Help && state.drill().is_some_and(|drill| drill.dimension().is_some());
    let chart_height =
        if lists || area.height >= ROOM_FOR_BOTH { (area.height * 3 / 10).min(14) } else { 0 };
    let [head, chart, tabs, body, foot] = area.layout(&Layout::vertical([
        Constraint::Length(header::HEIGHT),
        Constraint::Length(chart_height),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ]));
    header::draw(frame, head, state);
    rate::draw(frame, chart, state);
    draw_tabs(frame, tabs, state);
    match state.tab {
        _ if state.mode == Mode::Help => pages::help(frame, body),
        Tab::Tables | Tab::Types => list::draw(frame, body, state),
        Tab::Findings => pages::findings(frame, body, state),
        Tab::WhatIf => pages::what_if(frame, body, state),
        Tab::Report => pages::report(frame, body, state),
    }
    frame.render_widget(footer(state), foot);
}

fn draw_tabs(frame: &mut Frame<'_>, area: Rect, state: &State) {
    let findings = format!("3 Findings ({})", state.snapshot.report.findings.len());
    let titles = ["1 Tables", "2 Types", &findings, "4 What if", "5 Report"];
    let tabs = Tabs::new(titles.map(|title| format!(" {title} "))).padding("", "").divider("");
    frame.render_widget(
        tabs.select(state.tab as usize).highlight_style(Style::new().bold().reversed()),
        area,
    );
}

fn footer(state: &State) -> Line<'static> {
    let search = state.drill().map_or_default(|drill| printable(&drill.search));
    let keys = match (state.mode, state.tab) {
        (Mode::Searching, _) => {
            return Line::from_iter([
                format!("/{search}█").into(),
                "  Enter keep  Esc clear".dim(),
            ]);
        }
        (Mode::Help, _) => return "q quit  any other key goes back".dim().into(),
        _ if !search.is_empty() => format!("/{search}  Esc clear  Enter open"),
        (_, Tab::Tables | Tab::Types) => "Enter open  Esc back  s sort  / search".to_owned(),
        (_, Tab::WhatIf) => "↑↓ setting  ←→ value  +- threshold  PgDn more".to_owned(),
        _ => "↑↓ PgUp PgDn scroll".to_owned(),
    };
    let pause = if state.follows { "  p pause" } else { "" };
    format!("q quit  ? help  {keys}{pause}").dim().into()
}

fn style(ink: Ink) -> Style {
    let plain = Style::new();
    match ink {
        Ink::Plain => plain,
        Ink::Bold => plain.bold(),
        Ink::Dim => plain.dim(),
        Ink::Good => plain.bold().green(),
        Ink::Warning => plain.bold().red(),
        Ink::Images => plain.yellow(),
        Ink::Predicted => plain.cyan(),
    }
}

fn styled(pieces: impl IntoIterator<Item = (Ink, String)>) -> Line<'static> {
    pieces.into_iter().map(|(ink, text)| Span::styled(text, style(ink))).collect()
}
