//! What to run and judge: waltax.toml, with the command line laid over it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};

use crate::cli::input::InputArgs;
use crate::cli::warn;
use crate::findings;
use crate::gate::budget::{self, Limit, Subject};
use crate::gate::config::{self, Plan, Step};
use crate::gate::unknown;
use crate::report::comparison::ALL_RULES;

/// The arguments that name WAL which is already written.
pub const PAST_WINDOWS: [&str; 6] = ["paths", "restore_command", "demo", "from", "to", "last"];

#[derive(Args)]
#[command(next_help_heading = "Gate")]
pub struct PlanArgs {
    /// Compare with this file, which --update writes
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// How far own bytes and own records may rise above the baseline [default: 2%]
    #[arg(long, value_name = "PERCENT", value_parser = budget::parse_percent)]
    max_increase: Option<f64>,

    /// Limit own_bytes, own_records, lock_only_share, commits, fpi_bytes, total_bytes or table:NAME
    /// to such as +5%, +64B, 2kB or '10MB total', or switch a limit off
    #[arg(long, value_name = "NAME=LIMIT", value_parser = budget::parse_assignment)]
    budget: Vec<(Subject, Option<Limit>)>,

    /// Divide by this many operations instead of by the transactions
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    operations: Option<u64>,

    /// Fail on a finding of these rules, or of `all`
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    fail_on: Vec<String>,

    /// Leave out the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<String>,

    /// Count this database [default: on a server, the connected one and new ones; in files, all]
    #[arg(long, value_name = "NAME|OID")]
    database: Vec<String>,

    /// Count every database
    #[arg(long, conflicts_with = "database")]
    all_databases: bool,

    /// Take workloads and budgets from this file [default: waltax.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Only these workloads of that file
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    workload: Vec<String>,

    /// Run this SQL file as the workload
    #[arg(long, short, value_name = "FILE", conflicts_with = "watched", conflicts_with_all = PAST_WINDOWS)]
    file: Option<PathBuf>,

    /// First run this SQL file, unmeasured
    #[arg(long, value_name = "FILE", conflicts_with_all = PAST_WINDOWS)]
    setup_sql: Option<PathBuf>,

    /// First run this shell command, unmeasured
    #[arg(long, value_name = "COMMAND", conflicts_with_all = PAST_WINDOWS)]
    setup: Option<String>,

    /// A setting of the cluster of --ephemeral
    #[arg(long, value_name = "NAME=VALUE", requires = "ephemeral", value_parser = parse_setting)]
    set: Vec<(String, String)>,
}

impl PlanArgs {
    /// At least one.
    pub fn plans(&self, input: &InputArgs) -> Result<Vec<Plan>> {
        let mut plans = self.configured()?;
        let names: Vec<String> = plans.iter().filter_map(|plan| plan.name.clone()).collect();
        if let Some(name) = self.workload.iter().find(|name| !names.contains(name)) {
            bail!(unknown("workload", name, names.iter().map(String::as_str)));
        }
        plans.retain(|plan| {
            self.workload.is_empty()
                || self.workload.iter().any(|name| plan.name.as_ref() == Some(name))
        });
        let names_one_run = is_past(input)
            || input.live.work().is_some()
            || self.file.is_some()
            || self.baseline.is_some();
        ensure!(
            plans.len() == 1 || !names_one_run,
            "the command line describes one run, but there are several workloads; add --workload with one of {}",
            names.join(", ")
        );
        plans.into_iter().map(|plan| self.lay_over(plan)).collect()
    }

    fn configured(&self) -> Result<Vec<Plan>> {
        let path = self.config.as_deref().unwrap_or(Path::new(config::DEFAULT_PATH));
        let is_asked_for = self.config.is_some() || !self.workload.is_empty();
        if !is_asked_for && !path.exists() {
            return Ok(vec![Plan::default()]);
        }
        let plans = config::load(path)?;
        if !is_asked_for && self.baseline.is_some() && plans.iter().any(|plan| plan.name.is_some())
        {
            warn(
                "waltax.toml is not used, as its workloads have their own baselines; --workload NAME picks one",
            );
            return Ok(vec![Plan::default()]);
        }
        Ok(plans)
    }

    fn lay_over(&self, mut plan: Plan) -> Result<Plan> {
        plan.baseline = self.baseline.clone().or(plan.baseline);
        plan.operations = self.operations.or(plan.operations);
        plan.work = self.file.clone().map(Step::SqlFile).or(plan.work);
        plan.setup.extend(self.setup_sql.clone().map(Step::SqlFile));
        plan.setup
            .extend(self.setup.clone().map(|line| Step::Shell { line, folder: PathBuf::new() }));
        plan.settings.extend(self.set.iter().cloned());
        plan.budgets.extend(self.max_increase.into_iter().flat_map(budget::max_increase));
        plan.budgets.extend(self.budget.iter().cloned());
        plan.choose_databases(self.database.clone(), self.all_databases.then_some(true));
        plan.fail_on = rules(plan.fail_on.iter().chain(&self.fail_on), &[ALL_RULES])?;
        plan.ignore = rules(plan.ignore.iter().chain(&self.ignore), &[])?;
        Ok(plan)
    }
}

/// Whether the WAL is already written, so that nothing is to be run.
pub fn is_past(input: &InputArgs) -> bool {
    input.demo || input.archive.is_given() || input.window.window() != Default::default()
}

/// The rules as they are spelt, each once.
fn rules<'a>(
    given: impl Iterator<Item = &'a String>,
    also: &[&'static str],
) -> Result<Vec<String>> {
    let known = || findings::rule_names().chain(also.iter().copied());
    let mut rules: Vec<String> =
        given.map(|rule| rule.trim().to_lowercase().replace('_', "-")).collect();
    if let Some(rule) = rules.iter().find(|rule| !known().any(|known| known == *rule)) {
        bail!(unknown("rule", rule, known()));
    }
    rules.sort();
    rules.dedup();
    Ok(rules)
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("expected NAME=VALUE, such as wal_level=logical")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
