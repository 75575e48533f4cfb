//! Predictions: the same records under other settings.
//!
//! `images` prices each slot under the checkpoints as they fell. `simulation` moves the checkpoints,
//! by the triggers that `schedule` knows or infers. `volume` puts the two together, and `scenario`
//! says what the result assumes and risks.

mod budget;
mod checkpointer;
mod compression;
mod curve;
mod doublewrite;
mod images;
mod scenario;
mod schedule;
mod settings;
mod simulation;
mod volume;

pub use budget::Limits;
pub use doublewrite::Buffer;
pub use scenario::{Context, Predictor};
pub use settings::{Settings, Strategy};

use super::{Summary, relations};
use crate::catalog::Catalog;
use crate::report::{SCHEMA_VERSION, WhatIf};

/// The one scenario that `settings` describe, or every remedy if they change nothing.
pub fn report(
    summary: &Summary,
    catalog: &Catalog,
    context: &Context<'_>,
    settings: &Settings,
) -> anyhow::Result<WhatIf> {
    let predictor = Predictor::new(summary, context);
    let ranks = *settings == Settings::default();
    let mut predictions =
        if ranks { predictor.remedies(false) } else { vec![predictor.asked(settings)?] };
    predictions.sort_by_key(|prediction| prediction.scenario.bytes);
    Ok(WhatIf {
        schema_version: SCHEMA_VERSION,
        coverage: summary.coverage.clone(),
        time: summary.period(),
        totals: summary.totals(),
        schedule: predictor.schedule(),
        curve: if ranks { predictor.curve() } else { Vec::new() },
        tables: relations::tables(&relations::relations(summary, catalog, &predictions)),
        scenarios: predictions.into_iter().map(|prediction| prediction.scenario).collect(),
        server: context.server.cloned(),
    })
}
