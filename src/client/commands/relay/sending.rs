//! Brings the stored games in line with one version of the file.
//!
//! Another client may be ahead of this one, and must not have its moves taken back. So each call names the revision
//! that it replaces, and that is always one which was stored before the file was last seen to have this version.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use tonic::Status;

use super::identity::Effect;
use super::reporting::{Reporter, Totals};
use super::source;
use super::stored::CALLS_AT_ONCE;
use super::stored::StoredGames;
use super::version::{Ending, FileGame, Version};
use crate::client::arguments::RelayArgs;
use crate::client::failure::reason;
use crate::client::retry::retrying_to_status;
use crate::client::{Client, Failure};
use crate::notation::pgn::write_main_line;
use crate::proto::{RelayRequest, RelayResponse};

/// The server's refusals that are about one game. Any other would meet every game alike.
const ABOUT_ONE_GAME: [&str; 5] = ["INVALID_HISTORY", "GAME_EXISTS", "GAME_TOO_LONG", "MESSAGE_TOO_LARGE", "DATA_LOSS"];

/// The `if_revision` that changes no stored game.
const NO_GAME: i32 = 0;

pub(super) struct Sender<'a> {
    client: &'a Client,
    options: &'a RelayArgs,
    stored: StoredGames<'a>,
    reporter: Reporter<'a>,
    /// The fingerprints of the boards that have been refused. They are neither sent nor reported again.
    refused: HashSet<u64>,
}

/// Why a version was not sent to its end.
pub(super) enum Stop {
    Call(Status),
    Output(Failure),
}

impl From<Status> for Stop {
    fn from(status: Status) -> Self {
        Self::Call(status)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Output(failure)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Done,
    /// Another client has changed a game, or given its number to another, so the boards must be matched again.
    Overtaken,
    /// The stored games may have come from a later version, which the file now has.
    Outdated,
}

impl<'a> Sender<'a> {
    pub(super) fn new(client: &'a Client, options: &'a RelayArgs) -> Self {
        let stored = StoredGames::new(client, &options.prefix);
        Self { client, options, stored, reporter: Reporter::new(client, &options.file), refused: HashSet::new() }
    }

    pub(super) const fn has_reached_server(&self) -> bool {
        self.stored.has_been_read()
    }

    /// Sends the games that have changed, and says what became of them. `has_stood_still` is about the last game.
    pub(super) async fn send(&mut self, version: &Version, has_stood_still: bool) -> Result<Totals, Stop> {
        let Version { boards, other_text, .. } = version;
        let in_file: HashSet<u64> = boards.iter().chain(other_text).map(|board| board.fingerprint).collect();
        self.refused.retain(|fingerprint| in_file.contains(fingerprint));
        self.reporter.begin();
        self.refuse_invalid(other_text.iter().map(|text| (text, None)))?;
        // What is known so far was stored before this version was read.
        self.stored.take_news();
        while !boards.is_empty() {
            match self.send_boards(version, has_stood_still).await? {
                Progress::Done => break,
                Progress::Overtaken => self.stored.discover(boards).await?,
                Progress::Outdated => return Ok(self.reporter.abandon()),
            }
        }
        Ok(self.reporter.finish(boards.len() + other_text.len())?)
    }

    async fn send_boards(&mut self, version: &Version, has_stood_still: bool) -> Result<Progress, Stop> {
        let boards = &version.boards;
        let numbers = self.stored.match_boards(boards).await?;
        let matched = || boards.iter().zip(numbers.iter().copied());
        self.refuse_invalid(matched().filter(|(board, _)| board.ending == Ending::Whole))?;

        let taken: HashSet<u64> = numbers.iter().flatten().copied().collect();
        let mut changed = Vec::new();
        let mut new = Vec::new();
        for (own_number, (board, number)) in (1..).zip(matched()) {
            let is_in_line = number.is_some_and(|number| self.stored.is_in_line_with(number, board));
            if is_in_line || self.refused.contains(&board.fingerprint) {
                continue;
            }
            if let Some(cause) = self.reason_to_leave_out(board, number, &taken, has_stood_still).await? {
                self.reporter.left_out(board, cause);
            } else if let Some(number) = number {
                changed.push((number, board));
            } else {
                new.push((own_number, board));
            }
        }
        if self.stored.take_news() && source::has_changed_from(&self.options.file, version.digest) {
            return Ok(Progress::Outdated);
        }
        if self.update(changed).await? == Progress::Overtaken {
            return Ok(Progress::Overtaken);
        }
        let is_same_round = !taken.is_empty() || self.stored.iter().next().is_none();
        let is_in_order = (1..).zip(&numbers).all(|(own, number)| number.is_none_or(|number| number == own));
        self.create(new, is_same_round && is_in_order).await
    }

