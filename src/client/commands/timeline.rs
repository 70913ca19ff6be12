//! `log`: a game's revisions, one a line, with its refused calls among them.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use prost_types::Timestamp;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tonic::Code;

use super::refusals::{self, columns};
use crate::client::{Client, Failure, Result, Verdict, clocks, wording};
use crate::proto::{
    Change, ChangeKind, ClockAction, Color, Ending, Game, ListRefusalsRequest, ListRefusalsResponse, OfferKind,
    Refusal, WatchRequest,
};

/// Enough to ride out a server's restart.
const RECONNECTS: u32 = 10;
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
const REFUSAL_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Prints a game's refusals as the revisions pass them.
struct Refusals<'a> {
    client: &'a Client,
    game_id: String,
    /// It is `false` with `--json`, and for a caller who may not read them.
    is_wanted: bool,
    record: ListRefusalsResponse,
    unprinted: VecDeque<Refusal>,
}

impl Refusals<'_> {
    /// Reads the record again, and queues what is new in it.
    async fn read(&mut self) -> Result<()> {
        if !self.is_wanted {
            return Ok(());
        }
        let request = ListRefusalsRequest { game_id: self.game_id.clone() };
        let record = match self.client.server.games().list_refusals(request).await {
            // A ticket may watch its game, though it may not read the record.
            Err(status) if matches!(status.code(), Code::PermissionDenied | Code::Unimplemented) => {
                self.is_wanted = false;
                return Ok(());
            }
            listed => listed?.into_inner(),
        };
        let known: HashSet<_> = self.record.refusals.iter().collect();
        self.unprinted.extend(record.refusals.iter().filter(|refusal| !known.contains(refusal)).cloned());
        self.record = record;
        Ok(())
    }

    /// With no `time`, it prints them all.
    fn print_before(&mut self, time: Option<Timestamp>) -> Result<()> {
        let place = |time: Timestamp| (time.seconds, time.nanos);
        let is_due = |refusal: &mut Refusal| time.is_none() || refusal.time.map(place) < time.map(place);
        while let Some(refusal) = self.unprinted.pop_front_if(is_due) {
            self.client.out.text(&refusals::line(&refusal))?;
        }
        Ok(())
    }
}

pub(in crate::client) async fn print(client: &Client, game_id: String, follow: bool, brief: bool) -> Result {
    let is_text = !client.out.is_json();
    let mut refused = Refusals {
        client,
        game_id: game_id.clone(),
        is_wanted: is_text,
        record: ListRefusalsResponse::default(),
        unprinted: VecDeque::new(),
    };
    let mut request = WatchRequest { game_id, after_revision: 0, until_current: !follow, brief: brief || is_text };
    let mut reconnects_left = 0;
    loop {
        let watched = async {
            let mut revisions = client.server.games().watch(request.clone()).await?.into_inner();
            reconnects_left = if follow { RECONNECTS } else { 0 };
            refused.read().await?;
            let mut polls = interval(REFUSAL_POLL_INTERVAL);
            polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
            polls.reset();
            loop {
                let response = tokio::select! {
                    biased;
                    response = revisions.message() => response?,
                    _ = polls.tick(), if follow => {
                        refused.read().await?;
                        refused.print_before(None)?;
                        continue;
                    }
                };
                let Some(response) = response else { break };
                let Some(game) = &response.game else { continue };
                refused.print_before(game.update_time)?;
                client.out.response(&response, || line(game))?;
                request.after_revision = game.revision;
            }
            if follow {
                refused.read().await?;
            }
            refused.print_before(None)?;
            refusals::tell_of_omitted(client, &refused.record);
            Ok(Verdict::Yes)
        };
        match watched.await {
            Err(Failure::Unreachable(_) | Failure::Server(_)) if reconnects_left > 0 => reconnects_left -= 1,
            done => return done,
        }
        sleep(RECONNECT_PAUSE).await;
    }
}

