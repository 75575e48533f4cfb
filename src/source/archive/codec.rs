//! Compression, recognised by content: Barman adds no suffix, and suffixes outlive their methods.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::sync::OnceLock;

use super::name;
use crate::source::SegmentBytes;
use crate::wal::{Layout, LayoutError, VersionError};

const INPUT_BUFFER: usize = 128 << 10;
/// Enough for any magic number, and for a segment's header.
const SNIFFED_BYTES: u64 = 64;
/// A header may not ask for a larger dictionary than twice that of `xz -9`.
const MAX_DICTIONARY_KB: u32 = 130 << 10;
/// The first byte of an extension that the library accepts, with a dictionary of up to 1 GB.
const BROTLI_LARGE_WINDOW: u8 = 0x11;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Plain,
    Gzip,
    Zstd,
    Lz4,
    Bzip2,
    Xz,
    Lzma,
    Brotli,
    Snappy,
    Lzop,
    Encrypted,
}

impl Codec {
    fn sniff(start: &[u8], path: &str) -> Codec {
        let is_wal = !matches!(
            Layout::from_segment_start(start),
            Err(LayoutError::TooShort | LayoutError::Version(VersionError::UnknownMagic(_)))
        );
        let named = |suffix| name::has_suffix(path, suffix);
        match start {
            [0x1F, 0x8B, ..] => Codec::Gzip,
            // pzstd starts with a skippable frame.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Codec::Zstd,
            [0x04, 0x22, 0x4D, 0x18, ..] => Codec::Lz4,
            [b'B', b'Z', b'h', ..] => Codec::Bzip2,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Codec::Xz,
            [0xFF, 6, 0, 0, b's', b'N', b'a', b'P', b'p', b'Y', ..] => Codec::Snappy,
            [0x89, b'L', b'Z', b'O', ..] => Codec::Lzop,
            _ if is_wal || start.iter().all(|&byte| byte == 0) => Codec::Plain,
            _ if is_encrypted(start) || named("gpg") || named("enc") => Codec::Encrypted,
            _ if named("br") => Codec::Brotli,
            // Not a magic number, but the settings that every lzma encoder defaults to.
            [0x5D, 0, 0, ..] => Codec::Lzma,
            _ if named("lzma") => Codec::Lzma,
            _ => Codec::Plain,
        }
    }

    fn decode<'a>(self, stored: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        if self == Codec::Plain {
            return Ok(Box::new(stored));
        }
        let mut input = BufReader::with_capacity(INPUT_BUFFER, stored);
        let refuse = |why| Err(io::Error::new(ErrorKind::Unsupported, why));
        Ok(match self {
            Codec::Plain => Box::new(input),
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Codec::Lz4 => Box::new(Lz4Frames(Some(lz4::Decoder::new(input)?))),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Codec::Xz => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, MAX_DICTIONARY_KB))
            }
            Codec::Lzma => {
                Box::new(lzma_rust2::LzmaReader::new_mem_limit(input, MAX_DICTIONARY_KB, None)?)
            }
            Codec::Brotli if input.fill_buf()?.first() == Some(&BROTLI_LARGE_WINDOW) => {
                return Err(io::Error::other(
                    "it is not standard brotli, but asks for a large window",
                ));
            }
            Codec::Brotli => Box::new(brotli_decompressor::Decompressor::new(input, INPUT_BUFFER)),
            Codec::Snappy => Box::new(snap::read::FrameDecoder::new(input)),
            Codec::Lzop => return refuse(LZOP),
            Codec::Encrypted => return refuse(ENCRYPTED),
        })
    }
}

const LZOP: &str = "it is packed with lzop, which waltax does not read; \
    unpack it through --restore-command";
const ENCRYPTED: &str = "it is encrypted; let your backup tool decrypt it, as in \
    --restore-command 'pgbackrest --stanza=NAME archive-get %f %p' --from SEGMENT";

/// Whether these are the first bytes from OpenSSL (as in pgBackRest), age or OpenPGP.
fn is_encrypted(start: &[u8]) -> bool {
    let marks: [&[u8]; 4] =
        [b"Salted__", b"age-encryption.org", b"-----BEGIN PGP", b"-----BEGIN AGE"];
    // An OpenPGP message opens with a session key packet: its tag, its length, its version.
    marks.iter().any(|mark| start.starts_with(mark))
        || matches!(
            start,
            [0x84, _, 3, ..]
                | [0x85, _, _, 3, ..]
                | [0x8C | 0xC3, _, 4, ..]
                | [0xC1, 0..192, 3, ..]
                | [0xC1, 192..224, _, 3, ..]
        )
}

/// Reads the first bytes of `stored` to pick its codec, and gives all of it back.
fn sniff<'a>(mut stored: impl Read + 'a, path: &str) -> io::Result<(Codec, impl Read + 'a)> {
    let mut start = Vec::with_capacity(SNIFFED_BYTES as usize);
    stored.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
    Ok((Codec::sniff(&start, path), Cursor::new(start).chain(stored)))
}

/// The content of `stored`, whatever it was compressed with.
pub fn unpack<'a>(stored: impl Read + 'a, path: &str) -> io::Result<Box<dyn Read + 'a>> {
    let (codec, stored) = sniff(stored, path)?;
    codec.decode(stored)
}

/// A stored file that reads as its content.
pub struct Packed {
    pub path: String,
    /// It is still being written, so its stream may stop anywhere.
    pub partial: bool,
    stored: Box<dyn SegmentBytes>,
    is_plain: OnceLock<bool>,
}

impl Packed {
    pub fn new(path: String, partial: bool, stored: impl SegmentBytes + 'static) -> Packed {
        Packed { path, partial, stored: Box::new(stored), is_plain: OnceLock::new() }
    }

    fn stream(&self, offset: u64, len: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut content = unpack(self.stored.open(0, offset.saturating_add(len))?, &self.path)?;
        if self.partial {
            content = Box::new(Unfinished(content));
        }
        io::copy(&mut content.by_ref().take(offset), &mut io::sink())?;
        Ok(content)
    }
}

impl SegmentBytes for Packed {
    fn is_seekable(&self) -> bool {
        let is_plain = || {
            let sniffed = self.stored.open(0, SNIFFED_BYTES).and_then(|it| sniff(it, &self.path));
            matches!(sniffed, Ok((Codec::Plain, _)))
        };
        self.stored.is_seekable() && *self.is_plain.get_or_init(is_plain)
    }

    fn open(&self, offset: u64, len: u64) -> io::Result<Box<dyn Read + '_>> {
        if self.is_seekable() { self.stored.open(offset, len) } else { self.stream(offset, len) }
    }
}

/// A stream whose trailer is not written yet.
struct Unfinished<R>(R);

impl<R: Read> Read for Unfinished<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
            other => other,
        }
    }
}

/// The library's decoder stops after one frame, and takes a cut frame for a whole one.
struct Lz4Frames<R>(Option<lz4::Decoder<R>>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.0.take() {
            let count = frame.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.0 = Some(frame);
                return Ok(count);
            }
            let (mut input, outcome) = frame.finish();
            outcome
                .map_err(|_| io::Error::new(ErrorKind::UnexpectedEof, "incomplete lz4 frame"))?;
            if !input.fill_buf()?.is_empty() {
                self.0 = Some(lz4::Decoder::new(input)?);
            }
        }
        Ok(0)
    }
}
