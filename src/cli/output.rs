//! Where a report goes, and in which format.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::ArgPredicate;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::Status;
use crate::render::document::{Depth, Document};
use crate::render::pages::coverage::problem_line;
use crate::render::text::printable;
use crate::render::{csv, html, markdown, svg, text};
use crate::report::Coverage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Jsonl,
    Csv,
    Markdown,
    Html,
    Junit,
}

impl Format {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn of_file(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "md" => Some(Format::Markdown),
            "htm" => Some(Format::Html),
            "xml" => Some(Format::Junit),
            other => Format::from_str(other, true).ok(),
        }
    }
}

/// The formats of a report that has rows to list.
pub const REPORT_FORMATS: &[Format] =
    &[Format::Text, Format::Json, Format::Jsonl, Format::Csv, Format::Markdown, Format::Html];

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// [default: text, or what the extension of -o says]
    #[arg(long, value_enum, ignore_case = true)]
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
        if let Some(folder) =
            self.output.as_deref().map(folder_of).filter(|folder| !folder.is_dir())
        {
            bail!(
                "cannot write into {}: there is no such folder; create it or change -o",
                folder.display()
            );
        }
        let implied = self.output.as_deref().and_then(Format::of_file);
        let format = self.format.or(implied).unwrap_or(offered[0]);
        if !offered.contains(&format) {
            let names: Vec<_> = offered.iter().map(|format| format.name()).collect();
            bail!("this view has no {} format; use --format {}", format.name(), names.join("|"));
        }
        if let Some(folder) = &self.charts {
            ensure!(offered.contains(&Format::Html), "this view has no charts; leave out --charts");
            ensure!(
                folder.is_dir() || !folder.exists() && folder_of(folder).is_dir(),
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
        let color = self.output.is_none() && !no_color && is_capable_terminal();
        Ok(match format {
            Format::Markdown => markdown::write(page, out),
            Format::Html => html::write(page, out),
            _ => text::write(page, color, out),
        }?)
    }

    /// The exit status for `coverage`. Its problems go to standard error, unless the terminal has just shown them.
    pub fn conclude(&self, format: Format, coverage: &Coverage) -> Status {
        if format != Format::Text || self.output.is_some() || !io::stdout().is_terminal() {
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
    document.charts().try_for_each(|chart| {
        let path = folder.join(chart.name).with_extension("svg");
        write_file(&path, |out| Ok(out.write_all(svg::draw(chart, svg::WIDE)?.as_bytes())?))
    })
}

pub fn warn_of_problems(coverage: &Coverage) {
    coverage.problems.iter().for_each(|problem| {
        super::warn(&format!("incomplete: {}", printable(&problem_line(problem))))
    });
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Runs `write` on standard output or on a file that takes its name only once it is whole.
///
/// A closed pipe is no error, so the caller's exit status stands.
pub fn deliver(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let buffered = |out: &mut (dyn Write + Send)| {
        let mut out = BufWriter::new(out);
        write(&mut out).and_then(|()| Ok(out.flush()?))
    };
    let result = match path.filter(|path| *path != Path::new("-")) {
        None => buffered(&mut io::stdout()),
        Some(path) => write_file(path, buffered),
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    result.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

fn write_file(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let existing = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced, only written to.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&mut File::create(path).with_context(cannot_write)?);
    }
    // A link stays a link, and a file keeps its permissions.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());

    let mut draft = tempfile::Builder::new()
        .prefix(".waltax")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(&target))
        .with_context(cannot_write)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions()).with_context(cannot_write)?;
    }
    write(draft.as_file_mut())?;
    draft.persist(&target).with_context(cannot_write)?;
    Ok(())
}
