//! The three tables, read a frame at a time.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use polars::prelude::{DataFrame, IntoColumn, PolarsResult};

use super::batch::{Batch, Cells, Definition, Naming};
use super::columns;
use super::pump::Pump;
use super::rows::{self, Wanted};
use crate::analysis::transactions;
use crate::catalog::Catalog;
use crate::report::Coverage;
use crate::scan::Scan;
use crate::wal::Version;

/// Each holds a batch and all that it makes of it, and more would only wait for the writing.
const MAX_ENCODERS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Table {
    /// A row for each record
    Records,
    /// A row for each reference to a data page
    Blocks,
    /// A row for each top-level transaction
    Transactions,
}

impl Table {
    pub const ALL: [Table; 3] = [Table::Records, Table::Blocks, Table::Transactions];

    pub fn name(self) -> &'static str {
        ["records", "blocks", "transactions"][self as usize]
    }

    pub fn columns(self) -> Vec<&'static str> {
        fn names<Row>(definitions: Vec<Definition<Row>>) -> Vec<&'static str> {
            definitions.into_iter().map(|(name, _)| name).collect()
        }
        match self {
            Table::Records => names(columns::records()),
            Table::Blocks => names(columns::blocks()),
            Table::Transactions => names(columns::transactions()),
        }
    }

    pub fn whole(self) -> Selection {
        Selection { table: self, columns: self.columns() }
    }

    /// The columns with these names, in this order, each once.
    pub fn select<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Result<Selection> {
        let known = self.columns();
        let mut columns = Vec::new();
        for name in names {
            let found = known.iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
            let column = *found.with_context(|| {
                format!("{} has no column {name:?}; it has {}", self.name(), known.join(", "))
            })?;
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        Ok(Selection { table: self, columns })
    }
}

/// The WAL that the rows come from, and the names for its relations.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub scan: &'a Scan<'a>,
    pub catalog: &'a Catalog,
}

/// Some columns of a table. The others are never computed.
pub struct Selection {
    pub table: Table,
    pub(super) columns: Vec<&'static str>,
}

/// What a table is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Query,
    Parquet,
    Lines,
}

impl Purpose {
    /// A frame has this many rows, or a scan's chunk more.
    pub fn frame_rows(self) -> usize {
        match self {
            Purpose::Query | Purpose::Parquet => 1 << 17,
            // Their text should still be in the cache when it is written.
            Purpose::Lines => 1 << 14,
        }
    }
}

impl Selection {
    /// A frame with the right columns and no rows.
    pub(super) fn empty(&self) -> PolarsResult<DataFrame> {
        let naming = Naming {
            catalog: &Catalog::default(),
            version: Version::from_major(18).expect("with no rows to name, any version will do"),
            shares_labels: true,
        };
        match self.table {
            Table::Records => self.frame(&columns::records(), &Batch::default(), naming),
            Table::Blocks => self.frame(&columns::blocks(), &Batch::default(), naming),
            Table::Transactions => self.frame(&columns::transactions(), &Batch::default(), naming),
        }
    }

    /// Has `encode` overwrite a `T` with each frame, several at once, and hands these to `take` in
    /// order, until it breaks or either fails. No frame is empty.
    pub(super) fn read<T: Default>(
        &self,
        origin: Origin<'_>,
        purpose: Purpose,
        encode: impl Fn(DataFrame, &mut T) -> Result<()> + Sync,
        take: impl FnMut(&mut T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<Coverage> {
        let has = |column| self.columns.contains(&column);
        let wanted = Wanted {
            row_per_block: self.table == Table::Blocks,
            times: has("time"),
            landmarks: has("cause") || has("checkpoint"),
            details: has("detail"),
        };
        let naming = Naming {
            catalog: origin.catalog,
            version: origin.scan.wal.layout.version,
            shares_labels: purpose == Purpose::Query,
        };
        let pump = Pump {
            rows: purpose.frame_rows(),
            // With more, how far a LIMIT lets the scan run would be a matter of chance.
            threads: if purpose == Purpose::Query { 1 } else { origin.scan.jobs.min(MAX_ENCODERS) },
        };
        let definitions = match self.table {
            Table::Records => columns::records(),
            Table::Blocks => columns::blocks(),
            Table::Transactions => {
                let definitions = columns::transactions();
                return pump.run(
                    |batch, offer| {
                        transactions::each(origin.scan, |ended| {
                            batch.rows.push(*ended);
                            offer(batch)
                        })
                    },
                    |batch, out| encode(self.frame(&definitions, batch, naming)?, out),
                    take,
                );
            }
        };
        pump.run(
            |batch, offer| rows::read(origin.scan, wanted, batch, offer),
            |batch, out| encode(self.frame(&definitions, batch, naming)?, out),
            take,
        )
    }

    fn frame<Row>(
        &self,
        definitions: &[Definition<Row>],
        batch: &Batch<Row>,
        naming: Naming<'_>,
    ) -> PolarsResult<DataFrame> {
        let columns = self
            .columns
            .iter()
            .filter_map(|wanted| definitions.iter().find(|(name, _)| name == wanted))
            .map(|&(column, build)| {
                build(&Cells { column, batch, naming }).map(IntoColumn::into_column)
            });
        DataFrame::new(batch.rows.len(), columns.collect::<PolarsResult<_>>()?)
    }
}
