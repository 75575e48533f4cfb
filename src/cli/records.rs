//! `waltax records`.

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::Status;
use super::input::{Input, InputArgs};
use super::output::{self, Format, OutputArgs};
use crate::catalog::Catalog;
use crate::render::records::{Lines, TEXT_HEADER};
use crate::report::{Coverage, SCHEMA_VERSION};
use crate::scan::{Collect, Fold};
use crate::wal::{Block, Fork, Kind, Locator, Record, Rmgr, Version, Xid};

const FORMATS: &[Format] = &[Format::Text, Format::Jsonl, Format::Json];

const EXAMPLES: &str = "\
Examples:
  waltax records --demo --limit 20
  waltax records -d shop -c \"UPDATE orders SET status = 'paid' WHERE id = 7\" --rollback
  waltax records /archive --rmgr Heap --relation 1663/5/16384 --block 0 --format jsonl";

/// One row for each record, with pg_waldump's filters
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("format", |arg| arg.value_parser(output::listing(FORMATS))))]
#[command(mut_arg("charts", |arg| arg.hide(true)))]
pub struct Records {
    /// Only these resource managers, such as Heap,Btree
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', value_parser = parse_rmgr)]
    rmgr: Vec<Rmgr>,

    /// Only these record types, such as Heap/LOCK or COMMIT
    #[arg(long = "type", value_name = "NAME", value_delimiter = ',')]
    kind: Vec<String>,

    /// Only this transaction id
    #[arg(long, short)]
    xid: Option<Xid>,

    /// Only records that touch this relation: a locator such as 1663/5/16384, or a name
    #[arg(long, short = 'R', value_name = "RELATION")]
    relation: Option<String>,

    /// Only records that touch this fork: main, fsm, vm or init
    #[arg(long, short = 'F')]
    fork: Option<Fork>,

    /// Only records that touch this block number
    #[arg(long, short = 'B', value_name = "N")]
    block: Option<u32>,

    /// Only records with a full-page image
    #[arg(long, visible_alias = "fullpage")]
    images_only: bool,

    /// Stop after this many records
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn parse_rmgr(name: &str) -> Result<Rmgr, String> {
    let known = || Rmgr::builtin().map(Rmgr::name).collect::<Vec<_>>().join(", ");
    Rmgr::from_name(name.trim())
        .ok_or_else(|| format!("use one of {}, or custom128 to custom255", known()))
}

impl Records {
    pub fn run(self) -> Result<Status> {
        let format = self.output.format(FORMATS)?;
        let input = self.input.open(false)?;
        let version = input.wal.layout.version;
        let selection = Selection {
            options: &self,
            kinds: self.kinds(version)?,
            locators: self
                .relation
                .as_deref()
                .map(|relation| locators(relation, &input.catalog))
                .transpose()?,
            lines: Lines::new(&input.catalog, format != Format::Text),
        };
        let mut status = Status::Done;
        output::deliver(self.output.output.as_deref(), |out| {
            let mut printer = Printer {
                out,
                format,
                left: self.limit.unwrap_or(u64::MAX),
                started: false,
                failure: None,
            };
            let coverage = print(&input, &selection, &mut printer)?;
            status = output::conclude_rows(&coverage);
            Ok(printer.finish(&coverage)?)
        })?;
        Ok(status)
    }