    /// Reports those of these boards that have an error, unless that has been done before.
    fn refuse_invalid<'b>(&mut self, boards: impl Iterator<Item = (&'b FileGame, Option<u64>)>) -> Result<(), Failure> {
        let unreported: Vec<_> = boards.filter(|(board, _)| !self.refused.contains(&board.fingerprint)).collect();
        for (board, number) in unreported {
            let Some(fault) = &board.game.error else { continue };
            let id = number.map(|number| self.stored.id(number));
            self.reporter.refused(board, id.as_deref(), &format!("INVALID_HISTORY: {}", fault.message))?;
            self.refused.insert(board.fingerprint);
        }
        Ok(())
    }

    /// A game that may have been cut short is sent only if that cannot take anything back, or store it twice.
    async fn reason_to_leave_out<'b>(
        &mut self,
        board: &'b FileGame,
        number: Option<u64>,
        taken: &HashSet<u64>,
        has_stood_still: bool,
    ) -> Result<Option<&'b str>, Status> {
        let FileGame { game, identity, ending, .. } = board;
        let has_tag = |name| game.tags.get(name).is_some();
        let has_usual_tags = has_tag("Result") || has_tag("White") && has_tag("Black");
        match (ending, &game.error) {
            (Ending::Whole, _) => return Ok(None),
            (_, Some(fault)) => return Ok(Some(&fault.message)),
            (Ending::Unsafe, _) if !has_stood_still => return Ok(Some("it may still be being written")),
            _ if game.moves.is_empty() && !has_usual_tags => return Ok(Some("it ends among its tags")),
            _ => {}
        }
        let is_safe = match number {
            None => !self.stored.iter().any(|(other, game)| !taken.contains(&other) && identity.may_be_start_of(game)),
            // Another client may have sent more of it since it was last read.
            Some(number) => {
                !self.stored.has_changed_hands(number).await?
                    && self.stored.get(number).is_some_and(|stored| stored.loses_nothing_to(board))
            }
        };
        Ok((!is_safe).then_some("it does not continue the stored game"))
    }

    /// Sends new versions of stored games, many at a time.
    async fn update(&mut self, boards: Vec<(u64, &FileGame)>) -> Result<Progress, Stop> {
        let Self { client, options, .. } = *self;
        boards.iter().for_each(|(number, _)| self.stored.doubt(*number));
        let games: Vec<_> =
            boards.iter().map(|(number, _)| (self.stored.id(*number), self.stored.revision(*number))).collect();
        let call = |((number, board), (id, revision))| async move {
            (number, board, call(client, options, id, revision, board).await)
        };
        let mut answers = stream::iter(boards.into_iter().zip(games)).map(call).buffered(CALLS_AT_ONCE);
        let mut progress = Progress::Done;
        while let Some((number, board, answer)) = answers.next().await {
            if self.take_answer(number, board, answer).await? == Progress::Overtaken {
                progress = Progress::Overtaken;
            }
        }
        Ok(progress)
    }

    /// Stores new games one by one, since lists and the feed have games in the order in which they were stored.
    ///
    /// Each comes with its place in the file, from 1. While `ids_are_places`, that is its number if it is free. So a
    /// board that is refused at first, or whose game is deleted, still gets the id of its place.
    async fn create(&mut self, boards: Vec<(u64, &FileGame)>, mut ids_are_places: bool) -> Result<Progress, Stop> {
        for (own_number, board) in boards {
            ids_are_places &= self.stored.is_free(own_number);
            let number = if ids_are_places { own_number } else { self.stored.next_number() };
            if self.stored.has_changed_hands(number).await? {
                let is_this_game = self.stored.get(number).is_some_and(|stored| {
                    stored.identity.pairing == board.identity.pairing
                        && board.identity.effect_on(&stored.identity) != Effect::Replaces
                });
                // A board that may be cut short must first be compared with what the other client has stored.
                if !is_this_game || board.ending != Ending::Whole {
                    return Ok(Progress::Overtaken);
                }
            }
            let answer = call(self.client, self.options, self.stored.id(number), NO_GAME, board).await;
            if self.take_answer(number, board, answer).await? == Progress::Overtaken {
                return Ok(Progress::Overtaken);
            }
        }
        Ok(Progress::Done)
    }

    async fn take_answer(
        &mut self,
        number: u64,
        board: &FileGame,
        answer: Result<RelayResponse, Status>,
    ) -> Result<Progress, Stop> {
        let id = self.stored.id(number);
        match answer {
            Ok(response) => {
                response.game.iter().for_each(|game| self.stored.record(number, game, board));
                self.reporter.relayed(board, &id, response)?;
            }
            Err(status) if reason(&status) == Some("REVISION_MISMATCH") => return Ok(Progress::Overtaken),
            Err(status) => {
                let Some(reason) = reason(&status).filter(|reason| ABOUT_ONE_GAME.contains(reason)) else {
                    return Err(status.into());
                };
                if reason == "GAME_EXISTS" && self.stored.has_changed_hands(number).await? {
                    return Ok(Progress::Overtaken);
                }
                self.reporter.refused(board, Some(&id), &format!("{reason}: {}", status.message()))?;
                self.refused.insert(board.fingerprint);
            }
        }
        Ok(Progress::Done)
    }
}

async fn call(
    client: &Client,
    options: &RelayArgs,
    game_id: String,
    revision: i32,
    board: &FileGame,
) -> Result<RelayResponse, Status> {
    let pgn = write_main_line(&board.game).unwrap_or_default();
    let labels = options.label.iter().cloned().collect();
    let request = RelayRequest { game_id, pgn, labels, if_revision: Some(revision) };
    retrying_to_status(async || client.server.games().relay(request.clone()).await).await
}
