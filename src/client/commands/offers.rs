//! Offers, takebacks and the clock: the calls that must name the revision that they act on.

use crate::client::arguments::ChangeArgs;
use crate::client::choices::{ClockAction, OfferKind};
use crate::client::{Client, Failure, Result, Verdict, wording};
use crate::proto::{self, Game};

impl ChangeArgs {
    /// Without `--expected-revision`, the game as it is now is meant.
    async fn revision(&self, client: &Client) -> Result<i32> {
        if self.expected_revision != 0 {
            return Ok(self.expected_revision);
        }
        let request = proto::StatusRequest { game_id: self.id.clone(), ..Default::default() };
        Ok(client.server.games().status(request).await?.into_inner().game.unwrap_or_default().revision)
    }

    /// With a ticket, the server takes an unset player to be the seat.
    fn needed_player(&self, client: &Client) -> Result<i32> {
        self.player
            .map(i32::from)
            .or(client.server.ticket.as_ref().map(|_| proto::Color::Unspecified.into()))
            .ok_or_else(|| Failure::Input("say whose it is with --player white or --player black".to_owned()))
    }
}

fn print(client: &Client, response: &impl prost::Name, game: Option<&Game>, replayed: bool) -> Result {
    let done = if replayed { "Already done" } else { "Done" };
    let describe = |game: &Game| format!("{done}; the game is at revision {}.\n{}", game.revision, wording::game(game));
    client.out.response(response, || game.map(describe).unwrap_or_default())?;
    Ok(Verdict::Yes)
}

pub(in crate::client) async fn offer(client: &Client, change: ChangeArgs, kind: OfferKind) -> Result {
    let player = change.needed_player(client)?;
    let expected_revision = change.revision(client).await?;
    let request = proto::OfferRequest { game_id: change.id, expected_revision, player, kind: kind.into() };
    let response = client.server.games().offer(request).await?.into_inner();
    print(client, &response, response.game.as_ref(), response.replayed)
}

pub(in crate::client) async fn answer(client: &Client, change: ChangeArgs, kind: OfferKind, accept: bool) -> Result {
    let player = change.needed_player(client)?;
    let expected_revision = change.revision(client).await?;
    let request =
        proto::AnswerOfferRequest { game_id: change.id, expected_revision, player, kind: kind.into(), accept };
    let response = client.server.games().answer_offer(request).await?.into_inner();
    print(client, &response, response.game.as_ref(), response.replayed)
}

pub(in crate::client) async fn take_back(client: &Client, change: ChangeArgs, plies: i32) -> Result {
    if change.player.is_some() {
        return Err(Failure::Input("--player: a takeback is nobody's; a player asks for one with `offer`".to_owned()));
    }
    let request =
        proto::TakeBackRequest { expected_revision: change.revision(client).await?, game_id: change.id, plies };
    let response = client.server.games().take_back(request).await?.into_inner();
    print(client, &response, response.game.as_ref(), response.replayed)
}

pub(in crate::client) async fn adjust_clock(
    client: &Client,
    change: ChangeArgs,
    action: ClockAction,
    time: Option<prost_types::Duration>,
) -> Result {
    let player = change.player.map_or(0, i32::from);
    let expected_revision = change.revision(client).await?;
    let request =
        proto::AdjustClockRequest { game_id: change.id, expected_revision, action: action.into(), player, time };
    let response = client.server.games().adjust_clock(request).await?.into_inner();
    print(client, &response, response.game.as_ref(), response.replayed)
}
