//! The WAL that the benchmark reads, written once and then kept.

use std::fs::{self, File};
use std::path::Path;

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

use crate::support::{Cluster, Wal, tools_dir};
use crate::synthetic::Shape;

pub struct Corpus {
    pub name: &'static str,
    writer: Writer,
}

enum Writer {
    /// PostgreSQL 18. Only the WAL of `work` is kept.
    Server {
        prepare: fn(&Cluster),
        work: fn(&Cluster),
    },
    Synthetic(Shape),
}

/// pgbench at scale 50 through four checkpoints: nearly all page images.
pub const IMAGES: Corpus =
    Corpus::real("images", |db| drop(db.pgbench("-i -q -s 50")), |db| pgbench_cycles(db, 56_000));

/// One insert of 5 million rows into a table with two indexes: many small records.
pub const DENSE: Corpus = Corpus::real("dense", indexed_table, |db| {
    db.sql("insert into t select i, i % 100000, 'row ' || i from generate_series(1, 5000000) i");
});

/// 2 million transactions of one row each.
pub const COMMITS: Corpus = Corpus::real("commits", indexed_table, |db| {
    db.sql(
        "do $$ begin for i in 1..2000000 loop
             insert into t values (i, i % 100000, 'row ' || i); commit;
         end loop; end $$",
    );
});

pub const RELATIONS: Corpus = Corpus::real(
    "relations",
    |_| (),
    |db| {
        db.sql(
            "do $$ begin for i in 1..10000 loop
             execute format('create table t%s (id int primary key)', i);
             execute format('insert into t%s select generate_series(1, 200)', i); commit;
         end loop; end $$",
        );
    },
);

pub const COMPRESSED: Corpus = Corpus::real(
    "compressed",
    |db| {
        db.pgbench("-i -q -s 20");
        db.set("wal_compression", "lz4");
    },
    |db| pgbench_cycles(db, 30_000),
);

pub const HUGE_RECORDS: Corpus = Corpus::real(
    "huge-records",
    |_| (),
    |db| {
        db.sql("select pg_logical_emit_message(true, 'huge', repeat('x', 100 << 20)) from generate_series(1, 5)");
    },
);

pub const OPEN_TRANSACTIONS: Corpus = Corpus::synthetic(
    "open-transactions",
    Shape { records: 5_000_000, pages: 10_000, open: 100_000 },
);
pub const PAGES_1M: Corpus =
    Corpus::synthetic("1M-pages", Shape { records: 1_000_000, pages: 1_000_000, open: 1 });
pub const PAGES_1M_TEN_TIMES: Corpus = Corpus::synthetic(
    "1M-pages-ten-times",
    Shape { records: 10_000_000, pages: 1_000_000, open: 1 },
);
pub const PAGES_10M: Corpus =
    Corpus::synthetic("10M-pages", Shape { records: 10_000_000, pages: 10_000_000, open: 1 });

pub const MAIN: [Corpus; 3] = [IMAGES, DENSE, COMMITS];

fn indexed_table(db: &Cluster) {
    db.sql("create table t (id bigint primary key, a int, b text); create index on t (a)");
}

fn pgbench_cycles(db: &Cluster, transactions: u32) {
    for seed in 1..=4 {
        db.sql("checkpoint");
        db.pgbench(&format!("-n -M prepared -t {transactions} --random-seed={seed}"));
    }
}

impl Corpus {
    const fn real(name: &'static str, prepare: fn(&Cluster), work: fn(&Cluster)) -> Self {
        Self { name, writer: Writer::Server { prepare, work } }
    }

    const fn synthetic(name: &'static str, shape: Shape) -> Self {
        Self { name, writer: Writer::Synthetic(shape) }
    }

    /// Its segments, read afresh into the page cache.
    pub fn wal(&self) -> Wal {
        self.cached(PosixFadviseAdvice::POSIX_FADV_NORMAL)
    }

    /// Without read-ahead Linux caches a file in pieces of 4 kB, which are slower to copy from.
    pub fn wal_in_single_pages(&self) -> Wal {
        self.cached(PosixFadviseAdvice::POSIX_FADV_RANDOM)
    }

    fn cached(&self, manner: PosixFadviseAdvice) -> Wal {
        let dir = tools_dir().join("corpora").join(self.name);
        if !dir.exists() {
            eprintln!("writing {}", dir.display());
            let staging = dir.with_extension("partial");
            self.write(&staging);
            fs::rename(staging, &dir).unwrap();
        }
        let wal = Wal::at(18, dir);
        for segment in wal.segments() {
            let mut file = File::open(segment).unwrap();
            file.sync_all().unwrap();
            for advice in [PosixFadviseAdvice::POSIX_FADV_DONTNEED, manner] {
                posix_fadvise(&file, 0, 0, advice).unwrap();
            }
            std::io::copy(&mut file, &mut std::io::sink()).unwrap();
        }
        wal
    }

    fn write(&self, dir: &Path) {
        match self.writer {
            Writer::Synthetic(shape) => shape.write(dir),
            Writer::Server { prepare, work } => {
                let db = Cluster::builder(18)
                    .set("shared_buffers", "1GB")
                    .set("synchronous_commit", "off")
                    .start();
                prepare(&db);
                db.sql("checkpoint; select pg_switch_wal()");
                db.capture(|| work(&db)).save(dir);
            }
        }
    }
}
