//! One line of a results table, with its targets.

use crate::page;
use crate::timing::Timing;

pub struct Row {
    what: String,
    input: String,
    ours: Timing,
    one_thread: Option<Timing>,
    peer: Option<(String, Timing)>,
    targets: Vec<(String, bool)>,
}

impl Row {
    pub fn new(what: &str, input: &str, ours: Timing) -> Self {
        eprintln!("{what} on {input}: {}", duration(ours));
        Self {
            what: what.into(),
            input: input.into(),
            ours,
            one_thread: None,
            peer: None,
            targets: vec![],
        }
    }

    pub fn one_thread(self, timing: Timing) -> Self {
        Self { one_thread: Some(timing), ..self }
    }

    pub fn beside(self, name: &str, timing: Timing) -> Self {
        Self { peer: Some((name.into(), timing)), ..self }
    }

    pub fn target(mut self, text: impl Into<String>, met: bool) -> Self {
        self.targets.push((text.into(), met));
        self
    }

    /// At least `times` as fast as the peer.
    pub fn faster(self, times: f64) -> Self {
        let met = self.speed_ratio().expect("a peer") >= times;
        self.target(format!("{times}x as fast"), met)
    }

    /// At most `times` the peer's time.
    pub fn at_most(self, times: f64) -> Self {
        let met = self.speed_ratio().expect("a peer") * times >= 1.0;
        self.target(format!("at most {times}x the time"), met)
    }

    pub fn under_mb(self, megabytes: f64) -> Self {
        let met = self.ours.peak_mb < megabytes;
        self.target(format!("under {megabytes} MB"), met)
    }

    fn speed_ratio(&self) -> Option<f64> {
        self.peer.as_ref().map(|(_, peer)| peer.seconds / self.ours.seconds)
    }

    fn cells(&self) -> [String; 9] {
        let verdict = |(text, met): &(String, bool)| {
            format!("{text}: {}", if *met { "met" } else { "**missed**" })
        };
        [
            format!("`{}`", self.what),
            self.input.clone(),
            duration(self.ours),
            self.one_thread.map_or_default(duration),
            format!("{:.0} MB", self.ours.peak_mb),
            self.peer.as_ref().map_or_default(|(name, _)| name.clone()),
            self.peer.as_ref().map_or_default(|&(_, timing)| duration(timing)),
            self.speed_ratio().map_or_default(|ratio| format!("{ratio:.2}x")),
            self.targets.iter().map(verdict).collect::<Vec<_>>().join("; "),
        ]
    }
}

/// Columns that no row fills are left out.
pub fn table(rows: &[Row]) -> String {
    let header = [
        "waltax",
        "Input",
        "Time",
        "One thread",
        "Memory",
        "Beside",
        "Its time",
        "Speed",
        "Target",
    ];
    let cells: Vec<_> = rows.iter().map(Row::cells).collect();
    let used: Vec<_> =
        (0..header.len()).filter(|&at| cells.iter().any(|row| !row[at].is_empty())).collect();
    page::table(
        &used.iter().map(|&at| header[at]).collect::<Vec<_>>(),
        cells.iter().map(|row| used.iter().map(|&at| row[at].clone()).collect()),
    )
}

fn duration(Timing { seconds, .. }: Timing) -> String {
    if seconds < 1.0 { format!("{:.0} ms", 1000.0 * seconds) } else { format!("{seconds:.2} s") }
}
