//! Lists the members of a tar file, which may come in any order.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, ensure};
use tar::{Archive, Entries, Entry};

use super::codec::{self, Packed};
use super::listing::{Listing, Lost};
use super::name;
use super::stored::{InMemory, Slice};
use crate::source::SegmentBytes;
use crate::wal::Layout;

const BLOCK: usize = 512;
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_SEGMENT_SIZE: u64 = 1 << 30;

pub fn is_tar(content: &Packed) -> bool {
    let mut header = [0; BLOCK];
    content.open(0, BLOCK as u64).and_then(|mut it| it.read_exact(&mut header)).is_ok()
        && header[257..].starts_with(b"ustar")
}

/// Beside pg_basebackup's `pg_wal.tar`, the other tar files are large and hold no WAL.
pub fn worth_opening<T>(mut tars: Vec<(String, T)>) -> Vec<(String, T)> {
    let is_wal = |tar: &(String, T)| name::file_name(&tar.0).starts_with("pg_wal.");
    if tars.iter().any(is_wal) {
        tars.retain(is_wal);
    }
    tars.sort_by(|a, b| a.0.cmp(&b.0));
    tars
}

/// A plain tar on disk is read in place. Any other cannot be read out of order, and neither can a
/// sparse member, so those are copied to a temporary file that has no name and goes with the process.
pub fn list(tar: &Packed, on_disk: Option<&Path>, listing: &mut Listing) -> anyhow::Result<()> {
    let cannot_read = || format!("cannot read {}", tar.path);
    let no_room = || format!("cannot unpack {}; set TMPDIR to a folder with room", tar.path);
    let mut spill = listing.spill.take();
    let outcome = if let Some(path) = on_disk.filter(|_| tar.is_seekable()) {
        let file = Arc::new(File::open(path).with_context(cannot_read)?);
        list_members(&tar.path, &*file, Archive::entries_with_seek, listing, |member| {
            if member.header().entry_type().is_gnu_sparse() {
                return spill_member(member, &mut spill).with_context(no_room);
            }
            Ok(Slice { file: file.clone(), start: member.raw_file_position(), len: member.size() })
        })
    } else {
        let content = tar.open(0, u64::MAX).with_context(cannot_read)?;
        list_members(&tar.path, content, Archive::entries, listing, |member| {
            spill_member(member, &mut spill).with_context(no_room)
        })
    };
    listing.spill = spill;
    outcome
}

fn spill_member(member: &mut impl Read, spill: &mut Option<Arc<File>>) -> io::Result<Slice> {
    let file = match spill {
        Some(file) => file.clone(),
        None => spill.insert(Arc::new(tempfile::tempfile()?)).clone(),
    };
    let start = file.metadata()?.len();
    Ok(Slice { len: copy_member(member, &*file)?, file, start })
}

pub fn list_in_memory(origin: &str, packed: &[u8], listing: &mut Listing) -> anyhow::Result<()> {
    list_members(origin, codec::unpack(packed, origin)?, Archive::entries, listing, |member| {
        let mut bytes = Vec::new();
        copy_member(member, &mut bytes)?;
        Ok(InMemory(bytes))
    })
}

fn list_members<R: Read, S: SegmentBytes + 'static>(
    tar: &str,
    content: R,
    members: impl FnOnce(&mut Archive<Rationed<R>>) -> io::Result<Entries<'_, Rationed<R>>>,
    listing: &mut Listing,
    mut keep: impl FnMut(&mut Entry<'_, Rationed<R>>) -> anyhow::Result<S>,
) -> anyhow::Result<()> {
    let ration = Rc::new(Cell::new(MAX_HEADER_BYTES));
    let mut archive = Archive::new(Rationed { content, left: ration.clone() });
    let mut outcome = Ok(());
    for member in members(&mut archive)? {
        let Ok(mut member) = member.map_err(|error| outcome = Err(error)) else { break };
        ration.set(member.size().saturating_add(MAX_HEADER_BYTES));
        let path = format!("{tar}/{}", String::from_utf8_lossy(&member.path_bytes()));
        let kind = member.header().entry_type();
        if let Some(role) = name::role(&path).filter(|_| kind.is_file() || kind.is_gnu_sparse()) {
            // The library would give the member's map of holes as its content.
            ensure!(
                !is_pax_sparse(&mut member),
                "{tar} holds sparse files in pax format, which waltax does not read; \
                 unpack it with tar and name the folder"
            );
            listing.add(role, path, keep(&mut member)?);
        }
    }
    // Two empty blocks end a tar file. The library stops at the first, or where the input does.
    if let Err(error) = outcome.and_then(|()| archive.into_inner().read_exact(&mut [0; BLOCK])) {
        let reason = format!("the tar file is cut short or damaged ({error})");
        listing.lost = Some(Lost { file: tar.to_owned(), reason });
    }
    Ok(())
}

fn is_pax_sparse(member: &mut Entry<'_, impl Read>) -> bool {
    let mut fields = member.pax_extensions().ok().flatten().into_iter().flatten().flatten();
    fields.any(|field| field.key_bytes().starts_with(b"GNU.sparse."))
}

/// Ends after `left` bytes, as the library holds a member's name in memory however long it is.
struct Rationed<R> {
    content: R,
    left: Rc<Cell<u64>>,
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.by_ref().take(self.left.get()).read(buffer)?;
        self.left.update(|left| left - count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Rationed<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.content.seek(to)
    }
}

/// Copies what can be read, up to the size of a segment. Only a failure to write is an error:
/// the scan reports a member that came out short.
fn copy_member(member: &mut impl Read, mut spill: impl Write) -> io::Result<u64> {
    let mut buffer = Vec::new();
    let (mut copied, mut limit) = (0, MAX_SEGMENT_SIZE);
    while copied < limit {
        buffer.clear();
        let outcome = member.by_ref().take(1 << 20).read_to_end(&mut buffer);
        if let (0, Ok(layout)) = (copied, Layout::from_segment_start(&buffer)) {
            limit = layout.segment_size;
        }
        spill.write_all(&buffer)?;
        copied += buffer.len() as u64;
        if !matches!(outcome, Ok(1..)) {
            break;
        }
    }
    Ok(copied)
}
