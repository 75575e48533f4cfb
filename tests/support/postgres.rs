//! An installed PostgreSQL, and the user that its servers run as.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{Uid, User};
use tempfile::TempDir;

use super::missing::cannot_run;
use super::process::{Run, isolated};

pub const MAJORS: [u32; 6] = [13, 14, 15, 16, 17, 18];

/// Those of `majors` that are installed, of which there must be one. `tests/run` names the others.
pub fn installed(majors: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let (found, lacking): (Vec<_>, Vec<_>) =
        majors.into_iter().partition(|&major| bin_dir(major).is_dir());
    if found.is_empty() {
        let lacking: Vec<_> = lacking.iter().map(u32::to_string).collect();
        cannot_run(&format!("PostgreSQL {}", lacking.join(" or ")));
    }
    found
}

/// For a test that any version with pg_walinspect will do for.
pub fn newest() -> u32 {
    *installed(15..=18).last().unwrap()
}

fn bin_dir(major: u32) -> PathBuf {
    tools_dir().join(format!("postgresql-{major}/bin"))
}

/// Where `tests/run` installs programs, and where the benchmarks keep their WAL.
pub fn tools_dir() -> PathBuf {
    std::env::var_os("WALTAX_TEST_TOOLS").map_or("/var/tmp/waltax-tools".into(), PathBuf::from)
}

#[derive(Debug, Clone)]
pub struct Postgres {
    pub major: u32,
    pub bin: PathBuf,
}

impl Postgres {
    /// The installation whose programs are in `bin`.
    pub fn at(bin: impl Into<PathBuf>) -> Self {
        let bin = bin.into();
        let version = isolated(bin.join("postgres")).arg("--version").ok();
        let major = version.split([' ', '.']).find_map(|word| word.parse().ok());
        Self { major: major.expect("a version number"), bin }
    }

    /// One of its programs, such as `pg_waldump`, to be run as the current user.
    pub fn command(&self, program: &str) -> Command {
        if !self.bin.is_dir() {
            cannot_run(&format!("PostgreSQL {}", self.major));
        }
        isolated(self.bin.join(program))
    }
}

impl From<u32> for Postgres {
    fn from(major: u32) -> Self {
        Self { major, bin: bin_dir(major) }
    }
}

/// PostgreSQL refuses to run as root, so root lends its servers to `nobody`.
fn server_user() -> Option<(u32, u32)> {
    Uid::effective().is_root().then(|| {
        let user = User::from_name("nobody").unwrap().expect("a user named nobody");
        (user.uid.as_raw(), user.gid.as_raw())
    })
}

pub fn as_server_user(mut command: Command) -> Command {
    if let Some((uid, gid)) = server_user() {
        command.uid(uid).gid(gid);
    }
    command.current_dir("/");
    command
}

pub fn give_to_server(path: &Path) {
    if let Some((uid, gid)) = server_user() {
        chown(path, Some(uid), Some(gid)).unwrap();
    }
}

/// A temporary folder that a server can write to.
pub fn server_dir() -> TempDir {
    let dir = TempDir::with_prefix("waltax-").unwrap();
    give_to_server(dir.path());
    dir
}

pub(super) fn copy_data_dir(from: &Path, to: &Path) {
    as_server_user(Command::new("cp")).arg("-Rp").args([from, to]).ok();
}
