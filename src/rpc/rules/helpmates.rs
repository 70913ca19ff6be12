//! `FindHelpmate`. Searches queue among themselves, which bounds their memory, and then for the thread pool.

use std::sync::Arc;

use crate::engine::{Color, Helpmate, HelpmateSearch, Position};
use crate::limits::{Caller, FairQueue, QueueLimits, ThreadPool};
use crate::notation::uci;
use crate::proto::{FindHelpmateRequest, FindHelpmateResponse, HelpmateVerdict};
use crate::rpc::{CallError, Result, input};

/// It settles nearly every real position, and holds too little memory to need a permit.
const FIRST_EFFORT: u32 = 1;
const DEFAULT_EFFORT: u32 = 200;
const MOST_EFFORT: u32 = 20_000;
/// For each queue, however many cores there are, because a deep search can hold 64 MiB, and an ordinary one 16.
const MOST_AT_ONCE: usize = 4;

pub(super) struct Question {
    position: Position,
    winner: Color,
    effort: u32,
}

impl Question {
    pub(super) fn read(request: FindHelpmateRequest) -> Result<Self> {
        let ruleset = input::ruleset(request.ruleset)?;
        if !ruleset.is_fide() {
            return Err(CallError::invalid("ruleset", "helpmates are searched for in STANDARD and CHESS960 only"));
        }
        let winner = input::color("winner", request.winner)?;
        let winner = winner.ok_or_else(|| CallError::invalid("winner", "it is missing; give WHITE or BLACK"))?;
        let effort = match input::not_negative("effort", request.effort)? as u32 {
            0 => DEFAULT_EFFORT,
            effort @ ..=MOST_EFFORT => effort,
            effort => {
                return Err(CallError::over_limit(
                    "effort",
                    format_args!("it is {effort}; the limit is {MOST_EFFORT}"),
                ));
            }
        };
        let position = *input::game(request.ruleset, &request.fen, &request.history)?.position();
        Ok(Self { position, winner, effort })
    }
}

pub(super) struct Searches {
    pool: ThreadPool,
    /// A search starts again with more effort in each queue, so an easy question never waits behind a deep search.
    ordinary: Arc<FairQueue>,
    deep: Arc<FairQueue>,
}

impl Searches {
    pub(super) fn new(pool: ThreadPool) -> Self {
        let at_once = pool.threads().min(MOST_AT_ONCE);
        // Nothing is shed here, because the memory budget bounds how many can wait.
        let queue = || FairQueue::new(QueueLimits { running: at_once, share: at_once, capacity: usize::MAX }, None);
        Self { pool, ordinary: queue(), deep: queue() }
    }

    pub(super) async fn find(&self, caller: &Caller, question: Question) -> Result<FindHelpmateResponse> {
        let Question { position, winner, effort } = question;
        let mut found = Helpmate::Unknown;
        for (most, queue) in
            [(FIRST_EFFORT, None), (DEFAULT_EFFORT, Some(&self.ordinary)), (MOST_EFFORT, Some(&self.deep))]
        {
            let _permit = match queue {
                Some(queue) => queue.acquire(caller).await,
                None => None,
            };
            let search = HelpmateSearch::new(&position, winner, effort.min(most));
            found = self.pool.run_in_slices(caller, search, HelpmateSearch::advance).await?;
            if found != Helpmate::Unknown || effort <= most {
                break;
            }
        }
        let (verdict, line) = match found {
            Helpmate::Possible(line) => (HelpmateVerdict::Possible, line),
            Helpmate::Impossible => (HelpmateVerdict::Impossible, Vec::new()),
            Helpmate::Unknown => (HelpmateVerdict::Unknown, Vec::new()),
        };
        Ok(FindHelpmateResponse {
            verdict: verdict.into(),
            moves: line.into_iter().map(|played| uci(position.ruleset(), played)).collect(),
        })
    }
}
