use std::task::{Context, Poll, Waker};

use futures_util::future::{BoxFuture, FutureExt};
use tokio::time::advance;

use super::*;
use crate::limits::light_callers::REMEMBERED_FOR;

/// A call of `acquire` that is polled by hand.
struct Job {
    acquiring: BoxFuture<'static, Option<Permit>>,
    outcome: Poll<Option<Permit>>,
}

impl Job {
    fn new(queue: &Arc<FairQueue>, caller: &Caller) -> Self {
        let queue = queue.clone();
        let caller = caller.clone();
        let mut job = Self { acquiring: async move { queue.acquire(&caller).await }.boxed(), outcome: Poll::Pending };
        job.state();
        job
    }

    fn state(&mut self) -> &'static str {
        if self.outcome.is_pending() {
            self.outcome = self.acquiring.poll_unpin(&mut Context::from_waker(Waker::noop()));
        }
        match self.outcome {
            Poll::Pending => "waiting",
            Poll::Ready(Some(_)) => "running",
            Poll::Ready(None) => "shed",
        }
    }

    fn release_slot(&mut self) {
        assert_eq!(self.state(), "running");
        if let Poll::Ready(Some(permit)) = &mut self.outcome {
            permit.release_slot();
        }
    }
}

fn queue(running: usize, share: usize, capacity: usize) -> Arc<FairQueue> {
    FairQueue::new(QueueLimits { running, share, capacity }, None)
}

fn jobs(queue: &Arc<FairQueue>, caller: &Caller, count: usize) -> Vec<Job> {
    (0..count).map(|_| Job::new(queue, caller)).collect()
}

fn states(jobs: &mut [Job]) -> Vec<&'static str> {
    jobs.iter_mut().map(Job::state).collect()
}

#[test]
fn callers_are_served_in_turn_and_each_oldest_first() {
    let queue = queue(1, 1, usize::MAX);
    let mut all = Vec::new();
    for (name, count) in [("a", 4), ("b", 2), ("c", 1)] {
        let own = jobs(&queue, &Caller::named(name), count);
        all.extend(own.into_iter().zip(1..).map(|(job, number)| (format!("{name}{number}"), job)));
    }
    let mut order = Vec::new();
    while let Some(running) = all.iter_mut().position(|(_, job)| job.state() == "running") {
        order.push(all.remove(running).0);
    }
    assert_eq!(order, ["a1", "a2", "b1", "c1", "a3", "b2", "a4"]);
}

#[test]
fn a_caller_is_held_to_its_share() {
    let queue = queue(4, 2, usize::MAX);
    let mut busy = jobs(&queue, &Caller::anonymous(), 3);
    assert_eq!(states(&mut busy), ["running", "running", "waiting"]);
    assert_eq!(Job::new(&queue, &Caller::anonymous()).state(), "running");
    assert_eq!(busy[2].state(), "waiting");
}

#[tokio::test(start_paused = true)]
async fn shares_apply_only_while_a_light_caller_is_about() {
    let limits = QueueLimits { running: 8, share: 1, capacity: usize::MAX };
    let queue = FairQueue::new(limits, Some(Arc::default()));
    let busy = Caller::anonymous();
    assert_eq!(states(&mut jobs(&queue, &busy, 2)), ["running", "running"]);
    drop(Job::new(&queue, &Caller::anonymous()));
    assert_eq!(states(&mut jobs(&queue, &busy, 2)), ["running", "waiting"]);
    advance(REMEMBERED_FOR).await;
    assert_eq!(states(&mut jobs(&queue, &busy, 2)), ["running", "running"]);
}

#[test]
fn a_full_queue_sheds_the_newest_job_of_the_busiest_caller() {
    let queue = queue(1, 1, 3);
    let mut busy = jobs(&queue, &Caller::anonymous(), 4);
    assert_eq!(states(&mut busy), ["running", "waiting", "waiting", "shed"]);
    let mut light = Job::new(&queue, &Caller::anonymous());
    assert_eq!(light.state(), "waiting");
    assert_eq!(states(&mut busy), ["running", "waiting", "shed", "shed"]);
}

#[test]
fn a_released_slot_lets_the_next_job_in_until_only_the_reserve_is_left() {
    let queue = queue(1, 1, 8);
    let mut slow = jobs(&queue, &Caller::anonymous(), 8);
    slow[..7].iter_mut().for_each(Job::release_slot);
    assert_eq!(slow[7].state(), "waiting");
    let mut light = Job::new(&queue, &Caller::anonymous());
    assert_eq!(slow[7].state(), "shed");
    slow.remove(0);
    assert_eq!(light.state(), "running");
}

#[test]
fn cancelled_jobs_leave_nothing_behind() {
    let queue = queue(1, 1, 4);
    let mut busy = jobs(&queue, &Caller::anonymous(), 4);
    let mut light = Job::new(&queue, &Caller::anonymous());
    // None of these has been polled since it was queued: one is shed, one waits, and the last is started by then.
    for place in [3, 2, 0, 0] {
        busy.remove(place);
    }
    assert_eq!(light.state(), "running");
    drop(light);
    let left = queue.jobs.lock();
    assert_eq!((left.total, left.running, left.by_caller.len(), left.round_robin.len()), (0, 0, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_wait_is_estimated_from_a_long_backlog_only() {
    let queue = queue(1, 1, usize::MAX);
    let caller = Caller::anonymous();
    let mut backlog = jobs(&queue, &caller, SHORT_BACKLOG + 3);
    advance(Duration::from_millis(10)).await;
    backlog.remove(0);
    assert_eq!(queue.estimated_wait(&caller), Duration::from_millis(170));
    assert_eq!(queue.estimated_wait(&Caller::anonymous()), Duration::ZERO);
    backlog.pop();
    assert_eq!(queue.estimated_wait(&caller), Duration::ZERO);
}
