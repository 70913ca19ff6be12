//! What each change asks for, how it changes a game, and whether a revision is its own.

use std::time::Duration;

use super::offers::Offers;
use super::snapshot::moment;
use crate::clock::{Clock, ClockError};
use crate::engine::{Color, Ending, GameResult, Outcome, Reason, Rejection};
use crate::games::{Adjustment, Author, Cause, ChangeKind, OfferKind, Refusal, Snapshot};
use crate::notation::{MAX_PLIES, MoveText};

/// Until both sides have moved a game may be aborted, and no draw offered.
const FIRST_PLIES: i32 = 2;

type Result<T = Progress> = std::result::Result<T, Refusal>;

#[derive(Clone, Copy)]
pub(crate) enum Request {
    Move(MoveRequest),
    End(EndRequest),
    Offer {
        player: Color,
        kind: OfferKind,
        /// Whether it may be made again after it has been declined, with no move between.
        may_repeat: bool,
    },
    Answer {
        player: Color,
        kind: OfferKind,
        accept: bool,
    },
    TakeBack {
        plies: i32,
    },
    /// `player` is given with `Add` and `Berserk`.
    Adjust {
        player: Option<Color>,
        adjustment: Adjustment,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct MoveRequest {
    pub(crate) text: MoveText,
    pub(crate) player: Option<Color>,
    pub(crate) claim_draw: bool,
    pub(crate) offer_draw: bool,
    pub(crate) lag: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EndRequest {
    Stop,
    Resignation(Color),
    Desertion(Color),
    Agreement,
    DrawClaim(Color),
    Timeout(Color),
    Abort,
    Forfeit(Color),
    Adjudication(GameResult),
}

/// How far [`Request::apply`] has got with the next revision.
pub(in crate::games) enum Progress {
    Made,
    /// This many plies are still to be undone, which needs an earlier revision from the store.
    Undo(i32),
}

/// A game on its way to its next revision.
struct Next<'a> {
    game: &'a mut Snapshot,
    cause: Cause,
    author: &'a Author,
    time: i64,
}

impl Request {
    const fn cause(self) -> Cause {
        match self {
            Self::Move(MoveRequest { claim_draw, offer_draw, .. }) => Cause::Move { claim_draw, offer_draw },
            Self::End(_) => Cause::Plain,
            Self::Offer { kind, .. } => Cause::Offer(kind),
            Self::Answer { kind, .. } => Cause::Answer(kind),
            Self::TakeBack { plies } => Cause::TakeBack(plies),
            Self::Adjust { adjustment, .. } => Cause::Adjust(adjustment),
        }
    }

    /// Whether `revision` was made by this same request.
    pub(in crate::games) fn made(self, revision: &Snapshot) -> bool {
        let change = &revision.change;
        change.cause == self.cause()
            && match self {
                Self::Move(MoveRequest { text, player, .. }) => {
                    player.is_none_or(|player| change.player == Some(player))
                        && revision.last_move().is_some_and(|(before, played)| text.resolve(&before) == Ok(played))
                }
                Self::End(request) => EndRequest::behind(revision) == Some(request),
                Self::Offer { player, .. } => change.player == Some(player),
                Self::Answer { player, accept, .. } => {
                    change.player == Some(player) && accept != (change.kind == ChangeKind::Decline)
                }
                Self::TakeBack { .. } => true,
                Self::Adjust { player, .. } => change.player == player,
            }
    }

    /// Whether a caller who had not seen `revision` must think again.
    pub(in crate::games) fn is_made_stale_by(self, revision: &Snapshot) -> bool {
        let change = &revision.change;
        match self {
            // Going berserk has nothing to do with the opponent's move, which often comes at the same moment.
            Self::Adjust { adjustment: Adjustment::Berserk, player } => {
                revision.outcome.is_some() || change.kind == ChangeKind::Move && change.player == player
            }
            _ => !change.kind.is_quiet(),
        }
    }

    /// Refuses what the author's ticket does not allow in this game, whatever its state.
    pub(in crate::games) fn check_holder(self, game: &Snapshot, author: &Author) -> Result<()> {
        let is_claim = author.seat.is_some() && matches!(self, Self::End(EndRequest::Desertion(_)));
        if is_claim && game.leave_time().is_none() { Err(Refusal::NoLeaveTime) } else { game.check_seat(author) }
    }

    /// A drop is no move at all where there are no pockets, whatever the state of the game.
    pub(in crate::games) fn is_malformed_in(self, game: &Snapshot) -> bool {
        matches!(self, Self::Move(request) if request.text.dropped_role().is_some())
            && !game.position().rules().has_pockets
    }

    /// Whether a finished game has already ended as this request asks, so that the request is replayed.
    pub(in crate::games) fn is_settled_by(self, finished: &Snapshot) -> bool {
        matches!(self, Self::End(request) if request == EndRequest::Stop || EndRequest::behind(finished) == Some(request))
    }

    /// Whether it is of a kind that [`is_needless_in`](Self::is_needless_in) can be true of.
    pub(in crate::games) const fn may_be_needless(self) -> bool {
        match self {
            Self::Offer { .. } => true,
            Self::Adjust { adjustment, .. } => !matches!(adjustment, Adjustment::Add(_)),
            _ => false,
        }
    }

    /// Whether what it asks for is so already in an unfinished `game`. It then makes no revision.
    pub(in crate::games) fn is_needless_in(self, game: &Snapshot) -> bool {
        let is_paused = game.clock.as_ref().map(Clock::is_paused);
        match self {
            Self::Offer { player, kind: OfferKind::Draw, .. } => game.offers.draw == Some(player),
            Self::Offer { player, kind: OfferKind::Takeback, .. } => game.offers.takeback == Some(player),
            Self::Adjust { adjustment: Adjustment::Pause, .. } => is_paused == Some(true),
            Self::Adjust { adjustment: Adjustment::Resume, .. } => is_paused == Some(false),
            Self::Adjust { adjustment: Adjustment::Berserk, player: Some(player) } => {
                game.clock.as_ref().is_some_and(|clock| clock.is_berserk(player))
            }
            _ => false,
        }
    }

    /// The request's lag, if it is a move for the side whose time is passing.
    pub(in crate::games) fn lag_in(self, game: &Snapshot) -> Option<Duration> {
        let Self::Move(MoveRequest { player, lag, .. }) = self else { return None };
        player.is_none_or(|player| player == game.position().turn()).then_some(lag)
    }

    /// Turns an unfinished `game`, whose clock has not run out at `time`, into its next revision. The request must
    /// not be needless. The referee has yet to look at the result.
    pub(in crate::games) fn apply(self, game: &mut Snapshot, author: &Author, time: i64) -> Result {
        let opponent_offers = |game: &mut Snapshot, player: Color, kind| *game.offers.of(kind) == Some(!player);
        let next = Next { game, cause: self.cause(), author, time };
        match self {
            Self::Move(request) => next.play(request),
            Self::End(request) => next.end(request),
            Self::Offer { player, kind, .. } if opponent_offers(next.game, player, kind) => next.accept(player, kind),
            Self::Offer { player, kind, may_repeat: false } if next.game.offers.was_declined(player, kind) => {
                Err(Refusal::OfferWasDeclined)
            }
            Self::Offer { player, kind, .. } => next.offer(player, kind),
            Self::Answer { player, kind, .. } if !opponent_offers(next.game, player, kind) => Err(Refusal::NoOffer),
            Self::Answer { player, kind, accept: true } => next.accept(player, kind),
            Self::Answer { player, kind, accept: false } => {
                next.make(ChangeKind::Decline, Some(player)).offers.decline(!player, kind);
                Ok(Progress::Made)
            }
            Self::TakeBack { plies } => next.take_back(None, plies),
            Self::Adjust { player, adjustment } => next.adjust(player, adjustment),
        }
    }
}

impl EndRequest {
    /// The request that would end a game as `revision` did. `None` if no request does that, as with checkmate.
    fn behind(revision: &Snapshot) -> Option<Self> {
        let outcome = revision.outcome?;
        let player = revision.change.player;
        match outcome.ending {
            Ending::Stopped | Ending::Points => Some(Self::Stop),
            Ending::Agreement => Some(Self::Agreement),
            Ending::Resignation => player.map(Self::Resignation),
            Ending::Desertion => player.map(Self::Desertion),
            Ending::Timeout => player.map(Self::Timeout),
            Ending::ThreefoldRepetition | Ending::FiftyMoves => player.map(Self::DrawClaim),
            Ending::Aborted => Some(Self::Abort),
            Ending::Forfeit => player.map(Self::Forfeit),
            Ending::Adjudication => Some(Self::Adjudication(outcome.result)),
            _ => None,
        }
    }
}

impl<'a> Next<'a> {
    fn make(self, kind: ChangeKind, player: Option<Color>) -> &'a mut Snapshot {
        self.game.advance(kind, player, self.cause, self.author, self.time);
        self.game
    }

    fn require_turn(&self, player: Color) -> Result<()> {
        let turn = self.game.position().turn();
        if player == turn { Ok(()) } else { Err(Refusal::Rules(Rejection::new(Reason::WrongTurn).with_turn(turn))) }
    }

    fn play(self, request: MoveRequest) -> Result {
        if self.game.clock.as_ref().is_some_and(Clock::is_paused) {
            return Err(Refusal::ClockPaused);
        }
        let mover = self.game.position().turn();
        self.require_turn(request.player.unwrap_or(mover))?;
        let played = request.text.resolve(self.game.position()).map_err(Refusal::Rules)?;
        if self.game.ply as usize >= MAX_PLIES {
            return Err(Refusal::TooManyPlies);
        }
        let game = self.make(ChangeKind::Move, Some(mover));
        game.last_move_clock = None;
        if let Some(clock) = &mut game.clock {
            game.change.charge = Some(clock.charge_for(request.lag));
            clock
                .press(moment(game.change.time), request.lag)
                .map_err(|_| Refusal::Rules(Rejection::new(Reason::GameOver)))?;
            game.last_move_clock = Some(clock.left(mover));
        }
        game.ply += 1;
        game.window.play(played);
        let offers_draw = game.offers.draw == Some(mover) || request.offer_draw && game.ply >= FIRST_PLIES;
        game.offers = Offers::default();
        game.offers.draw = offers_draw.then_some(mover);
        let claim = || game.claimable_draws().first().filter(|_| request.claim_draw).copied().map(Outcome::draw);
        game.finish(game.game().outcome().or_else(claim));
        Ok(Progress::Made)
    }

    fn end(self, request: EndRequest) -> Result {
        if let EndRequest::DrawClaim(player) | EndRequest::Timeout(player) = request {
            self.require_turn(player)?;
        }
        let game = self.game.game();
        let (outcome, player) = match request {
            EndRequest::Stop => (game.stop(), None),
            EndRequest::Agreement => (Outcome::draw(Ending::Agreement), None),
            EndRequest::Resignation(player) => (Outcome::win(!player, Ending::Resignation), Some(player)),
            EndRequest::Desertion(player) if self.author.seat.is_some() && !self.has_left(player) => {
                return Err(Refusal::StillPresent);
            }
            EndRequest::Desertion(player) => (Outcome::win(!player, Ending::Desertion), Some(player)),
            EndRequest::Timeout(_) if self.game.clock.is_some() => return Err(Refusal::TimeLeft),
            EndRequest::Timeout(player) => (Outcome::win(!player, Ending::Timeout), Some(player)),
            EndRequest::DrawClaim(player) => {
                (Outcome::draw(*game.claimable_draws().first().ok_or(Refusal::NoDrawToClaim)?), Some(player))
            }
            EndRequest::Abort if self.game.ply >= FIRST_PLIES => return Err(Refusal::TooLateToAbort),
            EndRequest::Abort => (Outcome::ABORTED, None),
            EndRequest::Forfeit(player) => (Outcome::win(!player, Ending::Forfeit), Some(player)),
            EndRequest::Adjudication(result) => (Outcome { result, ending: Ending::Adjudication }, None),
        };
        self.make(ChangeKind::End, player).finish(Some(outcome));
        Ok(Progress::Made)
    }

    fn has_left(&self, player: Color) -> bool {
        player == self.game.position().turn() && self.game.desertion_time().is_some_and(|time| time <= self.time)
    }

    fn offer(self, player: Color, kind: OfferKind) -> Result {
        match kind {
            OfferKind::Draw if self.game.ply < FIRST_PLIES => return Err(Refusal::TooEarlyForDraw),
            OfferKind::Draw => {}
            OfferKind::Takeback => self.require_undoable(self.plies_back_to(player))?,
        }
        *self.make(ChangeKind::Offer, Some(player)).offers.of(kind) = Some(player);
        Ok(Progress::Made)
    }

    fn accept(self, player: Color, kind: OfferKind) -> Result {
        if kind == OfferKind::Takeback {
            let plies = self.plies_back_to(!player);
            return self.take_back(Some(player), plies);
        }
        self.make(ChangeKind::End, Some(player)).finish(Some(Outcome::draw(Ending::Agreement)));
        Ok(Progress::Made)
    }

    /// How many plies must be undone to take back `player`'s latest move.
    fn plies_back_to(&self, player: Color) -> i32 {
        if player == self.game.position().turn() { 2 } else { 1 }
    }

    /// Imported moves count, as they do for an abort.
    fn has_moved(&self, player: Color) -> bool {
        self.game.ply >= self.plies_back_to(player)
    }

    /// In a timed game, imported moves cannot be undone, because they have no clock to go back to.
    fn require_undoable(&self, plies: i32) -> Result<()> {
        let most = self.game.clock.as_ref().map_or(self.game.ply, |clock| self.game.ply.min(clock.plies() as i32));
        if plies <= most { Ok(()) } else { Err(Refusal::NothingToTakeBack { most }) }
    }

    fn take_back(self, player: Option<Color>, plies: i32) -> Result {
        self.require_undoable(plies)?;
        self.make(ChangeKind::Takeback, player).offers.end_standing();
        Ok(Progress::Undo(plies))
    }

    fn adjust(self, player: Option<Color>, adjustment: Adjustment) -> Result {
        let mut clock = self.game.clock.clone().ok_or(Refusal::NoClock)?;
        let now = moment(self.time);
        match (adjustment, player.unwrap_or(Color::White)) {
            (Adjustment::Pause, _) => clock.pause(now),
            (Adjustment::Resume, _) => clock.resume(now),
            (Adjustment::Add(millis @ 0..), side) => clock.add(side, Duration::from_millis(millis.unsigned_abs()), now),
            (Adjustment::Add(millis), side) => clock
                .deduct(side, Duration::from_millis(millis.unsigned_abs()), now)
                .map_err(|_| Refusal::WouldLeaveNoTime)?,
            (Adjustment::Berserk, side) => match clock.berserk(side, now) {
                Err(ClockError::NotOneStage) => return Err(Refusal::BerserkNeedsOneStage),
                _ if self.has_moved(side) => return Err(Refusal::TooLateForBerserk),
                gone_berserk => gone_berserk.map_err(|_| Refusal::BerserkLeavesNoTime)?,
            },
        }
        self.make(ChangeKind::Clock, player).clock = Some(clock);
        Ok(Progress::Made)
    }
}
