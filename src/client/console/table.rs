//! The game in play, and how it is shown.

use std::time::{Instant, SystemTime};

use prost_types::Timestamp;

use super::board::Style;
use super::prompt::Prompt;
use crate::client::commands::timeline;
use crate::client::{Client, Result, clocks, wording};
use crate::proto::{ChangeKind, Color, Game, StatusReply, WatchResponse};
use crate::text::printable;

/// Goes up to the line above the prompt, and clears it.
const REWRITE_LINE: &str = "\x1b[1A\r\x1b[2K";

pub(super) struct Table<'a> {
    pub(super) client: &'a Client,
    pub(super) prompt: Prompt,
    /// How the board is drawn, or `None` if the output is piped.
    pub(super) style: Option<Style>,
    /// The side that this keyboard plays, or `None` if it plays both.
    pub(super) side: Option<Color>,
    pub(super) game: Option<Game>,
    /// The server's time, and when it was heard.
    pub(super) heard: Option<(SystemTime, Instant)>,
    /// The clocks, if they are the last line that was printed.
    pub(super) clock_line: Option<String>,
}

impl Table<'_> {
    pub(super) fn say(&mut self, lines: &str) -> Result<()> {
        if self.style.is_none() {
            return self.client.out.text(lines);
        }
        self.print(&lines.lines().map(printable).collect::<Vec<_>>().join("\n"))
    }

    fn print(&mut self, lines: &str) -> Result<()> {
        self.clock_line = None;
        if lines.is_empty() { Ok(()) } else { self.prompt.print(lines) }
    }

    pub(super) fn hear_time(&mut self, time: Option<Timestamp>) {
        self.heard = time.and_then(|time| time.try_into().ok()).map(|time| (time, Instant::now())).or(self.heard);
    }

    /// Takes the game in a response, and shows it below `heading`; or with `--json` shows the response.
    pub(super) fn show(&mut self, response: &impl prost::Name, game: Option<Game>, heading: &str) -> Result<()> {
        self.game = game;
        if self.client.out.is_json() {
            return self.client.out.response(response, String::new);
        }
        self.say(heading)?;
        self.show_game()
    }

    pub(super) fn show_game(&mut self) -> Result<()> {
        let Some(game) = &self.game else { return Ok(()) };
        let clock = game.clock.map(|clock| clocks::ticked(clock, self.now()));
        let Some(style) = self.style else { return self.say(&wording::game(&Game { clock, ..game.clone() })) };
        // Ticking clocks get a line of their own.
        let mut rest = Game { clock: clock.filter(|_| !self.prompt.is_edited()), ..game.clone() };
        rest.board.iter_mut().for_each(|board| board.rows.clear());
        let board = style.draw(game);
        let hint = self.hint(game);
        self.print(&board)?;
        self.say(&wording::game(&rest))?;
        self.say(hint)
    }

    fn hint(&self, game: &Game) -> &'static str {
        let is_to_us = |offer: Color| offer != Color::Unspecified && Some(offer) != self.side;
        let is_our_turn = self.side.is_none_or(|side| game.board.as_ref().is_some_and(|board| board.turn() == side));
        match () {
            () if is_to_us(game.draw_offer()) => "Type draw to accept, or decline.",
            () if is_to_us(game.takeback_offer()) => "Type undo to accept, or decline.",
            () if is_our_turn && !game.claimable_draws.is_empty() => "Type claim to claim it.",
            () => "",
        }
    }

    /// Shows a revision that someone else has made.
    pub(super) fn show_news(&mut self, response: &WatchResponse) -> Result<()> {
        self.hear_time(response.server_time);
        let is_new = |game: &&Game| self.game.as_ref().is_none_or(|known| known.revision < game.revision);
        let Some(game) = response.game.as_ref().filter(is_new) else { return Ok(()) };
        let is_relabelled = game.last_change.as_ref().is_some_and(|change| change.kind() == ChangeKind::Labels);
        if is_relabelled && !self.client.out.is_json() {
            // The board and the offers are as they were, and drawing them again would look like a move.
            self.game = Some(game.clone());
            return self.say("The game's labels have changed.");
        }
        self.show(response, Some(game.clone()), &headline(game))
    }

    /// Puts the clock right. Later revisions are left to the watch, which will tell of each.
    pub(super) fn show_reconnection(&mut self, status: StatusReply) -> Result<()> {
        self.hear_time(status.server_time);
        if let Some((known, current)) = self.game.as_mut().zip(status.game)
            && known.revision == current.revision
        {
            known.clock = current.clock;
        }
        self.say("The server is back.")
    }

    fn now(&self) -> Option<Timestamp> {
        self.heard.and_then(|(time, at)| time.checked_add(at.elapsed())).map(Timestamp::from)
    }

    /// Keeps the clocks, as they are now, on the line above the prompt.
    pub(super) fn tick(&mut self) -> Result<()> {
        let Some(clock) = self.game.as_ref().and_then(|game| game.clock).filter(|_| self.prompt.is_edited()) else {
            return Ok(());
        };
        let line = format!("Clock: {}.", clocks::both(&clocks::ticked(clock, self.now())));
        match self.clock_line.replace(line.clone()) {
            Some(shown) if shown == line => Ok(()),
            Some(_) => self.prompt.print(&format!("{REWRITE_LINE}{line}")),
            None => self.prompt.print(&line),
        }
    }
}

/// What the game's last revision did, unless the lines below the board say it.
pub(super) fn headline(game: &Game) -> String {
    match (&game.last_change, &game.last_move) {
        (Some(change), Some(played)) if change.kind() == ChangeKind::Move => {
            format!("{} played {}.", wording::side(played.color()), played.san)
        }
        (Some(change), _)
            if matches!(
                change.kind(),
                ChangeKind::Decline | ChangeKind::Takeback | ChangeKind::Clock | ChangeKind::Relay
            ) =>
        {
            let action = timeline::action(game, change);
            let (first, rest) = action.split_at_checked(1).unwrap_or_default();
            format!("{}{rest}.", first.to_uppercase())
        }
        _ => String::new(),
    }
}
