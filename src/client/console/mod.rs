//! `play`: the console game.

mod actions;
mod board;
mod following;
mod guide;
mod presence;
mod prompt;
mod table;

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use tokio::time::{MissedTickBehavior, interval};
use tonic_health::pb::HealthCheckRequest;

use super::arguments::PlayArgs;
use super::{Client, Failure, Result, Verdict, wording};
use crate::proto::{EndReason, Game, OfferKind, Ruleset, StartRequest, StatusRequest};
use crate::text::{is_blank, quoted};
use following::News;
use prompt::Prompt;
use table::Table;

const TICK: Duration = Duration::from_secs(1);
const IN_A_GAME: [&str; 8] = ["move", "status", "undo", "resign", "draw", "accept", "decline", "claim"];

struct Console<'a> {
    table: Table<'a>,
    start: StartRequest,
}

#[derive(PartialEq, Eq)]
enum Flow {
    GoOn,
    Leave,
    /// Leave the console; the game has been ended.
    End,
}

pub(super) async fn play(client: &Client, options: PlayArgs) -> Result {
    let ticket = client.server.ticket.as_ref();
    let side = options.side.map(Into::into).or(ticket.and_then(|ticket| ticket.side));
    let style = board::style(side).filter(|_| !client.out.is_json());
    let prompt = Prompt::open(style.is_some())?;
    let mut table = Table { client, prompt, style, side, game: None, heard: None, clock_line: None };
    // If the server cannot be reached, the player should learn that before typing.
    match options.game.or(ticket.map(|ticket| ticket.game_id.clone())) {
        Some(game_id) => {
            let status =
                client.server.games().status(StatusRequest { game_id, ..Default::default() }).await?.into_inner();
            table.hear_time(status.server_time);
            table.game = status.game;
        }
        None => drop(client.server.health().check(HealthCheckRequest::default()).await?),
    }
    let start = StartRequest {
        game_id: uuid::Uuid::now_v7().to_string(),
        ruleset: client.ruleset.unwrap_or(Ruleset::KingCapture).into(),
        time_control: options.clock,
        ..Default::default()
    };
    let _presence = table.game.as_ref().and_then(|game| presence::keep(client, game, side));
    let mut console = Console { table, start };
    console.help()?;
    console.table.show_game()?;

    let flow = console.converse().await;
    let is_kept = client.server.url.is_some() && !matches!(flow, Ok(Flow::End));
    if let Some(game) = console.table.game.filter(|game| is_kept && game.outcome.is_none()) {
        let side = side.map(|side| format!(" --as {}", wording::side(side).to_lowercase())).unwrap_or_default();
        client.out.text(&format!("To resume: chess-client play --game {}{side}", game.game_id))?;
    }
    flow.map(|_| Verdict::Yes)
}

impl Console<'_> {
    async fn converse(&mut self) -> Result<Flow> {
        let mut news = None;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            if let Some(game) = self.table.game.as_ref().filter(|_| news.is_none() && self.table.is_followed()) {
                news = Some(following::follow(self.table.client, game));
            }
            self.table.tick()?;
            let line = loop {
                tokio::select! {
                    biased;
                    Some(Some(news)) = OptionFuture::from(news.as_mut().map(StreamExt::next)) => match news {
                        News::Revision(response) => self.table.show_news(&response)?,
                        News::Reconnected(status) => self.table.show_reconnection(*status)?,
                        News::Notice(notice) => self.table.say(&notice)?,
                    },
                    line = self.table.prompt.next() => break line?,
                    _ = ticks.tick() => {}
                }
                self.table.tick()?;
            };
            self.table.clock_line = None;
            let Some(line) = line else { return Ok(Flow::Leave) };
            match self.obey(&line.split(is_blank).filter(|word| !word.is_empty()).collect::<Vec<_>>()).await? {
                Flow::GoOn => {}
                flow => return Ok(flow),
            }
        }
    }

    async fn obey(&mut self, words: &[&str]) -> Result<Flow> {
        let Some((command, rest)) = words.split_first() else { return Ok(Flow::GoOn) };
        let command = command.to_ascii_lowercase();
        let choices = self.choices();
        let needs_game = IN_A_GAME.contains(&command.as_str());
        let unknown = format!("{} is not a command. {choices}", quoted(&words.join(" ")));
        match (command.as_str(), rest, self.table.game.clone()) {
            // No ticket can stop a game, so its holder only leaves.
            ("end", [], _) if self.table.client.server.ticket.is_some() => return Ok(Flow::Leave),
            ("end", [], _) => return self.table.stop().await.map(|()| Flow::End),
            ("quit" | "exit", [], _) => return Ok(Flow::Leave),
            ("help" | "?", [], _) => self.help()?,
            ("start", [], None) => self.table.start(&self.start).await?,
            (_, _, None) if needs_game => self.table.say("The game has not started. Type start or end.")?,
            (_, _, None) => self.table.say(&unknown)?,
            ("start", [], Some(_)) => self.table.say(&format!("The game has already started. {choices}"))?,
            ("status", [], Some(game)) => self.table.status(&game).await?,
            (_, _, Some(game)) => self.change(&game, &command, words, &unknown).await?,
        }
        Ok(Flow::GoOn)
    }

    async fn change(&mut self, game: &Game, command: &str, words: &[&str], unknown: &str) -> Result<()> {
        let over = format!("The game is over. {}", self.choices());
        let table = &mut self.table;
        let is_command = command == "move" || words.len() == 1 && IN_A_GAME.contains(&command);
        let done = match (command, words.get(1..).unwrap_or_default()) {
            _ if is_command && game.outcome.is_some() => table.say(&over),
            ("move", []) => table.say("Say which move, such as move b2 b3."),
            ("move", words) => table.play(game, words).await,
            ("undo", []) => table.undo(game).await,
            ("draw", []) => table.offer(game, OfferKind::Draw).await,
            ("accept" | "decline", []) => table.answer(game, command == "accept").await,
            ("resign", []) => table.end_for(game, EndReason::Resignation).await,
            ("claim", []) => table.end_for(game, EndReason::DrawClaim).await,
            // Only the server can tell whether it is a move.
            _ => match table.play(game, words).await {
                Err(Failure::Refused { reason, .. }) if reason == "MALFORMED" => table.say(unknown),
                Err(Failure::Refused { .. }) if game.outcome.is_some() => table.say(&over),
                done => done,
            },
        };
        let attempt = if is_command && command != "move" { "nothing was done" } else { "the move was not played" };
        match done {
            Err(failure) => table.explain(failure, game, attempt).await,
            done => done,
        }
    }

    fn help(&mut self) -> Result<()> {
        let ruleset = self.table.game.as_ref().map_or(self.start.ruleset(), Game::ruleset);
        let has_ticket = self.table.client.server.ticket.is_some();
        self.table.say(&guide::text(
            ruleset,
            self.table.side.is_some(),
            has_ticket,
            self.table.style.map(board::Style::legend),
        ))
    }

    fn choices(&self) -> &'static str {
        match &self.table.game {
            None => "Type start or end.",
            Some(game) if game.outcome.is_some() => "Type status or end.",
            Some(_) => "Type move, status or end.",
        }
    }
}
