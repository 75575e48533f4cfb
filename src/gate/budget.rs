//! What is limited, and by how much.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::unknown;
use crate::report::comparison::Metric;
use crate::units;

const DEFAULT_INCREASE: f64 = 0.02;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Metric(Metric),
    /// The own bytes of a table with its indexes, TOAST and partitions, or of one index.
    Table(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound {
    /// A share of the baseline, on top of it.
    Increase(f64),
    /// An amount on top of the baseline.
    Margin(f64),
    Ceiling(f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limit {
    pub bound: Bound,
    /// For the whole run, rather than for each transaction or operation.
    pub in_total: bool,
}

/// As the user gave them; `None` switches one off.
pub type Budgets = BTreeMap<Subject, Option<Limit>>;

/// The budgets that apply: the given ones and, with a baseline, the defaults for the rest.
pub fn in_force(given: &Budgets, has_baseline: bool) -> Vec<(Subject, Limit)> {
    let mut budgets = Budgets::new();
    if has_baseline {
        budgets = max_increase(DEFAULT_INCREASE);
        budgets.insert(
            Subject::Metric(Metric::LockOnlyShare),
            Some(Bound::Margin(DEFAULT_INCREASE).into()),
        );
    }
    budgets.extend(given.clone());
    budgets.into_iter().filter_map(|(subject, limit)| Some((subject, limit?))).collect()
}

pub fn max_increase(share: f64) -> Budgets {
    let budget = |metric| (Subject::Metric(metric), Some(Bound::Increase(share).into()));
    [Metric::OwnBytes, Metric::OwnRecords].map(budget).into()
}

/// Reads `2%` or `+2 %`. A bare number could be a share or a percentage, unless it is 0.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let number = text.strip_suffix('%').or((text == "0").then_some(text)).and_then(parse_number);
    number
        .map(|percent| percent / 100.0)
        .ok_or_else(|| format!("{text:?} is not a percentage such as 2% or 0.5%"))
}

fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// Reads `own_bytes=+5%` or `table:orders=200B`.
pub fn parse_assignment(text: &str) -> Result<(Subject, Option<Limit>), String> {
    let (name, limit) =
        text.rsplit_once('=').ok_or("expected NAME=LIMIT, such as own_bytes=+5%")?;
    let subject: Subject = name.parse()?;
    let limit = Limit::parse(limit, subject.metric())?;
    Ok((subject, limit))
}

impl Subject {
    pub fn metric(&self) -> Metric {
        match self {
            Subject::Metric(metric) => *metric,
            Subject::Table(_) => Metric::OwnBytes,
        }
    }
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Subject, String> {
        let text = text.trim();
        if let Some(table) = text.strip_prefix("table:") {
            return Ok(Subject::Table(table.trim().to_owned()));
        }
        let spelling = text.replace('-', "_");
        let metric =
            Metric::ALL.into_iter().find(|metric| metric.name().eq_ignore_ascii_case(&spelling));
        metric.map(Subject::Metric).ok_or_else(|| {
            let unknown = unknown("budget", text, Metric::ALL.map(Metric::name));
            match unknown.ends_with('?') {
                true => unknown,
                false => format!("{unknown}, or table:NAME (in a file, a key of [budgets.tables])"),
            }
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Metric(metric) => f.write_str(metric.name()),
            Subject::Table(name) => write!(f, "table:{name}"),
        }
    }
}

impl From<Bound> for Limit {
    fn from(bound: Bound) -> Limit {
        Limit { bound, in_total: false }
    }
}

impl Limit {
    /// `None` for `off`.
    pub fn parse(text: &str, metric: Metric) -> Result<Option<Limit>, String> {
        let lowered = text.trim().to_lowercase();
        if lowered == "off" {
            return Ok(None);
        }
        let (amount, in_total) = lowered
            .strip_suffix("total")
            .map_or((&*lowered, false), |amount| (amount.trim_end(), true));
        let is_share = metric == Metric::LockOnlyShare;
        let bound =
            if is_share { Bound::of_share(amount) } else { Bound::of_amount(amount, metric) };
        let examples = match metric {
            Metric::LockOnlyShare => "+2 points, 5%",
            _ if metric.is_size() => "+2%, +64B, 1.5kB, 10MB total",
            _ => "+2%, +1, 6, 5000 total",
        };
        let limit =
            bound.filter(|_| !(is_share && in_total)).map(|bound| Limit { bound, in_total });
        limit.map(Some).ok_or_else(|| format!("{text:?} is not a limit such as {examples} or off"))
    }
}

impl Bound {
    fn of_share(text: &str) -> Option<Bound> {
        let points = text.strip_suffix("points").or(text.strip_suffix("point"));
        match points.and_then(parse_number) {
            Some(points) => Some(Bound::Margin(points / 100.0)),
            None if text.starts_with('+') => parse_percent(text).ok().map(Bound::Margin),
            None => parse_percent(text).ok().map(Bound::Ceiling),
        }
    }

    fn of_amount(text: &str, metric: Metric) -> Option<Bound> {
        if text.ends_with('%') {
            return parse_percent(text).ok().map(Bound::Increase);
        }
        let margin = text.strip_prefix('+');
        let amount = margin.unwrap_or(text);
        let size = || {
            units::parse_size(amount, 1).ok().filter(|_| metric.is_size()).map(|size| size as f64)
        };
        let number = if metric.is_size() { amount.trim_end_matches('b') } else { amount };
        parse_number(number).or_else(size).map(if margin.is_some() {
            Bound::Margin
        } else {
            Bound::Ceiling
        })
    }

    pub fn needs_baseline(self) -> bool {
        !matches!(self, Bound::Ceiling(_))
    }

    pub fn allows(self, baseline: f64) -> f64 {
        match self {
            Bound::Increase(share) => baseline * (1.0 + share),
            Bound::Margin(amount) => baseline + amount,
            Bound::Ceiling(amount) => amount,
        }
    }

    pub fn show(self, metric: Metric) -> String {
        // Rounded, so that 7% does not come back as 7.000000000000001%.
        let hundredths = |share: f64| (share * 1e8).round() / 1e6;
        match self {
            Bound::Increase(share) => format!("+{}%", hundredths(share)),
            Bound::Margin(share) if metric == Metric::LockOnlyShare => {
                format!("+{} points", hundredths(share))
            }
            Bound::Margin(amount) => format!("+{}", metric.show(amount)),
            Bound::Ceiling(amount) => metric.show(amount),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_read_as_people_write_them() {
        for (text, bound, in_total) in [
            ("own_bytes=+2%", Bound::Increase(0.02), false),
            ("Own-Bytes = 2 %", Bound::Increase(0.02), false),
            ("own_bytes=+64B", Bound::Margin(64.0), false),
            ("fpi_bytes=1.5 kB", Bound::Ceiling(1536.0), false),
            ("table:\"a=b\"=1MB Total", Bound::Ceiling(1_048_576.0), true),
            ("commits=+0% total", Bound::Increase(0.0), true),
            ("own_records=6.5", Bound::Ceiling(6.5), false),
            ("lock_only_share=+2 points", Bound::Margin(0.02), false),
            ("lock_only_share=5%", Bound::Ceiling(0.05), false),
            ("lock_only_share=0", Bound::Ceiling(0.0), false),
        ] {
            assert_eq!(
                parse_assignment(text).unwrap().1,
                Some(Limit { bound, in_total }),
                "{text}"
            );
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in [
            "own_bytes=1,5kB",
            "own_bytes=-2%",
            "own_bytes=nan%",
            "own_bytes=inf",
            "commits=1kB",
            "lock_only_share=2",
        ] {
            assert!(parse_assignment(text).is_err(), "{text}");
        }
    }
}
