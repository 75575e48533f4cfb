//! Making a new cluster.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::cluster::Cluster;
use super::postgres::{Postgres, as_server_user, copy_data_dir, give_to_server, server_dir};
use super::process::Run;

/// A server that is quick and writes only the WAL that the test asks for, and keeps it.
const QUIET_SETTINGS: [(&str, &str); 6] = [
    ("fsync", "off"),
    ("autovacuum", "off"),
    ("checkpoint_timeout", "1h"),
    ("max_wal_size", "8GB"),
    ("wal_keep_size", "8GB"),
    ("timezone", "UTC"),
];

pub struct Builder {
    postgres: Postgres,
    initdb_options: Vec<String>,
    settings: Vec<(String, String)>,
    tcp: bool,
    from_template: bool,
}

impl Builder {
    pub(super) fn new(postgres: Postgres) -> Self {
        let builder = Self {
            postgres,
            initdb_options: vec![],
            settings: vec![],
            tcp: false,
            from_template: true,
        };
        QUIET_SETTINGS.iter().fold(builder, |builder, (name, value)| builder.set(name, value))
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn initdb(mut self, option: &str) -> Self {
        self.initdb_options.push(option.to_owned());
        self
    }

    pub fn segment_mb(self, megabytes: u32) -> Self {
        self.initdb(&format!("--wal-segsize={megabytes}"))
    }

    /// Without this call, checksums are as initdb leaves them: on from 18.
    pub fn checksums(self, on: bool) -> Self {
        match (on, self.postgres.major >= 18) {
            (true, false) => self.initdb("--data-checksums"),
            (false, true) => self.initdb("--no-data-checksums"),
            _ => self,
        }
    }

    /// Also listens on a free port of 127.0.0.1.
    pub fn tcp(mut self) -> Self {
        self.tcp = true;
        self
    }

    /// Runs initdb anew. Other clusters are copies of a template, and share its system identifier.
    pub fn own_identity(mut self) -> Self {
        self.from_template = false;
        self
    }

    /// The cluster, not yet started.
    pub fn create(self) -> Cluster {
        let cluster = Cluster::adopt(self.postgres.clone(), server_dir(), self.tcp, |data| {
            if self.from_template {
                copy_data_dir(&self.template(), data)
            } else {
                self.run_initdb(data)
            }
        });
        for (name, value) in &self.settings {
            cluster.configure(name, value);
        }
        cluster
    }

    pub fn start(self) -> Cluster {
        let cluster = self.create();
        cluster.start_server();
        cluster
    }

    fn run_initdb(&self, data: &Path) {
        as_server_user(self.postgres.command("initdb"))
            .args([
                "--no-sync",
                "--auth=trust",
                "--username=postgres",
                "--encoding=UTF8",
                "--locale=C",
            ])
            .args(&self.initdb_options)
            .arg(data)
            .ok();
    }

    /// initdb takes a second or more, so its result is kept for each build and set of options.
    fn template(&self) -> PathBuf {
        let cache =
            std::env::temp_dir().join(format!("waltax-templates-{}", nix::unistd::geteuid()));
        fs::create_dir_all(&cache).unwrap();
        give_to_server(&cache);

        let server = self.postgres.command("postgres");
        let built = fs::metadata(server.get_program()).unwrap().modified().unwrap();
        let mut key = DefaultHasher::new();
        (&self.postgres.bin, built, &self.initdb_options).hash(&mut key);
        let template = cache.join(format!("{}-{:x}", self.postgres.major, key.finish()));

        let lock = File::create(template.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        if !template.exists() {
            let staging = server_dir();
            self.run_initdb(&staging.path().join("data"));
            fs::rename(staging.path().join("data"), &template).unwrap();
        }
        template
    }
}
