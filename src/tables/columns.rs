//! The columns of each table, as docs/sql.md lists them.

use polars::prelude::{PolarsResult, Series};

use super::batch::{Cells, Definition};
use super::rows::Row;

use crate::analysis::transactions::{Ended, Outcome};
use crate::catalog::RelationKind;
use crate::wal::{Image, Locator};

pub fn records() -> Vec<Definition<Row>> {
    let own: [Definition<Row>; 3] = [
        ("fpi_count", |cells| cells.numbers(|row| row.fpi_count.into())),
        ("block_count", |cells| cells.numbers(|row| row.block_count.into())),
        ("detail", |cells| cells.texts(|row| row.detail_len as usize)),
    ];
    [&RECORD[..], &relation(), &PAGE, &own].concat()
}

pub fn blocks() -> Vec<Definition<Row>> {
    let own: [Definition<Row>; 5] = [
        ("block_id", |cells| cells.optional_numbers(|row| Some(row.block?.id.into()))),
        ("data_bytes", |cells| cells.optional_numbers(|row| Some(row.block?.data_len.into()))),
        ("hole_bytes", |cells| cells.optional_numbers(|row| Some(image(row)?.hole_len.into()))),
        ("compression", |cells| {
            cells.labels(|row| Some(image(row)?.compression), |method| Some(method.name()))
        }),
        ("will_init", |cells| cells.flags(|row| row.block.is_some_and(|block| block.will_init))),
    ];
    [&RECORD[..], &relation(), &PAGE, &own].concat()
}

pub fn transactions() -> Vec<Definition<Ended>> {
    let own: [Definition<Ended>; 12] = [
        ("xid", |cells| cells.numbers(|ended| ended.xid.into())),
        ("outcome", |cells| cells.labels(|ended| Some(outcome_name(ended.outcome)), Some)),
        ("first_lsn", |cells| cells.lsns(|ended| ended.first_lsn)),
        ("last_lsn", |cells| cells.lsns(|ended| ended.last_lsn)),
        ("first_lsn_number", |cells| cells.numbers(|ended| ended.first_lsn.0)),
        ("last_lsn_number", |cells| cells.numbers(|ended| ended.last_lsn.0)),
        ("time", |cells| cells.times(|ended| ended.time)),
        ("records", |cells| cells.numbers(|ended| ended.records)),
        ("bytes", |cells| cells.numbers(|ended| ended.bytes)),
        ("fpi_bytes", |cells| cells.numbers(|ended| ended.fpi_bytes)),
        ("plain_bytes", |cells| cells.numbers(|ended| ended.plain_bytes)),
        ("shape", |cells| {
            cells.labels(|ended| Some(ended.shape), |shape| Some(shape.name(cells.naming.version)))
        }),
    ];
    [&own[..], &relation()].concat()
}

const RECORD: [Definition<Row>; 10] = [
    ("lsn", |cells| cells.lsns(|row| row.lsn)),
    ("lsn_number", |cells| cells.numbers(|row| row.lsn.0)),
    ("time", |cells| cells.times(|row| row.time)),
    ("checkpoint", |cells| cells.labels(|row| row.redo_point, |lsn| Some(lsn.to_string()))),
    ("xid", |cells| cells.numbers(|row| row.xid.into())),
    ("rmgr", |cells| cells.labels(|row| Some(row.kind.rmgr()), |rmgr| Some(rmgr.name()))),
    ("type", |cells| {
        cells.labels(|row| Some(row.kind), |kind| Some(kind.name(cells.naming.version)))
    }),
    ("bytes", |cells| cells.numbers(|row| row.bytes.into())),
    ("fpi_bytes", |cells| cells.numbers(|row| row.fpi_bytes.into())),
    ("cause", |cells| cells.labels(|row| row.cause, |cause| Some(cause.name()))),
];

const PAGE: [Definition<Row>; 2] = [
    ("fork", |cells| cells.labels(|row| Some(row.block?.fork), |fork| Some(fork.name()))),
    ("block", |cells| cells.optional_numbers(|row| Some(row.block?.number.into()))),
];

/// A row that may be about a relation.
trait Located {
    fn locator(&self) -> Option<Locator>;
}

impl Located for Row {
    fn locator(&self) -> Option<Locator> {
        self.block.map(|block| block.locator)
    }
}

impl Located for Ended {
    fn locator(&self) -> Option<Locator> {
        self.relation
    }
}

/// As in `stats`, a number stands in for a name that is not known, so that groups stay apart.
fn relation<R: Located>() -> [Definition<R>; 5] {
    [
        ("locator", |cells| named(cells, |_| None)),
        ("database", |cells| {
            let name =
                |oid| cells.naming.catalog.database(oid).map_or(oid.to_string(), str::to_owned);
            cells.labels(|row| Some(row.locator()?.database), |oid| Some(name(oid)))
        }),
        ("relation", |cells| named(cells, |file| Some(&cells.naming.catalog.relation(file)?.name))),
        ("relation_kind", |cells| {
            cells.labels(R::locator, |file| {
                Some(kind_name(cells.naming.catalog.relation(file)?.kind))
            })
        }),
        ("table_name", |cells| {
            named(cells, |file| Some(&cells.naming.catalog.relation(file)?.table))
        }),
    ]
}

fn named<'a, R: Located>(
    cells: &Cells<'a, R>,
    name: impl Fn(Locator) -> Option<&'a String>,
) -> PolarsResult<Series> {
    cells.labels(R::locator, |file| Some(name(file).cloned().unwrap_or_else(|| file.to_string())))
}

fn image(row: &Row) -> Option<Image> {
    row.block?.image
}

fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Committed => "committed",
        Outcome::LockOnly => "lock_only",
        Outcome::SingleInsert => "single_insert",
        Outcome::Aborted => "aborted",
        Outcome::Unfinished => "unfinished",
    }
}

fn kind_name(kind: RelationKind) -> &'static str {
    match kind {
        RelationKind::Table => "table",
        RelationKind::Index => "index",
        RelationKind::Toast => "toast",
        RelationKind::ToastIndex => "toast_index",
        RelationKind::Sequence => "sequence",
        RelationKind::MaterializedView => "materialized_view",
    }
}
