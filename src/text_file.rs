//! Text files that users keep, and may have edited.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::units;

/// The text of a file of at most `limit` bytes, without its byte-order mark.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe has no length, so what is read counts too.
    let fits = file.metadata()?.len() <= limit
        && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
    ensure!(fits, "it is larger than {}", units::size_setting(limit));
    let text = String::from_utf8(bytes).context("it must be UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
