//! From settings to a session: which host, which password, and whether to encrypt.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio_postgres::Config;
use tokio_postgres::config::{self, ChannelBinding, SslNegotiation};

use super::hosts::{self, Host};
use super::tls::{self, SslMode};
use super::{QueryError, Session, Settings, passfile, query};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30;

/// When to ask for a password at the terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    Never,
    IfNeeded,
    Always,
}

/// One server that has accepted a connection. Later sessions go to the same one.
pub struct Target {
    settings: Settings,
    host: Host,
    /// The password of the first session, for databases that the password file does not list.
    password: Option<String>,
    typed: bool,
}

/// What target_session_attrs asks for.
#[derive(Clone, Copy)]
enum Role {
    Any,
    Writable(bool),
    Standby(bool),
}

impl Target {
    /// Connects to the first listed host that answers and has the wanted role.
    pub fn open(settings: Settings, prompt: Prompt) -> Result<(Target, Session)> {
        let roles: [(&str, &[Role]); 6] = [
            ("any", &[Role::Any]),
            ("read-write", &[Role::Writable(true)]),
            ("read-only", &[Role::Writable(false)]),
            ("primary", &[Role::Standby(false)]),
            ("standby", &[Role::Standby(true)]),
            ("prefer-standby", &[Role::Standby(true), Role::Any]),
        ];
        let roles = settings.choice("target_session_attrs", &roles)?.unwrap_or(&[Role::Any]);
        let hosts = hosts::list(&settings)?;
        let mut target = Target { settings, host: hosts[0].clone(), password: None, typed: false };
        if prompt == Prompt::Always {
            target.ask_password()?;
        }
        let mut failures = Vec::new();
        for (role, host) in roles.iter().flat_map(|role| hosts.iter().map(move |host| (role, host)))
        {
            let mut attempt = target.reach(host);
            let can_ask = prompt == Prompt::IfNeeded
                && (io::stdin().is_terminal() || io::stderr().is_terminal());
            if can_ask
                && !target.typed
                && attempt.as_ref().is_err_and(|error| error.is::<PasswordNeeded>())
            {
                target.ask_password()?;
                attempt = target.connect();
            }
            match attempt.and_then(|session| role.check(session, host)) {
                Ok(session) => {
                    target.password = target.password_for(target.database()).unwrap_or_default();
                    return Ok((target, session));
                }
                Err(error) => {
                    failures.push(format!("{error:#}"));
                    // As in libpq: a wrong password must not lead to another server's WAL.
                    if error.is::<PasswordNeeded>()
                        || error.downcast_ref().is_some_and(QueryError::is_refusal)
                    {
                        break;
                    }
                }
            }
        }
        failures.dedup();
        bail!("{}", failures.join("\n"))
    }

    /// Settles on the first address of `host` at which a server answers. The library would go on
    /// after a refusal and report the last failure, and might take another address next time.
    fn reach(&mut self, host: &Host) -> Result<Session> {
        let mut first_failure = None;
        for host in host.resolve() {
            self.host = host;
            match self.connect() {
                Err(error) if error.downcast_ref().is_some_and(QueryError::is_unreachable) => {
                    first_failure.get_or_insert(error);
                }
                answer => return answer,
            }
        }
        Err(first_failure.unwrap_or_else(|| anyhow!("{host} has no address")))
    }

    pub fn database(&self) -> &str {
        self.settings.database()
    }

    /// The host and port, for messages.
    pub fn address(&self) -> String {
        self.host.to_string()
    }

    pub fn connect(&self) -> Result<Session> {
        self.connect_to(self.database())
    }

    pub fn connect_to(&self, database: &str) -> Result<Session> {
        self.try_connect(database).with_context(|| format!("cannot connect to {}", self.host))
    }

