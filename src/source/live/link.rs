//! The connection to a server, and where its WAL stands.

use std::cell::OnceCell;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use crate::pg::{Param, Prompt, QueryError, Row, Session, Settings, Target, lsn_at, query};
use crate::source::lock;
use crate::wal::{Layout, Lsn, Timestamp, Version};

/// Connections beyond the first that may read files side by side.
const SPARE_CONNECTIONS: usize = 3;
const FLUSH_CHECK: Duration = Duration::from_millis(20);

pub struct Link {
    pub(super) target: Target,
    session: Mutex<Session>,
    /// Opened when first needed; `None` if the server refused one.
    spares: [Mutex<OnceCell<Option<Session>>>; SPARE_CONNECTIONS],
    pub layout: Layout,
    pub(super) version: String,
    pub(super) database_oid: u32,
    /// Quoted for SQL.
    pub(super) role: String,
    writer_delay: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// WAL can be read up to here.
    pub flushed: Lsn,
    /// The end of the last record, flushed or not.
    pub inserted: Lsn,
    pub standby: bool,
    /// By the server's clock.
    pub time: Timestamp,
}

impl Link {
    pub fn open(settings: Settings, prompt: Prompt) -> Result<Link> {
        let (target, session) = Target::open(settings, prompt)?;
        let row = session.query_one(query!("server"), &[])?;
        let version: String = row.try_get("version")?;
        let major =
            Version::from_major(row.try_get::<_, i32>("version_number")?.cast_unsigned() / 10_000)
                .with_context(|| {
                    format!("the server is PostgreSQL {version}, and waltax reads 13 to 18")
                })?;
        let number = |column| row.try_get(column).map(i64::cast_unsigned);
        let layout =
            Layout::new(major, system_id(&session), number("segment_size")?, number("page_size")?)?;
        Ok(Link {
            target,
            session: Mutex::new(session),
            spares: Default::default(),
            layout,
            version,
            database_oid: row.try_get("database_oid")?,
            role: row.try_get("role")?,
            writer_delay: Duration::from_millis(number("writer_delay_ms")?),
        })
    }

    pub fn describe(&self) -> String {
        format!("database {} on {}", self.target.database(), self.target.address())
    }

    pub(super) fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, QueryError> {
        lock(&self.session).query(sql, params)
    }

    pub(super) fn query_one(&self, sql: &str, params: &[Param<'_>]) -> Result<Row> {
        lock(&self.session).query_one(sql, params)
    }

    /// Takes a spare connection if the first is busy.
    pub(super) fn query_on_any(
        &self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<Row>, QueryError> {
        if let Ok(session) = self.session.try_lock() {
            return session.query(sql, params);
        }
        for spare in self.spares.iter().filter_map(|spare| spare.try_lock().ok()) {
            if let Some(session) = spare.get_or_init(|| self.target.connect().ok()) {
                return session.query(sql, params);
            }
        }
        self.query(sql, params)
    }

    pub fn position(&self) -> Result<Position> {
        let row = self.query_one(query!("position"), &[])?;
        // On an empty page the server names the place after the header, which no flush reaches.
        let inserted = lsn_at(&row, "inserted")?;
        let page = self.layout.page_start(inserted);
        let is_empty = inserted.since(page) == self.layout.header_len(page) as u64;
        Ok(Position {
            flushed: lsn_at(&row, "flushed")?,
            inserted: if is_empty { page } else { inserted },
            standby: row.try_get("standby")?,
            time: Timestamp(row.try_get("micros")?),
        })
    }

    pub(super) fn position_or_reconnect(&self) -> Result<Position> {
        self.position().or_else(|_| {
            let session = self.target.connect().map_err(|error| {
                match error.downcast_ref().is_some_and(QueryError::is_missing_database) {
                    true => anyhow!("{} was dropped; give -d one that stays", self.describe()),
                    false => error,
                }
            })?;
            ensure!(
                system_id(&session) == self.layout.system_id,
                "another cluster now answers at {}",
                self.target.address()
            );
            *lock(&self.session) = session;
            for spare in &self.spares {
                lock(spare).take();
            }
            self.position()
        })
    }

    /// Gives the WAL writer time to flush up to `lsn`, and returns how far it got. It flushes an
    /// asynchronous commit within three of its rounds, but may leave other records for much longer.
    pub fn await_flush(&self, lsn: Lsn, at_most: Duration) -> Result<Lsn> {
        let deadline = Instant::now() + (self.writer_delay * 3 + FLUSH_CHECK * 5).min(at_most);
        loop {
            let flushed = self.position()?.flushed;
            if flushed >= lsn || Instant::now() >= deadline {
                return Ok(flushed.min(lsn));
            }
            thread::sleep(FLUSH_CHECK);
        }
    }
}

/// Some managed services withhold it.
fn system_id(session: &Session) -> Option<u64> {
    session.query_one(query!("system_id"), &[]).ok()?.try_get(0).ok().map(i64::cast_unsigned)
}
