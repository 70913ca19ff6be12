//! `relay`: keeps stored games in line with a PGN file that is rewritten as they are played.

mod source;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{MissedTickBehavior, interval};
use tonic::Status;

use super::archive::CALLS_AT_ONCE;
use super::arguments::RelayArgs;
use super::failure::{cause, reason};
use super::retry::{is_passing, retrying_to_status};
use super::wording::counted;
use super::{Client, Failure, Result, Verdict, lines, timeline};
use crate::notation::pgn::{Fault, write_main_line};
use crate::proto::{RelayRequest, RelayResponse};
use crate::rpc::pgn_error;
use source::{Board, Version};

/// The server's refusals that are about one game. Any other would meet every game alike.
const ABOUT_ONE_GAME: [&str; 5] = ["INVALID_HISTORY", "GAME_EXISTS", "GAME_TOO_LONG", "MESSAGE_TOO_LARGE", "DATA_LOSS"];

struct Relay<'a> {
    client: &'a Client,
    options: &'a RelayArgs,
    /// The file's name, for messages.
    name: String,
    /// By its place in the file, each game as it was when it was last relayed or refused.
    settled: BTreeMap<u64, Board>,
    has_reached_server: bool,
}

/// What became of one game.
enum Answer {
    Relayed(Box<RelayResponse>),
    Refused(String),
}

#[derive(Default)]
struct Totals {
    changed: u64,
    unchanged: u64,
    refused: u64,
    /// Why some games were not sent.
    failure: Option<Status>,
}

pub(super) async fn relay(client: &Client, options: &RelayArgs) -> Result {
    let name = lines::name(&options.file);
    let mut relay = Relay { client, options, name, settled: BTreeMap::new(), has_reached_server: false };
    match options.every {
        None => relay.once().await,
        Some(_) if lines::is_standard_input(&options.file) => {
            Err(Failure::Input("--every: standard input cannot be read again; give a file".to_owned()))
        }
        Some(period) => relay.follow(period).await,
    }
}

