//! Standard output, or a file that appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use signal_hook::consts::SIGINT;

use super::live::Interrupt;

const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// The file that `-o` names, where `-` is standard output.
pub fn file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."))
}

/// For views to ask before they start their work, so that a mistake costs no live window.
pub fn ensure_writable(path: Option<&Path>) -> Result<()> {
    let Some(path) = file(path) else { return Ok(()) };
    let (shown, folder) = (path.display(), folder_of(path));
    ensure!(!path.is_dir(), "cannot write {shown}: it is a folder; name a file");
    ensure!(
        folder.is_dir(),
        "cannot write into {}: there is no such folder; create it first",
        folder.display()
    );
    if is_stream(path) { Ok(()) } else { Draft::open(path).map(drop) }
}

/// Runs `write` on standard output or on a file that takes its name only once it is whole.
///
/// A closed pipe is no error, so the caller's exit status stands.
pub fn deliver(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let buffered = |out: &mut (dyn Write + Send)| {
        let mut out = BufWriter::new(out);
        write(&mut out).and_then(|()| Ok(out.flush()?))
    };
    let result = match file(path) {
        None => buffered(&mut io::stdout()),
        Some(path) if is_stream(path) => {
            buffered(&mut File::create(path).with_context(|| cannot_write(path))?)
        }
        Some(path) => Draft::open(path)?.fill(buffered),
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    result.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// A device or a pipe cannot be replaced, only written to.
fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A hidden file beside the one that it is to replace.
struct Draft {
    file: tempfile::NamedTempFile,
    target: PathBuf,
}

impl Draft {
    /// A link stays a link, and a file keeps its permissions.
    fn open(path: &Path) -> Result<Draft> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let file = tempfile::Builder::new()
            .prefix(".waltax")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(&target))
            .with_context(|| cannot_write(path))?;
        if let Ok(existing) = fs::metadata(path) {
            let kept = file.as_file().set_permissions(existing.permissions());
            kept.with_context(|| cannot_write(path))?;
        }
        Ok(Draft { file, target })
    }

    /// Ctrl-C still ends the process at once, but takes the draft along: it may hold gigabytes.
    fn fill(self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let (interrupt, draft) = (Interrupt::catch()?, self.file.path());
        let is_interrupted = interrupt.flag();
        std::thread::scope(|scope| {
            let (_writing, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(SIGNAL_CHECK) == Err(RecvTimeoutError::Timeout) {
                    if is_interrupted.load(Ordering::Relaxed) {
                        let _ = fs::remove_file(draft);
                        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
                    }
                }
            });
            write(&mut self.file.as_file())
        })
        .with_context(|| format!("{} was not written", self.target.display()))?;
        self.file.persist(&self.target).with_context(|| cannot_write(&self.target))?;
        Ok(())
    }
}
