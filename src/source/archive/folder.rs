//! Lists what a local path holds.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use walkdir::{DirEntry, WalkDir};

use super::codec::Packed;
use super::listing::Listing;
use super::name::{self, Role};
use super::stored::OnDisk;
use super::{head, tarball};

pub fn list(path: &Path, listing: &mut Listing) -> anyhow::Result<()> {
    let metadata = fs::metadata(path).map_err(|error| cannot_read(path, &error))?;
    if metadata.is_dir() {
        return list_folder(path, listing);
    }
    let shown = path.display().to_string();
    ensure!(metadata.is_file(), "{shown} is a pipe or a device; save the WAL to a file first");
    let stored = || OnDisk(path.to_owned());
    if let Some(role) = name::role(&shown) {
        listing.add(role, shown, stored());
        return Ok(());
    }
    let content = Packed::new(shown.clone(), false, stored());
    if name::is_tar(&shown) || tarball::is_tar(&content) {
        return tarball::list(&content, Some(path), listing);
    }
    // A renamed segment still says where it belongs. Other files may have come in with a `*`.
    match head::layout_and_name(&content) {
        Ok((_, name)) => listing.add(Role::Segment { name, partial: false }, shown, stored()),
        Err(fault) => listing.rejected.push((shown, fault)),
    }
    Ok(())
}

fn list_folder(root: &Path, listing: &mut Listing) -> anyhow::Result<()> {
    let segments_before = listing.segments.len();
    let mut tars = Vec::new();
    let mut visit = |path: PathBuf| {
        let shown = path.to_string_lossy().into_owned();
        if let Some(role) = name::role(&shown) {
            listing.add(role, shown, OnDisk(path));
        } else if name::is_tar(&shown) {
            tars.push((shown, path));
        }
    };
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(|it| !is_barren(it))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => visit(entry.into_path()),
            Ok(_) => {}
            Err(error) => match (error.path(), error.io_error()) {
                // A dangling link is listed, so that it is reported as a missing segment.
                (Some(path), Some(cause)) if cause.kind() == ErrorKind::NotFound => {
                    visit(path.to_owned());
                }
                (path, Some(cause)) => return Err(cannot_read(path.unwrap_or(root), cause)),
                // A link back to a folder above, whose files are listed anyway.
                (_, None) => {}
            },
        }
    }
    if listing.segments.len() == segments_before {
        for (shown, path) in tarball::worth_opening(tars) {
            let content = Packed::new(shown, false, OnDisk(path.clone()));
            tarball::list(&content, Some(&path), listing)?;
        }
    }
    Ok(())
}

fn is_barren(entry: &DirEntry) -> bool {
    let is_beside = |other: &str| entry.path().with_file_name(other).exists();
    entry.depth() > 0
        && entry.file_type().is_dir()
        && name::is_barren(&entry.file_name().to_string_lossy(), is_beside)
}

fn cannot_read(path: &Path, cause: &std::io::Error) -> anyhow::Error {
    let remedy = match cause.kind() {
        ErrorKind::PermissionDenied => "; run waltax as the user who owns it",
        _ => "",
    };
    anyhow!("cannot read {}: {cause}{remedy}", path.display())
}
