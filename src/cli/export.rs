//! `waltax export`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::input::InputArgs;
use super::sql::columns_help;
use super::{Status, destination, output};
use crate::scan::Scan;
use crate::tables::{LineFormat, Origin, Table, write_parquet};

const EXAMPLES: &str = "\
Examples:
  waltax export --table records -o records.parquet --demo
  waltax export --table blocks -o blocks.csv /archive --last 1h --catalog names.json
  waltax export --table transactions --columns xid,bytes --format jsonl -d shop --duration 30s";

/// Write the table records, blocks or transactions as Parquet, CSV or JSON lines
#[derive(Args)]
#[command(after_help = format!("{}\n{EXAMPLES}", columns_help()))]
pub struct Export {
    /// The table to write
    #[arg(long, short, value_enum, ignore_case = true, default_value = "records")]
    table: Table,

    /// Only these columns, in this order
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    columns: Vec<String>,

    #[command(flatten)]
    input: InputArgs,

    /// [default: what the extension of -o says]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Output")]
    format: Option<FileFormat>,

    /// Write the table to this file, whole or not at all
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FileFormat {
    Parquet,
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
}

impl Export {
    pub fn run(self) -> Result<Status> {
        let path = destination::file(self.output.as_deref());
        let implied = || FileFormat::from_str(path?.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(implied).context(
            "give -o a file that ends in .parquet, .csv or .jsonl, or name the format with --format",
        )?;
        ensure!(
            format != FileFormat::Parquet || path.is_some() || !io::stdout().is_terminal(),
            "Parquet is not for a terminal; give -o FILE"
        );
        let selection = if self.columns.is_empty() {
            self.table.whole()
        } else {
            self.table.select(self.columns.iter().map(String::as_str))?
        };
        destination::ensure_writable(path)?;
        let input = self.input.open(false)?;
        let mut status = Status::Done;
        destination::deliver(path, |out| {
            let mut write = |scan: &Scan<'_>| {
                let origin = Origin { scan, catalog: &input.catalog };
                match format {
                    FileFormat::Parquet => write_parquet(&selection, origin, out),
                    FileFormat::Csv => LineFormat::Csv.write_table(&selection, origin, out),
                    FileFormat::Jsonl => LineFormat::Jsonl.write_table(&selection, origin, out),
                }
            };
            let mut coverage =
                if path.is_some() { input.with_progress(write) } else { write(&input.scan()) }?;
            input.settle(&mut coverage)?;
            status = output::conclude_rows(&coverage);
            Ok(())
        })?;
        Ok(status)
    }
}
