//! `waltax check`.

mod plans;
mod run;
pub mod scope;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::plans::PlanArgs;
use self::run::{ClusterArgs, Runner};
use super::Status;
use super::destination::{deliver, ensure_writable};
use super::input::InputArgs;
use super::output::{DepthArgs, Format, OutputArgs, Rendition, listing};
use crate::gate::config::Plan;
use crate::gate::verdict::Terms;
use crate::gate::{baseline, budget};
use crate::render::text::printable;
use crate::render::{junit, markdown, pages};
use crate::report::SCHEMA_VERSION;
use crate::report::comparison::{self, Checked, Verdict};

const FORMATS: &[Format] =
    &[Format::Text, Format::Json, Format::Markdown, Format::Html, Format::Junit];
const TOP: usize = 5;

const EXAMPLES: &str = "\
Examples:
  waltax check -d shop --baseline wal.json --update -- make test    record a baseline
  waltax check -d shop --baseline wal.json -- make test             hold a run against it
  waltax check --ephemeral                                          every workload of waltax.toml
  waltax check artifacts/wal --catalog names.json --budget own_bytes=600B

Exit status: 0 pass; 1 over a budget; 2 error; 3 no verdict.";

/// The CI gate: fail when transactions write more WAL than a baseline or a budget allows
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("format", |arg| arg.value_parser(listing(FORMATS))))]
pub struct Check {
    /// Write the baseline from this run, and judge nothing
    #[arg(long, help_heading = "Gate")]
    update: bool,

    #[command(flatten)]
    plans: PlanArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,

    /// Also append the report to this file as Markdown, as for $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,

    /// Also write the report to this file as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    depth: DepthArgs,
}

impl Check {
    pub fn run(self) -> Result<Status> {
        let format = self.output.format(FORMATS)?;
        let mut plans = self.plans.plans(&self.input)?;
        if self.update {
            plans.retain(|plan| plan.baseline.is_some());
            ensure!(!plans.is_empty(), "--update has no file to write; add --baseline FILE");
        }
        // Every mistake that can be found now is, before any workload runs.
        self.validate_outputs(&plans)?;
        let runner = Runner { input: &self.input, cluster: &self.cluster };
        let prepare = |plan| in_workload(plan, || Ok((self.terms(plan)?, runner.prepare(plan)?)));
        let jobs = plans.iter().map(prepare).collect::<Result<Vec<_>>>()?;

        let mut workloads = Vec::new();
        for (plan, (terms, job)) in plans.iter().zip(&jobs) {
            workloads.push(in_workload(plan, || {
                let run = runner.run(job)?;
                if self.update { Ok(terms.record(&run)) } else { terms.judge(&run) }
            })?);
        }
        for (plan, checked) in plans.iter().zip(&workloads) {
            if let (Verdict::Updated, Some(path)) = (checked.verdict, &plan.baseline) {
                save_baseline(path, checked)?;
            }
        }
        self.report(format, &gather(workloads))
    }

    fn validate_outputs(&self, plans: &[Plan]) -> Result<()> {
        let real = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
        let outputs = [&self.output.output, &self.summary, &self.junit].into_iter().flatten();
        for baseline in plans.iter().filter_map(|plan| plan.baseline.as_deref()) {
            let name = baseline.display();
            ensure!(!baseline.is_dir(), "{name} is a folder; name a file for the baseline");
            ensure!(
                outputs.clone().all(|output| real(output) != real(baseline)),
                "{name} is a baseline, which a report must not replace; name another file"
            );
        }
        // A summary that is there is only appended to, so its folder may be read-only.
        ensure_writable(self.summary.as_deref().filter(|path| !path.is_file()))?;
        ensure_writable(self.junit.as_deref())
    }

    fn terms(&self, plan: &Plan) -> Result<Terms> {
        let baseline = plan.baseline.as_deref().map(baseline::load).transpose();
        let terms = Terms {
            name: plan.name.clone(),
            baseline_path: plan.baseline.as_ref().map(|path| path.display().to_string()),
            // An update is the remedy for a baseline that is missing or cannot be read.
            baseline: if self.update { baseline.unwrap_or_default() } else { baseline? },
            budgets: budget::in_force(&plan.budgets, plan.baseline.is_some()),
            fail_on: plan
                .fail_on
                .iter()
                .filter(|rule| !plan.ignore.contains(rule))
                .cloned()
                .collect(),
            ignore: plan.ignore.clone(),
        };
        if !self.update {
            terms.validate()?;
        }
        Ok(terms)
    }

    fn report(&self, format: Format, report: &comparison::Check) -> Result<Status> {
        let page = |format| pages::check::page(report, self.depth.depth(format, TOP));
        if let Some(path) = &self.summary {
            let file = File::options().create(true).append(true).open(path);
            file.and_then(|mut file| markdown::write(&page(Format::Markdown), &mut file))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if let Some(path) = &self.junit {
            deliver(Some(path), |out| Ok(junit::write(report, out)?))?;
        }
        let mut is_delivered = false;
        deliver(self.output.output.as_deref(), |out| {
            if format == Format::Junit {
                junit::write(report, out)?;
            } else {
                let rendition =
                    Rendition { report, rows: &report.workloads, page: &|| page(format) };
                self.output.render(format, rendition, out)?;
            }
            out.flush()?;
            is_delivered = true;
            Ok(())
        })?;
        self.output.conclude(format, &report.coverage);
        if format != Format::Text || self.output.output.is_some() {
            let unsettled =
                report.workloads.iter().filter(|checked| checked.verdict > Verdict::Pass);
            unsettled.for_each(|checked| super::warn(&printable(&pages::check::headline(checked))));
        }
        match report.verdict {
            Verdict::Fail => Ok(Status::Regression),
            Verdict::Undecided => Ok(Status::Incomplete),
            Verdict::Pass | Verdict::Updated => {
                ensure!(is_delivered, "the output was closed before the report was written");
                Ok(Status::Done)
            }
        }
    }
}

/// Names the workload in the error of `step`.
fn in_workload<T>(plan: &Plan, step: impl FnOnce() -> Result<T>) -> Result<T> {
    match &plan.name {
        Some(name) => step().with_context(|| format!("workload {name}")),
        None => step(),
    }
}

fn save_baseline(path: &Path, checked: &Checked) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    deliver(Some(path), |out| Ok(writeln!(out, "{}", baseline::to_json(&checked.workload)?)?))
}

/// There is at least one workload.
fn gather(workloads: Vec<Checked>) -> comparison::Check {
    let incomplete = workloads.iter().find(|checked| !checked.coverage.complete);
    comparison::Check {
        schema_version: SCHEMA_VERSION,
        verdict: workloads
            .iter()
            .map(|checked| checked.verdict)
            .max()
            .unwrap_or(Verdict::Undecided),
        coverage: incomplete.unwrap_or(&workloads[0]).coverage.clone(),
        workloads,
    }
}
