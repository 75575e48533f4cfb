//! Runs a restore command, and keeps what it fetched while finding the way.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use tempfile::TempDir;

use crate::source::archive::stored::Slice;
use crate::source::lock;
use crate::wal::SegmentName;

/// Enough for every segment that the search for the end of a large archive fetches.
const KEPT_FILES: usize = 48;
const KEPT_BYTES: u64 = 1 << 30;
const SHOWN_ERROR_BYTES: u64 = 1000;

/// The command's text never reaches a message, as it may hold a password.
pub struct RestoreCommand {
    template: String,
    first: SegmentName,
    scratch: PathBuf,
    /// Open files that have no name any more.
    kept: Mutex<Vec<(String, Slice)>>,
}

impl RestoreCommand {
    pub fn new(template: &str, first: SegmentName) -> anyhow::Result<RestoreCommand> {
        ensure!(
            template.contains("%f") && template.contains("%p"),
            "--restore-command needs %f and %p, as in 'cp /archive/%f %p'"
        );
        // `%p` may stand inside or outside quotes, and only a path that needs none suits both.
        let needs_no_quotes = |path: &PathBuf| {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
            path.is_absolute() && path.as_os_str().as_encoded_bytes().iter().all(is_plain)
        };
        let scratch = Some(std::env::temp_dir()).filter(needs_no_quotes).unwrap_or("/tmp".into());
        Ok(RestoreCommand { template: template.to_owned(), first, scratch, kept: Mutex::default() })
    }

    pub fn has(&self, name: &str) -> io::Result<bool> {
        match self.fetch(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub fn fetch(&self, name: &str) -> io::Result<Slice> {
        if let Some((_, file)) = lock(&self.kept).iter().find(|(kept, _)| kept == name) {
            return Ok(file.clone());
        }
        let file = self.run(name)?;
        let mut kept = lock(&self.kept);
        kept.push((name.to_owned(), file.clone()));
        // The scan moves forward, so of the others the lowest name is needed least.
        while kept.len() > KEPT_FILES || kept.iter().map(|it| it.1.len).sum::<u64>() > KEPT_BYTES {
            let lowest = (0..kept.len() - 1).min_by_key(|&at| &kept[at].0);
            kept.remove(lowest.unwrap_or(0));
        }
        Ok(file)
    }

    fn run(&self, name: &str) -> io::Result<Slice> {
        // Here a missing folder or shell must not read as a missing segment.
        let cannot_run =
            |error| io::Error::other(format!("cannot run the restore command: {error}"));
        let folder = TempDir::with_prefix_in("waltax-", &self.scratch).map_err(cannot_run)?;
        let target = folder.path().join(name);
        // A pipe would stay open as long as any prefetching child of the command.
        let errors = tempfile::tempfile_in(&self.scratch).map_err(cannot_run)?;
        let status = Command::new("/bin/sh")
            .arg("-c")
            .arg(self.expand(name, &target))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            .status()
            .map_err(cannot_run)?;
        if status.success() {
            let no_file = "the restore command succeeded but wrote nothing to %p";
            return whole(File::open(target).map_err(|it| io::Error::new(it.kind(), no_file))?);
        }
        // PostgreSQL's rule: a signal or a shell's own error is a failure, any other code a miss.
        let is_miss = status.code().is_some_and(|code| code <= 125);
        let errors = whole(errors)?;
        let mut said = Vec::new();
        errors.skip(errors.len.saturating_sub(SHOWN_ERROR_BYTES)).read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said);
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        Err(io::Error::new(
            if is_miss { ErrorKind::NotFound } else { ErrorKind::Other },
            format!("the restore command failed ({status}) {said}").trim_end(),
        ))
    }

    fn expand(&self, name: &str, target: &Path) -> String {
        let expand = |text: &str| {
            text.replace("%f", name)
                .replace("%r", &self.first.to_string())
                .replace("%p", &target.to_string_lossy())
        };
        self.template.split("%%").map(expand).collect::<Vec<_>>().join("%")
    }
}

fn whole(file: File) -> io::Result<Slice> {
    Ok(Slice { len: file.metadata()?.len(), start: 0, file: Arc::new(file) })
}
