//! Which PostgreSQL wrote the WAL.

/// A supported major version of PostgreSQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8);

const OLDEST: u8 = 13;
const NEWEST: u8 = 18;

/// Page magics, with those of the versions that can only be named.
const MAGICS: [(u16, &str); 15] = [
    (0xD075, "9.3"),
    (0xD07E, "9.4"),
    (0xD087, "9.5"),
    (0xD093, "9.6"),
    (0xD097, "10"),
    (0xD098, "11"),
    (0xD101, "12"),
    (0xD106, "13"),
    (0xD10D, "14"),
    (0xD110, "15"),
    (0xD113, "16"),
    (0xD116, "17"),
    (0xD118, "18"),
    (0xD120, "19"),
    (0xD121, "19"),
];

/// Why a page magic cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error(
        "this is WAL of PostgreSQL {0}, and waltax reads 13 to 18; use that version's pg_waldump"
    )]
    Unsupported(&'static str),
    #[error(
        "this WAL comes from a big-endian machine, which waltax does not read; use pg_waldump there"
    )]
    BigEndian,
    #[error("unknown page magic 0x{0:04X}: this is not WAL of PostgreSQL 13 to 18")]
    UnknownMagic(u16),
}

impl Version {
    /// One more than the highest [`Version::index`].
    pub const COUNT: usize = (NEWEST - OLDEST + 1) as usize;

    pub fn from_major(major: u32) -> Option<Version> {
        u8::try_from(major).ok().filter(|major| (OLDEST..=NEWEST).contains(major)).map(Version)
    }

    pub fn from_magic(magic: u16) -> Result<Version, VersionError> {
        let name_of = |magic| MAGICS.iter().find(|known| known.0 == magic).map(|known| known.1);
        match name_of(magic) {
            Some(name) => {
                name.parse().ok().and_then(Self::from_major).ok_or(VersionError::Unsupported(name))
            }
            None if name_of(magic.swap_bytes()).is_some() => Err(VersionError::BigEndian),
            None => Err(VersionError::UnknownMagic(magic)),
        }
    }

    pub fn major(self) -> u32 {
        self.0.into()
    }

    pub fn index(self) -> usize {
        usize::from(self.0 - OLDEST)
    }

    pub fn magic(self) -> u16 {
        const INDEX_OF_OLDEST: usize = 7;
        MAGICS[INDEX_OF_OLDEST + self.index()].0
    }

    /// Whether a record marks each redo point. Before 17 it is known only when the checkpoint ends.
    pub fn marks_redo_points(self) -> bool {
        self.0 >= 17
    }

    /// Whether FPI_FOR_HINT keeps its image even with full_page_writes off.
    pub fn forces_hint_images(self) -> bool {
        self.0 <= 14
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn magics_name_their_versions() {
        assert_eq!(Version::from_magic(0xD113).map(Version::major), Ok(16));
        assert_eq!(Version::from_major(18).map(Version::magic), Some(0xD118));
        assert_eq!(Version::from_magic(0xD101), Err(VersionError::Unsupported("12")));
        assert_eq!(Version::from_magic(0x18D1), Err(VersionError::BigEndian));
        assert_eq!(Version::from_magic(0xBEEF), Err(VersionError::UnknownMagic(0xBEEF)));
    }
}
