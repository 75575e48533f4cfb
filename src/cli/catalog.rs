//! `waltax catalog`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::live::{STRAY_SERVER, ServerArgs};
use super::{Status, output, warn};
use crate::render::text::printable;
use crate::source::live::Names;

const EXAMPLES: &str = "\
Examples:
  waltax catalog -d shop -o names.json
  waltax analyze /archive --catalog names.json";

/// Save a server's relation names, for --catalog where the server cannot be reached
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Catalog {
    /// Write the names to this file, whole or not at all
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The only format there is
    #[arg(long, value_parser = ["json"], ignore_case = true, hide = true)]
    format: Option<String>,

    /// Taken only to be refused in words that do not repeat it
    #[arg(hide = true)]
    stray: Vec<String>,

    #[command(flatten)]
    server: ServerArgs,
}

impl Catalog {
    pub fn run(self) -> Result<Status> {
        ensure!(self.stray.is_empty(), "{STRAY_SERVER}; before the file to write, put -o");
        ensure!(
            self.server.is_named(),
            "no server to ask; name one with -d, -h, -p, -U or the PG* variables"
        );
        let catalog = Names::read(&self.server.connect()?)?.catalog();
        let notes = catalog.failures.keys().filter_map(|&oid| catalog.explain(oid));
        notes.for_each(|note| warn(&printable(&note)));
        let json = catalog.to_json()?;
        output::deliver(self.output.as_deref(), |out| Ok(writeln!(out, "{json}")?))?;
        Ok(Status::Done)
    }
}
