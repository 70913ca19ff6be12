//! The call that each command makes.

use super::table::{Table, headline};
use crate::client::commands::games;
use crate::client::retry::retrying;
use crate::client::{Failure, Result, wording};
use crate::proto::{self, Color, EndReason, Game, OfferKind};

const fn other(side: Color) -> Color {
    if matches!(side, Color::White) { Color::Black } else { Color::White }
}

impl Table<'_> {
    /// The side that a command acts for.
    fn player(&self, game: &Game) -> Color {
        self.side.unwrap_or_else(|| game.board.as_ref().map_or(Color::White, proto::Board::turn))
    }

    /// The standing offer that this keyboard can answer, and for whom.
    fn to_answer(&self, game: &Game, kind: OfferKind) -> Option<(OfferKind, Color)> {
        let maker = if kind == OfferKind::Draw { game.draw_offer() } else { game.takeback_offer() };
        (maker != Color::Unspecified && Some(maker) != self.side).then_some((kind, other(maker)))
    }

    pub(super) async fn start(&mut self, request: &proto::StartRequest) -> Result<()> {
        let response = retrying(async || self.client.server.games().start(request.clone()).await).await?;
        let mut heading = format!("Game {}", request.game_id);
        if let Some(side) = self.side.filter(|_| self.client.server.url.is_some()) {
            let opponent = wording::side(other(side)).to_lowercase();
            heading += &format!("\nYour opponent runs: chess-client play --game {} --as {opponent}", request.game_id);
        }
        self.hear_time(response.game.as_ref().and_then(|game| game.update_time));
        self.show(&response, response.game.clone(), &heading)
    }

    pub(super) async fn play(&mut self, game: &Game, words: &[&str]) -> Result<()> {
        let request = proto::MoveRequest {
            game_id: game.game_id.clone(),
            r#move: Some(wording::read_move(words)),
            expected_revision: game.revision,
            player: self.side.map_or(0, i32::from),
            ..Default::default()
        };
        let response = retrying(async || self.client.server.games().r#move(request.clone()).await).await?;
        self.show(&response, response.game.clone(), "")
    }

    pub(super) async fn read_status(&mut self, game_id: &str) -> Result<proto::StatusReply> {
        let request = proto::StatusRequest { game_id: game_id.to_owned(), ..Default::default() };
        let status = retrying(async || self.client.server.games().status(request.clone()).await).await?;
        self.hear_time(status.server_time);
        Ok(status)
    }

    pub(super) async fn status(&mut self, game: &Game) -> Result<()> {
        let status = self.read_status(&game.game_id).await?;
        // A followed game stays as it was last shown. Otherwise the opponent's move would never be announced.
        if !self.is_followed() {
            self.game.clone_from(&status.game);
        }
        self.client.out.response(&status, || wording::standing(&status))
    }

    pub(super) async fn undo(&mut self, game: &Game) -> Result<()> {
        if self.side.is_some() || self.to_answer(game, OfferKind::Takeback).is_some() {
            return self.offer(game, OfferKind::Takeback).await;
        }
        let request =
            proto::TakeBackRequest { game_id: game.game_id.clone(), expected_revision: game.revision, plies: 1 };
        let response = retrying(async || self.client.server.games().take_back(request.clone()).await).await?;
        self.show(&response, response.game.clone(), "")
    }

    /// An offer that meets the opponent's accepts it.
    pub(super) async fn offer(&mut self, game: &Game, kind: OfferKind) -> Result<()> {
        let player = self.to_answer(game, kind).map_or(self.player(game), |(_, player)| player).into();
        let request = proto::OfferRequest {
            game_id: game.game_id.clone(),
            expected_revision: game.revision,
            player,
            kind: kind.into(),
        };
        let response = retrying(async || self.client.server.games().offer(request.clone()).await).await?;
        self.show(&response, response.game.clone(), "")
    }

    pub(super) async fn answer(&mut self, game: &Game, accept: bool) -> Result<()> {
        let standing = self.to_answer(game, OfferKind::Draw).or(self.to_answer(game, OfferKind::Takeback));
        let Some((kind, player)) = standing else { return self.say("There is no offer to answer.") };
        let game_id = game.game_id.clone();
        let expected_revision = game.revision;
        let request =
            proto::AnswerOfferRequest { game_id, expected_revision, player: player.into(), kind: kind.into(), accept };
        let response = retrying(async || self.client.server.games().answer_offer(request.clone()).await).await?;
        self.show(&response, response.game.clone(), &response.game.as_ref().map(headline).unwrap_or_default())
    }

    pub(super) async fn end_for(&mut self, game: &Game, reason: EndReason) -> Result<()> {
        // At one keyboard, whose turn it is must not have changed meanwhile.
        let expected_revision = if self.side.is_some() { 0 } else { game.revision };
        let game_id = game.game_id.clone();
        let player = self.player(game).into();
        let request =
            proto::EndRequest { game_id, reason: reason.into(), player, expected_revision, ..Default::default() };
        let response = retrying(async || self.client.server.games().end(request.clone()).await).await?;
        self.show(&response, response.game.clone(), "")
    }

    pub(super) async fn stop(&self) -> Result<()> {
        let Some(game) = &self.game else { return Ok(()) };
        let request = proto::EndRequest { game_id: game.game_id.clone(), ..Default::default() };
        games::print_end(self.client, &retrying(async || self.client.server.games().end(request.clone()).await).await?)
    }

    /// A refusal is part of the game. Any other failure ends the console.
    pub(super) async fn explain(&mut self, failure: Failure, game: &Game, attempt: &str) -> Result<()> {
        match failure {
            Failure::Refused { reason, .. } if reason == "REVISION_MISMATCH" => {
                self.say(&format!("Someone else has changed the game, so {attempt}. It now stands:"))?;
                let status = self.read_status(&game.game_id).await?;
                self.show(&status, status.game.clone(), "")
            }
            Failure::Refused { reason, message } => self.say(&format!("{reason}: {message}")),
            Failure::Denied(why) if why.starts_with("BEYOND_TICKET") => self.say(&why),
            failure => Err(failure),
        }
    }

    /// Piped input at one keyboard gets one answer a line, and nothing between.
    pub(super) const fn is_followed(&self) -> bool {
        self.side.is_some() || self.client.server.ticket.is_some() || self.prompt.is_edited()
    }
}
