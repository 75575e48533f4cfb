//! What the tests and benchmarks share: throw-away servers, their WAL, pg_waldump as the oracle,
//! and the `waltax` binary.
//!
//! ```text
//! let db = Cluster::builder(newest()).segment_mb(1).set("wal_level", "logical").start();
//! db.sql("create table t (id int)");
//! let wal = db.capture(|| db.sql("insert into t values (1)"));
//! let report = waltax(["analyze"]).args(wal.args()).json();
//! assert_eq!(report["totals"]["bytes"], wal.stats().total().bytes);
//! ```
//!
//! Everything here panics on failure, with the command and what it printed.

mod binary;
mod builder;
mod certificate;
mod cluster;
mod dump;
mod missing;
mod oracle;
mod postgres;
mod process;
mod wal;

pub use binary::{Waltax, waltax};
pub use builder::Builder;
pub use certificate::certificate;
pub use cluster::Cluster;
pub use dump::{DumpedBlock, DumpedRecord, word_after};
pub use missing::{cannot_run, is_failing, need};
pub use oracle::{Counts, Stats};
pub use postgres::{
    MAJORS, Postgres, as_server_user, give_to_server, installed, newest, server_dir, tools_dir,
};
pub use process::{Outcome, Run, isolated, wait_until};
pub use wal::Wal;
