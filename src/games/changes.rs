//! `Move` and `End`. Checks run in this order: existence, replay, revision, rules.

use super::repetition_window::moves_text;
use super::{Applied, Author, ChangeKind, Error, Games, Key, Refusal, Result, Snapshot};
use crate::engine::{Color, Ending, Move, Outcome, Position, Reason, Rejection};
use crate::notation::{MAX_PLIES, MoveText};

#[derive(Clone, Copy)]
pub(crate) struct MoveRequest {
    pub(crate) text: MoveText,
    pub(crate) player: Option<Color>,
    pub(crate) claim_draw: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EndRequest {
    Stop,
    Resignation(Color),
    Agreement,
    DrawClaim(Color),
    Timeout(Color),
}

trait Request: Copy {
    /// Whether `revision` was made by this same request.
    fn made(self, revision: &Snapshot) -> bool;

    /// Whether a finished game counts as having done this.
    fn is_settled_by(self, _finished: &Snapshot) -> bool {
        false
    }

    /// Turns an unfinished `game` into its next revision.
    fn apply(self, game: &mut Snapshot, author: &Author) -> std::result::Result<(), Refusal>;
}

fn require_turn(player: Color, position: &Position) -> std::result::Result<(), Refusal> {
    let wrong_turn = Rejection::new(Reason::WrongTurn).with_turn(position.turn());
    if player == position.turn() { Ok(()) } else { Err(Refusal::Rules(wrong_turn)) }
}

impl Request for MoveRequest {
    fn made(self, revision: &Snapshot) -> bool {
        revision.change.kind == ChangeKind::Move
            && revision.change.claim_draw == self.claim_draw
            && self.player.is_none_or(|player| revision.change.player == Some(player))
            && revision.last_move().is_some_and(|(before, played)| self.text.resolve(&before) == Ok(played))
    }

    fn apply(self, game: &mut Snapshot, author: &Author) -> std::result::Result<(), Refusal> {
        let mover = game.position().turn();
        require_turn(self.player.unwrap_or(mover), game.position())?;
        let played = self.text.resolve(game.position()).map_err(Refusal::Rules)?;
        if game.ply as usize >= MAX_PLIES {
            return Err(Refusal::TooLong);
        }
        game.advance(ChangeKind::Move, Some(mover), self.claim_draw, author);
        game.ply += 1;
        game.window.play(played);
        let claim = || game.claimable_draws().first().filter(|_| self.claim_draw).copied().map(Outcome::draw);
        game.outcome = game.game().outcome().or_else(claim);
        Ok(())
    }
}

impl EndRequest {
    /// The request that gives the ending of `revision`, if a request does.
    fn behind(revision: &Snapshot) -> Option<Self> {
        match (revision.outcome?.ending, revision.change.player) {
            (Ending::Stopped | Ending::Points, _) => Some(Self::Stop),
            (Ending::Agreement, _) => Some(Self::Agreement),
            (Ending::Resignation, player) => player.map(Self::Resignation),
            (Ending::Timeout, player) => player.map(Self::Timeout),
            (Ending::ThreefoldRepetition | Ending::FiftyMoves, player) => player.map(Self::DrawClaim),
            _ => None,
        }
    }
}

impl Request for EndRequest {
    fn made(self, revision: &Snapshot) -> bool {
        revision.change.kind == ChangeKind::End && Self::behind(revision) == Some(self)
    }

    fn is_settled_by(self, finished: &Snapshot) -> bool {
        self == Self::Stop || Self::behind(finished) == Some(self)
    }

    fn apply(self, game: &mut Snapshot, author: &Author) -> std::result::Result<(), Refusal> {
        if let Self::DrawClaim(player) | Self::Timeout(player) = self {
            require_turn(player, game.position())?;
        }
        let (outcome, player) = match self {
            Self::Stop => (game.game().stop(), None),
            Self::Agreement => (Outcome::draw(Ending::Agreement), None),
            Self::Resignation(player) => (game.game().resignation(player), Some(player)),
            Self::Timeout(player) => (game.game().timeout(player), Some(player)),
            Self::DrawClaim(player) => {
                (Outcome::draw(*game.claimable_draws().first().ok_or(Refusal::NoDrawToClaim)?), Some(player))
            }
        };
        game.advance(ChangeKind::End, player, false, author);
        game.outcome = Some(outcome);
        Ok(())
    }
}

impl Games {
    /// Also gives the move, with the position that it was played in; after a replay it may not be the last.
    pub(crate) async fn play(
        &self,
        id: &str,
        expected: Option<i32>,
        request: MoveRequest,
        author: &Author,
    ) -> Result<(Applied, (Position, Move))> {
        let (applied, replayed) = self.change(id, expected, request, author).await?;
        let played = replayed.as_deref().unwrap_or(&applied.game).last_move().ok_or(Error::Damaged)?;
        Ok((applied, played))
    }

    pub(crate) async fn end(
        &self,
        id: &str,
        expected: Option<i32>,
        request: EndRequest,
        author: &Author,
    ) -> Result<Applied> {
        Ok(self.change(id, expected, request, author).await?.0)
    }

    /// After a replay, also gives the revision that the first call made.
    async fn change(
        &self,
        id: &str,
        expected: Option<i32>,
        request: impl Request,
        author: &Author,
    ) -> Result<(Applied, Option<Box<Snapshot>>)> {
        let mut first_key = None;
        // It goes round again only when another change has won, so some call always gets on.
        loop {
            let (key, mut game) = self.latest_with_key(id).await?;
            // The game that this call set out to change was deleted, and another has taken its id.
            if *first_key.get_or_insert(key) != key {
                return Err(Error::NotFound);
            }
            if let Some(expected) = expected.filter(|expected| *expected != game.revision) {
                let followed =
                    self.revision_after(key, expected, &game).await?.filter(|followed| request.made(followed));
                let followed = followed.ok_or_else(|| game.refuse(Refusal::RevisionMismatch))?;
                return Ok((self.replay(game).await?, Some(Box::new(followed))));
            }
            if game.outcome.is_some() {
                let over = game.refuse(Refusal::Rules(Rejection::new(Reason::GameOver)));
                return if request.is_settled_by(&game) { Ok((self.replay(game).await?, None)) } else { Err(over) };
            }
            request.apply(&mut game, author).map_err(|why| game.refuse(why))?;
            let added = game.last_move().filter(|_| game.change.kind == ChangeKind::Move).map(|(_, played)| played);
            let added = moves_text(game.position().ruleset(), &added);
            if let Some(game) = self.commit(Some(key), game, added).await? {
                return Ok((Applied { game, replayed: false }, None));
            }
        }
    }

    async fn revision_after(&self, key: Key, revision: i32, latest: &Snapshot) -> Result<Option<Snapshot>> {
        if revision >= latest.revision {
            return Ok(None);
        }
        let row = self.store.revisions(key, revision, 1).await?.pop().ok_or(Error::NotFound)?;
        Snapshot::read(latest.header.clone(), row).map(Some)
    }
}
