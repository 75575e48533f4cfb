//! Connections to PostgreSQL that follow libpq's rules, behind a blocking interface.

mod certificate;
mod connect;
mod conninfo;
mod error;
mod hosts;
mod passfile;
pub mod script;
mod service;
mod session;
mod settings;
mod tls;
mod value;

pub use connect::{Prompt, Target};
pub use conninfo::is_connection_string;
pub use error::QueryError;
pub use session::Session;
pub use settings::{Environment, Given, Settings};
pub use tokio_postgres::Row;
pub use value::{Param, lsn_at, text_at, xid_at};

/// The text of a statement in queries/, with a tag that tells it from the application's own.
macro_rules! query {
    ($name:literal) => {
        concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/queries/", $name, ".sql")),
            $crate::pg::query!()
        )
    };
    () => {
        "/* waltax */"
    };
}
pub(crate) use query;
