//! What the real pgBackRest, Barman, pg_receivewal and pg_basebackup write.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use waltax::wal::Lsn;

use super::expect::{Expect, analyze};
use super::sample::{Folder, Sample, work};
use crate::support::{
    Cluster, MAJORS, Postgres, Run, Stats, Wal, as_server_user, cannot_run, isolated, need, newest,
    wait_until, waltax,
};

/// Debian builds pgBackRest and Barman for its own PostgreSQL.
fn debian_cluster(program: &str) -> Cluster {
    need(program);
    let mut bins =
        MAJORS.iter().map(|major| PathBuf::from(format!("/usr/lib/postgresql/{major}/bin")));
    let bin = bins.find(|bin| bin.join("postgres").exists());
    let bin = bin.unwrap_or_else(|| cannot_run("Debian's PostgreSQL"));
    Cluster::builder(Postgres::at(bin)).segment_mb(1).create()
}

fn start_archiving(db: &Cluster, command: &str) {
    db.configure("archive_mode", "on");
    db.configure("archive_command", command);
    db.start_server();
}

/// Works, and gives all that the server has archived by then.
fn archived_work(db: &Cluster) -> Sample {
    let sample = Sample::of(&db.capture(|| work(db, 2)));
    let is_done =
        format!("select last_archived_wal >= '{}' from pg_stat_archiver", sample.last().name);
    wait_until("the segments are archived", || db.sql(&is_done) == "t");
    sample
}

fn window(sample: &Sample) -> [&str; 4] {
    ["--from", &sample.segments[0].name, "--to", &sample.last().name]
}

#[test]
fn pgbackrest_plain_and_encrypted() {
    let db = debian_cluster("pgbackrest");
    let dir = db.dir().display();
    let settings = format!(
        "[global]\nrepo1-path={dir}/open\nrepo2-path={dir}/secret\n\
         repo2-cipher-type=aes-256-cbc\nrepo2-cipher-pass=hunter2\ncompress-type=zst\n\
         lock-path={dir}/lock\nlog-level-file=off\n\
         [shop]\npg1-path={dir}/data\npg1-socket-path={dir}\npg1-user=postgres\n"
    );
    let config = db.write_file("pgbackrest.conf", settings);
    let pgbackrest = format!("pgbackrest --config={} --stanza=shop", config.display());
    start_archiving(&db, &format!("{pgbackrest} archive-push %p"));
    as_server_user(isolated("sh")).arg("-c").arg(format!("{pgbackrest} stanza-create")).ok();
    let sample = archived_work(&db);
    db.crash();

    let version = format!("open/archive/shop/{}-1", db.postgres.major);
    for path in ["open", "open/archive/shop", &version] {
        analyze(db.dir().join(path)).args(window(&sample)).expect_complete(&sample.stats());
    }
    analyze(db.dir().join("secret")).expect_refusal(&["encrypted", "--restore-command"]);
    let restore = format!("{pgbackrest} --repo=2 archive-get %f %p");
    waltax(["analyze", "--restore-command", &restore])
        .args(&window(&sample)[..2])
        .expect_complete(&sample.stats());
}

/// A pg_receivewal that is stopped on drop.
struct Receiver(Child);

impl Receiver {
    /// Returns once it streams, from the start of the current segment.
    fn start(db: &Cluster, mut command: Command) -> Receiver {
        let count =
            || db.number("select count(*) from pg_stat_replication where state = 'streaming'");
        let before = count();
        let receiver = Receiver(command.stdout(Stdio::null()).spawn().unwrap());
        wait_until("pg_receivewal streams", || count() > before);
        receiver
    }

