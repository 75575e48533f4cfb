//! A run of rows, and the ways to turn one of their fields into a typed column.

use std::hash::Hash;
use std::ops::ControlFlow;

use foldhash::HashMap;
use polars::prelude::*;

use crate::catalog::Catalog;
use crate::wal::{Lsn, Timestamp, Version};

/// Rows in WAL order. It is a Parquet row group, and what a query filters at a time.
pub struct Batch<Row> {
    pub rows: Vec<Row>,
    /// The rows' free text, end to end.
    pub text: String,
}

impl<Row> Default for Batch<Row> {
    fn default() -> Self {
        Batch { rows: Vec::new(), text: String::new() }
    }
}

impl<Row> Batch<Row> {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.text.clear();
    }
}

/// Takes rows from the batch if it has enough of them.
pub type Offer<'a, Row> = &'a mut (dyn FnMut(&mut Batch<Row>) -> ControlFlow<()> + Send);

/// How identifiers become labels.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub catalog: &'a Catalog,
    pub version: Version,
    /// Whether a column's labels have the same codes in every batch, so that frames can be stacked.
    /// If not, a batch has just its own labels, whatever other threads are building.
    pub shares_labels: bool,
}

/// What a column is built from.
pub struct Cells<'a, Row> {
    pub column: &'static str,
    pub batch: &'a Batch<Row>,
    pub naming: Naming<'a>,
}

type Built = PolarsResult<Series>;

/// A column's name, and how to build it.
pub type Definition<Row> = (&'static str, fn(&Cells<'_, Row>) -> Built);

impl<Row> Cells<'_, Row> {
    /// Signed and 64 bits wide, whatever the field: polars sums 32-bit columns in 32 bits, and
    /// many readers of Parquet have no unsigned types.
    pub fn numbers(&self, field: impl Fn(&Row) -> u64) -> Built {
        let numbers = self.batch.rows.iter().map(|row| field(row).cast_signed());
        Ok(Int64Chunked::from_vec(self.column.into(), numbers.collect()).into_series())
    }

    pub fn optional_numbers(&self, field: impl Fn(&Row) -> Option<i64>) -> Built {
        let numbers: Int64Chunked =
            self.batch.rows.iter().map(field).collect_ca(self.column.into());
        Ok(numbers.into_series())
    }

    pub fn flags(&self, field: impl Fn(&Row) -> bool) -> Built {
        let flags = self.batch.rows.iter().map(field);
        Ok(BooleanChunked::from_iter_values(self.column.into(), flags).into_series())
    }

    pub fn times(&self, field: impl Fn(&Row) -> Option<Timestamp>) -> Built {
        let micros = self.optional_numbers(|row| field(row).map(|time| time.0))?;
        Ok(micros.into_datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)))
    }

    pub fn lsns(&self, field: impl Fn(&Row) -> Lsn) -> Built {
        let mut column = StringChunkedBuilder::new(self.column.into(), self.batch.rows.len());
        let mut text = String::new();
        for row in &self.batch.rows {
            text.clear();
            field(row).write_to(&mut text);
            column.append_value(&text);
        }
        Ok(column.finish().into_series())
    }

    /// Cuts [`Batch::text`] into a piece for each row. An empty piece is null.
    pub fn texts(&self, len: impl Fn(&Row) -> usize) -> Built {
        let mut rest = self.batch.text.as_str();
        let pieces = self.batch.rows.iter().map(|row| {
            let piece;
            (piece, rest) = rest.split_at(len(row));
            Some(piece).filter(|piece| !piece.is_empty())
        });
        Ok(StringChunked::from_iter_options(self.column.into(), pieces).into_series())
    }

    /// Text with few distinct values, at four bytes a row. `name` runs once for each key.
    pub fn labels<Key: Copy + Eq + Hash, Name: AsRef<str>>(
        &self,
        field: impl Fn(&Row) -> Option<Key>,
        name: impl Fn(Key) -> Option<Name>,
    ) -> Built {
        let categories = if self.naming.shares_labels {
            Categories::new(self.column.into(), "waltax".into(), CategoricalPhysical::U32)
        } else {
            Categories::random("waltax".into(), CategoricalPhysical::U32)
        };
        let mapping = categories.mapping();
        let mut known = HashMap::default();
        let mut previous = (None, None);
        let mut failure = Ok(());
        let mut code_of = |key| {
            let code = mapping.insert_cat(name(key)?.as_ref());
            code.map_err(|error| failure = Err(error)).ok()
        };
        let codes = self.batch.rows.iter().map(field).map(|key| {
            if key != previous.0 {
                let code = key.and_then(|key| *known.entry(key).or_insert_with(|| code_of(key)));
                previous = (key, code);
            }
            previous.1
        });
        let codes: UInt32Chunked = codes.collect_ca(self.column.into());
        let dtype = DataType::Categorical(categories, mapping);
        failure.map(|()| Categorical32Chunked::from_cats_and_dtype(codes, dtype).into_series())
    }
}
