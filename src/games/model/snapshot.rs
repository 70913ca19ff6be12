//! A game at one revision, and how it is read from a row and written to one.

use std::sync::Arc;
use std::time::Duration;

use super::change::Change;
use super::offers::Offers;
use super::repetition_window::RepetitionWindow;
use crate::clock::Clock;
use crate::engine::{Color, Ending, Game, GameResult, Move, Outcome, Position, Ruleset};
use crate::games::model::stored::details::Details;
use crate::games::model::stored::header::Header;
use crate::games::{Author, Cause, ChangeKind, Error, Named, Refusal, Result};
use crate::store::{Due, EventKind, Fingerprint, FoundGame, NewRevision, Presence, RevisionEvent, RevisionRow};

/// How long after the last moment for a move a flag is held back, so that one which reached another server can commit.
const GRACE: Duration = Duration::from_millis(200);

/// A game as it stood at one revision.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) header: Arc<Header>,
    pub(crate) revision: i32,
    pub(crate) ply: i32,
    pub(crate) change: Change,
    /// Names this revision if it is stored, and otherwise the stored revision that it was made from.
    pub(in crate::games) stored: Fingerprint,
    /// The game's fence when it was read. Only a game's latest revision has it.
    pub(in crate::games) fence: i64,
    /// The last check-in that was written. Only a game's latest revision has it.
    pub(in crate::games) presence: Presence,
    /// The revision before this one, if that gives back an outage and is to be stored together with this one.
    pub(in crate::games) credit: Option<Box<Snapshot>>,
    /// Stored, not worked out again: a game's ending must not change with the engine.
    pub(crate) outcome: Option<Outcome>,
    pub(crate) clock: Option<Clock>,
    /// The mover's time after the last move, if it was made on the clock or came with a `[%clk]`.
    pub(crate) last_move_clock: Option<Duration>,
    pub(crate) offers: Offers,
    /// How many quiet revisions there have been in a row, up to and including this one.
    pub(in crate::games) quiet_run: i32,
    pub(in crate::games) window: RepetitionWindow,
    /// The revision from which the moves that stand can be read. It is 1, unless a relay has stored them all again.
    pub(in crate::games) line_start: i32,
    /// The revision that began the turn. It is kept only in a game with a `leave_time`.
    pub(in crate::games) turn_start: i32,
}

/// Converts a stored time, in microseconds, to the form that a clock takes.
pub(in crate::games) fn moment(micros: i64) -> Duration {
    Duration::from_micros(micros.max(0) as u64)
}

/// Converts a clock's time to microseconds, as it is stored.
pub(crate) fn micros(moment: Duration) -> i64 {
    moment.as_micros().try_into().unwrap_or(i64::MAX)
}

/// Rounds down to whole milliseconds, which is what a clock keeps.
pub(in crate::games) const fn whole_millis(micros: i64) -> i64 {
    micros - micros % 1000
}

impl Snapshot {
    pub(crate) fn of(found: FoundGame) -> Result<Self> {
        let (header, latest) = found.rows?;
        Ok(Self { fence: found.fence, presence: found.presence, ..Self::read(Header::read(header)?, latest)? })
    }

    pub(in crate::games) fn read(header: Arc<Header>, row: RevisionRow) -> Result<Self> {
        let outcome = GameResult::from_name_or_empty(&row.result)?.zip(Ending::from_name_or_empty(&row.ending)?);
        // A game has one beginning, as it has one set of labels. An earlier one may not even be a position in its ruleset.
        let base_fen = if row.number < header.setup.begun_anew_at { &header.row.initial_fen } else { &row.base_fen };
        let mut window = RepetitionWindow::read(Ruleset::from_name(&header.row.ruleset)?, base_fen, &row.window_moves)?;
        let kind = ChangeKind::from_name(&row.kind)?;
        let details = Details::read(&row.details, row.claim_draw)?;
        details.times_stood.into_iter().for_each(|times| window.know_times_stood(times));
        let clock = match (&header.setup.control, details.readings) {
            (Some(control), Some(readings)) => {
                Some(Clock::of(control.clone(), readings, window.game().position().turn(), moment(row.time)))
            }
            (None, None) => None,
            _ => return Err(Error::Damaged),
        };
        let plain = if kind == ChangeKind::Move {
            Cause::Move { claim_draw: row.claim_draw, offer_draw: false }
        } else {
            Cause::Plain
        };
        let stored = row.fingerprint();
        let mut game = Self {
            header,
            revision: row.number,
            ply: row.ply,
            change: Change {
                kind,
                player: Color::from_name_or_empty(&row.player)?,
                cause: details.cause.unwrap_or(plain),
                author: Author::read(row.caller, row.trace_id),
                time: row.time,
                skew: details.skew,
                charge: details.charge,
            },
            stored,
            fence: 0,
            presence: Presence::default(),
            credit: None,
            outcome: None,
            clock,
            last_move_clock: details.last_move_clock,
            offers: details.offers,
            quiet_run: details.quiet_run,
            window,
            line_start: details.line_start.unwrap_or(1).clamp(1, row.number.max(1)),
            turn_start: details.turn_start.unwrap_or(row.number),
        };
        game.finish(outcome.map(|(result, ending)| Outcome { result, ending }));
        Ok(game)
    }

