//! Programs that a test needs and this machine lacks.

use std::ffi::OsStr;
use std::path::Path;

/// Ends the test as a failure, which tests/lenient reports as not run.
#[track_caller]
pub fn cannot_run(need: &str) -> ! {
    let thread = std::thread::current();
    if let Some((folder, test)) = std::env::var_os("WALTAX_NOT_RUN").zip(thread.name()) {
        std::fs::write(Path::new(&folder).join(test), need).unwrap();
        // Unlike a panic, this prints nothing.
        std::panic::resume_unwind(Box::new(()));
    }
    panic!("this test needs {need}, which tests/run installs");
}

/// `program` is a path, or a name to look for on `PATH`.
#[track_caller]
pub fn need(program: impl AsRef<OsStr>) {
    let (program, folders) = (Path::new(&program), std::env::var_os("PATH").unwrap());
    if !std::env::split_paths(&folders).any(|folder| folder.join(program).exists()) {
        cannot_run(&program.file_name().unwrap().to_string_lossy());
    }
}
