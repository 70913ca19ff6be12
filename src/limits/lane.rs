//! Work of one kind waits here, and is let in caller by caller instead of first come, first served.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Caller;

/// How long after a modest caller's last call the others stay within their shares.
const COMPANY_TIME: Duration = Duration::from_secs(5);
/// A caller with no more than this waiting is never told that the wait is too long.
const FEW_WAITING: usize = 16;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
pub(crate) struct LaneSize {
    /// Work that may be under way.
    pub(crate) at_once: usize,
    /// How much of that may be one caller's.
    pub(crate) share: usize,
    /// Work under way and waiting. Past this, some is shed.
    pub(crate) most: usize,
}

/// The last two callers who asked for less than their share, and when.
///
/// A share keeps the queue ahead of such a caller short, but it also keeps commits small, which costs speed on a slow
/// disk. So in lanes that have a `Company`, shares apply only while there is a caller to gain by them.
#[derive(Default)]
pub(crate) struct Company(Mutex<[Option<(u64, Instant)>; 2]>);

impl Company {
    fn join(&self, caller: u64) {
        let [latest, other] = &mut *locked(&self.0);
        if let Some(earlier) = latest.replace((caller, Instant::now())).filter(|(earlier, _)| *earlier != caller) {
            *other = Some(earlier);
        }
    }

    fn has_other_than(&self, caller: u64) -> bool {
        locked(&self.0).iter().flatten().any(|(other, seen)| *other != caller && seen.elapsed() < COMPANY_TIME)
    }
}

pub(crate) struct Lane {
    size: LaneSize,
    company: Option<Arc<Company>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queues: HashMap<u64, Queue>,
    /// The callers who have work waiting, the next in turn first.
    order: VecDeque<u64>,
    running: usize,
    aside: usize,
    held: usize,
    tickets: u64,
}

/// One caller's work.
#[derive(Default)]
struct Queue {
    running: usize,
    /// Running, waiting, or stepped aside.
    held: usize,
    waiting: BTreeMap<u64, oneshot::Sender<()>>,
    /// When the head of `waiting` got there.
    last_moved: Option<Instant>,
    /// How long its recent work has stayed at the head.
    pace: Option<Duration>,
}

impl Queue {
    fn call_first(&mut self) -> Option<oneshot::Sender<()>> {
        let ((_, call), now) = (self.waiting.pop_first()?, Instant::now());
        let stay = self.last_moved.replace(now).map(|since| now - since).unwrap_or_default();
        self.pace = Some(self.pace.map_or(stay, |pace| (pace * 7 + stay) / 8));
        Some(call)
    }
}

/// Leave to work, until it is dropped.
pub(crate) struct Turn {
    lane: Arc<Lane>,
    caller: u64,
    stage: Stage,
}

enum Stage {
    /// The lane sends to let it in, and drops the sender to shed it.
    Waiting(u64, oneshot::Receiver<()>),
    Running,
    Aside,
    Shed,
}

impl Lane {
    pub(crate) fn new(size: LaneSize, company: Option<Arc<Company>>) -> Arc<Self> {
        Arc::new(Self { size, company, state: Mutex::default() })
    }

    /// Waits for the caller's turn. `None` if the work is shed.
    pub(crate) async fn enter(self: &Arc<Self>, caller: &Caller) -> Option<Turn> {
        let caller = caller.number();
        let mut turn = Turn { stage: self.arrive(caller)?, lane: self.clone(), caller };
        if let Stage::Waiting(_, called) = &mut turn.stage {
            turn.stage = if called.await.is_ok() { Stage::Running } else { Stage::Shed };
        }
        matches!(turn.stage, Stage::Running).then_some(turn)
    }

    /// Whether new work of this caller's would wait longer than `time`, at the pace at which its queue moves.
    pub(crate) fn is_slower_than(&self, caller: &Caller, time: Duration) -> bool {
        let state = locked(&self.state);
        let queue = state.queues.get(&caller.number()).filter(|queue| queue.waiting.len() > FEW_WAITING);
        queue.is_some_and(|queue| queue.pace.is_some_and(|pace| pace.saturating_mul(queue.waiting.len() as u32) > time))
    }

