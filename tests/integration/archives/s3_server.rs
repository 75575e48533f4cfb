//! A real S3 server on a loopback port: rclone, serving a folder whose subfolders are buckets.

use std::fs::{self, File};
use std::path::Path;
use std::process::Child;

use super::sample::Folder;
use crate::support::{Waltax, isolated, tools_dir, wait_until, waltax};

pub const SECRET: &str = "s3cr3t-for-tests";

/// What points a client at `endpoint`, and nowhere else.
pub fn variables(endpoint: &str) -> [(&'static str, &str); 5] {
    [
        ("AWS_ACCESS_KEY_ID", "tester"),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("NO_PROXY", "127.0.0.1"),
    ]
}

pub struct S3Server {
    pub endpoint: String,
    server: Child,
    _home: Folder,
}

impl S3Server {
    pub fn start(root: &Path) -> S3Server {
        S3Server::start_with(root, &[])
    }

    /// rclone runs in `root`, with `options` added.
    pub fn start_with(root: &Path, options: &[&str]) -> S3Server {
        let home = Folder::new();
        let server = isolated(tools_dir().join("rclone/bin/rclone"))
            .args(["serve", "s3", "--addr=127.0.0.1:0", "--dir-cache-time=0", "--config=/dev/null"])
            .arg(format!("--auth-key=tester,{SECRET}"))
            .args(options)
            .arg(root)
            .current_dir(root)
            .env("HOME", home.path())
            .stderr(File::create(home.join("log")).unwrap())
            .spawn()
            .unwrap();
        let log = home.join("log");
        let mut started = S3Server { endpoint: String::new(), server, _home: home };
        wait_until("the S3 server listens", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(started.server.try_wait().unwrap().is_none(), "rclone stopped: {log}");
            let url = log.split_once("server on [").and_then(|(_, rest)| rest.split_once("/]"));
            url.map(|(url, _)| started.endpoint = url.to_owned()).is_some()
        });
        started
    }

    pub fn analyze(&self, url: &str) -> Waltax {
        let mut command = waltax(["analyze", url]);
        command.0.envs(variables(&self.endpoint));
        command
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}
