//! Runs tasks on several threads and consumes what they make in task order.
//!
//! There is no consumer thread: each worker consumes its own items when its task's turn comes.
//! They are then still in its cache, and fetching them from another core's would cost more than the fold.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

/// The turn once the consumer has broken off, or a worker has panicked.
const STOPPED: usize = usize::MAX;
/// A turn usually comes sooner than a sleeping thread could be woken.
const SPINS_BEFORE_SLEEP: u32 = 10_000;

type Consumer<'a, Item> = &'a mut (dyn FnMut(&mut Item) -> ControlFlow<()> + Send);

struct Shared<'a, Item> {
    consumer: Mutex<Consumer<'a, Item>>,
    /// The number of the task whose items are next.
    turn: AtomicUsize,
    sleepers: Mutex<usize>,
    turn_passed: Condvar,
}

/// A worker's items. It goes on to later tasks while those of earlier ones wait for their turn.
pub struct Outlet<'s, 'a, Item> {
    shared: &'s Shared<'a, Item>,
    task: usize,
    /// Each with its task. `None` marks the task's end.
    waiting: VecDeque<(usize, Option<Item>)>,
    /// The latest is used first, as it is the likeliest to be in the cache.
    spare: Vec<Item>,
}

pub fn run<Task, Item: Default, Scratch>(
    jobs: usize,
    tasks: impl Iterator<Item = Task> + Send,
    new_scratch: impl Fn() -> Scratch + Sync,
    produce: impl Fn(&mut Scratch, Task, &mut Outlet<'_, '_, Item>) -> ControlFlow<()> + Sync,
    mut consume: impl FnMut(&mut Item) -> ControlFlow<()> + Send,
) {
    let shared = Shared {
        consumer: Mutex::new(&mut consume),
        turn: AtomicUsize::new(0),
        sleepers: Mutex::new(0),
        turn_passed: Condvar::new(),
    };
    let tasks = Mutex::new(tasks.enumerate());
    let next_task = || tasks.lock().ok()?.next();
    let work = || {
        let mut outlet =
            Outlet { shared: &shared, task: 0, waiting: VecDeque::new(), spare: Vec::new() };
        let mut scratch = new_scratch();
        let mut flow = std::iter::from_fn(next_task).try_for_each(|(number, task)| {
            outlet.task = number;
            produce(&mut scratch, task, &mut outlet)?;
            outlet.waiting.push_back((number, None));
            outlet.consume(usize::MAX)
        });
        if flow.is_continue() {
            flow = outlet.consume(0);
        }
        if flow.is_break() {
            shared.pass_turn(STOPPED);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..jobs {
            scope.spawn(work);
        }
        work();
    });
}

impl<Item: Default> Outlet<'_, '_, Item> {
    /// Has `fill` make the task's next item. Once `backlog` items are waiting, it waits for their turn.
    pub fn emit<T>(
        &mut self,
        backlog: usize,
        fill: impl FnOnce(&mut Item) -> T,
    ) -> ControlFlow<(), T> {
        let mut item = self.spare.pop().unwrap_or_default();
        let filled = fill(&mut item);
        self.waiting.push_back((self.task, Some(item)));
        self.consume(backlog - 1).map_continue(|()| filled)
    }

    /// Consumes the items whose turn has come, and waits for more until at most `left` remain.
    fn consume(&mut self, left: usize) -> ControlFlow<()> {
        while let Some(&(task, _)) = self.waiting.front()
            && (self.waiting.len() > left || self.shared.turn.load(Ordering::Acquire) >= task)
        {
            self.shared.wait_for_turn(task)?;
            match self.waiting.pop_front().and_then(|(_, item)| item) {
                Some(mut item) => {
                    self.shared.consumer.lock().unwrap_or_else(PoisonError::into_inner)(&mut item)?;
                    self.spare.push(item);
                }
                None => self.shared.pass_turn(task + 1),
            }
        }
        ControlFlow::Continue(())
    }
}

/// A panic in one worker must not leave the others waiting for its turn to pass.
impl<Item> Drop for Outlet<'_, '_, Item> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.shared.pass_turn(STOPPED);
        }
    }
}

impl<Item> Shared<'_, Item> {
    fn wait_for_turn(&self, task: usize) -> ControlFlow<()> {
        let must_wait = || self.turn.load(Ordering::Acquire) < task;
        (0..SPINS_BEFORE_SLEEP).take_while(|_| must_wait()).for_each(|_| std::hint::spin_loop());
        if must_wait() {
            let mut sleepers = self.sleepers.lock().unwrap_or_else(PoisonError::into_inner);
            *sleepers += 1;
            *self
                .turn_passed
                .wait_while(sleepers, |_| must_wait())
                .unwrap_or_else(PoisonError::into_inner) -= 1;
        }
        if self.turn.load(Ordering::Acquire) == STOPPED {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn pass_turn(&self, to: usize) {
        self.turn.fetch_max(to, Ordering::AcqRel);
        if *self.sleepers.lock().unwrap_or_else(PoisonError::into_inner) > 0 {
            self.turn_passed.notify_all();
        }
    }
}
