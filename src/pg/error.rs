//! What the failures of a server or a connection mean.

use std::error::Error as _;
use std::io;

use tokio_postgres::error::{DbError, Severity, SqlState};

#[derive(Debug)]
pub struct QueryError(pub(super) tokio_postgres::Error);

impl QueryError {
    /// A file is not there. For WAL that means it was recycled.
    pub fn is_missing_file(&self) -> bool {
        self.0.code() == Some(&SqlState::UNDEFINED_FILE)
    }

    pub fn is_missing_database(&self) -> bool {
        self.0.code() == Some(&SqlState::INVALID_CATALOG_NAME)
    }

    /// The statement, such as VACUUM, refuses to share a transaction. It has done nothing yet.
    pub fn must_run_alone(&self) -> bool {
        self.0.code() == Some(&SqlState::ACTIVE_SQL_TRANSACTION)
    }

    /// The server's C function that raised it. Unlike the message, it is never translated.
    pub fn routine(&self) -> Option<&str> {
        self.0.as_db_error().and_then(DbError::routine)
    }

    pub fn is_connection_lost(&self) -> bool {
        self.0.as_db_error().is_none_or(|error| error.parsed_severity() != Some(Severity::Error))
    }

    /// No socket was opened. The library tells its kinds of error apart only in words.
    pub(super) fn is_unreachable(&self) -> bool {
        self.0.to_string() == "error connecting to server"
    }

    /// A server answered and said no, for another reason than that it is starting or stopping.
    pub(super) fn is_refusal(&self) -> bool {
        self.0.code().is_some_and(|code| *code != SqlState::CANNOT_CONNECT_NOW)
    }

    fn finds_no_server(&self) -> bool {
        let cause = self.0.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        cause.is_some_and(|cause| {
            matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused)
        })
    }

    pub(super) fn lacks_password(&self) -> bool {
        self.0.source().is_some_and(|cause| cause.to_string() == "password missing")
    }

    /// Whether the other choice of encryption might be let in.
    pub(super) fn may_depend_on_tls(&self) -> bool {
        self.0.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            || self.0.to_string().contains("TLS")
    }
}

impl std::fmt::Display for QueryError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The server's detail can quote a row, so only its message is kept.
        match (self.0.as_db_error(), self.0.source()) {
            (Some(error), _) => f.write_str(error.message()),
            (None, Some(_)) if self.finds_no_server() => {
                f.write_str("no server is running there; name one with -h and -p")
            }
            (None, Some(cause)) => write!(f, "{}: {cause}", self.0),
            (None, None) => self.0.fmt(f),
        }
    }
}

impl std::error::Error for QueryError {}
