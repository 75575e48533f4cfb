//! The command line: one file for each view, and the exit codes.

mod analyze;
mod archive;
mod catalog;
mod check;
mod destination;
mod diff;
#[cfg(feature = "sql")]
mod export;
mod input;
mod live;
mod manual;
mod output;
mod records;
mod replay;
#[cfg(feature = "sql")]
mod sql;
mod stats;
mod top;
mod whatif;
mod window;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use crate::render::text::printable;
use crate::report::{Coverage, schema};

const EXAMPLES: &str = "\
Examples:
  waltax analyze --demo                    a built-in sample
  waltax analyze /archive --last 1h        archived WAL
  waltax analyze -d shop --duration 30s    a live server
  waltax records -d shop -c 'UPDATE ...'   the WAL of one statement

Exit status: 0 done; 1 `check` found a regression; 2 error; 3 the input was incomplete.";

/// Where PostgreSQL's WAL goes, and what each remedy would save
#[derive(Parser)]
#[command(name = "waltax", version, disable_help_flag = true, arg_required_else_help = true, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    view: View,

    /// Print help
    // As in psql, -h is the host.
    #[arg(long, short = '?', global = true, action = ArgAction::Help)]
    help: Option<bool>,
}

#[derive(Subcommand)]
enum View {
    Analyze(analyze::Analyze),
    Stats(stats::Stats),
    Records(records::Records),
    Whatif(whatif::WhatIf),
    Replay(replay::Replay),
    Check(Box<check::Check>),
    Diff(diff::Diff),
    Top(top::Top),
    #[cfg(feature = "sql")]
    Sql(sql::Sql),
    #[cfg(feature = "sql")]
    Export(export::Export),
    Catalog(catalog::Catalog),
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  waltax completions bash > ~/.local/share/bash-completion/completions/waltax"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  waltax man | man -l -")]
    Man,
    /// Print the JSON Schema of the reports
    #[command(after_help = "Example:\n  waltax schema > waltax.schema.json")]
    Schema,
}

/// How a view ended. An error is the fourth way, with status 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Regression = 1,
    Incomplete = 3,
}

impl From<&Coverage> for Status {
    fn from(coverage: &Coverage) -> Status {
        if coverage.complete { Status::Done } else { Status::Incomplete }
    }
}

pub fn main() -> ExitCode {
    match run(Arguments::parse().view) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            let message = format!("{error:#}");
            warn(&message.lines().map(printable).collect::<Vec<_>>().join("\n"));
            ExitCode::from(2)
        }
    }
}

fn run(view: View) -> anyhow::Result<Status> {
    match view {
        View::Analyze(view) => view.run(),
        View::Stats(view) => view.run(),
        View::Records(view) => view.run(),
        View::Whatif(view) => view.run(),
        View::Replay(view) => view.run(),
        View::Check(view) => view.run(),
        View::Diff(view) => view.run(),
        View::Top(view) => view.run(),
        #[cfg(feature = "sql")]
        View::Sql(view) => view.run(),
        #[cfg(feature = "sql")]
        View::Export(view) => view.run(),
        View::Catalog(view) => view.run(),
        View::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "waltax", &mut script);
            print(&script)
        }
        View::Schema => print((serde_json::to_string_pretty(&schema::schema())? + "\n").as_bytes()),
        View::Man => print(&manual::page(Arguments::command())?),
    }
}

fn print(text: &[u8]) -> anyhow::Result<Status> {
    destination::deliver(None, |out| Ok(out.write_all(text)?)).map(|()| Status::Done)
}

/// Says something on standard error. If that is closed there is nobody to tell.
fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "waltax: {message}");
}
