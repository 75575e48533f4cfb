//! The CI gate: a workload, its baseline and its budgets give a verdict. docs/gate.md is its manual.

pub mod baseline;
pub mod budget;
mod compare;
pub mod config;
pub mod ephemeral;
mod judgement;
mod measure;
mod rates;
mod reason;
pub mod run;
mod selection;
mod vacuum;
pub mod verdict;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use compare::compare;

use crate::units;

/// The text of a file of at most `limit` bytes, without its byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than {}", units::size_setting(limit));
    let text = String::from_utf8(bytes).context("it must be UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Says that `word` is no known `what`, and suggests the nearest that is.
pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 20;
    let known: Vec<&str> = known.into_iter().collect();
    let distance = |name: &str| strsim::osa_distance(&name.to_lowercase(), &word.to_lowercase());
    let nearest = known.iter().min_by_key(|name| distance(name));
    match nearest.filter(|name| distance(name) <= (word.len() / 3).max(2)) {
        Some(name) => format!("unknown {what} {word:?}; did you mean {name:?}?"),
        None if known.is_empty() || known.len() > MOST_LISTED => format!("unknown {what} {word:?}"),
        None => format!("unknown {what} {word:?}; use one of {}", known.join(", ")),
    }
}
