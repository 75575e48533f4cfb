//! Asks waltax to predict each twin from another, and compares.

use serde_json::Value;

use super::trial::{Subject, Trial, Twin};
use crate::support::{Cluster, waltax};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    AnalyzeFpwOff,
    FpwOff,
    Pushdown,
    Lz4,
    Zstd,
    Pglz,
    CompressedToPlain,
    CompressedToFpwOff,
    /// From a small sample, so only the range has a target.
    AnalyzeCompression,
    MaxWalSize,
    /// The same, when waltax is not told the setting that was in force.
    MaxWalSizeUntold,
    CheckpointTimeout,
    CheckpointTimeoutUntold,
    PageWrites,
    /// The estimate includes writes that the server makes only after such a window, so only the
    /// range can be judged.
    PageWritesMidCycle,
}

impl Topic {
    fn untold(self) -> Option<Topic> {
        match self {
            Topic::MaxWalSize => Some(Topic::MaxWalSizeUntold),
            Topic::CheckpointTimeout => Some(Topic::CheckpointTimeoutUntold),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Score {
    pub trial: String,
    pub topic: Topic,
    pub through_walinspect: bool,
    /// The arguments that repeat the prediction.
    pub command: String,
    pub truth: u64,
    pub estimate: u64,
    pub low: u64,
    pub high: u64,
    /// The largest relative error that meets the target.
    pub limit: f64,
}

impl Score {
    pub fn error(&self) -> f64 {
        (self.estimate as f64 - self.truth as f64) / self.truth.max(1) as f64
    }

    /// Through pg_walinspect only the range has a target.
    pub fn on_target(&self) -> bool {
        self.through_walinspect || self.error().abs() <= self.limit
    }

    pub fn in_range(&self) -> bool {
        (self.low..=self.high).contains(&self.truth)
    }

    pub fn width(&self) -> f64 {
        (self.high - self.low) as f64 / self.truth.max(1) as f64
    }

    /// From files, the settings that only change images must have a range of at most 5%.
    pub fn narrow_enough(&self) -> bool {
        self.through_walinspect || self.topic >= Topic::AnalyzeCompression || self.width() <= 0.05
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { trial, topic, command, truth, estimate, low, high, .. } = self;
        write!(
            f,
            "{trial} {topic:?}: {:+.2}%, truth {truth}, predicted {estimate} ({low} to {high})\n    waltax {command}",
            100.0 * self.error()
        )
    }
}

struct Question<'a> {
    topic: Topic,
    from: &'a Twin,
    args: Vec<String>,
    /// The setting that picks one of the scenarios of `analyze`.
    setting: Option<(&'static str, &'static str)>,
    truth: u64,
}

pub fn score(trial: &Trial, twins: &[Twin]) -> Vec<Score> {
    let base = &twins[0];
    let server = base.data_dir.as_ref().map(|data| {
        let db = Cluster::copy_of(base.wal.postgres.clone(), data);
        db.start_server();
        db
    });
    let mut scores = Vec::new();
    for question in questions(trial, twins) {
        scores.push(ask(trial, &question, None));
        // A server tells its own settings.
        let suits_server = std::ptr::eq(question.from, base) && question.topic.untold().is_none();
        if let Some(db) = server.as_ref().filter(|_| suits_server) {
            scores.push(ask(trial, &question, Some(db)));
        }
    }
    scores
}

fn questions<'a>(trial: &Trial, twins: &'a [Twin]) -> Vec<Question<'a>> {
    let base = &twins[0];
    let of_base = |topic, args: &str, truth| Question {
        topic,
        from: base,
        args: args.split(' ').map(String::from).collect(),
        setting: None,
        truth,
    };
    let mut questions = Vec::new();
    for from in twins {
        for to in twins {
            let changes: Vec<_> =
                to.settings.iter().filter(|new| !from.settings.contains(new)).collect();
            let [&(name, value)] = changes[..] else { continue };
            if let Some(topic) = topic(from, std::ptr::eq(from, base), name, value) {
                let truth = to.wal.stats().total().bytes;
                let mut args = vec!["whatif".to_owned(), format!("--set={name}={value}")];
                if let Some(topic) = topic.untold() {
                    questions.push(Question {
                        topic,
                        from,
                        args: args.clone(),
                        setting: None,
                        truth,
                    });
                    args.push(format!("--observed={name}={}", from.settings[0].1));
                }
                questions.push(Question { topic, from, args, setting: None, truth });
                if std::ptr::eq(from, base) && matches!(topic, Topic::Lz4 | Topic::Zstd) {
                    let question = of_base(Topic::AnalyzeCompression, "analyze", truth);
                    questions.push(Question { setting: Some((name, value)), ..question });
                }
            }
        }
    }
    if trial.subject == Subject::Images {
        let off = twins[1].wal.stats();
        let without_hints = off.total().bytes - off.get("XLOG/FPI_FOR_HINT").bytes;
        let question = of_base(Topic::AnalyzeFpwOff, "analyze", off.total().bytes);
        questions.push(Question { setting: Some(("full_page_writes", "off")), ..question });
        questions.push(of_base(Topic::Pushdown, "whatif --strategy=pushdown", without_hints));
    }
    if let Some(writes) = base.page_writes {
        let closed = trial.subject == Subject::Images;
        let topic = if closed { Topic::PageWrites } else { Topic::PageWritesMidCycle };
        questions.push(of_base(topic, "whatif --strategy=doublewrite", writes));
    }
    questions
}