    fn try_connect(&self, database: &str) -> Result<Session> {
        let mut config = self.config(database)?;
        let password = self.password_for(database);
        if let Ok(Some(password)) = &password {
            config.password(password);
        }
        let mode = SslMode::of(&self.settings)?;
        ensure!(
            config.get_ssl_negotiation() != SslNegotiation::Direct || mode >= SslMode::Require,
            "sslnegotiation=direct needs sslmode=require or stronger"
        );
        let mode = if self.host.is_socket() { SslMode::Disable } else { mode };
        let mut attempt = |wire| {
            let connector = tls::connector(
                &self.settings,
                if wire == config::SslMode::Disable { SslMode::Disable } else { mode },
            )?;
            Session::open(config.ssl_mode(wire), connector)
        };
        let (first, second) = match mode {
            SslMode::Disable => (config::SslMode::Disable, None),
            SslMode::Allow => (config::SslMode::Disable, Some(config::SslMode::Require)),
            SslMode::Prefer => (config::SslMode::Prefer, Some(config::SslMode::Disable)),
            _ => (config::SslMode::Require, None),
        };
        let lacks_password =
            |error: &anyhow::Error| error.downcast_ref().is_some_and(QueryError::lacks_password);
        let result = attempt(first).or_else(|error| match second {
            Some(wire) if error.downcast_ref().is_none_or(QueryError::may_depend_on_tls) => {
                attempt(wire).map_err(|later| if lacks_password(&later) { later } else { error })
            }
            _ => Err(error),
        });
        result.map_err(|error| match password {
            _ if !lacks_password(&error) => error,
            Ok(_) => anyhow!(PasswordNeeded),
            Err(ignored) => ignored.context(PasswordNeeded),
        })
    }

    fn config(&self, database: &str) -> Result<Config> {
        let settings = &self.settings;
        let seconds = |key, default| {
            anyhow::Ok(Duration::from_secs(settings.number(key)?.unwrap_or(default).into()))
        };
        let name = settings.get("application_name").or(settings.get("fallback_application_name"));
        let mut config = Config::new();
        config.host(&self.host.name).port(self.host.port).user(settings.user()).dbname(database);
        config.application_name(name.unwrap_or("waltax"));
        if let Some(address) = self.host.address {
            config.hostaddr(address);
        }
        if let Some(options) = settings.get("options") {
            config.options(options);
        }
        let timeout = seconds("connect_timeout", DEFAULT_TIMEOUT_SECONDS)?;
        if !timeout.is_zero() {
            config.connect_timeout(timeout);
        }
        // With the system's defaults, a server that vanishes would go unnoticed for hours.
        let at_least_a_second = Duration::from_secs(1);
        config.keepalives(settings.number("keepalives")? != Some(0));
        config.keepalives_idle(seconds("keepalives_idle", 30)?.max(at_least_a_second));
        config.keepalives_interval(seconds("keepalives_interval", 10)?.max(at_least_a_second));
        config.keepalives_retries(settings.number("keepalives_count")?.unwrap_or(3).max(1));
        if let Some(millis) = settings.number("tcp_user_timeout")? {
            config.tcp_user_timeout(Duration::from_millis(millis.into()));
        }
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        if let Some(binding) = settings.choice("channel_binding", &bindings)? {
            config.channel_binding(binding);
        }
        let negotiations =
            [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        if let Some(negotiation) = settings.choice("sslnegotiation", &negotiations)? {
            config.ssl_negotiation(negotiation);
        }
        Ok(config)
    }

    fn password_for(&self, database: &str) -> Result<Option<String>> {
        if self.typed {
            return Ok(self.password.clone());
        }
        if let Some(password) = self.settings.get("password") {
            return Ok(Some(password.to_owned()));
        }
        let file = self.settings.file("passfile", ".pgpass").unwrap_or_default();
        let listed = passfile::lookup(
            &file,
            &self.host.aliases(),
            self.host.port,
            database,
            self.settings.user(),
        )?;
        Ok(listed.or_else(|| self.password.clone()))
    }

    fn ask_password(&mut self) -> Result<()> {
        let question = format!("Password for user {}: ", self.settings.user().escape_debug());
        self.password =
            Some(rpassword::prompt_password(question).context("cannot ask for a password")?);
        self.typed = true;
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the server asks for a password; put it in ~/.pgpass or PGPASSWORD")]
struct PasswordNeeded;

impl Role {
    fn check(self, session: Session, host: &Host) -> Result<Session> {
        let (column, wanted) = match self {
            Role::Any => return Ok(session),
            Role::Writable(wanted) => ("writable", wanted),
            Role::Standby(wanted) => ("standby", wanted),
        };
        let found: bool = session.query_one(query!("server_role"), &[])?.try_get(column)?;
        ensure!(
            found == wanted,
            "{host} is not the kind of server that target_session_attrs asks for"
        );
        Ok(session)
    }
}
