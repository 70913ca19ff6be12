//! `log`: a game's revisions, one a line.

use std::time::Duration;

use super::{Client, Failure, Result, Verdict, wording};
use crate::proto::{ChangeKind, Color, Game, WatchRequest};

/// Enough to ride out a server's restart.
const RECONNECTS: u32 = 10;
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub(super) async fn print(client: &Client, game_id: String, follow: bool) -> Result {
    let mut request = WatchRequest { game_id, after_revision: 0, until_current: !follow };
    let mut reconnects_left = 0;
    loop {
        let watched = async {
            let mut revisions = client.server.games().watch(request.clone()).await?.into_inner();
            reconnects_left = if follow { RECONNECTS } else { 0 };
            while let Some(response) = revisions.message().await? {
                let Some(game) = &response.game else { continue };
                client.out.response(&response, || line(game))?;
                request.after_revision = game.revision;
            }
            Ok(Verdict::Yes)
        };
        match watched.await {
            Err(Failure::Unreachable(_) | Failure::Server(_)) if reconnects_left > 0 => reconnects_left -= 1,
            done => return done,
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

fn line(game: &Game) -> String {
    let change = game.last_change.clone().unwrap_or_default();
    let action = match (change.kind(), &game.last_move, change.player()) {
        (ChangeKind::Start, None, _) => "start".to_owned(),
        (ChangeKind::Start, Some(_), _) => format!("start at ply {}", game.ply),
        (ChangeKind::Move, Some(played), player) => {
            format!("{} {} ({})", wording::side(player), played.san, played.uci)
        }
        (_, _, Color::Unspecified) => "end".to_owned(),
        (_, _, player) => format!("end for {}", wording::side(player)),
    };
    let what = game.outcome.iter().fold(action, |action, outcome| format!("{action}; {}", wording::outcome(outcome)));
    let caller = if change.caller.is_empty() { "-" } else { &change.caller };
    format!("{:>3}  {}  {what:<20}  {caller}  {}", game.revision, wording::time(game.update_time), change.trace_id)
}
