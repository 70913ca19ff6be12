//! What a game has apart from its revisions, and its stored form. Only `SetLabels` and `Relay` change it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::changed_keys::ChangedKeys;
use super::words::{self, Words};
use crate::clock::{Stage, TimeControl};
use crate::engine::Color;
use crate::games::{Error, Result};
use crate::store::{GameRow, Labels};

pub(crate) struct Header {
    pub(crate) row: GameRow,
    pub(crate) setup: GameOptions,
}

/// What `Start` chose beside the position and the labels. It is stored in the column `setup`.
#[derive(Clone, Default)]
pub(crate) struct GameOptions {
    pub(crate) control: Option<Arc<TimeControl>>,
    pub(crate) starts_paused: bool,
    pub(crate) ends_when_dead: bool,
    pub(crate) import: Option<Import>,
    pub(crate) is_relayed: bool,
    /// Whether its import had comments, NAGs or variations. The store has those apart from the header.
    pub(in crate::games) is_annotated: bool,
    /// How often the labels or an import's tags have changed since.
    pub(in crate::games) label_changes: u64,
    /// Which of them have. It is not known in a relayed game, or in one that was relabelled in format 3.
    pub(in crate::games) changed_keys: Option<ChangedKeys>,
    /// The revision in which a relay last changed the ruleset or the starting position, or 0.
    pub(in crate::games) begun_anew_at: i32,
}

/// What an export must give back of an imported PGN, beyond the labels and the result.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Import {
    pub(crate) termination: Option<String>,
    /// Labels that were tags, though their keys do not look like a tag's name.
    pub(crate) odd_tags: BTreeSet<String>,
    /// Whether some tags could not be labels. The store has those apart from the header.
    pub(crate) has_kept_tags: bool,
}

impl Header {
    pub(in crate::games) fn read(row: GameRow) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { setup: GameOptions::read(&row.setup)?, row }))
    }

    /// The header after a change to the labels, or to what an import keeps beside them.
    pub(in crate::games) fn relabelled(
        &self,
        labels: Labels,
        import: Option<Import>,
        changed_keys: Option<ChangedKeys>,
    ) -> Arc<Self> {
        let label_changes = self.setup.label_changes.saturating_add(1);
        let setup = GameOptions { import, label_changes, changed_keys, ..self.setup.clone() };
        Arc::new(Self { row: GameRow { labels, setup: setup.write(), ..self.row.clone() }, setup })
    }

    /// The header of a game that has had no move, and in `revision` gets the ruleset and starting position of `new`.
    pub(in crate::games) fn begun_anew(&self, new: &GameRow, revision: i32) -> Arc<Self> {
        let setup = GameOptions { begun_anew_at: revision, ..self.setup.clone() };
        let (ruleset, initial_fen) = (new.ruleset.clone(), new.initial_fen.clone());
        Arc::new(Self { row: GameRow { ruleset, initial_fen, setup: setup.write(), ..self.row.clone() }, setup })
    }
}

impl GameOptions {
    pub(crate) fn played(
        control: Option<Arc<TimeControl>>,
        starts_paused: bool,
        ends_when_dead: bool,
        import: Option<Import>,
    ) -> Self {
        Self { control, starts_paused, ends_when_dead, import, ..Self::default() }
    }

    pub(crate) fn relayed(import: Import) -> Self {
        Self { import: Some(import), is_relayed: true, ..Self::default() }
    }

    /// The keys that have changed since the game began, if that is known.
    pub(in crate::games) fn changed_keys(&self) -> Option<ChangedKeys> {
        if self.label_changes == 0 { Some(ChangedKeys::default()) } else { self.changed_keys.clone() }
    }

