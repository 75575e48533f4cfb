//! Connection parameters, gathered in libpq's order: the connection string, the flags, the
//! service file, the environment, the defaults.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User};

use super::{conninfo, service};

/// libpq's parameters, each with its environment variable if waltax heeds it.
const PARAMETERS: [(&str, &str); 43] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("service", "PGSERVICE"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("fallback_application_name", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("client_encoding", ""),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("tcp_user_timeout", ""),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", ""),
    ("min_protocol_version", ""),
    ("max_protocol_version", ""),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslkey", "PGSSLKEY"),
    ("sslkeylogfile", ""),
    ("sslpassword", ""),
    ("sslsni", "PGSSLSNI"),
    ("sslcompression", ""),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("requirepeer", "PGREQUIREPEER"),
    ("require_auth", "PGREQUIREAUTH"),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("gssdelegation", ""),
    ("krbsrvname", ""),
];

/// The leading parameters that say which server is meant.
const NAMING_A_SERVER: usize = 6;

/// Safeguards that waltax cannot give. To connect without them would betray the user.
const UNSUPPORTED: [&str; 3] = ["sslcrldir", "requirepeer", "require_auth"];

/// Variables that libpq turns into settings of the session. They change what the user's SQL means.
const SESSION_SETTINGS: [(&str, &str); 2] = [("timezone", "PGTZ"), ("datestyle", "PGDATESTYLE")];

/// What connections depend on beside the command line.
#[derive(Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    pub(super) home: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Environment {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Environment { variables: env::vars_os().filter_map(text).collect(), home: env::home_dir() }
    }

    pub fn names_a_server(&self) -> bool {
        PARAMETERS[..NAMING_A_SERVER].iter().any(|(_, variable)| self.get(variable).is_some())
    }

    pub(super) fn get(&self, variable: &str) -> Option<&str> {
        self.variables.get(variable).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// What the command line says about the server.
#[derive(Default, Clone, Copy)]
pub struct Given<'a> {
    /// A database name, a connection string or a URI.
    pub dbname: Option<&'a str>,
    pub host: Option<&'a str>,
    pub port: Option<&'a str>,
    pub user: Option<&'a str>,
}

/// Resolved parameters. They may hold a password, so there is no `Debug`.
pub struct Settings {
    values: BTreeMap<&'static str, String>,
    home: Option<PathBuf>,
}

impl Settings {
    pub fn resolve(given: Given<'_>, environment: &Environment) -> Result<Settings> {
        let mut settings = Settings { values: BTreeMap::new(), home: environment.home.clone() };
        // Within a connection string the last mention wins.
        for (key, value) in given.dbname.map(conninfo::parse).transpose()?.iter().flatten().rev() {
            settings.fill(key, value).context("the connection string is not valid")?;
        }
        for (key, value) in [("host", given.host), ("port", given.port), ("user", given.user)] {
            value.map(|value| settings.fill(key, value)).transpose()?;
        }
        if let Some(name) =
            settings.get("service").or(environment.get("PGSERVICE")).map(str::to_owned)
        {
            for (key, value) in service::lookup(&name, environment)? {
                settings
                    .fill(&key, &value)
                    .with_context(|| format!("the service {name:?} is not valid"))?;
            }
        }
        for (key, variable) in PARAMETERS {
            environment.get(variable).map(|value| settings.fill(key, value)).transpose()?;
        }
        // It is deprecated, but to overlook it would allow a connection in the clear.
        if environment.get("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            settings.fill("sslmode", "require")?;
        }
        for (name, variable) in SESSION_SETTINGS {
            if let Some(value) = environment.get(variable).filter(|value| *value != "default") {
                let option = format!(" -c {name}={}", value.replace(' ', "\\ "));
                settings.values.entry("options").or_default().push_str(&option);
            }
        }
        settings.values.retain(|_, value| !value.is_empty());

        if settings.get("user").is_none() {
            let user = User::from_uid(Uid::effective()).ok().flatten();
            settings.fill(
                "user",
                &user.context("this process has no user name; give one with -U")?.name,
            )?;
        }
        for key in UNSUPPORTED {
            ensure!(settings.get(key).is_none(), "waltax does not support the parameter {key}");
        }
        ensure!(
            settings.get("gssencmode") != Some("require"),
            "waltax does not support gssencmode=require; use TLS"
        );
        Ok(settings)
    }

    /// Sets a parameter, unless a source of higher rank did.
    fn fill(&mut self, key: &str, value: &str) -> Result<()> {
        let mut known = PARAMETERS.iter().map(|(known, _)| *known);
        let Some(key) = known.clone().find(|known| *known == key) else {
            // The unknown word may be a piece of a password, so only a known one is printed.
            match known.find(|known| strsim::osa_distance(known, &key.to_lowercase()) <= 2) {
                Some(near) => bail!("it has an unknown parameter; is \"{near}\" meant?"),
                None => bail!("it has a parameter that waltax does not know"),
            }
        };
        self.values.entry(key).or_insert_with(|| value.to_owned());
        Ok(())
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(super) fn user(&self) -> &str {
        self.get("user").unwrap_or_default()
    }

    pub(super) fn database(&self) -> &str {
        self.get("dbname").unwrap_or(self.user())
    }

    /// The items of a parameter that has one for each host.
    pub(super) fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).map_or_default(|list| list.split(',').map(str::trim).collect())
    }

    pub(super) fn number(&self, key: &str) -> Result<Option<u32>> {
        let parse = |text: &str| {
            text.trim().parse().ok().with_context(|| format!("{key} must be a whole number"))
        };
        self.get(key).map(parse).transpose()
    }

    /// The value of a parameter that takes one of a few words.
    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                bail!("{key} must be one of {}", words.join(", "))
            }
        }
    }

    /// The file that a parameter names, or its default below the home folder.
    pub(super) fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| Some(self.home.as_ref()?.join(default)))
    }
}
