//! Record types, named as each version's pg_waldump names them.

use std::sync::OnceLock;

use super::Version;

/// A resource manager. The set is open: extensions bring their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rmgr(pub u8);

impl Rmgr {
    pub const XLOG: Rmgr = Rmgr(0);
    pub const TRANSACTION: Rmgr = Rmgr(1);
    pub const STORAGE: Rmgr = Rmgr(2);
    pub const CLOG: Rmgr = Rmgr(3);
    pub const DATABASE: Rmgr = Rmgr(4);
    pub const MULTIXACT: Rmgr = Rmgr(6);
    pub const STANDBY: Rmgr = Rmgr(8);
    pub const HEAP2: Rmgr = Rmgr(9);
    pub const HEAP: Rmgr = Rmgr(10);
    pub const BTREE: Rmgr = Rmgr(11);
    pub const HASH: Rmgr = Rmgr(12);
    pub const GIN: Rmgr = Rmgr(13);
    pub const GIST: Rmgr = Rmgr(14);
    pub const SEQUENCE: Rmgr = Rmgr(15);
    pub const SPGIST: Rmgr = Rmgr(16);
    pub const BRIN: Rmgr = Rmgr(17);
    pub const COMMIT_TS: Rmgr = Rmgr(18);
    pub const GENERIC: Rmgr = Rmgr(20);
    pub const LOGICAL_MESSAGE: Rmgr = Rmgr(21);
    pub const FIRST_CUSTOM: Rmgr = Rmgr(128);
    /// Neon's heap records, from PostgreSQL 16.
    pub const NEON: Rmgr = Rmgr(134);

    pub fn name(self) -> String {
        match MANAGERS.get(usize::from(self.0)) {
            Some((name, _)) => (*name).to_owned(),
            None if self >= Self::FIRST_CUSTOM => format!("custom{:03}", self.0),
            None => format!("unknown{:03}", self.0),
        }
    }

    /// The inverse of [`Rmgr::name`], in any letter case.
    pub fn from_name(name: &str) -> Option<Rmgr> {
        (0..=u8::MAX).map(Rmgr).find(|rmgr| rmgr.name().eq_ignore_ascii_case(name))
    }

    pub fn builtin() -> impl Iterator<Item = Rmgr> {
        (0..MANAGERS.len() as u8).map(Rmgr)
    }
}

/// A record type: a resource manager and an opcode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(u16);

impl Kind {
    /// One more than the highest [`Kind::index`].
    pub const COUNT: usize = 1 << 12;

    pub const CHECKPOINT_SHUTDOWN: Kind = Kind::new(Rmgr::XLOG, 0x00);
    pub const CHECKPOINT_ONLINE: Kind = Kind::new(Rmgr::XLOG, 0x10);
    pub const SWITCH: Kind = Kind::new(Rmgr::XLOG, 0x40);
    pub const FPI_FOR_HINT: Kind = Kind::new(Rmgr::XLOG, 0xA0);
    pub const FPI: Kind = Kind::new(Rmgr::XLOG, 0xB0);
    pub const COMMIT: Kind = Kind::new(Rmgr::TRANSACTION, 0x00);
    pub const PREPARE: Kind = Kind::new(Rmgr::TRANSACTION, 0x10);
    pub const ABORT: Kind = Kind::new(Rmgr::TRANSACTION, 0x20);
    pub const COMMIT_PREPARED: Kind = Kind::new(Rmgr::TRANSACTION, 0x30);
    pub const ABORT_PREPARED: Kind = Kind::new(Rmgr::TRANSACTION, 0x40);
    pub const ASSIGNMENT: Kind = Kind::new(Rmgr::TRANSACTION, 0x50);
    pub const STORAGE_CREATE: Kind = Kind::new(Rmgr::STORAGE, 0x10);
    pub const BTREE_INSERT_LEAF: Kind = Kind::new(Rmgr::BTREE, 0x00);
    pub const VISIBLE: Kind = Kind::new(Rmgr::HEAP2, 0x40);

