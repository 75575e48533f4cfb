//! One line a record, as text or JSON. Lines are built by hand, as there are millions of them.

use std::fmt::NumBuffer;

use foldhash::HashMap;

use super::text::printable;
use crate::catalog::Catalog;
use crate::wal::describe::describe;
use crate::wal::{Block, Compression, Fork, Locator, Record};

pub const TEXT_HEADER: &str =
    "LSN                  XID  TYPE                           BYTES   IMAGE  DETAIL\n";

pub struct Lines {
    /// Each relation's name, ready for the format.
    names: HashMap<Locator, String>,
    json: bool,
}

impl Lines {
    pub fn new(catalog: &Catalog, json: bool) -> Lines {
        let ready = |name: &str| {
            if json {
                serde_json::Value::from(name).to_string()
            } else {
                printable(name).into_owned()
            }
        };
        Lines {
            names: catalog
                .relations
                .iter()
                .map(|(&locator, relation)| (locator, ready(&relation.name)))
                .collect(),
            json,
        }
    }

    /// Appends the line of `record`, with its line end.
    #[inline]
    pub fn push(&self, out: &mut String, record: &Record<'_>) {
        if self.json {
            self.push_json(out, record)
        } else {
            self.push_text(out, record)
        }
        out.push('\n');
    }

    fn push_text(&self, out: &mut String, record: &Record<'_>) {
        let start = out.len();
        record.lsn.write_to(out);
        push_right(out, start + 24, record.xid);
        out.push_str("  ");
        out.push_str(record.kind.name(record.version));
        push_right(out, start + 62, record.len);
        push_right(out, start + 70, record.image_bytes());
        let bare = out.len();
        out.push_str("  ");
        describe(record, out);
        for block in record.blocks {
            if out.len() > bare + 2 {
                out.push_str("; ");
            }
            self.push_block_text(out, block);
        }
        if out.len() == bare + 2 {
            out.truncate(bare);
        }
    }

    fn push_block_text(&self, out: &mut String, block: &Block) {
        match self.names.get(&block.locator) {
            Some(name) => out.push_str(name),
            None => push_locator(out, block.locator),
        }
        if block.fork != Fork::Main {
            out.push(' ');
            out.push_str(block.fork.name());
        }
        push_number(out, " blk ", block.number);
        if let Some(image) = block.image {
            out.push_str(if image.apply { " FPW" } else { " FPW for verification" });
            if image.compression != Compression::Off {
                out.push(' ');
                out.push_str(image.compression.name());
            }
        }
    }

    /// Only relation names can hold a character that JSON must escape.
    fn push_json(&self, out: &mut String, record: &Record<'_>) {
        for (key, lsn) in [
            ("{\"lsn\":\"", record.lsn),
            ("\",\"end_lsn\":\"", record.end),
            ("\",\"prev_lsn\":\"", record.prev),
        ] {
            out.push_str(key);
            lsn.write_to(out);
        }
        push_number(out, "\",\"xid\":", record.xid);
        out.push_str(",\"type\":\"");
        out.push_str(record.kind.name(record.version));
        push_number(out, "\",\"bytes\":", record.len);
        push_number(out, ",\"fpi_bytes\":", record.image_bytes());
        out.push_str(",\"detail\":\"");
        describe(record, out);
        out.push_str("\",\"blocks\":[");
        for (index, block) in record.blocks.iter().enumerate() {
            push_number(out, if index == 0 { "{\"id\":" } else { ",{\"id\":" }, block.id.into());
            out.push_str(",\"locator\":\"");
            push_locator(out, block.locator);
            out.push_str("\",\"name\":");
            out.push_str(self.names.get(&block.locator).map_or("null", String::as_str));
            out.push_str(",\"fork\":\"");
            out.push_str(block.fork.name());
            push_number(out, "\",\"block\":", block.number);
            push_number(out, ",\"fpi_bytes\":", block.image_bytes());
            out.push('}');
        }
        out.push_str("]}");
    }
}

#[inline]
fn push_number(out: &mut String, before: &str, number: u32) {
    out.push_str(before);
    out.push_str(number.format_into(&mut NumBuffer::new()));
}

/// Appends `number` so that it ends at `end`, or after one space if the line is already that long.
#[inline]
fn push_right(out: &mut String, end: usize, number: u32) {
    const SPACES: &str = "                                        ";
    let mut buffer = NumBuffer::new();
    let digits = number.format_into(&mut buffer);
    out.push_str(&SPACES[..end.saturating_sub(out.len() + digits.len()).clamp(1, SPACES.len())]);
    out.push_str(digits);
}

fn push_locator(out: &mut String, locator: Locator) {
    push_number(out, "", locator.tablespace);
    push_number(out, "/", locator.database);
    push_number(out, "/", locator.file);
}
