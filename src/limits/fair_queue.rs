//! A semaphore that serves its callers round-robin, so that one caller's backlog does not delay the others.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::time::Instant;

use super::caller::CallerId;
use super::{Caller, LightCallers};

/// A wait is estimated only for a backlog longer than this. A short one says too little about the next wait.
const SHORT_BACKLOG: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct QueueLimits {
    /// How many jobs may run at once.
    pub(crate) running: usize,
    /// How many of the running jobs may be one caller's.
    pub(crate) share: usize,
    /// How many jobs the queue holds in all, running or not. Beyond that, jobs are shed.
    pub(crate) capacity: usize,
}

pub(crate) struct FairQueue {
    limits: QueueLimits,
    /// With `None`, every caller is always held to its share.
    light_callers: Option<Arc<LightCallers>>,
    jobs: Mutex<Jobs>,
}

/// Every job in the queue.
#[derive(Default)]
struct Jobs {
    by_caller: HashMap<CallerId, CallerJobs>,
    /// The callers that have a job waiting. The one at the front is served next.
    round_robin: VecDeque<CallerId>,
    running: usize,
    /// Jobs that have given up their slot but have not finished. See [`Permit::release_slot`].
    in_background: usize,
    /// Waiting, running and background jobs together.
    total: usize,
    last_job_id: u64,
}

/// One caller's jobs.
#[derive(Default)]
struct CallerJobs {
    running: usize,
    /// Waiting, running and background jobs together.
    total: usize,
    /// By job id, so the oldest is first. Sending starts a job, and dropping the sender sheds it.
    waiting: BTreeMap<u64, oneshot::Sender<()>>,
    /// When the oldest waiting job reached the front.
    front_since: Option<Instant>,
    /// A moving average of the time that a job spends at the front.
    time_per_job: Option<Duration>,
}

/// Permission to run one job. Dropping it lets the next caller in.
pub(crate) struct Permit {
    queue: Arc<FairQueue>,
    caller: CallerId,
    state: JobState,
}

enum JobState {
    Waiting { job_id: u64, started: oneshot::Receiver<()> },
    Running,
    InBackground,
    Shed,
}

impl FairQueue {
    pub(crate) fn new(limits: QueueLimits, light_callers: Option<Arc<LightCallers>>) -> Arc<Self> {
        Arc::new(Self { limits, light_callers, jobs: Mutex::default() })
    }

    /// Waits until the caller may run one job. Returns `None` if the job is shed because the queue is full.
    pub(crate) async fn acquire(self: &Arc<Self>, caller: &Caller) -> Option<Permit> {
        // The permit exists during the wait, so that cancelling the wait takes the job out of the queue.
        let mut permit = Permit { state: self.enqueue(caller.id())?, queue: self.clone(), caller: caller.id() };
        if let JobState::Waiting { started, .. } = &mut permit.state {
            permit.state = if started.await.is_ok() { JobState::Running } else { JobState::Shed };
        }
        matches!(permit.state, JobState::Running).then_some(permit)
    }

    /// How long a new job of this caller's would wait, judging by how fast its backlog has been moving.
    pub(crate) fn estimated_wait(&self, caller: &Caller) -> Duration {
        match self.jobs.lock().by_caller.get(&caller.id()) {
            Some(CallerJobs { waiting, time_per_job: Some(time), .. }) if waiting.len() > SHORT_BACKLOG => {
                time.saturating_mul(waiting.len() as u32)
            }
            _ => Duration::ZERO,
        }
    }

    /// Adds a job, which either runs at once or waits. Returns `None` if there is no room for it.
    fn enqueue(&self, caller: CallerId) -> Option<JobState> {
        let jobs = &mut *self.jobs.lock();
        let own_total = jobs.by_caller.get(&caller).map_or(0, |own| own.total);
        if let Some(light_callers) = &self.light_callers
            && own_total < self.limits.share
        {
            light_callers.record(caller);
        }
        if jobs.total >= self.limits.capacity {
            jobs.shed_from_busiest(own_total + 1)?;
        }

        let has_free_slot = self.has_free_slot(jobs);
        let own = jobs.by_caller.entry(caller).or_default();
        jobs.total += 1;
        own.total += 1;
        if own.waiting.is_empty() {
            if has_free_slot && self.is_within_share(caller, own) {
                jobs.running += 1;
                own.running += 1;
                return Some(JobState::Running);
            }
            jobs.round_robin.push_back(caller);
            own.front_since = Some(Instant::now());
        }
        let (start, started) = oneshot::channel();
        jobs.last_job_id += 1;
        own.waiting.insert(jobs.last_job_id, start);
        Some(JobState::Waiting { job_id: jobs.last_job_id, started })
    }

