//! The section on where the bytes go: relations, record types, databases and forks.

use super::breakdown::{Leading, NO_RELATION, has_several, qualified};
use crate::render::chart::{Chart, Unit};
use crate::render::document::{Depth, Document, Tone};
use crate::report::{DatabaseRow, Diagnosis, NamedRow, RelationRow, TableRow, ratio};
use crate::units::percent;

const NAMED_TYPES: usize = 3;

pub fn section(document: &mut Document, report: &Diagnosis, depth: Depth) {
    document.heading("Where it goes");
    let several = has_several(report.databases.iter().filter_map(|row| row.name.as_deref()));
    if depth.full {
        let name =
            |row: &TableRow| qualified(row.database.as_deref(), row.table.as_deref(), several);
        let tables = Leading::of(&report.tables, depth.top, name, |row| row.totals);
        document.chart(Chart {
            name: "tables",
            title: "WAL by table, with its indexes and TOAST".to_owned(),
            unit: Unit::Bytes,
            plot: tables.bars(),
        });
        if report.tables.len() < report.relations.len() {
            tables.table(document, "Table, with indexes and TOAST");
        }
    }
    let name =
        |row: &RelationRow| qualified(row.database.as_deref(), row.label().as_deref(), several);
    Leading::of(&report.relations, depth.top, name, |row| row.totals).table(document, "Relation");
    if depth.full {
        let named = |rows| Leading::of(rows, depth.top, name_of, |row| row.totals);
        named(&report.record_types).table(document, "Record type");
        Leading::of(&report.databases, depth.top, database_name, |row| row.totals)
            .table(document, "Database");
        named(&report.forks).table(document, "Fork");
    } else {
        let types = report.record_types.iter().take(NAMED_TYPES).map(|row| {
            format!("{} {}", name_of(row), percent(ratio(row.totals.bytes, report.totals.bytes)))
        });
        document.say(Tone::Plain, format!("By type: {}.", types.collect::<Vec<_>>().join(", ")));
    }
    if report.server.is_none()
        && report.relations.iter().all(|row| row.name.is_none())
        && report.relations.iter().any(|row| row.locator.is_some())
    {
        document.say(
            Tone::Aside,
            "Relations are tablespace/database/file. For names, add -d DBNAME or --catalog FILE.",
        );
    }
}

fn name_of(row: &NamedRow) -> String {
    row.name.as_deref().unwrap_or(NO_RELATION).to_owned()
}

fn database_name(row: &DatabaseRow) -> String {
    row.name.clone().unwrap_or_else(|| match row.oid {
        None => NO_RELATION.to_owned(),
        Some(0) => "[shared catalogs]".to_owned(),
        Some(oid) => oid.to_string(),
    })
}
