//! WAL as the tables `records`, `blocks` and `transactions`: to query, and to export.
//!
//! This is the only user of polars. docs/sql.md describes the columns.

mod answer;
mod batch;
mod columns;
mod demand;
mod lines;
mod manners;
mod parquet;
mod positions;
mod pump;
mod query;
mod rows;
mod statement;
mod table;
mod value;

pub use answer::Answer;
pub use lines::LineFormat;
pub use parquet::write_parquet;
pub use query::Query;
pub use table::{Origin, Selection, Table};
