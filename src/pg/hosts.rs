//! The servers that host, hostaddr and port list.

use std::net::{IpAddr, ToSocketAddrs};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Settings;

/// Where packages and source builds of PostgreSQL put the socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

#[derive(Clone)]
pub struct Host {
    /// A host name, or the folder of a socket.
    pub name: String,
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Host {
    /// What the password file may call it.
    pub fn aliases(&self) -> Vec<&str> {
        let name = self.name.as_str();
        if SOCKET_FOLDERS.contains(&name) { vec![name, "localhost"] } else { vec![name] }
    }

    /// The host at each address that its name has. Connecting reports a name that has none.
    pub fn resolve(&self) -> Vec<Host> {
        let is_name = self.address.is_none() && !self.is_socket();
        match is_name.then(|| (self.name.as_str(), self.port).to_socket_addrs()) {
            Some(Ok(found)) => {
                found.map(|it| Host { address: Some(it.ip()), ..self.clone() }).collect()
            }
            _ => vec![self.clone()],
        }
    }

    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}

/// At least one host.
pub fn list(settings: &Settings) -> Result<Vec<Host>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|key| settings.list(key));
    let count = names.len().max(addresses.len()).max(1);
    ensure!(
        [0, count].contains(&names.len())
            && [0, count].contains(&addresses.len())
            && [0, 1, count].contains(&ports.len()),
        "host, hostaddr and port must list the same number of servers"
    );
    let host = |index: usize| {
        let [name, address, port] =
            [names.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
        let port =
            port.map_or(Some(DEFAULT_PORT), |port| port.parse().ok().filter(|port| *port > 0));
        let port = port.context("the port must be a number from 1 to 65535")?;
        let has_socket =
            |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let name = name.or(address).or_else(|| SOCKET_FOLDERS.into_iter().find(has_socket));
        Ok(Host {
            name: name.unwrap_or(SOCKET_FOLDERS[0]).to_owned(),
            address: address
                .map(str::parse)
                .transpose()
                .context("hostaddr must be an IP address")?,
            port,
        })
    };
    (0..count).map(host).collect()
}
