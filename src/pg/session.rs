//! One connection, with blocking calls.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use futures_util::future::join4;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{Client, Config, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Param, QueryError, query};

const INTERRUPT_CHECK: Duration = Duration::from_millis(50);
const GOODBYE: Duration = Duration::from_millis(200);

pub struct Session {
    // Fields drop in order: the client first, which lets the connection say goodbye.
    client: Client,
    driver: Driver,
    tls: MakeRustlsConnect,
}

/// Moves the connection's bytes, but only while a call is blocking on it.
struct Driver {
    runtime: Runtime,
    connection: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Without it the server logs a broken connection. A failure leaves nothing to do.
        let _ = self.runtime.block_on(async { timeout(GOODBYE, &mut self.connection).await });
    }
}

impl Session {
    pub(super) fn open(config: &Config, tls: MakeRustlsConnect) -> Result<Session> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // The driver's own limit covers only the socket, not a server that never answers on it.
        let limit = config.get_connect_timeout().map_or(Duration::MAX, |limit| *limit * 2);
        let (client, connection) = runtime
            .block_on(async { timeout(limit, config.connect(tls.clone())).await })
            .ok()
            .context("the server did not answer within connect_timeout")?
            .map_err(QueryError)?;
        let connection = runtime.spawn(connection);
        Ok(Session { client, driver: Driver { runtime, connection }, tls })
    }

    /// Runs one of waltax's own statements, in one round trip.
    ///
    /// Each gets a transaction with local settings, so that it holds no snapshot afterwards and
    /// leaves nothing behind on a connection that a pooler shares.
    pub fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, QueryError> {
        let params = params.iter().map(Param::typed);
        let (begun, set, rows, committed) = self.driver.runtime.block_on(join4(
            self.client.batch_execute(query!("begin")),
            self.client.batch_execute(query!("local_settings")),
            async { self.client.query_typed_raw(sql, params).await?.try_collect().await },
            self.client.batch_execute(query!("commit")),
        ));
        begun.and(set).and(rows).and_then(|rows| committed.map(|()| rows)).map_err(QueryError)
    }

    pub fn query_one(&self, sql: &str, params: &[Param<'_>]) -> Result<Row> {
        self.query(sql, params)?.pop().context("the server's answer has no row")
    }

    /// Sends text as psql's `-c` does, and returns the values of any first column called `column`.
    /// Other rows are dropped as they come. Setting `interrupted` cancels the work on the server.
    pub fn run(
        &self,
        sql: &str,
        column: &str,
        interrupted: &AtomicBool,
    ) -> Result<Vec<String>, QueryError> {
        let work = async {
            let mut values = Vec::new();
            let mut messages = pin!(self.client.simple_query_raw(sql).await?);
            while let Some(message) = messages.try_next().await? {
                if let SimpleQueryMessage::Row(row) = message
                    && row.columns().first().is_some_and(|first| first.name() == column)
                {
                    values.extend(row.try_get(0)?.map(str::to_owned));
                }
            }
            Ok(values)
        };
        let result = self.driver.runtime.block_on(async {
            let mut work = pin!(work);
            loop {
                match timeout(INTERRUPT_CHECK, &mut work).await {
                    Ok(result) => return result,
                    Err(_) if interrupted.load(Ordering::Relaxed) => {
                        self.client.cancel_token().cancel_query(self.tls.clone()).await?;
                    }
                    Err(_) => {}
                }
            }
        });
        result.map_err(QueryError)
    }
}
