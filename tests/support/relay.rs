//! Games as a broadcast writes them, and the call that relays one.

use std::fmt::Write;
use std::time::Duration;

use chess_rules::engine::{Color, Move, Position};
use chess_rules::notation::san;
use chess_rules::proto::{RelayRequest, RelayResponse};
use tonic::Response;

use super::calls::{Games, Reply};
use super::feed::labels;

/// A move and its `[%clk]`.
pub type TimedMove = (Move, Option<Duration>);

/// One version of one game.
#[derive(Clone)]
pub struct Board {
    /// All but `Result`.
    pub tags: Vec<(String, String)>,
    pub initial: Position,
    pub moves: Vec<TimedMove>,
    pub result: &'static str,
}

impl Board {
    pub fn position(&self) -> Position {
        let mut position = self.initial;
        self.moves.iter().for_each(|(played, _)| position.play(*played));
        position
    }

    pub fn pgn(&self) -> String {
        self.pgn_ending_in("")
    }

    /// `rest` stands between the last move and the result.
    pub fn pgn_ending_in(&self, rest: &str) -> String {
        let mut pgn = String::new();
        for (name, value) in &self.tags {
            writeln!(pgn, "[{name} \"{}\"]", value.replace('\\', "\\\\").replace('"', "\\\"")).unwrap();
        }
        writeln!(pgn, "[Result \"{}\"]\n", self.result).unwrap();
        let mut position = self.initial;
        for (played, clock) in &self.moves {
            if position.turn() == Color::White {
                write!(pgn, "{}. ", position.move_number()).unwrap();
            }
            write!(pgn, "{} ", san(&position, *played)).unwrap();
            if let Some(clock) = clock {
                let seconds = clock.as_secs();
                let time = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
                let fraction = Some(clock.subsec_millis()).filter(|millis| *millis > 0);
                let fraction = fraction.map(|millis| format!(".{millis:03}")).unwrap_or_default();
                write!(pgn, "{{[%clk {time}{}]}} ", fraction.trim_end_matches('0')).unwrap();
            }
            position.play(*played);
        }
        format!("{pgn}{rest} {}\n\n", self.result)
    }
}

impl Games {
    /// `given` is as for [`labels`].
    pub async fn relay(&self, id: &str, pgn: &str, given: &str) -> Reply<RelayResponse> {
        let request =
            RelayRequest { game_id: id.to_owned(), pgn: pgn.to_owned(), labels: labels(given), if_revision: None };
        self.stub().relay(request).await.map(Response::into_inner)
    }
}
