//! A project's folder, a server, and the runs of its workload.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Builder, Cluster, Outcome, Wal, Waltax, newest, waltax};

pub const ORDERS: &str = "create table orders (id int primary key, status text, note text);";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Offline,
    Walinspect,
}

pub const ROUTES: [Route; 2] = [Route::Offline, Route::Walinspect];

/// The folder that `waltax` runs in.
pub struct Folder(TempDir);

pub struct Project {
    pub db: Cluster,
    pub folder: Folder,
}

/// WAL that was written, and the names as they were just after.
pub struct Recorded {
    pub wal: Wal,
    pub catalog: PathBuf,
}

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::with_prefix("waltax-project-").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Takes the arguments as a shell would split them.
    pub fn waltax(&self, line: &str) -> Waltax {
        let mut command = waltax(shlex::split(line).unwrap());
        command.0.current_dir(self.0.path());
        command
    }
}

impl Project {
    pub fn new(schema: &str) -> Project {
        Project::on(Cluster::builder(newest()), schema)
    }

    pub fn on(builder: Builder, schema: &str) -> Project {
        let db = builder.segment_mb(1).start();
        db.sql("create extension pg_walinspect");
        db.sql(schema);
        Project { db, folder: Folder::new() }
    }

    /// With the server's `PG*` variables, and its programs on PATH.
    pub fn live(&self, line: &str) -> Waltax {
        let path = format!("{}:{}", self.db.postgres.bin.display(), std::env::var("PATH").unwrap());
        self.folder.waltax(line).on(&self.db).env("PATH", path)
    }

    pub fn record<T>(&self, work: impl FnOnce() -> T) -> Recorded {
        let wal = self.db.capture(work);
        let catalog = self.folder.path(&format!("{}.json", self.db.lsn().0));
        self.live("catalog -o").arg(&catalog).text();
        Recorded { wal, catalog }
    }

    pub fn record_sql(&self, script: &str) -> Recorded {
        self.record(|| self.db.sql(script))
    }

    /// `waltax check` on a recorded run.
    pub fn check(&self, run: &Recorded, route: Route, options: &str) -> Waltax {
        let line = format!("check {options}");
        match route {
            Route::Offline => {
                self.folder.waltax(&line).args(run.wal.args()).arg("--catalog").arg(&run.catalog)
            }
            Route::Walinspect => {
                self.live(&line).arg("--via=walinspect").args(&run.wal.args()[1..])
            }
        }
    }
}

/// A psql script of `count` transactions, in each of which `{}` stands for its number.
pub fn each(count: u32, transaction: &str) -> String {
    (1..=count)
        .map(|number| format!("{};\n", transaction.replace("{}", &number.to_string())))
        .collect()
}

pub fn inserts(count: u32) -> String {
    each(count, "insert into orders values ({}, 'new', 'a note')")
}

/// Runs it, and asserts its exit code and that it says all of `phrases`, whatever the line breaks.
#[track_caller]
pub fn expect(command: Waltax, code: i32, phrases: &[&str]) -> Outcome {
    let outcome = command.run();
    let all = format!("{}\n{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.code, Some(code), "{all}");
    let flowing = all.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(flowing.contains(phrase), "no {phrase:?} in:\n{all}");
    }
    outcome
}
