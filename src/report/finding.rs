//! A diagnosis: a kind of waste, where it is, and its fix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Estimate;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Finding {
    pub rule: String,
    /// The name, else the locator, else null. Of several relations, the one with the largest part.
    pub relation: Option<String>,
    pub database: Option<String>,
    /// How many more relations it covers: partitions, tenants' tables, or all that a setting helps.
    pub other_relations: u64,
    /// How it divides among them, in a sentence.
    pub spread: Option<String>,
    /// What was measured.
    pub message: String,
    /// More of what was measured.
    pub evidence: Vec<String>,
    /// What could have caused it, where WAL cannot tell.
    pub candidates: Vec<String>,
    /// From a live server's pg_stat_statements, the statement that most likely wrote it.
    pub statement: Option<String>,
    pub saving: Saving,
    pub fix: String,
    /// The fix as lines of SQL, to be read and adapted. waltax never runs them.
    pub sql: Vec<String>,
    pub risk: String,
}

/// What this fix alone would have saved in the window. The savings of several findings overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saving {
    /// Of `totals.bytes`; for `switch-padding`, of `coverage.span.bytes`.
    pub bytes: Estimate,
    pub byte_share: f64,
    pub commits: u64,
    pub commit_share: f64,
}

impl Saving {
    /// What findings are ranked by.
    pub fn weight(&self) -> f64 {
        self.byte_share.max(self.commit_share)
    }
}
