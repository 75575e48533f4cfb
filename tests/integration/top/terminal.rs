//! The real binary, in a tmux server of its own.

use std::fs;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::support::{Cluster, Run, Wal, Waltax, isolated, newest, wait_until, waltax};

/// Notes the terminal's modes around the run, and then keeps the pane open.
const WRAPPER: &str = r#"stty -g >before; sh -c 'echo $$ >pid; exec "$@"' - "$@"; code=$?
stty -g >after; echo "exit $code"; read -r _"#;

struct Tmux(TempDir);

impl Tmux {
    fn run(top: Waltax) -> Tmux {
        let tmux = Tmux(tempfile::tempdir().unwrap());
        let variables = top.0.get_envs().filter_map(|(name, value)| Some((name, value?)));
        tmux.command(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", WRAPPER, "-"])
            .arg(top.0.get_program())
            .args(top.0.get_args())
            .envs(variables)
            .ok();
        tmux
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = isolated("tmux");
        command.current_dir(&self.0).env_remove("TMUX").args(["-u", "-f", "/dev/null", "-S"]);
        command.arg(self.0.path().join("socket")).args(args);
        command
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn press(&self, keys: &[&str]) {
        self.command(&["send-keys"]).args(keys).ok();
    }

    fn wait_for(&self, text: &str) {
        wait_until(&format!("the screen shows {text:?}"), || {
            let screen = self.command(&["capture-pane", "-p"]).ok();
            assert!(screen.contains(text) || !screen.contains("exit "), "{screen}");
            screen.contains(text)
        });
    }

    fn assert_restored(&self, code: u8) {
        self.wait_for(&format!("exit {code}"));
        assert_eq!(self.note("after"), self.note("before"));
        let modes = self.command(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]).ok();
        assert_eq!(modes, "0 1");
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.command(&["kill-server"]).feed("");
    }
}

#[test]
fn it_follows_a_server_through_a_resize_and_a_restart() {
    let db = Cluster::builder(newest()).set("autovacuum", "off").start();
    db.pgbench("-i -s 1 -I dtGp");
    db.sql("checkpoint");
    let tmux = Tmux::run(waltax(["top"]).on(&db));
    tmux.wait_for("following");
    db.pgbench("--no-vacuum -t 200");
    tmux.wait_for(" 200 commits in ");
    tmux.wait_for("public.pgbench_accounts");

    tmux.command(&["resize-window", "-x", "40", "-y", "10"]).ok();
    tmux.wait_for("too small");
    tmux.command(&["resize-window", "-x", "130", "-y", "40"]).ok();
    db.stop();
    tmux.wait_for("WAITING");
    db.start_server();
    db.sql("create table \"<b>|\x1b[2J\" as select 1 as n");
    tmux.wait_for(" 201 commits in ");
    tmux.press(&["/", "<b>", "Enter"]);
    tmux.wait_for(r#"public."<b>|\u{1b}[2J""#);
    tmux.press(&["Enter", "Enter", "Enter"]);
    tmux.wait_for(r#"[2J" blk 0"#);
    tmux.press(&["q"]);
    tmux.assert_restored(0);
}

#[test]
fn a_signal_or_ctrl_c_restores_the_terminal() {
    let sample = Wal::fixture_dir(18);
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGHUP)] {
        let tmux = Tmux::run(waltax(["top"]).arg(&sample));
        tmux.wait_for("q quit");
        match signal {
            None => tmux.press(&["C-c"]),
            _ => kill(Pid::from_raw(tmux.note("pid").trim().parse().unwrap()), signal).unwrap(),
        }
        tmux.assert_restored(0);
    }
}

#[test]
fn incomplete_input_is_shown_and_sets_the_exit_status() {
    let wal = Wal::fixture(18);
    fs::remove_file(&wal.segments()[2]).unwrap();
    let tmux = Tmux::run(waltax(["top"]).args(wal.args()));
    tmux.wait_for("INCOMPLETE");
    tmux.press(&["q"]);
    tmux.assert_restored(3);
}

#[test]
fn without_a_terminal_it_names_the_view_to_use() {
    let outcome = waltax(["top", "--demo"]).env("TERM", "xterm").run();
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""));
    assert!(outcome.stderr.contains("waltax analyze"), "{}", outcome.stderr);
}
