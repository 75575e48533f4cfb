//! The images that frequent checkpoints cause.

use super::case::{Case, lines};
use super::sql;
use crate::report::{Basis, Finding, ratio};
use crate::units::{bytes, count, percent, seconds};

/// At this spacing, a longer crash recovery is no longer a small price.
const RARE_ENOUGH_SECONDS: f64 = 870.0;
const LEAST_SHARE: f64 = 0.1;

pub fn find(case: &Case<'_>) -> Option<Finding> {
    let (report, schedule) = (case.report, &case.report.schedule);
    let interval = schedule.interval_seconds.filter(|&seconds| seconds < RARE_ENOUGH_SECONDS)?;
    let scenario = report.scenario("checkpoints")?;
    let saving =
        case.saving(case.gain(scenario), 0).filter(|saving| saving.byte_share >= LEAST_SHARE)?;
    let tax = report.totals.bytes.saturating_sub(report.scenario("pushdown")?.bytes);
    let settings: Vec<_> =
        sql::settings_of(scenario).map(|(name, value)| format!("{name}={value}")).collect();
    let is_known = matches!(schedule.max_wal_size_basis, Some(Basis::Given | Basis::Server));
    let caution = if is_known { "" } else { ", unless already higher" };
    let reminder = (!is_known).then(|| "-- Only where the present value is lower.".to_owned());
    Some(Finding {
        message: format!(
            "{} checkpoints came {} and {} apart, and the images after them are {} of the WAL.",
            count(schedule.checkpoints),
            seconds(interval),
            bytes(schedule.interval_bytes?),
            percent(ratio(tax, report.totals.bytes))
        ),
        evidence: scenario.caveat.iter().cloned().collect(),
        candidates: lines([
            "max_wal_size, if the server's log says `checkpoint starting: wal`",
            "checkpoint_timeout, if it says `time`",
            "CHECKPOINT commands or backups, if it says `force`; no setting holds those back",
        ]),
        fix: format!("Space the checkpoints out: {}{caution}.", settings.join(", ")),
        sql: reminder.into_iter().chain(sql::alter_system(sql::settings_of(scenario))).collect(),
        risk: scenario.risks.join(" "),
        ..case.gainers(scenario)?.finding(saving)
    })
}
