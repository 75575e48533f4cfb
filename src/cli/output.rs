//! The options that say which format a report takes, and where it goes.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{ArgPredicate, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::Serialize;

pub use super::destination::deliver;
use super::{Status, destination};
use crate::render::document::{Depth, Document};
use crate::render::pages::coverage::{problem_line, remarks};
use crate::render::text::printable;
use crate::render::{csv, html, markdown, svg, text};
use crate::report::Coverage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    Csv,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "htm")]
    Html,
    #[value(alias = "xml")]
    Junit,
}

impl Format {
    fn name(self) -> String {
        self.to_possible_value().map_or_default(|value| value.get_name().to_owned())
    }

    /// An extension that is not ours means text, unless it promises what text cannot be.
    fn of_file(path: &Path) -> Result<Option<Format>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "parquet" => bail!("only `waltax export` writes Parquet; try .csv or .json"),
            "svg" | "png" | "pdf" | "xlsx" => {
                bail!("no view writes .{extension}; try .html or .csv, or --charts FOLDER for SVG")
            }
            other => Ok(Format::from_str(other, true).ok()),
        }
    }
}

pub const NO_CHARTS: &str = "this view has no charts; leave out --charts";

/// The formats of a report that has rows to list.
pub const REPORT_FORMATS: &[Format] =
    &[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Markdown, Format::Html];

/// A parser of `--format` whose help and completions list only what a view has `offered`.
pub fn listing(offered: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    let value = |format: &Format| Some(format.to_possible_value()?.hide(!offered.contains(format)));
    PossibleValuesParser::new(Format::value_variants().iter().filter_map(value))
        .try_map(|name| Format::from_str(&name, true))
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// [default: text, or what the extension of -o says]
    #[arg(long, ignore_case = true, value_parser = listing(REPORT_FORMATS))]
    pub format: Option<Format>,

    /// Write the report to this file, whole or not at all
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Also save each chart of the HTML report in this folder, as SVG; implies --full
    #[arg(long, value_name = "FOLDER", hide_short_help = true)]
    pub charts: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct DepthArgs {
    /// The rows to show of each breakdown. JSON always has them all
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,

    /// Show every section
    #[arg(long, short = 'v', default_value_if("charts", ArgPredicate::IsPresent, "true"))]
    pub full: bool,
}

impl DepthArgs {
    /// `top` is the view's own default for a terminal.
    pub fn depth(&self, format: Format, top: usize) -> Depth {
        let full = self.full || format == Format::Html;
        Depth { top: self.top.unwrap_or(if full { top.max(20) } else { top }), full }
    }
}

/// A report with the three things that the formats are made from.
pub struct Rendition<'a, R, Row> {
    /// For JSON.
    pub report: &'a R,
    /// For CSV and JSON lines.
    pub rows: &'a [Row],
    /// For the formats that people read.
    pub page: &'a dyn Fn() -> Document,
}

impl OutputArgs {
    /// The format to write. Views ask before they start their work, so that a mistake costs nothing.
    pub fn format(&self, offered: &[Format]) -> Result<Format> {
        destination::ensure_writable(self.output.as_deref())?;
        let format = match (self.format, &self.output) {
            (None, Some(path)) => Format::of_file(path)?,
            (given, _) => given,
        };
        let format = format.unwrap_or(offered[0]);
        if !offered.contains(&format) {
            let names: Vec<_> = offered.iter().map(|format| format.name()).collect();
            bail!("this view has no {} format; use --format {}", format.name(), names.join("|"));
        }
        if let Some(folder) = &self.charts {
            ensure!(offered.contains(&Format::Html), NO_CHARTS);
            ensure!(
                folder.is_dir() || !folder.exists() && destination::folder_of(folder).is_dir(),
                "cannot save charts in {}: give --charts a folder, or a new name inside one",
                folder.display()
            );
        }
        Ok(format)
    }

    pub fn write<R: Serialize, Row: Serialize>(
        &self,
        format: Format,
        rendition: Rendition<'_, R, Row>,
    ) -> Result<()> {
        deliver(self.output.as_deref(), |out| self.render(format, rendition, out))
    }

    pub fn render<R: Serialize, Row: Serialize>(
        &self,
        format: Format,
        rendition: Rendition<'_, R, Row>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let Rendition { report, rows, page } = rendition;
        if let Some(folder) = &self.charts {
            save_charts(&page(), folder)?;
        }
        Ok(match format {
            Format::Json => serde_json::to_writer_pretty(&mut *out, report)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            Format::Jsonl => {
                rows.iter().try_for_each(|row| writeln!(out, "{}", serde_json::to_string(row)?))
            }
            Format::Csv => csv::write(rows, out),
            _ => return self.render_page(format, &page(), out),
        }?)
    }

    /// For the formats that people read.
    pub fn render_page(&self, format: Format, page: &Document, out: &mut dyn Write) -> Result<()> {
        let no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let color = !self.is_for_file() && !no_color && is_capable_terminal();
        Ok(match format {
            Format::Markdown => markdown::write(page, out),
            Format::Html => html::write(page, out),
            _ => text::write(page, color, out),
        }?)
    }

    fn is_for_file(&self) -> bool {
        destination::file(self.output.as_deref()).is_some()
    }

    /// The exit status for `coverage`. Its problems go to standard error, unless the terminal has just shown them.
    pub fn conclude(&self, format: Format, coverage: &Coverage) -> Status {
        if format != Format::Text || self.is_for_file() || !io::stdout().is_terminal() {
            warn_of_problems(coverage);
        }
        coverage.into()
    }
}

/// Whether standard output is a terminal that can do more than print lines.
pub fn is_capable_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn save_charts(document: &Document, folder: &Path) -> Result<()> {
    if document.charts().next().is_none() {
        super::warn("this report has no charts to save");
        return Ok(());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    document.charts().try_for_each(|(name, chart)| {
        let path = folder.join(name).with_extension("svg");
        deliver(Some(&path), |out| Ok(out.write_all(svg::draw(chart, svg::WIDE)?.as_bytes())?))
    })
}

/// The exit status for rows that have no page to head them, so all of `coverage` goes to standard error.
pub fn conclude_rows(coverage: &Coverage) -> Status {
    remarks(coverage).for_each(|remark| super::warn(&printable(&remark)));
    warn_of_problems(coverage);
    coverage.into()
}

pub fn warn_of_problems(coverage: &Coverage) {
    coverage.problems.iter().for_each(|problem| {
        super::warn(&format!("incomplete: {}", printable(&problem_line(problem))))
    });
}
