//! The files that a store was found to hold.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use anyhow::anyhow;

use super::codec::Packed;
use super::head::Fault;
use super::name::Role;
use crate::source::{Segment, SegmentBytes};
use crate::wal::{Layout, SegmentName};

pub struct SegmentFile {
    pub name: SegmentName,
    pub content: Packed,
}

pub struct HistoryFile {
    pub timeline: u32,
    pub content: Packed,
}

#[derive(Default)]
pub struct Listing {
    pub segments: Vec<SegmentFile>,
    pub histories: Vec<HistoryFile>,
    pub lost: Option<Lost>,
    /// Holds the members of every tar file that could not be read in place.
    pub spill: Option<Arc<File>>,
    /// The files that were named outright and are not WAL.
    pub rejected: Vec<(String, Fault)>,
}

impl Listing {
    pub fn add(&mut self, role: Role, path: String, stored: impl SegmentBytes + 'static) {
        match role {
            Role::Segment { name, partial } => {
                self.segments
                    .push(SegmentFile { name, content: Packed::new(path, partial, stored) });
            }
            Role::History { timeline } => {
                let content = Packed::new(path, false, stored);
                self.histories.push(HistoryFile { timeline, content });
            }
        }
    }

    pub fn note_on_rejected(&self) -> Option<String> {
        Some(match &self.rejected[..] {
            [] => return None,
            [(path, _)] => format!("Left out {path}, which is not WAL."),
            [(path, _), others @ ..] => {
                format!("Left out {path} and {} more, which are not WAL.", others.len())
            }
        })
    }

    pub fn explain_emptiness(self, origin: &str) -> anyhow::Error {
        let lost = self.lost.map(|lost| anyhow!("cannot read {}: {}", lost.file, lost.reason));
        lost.or(self.rejected.first().map(|(path, fault)| fault.refusal(path))).unwrap_or_else(|| {
            anyhow!(
                "no WAL segments in {origin}; give a folder, data directory, backup repository or \
                 tar file that holds files named like 000000010000000000000001"
            )
        })
    }
}

/// The rest of a tar file that broke off. Nobody knows which segments it held.
pub struct Lost {
    pub file: String,
    pub reason: String,
}

impl Lost {
    /// An unreadable segment that stands for them, so that the report is marked incomplete.
    pub fn after(self, last: &Segment, layout: Layout) -> Segment {
        Segment {
            start: last.start + layout.segment_size,
            timeline: last.timeline,
            file: self.file.clone(),
            partial: false,
            bytes: Box::new(self),
        }
    }
}

impl SegmentBytes for Lost {
    fn is_seekable(&self) -> bool {
        false
    }

    fn open(&self, _offset: u64, _len: u64) -> io::Result<Box<dyn Read + '_>> {
        Err(io::Error::other(self.reason.clone()))
    }
}
