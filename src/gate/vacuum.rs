//! What a vacuum in mid-run could have cost. It changes where new row versions fit, and an update
//! that finds its page full is not HOT: it locks the row, logs all of it and enters every index.

use super::rates::{HOT_UPDATE, LOCK, Rate, Rates, UPDATE, table_of};
use super::reason::knows;
use crate::report::workload::{RelationUse, Workload};

pub const REMEDY: &str = "For steady figures switch autovacuum off, as --ephemeral does";
/// Each update that moves takes a lock, and one that changes an indexed column need not.
const LEAST_LOCKS_A_MOVE: f64 = 0.8;
/// The moves are priced by means, which they may exceed.
const MARGIN: f64 = 1.25;
const NOTABLE_SHIFT: f64 = 0.01;

pub fn note(before: &Workload, after: &Workload) -> Option<String> {
    let [old, new] =
        [before, after].map(|side| Rates::of(side, side.relations.values()).hot_share());
    ((before.vacuumed || after.vacuumed) && (old? - new?).abs() >= NOTABLE_SHIFT).then(|| {
        format!("A vacuum ran during the workload, which can itself change how many updates are HOT. {REMEDY}.")
    })
}

/// The most that a vacuum could have added to the relations that `counts`, for each unit.
pub fn possible_cost(
    before: &Workload,
    after: &Workload,
    counts: impl Fn(&str, &RelationUse) -> bool,
) -> Rate {
    if !before.vacuumed && !after.vacuumed {
        return Rate::default();
    }
    let [old_tables, new_tables] = [before, after].map(Rates::by_table);
    let cost = |(name, used): (&String, &RelationUse)| {
        let key = table_of(name, used).filter(|_| counts(name, used) && knows(before, name))?;
        let table = new_tables.get(key)?;
        let share = MARGIN * share_crowded_out(old_tables.get(key)?, table)?;
        let own = Rates::of(after, [used]);
        let moves = share * own.updates();
        let dearer =
            (own.get(UPDATE).size() - own.get(HOT_UPDATE).size()).max(0.0) + locks(&own).size();
        let indexed_rows = table.sum(|name| name == UPDATE || name == "Heap/INSERT").records;
        let of_entries = share * table.updates() / indexed_rows;
        let entries = own.sum(|name| !name.starts_with("Heap"));
        Some(Rate {
            records: moves + of_entries * entries.records,
            bytes: moves * dearer + of_entries * entries.bytes,
        })
    };
    after.relations.iter().filter_map(cost).sum()
}

/// The share of a table's updates that are no longer HOT, if that is for lack of room.
fn share_crowded_out(old: &Rates<'_>, new: &Rates<'_>) -> Option<f64> {
    let lost = old.hot_share()? - new.hot_share().filter(|&share| share > 0.0)?;
    let more_locks = locks(new).records - locks(old).records;
    (lost > 0.0 && more_locks >= LEAST_LOCKS_A_MOVE * lost * new.updates()).then_some(lost)
}

fn locks(rates: &Rates<'_>) -> Rate {
    rates.sum(|name| name.starts_with(LOCK))
}
