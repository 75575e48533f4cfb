//! `--ephemeral` leaves nothing behind, however the run ends.

use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::project::{Folder, ORDERS, expect, inserts};
use crate::support::{Postgres, Waltax, newest, wait_until};

/// Notes the data directory and the server's process, through DATABASE_URL alone.
const NOTE: &str = r#"env -i "$(command -v psql)" "$DATABASE_URL" -XAt -o server.part \
    -c "select pg_read_file('postmaster.pid')" && mv server.part server"#;

fn check(folder: &Folder, options: &str, script: &str) -> Waltax {
    folder.write("run.sh", format!("set -e\n{NOTE}\n{script}"));
    let bin = Postgres::from(newest()).bin;
    let line = format!("check --ephemeral --pg-bin {} {options} -- sh run.sh", bin.display());
    // The developer's own variables must not lead anywhere else.
    folder.waltax(&line).env("PGDATABASE", "production").env("PGSSLMODE", "require")
}

fn assert_gone(folder: &Folder) {
    let status = folder.read("server");
    let [pid, data] = [0, 1].map(|line| status.lines().nth(line).unwrap());
    assert!(kill(Pid::from_raw(pid.parse().unwrap()), None).is_err(), "the server still runs");
    assert!(!Path::new(data).parent().unwrap().exists(), "{data} is still there");
}

#[test]
fn a_command_gets_a_cluster_that_is_removed_afterwards() {
    let folder = Folder::new();
    folder.write("schema.sql", ORDERS);
    folder.write("work.sql", inserts(20));
    let options = "--baseline wal.json --setup-sql schema.sql --set wal_level=logical --update";
    let script = "psql -Xqf work.sql; echo $PGPASSWORD > password; if PGPASSWORD=guess psql -wc ''; then exit 1; fi";
    let outcome = expect(check(&folder, options, script), 0, &["20 transactions"]);
    assert_eq!(folder.json("wal.json")["wal_level"], "logical");
    assert!(!format!("{outcome:?}").contains(folder.read("password").trim()));
    assert_gone(&folder);

    expect(check(&folder, "--baseline wal.json", "exit 9"), 2, &["failed"]);
    assert_gone(&folder);
}

#[test]
fn ctrl_c_removes_the_cluster_and_is_no_pass() {
    let folder = Folder::new();
    // The command ends politely, as a test runner may.
    let script = "while [ ! -e stop ]; do sleep 0.05; done";
    let mut command = check(&folder, "--budget own_bytes=0", script).0;
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the command runs", || folder.path("server").exists());
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    folder.write("stop", "");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), &b""[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
    assert_gone(&folder);
}

#[test]
fn what_keeps_it_from_starting_is_named() {
    let folder = Folder::new();
    let budget = "--budget own_bytes=0";
    expect(check(&folder, &format!("{budget} --set wal_levle=logical"), ""), 2, &["wal_levle"]);
    expect(check(&folder, budget, "").env("PGSERVICE", "production"), 2, &["PGSERVICE"]);
    expect(
        folder.waltax(&format!("check --ephemeral --pg-bin . {budget} -- true")),
        2,
        &["initdb", "--pg-bin"],
    );
    expect(folder.waltax(&format!("check --ephemeral {budget}")), 2, &["no workload to run"]);
}
