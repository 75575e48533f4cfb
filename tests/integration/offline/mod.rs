//! WAL files on disk, checked against pg_waldump and the servers that wrote them.

mod breakdowns;
mod images;
mod predictions;
mod reading;
mod replay;
mod transactions;
mod views;

use serde_json::Value;

use crate::support::{Cluster, MAJORS, Wal, installed, newest, waltax};

/// The JSON of a view, given as the start of a command line such as `stats --by type`.
fn report(view: &str, wal: &Wal) -> Value {
    waltax(view.split(' ')).args(wal.args()).json()
}

/// Both ends of the range of versions, which differ the most.
fn oldest_and_newest() -> [u32; 2] {
    [installed(MAJORS)[0], newest()]
}

fn small_cluster(major: u32) -> Cluster {
    Cluster::builder(major).segment_mb(1).start()
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list"))
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a whole number"))
}

/// The row of a list whose `field` is `value`.
fn row<'a>(list: &'a Value, field: &str, value: &str) -> &'a Value {
    rows(list)
        .iter()
        .find(|row| row[field] == value)
        .unwrap_or_else(|| panic!("no {value} in {list}"))
}