fn line(game: &Game) -> String {
    let change = game.last_change.clone().unwrap_or_default();
    let mut what = action_and_outcome(game);
    if let Some(clock) = &game.clock {
        what = format!("{what:<36}  {}", clocks::both_as(clock, clocks::exact_time));
    }
    if let Some((charged, lag)) = change.charged.zip(change.lag) {
        what = format!("{what}  charged {}, lag {}", clocks::seconds(charged), clocks::seconds(lag));
    }
    let author = (caller(game, &change), change.subject.as_str());
    columns(&game.revision.to_string(), game.update_time, &what, author, &change.trace_id)
}

/// The name of the caller's token; `clock` if the game's own clock ended it; or else `-`.
fn caller<'a>(game: &Game, change: &'a Change) -> &'a str {
    let has_run_out = game.outcome.is_some_and(|outcome| match outcome.ending() {
        Ending::Timeout => true,
        // A caller's abort names no player. The clock's names the one who made no first move.
        Ending::Aborted => change.player() != Color::Unspecified,
        _ => false,
    });
    match change.caller.as_str() {
        "" if has_run_out && game.clock.is_some() => "clock",
        "" => "-",
        name => name,
    }
}

/// What the revision did, and how the game ended if it did.
pub(in crate::client) fn action_and_outcome(game: &Game) -> String {
    let action = game.last_change.as_ref().map(|change| action(game, change)).unwrap_or_default();
    match &game.outcome {
        Some(outcome) => format!("{action}; {}", wording::outcome(outcome)),
        None => action,
    }
}

pub(in crate::client) fn action(game: &Game, change: &Change) -> String {
    let side = wording::side(change.player());
    let is_answer = change.offer_kind() != OfferKind::Unspecified;
    let offer = if change.offer_kind() == OfferKind::Draw { "a draw" } else { "a takeback" };
    match (change.kind(), &game.last_move) {
        (ChangeKind::Start, None) => "start".to_owned(),
        (ChangeKind::Start, Some(_)) => format!("start at ply {}", game.ply),
        (ChangeKind::Move, Some(played)) => {
            let offer = if game.draw_offer() == change.player() { ", offering a draw" } else { "" };
            format!("{side} {} ({}){offer}", played.san, played.uci)
        }
        (ChangeKind::Offer, _) if change.offer_kind() == OfferKind::Draw => format!("{side} offers {offer}"),
        (ChangeKind::Offer, _) => format!("{side} asks for {offer}"),
        (ChangeKind::Decline, _) => format!("{side} declines {offer}"),
        (ChangeKind::Takeback, _) if is_answer => format!("{side} accepts {offer} to ply {}", game.ply),
        (ChangeKind::Takeback, _) => format!("takeback to ply {}", game.ply),
        (ChangeKind::Clock, _) => match change.clock_action() {
            ClockAction::Pause => "clock paused".to_owned(),
            ClockAction::Resume => "clock resumed".to_owned(),
            ClockAction::Berserk => format!("{side} goes berserk"),
            _ if change.held_up => format!("{} not charged to {side}", clocks::exact_time(change.time)),
            _ => format!("{} added for {side}", clocks::exact_time(change.time)),
        },
        // Every revision carries today's labels, so what they were changed to then is not known.
        (ChangeKind::Labels, _) => "labels changed".to_owned(),
        (ChangeKind::Relay, _) => relayed(game, change),
        (ChangeKind::Overrule, _) => "overruled".to_owned(),
        (ChangeKind::Unspecified, _) => "a change that this client does not know".to_owned(),
        _ if is_answer => format!("{side} accepts {offer}"),
        _ if change.player() == Color::Unspecified => "end".to_owned(),
        _ => format!("end for {side}"),
    }
}

/// Such as `relayed to ply 9, White Nf3 (1:29:03), after taking back 2 moves`.
fn relayed(game: &Game, change: &Change) -> String {
    let mut text = format!("relayed to ply {}", game.ply);
    if let Some(played) = &game.last_move {
        text += &format!(", {} {}", wording::side(played.color()), played.san);
        text.extend(played.clock.map(|_| format!(" ({})", clocks::time(played.clock))));
    }
    if change.plies > 0 {
        text += &format!(", after taking back {}", wording::counted(change.plies.unsigned_abs().into(), "move"));
    }
    text
}
