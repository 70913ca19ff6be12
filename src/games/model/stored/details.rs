//! The part of a revision that is stored as words: its cause, its offers, its clock, its repetitions and its line.

use std::time::Duration;

use super::words::{self, Words};
use crate::clock::{Charge, Readings};
use crate::engine::Color;
use crate::games::model::offers::Offers;
use crate::games::{Adjustment, Cause, Error, Named, OfferKind, Result};

/// No time comes near this, which keeps a damaged one from overflowing a sum.
const MOST_MILLIS: i64 = 1 << 48;

#[derive(Default)]
pub(in crate::games) struct Details {
    /// `None` if the cause follows from the revision's kind and its other columns.
    pub(in crate::games) cause: Option<Cause>,
    pub(in crate::games) offers: Offers,
    pub(in crate::games) quiet_run: i32,
    pub(in crate::games) readings: Option<Readings>,
    pub(in crate::games) last_move_clock: Option<Duration>,
    pub(in crate::games) charge: Option<Charge>,
    /// The revision from which the game's moves are read, if that is not the first.
    pub(in crate::games) line_start: Option<i32>,
    /// How often the position has stood, where the repetition window is too short to tell.
    pub(in crate::games) times_stood: Option<usize>,
    /// In microseconds, though it is stored in milliseconds.
    pub(in crate::games) skew: i64,
    /// The revision that began the turn, if that is an earlier one and the game has a `leave_time`.
    pub(in crate::games) turn_start: Option<i32>,
}

impl Details {
    pub(in crate::games) fn write(&self) -> String {
        let mut words = Words::default();
        match self.cause {
            None | Some(Cause::Plain) => {}
            Some(Cause::Move { offer_draw, .. }) => words.put("offer_draw", offer_draw.then_some(1)),
            Some(Cause::Offer(kind)) => words.put("offer", Some(kind.name())),
            Some(Cause::Answer(kind)) => words.put("answer", Some(kind.name())),
            Some(Cause::TakeBack(plies)) => words.put("take_back", Some(plies)),
            Some(Cause::Adjust(Adjustment::Add(millis))) => words.put("add", Some(millis)),
            Some(Cause::Adjust(Adjustment::Pause)) => words.put("pause", Some(1)),
            Some(Cause::Adjust(Adjustment::Resume)) => words.put("resume", Some(1)),
            Some(Cause::Adjust(Adjustment::Berserk)) => words.put("go_berserk", Some(1)),
            Some(Cause::Credit(millis)) => words.put("credit", Some(millis)),
            Some(Cause::HoldUp(millis)) => words.put("held_up", Some(millis)),
            Some(Cause::Relay { plies, changes_labels: false }) => words.put("relay", Some(plies)),
            Some(Cause::Relay { plies, changes_labels: true }) => words.put("relay_with_labels", Some(plies)),
            Some(Cause::Overrule { first_ending }) => words.put("overrule", Some(first_ending)),
        }
        words.put("draw", self.offers.draw.map(Named::name));
        words.put("takeback", self.offers.takeback.map(Named::name));
        for (maker, kind) in self.offers.declined() {
            words.put("declined", Some(format_args!("{},{}", maker.name(), kind.name())));
        }
        words.put("quiet", Some(self.quiet_run).filter(|run| *run > 0));
        if let Some(Readings {
            banked: [white, black],
            moves: [white_moves, black_moves],
            free_plies,
            spent,
            is_paused,
            is_berserk,
        }) = self.readings
        {
            let paused = u8::from(is_paused);
            words.put(
                "clock",
                Some(format_args!("{white},{black},{white_moves},{black_moves},{free_plies},{spent},{paused}")),
            );
            words.put("white_berserk", is_berserk[Color::White as usize].then_some(1));
            words.put("black_berserk", is_berserk[Color::Black as usize].then_some(1));
        }
        words.put_time("moved", self.last_move_clock);
        words.put_time("charged", self.charge.map(|charge| charge.time));
        words.put_time("lag", self.charge.map(|charge| charge.lag).filter(|lag| !lag.is_zero()));
        words.put("line_start", self.line_start);
        words.put("turn_start", self.turn_start);
        words.put("stood", self.times_stood);
        words.put("skew", Some(self.skew / 1000).filter(|millis| *millis != 0));
        words.0
    }