/// Which single changes have a target.
fn topic(from: &Twin, from_base: bool, name: &str, value: &str) -> Option<Topic> {
    let has_images = from.settings.contains(&("full_page_writes", "on"));
    match (name, value) {
        ("checkpoint_timeout", _) => Some(Topic::CheckpointTimeout),
        ("max_wal_size", _) if from_base => Some(Topic::MaxWalSize),
        ("full_page_writes", "off") if from_base => Some(Topic::FpwOff),
        ("full_page_writes", "off") => Some(Topic::CompressedToFpwOff),
        ("wal_compression", "off") if has_images => Some(Topic::CompressedToPlain),
        ("wal_compression", "lz4") if has_images => Some(Topic::Lz4),
        ("wal_compression", "zstd") if has_images => Some(Topic::Zstd),
        ("wal_compression", "pglz" | "on") if has_images => Some(Topic::Pglz),
        _ => None,
    }
}

fn limit(trial: &Trial, topic: Topic) -> f64 {
    match topic {
        Topic::FpwOff | Topic::Pushdown
            if ["gin", "gist", "hash"].contains(&trial.workload.name) =>
        {
            0.02
        }
        Topic::FpwOff | Topic::Pushdown | Topic::Lz4 | Topic::Zstd => 0.01,
        Topic::AnalyzeFpwOff
        | Topic::Pglz
        | Topic::CompressedToPlain
        | Topic::CompressedToFpwOff => 0.02,
        Topic::MaxWalSize | Topic::MaxWalSizeUntold => 0.05,
        Topic::CheckpointTimeout | Topic::CheckpointTimeoutUntold => 0.10,
        Topic::PageWrites => 0.40,
        Topic::AnalyzeCompression | Topic::PageWritesMidCycle => f64::INFINITY,
    }
}

fn ask(trial: &Trial, question: &Question, server: Option<&Cluster>) -> Score {
    let mut source = question.from.wal.args();
    let mut command = waltax(&question.args);
    if let Some(db) = server {
        source[0] = "--via=walinspect".to_owned();
        command = command.on(db);
    }
    let report = command.args(&source).json();
    let is_asked = |scenario: &&Value| {
        question.setting.is_none_or(|(name, value)| scenario["settings"][name] == value)
    };
    let scenario = report["scenarios"].as_array().unwrap().iter().find(is_asked).unwrap();
    let (figure, field) = match question.topic {
        Topic::PageWrites | Topic::PageWritesMidCycle => (&scenario["page_writes"], "estimate"),
        _ => (scenario, "bytes"),
    };
    let number =
        |value: &Value| value.as_u64().unwrap_or_else(|| panic!("a field is missing in {figure}"));
    Score {
        trial: trial.name(),
        topic: question.topic,
        through_walinspect: server.is_some(),
        command: format!("{} {}", question.args.join(" "), source.join(" ")),
        truth: question.truth,
        estimate: number(&figure[field]),
        low: number(&figure["low"]),
        high: number(&figure["high"]),
        limit: limit(trial, question.topic),
    }
}
