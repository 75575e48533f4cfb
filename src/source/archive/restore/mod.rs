//! WAL that only a restore command can reach. It cannot list, so the extent is found by asking.

mod command;

use std::io::{self, Read};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};

use super::codec::Packed;
use super::head;
use super::history::{self, Branch};
use super::listing::{Listing, SegmentFile};
use super::name::Role;
use crate::source::SegmentBytes;
use crate::wal::{Layout, Lsn, SegmentName};
use command::RestoreCommand;

/// How many segments may be missing in a row before that is taken for the end of the archive.
const LONGEST_HOLE: u64 = 3;
/// A command that has every name it is asked for would otherwise never reach an end.
const MAX_SEGMENTS: u64 = 1 << 22;
const MAX_PROMOTIONS: u32 = 1000;

pub fn list(
    template: &str,
    from: Option<SegmentName>,
    timeline: Option<u32>,
    listing: &mut Listing,
) -> anyhow::Result<()> {
    let from = from.context(
        "a restore command cannot list its archive; name a segment to start from, as in \
         --from 000000010000000000000001. Any earlier one will do beside --last",
    )?;
    let command = Arc::new(RestoreCommand::new(template, from)?);
    let (layout, start) = first_segment(&command, from)?;
    let branches = ancestry(&command, from.timeline, start, timeline, listing)?;
    let name_at = |index: u64| {
        let start = start + index * layout.segment_size;
        let timeline = history::timeline_of_segment(&branches, start + layout.segment_size);
        layout.segment_name(timeline.unwrap_or(from.timeline), start)
    };
    let count = count_segments(|index| command.has(&name_at(index).to_string()))?;
    for index in 0..count {
        let name = name_at(index);
        let file = Restored { command: command.clone(), name: name.to_string() };
        listing.add(Role::Segment { name, partial: false }, name.to_string(), file);
    }
    Ok(())
}

fn first_segment(
    command: &Arc<RestoreCommand>,
    name: SegmentName,
) -> anyhow::Result<(Layout, Lsn)> {
    let shown = name.to_string();
    command.fetch(&shown).map_err(|error| anyhow!("cannot fetch {shown}: {error}"))?;
    let restored = Restored { command: command.clone(), name: shown.clone() };
    let file = SegmentFile { name, content: Packed::new(shown.clone(), false, restored) };
    let layout = match head::layout_and_name(&file.content) {
        Ok((layout, _)) => layout,
        Err(fault) => head::infer_layout(&file).ok_or_else(|| fault.refusal(&shown))?,
    };
    let start = name.start(layout.segment_size);
    Ok((layout, start.with_context(|| format!("no segment of this cluster is named {shown}"))?))
}

/// As in recovery, the newest timeline is the last in an unbroken run of history files.
/// One that left the first segment's timeline before `start` does not lead on from it.
fn ancestry(
    command: &Arc<RestoreCommand>,
    first: u32,
    start: Lsn,
    wanted: Option<u32>,
    listing: &mut Listing,
) -> anyhow::Result<Vec<Branch>> {
    let mut found = Vec::new();
    let candidates = match wanted {
        Some(wanted) => wanted..=wanted,
        None => first.saturating_add(1)..=first.saturating_add(MAX_PROMOTIONS),
    };
    for timeline in candidates.filter(|&timeline| timeline != first) {
        let name = format!("{timeline:08X}.history");
        if !command.has(&name)? {
            break;
        }
        let restored = || Restored { command: command.clone(), name: name.clone() };
        let branches = history::read(&Packed::new(name.clone(), false, restored()), timeline)
            .with_context(|| format!("the restore command gave no history for {name}"))?;
        let mut later = branches.iter().skip_while(|branch| branch.timeline != first);
        if later.next().is_some() && later.all(|branch| branch.begins >= start) {
            listing.add(Role::History { timeline }, name.clone(), restored());
            found = branches;
        }
    }
    match wanted {
        Some(wanted) if wanted != first && found.is_empty() => bail!(
            "no history file leads from the first segment to timeline {wanted}; \
             give --from a segment on the way to it"
        ),
        _ => Ok(found),
    }
}

/// Doubles the step until a segment is missing, bisects, and then looks past a short hole.
fn count_segments(mut has: impl FnMut(u64) -> io::Result<bool>) -> anyhow::Result<u64> {
    let mut last = 0;
    'gallop: loop {
        let mut step = 1;
        while has(last + step)? {
            last += step;
            step *= 2;
            if last > MAX_SEGMENTS {
                bail!("the restore command succeeds for any name; it must fail for a missing file");
            }
        }
        while step > 1 {
            step /= 2;
            if has(last + step)? {
                last += step;
            }
        }
        for beyond in last + 2..=last + 1 + LONGEST_HOLE {
            if has(beyond)? {
                last = beyond;
                continue 'gallop;
            }
        }
        return Ok(last + 1);
    }
}

struct Restored {
    command: Arc<RestoreCommand>,
    name: String,
}

impl SegmentBytes for Restored {
    fn is_seekable(&self) -> bool {
        false
    }

    fn open(&self, offset: u64, _len: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.command.fetch(&self.name)?.skip(offset)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_is_found_in_few_steps_and_past_short_holes() {
        for count in [1, 2, 3, 9, 64, 100_000] {
            let mut asked = 0;
            let has = |index| {
                asked += 1;
                Ok(index < count)
            };
            assert_eq!(count_segments(has).unwrap(), count);
            assert!(asked <= 40, "{asked} fetches for {count} segments");
        }
        for hole in 1..20 {
            let has = |index| Ok(index < 24 && !(hole..hole + LONGEST_HOLE).contains(&index));
            assert_eq!(count_segments(has).unwrap(), 24, "a hole at {hole}");
        }
        assert!(count_segments(|_| Ok(true)).is_err());
    }
}
