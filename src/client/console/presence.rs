//! Checks in for the players at this console, so that nobody can claim the game while they think.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::client::Client;
use crate::proto::{CheckInRequest, Color, Game};

/// A third of `leave_time` would do, but a call may be lost.
const CHECK_INS_A_LEAVE_TIME: u32 = 4;

/// `side` is `None` if both play here. It goes on until it is dropped, and is `None` if the game needs no check-ins.
pub(super) fn keep(client: &Client, game: &Game, side: Option<Color>) -> Option<AbortOnDropHandle<()>> {
    let leave_time = Duration::try_from(game.time_control.as_ref()?.leave_time?).ok()?;
    let interval = leave_time / CHECK_INS_A_LEAVE_TIME;
    let is_spectator = client.server.ticket.as_ref().is_some_and(|ticket| ticket.side.is_none());
    let players = side.map_or(vec![Color::White, Color::Black], |side| vec![side]);
    let mut games = client.server.games();
    let game_id = game.game_id.clone();
    let checking_in = async move {
        loop {
            let pause = sleep(interval);
            for player in &players {
                let request = CheckInRequest { game_id: game_id.clone(), player: (*player).into() };
                // The watch and the player's next command both say what is wrong, if this fails.
                let _ = timeout(interval, games.check_in(request)).await;
            }
            pause.await;
        }
    };
    (!is_spectator && game.outcome.is_none()).then(|| AbortOnDropHandle::new(tokio::spawn(checking_in)))
}
