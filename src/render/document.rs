//! A report as headings, paragraphs and tables, with no format yet. Its text is never markup.

use std::collections::BTreeMap;

use super::chart::Chart;
use crate::units;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Heading(String),
    Paragraph(Tone, String),
    /// Lines to be pasted, so they are never wrapped.
    Code(Vec<String>),
    Table(Table),
    /// Only HTML draws it, so a table must hold its figures too.
    Chart(Chart),
    /// A chart's figures where they are too many to read through. Only HTML has it, folded away.
    Appendix(String, Table),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// The verdict.
    Lead,
    /// The verdict of a check that passed.
    Good,
    /// The opening line of an entry, such as a finding.
    Item,
    Plain,
    /// Method and hints.
    Aside,
    /// What a prediction takes for granted. Every back end says so.
    Assumed,
    Warning,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    pub headers: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Text(String),
    Measured(String),
    /// Every back end sets these apart from measured figures.
    Predicted(String),
    /// Shares of the bar's full length: all of the row's bytes, and the images among them.
    Bar {
        all: f64,
        images: f64,
    },
}

/// How much of a report to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Depth {
    /// The rows of a breakdown before the rest are summed in one.
    pub top: usize,
    /// Every section, rather than about a screen.
    pub full: bool,
}

impl Document {
    pub fn new(title: impl Into<String>) -> Document {
        Document { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(tone, text.into()));
    }

    /// Adds a line of code, to the lines just before it if there are any.
    pub fn code(&mut self, line: impl Into<String>) {
        match self.blocks.last_mut() {
            Some(Block::Code(lines)) => lines.push(line.into()),
            _ => self.blocks.push(Block::Code(vec![line.into()])),
        }
    }

    /// Adds a chart, unless it has nothing to show.
    pub fn chart(&mut self, chart: Chart) {
        if !chart.plot.is_empty() {
            self.blocks.push(Block::Chart(chart));
        }
    }

    /// Each chart with a name of its own: where several share one, the later ones are numbered from 2.
    pub fn charts(&self) -> impl Iterator<Item = (String, &Chart)> {
        let mut seen = BTreeMap::new();
        self.blocks.iter().filter_map(move |block| {
            let Block::Chart(chart) = block else { return None };
            let name = match seen.entry(chart.name).and_modify(|count| *count += 1).or_insert(1) {
                1 => chart.name.to_owned(),
                count => format!("{}-{count}", chart.name),
            };
            Some((name, chart))
        })
    }

    /// Adds a table, unless it has no rows.
    pub fn table(&mut self, headers: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) {
        self.blocks.extend(Table::new(headers, rows).map(Block::Table));
    }

    pub fn appendix(
        &mut self,
        title: &str,
        headers: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) {
        self.blocks.extend(
            Table::new(headers, rows).map(|table| Block::Appendix(title.to_owned(), table)),
        );
    }
}

impl Tone {
    /// What goes before a paragraph, so that its kind shows without colour.
    pub fn prefix(self) -> &'static str {
        if self == Tone::Assumed { "Assumed: " } else { "" }
    }
}

impl Table {
    fn new(headers: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Option<Table> {
        let headers = headers.iter().map(|&header| header.to_owned()).collect();
        Some(Table { headers, rows: rows.into_iter().collect() })
            .filter(|table| !table.rows.is_empty())
    }

    /// Whether a column holds figures, which are set flush right.
    pub fn has_figures(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Measured(_) | Cell::Predicted(_)))
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Cell {
        Cell::Text(text.into())
    }

    pub fn bytes(bytes: u64) -> Cell {
        Cell::Measured(units::bytes(bytes))
    }

    pub fn count(count: u64) -> Cell {
        Cell::Measured(units::count(count))
    }

    pub fn percent(share: f64) -> Cell {
        Cell::Measured(units::percent(share))
    }

    /// A figure that does not apply.
    pub fn none() -> Cell {
        Cell::Measured("-".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::chart::{Plot, Unit};

    #[test]
    fn no_two_charts_are_saved_under_one_name() {
        let chart = |name| {
            let plot = Plot::Bars(Vec::new());
            Block::Chart(Chart { name, title: String::new(), unit: Unit::Bytes, plot })
        };
        let blocks = ["changes", "tables", "changes", "changes"].map(chart).into();
        let document = Document { blocks, ..Document::default() };
        let names: Vec<_> = document.charts().map(|(name, _)| name).collect();
        assert_eq!(names, ["changes", "tables", "changes-2", "changes-3"]);
    }
}
