//! Moves batches from the scan, through threads that encode them, to whoever takes them in order.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::Result;

use super::batch::{Batch, Offer};
use crate::report::Coverage;
use crate::scan::ordered;

pub struct Pump {
    /// A batch is full once it has this many.
    pub rows: usize,
    pub threads: usize,
}

impl Pump {
    pub fn run<Row: Send, T: Default>(
        self,
        fill: impl FnOnce(&mut Batch<Row>, Offer<'_, Row>) -> Result<Coverage> + Send,
        encode: impl Fn(&Batch<Row>, &mut T) -> Result<()> + Sync,
        mut take: impl FnMut(&mut T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<Coverage> {
        let (send_full, full) = mpsc::sync_channel(0);
        let spent = Mutex::new(Vec::new());
        let spent = || spent.lock().unwrap_or_else(PoisonError::into_inner);
        std::thread::scope(|scope| {
            let filler = scope.spawn(move || {
                let mut batch = Batch::default();
                let coverage = fill(&mut batch, &mut |batch| {
                    if batch.rows.len() < self.rows {
                        return ControlFlow::Continue(());
                    }
                    let sent = send_full.send(std::mem::take(batch));
                    *batch = spent().pop().unwrap_or_default();
                    sent.map_or(ControlFlow::Break(()), ControlFlow::Continue)
                })?;
                if !batch.rows.is_empty() {
                    // Nobody listens once `take` has had enough.
                    let _ = send_full.send(batch);
                }
                Ok(coverage)
            });
            let mut failure = None;
            ordered::run(
                self.threads,
                full.into_iter(),
                || (),
                |(), mut batch, outlet| {
                    outlet.emit(1, |(encoded, error): &mut (T, Option<_>)| {
                        *error = encode(&batch, encoded).err();
                        batch.clear();
                        spent().push(batch);
                    })
                },
                |(encoded, error)| {
                    error.take().map_or_else(|| take(encoded), Err).unwrap_or_else(|error| {
                        failure = Some(error);
                        ControlFlow::Break(())
                    })
                },
            );
            let coverage = filler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            failure.map_or(coverage, Err)
        })
    }
}
