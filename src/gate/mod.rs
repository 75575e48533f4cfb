//! The CI gate: a workload, its baseline and its budgets give a verdict. docs/gate.md is its manual.

pub mod baseline;
pub mod budget;
mod compare;
pub mod config;
pub mod ephemeral;
mod judgement;
mod measure;
mod rates;
mod reason;
pub mod run;
mod selection;
mod vacuum;
pub mod verdict;

pub use compare::compare;

/// Says that `word` is no known `what`, and suggests the nearest that is.
pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 20;
    let known: Vec<&str> = known.into_iter().collect();
    let distance = |name: &str| strsim::osa_distance(&name.to_lowercase(), &word.to_lowercase());
    let nearest = known.iter().min_by_key(|name| distance(name));
    match nearest.filter(|name| distance(name) <= (word.len() / 3).max(2)) {
        Some(name) => format!("unknown {what} {word:?}; did you mean {name:?}?"),
        None if known.is_empty() || known.len() > MOST_LISTED => format!("unknown {what} {word:?}"),
        None => format!("unknown {what} {word:?}; use one of {}", known.join(", ")),
    }
}
