//! `waltax top`. A reader thread follows the WAL, a pure state takes its news and the user's keys,
//! and a view draws that state.

mod drill;
mod knobs;
pub mod reader;
pub mod snapshot;
pub mod state;
pub mod view;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use signal_hook::consts::{SIGHUP, SIGQUIT};

use self::reader::Reader;
use self::snapshot::{News, Request};
use self::state::{Mode, State};
use crate::report::Coverage;

const REFRESH: Duration = Duration::from_secs(1);
const SIGNAL_CHECK: Duration = Duration::from_millis(200);
/// How long the reader gets to remove its temporary files, should it be busy at the end.
const LAST_WAIT: Duration = Duration::from_secs(1);

enum Message {
    Terminal(io::Result<Event>),
    Reader(Box<News>),
}

/// Runs until the user quits or `interrupted` is set, and returns what was read.
pub fn run(reader: Reader, interrupted: &AtomicBool) -> Result<Coverage> {
    let hung_up = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, hung_up.clone())?;
    }
    let mut state = State::new(reader.snapshot(), reader.follows(), reader.threshold());
    let _restore = Restore;
    let mut terminal = ratatui::try_init().context("cannot take over the terminal")?;

    let (to_screen, messages) = mpsc::channel();
    let (to_reader, requests) = mpsc::channel();
    let keys = to_screen.clone();
    // Reading a terminal that has gone never returns, so it must not hold up the end.
    thread::spawn(move || while keys.send(Message::Terminal(event::read())).is_ok() {});
    let reading = thread::spawn(move || serve(reader, &requests, &to_screen));

    let is_signalled = || interrupted.load(Ordering::Relaxed) || hung_up.load(Ordering::Relaxed);
    let mut is_stale = true;
    while state.mode != Mode::Quitting && !is_signalled() {
        ensure!(!reading.is_finished(), "reading the WAL stopped unexpectedly");
        if std::mem::take(&mut is_stale) {
            terminal.draw(|frame| view::draw(frame, &mut state))?;
        }
        for message in messages.recv_timeout(SIGNAL_CHECK).into_iter().chain(messages.try_iter()) {
            is_stale = true;
            match message {
                Message::Reader(news) => state.receive(*news),
                Message::Terminal(event) => match event.context("cannot read the terminal")? {
                    Event::Key(key)
                        if key.kind != KeyEventKind::Release && state.mode != Mode::Quitting =>
                    {
                        state.press(key).into_iter().for_each(|request| _ = to_reader.send(request))
                    }
                    _ => {}
                },
            }
        }
    }
    drop(to_reader);
    let deadline = Instant::now() + LAST_WAIT;
    while !reading.is_finished() && Instant::now() < deadline {
        thread::sleep(LAST_WAIT / 100);
    }
    Ok(state.newest().coverage())
}

/// Gives the terminal back, however `run` ends.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        // If the terminal has gone there is nothing to restore, and nobody to tell.
        let _ = ratatui::try_restore();
    }
}

/// Refreshes once a second and answers requests in between, until the screen has gone.
fn serve(mut reader: Reader, requests: &Receiver<Request>, screen: &Sender<Message>) {
    let tell = |news| _ = screen.send(Message::Reader(Box::new(news)));
    let mut question = None;
    let mut due = Instant::now() + REFRESH;
    loop {
        let wait = if reader.follows() {
            due.saturating_duration_since(Instant::now())
        } else {
            Duration::MAX
        };
        let first = match requests.recv_timeout(wait) {
            Ok(request) => Some(request),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                due = Instant::now() + REFRESH;
                reader.refresh();
                tell(News::Snapshot(reader.snapshot()));
                None
            }
        };
        // Of the questions that a key held down has queued, only the last is worth an answer.
        for request in first.into_iter().chain(requests.try_iter()) {
            match request {
                Request::Reset => {
                    reader.reset();
                    tell(News::Snapshot(reader.snapshot()));
                }
                Request::Predict(asked) => question = asked,
                Request::Samples(places) => {
                    let lines = reader.samples(&places).map_err(|error| format!("{error:#}"));
                    tell(News::Samples(places, lines));
                }
            }
        }
        if let Some(question) = question {
            tell(News::Answer(reader.answer(question)));
        }
    }
}
