//! Frames as CSV and JSON lines.

use std::fmt::NumBuffer;
use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use polars::prelude::{DataFrame, DataType, Series};

use super::table::{Origin, Purpose, Selection};
use super::value::Value;
use crate::render::csv;
use crate::report::Coverage;

/// The formats with a line for each row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineFormat {
    Csv,
    Jsonl,
}

/// Each call appends the next cell of one column, with the comma or key that goes before it.
type Cursor<'a> = Box<dyn FnMut(&mut Vec<u8>) -> io::Result<()> + 'a>;

impl LineFormat {
    pub fn write_table(
        self,
        selection: &Selection,
        origin: Origin<'_>,
        out: &mut (dyn Write + Send),
    ) -> Result<Coverage> {
        out.write_all(&self.header(&selection.empty()?))?;
        selection.read(
            origin,
            Purpose::Lines,
            |frame, lines| self.format(&frame, lines),
            |lines| Ok(ControlFlow::Continue(out.write_all(lines)?)),
        )
    }

    pub(super) fn header(self, frame: &DataFrame) -> Vec<u8> {
        match self {
            LineFormat::Csv => csv::header(frame.columns().iter().map(|column| column.name())),
            LineFormat::Jsonl => Vec::new(),
        }
    }

    /// Replaces `lines` with the rows of `frame`.
    pub(super) fn format(self, frame: &DataFrame, lines: &mut Vec<u8>) -> Result<()> {
        let columns = frame.columns().iter().enumerate();
        let mut cursors = columns
            .map(|(index, column)| self.cursor(index == 0, column.as_materialized_series()))
            .collect::<Result<Vec<_>>>()?;
        lines.clear();
        for _ in 0..frame.height() {
            cursors.iter_mut().try_for_each(|push_next| push_next(lines))?;
            match self {
                LineFormat::Csv => csv::end_line(lines),
                LineFormat::Jsonl => lines.extend(b"}\n"),
            }
        }
        Ok(())
    }

    /// The tables' own types are read straight from their arrays, and a label or a run of one time
    /// is put into words only once.
    fn cursor(self, is_first: bool, column: &Series) -> Result<Cursor<'_>> {
        let opening = match self {
            LineFormat::Csv => if is_first { "" } else { "," }.to_owned(),
            LineFormat::Jsonl => {
                let key = serde_json::to_string(column.name().as_str())?;
                format!("{}{key}:", if is_first { '{' } else { ',' })
            }
        };
        let field = Field { format: self, opening };
        Ok(match column.dtype() {
            DataType::Int64 => field.each(column.i64()?.iter(), Value::Whole),
            DataType::Boolean => field.each(column.bool()?.iter(), Value::Flag),
            DataType::String => field.each(column.str()?.iter(), Value::from),
            DataType::Datetime(unit, _) => {
                let ticks = column.datetime()?.physical().iter();
                field.remembered(ticks, 1, |_| 0, |ticks| Value::time(ticks, *unit))
            }
            DataType::Categorical(_, labels) => field.remembered(
                column.cat32()?.physical().iter(),
                labels.num_cats_upper_bound() + 1,
                |code| code.map_or(0, |code| code as usize + 1),
                |code| labels.cat_to_str(code).map_or(Value::Null, Value::from),
            ),
            _ => field.each(column.iter().map(Some), Value::from),
        })
    }
}

/// How the cells of one column are written.
struct Field {
    format: LineFormat,
    opening: String,
}

impl Field {
    fn each<'a, T>(
        self,
        mut cells: impl Iterator<Item = Option<T>> + 'a,
        value: impl Fn(T) -> Value<'a> + 'a,
    ) -> Cursor<'a> {
        Box::new(move |out| self.push(out, cells.next().flatten().map_or(Value::Null, &value)))
    }

    /// Keeps the text of the last cell that `slot` sent to each of so many `slots`.
    fn remembered<'a, T: Copy + PartialEq + 'a>(
        self,
        mut cells: impl Iterator<Item = Option<T>> + 'a,
        slots: usize,
        slot: impl Fn(Option<T>) -> usize + 'a,
        value: impl Fn(T) -> Value<'a> + 'a,
    ) -> Cursor<'a> {
        let mut known = vec![(None, Vec::new()); slots];
        Box::new(move |out| {
            let cell = cells.next().flatten();
            let (last, text) = &mut known[slot(cell)];
            if last.replace(cell) != Some(cell) {
                text.clear();
                self.push(text, cell.map_or(Value::Null, &value))?;
            }
            out.write_all(text)
        })
    }

    /// Inlined, so that each cursor keeps only the arms of its own type.
    #[inline(always)]
    fn push(&self, out: &mut Vec<u8>, value: Value<'_>) -> io::Result<()> {
        match self.opening.as_bytes() {
            // A copy of unknown length would cost more than the rest of a number's cell.
            [comma] => out.push(*comma),
            opening => out.extend(opening),
        }
        match (self.format, value) {
            (_, Value::Whole(number)) => {
                out.extend(number.format_into(&mut NumBuffer::new()).as_bytes())
            }
            (_, Value::Flag(flag)) => serde_json::to_writer(out, &flag)?,
            (LineFormat::Csv, Value::Null) => {}
            (LineFormat::Csv, Value::Text(text)) => csv::push_text(out, &text),
            (LineFormat::Csv, other) => write!(out, "{other}")?,
            (LineFormat::Jsonl, Value::Null) => out.extend(b"null"),
            (LineFormat::Jsonl, Value::Real(number)) => serde_json::to_writer(out, &number)?,
            (LineFormat::Jsonl, Value::Time(time)) => serde_json::to_writer(out, &time)?,
            (LineFormat::Jsonl, Value::Text(text)) => serde_json::to_writer(out, &text)?,
        }
        Ok(())
    }
}
