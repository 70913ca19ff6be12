//! One stored game from PGN, and to it.

use std::time::Duration;

use super::input::check_label;
use crate::clock::{Stage, TimeControl};
use crate::engine::Color;
use crate::games::MAX_LABELS;
use crate::games::{Beginning, Import, Labels, MainLine, Snapshot};
use crate::notation::pgn::{
    self, DATE_TEXT, RESULT_TEXT, Reader, Report, StoredDetails, is_derived_name, is_free_name, write_game_with,
};
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, PGN_SLICE_BYTES, Result};
use crate::text::quoted;

const TIME_CONTROL: &str = "TimeControl";
const WHITE_TIME_CONTROL: &str = "WhiteTimeControl";
const BLACK_TIME_CONTROL: &str = "BlackTimeControl";
const UNKNOWN: &str = "?";

/// Reads the one game in `pgn`. It adds the game's tags to `labels`, and the reader's warnings to `warnings`.
pub(super) async fn import(
    pgn: &str,
    labels: &mut Labels,
    warnings: &mut Vec<String>,
    is_timed: bool,
) -> Result<(Beginning, Import)> {
    let game = only_game(pgn).await?;
    warnings.extend(game.warnings.iter().map(ToString::to_string));
    let mut import = Import { termination: game.tags.get("Termination").map(str::to_owned), odd_tags: Vec::new() };
    let result_text = game.result_text().map(|text| (RESULT_TEXT, text));
    // The tags are taken from the last to the first, because the later of two tags with one name counts.
    for (name, value) in game.tags.iter().rev().chain(result_text) {
        if is_derived_name(name) || is_timed && name == TIME_CONTROL || labels.contains_key(name) {
            continue;
        }
        let value = value.replace(char::is_control, " ");
        check_label(format_args!("pgn: the tag {}", quoted(name)), name, &value)
            .map_err(|error| CallError { reason: "LIMIT_EXCEEDED", ..error })?;
        // An import comes back as it was, even with a `Date` that is no date.
        let is_odd = !is_free_name(name) || name == "Date" && pgn::date(&value).as_ref() != Some(&value);
        import.odd_tags.extend(is_odd.then(|| name.to_owned()));
        labels.insert(name.to_owned(), value);
    }
    if labels.len() > MAX_LABELS {
        let cause = format_args!("its tags and the labels are {}; the limit is {MAX_LABELS}", labels.len());
        return Err(CallError::over_limit("pgn", cause));
    }
    let initial = game.initial.ok_or_else(|| CallError::bug("a valid game has no initial position"))?;
    Ok((Beginning { initial, is_random: false, history: game.moves, result: game.result }, import))
}

async fn only_game(pgn: &str) -> Result<Report> {
    let wrong = |line, column, cause: &str, rejection| {
        CallError::invalid_history(format_args!("pgn: line {line}, column {column}: {cause}"), rejection)
    };
    let mut reader = Reader::new();
    let mut only = None;
    for slice in pgn.as_bytes().chunks(PGN_SLICE_BYTES).map(Some).chain([None]) {
        reader.push_or_finish(slice);
        while let Some(game) = reader.next_game() {
            match &game.error {
                _ if only.is_some() => {
                    return Err(wrong(game.line, game.column, "a second game starts here; Start takes one", None));
                }
                Some(fault) => return Err(wrong(fault.line, fault.column, &fault.message, fault.rejection)),
                None => only = Some(game),
            }
        }
        if pgn.len() > PGN_SLICE_BYTES {
            tokio::task::yield_now().await;
        }
    }
    only.ok_or_else(|| wrong(1, 1, "there is no game", None))
}

pub(super) fn export(game: &Snapshot, line: &MainLine) -> String {
    let row = &game.header.row;
    let setup = &game.header.setup;
    // An import may have brought the odds of another clock along.
    let is_stale = |key: &str| {
        setup.control.is_some() && setup.import.is_some() && [WHITE_TIME_CONTROL, BLACK_TIME_CONTROL].contains(&key)
    };
    let labels =
        || row.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).filter(|(key, _)| !is_stale(key));
    let started = timestamp(row.created).to_string();
    let control_tags = setup.control.as_deref().map(time_control_tags).unwrap_or_default();
    let date = started.split('T').next().unwrap_or_default().replace('-', ".");
    let mut details = StoredDetails {
        tags: control_tags.iter().map(|(name, value)| (*name, value.as_str())).collect(),
        clocks: &line.clocks,
    };
    if let Some(import) = &setup.import {
        details.tags.extend(labels().filter(|(key, _)| import.odd_tags.iter().any(|odd| odd == key)));
        // Once the game has been played on, the imported `Termination` no longer says how it ended.
        details
            .tags
            .extend(import.termination.as_deref().filter(|_| game.revision == 1).map(|text| ("Termination", text)));
    }
    // The day of an import says nothing of when the game was played.
    let date = setup.import.is_none().then_some(("Date", date.as_str()));
    let mended = labels().map(|(key, value)| match key {
        "Date" if date.is_some() && pgn::date(value).is_none() => (DATE_TEXT, value),
        _ => (key, value),
    });
    let usual = mended.filter(|(key, _)| !details.tags.iter().any(|(odd, _)| odd == key));
    write_game_with(date.into_iter().chain(usual), &line.initial, &line.moves, game.outcome, &details)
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