    pub(in crate::games) fn row(&self) -> RevisionRow {
        let (base_fen, window_moves) = self.window.write();
        let details = Details {
            cause: Some(self.change.cause),
            offers: self.offers,
            quiet_run: self.quiet_run,
            readings: self.clock.as_ref().map(Clock::readings),
            last_move_clock: self.last_move_clock,
            charge: self.change.charge,
            line_start: Some(self.line_start).filter(|start| *start > 1),
            times_stood: self.window.is_partial().then(|| self.game().times_stood()),
            skew: self.change.skew,
            turn_start: self.leave_time().and(Some(self.turn_start)).filter(|start| *start != self.revision),
        };
        RevisionRow {
            number: self.revision,
            ply: self.ply,
            time: self.change.time,
            kind: self.change.kind.name().to_owned(),
            player: Named::name_or_empty(self.change.player),
            claim_draw: matches!(self.change.cause, Cause::Move { claim_draw: true, .. }),
            caller: self.change.author.caller_column(),
            trace_id: self.change.author.trace_id.clone(),
            result: Named::name_or_empty(self.outcome.map(|outcome| outcome.result)),
            ending: Named::name_or_empty(self.outcome.map(|outcome| outcome.ending)),
            base_fen,
            window_moves,
            details: details.write(),
        }
    }

    /// Its form for the store, where it adds `moves`. From now on, `stored` names this revision.
    pub(in crate::games) fn prepare_to_store(&mut self, moves: String) -> NewRevision {
        let row = self.row();
        self.stored = row.fingerprint();
        NewRevision { row, moves, due: self.due(), event: self.event() }
    }

    /// The time of a change that arrives at `time`. It is never before the revision that the change follows.
    pub(in crate::games) fn time_for(&self, time: i64) -> i64 {
        if self.clock.is_some() { whole_millis(time) } else { time }.max(self.change.time)
    }

    /// Becomes the next revision, with nothing changed yet but the time.
    pub(in crate::games) fn advance(
        &mut self,
        kind: ChangeKind,
        player: Option<Color>,
        cause: Cause,
        author: &Author,
        time: i64,
    ) {
        self.revision += 1;
        self.quiet_run = match kind {
            // Erasing a name must not use up what the players have left for their offers.
            ChangeKind::Labels => self.quiet_run,
            _ if kind.is_quiet() => self.quiet_run.saturating_add(1),
            _ => 0,
        };
        if !kind.is_quiet() {
            self.turn_start = self.revision;
        }
        let time = self.time_for(time);
        self.change = Change { kind, player, cause, author: author.clone(), time, skew: 0, charge: None };
        if let Some(clock) = &mut self.clock {
            clock.advance(moment(self.change.time));
        }
    }

    /// Ends the game in this revision, if there is an outcome.
    pub(in crate::games) fn finish(&mut self, outcome: Option<Outcome>) {
        if outcome.is_some() {
            self.outcome = outcome;
            self.offers = Offers::default();
            self.clock.iter_mut().for_each(|clock| clock.stop(moment(self.change.time)));
        }
    }

    /// The time from which a move is late, whatever its lag. `None` unless the clock runs.
    pub(in crate::games) fn cutoff(&self) -> Option<i64> {
        let clock = self.clock.as_ref()?;
        Some(micros(clock.deadline()? + clock.control().max_lag().unwrap_or_default()))
    }

    /// When the server ends the game, if nothing happens before.
    pub(in crate::games) fn flag_time(&self) -> Option<i64> {
        Some(self.cutoff()?.saturating_add(micros(GRACE)))
    }

    pub(in crate::games) fn due(&self) -> Due {
        self.flag_time().map_or(if self.clock.is_some() { Due::Never } else { Due::Untimed }, Due::At)
    }

    /// What the feed calls this revision.
    pub(in crate::games) fn event(&self) -> RevisionEvent {
        let kind = match self.change.kind {
            ChangeKind::Overrule => EventKind::Overruled,
            _ if self.outcome.is_some() => EventKind::Ended,
            ChangeKind::Start => EventKind::Started,
            ChangeKind::Labels => EventKind::Labelled,
            _ => EventKind::Changed,
        };
        RevisionEvent { kind, also_relabels: kind != EventKind::Labelled && self.changes_labels() }
    }

    /// Whether the game's labels were changed together with this revision.
    pub(in crate::games) fn changes_labels(&self) -> bool {
        self.change.kind == ChangeKind::Labels || matches!(self.change.cause, Cause::Relay { changes_labels: true, .. })
    }

    pub(in crate::games) fn leave_time(&self) -> Option<Duration> {
        self.header.setup.control.as_ref()?.leave_time()
    }

    pub(crate) fn is_relayed(&self) -> bool {
        self.header.setup.is_relayed
    }

    pub(in crate::games) fn refuse(&self, why: Refusal) -> Error {
        Error::Refused { revision: self.revision, why }
    }

    /// Roughly its memory, but for its header's.
    pub(in crate::games) fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.stored.held_bytes() + self.window.held_bytes()
    }

    pub(in crate::games) fn game(&self) -> &Game {
        self.window.game()
    }

    pub(crate) fn position(&self) -> &Position {
        self.game().position()
    }

    /// The last move and the position that it was played in.
    pub(crate) fn last_move(&self) -> Option<(Position, Move)> {
        self.window.last_move()
    }

    pub(crate) fn claimable_draws(&self) -> &'static [Ending] {
        if self.outcome.is_some() { &[] } else { self.game().claimable_draws() }
    }

    /// The winner or, while play goes on, the side with more points.
    pub(crate) fn leader(&self) -> Option<Color> {
        match self.outcome.map(|outcome| outcome.result) {
            None => self.position().board().leader(),
            Some(GameResult::Win(winner)) => Some(winner),
            Some(_) => None,
        }
    }
}
