//! The arguments that name a live server and a window on it.

mod interrupt;
mod window;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueHint};

pub use self::interrupt::Interrupt;
pub use self::window::{past, watch};
use super::input::{Input, InputArgs};
use crate::pg::{Environment, Given, Prompt, Settings};
use crate::source::live::{Link, Live, Via, Watch, Work};
use crate::units;

/// It does not quote the argument, which may hold a password.
pub const STRAY_SERVER: &str = "to name a database, a connection string or a URI, put -d before it";

#[derive(Clone, Default, Args)]
#[command(next_help_heading = "Live server")]
pub struct ServerArgs {
    /// A database name, connection string or URI, as for psql
    #[arg(long, short, value_name = "DBNAME|CONNINFO|URI")]
    pub dbname: Option<String>,

    /// The server's host, or the folder of its socket
    #[arg(long, short, value_hint = ValueHint::Hostname)]
    pub host: Option<String>,

    /// The server's port
    #[arg(long, short)]
    pub port: Option<String>,

    /// The role to connect as
    #[arg(long, short = 'U', value_name = "ROLE")]
    pub username: Option<String>,

    /// Never ask for a password
    #[arg(long, short = 'w', hide_short_help = true)]
    pub no_password: bool,

    /// Ask for a password before connecting
    #[arg(long, short = 'W', conflicts_with = "no_password", hide_short_help = true)]
    pub password: bool,
}

/// `dbname` may hold a password.
impl std::fmt::Debug for ServerArgs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServerArgs").finish_non_exhaustive()
    }
}

impl ServerArgs {
    pub fn is_given(&self) -> bool {
        [&self.dbname, &self.host, &self.port, &self.username].iter().any(|flag| flag.is_some())
    }

    /// By a flag or by a PG* variable.
    pub fn is_named(&self) -> bool {
        self.is_given() || Environment::of_process().names_a_server()
    }

    pub fn connect(&self) -> Result<Link> {
        let given = Given {
            dbname: self.dbname.as_deref(),
            host: self.host.as_deref(),
            port: self.port.as_deref(),
            user: self.username.as_deref(),
        };
        let prompt = match (self.no_password, self.password) {
            (true, _) => Prompt::Never,
            (_, true) => Prompt::Always,
            _ => Prompt::IfNeeded,
        };
        Link::open(Settings::resolve(given, &Environment::of_process())?, prompt)
    }
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Live server")]
#[command(group(
    ArgGroup::new("watched")
        .args(["duration", "sql", "program"])
        .conflicts_with_all(["from", "to", "last", "paths", "restore_command", "demo"])
))]
pub struct LiveArgs {
    #[command(flatten)]
    pub server: ServerArgs,

    /// How to read the server's WAL
    #[arg(long, value_enum, default_value_t, ignore_case = true, value_name = "ROUTE")]
    #[arg(conflicts_with_all = ["files", "demo"])]
    pub via: Via,

    /// Watch for this long, such as 30s; Ctrl-C reports the window so far
    #[arg(long, value_parser = units::parse_duration)]
    pub duration: Option<Duration>,

    /// Run and commit this SQL, as psql does, and take its WAL
    #[arg(
        id = "sql",
        long = "command",
        short = 'c',
        value_name = "SQL",
        allow_hyphen_values = true
    )]
    pub sql: Vec<String>,

    /// Undo what -c did
    #[arg(long, requires = "sql", conflicts_with_all = ["from", "to", "last", "duration", "program", "paths", "restore_command", "demo"])]
    pub rollback: bool,

    /// Keep a watched window's WAL on the server with a temporary replication slot
    #[arg(long, hide_short_help = true, conflicts_with_all = ["files", "demo"])]
    pub hold_wal: bool,

    /// Run this command, and take the WAL that is written meanwhile
    #[arg(last = true, value_name = "COMMAND")]
    pub program: Vec<OsString>,
}

impl LiveArgs {
    /// What is to happen inside the window, if it is one to be watched.
    pub fn work(&self) -> Option<Work<'_>> {
        let sql = Work::Sql { commands: &self.sql, rollback: self.rollback };
        let command = Work::Command { argv: &self.program, env: &[] };
        (self.duration.map(Work::Wait))
            .or((!self.sql.is_empty()).then_some(sql))
            .or((!self.program.is_empty()).then_some(command))
    }

    pub fn connect(&self) -> Result<Live> {
        Live::open(self.server.connect()?, self.via)
    }

    /// Runs or finds the window that the arguments name.
    pub(super) fn open(&self, input: &InputArgs, with_images: bool) -> Result<Input> {
        ensure!(
            !self.hold_wal || self.work().is_some(),
            "--hold-wal keeps only WAL that is yet to be written; add --duration, -c or a command"
        );
        let live = self.connect()?;
        let Some(work) = self.work() else { return past(&live, input, with_images) };
        let interrupt = Interrupt::catch()?;
        let on_open = || {
            if let Work::Wait(duration) = work {
                let duration = units::seconds(duration.as_secs_f64());
                super::warn(&format!("watching for {duration}; Ctrl-C reports the window so far"));
            }
        };
        let (hold_wal, interrupted) = (self.hold_wal, interrupt.flag());
        watch(&live, Watch { work, with_images, hold_wal, interrupted, on_open: &on_open }, input)
    }
}
