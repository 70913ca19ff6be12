//! Writes a stored game as PGN.

use std::time::Duration;

use super::view::View;
use crate::clock::{Stage, TimeControl};
use crate::engine::Color;
use crate::games::{Error, MainLine, Snapshot, WholeGame};
use crate::notation::pgn::{self, DATE_TEXT, StoredDetails, annotations_after_play, is_free_name, write_game_with};
use crate::rpc::times::timestamp;

pub(super) const TIME_CONTROL: &str = "TimeControl";
const WHITE_TIME_CONTROL: &str = "WhiteTimeControl";
const BLACK_TIME_CONTROL: &str = "BlackTimeControl";
const UNKNOWN: &str = "?";

/// Whether the writer would drop this tag or mend it. An import comes back as it was, even with a `Date` that is no date.
pub(super) fn is_odd_tag(name: &str, value: &str) -> bool {
    !is_free_name(name) || name == "Date" && pgn::date(value).as_deref() != Some(value)
}

pub(super) fn export(view: &View, whole: &WholeGame, line: &MainLine) -> Result<String, Error> {
    let WholeGame { game, kept_tags, .. } = whole;
    let row = &game.header.row;
    let setup = &game.header.setup;
    // An import may have brought the odds of another clock along.
    let is_stale = |key: &str| {
        setup.control.is_some() && setup.import.is_some() && [WHITE_TIME_CONTROL, BLACK_TIME_CONTROL].contains(&key)
    };
    let tags = || {
        let all = row.labels.iter().chain(kept_tags);
        all.map(|(key, value)| (key.as_str(), value.as_str())).filter(|(key, _)| view.shows(key) && !is_stale(key))
    };
    let clocks = exported_clocks(game, line);
    let annotations = match (whole.annotations()?, whole.line.first_plies_if_changed()) {
        (Some(stored), Some(standing)) => {
            Some(annotations_after_play(&stored, standing, &line.initial, &line.moves, &clocks).ok_or(Error::Damaged)?)
        }
        (stored, _) => stored,
    };
    let control_tags = setup.control.as_deref().map(time_control_tags).unwrap_or_default();
    let mut details = StoredDetails {
        tags: control_tags.iter().map(|(name, value)| (*name, value.as_str())).collect(),
        clocks: &clocks,
        annotations: annotations.as_deref(),
    };
    if let Some(import) = &setup.import {
        let is_odd =
            |key, value| import.odd_tags.contains(key) || kept_tags.contains_key(key) && is_odd_tag(key, value);
        details.tags.extend(tags().filter(|(key, value)| is_odd(*key, value)));
        // Once the game has been played on, the imported `Termination` no longer says how it ended.
        let termination = import.termination.as_deref().filter(|_| game.revision == 1 || game.is_relayed());
        details.tags.extend(termination.map(|text| ("Termination", text)).filter(|(name, _)| view.shows(name)));
    }
    // The day of an import says nothing of when the game was played.
    let started = setup.import.is_none().then(|| timestamp(row.created).to_string().replace('-', "."));
    let date = started.as_ref().and_then(|time| time.split('T').next()).map(|date| ("Date", date));
    let mended = tags().map(|(key, value)| match key {
        "Date" if date.is_some() && pgn::date(value).is_none() => (DATE_TEXT, value),
        _ => (key, value),
    });
    let usual = mended.filter(|(key, _)| !details.tags.iter().any(|(odd, _)| odd == key));
    Ok(write_game_with(date.into_iter().chain(usual), &line.initial, &line.moves, game.outcome, &details))
}

/// The moves that were made on our clock show whole seconds. Those that came as PGN keep any fraction that they had.
fn exported_clocks(game: &Snapshot, line: &MainLine) -> Vec<Option<Duration>> {
    let plies_on_clock = game.clock.as_ref().map_or(0, |clock| clock.plies() as usize);
    let mut clocks = line.clocks.clone();
    for clock in clocks.iter_mut().rev().take(plies_on_clock).flatten() {
        *clock = Duration::from_secs(clock.as_secs());
    }
    clocks
}

/// The tags that give a time control. With odds, no one `TimeControl` is true, so each side gets a tag of its own.
fn time_control_tags(control: &TimeControl) -> Vec<(&'static str, String)> {
    let white = time_control_text(control, Color::White);
    let black = time_control_text(control, Color::Black);
    if white == black {
        return vec![(TIME_CONTROL, white)];
    }
    vec![(TIME_CONTROL, UNKNOWN.to_owned()), (WHITE_TIME_CONTROL, white), (BLACK_TIME_CONTROL, black)]
}

/// One side's stages, in seconds. PGN has no way to write a delay.
fn time_control_text(control: &TimeControl, side: Color) -> String {
    let seconds = |time: Duration| time.as_millis() as f64 / 1e3;
    if let Some(time) = control.time_per_move() {
        return format!("1/{}", seconds(time));
    }
    let stages = control.stages(side);
    // Without its delay, such a stage would read as having no time at all.
    if stages.iter().any(|stage| stage.time.is_zero() && stage.delay.is_some_and(|delay| !delay.is_zero())) {
        return UNKNOWN.to_owned();
    }
    let stage_text = |stage: &Stage| {
        let moves = if stage.moves > 0 { format!("{}/", stage.moves) } else { String::new() };
        let increment = stage
            .increment
            .filter(|increment| !increment.is_zero())
            .map(|increment| format!("+{}", seconds(increment)));
        format!("{moves}{}{}", seconds(stage.time), increment.unwrap_or_default())
    };
    stages.iter().map(stage_text).collect::<Vec<_>>().join(":")
}