    #[inline]
    pub const fn new(rmgr: Rmgr, info: u8) -> Kind {
        // Transaction records use the top bit as a flag.
        let mask = if rmgr.0 == Rmgr::TRANSACTION.0 { 0x70 } else { 0xF0 };
        Kind((rmgr.0 as u16) << 4 | ((info & mask) >> 4) as u16)
    }

    #[inline]
    pub const fn rmgr(self) -> Rmgr {
        Rmgr((self.0 >> 4) as u8)
    }

    /// The opcode as the high four bits of an info byte.
    #[inline]
    pub const fn opcode(self) -> u8 {
        (self.0 as u8) << 4
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }

    pub const fn from_index(index: usize) -> Kind {
        Kind((index % Self::COUNT) as u16)
    }

    #[inline]
    pub fn is_commit(self) -> bool {
        matches!(self, Kind::COMMIT | Kind::COMMIT_PREPARED)
    }

    #[inline]
    pub fn ends_transaction(self) -> bool {
        self.is_commit() || matches!(self, Kind::ABORT | Kind::ABORT_PREPARED)
    }

    /// Whether the server writes it for its own upkeep, at moments that a transaction does not choose:
    /// pruning, hints, vacuum, checkpoints, standby information and status pages.
    pub fn is_maintenance(self) -> bool {
        match (self.rmgr(), self.opcode()) {
            (Rmgr::XLOG, _) => self != Kind::FPI,
            (Rmgr::STANDBY | Rmgr::CLOG | Rmgr::COMMIT_TS, _) => true,
            (Rmgr::MULTIXACT, opcode) => opcode != 0x20,
            (Rmgr::HEAP2, 0x10..=0x40) | (Rmgr::HEAP, 0x70) => true,
            (Rmgr::BTREE, 0x60..=0x90 | 0xB0..=0xE0) => true,
            (Rmgr::HASH, 0x70..=0xC0) => true,
            (Rmgr::GIN, 0x40 | 0x50 | 0x90) | (Rmgr::GIST, 0x10 | 0x20 | 0x60) => true,
            (Rmgr::SPGIST, 0x60..=0x80) => true,
            _ => false,
        }
    }

    /// The same type without `+INIT`, which only says that the page was new.
    pub fn without_init(self) -> Kind {
        match self.rmgr() {
            Rmgr::HEAP | Rmgr::HEAP2 | Rmgr::BRIN | Rmgr::NEON => {
                Kind::new(self.rmgr(), self.opcode() & 0x70)
            }
            _ => self,
        }
    }

    /// Such as `Heap/INSERT+INIT`.
    pub fn name(self, version: Version) -> &'static str {
        // A report names the same few types for each of its relations.
        static NAMES: [OnceLock<Vec<OnceLock<String>>>; Version::COUNT] =
            [const { OnceLock::new() }; _];
        let names = NAMES[version.index()].get_or_init(|| vec![OnceLock::new(); Self::COUNT]);
        names[self.index()]
            .get_or_init(|| format!("{}/{}", self.rmgr().name(), self.opcode_name(version)))
    }

    /// Such as `INSERT+INIT`.
    pub fn opcode_name(self, version: Version) -> String {
        self.known_name(version)
            .map_or_else(|| format!("UNKNOWN ({:x})", self.opcode()), str::to_owned)
    }

    fn known_name(self, version: Version) -> Option<&'static str> {
        let opcodes = match (self.rmgr(), self.opcode(), version.major()) {
            (Rmgr::GENERIC, ..) => return Some("Generic"),
            (Rmgr::XLOG, 0xE0, ..=16) | (Rmgr::TRANSACTION, 0x60, 13) => return None,
            (Rmgr::DATABASE, _, ..=14) => "CREATE DROP",
            (Rmgr::HEAP2, 0x10..=0x30, 13) => "- CLEAN FREEZE_PAGE CLEANUP_INFO",
            (Rmgr::HEAP2, 0x10..=0x30, 14..=16) => "- PRUNE VACUUM FREEZE_PAGE",
            (Rmgr::COMMIT_TS, 0x20, 13) => return Some("SETTS"),
            (rmgr, ..) => MANAGERS.get(usize::from(rmgr.0))?.1,
        };
        opcodes.split(' ').nth(usize::from(self.opcode() >> 4)).filter(|name| *name != "-")
    }
}

