//! The arguments that name WAL in files.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueHint};

use crate::source::Wal;
use crate::source::archive::{self, Options};
use crate::wal::SegmentName;

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "WAL in files")]
#[command(group(ArgGroup::new("files").args(["paths", "restore_command"])))]
pub struct ArchiveArgs {
    /// Segments, folders, a data directory, a backup repository, a tar file or s3://BUCKET/PREFIX
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,

    /// Fetch each file with this shell command, as PostgreSQL would; needs --from SEGMENT
    #[arg(long, value_name = "'CMD %f %p'", conflicts_with = "cluster")]
    pub restore_command: Option<String>,

    /// Follow the history to this timeline [default: the newest]
    #[arg(long, value_name = "N", requires = "files", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeline: Option<u32>,

    /// Where there are several clusters: one's system identifier, stanza or folder
    #[arg(long, value_name = "NAME", requires = "files")]
    pub cluster: Option<String>,

    /// Let S3 credentials come from the machine's instance metadata service
    #[arg(long)]
    pub instance_credentials: bool,
}

impl ArchiveArgs {
    pub fn is_given(&self) -> bool {
        !self.paths.is_empty() || self.restore_command.is_some()
    }

    /// `from` is the window's start, if that was given as a segment name.
    pub fn open(&self, from: Option<SegmentName>) -> anyhow::Result<Wal> {
        archive::open(&self.paths, &self.options(from))
    }

    pub fn options(&self, from: Option<SegmentName>) -> Options {
        Options {
            timeline: self.timeline,
            cluster: self.cluster.clone(),
            restore_command: self.restore_command.clone(),
            from,
            instance_credentials: self.instance_credentials,
        }
    }
}
