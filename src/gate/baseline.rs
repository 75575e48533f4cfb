//! Workloads saved in files: baselines, and the reports of `waltax analyze`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::report::comparison::Side;
use crate::report::server::Server;
use crate::report::workload::Workload;
use crate::report::{Coverage, SCHEMA_VERSION};
use crate::text_file;

const FORMAT_VERSION: u32 = 1;
/// Room for the report of some hundred thousand relations.
const MAX_FILE_BYTES: u64 = 256 << 20;
const NOT_OURS: &str =
    "it is not what `waltax check --update` or `waltax analyze --format json` writes";

#[derive(Serialize)]
struct Baseline<'a> {
    format_version: u32,
    #[serde(flatten)]
    workload: &'a Workload,
}

#[derive(Deserialize)]
struct Versions {
    format_version: Option<u32>,
    schema_version: Option<u32>,
}

/// The part of `analyze`'s report that a comparison needs.
#[derive(Deserialize)]
struct Report {
    coverage: Coverage,
    workload: Workload,
    server: Option<Server>,
}

pub fn to_json(workload: &Workload) -> serde_json::Result<String> {
    serde_json::to_string_pretty(&Baseline { format_version: FORMAT_VERSION, workload })
}

/// What `check` compares with.
pub fn load(path: &Path) -> Result<Workload> {
    let name = path.display();
    ensure!(path.exists(), "there is no baseline {name}; record one by adding --update");
    let saved =
        load_side(path).map_err(|error| anyhow!("{error:#}; --update records a new one"))?;
    ensure!(
        saved.coverage.is_none_or(|coverage| coverage.complete),
        "{name} is a report of incomplete WAL, so it cannot be a baseline; record one with --update"
    );
    Ok(saved.workload)
}

pub fn load_side(path: &Path) -> Result<Side> {
    let (coverage, workload) = text_file::read(path, MAX_FILE_BYTES)
        .and_then(|text| parse(&text))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Side { path: path.display().to_string(), coverage, workload })
}

fn parse(text: &str) -> Result<(Option<Coverage>, Workload)> {
    let versions: Versions = from_json(text)?;
    match (versions.format_version, versions.schema_version) {
        (Some(FORMAT_VERSION), _) => Ok((None, from_json(text)?)),
        (None, Some(SCHEMA_VERSION)) => {
            let report: Report = from_json(text)?;
            Ok((Some(report.coverage), with_settings(report.workload, report.server.as_ref())))
        }
        (Some(other), _) | (_, Some(other)) => {
            bail!("its format has version {other}, which this waltax does not read; save it again")
        }
        (None, None) => bail!("{NOT_OURS}: it has no format_version"),
    }
}

fn from_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| anyhow!("{error}; {NOT_OURS}"))
}

/// Adds what a server knows and WAL seldom shows.
pub fn with_settings(workload: Workload, server: Option<&Server>) -> Workload {
    let setting = server.and_then(|server| server.settings.get("wal_level").cloned());
    Workload { wal_level: workload.wal_level.or(setting), ..workload }
}
