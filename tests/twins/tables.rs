//! The scores as the tables of docs/accuracy.md.

use std::collections::BTreeMap;

use crate::page::table;
use crate::score::{Score, Topic};

/// Each table with the name of its place in the page.
pub fn all(scores: &[Score]) -> [(&'static str, String); 3] {
    let (inspected, read): (Vec<_>, Vec<_>) =
        scores.iter().partition(|score| score.through_walinspect);
    let has_error = |score: &Score| score.topic != Topic::PageWritesMidCycle;
    [
        ("files", from_files(&only(&read, has_error)) + &range_summary(&read)),
        (
            "walinspect",
            through_walinspect(&only(&inspected, has_error)) + &range_summary(&inspected),
        ),
        ("trials", by_trial(&only(&read, |score| score.limit.is_finite()))),
    ]
}

fn only<'a>(scores: &[&'a Score], keep: impl Fn(&Score) -> bool) -> Vec<&'a Score> {
    scores.iter().copied().filter(|score| keep(score)).collect()
}

fn from_files(scores: &[&Score]) -> String {
    let header = [
        "Prediction",
        "Target",
        "Within target",
        "Median error",
        "Worst error",
        "Range holds",
        "Widest range",
    ];
    let rows = group(scores, |score| score.topic).into_iter().map(|(topic, scores)| {
        let target = scores.iter().map(|score| score.limit).fold(f64::INFINITY, f64::min);
        let mut row = vec![label(topic).to_owned()];
        row.extend(match target.is_finite() {
            true => [format!("{:.0}%", 100.0 * target), share(&scores, Score::on_target)],
            false => ["none".to_owned(), String::new()],
        });
        row.extend(errors_and_ranges(&scores));
        row
    });
    table(&header, rows)
}

fn through_walinspect(scores: &[&Score]) -> String {
    let header = ["Prediction", "Median error", "Worst error", "Range holds", "Widest range"];
    let rows = group(scores, |score| score.topic).into_iter().map(|(topic, scores)| {
        [label(topic).into()].into_iter().chain(errors_and_ranges(&scores)).collect()
    });
    table(&header, rows)
}

fn by_trial(scores: &[&Score]) -> String {
    let header = [
        "Trial",
        "Within target",
        "Worst error in bytes",
        "Its prediction",
        "Error in page writes",
    ];
    let rows = group(scores, |score| score.trial.clone()).into_iter().map(|(trial, scores)| {
        let (writes, bytes): (Vec<&Score>, Vec<_>) =
            scores.iter().partition(|s| s.topic == Topic::PageWrites);
        let worst = *by_error(&bytes).last().unwrap();
        vec![
            format!("`{trial}`"),
            share(&scores, Score::on_target),
            signed(worst),
            label(worst.topic).into(),
            writes.first().map_or_default(|score| signed(score)),
        ]
    });
    table(&header, rows)
}

fn errors_and_ranges(scores: &[&Score]) -> [String; 4] {
    let sorted = by_error(scores);
    [
        format!("{:.2}%", 100.0 * sorted[sorted.len() / 2].error().abs()),
        signed(sorted.last().unwrap()),
        share(scores, Score::in_range),
        format!("{:.1}%", 100.0 * scores.iter().map(|score| score.width()).fold(0.0, f64::max)),
    ]
}

fn range_summary(scores: &[&Score]) -> String {
    format!(
        "\nThe range holds the truth in {} predictions. The target is 95%.\n",
        share(scores, Score::in_range)
    )
}

fn group<'a, K: Ord>(
    scores: &[&'a Score],
    key: impl Fn(&Score) -> K,
) -> BTreeMap<K, Vec<&'a Score>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &score in scores {
        groups.entry(key(score)).or_default().push(score);
    }
    groups
}

fn by_error<'a>(scores: &[&'a Score]) -> Vec<&'a Score> {
    let mut sorted = scores.to_vec();
    sorted.sort_by(|a, b| a.error().abs().total_cmp(&b.error().abs()));
    sorted
}

fn share(scores: &[&Score], test: fn(&Score) -> bool) -> String {
    format!("{} of {}", scores.iter().filter(|score| test(score)).count(), scores.len())
}

fn signed(score: &Score) -> String {
    format!("{:+.2}%", 100.0 * score.error())
}

fn label(topic: Topic) -> &'static str {
    match topic {
        Topic::AnalyzeFpwOff => "`fpw_off` in `analyze`",
        Topic::FpwOff => "full_page_writes=off",
        Topic::Pushdown => "pushdown",
        Topic::Lz4 => "wal_compression=lz4",
        Topic::Zstd => "wal_compression=zstd",
        Topic::Pglz => "wal_compression=pglz",
        Topic::CompressedToPlain => "compressed WAL to uncompressed",
        Topic::CompressedToFpwOff => "compressed WAL to full_page_writes=off",
        Topic::AnalyzeCompression => "lz4 and zstd in `analyze`, from its small sample",
        Topic::MaxWalSize => "max_wal_size, with `--observed`",
        Topic::MaxWalSizeUntold => "max_wal_size",
        Topic::CheckpointTimeout => "checkpoint_timeout, with `--observed`",
        Topic::CheckpointTimeoutUntold => "checkpoint_timeout",
        Topic::PageWrites | Topic::PageWritesMidCycle => "doublewrite page writes",
    }
}
