//! WAL in files: folders, backup repositories, tar files, S3 and restore commands.
//!
//! Every store yields a [`Listing`] of named files. From it come one cluster, one path through
//! its timelines, and one copy of each segment. Only a few files are opened on the way.

mod cluster;
mod codec;
mod copies;
mod folder;
mod head;
pub mod history;
mod listing;
mod name;
mod restore;
mod s3;
mod stored;
mod tarball;
mod timeline;

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::{Content, Wal};
use crate::wal::SegmentName;
use listing::Listing;

/// What to take from an archive. The default is the newest timeline of its only cluster.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub timeline: Option<u32>,
    /// A system identifier, or part of the path to one cluster's files.
    pub cluster: Option<String>,
    /// A shell command that copies the archived file `%f` to the path `%p`.
    pub restore_command: Option<String>,
    /// Where a restore command starts, as it cannot list.
    pub from: Option<SegmentName>,
    /// Whether S3 credentials may come from the instance metadata service.
    pub instance_credentials: bool,
}

/// Finds the WAL under `paths`, which may be `s3://` URLs, or behind the restore command.
pub fn open(paths: &[PathBuf], options: &Options) -> anyhow::Result<Wal> {
    let mut listing = Listing::default();
    if let Some(command) = &options.restore_command {
        restore::list(command, options.from, options.timeline, &mut listing)?;
        return assemble("the restore command".to_owned(), listing, options);
    }
    for path in paths {
        match path.to_str().and_then(|text| text.split_once("://")) {
            Some(("s3" | "S3", location)) => {
                s3::list(location, options.instance_credentials, &mut listing)?
            }
            Some((scheme, _)) if !path.exists() => bail!(
                "{scheme}:// URLs are not read; give a server with -d, \
                 and any store but S3 with --restore-command"
            ),
            _ => folder::list(path, &mut listing)?,
        }
    }
    assemble(describe(paths), listing, options)
}

/// Unpacks a compressed tar of segments in memory.
pub fn from_packed_tar(origin: &str, bytes: &[u8]) -> anyhow::Result<Wal> {
    let mut listing = Listing::default();
    tarball::list_in_memory(origin, bytes, &mut listing)?;
    assemble(origin.to_owned(), listing, &Options::default())
}

fn describe(paths: &[PathBuf]) -> String {
    match paths {
        [] => "no path".to_owned(),
        [only] => only.display().to_string(),
        [first, second] => format!("{} and {}", first.display(), second.display()),
        [first, others @ ..] => format!("{} and {} more paths", first.display(), others.len()),
    }
}

fn assemble(origin: String, mut listing: Listing, options: &Options) -> anyhow::Result<Wal> {
    if listing.segments.is_empty() {
        return Err(listing.explain_emptiness(&origin));
    }
    let (lost, mut notes) = (listing.lost.take(), Vec::from_iter(listing.note_on_rejected()));
    let cluster = cluster::choose(listing, options.cluster.as_deref())?;
    let layout = cluster.layout;
    let files = timeline::follow(cluster, options.timeline, &mut notes)?;
    let mut segments = copies::one_of_each(files, layout);
    ensure!(!segments.is_empty(), "{origin} holds no WAL on that timeline; try another --timeline");
    if let Some((lost, last)) = lost.zip(segments.last()) {
        segments.push(lost.after(last, layout));
    }
    // A failing command looks like the end of its archive. Its own words may hold a password, and stay out.
    if let Some(last) = segments.last().filter(|_| options.restore_command.is_some()) {
        notes.push(format!(
            "The archive is taken to end with {}, as the restore command gave no later segment.",
            last.file
        ));
    }
    Ok(Wal { layout, origin, notes, content: Content::Segments(segments) })
}
