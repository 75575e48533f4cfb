//! Where PostgreSQL's WAL goes, and what each remedy would save.
//!
//! Data moves one way: source, scan, analyses, report, renderer. docs/architecture.md has the map.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod catalog;
pub mod cli;
pub mod findings;
pub mod gate;
pub mod pg;
pub mod render;
pub mod report;
pub mod scan;
pub mod source;
#[cfg(feature = "sql")]
pub mod tables;
pub mod text_file;
pub mod tui;
pub mod units;
pub mod wal;