    fn arrive(&self, caller: u64) -> Option<Stage> {
        let state = &mut *locked(&self.state);
        let held = state.queues.get(&caller).map_or(0, |queue| queue.held);
        if let Some(company) = self.company.as_ref().filter(|_| held < self.size.share) {
            company.join(caller);
        }
        if state.held >= self.size.most {
            state.shed_from_greediest(held + 1)?;
        }
        let has_room = self.has_room(state);
        let queue = state.queues.entry(caller).or_default();
        (state.held, queue.held) = (state.held + 1, queue.held + 1);
        if queue.waiting.is_empty() && has_room && self.has_share_left(caller, queue) {
            (state.running, queue.running) = (state.running + 1, queue.running + 1);
            return Some(Stage::Running);
        }
        if queue.waiting.is_empty() {
            state.order.push_back(caller);
            queue.last_moved = Some(Instant::now());
        }
        let (call, called) = oneshot::channel();
        state.tickets += 1;
        queue.waiting.insert(state.tickets, call);
        Some(Stage::Waiting(state.tickets, called))
    }

    /// Work that has begun cannot be shed, so some of a full lane is always kept waiting, to make way for a newcomer.
    fn has_room(&self, state: &State) -> bool {
        let LaneSize { at_once, most, .. } = self.size;
        state.running < at_once && state.running + state.aside < most - most / 8
    }

    fn has_share_left(&self, caller: u64, queue: &Queue) -> bool {
        queue.running < self.size.share || self.company.as_ref().is_some_and(|company| !company.has_other_than(caller))
    }

    fn call_next(&self, state: &mut State) {
        let mut passed_over = 0;
        while self.has_room(state) && passed_over < state.order.len() {
            let Some(caller) = state.order.pop_front() else { return };
            let Some(queue) = state.queues.get_mut(&caller) else { continue };
            passed_over += 1;
            if self.has_share_left(caller, queue)
                && let Some(call) = queue.call_first()
            {
                (state.running, queue.running, passed_over) = (state.running + 1, queue.running + 1, 0);
                let _ = call.send(());
            }
            if !queue.waiting.is_empty() {
                state.order.push_back(caller);
            }
        }
    }
}

impl State {
    /// Sheds the newest waiting work of the caller who holds the most, if that is more than `than`.
    fn shed_from_greediest(&mut self, than: usize) -> Option<()> {
        let queues = self.order.iter().filter_map(|caller| Some((*caller, self.queues.get(caller)?)));
        let (caller, queue) = queues.max_by_key(|(_, queue)| queue.held).filter(|(_, queue)| queue.held > than)?;
        self.withdraw(caller, *queue.waiting.last_key_value()?.0);
        self.forget(caller);
        Some(())
    }

    fn withdraw(&mut self, caller: u64, ticket: u64) {
        let Some(queue) = self.queues.get_mut(&caller) else { return };
        queue.waiting.remove(&ticket);
        if queue.waiting.is_empty() {
            self.order.retain(|waiting| *waiting != caller);
        }
    }

    fn stop(&mut self, caller: u64) {
        self.running -= 1;
        self.queues.entry(caller).and_modify(|queue| queue.running -= 1);
    }

    fn forget(&mut self, caller: u64) {
        self.held -= 1;
        let Some(queue) = self.queues.get_mut(&caller) else { return };
        queue.held -= 1;
        if queue.held == 0 {
            self.queues.remove(&caller);
        }
    }
}

impl Turn {
    /// Lets the next work in. This work goes on, and still counts towards the most that the lane holds.
    pub(crate) fn step_aside(&mut self) {
        if matches!(self.stage, Stage::Running) {
            self.stage = Stage::Aside;
            let state = &mut *locked(&self.lane.state);
            state.stop(self.caller);
            state.aside += 1;
            self.lane.call_next(state);
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let state = &mut *locked(&self.lane.state);
        match &mut self.stage {
            Stage::Waiting(ticket, called) => match called.try_recv() {
                Ok(()) => state.stop(self.caller),
                Err(oneshot::error::TryRecvError::Empty) => state.withdraw(self.caller, *ticket),
                Err(oneshot::error::TryRecvError::Closed) => return,
            },
            Stage::Running => state.stop(self.caller),
            Stage::Aside => state.aside -= 1,
            Stage::Shed => return,
        }
        state.forget(self.caller);
        self.lane.call_next(state);
    }
}