    pub(in crate::games) fn write(&self) -> String {
        let mut words = Words::default();
        if let Some(control) = &self.control {
            words.put("stages", stages_text(control.stages(Color::White)));
            words.put("black_stages", stages_text(control.stages(Color::Black)).filter(|_| control.has_odds()));
            words.put_time("per_move", control.time_per_move());
            words.put_time("first_move_time", control.first_move_time());
            words.put_time("max_lag", control.max_lag());
            words.put_time("leave_time", control.leave_time());
        }
        words.put("paused", self.starts_paused.then_some(1));
        words.put("ends_when_dead", self.ends_when_dead.then_some(1));
        words.put("relayed", self.is_relayed.then_some(1));
        words.put("annotated", self.is_annotated.then_some(1));
        words.put("label_changes", Some(self.label_changes).filter(|count| *count > 0));
        words.put("begun_anew", Some(self.begun_anew_at).filter(|revision| *revision > 0));
        self.changed_keys.iter().for_each(|keys| keys.write("changed_keys", &mut words));
        if let Some(import) = &self.import {
            let odd_tags: Vec<_> = import.odd_tags.iter().map(String::as_str).collect();
            words.put("pgn", Some(odd_tags.join(",")));
            words.put("kept_tags", import.has_kept_tags.then_some(1));
            words.put(
                "termination",
                import.termination.as_ref().map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC)),
            );
        }
        words.0
    }

    fn read(text: &str) -> Result<Self> {
        let mut setup = Self::default();
        let mut stages = Vec::new();
        let mut black_stages = Vec::new();
        let mut per_move = None;
        let mut first_move_time = None;
        let mut max_lag = None;
        let mut leave_time = None;
        for (name, value) in words::pairs(text) {
            match name {
                "stages" => stages = value.split(';').map(read_stage).collect::<Result<_>>()?,
                "black_stages" => black_stages = value.split(';').map(read_stage).collect::<Result<_>>()?,
                "per_move" => per_move = Some(words::time(value)?),
                "first_move_time" => first_move_time = Some(words::time(value)?),
                "max_lag" => max_lag = Some(words::time(value)?),
                "leave_time" => leave_time = Some(words::time(value)?),
                "paused" => setup.starts_paused = true,
                "ends_when_dead" => setup.ends_when_dead = true,
                "label_changes" => setup.label_changes = words::number(value)?,
                "changed_keys" => setup.changed_keys = Some(ChangedKeys::read(value)?),
                "begun_anew" => setup.begun_anew_at = words::number(value)?,
                "relayed" => setup.is_relayed = true,
                "annotated" => setup.is_annotated = true,
                // Format 2 has the first word.
                "imported" | "pgn" => {
                    setup.import.get_or_insert_default().odd_tags =
                        value.split_terminator(',').map(str::to_owned).collect();
                }
                "kept_tags" => setup.import.get_or_insert_default().has_kept_tags = true,
                "termination" => {
                    setup.import.get_or_insert_default().termination =
                        Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
                }
                _ => return Err(Error::Damaged),
            }
        }
        let control = match per_move {
            Some(time) => TimeControl::per_move(time),
            None if stages.is_empty() => return Ok(setup),
            None => TimeControl::staged(stages, black_stages),
        };
        let control = control.and_then(|control| control.with_options(first_move_time, max_lag, leave_time));
        Ok(Self { control: Some(Arc::new(control.map_err(|_| Error::Damaged)?)), ..setup })
    }

    /// Whether the two mean the same, an import's tags aside.
    pub(in crate::games) fn is_like(&self, other: &Self) -> bool {
        let same_control = match (&self.control, &other.control) {
            (Some(own), Some(other)) => own.plays_like(other),
            (own, other) => own == other,
        };
        same_control
            && (self.starts_paused, self.ends_when_dead) == (other.starts_paused, other.ends_when_dead)
            && self.is_relayed == other.is_relayed
            && self.import.is_some() == other.import.is_some()
    }
}

/// Writes each stage as its moves, and then its time, increment and delay in milliseconds.
fn stages_text(stages: &[Stage]) -> Option<String> {
    let millis = |time: Option<Duration>| time.map(|time| time.as_millis().to_string()).unwrap_or_default();
    let text = |stage: &Stage| {
        format!("{},{},{},{}", stage.moves, stage.time.as_millis(), millis(stage.increment), millis(stage.delay))
    };
    stages.iter().map(text).reduce(|earlier, stage| format!("{earlier};{stage}"))
}

fn read_stage(text: &str) -> Result<Stage> {
    let [moves, time, increment, delay] = words::fields(text)?;
    let optional = |text: &str| (!text.is_empty()).then(|| words::time(text)).transpose();
    Ok(Stage {
        moves: words::number(moves)?,
        time: words::time(time)?,
        increment: optional(increment)?,
        delay: optional(delay)?,
    })
}
