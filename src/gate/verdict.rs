//! A run held against all its terms.

use anyhow::{Result, bail, ensure};

use super::budget::{Bound, Limit, Subject};
use super::compare::{NOTABLE, compare, is_cut_finer, mismatch};
use super::run::Run;
use super::{judgement, measure};
use crate::report::comparison::{Checked, Metric, Verdict};
use crate::report::workload::Workload;
use crate::units;

/// What a run is held against.
pub struct Terms {
    pub name: Option<String>,
    pub baseline_path: Option<String>,
    pub baseline: Option<Workload>,
    pub budgets: Vec<(Subject, Limit)>,
    /// The rules whose findings fail the run, and those that are neither judged nor shown.
    pub fail_on: Vec<String>,
    pub ignore: Vec<String>,
}

impl Terms {
    /// Refuses terms that no run could be judged by.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            !self.budgets.is_empty() || !self.fail_on.is_empty(),
            "there is nothing to check; give --baseline FILE, a --budget or a waltax.toml"
        );
        match self.budgets.iter().find(|(_, limit)| limit.bound.needs_baseline()) {
            Some((subject, _)) if self.baseline.is_none() => {
                bail!("the budget for {subject} is relative, so it needs --baseline FILE")
            }
            _ => Ok(()),
        }
    }

    pub fn judge(&self, run: &Run) -> Result<Checked> {
        let baseline = self.baseline.as_ref();
        if let Some(cause) = baseline.and_then(|before| mismatch(before, &run.workload)) {
            bail!(
                "this run cannot be compared with {}: {cause}; make them alike, or record it again with --update",
                self.path()
            );
        }
        let absence = run.absence_doubt().filter(|_| !self.expects_nothing());
        let can_be_judged = run.coverage.complete && absence.is_none();
        let savepoints = baseline.and_then(|before| run.savepoint_doubt(before));
        let mut checked = self.unjudged(run, [run.gap_doubt(), absence, savepoints]);
        if can_be_judged {
            for (subject, limit) in &self.budgets {
                checked.budgets.push(judgement::of_budget(subject, *limit, run, baseline)?);
            }
            let rules = self.fail_on.iter().map(|rule| judgement::of_rule(rule, &checked.findings));
            checked.budgets.extend(rules);
        }
        (checked.verdict, checked.message) = conclusion(&checked);
        if let (Verdict::Fail, Some(comparison)) = (checked.verdict, &mut checked.comparison) {
            // What grew explains a failure, even where something else shrank by more.
            for changes in [&mut comparison.relations, &mut comparison.record_types] {
                changes.sort_by_key(|change| change.growth() < 0.0);
            }
        }
        checked.improved = checked.verdict == Verdict::Pass
            && baseline.is_some_and(|before| is_gain(before, &run.workload));
        Ok(checked)
    }

    /// For `--update`, which may write the baseline only if the verdict is `Updated`.
    pub fn record(&self, run: &Run) -> Checked {
        // An empty baseline from the wrong database would let every later run pass.
        let mut checked = self.unjudged(run, [run.gap_doubt(), run.database_doubt()]);
        let (verdict, outcome) = match run.workload.transactions {
            _ if !checked.doubts.is_empty() => (Verdict::Undecided, "was not written".to_owned()),
            0 => (Verdict::Updated, "now says that the workload writes nothing".to_owned()),
            count => {
                (Verdict::Updated, format!("now holds {}", units::counted(count, "transaction")))
            }
        };
        (checked.verdict, checked.message) = (verdict, format!("{} {outcome}", self.path()));
        checked
    }

    fn path(&self) -> &str {
        self.baseline_path.as_deref().unwrap_or_default()
    }

    fn unjudged(&self, run: &Run, doubts: impl IntoIterator<Item = Option<String>>) -> Checked {
        let heeded = run.findings.iter().filter(|found| !self.ignore.contains(&found.rule));
        Checked {
            name: self.name.clone(),
            baseline: self.baseline_path.clone(),
            verdict: Verdict::Undecided,
            message: String::new(),
            improved: false,
            doubts: doubts.into_iter().flatten().collect(),
            budgets: Vec::new(),
            comparison: self.baseline.as_ref().map(|before| compare(before, &run.workload)),
            findings: heeded.cloned().collect(),
            coverage: run.coverage.clone(),
            workload: run.workload.clone(),
        }
    }

    fn expects_nothing(&self) -> bool {
        let allows_nothing = |(subject, limit): &(Subject, Limit)| {
            matches!(
                subject,
                Subject::Metric(Metric::OwnBytes | Metric::OwnRecords | Metric::TotalBytes)
            ) && limit.bound == Bound::Ceiling(0.0)
        };
        self.baseline.as_ref().is_some_and(|baseline| baseline.transactions == 0)
            || self.budgets.iter().any(allows_nothing)
    }
}

/// A budget that is surely exceeded outweighs any doubt.
fn conclusion(checked: &Checked) -> (Verdict, String) {
    let with = |verdict| checked.budgets.iter().filter(|judged| judged.verdict == verdict).count();
    let of_all = units::counted(checked.budgets.len() as u64, "budget");
    match (with(Verdict::Fail), with(Verdict::Undecided)) {
        (failed @ 1.., _) => (Verdict::Fail, format!("over {failed} of {of_all}")),
        (_, open @ 1..) => (Verdict::Undecided, format!("{open} of {of_all} cannot be judged")),
        _ if checked.doubts.is_empty() => (Verdict::Pass, format!("within {of_all}")),
        _ => (Verdict::Undecided, "the window does not show the whole workload".to_owned()),
    }
}

fn is_gain(before: &Workload, after: &Workload) -> bool {
    let fell = |metric| {
        let (old, new) = (measure::each(before, metric), measure::each(after, metric));
        new.high < old.low - NOTABLE * if metric == Metric::LockOnlyShare { 1.0 } else { old.low }
    };
    !is_cut_finer(before, after)
        && [Metric::OwnBytes, Metric::OwnRecords, Metric::LockOnlyShare].into_iter().any(fell)
}