impl Relay<'_> {
    async fn once(&mut self) -> Result {
        let bytes = source::read(&self.options.file).map_err(|error| lines::unreadable(&self.options.file, error))?;
        let Version { boards, half_written } = Version::of(&bytes, self.options.encoding.as_deref());
        if boards.is_empty() && half_written.is_none() {
            return Err(Failure::Input("there is no game to relay".to_owned()));
        }
        if let Some(line) = half_written {
            self.client.out.aside(&self.half_written_warning(line));
        }
        let totals = self.send(boards).await?;
        match totals.failure {
            Some(status) => Err(status.into()),
            None if totals.refused == 0 && half_written.is_none() => Ok(Verdict::Yes),
            None => Ok(Verdict::No),
        }
    }

    /// It ends only by a failure that waiting would not mend.
    async fn follow(&mut self, period: Duration) -> Result {
        let mut ticks = interval(period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut relayed_bytes = None;
        let mut last_trouble = None;
        loop {
            ticks.tick().await;
            let trouble = match source::read(&self.options.file) {
                Ok(bytes) if relayed_bytes.as_ref() == Some(&bytes) => continue,
                Ok(bytes) => {
                    let Version { boards, half_written } = Version::of(&bytes, self.options.encoding.as_deref());
                    let failure = self.send(boards).await?.failure;
                    relayed_bytes = failure.is_none().then_some(bytes);
                    match failure {
                        None => half_written.map(|line| self.half_written_warning(line)),
                        Some(status) if self.can_wait_out(&status) => {
                            Some(format!("The server did not take every game ({}); trying again.", cause(&status)))
                        }
                        Some(status) => return Err(status.into()),
                    }
                }
                Err(error) if self.has_reached_server || may_pass(&error) => {
                    relayed_bytes = None;
                    Some(format!("{}: {error}; trying again", self.name))
                }
                Err(error) => return Err(lines::unreadable(&self.options.file, error)),
            };
            if let Some(news) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                self.client.out.aside(news);
            }
            last_trouble = trouble;
        }
    }

    /// Before any call has got through, a failure more likely means a wrong address than a restart. A status with no
    /// reason comes from a broken connection or from a proxy.
    fn can_wait_out(&self, status: &Status) -> bool {
        self.has_reached_server && (is_passing(status) || reason(status).is_none_or(|why| why == "DEADLINE_EXCEEDED"))
    }

    fn half_written_warning(&self, line: u64) -> String {
        format!("{}:{line}:1: warning: the last game does not end with a result or *, so it is left out", self.name)
    }

    /// Sends the games that have changed since they were last settled, and says what became of them.
    async fn send(&mut self, mut boards: Vec<Board>) -> Result<Totals> {
        let mut totals = Totals::default();
        let count = boards.len();
        boards.retain(|board| self.settled.get(&board.game.index).is_none_or(|settled| !settled.is_like(board)));
        if boards.is_empty() {
            return Ok(totals);
        }
        totals.unchanged = (count - boards.len()) as u64;
        for board in &boards {
            // Once it has been sent, the server may have it even if no answer comes.
            self.settled.remove(&board.game.index);
        }
        let Self { client, options, .. } = *self;
        let call = |board: Board| async move { (call(client, options, &board).await, board) };
        let mut answers = stream::iter(boards).map(call).buffered(CALLS_AT_ONCE);
        while let Some((answer, board)) = answers.next().await {
            match answer {
                Ok(answer) => self.report(answer, &board, &mut totals)?,
                Err(status) => return Ok(Totals { failure: Some(status), ..totals }),
            }
            self.settled.insert(board.game.index, board);
        }
        let Totals { changed, unchanged, refused, .. } = totals;
        let games = counted(count as u64, "game");
        client.out.text(&format!("{games}: {changed} changed, {unchanged} unchanged, {refused} refused"))?;
        Ok(totals)
    }

    fn report(&mut self, answer: Answer, board: &Board, totals: &mut Totals) -> Result<()> {
        let Self { client, name, .. } = &*self;
        let id = game_id(self.options, board);
        let mut response = match answer {
            Answer::Relayed(response) => response,
            Answer::Refused(cause) => {
                totals.refused += 1;
                let game = &board.game;
                let (line, column) = game.error.as_ref().map_or((game.line, game.column), |at| (at.line, at.column));
                return client.out.text(&format!("{name}:{line}:{column}: {id}: {cause}"));
            }
        };
        for Fault { line, column, message, .. } in &board.game.warnings {
            client.out.aside(&format!("{name}:{line}:{column}: warning: {id}: {message}"));
        }
        if let Some(Fault { line, column, message, .. }) = &board.bad_move {
            client.out.aside(&format!("{name}:{line}:{column}: warning: {id} is relayed only up to here: {message}"));
        }
        // The server was sent only the legal moves, and could not have told the place in the file.
        response.error = board.bad_move.as_ref().map(pgn_error);
        *if response.changed { &mut totals.changed } else { &mut totals.unchanged } += 1;
        let changed = response.game.iter().filter(|_| response.changed);
        let line =
            changed.map(|game| format!("{id}  revision {}  {}", game.revision, timeline::action_and_outcome(game)));
        client.out.response(&*response, || line.collect())?;
        self.has_reached_server = true;
        Ok(())
    }
}

/// Whether a file that cannot be read at first may well be readable soon.
fn may_pass(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ResourceBusy)
}

fn game_id(options: &RelayArgs, board: &Board) -> String {
    format!("{}-{}", options.prefix, board.game.index + 1)
}

async fn call(client: &Client, options: &RelayArgs, board: &Board) -> std::result::Result<Answer, Status> {
    let game = &board.game;
    let Some(pgn) = write_main_line(game).filter(|_| game.error.is_none()) else {
        return Ok(Answer::Refused(game.error.as_ref().map(|fault| fault.message.clone()).unwrap_or_default()));
    };
    let request =
        RelayRequest { game_id: game_id(options, board), pgn, labels: options.label.iter().cloned().collect() };
    match retrying_to_status(async || client.server.games().relay(request.clone()).await).await {
        Ok(response) => Ok(Answer::Relayed(Box::new(response))),
        Err(status) => match reason(&status).filter(|reason| ABOUT_ONE_GAME.contains(reason)) {
            Some(reason) => Ok(Answer::Refused(format!("{reason}: {}", status.message()))),
            None => Err(status),
        },
    }
}
