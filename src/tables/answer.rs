//! The result of a query, for programs and for people.

use std::io::Write;

use anyhow::Result;
use polars::prelude::{Column, DataFrame};

use super::lines::LineFormat;
use super::table::Purpose;
use super::value::Value;
use crate::render::document::{Cell, Document, Tone};
use crate::render::pages::coverage;
use crate::report::{Coverage, SCHEMA_VERSION};
use crate::units;

/// A page for people stops here.
const MAX_SHOWN_ROWS: usize = 1000;
/// With more columns than fit side by side, each row is a list of its own.
const MAX_SHOWN_COLUMNS: usize = 10;
const MAX_DECIMALS: usize = 3;

pub struct Answer {
    pub coverage: Coverage,
    pub(super) frame: DataFrame,
}

impl Answer {
    pub fn write_lines(&self, format: LineFormat, out: &mut dyn Write) -> Result<()> {
        out.write_all(&format.header(&self.frame))?;
        self.in_pieces(format, |lines| Ok(out.write_all(lines)?))
    }

    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        let coverage = serde_json::to_string(&self.coverage)?;
        let columns = serde_json::to_string(&self.names())?;
        writeln!(out, "{{\"schema_version\":{SCHEMA_VERSION},\"coverage\":{coverage},")?;
        write!(out, "\"columns\":{columns},\"rows\":[")?;
        let mut separator = "\n";
        self.in_pieces(LineFormat::Jsonl, |lines| {
            lines.trim_ascii_end().split(|&byte| byte == b'\n').try_for_each(|object| {
                out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
                Ok(out.write_all(object)?)
            })
        })?;
        Ok(writeln!(out, "\n]}}")?)
    }

    fn in_pieces(
        &self,
        format: LineFormat,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (rows, mut lines) = (Purpose::Lines.frame_rows(), Vec::new());
        (0..self.frame.height()).step_by(rows).try_for_each(|first| {
            format.format(&self.frame.slice(first as i64, rows), &mut lines)?;
            take(&lines)
        })
    }

    fn names(&self) -> Vec<&str> {
        self.frame.columns().iter().map(|column| column.name().as_str()).collect()
    }

    pub fn page(&self) -> Document {
        let mut page = coverage::open(&self.coverage);
        let (names, shown) = (self.names(), self.frame.head(Some(MAX_SHOWN_ROWS)));
        let columns: Vec<_> = shown.columns().iter().map(cells).collect();
        let rows = (0..shown.height())
            .map(|row| columns.iter().map(|cells| cells[row].clone()).collect::<Vec<_>>());
        if names.len() <= MAX_SHOWN_COLUMNS {
            page.table(&names, rows);
        } else {
            for (number, row) in (1..).zip(rows) {
                let field = |(name, cell): (&&str, Cell)| match cell {
                    Cell::Measured(text) => vec![Cell::text(*name), Cell::Text(text)],
                    cell => vec![Cell::text(*name), cell],
                };
                page.table(&[&format!("row {number}"), ""], names.iter().zip(row).map(field));
            }
        }
        let count = units::counted(self.frame.height() as u64, "row");
        if shown.height() < self.frame.height() {
            let shown = units::count(shown.height() as u64);
            page.say(
                Tone::Warning,
                format!("The first {shown} of {count}; --format csv gives all."),
            );
        } else {
            page.say(Tone::Aside, count);
        }
        page
    }
}

/// Fractions line up, with no more decimals than the longest of them needs.
fn cells(column: &Column) -> Vec<Cell> {
    let values: Vec<_> = column.as_materialized_series().iter().map(Value::from).collect();
    let needed = |value: &Value<'_>| match value {
        Value::Real(number) => number.to_string().split_once('.').map(|(_, tail)| tail.len()),
        _ => None,
    };
    let decimals = values.iter().filter_map(needed).max().unwrap_or(0).min(MAX_DECIMALS);
    let cell = |value: &Value<'_>| match *value {
        Value::Real(number) if number == 0.0 || number.abs() >= 0.01 => {
            Cell::Measured(format!("{number:.decimals$}"))
        }
        Value::Real(_) | Value::Whole(_) => Cell::Measured(value.to_string()),
        _ => Cell::Text(value.to_string()),
    };
    values.iter().map(cell).collect()
}