/// Each built-in manager with its opcodes in order, as of the newest version; `-` is unused.
const MANAGERS: [(&str, &str); 22] = [
    (
        "XLOG",
        "CHECKPOINT_SHUTDOWN CHECKPOINT_ONLINE NOOP NEXTOID SWITCH BACKUP_END PARAMETER_CHANGE \
         RESTORE_POINT FPW_CHANGE END_OF_RECOVERY FPI_FOR_HINT FPI - OVERWRITE_CONTRECORD CHECKPOINT_REDO",
    ),
    ("Transaction", "COMMIT PREPARE ABORT COMMIT_PREPARED ABORT_PREPARED ASSIGNMENT INVALIDATION"),
    ("Storage", "- CREATE TRUNCATE"),
    ("CLOG", "ZEROPAGE TRUNCATE"),
    ("Database", "CREATE_FILE_COPY CREATE_WAL_LOG DROP"),
    ("Tablespace", "CREATE DROP"),
    ("MultiXact", "ZERO_OFF_PAGE ZERO_MEM_PAGE CREATE_ID TRUNCATE_ID"),
    ("RelMap", "UPDATE"),
    ("Standby", "LOCK RUNNING_XACTS INVALIDATIONS"),
    (
        "Heap2",
        "REWRITE PRUNE_ON_ACCESS PRUNE_VACUUM_SCAN PRUNE_VACUUM_CLEANUP VISIBLE MULTI_INSERT \
         LOCK_UPDATED NEW_CID - - - - - MULTI_INSERT+INIT",
    ),
    (
        "Heap",
        "INSERT DELETE UPDATE TRUNCATE HOT_UPDATE HEAP_CONFIRM LOCK INPLACE INSERT+INIT - \
         UPDATE+INIT - HOT_UPDATE+INIT",
    ),
    (
        "Btree",
        "INSERT_LEAF INSERT_UPPER INSERT_META SPLIT_L SPLIT_R INSERT_POST DEDUP DELETE UNLINK_PAGE \
         UNLINK_PAGE_META NEWROOT MARK_PAGE_HALFDEAD VACUUM REUSE_PAGE META_CLEANUP",
    ),
    (
        "Hash",
        "INIT_META_PAGE INIT_BITMAP_PAGE INSERT ADD_OVFL_PAGE SPLIT_ALLOCATE_PAGE SPLIT_PAGE \
         SPLIT_COMPLETE MOVE_PAGE_CONTENTS SQUEEZE_PAGE DELETE SPLIT_CLEANUP UPDATE_META_PAGE VACUUM_ONE_PAGE",
    ),
    (
        "Gin",
        "- CREATE_PTREE INSERT SPLIT VACUUM_PAGE DELETE_PAGE UPDATE_META_PAGE INSERT_LISTPAGE \
         DELETE_LISTPAGE VACUUM_DATA_LEAF_PAGE",
    ),
    ("Gist", "PAGE_UPDATE DELETE PAGE_REUSE PAGE_SPLIT - - PAGE_DELETE ASSIGN_LSN"),
    ("Sequence", "LOG"),
    (
        "SPGist",
        "- ADD_LEAF MOVE_LEAFS ADD_NODE SPLIT_TUPLE PICKSPLIT VACUUM_LEAF VACUUM_ROOT VACUUM_REDIRECT",
    ),
    (
        "BRIN",
        "CREATE_INDEX INSERT UPDATE SAMEPAGE_UPDATE REVMAP_EXTEND DESUMMARIZE - - - INSERT+INIT UPDATE+INIT",
    ),
    ("CommitTs", "ZEROPAGE TRUNCATE"),
    ("ReplicationOrigin", "SET DROP"),
    ("Generic", "Generic"),
    ("LogicalMessage", "MESSAGE"),
];
