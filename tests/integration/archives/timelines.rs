//! Two standbys of one primary are promoted in turn, and all three servers write on.

use std::fs;
use std::sync::LazyLock;

use waltax::wal::Lsn;

use super::expect::{Expect, Problem, analyze};
use super::sample::{Folder, Sample, piped, stats_of, work};
use crate::support::{Cluster, Stats, Wal, newest, waltax};

struct Branch {
    wal: Sample,
    history: String,
    forks: Lsn,
}

struct Tree {
    trunk: Sample,
    /// Timelines 2 and 3, which both fork from 1.
    branches: [Branch; 2],
}

static TREE: LazyLock<Tree> = LazyLock::new(|| {
    let primary =
        Cluster::builder(newest()).segment_mb(1).set("recovery_target_timeline", "current").start();
    let standbys = [primary.standby(), primary.standby()];
    let start = primary.lsn();
    let second = promote(&primary, &standbys[0], 2);
    // As it would from a shared archive, this one learns that number 2 is taken.
    standbys[1].write_file("pg_wal/00000002.history", &second.history);
    let third = promote(&primary, &standbys[1], 3);
    work(&primary, 4);
    Tree { trunk: Sample::of(&primary.wal_since(start)), branches: [second, third] }
});

fn promote(primary: &Cluster, standby: &Cluster, timeline: u32) -> Branch {
    work(primary, 2);
    standby.catch_up(primary);
    standby.promote();
    let history = standby.wal_dir().join(format!("{timeline:08X}.history"));
    let history = fs::read_to_string(history).unwrap();
    let forks = history.split('\t').nth(1).unwrap().parse().unwrap();
    standby.sql("create table promoted as select repeat('p', 900) from generate_series(1, 1200)");
    let wal: Wal = standby.wal_since(forks);
    Branch { wal: Sample::of(&wal), history, forks }
}

impl Tree {
    fn archive(&self) -> Folder {
        let folder = self.trunk.folder();
        for (branch, timeline) in self.branches.iter().zip(2..) {
            folder.write(&format!("{timeline:08X}.history"), &branch.history);
            branch.wal.segments.iter().for_each(|it| folder.write(&it.name, &it.bytes));
        }
        folder
    }

    fn stats_to(&self, timeline: usize) -> Stats {
        let Branch { wal, forks, .. } = &self.branches[timeline - 2];
        stats_of(self.trunk.within(Lsn(0)..*forks).chain(wal.within(*forks..Lsn::MAX)))
    }
}

#[test]
fn the_newest_timeline_is_followed_and_the_rest_is_named() {
    let folder = TREE.archive();
    analyze(folder.path()).expect_complete(&TREE.stats_to(3));
    let text = analyze(folder.path()).text().split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in ["timelines 1, 3", &TREE.trunk.last().name, "--timeline 1", "--timeline 2"] {
        assert!(text.contains(phrase), "no {phrase} in {text}");
    }
}

#[test]
fn another_timeline_on_request() {
    let folder = TREE.archive();
    analyze(folder.path()).arg("--timeline=1").expect_complete(&TREE.trunk.stats());
    analyze(folder.path()).arg("--timeline=2").expect_complete(&TREE.stats_to(2));
    analyze(folder.path()).arg("--timeline=4").expect_refusal(&["timeline 4", "1, 2, 3"]);
}

#[test]
fn a_promotion_whose_wal_has_not_arrived_is_mentioned() {
    let folder = TREE.trunk.folder();
    folder.write("00000002.history", &TREE.branches[0].history);
    let report = analyze(folder.path()).expect_complete(&TREE.trunk.stats());
    assert!(report["coverage"]["notes"].to_string().contains("Timeline 2 has a history file"));
}

#[test]
fn without_a_sound_history_the_pages_show_the_fork() {
    let folder = TREE.archive();
    folder.write("00000003.history", "\u{1}garbage");
    analyze(folder.path()).expect_complete(&TREE.stats_to(3));
    folder.shell("rm *.history");
    analyze(folder.path()).expect_complete(&TREE.stats_to(3));
    analyze(folder.path()).arg("--timeline=2").expect_complete(&TREE.stats_to(2));
}

/// Only the history, here compressed and a level up as in Barman, shows that the old timeline's
/// segment must not stand in for the missing one.
#[test]
fn a_missing_fork_segment_is_a_gap() {
    let (folder, branch) = (TREE.archive(), &TREE.branches[1]);
    let fork = &branch.wal.segments[0];
    folder.remove(&fork.name);
    folder.shell("rm *.history; for f in 0*; do d=wals/${f%????????}; mkdir -p $d; mv $f $d; done");
    folder.write("wals/00000003.history", piped("bzip2", branch.history.as_bytes()));
    let before = TREE.trunk.within(Lsn(0)..fork.span.start);
    let stats = stats_of(before.chain(branch.wal.within(fork.span.end..Lsn::MAX)));
    let gap = Problem { kind: "missing_segment", file: &fork.name[8..], span: fork.span.clone() };
    analyze(folder.path()).expect_incomplete(&stats, &[gap]);
}

#[test]
fn a_restore_command_follows_the_history_too() {
    let folder = TREE.archive();
    let restore = |from: &str| {
        let command = format!("cp {}/%f %p", folder.path().display());
        waltax(["analyze", "--restore-command", &command, "--from", from])
    };
    let (first, abandoned) =
        (&TREE.trunk.segments[0], TREE.trunk.segments.iter().rev().nth(1).unwrap());
    restore(&first.name).expect_complete(&TREE.stats_to(3));
    restore(&first.name).arg("--timeline=2").expect_complete(&TREE.stats_to(2));
    restore(&first.name).arg("--timeline=1").expect_complete(&TREE.trunk.stats());
    restore(&abandoned.name)
        .expect_complete(&TREE.trunk.stats_within(abandoned.span.start..Lsn::MAX));
    restore(&abandoned.name).arg("--timeline=3").expect_refusal(&["timeline 3", "--from"]);
}
