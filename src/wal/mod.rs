//! The WAL format of PostgreSQL 13 to 18, with no I/O.

mod checksum;
pub mod decode;
pub mod describe;
pub mod fields;
pub mod framing;
mod ids;
pub mod image;
mod kind;
mod layout;
mod record;
pub mod rmgr;
pub mod sample;
pub mod stretch;
mod version;

pub use ids::{Fork, Locator, Lsn, LsnRange, ParseIdError, Timestamp, Xid, follows};
pub use kind::{Kind, Rmgr};
pub use layout::{LONG_HEADER_LEN, Layout, LayoutError, PageHeader, SHORT_HEADER_LEN, SegmentName};
pub use record::{BLOCK_SIZE, Block, Compression, Image, ImageContent, RECORD_HEADER_LEN, Record};
pub use version::{Version, VersionError};
