//! WAL as the tables `records`, `blocks` and `transactions`: to query, and to export.
//!
//! This is the only user of polars. docs/sql.md describes the columns.

mod answer;
mod batch;
mod columns;
mod demand;
mod dialect;
mod lines;
mod parquet;
mod pump;
mod query;
mod rows;
mod table;
mod value;

pub use answer::Answer;
pub use lines::LineFormat;
pub use parquet::write_parquet;
pub use query::Query;
pub use table::{Origin, Selection, Table};
