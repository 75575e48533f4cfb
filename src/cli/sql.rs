//! `waltax sql`.

use anyhow::{Result, ensure};
use clap::Args;

use super::Status;
use super::input::InputArgs;
use super::output::{self, Format, OutputArgs, REPORT_FORMATS};
use crate::tables::{LineFormat, Origin, Query, Table};
use crate::units;

const EXAMPLES: &str = "\
Examples:
  waltax sql \"select type, sum(bytes) from records group by 1 order by 2 desc\" --demo
  waltax sql \"select * from transactions order by bytes desc limit 3\" /archive --last 1h
  waltax sql \"select relation, block, count(*) from blocks group by 1, 2\" -d shop --duration 30s";

/// Query the tables records, blocks and transactions
#[derive(Args)]
#[command(after_help = format!("{}\n{EXAMPLES}", columns_help()))]
#[command(mut_arg("charts", |arg| arg.hide(true)))]
pub struct Sql {
    /// One SELECT statement
    query: String,

    /// Stop if the rows and columns that the query needs take more than this
    #[arg(long, value_name = "SIZE", default_value = "4GB", value_parser = parse_memory)]
    max_memory: u64,

    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn columns_help() -> String {
    let line =
        |table: Table| format!("Columns of {}: {}\n", table.name(), table.columns().join(", "));
    Table::ALL.map(line).join("\n")
}

fn parse_memory(text: &str) -> Result<u64, String> {
    units::parse_size(text, 1 << 20)
}

impl Sql {
    pub fn run(self) -> Result<Status> {
        let format = self.output.format(REPORT_FORMATS)?;
        ensure!(self.output.charts.is_none(), output::NO_CHARTS);
        let query = Query::plan(&self.query)?;
        let input = self.input.open(false)?;
        let mut answer = input.with_progress(|scan| {
            query.run(Origin { scan, catalog: &input.catalog }, self.max_memory)
        })?;
        input.settle(&mut answer.coverage)?;
        output::deliver(self.output.output.as_deref(), |out| match format {
            Format::Json => answer.write_json(out),
            Format::Jsonl => answer.write_lines(LineFormat::Jsonl, out),
            Format::Csv => answer.write_lines(LineFormat::Csv, out),
            _ => self.output.render_page(format, &answer.page(), out),
        })?;
        Ok(self.output.conclude(format, &answer.coverage))
    }
}
