//! `play`: the console game.

use std::io::{IsTerminal, Write};
use std::path::Path;

use tonic_health::pb::HealthCheckRequest;

use super::lines::{self, Lines};
use super::retry::retrying;
use super::{Client, Failure, Result, Verdict, games, wording};
use crate::proto::{self, Game, Ruleset};
use crate::text::{is_blank, quoted};

const COMMANDS: &str = "\
Commands, one a line:
  start        start the game
  move b2 b3   move a piece; move Nf3 works too
  status       show the scores, and who leads or has won
  end          end the game and leave
The board shows Black in capitals, rank 8 at the top and file a on the left.";

const fn rules_guide(ruleset: Ruleset) -> &'static str {
    match ruleset {
        Ruleset::KingCapture => {
            "Ruleset: king-capture. Capture the king to win; there is no check, castling, en passant or promotion."
        }
        Ruleset::Chess960 => "Ruleset: chess960. Checkmate wins. Castle with move O-O, and promote with move e7 e8 q.",
        Ruleset::Crazyhouse => {
            "Ruleset: crazyhouse. Checkmate wins. What you capture is yours: drop it with move N@f3 or move P@e4."
        }
        Ruleset::Atomic => {
            "Ruleset: atomic. A capture blows up the captor and all round it but pawns. Blow up the king, or mate it."
        }
        Ruleset::Antichess => {
            "Ruleset: antichess. You must capture if you can. Lose every piece, or have no move, to win; there is no check."
        }
        Ruleset::Horde => {
            "Ruleset: horde. White has no king and wins by checkmate; Black wins by capturing everything."
        }
        Ruleset::ThreeCheck => "Ruleset: three-check. Checkmate wins, and so does your third check.",
        Ruleset::KingOfTheHill => {
            "Ruleset: king-of-the-hill. Checkmate wins, and so does your king on d4, e4, d5 or e5."
        }
        Ruleset::RacingKings => "Ruleset: racing-kings. The first king on rank 8 wins, and no move may give check.",
        Ruleset::Standard | Ruleset::Unspecified => {
            "Ruleset: standard. Checkmate wins. Castle with move O-O, and promote with move e7 e8 q."
        }
    }
}

struct Console<'a> {
    client: &'a Client,
    ruleset: Ruleset,
    game: Option<Game>,
}

pub(super) async fn play(client: &Client, resumed: Option<String>) -> Result {
    let mut console = Console { client, ruleset: client.ruleset.unwrap_or(Ruleset::KingCapture), game: None };
    match resumed {
        Some(game_id) => console.game = client.server.games().status(status_request(game_id)).await?.into_inner().game,
        // A missing server should be told of before the player types.
        None => drop(client.server.health().check(HealthCheckRequest::default()).await?),
    }
    client
        .out
        .text(&format!("{COMMANDS}\n{}", rules_guide(console.game.as_ref().map_or(console.ruleset, Game::ruleset))))?;
    client.out.text(&console.game.as_ref().map(wording::game).unwrap_or_default())?;

    let has_ended = console.converse().await;
    if let (Some(game), Some(_), Err(_) | Ok(false)) = (&console.game, &client.server.url, &has_ended)
        && game.outcome.is_none()
    {
        client.out.text(&format!("To resume: chess-client play --game {}", game.game_id))?;
    }
    has_ended.map(|_| Verdict::Yes)
}

fn status_request(game_id: String) -> proto::StatusRequest {
    proto::StatusRequest { game_id, ..Default::default() }
}

impl Console<'_> {
    /// True after `end`, false at the end of input.
    async fn converse(&mut self) -> Result<bool> {
        let input = Path::new("-");
        let mut lines = Lines::open(input)?;
        loop {
            if std::io::stdin().is_terminal() {
                let _ = write!(std::io::stderr(), "> ");
            }
            let Some(line) = lines.next().transpose().map_err(|error| lines::unreadable(input, error))? else {
                return Ok(false);
            };
            let words: Vec<&str> = line.split(is_blank).filter(|word| !word.is_empty()).collect();
            let Some((command, rest)) = words.split_first() else { continue };
            let say = |text: &str| self.client.out.text(text);
            match (command.to_ascii_lowercase().as_str(), rest, &self.game) {
                ("end", [], _) => return self.end().await.map(|()| true),
                ("start", [], None) => self.start().await?,
                ("move" | "status", _, None) => say("The game has not started. Type start or end.")?,
                ("start", [], Some(_)) => say(&format!("The game has already started. {}", self.choices()))?,
                ("status", [], Some(game)) => self.game = self.status(game, wording::standing).await?,
                ("move", _, Some(game)) if game.outcome.is_some() => {
                    say(&format!("The game is over. {}", self.choices()))?
                }
                ("move", [], Some(_)) => say("Say which move, such as move b2 b3.")?,
                ("move", words, Some(game)) => self.game = self.play(game, words).await?,
                _ => say(&format!("{} is not a command. {}", quoted(&words.join(" ")), self.choices()))?,
            }
        }
    }

    fn choices(&self) -> &'static str {
        match &self.game {
            None => "Type start or end.",
            Some(game) if game.outcome.is_some() => "Type status or end.",
            Some(_) => "Type move, status or end.",
        }
    }

    async fn start(&mut self) -> Result<()> {
        let request = proto::StartRequest {
            game_id: uuid::Uuid::now_v7().to_string(),
            ruleset: self.ruleset.into(),
            ..Default::default()
        };
        let response = retrying(async || self.client.server.games().start(request.clone()).await).await?;
        let describe = |game: &Game| format!("Game {}\n{}", game.game_id, wording::game(game));
        self.client.out.response(&response, || response.game.iter().map(describe).collect())?;
        self.game = response.game;
        Ok(())
    }

    /// Gives the game as it is afterwards.
    async fn play(&self, game: &Game, words: &[&str]) -> Result<Option<Game>> {
        let request = proto::MoveRequest {
            game_id: game.game_id.clone(),
            r#move: Some(wording::read_move(words)),
            expected_revision: game.revision,
            ..Default::default()
        };
        match retrying(async || self.client.server.games().r#move(request.clone()).await).await {
            Ok(response) => {
                self.client.out.response(&response, || response.game.iter().map(wording::game).collect())?;
                Ok(response.game)
            }
            Err(Failure::Refused { reason, .. }) if reason == "REVISION_MISMATCH" => {
                self.client
                    .out
                    .text("Someone else has changed the game, so the move was not played. It now stands:")?;
                self.status(game, |status| status.game.iter().map(wording::game).collect()).await
            }
            Err(Failure::Refused { reason, message }) => {
                self.client.out.text(&format!("{reason}: {message}")).map(|()| Some(game.clone()))
            }
            Err(failure) => Err(failure),
        }
    }

    async fn status(&self, game: &Game, describe: fn(&proto::StatusReply) -> String) -> Result<Option<Game>> {
        let status =
            retrying(async || self.client.server.games().status(status_request(game.game_id.clone())).await).await?;
        self.client.out.response(&status, || describe(&status))?;
        Ok(status.game)
    }

    async fn end(&self) -> Result<()> {
        let Some(game) = &self.game else { return Ok(()) };
        let request = proto::EndRequest { game_id: game.game_id.clone(), ..Default::default() };
        games::print_end(self.client, &retrying(async || self.client.server.games().end(request.clone()).await).await?)
    }
}