    /// For each [`Kind::index`], whether the filters on type and resource manager let it through.
    fn kinds(&self, version: Version) -> Result<Vec<bool>> {
        let kinds = || (0..Kind::COUNT).map(Kind::from_index);
        let is_named = |kind: Kind, name: &String| {
            let forms = [kind, kind.without_init()]
                .into_iter()
                .flat_map(|kind| [kind.name(version).to_owned(), kind.opcode_name(version)]);
            forms.into_iter().any(|form| form.eq_ignore_ascii_case(name.trim()))
        };
        for name in &self.kind {
            ensure!(
                kinds().any(|kind| is_named(kind, name)),
                "PostgreSQL {} has no record type {name:?}; `waltax stats` lists those in the WAL",
                version.major()
            );
        }
        let passes = |kind: Kind| {
            (self.rmgr.is_empty() || self.rmgr.contains(&kind.rmgr()))
                && (self.kind.is_empty() || self.kind.iter().any(|name| is_named(kind, name)))
        };
        Ok(kinds().map(passes).collect())
    }
}

/// The files of the relation that `text` names. It has several if it was rewritten in the window.
fn locators(text: &str, catalog: &Catalog) -> Result<Vec<Locator>> {
    let is_named =
        |name: &str| name == text || name.split_once('.').is_some_and(|(_, bare)| bare == text);
    let named = catalog
        .relations
        .iter()
        .filter(|(_, relation)| is_named(&relation.name))
        .map(|(&locator, _)| locator);
    let found: Vec<_> = text.parse().ok().into_iter().chain(named).collect();
    Some(found).filter(|found| !found.is_empty()).with_context(|| {
        format!("no relation is known as {text:?}; give a locator such as 1663/5/16384, or a name with -d or --catalog")
    })
}

fn print(input: &Input, selection: &Selection<'_>, printer: &mut Printer<'_>) -> Result<Coverage> {
    // On standard output the lines themselves show the progress.
    let mut coverage = match selection.options.output.output {
        Some(_) => input.with_progress(|scan| scan.run(selection, printer)),
        None => input.scan().run(selection, printer),
    }?;
    input.settle(&mut coverage)?;
    Ok(coverage)
}

struct Selection<'a> {
    options: &'a Records,
    kinds: Vec<bool>,
    locators: Option<Vec<Locator>>,
    lines: Lines,
}

#[derive(Default)]
struct Text {
    lines: String,
    count: u64,
}

impl Collect for Selection<'_> {
    type Part = Text;

    #[inline]
    fn collect(&self, text: &mut Text, record: &Record<'_>) {
        let Records { xid, fork, block: number, images_only, .. } = *self.options;
        let matches = |block: &Block| {
            self.locators.as_ref().is_none_or(|locators| locators.contains(&block.locator))
                && fork.is_none_or(|fork| fork == block.fork)
                && number.is_none_or(|number| number == block.number)
        };
        let any_block = self.locators.is_none() && fork.is_none() && number.is_none();
        if self.kinds[record.kind.index()]
            && xid.is_none_or(|xid| xid == record.xid)
            && (any_block || record.blocks.iter().any(matches))
            && (!images_only || record.blocks.iter().any(|block| block.image.is_some()))
        {
            self.lines.push(&mut text.lines, record);
            text.count += 1;
        }
    }
}

struct Printer<'a> {
    out: &'a mut (dyn Write + Send),
    format: Format,
    left: u64,
    started: bool,
    failure: Option<io::Error>,
}

impl Printer<'_> {
    fn print(&mut self, lines: &str) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.started, true);
        match self.format {
            Format::Text if is_first => self.out.write_all(TEXT_HEADER.as_bytes())?,
            Format::Json => {
                let opening = format!("{{\"schema_version\":{SCHEMA_VERSION},\"records\":[\n");
                self.out.write_all(if is_first { opening.as_bytes() } else { b",\n" })?;
                return self.out.write_all(lines.trim_end().replace('\n', ",\n").as_bytes());
            }
            _ => {}
        }
        self.out.write_all(lines.as_bytes())
    }

    fn finish(mut self, coverage: &Coverage) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.format == Format::Json {
            if !self.started {
                self.print("")?;
            }
            writeln!(self.out, "\n],\"coverage\":{}}}", serde_json::to_string(coverage)?)?;
        }
        Ok(())
    }
}

impl Fold<Text> for Printer<'_> {
    fn fold(&mut self, text: &mut Text) -> ControlFlow<()> {
        let taken = self.left.min(std::mem::take(&mut text.count));
        self.left -= taken;
        if self.left == 0 {
            text.lines.truncate(
                text.lines.split_inclusive('\n').take(taken as usize).map(str::len).sum(),
            );
        }
        if taken > 0 {
            self.failure = self.print(&text.lines).err();
        }
        text.lines.clear();
        if self.left == 0 || self.failure.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
