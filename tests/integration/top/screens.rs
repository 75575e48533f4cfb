//! The screens, on the built-in sample. `INSTA_UPDATE=always` rewrites the snapshots.

use std::sync::{Arc, LazyLock};

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use waltax::catalog::Catalog;
use waltax::report::Totals;
use waltax::source::archive;
use waltax::tui::reader::Reader;
use waltax::tui::snapshot::{News, Pulse, Request, Snapshot};
use waltax::tui::state::{Mode, State};
use waltax::tui::view;
use waltax::wal::LsnRange;

use crate::support::waltax;

static DEMO: LazyLock<Reader> = LazyLock::new(|| {
    let packed = include_bytes!("../../../fixtures/wal/demo/wal.tar.zst");
    let catalog = Catalog::from_json(include_str!("../../../fixtures/wal/demo/catalog.json"));
    let wal = archive::from_packed_tar("built-in sample", packed).unwrap();
    super::reader(wal, LsnRange::ALL, catalog.unwrap(), None, Default::default())
});

/// Without findings, whose words belong to their own tests.
fn plain_snapshot() -> Snapshot {
    let mut snapshot = DEMO.snapshot();
    Arc::make_mut(&mut snapshot.report).findings.clear();
    snapshot
}

/// Line feed is Enter, and `^` is Esc.
fn press(state: &mut State, keys: &str) {
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '^' => KeyCode::Esc,
            other => KeyCode::Char(other),
        };
        for request in state.press(code.into()) {
            match request {
                Request::Predict(Some(question)) => {
                    state.receive(News::Answer(DEMO.answer(question)))
                }
                Request::Samples(places) => {
                    let lines = DEMO.samples(&places).unwrap();
                    state.receive(News::Samples(places, Ok(lines)));
                }
                _ => {}
            }
        }
    }
}

fn screen(state: &mut State, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| view::draw(frame, state)).unwrap();
    terminal.backend().to_string()
}

fn after(keys: &str) -> String {
    let mut state = State::new(plain_snapshot(), false, 32);
    press(&mut state, keys);
    screen(&mut state, 80, 24)
}

#[test]
fn the_screens_look_as_they_did() {
    insta::assert_snapshot!("tables", after(""));
    insta::assert_snapshot!("relations", after("jj\n"));
    insta::assert_snapshot!("samples", after("jj\n\n\nj"));
    insta::assert_snapshot!("search", after("2s/HEAP/"));
    insta::assert_snapshot!("threshold", after("wll++"));
    insta::assert_snapshot!("help", after("?"));
    insta::assert_snapshot!("wide", screen(&mut State::new(plain_snapshot(), false, 32), 120, 36));
}

#[test]
fn the_recent_rates_are_those_of_the_pulses() {
    let mut snapshot = plain_snapshot();
    let redo = snapshot.report.checkpoints[1].redo_lsn.unwrap();
    let pulse = |second: u64| {
        let fpi_bytes = second.checked_sub(20).map_or(0, |since| (4 << 20) / (1 + since / 4));
        let totals =
            Totals { bytes: fpi_bytes + (1 << 20), fpi_bytes, commits: 300, ..Totals::default() };
        let to = redo + u64::from(second == 20);
        Pulse { from: redo, to, seconds: 1.0, totals, lock_only: 70 }
    };
    snapshot.pulses = (0..50).map(pulse).collect();
    snapshot.recent = Pulse { seconds: 2.0, ..pulse(20) };
    let mut state = State::new(snapshot, true, 32);
    press(&mut state, "zp");
    let shown = screen(&mut state, 80, 24);
    assert!(shown.contains("2.50 MB/s   80.0% images   150 commits/s, 35 lock-only/s"), "{shown}");
    insta::assert_snapshot!("recent", shown);
}

#[test]
fn the_figures_are_those_of_the_other_views() {
    let report = waltax(["analyze", "--demo"]).json();
    let tables = after("");
    for table in report["tables"].as_array().unwrap().iter().take(5) {
        let row = tables
            .lines()
            .find(|row| row.contains(&format!("{} ", table["table"].as_str().unwrap())));
        assert!(
            row.unwrap().contains(&waltax::units::bytes(table["bytes"].as_u64().unwrap())),
            "{tables}"
        );
    }
    let filter = ["--type", "Btree/INSERT_LEAF", "--relation", "orders_token_key"];
    let records = waltax(["records", "--demo"]).args(filter).json_lines();
    assert!(after("/token\n\n\n\n").contains(records.last().unwrap()["lsn"].as_str().unwrap()));

    let whatif = waltax(["whatif", "--demo", "--strategy", "pushdown", "--threshold", "8"]).json();
    let images = whatif["scenarios"][0]["storage"]["images"]["estimate"].as_u64().unwrap();
    assert!(after("wll--k").contains(&format!("makes ~{} images", waltax::units::count(images))));

    let mut state = State::new(DEMO.snapshot(), false, 32);
    let rule = report["findings"][0]["rule"].as_str().unwrap();
    for keys in ["1", "3", "5"] {
        press(&mut state, keys);
        assert!(screen(&mut state, 80, 24).contains(rule), "{keys}");
    }
}

#[test]
fn a_pause_holds_the_screen_and_a_selection_stays_on_its_row() {
    let mut state = State::new(plain_snapshot(), true, 32);
    press(&mut state, "jp");
    let paused = screen(&mut state, 80, 24);
    let mut later = plain_snapshot();
    later.entries.retain(|entry| &*entry.table != "public.stock");
    state.receive(News::Snapshot(later));
    assert_eq!(screen(&mut state, 80, 24), paused);
    press(&mut state, "p");
    assert!(!screen(&mut state, 80, 24).contains("public.stock"));
    press(&mut state, "\n");
    assert_eq!(state.drill().unwrap().path, ["public.customers"]);
    press(&mut state, "/q");
    assert_eq!(state.mode, Mode::Searching);
    press(&mut state, "^q");
    assert_eq!(state.mode, Mode::Quitting);
}

#[test]
fn every_pane_draws_at_every_size() {
    for keys in ["", "G\n\n\nG", "2/none\n\nj", "3G", "4", "5G", "?", "z"] {
        let mut state = State::new(DEMO.snapshot(), true, 32);
        press(&mut state, keys);
        for (width, height) in [(1, 1), (59, 50), (60, 18), (100, 40), (400, 120)] {
            let shown = screen(&mut state, width, height);
            assert_eq!(shown.contains("q quit"), width >= 60, "{keys:?}:\n{shown}");
        }
    }
}