    fn has_free_slot(&self, jobs: &Jobs) -> bool {
        // A job that has started cannot be shed. An eighth of the capacity is therefore kept for waiting jobs, so that
        // a full queue always has one to shed for a new caller.
        let most_started = self.limits.capacity - self.limits.capacity / 8;
        jobs.running < self.limits.running && jobs.running + jobs.in_background < most_started
    }

    fn is_within_share(&self, caller: CallerId, own: &CallerJobs) -> bool {
        own.running < self.limits.share
            || self.light_callers.as_ref().is_some_and(|light_callers| !light_callers.any_other_than(caller))
    }

    /// Fills the free slots, one job from each caller in turn.
    fn start_waiting_jobs(&self, jobs: &mut Jobs) {
        // Once every caller has been skipped in a row, all of them are at their share.
        let mut skipped = 0;
        while self.has_free_slot(jobs) && skipped < jobs.round_robin.len() {
            let Some(caller) = jobs.round_robin.pop_front() else { return };
            let Some(own) = jobs.by_caller.get_mut(&caller) else { continue };
            if self.is_within_share(caller, own) && own.start_oldest() {
                jobs.running += 1;
                skipped = 0;
            } else {
                skipped += 1;
            }
            if !own.waiting.is_empty() {
                jobs.round_robin.push_back(caller);
            }
        }
    }
}

impl CallerJobs {
    /// Returns whether a job was waiting.
    fn start_oldest(&mut self) -> bool {
        let Some((_, start)) = self.waiting.pop_first() else { return false };
        let now = Instant::now();
        let time_at_front = self.front_since.replace(now).map(|since| now - since).unwrap_or_default();
        self.time_per_job = Some(self.time_per_job.map_or(time_at_front, |average| (average * 7 + time_at_front) / 8));
        self.running += 1;
        // The receiver is alive: a permit that is dropped while it waits first removes its job, under the same lock.
        let _ = start.send(());
        true
    }
}

impl Jobs {
    /// Sheds the newest waiting job of the caller that has the most jobs, provided that it has more than `than`.
    fn shed_from_busiest(&mut self, than: usize) -> Option<()> {
        let callers = self.round_robin.iter().filter_map(|caller| Some((*caller, self.by_caller.get(caller)?)));
        let (caller, own) = callers.max_by_key(|(_, own)| own.total).filter(|(_, own)| own.total > than)?;
        let (newest, _) = own.waiting.last_key_value()?;
        self.stop_waiting(caller, *newest);
        self.remove(caller);
        Some(())
    }

    fn stop_waiting(&mut self, caller: CallerId, job_id: u64) {
        let Some(own) = self.by_caller.get_mut(&caller) else { return };
        own.waiting.remove(&job_id);
        if own.waiting.is_empty() {
            self.round_robin.retain(|waiting| *waiting != caller);
        }
    }

    fn stop_running(&mut self, caller: CallerId) {
        self.running -= 1;
        self.by_caller.entry(caller).and_modify(|own| own.running -= 1);
    }

    /// Takes a job that is neither waiting nor running out of the totals.
    fn remove(&mut self, caller: CallerId) {
        self.total -= 1;
        let Some(own) = self.by_caller.get_mut(&caller) else { return };
        own.total -= 1;
        if own.total == 0 {
            self.by_caller.remove(&caller);
        }
    }
}

impl Permit {
    /// Lets the next job start while this one goes on in the background. It still counts towards the capacity.
    pub(crate) fn release_slot(&mut self) {
        if matches!(self.state, JobState::Running) {
            self.state = JobState::InBackground;
            let jobs = &mut *self.queue.jobs.lock();
            jobs.stop_running(self.caller);
            jobs.in_background += 1;
            self.queue.start_waiting_jobs(jobs);
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let jobs = &mut *self.queue.jobs.lock();
        match &mut self.state {
            // The wait was cancelled, but the queue may already have started or shed the job.
            JobState::Waiting { job_id, started } => match started.try_recv() {
                Ok(()) => jobs.stop_running(self.caller),
                Err(TryRecvError::Empty) => jobs.stop_waiting(self.caller, *job_id),
                Err(TryRecvError::Closed) => return,
            },
            JobState::Running => jobs.stop_running(self.caller),
            JobState::InBackground => jobs.in_background -= 1,
            JobState::Shed => return,
        }
        jobs.remove(self.caller);
        self.queue.start_waiting_jobs(jobs);
    }
}

#[cfg(test)]
mod tests;
