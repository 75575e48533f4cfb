//! Runs a plan's set-up and workload, and measures the WAL.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result, ensure};
use clap::Args;

use super::plans::{PAST_WINDOWS, is_past};
use super::scope;
use crate::analysis::whatif::Context;
use crate::catalog::Catalog;
use crate::cli::input::{Input, InputArgs};
use crate::cli::live::{self, Interrupt};
use crate::findings;
use crate::gate::baseline;
use crate::gate::config::{Plan, Step};
use crate::gate::ephemeral::Ephemeral;
use crate::gate::run::Run;
use crate::pg::{Environment, Given, Prompt, Settings};
use crate::report::Diagnosis;
use crate::report::activity::Work::{Delete, HotUpdate, Insert, MovingUpdate, SamePageUpdate};
use crate::report::workload::Workload;
use crate::source::live::{Link, Live, Watch, Work};
use crate::text_file;

const MAX_SQL_BYTES: u64 = 256 << 20;

#[derive(Args)]
#[command(next_help_heading = "Gate")]
pub struct ClusterArgs {
    /// Run each workload on a throw-away cluster; its command gets PG* variables and DATABASE_URL
    #[arg(
        long,
        conflicts_with_all = PAST_WINDOWS,
        conflicts_with_all = ["duration", "catalog", "dbname", "host", "port", "username"]
    )]
    ephemeral: bool,

    /// The folder of that cluster's initdb and postgres [default: from PATH, or the newest package]
    #[arg(long, value_name = "FOLDER", requires = "ephemeral")]
    pg_bin: Option<PathBuf>,
}

pub struct Runner<'a> {
    pub input: &'a InputArgs,
    pub cluster: &'a ClusterArgs,
}

/// A plan whose files have been read.
pub struct Job<'a> {
    plan: &'a Plan,
    setup: Vec<Action>,
    work: Option<Action>,
}

enum Action {
    Script(String),
    Command(Vec<OsString>),
}

impl Action {
    fn of(step: &Step) -> Result<Action> {
        Ok(match step {
            Step::SqlFile(path) => Action::Script(
                text_file::read(path, MAX_SQL_BYTES)
                    .with_context(|| format!("cannot read {}", path.display()))?,
            ),
            Step::Shell { line, folder } => {
                let folder = Path::new(".").join(folder).into_os_string();
                // With -e, as in a CI job, any line that fails is a failure of the whole.
                let script = format!("cd \"$1\"; shift; {line}");
                Action::Command(vec!["sh".into(), "-ec".into(), script.into(), "sh".into(), folder])
            }
        })
    }

    fn work<'a>(&'a self, env: &'a [(String, String)]) -> Work<'a> {
        match self {
            Action::Script(text) => Work::Script(text),
            Action::Command(argv) => Work::Command { argv, env },
        }
    }
}

impl<'a> Runner<'a> {
    pub fn prepare(&self, plan: &'a Plan) -> Result<Job<'a>> {
        if is_past(self.input) {
            return Ok(Job { plan, setup: Vec::new(), work: None });
        }
        let given = self.input.live.work().is_some();
        let work = plan.work.as_ref().filter(|_| !given).map(Action::of).transpose()?;
        ensure!(
            given || work.is_some(),
            "there is no workload to run; give -- COMMAND, -c SQL, -f FILE or a workload in \
             waltax.toml, or name WAL that is already written with a PATH, --from or --last"
        );
        ensure!(
            self.cluster.ephemeral || self.input.live.server.is_named(),
            "there is no server to run on; give -d DBNAME|CONNINFO|URI, the PG* variables or --ephemeral"
        );
        Ok(Job { plan, setup: plan.setup.iter().map(Action::of).collect::<Result<_>>()?, work })
    }

    pub fn run(&self, job: &Job<'_>) -> Result<Run> {
        if is_past(self.input) {
            return self.measure(self.input.open(true)?, job.plan);
        }
        // Caught from before a cluster is made, so that it is removed before the process ends.
        let interrupt = Interrupt::catch()?;
        let interrupted = interrupt.flag();
        let run = self.run_watched(job, interrupted);
        // A workload that was cut short says nothing, even if it ended politely.
        ensure!(!interrupted.load(Ordering::Relaxed), "interrupted");
        run
    }

    fn run_watched(&self, job: &Job<'_>, interrupted: &AtomicBool) -> Result<Run> {
        let args = &self.input.live;
        let saved = self.input.catalog.as_deref().map(Catalog::load).transpose()?;
        let start =
            || Ephemeral::start(self.cluster.pg_bin.as_deref(), &job.plan.settings, interrupted);
        let cluster = self.cluster.ephemeral.then(start).transpose()?;
        let env = cluster.as_ref().map_or_default(Ephemeral::variables);
        let link = cluster.as_ref().map_or_else(|| args.server.connect(), connect)?;
        let live = Live::open(link, args.via)?;
        for (action, step) in job.setup.iter().zip(&job.plan.setup) {
            action.work(&env).run(live.link(), interrupted).with_context(|| match step {
                Step::SqlFile(path) => format!("the set-up failed in {}", path.display()),
                Step::Shell { .. } => "the set-up failed".to_owned(),
            })?;
            ensure!(!interrupted.load(Ordering::Relaxed), "interrupted");
        }
        let work = match args.work() {
            Some(Work::Command { argv, .. }) => Work::Command { argv, env: &env },
            Some(work) => work,
            None => job.work.as_ref().context("there is no workload to run")?.work(&env),
        };
        let watch = Watch {
            work,
            with_images: true,
            hold_wal: args.hold_wal,
            interrupted,
            on_open: &|| (),
        };
        let mut input = live::watch(&live, watch, self.input)?;
        input.prefer_names(saved)?;
        self.measure(input, job.plan)
    }

    fn measure(&self, input: Input, plan: &Plan) -> Result<Run> {
        let counts_all = plan.all_databases || self.cluster.ephemeral;
        let summary = scope::summarize(&input, &plan.databases, counts_all)?;
        let report =
            findings::diagnose(&summary, &input.catalog, &Context::new(input.server.as_ref()));
        let other_database =
            other_database(&report).filter(|_| !counts_all && plan.databases.is_empty());
        let workload = Workload { operations: plan.operations, ..report.workload };
        Ok(Run {
            workload: baseline::with_settings(workload, input.server.as_ref()),
            coverage: report.coverage,
            findings: report.findings,
            catalog: input.catalog,
            other_database,
        })
    }
}

/// Whatever the PG* variables say.
fn connect(cluster: &Ephemeral) -> Result<Link> {
    let url = cluster.url();
    let given = Given { dbname: Some(&url), ..Given::default() };
    Link::open(Settings::resolve(given, &Environment::default())?, Prompt::Never)
}

/// A database beside the connected one in which rows of users' tables were written.
fn other_database(report: &Diagnosis) -> Option<String> {
    let connected = report.server.as_ref()?.database_oid;
    report.relations.iter().find_map(|row| {
        let file = row.locator.filter(|file| !file.is_builtin() && file.database != connected)?;
        let rows = row.activity.of(&[Insert, Delete, HotUpdate, SamePageUpdate, MovingUpdate]);
        (rows.count > 0).then(|| row.database.clone().unwrap_or(file.database.to_string()))
    })
}