    /// `claim_draw` is passed in, because it is stored in a column of its own.
    pub(in crate::games) fn read(text: &str, claim_draw: bool) -> Result<Self> {
        let mut details = Self::default();
        for (name, value) in words::pairs(text) {
            match name {
                "draw" => details.offers.draw = Some(Color::from_name(value)?),
                "takeback" => details.offers.takeback = Some(Color::from_name(value)?),
                "declined" => {
                    let [maker, kind] = words::fields(value)?;
                    details.offers.note_declined(Color::from_name(maker)?, OfferKind::from_name(kind)?);
                }
                "quiet" => details.quiet_run = words::number(value)?,
                "clock" => details.readings = Some(read_clock(value)?),
                "stood" => details.times_stood = Some(words::number(value)?),
                "moved" => details.last_move_clock = Some(words::time(value)?),
                "white_berserk" => details.set_berserk(Color::White)?,
                "black_berserk" => details.set_berserk(Color::Black)?,
                "charged" => details.charge = Some(Charge { time: words::time(value)?, lag: Duration::ZERO }),
                "lag" => details.charge.as_mut().ok_or(Error::Damaged)?.lag = words::time(value)?,
                "line_start" => details.line_start = Some(words::number(value)?),
                "turn_start" => details.turn_start = Some(words::number(value)?),
                "skew" => details.skew = words::number::<i64>(value)?.clamp(-MOST_MILLIS, MOST_MILLIS) * 1000,
                _ => details.cause = Some(read_cause(name, value, claim_draw)?),
            }
        }
        Ok(details)
    }

    fn set_berserk(&mut self, side: Color) -> Result<()> {
        self.readings.as_mut().ok_or(Error::Damaged)?.is_berserk[side as usize] = true;
        Ok(())
    }
}

fn read_cause(name: &str, value: &str, claim_draw: bool) -> Result<Cause> {
    Ok(match name {
        "offer_draw" => Cause::Move { claim_draw, offer_draw: true },
        "offer" => Cause::Offer(OfferKind::from_name(value)?),
        "answer" => Cause::Answer(OfferKind::from_name(value)?),
        "take_back" => Cause::TakeBack(words::number(value)?),
        "add" => Cause::Adjust(Adjustment::Add(words::number(value)?)),
        "pause" => Cause::Adjust(Adjustment::Pause),
        "resume" => Cause::Adjust(Adjustment::Resume),
        "go_berserk" => Cause::Adjust(Adjustment::Berserk),
        "credit" => Cause::Credit(words::number(value)?),
        "held_up" => Cause::HoldUp(words::number(value)?),
        "relay" => Cause::Relay { plies: words::number(value)?, changes_labels: false },
        "relay_with_labels" => Cause::Relay { plies: words::number(value)?, changes_labels: true },
        "overrule" => Cause::Overrule { first_ending: words::number(value)? },
        _ => return Err(Error::Damaged),
    })
}

fn read_clock(text: &str) -> Result<Readings> {
    let [white, black, white_moves, black_moves, free_plies, spent, paused] = words::fields(text)?;
    let millis = |text| words::number::<i64>(text).map(|millis| millis.clamp(0, MOST_MILLIS));
    Ok(Readings {
        banked: [millis(white)?, millis(black)?],
        moves: [words::number(white_moves)?, words::number(black_moves)?],
        free_plies: words::number(free_plies)?,
        spent: millis(spent)?,
        is_paused: paused == "1",
        is_berserk: [false; 2],
    })
}
