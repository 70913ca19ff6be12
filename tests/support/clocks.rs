//! Short forms for timed games, offers and takebacks. Times are milliseconds.

use std::time::{Duration, Instant, SystemTime};

use chess_rules::proto::*;

use super::calls::{Games, Reply, new_game};

pub fn ms(millis: i64) -> Option<prost_types::Duration> {
    Some(prost_types::Duration { seconds: millis / 1000, nanos: (millis % 1000) as i32 * 1_000_000 })
}

pub fn millis(time: Option<prost_types::Duration>) -> i64 {
    time.map_or(0, |time| time.seconds * 1000 + i64::from(time.nanos) / 1_000_000)
}

/// Since 1970.
pub fn at(time: Option<prost_types::Timestamp>) -> i64 {
    time.map(|time| time.seconds * 1000 + i64::from(time.nanos) / 1_000_000).expect("there is no such time")
}

pub fn now() -> i64 {
    at(Some(SystemTime::now().into()))
}

/// The server's own clock. It runs steadily, so one reading tells its time from then on.
#[derive(Clone, Copy)]
pub struct ServerClock {
    time: i64,
    read: Instant,
}

impl ServerClock {
    /// Waits until it shows `time`. This is for tests in which the passing of time is itself the condition.
    pub async fn wait_until(self, time: i64) {
        let to_go = Duration::from_millis((time - self.time).max(0) as u64);
        tokio::time::sleep_until((self.read + to_go).into()).await;
    }
}

/// Lets an outage go on until `time`. Its length is what is tested, and no server is there to be asked the time.
pub async fn let_outage_last_until(time: i64) {
    tokio::time::sleep(Duration::from_millis((time - now()).max(0) as u64)).await;
}

pub fn stage(time: i64) -> TimeStage {
    TimeStage { time: ms(time), ..Default::default() }
}

pub fn control(stages: &[TimeStage]) -> TimeControl {
    TimeControl { stages: stages.to_vec(), ..Default::default() }
}

/// Black has an hour.
pub fn white_has(time: i64) -> TimeControl {
    TimeControl { black_stages: vec![stage(3_600_000)], ..control(&[stage(time)]) }
}

pub fn timed(id: &str, control: TimeControl) -> StartRequest {
    StartRequest { time_control: Some(control), ..new_game(id) }
}

pub fn deadline(game: &Game) -> i64 {
    at(game.clock.unwrap().deadline)
}

pub fn change(game: &Game) -> &Change {
    game.last_change.as_ref().unwrap()
}

/// Any call that changes a game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act<'a> {
    Move(&'a str),
    MoveOfferingDraw(&'a str),
    Offer(Color, OfferKind),
    Answer(Color, OfferKind, bool),
    TakeBack(i32),
    Add(Color, i64),
    Pause,
    Resume,
    Berserk(Color),
    End(EndReason, Color),
    Overrule(GameResult),
}

impl Games {
    /// Gives the game, and whether the call was replayed.
    pub async fn act(&self, id: &str, expected_revision: i32, act: Act<'_>) -> Reply<(Game, bool)> {
        let mut stub = self.stub();
        let game_id = id.to_owned();
        macro_rules! call {
            ($method:ident, $request:expr) => {{
                let response = stub.$method($request).await?.into_inner();
                Ok((response.game.unwrap(), response.replayed))
            }};
        }
        let adjust = |action: ClockAction, player: Color, time| AdjustClockRequest {
            game_id: id.to_owned(),
            expected_revision,
            action: action.into(),
            player: player.into(),
            time,
        };
        match act {
            Act::Move(text) | Act::MoveOfferingDraw(text) => {
                let offer_draw = matches!(act, Act::MoveOfferingDraw(_));
                call!(r#move, MoveRequest { offer_draw, ..super::calls::move_in(id, text, expected_revision) })
            }
            Act::Offer(player, kind) => {
                call!(offer, OfferRequest { game_id, expected_revision, player: player.into(), kind: kind.into() })
            }
            Act::Answer(player, kind, accept) => {
                call!(
                    answer_offer,
                    AnswerOfferRequest { game_id, expected_revision, player: player.into(), kind: kind.into(), accept }
                )
            }
            Act::TakeBack(plies) => call!(take_back, TakeBackRequest { game_id, expected_revision, plies }),
            Act::Add(player, time) => call!(adjust_clock, adjust(ClockAction::Add, player, ms(time))),
            Act::Pause => call!(adjust_clock, adjust(ClockAction::Pause, Color::Unspecified, None)),
            Act::Resume => call!(adjust_clock, adjust(ClockAction::Resume, Color::Unspecified, None)),
            Act::Berserk(player) => call!(adjust_clock, adjust(ClockAction::Berserk, player, None)),
            Act::Overrule(result) => {
                call!(overrule, OverruleRequest { game_id, expected_revision, result: result.into() })
            }
            Act::End(reason, player) => {
                call!(end, EndRequest { expected_revision, ..super::calls::end_of(id, reason, player) })
            }
        }
    }

    /// Makes each change in turn, from `game` on.
    pub async fn acts(&self, game: &Game, acts: &[Act<'_>]) -> Game {
        let mut game = game.clone();
        for act in acts {
            game = self
                .act(&game.game_id, game.revision, *act)
                .await
                .unwrap_or_else(|status| panic!("{act:?}: {status}"))
                .0;
        }
        game
    }

    /// The time that deadlines are measured on. Only a read of a game tells it, so `id` names any that exists.
    pub async fn server_time(&self, id: &str) -> i64 {
        let read =
            || async { self.stub().status(StatusRequest { game_id: id.to_owned(), ..Default::default() }).await };
        at(super::calls::retrying(read).await.unwrap().into_inner().server_time)
    }

    pub async fn server_clock(&self, id: &str) -> ServerClock {
        let time = self.server_time(id).await;
        ServerClock { time, read: Instant::now() }
    }

    /// As [`ServerClock::wait_until`].
    pub async fn wait_for_server_time(&self, id: &str, time: i64) {
        self.server_clock(id).await.wait_until(time).await;
    }

    /// What the side to move has left now, as a caller should work it out.
    pub async fn time_left(&self, id: &str) -> i64 {
        let status = self.status(id).await.unwrap();
        deadline(&status.game.unwrap()) - at(status.server_time)
    }

    /// Every revision, once the game has ended.
    pub async fn to_the_end(&self, id: &str) -> Vec<Game> {
        super::calls::retrying(|| async { super::calls::rest_of(self.watch(id, 0, false).await?).await }).await.unwrap()
    }
}
