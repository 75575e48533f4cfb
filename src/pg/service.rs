//! The connection service file, pg_service.conf.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Environment;
use super::conninfo::Pairs;

/// The parameters of a service, from the user's file or else the system's.
pub fn lookup(name: &str, environment: &Environment) -> Result<Pairs> {
    let named = environment.get("PGSERVICEFILE").map(PathBuf::from);
    let personal =
        named.clone().or_else(|| Some(environment.home.as_ref()?.join(".pg_service.conf")));
    let system = PathBuf::from(environment.get("PGSYSCONFDIR").unwrap_or("/etc/postgresql-common"));
    let files: Vec<_> = personal.into_iter().chain([system.join("pg_service.conf")]).collect();
    for file in &files {
        let context = || format!("cannot read the service file {}", file.display());
        let text = match fs::read_to_string(file) {
            Err(error) if error.kind() == ErrorKind::NotFound && named.as_ref() != Some(file) => {
                continue;
            }
            read => read.with_context(context)?,
        };
        if let Some(pairs) = section(&text, name).with_context(context)? {
            return Ok(pairs);
        }
    }
    let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    bail!("the service {name:?} is not defined in {}", files.join(" or "))
}

fn section(text: &str, name: &str) -> Result<Option<Pairs>> {
    let header = format!("[{name}]");
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    if !lines.any(|(_, line)| line.starts_with(&header)) {
        return Ok(None);
    }
    lines
        .take_while(|(_, line)| !line.starts_with('['))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(number, line)| match line.split_once('=') {
            Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
            None => bail!("line {number} is not key=value"),
        })
        .collect::<Result<_>>()
        .map(Some)
}
