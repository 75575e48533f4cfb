//! Seeded workloads: with one client, two runs from the same data write the same records.

use std::process::Command;

use crate::support::{Cluster, Run};

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    program: Program,
    /// How many transactions make a few megabytes of WAL.
    pub batch: u32,
}

#[derive(Clone, Copy)]
enum Program {
    Pgbench,
    Sysbench(&'static str),
    /// SQL that prepares the data, then `SCRIPT_DIVIDER`, then a pgbench script.
    Script(&'static str),
}

const SCRIPT_DIVIDER: &str = "-- each transaction\n";

macro_rules! script {
    ($name:literal, $batch:expr) => {
        Workload {
            name: $name,
            program: Program::Script(include_str!(concat!("workloads/", $name, ".sql"))),
            batch: $batch,
        }
    };
}

pub const WORKLOADS: &[Workload] = &[
    Workload { name: "pgbench", program: Program::Pgbench, batch: 800 },
    script!("orders", 500),
    Workload {
        name: "sysbench-write-only",
        program: Program::Sysbench("oltp_write_only"),
        batch: 500,
    },
    Workload {
        name: "sysbench-read-write",
        program: Program::Sysbench("oltp_read_write"),
        batch: 200,
    },
    script!("wide-updates", 1000),
    script!("narrow-updates", 1500),
    script!("uuid-keys", 800),
    script!("toast", 250),
    script!("copy", 40),
    script!("gin", 1500),
    script!("gist", 800),
    script!("hash", 800),
    script!("queue", 500),
    script!("index-builds", 2),
    script!("partitioned-upserts", 800),
    script!("bulk-churn", 2),
    script!("spgist-brin", 800),
    script!("tenants", 1500),
    script!("freezing", 2),
];

impl Workload {
    pub fn named(name: &str) -> Self {
        *WORKLOADS.iter().find(|workload| workload.name == name).expect("a known workload")
    }

    pub fn prepare(&self, db: &Cluster) {
        match self.program {
            Program::Pgbench => db.pgbench("-i -q -s 2"),
            Program::Sysbench(test) => sysbench(db, test, 0).arg("prepare").ok(),
            Program::Script(text) => db.sql(text.split_once(SCRIPT_DIVIDER).unwrap().0),
        };
        db.sql("vacuum analyze");
    }

    /// As fast as it goes, or at `rate` transactions a second.
    pub fn run(&self, db: &Cluster, seed: u32, transactions: u32, rate: Option<u32>) {
        let rate = rate.map(|rate| format!("--rate={rate}"));
        let mut pgbench = db.client("pgbench");
        pgbench
            .args(["-n", &format!("-t{transactions}"), &format!("--random-seed={seed}")])
            .args(&rate);
        match self.program {
            Program::Pgbench => pgbench.ok(),
            Program::Sysbench(test) => {
                let limits = ["--time=0".to_owned(), format!("--events={transactions}")];
                sysbench(db, test, seed).args(limits).args(&rate).arg("run").ok()
            }
            Program::Script(text) => {
                pgbench.arg("--file=-").ok_with(text.split_once(SCRIPT_DIVIDER).unwrap().1)
            }
        };
    }
}

fn sysbench(db: &Cluster, test: &str, seed: u32) -> Command {
    let mut command = Command::new("sysbench");
    command.args([test, "--db-driver=pgsql", "--pgsql-user=postgres", "--pgsql-db=postgres"]).args(
        [
            format!("--pgsql-host={}", db.dir().display()),
            format!("--pgsql-port={}", db.port),
            // To sysbench, 0 means the clock.
            format!("--rand-seed={}", seed + 1),
            "--rand-type=uniform".to_owned(),
            "--table-size=50000".to_owned(),
        ],
    );
    command
}
