//! The ranked findings.

use super::breakdown;
use crate::render::document::{Depth, Document, Tone};
use crate::report::Finding;
use crate::report::finding::Saving;
use crate::units::{bytes, count, counted, percent};

/// How many are shown on a page that should fit a screen.
const FEW: usize = 3;
const MOST_SQL_LINES: usize = 24;

pub fn section(document: &mut Document, findings: &[Finding], depth: Depth) {
    if findings.is_empty() {
        document.say(Tone::Plain, "No findings: no rule found a waste that is worth fixing.");
        return;
    }
    document.heading("Findings: largest saving first; savings overlap, and ~ marks a prediction");
    let several =
        breakdown::has_several(findings.iter().filter_map(|finding| finding.database.as_deref()));
    let shown = if depth.full { usize::MAX } else { FEW };
    for (rank, finding) in (1..).zip(findings.iter().take(shown)) {
        let place = finding.relation.as_deref().map(|name| {
            let name = breakdown::qualified(finding.database.as_deref(), Some(name), several);
            match finding.other_relations {
                0 => format!(" on {name}"),
                others => format!(" on {name} and {} more", count(others)),
            }
        });
        let (place, saving) = (place.unwrap_or_default(), saving(finding.saving));
        document.say(Tone::Item, format!("{rank}. {}{place}: a fix saves {saving}", finding.rule));
        if depth.full {
            detail(document, finding);
        } else {
            let sentences =
                [&finding.message].into_iter().chain(&finding.spread).chain([&finding.fix]);
            document.say(Tone::Plain, paragraph(sentences));
            likely_statement(document, finding);
        }
    }
    if !depth.full {
        let more = match findings.len().saturating_sub(shown) as u64 {
            0 => String::new(),
            more => format!(", and {}", counted(more, "more finding")),
        };
        document.say(Tone::Aside, format!("--full adds the evidence, SQL and risk of each{more}."));
    }
}

fn saving(saving: Saving) -> String {
    let in_bytes = format!("~{} ({})", bytes(saving.bytes.estimate), percent(saving.byte_share));
    match saving.commits {
        0 => in_bytes,
        commits => {
            format!("~{} commits ({}) and {in_bytes}", count(commits), percent(saving.commit_share))
        }
    }
}

fn likely_statement(document: &mut Document, finding: &Finding) {
    if let Some(statement) = &finding.statement {
        let words: Vec<_> = statement.split_whitespace().collect();
        document.say(Tone::Plain, format!("Likely statement: {}", words.join(" ")));
    }
}

fn paragraph<'a>(sentences: impl Iterator<Item = &'a String>) -> String {
    sentences.map(String::as_str).collect::<Vec<_>>().join(" ")
}

fn detail(document: &mut Document, finding: &Finding) {
    let sentences = [&finding.message].into_iter().chain(&finding.spread).chain(&finding.evidence);
    document.say(Tone::Plain, paragraph(sentences));
    if !finding.candidates.is_empty() {
        document.say(Tone::Plain, format!("Possible causes: {}.", finding.candidates.join("; ")));
    }
    likely_statement(document, finding);
    document.say(Tone::Plain, format!("Fix: {}", finding.fix));
    finding.sql.iter().take(MOST_SQL_LINES).for_each(|line| document.code(line));
    if finding.sql.len() > MOST_SQL_LINES {
        document
            .code(format!("-- --format json has all {} lines.", count(finding.sql.len() as u64)));
    }
    let [low, high] = [finding.saving.bytes.low, finding.saving.bytes.high].map(bytes);
    // The heading has given the figure already, so only a range adds to it.
    let range = if low == high { String::new() } else { format!(" Saving: {low} to {high}.") };
    document.say(Tone::Aside, format!("Risk: {}{range}", finding.risk));
}
