//! A check as JUnit XML: a suite for each workload, and a case for each budget.

use std::io::{self, Write};

use maud::{Html, html};

use super::text::printable;
use crate::report::comparison::{Check, Checked, Judgement, Verdict};

/// A budget, or the window as a whole.
struct Case<'a> {
    name: &'a str,
    verdict: Verdict,
    message: &'a str,
    /// The lines that explain a failure.
    causes: String,
}

pub fn write(report: &Check, out: &mut dyn Write) -> io::Result<()> {
    let suites = html! { testsuites name="waltax" { @for checked in &report.workloads { (suite(checked)) } } };
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}", suites.into_string())
}

fn suite(checked: &Checked) -> Html {
    let doubts = checked.doubts.join(" ");
    let verdict = if doubts.is_empty() { Verdict::Pass } else { Verdict::Undecided };
    let window = Case { name: "window", verdict, message: &doubts, causes: String::new() };
    let budgets = checked.budgets.iter().map(|judged| Case {
        name: &judged.budget,
        verdict: judged.verdict,
        message: &judged.message,
        causes: causes(checked, judged),
    });
    let cases: Vec<_> = [window].into_iter().chain(budgets).collect();
    let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count();
    let name = checked
        .name
        .as_ref()
        .map_or("waltax".to_owned(), |name| format!("waltax.{}", printable(name)));
    html! {
        testsuite name=(name) tests=(cases.len()) failures=(count(Verdict::Fail)) errors=(count(Verdict::Undecided)) {
            @for case in &cases {
                @let message = printable(case.message);
                testcase classname=(name) name=(printable(case.name)) {
                    @match case.verdict {
                        Verdict::Fail => failure message=(message) { (message) (case.causes) },
                        Verdict::Undecided => error message=(message) { (message) },
                        Verdict::Pass | Verdict::Updated => system-out { (message) },
                    }
                }
            }
        }
    }
}

/// The findings of a rule, or else what changed.
fn causes(checked: &Checked, judged: &Judgement) -> String {
    let found = checked.findings.iter().filter(|found| judged.covers_rule(&found.rule));
    let mut lines: Vec<_> = found.flat_map(|found| [&found.message, &found.fix]).collect();
    if lines.is_empty() {
        let changes = checked.comparison.iter().flat_map(|comparison| comparison.causes());
        lines.extend(changes.map(|change| &change.message));
    }
    lines.iter().map(|line| format!("\n{}", printable(line))).collect()
}