    fn into(db: &Cluster, folder: &std::path::Path, compression: &str) -> Receiver {
        let mut command = db.client("pg_receivewal");
        command.args(["--synchronous", "--no-loop", "--compress", compression, "-D"]).arg(folder);
        command.stderr(Stdio::null());
        Receiver::start(db, command)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Shuts down, which waits for the receivers, and counts from `start` to the very end.
fn stop_and_count(db: &Cluster, start: Lsn) -> Stats {
    db.stop();
    let wal = Wal::at(db.postgres.clone(), db.wal_dir());
    let control = db.postgres.command("pg_controldata").arg(db.data_dir()).ok();
    let line = control.lines().find(|line| line.starts_with("Latest checkpoint location")).unwrap();
    let checkpoint: Lsn = line.split_once(':').unwrap().1.parse().unwrap();
    // Past the shutdown checkpoint, pg_waldump fails after it has printed its table.
    let mut dump = wal.waldump_range(Some(&(start..checkpoint + 4096)));
    Stats::parse(&dump.arg("--stats=record").feed("").stdout)
}

#[test]
fn barman_with_its_streaming_folder() {
    let db = debian_cluster("barman");
    let home = Folder::new();
    let (dir, user) = (home.path().display(), home.shell("id -un"));
    let settings = format!(
        "[barman]\nbarman_user = {user}\nbarman_home = {dir}/home\nlog_file = {dir}/log\n\
         compression = gzip\n\
         [shop]\ndescription = shop\nconninfo = host={} user=postgres dbname=postgres\n\
         backup_method = postgres\nstreaming_archiver = on\nslot_name = barman\npath_prefix = {}\n",
        db.dir().display(),
        db.postgres.bin.display()
    );
    home.write("barman.conf", settings);
    home.shell("mkdir -p home/shop/streaming");
    db.start_server();
    let _receiver = Receiver::into(&db, &home.join("home/shop/streaming"), "none");
    let start = db.lsn();
    work(&db, 2);
    let stats = stop_and_count(&db, start);
    isolated("barman").arg("-c").arg(home.join("barman.conf")).args(["archive-wal", "shop"]).ok();

    let first = home.shell("ls home/shop/wals/0*/* | head -1");
    assert_eq!(fs::read(home.join(&first)).unwrap()[..2], [0x1F, 0x8B], "gzip, with no suffix");
    assert!(home.shell("ls home/shop/streaming").ends_with(".partial"));
    for path in ["home", "home/shop"] {
        analyze(home.join(path)).arg(format!("--from={start}")).expect_complete(&stats);
    }
}

#[test]
fn pg_receivewal_running_and_stopped() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    let methods = ["none", "gzip", "lz4"];
    let folders = methods.map(|_| Folder::new());
    let mut receivers = [0, 1, 2].map(|at| Receiver::into(&db, folders[at].path(), methods[at]));
    let start = db.lsn();
    work(&db, 2);
    let end = db.lsn();
    let flushed = format!("select count(*) from pg_stat_replication where flush_lsn >= '{end}'");
    wait_until("all is flushed", || db.number(&flushed) == 3);

    let so_far = Wal::at(newest(), db.wal_dir()).stats_between(start..end);
    for folder in &folders {
        assert!(folder.shell("ls").ends_with(".partial"));
        analyze(folder.path())
            .args([format!("--from={start}"), format!("--to={end}")])
            .expect_complete(&so_far);
    }
    let stats = stop_and_count(&db, start);
    for (folder, receiver) in folders.iter().zip(&mut receivers) {
        receiver.0.wait().unwrap();
        analyze(folder.path()).arg(format!("--from={start}")).expect_complete(&stats);
    }
}

#[test]
fn pg_basebackup_as_tar() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    for (options, tar) in [
        ("--wal-method=stream", "pg_wal.tar"),
        ("--wal-method=stream --compress=gzip:1", "pg_wal.tar.gz"),
        ("--wal-method=fetch", "base.tar"),
    ] {
        let (backup, clean) = (Folder::new(), Folder::new());
        db.client("pg_basebackup")
            .args(["--format=tar", "--checkpoint=fast", "--no-sync"])
            .args(options.split(' '))
            .arg("--pgdata")
            .arg(backup.path())
            .ok();
        let names = backup.shell(&format!("tar tf {tar} | grep -Eo '[0-9A-F]{{24}}$'"));
        for name in names.lines() {
            fs::copy(db.wal_dir().join(name), clean.join(name)).unwrap();
        }
        let stats = Wal::at(newest(), clean.path()).stats();
        analyze(backup.path()).expect_complete(&stats);
        analyze(backup.join(tar)).expect_complete(&stats);
    }
}
