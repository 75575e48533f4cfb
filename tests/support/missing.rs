//! Programs that a test needs and this machine lacks.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Where this test would tell tests/lenient what it lacks.
fn excuse() -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("WALTAX_NOT_RUN")?).join(std::thread::current().name()?))
}

/// Ends the test as a failure, which tests/lenient reports as not run.
#[track_caller]
pub fn cannot_run(need: &str) -> ! {
    let Some(file) = excuse() else { panic!("this test needs {need}, which tests/run installs") };
    std::fs::write(file, need).unwrap();
    // Unlike a panic, this prints nothing.
    std::panic::resume_unwind(Box::new(()))
}

/// Whether the test is ending in a real failure, whose files are worth keeping.
pub fn is_failing() -> bool {
    std::thread::panicking() && excuse().is_none_or(|file| !file.exists())
}

/// `program` is a path, or a name to look for on `PATH`.
#[track_caller]
pub fn need(program: impl AsRef<OsStr>) {
    let (program, folders) = (Path::new(&program), std::env::var_os("PATH").unwrap());
    if !std::env::split_paths(&folders).any(|folder| folder.join(program).exists()) {
        cannot_run(&program.file_name().unwrap().to_string_lossy());
    }
}
